"""The trace viewer's routes, against XProf's. No trace here is large enough for either server to thin it."""

import random
from collections import Counter

import pytest

from tests.peers import timeline
from tests.peers.timeline import Regrouping, assert_same, slice_events, slices, to_slice

LAUNCH_STATS_TID = 0xDEADBEEF + 1
COMPUTED_BY_XPROF = ("is_eager", "step_idle_time_ps")
ENVELOPE = ("displayTimeUnit", "metadata", "details", "returnedEventsSize", "totalCounterEvents")


@pytest.fixture(scope="session")
def whole(case):
    return case.both(resolution=0)


@pytest.fixture(scope="session")
def regrouping(whole):
    return Regrouping(whole[1])


@pytest.fixture(scope="session")
def confused_starts(whole):
    """XProf does not sort its Launch Stats line, and then mixes up the slices that start with one of that line's."""
    return {piece.start_ps for piece in slices(whole[1]) if piece.tid == LAUNCH_STATS_TID}


def test_runs_and_hosts(peers, case):
    runs = [run for run in peers.xprof.plugin("runs").json() if not run.startswith(("alone/", "one-clock/"))]
    assert case.run in runs
    assert [run for run in peers.ours.plugin("runs").json() if not run.startswith("one-clock/")] == runs
    for tag in ("trace_viewer@", "trace_viewer"):
        query = {"run": case.run, "tag": tag}
        assert peers.ours.plugin("hosts", **query).json() == peers.xprof.plugin("hosts", **query).json()


def test_we_list_the_timeline_and_no_tool_that_xprof_lacks(peers, case):
    ours, theirs = (server.plugin("run_tools", run=case.run).json() for server in (peers.ours, peers.xprof))
    assert "trace_viewer@" in ours
    assert ours == [tool for tool in theirs if tool in ours]


def test_envelope(whole):
    ours, theirs = whole
    assert ours.keys() - {"warnings"} == theirs.keys()
    assert [float(f"{time_ms:.6g}") for time_ms in ours["fullTimespan"]] == theirs["fullTimespan"]  # Ours is exact.
    assert {key: ours[key] for key in ENVELOPE} == {key: theirs[key] for key in ENVELOPE}


def test_processes_and_threads(whole):
    assert timeline.tracks(whole[0]) == timeline.tracks(whole[1])


def test_slices(case, whole):
    for host in case.hosts:
        ours, theirs = whole if host == case.hosts[0] else case.both(host=host, resolution=0)
        assert slices(theirs)
        assert_same(slices(ours), Regrouping(theirs).apply(theirs))


def test_flows_join_the_same_slices(whole):
    assert_same(timeline.flows(whole[0]), timeline.flows(whole[1]))


def test_counters(whole):
    assert timeline.counters(whole[0]) == timeline.counters(whole[1])


def test_windows(case, whole, regrouping):
    """Each window begins inside a slice, so none is empty."""
    first_ms, last_ms = whole[1]["fullTimespan"]
    events = sorted(slice_events(whole[1]), key=lambda event: event["ts"])
    for event, share in zip(random.Random(1).sample(events, 3), (0.3, 0.01, 0.0001), strict=True):
        start_ms = round((event["ts"] + event["dur"] / 2) / 1000, 9)
        end_ms = round(start_ms + share * (last_ms - first_ms), 9)
        ours, theirs = case.both(resolution=0, start_time_ms=start_ms, end_time_ms=end_ms)
        assert slices(theirs)
        # XProf does not sort this line, so a window can lose its slices. They are taken from XProf's whole answer.
        theirs["traceEvents"] = [event for event in theirs["traceEvents"] if event.get("tid") != LAUNCH_STATS_TID] + [
            event
            for event in events
            if event["tid"] == LAUNCH_STATS_TID and start_ms * 1000 - event["dur"] <= event["ts"] <= end_ms * 1000
        ]
        assert_same(slices(ours), regrouping.apply(theirs))


