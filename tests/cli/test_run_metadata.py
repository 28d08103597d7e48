"""Reading RunMetadata, from event files and bare files, and tfprof's dumps."""

import os
import shutil

import pytest

from tests.support import wire
from tests.support.paths import FIXTURES
from tests.support.run_metadata import (
    CPU,
    GPU,
    VERSION_EVENT,
    checksum,
    device,
    dump_node,
    dump_step,
    event,
    graph_event,
    node,
    profile_event,
    record,
    run,
    run_metadata,
    shape,
    summary_event,
)
from tests.support.wire import delimited, integer

US = 10**6
SESSION = FIXTURES / "session_cpu"
EVENTS = SESSION / "events" / "events.out.tfevents.0.host0"
BARE, DUMP = SESSION / "bare" / "run_metadata.pb", SESSION / "dump" / "profile_15"
TRUE = integer(5, 1)


def one_step(start_us=0, op_us=10):
    return run_metadata(device(CPU, run("a/b", start_us, op_us, "Relu(x)")))


def write(logdir, *parts, name="any name"):
    (logdir / name).write_bytes(b"".join(parts))
    return logdir / name


def run_count(contrail, logdir):
    return len(contrail("runs", logdir, "--format", "json").json()["rows"])


def issues(contrail, path):
    return contrail.rows(path, "SELECT kind, count, message FROM import_issues")


def test_the_builders_checksum_is_tensorflows():
    assert checksum(b"123456789") == (0xC78AB0E5).to_bytes(4, "little")


@pytest.mark.parametrize(
    ("path", "format_name", "steps"),
    [(EVENTS, "run_metadata", [5, 10, 15]), (BARE, "run_metadata", [0]), (DUMP, "tfprof", [5, 10, 15])],
)
def test_a_capture_is_found_under_any_name(contrail, logdir, path, format_name, steps):
    shutil.copy(path, logdir / "notes")
    assert contrail.value(logdir, "SELECT format FROM hosts") == format_name
    assert contrail.rows(logdir, "SELECT DISTINCT step_id, step_num FROM node_steps ORDER BY 1") == [*enumerate(steps)]
    assert contrail.rows(logdir, "SELECT step_id, step_num FROM steps ORDER BY 1") == [*enumerate(steps)]
    for table in ("nodes", "ops"):
        added = f"SELECT type FROM {table} WHERE name GLOB '_[ar]*_0' OR name GLOB 'ConstantFolding/*' ORDER BY name"
        assert contrail.rows(logdir, added) == [("Const",), ("_Arg",), ("_Retval",)]
    runs = "SELECT name, sum(occurrences) FROM {} WHERE name != '_SOURCE' GROUP BY name"
    assert contrail.rows(logdir, runs.format("ops")) == contrail.rows(logdir, runs.format("node_steps"))
    assert contrail.value(logdir, "SELECT max(occurrences) FROM node_steps WHERE name = 'halve/Less'") == 4
    assert not issues(contrail, logdir)


def test_a_run_is_an_event_with_its_type_and_arguments(contrail, logdir):
    exact = integer(13, 1_700_000_000_000_000_123) + integer(15, 2_400) + integer(16, 2_750)
    memory = delimited(6, integer(2, 64))
    runs = run("a/b", 0, 2, "Add(x, y:1, ^z)", exact + memory), run("c", 5, 3, "Neg(a/b)")
    path = write(logdir, VERSION_EVENT, profile_event(run_metadata(device(CPU, *runs)), 7))
    events = contrail.rows(path, "SELECT id, start_ps, dur_ps FROM events WHERE NOT derived ORDER BY start_ps")
    assert [row[1:] for row in events] == [(0, 2_750_000), (4_877_000, 4 * US)]
    assert dict(contrail.rows(path, f"SELECT key, value FROM args WHERE event_id = {events[0][0]}")) == {
        "name": "a/b",
        "op": "Add",
        "group_id": 0,
        "step_num": 7,
        "inputs": "x, y:1, ^z",
        "requested_bytes": 64,
    }


