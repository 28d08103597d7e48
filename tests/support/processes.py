"""Follows a process that is not our child. A pidfd cannot be mistaken for a later process with the same id."""

import os
import select
import signal
from pathlib import Path


class Process:
    def __init__(self, pid):
        self.pid = pid
        self._fd = os.pidfd_open(pid)

    def __del__(self):
        os.close(self._fd)

    def ends_within(self, seconds):
        return bool(select.select([self._fd], [], [], seconds)[0])

    def kill(self):
        signal.pidfd_send_signal(self._fd, signal.SIGKILL)


def children_named(parent_pid, name):
    """The living children of any of the parent's threads."""
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        try:
            head, _, tail = Path("/proc", pid, "stat").read_text(errors="replace").rpartition(") ")
        except OSError:
            continue
        state, parent = tail.split()[:2]
        if head.endswith(f"({name}") and int(parent) == parent_pid and state != "Z":
            found.append(Process(int(pid)))
    return found
