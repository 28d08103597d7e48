"""What the two trace tools answer on small traces."""

import pytest

from tests.http.traces import (
    FLOW_END,
    FLOW_MIDDLE,
    FLOW_START,
    details,
    details_query,
    flow,
    names,
    processes,
    slices,
    threads,
    ticks,
)
from tests.support.layouts import jax_gpu, tensorflow_gpu, tpu_training
from tests.support.xspace import MS, US, RawStr, Ref, XSpace, write_run


@pytest.fixture
def serve(contrail, logdir):
    return lambda *spaces: contrail.serve(write_run(logdir, *spaces))


def host_thread(hostname="host0"):
    space = XSpace(hostname)
    plane = space.plane("/host:CPU")
    return space, plane, plane.line("main")


def test_the_envelope(serve):
    answer = serve(ticks()).data("run", hosts="host0")
    events = answer.pop("traceEvents")
    assert answer == {
        "displayTimeUnit": "ns",
        "metadata": {"highres-ticks": True},
        "codeLink": "",
        "useNewBackend": False,
        "details": [{"name": "mpmd_pipeline_view", "value": False}],
        "returnedEventsSize": 3,
        "filteredByVisibility": True,
        "fullTimespan": [0.01, 0.035],
        "stackFrames": {},
        "showCounterMessage": "",
        "totalCounterEvents": 0,
        "warnings": [],
    }
    process, thread = {"ph": "M", "pid": 1701}, {"ph": "M", "pid": 1701, "tid": 1}
    tick = {"ph": "X", "pid": 1701, "tid": 1, "name": "tick", "dur": 5}
    assert events == [
        {**process, "name": "process_name", "args": {"name": "host0 /host:CPU"}, "thread_count": 1},
        {**process, "name": "process_sort_index", "args": {"sort_index": 1701}},
        {**thread, "name": "thread_name", "args": {"name": "main"}},
        {**thread, "name": "thread_sort_index", "args": {"sort_index": 1}},
        {**tick, "ts": 10, "args": {"uid": 0}},
        {**tick, "ts": 20, "args": {"uid": 1}, "z": 1},
        {**tick, "ts": 30, "args": {"uid": 2}, "z": 2},
    ]


@pytest.mark.parametrize(("instant_ps", "is_inside"), [(1_000_002_000, True), (1_000_000_000, False)])
def test_a_window_starts_where_xprofs_doubles_put_it(serve, instant_ps, is_inside):
    space, _, main = host_thread()
    main.event("instant", instant_ps, 0)
    assert len(slices(serve(space).data("run", start_time_ms=f"{(instant_ps + 1) / 1e9:.9f}"))) == is_inside


def test_times_are_printed_exactly(serve):
    space, _, main = host_thread()
    main.event("late", 86_400_000 * MS + 1, 0)
    text = serve(space).plugin("data", run="run", tag="trace_viewer@").text
    assert '"ts":86400000000.000001,"dur":0.000001,' in text


@pytest.mark.parametrize(
    ("window", "starts"),
    [
        ({"start_time_ms": 0.016, "end_time_ms": 0.029}, [20]),
        ({"start_time_ms": 0.015, "end_time_ms": 0.03}, [10, 20, 30]),
        ({"start_time_ms": "2.2e-2", "end_time_ms": 0}, [20, 30]),
        ({"end_time_ms": 0.012}, [10]),
        ({"start_time_ms": 0.022, "end_time_ms": 0.022}, [20]),
        ({"start_time_ms": 5, "end_time_ms": 6, "resolution": 100}, []),
    ],
)
def test_a_window_has_what_touches_it(serve, window, starts):
    answer = serve(ticks()).data("run", **window)
    assert [event["ts"] for event in slices(answer)] == starts
    assert answer["returnedEventsSize"] == len(starts)
    assert answer["fullTimespan"] == [0.01, 0.035]
    assert threads(answer) == {(1701, 1): "main"}


def test_a_small_host_is_never_thinned(serve):
    assert len(slices(serve(ticks(count=5000)).data("run", resolution=10.5))) == 5000


@pytest.mark.parametrize("line_count", [2, 20])
def test_lines_that_share_a_display_id_are_one_thread(serve, line_count):
    space = XSpace()
    plane = space.plane("/host:CPU")
    for n in range(line_count):
        line = plane.line(f"line{n}", display_id=77)
        line.event("tie", 0, (n + 1) * US).event("early", (100 + n) * US, 1).event("late", (300 - n) * US, 1)
    plane.line("empty")
    answer = serve(space).data("run")
    assert threads(answer) == {(1701, 77): "line0"}
    order = [(event["ts"], -event["dur"]) for event in slices(answer)]
    assert len(order) == 3 * line_count
    assert order == sorted(order)


