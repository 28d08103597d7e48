"""Times new windows of the timeline: on a trace and on one ten times as large, and beside xprof-rs."""

import random
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlencode

from tests.bench import measure, traces
from tests.bench.connection import Connection
from tests.bench.measure import CONTRAIL, RESOLUTION, XPROF_RS, Tool
from tests.bench.traces import HOST, RUN, Trace
from tests.support.client import PLUGIN_PREFIX

SHARES = {"all": 1, "1/10": 0.1, "1/100": 0.01, "1/1000": 0.001}
MOST_WINDOWS, LEAST_WINDOWS, BUDGET_S = 41, 7, 2.0
GOLDEN_RATIO = 1.618034  # Its multiples spread evenly however many there are.
MOST_TRACKS = 512
QUIET_S = 0.1


@dataclass(frozen=True)
class Layout:
    start_ps: int
    length_ps: int
    tracks: list[int]


Route = Callable[[Layout, int, int], str]


def _window(layout: Layout, start_ps: int, width_ps: int) -> str:
    query = {"run": RUN, "host": HOST, "tracks": ",".join(map(str, layout.tracks)), "slot_ps": width_ps // RESOLUTION}
    return "/api/window?" + urlencode(query | {"start_ps": start_ps, "end_ps": start_ps + width_ps})


def _trace_viewer(_: Layout, start_ps: int, width_ps: int) -> str:
    query = {"run": RUN, "tag": "trace_viewer@", "hosts": HOST, "resolution": RESOLUTION}
    times = {"start_time_ms": start_ps / 1e9, "end_time_ms": (start_ps + width_ps) / 1e9}
    return f"{PLUGIN_PREFIX}data?{urlencode(query | times)}"


ROUTES: dict[str, Route] = {"api/window": _window, "trace_viewer@": _trace_viewer}


@dataclass(frozen=True)
class Contender:
    connection: Connection
    route: Route
    layout: Layout
    width_ps: int


@dataclass(frozen=True)
class Timing:
    seconds: float
    answer_bytes: float


@dataclass(frozen=True)
class Comparison:
    trace: str
    route: str
    window: str
    timing: Timing  # of Contrail; in a comparison of sizes, on the larger trace
    other: Timing


def _start(stack: ExitStack, trace: Trace, tool: Tool) -> tuple[measure.Server, Connection]:
    """A server that has loaded the trace, and is idle."""
    server = stack.enter_context(measure.serve(stack.enter_context(measure.sandbox(trace, tool))))
    server.client.data(RUN, hosts=HOST, resolution=RESOLUTION)
    server.wait_until_idle(QUIET_S)
    connection = Connection(server.client.port)
    stack.callback(connection.close)
    return server, connection


def _start_contrail(stack: ExitStack, trace: Trace) -> tuple[Connection, Layout]:
    server, connection = _start(stack, trace, CONTRAIL)
    answer: Any = server.client.get("api/tracks").json()
    tracks = [track["id"] for process in answer["processes"] for track in process["tracks"]]
    if len(tracks) > MOST_TRACKS:
        raise ValueError(f"{trace.name} has more tracks than one request takes")
    start_ps, end_ps = int(answer["start_ps"]), int(answer["end_ps"])
    return connection, Layout(start_ps, end_ps - start_ps, tracks)


def _race(contenders: list[Contender], rng: random.Random) -> list[Timing]:
    """They take turns, each with its window at the same share of the way through its trace, and never there again.

    Windows are from half of `width_ps` to all of it. Slots are powers of two, so one width would favour one trace.
    """
    seconds: list[list[float]] = [[] for _ in contenders]
    sizes: list[list[int]] = [[] for _ in contenders]
    deadline = time.perf_counter() + BUDGET_S
    for turn in range(1, MOST_WINDOWS + 1):
        place, narrowing = rng.random(), 0.5 ** (turn * GOLDEN_RATIO % 1)
        for i, one in enumerate(contenders):
            width_ps = int(one.width_ps * narrowing)
            start_ps = one.layout.start_ps + int(place * (one.layout.length_ps - width_ps))
            seconds[i].append(one.connection.ask(one.route(one.layout, start_ps, width_ps)))
            sizes[i].append(one.connection.answer_bytes)
        if turn >= LEAST_WINDOWS and time.perf_counter() > deadline:
            break
    return [Timing(median(times), median(size)) for times, size in zip(seconds, sizes, strict=True)]


def beside_xprof_rs(trace: Trace) -> list[Comparison]:
    print(f"{trace.name}: zoom beside xprof-rs", file=sys.stderr)
    rng, comparisons = random.Random(1), []
    with ExitStack() as stack:
        ours, layout = _start_contrail(stack, trace)
        _, theirs = _start(stack, trace, XPROF_RS)
        for window, share in SHARES.items():
            askers = [*((ours, route) for route in ROUTES.values()), (theirs, _trace_viewer)]
            *timings, other = _race([Contender(*asker, layout, int(share * layout.length_ps)) for asker in askers], rng)
            comparisons += [Comparison(trace.name, r, window, t, other) for r, t in zip(ROUTES, timings, strict=True)]
    return comparisons


def _compare_sizes(name: str, small: Trace, large: Trace) -> list[Comparison]:
    """The window "all" is of each trace. The others last as long in both, and are shares of the smaller one."""
    rng, comparisons = random.Random(1), []
    with ExitStack() as stack:
        pair = [_start_contrail(stack, trace) for trace in (large, small)]
        for route_name, route in ROUTES.items():
            for window, share in SHARES.items():
                contenders = [
                    Contender(
                        connection, route, layout, int(share * (layout if window == "all" else pair[1][1]).length_ps)
                    )
                    for connection, layout in pair
                ]
                comparisons.append(Comparison(name, route_name, window, *_race(contenders, rng)))
    return comparisons


def ten_times_as_large(folder: Path, name: str) -> list[Comparison]:
    print(f"{name}: zoom at two sizes", file=sys.stderr)
    names = [f"{name}-{times}x" for times in traces.SCALES]
    try:
        return _compare_sizes(name, *(traces.obtain(folder, scaled) for scaled in names))
    finally:
        for scaled in names:
            shutil.rmtree(folder / scaled, ignore_errors=True)
