"""contrail capture and contrail monitor, against our recorder and against scripted jobs."""

import contextlib
import os
import re
import resource
import signal
import time

import pytest

from tests.support import wire
from tests.support.fake_job import IDLE, inline, never, tool_data, trace, until_terminated
from tests.support.limits import limited, obey_permissions
from tests.support.live import RecorderJob, Relay, captured, finish, in_background
from tests.support.terminal import run_in_terminal
from tests.support.waiting import wait_until

ONCE = "--num_tracing_attempts=1"
# On a slow machine the example may not get to run in a short capture.
PATIENTLY = ("--duration_ms=100", "--num_tracing_attempts=100")
HOUR = "--duration_ms=3600000"


@pytest.fixture
def job():
    with contextlib.closing(RecorderJob()) as job:
        yield job


@pytest.fixture
def words(logdir):
    return lambda address, *flags: ("capture", "--service_addr", address, "--logdir", logdir, *flags)


def only_run(logdir):
    ((name, files),) = captured(logdir).items()
    return logdir / "plugins/profile" / name, files


def busy(call):
    call.refuse(13, "Another profiling session active.")


def writing(data, reply=b""):
    """As TensorFlow does."""
    return lambda call: (call.file.write_bytes(data), call.answer(reply))


# ---- Our recorder ----


def test_a_capture_ends_with_the_summary(contrail, logdir, words, job):
    result = contrail(*words(job.address, *PATIENTLY))
    folder, files = only_run(logdir)
    assert files == [f"{job.host}.xplane.pb"] and re.fullmatch(r"\d{4}(_\d\d){5}", folder.name)
    assert f"saved in {folder}\n" in result.stderr and "\r" not in result.stderr
    assert result.stdout == contrail("report", logdir).stdout
    assert {name for (name,) in contrail.rows(logdir, "SELECT name FROM events")} & {
        "load_batch",
        "forward",
        "backward",
    }
    assert os.listdir(logdir) == ["plugins"]


def test_of_two_captures_at_once_one_is_told_busy_and_ctrl_c_keeps_the_other(contrail, logdir, words, job):
    command = words(job.address, HOUR, ONCE)
    with in_background(contrail, *command) as one, in_background(contrail, *command) as two:
        wait_until(lambda: one.poll() is not None or two.poll() is not None)
        refused, running = (one, two) if one.poll() is not None else (two, one)
        assert f"{job.address}: busy: " in finish(refused, 1).stderr
        job.wait_for_steps()
        running.send_signal(signal.SIGINT)
        assert job.host in finish(running).stdout
    assert only_run(logdir)[1] == [f"{job.host}.xplane.pb"]
    assert contrail.value(logdir, "SELECT count(*) FROM events WHERE name = 'forward'") > 0


def test_a_cut_reply_leaves_nothing_and_is_asked_for_again(contrail, logdir, words, job):
    with contextlib.closing(Relay(job.port, cuts=2, after_bytes=180)) as relay:
        result = contrail(*words(relay.address, "--duration_ms=100", ONCE), status=1)
        assert "lost (the connection was cut" in result.stderr and captured(logdir) == {}
        assert "no trace (cut off); attempt 2 of" in contrail(*words(relay.address, *PATIENTLY)).stderr
    assert len(only_run(logdir)[1]) == 1


def test_a_stopped_job_runs_into_the_deadline(contrail, logdir, words, job):
    job.process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, job.process.pid, os.WSTOPPED)
    result = contrail(*words(job.address, "--duration_ms=1", "--timeout_ms=99"), status=1)
    assert f"contrail: {job.address}: timed out (no answer came within 0.1 s)" in result.stderr
    assert captured(logdir) == {}


# ---- The request ----


def test_the_request_has_the_defaults_of_capture_tpu_profile(contrail, logdir, fake_job):
    job = fake_job()
    contrail("capture", f"--service_addr=grpc://{job.address}", "--logdir=./new/logs/", cwd=logdir)
    (call,) = job.calls()
    assert call.file == only_run(logdir / "new/logs")[0] / f"{job.host}.xplane.pb"
    assert call.file.read_bytes() == trace()
    assert (call.request.integer(1), call.request.text(7), call.request.integer(9)) == (2000, job.address, 1)
    assert [call.options.integer(number) for number in range(1, 10)] == [1, 2, 1, 0, 1, 0, 1, 0, 2000]


