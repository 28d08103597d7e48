"""Builds HloProto messages that are complete enough for XLA to load. Every value is a square f32 matrix or a scalar."""

from tests.support.wire import delimited, integer, scalar, varint

F32 = 11
MATRIX = (256, 256)


def _packed(number: int, values: tuple[int, ...]) -> bytes:
    return scalar(number, b"".join(map(varint, values)))


def _shape(dimensions: tuple[int, ...]) -> bytes:
    layout = _packed(1, tuple(reversed(range(len(dimensions)))))
    return integer(2, F32) + _packed(3, dimensions) + delimited(5, layout) + _packed(6, (0,) * len(dimensions))


class Computation:
    """Its root is the instruction added last."""

    def __init__(self, name: str, id: int, dimensions: tuple[int, ...]) -> None:
        self.name, self.id = name, id
        self._shape = _shape(dimensions)
        self._instructions: list[bytes] = []
        self._parameters: list[str] = []
        self._root_id = 0

    def parameter(self, name: str) -> int:
        self._parameters.append(name)
        return self.add(name, "parameter", extra=scalar(9, len(self._parameters) - 1))

    def add(
        self,
        name: str,
        opcode: str,
        *operands: int,
        op_name: str = "",
        op_type: str = "",
        source: tuple[str, int] = ("", 0),
        calls: "Computation | None" = None,
        fusion_kind: str = "",
        extra: bytes = b"",
    ) -> int:
        """Returns the instruction's id. `extra` is further fields, already encoded."""
        self._root_id = self.id * 1000 + len(self._instructions) + 1
        metadata = scalar(1, op_type) + scalar(2, op_name) + scalar(3, source[0]) + scalar(4, source[1])
        if opcode == "dot":
            extra += delimited(30, _packed(1, (1,)) + _packed(2, (0,)))
        head = scalar(1, name) + scalar(2, opcode) + delimited(3, self._shape) + delimited(7, metadata)
        links = integer(35, self._root_id) + _packed(36, operands) + _packed(38, (calls.id,) if calls else ())
        self._instructions.append(head + scalar(11, fusion_kind) + extra + links)
        return self._root_id

    def program_shape(self) -> bytes:
        names = b"".join(delimited(3, name) for name in self._parameters)
        return delimited(1, self._shape) * len(self._parameters) + delimited(2, self._shape) + names

    def to_bytes(self) -> bytes:
        body = scalar(1, self.name) + b"".join(delimited(2, instruction) for instruction in self._instructions)
        return body + delimited(4, self.program_shape()) + integer(5, self.id) + integer(6, self._root_id)


class Module:
    """Its entry is the computation added last."""

    def __init__(self, name: str, program_id: int) -> None:
        self.name, self.program_id = name, program_id
        self._computations: list[Computation] = []

    def computation(self, name: str, dimensions: tuple[int, ...] = MATRIX) -> Computation:
        self._computations.append(Computation(name, len(self._computations) + 1, dimensions))
        return self._computations[-1]

    @property
    def label(self) -> str:
        """The name of its entry in the /host:metadata plane, and of its events on an XLA Modules line."""
        return f"{self.name}({self.program_id})"

    def to_bytes(self) -> bytes:
        entry = self._computations[-1]
        body = scalar(1, self.name) + scalar(2, entry.name)
        body += b"".join(delimited(3, computation.to_bytes()) for computation in self._computations)
        body += delimited(4, entry.program_shape()) + integer(5, self.program_id % 2**31) + integer(6, entry.id)
        return delimited(1, body)
