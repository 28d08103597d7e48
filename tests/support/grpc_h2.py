"""Unary gRPC on loopback with the h2 package, which shares no code with Contrail's layer. Messages stay bytes."""

import contextlib
import socket
import struct
import threading
from urllib.parse import unquote

from h2 import config, connection, events

INVALID_ARGUMENT, NOT_FOUND, PERMISSION_DENIED, RESOURCE_EXHAUSTED = 3, 5, 7, 8
FAILED_PRECONDITION, INTERNAL, UNAVAILABLE = 9, 13, 14
TIMEOUT_S = 120


class Refusal(Exception):
    def __init__(self, code, text):
        super().__init__(code, text)
        self.code, self.text = code, text


class Link:
    """One end of a connection. What it sends must fit the other end's window."""

    def __init__(self, sock, client_side):
        sock.settimeout(TIMEOUT_S)
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.socket = sock
        self.h2 = connection.H2Connection(config.H2Configuration(client_side, header_encoding="utf-8"))
        self.h2.initiate_connection()

    def flush(self):
        self.socket.sendall(self.h2.data_to_send())

    def events(self):
        self.flush()
        while data := self.socket.recv(1 << 16):
            yield from self.h2.receive_data(data)
            self.flush()

    def send(self, stream, message):
        data = struct.pack(">BI", 0, len(message)) + message
        for at in range(0, len(data), 16384):
            self.h2.send_data(stream, data[at : at + 16384])

    def receive(self):
        """The headers and trailers of the next stream to end, and its message."""
        headers, body = {}, bytearray()
        for event in self.events():
            headers.update(getattr(event, "headers", ()))
            if isinstance(event, events.DataReceived):
                body += event.data
                self.h2.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
            if isinstance(event, events.StreamEnded):
                return headers, bytes(body[5:])
        raise ConnectionResetError("the connection ended before the stream did")


def request_headers(method):
    pseudo = {":method": "POST", ":scheme": "http", ":authority": "localhost", ":path": method}
    return [*pseudo.items(), ("content-type", "application/grpc"), ("te", "trailers")]


@contextlib.contextmanager
def calling(port, method, message):
    """Sends a request, and hangs up at the end of the block."""
    with socket.create_connection(("127.0.0.1", port)) as sock:
        link = Link(sock, client_side=True)
        if len(message) > 60_000:
            next(event for event in link.events() if isinstance(event, events.WindowUpdated))
        link.h2.send_headers(1, request_headers(method))
        link.send(1, message)
        link.h2.end_stream(1)
        link.flush()
        yield link


def call(port, method, message):
    with calling(port, method, message) as link:
        headers, reply = link.receive()
    if code := int(headers["grpc-status"]):
        raise Refusal(code, unquote(headers["grpc-message"], errors="strict"))
    return reply


class Service:
    """Gives every call `reply`: a message, a Refusal, or with None nothing until the caller hangs up."""

    def __init__(self, reply=None):
        self.reply = reply
        self.requests = []  # Of (method, message).
        self.was_called, self.was_left = threading.Event(), threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self.connection_count = 0
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while sock := self._listener.accept()[0]:
                self.connection_count += 1
                threading.Thread(target=self._serve, args=(sock,), daemon=True).start()

    def _serve(self, sock):
        with sock, contextlib.suppress(ConnectionError):
            link = Link(sock, client_side=False)
            headers, message = link.receive()
            self.requests.append((headers[":path"], message))
            self._answer(link, self.reply)
            self.was_called.set()
            for _ in link.events():
                pass
        self.was_left.set()

    @staticmethod
    def _answer(link, reply):
        head = [(":status", "200"), ("content-type", "application/grpc")]
        if isinstance(reply, Refusal):
            status = [("grpc-status", str(reply.code)), ("grpc-message", reply.text)]
            link.h2.send_headers(1, head + status, end_stream=True)
        elif reply is not None:
            link.h2.send_headers(1, head)
            link.send(1, reply)
            link.h2.send_headers(1, [("grpc-status", "0")], end_stream=True)