def test_step_stats_alone_are_read(contrail, logdir):
    path = write(logdir, device("/device:GPU:0/stream:all"), device(CPU, run("a", 0, 0, "Relu()")))
    assert contrail.rows(path, "SELECT name, type, host_ps FROM nodes JOIN node_steps USING (name)") == [
        ("a", "Relu", US)
    ]


@pytest.mark.parametrize("plugin", ["graph_run_metadata", ""])
def test_a_summary_can_hold_the_profile_and_another_its_graph(contrail, logdir, plugin):
    graphs = delimited(4, delimited(2, node("a/b", "Square", "x")) + delimited(1, node("a/b", "Neg", "x")))
    parts = summary_event(b"some text", "text"), summary_event(graphs, "graph_run_metadata_graph")
    write(logdir, VERSION_EVENT, *parts, summary_event(one_step(), plugin, step=3))
    assert contrail.rows(logdir, "SELECT type, in_graph, step_num FROM nodes JOIN node_steps USING (name)") == [
        ("Neg", 1, 3)
    ]


@pytest.mark.parametrize("has_all_kernels", [True, False])
def test_gpu_time_counts_once(contrail, logdir, has_all_kernels):
    kernels = run("conv:Conv2D", 10, 30), run("conv:Conv2D#id=3#", 50, 20)
    copy = run("edge_1_x:MEMCPYHtoD", 2, 7)
    path = write(
        logdir,
        run_metadata(
            device("/device:GPU:0/stream:14", *kernels, copy),
            device("/device:GPU:0/stream:15<MemcpyH2D>", copy),
            device("/device:GPU:0/memcpy", copy),
            device("/device:GPU:0/stream:all", *kernels) if has_all_kernels else b"",
            device("/device:GPU:0/sync", run("cuStreamSynchronize", 0, 90)),
            device("/host:CPU", run("conv:Conv2D", 0, 5)),
            device(GPU, run("_SOURCE", 0, 1, "NoOp()"), run("conv", 1, 4, "Conv2D(x)")),
        ),
    )
    columns = "name, type, device, occurrences, host_ps, device_ps"
    assert contrail.rows(path, f"SELECT {columns} FROM nodes JOIN node_steps USING (name)") == [
        ("conv", "Conv2D", GPU.lower(), 1, 4 * US, 50 * US)
    ]
    # There each run has a microsecond of the executor's more.
    ops = contrail.rows(path, "SELECT side, type, self_ps FROM ops WHERE name = 'conv' ORDER BY side")
    assert ops == [("device", "Conv2D", 52 * US), ("host", "Conv2D", 5 * US)]


def test_each_gpu_without_a_row_of_all_kernels_falls_back_on_its_streams(contrail, logdir):
    first = [device(f"/device:GPU:0/stream:{stream}", run("a:Mul", 0, 30)) for stream in ("all", 7)]
    path = write(logdir, run_metadata(*first, device("/device:GPU:1/stream:7", run("b:Mul", 0, 9))))
    assert contrail.rows(path, "SELECT name, device_ps FROM node_steps ORDER BY 1") == [("a", 30 * US), ("b", 9 * US)]


def test_memory_is_counted_as_tfprof_does(contrail, logdir):
    allocators = b"".join(delimited(6, integer(2, n) + integer(3, 2 * n) + integer(4, 3 * n)) for n in (100, 200))
    outputs = b"".join(
        delimited(7, delimited(3, delimited(4, integer(1, requested) + integer(2, allocated))))
        for requested, allocated in ((10, 16), (5, 0))
    )
    own = delimited(12, integer(1, 1) + integer(3, 2))
    path = write(logdir, run_metadata(device(CPU, run("a", 0, 1, "Relu()", allocators + outputs + own))))
    columns = "requested_bytes, peak_bytes, residual_bytes, output_bytes"
    assert contrail.rows(path, f"SELECT {columns} FROM node_steps") == [(303, 603, 902, 21)]


