"""A running example job, a relay that cuts its connections, and a capture in the background."""

import contextlib
import re
import select
import signal
import socket
import subprocess
import threading
from pathlib import Path

from tests.support.contrail import SANITIZER_REPORT, TIMEOUT_S, Result
from tests.support.paths import BINARY
from tests.support.waiting import wait_until


def captured(logdir):
    """Each run's files, hidden ones too."""
    return {run.name: sorted(file.name for file in run.iterdir()) for run in (logdir / "plugins/profile").iterdir()}


class RecorderJob:
    """examples/job.c, as built beside the binary."""

    def __init__(self):
        command = [BINARY.parent / "examples" / "job", "0"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline())
        self.address, self.host = f"127.0.0.1:{self.port}", f"127.0.0.1_{self.port}"

    def _naps(self):
        return int(
            re.search(r"\bvoluntary_ctxt_switches:\s*(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1]
        )

    def wait_for_steps(self):
        before = self._naps()
        wait_until(lambda: self._naps() > before + 20)

    def close(self):
        self.process.send_signal(signal.SIGCONT)
        self.process.communicate(timeout=TIMEOUT_S)
        assert self.process.returncode == 0


class Relay:
    """Passes connections on to a port, but cuts the first `cuts` once `after_bytes` have come back."""

    def __init__(self, port, cuts, after_bytes):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, args=(port, cuts, after_bytes), daemon=True).start()

    def _accept(self, port, cuts, after_bytes):
        with contextlib.suppress(OSError):
            while True:
                with self._listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as job:
                    self._pass(client, job, after_bytes if cuts > 0 else 1 << 40)
                cuts -= 1

    @staticmethod
    def _pass(client, job, left):
        with contextlib.suppress(ConnectionError):
            while left:
                source = select.select([client, job], [], [])[0][0]
                if not (data := source.recv(min(left, 65536) if source is job else 65536)):
                    return
                (client if source is job else job).sendall(data)
                left -= len(data) if source is job else 0

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()


@contextlib.contextmanager
def in_background(contrail, *args, sigint="default"):
    """The process. Whether it starts with Ctrl-C ignored does not depend on how the tests were started."""
    command = ["env", f"--{sigint}-signal=INT", contrail.binary, *map(str, args)]
    with subprocess.Popen(command, env=contrail.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=TIMEOUT_S)
    result = Result(process.returncode, stdout, stderr)
    assert result.status == status and not SANITIZER_REPORT.search(result.stderr), result.stderr
    return result