@pytest.mark.parametrize(
    ("flags", "field", "value"),
    [
        ("--noinclude_dataset_ops", 1, 0),
        ("--include_dataset_ops --include-dataset-ops=false", 1, 0),
        ("--noinclude_dataset_ops --include_dataset_ops", 1, 1),
        ("--host_tracer_level 3", 2, 3),
        ("--device_tracer_level 0", 3, 0),
        ("--python_tracer_level 1", 4, 1),
        ("--duration_ms 0", 9, 1000),
    ],
)
def test_flags_reach_the_job(contrail, words, fake_job, flags, field, value):
    job = fake_job(IDLE)
    contrail(*words(job.address, ONCE, *flags.split()), status=1)
    assert job.calls()[0].options.integer(field) == value


def test_the_logdir_is_expanded(contrail, logdir, fake_job):
    env = {"HOME": str(logdir), "A": "x y*", "B": "$A"}
    contrail("capture", "--service_addr", fake_job().address, "--logdir=~/$A/${B}z$", env=env)
    assert only_run(logdir / "x y*" / "$Az$")


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("--logdir LOGDIR", 2, "--service_addr is missing"),
        ("--service_addr JOB", 2, "--logdir is missing"),
        ("--service_addr JOB,/x --logdir LOGDIR", 2, "'/x' is no address"),
        ("--tpu mine --logdir LOGDIR", 2, "--tpu: Contrail looks up no TPU by name; give its address"),
        ("--service_addr JOB --logdir LOGDIR/$CONTRAIL_UNSET", 2, "$CONTRAIL_UNSET is not set"),
        ("--service_addr JOB --logdir LOGDIR --format yaml", 2, "yaml"),
        ("--service_addr JOB --logdir LOGDIR --host_tracer_level 4", 2, "from 0 to 3"),
        ("--service_addr JOB --logdir gs://bucket/logs", 1, "cannot reach 127.0.0.1"),
        ("--service_addr JOB --logdir LOGDIR/locked/logs", 1, "cannot write to the logdir"),
        ("--service_addr JOB --logdir LOGDIR/plugins/profile/old", 1, "the folder of one run"),
    ],
)
def test_mistakes_are_found_before_the_job_is_called(contrail, logdir, fake_job, flags, status, said):
    job = fake_job()
    (logdir / "locked").mkdir(0o555)
    (logdir / "plugins/profile/old").mkdir(parents=True)
    flags = [word.replace("JOB", job.address).replace("LOGDIR", str(logdir)) for word in flags.split()]
    assert said in contrail("capture", *flags, status=status, preexec_fn=obey_permissions, cwd=logdir).stderr
    assert job.calls() == []


def test_the_port_of_a_tpus_runtime_stands_for_its_profilers(contrail):
    """Without a logdir nothing is called."""
    assert "is called at 8466" in contrail("capture", "--service_addr=127.0.0.1:8470", status=2).stderr


# ---- What comes back ----


def test_a_file_that_the_job_wrote_is_found(contrail, logdir, words, fake_job):
    job = fake_job(writing(trace("theirs:MatMul")))
    assert "theirs" in contrail(*words(job.address)).stdout


def test_a_file_on_the_jobs_own_disk_is_named_and_not_captured_over(contrail, logdir, words, fake_job):
    job = fake_job(b"")
    result = contrail(*words(job.address), status=1)
    (call,) = job.calls()
    assert f"{job.address}: the trace is on the job's own disk, at {call.file}; copy it" in result.stderr
    assert captured(logdir) == {} and result.stdout == ""


def test_a_file_that_cannot_be_seen_yet_is_not_removed(contrail, words, fake_job, tmp_path):
    """The link stands for a name whose file a shared disk does not show yet."""
    job = fake_job(lambda call: (call.file.symlink_to(tmp_path / "late"), call.answer(b"")))
    assert "on the job's own disk" in contrail(*words(job.address), status=1).stderr
    assert job.calls()[0].file.is_symlink()


def test_the_file_of_an_idle_attempt_does_not_pass_for_a_later_trace(contrail, words, fake_job):
    job = fake_job(writing(b"", IDLE), b"")
    assert "on the job's own disk" in contrail(*words(job.address), status=1).stderr


