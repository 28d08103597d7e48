"""Events, ops and kernels: a small trace, a question, and the rows that are expected."""

import pytest

from tests.support import layouts
from tests.support.paths import FIXTURES
from tests.support.xspace import US, Ref, UInt, XSpace, write_run

OPS = "SELECT name, type, occurrences, total_ps, self_ps FROM ops ORDER BY name"


def thread(space):
    return space.plane("/host:CPU").line("main")


def stream(space):
    return space.plane("/device:GPU:0").line("Stream #1(Compute)")


def test_overlapping_slices_are_siblings_and_self_time_is_never_negative(contrail, logdir):
    space = XSpace()
    thread(space).event("outer", 0, 100).event("a", 10, 60).event("b", 40, 55).event("in b", 50, 30).event("c", 96, 2)
    sql = "SELECT e.name, p.name AS parent, e.depth, e.self_ps FROM events e LEFT JOIN events p ON p.id = e.parent_id"
    assert contrail.rows(write_run(logdir, space), sql + " ORDER BY e.id") == [
        ("outer", None, 0, 13),
        ("a", "outer", 1, 60),
        ("b", "outer", 2, 25),
        ("in b", "b", 3, 30),
        ("c", "outer", 1, 2),
    ]


@pytest.mark.parametrize(
    ("event", "op"),
    [
        ("dense/MatMul:MatMul", ("dense/MatMul", "MatMul")),
        ("jit(f)/mlp/dot_general:", ("jit(f)/mlp/dot_general", "dot_general")),
        ("jit(f)/conv_3:", ("jit(f)/conv_3", "conv")),
        ("jit(f)/t:transpose[permutation=(1, 0)]", ("jit(f)/t", "transpose")),
        ("Iterator::Root::Map", ("Iterator::Root::Map", "Dataset")),
        ("memcpyhtod_async", ("memcpyhtod_async", "MemcpyHToD")),
        ("model/Dense_2:", ("model/Dense_2", "Dense")),
        ("ExecutorState::Process", None),
        ("end: fusion", None),
        ("$train.py:12 step", None),
        ("plain", None),
    ],
)
def test_a_host_event_is_an_op_if_its_name_says_so(contrail, logdir, event, op):
    space = XSpace()
    thread(space).event(event, 0, 10)
    assert contrail.rows(write_run(logdir, space), "SELECT name, type FROM ops") == ([op] if op else [])


def test_an_op_that_ends_with_its_parent_is_kept_and_other_events_take_no_self_time(contrail, logdir):
    space = XSpace()
    main = thread(space).event("f:Call", 0, 100).event("helper", 10, 90).event("g:Call", 20, 80).event("h:Add", 70, 30)
    main.event("i:Add", 150, 50)
    write_run(logdir, space)
    assert contrail.rows(logdir, OPS) == [
        ("f", "Call", 1, 100, 20),
        ("g", "Call", 1, 80, 50),
        ("h", "Add", 1, 30, 30),
        ("i", "Add", 1, 50, 50),
    ]
    assert contrail.rows(logdir, "SELECT span_ps, op_ps, idle_ps FROM activity") == [(200, 150, 50)]


def test_xla_ops_on_the_cpu_have_their_names_types_and_origins(contrail):
    ops = contrail.query(FIXTURES / "jax_cpu", "SELECT * FROM ops")
    from_args = contrail.rows(
        FIXTURES / "jax_cpu",
        "SELECT value, count(*), sum(dur_ps) FROM args JOIN events ON id = event_id WHERE key = 'hlo_op' GROUP BY 1",
    )
    assert len(ops) > 5
    assert sorted((op["name"], op["occurrences"], op["total_ps"]) for op in ops) == sorted(from_args)
    assert all(op["side"] == "host" and op["type"] != "unknown" and op["program_id"] is not None for op in ops)
    assert any("dot_general" in op["framework_op"] for op in ops)


def test_gpu_ops_are_named_by_the_program(contrail, logdir):
    sql = "SELECT name, type, framework_op, source, occurrences, self_ps FROM ops WHERE side = 'device' ORDER BY name"
    assert contrail.rows(write_run(logdir, layouts.jax_gpu(steps=2)), sql) == [
        ("all-reduce.3", "all-reduce", "jit(train_step)/psum", "train.py:40", 2, 400 * US),
        ("copy.4", "data formatting", "", "", 2, 80 * US),
        ("dot.1", "dot", "jit(train_step)/mlp/dot_general", "model.py:21", 4, 700 * US),
        ("fusion.2", "loop fusion", "jit(train_step)/mlp/tanh", "model.py:22", 2, 300 * US),
    ]


