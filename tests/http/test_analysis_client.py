"""`serve --master_tpu_unsecure_channel`: timelines that come from a ProfileAnalysis service."""

import socket

import pytest

from tests.http.traces import names, ticks
from tests.support import grpc_h2 as grpc
from tests.support.grpc_analysis import Analysis
from tests.support.grpc_messages import SERVICE, read_parameters
from tests.support.least_files import put
from tests.support.small_traces import many_events
from tests.support.wire import Message, delimited
from tests.support.xspace import run_dir, write_run

FLAG, TAG = "--master_tpu_unsecure_channel", "trace_viewer@"


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("tables")
    for run, name in [("run", "host1..tracetable"), ("run", "host0.tracetable"), ("bare", "tracetable")]:
        put(run_dir(logdir, run) / name, b"")
    put(run_dir(logdir, "train/results") / "host0.tracetable", b"")
    put(run_dir(logdir, "train/results") / "other.op_profile.json", ["saved"])
    put(run_dir(logdir, "both") / "tpu.tracetable", b"")
    write_run(logdir, ticks(name="local"), run="both")
    return write_run(logdir, ticks(name="local"), run="traced")


@pytest.fixture
def master():
    with grpc.Service(delimited(2, "json") + delimited(3, '{"from": "the master"}')) as service:
        yield service


@pytest.fixture
def server(contrail, tables, master):
    return contrail.serve(tables, FLAG, master.address)


def hosts(server, **query):
    return [host["hostname"] for host in server.plugin("hosts", **query).json()]


def test_listing_and_local_answers_call_nobody(server, master, tables):
    assert server.plugin("run_tools", run="run").json() == [TAG]
    assert server.plugin("run_tools", run="run", session_path=run_dir(tables)).json() == [TAG]
    assert server.plugin("run_tools", run="train/results").json() == ["op_profile", TAG]
    assert server.plugin("run_tools", run="both").json() == server.plugin("run_tools", run="traced").json()
    assert hosts(server, run="run", tag=TAG) == hosts(server, run="run") == ["host0", "host1"]
    assert hosts(server, run="bare", tag=TAG) == ["ALL_HOSTS"]
    assert hosts(server, run="train/results", tag=TAG) == ["host0"]
    assert hosts(server, run="train/results", tag="op_profile") == ["other"]
    assert (hosts(server, run="both", tag=TAG), hosts(server, run="both", tag="op_profile")) == (["tpu"], ["host0"])
    assert server.data("train/results", "op_profile") == ["saved"]
    assert names(server.data("traced")) == names(server.data("both", "trace_viewer")) == ["local"] * 3
    assert server.plugin("data_csv", run="run", tag=TAG).status == 400
    assert master.connection_count == 0


def test_a_window_is_one_call_as_the_old_plugin_makes_it(server, master, tables):
    answer = server.plugin("data", run="train/results", tag=TAG, host="host0.", token="ours")
    assert (answer.headers["Content-Type"], answer.text) == ("application/json", '{"from": "the master"}')
    server.data("both", resolution=10, start_time_ms="1.50", end_time_ms=2)
    assert [method for method, _ in master.requests] == [SERVICE + "GetSessionToolData"] * 2
    first, second = (Message(message) for _, message in master.requests)
    root = f"{tables}/train/plugins/profile"
    assert [first.text(number) for number in (1, 2, 3, 5)] == [root, "results", "trace_viewer", "host0"]
    assert read_parameters(first) == {"resolution": "8000"}
    assert read_parameters(second) == {"resolution": "10", "start_time_ms": "1.50", "end_time_ms": "2"}
    assert second.text(5) == ""


def test_the_services_failures_are_http_errors_that_name_it(server, master):
    for master.reply, status, words in [
        (grpc.Refusal(grpc.NOT_FOUND, "no such session"), 404, "NOT_FOUND: no such session"),
        (grpc.Refusal(grpc.INVALID_ARGUMENT, "bad window"), 400, "bad window"),
        (grpc.Refusal(grpc.PERMISSION_DENIED, "not yours"), 502, "not yours"),
        (grpc.Refusal(grpc.INTERNAL, "broken"), 502, "INTERNAL: broken"),
        (delimited(1, "the table is gone"), 502, "the table is gone"),
        (b"", 502, "answered with nothing"),
        (b"\x1a\x7f", 502, "cannot be read"),
    ]:
        answer = server.plugin("data", run="run", tag=TAG)
        assert answer.status == status and words in answer.text and master.address in answer.text


def test_an_unreachable_service_and_a_wrong_address(contrail, tables):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        answer = contrail.serve(tables, FLAG, address).plugin("data", run="run", tag=TAG)
    assert answer.status == 502 and f"{address}: cannot connect" in answer.text
    assert "HOST[:PORT]" in contrail("serve", tables, "--port=0", FLAG, "a/b", status=2).stderr


@pytest.mark.parametrize("ending", ["the client leaves", "the server stops"])
def test_a_call_that_is_no_longer_wanted_is_cancelled(server, master, ending):
    master.reply = None
    with socket.create_connection((server.host, server.port)) as client:
        client.sendall(f"GET /data?run=run&tag={TAG} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        assert master.was_called.wait(grpc.TIMEOUT_S)
        if ending == "the server stops":
            server.stop()
    assert master.was_left.wait(grpc.TIMEOUT_S)


def test_without_the_flag_a_run_says_what_it_needs(contrail, tables):
    server = contrail.serve(tables, f"{FLAG}=")
    assert server.plugin("run_tools", run="run").json() == hosts(server, run="run", tag=TAG) == []
    for run in ("run", "train/results"):
        answer = server.plugin("data", run=run, tag=TAG)
        assert answer.status == 404 and FLAG in answer.text
    assert names(server.data("both")) == ["local"] * 3


def test_two_contrails_whose_logdirs_have_different_paths(contrail, tables, logdir):
    write_run(logdir, ticks(name="remote"), many_events("host1", 2000))
    write_run(logdir, ticks(name="trained"), run="train/results")
    far = contrail.serve(logdir, "--analysis_port=0")
    near = contrail.serve(tables, FLAG, Analysis(far).address)
    assert names(near.data("run", host="host0", start_time_ms=0.019, end_time_ms=0.026)) == ["remote"]
    assert names(near.data("train/results")) == ["trained"] * 3
    for query in ({}, {"format": "pb"}, {"search_prefix": "rem"}):
        ours, theirs = (s.plugin("data", run="run", tag=TAG, plain="true", **query) for s in (near, far))
        assert (ours.status, ours.headers["Content-Type"]) == (200, theirs.headers["Content-Type"])
        assert ours.body == theirs.body
    assert near.plugin("data", run="bare", tag=TAG).status == 404


def test_a_server_that_is_its_own_master_does_not_loop(contrail, tables):
    with socket.socket() as held:  # Keeps the port from others. Both sockets may bind it, as this one does not listen.
        held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        held.bind(("127.0.0.1", 0))
        port = held.getsockname()[1]
        server = contrail.serve(tables, "--analysis_port", port, FLAG, f"127.0.0.1:{port}")
    assert names(server.data("both")) == ["local"] * 3
    answer = server.plugin("data", run="run", tag=TAG)
    assert answer.status == 404 and answer.text.count("the ProfileAnalysis service at") == 1