def test_skipped_runs_are_counted(contrail, logdir):
    runs = device(CPU, run("a", 0, 5, "Relu()"), run("b", None, 5, "Relu()")), device(GPU, run("a", 9, 7, "Relu()"))
    path = write(logdir, run_metadata(*runs))
    assert contrail.rows(path, "SELECT name, host_ps FROM node_steps") == [("a", 5 * US)]
    stray, untimed = sorted(issue for issue in issues(contrail, path) if issue[:2] == ("skipped_runs", 1))
    assert "no start time" in untimed[2] and "several devices" in stray[2]


def test_the_best_graph_counts_wherever_it_is(contrail, logdir):
    runs = (
        run("x", 0, 1, "Placeholder()", delimited(7, delimited(3, delimited(2, shape([4, 3]))))),
        run("new", 1, 1, "Neg(x)"),
    )
    as_run = delimited(3, node("new", "Neg", "x", output=[4, 3]) + node("x", "_Arg") + node("idle", "NoOp"))
    as_written = node("x", "Placeholder", output=[-1, 3]) + node("y", "Square", "x", "^x", output=[-1, 3])
    profile = profile_event(run_metadata(device(CPU, *runs)) + as_run, 1)
    nodes = "SELECT name, type, flops, in_graph FROM nodes ORDER BY name"
    assert contrail.rows(write(logdir, VERSION_EVENT, profile, name="without"), nodes) == [
        ("idle", "NoOp", 0, 1),
        ("new", "Neg", 12, 1),
        ("x", "_Arg", 0, 1),
    ]
    path = write(logdir, VERSION_EVENT, profile, graph_event(as_written))
    assert contrail.rows(path, nodes) == [("new", "Neg", None, 0), ("x", "Placeholder", 0, 1), ("y", "Square", 12, 1)]
    assert contrail.rows(path, "SELECT name, position, input, output, shape FROM node_inputs") == [
        ("y", 0, "x", 0, "4x3"),
        ("y", 1, "x", None, None),
    ]


def test_flops_that_tensorflow_misses_are_counted(contrail, logdir):
    nchw = {"data_format": delimited(2, "NCHW"), "strides": delimited(1, delimited(3, bytes([1, 1, 2, 2])))}
    graph = [
        node("image", "Const", output=[2, 3, 8, 8]),
        node("stack", "Const", output=[2, 5, 3]),
        node("batch", "BatchMatMulV2", "stack", "stack", output=[2, 3, 3], adj_x=TRUE),
        node("filter", "Conv2DBackpropFilter", "image", output=[2, 2, 3, 4], **nchw),
        node("pool", "MaxPool", "image", output=[2, 3, 4, 4], ksize=nchw["strides"], **nchw),
        node("huge", "Mul", output=[2**40, 2**40]),
        node("weights", "Const", output=[1], value=delimited(8, bytes(2 << 20))),
    ]
    path = write(logdir, one_step(), delimited(3, b"".join(graph)))
    assert dict(contrail.rows(path, "SELECT name, flops FROM nodes WHERE flops")) == {
        "batch": 2 * 5 * 18,
        "filter": 2 * 128 * 48 // 4,
        "pool": 96 * 4,
        "huge": 2**63 - 1,
    }


def test_a_dump_gives_kernels_old_stacks_and_a_warning(contrail, logdir):
    stack = delimited(10, delimited(1, delimited(1, r"C:\job\model.py") + integer(2, 12) + delimited(3, "build")))
    path = write(
        logdir,
        dump_node(3, "conv", "Conv2D", stack + dump_step(20, 100, 4, kernel_us=30) + dump_step(10, 0, 2, kernel_us=11)),
        dump_node(4, "conv/_12", "conv/_12", dump_step(20, 150, 1)),
        integer(5, 1),
    )
    assert contrail.rows(path, "SELECT name, step_id, step_num, host_ps, device_ps FROM node_steps ORDER BY 1, 2") == [
        ("conv", 0, 10, 2 * US, 11 * US),
        ("conv", 1, 20, 4 * US, 30 * US),
        ("conv/_12", 1, 20, US, 0),
    ]
    assert contrail.rows(path, "SELECT type, in_graph FROM nodes") == [("Conv2D", 1), ("unknown", 0)]
    report = contrail.report(path, "code")
    assert [(row["name"], row["total_ps"]) for row in report["rows"][1:]] == [
        ("model.py:12:build", 23 * US),
        ("(no stack)", US),
    ]
    assert any("CUPTI" in warning for warning in report["warnings"])