def test_a_kernel_whose_program_is_missing_keeps_its_op(contrail, logdir):
    space = XSpace()
    stream(space).event("k", 0, 10, kernel_details="regs:1", hlo_op="while::fusion.1", program_id=3, name="jit(f)/add")
    write_run(logdir, space)
    sql = "SELECT name, type, program_id, framework_op, self_ps FROM ops"
    assert contrail.rows(logdir, sql) == [("fusion.1", "unknown", 3, "jit(f)/add", 10)]
    assert contrail.rows(logdir, "SELECT kind, count FROM import_issues") == [("missing_hlo", 1)]


def test_old_tensorflow_kernels_keep_their_ops_and_host_launches_are_no_kernels(contrail, logdir):
    space = XSpace()
    thread(space).event("gemm", 0, 5, correlation_id=UInt(1), kernel_details=Ref("regs:433117280 shm:139668343476704"))
    details = Ref("regs:16 shm:256 grid:2,3,1 block:64,1,1")
    stream(space).event(
        "gemm", 10, 30, correlation_id=UInt(1), kernel_details=details, **{"level 0": "d/MatMul:MatMul"}
    )
    write_run(logdir, space)
    assert contrail.rows(logdir, OPS) == [("d/MatMul", "MatMul", 1, 30, 30)]
    sql = (
        "SELECT name, op_name, occurrences, registers, static_shared_bytes, grid, op_tensor_core_eligible FROM kernels"
    )
    assert contrail.rows(logdir, sql) == [("gemm", "d/MatMul", 1, 16, 256, "2,3,1", 1)]
    assert contrail.rows(logdir, "SELECT kind FROM import_issues") == []


def test_kernels_are_told_apart_by_launch_shape_and_garbage_is_unknown(contrail, logdir):
    space = XSpace()
    line = stream(space)
    line.event("hmma", 0, 10, kernel_details="regs:8 grid:1").event("hmma", 20, 30, kernel_details="regs:8 grid:1,1,1")
    line.event("hmma", 60, 5, kernel_details="regs:2191500840 grid:4").event("hmma", 70, 0, kernel_details="regs:8")
    write_run(logdir, space)
    sql = "SELECT grid, registers, occurrences, total_ps, min_ps, max_ps, uses_tensor_core FROM kernels ORDER BY grid"
    assert contrail.rows(logdir, sql) == [("1,1,1", 8, 2, 40, 10, 30, 1), ("4,1,1", None, 1, 5, 5, 5, 1)]
    assert contrail.rows(logdir, "SELECT kind, count FROM import_issues") == [("bad_kernel_field", 1)]
    assert contrail.rows(logdir, "SELECT span_ps, op_ps, busy_ps FROM activity") == [(70, 0, 45)]


def test_tpu_ops_nest_on_the_device_clock(contrail, logdir):
    write_run(logdir, layouts.tpu_training(steps=1, cores=1))
    assert contrail.rows(logdir, OPS) == [
        ("all-reduce.6", "all-reduce", 1, 200 * US, 200 * US),
        ("convolution.4", "convolution", 4, 480 * US, 480 * US),
        ("fusion.5", "loop fusion", 2, 120 * US, 120 * US),
        ("infeed.1", "infeed", 1, 40 * US, 40 * US),
        ("outfeed.7", "outfeed", 1, 30 * US, 30 * US),
        ("while.2", "while", 1, 700 * US, 60 * US),
        ("while.3", "while", 2, 520 * US, 40 * US),
    ]


def test_tpu_totals_count_their_occurrences_and_ops_without_a_symbol_only_take_time(contrail, logdir):
    space = XSpace()
    plane = space.plane("/device:TPU:0")
    for symbol, name in enumerate(["unknown", "call", "summed"]):
        plane.metadata(f"%{name} = f32[]", display_name=name, program_id=1, symbol_id=symbol, hlo_category="c")
    ops = plane.line("XLA Ops").aggregate("%summed = f32[]", 7, 700, self_duration_ps=600)
    ops.event("%call = f32[]", 1000, 100, device_offset_ps=5000, device_duration_ps=90)
    # Its ordinary time runs past its parent's, as rounding can make it.
    ops.event("%unknown = f32[]", 1060, 41, device_offset_ps=5060, device_duration_ps=30)
    assert contrail.rows(write_run(logdir, space), OPS) == [("call", "c", 1, 90, 60), ("summed", "c", 7, 700, 600)]


