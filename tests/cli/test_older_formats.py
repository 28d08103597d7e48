"""TensorFlow 1's timelines, the trace JSON of TensorFlow 2, JAX and XProf, and Trace protos."""

import json
import shutil
from collections import Counter

import pytest

from tests.support import layouts
from tests.support.least_files import put
from tests.support.older_traces import CPU, LAUNCHER, UNIX_US, Json, proto_device, proto_event, session_run
from tests.support.paths import FIXTURES
from tests.support.wire import delimited, integer
from tests.support.xspace import US, run_dir, write_run

HOST, GPU, TPU = "/host:CPU", "/device:GPU:0", "/device:TPU:0"
OPS = f"SELECT side, name, type, occurrences, self_ps / {US} FROM ops ORDER BY 1, 2"
KERNELS = f"SELECT name, op_name, occurrences, total_ps / {US} FROM kernels ORDER BY 1"
PARTS = ", ".join(f"{part}_ps / {US}" for part in ("dur", "input", "compute", "output", "host", "other"))
LINKS = "SELECT a.name, b.name FROM links JOIN events a ON a.id = from_id JOIN events b ON b.id = to_id ORDER BY 1, 2"


@pytest.fixture
def save(logdir):
    return lambda trace: put(logdir / "trace.json", trace.document())


def issues(contrail, path):
    return dict(contrail.rows(path, "SELECT kind, count FROM import_issues"))


# TensorFlow 1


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


# TensorFlow 2, JAX and XProf

SAME_AS_XSPACE = (
    "SELECT device_type, device_count FROM hosts",
    "SELECT name, occurrences, total_ps, self_ps FROM ops WHERE side = 'device' ORDER BY 1",
    "SELECT name, self_ps FROM ops WHERE side = 'host' AND self_ps > 0 ORDER BY 1",
    "SELECT name, sum(occurrences), sum(total_ps) FROM kernels GROUP BY 1 ORDER BY 1",
    "SELECT step_id, step_num, name, start_ps, dur_ps, device_dur_ps, input_ps, compute_ps, collective_ps, copy_ps,"
    " output_ps, host_ps, wait_ps, other_ps, user_numbered FROM steps ORDER BY 1",
)
SAME_WITHOUT_XLA = (
    "SELECT side, program_id, name, type, framework_op, source FROM ops WHERE self_ps > 0 ORDER BY 1, 3",
    "SELECT name, op_name, sum(total_ps) FROM kernels GROUP BY 1, 2 ORDER BY 1, 2",
)


def assert_same(contrail, xspace, converted, queries):
    answers = [contrail.rows(xspace, sql) for sql in queries]
    assert [contrail.rows(converted, sql) for sql in queries] == answers
    assert sum(map(bool, answers)) >= 3


@pytest.mark.parametrize("layout", ["tensorflow_gpu", "jax_gpu", "tpu_training"])
def test_xprofs_timeline_gives_what_its_xspace_does(contrail, logdir, tmp_path, layout):
    write_run(logdir, getattr(layouts, layout)())
    timeline = contrail.serve(logdir).data("run", "trace_viewer", host="host0")
    queries = SAME_AS_XSPACE + (() if layout == "jax_gpu" else SAME_WITHOUT_XLA)
    assert_same(contrail, logdir, put(tmp_path / "alone/host0.trace.json.gz", timeline), queries)


@pytest.mark.parametrize("name", ["tf23-t4", "tf24-gpu-steps-b8", "tf28-windows-cupti-error"])
def test_tensorflows_json_gives_what_the_xspace_beside_it_does(contrail, shared_traces, logdir, name):
    shutil.copy(next((shared_traces / name).rglob("*.trace.json.gz")), logdir)
    assert_same(contrail, shared_traces / name, logdir, SAME_AS_XSPACE + SAME_WITHOUT_XLA)


def keras_2_4():
    trace = Json().add(HOST, "python", "TraceContext", 0, 100, group_id=4, step_name="train 500", step_num=500)
    trace.add(HOST, "tf_Compute", "Mul", 5, 10, group_id=4, long_name="loss/mul:Mul", is_eager=1)
    trace.add(HOST, "tf_Compute", "mul_kernel", 6, 2, group_id=4, correlation_id=1)
    trace.add(GPU, "Stream #7(Compute)", "mul_kernel", 20, 30, group_id=4, correlation_id=1, annotation="loss/mul:Mul")
    copy = {"group_id": 4, "correlation_id": 2, "annotation": "x/_2:_Recv#from=x,to=y#::#edge_name=e#"}
    trace.add(GPU, "Stream #8(MemcpyH2D)", "MemcpyH2D", 16, 4, **copy)
    trace.add(GPU, "TensorFlow Ops", "Mul", 20, 30, group_id=4, long_name="loss/mul:Mul")
    return trace.add(GPU, "Steps", "4", 16, 34, group_id=4, step_name="train 500")


