"""Traces that the recorder wrote: the first release's, and Contrail's own."""

import os
import signal
import subprocess

import pytest

from tests.support.paths import FIXTURES
from tests.support.recorded import FIRST_FORMAT, check_recorded, recorded_scopes
from tests.support.xspace import US, write_run

TRACE = FIXTURES / "jax_cpu"


def names_in(contrail, logdir):
    return {name for (name,) in contrail.rows(logdir, "SELECT name FROM event_names")}


def test_the_first_format_still_opens(contrail):
    check_recorded(contrail, FIRST_FORMAT)


def test_only_the_recorders_files_are_known_as_its(contrail):
    assert [contrail.value(path, "SELECT is_recorded FROM hosts") for path in (FIRST_FORMAT, TRACE)] == [1, 0]


def test_the_summary_has_the_longest_scopes_and_advice_is_for_c(contrail, logdir):
    write_run(logdir, recorded_scopes(in_step=False))
    summary = contrail("report", logdir).stdout
    assert summary.index("train_step") < summary.index("send:log") < summary.index("contrail_begin_step")
    for view in ("summary", "steps", "ops", "kernels", "input"):
        for path in (logdir, FIRST_FORMAT):
            assert "jax" not in contrail("report", path, "--view", view).stdout.lower()


def test_a_scope_is_work_even_if_named_like_a_step(contrail, logdir):
    write_run(logdir, recorded_scopes(in_step=True))
    assert contrail.rows(logdir, "SELECT dur_ps, host_ps FROM steps") == [(100 * US, 80 * US)]


def test_a_self_profile_has_every_stage_and_changes_no_answer(contrail, logdir):
    profiled = contrail("--self_profile", logdir, "report", TRACE)
    assert profiled.stdout == contrail("report", TRACE).stdout
    (path,) = logdir.glob("plugins/profile/*/*")
    assert str(path) in profiled.stderr
    stages = {"find runs", "build index", "read_block", "group steps", "build view", "sql", "write report"}
    assert stages <= names_in(contrail, logdir)
    assert contrail.rows(logdir, "SELECT name FROM events WHERE thread = 'main' AND depth = 0") == [("report",)]
    assert contrail.rows(logdir, "SELECT * FROM args WHERE key = 'unfinished'") == []
    assert contrail.rows(logdir, "SELECT * FROM import_issues") == []


def test_it_is_a_flag_of_each_command_and_keeps_a_failure(contrail, logdir):
    contrail(f"--self-profile={logdir}", "runs", TRACE)
    contrail("query", TRACE, "SELECT nothing", "--self_profile", logdir, status=1)
    assert len(list(logdir.glob("plugins/profile/*/*.xplane.pb"))) == 2
    assert contrail.rows(logdir, "SELECT value FROM args WHERE key = 'statement'") == [("SELECT nothing",)]


@pytest.mark.parametrize("words", [["--self_profile"], ["--self_profile", "runs"], ["--self_profile=", "runs", TRACE]])
def test_a_folder_and_a_command_are_needed(contrail, words):
    assert "--self_profile" in contrail(*words, status=2).stderr


def test_a_folder_that_cannot_be_written_fails_the_command(contrail, logdir):
    (logdir / "plugins").touch()
    early = contrail("--self_profile", logdir / "plugins/below", "runs", TRACE, status=1)
    assert "Not a directory" in early.stderr
    assert not early.stdout
    late = contrail("--self_profile", logdir, "runs", TRACE, status=1)
    assert "Not a directory" in late.stderr
    assert "jax_cpu" in late.stdout


def test_a_server_saves_its_requests_when_a_signal_stops_it(contrail, logdir):
    with contrail.serve(TRACE, "--self_profile", logdir) as server:
        server.data("jax_cpu", "overview_page", host="host0", token="secret")
    asked = "SELECT key, value FROM args JOIN events ON id = event_id WHERE name = 'answer request'"
    assert dict(contrail.rows(logdir, asked)) == {
        "path": "/data/plugin/profile/data",
        "run": "jax_cpu",
        "tag": "overview_page",
        "host": "host0",
    }
    assert {"serve", "request", "build index"} <= names_in(contrail, logdir)


def test_an_interrupted_command_saves_what_it_was_doing(contrail, logdir):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n"
    command = [contrail.binary, "query", TRACE, endless, "--format=csv", "--self_profile", logdir]
    with subprocess.Popen(command, env=contrail.env, stdout=subprocess.PIPE) as process:
        assert os.read(process.stdout.fileno(), 1)
        process.terminate()
        assert process.wait(300) == -signal.SIGTERM
    unfinished = "SELECT name FROM args JOIN events ON id = event_id WHERE key = 'unfinished' ORDER BY depth"
    assert contrail.rows(logdir, unfinished) == [("query",), ("sql",)]
