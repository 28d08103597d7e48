"""The rules of docs/slow-steps.md, applied slowly to the rows of `events`, `links` and `steps` of one host."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from itertools import groupby, pairwise

from tests.support.xspace import MS, US

WORK = ("compute", "copy", "comm")
PRIORITY = ("input", "compile", "comm", "copy", "compute", "sync", "launch", "host")
NAMES = {
    None: r"ProfilerStep#|train(?!.*/)|TraceContext|ThreadpoolListener::|PyTorch Profiler|\[memory]|Memory(A|Dea)lloc",
    "input": r"IteratorGetNext|enumerate\(Data",
    "compile": r"backend_compile|.*::Compile$",
    "sync": r"(cu|hip)\w*Synchronize|cuda(Memcpy|Free)$|aten::(item|_local_scalar_dense)$|np\.asarray\(jax",
    "launch": r"PjitFunction\(|TFE_Py_|Eager(Local|Kernel)?Execute|FunctionRun|ExecutorState::Process|PJRT_Loaded"
    r"|.*Executable::Execute|ThunkExecutor::Execute",
    "host": r"Iterator::",
}
COLLECTIVE = re.compile(r"nccl|gloo:")


def host_states(event, on_cpu):
    """The states that an event puts its thread in, each with its end."""
    end, is_op = event["start_ps"] + event["dur_ps"], event["kind"] == "op"
    usual = "launch" if is_op or event["kind"] == "other" else "host"
    state = next((state for state, pattern in NAMES.items() if re.match(pattern, event["name"])), usual)
    if on_cpu and COLLECTIVE.match(event["name"]):
        return [("comm", end)]
    if on_cpu and is_op and state in ("launch", "sync"):
        return [("compute", end), ("launch", end + 50 * US)]
    if state == "launch":
        return [("host", end)] if is_op and event["dur_ps"] > MS else [("launch", end + 50 * US)]
    return [(state, end)] if state else []


class Levels:
    """Which states hold at each moment, from rows of state, start and end."""

    def __init__(self, rows):
        changes = defaultdict(Counter)
        for state, start, end in rows:
            changes[start][state] += 1
            changes[end][state] -= 1
        self.times, self._states, counts = sorted(changes), [], Counter()
        for time in self.times:
            counts.update(changes[time])
            self._states.append([state for state in PRIORITY if counts[state]])

    def all(self, time):
        after = bisect_right(self.times, time)
        return self._states[after - 1] if after else []

    def top(self, time):
        return next(iter(self.all(time)), None)

    def within(self, start, end):
        return self.times[bisect_right(self.times, start) : bisect_left(self.times, end)]

    def stretches(self):
        for state, spans in groupby(pairwise(self.times), lambda span: self.top(span[0])):
            edges = [time for span in spans for time in span]
            if state:
                yield state, edges[0], edges[-1]


class Twin:
    def __init__(self, contrail, path):
        events = contrail.query(
            path,
            """SELECT id, process, thread, side, kind, name, start_ps, dur_ps FROM events
            WHERE kind NOT IN ('summary', 'counter') AND NOT derived ORDER BY id""",
        )
        self.steps = contrail.rows(path, "SELECT step_id, start_ps, start_ps + dur_ps FROM steps ORDER BY 2, 1")
        self.is_marked = not contrail.value(path, "SELECT max(inferred) FROM steps")
        self.on_cpu = not any(event["kind"] in ("kernel", "copy") for event in events)
        by_id = {event["id"]: event for event in events if event["side"] == "host"}
        links = contrail.rows(path, "SELECT from_id, to_id FROM links ORDER BY from_id DESC")
        self.launches = {target: by_id[source] for source, target in links if source in by_id}
        self.work, self.next_work = defaultdict(list), {}
        self._read_threads(
            [event for event in by_id.values() if not re.match("tf_data(?!_iterator_get)", event["thread"])]
        )
        for event in events:
            if event["kind"] in ("kernel", "copy") and event["dur_ps"]:
                state = "copy" if event["kind"] == "copy" else "comm" if COLLECTIVE.match(event["name"]) else "compute"
                self._add_work(event["process"], (state, event["start_ps"], event["start_ps"] + event["dur_ps"]), event)

    def _add_work(self, process, row, event):
        self.work[process].append(row)
        self.next_work.setdefault((process, row[1]), event)

    def _read_threads(self, events):
        rows, drivers, processes = defaultdict(list), Counter(), {}
        for event in events:
            thread, processes[event["thread"]] = event["thread"], event["process"]
            drivers[thread] += bool(re.match(r"ProfilerStep#|train|TraceContext|PjitFunction\(|TFE_Py_", event["name"]))
            if event["dur_ps"]:
                rows[thread] += [(state, event["start_ps"], end) for state, end in host_states(event, self.on_cpu)]
        self.threads = defaultdict(lambda: Levels([]), {thread: Levels(its) for thread, its in rows.items()})
        recorded, stalls = Counter(), []
        for thread, levels in self.threads.items():
            for state, start, end in levels.stretches():
                recorded[thread] += end - start
                if state in ("input", "compile") or (state == "launch" and end - start >= 100 * US):
                    stalls.append((state, start, end))
                if state in WORK:
                    self._add_work(processes[thread], (state, start, end), {"thread": thread})
        self.main = self.threads[max(rows, key=lambda thread: (drivers[thread], recorded[thread]), default=None)]
        self.stalls = Levels(stalls)

    def step_at(self, time):
        return next((step for step, start, end in self.steps if start <= time < end), None)

    def _causes(self, process, start, end):
        """The parts of a gap, as cause, start and end."""
        work = self.next_work.get((process, end))
        launch = work if self.on_cpu else work and self.launches.get(work["id"])
        own = self.threads[launch and launch["thread"]]
        queued = launch["start_ps"] + launch["dur_ps"] if launch and not self.on_cpu else end
        cuts = {time for levels in (own, self.main, self.stalls) for time in levels.within(start, end)}
        cuts |= {time for step in self.steps for time in step[1:]} | {start, end, queued}
        for time, until in pairwise(sorted(cut for cut in cuts if start <= cut <= end)):
            cause = own.top(time) or self.main.top(time)
            if cause in (None, "launch") or (cause == "sync" and not own.top(time)):
                cause = self.stalls.top(time) or cause or "unknown"
            yield "queued" if time >= queued or (self.on_cpu and cause == "sync") else cause, time, until

    def answers(self):
        """Each device's times, the idle time by device, step and cause, and every gap as length, start and device."""
        times, causes, gaps = {}, Counter(), []
        for process, rows in self.work.items():
            levels, sums = Levels(rows), Counter()
            edges = sorted({*levels.times, *(time for step in self.steps for time in step[1:] if self.is_marked)})
            for is_idle, spans in groupby(pairwise(edges), lambda span, levels=levels: not levels.all(span[0])):
                spans = list(spans)
                for start, end in spans:
                    running = levels.all(start)
                    exposed = [] if "compute" in running else [f"exposed_{state}" for state in running[:1]]
                    sums.update(dict.fromkeys(["span", "idle" if is_idle else "busy", *running, *exposed], end - start))
                if is_idle:
                    gaps.append((spans[-1][1] - spans[0][0], spans[0][0], process))
                    for cause, start, end in self._causes(process, spans[0][0], spans[-1][1]):
                        causes[process, self.step_at(start), cause] += end - start
            times[process] = sums
        return times, causes, gaps