def test_tensorflow_2_4_names_a_kernels_op_in_its_annotation(contrail, save):
    path = save(keras_2_4())
    assert contrail.rows(path, OPS) == [
        ("device", "loss/mul", "Mul", 1, 30),
        ("device", "x/_2", "_Recv", 1, 4),
        ("host", "loss/mul", "Mul", 1, 10),
    ]
    assert contrail.rows(path, KERNELS) == [("mul_kernel", "loss/mul", 1, 30)]
    assert contrail.rows(path, f"SELECT step_id, step_num, {PARTS} FROM steps") == [(4, 500, 100, 4, 30, 0, 10, 56)]
    assert contrail.rows(path, LINKS) == [("mul_kernel", "mul_kernel")]
    kinds = "SELECT kind, derived FROM events WHERE name = 'Mul' ORDER BY 1"
    assert contrail.rows(path, kinds) == [("op", 0), ("summary", 0)]


def test_processes_without_names_go_by_their_threads(contrail, save):
    trace = keras_2_4()
    trace.events = [event for event in trace.events if event["name"] != "process_name"]
    assert contrail.rows(save(trace), KERNELS) == [("mul_kernel", "loss/mul", 1, 30)]


def test_a_gpu_without_events_is_a_gpu_and_a_warning(contrail, save):
    trace = Json().add(HOST, "python", "a:Add", 0, 5)
    for name in (f"one {GPU} (pid 1)", f"two {GPU} (pid 2)"):
        trace.pid(name)
    path = save(trace)
    assert contrail.rows(path, "SELECT device_type, device_count FROM hosts") == [("GPU", 2)]
    assert issues(contrail, path) == {"no_gpu_times": 1}


def jax_host(count):
    trace = Json()
    for n in range(count):
        trace.add(HOST, "python", "learn", 100 * n, 90, step_num=7 + n)
        trace.add(HOST, "python", "inner", 100 * n + 1, 2, step_num=99)
    return trace


def test_jax_steps_go_by_time_and_kernels_by_their_launch(contrail, save):
    trace = jax_host(2)
    for n, module in enumerate(("jit_f", "jit_g")):
        xla = {"hlo_op": "fusion.1", "hlo_module": module, "correlation_id": n}
        trace.add(HOST, "runtime", "fused", 100 * n + 10, 5, **xla)
        trace.add(GPU, "Stream #7(Compute)", "fused", 200 + 50 * n, 20 + n, **xla, name=f"jit({module})/mul")
    path = save(trace)
    assert contrail.rows(path, f"SELECT name, user_numbered, dur_ps / {US}, compute_ps / {US} FROM steps") == [
        ("learn 7", 1, 220, 20),
        ("learn 8", 1, 171, 21),
    ]
    assert contrail.rows(path, "SELECT side, name, framework_op FROM ops ORDER BY 3") == [
        ("device", "fusion.1", "jit(jit_f)/mul"),
        ("device", "fusion.1", "jit(jit_g)/mul"),
    ]


def jax_tpu(host_steps=2):
    trace = jax_host(host_steps)
    for n in range(2):
        start = 500 + 100 * n
        trace.add(TPU, "Steps", str(n), start, 80, device_offset_ps=n)
        trace.add(TPU, "XLA Modules", f"jit_f({11 + n})", start, 80)
        trace.add(TPU, "XLA Ops", "infeed", start, 10, hlo_category="infeed")
        trace.add(TPU, "XLA Ops", "fusion", start + 10, 60, hlo_category="loop fusion", tf_op="f/mul:", source="m.py:3")
    return trace


