"""A private `contrail serve`, started on first need and again whenever it has died.

The server's standard input is a pipe that only this process holds, and the server exits when that closes. So it ends
with this process however that ends, although TensorBoard gives a plugin no chance to clean up.
"""

import contextlib
import logging
import os
import re
import secrets
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from http.client import HTTPConnection, HTTPException, HTTPResponse
from importlib import metadata

DISTRIBUTION = "contrail-profiler"
LOOPBACK = "127.0.0.1"
URL_LINE = re.compile(rf"http://{re.escape(LOOPBACK)}:(\d+)/")
# A dying process closes its sockets a moment before it can be waited for.
DYING_S = 1.0
NO_LOGDIR = (
    "Contrail does not read --logdir_spec. Put a symbolic link to each of its folders in one folder, and give"
    " TensorBoard that as --logdir."
)

logger = logging.getLogger("contrail")


class BackendError(Exception):
    """The server cannot be started, or gave no answer. The message is for the user."""


def find_binary() -> str:
    """$CONTRAIL_BINARY, else the one installed with this package, whose folder need not be on PATH."""
    if chosen := os.environ.get("CONTRAIL_BINARY"):
        return chosen
    with contextlib.suppress(metadata.PackageNotFoundError):
        for file in metadata.files(DISTRIBUTION) or ():
            if file.parts[-2:] == ("bin", "contrail") and os.path.isfile(path := str(file.locate())):
                return path
    if found := shutil.which("contrail"):
        return found
    raise BackendError(f"The contrail program is missing: install {DISTRIBUTION} again, or set CONTRAIL_BINARY.")


class Server:
    """One process, with a port and a token of its own."""

    def __init__(self, logdir: str, flags: Sequence[str] = ()) -> None:
        self._token = secrets.token_hex(16)
        # With SSH_* set the server advises a tunnel to its port, which is of no use to anyone here.
        env = {name: value for name, value in os.environ.items() if not name.startswith("SSH_")}
        arguments = ["serve", f"--logdir={logdir}", f"--host={LOOPBACK}", "--port=0", "--until_eof", *flags]
        try:
            self._process = subprocess.Popen(
                [find_binary(), *arguments],
                env=env | {"CONTRAIL_TOKEN": self._token},  # Other users can read a command line, but not this.
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                start_new_session=True,  # The terminal's Ctrl-C is for TensorBoard.
            )
        except OSError as error:
            raise BackendError(f"Contrail could not start: {error}") from error
        self.pid = self._process.pid
        lines = self._output()
        self.port = self._read_port(lines)
        threading.Thread(target=self._relay, args=(lines,), name="contrail-log", daemon=True).start()

    def _output(self) -> Iterator[str]:
        assert self._process.stdout
        with self._process.stdout as output:
            yield from map(str.rstrip, output)

    def _read_port(self, lines: Iterator[str]) -> int:
        said = []
        for line in lines:
            if url := URL_LINE.match(line):
                return int(url[1])
            said.append(line)
        status = self.stop()
        raise BackendError("Contrail could not start: " + ("\n".join(said) or f"it exited with status {status}"))

    def _relay(self, lines: Iterator[str]) -> None:
        for line in lines:
            logger.warning("%s", line)
        if status := self._process.wait():
            logger.warning("Contrail's server ended with status %d; the next request starts another.", status)

    def has_ended(self, within_s: float = 0) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(within_s)
        return self._process.returncode is not None

    def stop(self) -> int:
        assert self._process.stdin
        self._process.stdin.close()
        return self._process.wait()

    def send(self, method: str, target: str, headers: Mapping[str, str]) -> HTTPResponse:
        # No timeout: the first answer about a large trace waits for its index, and a capture lasts as long as asked.
        connection = HTTPConnection(LOOPBACK, self.port)
        own = {"Authorization": f"Bearer {self._token}", "Connection": "close"}
        try:
            connection.request(method, target, headers={**headers, **own})
            return connection.getresponse()
        except BaseException:
            connection.close()
            raise


class Backend:
    """Keeps a server of one logdir running. Safe from any thread."""

    def __init__(self, logdir: str, flags: Sequence[str] = ()) -> None:
        self._logdir = os.path.expanduser(logdir)
        self._flags = flags
        self._lock = threading.Lock()
        self._server: Server | None = None

    def server(self) -> Server:
        """The running server, which is started now if there is none."""
        if not self._logdir:
            raise BackendError(NO_LOGDIR)
        with self._lock:
            if self._server and self._server.has_ended():
                self._server.stop()
                self._server = None
            if not self._server:
                self._server = Server(self._logdir, self._flags)
            return self._server

    def request(self, method: str, target: str, headers: Mapping[str, str], *, retry: bool = True) -> HTTPResponse:
        """An answer with its body unread, for the caller to close. If the server dies first, a new one is asked."""
        server = self.server()
        try:
            return server.send(method, target, headers)
        except (OSError, HTTPException) as error:
            if retry and server.has_ended(DYING_S):
                return self.request(method, target, headers, retry=False)
            raise BackendError(f"Contrail's server gave no answer: {error}") from error

    def close(self) -> None:
        with self._lock:
            if self._server:
                self._server.stop()
                self._server = None
