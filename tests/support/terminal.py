"""Runs the binary as a person at a terminal would."""

import contextlib
import os
import pty
import subprocess
import termios


def run_in_terminal(contrail, *args, columns=100, meanwhile=lambda pid: None):
    """Returns what stdout and stderr together put on the screen. `meanwhile` is given the id of the running process."""
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, columns))
    shown = b""
    with subprocess.Popen(
        [contrail.binary, *map(str, args)], env=contrail.env, stdout=terminal, stderr=terminal
    ) as run:
        os.close(terminal)
        try:
            meanwhile(run.pid)
            with contextlib.suppress(OSError):  # Linux reports the end of a terminal as an error.
                while data := os.read(screen, 65536):
                    shown += data
        except BaseException:
            run.kill()
            raise
    os.close(screen)
    assert run.returncode == 0, shown
    return shown.decode().replace("\r\n", "\n")
