"""The slow, obvious reading of a PyTorch trace: a tree of calls on each thread, and GPU work hung on its operators."""

import gzip
import json
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal

RANGES = {"cpu_op", "user_annotation", "Operator"}
CALLS = {"cuda_runtime", "cuda_driver", "Runtime"}
KERNELS = {"kernel", "Kernel"}
GPU_WORK = KERNELS | {"gpu_memcpy", "gpu_memset", "Memcpy", "Memset"}
STEP = "ProfilerStep#"


@dataclass(eq=False)
class Event:
    name: str
    category: str
    thread: tuple
    start_ps: int
    dur_ps: int
    external_id: int
    correlation: int
    parent: "Event | None" = None
    children: list = field(default_factory=list)
    work: list = field(default_factory=list)  # Of an operator: the GPU events that it launched itself.
    operator: "Event | None" = None  # Of a GPU event, as is the next.
    step: int | None = None

    @property
    def end_ps(self):
        return self.start_ps + self.dur_ps

    @property
    def device_self_ps(self):
        return sum(event.dur_ps for event in self.work)

    @property
    def device_total_ps(self):
        return self.device_self_ps + sum(child.device_total_ps for child in self.children)

    @property
    def is_in_its_namesake(self):
        return self.parent is not None and self.parent.name == self.name

    @property
    def repeats_its_parent(self):
        """PyTorch counts such a pair as one call."""
        return self.is_in_its_namesake and len(self.parent.children) == 1


def _event(raw):
    args = raw.get("args", {})
    times = int(raw["ts"] * 10**6), int(Decimal(raw["dur"]) * 10**6)
    ids = args.get("External id", args.get("external id", 0)), args.get("correlation")
    return Event(raw["name"], raw["cat"], (raw["pid"], raw["tid"]), *times, *ids)


def _nest(host):
    """Of two events with the same span, an operator holds a call, and the outer operator has the lower id."""
    stacks = defaultdict(list)
    for event in sorted(host, key=lambda e: (e.start_ps, -e.dur_ps, e.category in CALLS, e.external_id)):
        stack = stacks[event.thread]
        while stack and (event.start_ps >= stack[-1].end_ps or event.end_ps > stack[-1].end_ps):
            stack.pop()
        if stack:
            event.parent = stack[-1]
            event.parent.children.append(event)
        stack.append(event)


def read(path):
    """The host's operators, annotations and runtime calls; and the GPU's work."""
    raw_events = json.loads(gzip.decompress(path.read_bytes()), parse_float=Decimal)["traceEvents"]
    events = [_event(raw) for raw in raw_events if raw["ph"] == "X"]
    host = [event for event in events if event.category in RANGES | CALLS]
    gpu = [event for event in events if event.category in GPU_WORK]
    _nest(host)
    steps = [event for event in host if event.name.startswith(STEP)]
    by_id = {event.external_id: event for event in host if event.category in RANGES and event.external_id}
    launches = {event.correlation: event for event in host if event.category in CALLS}
    for event in gpu:
        if launch := launches.get(event.correlation):
            around = (step for step in steps if step.start_ps <= launch.start_ps < step.end_ps)
            event.step = next((int(step.name.removeprefix(STEP)) for step in around), None)
        event.operator = by_id.get(event.external_id) or (launch and launch.parent)
        if event.operator:
            event.operator.work.append(event)
    return host, gpu
