"""Which events make a step, and where its time goes."""

import json
import random

import pytest

from tests.support import layouts
from tests.support.paths import FIXTURES
from tests.support.xspace import MS, US, UInt, XSpace, write_run

PARTS = ("input", "compute", "collective", "copy", "output", "host", "wait", "other")


def steps(contrail, path, unit=1):
    """Each step's length and its parts that are not 0."""
    rows = contrail.query(path, "SELECT * FROM steps ORDER BY host, step_id")
    assert all(row["dur_ps"] == sum(row[f"{part}_ps"] for part in PARTS) for row in rows)
    return [{key: row[f"{key}_ps"] / unit for key in ("dur", *PARTS) if row[f"{key}_ps"]} for row in rows]


def step_ids(contrail, path):
    return dict(contrail.rows(path, "SELECT name, step_id FROM events WHERE NOT derived"))


def test_steps_are_numbered_in_time_and_keep_the_users_number(contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    host.line("b").event("train", 200, 50, _r=1, step_num=8).event("work", 210, 10)
    host.line("a").event("eval", 0, 100, _r=1).event("inner", 10, 20, _r=1).event(
        "TraceContext", 300, 9, graph_type="test", step_num=UInt(4)
    ).event("w", 301, 1)
    assert contrail.rows(write_run(logdir, space), "SELECT step_id, step_num, name, start_ps, dur_ps FROM steps") == [
        (0, 0, "eval 0", 0, 100),
        (1, 8, "train 8", 200, 50),
        (2, 4, "test 4", 300, 9),
    ]


def test_ids_of_either_integer_type_link_and_a_while_op_stops_nothing(contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    host.line("a").event("train", 0, 100, _r=UInt(1), step_num=UInt(5)).event("send", 1, 1, _pt=UInt(2), _p=-7)
    host.line("b").event("WhileOp-EvalCond", 10, 20, _ct=2, _c=UInt(2**64 - 7))
    write_run(logdir, space)
    assert step_ids(contrail, logdir) == {"train": 0, "send": 0, "WhileOp-EvalCond": 0}
    assert contrail.value(logdir, "SELECT step_num FROM steps") == 5


def test_a_pool_task_takes_the_step_that_scheduled_it(contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    host.line("main").event("train", 0, 100, _r=1).event("ThreadpoolListener::Record", 5, 0, _pt=15, _p=1)
    pool = host.line("pool").event("before", 0, 5).event("ThreadpoolListener::StartRegion", 10, 0, _ct=15, _c=1)
    pool.event("task", 11, 9).event("ExecutorState::Process", 30, 5, id=9, iter_num=0).event("later", 40, 5)
    pool.event("ThreadpoolListener::StopRegion", 50).event("after", 60, 5)
    found = step_ids(contrail, write_run(logdir, space))
    assert [found[name] for name in ("before", "task", "ExecutorState::Process", "later", "after")] == [
        None,
        0,
        None,
        0,
        None,
    ]


@pytest.mark.parametrize(
    ("gpu", "expected", "issues"),
    [(True, [None, 0, 1, 1, None, None], [("loop_steps",)]), (False, [0, None, None, None, None, None], [])],
    ids=["on a GPU they are", "on a CPU annotations win"],
)
def test_loop_iterations_as_steps(contrail, logdir, gpu, expected, issues):
    space = XSpace()
    host = space.plane("/host:CPU")
    main, other = host.line("main"), host.line("other")
    main.event("train", 0, 5, _r=1).event("InstantiatedCapturedFunction::Run", 6, 1, id=2)
    for index, (run, iteration) in enumerate([(1, 0), (1, 1), (2, 1), (3, 0)]):
        main.event("ExecutorState::Process", 10 + index * 20, 9, id=run, iter_num=iteration)
        main.event(f"{run}.{iteration}", 11 + index * 20, 1)
    other.event("ExecutorState::Process", 35, 9, id=1, iter_num=1).event("rest of 1.1", 36, 1)
    if gpu:
        space.plane("/device:GPU:0")
    found = step_ids(contrail, write_run(logdir, space))
    assert [found[name] for name in ("train", "1.0", "1.1", "rest of 1.1", "2.1", "3.0")] == expected
    assert contrail.rows(logdir, "SELECT kind FROM import_issues") == issues


@pytest.mark.parametrize("before_ps", [10, 90], ids=["an event ends as it starts", "an event is open around it"])
def test_a_pool_task_keeps_its_step_beside_other_events(contrail, logdir, before_ps):
    space = XSpace()
    host = space.plane("/host:CPU")
    host.line("main").event("train", 0, 100, _r=1).event("ThreadpoolListener::Record", 5, 0, _pt=15, _p=1)
    pool = host.line("pool").event("before", 0, before_ps).event("ThreadpoolListener::StartRegion", 10, 0, _ct=15, _c=1)
    pool.event("task", 11, 9, iter_num=3).event("ThreadpoolListener::StopRegion", 50).event("after", 60, 5)
    found = step_ids(contrail, write_run(logdir, space))
    assert [found[name] for name in ("before", "task", "after")] == [None, 0, None]


def test_only_numbered_steps_answer_to_a_range_when_there_are_any(contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main").event("eval", 0, 500, _r=1).event("e:Eval", 0, 400)
    for number in range(3):
        line.event("train", 1000 + number * 100, 10, _r=1, step_num=number).event("t:Train", 1000 + number * 100, 9)
    report = contrail.report(write_run(logdir, space), "summary", "--steps", "0:1")
    assert (report["step_count"], report["mean_step_ps"]) == (2, 10)
    assert [(op["name"], op["occurrences"]) for op in report["top_ops"]] == [("t", 2)]


def test_work_that_no_step_launched_does_not_stretch_the_last_one(contrail, logdir):
    space = XSpace()
    main = space.plane("/host:CPU").line("main").event("train", 0, 50, _r=1)
    main.event("launch", 0, 1, correlation_id=1, device_id=2).event("checkpoint", 9000, 1, correlation_id=2)
    space.plane("/device:GPU:1", 1)
    stream = space.plane("/device:GPU:2", 2).line("Stream #1")
    stream.event("k", 1, 99, correlation_id=1, kernel_details="regs:1").event("MemcpyD2H", 9001, 9, correlation_id=2)
    assert steps(contrail, write_run(logdir, space)) == [{"dur": 100, "host": 1, "compute": 99}]
    assert contrail.value(logdir, "SELECT process FROM events WHERE thread = 'Launch Stats'") == "/device:GPU:2"


def test_stored_steps_are_trusted(contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    line.event("EagerKernelExecute", 0, 100, group_id=7, step_name="train 500").event("work", 10, 30, group_id=7).event(
        "x", 50, 9, _r=1
    )
    assert contrail.rows(write_run(logdir, space), "SELECT step_id, step_num, name, dur_ps, host_ps FROM steps") == [
        (7, 500, "train 500", 100, 30)
    ]


def random_graph(rng):
    """Threads of nested events, with roots and contexts at random. Returns the trace, its events and its edges."""
    space, events, edges, generic_ids = XSpace(), [], [], iter(range(1, 10**6))
    host = space.plane("/host:CPU")

    def fill(line, start, end, parent, depth):
        while depth < 4 and start + 8 < end and rng.random() < 0.85:
            start += rng.randrange(1, 5)
            dur, stats = rng.randrange(1, max(2, (end - start) // 2)), {}
            if rng.random() < 0.1:
                stats["_r"] = rng.choice([1, 1, 2])
            if rng.random() < 0.3:
                stats |= (
                    {"_pt": 0, "_p": next(generic_ids)} if rng.random() < 0.6 else {"_pt": 2, "_p": rng.randrange(30)}
                )
            if parent and parent.get("_pt") == 0 and rng.random() < 0.7:
                stats |= {"_ct": 0, "_c": parent["_p"]}
            elif rng.random() < 0.2:
                stats |= {"_ct": rng.choice([0, 2]), "_c": rng.randrange(30)}
            event = stats | {"name": f"e{len(events)}", "order": (start, -dur, len(events))}
            events.append(event)
            if rng.random() < 0.05:
                stats["_a"] = 1
            elif parent:
                edges.append((parent["name"], event["name"]))
            line.event(event["name"], start, dur, **stats)
            if "_a" not in stats:
                fill(line, start, start + dur, event, depth + 1)
            start += dur

    for index in range(4):
        fill(host.line(f"t{index}"), index, 100_000, None, 0)
    links = [
        (a["name"], b["name"])
        for a in events
        for b in events
        if a is not b and "_p" in a and (a["_pt"], a["_p"]) == (b.get("_ct"), b.get("_c"))
    ]
    return space, events, edges, links


def reach(start, edges, blocked=()):
    found, todo = {start}, [start]
    while todo:
        new = set(edges.get(todo.pop(), ())) - found - set(blocked)
        found |= new
        todo += new
    return found


@pytest.mark.parametrize("seed", range(25))
def test_grouping_equals_a_search_of_the_whole_graph(contrail, logdir, seed):
    space, events, nesting, links = random_graph(random.Random(seed))
    children, parents, expected = {}, {}, {}
    for source, target in nesting + links:
        children.setdefault(source, []).append(target)
        parents.setdefault(target, []).append(source)
    levels = {event["name"]: event["_r"] for event in events if "_r" in event}
    for root in sorted((e for e in events if "_r" in e), key=lambda e: (-e["_r"], e["order"])):
        above = reach(root["name"], parents) - {root["name"]}
        if root["name"] not in expected and all(levels.get(name) != root["_r"] for name in above):
            expected |= dict.fromkeys(reach(root["name"], children, expected), len(set(expected.values())))
    write_run(logdir, space)
    assert step_ids(contrail, logdir) == {event["name"]: expected.get(event["name"]) for event in events}
    sql = "SELECT a.name AS source, b.name FROM links JOIN events a ON a.id = from_id JOIN events b ON b.id = to_id"
    assert sorted(contrail.rows(logdir, sql)) == sorted(links)


def test_an_instant_does_not_raise_a_steps_class(contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main").event("train", 0, 100, _r=1)
    line.event("IteratorGetNext", 5, 0).event("work", 10, 50).event("IteratorGetNext", 20, 10).event("mark", 70, 0)
    assert steps(contrail, write_run(logdir, space)) == [{"dur": 100, "input": 10, "host": 40, "other": 50}]


def test_only_the_last_stage_of_a_pipeline_is_a_wait(contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    line = host.line("main").event("train", 0, 100, _r=1)
    line.event("batch", 10, 20, _ipl_stage_name="batch", _pt=0, _p=1).event("map", 12, 5, _ipl_stage_name="map")
    host.line("reader").event("prefetch", 40, 30, _ipl_stage_name="prefetch", _ct=0, _c=1).event(
        "read", 45, 5, _ipl_stage_name="read"
    )
    assert steps(contrail, write_run(logdir, space)) == [{"dur": 100, "input": 20, "host": 30, "other": 50}]


def test_a_stalled_iterator_makes_a_gpu_job_input_bound(contrail, logdir):
    write_run(logdir, layouts.tensorflow_gpu(wait_ps=3000 * US))
    step = {"dur": 4000, "input": 3020, "compute": 800, "output": 10, "host": 75, "other": 95}
    assert steps(contrail, logdir, US) == [step] * 5
    assert contrail.rows(logdir, "SELECT DISTINCT device_dur_ps FROM steps") == [(880 * US,)]
    assert contrail.report(logdir)["bound"] == "input"


def test_a_sleep_in_a_keras_pipeline_is_found_again(contrail):
    path = FIXTURES / "keras_cpu_slow_input"
    planted = json.loads((path / "planted.json").read_text())
    assert contrail.report(path)["bound"] == "input"
    assert contrail.report(FIXTURES / "keras_cpu")["bound"] != "input"
    rows = contrail.rows(path, "SELECT step_num, input_ps FROM steps")
    assert [number for number, _ in rows] == planted["step_nums"]
    for (_, input_ps), slept_ms in zip(rows, planted["slept_ms"], strict=True):
        assert slept_ms <= input_ps / MS <= slept_ms * 1.05


def test_a_gpu_step_spans_the_work_it_launched_and_waits_behind_the_one_before(contrail, logdir):
    space = XSpace()
    main, gpu = space.plane("/host:CPU").line("main"), space.plane("/device:GPU:0").line("Stream #1(Compute)")
    for step in range(2):
        main.event("train", step * 20, 20, _r=1).event("IteratorGetNext", step * 20, 10).event(
            "launch", step * 20 + 10, 5, correlation_id=step
        )
        gpu.event("k", 15 + step * 100, 100, correlation_id=step, kernel_details="regs:1")
    write_run(logdir, space)
    assert steps(contrail, logdir) == [
        {"dur": 115, "input": 10, "host": 5, "compute": 100},
        {"dur": 195, "wait": 95, "compute": 100},
    ]
    assert "one ends every 1e-07 ms" in contrail.value(logdir, "SELECT message FROM import_issues")


def test_copies_and_collectives_are_parts_of_their_own(contrail, logdir):
    (step,) = steps(contrail, write_run(logdir, layouts.jax_gpu(steps=1)), US)
    assert [step[part] for part in ("dur", "input", "compute", "collective", "output")] == [1000, 30, 540, 200, 10]


def test_a_tpu_step_is_as_slow_as_its_slowest_core(contrail, logdir):
    write_run(logdir, layouts.tpu_training(steps=2))
    step = {"dur": 1040, "input": 40, "compute": 690, "collective": 200, "output": 30, "other": 80}
    assert steps(contrail, logdir, US) == [step] * 2
    assert contrail.rows(logdir, "SELECT name FROM steps") == [("train 100",), ("train 101",)]


def tpu_core(space, steps_at):
    plane = space.plane("/device:TPU:0")
    plane.metadata("%f", display_name="f", program_id=1, symbol_id=1, hlo_category="fusion")
    markers, ops = plane.line("Steps"), plane.line("XLA Ops")
    for start, stats in steps_at:
        markers.event("step", start, 100, **stats)
        ops.event("%f", start + 60, 40)


def test_tpu_steps_of_one_host_step_merge_and_a_host_wait_explains_their_idle_time(contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("train", 0, 90, _r=1, _pt=5, _p=1).event("IteratorGetNext", 0, 70)
    tpu_core(space, [(0, {}), (200, {"_ct": 5, "_c": 1}), (300, {"_ct": 5, "_c": 1})])
    write_run(logdir, space)
    assert steps(contrail, logdir) == [{"dur": 200, "compute": 80, "input": 70, "other": 50}]
    assert contrail.value(logdir, "SELECT count(*) FROM events WHERE thread = 'Steps' AND NOT derived") == 3


def test_a_tpu_that_the_host_did_not_reach_counts_its_own_steps(contrail, logdir):
    space = XSpace()
    tpu_core(space, [(0, {}), (200, {})])
    assert steps(contrail, write_run(logdir, space)) == [{"dur": 100, "compute": 40, "other": 60}] * 2


def test_absolute_times_are_rebased_and_hosts_share_one_axis(contrail, logdir):
    spaces = [XSpace("a"), XSpace("b")]
    for late_ns, space in enumerate(spaces):
        host = space.plane("/host:CPU")
        host.line("x", timestamp_ns=layouts.CAPTURE_UNIX_NS + 7 * late_ns + 2).event("second", 5, 1)
        host.line("y", timestamp_ns=layouts.CAPTURE_UNIX_NS + 7 * late_ns).event("first", 0, 1)
    sql = "SELECT host, name, start_ps, start_ps + clock_offset_ps FROM events JOIN hosts USING (host) ORDER BY 4"
    assert contrail.rows(write_run(logdir, *spaces), sql) == [
        ("a", "first", 0, 0),
        ("a", "second", 2005, 2005),
        ("b", "first", 0, 7000),
        ("b", "second", 2005, 9005),
    ]


@pytest.mark.parametrize(("kernel_ps", "bound"), [(10, "input"), (90, "unknown")])
def test_without_steps_a_wait_for_input_is_still_found_unless_the_gpu_hides_it(contrail, logdir, kernel_ps, bound):
    space = XSpace()
    host = space.plane("/host:CPU")
    host.line("main").event("IteratorGetNext", 0, 60).event("one_step_on_data", 60, 40)
    host.line("iterator").event("IteratorGetNextOp::DoCompute", 5, 50)
    space.plane("/device:GPU:0").line("Stream #1").event("k", 0, kernel_ps, correlation_id=1, kernel_details="regs:1")
    report = contrail.report(write_run(logdir, space))
    assert (report["bound"], report["step_count"]) == (bound, 0)
    assert ("waited for input in 50.0% of the trace" in report["verdict"]) == (bound == "input")


def test_an_op_at_the_boundary_of_two_tpu_steps_is_in_the_later(contrail, logdir):
    space = XSpace()
    plane = space.plane("/device:TPU:0")
    plane.metadata("%in", display_name="in", program_id=1, symbol_id=1, hlo_category="infeed")
    markers, ops = plane.line("Steps"), plane.line("XLA Ops")
    for start in (0, 100, 200):
        markers.event("step", start, 100)
        ops.event("%in", start, 40)
    assert steps(contrail, write_run(logdir, space)) == [{"dur": 100, "input": 40, "other": 60}] * 3
