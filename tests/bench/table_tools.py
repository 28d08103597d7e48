"""Times each of the plugin's table tools and its whole timeline, cold and warm, in Contrail and in xprof-rs."""

import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from urllib.parse import urlencode

from tests.bench import measure
from tests.bench.connection import Connection, Refusal
from tests.bench.measure import CONTRAIL, XPROF_RS, Tool
from tests.bench.traces import HOST, RUN, Trace
from tests.support.client import PLUGIN_PREFIX

TAGS = [
    "overview_page",
    "input_pipeline_analyzer",
    "framework_op_stats",
    "kernel_stats",
    "hlo_stats",
    "op_profile",
    "roofline_model",
    "memory_profile",
    "pod_viewer",
    "trace_viewer@",
]
UNLISTED_TAGS = ["pod_viewer"]  # These answer, although run_tools never offers them.
RIVALS = (CONTRAIL, XPROF_RS)
WARM_REQUESTS = 100
WARM_BUDGET_S = 1.0
QUIET_S = 0.1


@dataclass(frozen=True)
class Answers:
    cold_s: float  # from before the process started to the last byte of the first answer
    warm_s: float  # the median of the same request, repeated
    answer_bytes: int


def answered_tags(trace: Trace, tags: list[str]) -> list[str]:
    """Those that Contrail offers for the trace."""
    with measure.sandbox(trace, CONTRAIL) as box, measure.serve(box) as server:
        offered = server.client.plugin("run_tools", run=RUN).json()
    return [tag for tag in tags if tag in offered or tag in UNLISTED_TAGS]


def measure_tag(trace: Trace, tag: str) -> dict[Tool, Answers]:
    """Each server starts while the other is idle; then they take turns. One that refuses the tool is left out."""
    whole = {"hosts": HOST, "resolution": measure.RESOLUTION} if tag == "trace_viewer@" else {"host": HOST}
    target = f"{PLUGIN_PREFIX}data?{urlencode({'run': RUN, 'tag': tag} | whole)}"
    connections: dict[Tool, Connection] = {}
    cold_s: dict[Tool, float] = {}
    warm_s: defaultdict[Tool, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        for tool in RIVALS:
            server = stack.enter_context(measure.serve(stack.enter_context(measure.sandbox(trace, tool))))
            connection = Connection(server.client.port)
            stack.callback(connection.close)
            try:
                connection.ask(target)
                cold_s[tool], connections[tool] = server.age_s(), connection
            except Refusal as refusal:
                if tool is CONTRAIL:
                    raise
                print(f"{trace.name}: {tool.name} refuses {tag}: {refusal}", file=sys.stderr)
            server.wait_until_idle(QUIET_S)
        deadline = time.perf_counter() + WARM_BUDGET_S
        for _ in range(WARM_REQUESTS):
            for tool, connection in connections.items():
                warm_s[tool].append(connection.ask(target))
            if time.perf_counter() > deadline:
                break
    return {tool: Answers(cold_s[tool], median(warm_s[tool]), connections[tool].answer_bytes) for tool in connections}
