"""`serve --analysis_port`: the ProfileAnalysis service."""

import contextlib
import json
import socket
import struct

import pytest
from h2 import events
from hpack import Encoder

from tests.http.traces import names, slices, ticks
from tests.support import grpc_h2 as grpc
from tests.support.grpc_analysis import Analysis
from tests.support.grpc_messages import SERVICE, data_request, session_request
from tests.support.least_files import put
from tests.support.small_traces import cpu_steps, many_events
from tests.support.wire import Message, delimited, integer
from tests.support.xspace import US, run_dir, write_run

BUCKET = "gs://bucket/jobs/7"


def refusal(function, *args, **options):
    with pytest.raises(grpc.Refusal) as raised:
        function(*args, **options)
    return raised.value


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("analysis")
    logdir = root / "logdir"
    space = ticks()
    space.plane("/device:TPU:0").line("_counters_").event("depth", 21 * US, value=3).event("depth", 23 * US, value=4)
    write_run(logdir, space)
    write_run(logdir, ticks(name="trained"), run="train/run")
    write_run(logdir, cpu_steps("a"), cpu_steps("b", [(1, 20), (2, 20)]), run="train/steps")
    write_run(logdir, many_events(count=2000), run="long")
    put(run_dir(logdir, "old") / "a.op_profile.json", ["saved"])
    put(run_dir(logdir, "damaged") / "a.xplane.pb", b"\xff" * 64)
    write_run(root / "allowed", ticks(name="allowed"))
    write_run(root / "secret", ticks(name="secret"))
    (root / "allowed/plugins/profile/link").symlink_to(run_dir(root / "secret"))
    return root


@pytest.fixture(scope="module")
def service(module_contrail, root):
    return Analysis(module_contrail.serve(root / "logdir", "--allow_path", root / "allowed", "--analysis_port", 0))


def window(service, root, session, host="", **parameters):
    kind, output = service.data(root, session, "trace_viewer", host, resolution=8000, **parameters)
    assert kind == "json"
    return json.loads(output)


def test_it_is_off_unless_asked_for_and_announced_on_stderr(service, contrail, logdir):
    assert service.server.stdout == service.server.url + "\n"
    assert "ProfileAnalysis" not in contrail.serve(logdir).stderr
    busy = contrail("serve", logdir, "--port=0", "--analysis_port", service.port, status=1)
    assert f"--analysis_port: port {service.port} on 127.0.0.1 is in use" in busy.stderr and not busy.stdout


def test_it_does_not_undo_a_token_unless_told_to(contrail, logdir):
    env = {"CONTRAIL_TOKEN": "secret"}
    refused = contrail("serve", logdir, "--port=0", "--analysis_port=0", env=env, status=2)
    assert "--no_auth" in refused.stderr and not refused.stdout
    server = contrail.serve(write_run(logdir, ticks()), "--analysis_port=0", "--no_auth", env=env)
    assert "demands no token" in server.stderr
    assert list(Analysis(server).sessions()) == ["run"]
    assert server.plugin("runs").status == 401


def test_a_window_has_plain_events_with_their_arguments(service):
    answer = window(service, "", "run", "host0", start_time_ms=0.0195, end_time_ms=0.0255)
    assert [(event["ts"], event["dur"], event["args"]) for event in slices(answer)] == [(20, 5, {"n": 1})]
    counters = [(event["ts"], *event["args"].values()) for event in answer["traceEvents"] if event["ph"] == "C"]
    assert counters == [(21, 3), (23, 4)]
    assert answer == service.server.data("run", start_time_ms=0.0195, end_time_ms=0.0255, plain="true")


def test_the_viewer_can_tell_the_events_that_it_has_by_their_text(service):
    first, zoomed = window(service, "", "run"), window(service, "", "run", start_time_ms=-1, end_time_ms=0.022)
    assert len(slices(zoomed)) == 2
    assert all(event in first["traceEvents"] for event in zoomed["traceEvents"])


def test_every_tool_has_the_bytes_of_its_route(service):
    for tool in [*service.sessions()["train/steps"], "pod_viewer", "kernel_stats"]:
        for host in ["a"] if tool in ("memory_profile", "trace_viewer") else ["a", ""]:
            output = service.data("", "train/steps", tool, host)
            assert output == ("json", service.server.plugin("data", run="train/steps", tag=tool, host=host).body)
            assert service.data("", "train/steps", tool, host) == output


