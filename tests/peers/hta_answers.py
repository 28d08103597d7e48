"""Writes, as JSON, what Holistic Trace Analysis finds in each trace. Times are nanoseconds.

usage: hta_answers.py OUTPUT TRACE...
"""

import json
import os
import sys
from pathlib import Path

from hta.common.trace_call_graph import CallGraph
from hta.trace_analysis import TraceAnalysis


def ns(microseconds):
    return round(float(microseconds) * 1000)


def operators(analysis):
    """The range around each GPU event's launch call. HTA builds no call graph where thread ids are text."""
    if any(isinstance(tid, str) for tid in analysis.t.get_trace(0)["tid"].unique()):
        return None
    CallGraph(analysis.t)
    events, symbols = analysis.t.get_trace(0), analysis.t.symbol_table.get_sym_table()
    parents, names = events["parent"].to_dict(), events["name"].to_dict()
    around = (parents.get(launch) for launch in events[events["stream"] != -1]["parent"])
    return [symbols[names[index]] if index in names else "" for index in around]


def answers(path):
    analysis = TraceAnalysis({0: str(path)}, str(path.parent), include_last_profiler_step=True)
    events, symbols = analysis.t.get_trace(0), analysis.t.symbol_table.get_sym_table()
    _, totals = analysis.get_gpu_kernel_breakdown(False, 1, len(symbols), include_memory_kernels=True)
    (times,) = analysis.get_temporal_breakdown(False).to_dict("records")
    return {
        "totals": {row["name"]: ns(row["sum (us)"]) for row in totals.to_dict("records")},
        "busy": ns(times["kernel_time(us)"] - times["idle_time(us)"]),
        "steps": [int(step) for step in analysis.t.get_iterations(0)],
        "events": [
            {"name": symbols[event.name], "dur": ns(event.dur), "step": int(event.iteration)}
            for event in events[events["stream"] != -1].itertuples()
        ],
        "operators": operators(analysis),
    }


if __name__ == "__main__":
    os.environ["HTA_DISABLE_NS_ROUNDING"] = "1"
    Path(sys.argv[1]).write_text(json.dumps({trace: answers(Path(trace)) for trace in sys.argv[2:]}))
