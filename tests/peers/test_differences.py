"""Each place where Contrail departs from XProf on purpose, with both answers. docs/compatibility.md lists them."""

import pytest

from tests.bench.repeat import repeat
from tests.peers.timeline import slices
from tests.support import layouts
from tests.support.xspace import US, UInt, XSpace, host_file


@pytest.fixture
def compare(peers, request):
    """Gives a space to both servers, as a run named after the test."""
    return lambda *spaces: peers.add(request.node.name, *spaces)


def cpu():
    space = XSpace()
    return space, space.plane("/host:CPU").line("main")


def one_kernel(**stats):
    space, main = cpu()
    stream = layouts.gpu_plane(space).line("Stream #1(Compute)")
    layouts.Cuda().kernel(main, 0, stream, "sgemm", 10 * US, 20 * US, **stats)
    return space


def our_ops(case):
    return {row["name"]: row["self_ps"] / US for row in case.sql("SELECT name, self_ps FROM ops")}


def xprof_ops(case):
    return {row["operation"]: row["total_self_time"] for row in case.xprof_table("framework_op_stats")}


def our_steps(case, *columns):
    """Times come in microseconds."""
    steps = case.sql("SELECT * FROM steps ORDER BY host, step_id")
    return [tuple(step[name] / US if name.endswith("_ps") else step[name] for name in columns) for step in steps]


def xprof_steps(case, *columns):
    steps = case.xprof_table("input_pipeline_analyzer")
    return [
        tuple(round(step[name] * 1000, 6) if name.endswith("Ms") else step[name] for name in columns) for step in steps
    ]


def test_a_host_op_that_ends_with_its_parent_is_counted(compare):
    space, main = cpu()
    main.event("outer:Outer", 0, 100 * US).event("inner:Inner", 60 * US, 40 * US)
    case = compare(space)
    assert xprof_ops(case) == {"outer": 100}
    assert our_ops(case) == {"outer": 60, "inner": 40}


def test_a_kernel_whose_hlo_is_missing_keeps_its_op(compare):
    case = compare(one_kernel(hlo_op="dot.1", hlo_module="jit_f", program_id=7))
    assert xprof_ops(case) == {}
    assert our_ops(case) == {"dot.1": 20}


def test_an_op_named_in_level_0_is_found(compare):
    case = compare(one_kernel(**{"level 0": "dense/MatMul:MatMul"}))
    assert xprof_ops(case) == {}
    assert our_ops(case) == {"dense/MatMul": 20}


def test_xla_ops_on_the_cpu_are_ops(peers):
    case = peers.add_case("jax_cpu")
    assert xprof_ops(case) == {}
    named = case.sql("SELECT value, count(*) AS runs FROM args WHERE key = 'hlo_op' GROUP BY value")
    ops = case.sql("SELECT name, occurrences FROM ops")
    assert named
    assert {op["name"]: op["occurrences"] for op in ops} == {op["value"]: op["runs"] for op in named}


def test_every_host_has_a_breakdown(peers):
    """XProf reads the first host only when it merges several, so each of ours is held against its answer for one."""
    case = peers.add_case("jax_gpu_hosts")
    theirs = [case.xprof_table("input_pipeline_analyzer", host)[0]["deviceCollectivesTimeMs"] for host in case.hosts]
    assert theirs == [0.2, 0.3, 0.4]
    assert our_steps(case, "collective_ps") == [(200,)] * 5 + [(300,)] * 5 + [(400,)] * 5


def test_an_instant_takes_no_time_from_a_step(compare):
    space, main = cpu()
    main.event("train", 0, 100 * US, _r=1, step_num=5).event("a:A", 10 * US, 80 * US).event("IteratorGetNext", 20 * US)
    case = compare(space)
    assert xprof_steps(case, "hostComputeTimeMs", "infeedTimeMs") == [(10, 70)]
    assert our_steps(case, "host_ps", "input_ps") == [(80, 0)]


def test_a_while_op_does_not_turn_steps_off(compare):
    space, main = cpu()
    main.event("train", 0, 100 * US, _r=1, step_num=5).event("WhileOp-EvalCond", 20 * US, 10 * US)
    case = compare(space)
    assert xprof_steps(case) == []
    assert our_steps(case, "name", "dur_ps") == [("train 5", 100)]


def test_an_id_is_read_from_either_integer_type(compare):
    space, main = cpu()
    main.event("train", 0, 100 * US, _r=1, step_num=UInt(5)).event("a:A", 10 * US, 80 * US)
    case = compare(space)
    assert xprof_steps(case, "stepnum") == [("train 0",)]
    assert our_steps(case, "name", "step_num") == [("train 5", 5)]


def test_the_257th_event_at_one_start_is_kept(compare):
    space, main = cpu()
    for depth in range(300):
        main.event(f"frame{depth}", US, (300 - depth) * US)
    ours, theirs = map(slices, compare(space).both())
    assert (ours.total(), theirs.total()) == (300, 256)
    assert theirs < ours