def test_long_binary_and_finished_answers(service):
    long = service.server.plugin("data", run="long", tag="trace_viewer").body
    assert len(long) > 256 << 10 and service.data("", "long", "trace_viewer") == ("json", long)
    binary = service.server.plugin("data", run="run", tag="trace_viewer@", format="pb").body
    assert service.data("", "run", "trace_viewer@", format="pb") == ("proto", binary)
    assert service.data("", "old", "op_profile") == ("json", b'["saved"]')


def test_sessions_have_the_tools_of_their_runs(service):
    sessions = service.sessions()
    assert sorted(sessions, reverse=True) == service.server.plugin("runs").json()
    assert (sessions["old"], sessions["damaged"]) == (["op_profile"], [])
    sessions["run"].remove("trace_viewer")
    assert sessions["run"] == service.server.plugin("run_tools", run="run").json()


def test_a_root_is_the_logdir_a_folder_of_sessions_or_the_bucket_that_was_copied(service, root):
    top, train = {"run", "long", "old", "damaged"}, {"run", "steps"}
    for repository, sessions, name in [
        (root / "logdir", top | {"train/run", "train/steps"}, "tick"),
        (root / "logdir/plugins/profile", top, "tick"),
        (f"{root}/logdir/train/plugins/profile/", train, "trained"),
        (root / "allowed/plugins/profile", {"run"}, "allowed"),
        (f"{BUCKET}/plugins/profile", top, "tick"),
        (f"{BUCKET}/train/plugins/profile/", train, "trained"),
        ("gs://", top, "tick"),
    ]:
        assert set(service.sessions(repository)) == sessions
        assert set(names(window(service, repository, "run"))) == {name}
    assert refusal(window, service, f"{BUCKET}/train/plugins/profile", "long").code == grpc.NOT_FOUND


def test_what_a_url_cannot_reach_a_call_cannot(service, root):
    secret, allowed = root / "secret/plugins/profile", root / "allowed/plugins/profile"
    for repository in (secret, root / "missing", f"{root}/logdir/../secret", "gs://b/../secret/plugins/profile"):
        assert refusal(service.sessions, repository).code == grpc.PERMISSION_DENIED
        assert refusal(window, service, repository, "run").code == grpc.PERMISSION_DENIED
    for session in ("link", "../../../secret/plugins/profile/run"):
        assert refusal(window, service, allowed, session).code == grpc.PERMISSION_DENIED
    for session in (str(secret / "run"), "../secret/run"):
        assert refusal(window, service, "", session).code == grpc.NOT_FOUND
    others = {"session_path": allowed / "run", "run_path": allowed, "run": "long", "tag": "op_profile"}
    assert set(names(window(service, "", "run", **others))) == {"tick"}


@pytest.mark.parametrize(
    ("message", "code", "words"),
    [
        (data_request("", "rum", "op_profile"), grpc.NOT_FOUND, "'run'"),
        (data_request("", "", "op_profile"), grpc.INVALID_ARGUMENT, "session_id is empty"),
        (data_request("", "run", "op_profil"), grpc.NOT_FOUND, "op_profile"),
        (data_request("", "run", "op_profile", b"\xff"), grpc.NOT_FOUND, "host0"),
        (data_request("", "run", "trace_viewer", resolution="x"), grpc.INVALID_ARGUMENT, "resolution"),
        (data_request("", "damaged", "op_profile"), grpc.FAILED_PRECONDITION, "a.xplane.pb"),
        (data_request("", "r" * 200_000, "op_profile"), grpc.RESOURCE_EXHAUSTED, "limit for a request"),
        (delimited(4, b"") * 500_000, grpc.RESOURCE_EXHAUSTED, "too many fields"),
        (b"\xff", grpc.INVALID_ARGUMENT, "cannot be read"),
    ],
    ids=["session", "no session", "tool", "host", "parameter", "trace", "size", "fields", "message"],
)
def test_a_failure_is_a_status_with_the_routes_words(service, message, code, words):
    refused = refusal(service.call, "GetSessionToolData", message)
    assert refused.code == code and words in refused.text


# ---- Clients that misbehave ----


def test_silent_connections_give_way_to_a_client_that_waits(service):
    with contextlib.ExitStack() as held:
        for _ in range(64):
            link = grpc.Link(held.enter_context(socket.create_connection(("127.0.0.1", service.port))), True)
            next(event for event in link.events() if isinstance(event, events.SettingsAcknowledged))
        assert "run" in service.sessions()


