"""The routes and parameters that concern no tool, against XProf's."""

import pytest

from tests.http.traces import ticks
from tests.support.xspace import run_dir


def test_config(peers):
    assert peers.ours.plugin("config").json() == peers.xprof.plugin("config").json()


@pytest.mark.parametrize("parameter", ["session_path", "run_path"])
def test_runs_and_hosts_of_a_named_folder(peers, parameter):
    for run in ("named/first", "named/second"):
        peers.add(run, ticks("a"), ticks("b"))
    answers = []
    for server, logdir in [(peers.ours, peers.our_logdir), (peers.xprof, peers.xprof_logdir)]:
        session = run_dir(logdir, "named/first")
        query = {parameter: session if parameter == "session_path" else session.parent}
        hosts = server.plugin("hosts", run="first", tag="trace_viewer@", **query).json()
        answers.append((server.plugin("runs", **query).json(), hosts))
    assert answers[0] == answers[1]
    assert "first" in answers[0][0]
