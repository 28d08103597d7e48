"""Who is answered. Every request goes through loopback, to a server that the test started."""

import re
import socket
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.http.traces import ticks
from tests.support.xspace import write_run

PATHS = ["/", "/app.js", "/api/runs", "/runs", "/data?tag=trace_viewer", "/nothing"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("guards"), ticks())


@pytest.fixture(scope="module")
def local(module_contrail, folder):
    return module_contrail.serve(folder, "--allowed_host", "proxy.test", "--allowed-host=Other.test:8443")


@pytest.fixture(scope="module")
def public(module_contrail, folder):
    server = module_contrail.serve(folder, "--host", "0.0.0.0")
    assert server.host == "127.0.0.1"
    return server


def token_of(server):
    (token,) = parse_qs(urlsplit(server.url).query)["token"]
    return token


def test_the_default_is_loopback_without_a_token(local):
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\n", local.stdout)
    # A wildcard listener would keep this address from being bound.
    socket.create_server(("127.0.0.2", local.port)).close()


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST:9", "localhost.", "127.0.0.1:9", "[::1]:9", "proxy.test:443", "other.test"]
)
def test_own_and_allowed_hosts_are_answered(local, host):
    assert local.get("/runs", {"Host": host}).json() == ["run"]


@pytest.mark.parametrize(
    "host", ["foreign.test", "localhost.foreign.test", "127.0.0.1.foreign.test", "a.proxy.test", "proxy.tes", "[::2]"]
)
def test_a_foreign_host_is_refused(local, host):
    for path in PATHS:
        response = local.request("GET", path, {"Host": host})
        assert response.status == 403
        assert f"--allowed_host {host.strip('[]')}" in response.text


def test_an_empty_host_is_refused(local):
    response = local.get("/runs", {"Host": ""})
    assert response.status == 403
    assert "Host" in response.text


def test_beyond_loopback_everything_needs_the_token(public):
    for path in PATHS:
        response = public.request("GET", path)
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert token_of(public) not in response.text + str(response.headers)


def test_the_token_in_the_url_becomes_a_cookie(public):
    page = public.get("/", token=token_of(public))
    assert page.status == 200
    cookie, *attributes = page.headers["Set-Cookie"].split("; ")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert page.headers["Referrer-Policy"] == "no-referrer"
    assert public.get("/runs", {"Cookie": f"other=1; {cookie}"}).json() == ["run"]
    assert public.get("/runs", {"Cookie": cookie[:-1] + "x"}).status == 401


def test_the_token_in_a_header(public):
    assert public.get("/runs", {"Authorization": f"Bearer {token_of(public)}"}).json() == ["run"]


def test_near_tokens_are_refused(public):
    token = token_of(public)
    for wrong in ["", token[:-1], token + "0", token[:-1] + "x", "x" + token[1:]]:
        by_url = public.get("/runs", token=wrong)
        assert (by_url.status, by_url.headers["Set-Cookie"]) == (401, None)
        assert public.get("/runs", {"Authorization": f"Bearer {wrong}"}).status == 401


def test_each_server_has_a_token_of_its_own(contrail, folder, public):
    other = contrail.serve(folder, "--host", "0.0.0.0")
    assert re.fullmatch("[0-9a-f]{32}", token_of(other))
    assert other.get("/runs", token=token_of(public)).status == 401


def test_the_token_does_not_excuse_a_foreign_host(public):
    assert public.get("/runs", {"Host": "foreign.test"}, token=token_of(public)).status == 403
    assert public.get("/runs", {"Host": socket.gethostname()}, token=token_of(public)).status == 200


def test_no_auth_drops_the_token_but_not_the_host_check(contrail, folder):
    server = contrail.serve(folder, "--host", "0.0.0.0", "--no_auth")
    assert "token" not in server.url
    assert "anyone" in server.stderr
    assert server.get("/runs").json() == ["run"]
    assert server.get("/runs", {"Host": "foreign.test"}).status == 403


@pytest.mark.parametrize("flags", [[], ["--host", "0.0.0.0"], ["--no_auth"]])
def test_a_given_token_is_demanded_anywhere_and_never_shown(contrail, folder, flags):
    token = "chosen-by_the.parent"
    server = contrail.serve(folder, *flags, env={"CONTRAIL_TOKEN": token})
    assert server.get("/runs", {"Authorization": f"Bearer {token}"}).json() == ["run"]
    for path in PATHS:
        for headers in [{}, {"Authorization": f"Bearer {token[:-1]}"}, {"Authorization": f"Bearer {token}x"}]:
            response = server.request("GET", path, headers)
            assert response.status == 401
            assert token not in response.text
    assert token not in server.stdout + server.stderr


@pytest.mark.parametrize("token", ["", "two words", "x" * 257])
def test_an_unusable_token_is_an_error_not_an_open_server(contrail, folder, token):
    assert "CONTRAIL_TOKEN" in contrail("serve", folder, "--port", 0, env={"CONTRAIL_TOKEN": token}, status=2).stderr


def test_only_its_own_origin_may_frame_the_page(local):
    headers = local.get("/").headers
    assert "frame-ancestors 'self'" in headers["Content-Security-Policy"].split("; ")
    assert headers["X-Frame-Options"] is None


def test_no_other_origin_may_read(local):
    assert local.get("/runs", {"Origin": "http://foreign.test"}).headers["Access-Control-Allow-Origin"] is None


def test_a_long_url_is_refused_by_name(local):
    assert local.get("/runs", x="x" * 130_000).status == 200
    response = local.get("/runs", x="x" * 132_000)
    assert response.status == 414
    assert "131072 bytes" in response.text


def test_large_headers_are_refused_by_name(local):
    assert local.get("/runs", {"X-Padding": "x" * 65_000}).status == 200
    response = local.get("/runs", {"X-Padding": "x" * 66_000})
    assert response.status == 431
    assert "65536 bytes" in response.text


def test_a_body_is_refused_before_it_is_sent(local):
    with closing(HTTPConnection(local.host, local.port, timeout=120)) as connection:
        connection.request("GET", "/runs", headers={"Content-Length": str(10**9)})
        response = connection.getresponse()
        assert response.status == 413
        assert b"body" in response.read()


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE", "OPTIONS"])
def test_only_reading_is_allowed(local, method):
    response = local.request(method, "/runs")
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")
