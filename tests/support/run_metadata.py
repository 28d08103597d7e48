"""Builds TensorFlow 1's profiles: RunMetadata, GraphDefs, event files and tfprof dumps."""

import struct
from collections.abc import Iterator, Sequence

from tests.support.wire import delimited, double, integer, scalar

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
GPU = "/job:localhost/replica:0/task:0/device:GPU:0"
EPOCH_US = 1_700_000_000_000_000


def _crc_step(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    return crc


_CRC_TABLE = [_crc_step(byte) for byte in range(256)]


def checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def record(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)


def payloads(data: bytes) -> Iterator[bytes]:
    position = 0
    while position < len(data):
        (length,) = struct.unpack_from("<Q", data, position)
        yield data[position + 12 : position + 12 + length]
        position += length + 16


def event(content: bytes, step: int = 0) -> bytes:
    return record(double(1, EPOCH_US / 1e6) + scalar(2, step) + content)


VERSION_EVENT = event(delimited(3, "brain.Event:2"))


def profile_event(metadata: bytes, step: int) -> bytes:
    return event(delimited(8, delimited(1, f"step{step}") + delimited(2, metadata)), step)


def graph_event(graph: bytes) -> bytes:
    return event(delimited(4, graph))


def summary_event(text: bytes, plugin: str, step: int = 0) -> bytes:
    """A summary whose tensor is one string."""
    metadata = delimited(9, delimited(1, delimited(1, plugin))) if plugin else b""
    value = delimited(1, "tag") + delimited(8, integer(1, 7) + delimited(8, text)) + metadata
    return event(delimited(5, delimited(1, value)), step)


def shape(sizes: Sequence[int]) -> bytes:
    return b"".join(delimited(2, scalar(1, size)) for size in sizes)


def node(name: str | bytes, op: str, *inputs: str, output: Sequence[int] | None = None, **attributes: bytes) -> bytes:
    """A NodeDef as a field of its graph. `attributes` are AttrValues."""
    if output is not None:
        attributes["_output_shapes"] = delimited(1, delimited(7, shape(output)))
    entries = b"".join(delimited(5, delimited(1, key) + delimited(2, value)) for key, value in attributes.items())
    return delimited(1, delimited(1, name) + delimited(2, op) + b"".join(delimited(3, x) for x in inputs) + entries)


def run(name: str | bytes, start_us: int | None, op_us: int, call: str = "", rest: bytes = b"") -> bytes:
    """A NodeExecStats as a field of its device. `call` is the end of its label: "Add(a, b)"."""
    times = (b"" if start_us is None else integer(2, EPOCH_US + start_us)) + scalar(4, op_us) + scalar(5, op_us + 1)
    return delimited(2, delimited(1, name) + times + (delimited(8, f"node = {call}") if call else b"") + rest)


def device(name: str, *runs: bytes) -> bytes:
    """The runs on a device, as a field of a StepStats."""
    return delimited(1, delimited(1, name) + b"".join(runs))


def run_metadata(*devices: bytes) -> bytes:
    return delimited(1, b"".join(devices))


def dump_node(node_id: int, name: str, op: str, rest: bytes = b"") -> bytes:
    return delimited(1, integer(1, node_id) + delimited(2, delimited(1, name) + delimited(9, op) + rest))


def dump_step(step: int, start_us: int, host_us: int, kernel_us: int = 0) -> bytes:
    """A field of a dump's node that ran once, on the CPU or with a kernel."""

    def times(number: int, name: str, dur_us: int) -> bytes:
        time = delimited(1, integer(1, EPOCH_US + start_us) + integer(1, dur_us))
        return delimited(number, delimited(1, name.lower()) + delimited(2, time))

    kernel = times(4, "/device:GPU:0/stream:all", kernel_us) if kernel_us else b""
    host = times(5, GPU if kernel_us else CPU, host_us)
    return delimited(12, integer(1, step) + delimited(2, integer(1, 1) + kernel + host))