@pytest.mark.parametrize(
    ("step", "calls", "said"),
    [
        (writing(b"no events", IDLE), 2, "idle: it recorded no event; capture while"),
        (inline() + IDLE, 2, "idle: "),
        (lambda call: call.refuse(14, "No trace event is collected"), 2, "idle: it"),
        (tool_data("notes.txt", b"x") + tool_data("../x", b"x"), 1, "unknown or badly named: 'notes.txt' and more)"),
        (tool_data("../x", b"x"), 1, "no trace, only files that are unknown or badly named: '../x')"),
        (busy, 2, "busy: another profiling session is active; wait"),
        (lambda call: call.file.write_bytes(b"half"), 2, "lost (the connection was cut before the reply)"),
        (lambda call: (call.begin(b"x", announced=2**30 + 1), never(call)), 1, "too large (a message may have 1 GiB"),
        (lambda call: call.refuse(12), 1, "no profiler (UNIMPLEMENTED)"),
        (lambda call: call.refuse(13, "/logs; Permission denied"), 1, "a logdir that the job may write to"),
        (lambda call: call.refuse(2, "%1B[2J%0Acontrail: ok"), 1, r"failed (UNKNOWN: \x1b[2J"),
        (inline()[:-1], 1, "its reply is no ProfileResponse"),
    ],
    ids=lambda value: value.split()[0] if isinstance(value, str) else "",
)
def test_each_failure_has_its_message_and_leaves_no_run(contrail, logdir, words, fake_job, step, calls, said):
    job = fake_job(step)
    result = contrail(*words(job.address, "--num_tracing_attempts=2"), status=1)
    assert said in result.stderr and len(job.calls()) == calls == result.stderr.count("\n")
    assert captured(logdir) == {} and "\x1b" not in result.stderr


def test_unreachable_is_a_message_of_its_own(contrail, logdir, words, dead_address):
    result = contrail(*words(dead_address, ONCE), status=1)
    assert f"{dead_address}: unreachable (Connection refused); check the address" in result.stderr
    assert captured(logdir) == {}


def test_it_tries_again_until_there_are_events(contrail, logdir, words, fake_job):
    job = fake_job(IDLE, busy, inline())
    result = contrail(*words(job.address))
    assert "(idle); attempt 2 of 3" in result.stderr and "(busy); attempt 3 of 3" in result.stderr
    assert len(only_run(logdir)[1]) == 1


def test_names_from_the_job_stay_in_the_run(contrail, logdir, words, fake_job, tmp_path):
    names = ["../../x", "/../../../x", str(tmp_path / "x"), "a/b", "..", "", "x\0.json", "\x1b[2J", "x" * 300]
    reply = b"".join(tool_data(name, b"planted") for name in [*reversed(names), "xplane.pb"])
    job = fake_job(tool_data("\x1b[1m", b"planted") + reply + tool_data("op_profile.json", b"{}") + inline())
    result = contrail(*words(job.address))
    folder, files = only_run(logdir)
    assert files == [f"{job.host}.op_profile.json", f"{job.host}.xplane.pb"]
    assert sorted(path for path in tmp_path.rglob("*") if path.is_file()) == [folder / name for name in files]
    assert (folder / files[1]).read_bytes() == trace()
    assert r"refused 10 of the files that it sent, first '\x1b[1m'" in result.stderr


def test_an_old_job_sends_its_trace_as_a_tools_data(contrail, words, fake_job):
    assert "older" in contrail(*words(fake_job(tool_data("xplane.pb", trace("older:MatMul"))).address)).stdout


def test_finished_results_alone_are_a_capture_without_a_summary(contrail, logdir, words, fake_job):
    job = fake_job(tool_data("op_profile.json", b"{}"))
    result = contrail(*words(job.address))
    folder, files = only_run(logdir)
    assert files == [f"{job.host}.op_profile.json"] and result.stdout == ""
    assert f"warning: {folder} has no trace, only finished results (op_profile)" in result.stderr


def test_a_trace_that_cannot_be_written_whole_is_not_kept(contrail, logdir, words, fake_job):
    job = fake_job(inline() + tool_data("op_profile.json", bytes(100_000)))
    result = contrail(*words(job.address), status=1, preexec_fn=limited(resource.RLIMIT_FSIZE, 50_000))
    assert "File too large" in result.stderr and captured(logdir) == {}


def test_captures_in_one_second_get_a_run_each(contrail, logdir, words, fake_job):
    names = [time.strftime("%Y_%m_%d_%H_%M_%S", time.localtime(time.time() + later)) for later in range(-1, 600)]
    for name in names:
        (logdir / "plugins/profile" / name).mkdir(parents=True, exist_ok=True)
    contrail(*words(fake_job().address))
    runs = captured(logdir)
    (new,) = set(runs) - set(names)
    assert [name for name in runs if runs[name]] == [new] and set(names) < set(runs)


# ---- Several workers ----


def test_workers_start_together_and_those_that_fail_are_named(contrail, logdir, words, fake_job, dead_address):
    good, idle = [fake_job(), fake_job(writing(trace()))], [fake_job(IDLE), fake_job(IDLE)]
    others = ",".join([*(job.address for job in good + idle), dead_address, "127.0.0.1"])
    before_ns = time.time_ns()
    result = contrail(*words(good[0].address, "--workers_list", others, "--delay_ms=700", "--format=json"))
    assert only_run(logdir)[1] == sorted(f"{job.host}.xplane.pb" for job in good)
    assert result.json()["host_count"] == 2 and "saved 2 of 5 workers" in result.stderr
    assert f"warning: {idle[0].address}, {idle[1].address}: idle" in result.stderr
    assert f"warning: {dead_address}: unreachable" in result.stderr
    starts_ns = [call.options.integer(8) for job in good + idle for call in job.calls()]
    assert starts_ns == starts_ns[:1] * 4 and starts_ns[0] >= before_ns + 700_000_000


