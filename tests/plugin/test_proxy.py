"""The plugin's parts, with the real binary behind them and no TensorBoard in front."""

import gzip
import io
import json
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPResponse
from pathlib import Path
from urllib.parse import urlencode

import pytest

from contrail.backend import Backend, Server
from contrail.proxy import PIECE_BYTES, Proxy, pieces
from contrail.run_watch import RunWatch
from tests.support.client import Client
from tests.support.paths import BINARY, ROOT
from tests.support.processes import Process, children_named
from tests.support.routes import METHODS, listed_routes
from tests.support.waiting import wait_until
from tests.support.xspace import US, XSpace, host_file, run_dir, write_run

MOUNT = "/data/plugin/contrail"
TRACE = "run=run&tag=trace_viewer@"


def write_trace(logdir, count=3, name="work", run="run"):
    space = XSpace("host0")
    line = space.plane("/host:CPU").line("main")
    for i in range(count):
        line.event(name, 2 * i * US, US)
    write_run(logdir, space, run=run)


class Answer:
    """What a WSGI server sees. Only the first piece of the body is read at once."""

    def __init__(self, backend, path, query="", method="GET", **headers):
        environ = {"REQUEST_METHOD": method, "PATH_INFO": MOUNT + path, "QUERY_STRING": query}
        environ |= {f"HTTP_{name.upper()}": value for name, value in headers.items()}
        self.rest = Proxy(backend, MOUNT, ["allowed.example"])(environ, self._start)
        self.first = next(self.rest, b"")

    def _start(self, status, headers):
        self.status, self.headers = int(status.split()[0]), dict(headers)

    def read(self):
        return self.first + b"".join(self.rest)

    def json(self):
        assert self.status == 200, self.read()
        return json.loads(self.read())


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("CONTRAIL_BINARY", str(BINARY))
    monkeypatch.setenv("CONTRAIL_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def backend(logdir):
    backend = Backend(str(logdir))
    yield backend
    backend.close()


@pytest.fixture
def large_trace(logdir):
    """Its answer is 40 MB, far more than the sockets between the server and the proxy hold."""
    write_trace(logdir, 40_000, "w" * 1000)


def test_answers_are_the_servers_own(backend, logdir, contrail):
    run = "a b&ü%41"
    write_trace(logdir, run=run)
    query = urlencode({"run": run, "tag": "trace_viewer@"})
    direct = contrail.serve(logdir).data(run)
    assert Answer(backend, "/data", query).json() == direct
    assert Answer(backend, "/data/plugin/profile/data", query).json() == direct

    packed = Answer(backend, "/data", query, accept_encoding="gzip")
    assert packed.headers["Content-Encoding"] == "gzip"
    assert json.loads(gzip.decompress(packed.read())) == direct
    assert not {"Connection", "Transfer-Encoding", "Date"} & set(packed.headers)


def test_refusals_pass_through(backend, logdir):
    write_trace(logdir)
    unknown = Answer(backend, "/a b?" + "ü".encode().decode("latin-1"))
    assert unknown.status == 404 and "'/a b?ü'" in unknown.read().decode()
    assert Answer(backend, "/runs", method="DELETE").status == 405


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 202),
        ({"origin": "http://allowed.example:6006"}, 202),
        ({"origin": "https://front.example", "sec_fetch_site": "same-origin"}, 202),
        ({"origin": "http://other.example"}, 403),
        ({"sec_fetch_site": "cross-site"}, 403),
    ],
)
def test_only_tensorboards_own_pages_may_post(backend, logdir, headers, status):
    write_trace(logdir)
    query = urlencode({"session_path": logdir / "plugins/profile/run"})
    answer = Answer(backend, "/generate_cache", query, "POST", host="allowed.example:6006", **headers)
    assert answer.status == status, answer.read()


