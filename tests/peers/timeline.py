"""Reads the trace viewer's answers into values that compare, and applies the differences that are meant."""

from bisect import bisect_left
from collections import Counter, defaultdict
from itertools import pairwise
from typing import NamedTuple

# Which of these rows a host offload copy takes depends on the order of ops with equal times. They compare as one row.
OFFLOAD_TIDS = range(0xDEADBEEF + 8, 0xDEADBEEF + 49)


class Slice(NamedTuple):
    pid: int
    tid: int | None
    start_ps: int
    dur_ps: int
    name: str
    phase: str
    flow: str  # "", "in", "out" or "inout"
    category: str
    group: int | None


def picoseconds(microseconds):
    return round(microseconds * 10**6)


def to_slice(event):
    group = event.get("args", {}).get("group_id")
    return Slice(
        event["pid"],
        OFFLOAD_TIDS[0] if event.get("tid", 0) in OFFLOAD_TIDS else event.get("tid"),
        picoseconds(event["ts"]),
        picoseconds(event.get("dur", 0)),
        event["name"],
        event["ph"],
        "in" * event.get("flow_in", False) + "out" * event.get("flow_out", False),
        event.get("cat", ""),
        None if group is None else int(group),
    )


def slice_events(answer):
    return [event for event in answer["traceEvents"] if event.get("ph") not in (None, "M", "C")]


def slices(answer):
    return Counter(map(to_slice, slice_events(answer)))


def tracks(answer):
    """The metadata events: the names and the order of processes and threads."""
    found, further_rows = {}, Counter()
    for event in answer["traceEvents"]:
        if event.get("ph") == "M" and event.get("tid", 0) in OFFLOAD_TIDS[1:]:
            further_rows[event["pid"]] += event["name"] == "thread_name"
        elif event.get("ph") == "M":
            found[event["pid"], event.get("tid"), event["name"]] = event["args"], event.get("thread_count")
    return {key: (args, count and count - further_rows[key[0]]) for key, (args, count) in found.items()}


def counters(answer):
    return {
        (event["pid"], event["name"], event["event_stats"]): [
            (picoseconds(ts), value) for ts, value in event["entries"]
        ]
        for event in answer["traceEvents"]
        if event.get("ph") == "C"
    }


def place(piece):
    """What tells a slice from the others, whatever is known of its step and flow."""
    return piece.pid, piece.tid, piece.start_ps, piece.dur_ps


def flows(answer):
    """Which slices share an id. The ids themselves are hashes."""
    members = defaultdict(list)
    for event in slice_events(answer):
        if "bind_id" in event or "id" in event:
            members[event.get("bind_id", event.get("id"))].append(place(to_slice(event)))
    return Counter(frozenset(places) for places in members.values())


def assert_same(ours, theirs):
    """Compares two Counters, and shows a few of the differences."""
    if ours != theirs:
        sides = {"only Contrail": ours - theirs, "only XProf": theirs - ours}
        lines = [
            f"{side}: {extra.total()}\n  " + "\n  ".join(sorted(map(str, extra))[:8]) for side, extra in sides.items()
        ]
        raise AssertionError(f"of {theirs.total()} in XProf\n" + "\n".join(lines))


REGION_START, REGION = "ThreadpoolListener::StartRegion", "ThreadpoolListener::Region"
EXECUTOR = "ExecutorState::Process"
KERAS_MARKER, KERAS_FIRST_BATCH = "Profiled batch", 3


class Regrouping:
    """The steps that Contrail gives where XProf gives none or a wrong one, worked out from XProf's own answer.

    A thread pool's region belongs to the step that scheduled it, and a `Profiled batch` of Keras is a step. From those
    a step spreads as it does in XProf: to the slices inside, and along flows. A slice that XProf grouped keeps its
    step, and TensorFlow's executor takes its step from its own flow, never from the region around it.

    A TPU module that starts where the one before it ends has a step of its own, and so has what starts with it,
    where XProf repeats the earlier one's.
    """

    def __init__(self, answer):
        self._threads, self._consumers, self._produces = defaultdict(list), defaultdict(list), {}
        self.groups = {}
        for event in slice_events(answer):
            piece = to_slice(event)
            self._threads[piece.pid, piece.tid].append(piece)
            if "in" in piece.flow:
                self._consumers[event["bind_id"]].append(piece)
            if "out" in piece.flow:
                self._produces[piece] = event["bind_id"]
        for thread in self._threads.values():
            thread.sort(key=lambda piece: piece.start_ps)
        everything = sorted((piece for thread in self._threads.values() for piece in thread), key=lambda p: p.start_ps)
        batches = [piece for piece in everything if piece.name == KERAS_MARKER]
        for group, batch in enumerate(batches):
            self._spread(batch, group)
        for piece in everything:
            if piece.name == REGION_START and piece.group is not None:
                self._spread(piece, piece.group)
        names = tracks(answer)
        for (pid, tid), thread in self._threads.items():
            if names[pid, tid, "thread_name"][0]["name"] == "XLA Modules":
                for before, piece in pairwise(thread):
                    if before.start_ps + before.dur_ps == piece.start_ps and piece.group == before.group is not None:
                        self._move_on(pid, piece)

    def _move_on(self, pid, module):
        for (other_pid, _), thread in self._threads.items():
            for piece in thread if other_pid == pid else ():
                if (piece.start_ps, piece.group) == (module.start_ps, module.group):
                    self.groups[self._key(piece)] = module.group + 1

    def _children(self, parent):
        thread, end_ps = self._threads[parent.pid, parent.tid], parent.start_ps + parent.dur_ps
        barred_until_ps = -1
        for piece in thread[bisect_left(thread, parent.start_ps, key=lambda piece: piece.start_ps) :]:
            if piece.start_ps > end_ps:
                break
            if parent.name == REGION and piece.name == EXECUTOR:
                barred_until_ps = max(barred_until_ps, piece.start_ps + piece.dur_ps)
            inside = piece.start_ps + piece.dur_ps <= end_ps + 1  # An instant is drawn 1 ps long.
            if (inside and piece.start_ps > barred_until_ps) or (parent.name, piece.name) == (REGION_START, REGION):
                yield piece
        yield from self._consumers.get(self._produces.get(parent), [])

    def _spread(self, root, group):
        pending = [root]
        while pending:
            piece = pending.pop()
            if self._key(piece) not in self.groups and piece.group in (None, group):
                self.groups[self._key(piece)] = group
                pending += self._children(piece)

    @staticmethod
    def _key(piece):
        return piece.pid % 1000, piece.tid, piece.start_ps, max(piece.dur_ps, 1), piece.name

    def added_arguments(self, piece):
        group = self.groups.get(self._key(piece))
        if piece.name == KERAS_MARKER:
            return {"group_id": group, "step_name": f"{KERAS_MARKER} {KERAS_FIRST_BATCH + group}"}
        return {} if group is None else {"group_id": group}

    def expected(self, piece):
        """The slice that Contrail should give where XProf gave `piece`."""
        added = self.added_arguments(piece)
        return piece._replace(name=added.get("step_name", piece.name), group=added.get("group_id", piece.group))

    def apply(self, answer):
        return Counter(map(self.expected, slices(answer).elements()))
