"""ProfileAnalysis with grpcio as its client and as its server, and the cases too slow for `make test`."""

import gzip
import re
import socket
import subprocess
from pathlib import Path

from tests.http.traces import ticks
from tests.support.grpc_analysis import Analysis
from tests.support.least_files import put
from tests.support.peers import venv_program
from tests.support.xspace import host_file, run_dir, write_run

FLAG = "--master_tpu_unsecure_channel"


def grpcio(*args, **options):
    command = [venv_program("xprof", "python"), "-m", "tests.peers.grpcio_side", *map(str, args)]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], text=True, **options)


def test_large_and_many_calls_on_one_channel(contrail, logdir):
    server = contrail.serve(write_run(logdir, ticks(count=50_000, name="w" * 1000), run="large"), "--analysis_port=0")
    assert grpcio("one_channel", Analysis(server).address, server.url).wait() == 0


def test_new_sessions_with_a_deadline_a_cancellation_and_a_trace(contrail, logdir, tmp_path):
    service = Analysis(contrail.serve(logdir, "--analysis_port=0"))
    assert grpcio("new_sessions", service.address, host_file(write_run(tmp_path / "job", ticks()))).wait() == 0


def test_an_answer_past_a_gibibyte_is_refused_in_less_memory(contrail, logdir):
    numbers = gzip.compress(b"1234567," * (1 << 20), 1)
    put(run_dir(logdir, "huge") / "a.memory_profile.json.gz", gzip.compress(b"[") + numbers * 256)
    server = contrail.serve(logdir, "--analysis_port=0")
    assert grpcio("too_large", Analysis(server).address).wait() == 0
    peak_kib = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1])
    assert peak_kib < 1 << 20


def test_grpcio_as_the_master(contrail, logdir):
    put(run_dir(logdir) / "a.tracetable", b"")
    with grpcio("as_master", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as master:
        master.communicate(contrail.serve(logdir, FLAG, master.stdout.readline().strip()).url + "\n")
    assert master.returncode == 0


def test_a_master_that_never_speaks_is_given_up(contrail, logdir):
    put(run_dir(logdir) / "a.tracetable", b"")
    with socket.create_server(("127.0.0.1", 0)) as frozen:
        server = contrail.serve(logdir, FLAG, f"127.0.0.1:{frozen.getsockname()[1]}")
        answer = server.plugin("data", run="run", tag="trace_viewer@")
    assert answer.status == 502 and "said nothing for 20 s" in answer.text
