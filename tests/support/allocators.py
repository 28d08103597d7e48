"""Traces with allocator events, and the form in which answers of `memory_profile` can be compared."""

import gzip
import json
import random
from collections.abc import Callable
from typing import Any

from tests.support.paths import FIXTURES
from tests.support.xspace import NS, US, Line, Ref, Value, XSpace

GOLDENS = FIXTURES / "memory_profile"
# Besides ALLOCATOR_LAYOUTS. These have no allocator events, but a TPU has program runs.
GOLDEN_LAYOUTS = ["tensorflow_gpu", "jax_gpu_hosts", "tpu_training"]
GOLDEN_CAPTURES = ["jax_cpu", "keras_cpu", "keras_cpu_slow_input"]
FLOAT, INT64 = 1, 9  # TensorFlow's numbers
ADDRESS = 0x7F00_0000_0000


class Allocator:
    """Reports as TensorFlow's BFC allocator does: its state after each request, and labels only on allocations."""

    def __init__(self, name: str = "GPU_0_bfc", capacity: int = 10_000, used: int = 0, reserved: int = 0) -> None:
        self.name, self.capacity, self.used, self.reserved = name, capacity, used, reserved
        self.peak = used
        self.sizes: dict[int, int] = {}

    def allocate(self, line: Line, time_ps: int, slot: int, size: int, op: str, /, **stats: Value) -> None:
        self.sizes[slot] = size
        self.used += size
        labels: dict[str, Value] = {"tf_op": Ref(op), "region_type": "output", "data_type": FLOAT, "shape": "[4,4]"}
        self._report(line, "MemoryAllocation", time_ps, slot, size, labels | stats)

    def free(self, line: Line, time_ps: int, slot: int, size: int = 0) -> None:
        """`size` is for a block from before the trace."""
        size = self.sizes.pop(slot, size)
        self.used -= size
        self._report(line, "MemoryDeallocation", time_ps, slot, size, {"data_type": 0})

    def _report(self, line: Line, name: str, time_ps: int, slot: int, size: int, more: dict[str, Value]) -> None:
        self.peak = max(self.peak, self.used)
        stats: dict[str, Value] = {
            "allocator_name": Ref(self.name),
            "bytes_reserved": self.reserved,
            "bytes_allocated": self.used,
            "bytes_available": self.capacity - self.used - self.reserved,
            "fragmentation": round(self.used / self.capacity / 3, 6),
            "peak_bytes_in_use": self.peak,
            "requested_bytes": size - 1,
            "allocation_bytes": size,
            "addr": ADDRESS + 256 * slot,
        }
        line.event(name, time_ps, NS, **(stats | more))


def two_steps(hostname: str = "host0") -> XSpace:
    """Of 10,000 bytes, 1000 are in use and 50 reserved beforehand. The peak of 3050 is at 150 us, in the second step.

    Alive then: `weights` (400, from the first step), `conv` (2 x 500) and `loss` (600). `copy` (200) was allocated in
    the second step and freed, before the peak, by a thread that is in no step. A second allocator peaks at 64.
    """
    space = XSpace(hostname)
    host = space.plane("/host:CPU")
    main, poller = host.line("main", timestamp_ns=7000), host.line("poller", timestamp_ns=7000)
    gpu, pinned = Allocator(used=1000, reserved=50), Allocator("gpu_host_bfc", 256)
    main.event("train", 10 * US, 80 * US, _r=1, step_num=7).event("train", 100 * US, 80 * US, _r=1, step_num=8)
    gpu.allocate(main, 20 * US, 1, 400, "weights", region_type="persist")
    gpu.allocate(main, 30 * US, 2, 500, "conv")
    pinned.allocate(main, 35 * US, 1, 64, "batch", data_type=INT64)
    gpu.free(main, 40 * US, 2)
    gpu.allocate(main, 110 * US, 2, 500, "conv")
    gpu.allocate(main, 120 * US, 3, 500, "conv")
    gpu.allocate(main, 130 * US, 4, 200, "copy")
    gpu.free(poller, 140 * US, 4)
    gpu.allocate(main, 150 * US, 5, 600, "loss")
    gpu.free(main, 160 * US, 5)
    gpu.free(main, 170 * US, 9, 100)
    return space.sort()


def churn(hostname: str = "host0", count: int = 2345) -> XSpace:
    """More events than a chart keeps, from three threads that take turns, with peaks that recur."""
    space, rng = XSpace(hostname), random.Random(5)
    host = space.plane("/host:CPU")
    lines = [host.line(f"thread{index}") for index in range(3)]
    allocator = Allocator(capacity=1 << 20, used=4096)
    for index in range(count):
        time_ps, slot, line = (index + 1) * US, rng.randrange(60), rng.choice(lines)
        if index % 500 == 0:
            for number, each in enumerate(lines[:2]):
                stats: dict[str, Value] = {"_c": index, "_ct": 0} if number else {"_r": 1, "_p": index, "_pt": 0}
                each.event("work" if number else "train", time_ps - NS, 490 * US, **stats)
        if slot in allocator.sizes:
            allocator.free(line, time_ps, slot)
        else:
            allocator.allocate(line, time_ps, slot, 256 << rng.randrange(2), f"op{rng.randrange(4)}")
    return space.sort()


def oddities(hostname: str = "host0") -> XSpace:
    """Every data type, allocators named by number or not at all, missing stats, and an address given out twice."""
    space = XSpace(hostname)
    line, allocator = space.plane("/host:CPU").line("main"), Allocator('<b>"x"', 1 << 20)
    for index, data_type in enumerate([*range(31), 101, 123]):
        allocator.allocate(line, (index + 1) * US, index, 8, "same", data_type=data_type)
    allocator.allocate(line, 40 * US, 0, 16, "again", addr=-256, fragmentation=float("inf"))
    allocator.allocate(line, 41 * US, 1, 32, "twice", fragmentation=float("nan"))
    allocator.free(line, 42 * US, 1)
    line.event("MemoryAllocation", 50 * US, allocator_name="lost", device_ordinal=3, bytes_allocated=5)
    line.event("MemoryAllocation", 51 * US, index_on_host=10, bytes_reserved=7)
    line.event("MemoryDeallocation", 52 * US)
    return space


ALLOCATOR_LAYOUTS: dict[str, Callable[[], XSpace]] = {"two_steps": two_steps, "churn": churn, "oddities": oddities}


def comparable(answer: Any) -> Any:
    """Leaves out which of several equal blocks stands for them all, since XProf picks one in the order of a hash table
    that is seeded anew in each process. The block's sizes, labels and step remain."""
    answer = json.loads(json.dumps(answer))
    for allocator in answer["memoryProfilePerAllocator"].values():
        for row in allocator["activeAllocations"]:
            if int(row["numOccurrences"]) > 1:
                snapshot = allocator["memoryProfileSnapshots"][int(row["snapshotIndex"])]
                del snapshot["timeOffsetPs"], snapshot["aggregationStats"], snapshot["activityMetadata"]["address"]
    return answer


def read_golden(name: str) -> Any:
    return json.loads(gzip.decompress((GOLDENS / f"{name}.json.gz").read_bytes()))


def write_golden(name: str, answer: Any) -> None:
    GOLDENS.mkdir(exist_ok=True)
    (GOLDENS / f"{name}.json.gz").write_bytes(gzip.compress(json.dumps(answer, sort_keys=True).encode(), mtime=0))
