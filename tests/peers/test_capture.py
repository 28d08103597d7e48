"""Captures from the real profiler servers of JAX and TensorFlow. The jobs are the examples of docs/capture.md."""

import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.live import captured, finish, in_background
from tests.support.paths import ROOT
from tests.support.peers import free_port, stop, venv_program
from tests.support.waiting import wait_until

ONCE = "--num_tracing_attempts=1"
PATIENTLY = ("--duration_ms=500", "--num_tracing_attempts=20")


def example(heading):
    text = (ROOT / "docs/capture.md").read_text()
    return re.search(rf"^## {heading}\n.*?```python\n(.*?)```", text, re.S | re.M)[1]


class Job:
    """It counts its steps in a file, and runs none while another file exists."""

    def __init__(self, heading, folder):
        port = free_port()
        self.address, self.host = f"127.0.0.1:{port}", f"127.0.0.1_{port}"
        self._steps, self._pause, self._paused = folder / "steps", folder / "pause", folder / "paused"
        self._steps.touch()
        code = "import os, time\n" + example(heading).replace("9999", str(port))
        code += "    with open('steps', 'a') as steps: steps.write('.')\n    time.sleep(0.01)\n"
        code += "    while os.path.exists('pause'): open('paused', 'w').close(); time.sleep(0.01)\n"
        self.process = subprocess.Popen([venv_program(heading.lower(), "python"), "-c", code], cwd=folder)

    def wait_for_steps(self, count=5):
        before = self._steps.stat().st_size
        wait_until(lambda: self.process.poll() is not None or self._steps.stat().st_size >= before + count)
        assert self.process.poll() is None

    @contextlib.contextmanager
    def idle(self):
        self._pause.touch()
        try:
            wait_until(self._paused.exists)
            yield
        finally:
            self._pause.unlink()


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    with contextlib.ExitStack() as stack:
        started = {}
        for heading in ("JAX", "TensorFlow"):
            started[heading] = Job(heading, tmp_path_factory.mktemp(heading))
            stack.callback(stop, started[heading].process)
        for job in started.values():
            job.wait_for_steps()
        yield started


@pytest.fixture(params=["JAX", "TensorFlow"])
def job(request, jobs):
    return jobs[request.param]


def words(address, logdir, *flags):
    return ("capture", "--service_addr", address, "--logdir", logdir, *flags)


def test_one_command_ends_with_the_summary(contrail, logdir, job):
    result = contrail(*words(job.address, "logs", *PATIENTLY), cwd=logdir)
    assert list(captured(logdir / "logs").values()) == [[f"{job.host}.xplane.pb"]]
    assert result.stdout == contrail("report", logdir / "logs").stdout
    summary = contrail.report(logdir)
    assert summary["step_count"] > 0 and re.search("dot|MatMul", str(summary["top_ops"]))


def test_two_jobs_are_the_workers_of_one_run(contrail, logdir, jobs):
    first, second = jobs.values()
    contrail(*words(first.address, logdir, "--workers_list", second.address, "--delay_ms=1000"))
    hosts = contrail.rows(logdir, "SELECT host, clock_offset_ps, event_count FROM hosts")
    assert {host for host, _, count in hosts if count} == {first.host, second.host}
    assert abs(hosts[0][1] - hosts[1][1]) < 1e12


def test_the_python_tracer_is_off_unless_asked_for(contrail, logdir, job):
    for level in (0, 1):
        contrail(*words(job.address, logdir / str(level), *PATIENTLY, f"--python_tracer_level={level}"))
        assert contrail.value(logdir / str(level), "SELECT count(*) > 0 FROM events WHERE name GLOB '$*'") == level


def test_a_second_capture_is_told_busy_and_ctrl_c_keeps_the_first(contrail, logdir, job):
    command = words(job.address, logdir, "--duration_ms=3600000", ONCE)
    with in_background(contrail, *command) as one, in_background(contrail, *command) as two:
        wait_until(lambda: one.poll() is not None or two.poll() is not None)
        refused, running = (one, two) if one.poll() is not None else (two, one)
        assert f"{job.address}: busy: " in finish(refused, 1).stderr
        job.wait_for_steps(20)
        running.send_signal(signal.SIGINT)
        finish(running)
    assert len(captured(logdir)) == 1 and contrail.report(logdir)["step_count"] > 0


def test_an_idle_job_leaves_no_run(contrail, logdir, job):
    with job.idle():
        result = contrail(*words(job.address, logdir, "--duration_ms=100"), status=1)
    assert f"after 3 attempts: {job.address}: idle" in result.stderr and captured(logdir) == {}


def test_a_path_that_is_another_folder_for_the_job(contrail, logdir, jobs):
    """/proc/self/cwd is each process's own folder, as one path is on two machines."""
    jax, tensorflow = jobs.values()
    contrail(*words(jax.address, "/proc/self/cwd/far", *PATIENTLY), cwd=logdir)
    assert len(captured(logdir / "far")) == 1
    result = contrail(*words(tensorflow.address, "/proc/self/cwd/far", *PATIENTLY), cwd=logdir, status=1)
    path = re.search(r"on the job's own disk, at (\S+);", result.stderr)[1]
    assert contrail.report(Path(path.replace("self", str(tensorflow.process.pid), 1)))["step_count"] > 0

    Path(f"/proc/{tensorflow.process.pid}/cwd/blocked").touch()
    result = contrail(*words(tensorflow.address, "/proc/self/cwd/blocked", *PATIENTLY), cwd=logdir, status=1)
    assert "the job writes its trace itself, and cannot" in result.stderr


def test_the_route_captures_too(contrail, logdir, job):
    server = contrail.serve(logdir)
    run = server.plugin("capture_profile", service_addr=job.address, duration=500, num_retry=20).json()["run"]
    assert server.get("/api/runs").json()["runs"][0]["hosts"] == [job.host] and server.data(run, "overview_page")


def test_neither_offers_monitoring(contrail, job):
    assert "only TPUs offer" in contrail("monitor", "--service_addr", job.address, status=1).stderr


def test_the_pytorch_example_gives_a_profile(contrail, logdir):
    subprocess.run([venv_program("torch", "python"), "-c", example("PyTorch")], cwd=logdir, check=True)
    assert contrail.report(logdir / "logs")["step_count"] == 5
