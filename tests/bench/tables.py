"""Turns the measurements into Markdown. Every figure is a median, and every ratio one of medians."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import median

from tests.bench import kineto, programs
from tests.bench.measure import CONTRAIL, ONE_CORE, SCALAR, XPROF, XPROF_RS, Indexing, Timeline, Tool, Usage
from tests.bench.table_tools import Answers
from tests.bench.zoom import Comparison

MIB = 1 << 20
LARGE_LIMIT_BYTES = 1024 * MIB
COLD_TARGET, COLD_TOOL_TARGET, WARM_TOOL_TARGET = 3, 1.5, 1
MEMORY_TARGET, RESTART_TARGET, CORES_TARGET = 5, 20, 1.7
SIZE_TARGET, NEW_WINDOW_TARGET = 1.5, 1
HTA_TARGET, GZIP_TARGET = 20, 1.5
PROGRAM_TARGET, GROWTH_TARGET = 1, 12
Row = list[str]


@dataclass
class Results:
    """All that was measured on one trace."""

    name: str
    origin: str
    size_bytes: int
    large: bool
    cold: defaultdict[Tool, list[Timeline]] = field(default_factory=lambda: defaultdict(list))
    restart: defaultdict[Tool, list[Timeline]] = field(default_factory=lambda: defaultdict(list))
    new_restart: list[Timeline] = field(default_factory=list)  # Contrail's, with a request that it has not kept
    index: defaultdict[Tool, list[Indexing]] = field(default_factory=lambda: defaultdict(list))
    by_tag: defaultdict[str, list[dict[Tool, Answers]]] = field(default_factory=lambda: defaultdict(list))


Figures = Callable[[Results, Tool], list[float]]


def _cold_s(results: Results, tool: Tool) -> list[float]:
    return [run.seconds for run in results.cold.get(tool, [])]


def _restart_s(results: Results, tool: Tool) -> list[float]:
    return [run.seconds for run in results.restart.get(tool, [])]


def _new_restart_s(results: Results, tool: Tool) -> list[float]:
    """xprof-rs stores nothing, so every request is new to it."""
    return [run.seconds for run in results.new_restart] if tool is CONTRAIL else _restart_s(results, tool)


def _overview_s(results: Results, tool: Tool) -> list[float]:
    return [run[tool].cold_s for run in results.by_tag.get("overview_page", []) if tool in run]


def _index_s(results: Results, tool: Tool) -> list[float]:
    return [run.seconds for run in results.index.get(tool, [])]


def _peak(results: Results, tool: Tool) -> list[float]:
    return [run.peak_bytes for run in results.cold.get(tool, [])]


def _settled_peak(results: Results, tool: Tool) -> list[float]:
    return [run.settled_peak_bytes for run in results.cold.get(tool, [])]


RATIOS: list[tuple[str, Figures, Tool, float | None]] = [
    ("Cold overview", _overview_s, XPROF_RS, COLD_TARGET),
    ("Cold timeline", _cold_s, XPROF_RS, COLD_TARGET),
    ("Cold timeline", _cold_s, XPROF, 20),
    ("Peak memory to the answer", _peak, XPROF_RS, MEMORY_TARGET),
    ("Peak memory until idle", _settled_peak, XPROF_RS, MEMORY_TARGET),
    ("Timeline after a restart", _restart_s, XPROF_RS, RESTART_TARGET),
    ("The same, if it was never asked for", _new_restart_s, XPROF_RS, None),
    ("Complete index", _index_s, ONE_CORE, CORES_TARGET),
    ("Complete index", _index_s, SCALAR, None),
]


def _seconds(values: list[float]) -> str:
    spread = f" ({min(values):.3f} to {max(values):.3f})" if len(values) > 1 else ""
    return f"{median(values):.3f}{spread}"


def _mib(values: Iterable[float]) -> str:
    return f"{median(values) / MIB:.0f}"


def verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def _timeline_rows(results: Results) -> Iterator[Row]:
    for tool, runs in results.cold.items():
        times = [_seconds(_cold_s(results, tool)), _seconds(_restart_s(results, tool))]
        peaks = [_mib(_peak(results, tool)), _mib(_settled_peak(results, tool))]
        answer = [f"{median(run.slices for run in runs):,.0f}", f"{median(run.answer_bytes for run in runs):,.0f}"]
        yield [results.name, tool.name, str(len(runs)), *times, *peaks, *answer]


def _serial_share(runs: list[Indexing]) -> str:
    """Of the work, the part during which the other cores were idle."""
    cores = len(os.sched_getaffinity(0))
    if cores == 1:
        return ""
    return f"{median((cores * run.seconds - run.cpu_s) / (cores - 1) / run.cpu_s for run in runs):.0%}"


def _index_rows(results: Results) -> Iterator[Row]:
    for tool, runs in results.index.items():
        sizes = [_mib(run.peak_bytes for run in runs), _mib(run.index_bytes for run in runs)]
        within = all(run.peak_bytes <= LARGE_LIMIT_BYTES for run in runs)
        serial = _serial_share(runs) if tool is CONTRAIL else ""
        limit = verdict(within) if results.large else ""
        yield [results.name, tool.name, str(len(runs)), _seconds(_index_s(results, tool)), *sizes, serial, limit]


def _versus(ours: list[float], theirs: list[float], target: float) -> Row:
    if not theirs:
        return [f"{median(ours):.3f}", "refused", ""]
    ratio = median(theirs) / median(ours)
    return [f"{median(ours):.3f}", f"{median(theirs):.3f}", f"{ratio:.2f}, {verdict(ratio >= target)}"]


def _tag_rows(results: Results) -> Iterator[Row]:
    for tag, runs in results.by_tag.items():
        ours, theirs = ([run[tool] for run in runs if tool in run] for tool in (CONTRAIL, XPROF_RS))
        cold = _versus([run.cold_s for run in ours], [run.cold_s for run in theirs], COLD_TOOL_TARGET)
        warm = _versus([1e3 * run.warm_s for run in ours], [1e3 * run.warm_s for run in theirs], WARM_TOOL_TARGET)
        sizes = [f"{side[0].answer_bytes:,}" if side else "" for side in (ours, theirs)]
        yield [results.name, tag, str(len(runs)), *cold, *warm, *sizes]


def _ratio_rows(everything: list[Results]) -> Iterator[Row]:
    for title, figures, other, target in RATIOS:
        cells = []
        for results in everything:
            ours, theirs = figures(results, CONTRAIL), figures(results, other)
            if ours and theirs:
                ratio = median(theirs) / median(ours)
                cells.append(f"{ratio:.2f}" + (f", {verdict(ratio >= target)}" if target else ""))
            else:
                cells.append("")
        if any(cells):
            yield [title, other.name, f"{target:g}" if target else "", *cells]


def table(title: str, header: Row, rows: Iterable[Row]) -> str:
    lines = [f"| {' | '.join(row)} |\n" for row in rows]
    return f"## {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}\n{''.join(lines)}\n" if lines else ""


def render(everything: list[Results]) -> str:
    traces = ([results.name, f"{results.size_bytes / 1e6:,.0f}", results.origin] for results in everything)
    timeline = ["Cold, s", "After a restart, s", "Peak to the answer, MiB", "Peak until idle, MiB", "Slices", "Bytes"]
    cold = ["Cold, s", "xprof-rs", f"Ratio, target {COLD_TOOL_TARGET}"]
    warm = ["Warm, ms", "xprof-rs", f"Ratio, target {WARM_TOOL_TARGET}"]
    return (
        table("Traces", ["Trace", "MB", "Origin"], traces)
        + table(
            "First timeline",
            ["Trace", "Tool", "Runs", *timeline],
            (row for results in everything for row in _timeline_rows(results)),
        )
        + table(
            "Complete index",
            ["Trace", "Tool", "Runs", "Time, s", "Peak, MiB", "Index, MiB", "Serial share", "Within 1 GiB"],
            (row for results in everything for row in _index_rows(results)),
        )
        + table(
            "The other tool's figure over Contrail's",
            ["Figure", "Other tool", "Target", *(results.name for results in everything)],
            _ratio_rows(everything),
        )
        + table(
            "Table tools",
            ["Trace", "Tag", "Runs", *cold, *warm, "Bytes", "xprof-rs"],
            (row for results in everything for row in _tag_rows(results)),
        )
    )


def _zoom_row(found: Comparison, ratio: float, is_met: bool) -> Row:
    timings = found.timing, found.other
    return [
        found.trace,
        found.route,
        found.window,
        *(f"{timing.seconds * 1000:.2f}" for timing in timings),
        f"{ratio:.2f}" if is_met else f"**{ratio:.2f}, missed**",
        *(f"{timing.answer_bytes:,.0f}" for timing in timings),
    ]


def render_zoom(by_size: list[Comparison], by_tool: list[Comparison]) -> str:
    growths = [(found, found.timing.seconds / found.other.seconds) for found in by_size]
    leads = [(found, found.other.seconds / found.timing.seconds) for found in by_tool]
    what = ["Trace", "Route", "Window"]
    return table(
        "A new window of a trace ten times as large",
        [*what, "10x, ms", "1x, ms", f"Ratio, at most {SIZE_TARGET}", "10x, bytes", "1x, bytes"],
        (_zoom_row(found, ratio, ratio <= SIZE_TARGET) for found, ratio in growths),
    ) + table(
        "A new window beside xprof-rs",
        [*what, "Time, ms", "xprof-rs", f"Ratio, target {NEW_WINDOW_TARGET}", "Bytes", "xprof-rs"],
        (_zoom_row(found, ratio, ratio >= NEW_WINDOW_TARGET) for found, ratio in leads),
    )


def _usage_row(trace: str, program: str, runs: Sequence[Usage]) -> Row:
    times = _seconds([run.seconds for run in runs])
    return [trace, program, str(len(runs)), times, _mib(run.peak_bytes for run in runs)]


def _time_ratio(slower: Sequence[Usage], faster: Sequence[Usage]) -> float:
    return median(run.seconds for run in slower) / median(run.seconds for run in faster)


def render_kineto(results: kineto.Results) -> str:
    index = results.index
    lead = _time_ratio(results.hta, index[kineto.MEDIUM, CONTRAIL])
    lag = _time_ratio(index[kineto.PACKED, CONTRAIL], results.gunzip)
    peak = max(run.peak_bytes for name in results.traces for run in index[name, CONTRAIL])
    times = [
        *([*_usage_row(name, tool.name, runs), _mib([runs[0].index_bytes])] for (name, tool), runs in index.items()),
        [*_usage_row(kineto.MEDIUM, "HTA, without its imports", results.hta), ""],
        [*_usage_row(kineto.PACKED, "gzip -dc", results.gunzip), ""],
    ]
    gains = {name: _time_ratio(index[name, SCALAR], index[name, CONTRAIL]) for name in results.traces}
    targets = [
        [f"HTA over Contrail, {kineto.MEDIUM}", f"{lead:.1f}", f"at least {HTA_TARGET}", verdict(lead >= HTA_TARGET)],
        [f"Contrail over gzip, {kineto.PACKED}", f"{lag:.2f}", f"at most {GZIP_TARGET}", verdict(lag <= GZIP_TARGET)],
        ["Highest peak, MiB", _mib([peak]), f"under {_mib([LARGE_LIMIT_BYTES])}", verdict(peak < LARGE_LIMIT_BYTES)],
        *([f"Scalar over SIMD, {name}", f"{gain:.2f}", "", ""] for name, gain in gains.items()),
    ]
    sizes = ([name, f"{trace.file.stat().st_size / 1e6:,.0f}", trace.origin] for name, trace in results.traces.items())
    return (
        table("PyTorch traces", ["Trace", "MB", "Origin"], sizes)
        + table("Reading a PyTorch trace", ["Trace", "Program", "Runs", "Time, s", "Peak, MiB", "Index, MiB"], times)
        + table("Targets for PyTorch traces", ["Figure", "Value", "Target", "Verdict"], targets)
    )


def _program_rows(results: programs.Results) -> Iterator[Row]:
    for request in programs.REQUESTS:
        ours, rival, xprof = (results.cold[request, tool] for tool in (CONTRAIL, XPROF_RS, XPROF))
        what = [results.trace.name, f"{results.instruction_count:,}", request]
        yield [*what, *_versus(ours, rival, PROGRAM_TARGET), f"{median(xprof):.3f}" if xprof else ""]


def _growth_rows(small: programs.Results, large: programs.Results) -> Iterator[Row]:
    for answer in small.work:
        small_s, large_s = median(small.work[answer]), median(large.work[answer])
        ratio = f"{large_s / small_s:.1f}, {verdict(large_s <= GROWTH_TARGET * small_s)}"
        yield [large.trace.name, answer, f"{1e3 * large_s:.1f}", f"{1e3 * small_s:.1f}", ratio]


def render_programs(pairs: list[tuple[programs.Results, programs.Results]]) -> str:
    return table(
        "A program's first answer",
        ["Trace", "Instructions", "Tag", "Cold, s", "xprof-rs", f"Ratio, target {PROGRAM_TARGET}", "XProf"],
        (row for pair in pairs for results in pair for row in _program_rows(results)),
    ) + table(
        "A module ten times as large",
        ["Trace", "Answer", "10x, ms", "1x, ms", f"Ratio, at most {GROWTH_TARGET}"],
        (row for pair in pairs for row in _growth_rows(*pair)),
    )
