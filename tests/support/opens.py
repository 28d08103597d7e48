"""Which files of a folder any process opens, as inotify tells."""

import ctypes
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

IN_OPEN, IN_ISDIR = 0x20, 0x40000000
HEADER = struct.Struct("iIII")


@contextmanager
def opened_in(folder: Path) -> Iterator[set[str]]:
    """The set is filled when the block ends."""
    libc = ctypes.CDLL(None, use_errno=True)
    watcher = libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
    assert watcher >= 0, os.strerror(ctypes.get_errno())
    names: set[str] = set()
    try:
        assert libc.inotify_add_watch(watcher, bytes(folder), IN_OPEN) >= 0, os.strerror(ctypes.get_errno())
        yield names
        with suppress(BlockingIOError):
            while events := os.read(watcher, 1 << 16):
                while events:
                    _, mask, _, size = HEADER.unpack_from(events)
                    if not mask & IN_ISDIR:
                        names.add(os.fsdecode(events[HEADER.size : HEADER.size + size].rstrip(b"\0")))
                    events = events[HEADER.size + size :]
    finally:
        os.close(watcher)
