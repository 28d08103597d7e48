"""Builds XSpace files. Times are picoseconds, and the same calls always give the same bytes.

    space = XSpace("host0")
    main = space.plane("/host:CPU").line("main")
    main.event("train", 0, 10 * US, _r=1, step_num=7)
    main.event("dense/MatMul:MatMul", 1 * US, 4 * US, shape=Ref("[8,8]"), **{"level 0": "x"})
    write_run(tmp_path, space)

A stat's Python type picks its slot: int is int64 (uint64 from 2^63), float is double, str is str_value and
bytes is bytes_value. UInt, Ref and RawStr reach the others. Any name may be bytes, to hold invalid UTF-8.
Events are written in the order they were added; `Line.sort` gives the order that profilers write.
"""

from dataclasses import dataclass
from pathlib import Path

from tests.support.wire import delimited, double, integer, scalar

NS = 1000
US = 1000 * NS
MS = 1000 * US

Name = str | bytes


@dataclass(frozen=True)
class UInt:
    """An integer in the uint64 slot."""

    value: int


@dataclass(frozen=True)
class Ref:
    """A string kept in the plane's table of stat names."""

    text: Name


@dataclass(frozen=True)
class RawStr:
    """Any bytes in the string slot."""

    data: bytes


Value = int | float | str | bytes | UInt | Ref | RawStr


class Line:
    def __init__(
        self, plane: "Plane", name: Name, id: int, timestamp_ns: int, display_id: int, display_name: Name
    ) -> None:
        self._plane = plane
        self._head = scalar(1, id) + scalar(2, name) + scalar(3, timestamp_ns)
        self._tail = scalar(10, display_id) + scalar(11, display_name)
        self._events: list[tuple[int, int, bytes]] = []

    def event(self, name: Name | int, offset_ps: int, dur_ps: int = 0, /, **stats: Value) -> "Line":
        """Adds an event `offset_ps` after the line's timestamp. An int for a name is a metadata id."""
        return self._add(name, offset_ps, dur_ps, integer(2, offset_ps) + scalar(3, dur_ps), stats, b"")

    def aggregate(self, name: Name | int, occurrences: int, total_ps: int, /, **stats: Value) -> "Line":
        """Adds an event that has `num_occurrences` in place of a start."""
        return self._add(name, 0, total_ps, scalar(3, total_ps), stats, integer(5, occurrences))

    def sort(self) -> "Line":
        """Orders the events by start, the longer first on ties."""
        self._events.sort(key=lambda event: (event[0], -event[1]))
        return self

    def _add(
        self, name: Name | int, offset_ps: int, dur_ps: int, times: bytes, stats: dict[str, Value], tail: bytes
    ) -> "Line":
        metadata_id = name if isinstance(name, int) else self._plane.event_id(name)
        body = scalar(1, metadata_id) + times + self._plane.encode_stats(4, stats) + tail
        self._events.append((offset_ps, dur_ps, delimited(4, body)))
        return self

    def to_bytes(self) -> bytes:
        return self._head + b"".join(event for _, _, event in self._events) + self._tail


