"""Makes a long XSpace out of a short one by repeating it in time.

Every copy gets later times and fresh ids, so no link joins two copies, and all copies share the name tables. The
output is encoded as a profiler would encode it, with no padded varints.

From one copy of a line to the next only a few numbers change, and seldom in length. So a line is encoded in Python
once for each combination of lengths, and each copy has its numbers written into that template by numpy.
"""

import itertools
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tests.support import wire
from tests.support.wire import Message

Numbers = NDArray[np.uint64]

# Stats whose values move from copy to copy. Those of one family move together, so equal values stay equal.
FAMILIES = {
    "device_offset_ps": "time",
    "correlation_id": "correlation",
    "_p": "context",
    "_c": "context",
    "run_id": "run",
    "id": "id",
    "parent_id": "id",
    "element_id": "element",
    "flow": "flow",
    "group_id": "group",
    "step_num": "step",
    "step_name": "step",
}
VARINT_LIMITS = np.array([128**size for size in range(1, 10)], np.uint64)
DECIMAL_LIMITS = np.array([10**size for size in range(1, 20)], np.uint64)
SPACE_PLANES, PLANE_LINES, PLANE_EVENT_METADATA, PLANE_STAT_METADATA = 1, 3, 4, 5
LINE_EVENTS, LINE_DURATION = 4, 9
EVENT_OFFSET, EVENT_STATS, STAT_UINT, STAT_INT, STAT_STRING = 2, 4, 3, 4, 5


@dataclass(frozen=True)
class Slot:
    """A number that differs between copies: a varint, or the digits that end a string."""

    family: str
    value: int
    decimal: bool = False


@dataclass(frozen=True)
class Nested:
    """A length-delimited field with slots inside."""

    number: int
    parts: list["Part"]


Part = bytes | Slot | Nested


def _parse_stat(data: bytes, names: dict[int, str]) -> list[Part]:
    family = FAMILIES.get(names.get(Message(data).integer(1), ""))
    if not family:
        return [data]
    parts: list[Part] = []
    for number, kind, value in wire.fields(data):
        if number in (STAT_UINT, STAT_INT) and isinstance(value, int):
            parts += [wire.varint(number << 3), Slot(family, value)]
        elif number == STAT_STRING and isinstance(value, bytes) and (found := re.fullmatch(rb"(\D*)(\d+)", value)):
            # A step that is named by a bare number is named by its group id.
            parts.append(Nested(number, [found[1], Slot(family if found[1] else "group", int(found[2]), True)]))
        else:
            parts.append(wire.field(number, kind, value))
    return parts


def _parse_event(data: bytes, names: dict[int, str]) -> Nested:
    parts: list[Part] = []
    for number, kind, value in wire.fields(data):
        if number == EVENT_OFFSET and isinstance(value, int):
            parts += [wire.varint(number << 3), Slot("time", value)]
        elif number == EVENT_STATS and isinstance(value, bytes):
            parts.append(Nested(number, _parse_stat(value, names)))
        else:
            parts.append(wire.field(number, kind, value))
    return Nested(LINE_EVENTS, parts)


def _slots(parts: list[Part]) -> Iterator[Slot]:
    for part in parts:
        if isinstance(part, Slot):
            yield part
        elif isinstance(part, Nested):
            yield from _slots(part.parts)


def _header(number: int, size: int) -> bytes:
    return wire.varint(number << 3 | wire.DELIMITED) + wire.varint(size)


def _lay_out(parts: list[Part], sizes: Iterator[int]) -> tuple[bytearray, list[int]]:
    """Encodes `parts` with room for each slot, and says where each slot starts."""
    out = bytearray()
    starts: list[int] = []
    for part in parts:
        if isinstance(part, Slot):
            starts.append(len(out))
            out += bytes(next(sizes))
        elif isinstance(part, Nested):
            body, inner_starts = _lay_out(part.parts, sizes)
            out += _header(part.number, len(body))
            starts += [len(out) + start for start in inner_starts]
            out += body
        else:
            out += part
    return out, starts


class Template:
    """A line's events, for slots of the given sizes."""

    def __init__(self, events: list[Part], sizes: NDArray[np.intp], decimal: NDArray[np.bool_]) -> None:
        body, starts = _lay_out(events, iter(sizes.tolist()))
        self.data = np.frombuffer(body, np.uint8)
        # These have an entry for each byte of each slot.
        slot = np.repeat(np.arange(len(sizes)), sizes)
        before = np.arange(len(slot)) - (np.cumsum(sizes) - sizes)[slot]
        after = sizes[slot] - 1 - before
        position = np.array(starts, np.intp)[slot] + before
        digit = decimal[slot]
        continues = np.where(after[~digit] > 0, 0x80, 0).astype(np.uint8)
        self._varints = position[~digit], slot[~digit], (7 * before[~digit]).astype(np.uint64), continues
        self._digits = position[digit], slot[digit], (10 ** after[digit]).astype(np.uint64)

    def fill(self, values: Numbers) -> memoryview:
        position, slot, shift, continues = self._varints
        self.data[position] = (values[slot] >> shift).astype(np.uint8) & 0x7F | continues
        position, slot, power = self._digits
        self.data[position] = values[slot] // power % 10 + ord("0")
        return self.data.data