def test_a_thread_of_very_many_lines_keeps_them_all(serve):
    space = XSpace()
    plane = space.plane("/host:CPU")
    for n in range(300):
        plane.line("worker", display_id=77).event(f"job{n}", n * US, US)
    assert sorted(names(serve(space).data("run"))) == sorted(f"job{n}" for n in range(300))


def test_pids_follow_the_order_of_the_hosts_asked_for(serve):
    server = serve(ticks("a"), ticks("b", count=5), ticks("c"))
    answer = server.data("run", hosts="b,a", host="c")
    assert processes(answer) == {1701: "b /host:CPU", 2701: "a /host:CPU"}
    assert [event["pid"] for event in slices(answer)] == [1701] * 5 + [2701] * 3
    assert (answer["returnedEventsSize"], answer["fullTimespan"]) == (8, [0.01, 0.055])
    everything = {1701: "a /host:CPU", 2701: "b /host:CPU", 3701: "c /host:CPU"}
    assert processes(server.data("run")) == processes(server.data("run", host="ALL_HOSTS")) == everything


def test_details_find_each_of_300_slices_with_one_start(serve):
    space = XSpace()
    plane = space.plane("/host:CPU")
    lines = [plane.line(f"thread{n}") for n in range(3)]
    for n in range(300):
        lines[n % 3].event("same", 7 * US + 1, n // 100 * US, n=n)
    server = serve(space)
    found = slices(server.data("run"))
    assert len({event["args"]["uid"] for event in found}) == len({event.get("z", 0) for event in found}) == 300
    numbers = []
    for event in found:
        full = details(server, event)
        assert {**full, "args": None} == {**event, "args": None}
        numbers.append(full["args"]["n"])
    assert sorted(numbers) == list(range(300))


@pytest.mark.parametrize("layout", [tensorflow_gpu, jax_gpu, tpu_training])
def test_details_find_each_slice_of_a_device_trace(serve, layout):
    server = serve(layout())
    answer = server.data("run")
    assert any(tid >= 0xDEADBEEF for _, tid in threads(answer)), "no derived line is shown"
    for event in slices(answer):
        full = details(server, event)
        assert (full["name"], full["tid"], full["ts"]) == (event["name"], event["tid"], event["ts"])
        assert full.get("args", {}).get("group_id") == event["args"].get("group_id")


def test_details_survive_doubles_late_in_a_trace_and_empty_names(serve):
    space, _, main = host_thread()
    for n in range(50):
        main.event("", 10**18 + n * 1_000_003, n * 977, n=n)
    server = serve(space)
    assert [details(server, event)["args"]["n"] for event in slices(server.data("run"))] == list(range(50))


@pytest.mark.parametrize(
    "wrong",
    [
        {"event_name": "tic"},
        {"event_name": "ticks"},
        {"start_time_ms": 0.010000001},
        {"duration_ms": 0.005000001},
        {"unique_id": 1},
        {"unique_id": 10**12},
    ],
)
def test_details_must_match_in_everything(serve, wrong):
    server = serve(ticks())
    query = details_query(slices(server.data("run"))[0])
    assert server.plugin("data", run="run", tag="trace_viewer@", **query).status == 200
    assert server.plugin("data", run="run", tag="trace_viewer@", **query | wrong).status == 404


def space_with_arguments():
    space, plane, main = host_thread()
    plane.metadata("a name that is long enough", display_name="short", inherited=Ref("yes"))
    stats = {"negative": -3, "huge": 2**53 + 1, "real": 0.1, "low": float("-inf"), "mxu (util %)": 1.234}
    main.event("a name that is long enough", US, US, blob=b"\0", flops=9, program_id=4, **stats)
    main.event("instant", 5 * US)
    return space


def test_details_have_the_full_arguments(serve):
    server = serve(space_with_arguments())
    answer = server.data("run", **details_query(slices(server.data("run"))[0]))
    assert answer["returnedEventsSize"] == 1
    assert answer["stackFrames"] == {"1": {"name": "a name that is long enough"}}
    event = answer["traceEvents"][-1]
    assert (event["name"], event["sf"]) == ("short", 1)
    assert event["args"] == {
        "inherited": "yes",
        "negative": -3,
        "huge": "9007199254740993",
        "real": 0.1,
        "low": "-Infinity",
        "mxu (util %)": 1.23,
    }


def test_a_very_long_name_is_cut_between_characters(serve):
    space, plane, main = host_thread()
    main.event(plane.metadata("x" + "é" * 6000, display_name="short"), US, US)
    server = serve(space)
    answer = server.data("run", **details_query(slices(server.data("run"))[0]))
    assert answer["stackFrames"]["1"]["name"] == "x" + "é" * 4999 + "...<truncated>"


def test_the_whole_form(serve):
    answer = serve(space_with_arguments()).data("run", "trace_viewer", host="host0", end_time_ms=0.0001)
    assert answer.keys() == {"displayTimeUnit", "metadata", "traceEvents"}
    assert processes(answer) == {701: "/host:CPU"}
    args = {
        "long_name": "a name that is long enough",
        "inherited": "yes",
        "blob": "<opaque bytes>",
        "negative": "-3",
        "huge": "9007199254740993",
        "real": "0.1",
        "low": "-inf",
        "mxu (util %)": "1.234",
    }
    assert answer["traceEvents"][-3:] == [
        {"pid": 701, "tid": 1, "name": "short", "ts": 1, "dur": 1, "ph": "X", "args": args},
        {"pid": 701, "tid": 1, "name": "instant", "ts": 5, "ph": "i", "s": "t"},
        {},
    ]


def test_the_whole_form_lists_threads_and_devices_as_xprof_does(serve):
    space = ticks()
    space.planes[0].line("").event("nameless", US, US)
    space.planes[0].line("empty")
    space.plane("/device:CUSTOM:x", 3).line("custom").event("custom work", US, US)
    answer = serve(space).data("run", "trace_viewer")
    assert threads(answer) == {(4, 1): "custom", (701, 1): "main", (701, 3): "empty"}
    space.plane("/device:TPU:0").line("Async XLA Ops").event("copy", US, US)
    answer = serve(space).data("run", "trace_viewer")
    assert processes(answer) == {1: "/device:TPU:0", 701: "/host:CPU"}
    assert set(names(answer)) == {"tick", "nameless"}


def test_a_step_is_shown_and_found_under_its_name(serve):
    space, _, main = host_thread()
    for n in range(2):
        main.event("train", n * 100 * US, 50 * US, _r=1, step_num=7 + n).event("work", (n * 100 + 1) * US, US)
    server = serve(space)
    found = slices(server.data("run"))
    assert [(event["name"], event["args"]["group_id"]) for event in found] == [
        ("train 7", 0),
        ("work", 0),
        ("train 8", 1),
        ("work", 1),
    ]
    assert details(server, found[2])["args"] == {"group_id": 1, "step_num": 8, "step_name": "train 8"}
    assert server.data("run", **details_query(found[3]))["stepName"] == "train 8"
    assert slices(server.data("run", search_prefix="train 8")) == [found[2]]


def test_a_root_inside_another_step_has_no_step_name(serve):
    space, _, main = host_thread()
    main.event("outer", 0, 50 * US, _r=2).event("inner", US, US, _r=1)
    server = serve(space)
    outer, inner = slices(server.data("run"))
    assert details(server, outer)["args"]["step_name"] == outer["name"]
    assert details(server, inner)["args"] == {"group_id": 0}


def test_search_is_by_prefix_over_the_whole_trace(serve):
    space, _, main = host_thread()
    for n, name in enumerate(["conv", "conv2d", "Conv", "deconv", "con"]):
        main.event(name, (n + 1) * MS, US, n=n)
    server = serve(space, ticks("other", name="convert"))
    plain = server.data("run", hosts="host0", search_prefix="conv", start_time_ms=4, end_time_ms=5)
    assert slices(plain) == slices(server.data("run", hosts="host0"))[:2]
    full = server.data("run", search_prefix="conv", search_metadata="True")
    assert names(full) == ["conv", "conv2d", "convert", "convert", "convert"]
    assert [event["args"] for event in slices(full)] == [{"n": n} for n in (0, 1, 0, 1, 2)]
    assert server.data("run", search_prefix="absent")["returnedEventsSize"] == 0


def flowing(hostname):
    space, _, main = host_thread(hostname)
    main.event("out", 1 * US, US, flow=flow(5, FLOW_START, 9))
    main.event("through", 3 * US, US, flow=flow(5, FLOW_MIDDLE, 9))
    main.event("in", 5 * US, US, flow=flow(5, FLOW_END, 9))
    main.event("unnamed", 7 * US, US, flow=flow(5, FLOW_START))
    return space


def test_flows_join_their_ends_and_no_other_host(serve):
    events = slices(serve(flowing("a"), flowing("b")).data("run"))
    assert [(e.get("flow_in", False), e.get("flow_out", False), e.get("cat")) for e in events[:4]] == [
        (False, True, "gpu_launch"),
        (True, True, "gpu_launch"),
        (True, False, "gpu_launch"),
        (False, True, None),
    ]
    ids = [event["bind_id"] for event in events]
    assert ids[0] == ids[1] == ids[2]
    assert ids[4] == ids[5] == ids[6]
    assert len(set(ids)) == 4
    assert max(ids) < 2**53


def test_async_events_have_no_thread(serve):
    space, _, main = host_thread()
    main.event("send", 1 * US, US, flow=flow(1, FLOW_START, 2), _a=1)
    main.event("send", 4 * US, US, flow=flow(1, FLOW_END, 2), _a=1)
    main.event("wait", 6 * US, 2 * US, flow=flow(2, FLOW_MIDDLE, 2), _a=1, peer=3)
    server = serve(space)
    events = [event for event in server.data("run")["traceEvents"] if event["ph"] != "M"]
    assert [(e["name"], e["ph"], e["ts"]) for e in events] == [
        ("send", "b", 1),
        ("send", "e", 4),
        ("wait", "b", 6),
        ("wait", "e", 8),
    ]
    assert all("tid" not in event and event["cat"] == "tf_exec" for event in events)
    assert events[0]["id"] == events[1]["id"] != events[2]["id"] == events[3]["id"]
    assert server.data("run", **details_query({**events[2], "dur": 2}))["traceEvents"][-2]["args"] == {"peer": 3}


def test_full_dma_adds_the_middles_of_flows_on_a_tpu(serve):
    space = flowing("host0")
    line = space.plane("/device:TPU:0").line("DMA")
    line.event("dma start", US, US, flow=flow(8, FLOW_START)).event("dma hop", 3 * US, US, flow=flow(8, FLOW_MIDDLE))
    server = serve(space)
    plain, full = server.data("run"), server.data("run", full_dma="true")
    assert set(names(plain)) == {"dma start", "out", "through", "in", "unnamed"}
    assert set(names(full)) == {*names(plain), "dma hop"}
    assert (plain["details"][1], full["details"][1]) == tuple({"name": "full_dma", "value": on} for on in (False, True))


def test_counters_are_one_object_per_name(serve):
    space = XSpace()
    line = space.plane("/device:TPU:0").line("_counters_")
    for n in range(3):
        line.event("MXU", (n + 1) * US, **{"% util": n + 0.5}).event("Spills", (n + 1) * US, count=n)
    answer = serve(space).data("run", start_time_ms=0.002)
    assert threads(answer) == {}
    assert [event for event in answer["traceEvents"] if event["ph"] != "M"] == [
        {"pid": 1001, "name": "MXU", "ph": "C", "event_stats": "% util", "entries": [[2, 1.5], [3, 2.5]]},
        {"pid": 1001, "name": "Spills", "ph": "C", "event_stats": "count", "entries": [[2, 1], [3, 2]]},
    ]
    assert answer["totalCounterEvents"] == answer["returnedEventsSize"] == 4


HOSTILE = ['quo"te\\', "</script><img src=x>&", "line\nbreak\x1b[31m\x7f", "=1+1", "%s%n", "日本語 😀", "a+b&c=d#e"]


@pytest.mark.parametrize("tag", ["trace_viewer", "trace_viewer@"])
def test_hostile_names_stay_text(serve, tag):
    space = XSpace()
    plane = space.plane("/host:CPU")
    for name in [*HOSTILE, b"bad \xff\xc3"]:
        plane.line(name).event(name, US, US)
    response = serve(space).plugin("data", run="run", tag=tag)
    expected = [*HOSTILE, "bad \ufffd\ufffd"]
    assert names(response.json()) == list(threads(response.json()).values()) == expected
    assert b"<" not in response.body


def test_hostile_names_can_be_asked_for(contrail, logdir):
    host, run = 'we"ird, <host>', 'a "run" & <b>'
    space, _, main = host_thread(host)
    for n, name in enumerate(HOSTILE):
        main.event(name, n * US, US, **{name: name, "raw": RawStr(b"\xff")})
    server = contrail.serve(write_run(logdir, space, run=run))
    assert server.plugin("runs").json() == [run]
    assert server.plugin("hosts", run=run).json() == [{"hostname": host}]
    for name, event in zip(HOSTILE, slices(server.data(run, hosts=host)), strict=True):
        assert details(server, event, run, host)["args"] == {name: name, "raw": "\ufffd"}
        assert slices(server.data(run, search_prefix=name[:-1])) == [event]