def test_every_route_keeps_its_guards(backend, logdir, tmp_path):
    write_trace(logdir)
    write_trace(tmp_path / "outside", name="secret")
    outside = urlencode({"session_path": run_dir(tmp_path / "outside")})
    private = Client(f"http://127.0.0.1:{backend.server().port}/")
    for route in listed_routes(Answer(backend, "/nothing").read().decode()):
        for method in METHODS:
            rebound = Answer(backend, route, TRACE, method, host="rebound.example:6006")
            assert rebound.status == 403 and b"--contrail_allowed_host rebound.example" in rebound.read(), route
        assert Answer(backend, route, TRACE, "DELETE").status == 405, route
        assert private.get(route).status == 401, route
        assert b"secret" not in Answer(backend, route, f"{TRACE}&{outside}").read(), route
    assert Answer(backend, "/data", f"{TRACE}&{outside}").status == 403


def test_the_page_may_be_framed_by_a_notebook(backend):
    policy = Answer(backend, "/index.html").headers["Content-Security-Policy"]
    assert "default-src 'self'" in policy and "frame-ancestors" not in policy


@pytest.mark.usefixtures("large_trace")
def test_a_large_answer_comes_in_pieces(backend):
    answer = Answer(backend, "/data", TRACE)
    received = [answer.first, *answer.rest]
    assert max(map(len, received)) <= PIECE_BYTES
    assert sum(event.get("ph") == "X" for event in json.loads(b"".join(received))["traceEvents"]) == 40_000


@pytest.mark.usefixtures("large_trace")
def test_an_answer_is_streamed_so_the_servers_death_breaks_it_off(backend):
    answer = Answer(backend, "/data", TRACE)
    assert answer.status == 200 and answer.first
    Process(backend.server().pid).kill()
    with pytest.raises(ConnectionError):
        answer.read()


@pytest.mark.usefixtures("large_trace")
def test_an_abandoned_answer_closes_its_connection(backend):
    def sockets():
        found = set()
        for fd in Path("/proc/self/fd").iterdir():
            with suppress(FileNotFoundError):  # Another thread closed it.
                found.add(os.readlink(fd))
        return {name for name in found if name.startswith("socket:")}

    before = sockets()
    answer = Answer(backend, "/data", TRACE)
    (connection,) = sockets() - before
    answer.rest.close()
    assert connection not in sockets()


def test_a_kept_answer_that_is_cut_short_is_broken_off():
    class CutShort:
        def makefile(self, _mode):
            return io.BytesIO(b"HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf")

    answer = HTTPResponse(CutShort())
    answer.begin()
    with pytest.raises(ConnectionError):
        list(pieces(answer))


@pytest.mark.parametrize(("deaths", "status"), [(1, 200), (2, 502)])
def test_a_request_without_an_answer_is_sent_once_more(backend, monkeypatch, deaths, status):
    send, asked = Server.send, []

    def die_and_send(server, *request):
        asked.append(server.pid)
        if len(asked) <= deaths:
            os.kill(server.pid, signal.SIGKILL)
            assert server.has_ended(60)
        return send(server, *request)

    monkeypatch.setattr(Server, "send", die_and_send)
    assert Answer(backend, "/runs").status == status
    assert len(set(asked)) == len(asked) == 2


def test_the_servers_warnings_are_logged(backend, logdir, caplog):
    host_file(logdir, "damaged").write_bytes(b"\xff" * 100)
    assert Answer(backend, "/generate_cache", urlencode({"session_path": run_dir(logdir, "run")}), "POST").status == 202
    wait_until(lambda: "damaged.xplane.pb" in caplog.text)


def test_the_port_is_closed_to_whoever_lacks_the_token(backend):
    def token_of(server):
        variables = Path(f"/proc/{server.pid}/environ").read_text().split("\0")
        return next(line.partition("=")[2] for line in variables if line.startswith("CONTRAIL_TOKEN="))

    server = backend.server()
    token = token_of(server)
    direct = Client(f"http://127.0.0.1:{server.port}")
    assert direct.get("/runs").status == 401
    assert direct.get("/runs", {"Authorization": f"Bearer {token}"}).status == 200
    assert token not in Path(f"/proc/{server.pid}/cmdline").read_text()
    assert Answer(backend, "/runs", authorization="Bearer of a proxy in front").json() == []
    backend.close()
    assert token_of(backend.server()) != token


