"""The recorder against grpcio and XProf."""

import os
import subprocess
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from tests.support import wire
from tests.support.paths import BINARY
from tests.support.peers import venv_program
from tests.support.recorded import DROPPED, FIRST_FORMAT
from tests.support.xspace import host_file

JOB = BINARY.parent / "examples" / "job"
HOUR_MS = 3_600_000
EMPTY_TRACE, XSPACE = 7, 8
XPROF_CAPTURE = """import sys
from xprof.convert._pywrap_profiler_plugin import trace
trace(sys.argv[1], sys.argv[2], "", True, 500, 3, {"host_tracer_level": 2, "delay_ms": 100})
"""


@pytest.fixture
def port():
    with subprocess.Popen([JOB, "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        yield int(job.stdout.readline())
    assert job.returncode == 0


def call(port, method, request, timeout_s=120):
    script = Path(__file__).with_name("profiler_client.py")
    command = [venv_program("xprof", "python"), "-P", script, str(port), method, str(timeout_s)]
    status, _, reply = subprocess.run(command, input=request, stdout=subprocess.PIPE, check=True).stdout.partition(
        b"\n"
    )
    return status.decode(), reply


def profile(port, root, duration_ms, session="run", emit=False, timeout_s=120):
    options = wire.integer(5, 1) + wire.integer(2, 2) + wire.integer(9, duration_ms)
    names = wire.delimited(5, str(root)) + wire.delimited(6, session) + wire.delimited(7, "worker:1")
    return call(port, "Profile", wire.delimited(4, options) + names + wire.scalar(9, int(emit)), timeout_s)


def fields_of(reply):
    return {number: value for number, _, value in wire.fields(reply)}


def test_grpcio_captures_into_the_reply_or_a_file(contrail, logdir, port):
    root = logdir / "plugins/profile"
    status, reply = profile(port, root, 500, emit=True)
    assert (status, list(fields_of(reply)), list(logdir.iterdir())) == ("OK", [XSPACE], [])
    host_file(logdir, run="sent").write_bytes(fields_of(reply)[XSPACE])
    assert profile(port, root, 500, "written") == ("OK", b"")
    assert os.listdir(root / "written") == ["worker_1.xplane.pb"]
    for run in ("sent", "written"):
        assert contrail.value(logdir, "SELECT count(*) FROM steps WHERE input_ps > 0", "--run", run) > 0


def test_grpcio_is_refused_while_busy_and_terminates(logdir, port):
    with ThreadPoolExecutor() as pool:
        both = [pool.submit(profile, port, logdir, HOUR_MS) for _ in range(2)]
        (loser,), (winner,) = wait(both, return_when=FIRST_COMPLETED)
        assert call(port, "Terminate", wire.delimited(1, "run")) == ("OK", b"")
        assert loser.result() == ("INTERNAL", b"Another profiling session active.")
        assert winner.result() == ("OK", b"")
    assert (logdir / "run/worker_1.xplane.pb").exists()


def test_grpcio_meets_deadlines_refusals_and_empty_traces(logdir, port):
    assert profile(port, logdir, HOUR_MS, "late", timeout_s=0.5)[0] == "DEADLINE_EXCEEDED"
    assert call(port, "Monitor", b"")[0] == "UNIMPLEMENTED"
    assert profile(port, logdir / "root", 1, "../out")[0] == "INVALID_ARGUMENT"
    assert call(port, "Terminate", wire.delimited(1, "overtaken")) == ("OK", b"")
    assert profile(port, logdir, HOUR_MS, "overtaken") == ("OK", wire.integer(EMPTY_TRACE, 1))
    assert os.listdir(logdir) == ["overtaken"]


def check_steps(case):
    ours = case.sql("SELECT name, dur_ps, input_ps, host_ps FROM steps ORDER BY step_id")
    theirs = case.xprof_table("input_pipeline_analyzer")
    ours = ours[1:-1] if len(ours) > 5 else ours  # XProf hides the first and the last of so many.
    assert any(row["input_ps"] for row in ours)
    assert [row["stepnum"] for row in theirs] == [row["name"] for row in ours]
    for their, our in zip(theirs, ours, strict=True):
        assert their["infeedTimeMs"] == pytest.approx(our["input_ps"] / 1e9)
        assert their["hostComputeTimeMs"] == pytest.approx(our["host_ps"] / 1e9)


def test_xprof_captures_from_the_recorder_and_finds_its_steps(peers, logdir, port):
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    command = [venv_program("xprof", "python"), "-P", "-c", XPROF_CAPTURE, f"127.0.0.1:{port}", logdir]
    subprocess.run(command, env=env, check=True)
    (path,) = logdir.glob("plugins/profile/*/*.xplane.pb")
    assert path.name == f"127.0.0.1_{port}.xplane.pb"
    check_steps(peers.add_files("captured_by_xprof", [path]))


def test_xprof_opens_a_saved_file(peers, logdir):
    subprocess.run([JOB, "0", logdir], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, check=True)
    check_steps(peers.add_files("saved_by_recorder", list(logdir.rglob("*.xplane.pb"))))


def test_xprof_shows_all_that_the_first_format_holds(peers):
    case = peers.add_files("recorded_v1", list(FIRST_FORMAT.rglob("*.xplane.pb")))
    check_steps(case)
    for answer in case.both():
        events = answer["traceEvents"]
        assert {e["args"]["name"] for e in events if e.get("name") == "thread_name"} == {"loader", "trainer"}
        assert {"update 10", "next_batch", "layer_1", "read"} <= {e["name"] for e in events if e.get("ph") == "X"}
        (counter,) = (e for e in events if e.get("ph") == "C")
        assert (counter["name"], [value for _, value in counter["entries"]]) == ("queue", [10.5, 11.5, 12.5])
    for answer in case.both("trace_viewer"):
        (layer,) = (e for e in answer["traceEvents"] if e.get("name") == "layer_1")
        assert (layer["args"]["rows"], layer["args"]["label"]) == ("-11", "café \ufffd")
    assert DROPPED in str(peers.xprof.data(case.run, "overview_page", host="host0"))