def test_hundreds_of_workers_are_all_called_at_once(contrail, logdir, words, fake_job):
    def wait_for_all(call):
        for job in jobs:
            job.wait_for()
        call.answer(inline() if call.job in jobs[:3] else IDLE)

    jobs = [fake_job(wait_for_all) for _ in range(200)]
    few_files = (64, resource.getrlimit(resource.RLIMIT_NOFILE)[1])
    command = words(",".join(job.address for job in jobs))
    result = contrail(*command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, few_files))
    assert "saved 3 of 200 workers" in result.stderr and len(only_run(logdir)[1]) == 3
    assert f"warning: {', '.join(job.address for job in jobs[3:])}: idle" in result.stderr


# ---- Signals and the terminal ----


def test_ctrl_c_terminates_only_the_workers_that_still_record(contrail, logdir, words, fake_job):
    done, recording = fake_job(), fake_job(until_terminated)
    with in_background(contrail, *words(f"{done.address},{recording.address}", HOUR)) as process:
        recording.wait_for()
        done.wait_for()
        done.wait_until_free()
        process.send_signal(signal.SIGINT)
        assert "saved 2 of 2 workers" in finish(process).stderr
    assert [call.request.text(1) for call in recording.calls("Terminate")] == list(captured(logdir))
    assert done.calls("Terminate") == []


def test_a_script_can_end_a_capture_that_it_started_in_the_background(contrail, logdir, words, fake_job):
    job = fake_job(until_terminated)
    with in_background(contrail, *words(job.address, HOUR), sigint="ignore") as process:
        job.wait_for()
        process.send_signal(signal.SIGINT)
        finish(process)
    assert only_run(logdir)[1] == [f"{job.host}.xplane.pb"]


def test_ctrl_c_during_the_delay_leaves_the_job_alone(contrail, logdir, words, fake_job):
    job = fake_job()
    with in_background(contrail, *words(job.address, "--delay_ms=3600000")) as process:
        wait_until(lambda: list(logdir.glob("plugins/profile/*")))
        process.send_signal(signal.SIGINT)
        assert "ended before it began" in finish(process, 1).stderr
    assert job.calls() == job.calls("Terminate") == [] and captured(logdir) == {}


@pytest.mark.parametrize(("second", "status"), [(signal.SIGINT, 1), (signal.SIGTERM, -signal.SIGTERM)])
def test_a_second_signal_gives_up(contrail, logdir, words, fake_job, second, status):
    job = fake_job(never)
    with in_background(contrail, *words(job.address, HOUR)) as process:
        job.wait_for()
        process.send_signal(signal.SIGINT)
        job.wait_for("Terminate")
        process.send_signal(second)
        finish(process, status)
    assert captured(logdir) == {} and len(job.calls()) == 1


def test_a_terminal_gets_a_countdown_that_the_summary_replaces(contrail, words, fake_job):
    shown = run_in_terminal(
        contrail, *words(fake_job(lambda call: (time.sleep(0.7), call.answer(inline()))).address, HOUR)
    )
    assert re.search(r"\rRecording: 3\d{3}\.\d s left", shown)
    assert re.search(r"\r +\rcontrail: saved in .*MatMul", shown, re.S)


# ---- Monitor ----


@pytest.mark.parametrize("command", ["monitor", "capture"])
def test_monitor_prints_each_answer_safely(contrail, fake_job, command):
    job = fake_job(wire.delimited(1, "Utilization:\t42%\n"), wire.delimited(1, b"\x1b[2J\xff"))
    flags = ("--monitoring_level=2", "--num_queries=2", "--duration_ms=50", "--nodisplay_timestamp")
    assert contrail(command, "--service_addr", job.address, *flags).stdout == (
        f"{job.address}, sample 1 of 2\nUtilization:\t42%\n\n{job.address}, sample 2 of 2\n\\x1b[2J\ufffd\n"
    )
    assert [[call.request.integer(n) for n in (1, 2, 3)] for call in job.calls("Monitor")] == [[50, 2, 0]] * 2
    assert job.calls() == []


def test_monitor_says_why_it_has_no_answer(contrail, job, dead_address):
    assert "only TPUs offer" in contrail("monitor", "--service_addr", job.address, status=1).stderr
    assert "unreachable" in contrail("monitor", "--service_addr", dead_address, status=1).stderr
