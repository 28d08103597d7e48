"""`format=pb` of both trace tools, decoded, against XProf's."""

from collections import Counter, defaultdict

import pytest

from tests.http.binary_form import BinaryTrace
from tests.peers.timeline import OFFLOAD_TIDS, Regrouping, assert_same


@pytest.fixture(scope="session", params=["trace_viewer@", "trace_viewer"])
def both(peers, case, request):
    query = {"run": case.run, "tag": request.param, "host": case.hosts[0], "format": "pb", "resolution": 0}
    return [BinaryTrace(server.plugin("data", **query)) for server in (peers.ours, peers.xprof)]


@pytest.fixture(scope="session")
def regrouping(peers, case):
    return Regrouping(peers.xprof.data(case.run, host=case.hosts[0], resolution=0))


def without_ids(piece):
    """Flow ids are hashes, and serials count differently. The rows of host offload copies compare as one."""
    return piece._replace(tid=OFFLOAD_TIDS[0] if (piece.tid or 0) in OFFLOAD_TIDS else piece.tid, flow_id=0, serial=0)


def flows(trace):
    members = defaultdict(set)
    for piece in trace.pieces:
        if piece.flow_id:
            members[piece.flow_id].add(without_ids(piece)[:4])
    return Counter(map(frozenset, members.values()))


def test_envelope_processes_and_threads(both):
    ours, theirs = (
        (
            trace.span_ps,
            trace.details,
            trace.processes,
            {key: value for key, value in trace.threads.items() if key[1] not in OFFLOAD_TIDS[1:]},
        )
        for trace in both
    )
    assert ours == theirs


def regrouped(trace, regrouping):
    """The step that a touching TPU module gains also goes to the async events that start with it."""
    module_rows = {(pid % 1000, tid) for (pid, tid), (name, _) in trace.threads.items() if name == "XLA Modules"}
    gained = {
        (pid, start_ps): group
        for (pid, tid, start_ps, *_), group in regrouping.groups.items()
        if (pid, tid) in module_rows
    }
    for piece in map(without_ids, trace.pieces):
        if piece.tid is None and gained.get((piece.pid % 1000, piece.start_ps)) == piece.group + 1:
            yield piece._replace(group=piece.group + 1)
        else:
            yield regrouping.expected(piece)


def test_events(both, regrouping):
    ours, theirs = both
    assert theirs.pieces
    assert_same(Counter(map(without_ids, ours.pieces)), Counter(regrouped(theirs, regrouping)))


def test_flows_join_the_same_events(both):
    assert_same(*map(flows, both))


def test_counters(both):
    assert both[0].counters == both[1].counters
