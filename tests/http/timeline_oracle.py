"""What a host's timeline should hold, from the SQL tables."""

import re
from collections import defaultdict
from types import SimpleNamespace

from tests.support.xspace import MS, NS, US, UInt, XSpace

BOOKKEEPING = re.compile(
    "Memory(Dea|A)llocation|(Prefetch|ParallelInterleave|ParallelMap|MapAndBatch|ParseExample)(Produce|Consume)"
    "|ParallelInterleaveInitializeInput"
)


def tangle(rng):
    """Tracks of several chunks, with nesting, overlaps, ties, instants, hidden events and counters of every pace."""
    space = XSpace()
    host = space.plane("/host:CPU")
    deep, now_ps = host.line("deep"), US

    def grow(start_ps, dur_ps, depth):
        hidden = depth and rng.random() < 0.2
        deep.event("MemoryAllocation" if hidden else f"Call{depth}<{rng.randrange(3)}>", start_ps, dur_ps)
        for third in range(3 if depth < 3 and dur_ps > 30 else 0):
            if rng.random() < 0.6:  # Siblings overlap now and then.
                grow(start_ps + 1 + third * dur_ps // 4, rng.choice([0, dur_ps // 5, dur_ps // 3]), depth + 1)

    for _ in range(2500):
        dur_ps = int(10 ** rng.uniform(2, 9 if rng.random() < 0.01 else 5))
        grow(now_ps, dur_ps, 0)
        now_ps += dur_ps + rng.choice([1, NS, US])
    mixed = host.line("mixed")
    for n in range(200):
        start_ps = n * 10 * US
        mixed.event("outer", start_ps, 6 * US, big=UInt(2**63 + n), exact=2**53 - 1, ratio=0.25, note="<b>")
        mixed.event("pending", start_ps + US, 25 * US, _a=1).event("inner", start_ps + 2 * US, US)
    host.line("bookkeeping").event("MemoryAllocation", US, US)
    counters = space.plane("/device:TPU:0").line("_counters_")
    for n in range(14_000):
        name = "once" if n == 9000 else "bursts" if n % 3000 < 40 else "steady"
        counters.event(name, MS + n * US + n // 7000 * 5 * MS, value=rng.randrange(1000))
    return space.sort()


class Host:
    def __init__(self, server, run):
        self.server, self.run = server, run
        self.layout = self.get("tracks")
        self.window = self.layout["start_ps"], self.layout["end_ps"]
        self.tracks = {track["id"]: track for process in self.layout["processes"] for track in process["tracks"]}
        self.events = {event.id: event for event in self.table("events")}
        for event in self.events.values():
            event.end_ps = event.start_ps + event.dur_ps
        self.by_track = self._assign_tracks()
        self.shown = {event.id: event for events in self.by_track.values() for event in events}

    def _assign_tracks(self):
        """SQL has no track ids. A track is a run of event ids on one thread, and both ascend together."""
        runs, last = defaultdict(list), None
        for event in self.events.values():
            key = event.process, event.thread, bool(event.derived)
            if not last or last[0] != key or event.start_ps < last[1]:
                runs[key].append([])
            if not BOOKKEEPING.fullmatch(event.name):
                runs[key][-1].append(event)
            last = key, event.start_ps
        by_track = {}
        for process in self.layout["processes"]:
            for track in sorted(process["tracks"], key=lambda track: track["id"]):
                events = next(filter(None, runs[process["name"], track["name"], track["derived"]]))
                by_track[track["id"]] = list(events)
                for event in events:
                    event.track = track["id"]
                events.clear()
        self.left_out = [event for key in runs for events in runs[key] for event in events]
        return by_track

    def tracks_of(self, kind):
        return [id for id, track in self.tracks.items() if track["kind"] == kind]

    def shown_parent(self, event):
        while event := self.events.get(event.parent_id):
            if event.id in self.shown:
                return event
        return None

    def get(self, route, /, **query):
        return self.server.get(f"api/{route}", run=self.run, **query).json()

    def table(self, source):
        answer = self.get("query", sql=f"SELECT * FROM {source}")
        assert not answer["is_cut"]
        return [SimpleNamespace(**dict(zip(answer["columns"], row, strict=True))) for row in answer["rows"]]


def reference(event):
    return event and {
        "id": event.id,
        "track": event.track,
        "row": event.depth,
        "label": event.label,
        "start_ps": event.start_ps,
        "dur_ps": event.dur_ps,
    }


def touches(event, start_ps, end_ps):
    return event.start_ps <= end_ps and event.end_ps >= start_ps


def union_ps(events, start_ps, end_ps):
    total_ps = 0
    for event in sorted(events, key=lambda event: event.start_ps):
        total_ps += max(0, min(event.end_ps, end_ps) - max(event.start_ps, start_ps))
        start_ps = max(start_ps, event.end_ps)
    return total_ps