class Plane:
    def __init__(self, name: Name, id: int) -> None:
        self.lines: list[Line] = []
        self._head = scalar(1, id) + scalar(2, name)
        self._event_ids: dict[Name, int] = {}
        self._event_metadata: list[bytes] = []
        self._stat_ids: dict[Name, int] = {}
        self._stats = b""

    def line(
        self, name: Name, id: int | None = None, *, timestamp_ns: int = 0, display_id: int = 0, display_name: Name = ""
    ) -> Line:
        """Adds a line. Ids count from 1 unless given."""
        line = Line(self, name, len(self.lines) + 1 if id is None else id, timestamp_ns, display_id, display_name)
        self.lines.append(line)
        return line

    def metadata(self, name: Name, /, display_name: Name = "", **stats: Value) -> int:
        """Adds event metadata and returns its id. Events of that name added from now on use it."""
        id = self._event_ids[name] = len(self._event_metadata) + 1
        self._event_metadata.append(
            scalar(1, id) + scalar(2, name) + scalar(4, display_name) + self.encode_stats(5, stats)
        )
        return id

    def children(self, id: int, *child_ids: int) -> None:
        """Says that the metadata `id` has these inside it, as a fusion has its instructions."""
        self._event_metadata[id - 1] += b"".join(integer(6, child) for child in child_ids)

    def stats(self, /, **stats: Value) -> "Plane":
        """Adds stats to the plane itself."""
        self._stats += self.encode_stats(6, stats)
        return self

    def numbered_stat(self, id: int, value: Value) -> "Plane":
        """Adds a plane stat whose id is data and has no name, as in the scope range tree."""
        self._stats += delimited(6, scalar(1, id) + self._encode_value(value))
        return self

    def event_id(self, name: Name) -> int:
        return self._event_ids.get(name) or self.metadata(name)

    def stat_id(self, name: Name) -> int:
        """Declares a stat name, whether or not anything uses it."""
        return self._stat_ids.setdefault(name, len(self._stat_ids) + 1)

    def encode_stats(self, number: int, stats: dict[str, Value]) -> bytes:
        return b"".join(
            delimited(number, integer(1, self.stat_id(name)) + self._encode_value(value))
            for name, value in stats.items()
        )

    def _encode_value(self, value: Value) -> bytes:
        match value:
            case int():
                return integer(3 if value >= 1 << 63 else 4, value)
            case float():
                return double(2, value)
            case UInt():
                return integer(3, value.value)
            case str():
                return delimited(5, value)
            case RawStr():
                return delimited(5, value.data)
            case bytes():
                return delimited(6, value)
            case Ref():
                return integer(7, self.stat_id(value.text))
        raise TypeError(f"a stat cannot hold {value!r}")

    def to_bytes(self) -> bytes:
        parts = [self._head]
        parts += [delimited(3, line.to_bytes()) for line in self.lines]
        parts += [_map_entry(4, id, metadata) for id, metadata in enumerate(self._event_metadata, 1)]
        parts += [_map_entry(5, id, scalar(1, id) + scalar(2, name)) for name, id in self._stat_ids.items()]
        return b"".join([*parts, self._stats])


def _map_entry(number: int, key: int, value: bytes) -> bytes:
    return delimited(number, integer(1, key) + delimited(2, value))


class XSpace:
    def __init__(self, hostname: str = "host0") -> None:
        self.hostname = hostname
        self.planes: list[Plane] = []
        self.errors: list[Name] = []
        self.warnings: list[Name] = []

    def plane(self, name: Name, id: int = 0, /, **stats: Value) -> Plane:
        self.planes.append(Plane(name, id).stats(**stats))
        return self.planes[-1]

    def captured_at(self, start_unix_ns: int, stop_unix_ns: int) -> "XSpace":
        """Adds the plane that ties the trace to the wall clock."""
        self.plane("Task Environment", profile_start_time=UInt(start_unix_ns), profile_stop_time=UInt(stop_unix_ns))
        return self

    def sort(self) -> "XSpace":
        for plane in self.planes:
            for line in plane.lines:
                line.sort()
        return self

    def to_bytes(self) -> bytes:
        parts = [delimited(1, plane.to_bytes()) for plane in self.planes]
        parts += [delimited(2, error) for error in self.errors]
        parts += [delimited(3, warning) for warning in self.warnings]
        return b"".join([*parts, scalar(4, self.hostname)])

    def write(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.to_bytes())
        return path


def run_dir(logdir: Path, run: str = "run") -> Path:
    """Makes and returns the folder of a run: `train/a` lives in LOGDIR/train/plugins/profile/a."""
    sub, _, session = run.rpartition("/")
    folder = logdir / sub / "plugins" / "profile" / session
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def host_file(logdir: Path, host: str = "host0", run: str = "run") -> Path:
    """Where a host's trace belongs; its folder is made."""
    return run_dir(logdir, run) / f"{host}.xplane.pb"


def write_run(logdir: Path, *spaces: XSpace, run: str = "run") -> Path:
    """Writes one file for each space, named after its host, and returns `logdir`."""
    for space in spaces:
        space.write(host_file(logdir, space.hostname, run))
    return logdir