def test_derived_tracks_restate_a_stream_and_count_for_no_total(contrail, logdir):
    space = XSpace()
    line = stream(space)
    for index, op in enumerate(["a/b/x:Mul", "a/b/x:Mul", "a/b/y:Add", "a/c/z:Add", "w:Neg"]):
        line.event("k", index * 10 * US, 5 * US, kernel_details="regs:1", tf_op=op)
    write_run(logdir, space)
    sql = f"SELECT substr(thread, 11, 4), name, start_ps / {US}, dur_ps / {US} FROM events WHERE derived ORDER BY id"
    assert contrail.rows(logdir, sql) == [
        ("Name", "a", 0, 35),
        ("Name", "b", 0, 25),
        ("Name", "c", 30, 5),
        ("Ops ", "a/b/x:Mul", 0, 15),
        ("Ops ", "a/b/y:Add", 20, 5),
        ("Ops ", "a/c/z:Add", 30, 5),
        ("Ops ", "w:Neg", 40, 5),
    ]
    assert contrail.rows(logdir, "SELECT DISTINCT kind FROM events WHERE derived") == [("summary",)]
    assert contrail.value(logdir, "SELECT sum(total_ps) FROM ops") == 25 * US
    assert contrail.value(logdir, "SELECT event_count FROM hosts") == 5


def test_an_offloaded_copy_spans_its_start_and_its_done(contrail, logdir):
    space = XSpace()
    plane = space.plane("/device:TPU:0")
    start = plane.metadata("%copy-start.2 = f32[]{:S(5)}", display_name="copy-start.2")
    done = plane.metadata("%copy-done.2 = f32[]{:S(5)}", display_name="copy-done.2")
    plane.line("XLA Ops").event(done, 0, 5).event(done, 10, 20).event(start, 10, 0).event(start, 40, 1).event(
        done, 50, 5
    )
    sql = "SELECT thread, name, start_ps, dur_ps FROM events WHERE derived"
    assert contrail.rows(write_run(logdir, space), sql) == [
        ("Host Offload Ops row 0", "offload-copy.2", 10, 20),
        ("Host Offload Ops row 0", "offload-copy.2", 40, 15),
    ]


@pytest.mark.parametrize("name", ["jax_cpu", "keras_cpu", *layouts.LAYOUTS])
def test_totals_equal_the_events_on_any_kernels_and_threads(contrail, logdir, tmp_path, name):
    path = write_run(logdir, *layouts.LAYOUTS[name]()) if name in layouts.LAYOUTS else FIXTURES / name
    names = "SELECT host, side, kind, name, occurrences, total_ps, self_ps FROM event_names ORDER BY 1, 2, 3, 4"
    scanned = "SELECT host, side, kind, name, count(*), sum(dur_ps), sum(self_ps) FROM events GROUP BY 1, 2, 3, 4"
    assert contrail.rows(path, names) == contrail.rows(path, scanned + " ORDER BY 1, 2, 3, 4")
    for sql in (names, "SELECT * FROM events", "SELECT * FROM steps", "SELECT * FROM ops", "SELECT * FROM links"):
        plain = ("--threads", 1, "--cache_dir", tmp_path / "plain")
        scalar = contrail("query", path, sql, "--format", "csv", *plain, env={"CONTRAIL_SIMD": "scalar"})
        assert scalar.stdout == contrail("query", path, sql, "--format", "csv").stdout


def test_an_asynchronous_op_neither_takes_nor_gives_self_time(contrail, logdir):
    space = XSpace()
    thread(space).event("outer:A", 0, 100).event("recv:B", 10, 200, _a=1).event("in:C", 20, 10)
    write_run(logdir, space)
    assert contrail.rows(logdir, OPS) == [
        ("in", "C", 1, 10, 10),
        ("outer", "A", 1, 100, 90),
        ("recv", "B", 1, 200, 200),
    ]


def test_totals_take_no_rows_and_a_large_program_id_stays_unsigned(contrail, logdir):
    space = XSpace()
    plane = space.plane("/device:TPU:0")
    op = plane.metadata("%f", display_name="f", program_id=2**64 - 5, symbol_id=1)
    line = plane.line("XLA Ops")
    for _ in range(17000):
        line.aggregate(op, 2, 10)
    write_run(logdir, space)
    assert contrail.rows(logdir, "SELECT program_id, occurrences, self_ps FROM ops") == [
        (str(2**64 - 5), 34000, 170000)
    ]
