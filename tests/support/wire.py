"""The protobuf wire format, without schemas: enough to write traces and to read reference results."""

import struct
from collections.abc import Iterator

VARINT, FIXED64, DELIMITED, FIXED32 = 0, 1, 2, 5
_ONE_BYTE = [bytes([value]) for value in range(0x80)]


def varint(value: int) -> bytes:
    """A negative value takes ten bytes, as an int64 does."""
    if 0 <= value < 0x80:
        return _ONE_BYTE[value]
    value &= (1 << 64) - 1
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def integer(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value)


def double(number: int, value: float) -> bytes:
    return varint(number << 3 | FIXED64) + struct.pack("<d", value)


def delimited(number: int, value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | DELIMITED) + varint(len(data)) + data


def scalar(number: int, value: int | str | bytes) -> bytes:
    """A proto3 field outside a one-of, which is left out when it is zero or empty."""
    if not value:
        return b""
    return integer(number, value) if isinstance(value, int) else delimited(number, value)


def read_varint(data: bytes, position: int) -> tuple[int, int]:
    """Returns the value and the position after it."""
    value = shift = 0
    while True:
        byte = data[position]
        position += 1
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value, position
        shift += 7


def fields(data: bytes) -> Iterator[tuple[int, int, int | bytes]]:
    """Yields (number, wire type, value) in file order. Only a varint is an int; the rest stay bytes."""
    position = 0
    while position < len(data):
        tag, position = read_varint(data, position)
        number, wire_type = tag >> 3, tag & 7
        if wire_type == VARINT:
            value, position = read_varint(data, position)
            yield number, wire_type, value
            continue
        if wire_type == DELIMITED:
            size, position = read_varint(data, position)
        elif wire_type in (FIXED64, FIXED32):
            size = 8 if wire_type == FIXED64 else 4
        else:
            raise ValueError(f"byte {position}: wire type {wire_type}")
        if position + size > len(data):
            raise ValueError(f"byte {position}: field {number} runs past the end")
        yield number, wire_type, data[position : position + size]
        position += size


def field(number: int, wire_type: int, value: int | bytes) -> bytes:
    """Writes back what `fields` yielded."""
    if isinstance(value, int):
        return integer(number, value)
    return delimited(number, value) if wire_type == DELIMITED else varint(number << 3 | wire_type) + value


class Message:
    """A parsed message whose fields are read by number. An absent field reads as zero or empty."""

    def __init__(self, data: bytes) -> None:
        self._values: dict[int, list[int | bytes]] = {}
        for number, _, value in fields(data):
            self._values.setdefault(number, []).append(value)

    def __contains__(self, number: int) -> bool:
        return number in self._values

    def integer(self, number: int) -> int:
        return next((value for value in self._values.get(number, []) if isinstance(value, int)), 0)

    def blobs(self, number: int) -> list[bytes]:
        return [value for value in self._values.get(number, []) if isinstance(value, bytes)]

    def blob(self, number: int) -> bytes:
        return next(iter(self.blobs(number)), b"")

    def text(self, number: int) -> str:
        return self.blob(number).decode(errors="replace")

    def double(self, number: int) -> float:
        return float(struct.unpack("<d", self.blob(number) or bytes(8))[0])

    def message(self, number: int) -> "Message":
        return Message(self.blob(number))

    def messages(self, number: int) -> list["Message"]:
        return [Message(blob) for blob in self.blobs(number)]
