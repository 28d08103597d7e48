"""A WSGI application that passes requests to the backend and streams its answers back, still compressed."""

from __future__ import annotations

import functools
import ipaddress
import re
import socket
import string
from collections.abc import Collection, Iterator
from http.client import HTTPException, HTTPResponse
from typing import TYPE_CHECKING
from urllib.parse import quote, urlsplit

from contrail.backend import Backend, BackendError

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIEnvironment

PIECE_BYTES = 128 * 1024
# All but the first tell the server whether a browser asks, and for whose page.
FORWARDED_HEADERS = {
    "HTTP_" + name.upper().replace("-", "_"): name
    for name in (
        "Accept-Encoding",
        "Accept-Language",
        "Origin",
        "Purpose",
        "Referer",
        "Sec-Fetch-Dest",
        "Sec-Fetch-Site",
        "Sec-Purpose",
        "User-Agent",
        "X-Contrail-Capture",
        "X-Moz",
    )
}
# These describe the private connection, not the answer.
PRIVATE_HEADERS = frozenset({"connection", "date", "keep-alive", "server", "set-cookie", "transfer-encoding"})
BROKEN_OFF = "Contrail's server broke off its answer"
FRAME_ANCESTORS = re.compile(r";\s*frame-ancestors[^;]*")


def respond(start_response: StartResponse, status: str, media_type: str, text: str) -> list[bytes]:
    """A short answer of our own."""
    body = text.encode(errors="replace")
    headers = {
        "Content-Type": f"{media_type}; charset=utf-8",
        "Content-Length": str(len(body)),
        "X-Content-Type-Options": "nosniff",
        "Cache-Control": "no-store",
    }
    start_response(status, list(headers.items()))
    return [body]


def request_headers(environ: WSGIEnvironment) -> dict[str, str]:
    """What the server needs to compress its answer, and to refuse work that another site's page asks for."""
    headers = {name: environ[key] for key, name in FORWARDED_HEADERS.items() if key in environ}
    if "Origin" in headers and headers["Origin"].partition("://")[2] == environ.get("HTTP_HOST"):
        del headers["Origin"]  # It is TensorBoard's own, which the server would take for a stranger.
    return headers


def is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


@functools.cache
def full_name() -> str:
    """The machine's, which TensorBoard's --bind_all prints. Finding it may take a name server."""
    return socket.getfqdn().lower()


def foreign_name(environ: WSGIEnvironment, allowed_hosts: Collection[str]) -> str | None:
    """The request's host, if another site may have pointed that name of its own at this machine.

    TensorBoard answers to any name, and such a page would pass for ours. It cannot have TLS, and so sends no
    Sec-Fetch-Site; and its name has a dot.
    """
    host = str(environ.get("HTTP_HOST", ""))
    try:
        name = (urlsplit(f"//{host}").hostname or "").rstrip(".")
    except ValueError:
        return host
    if "HTTP_SEC_FETCH_SITE" in environ or "." not in name or is_address(name):
        return None
    is_known = name in map(str.lower, (*allowed_hosts, socket.gethostname())) or name == full_name()
    return None if is_known else name


def public_headers(answer: HTTPResponse) -> Iterator[tuple[str, str]]:
    for name, value in answer.getheaders():
        if name.lower() == "content-security-policy":
            # A notebook shows TensorBoard in a frame, from another origin.
            yield name, FRAME_ANCESTORS.sub("", value)
        elif name.lower() not in PRIVATE_HEADERS:
            yield name, value


def pieces(answer: HTTPResponse) -> Iterator[bytes]:
    try:
        while piece := answer.read1(PIECE_BYTES):
            yield piece
    except HTTPException as error:
        # On any other exception Werkzeug appends an error page, and ends the answer as if it were whole.
        raise ConnectionAbortedError(BROKEN_OFF) from error
    if answer.length:  # Of an answer that stated its length, read1 takes a part for the whole.
        raise ConnectionAbortedError(BROKEN_OFF)


class Proxy:
    """Forwards what lies under `mount`. No route reads a request's body, so none is passed on."""

    def __init__(self, backend: Backend, mount: str, allowed_hosts: Collection[str] = ()) -> None:
        self._allowed_hosts = allowed_hosts
        self._backend = backend
        self._mount = mount

    def _target(self, environ: WSGIEnvironment) -> str:
        # WSGI gives bytes as Latin-1 text: the path with its escapes decoded, the query as it came.
        path = quote(environ["PATH_INFO"].removeprefix(self._mount), encoding="latin-1")
        query = quote(environ.get("QUERY_STRING", ""), safe=string.punctuation, encoding="latin-1")
        return f"{path}?{query}" if query else path

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        headers = request_headers(environ)
        is_capture = "capture_profile" in environ["PATH_INFO"]
        if name := foreign_name(environ, self._allowed_hosts):
            advice = f"to use Contrail under the name '{name}', start TensorBoard with --contrail_allowed_host {name}\n"
            yield from respond(start_response, "403 Forbidden", "text/plain", advice)
            return
        try:
            # A capture that is sent again would disturb the job twice.
            answer = self._backend.request(
                environ["REQUEST_METHOD"], self._target(environ), headers, retry=not is_capture
            )
        except BackendError as error:
            yield from respond(start_response, "502 Bad Gateway", "text/plain", f"{error}\n")
            return
        with answer:
            start_response(f"{answer.status} {answer.reason}", list(public_headers(answer)))
            yield from pieces(answer)
