"""Starts the servers that Contrail is compared with. They listen on loopback only."""

import socket
import subprocess
import time
from pathlib import Path

from tests.support.paths import VENVS


def venv_program(venv: str, name: str) -> str:
    path = VENVS / venv / "bin" / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing: run this through make, or set CONTRAIL_VENVS")
    return str(path)


def xprof_command(logdir: Path, port: int) -> list[str]:
    launcher = Path(__file__).with_name("xprof_loopback.py")
    return [venv_program("xprof", "python"), "-P", str(launcher), str(logdir), str(port)]


def xprof_rs_command(logdir: Path, port: int) -> list[str]:
    return [venv_program("xprof-rs", "xprof-rs"), "--logdir", str(logdir), "--port", str(port), "--host", "127.0.0.1"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_for_port(process: subprocess.Popen[bytes], port: int, timeout_s: float = 120) -> None:
    """Returns within a millisecond or so of `process` starting to listen."""
    deadline = time.monotonic() + timeout_s
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            # Connecting to a port that nobody holds can, rarely, connect the socket to itself.
            if probe.connect_ex(("127.0.0.1", port)) == 0 and probe.getsockname() != probe.getpeername():
                return
        time.sleep(0.0005)
    raise RuntimeError(f"{process.args!r} never listened (exit status {process.returncode})")


def stop(process: subprocess.Popen[bytes]) -> None:
    process.terminate()
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
