"""Waiting, with a deadline, for what another process does."""

import os
import re
import time
from pathlib import Path

from tests.support.contrail import TIMEOUT_S


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def wait_until_queued(pid, lock):
    """Returns once the process is blocked on `lock`, an open file on which the caller holds a `flock`."""
    waiting = rf"-> FLOCK .* {pid} \S+:{os.fstat(lock.fileno()).st_ino} "
    wait_until(lambda: re.search(waiting, Path("/proc/locks").read_text()))