def test_a_dead_server_is_replaced_once_however_many_ask(backend, logdir):
    write_trace(logdir)

    def servers():
        return {child.pid for child in children_named(os.getpid(), BINARY.name)}

    others = servers()
    for _ in range(3):
        old = Process(backend.server().pid)
        old.kill()
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(lambda _: Answer(backend, "/runs").json(), range(8))) == [["run"]] * 8
        assert servers() - others == {backend.server().pid} != {old.pid}


def test_the_server_outlives_the_thread_that_started_it(backend):
    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(backend.server).result()
    assert Answer(backend, "/runs").json() == []
    assert backend.server() is first


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT], ids=lambda ending: ending.name)
def test_the_server_ends_with_its_parent(logdir, ending):
    program = "import sys, contrail.backend as b; it = b.Backend(sys.argv[1]); print(it.server().pid); input()"
    command = [sys.executable, "-u", "-c", program, logdir]
    with subprocess.Popen(command, cwd=ROOT / "python", stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        server = Process(int(parent.stdout.readline()))
        assert not server.ends_within(0)
        parent.send_signal(ending)
    assert server.ends_within(60)


def test_a_logdir_may_appear_later(backend, logdir):
    logdir.rmdir()
    watch = RunWatch(backend)
    refusal = Answer(backend, "/index.html")
    assert refusal.status == 502 and str(logdir) in refusal.read().decode()
    for change, found in [(lambda: None, False), (logdir.mkdir, False), (lambda: write_trace(logdir), True)]:
        watch.start().join()
        change()
        watch.start().join()
        assert watch.has_runs() is found


def test_a_slow_search_holds_nobody_up(backend, logdir, monkeypatch):
    write_trace(logdir)
    gate, request = threading.Event(), backend.request
    monkeypatch.setattr(backend, "request", lambda *args: gate.wait() and request(*args))
    watch = RunWatch(backend)
    search = watch.start()
    assert not watch.has_runs()
    assert watch.start() is search
    gate.set()
    search.join()
    assert watch.has_runs()


def test_what_keeps_the_server_from_starting_is_named(backend, monkeypatch, tmp_path):
    assert b"--logdir_spec" in Answer(Backend(""), "/runs").read()
    monkeypatch.setenv("CONTRAIL_BINARY", str(tmp_path / "absent"))
    answer = Answer(backend, "/runs")
    assert answer.status == 502 and str(tmp_path / "absent") in answer.read().decode()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"user_agent": "curl/7.88.1"}, 200),
        ({"x_contrail_capture": "1"}, 200),
        ({"x_contrail_capture": "1", "host": "board:6006"}, 200),
        ({"x_contrail_capture": "1", "host": "allowed.example"}, 200),
        ({"sec_fetch_site": "same-origin", "sec_fetch_dest": "empty", "host": "front.example"}, 200),
        ({}, 403),
        ({"sec_fetch_site": "cross-site", "sec_fetch_dest": "empty"}, 403),
        ({"sec_fetch_site": "same-origin", "sec_fetch_dest": "image", "x_contrail_capture": "1"}, 403),
        ({"sec_fetch_site": "same-origin", "sec_fetch_dest": "empty", "sec_purpose": "prefetch"}, 403),
        ({"x_contrail_capture": "1", "host": "rebound.example:6006"}, 403),
    ],
)
def test_only_programs_and_the_tabs_own_script_may_capture(backend, fake_job, headers, status):
    job = fake_job()
    headers = {"host": "10.0.0.7:6006", "user_agent": "Mozilla/5.0"} | headers
    answer = Answer(backend, "/capture_profile", f"service_addr={job.address}", **headers)
    assert (answer.status, len(job.calls())) == (status, status == 200)


def test_a_capture_is_not_sent_again_after_a_crash(backend, fake_job):
    server = Process(backend.server().pid)
    job = fake_job(lambda call: server.kill(), b"")
    assert Answer(backend, "/capture_profile", f"service_addr={job.address}").status == 502
    assert len(job.calls()) == 1
