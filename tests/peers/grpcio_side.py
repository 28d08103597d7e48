"""grpcio at the other end of ProfileAnalysis, run in the environment of XProf with a function and its arguments."""

import json
import socket
import sys
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import grpc

from tests.support.grpc_messages import SERVICE, data_request, read_parameters, read_sessions, session_request
from tests.support.wire import Message, delimited

OPTIONS = [("grpc.max_receive_message_length", 1 << 30), ("grpc.enable_http_proxy", 0)]
WAIT_S = 120


def method(channel, name):
    return channel.unary_unary(SERVICE + name)


def get(url):
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as answer:
            return answer.status, answer.read()
    except urllib.error.HTTPError as error:
        return error.code, error.read()


def failure(future):
    assert future.exception(WAIT_S * 3), "the call succeeded"
    return future.code(), future.details()


@contextmanager
def serving(service, name, handler):
    server = grpc.server(ThreadPoolExecutor(4))
    handlers = {name: grpc.unary_unary_rpc_method_handler(handler)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(0)


class Stall:
    """A handler that answers only once its caller has given up."""

    def __init__(self):
        self.began, self.ended = threading.Event(), threading.Event()

    def __call__(self, _request, context):
        context.add_callback(self.ended.set)
        self.began.set()
        self.ended.wait(WAIT_S)
        return b""


def one_channel(address, url):
    with grpc.insecure_channel(address, OPTIONS) as channel:
        data = method(channel, "GetSessionToolData")
        assert "trace_viewer" in read_sessions(method(channel, "EnumSessions")(b""))["large"]
        _, whole = get(url + "data?run=large&tag=trace_viewer")
        assert len(whole) > 40 << 20
        assert Message(data(data_request("", "large", "trace_viewer"))).blob(3) == whole
        code, words = failure(data.future(data_request("", "lärge", "trace_viewer")))
        assert code == grpc.StatusCode.NOT_FOUND and "lärge" in words
        assert failure(method(channel, "Other").future(b""))[0] == grpc.StatusCode.UNIMPLEMENTED
        # More calls than a connection takes at once, between others that are given up.
        calls = []
        for n in range(100):
            times = {"start_time_ms": (10 * n + 11) / 1000, "end_time_ms": (10 * n + 12) / 1000}
            calls.append(data.future(data_request("gs://b/plugins/profile", "large", "trace_viewer", **times)))
            if n % 10 == 0:
                data.future(data_request("", "large", "trace_viewer")).cancel()
        for n, call in enumerate(calls):
            events = json.loads(Message(call.result(WAIT_S)).blob(3))["traceEvents"]
            assert [event["args"]["n"] for event in events if event["ph"] == "X"] == [n]


def too_large(address):
    with grpc.insecure_channel(address, OPTIONS) as channel:
        code, words = failure(method(channel, "GetSessionToolData").future(data_request("", "huge", "memory_profile")))
        assert code == grpc.StatusCode.RESOURCE_EXHAUSTED and "1 GiB" in words


def new_sessions(address, trace):
    with grpc.insecure_channel(address, OPTIONS) as channel, open(trace, "rb") as file:
        new_session, reply = method(channel, "NewSession"), delimited(8, file.read())
        for timeout_s in (3, None):
            with serving("tensorflow.ProfilerService", "Profile", stall := Stall()) as job:
                call = new_session.future(session_request("", f"s{timeout_s}", [job], 3_600_000), timeout_s)
                if timeout_s:
                    assert failure(call)[0] == grpc.StatusCode.DEADLINE_EXCEEDED
                else:
                    assert stall.began.wait(WAIT_S) and call.cancel()
                assert not stall.began.is_set() or stall.ended.wait(WAIT_S / 2)
        with serving("tensorflow.ProfilerService", "Profile", lambda *_: reply) as job:
            assert new_session(session_request("", "kept", [job])) == b""
        assert "overview_page" in read_sessions(method(channel, "EnumSessions")(b""))["kept"]


def as_master():
    """Prints its address, and reads the URL of a server that was given it."""
    large, stall = json.dumps(["x" * (50 << 20)]).encode(), Stall()

    def answer(request, context):
        asked = Message(request)
        if asked.text(5) == "stalls":
            return stall(request, context)
        if asked.text(5) == "fails":
            context.abort(grpc.StatusCode.INTERNAL, "100% café")
        return delimited(3, large if asked.text(5) == "large" else json.dumps(read_parameters(asked)))

    with serving(SERVICE.strip("/"), "GetSessionToolData", answer) as address:
        print(address, flush=True)
        url = input() + "data?run=run&tag=trace_viewer@&host="
        assert get(url + "a&end_time_ms=2.5") == (200, b'{"resolution": "8000", "end_time_ms": "2.5"}')
        assert get(url + "large") == (200, large)
        status, words = get(url + "fails")
        assert status == 502 and words.decode().endswith("INTERNAL: 100% café")
        parts = urlsplit(url)
        with socket.create_connection((parts.hostname, parts.port)) as client:
            client.sendall(f"GET /data?{parts.query}stalls HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert stall.began.wait(WAIT_S)
        assert stall.ended.wait(WAIT_S / 2)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