def test_a_dump_without_runs_gives_parameters(contrail, logdir):
    path = write(logdir, dump_node(0, "w", "VariableV2", integer(4, 3) + integer(4, 5) + integer(8, 7)))
    root = contrail.report(path, "scope")["rows"][0]
    assert (root["total_params"], root["total_flops"], root["total_ps"]) == (15, 7, 0)


def test_the_real_dump(contrail, shared_traces):
    path = shared_traces / "tfprof-resnet" / "profile_100"
    assert contrail.rows(path, "SELECT count(*), count(DISTINCT step_num) FROM node_steps") == [(9328, 11)]
    assert contrail.rows(path, "SELECT count(*), sum(type = 'unknown'), count(tags) FROM nodes") == [(2372, 0, 32)]
    roots = [contrail.report(path, view, "--top", 1)["rows"][0] for view in ("scope", "graph", "code")]
    assert roots[0] == roots[1] == roots[2]


# ---- What is no profile ----

NO_PROFILES = {
    "scalars": VERSION_EVENT + event(delimited(5, delimited(1, delimited(1, "loss")))) * 3,
    "graph only": VERSION_EVENT + graph_event(node("a", "Const")) + profile_event(delimited(3, node("a", "Const")), 1),
    "untraced": VERSION_EVENT + profile_event(b"", 1) + profile_event(run_metadata(device(CPU)), 2),
    "examples": record(delimited(1, delimited(1, one_step()))) + profile_event(one_step(), 1),
    "graph.pb": node("a:b", "Const") + node("c", "Neg", "a"),
    "saved_model.pb": integer(1, 1) + delimited(2, delimited(2, node("a", "Const"))),
    "op log": delimited(1, delimited(1, "/a:b") + integer(2, 100) + delimited(3, "_trainable_variables")),
}


def test_files_without_a_profile_make_no_run(contrail, logdir):
    write(logdir, one_step(), name="the only profile")
    for name, data in NO_PROFILES.items():
        (logdir / name).mkdir()
        write(logdir / name, data, name="events.out.tfevents.1.host" if data.startswith(VERSION_EVENT) else name)
    assert run_count(contrail, logdir) == 1


def bytes_read(server):
    with open(f"/proc/{server.process.pid}/io") as counts:
        return int(counts.readline().split()[1])


