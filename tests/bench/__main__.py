"""Times Contrail beside its peers, and prints Markdown tables. A missed target is shown and fails nothing.

Cold is from process start to the last byte of the first answer (gzip accepted), on a logdir that no program has seen,
with the trace in the page cache. The section `timeline` asks for trace_viewer@ at resolution 8000; its large traces are
only indexed, by Contrail. The section `tables` asks Contrail and xprof-rs for each table tool and the whole timeline,
cold and then warm.
The section `zoom` asks warm servers for windows that they have not seen. The section `kineto` indexes a PyTorch trace
of 100 MB beside Holistic Trace Analysis, and one of 1 GB beside `gzip -dc`. The section `programs` asks for the
memory and the text of an XLA module, and of one ten times as large.
"""

import argparse
import os
import platform
import re
import shutil
import sys
from pathlib import Path

from tests.bench import kineto, measure, programs, table_tools, tables, traces, zoom
from tests.bench.measure import CONTRAIL, ONE_CORE, SCALAR, TOOLS, XPROF, Tool
from tests.support.paths import ROOT

SECTIONS = ["timeline", "tables", "zoom", "kineto", "programs"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m tests.bench", description=__doc__)
    names = [*traces.MEDIUM, *traces.LARGE]
    parser.add_argument("--traces", nargs="+", choices=names, default=names)
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--tools", nargs="+", choices=TOOLS, default=list(TOOLS), help="for the section `timeline`")
    parser.add_argument(
        "--tags", nargs="+", choices=table_tools.TAGS, default=table_tools.TAGS, help="for the section `tables`"
    )
    parser.add_argument("--repeats", type=int, default=5, help="runs of each measurement (default %(default)s)")
    parser.add_argument(
        "--slow-repeats", type=int, default=2, help="at most this many for XProf and large traces (default %(default)s)"
    )
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "bench", help="where the traces are kept")
    parser.add_argument("--keep-large", action="store_true", help="do not delete the 2.5 GB traces afterwards")
    return parser.parse_args()


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB, "
        f"Linux {platform.release()}, load average {os.getloadavg()[0]:.1f} at the start.\n"
    )


def measure_once(trace: traces.Trace, tool: Tool, results: tables.Results) -> None:
    if not results.large and tool not in (SCALAR, ONE_CORE):
        with measure.sandbox(trace, tool) as box:
            results.cold[tool].append(measure.first_timeline(box))
            results.restart[tool].append(measure.first_timeline(box))
            if tool is CONTRAIL:
                results.new_restart.append(measure.first_timeline(box, measure.RESOLUTION + 1))
    if tool in (CONTRAIL, SCALAR, ONE_CORE):
        with measure.sandbox(trace, tool) as box:
            results.index[tool].append(measure.index(box))


def measure_timeline(
    trace: traces.Trace, tools: list[Tool], repeats: int, slow_repeats: int, results: tables.Results
) -> None:
    """The tools take turns, so a drift in the machine's speed touches them all."""
    for turn in range(repeats):
        for tool in tools:
            if turn < slow_repeats or not (results.large or tool is XPROF):
                print(f"{trace.name}: {tool.name}, run {turn + 1}", file=sys.stderr)
                measure_once(trace, tool, results)


def measure_tables(trace: traces.Trace, tags: list[str], repeats: int, results: tables.Results) -> None:
    tags = table_tools.answered_tags(trace, tags)
    for turn in range(repeats):
        print(f"{trace.name}: table tools, run {turn + 1}", file=sys.stderr)
        for tag in tags:
            results.by_tag[tag].append(table_tools.measure_tag(trace, tag))


def measure_zoom(folder: Path, names: list[str]) -> str:
    by_size = [found for seed in traces.SEEDS for found in zoom.ten_times_as_large(folder, seed)]
    medium = (traces.obtain(folder, name) for name in names if name in traces.MEDIUM)
    return tables.render_zoom(by_size, [found for trace in medium for found in zoom.beside_xprof_rs(trace)])


def main() -> None:
    arguments = parse_arguments()
    print(describe_machine())
    timeline_tools = [TOOLS[tool] for tool in arguments.tools if "timeline" in arguments.sections]
    everything = []
    try:
        for name in arguments.traces:
            large = name in traces.LARGE
            tools = [tool for tool in timeline_tools if not large or tool in (CONTRAIL, SCALAR)]
            has_tables = "tables" in arguments.sections and not large
            if not tools and not has_tables:
                continue
            try:
                trace = traces.obtain(arguments.folder.absolute(), name)
                results = tables.Results(name, trace.origin, trace.file.stat().st_size, large)
                everything.append(results)
                measure_timeline(trace, tools, arguments.repeats, arguments.slow_repeats, results)
                if has_tables:
                    measure_tables(trace, arguments.tags, arguments.repeats, results)
            finally:
                if large and not arguments.keep_large:
                    shutil.rmtree(arguments.folder / name, ignore_errors=True)
    finally:
        print(tables.render(everything), end="")  # What was measured before a failure is still worth having.
    if "zoom" in arguments.sections:
        print(measure_zoom(arguments.folder.absolute(), arguments.traces), end="")
    if "kineto" in arguments.sections:
        print(tables.render_kineto(kineto.measure_all(arguments.folder.absolute(), arguments.repeats)), end="")
    if "programs" in arguments.sections:
        pairs = programs.measure_all(arguments.folder.absolute(), arguments.repeats, arguments.slow_repeats)
        print(tables.render_programs(pairs), end="")


if __name__ == "__main__":
    main()
