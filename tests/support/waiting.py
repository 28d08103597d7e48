"""Waiting, with a deadline, for what another process does, and making it wait."""

import fcntl
import os
import re
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

PATIENCE_S = 120


def wait_until(condition, describe=str):
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.005)


def wait_until_queued(pid, lock):
    """Returns once the child process is blocked on `lock`, an open file on which the caller holds a `flock`."""
    waiting = rf"-> FLOCK .* {pid} \S+:{os.fstat(lock.fileno()).st_ino} "

    def is_queued():
        assert not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT), "it did not wait"
        return re.search(waiting, Path("/proc/locks").read_text())

    wait_until(is_queued)


@contextmanager
def holding_up_the_build(part):
    """Removes a part of an index and takes the locks that a process holds while it builds one. Yields the lock."""
    with ExitStack() as held:
        shelf = os.open(part.parent, os.O_RDONLY)
        held.callback(os.close, shelf)
        fcntl.flock(shelf, fcntl.LOCK_SH)
        part.unlink()
        lock = held.enter_context(part.with_name("lock").open())
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock
