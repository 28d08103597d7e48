"""TensorFlow 1's timelines."""

import json
from collections import Counter

import pytest

from tests.support.least_files import put
from tests.support.older_traces import (
    CPU,
    GPU,
    KERNELS,
    LAUNCHER,
    LINKS,
    OPS,
    PARTS,
    UNIX_US,
    Json,
    issues,
    session_run,
)
from tests.support.xspace import US


@pytest.fixture
def save(logdir):
    return lambda trace: put(logdir / "trace.json", trace.document())


@pytest.mark.parametrize(
    ("gpu", "rows"),
    [(GPU, ("stream:all", "memcpy")), ("/gpu:0", ("stream:all", "memcpy")), (GPU, ("memcpy",)), (GPU, ())],
)
def test_gpu_time_is_counted_once(contrail, save, gpu, rows):
    trace = session_run(Json(), gpu=gpu, rows=rows)
    path = save(trace)
    assert contrail.rows(path, OPS) == [
        ("device", "dense/MatMul", "MatMul", 1, 40),
        ("device", "dense/Relu", "Relu", 1, 20),
        ("device", "edge_2_loss", "MEMCPYDtoH", 1, 5),
        ("device", "x/_1", "_Recv", 1, 6),
        ("host", "_SOURCE", "NoOp", 2, 2),
        ("host", "dense/MatMul", "MatMul", 1, 5),
        ("host", "input/next", "IteratorGetNext", 1, 10),
    ]
    assert contrail.rows(path, KERNELS) == [("MatMul", "dense/MatMul", 1, 40), ("Relu", "dense/Relu", 1, 20)]
    assert contrail.rows(path, f"SELECT {PARTS} FROM steps") == [(100, 16, 60, 5, 6, 13)]
    count = sum(event["ph"] == "X" for event in trace.events)
    kinds = dict(contrail.rows(path, "SELECT kind, count(*) FROM events WHERE NOT derived GROUP BY 1"))
    assert kinds == {"op": 4, "kernel": 2, "copy": 2, "summary": count - 8}
    assert contrail.rows(path, "SELECT device_type, device_count, event_count FROM hosts") == [("GPU", 1, count)]


def test_what_a_step_counts_as_input_is_in_the_input_view(contrail, save):
    path = save(session_run(Json()).node(CPU, "untyped", "unknown", 13, 1))
    rows = contrail.report(path, "input")["rows"]
    assert [(row["category"], row["name"], row["occurrences"], row["self_ps"]) for row in rows] == [
        ("wait", "input/next", 1, 10 * US),
        ("enqueue", "x/_1", 1, 6 * US),
    ]
    assert contrail.value(path, "SELECT input_ps FROM steps") == 16 * US


def test_a_nodes_name_ends_at_its_colon(contrail, save):
    row = f"{GPU}/stream:all"
    path = save(Json().node(row, "a:Mul", "Mul", 0, 5).node(row, "b:Relu", "unknown", 5, 2))
    assert contrail.rows(path, OPS) == [("device", "a", "Mul", 1, 5), ("device", "b", "Relu", 1, 2)]


def test_each_task_has_its_own_gpu_0(contrail, save):
    trace = Json()
    for task in range(2):
        trace.node(f"/job:worker/task:{task}/device:GPU:0/stream:all", "a", "Mul", 0, 10)
    assert contrail.value(save(trace), "SELECT device_count FROM hosts") == 2


def test_merged_timelines_have_a_step_for_each_run_and_none_for_a_function(contrail, save):
    trace = Json()
    for start in (0, 1000, 1100):
        session_run(trace, start).node(CPU, "_SOURCE", "NoOp", start + 5, 1, tid=1)
    assert contrail.rows(save(trace), f"SELECT name, start_ps / {US}, dur_ps / {US}, user_numbered FROM steps") == [
        (f"Session.run {n}", start, 100, 0) for n, start in enumerate((0, 1000, 1100))
    ]


def test_runs_that_a_reader_numbered_keep_their_numbers(contrail, save):
    trace = session_run(session_run(Json(), 0, group_id=3, step_num=70), 50, group_id=0, step_num=60)
    path = save(trace.node(CPU, "stray", "Add", 500, 1, group_id=2**40))
    assert contrail.rows(path, f"SELECT step_id, step_num, start_ps / {US}, dur_ps / {US} FROM steps ORDER BY 1") == [
        (0, 60, 50, 100),
        (3, 70, 0, 100),
    ]
    assert issues(contrail, path) == {"bad_step_id": 1}


@pytest.mark.parametrize("count", [3, 70])
def test_nodes_that_overlap_on_one_thread_do_not_nest(contrail, save, count):
    trace = Json().node(CPU, "instant", "Add", 200, 0)
    for n in range(count):
        trace.node(CPU, f"n{n}", "Add", n, 200 - 2 * n)
    path = save(trace)
    assert contrail.value(path, "SELECT count(*) FROM events WHERE parent_id IS NOT NULL OR self_ps != dur_ps") == 0
    assert contrail.value(path, f"SELECT sum(self_ps) / {US} FROM ops") == sum(200 - 2 * n for n in range(count))
    assert contrail.rows(path, f"SELECT {PARTS} FROM steps") == [(200, 0, 0, 0, 200, 0)]


def test_data_flow_is_links_and_memory_is_counters(contrail, save):
    trace = Json()
    for start in (0, 100):  # Each run counts its flows from 0.
        trace.node(CPU, "a", "Const", start, 5).node(CPU, "b", "Neg", start + 8, 5, tid=1)
        flow = {"cat": "DataFlow", "name": "a", "id": 0, "pid": trace.pid(f"{CPU} Compute")}
        counter = {"ph": "C", "cat": "Memory", "name": "cpu", "pid": trace.pid("Allocators"), "tid": 0}
        trace.events += [
            {**flow, "ph": "s", "tid": 0, "ts": UNIX_US + start + 5},
            {**flow, "ph": "t", "tid": 1, "ts": UNIX_US + start + 8},
            {**counter, "ts": UNIX_US + start, "args": {"cpu": 64 + start}},
        ]
    path = save(trace)
    assert contrail.rows(path, LINKS) == [("Const", "Neg")] * 2
    assert contrail.rows(path, "SELECT process, name, value FROM counters") == [
        ("Allocators", "cpu", 64),
        ("Allocators", "cpu", 164),
    ]


def test_launches_without_kernels_are_host_time_and_a_warning(contrail, save):
    path = save(Json().node(LAUNCHER, "dense/MatMul", "MatMul", 0, 5))
    assert contrail.rows(path, OPS) == [("host", "dense/MatMul", "MatMul", 1, 5)]
    assert issues(contrail, path) == {"no_gpu_times": 1}


def test_real_timelines_against_a_plain_reading(contrail, shared_traces):
    for path in sorted((shared_traces / "tf1-timeline-gpu").glob("timeline_0[13]*.json")):
        events = json.loads(path.read_text())["traceEvents"]
        rows = {event["pid"]: event["args"]["name"] for event in events if event["ph"] == "M"}
        expected = Counter()
        for event in (event for event in events if event["ph"] == "X"):
            row = rows[event["pid"]]
            if "/job:" in row or "stream:all" in row or "memcpy" in row:
                expected["host" if "/job:" in row else "device", event["args"]["name"]] += event["dur"]
        assert {(side, name): us for side, name, _, _, us in contrail.rows(path, OPS)} == expected
        assert contrail.value(path, "SELECT count(*) FROM steps") == (5 if "merged" in path.name else 1)
        assert contrail.value(path, "SELECT count(*) FROM links") == sum(event["ph"] == "s" for event in events)
