"""Starting and stopping."""

import errno
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.http.traces import slices, ticks
from tests.support.client import Client
from tests.support.layouts import jax_gpu
from tests.support.xspace import write_run

DEFAULT_PORT = 8791


def test_a_busy_default_port_gives_way_to_the_next(contrail, logdir):
    with ExitStack() as held:
        try:
            held.enter_context(socket.create_server(("127.0.0.1", DEFAULT_PORT)))
        except OSError as error:
            assert error.errno == errno.EADDRINUSE
        server = contrail.serve(logdir, port=None)
    assert DEFAULT_PORT < server.port < DEFAULT_PORT + 100
    assert f"Port {DEFAULT_PORT} is busy; using port {server.port}" in server.stderr
    assert server.plugin("runs").json() == []


def test_a_busy_port_that_was_asked_for_is_an_error(contrail, logdir):
    with socket.create_server(("127.0.0.1", 0)) as held:
        port = held.getsockname()[1]
        result = contrail("serve", logdir, "--port", port, status=1)
    assert f"port {port}" in result.stderr
    assert "in use" in result.stderr
    assert result.stdout == ""


def test_a_restart_gets_the_same_port(contrail, logdir):
    with contrail.serve(logdir) as first:
        assert first.request("POST", "/runs").status == 405  # The server closes, so its port lingers.
    assert contrail.serve(logdir, port=first.port).plugin("runs").json() == []


def test_over_ssh_it_prints_the_tunnel(contrail, logdir):
    server = contrail.serve(logdir, env={"SSH_CONNECTION": "127.0.0.5 50000 127.0.0.6 2222"})
    (line,) = [line.strip() for line in server.stderr.splitlines() if "ssh -L" in line]
    assert line.startswith(f"ssh -L {server.port}:127.0.0.1:{server.port} -N -p 2222 ")
    assert line.endswith("127.0.0.6")
    assert f"http://localhost:{server.port}/" in server.stderr
    assert "ssh" not in contrail.serve(logdir).stderr.replace(str(logdir), "")


def test_the_logdir_may_be_a_flag_or_absent(contrail, logdir):
    write_run(logdir, ticks())
    assert contrail.serve("--logdir", logdir).plugin("runs").json() == ["run"]
    assert contrail.serve().plugin("runs").json() == []


def test_a_missing_logdir_is_an_error(contrail, logdir):
    assert "absent" in contrail("serve", logdir / "absent", "--port", 0, status=1).stderr


@pytest.mark.parametrize("flags", [["--port", "65536"], ["--port", "x"], ["--logdir", "."], ["--path_prefix", "a b"]])
def test_wrong_usage(contrail, logdir, flags):
    assert flags[0] in contrail("serve", logdir, *flags, status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_cleanly_despite_an_idle_client(contrail, logdir, number):
    server = contrail.serve(logdir)
    with socket.create_connection((server.host, server.port)):
        server.process.send_signal(number)
        assert server.process.wait(60) == 0


@pytest.mark.parametrize("ending", ["eof", "signal"])
def test_until_eof_serves_while_its_input_is_open(contrail, logdir, ending):
    command = [contrail.binary, "serve", logdir, "--port", "0", "--until_eof"]
    with subprocess.Popen(command, env=contrail.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            client = Client(process.stdout.readline().decode().strip())
            process.stdin.write(b"more than a pipe holds\n" * 50_000)
            process.stdin.flush()
            assert client.plugin("runs").json() == []
            if ending == "eof":
                process.stdin.close()
            else:
                process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


def test_stopping_during_a_build_leaves_a_usable_cache(contrail, large_logdir):
    server = contrail.serve(large_logdir)
    before = set(contrail.cache_dir.rglob("*"))
    with ThreadPoolExecutor(1) as pool:
        request = pool.submit(server.data, "run", resolution=50)
        while not request.done() and set(contrail.cache_dir.rglob("*")) == before:
            pass
        server.stop()
    assert slices(contrail.serve(large_logdir).data("run", resolution=50))


def test_a_growing_trace_leaves_only_its_latest_index(contrail, logdir):
    server = contrail.serve(logdir)
    for steps in range(1, 5):
        write_run(logdir, jax_gpu(steps=steps))
        assert server.plugin("data", run="run", tag="trace_viewer@").status == 200
    assert len(list(contrail.cache_dir.rglob("base.sqlite"))) == 1


def test_a_hangup_stops_the_server_cleanly(contrail, logdir):
    server = contrail.serve(logdir)
    server.process.send_signal(signal.SIGHUP)
    assert server.process.wait(60) == 0
