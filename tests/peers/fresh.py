"""Asks XProf's table tools about a fresh copy each time, because it answers from whatever it cached first."""

import shutil
from itertools import count

from tests.support.xspace import run_dir

STATISTICS, VERSION = "op_stats_v2.pb", "cache_version.txt"
_copies = count()


def _copy(peers, files):
    run = f"alone/copy{next(_copies)}"
    folder = run_dir(peers.xprof_logdir, run)
    for path in files:
        shutil.copyfile(path, folder / path.name)
    return run, folder


def host_of(path):
    return path.name.removesuffix(".xplane.pb")


def ask_xprof(peers, files, tag, route="data", **query):
    """XProf's response about one file, or about several as ALL_HOSTS.

    It merges hosts without its worker, which listens on every interface, if it finds each host's statistics saved. So
    it is first asked about each host alone, and what it saves then is put beside that host's file.
    """
    run, folder = _copy(peers, files)
    for path in files if len(files) > 1 else []:
        alone, saved = _copy(peers, [path])
        peers.xprof.data(alone, tag, host=host_of(path))
        shutil.copyfile(saved / f"ALL_HOSTS.{STATISTICS}", folder / f"{host_of(path)}.{STATISTICS}")
        shutil.copyfile(saved / VERSION, folder / VERSION)
        shutil.rmtree(saved)
    host = "ALL_HOSTS" if len(files) > 1 else host_of(files[0])
    response = peers.xprof.plugin(route, run=run, tag=tag, host=host, **query)
    shutil.rmtree(folder)
    return response