def test_a_client_that_opens_streams_and_reads_nothing_is_cut_off(service):
    block = Encoder().encode([(name, value, True) for name, value in grpc.request_headers("/")[:4]])
    head = struct.pack(">I", len(block))[1:] + b"\x01\x04"
    with socket.socket() as sock, pytest.raises(ConnectionError):
        sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        sock.connect(("127.0.0.1", service.port))
        grpc.Link(sock, True).flush()
        for first in range(1, 8_000_000, 20_000):
            sock.sendall(b"".join(head + struct.pack(">I", n) + block for n in range(first, first + 20_000, 2)))
    assert "run" in service.sessions()


# ---- NewSession ----


@pytest.fixture
def master(contrail, logdir):
    return Analysis(contrail.serve(logdir, "--analysis_port=0", "--allow_path", logdir.parent))


def job(tmp_path):
    ticks(name="live").write(tmp_path / "live.xplane.pb")
    return grpc.Service(delimited(8, (tmp_path / "live.xplane.pb").read_bytes()))


def test_a_new_session_has_every_host_and_can_be_read_at_once(master, logdir, tmp_path):
    options = integer(5, 1) + integer(2, 3) + integer(4, 1) + integer(9, 7)
    with job(tmp_path) as a, job(tmp_path) as b:
        hosts = [a.address, b.address, a.address]
        assert master.new_session(f"{BUCKET}/plugins/profile", "first", hosts, options=options) == ("", False)
    assert len(list((logdir / "plugins/profile/first").iterdir())) == 2
    assert names(window(master, f"{BUCKET}/plugins/profile", "first")) == ["live"] * 6
    ((method, message),) = a.requests
    sent = Message(message).message(4)
    assert method == "/tensorflow.ProfilerService/Profile"
    assert [sent.integer(number) for number in (2, 3, 4, 9)] == [3, 0, 1, 7]


def test_idle_unreachable_and_partly_reachable_hosts(master, logdir, tmp_path):
    with grpc.Service(integer(7, 1)) as idle, job(tmp_path) as working, socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nobody = f"127.0.0.1:{closed.getsockname()[1]}"
        assert master.new_session("", "s", [idle.address])[1]
        refused = refusal(master.new_session, "", "s", [nobody])
        assert refused.code == grpc.UNAVAILABLE and f"{nobody}: unreachable" in refused.text
        message, is_empty = master.new_session(logdir / "train/plugins/profile", "s", [working.address, nobody])
        assert f"{nobody}: unreachable" in message and not is_empty
    assert list(master.sessions()) == ["train/s"]


def test_a_new_session_is_written_only_inside_the_logdir(master, contrail, logdir, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (logdir / "link").symlink_to(outside)
    (run_dir(logdir, "taken").parent / "linked").symlink_to(outside)
    with job(tmp_path) as worker:
        hosts = [worker.address]
        for root in (outside, outside / "new", logdir / "link/new", f"{logdir}/new/../../outside"):
            assert refusal(master.new_session, root, "s", hosts).code == grpc.PERMISSION_DENIED
        for session in ("../../../outside/s", "a/b", "..", "linked", "taken"):
            assert refusal(master.new_session, "", session, hosts).code == grpc.INVALID_ARGUMENT
        assert refusal(master.new_session, "", "s", []).code == grpc.INVALID_ARGUMENT
        assert refusal(master.new_session, "", "s", hosts, duration_ms=2**64 - 1).code == grpc.INVALID_ARGUMENT
        off = Analysis(contrail.serve(logdir, "--analysis_port=0", "--hide_capture_profile_button"))
        assert "--hide_capture_profile_button" in refusal(off.new_session, "", "s", hosts).text
        assert not worker.connection_count
    assert not list(outside.iterdir())


@pytest.mark.parametrize("ending", ["the caller leaves", "the server stops"])
def test_a_capture_that_is_no_longer_wanted_is_dropped(master, ending):
    with grpc.Service() as worker:
        request = session_request("", "s", [worker.address], duration_ms=3_600_000)
        with grpc.calling(master.port, SERVICE + "NewSession", request):
            assert worker.was_called.wait(grpc.TIMEOUT_S)
            if ending == "the server stops":
                master.server.stop()
        assert worker.was_left.wait(grpc.TIMEOUT_S)
