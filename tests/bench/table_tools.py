"""Times each of the plugin's table tools, cold and warm, in Contrail and in xprof-rs."""

import re
import socket
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass
from statistics import median
from urllib.parse import urlencode

from tests.bench import measure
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


class Refusal(Exception):
    """The server gave a status other than 200."""


class Connection:
    """Asks for one tool again and again. http.client would take longer over the headers than a warm server does."""

    def __init__(self, port: int, tag: str) -> None:
        target = f"{PLUGIN_PREFIX}data?{urlencode({'run': RUN, 'tag': tag, 'host': HOST})}"
        self._request = f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1:{port}\r\nAccept-Encoding: gzip\r\n\r\n".encode()
        self._socket = socket.create_connection(("127.0.0.1", port), measure.TIMEOUT_S)
        self._room = memoryview(bytearray(1 << 20))
        self.answer_bytes = 0

    def close(self) -> None:
        self._socket.close()

    def _receive(self) -> memoryview:
        size = self._socket.recv_into(self._room)
        if not size:
            raise ConnectionError("the server broke off its answer")
        return self._room[:size]

    def ask(self) -> float:
        """The seconds to the answer's last byte."""
        received = bytearray()
        start = time.perf_counter()
        self._socket.sendall(self._request)
        while (head_size := received.find(b"\r\n\r\n") + 4) < 4:
            received += self._receive()
        end = time.perf_counter()
        length = re.search(rb"(?i)\ncontent-length: *(\d+)", received[:head_size])
        while len(received) < head_size + int(length[1]) if length else not received.endswith(b"\r\n0\r\n\r\n"):
            received += self._receive()
            end = time.perf_counter()
        if not received.startswith(b"HTTP/1.1 200"):
            raise Refusal(received.partition(b"\r\n")[0].decode())
        self.answer_bytes = len(received) - head_size
        return end - start


def answered_tags(trace: Trace, tags: list[str]) -> list[str]:
    """Those that Contrail offers for the trace."""
    with measure.sandbox(trace, CONTRAIL) as box, measure.serve(box) as server:
        offered = server.client.plugin("run_tools", run=RUN).json()
    return [tag for tag in tags if tag in offered or tag in UNLISTED_TAGS]


def measure_tag(trace: Trace, tag: str) -> dict[Tool, Answers]:
    """Each server starts while the other is idle; then they take turns. One that refuses the tool is left out."""
    connections: dict[Tool, Connection] = {}
    cold_s: dict[Tool, float] = {}
    warm_s: defaultdict[Tool, list[float]] = defaultdict(list)
    with ExitStack() as stack:
        for tool in RIVALS:
            server = stack.enter_context(measure.serve(stack.enter_context(measure.sandbox(trace, tool))))
            connection = Connection(server.client.port, tag)
            stack.callback(connection.close)
            try:
                connection.ask()
                cold_s[tool], connections[tool] = server.age_s(), connection
            except Refusal as refusal:
                if tool is CONTRAIL:
                    raise
                print(f"{trace.name}: {tool.name} refuses {tag}: {refusal}", file=sys.stderr)
            server.wait_until_idle(QUIET_S)
        deadline = time.perf_counter() + WARM_BUDGET_S
        for _ in range(WARM_REQUESTS):
            for tool, connection in connections.items():
                warm_s[tool].append(connection.ask())
            if time.perf_counter() > deadline:
                break
    return {tool: Answers(cold_s[tool], median(warm_s[tool]), connections[tool].answer_bytes) for tool in connections}
