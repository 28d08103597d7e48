"""Trace protos."""

import pytest

from tests.support import layouts
from tests.support.least_files import put
from tests.support.older_traces import CPU, DEVICES, EVENTS, GPU, HOST, OPS, issues, proto_device, proto_event
from tests.support.paths import FIXTURES
from tests.support.wire import delimited, integer
from tests.support.xspace import US, run_dir


def local_trace(logdir, contents):
    return put(run_dir(logdir) / "local.trace", contents)


def test_a_trace_proto_gives_events_arguments_and_ops(contrail, logdir):
    local_trace(logdir, DEVICES + b"".join(EVENTS) + integer(15, 1))
    assert contrail.rows(logdir, "SELECT host, format, event_count FROM hosts") == [("local", "trace_proto", 3)]
    assert contrail.rows(logdir, "SELECT process, thread, name, kind, start_ps, dur_ps FROM events ORDER BY 5") == [
        (HOST, "main", "Shuffle", "annotation", US, 0),
        (HOST, "tf_Compute", "MatMul", "op", 3 * US + 1, 4 * US),
        (HOST, "main", "dense/Relu:Relu", "op", 9 * US, 2 * US),
    ]
    assert contrail.rows(logdir, OPS) == [("host", "MatMul", "MatMul", 1, 4), ("host", "dense/Relu", "Relu", 1, 2)]
    assert contrail.value(logdir, "SELECT max(value) FROM args WHERE key = 'label'").startswith("id=0,device=")


def test_tensorflow_1_14s_bare_names_are_ops_and_stages(contrail, logdir):
    events = [
        proto_event(0, 1, "BatchV2", 0, 10 * US, label=""),
        proto_event(0, 1, "Shuffle", US, 3 * US, label=""),
        proto_event(0, 1, "RunAsync", 20 * US, US, label=""),
        proto_event(0, 1, "Unlabelled", 22 * US, US),
        proto_event(0, 1, "_FusedMatMul", 30 * US, 5 * US, label=f"id=0,device={CPU},async=false"),
    ]
    local_trace(logdir, proto_device(0, HOST, {1: "tf_data_iterator_resource"}) + b"".join(events))
    assert contrail.rows(logdir, OPS) == [
        ("host", "Iterator::BatchV2", "Dataset", 1, 7),
        ("host", "Iterator::Shuffle", "Dataset", 1, 3),
        ("host", "_FusedMatMul", "_FusedMatMul", 1, 5),
    ]
    assert [row["name"] for row in contrail.report(logdir, "input")["rows"]] == [
        "Iterator::BatchV2",
        "Iterator::Shuffle",
    ]


def test_a_trace_proto_with_tensorflow_1s_rows_counts_gpu_time_once(contrail, logdir):
    rows = {1: "stream:all", 2: "stream:7", 3: "memcpy", 4: "stream:8"}
    devices = b"".join(proto_device(id, f"{GPU}/{row}", {0: "0"}) for id, row in rows.items())
    work = [proto_event(id, 0, "a/mul:Mul" if id < 3 else "MEMCPYHtoD", 20 * US, 5 * US) for id in rows]
    local_trace(logdir, DEVICES + devices + EVENTS[0] + b"".join(work))
    assert contrail.rows(logdir, OPS) == [
        ("device", "MEMCPYHtoD", "MEMCPYHtoD", 1, 5),
        ("device", "a/mul", "Mul", 1, 5),
        ("host", "MatMul", "MatMul", 1, 4),
    ]
    assert contrail.value(logdir, "SELECT count(*) FROM kernels") == 1


def test_a_long_trace_proto_keeps_every_event_with_its_arguments(contrail, logdir):
    local_trace(logdir, DEVICES + b"".join(proto_event(0, 0, "e", n, 1, n=str(n) * 9) for n in range(1, 10_000)))
    matching = (
        "SELECT count(*) FROM events JOIN args ON id = event_id WHERE value = replace('.........', '.', start_ps)"
    )
    assert contrail.value(logdir, matching) == 9999


@pytest.mark.parametrize("lost", [1, 10, len(EVENTS[2]) - 1])
def test_a_cut_trace_proto_gives_its_whole_events(contrail, logdir, lost):
    whole = DEVICES + b"".join(EVENTS)
    local_trace(logdir, whole[:-lost])
    answer = contrail("query", logdir, "SELECT event_count FROM hosts", "--format=json").json()
    (warning,) = answer["warnings"]
    assert answer["rows"] == [{"event_count": 2}]
    assert f"cut off at byte {len(whole) - lost}" in warning and f"up to byte {len(whole) - len(EVENTS[2])}" in warning


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        (EVENTS[0][:5], f"byte {len(DEVICES) + 5}: truncated"),
        (EVENTS[0] + delimited(4, b"\x1a\x7f") + EVENTS[1], f"byte {len(DEVICES + EVENTS[0])}: damaged"),
        (EVENTS[0] + b"\x07" + EVENTS[1], f"byte {len(DEVICES + EVENTS[0])}: damaged"),
    ],
    ids=["no whole event", "inside an event", "between events"],
)
def test_a_damaged_trace_proto_names_the_byte(contrail, logdir, rest, words):
    local_trace(logdir, DEVICES + rest)
    assert words in contrail("report", logdir, status=1).stderr


def test_odd_values_of_a_trace_proto_are_counted(contrail, logdir):
    odd = proto_event(5, 6, b"\xff", US, 1) + proto_event(0, 0, "long", US, 2**64 - 1)
    local_trace(logdir, DEVICES + b"".join(EVENTS) + odd + proto_event(0, 0, "late", 2**64 - 1, 1))
    assert issues(contrail, logdir) == {"bad_text": 1, "bad_time": 2}


def trace_protos_among(contrail, logdir, files):
    for n, contents in enumerate(files):
        put(logdir / f"{n}/unnamed", contents)
    runs = contrail("runs", logdir, "--format=json").json()["rows"]
    return sum(run["formats"] == "trace_proto" for run in runs)


def test_only_a_trace_proto_is_taken_for_one(contrail, logdir):
    space = next(FIXTURES.rglob("*.xplane.pb")).read_bytes()
    program = layouts.train_step_module(1).to_bytes()
    others = [space[:size] for size in (*range(1, 40), 5000)] + [space[:9] + b"\xff" * 9 + space[18:], program]
    assert trace_protos_among(contrail, logdir, [*others, DEVICES + EVENTS[0]]) == 1


def test_only_one_real_file_is_taken_for_a_trace_proto(contrail, logdir, shared_traces):
    heads = [path.read_bytes()[:8192] for path in shared_traces.rglob("*") if path.is_file()]
    assert trace_protos_among(contrail, logdir, heads) == 1