def test_the_whole_trace_tool_has_no_cap(peers):
    """XProf's is 5,000,000 events. It is not asked, because it would take minutes and many gigabytes."""
    space, main = cpu()
    for index in range(10_000):
        main.event("e", index * 1000, 500)
    copies = repeat(space.to_bytes(), 75 * 10**6, host_file(peers.our_logdir.parent / "uncapped"))
    assert copies * 10_000 > 5_000_000
    with peers.contrail.serve(peers.our_logdir.parent / "uncapped") as server:
        assert server.plugin("data", run="run", tag="trace_viewer").body.count(b'"ph":"X"') == copies * 10_000


def test_an_instant_has_details(peers, compare):
    space, main = cpu()
    main.event("work", 0, 10 * US).event("tick", 5 * US, note="here")
    case = compare(space)
    statuses = []
    for server, answer in zip((peers.ours, peers.xprof), case.both(), strict=True):
        (tick,) = (event for event in answer["traceEvents"] if event["name"] == "tick")
        query = {
            "start_time_ms": tick["ts"] / 1000,
            "duration_ms": tick["dur"] / 1000,
            "unique_id": tick["args"]["uid"],
        }
        reply = server.plugin("data", run=case.run, tag="trace_viewer@", hosts="host0", event_name="tick", **query)
        statuses.append(reply.status)
    assert statuses == [200, 404]


def test_a_gpu_step_includes_the_hosts_wait_for_input(compare):
    case = compare(layouts.tensorflow_gpu(steps=1, wait_ps=3000 * US))
    assert xprof_steps(case, "stepTimeMs", "infeedTimeMs") == [(880, 0)]
    # The input is the iterator's wait and the copy to the device.
    assert our_steps(case, "dur_ps", "device_dur_ps", "input_ps") == [(4000, 880, 3020)]


def test_cupti_copies_are_not_compute(compare):
    case = compare(layouts.jax_gpu(steps=1))
    assert xprof_steps(case, "deviceComputeTimeMs", "infeedTimeMs", "outfeedTimeMs") == [(580, 0, 0)]
    assert our_steps(case, "compute_ps", "input_ps", "output_ps") == [(540, 30, 10)]


def test_work_in_a_thread_pool_takes_the_step_that_scheduled_it(compare):
    space, main = cpu()
    main.event("train", 0, 100 * US, _r=1, step_num=5).event("dispatch", US, 4 * US)
    main.event("ThreadpoolListener::Record", 2 * US, _pt=15, _p=1)
    pool = space.planes[0].line("pool")
    pool.event("ThreadpoolListener::StartRegion", 10 * US, _ct=15, _c=1).event("work", 20 * US, 50 * US)
    pool.event("ThreadpoolListener::StopRegion", 80 * US)
    ours, theirs = ({piece.name: piece.group for piece in slices(answer)} for answer in compare(space).both())
    assert (theirs["dispatch"], theirs["work"]) == (0, None)
    assert (ours["dispatch"], ours["work"]) == (0, 0)


def test_tpu_modules_that_touch_are_separate_steps(compare):
    space = XSpace()
    modules = space.plane("/device:TPU:0").line("XLA Modules")
    modules.event("jit_f(1)", 0, 10 * US).event("jit_f(1)", 10 * US, 10 * US).event("jit_f(1)", 30 * US, 10 * US)
    space.plane("/host:CPU").line("main").event("wait", 0, 40 * US)
    ours, theirs = (
        [piece.group for piece in sorted(slices(answer)) if piece.name == "jit_f(1)"]
        for answer in compare(space).both()
    )
    assert (ours, theirs) == ([0, 1, 2], [0, 0, 2])


def test_keras_batches_are_steps(peers):
    case = peers.add_case("keras_cpu")
    assert xprof_steps(case) == []
    assert our_steps(case, "step_num") == [(number,) for number in range(3, 11)]


def test_the_first_and_the_last_step_are_kept_under_the_users_numbers(compare):
    case = compare(layouts.jax_gpu(steps=6, first_step=100))
    assert xprof_steps(case, "stepnum") == [(str(group),) for group in range(1, 5)]
    assert our_steps(case, "step_num") == [(number,) for number in range(100, 106)]


def test_tables_have_no_row_cap(compare):
    space, main = cpu()
    stream, cuda = layouts.gpu_plane(space).line("Stream #1(Compute)"), layouts.Cuda()
    for index in range(1100):
        start = index * 20 * US
        main.event(f"op{index}:Op", start, 10 * US)
        cuda.kernel(main, start + US, stream, f"kernel{index}", start + 10 * US, 5 * US)
    case = compare(space)
    assert len(xprof_ops(case)) <= 500
    assert len(case.xprof_table("kernel_stats")) == 1000
    assert len(case.sql("SELECT * FROM ops WHERE side = 'host'")) == len(case.sql("SELECT * FROM kernels")) == 1100


def test_kernel_times_keep_their_picoseconds(compare):
    space, main = cpu()
    layouts.Cuda().kernel(main, 0, layouts.gpu_plane(space).line("Stream #1(Compute)"), "sgemm", 10 * US, 2 * US + 999)
    case = compare(space)
    assert [row["total_duration_us"] for row in case.xprof_table("kernel_stats")] == [2]
    assert case.sql("SELECT total_ps FROM kernels") == [{"total_ps": 2 * US + 999}]