@pytest.mark.parametrize(("host_steps", "numbers"), [(2, [7, 8]), (3, [0, 1]), (0, [0, 1])])
def test_a_tpus_steps_take_the_hosts_numbers_if_there_are_as_many(contrail, save, host_steps, numbers):
    path = save(jax_tpu(host_steps))
    assert contrail.rows(path, f"SELECT step_num, {PARTS} FROM steps") == [(n, 80, 10, 60, 0, 0, 10) for n in numbers]
    assert contrail.rows(path, "SELECT program_id, type, framework_op, source FROM ops WHERE name = 'fusion'") == [
        (program, "loop fusion", "f/mul", "m.py:3") for program in (11, 12)
    ]
    merged = "SELECT value FROM args JOIN events ON id = event_id WHERE derived AND key = 'device_offset_ps'"
    assert contrail.rows(path, merged) == [("0",), ("1",)]


def test_a_tpus_ops_are_timed_and_nested_on_its_own_clock(contrail, save):
    trace = Json().add(TPU, "XLA Ops", "while", 0, 100, device_offset_ps=900 * US, device_duration_ps=50 * US)
    trace.add(TPU, "XLA Ops", "dot", 60, 40, device_offset_ps=930 * US, device_duration_ps=20 * US)
    trace.add(TPU, "XLA Ops", "odd", 200, 7, device_offset_ps=-1, device_duration_ps="soon")
    assert [row[1::3] for row in contrail.rows(save(trace), OPS)] == [("dot", 20), ("odd", 7), ("while", 30)]


# The Trace proto

DEVICES = proto_device(0, HOST, {0: "main", 2**40: "tf_Compute"})
EVENTS = [
    proto_event(0, 2**40, "MatMul", 3 * US + 1, 4 * US, label=f"id=0,device={CPU},async=false"),
    proto_event(0, 0, "Shuffle", US, 0, label=""),
    proto_event(0, 0, "dense/Relu:Relu", 9 * US, 2 * US),
]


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


# Every route

TOOLS = [
    "overview_page",
    "trace_viewer@",
    "trace_viewer",
    "op_profile",
    "input_pipeline_analyzer",
    "kernel_stats",
    "memory_profile",
    "roofline_model",
    "framework_op_stats",
    "hlo_stats",
    "pod_viewer",
]
SERVED = {  # The file, and an op and an event of it.
    "timeline": ("a.json", session_run(Json()).document(), "dense/Relu", "Relu"),
    "keras": ("a.trace.json.gz", keras_2_4().document(), "loss/mul", "mul_kernel"),
    "tpu": ("a.trace.json.gz", jax_tpu().document(), "f/mul", "fusion"),
    "proto": ("a.trace", DEVICES + b"".join(EVENTS), "dense/Relu", "MatMul"),
}


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("older")
    for run, (name, contents, _, _) in SERVED.items():
        put(run_dir(logdir, run) / name, contents)
    return module_contrail.serve(logdir)


@pytest.mark.parametrize("run", SERVED)
def test_every_plugin_tool_answers(server, run):
    _, _, op, event = SERVED[run]
    answers = {tag: json.dumps(server.data(run, tag, host="a")) for tag in TOOLS}
    assert set(server.plugin("run_tools", run=run).json()) <= set(TOOLS)
    assert f'"{op}"' in answers["framework_op_stats"]
    assert event in answers["trace_viewer"] and event in answers["trace_viewer@"]
    assert (event in answers["kernel_stats"]) == (run in ("timeline", "keras"))


@pytest.mark.parametrize("run", SERVED)
def test_every_route_of_our_pages_answers(server, run):
    def api(route, **query):
        return server.get(f"/api/{route}", run=run, **query).json()

    event, layout = SERVED[run][3], api("tracks")
    tracks = [track for process in layout["processes"] for track in process["tracks"]]
    span = {"start_ps": layout["start_ps"], "end_ps": layout["end_ps"]}
    chosen = ",".join(str(track["id"]) for track in tracks)
    assert event in json.dumps(api("window", tracks=chosen, slot_ps=US, **span))
    assert event in json.dumps(api("area", tracks=chosen, **span))
    assert api("activity", buckets=4, **span) and api("search", text=event)["count"]
    for id, name in api("query", sql="SELECT id, name FROM events WHERE thread != 'Steps'")["rows"]:
        assert api("event", id=id)["name"] == name
    for view in ("summary", "steps", "ops", "kernels", "input", "memory", "hlo", "roofline", "op_profile"):
        assert api("report", view=view)
    assert api("locate", kind="op", name=api("query", sql="SELECT name FROM ops")["rows"][0][0])
