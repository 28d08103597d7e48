"""Flags, help, exit statuses and where output goes."""

import re
import resource
import shlex
import subprocess
import time
from contextlib import ExitStack

import pytest

from tests.support.limits import limited
from tests.support.small_traces import cpu_steps
from tests.support.terminal import run_in_terminal
from tests.support.waiting import holding_up_the_build, wait_until_queued
from tests.support.xspace import write_run

COMMANDS = ("serve", "runs", "report", "query", "index", "cache")
ENDLESS = "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT x FROM n"


@pytest.fixture
def logs(tmp_path):
    return write_run(tmp_path / "logs", cpu_steps("worker0"), cpu_steps("worker1"), run="baseline")


def test_help_lists_the_commands(contrail):
    assert all(f"\n  {command} " in contrail("--help").stdout for command in COMMANDS)
    assert contrail(status=2).stderr == contrail("help").stdout
    assert re.fullmatch(r"contrail \d+\.\d+\.\d+\n", contrail("--version").stdout)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_examples(contrail, command):
    text = contrail(command, "--nonsense", "--help").stdout
    assert f"contrail {command}" in text.partition("Examples:")[2]
    assert "--cache_dir" in text
    assert contrail("help", command).stdout == contrail(command, "-h").stdout == text


@pytest.mark.parametrize("command", ["runs", "report", "query", "cache"])
def test_the_examples_work(contrail, logs, command):
    examples = contrail(command, "--help").stdout.partition("Examples:\n")[2].splitlines()
    assert examples
    for example in examples:
        contrail(*shlex.split(example)[1:], cwd=logs.parent)


def test_flags_take_either_spelling_anywhere(contrail, logs):
    expected = contrail("report", logs, "--all_runs", "--format", "json", "--view", "ops").stdout
    assert contrail("report", "--all-runs", "--format=json", "--view=ops", "--", logs).stdout == expected
    assert contrail("report", "--view=steps", logs, "--all_runs=true", "--format=json", "--view=ops").stdout == expected
    assert contrail("report", logs, "--all_runs=false", "--format=json", "--threads=1").json()["run"] == "baseline"


@pytest.mark.parametrize(
    ("words", "status", "nearest"),
    [
        (["reprot"], 2, "report"),
        (["report", "--veiw=ops"], 2, "--view"),
        (["report", "--allruns"], 2, "--all_runs"),
        (["report", "--host", "worker0"], 2, "--hosts"),
        (["report", "--view", "kernel"], 2, "kernels"),
        (["report", "--format", "jsno"], 2, "json"),
        (["report", "--hosts", "worker0,wroker1"], 1, "worker1"),
        (["report", "--run", "basline"], 1, "baseline"),
    ],
)
def test_a_mistyped_name_gets_the_nearest(contrail, logs, words, status, nearest):
    result = contrail(*words, logs, status=status)
    assert f"did you mean '{nearest}'?" in result.stderr
    assert not result.stdout


def test_a_name_like_no_other_gets_the_list(contrail, logs):
    message = contrail("report", logs, "--view=zzzzzz", status=2).stderr
    assert "did you mean" not in message and "summary, advice, idle, comms, hosts, ops, steps, kernels" in message
    assert "did you mean 'clear'?" in contrail("cache", "claer", status=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--top=-1"],
        ["--top=3x"],
        ["--top"],
        ["--top", "--all_runs"],
        ["--threads=0"],
        ["--steps=5:1"],
        ["--steps=a:b"],
        ["--steps="],
        ["--steps=1:99999999999999999999"],
        ["--all_runs=maybe"],
        ["--all_runs", "--run=baseline"],
        ["surplus"],
    ],
)
def test_wrong_usage_exits_2_before_any_work(contrail, logs, flags):
    assert flags[0].partition("=")[0] in contrail("report", logs, *flags, status=2).stderr
    assert not any(contrail.cache_dir.iterdir())


def test_a_missing_operand_shows_the_usage(contrail, logs):
    assert "contrail query PATH SQL" in contrail("query", logs, status=2).stderr


def test_a_file_gets_what_stdout_would(contrail, logs, tmp_path):
    (tmp_path / "link").symlink_to("out.txt")
    assert contrail("report", logs, "-o", tmp_path / "out.txt").stdout == ""
    assert (tmp_path / "out.txt").read_text() == contrail("report", logs).stdout
    contrail("runs", logs, "-o", tmp_path / "link")
    assert (tmp_path / "out.txt").read_text() == contrail("runs", logs, "-o", "/dev/stdout").stdout


def test_a_files_ending_picks_the_format_unless_one_is_given(contrail, logs, tmp_path):
    for ending, start, command in (
        ("html", "<!", ("report", logs)),
        ("csv", "x\n1", ("query", logs, "SELECT 1 AS x")),
        ("json", "{", ("runs", logs)),
        ("json", "| x", ("query", logs, "SELECT 1 AS x", "--format=md")),
    ):
        contrail(*command, "-o", tmp_path / f"out.{ending}")
        assert (tmp_path / f"out.{ending}").read_text().startswith(start)


def test_a_failure_leaves_the_old_file(contrail, logs, tmp_path):
    out = tmp_path / "out" / "rows.csv"
    assert "cannot write" in contrail("report", logs, "-o", out, status=1).stderr
    out.parent.mkdir()
    out.write_text("old")
    contrail("index", logs)
    full = {"preexec_fn": limited(resource.RLIMIT_FSIZE, 200_000)}
    assert "cannot write" in contrail("query", logs, ENDLESS, "-o", out, status=1, **full).stderr
    assert [(path, path.read_text()) for path in out.parent.iterdir()] == [(out, "old")]


def test_a_failed_write_to_stdout_is_reported(contrail, logs):
    with open("/dev/full", "wb") as full:
        done = subprocess.run([contrail.binary, "report", logs], env=contrail.env, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


@pytest.mark.parametrize("form", ["text", "csv", "json", "md"])
def test_rows_stream_and_a_closed_pipe_ends_quietly(contrail, logs, form):
    command = [contrail.binary, "query", logs, ENDLESS, "--format", form]
    with subprocess.Popen(command, env=contrail.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"1234" in process.stdout.read(100_000)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 0


def test_long_work_shows_progress_on_a_terminal_only(contrail, logs):
    contrail("index", logs)
    part = next(contrail.cache_dir.glob("*/base.sqlite"))

    def hold_up_the_build():
        held = ExitStack()
        lock = held.enter_context(holding_up_the_build(part))

        def release(pid):
            with held:
                wait_until_queued(pid, lock)
                time.sleep(0.4)  # Progress is shown only for work that lasts.

        return release

    assert re.search(r"\rIndexing: +\d+% of", run_in_terminal(contrail, "index", logs, meanwhile=hold_up_the_build()))
    release = hold_up_the_build()
    with subprocess.Popen([contrail.binary, "index", logs], env=contrail.env, stderr=subprocess.PIPE) as process:
        release(process.pid)
        assert process.stderr.read() == b""
