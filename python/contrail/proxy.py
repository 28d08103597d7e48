"""A WSGI application that passes requests to the backend and streams its answers back, still compressed."""

from __future__ import annotations

import re
import string
from collections.abc import Iterator
from http.client import HTTPException, HTTPResponse
from typing import TYPE_CHECKING
from urllib.parse import quote

from contrail.backend import Backend, BackendError

if TYPE_CHECKING:
    from wsgiref.types import StartResponse, WSGIEnvironment

PIECE_BYTES = 128 * 1024
FORWARDED_HEADERS = {
    "HTTP_ACCEPT_ENCODING": "Accept-Encoding",
    "HTTP_ORIGIN": "Origin",
    "HTTP_SEC_FETCH_SITE": "Sec-Fetch-Site",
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
    """What the server needs to compress its answer, and to refuse a POST that another site's page sent."""
    headers = {name: environ[key] for key, name in FORWARDED_HEADERS.items() if key in environ}
    if "Origin" in headers and headers["Origin"].partition("://")[2] == environ.get("HTTP_HOST"):
        del headers["Origin"]  # It is TensorBoard's own, which the server would take for a stranger.
    return headers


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

    def __init__(self, backend: Backend, mount: str) -> None:
        self._backend = backend
        self._mount = mount

    def _target(self, environ: WSGIEnvironment) -> str:
        # WSGI gives bytes as Latin-1 text: the path with its escapes decoded, the query as it came.
        path = quote(environ["PATH_INFO"].removeprefix(self._mount), encoding="latin-1")
        query = quote(environ.get("QUERY_STRING", ""), safe=string.punctuation, encoding="latin-1")
        return f"{path}?{query}" if query else path

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterator[bytes]:
        headers = request_headers(environ)
        try:
            answer = self._backend.request(environ["REQUEST_METHOD"], self._target(environ), headers)
        except BackendError as error:
            yield from respond(start_response, "502 Bad Gateway", "text/plain", f"{error}\n")
            return
        with answer:
            start_response(f"{answer.status} {answer.reason}", list(public_headers(answer)))
            yield from pieces(answer)
