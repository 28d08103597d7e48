"""Runs the binary as a user would, with a cache folder of its own."""

import json
import os
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.support.client import Client
from tests.support.paths import BINARY

Row = dict[str, Any]
TIMEOUT_S = 300
# A sanitizer exits with 1 by default, which would pass for an ordinary failure.
SANITIZER_REPORT = re.compile(r"(?:ERROR|WARNING): \w+Sanitizer|: runtime error: ")


@dataclass(frozen=True)
class Result:
    status: int
    stdout_bytes: bytes
    stderr_bytes: bytes

    @property
    def stdout(self) -> str:
        """Invalid UTF-8 fails the test."""
        return self.stdout_bytes.decode()

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    def json(self) -> Any:
        return json.loads(self.stdout)


class Server(Client):
    """A running `contrail serve`. `url` is the one it printed."""

    def __init__(self, command: list[str], env: dict[str, str]) -> None:
        self._logs = tempfile.TemporaryDirectory(prefix="contrail-serve-")
        self._stdout, self._stderr = Path(self._logs.name, "stdout"), Path(self._logs.name, "stderr")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.process = subprocess.Popen(command, env=env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr)
        try:
            super().__init__(self._wait_for_url())
        except BaseException:
            self.process.kill()
            self.process.wait()
            raise

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    def _wait_for_url(self) -> str:
        deadline = time.monotonic() + TIMEOUT_S
        while not (found := re.search(r"(http://\S+)\s", self.stdout)):
            assert self.process.poll() is None, f"the server exited with {self.process.returncode}:\n{self.stderr}"
            assert time.monotonic() < deadline, f"the server printed no URL:\n{self.stderr}"
            time.sleep(0.005)
        return found[1]

    def stop(self) -> None:
        """Sends SIGTERM and demands a clean exit. A second call does no harm."""
        self.process.terminate()
        try:
            status = self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
            raise AssertionError(f"the server ignored SIGTERM:\n{self.stderr}") from None
        assert status == 0, f"the server exited with {status}:\n{self.stderr}"
        assert not SANITIZER_REPORT.search(self.stderr), self.stderr

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


class Contrail:
    def __init__(self, cache_dir: Path) -> None:
        assert BINARY.exists(), f"{BINARY} is missing: run make, or set CONTRAIL_BINARY"
        self.binary = BINARY
        self.cache_dir = cache_dir
        # The server behaves differently over SSH, and the tests must not.
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("SSH_")}
        self.env["CONTRAIL_CACHE_DIR"] = str(cache_dir)
        self._servers: list[Server] = []

    def __call__(
        self, *args: object, status: int | None = 0, env: dict[str, str] | None = None, **options: Any
    ) -> Result:
        """Runs a command and demands `status`, or with None any exit but a crash. Options go to subprocess.run."""
        command = [str(self.binary), *map(str, args)]
        done = subprocess.run(
            command, env=self.env | (env or {}), capture_output=True, timeout=TIMEOUT_S, check=False, **options
        )
        result = Result(done.returncode, done.stdout, done.stderr)
        story = f"contrail {' '.join(command[1:])} exited with {result.status}:\n{result.stderr}"
        assert result.status >= 0 and status in (None, result.status), story
        assert not SANITIZER_REPORT.search(result.stderr), story
        return result

    def report(self, path: Path, view: str = "summary", *args: object) -> Any:
        """A view's whole JSON document."""
        return self("report", path, "--view", view, "--format", "json", *args).json()

    def query(self, path: Path, sql: str, *args: object) -> list[Row]:
        """The rows, as dictionaries."""
        return list(self("query", path, sql, "--format", "json", *args).json()["rows"])

    def rows(self, path: Path, sql: str, *args: object) -> list[tuple[Any, ...]]:
        """The rows, as tuples."""
        return [tuple(row.values()) for row in self.query(path, sql, *args)]

    def value(self, path: Path, sql: str, *args: object) -> Any:
        """The answer to a query of one row and one column."""
        ((value,),) = self.rows(path, sql, *args)
        return value

    def serve(self, *args: object, port: int | None = 0, env: dict[str, str] | None = None) -> Server:
        """Starts a server, which `close` stops. With `port=None` no --port is passed."""
        command = [str(self.binary), "serve", *map(str, args), *([] if port is None else ["--port", str(port)])]
        self._servers.append(Server(command, self.env | (env or {})))
        return self._servers[-1]

    def close(self) -> None:
        if self._servers:
            with self._servers.pop():
                self.close()
