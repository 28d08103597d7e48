"""The server's limits on connections and on waiting work, and what it does when a build is held up."""

import fcntl
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import pytest

from tests.http.traces import details_query, slices, ticks
from tests.support.allocators import churn
from tests.support.waiting import wait_until, wait_until_queued
from tests.support.xspace import US, XSpace, host_file, run_dir, write_run


class Builder:
    """Indexes the trace as it is now, and then holds that index's lock, as a process that builds a part does."""

    def __init__(self, contrail, logdir):
        others = set(contrail.cache_dir.glob("*/base.sqlite"))
        contrail("index", logdir, "--run", "run")
        (base,) = set(contrail.cache_dir.glob("*/base.sqlite")) - others
        self._lock = base.with_name("lock").open("a")
        fcntl.flock(self._lock, fcntl.LOCK_EX)

    def wait_for(self, server):
        wait_until_queued(server.process.pid, self._lock)

    def close(self):
        self._lock.close()


def generate(server, folder):
    return server.request("POST", "/generate_cache?" + urlencode({"session_path": folder}))


def test_256_runs_may_wait_and_a_stuck_build_does_not_keep_the_server_alive(contrail, logdir):
    write_run(logdir, churn())
    folders = [shutil.copytree(run_dir(logdir, "run"), logdir / str(n)) for n in range(257)]
    with closing(Builder(contrail, logdir)) as builder, contrail.serve(logdir) as server:
        assert generate(server, run_dir(logdir, "run")).status == 202
        builder.wait_for(server)
        assert {generate(server, folder).status for folder in folders[:256]} == {202}
        refusal = generate(server, folders[256])
        assert refusal.status == 422 and "256" in refusal.text
        assert generate(server, folders[0]).status == 202  # It takes its own place.


@pytest.mark.parametrize(("changes", "status"), [(2, 200), (3, 409)])
def test_a_trace_that_changes_under_a_request_is_tried_three_times(contrail, logdir, tmp_path, changes, status):
    def ask():
        return server.plugin("data", run="run", tag="memory_profile")

    def install(version):
        shutil.copy2(tmp_path / f"version{version}", tmp_path / "next").replace(host_file(logdir))

    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        builders = []
        for version in range(changes + 1):
            write_run(logdir, churn("host0", 10 + version))
            shutil.copy2(host_file(logdir), tmp_path / f"version{version}")
            builders.append(stack.enter_context(closing(Builder(contrail, logdir))))
        builders.pop().close()
        install(0)
        server = contrail.serve(logdir)
        request = pool.submit(ask)
        for version, builder in enumerate(builders):
            builder.wait_for(server)
            install(version + 1)
            builder.close()
        answer = request.result()
    assert answer.status == status
    last = ask().json()
    assert answer.json() == last if status == 200 else "changed" in answer.text
    install(0)
    assert ask().json() != last, "the last version's answer was kept under the first one's key"


def test_512_connections_are_served(contrail, logdir):
    def ask(connection):
        connection.request("GET", "/runs")
        return connection.getresponse().read()

    def is_served():
        with closing(HTTPConnection(server.host, server.port, timeout=120)) as connection:
            try:
                return ask(connection) == b"[]"
            except ConnectionError:
                return False

    server = contrail.serve(logdir)
    with ExitStack() as stack:
        for _ in range(512):
            assert ask(stack.enter_context(closing(HTTPConnection(server.host, server.port, timeout=120)))) == b"[]"
        assert not is_served()
    wait_until(is_served)


def test_a_request_past_512_kib_is_refused_by_the_library(contrail, logdir):
    server = contrail.serve(logdir)
    with socket.create_connection((server.host, server.port), 120) as connection:
        connection.sendall(b"GET /runs?x=" + b"x" * (512 << 10))
        answer = connection.recv(4096)
    assert answer.startswith(b"HTTP/1.1 414") and b"131072" not in answer
    assert server.plugin("runs").json() == []


def test_a_token_may_have_256_characters(contrail, logdir):
    token = "aZ0-._~+/=".ljust(256, "x")
    server = contrail.serve(logdir, env={"CONTRAIL_TOKEN": token})
    assert server.get("/runs", token=token).json() == []
    assert server.get("/runs", token=token[:-1]).status == 401


def test_a_long_name_past_16_bytes_is_a_stack_frame(contrail, logdir):
    space = XSpace("host0")
    space.plane("/host:CPU").line("main").event("a", US, US, long_name="n" * 16).event(
        "b", 3 * US, US, long_name="n" * 17
    )
    server = contrail.serve(write_run(logdir, space))
    short, long = (server.data("run", **details_query(event)) for event in slices(server.data("run")))
    assert (short["traceEvents"][-1]["args"], short["stackFrames"]) == ({"long_name": "n" * 16}, {})
    assert long["stackFrames"] == {"1": {"name": "n" * 17}}


def test_thinning_starts_at_500000_events(contrail, logdir):
    def shown(last_count):
        """Messages that follow each other merge, so this is 500 planes."""
        host_file(logdir).write_bytes(ticks(count=1000).to_bytes() * 499 + ticks(count=last_count).to_bytes())
        return len(slices(server.data("run", resolution=1, end_time_ms=0.099)))

    server = contrail.serve(logdir)
    assert shown(1000) < shown(999) == 9 * 500
