"""A small HTTP client that sends exactly the headers it is given and never goes through a proxy."""

import gzip
import http.client
import json
from dataclasses import dataclass
from email.message import Message
from typing import Any
from urllib.parse import urlencode, urlsplit

PLUGIN_PREFIX = "/data/plugin/profile/"


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    raw: bytes  # as sent, less the chunk framing

    @property
    def body(self) -> bytes:
        return gzip.decompress(self.raw) if self.headers.get("Content-Encoding") == "gzip" else self.raw

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        """The parsed body of a 200. Any other status fails the test."""
        assert self.status == 200, f"status {self.status}: {self.body[:500]!r}"
        return json.loads(self.text)


class Client:
    def __init__(self, url: str, timeout_s: float = 120) -> None:
        parts = urlsplit(url)
        assert parts.hostname and parts.port, f"no host and port in {url!r}"
        self.url = url
        self.host = parts.hostname
        self.port = parts.port
        self.prefix = parts.path.rstrip("/")
        self.timeout_s = timeout_s

    def request(self, method: str, target: str, headers: dict[str, str] | None = None) -> Response:
        """Sends `target` as it is, without the server's path prefix."""
        address = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        connection = http.client.HTTPConnection(address, self.port, timeout=self.timeout_s)
        try:
            connection.request(method, target, headers={"Accept-Encoding": "gzip", **(headers or {})})
            reply = connection.getresponse()
            return Response(reply.status, reply.headers, reply.read())
        finally:
            connection.close()

    def get(self, path: str, /, headers: dict[str, str] | None = None, **query: object) -> Response:
        return self.request("GET", self.prefix + path + ("?" + urlencode(query) if query else ""), headers)

    def plugin(self, route: str, /, **query: object) -> Response:
        """Calls a route of the profile plugin: `plugin("hosts", run="a", tag="trace_viewer@")`."""
        return self.get(PLUGIN_PREFIX + route, None, **query)

    def data(self, run: str, tag: str = "trace_viewer@", **query: object) -> Any:
        """The parsed answer of a tool."""
        return self.plugin("data", run=run, tag=tag, **query).json()
