"""One kept connection to a server, whose answers are timed and not parsed."""

import re
import socket
import time

from tests.bench import measure


class Refusal(Exception):
    """The server gave a status other than 200."""


class Connection:
    """Asks again and again. http.client would take longer over the headers than a warm server does."""

    def __init__(self, port: int) -> None:
        self._port = port
        self._socket = socket.create_connection(("127.0.0.1", port), measure.TIMEOUT_S)
        self._room = memoryview(bytearray(1 << 20))
        self.answer_bytes = 0

    def close(self) -> None:
        self._socket.close()

    def _receive(self) -> memoryview:
        size = self._socket.recv_into(self._room)
        if not size:
            raise ConnectionError("the server broke off its answer")
        return self._room[:size]

    def ask(self, target: str) -> float:
        """The seconds to the answer's last byte."""
        request = f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1:{self._port}\r\nAccept-Encoding: gzip\r\n\r\n".encode()
        received = bytearray()
        start = time.perf_counter()
        self._socket.sendall(request)
        while (head_size := received.find(b"\r\n\r\n") + 4) < 4:
            received += self._receive()
        end = time.perf_counter()
        length = re.search(rb"(?i)\ncontent-length: *(\d+)", received[:head_size])
        while len(received) < head_size + int(length[1]) if length else not received.endswith(b"\r\n0\r\n\r\n"):
            received += self._receive()
            end = time.perf_counter()
        if not received.startswith(b"HTTP/1.1 200"):
            raise Refusal(received.partition(b"\r\n")[0].decode())
        self.answer_bytes = len(received) - head_size
        return end - start