class SeedLine:
    def __init__(self, data: bytes, stat_names: dict[int, str]) -> None:
        line, fields = Message(data), list(wire.fields(data))
        events = line.blobs(LINE_EVENTS)
        self.head = b"".join(wire.field(*field) for field in fields if field[0] < LINE_EVENTS)
        self.tail = b"".join(wire.field(*field) for field in fields if field[0] > LINE_DURATION)
        starts = [(1000 * line.integer(3) + event.integer(2), event.integer(3)) for event in map(Message, events)]
        self.times_ps = [time for start, duration in starts for time in (start, start + duration)]
        self._events: list[Part] = [_parse_event(event, stat_names) for event in events]
        self.slots = list(_slots(self._events))
        self._first = np.array([slot.value for slot in self.slots], np.uint64)
        self._decimal = np.array([slot.decimal for slot in self.slots], np.bool_)
        self._templates: dict[bytes, Template] = {}

    def copies(self, count: int, strides: dict[str, int]) -> Iterator[tuple[Template, Numbers]]:
        stride = np.array([strides[slot.family] for slot in self.slots], np.uint64)
        for copy in range(count):
            values = self._first + stride * np.uint64(copy)
            sizes = np.searchsorted(VARINT_LIMITS, values, "right") + 1
            sizes[self._decimal] = np.searchsorted(DECIMAL_LIMITS, values[self._decimal], "right") + 1
            key = sizes.astype(np.uint8).tobytes()
            if key not in self._templates:
                self._templates[key] = Template(self._events, sizes, self._decimal)
            yield self._templates[key], values

    def size(self, count: int, strides: dict[str, int]) -> int:
        return len(self.head) + sum(len(template.data) for template, _ in self.copies(count, strides)) + len(self.tail)


def _rekey(entry: int | bytes, key: int) -> bytes:
    assert isinstance(entry, bytes)
    rest = b"".join(wire.field(*field) for field in wire.fields(Message(entry).blob(2)) if field[0] != 1)
    return wire.integer(1, key) + wire.delimited(2, wire.integer(1, key) + rest)


class SeedPlane:
    def __init__(self, data: bytes) -> None:
        plane, fields = Message(data), list(wire.fields(data))
        names = {entry.integer(1): entry.message(2).text(2) for entry in plane.messages(PLANE_STAT_METADATA)}
        self.head = b"".join(wire.field(*field) for field in fields if field[0] < PLANE_LINES)
        self.lines = [SeedLine(line, names) for line in plane.blobs(PLANE_LINES)]
        if plane.text(2) == "/host:metadata":
            # xprof-rs 0.1.3 refuses a file whose programs are keyed by 64-bit ids, as real TPU profiles are.
            # A program's name ends in its id, so the key carries nothing.
            keys = itertools.count(1)
            fields = [
                (number, kind, _rekey(value, next(keys)) if number == PLANE_EVENT_METADATA else value)
                for number, kind, value in fields
            ]
        self.tail = b"".join(wire.field(*field) for field in fields if field[0] > PLANE_LINES)


def _id_stride(ids: set[int]) -> int:
    """Counters need a stride of their range. Hashes lie so far apart that any small stride gives fresh ones."""
    stride = 1
    first = previous = min(ids)
    for value in sorted(ids):
        if value - previous >= 1 << 31:
            first = value
        stride, previous = max(stride, value - first + 1), value
    return stride


def _strides(lines: list[SeedLine]) -> dict[str, int]:
    values = defaultdict(set)
    for line in lines:
        for slot in line.slots:
            values[slot.family].add(slot.value)
    strides = {family: _id_stride(ids) for family, ids in values.items()}
    # A flow's low two bits are its direction and its top six its category, and neither may change.
    strides["flow"] = 4 * _id_stride({flow >> 2 & (1 << 56) - 1 for flow in values["flow"]} or {0})
    times_ps = [time for line in lines for time in line.times_ps]
    strides["time"] = ((max(times_ps) - min(times_ps)) // 10**6 + 20) * 10**6
    return strides


def repeat(seed: bytes, size_bytes: int, path: Path) -> int:
    """Streams about `size_bytes` to `path`, and returns the number of copies."""
    planes = [SeedPlane(plane) for plane in Message(seed).blobs(SPACE_PLANES)]
    lines = [line for plane in planes for line in plane.lines]
    strides = _strides(lines)
    guess = math.ceil(size_bytes / sum(line.size(1, strides) for line in lines))  # Later copies have longer numbers.
    count = math.ceil(guess * size_bytes / sum(line.size(guess, strides) for line in lines))
    with path.open("wb") as out:
        for plane in planes:
            sizes = [line.size(count, strides) for line in plane.lines]
            lines_size = sum(len(_header(PLANE_LINES, size)) + size for size in sizes)
            out.write(_header(SPACE_PLANES, len(plane.head) + lines_size + len(plane.tail)) + plane.head)
            for line, size in zip(plane.lines, sizes, strict=True):
                out.write(_header(PLANE_LINES, size) + line.head)
                for template, values in line.copies(count, strides):
                    out.write(template.fill(values))
                out.write(line.tail)
            out.write(plane.tail)
        out.writelines(wire.field(*field) for field in wire.fields(seed) if field[0] != SPACE_PLANES)
    return count
