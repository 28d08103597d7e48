"""Restrictions for a child process, to pass as `preexec_fn`."""

import ctypes
import resource

PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH = 24, 1, 2
_libc = ctypes.CDLL(None)


def limited(kind, value):
    return lambda: resource.setrlimit(kind, (value, value))


def obey_permissions():
    """Makes file permissions bind root too. For anyone else the calls fail, and are not needed."""
    for capability in (CAP_DAC_OVERRIDE, CAP_DAC_READ_SEARCH):
        _libc.prctl(PR_CAPBSET_DROP, ctypes.c_ulong(capability), 0, 0, 0)
