"""Takes one measurement of one program. Every server is started, polled and asked in the same way."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tests.bench.traces import HOST, RUN, Trace
from tests.support import peers
from tests.support.client import Client
from tests.support.paths import BINARY

RESOLUTION = 8000
TIMEOUT_S = 1800
QUIET_S = 0.2


@dataclass(frozen=True)
class Tool:
    name: str
    command: Callable[[Path, int], list[str]]
    simd: str = ""
    core_count: int | None = None  # All, if it is None. Only `index` heeds it.


def _contrail_command(logdir: Path, port: int) -> list[str]:
    return [str(BINARY), "serve", str(logdir), "--port", str(port)]


CONTRAIL = Tool("contrail", _contrail_command)
SCALAR = Tool("contrail-scalar", _contrail_command, simd="scalar")
ONE_CORE = Tool("contrail-one-core", _contrail_command, core_count=1)
XPROF_RS = Tool("xprof-rs", peers.xprof_rs_command)
XPROF = Tool("xprof", peers.xprof_command)
TOOLS = {tool.name: tool for tool in (CONTRAIL, SCALAR, ONE_CORE, XPROF_RS, XPROF)}


@dataclass(frozen=True)
class Timeline:
    seconds: float  # from before the process started to the last byte of the answer
    peak_bytes: int  # resident, up to that byte
    settled_peak_bytes: int  # resident, up to the end of the work that followed the answer
    slices: int
    answer_bytes: int


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int
    cpu_s: float = field(default=0, kw_only=True)


@dataclass(frozen=True)
class Indexing(Usage):
    index_bytes: int


class Sandbox:
    """A logdir that no program has seen, and empty folders for whatever a program keeps elsewhere."""

    def __init__(self, folder: Path, trace: Trace, tool: Tool) -> None:
        self.tool, self.logdir, self.cache, self.log = tool, folder / "logdir", folder / "cache", folder / "log"
        self.file = self.logdir / trace.file.relative_to(trace.logdir)
        self.file.parent.mkdir(parents=True)
        self.file.hardlink_to(trace.file)
        self.cache.mkdir()
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("CONTRAIL_")}
        self.env |= dict.fromkeys(("CONTRAIL_CACHE_DIR", "XDG_CACHE_HOME", "TMPDIR"), str(self.cache))
        if tool.simd:
            self.env["CONTRAIL_SIMD"] = tool.simd


@contextmanager
def sandbox(trace: Trace, tool: Tool) -> Iterator[Sandbox]:
    """The trace is in the page cache, and no earlier run's writes are still pending."""
    folder = trace.logdir.parent / f"scratch-{os.getpid()}-{trace.name}-{tool.name}"
    try:
        box = Sandbox(folder, trace, tool)
        with trace.file.open("rb", buffering=0) as file:
            while file.read(1 << 20):
                pass
        os.sync()
        yield box
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def peak_bytes_of(pid: int) -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(kibibytes) * 1024


def _cpu_ticks(pid: int) -> int:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return int(user) + int(system)


@dataclass(frozen=True)
class Server:
    pid: int
    client: Client
    started: float

    def age_s(self) -> float:
        """The time since just before the process started."""
        return time.perf_counter() - self.started

    def wait_until_idle(self, quiet_s: float) -> None:
        """A server may go on writing its cache after it has answered, and what follows must find that cache whole."""
        before, now = -2, _cpu_ticks(self.pid)
        while now - before > 1:
            time.sleep(quiet_s)
            before, now = now, _cpu_ticks(self.pid)


@contextmanager
def serve(box: Sandbox) -> Iterator[Server]:
    """Yields as soon as the server listens. A second call on one sandbox is a restart."""
    port = peers.free_port()
    command, client = box.tool.command(box.logdir, port), Client(f"http://127.0.0.1:{port}/", TIMEOUT_S)
    with box.log.open("wb") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, env=box.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        try:
            peers.wait_for_port(process, port)
            yield Server(process.pid, client, started)
        except Exception as error:
            error.add_note(box.log.read_text(errors="replace")[-2000:])
            raise
        finally:
            peers.stop(process)


def first_timeline(box: Sandbox, resolution: int = RESOLUTION) -> Timeline:
    """Starts the server, asks for the whole timeline and stops it."""
    with serve(box) as server:
        answer = server.client.plugin("data", run=RUN, tag="trace_viewer@", hosts=HOST, resolution=resolution)
        seconds, peak_bytes = server.age_s(), peak_bytes_of(server.pid)
        server.wait_until_idle(QUIET_S)
        settled_peak_bytes = peak_bytes_of(server.pid)
    slices = sum(event.get("ph") in ("X", "b") for event in answer.json()["traceEvents"])
    return Timeline(seconds, peak_bytes, settled_peak_bytes, slices, len(answer.raw))


# Linux counts a parent's peak in that of a child it starts, so a small process stands between us and the command.
TIMER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""


def run(box: Sandbox, *command: object) -> tuple[Usage, str]:
    """What a command took, and what it printed."""
    timed = [sys.executable, "-S", "-c", TIMER, *map(str, command)]
    done = subprocess.run(timed, env=box.env, capture_output=True, text=True, timeout=TIMEOUT_S, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stderr}")
    *printed, cpu_s, seconds, peak_bytes = done.stdout.rsplit(maxsplit=3)
    return Usage(float(seconds), int(peak_bytes), cpu_s=float(cpu_s)), "".join(printed)


def index(box: Sandbox) -> Indexing:
    cores = sorted(os.sched_getaffinity(0))[: box.tool.core_count]
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores))]
    usage, _ = run(box, *pinned, BINARY, "index", box.logdir)
    size = sum(path.stat().st_size for path in box.cache.rglob("*") if path.is_file())
    return Indexing(usage.seconds, usage.peak_bytes, size, cpu_s=usage.cpu_s)
