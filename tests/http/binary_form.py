"""Decodes the trace tools' `format=pb` into values that compare."""

import subprocess
from itertools import accumulate
from typing import NamedTuple

from tests.support.wire import Message, read_varint

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


class Piece(NamedTuple):
    pid: int
    tid: int | None  # None for an async event
    start_ps: int
    dur_ps: int
    name: str
    category: str
    group: int
    flow_id: int
    serial: int


def stated_size(frame):
    """The content size in a zstd frame's header (RFC 8878, 3.1.1.1), or None."""
    assert frame[:4] == ZSTD_MAGIC
    single_segment = frame[4] >> 5 & 1
    width = [single_segment, 2, 4, 8][frame[4] >> 6]
    start = 5 + (not single_segment) + [0, 1, 2, 4][frame[4] & 3]
    return int.from_bytes(frame[start : start + width], "little") + 256 * (width == 2) if width else None


def packed(message, number):
    data, position, values = b"".join(message.blobs(number)), 0, []
    while position < len(data):
        value, position = read_varint(data, position)
        values.append(value)
    return values


def starts(series):
    return [total % 2**64 for total in accumulate(packed(series, 2))]


def identity(message):
    return message.text(1), message.integer(3) if 3 in message else None


class BinaryTrace:
    def __init__(self, response):
        assert response.status == 200, response.body[:500]
        assert response.headers["Content-Type"] == "application/octet-stream"
        data = subprocess.run(["zstd", "-dc"], input=response.body, capture_output=True, check=True).stdout
        assert stated_size(response.body) == len(data)
        message = Message(data)
        self.strings = [blob.decode() for blob in message.blobs(5)]
        assert self.strings[0] == ""
        self.span_ps = (message.integer(7), message.integer(8)) if 7 in message else None
        self.details = [(item.text(1), bool(item.integer(2))) for item in message.messages(6)]
        processes = message.message(4).messages(1)
        # Each is a name and a sort index.
        self.processes = {process.integer(2): identity(process) for process in processes}
        self.threads = {
            (p.integer(2), thread.integer(2)): identity(thread) for p in processes for thread in p.messages(4)
        }
        self.pieces = [piece for series in message.messages(1) for piece in self._pieces(series, on_thread=True)]
        self.pieces += [piece for series in message.messages(3) for piece in self._pieces(series, on_thread=False)]
        self.counters = dict(map(self._counter, message.messages(2)))
        for number in (1, 2, 3):
            owners = [series.blob(1) for series in message.messages(number)]
            assert len(owners) == len(set(owners)), "a thread or a name has one series"

    def _pieces(self, series, on_thread):
        owner, times = series.message(1), starts(series)
        pid, tid = owner.integer(1), owner.integer(2) if on_thread else None
        names = packed(series, 4) if on_thread else [owner.integer(3)] * len(times)
        for start_ps, dur_ps, name, extra in zip(times, packed(series, 3), names, series.messages(5), strict=True):
            category = self.strings[extra.integer(2)]
            yield Piece(
                pid,
                tid,
                start_ps,
                dur_ps,
                self.strings[name],
                category,
                extra.integer(3),
                extra.integer(1),
                extra.integer(4),
            )

    def _counter(self, series):
        owner = series.message(1)
        values = [
            extra.double(5) if 5 in extra else extra.integer(6) if 6 in extra else None for extra in series.messages(5)
        ]
        return (owner.integer(1), self.strings[owner.integer(3)]), list(zip(starts(series), values, strict=True))