def test_a_large_event_file_is_skimmed_once_and_then_from_its_end(contrail, logdir):
    if not os.path.exists("/proc/self/io"):
        pytest.skip("the kernel does not count what a process reads")
    image, size = summary_event(bytes(100_000), "images"), 30_000_000
    path = write(logdir, VERSION_EVENT, image * (size // len(image)), name="events.out.tfevents.1.host")
    server = contrail.serve(logdir)
    assert server.plugin("runs").json() == []
    assert bytes_read(server) < size / 4
    before = bytes_read(server)
    with path.open("ab") as file:
        file.write(image + profile_event(one_step(), 1)[:20])
        file.flush()
        assert server.plugin("runs").json() == []
        assert bytes_read(server) - before < 500_000
        file.write(profile_event(one_step(), 1)[20:])
    assert len(server.plugin("runs").json()) == 1


# ---- Cut and damaged files ----

STEPS = [profile_event(one_step(100 * step), step) for step in (1, 2, 3)]
SECOND = len(VERSION_EVENT + STEPS[0])


def flip(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def step_numbers(contrail, path):
    return [number for (number,) in contrail.rows(path, "SELECT step_num FROM node_steps")]


@pytest.mark.parametrize("kept", [1, 11, 12, 60, len(STEPS[1]) - 1])
def test_a_cut_last_record_is_left_out(contrail, logdir, kept):
    path = write(logdir, VERSION_EVENT, STEPS[0], STEPS[1][:kept])
    assert step_numbers(contrail, path) == [1]
    ((kind, _, message),) = issues(contrail, path)
    assert kind == "cut_off" and f"byte {SECOND} " in message


@pytest.mark.parametrize("at", [0, 7, 9, 40, len(STEPS[1]) - 1], ids=str)
def test_a_record_that_fails_a_checksum_is_skipped(contrail, logdir, at):
    path = write(logdir, VERSION_EVENT, STEPS[0], flip(STEPS[1], at), STEPS[2])
    assert step_numbers(contrail, path) == [1, 3]
    ((kind, count, message),) = issues(contrail, path)
    assert (kind, count) == ("bad_record", 1) and f"byte {SECOND}." in message


@pytest.mark.parametrize("at", [9, 12])
def test_a_damaged_first_record_hides_no_profile(contrail, logdir, at):
    path = write(logdir, flip(VERSION_EVENT, at), STEPS[0])
    assert contrail.rows(path, "SELECT step_num, kind FROM node_steps, import_issues") == [(1, "bad_record")]


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        (STEPS[0][:-1], "still being written"),
        *((flip(STEPS[0], at), "fails its checksum") for at in (9, STEPS[0].index(b"step1") + 7, len(STEPS[0]) - 1)),
    ],
    ids=["cut", "length", "start", "checksum"],
)
def test_an_event_file_with_no_sound_profile_says_why(contrail, logdir, last, cause):
    result = contrail("report", write(logdir, VERSION_EVENT, last), status=1)
    assert cause in result.stderr and f"byte {len(VERSION_EVENT)}:" in result.stderr


@pytest.mark.parametrize("path", [BARE, DUMP])
def test_the_whole_nodes_of_a_cut_file_are_used(contrail, logdir, path):
    data = path.read_bytes()
    cut = write(logdir, data[: len(data) // 2])
    nodes = "SELECT name, type FROM nodes"
    assert set() < set(contrail.rows(cut, nodes)) < set(contrail.rows(path, nodes))
    assert [kind for kind, _, _ in issues(contrail, cut)] == ["cut_off"]


def test_damage_in_a_bare_file_names_its_byte(contrail, logdir):
    data = run_metadata(device(CPU, run("a", 0, 1, "Relu()"), delimited(2, b"\x0a\x7f"), run("b", 2, 1, "Relu()")))
    stderr = contrail("report", write(logdir, data), status=1).stderr
    at = data.index(b"\x0a\x7f")
    assert f"byte {at}: " in stderr and "does not parse" in stderr


def test_absurd_values_and_bad_text_stay_out_of_totals(contrail, logdir):
    negative = delimited(6, integer(2, -5)) + delimited(6, integer(2, 8))
    runs = run(b"a\xff", 0, 3, "Relu()", negative), run(b"a\xfe", 9, 2**62, "Relu()"), run("b", 5, -4, "Relu()")
    path = write(logdir, run_metadata(device(CPU, *runs)))
    assert contrail.rows(path, "SELECT name, occurrences, host_ps, requested_bytes FROM node_steps") == [
        ("a\ufffd", 2, 3 * US, 8),
        ("b", 1, 0, 0),
    ]
    assert ("bad_time", 2) in [issue[:2] for issue in issues(contrail, path)]


@pytest.mark.parametrize("path", [BARE, DUMP])
def test_flipped_bytes_give_an_answer_or_an_error(contrail, logdir, path):
    data = b"".join(wire.field(*field) for field in list(wire.fields(path.read_bytes()))[:40])
    for number, at in enumerate(range(100, len(data), len(data) // 24)):
        (logdir / str(number)).mkdir()
        write(logdir / str(number), data[:at], bytes([data[at] ^ 0x86]), data[at + 1 :])
    result = contrail("report", logdir, "--all_runs", "--view", "graph", "--format", "json")
    left_out = [line for line in result.stderr.splitlines() if "is left out" in line and "byte " in line]
    assert len(result.json()) + len(left_out) == run_count(contrail, logdir) > 20
