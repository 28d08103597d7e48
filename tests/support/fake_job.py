"""A ProfilerService that does as a test's script says, for what the recorder never does.

It speaks just enough HTTP/2 for one call on a connection, from a client whose windows are larger than the reply.
"""

import contextlib
import ctypes
import socket
import struct
import threading
from pathlib import Path

from tests.support import wire
from tests.support.small_traces import cpu_steps

DATA, HEADERS, SETTINGS = 0, 1, 4
END_STREAM, ACK, END_HEADERS = 1, 1, 4
PREFACE_BYTES, FRAME_BYTES = 24, 16384
INFLATE_FINAL, INFLATE_EMIT = 1, 2
PATIENCE_S = 120
IDLE = wire.integer(7, 1)

_nghttp2 = ctypes.CDLL("libnghttp2.so.14")


class _Header(ctypes.Structure):
    _fields_ = [("name", ctypes.c_char_p), ("value", ctypes.c_char_p), ("rest", ctypes.c_size_t * 3)]


def _inflate(block):
    inflater, header, flags, headers = ctypes.c_void_p(), _Header(), ctypes.c_int(), {}
    assert _nghttp2.nghttp2_hd_inflate_new(ctypes.byref(inflater)) == 0
    while not flags.value & INFLATE_FINAL:
        size = ctypes.c_size_t(len(block))
        used = _nghttp2.nghttp2_hd_inflate_hd2(inflater, ctypes.byref(header), ctypes.byref(flags), block, size, 1)
        assert used >= 0
        if flags.value & INFLATE_EMIT:
            headers[header.name.decode()] = header.value.decode()
        block = block[used:]
    _nghttp2.nghttp2_hd_inflate_del(inflater)
    return headers


def _frame(kind, flags, payload=b"", stream=1):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


def _headers(flags, fields):
    assert all(len(value) < 127 for value in fields.values())
    block = b"".join(bytes([0, len(n)]) + n.encode() + bytes([len(v)]) + v.encode() for n, v in fields.items())
    return _frame(HEADERS, END_HEADERS | flags, block)


def trace(op="dense/MatMul:MatMul"):
    return cpu_steps(op=op).to_bytes()


def inline(data=None):
    """The reply of JAX."""
    return wire.delimited(8, data or trace())


def tool_data(name, data):
    return wire.delimited(6, wire.delimited(1, name) + wire.delimited(2, data))


class Call:
    def __init__(self, job, connection, method, request):
        self.job, self.connection, self.method, self.request = job, connection, method, request
        self.options = request.message(4)

    @property
    def file(self):
        """Where TensorFlow would write the trace."""
        host = self.request.text(7).replace(":", "_")
        return Path(self.request.text(5), self.request.text(6), f"{host}.xplane.pb")

    def begin(self, message, announced=None):
        body = struct.pack(">BI", 0, announced or len(message)) + message
        frames = [_frame(DATA, 0, body[at : at + FRAME_BYTES]) for at in range(0, len(body), FRAME_BYTES)]
        self.connection.sendall(_headers(0, {":status": "200", "content-type": "application/grpc"}) + b"".join(frames))

    def answer(self, message):
        self.begin(message)
        self.connection.sendall(_headers(END_STREAM, {"grpc-status": "0"}))

    def refuse(self, code, text=""):
        fields = {":status": "200", "content-type": "application/grpc", "grpc-status": str(code), "grpc-message": text}
        self.connection.sendall(_headers(END_STREAM, fields))

    def wait_for_hang_up(self):
        with contextlib.suppress(ConnectionError):
            while self.connection.recv(4096):
                pass


def until_terminated(call):
    call.job.wait_for("Terminate")
    call.answer(inline())


def never(call):
    call.wait_for_hang_up()


class FakeJob:
    """Each call but Terminate takes the next step of the script, whose last one repeats: a reply, or a function."""

    def __init__(self, *script):
        self._script = script or [inline()]
        self._changed = threading.Condition()
        self._calls, self._ended = [], 0
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.address, self.host = f"127.0.0.1:{self.port}", f"127.0.0.1_{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    def calls(self, method="Profile"):
        return [call for call in self._calls if call.method == f"/tensorflow.ProfilerService/{method}"]

    def wait_for(self, method="Profile", count=1):
        with self._changed:
            assert self._changed.wait_for(lambda: len(self.calls(method)) >= count, PATIENCE_S), f"no {method} came"

    def wait_until_free(self):
        with self._changed:
            assert self._changed.wait_for(lambda: self._ended == len(self._calls), PATIENCE_S), "a call is still open"

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._listener.accept()[0],), daemon=True).start()

    def _read_call(self, connection):
        headers, body = {}, b""
        connection.sendall(_frame(SETTINGS, 0, stream=0))
        with connection.makefile("rb") as stream:
            stream.read(PREFACE_BYTES)
            while len(head := stream.read(9)) == 9:
                kind, flags, payload = head[3], head[4], stream.read(int.from_bytes(head[:3]))
                if kind == SETTINGS and not flags & ACK:
                    connection.sendall(_frame(SETTINGS, ACK, stream=0))
                elif kind == HEADERS:
                    headers = _inflate(payload)
                elif kind == DATA:
                    body += payload
                    if flags & END_STREAM:
                        return Call(self, connection, headers[":path"], wire.Message(body[5:]))
        raise ConnectionAbortedError

    def _serve(self, connection):
        with connection, contextlib.suppress(OSError):
            call = self._read_call(connection)
            with self._changed:
                turn = sum(other.method == call.method for other in self._calls)
                self._calls.append(call)
                self._changed.notify_all()
            step = b"" if call.method.endswith("/Terminate") else self._script[min(turn, len(self._script) - 1)]
            try:
                step(call) if callable(step) else call.answer(step)
                connection.shutdown(socket.SHUT_WR)  # Closing with bytes unread would reset it, and lose the reply.
                call.wait_for_hang_up()
            finally:
                with self._changed:
                    self._ended += 1
                    self._changed.notify_all()