def test_search(case, whole, regrouping, confused_starts):
    def certain(found):
        return Counter(piece for piece in found.elements() if piece.start_ps not in confused_starts)

    names = sorted({piece.name for piece in certain(slices(whole[1]))})
    for prefix in [name[:length] for name in random.Random(2).sample(names, 3) for length in (3, 60)]:
        ours, theirs = case.both(search_prefix=prefix)
        assert certain(slices(theirs))
        assert_same(certain(slices(ours)), certain(regrouping.apply(theirs)))
    assert [slices(answer) for answer in case.both(search_prefix="no such name")] == [Counter(), Counter()]


def comparable(piece, args):
    """The arguments, less the few that differ on purpose."""
    if piece.name.startswith("offload-"):  # We show all the stats of the op that started the copy; XProf shows two.
        return {key: args.get(key) for key in ("raw_bytes_accessed", "shape_with_layout")}
    return {key: value for key, value in args.items() if key not in COMPUTED_BY_XPROF}


def details(server, case, event):
    answer = server.data(
        case.run,
        hosts=case.hosts[0],
        event_name=event["name"],
        start_time_ms=event["ts"] / 1000,
        duration_ms=event["dur"] / 1000,
        unique_id=event["args"]["uid"],
    )
    found = answer["traceEvents"][-1]
    frame = answer["stackFrames"][str(found["sf"])] if "sf" in found else None
    return to_slice(found), comparable(to_slice(found), found.get("args", {})), frame


def test_details(peers, case, whole, regrouping, confused_starts):
    """A few slices of every thread, each asked for by the uid that its own server gave it."""
    ours = {to_slice(event): event for event in slice_events(whole[0])}
    counts = Counter((*timeline.place(piece), piece.name) for piece in slices(whole[1]).elements())
    events = sorted(slice_events(whole[1]), key=lambda event: (event["pid"], event["tid"], event["ts"], event["name"]))
    random.Random(3).shuffle(events)
    asked = Counter()
    for event in events:
        piece = to_slice(event)
        findable = piece.dur_ps > 1 and counts[*timeline.place(piece), piece.name] == 1  # XProf cannot find an instant.
        if findable and piece.start_ps not in confused_starts and asked[piece.pid, piece.tid] < 3:
            asked[piece.pid, piece.tid] += 1
            found, args, frame = details(peers.xprof, case, event)
            args |= regrouping.added_arguments(piece)
            assert details(peers.ours, case, ours[regrouping.expected(piece)]) == (
                regrouping.expected(found),
                args,
                frame,
            )
    assert asked


def with_arguments(piece, args):
    # The value of `flow` is a hash, which test_flows_join_the_same_slices stands in for.
    pairs = ((key, "" if key == "flow" else str(value)) for key, value in comparable(piece, args).items())
    return piece, tuple(sorted(pairs))


def test_the_whole_trace_tool(case, regrouping):
    ours, theirs = case.both("trace_viewer")
    assert ours.keys() - {"warnings"} == theirs.keys()
    assert timeline.tracks(ours) == timeline.tracks(theirs)
    assert_same(slices(ours), regrouping.apply(theirs))
    expected = Counter(
        with_arguments(regrouping.expected(piece), event.get("args", {}) | regrouping.added_arguments(piece))
        for event in slice_events(theirs)
        for piece in [to_slice(event)]
    )
    assert_same(
        Counter(with_arguments(to_slice(event), event.get("args", {})) for event in slice_events(ours)), expected
    )


def test_several_hosts_are_each_hosts_answer_with_shifted_pids(peers):
    case = peers.add_case("jax_gpu_hosts")
    hosts = ["worker2", "worker0"]
    expected = Counter()
    for position, host in enumerate(hosts):
        theirs = slices(case.both(host=host)[1])
        expected.update(piece._replace(pid=piece.pid + 1000 * position) for piece in theirs.elements())
    assert_same(slices(peers.ours.data(case.run, hosts=",".join(hosts))), expected)
