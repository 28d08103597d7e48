"""`session_path`, `run_path` and `generate_cache`: folders that a request names, and how far it may reach."""

import json
from urllib.parse import quote, urlencode

import pytest

from tests.http.traces import names, ticks
from tests.support.allocators import churn
from tests.support.layouts import jax_gpu
from tests.support.waiting import wait_until
from tests.support.xspace import host_file, run_dir, write_run

ROUTES = ["runs", "run_tools", "hosts", "data"]


def loose(folder, name, host="host0"):
    folder.mkdir(parents=True, exist_ok=True)
    ticks(name=name).write(folder / f"{host}.xplane.pb")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """`logdir` and `allowed` are served, and `linked` through a link in the logdir. Nothing else is."""
    root = tmp_path_factory.mktemp("named")
    write_run(root / "logdir", ticks(name="logged"))
    for folder in ["allowed", "allowed/a", "allowed/b", "allowed/b/deeper", "linked"]:
        loose(root / folder, folder)
    for folder in ["secret", "secret/inner", "allowed-not", "logdir-not"]:
        loose(root / folder, "secret")
    (root / "allowed/empty").mkdir()
    (root / "allowed/escape").symlink_to(root / "secret")
    (root / "allowed/a/stolen.xplane.pb").symlink_to(root / "secret/host0.xplane.pb")
    (root / "allowed/b/kept.xplane.pb").symlink_to(root / "allowed/a/host0.xplane.pb")
    (root / "logdir/plugins/profile/link").symlink_to(root / "linked")
    (root / "alias").symlink_to(root / "allowed")
    return root


@pytest.fixture(scope="module")
def server(module_contrail, root):
    return module_contrail.serve(root / "logdir", "--allow_path", root / "alias")


def generate(server, headers=None, **query):
    return server.request("POST", f"{server.prefix}/data/plugin/profile/generate_cache?{urlencode(query)}", headers)


@pytest.mark.parametrize(
    ("folder", "run", "name"),
    [
        ("logdir/plugins/profile/run", "run", "logged"),
        ("logdir/plugins/profile/link", "link", "linked"),
        ("allowed/a//", "a", "allowed/a"),
        ("alias", "alias", "allowed"),
    ],
)
def test_session_path_is_one_run(server, root, folder, run, name):
    query = {"session_path": f"{root}/{folder}", "run_path": root / "secret"}
    assert server.plugin("runs", **query).json() == [run]
    assert server.plugin("hosts", run=run, **query).json() == [{"hostname": "host0"}]
    assert "trace_viewer@" in server.plugin("run_tools", run=run, **query).json()
    assert names(server.data(run, **query)) == [name] * 3


def test_run_path_has_a_run_for_each_child_with_a_trace(server, root):
    query = {"run_path": root / "allowed"}
    assert server.plugin("runs", **query).json() == ["b", "a"]
    assert names(server.data("b", host="host0", **query)) == ["allowed/b"] * 3
    assert names(server.data("b", host="kept", **query)) == ["allowed/a"] * 3
    assert server.plugin("runs", run_path=root / "logdir/plugins/profile").json() == ["run", "link"]
    response = server.plugin("data", run="run", tag="trace_viewer@", **query)
    assert response.status == 404
    assert "The runs are" in response.text


def test_folders_without_runs(server, root):
    for parameter in ("session_path", "run_path"):
        assert server.plugin("runs", **{parameter: root / "allowed/empty"}).json() == []
        for name in ("absent/deeper", "host0.xplane.pb"):
            assert server.plugin("runs", **{parameter: root / "allowed" / name}).status == 404


@pytest.mark.parametrize("parameter", ["session_path", "run_path"])
@pytest.mark.parametrize(
    "folder",
    [
        "",
        "secret",
        "absent",
        "allowed-not",
        "logdir-not",
        "allowed/../secret",
        "allowed/%2e%2e%2fsecret",
        "secret/../allowed",
        "secret%00/allowed",
        "allowed/escape",
        "allowed/escape/inner",
        "allowed/escape/absent",
        "logdir/plugins/profile/link/../secret",
    ],
)
def test_other_folders_are_refused(server, root, parameter, folder):
    for route in ROUTES:
        response = server.request("GET", f"/{route}?tag=trace_viewer&{parameter}={quote(str(root))}/{folder}")
        assert response.status == 403
        assert "--allow_path" in response.text or "'..'" in response.text


def test_a_link_out_of_an_allowed_folder_is_not_followed(server, root):
    for query in [
        {"session_path": root / "allowed/a", "run": "a", "host": "stolen"},
        {"run_path": root / "allowed", "run": "a", "host": "stolen"},
        {"run_path": root / "allowed", "run": "escape"},
        {"run_path": root / "allowed", "run": "../secret"},
        {"session_path": f"{root}/allowed/%2e%2e/secret"},  # Encoded twice, and decoded once.
    ]:
        assert server.plugin("data", tag="trace_viewer@", **query).status == 404


def test_a_long_path_is_refused_by_name(server):
    response = server.plugin("runs", session_path="a/" * 5000)
    assert response.status == 400
    assert "4095 bytes" in response.text


def test_without_a_logdir_only_allowed_paths_are_served(contrail, root):
    assert contrail.serve().plugin("runs", session_path=root / "allowed").status == 403
    server = contrail.serve("--allow_path", root / "linked", "--allow_path", root / "allowed/a")
    assert server.plugin("runs", session_path=root / "allowed/a").json() == ["a"]
    assert server.plugin("runs", session_path=root / "linked").json() == ["linked"]
    assert server.plugin("runs", session_path=root / "allowed").status == 403


def test_a_logdir_that_is_one_file_does_not_open_its_folder(contrail, logdir):
    write_run(logdir, ticks("a"), ticks("b"))
    server = contrail.serve(host_file(logdir, "a"))
    assert server.plugin("hosts", run="run", session_path=run_dir(logdir, "run")).json() == [{"hostname": "a"}]


def test_an_allowed_path_must_exist(contrail, logdir):
    assert "--allow_path" in contrail("serve", "--allow_path", logdir / "absent", "--port", 0, status=1).stderr


def wait_for_warning(server, word):
    wait_until(lambda: word in server.stderr, describe=lambda: server.stderr)


def parsed_count(contrail, logdir, run):
    return contrail("index", logdir, "--run", run, "--format", "json").json()["rows"][0]["parsed_count"]


def test_generate_cache_indexes_what_it_accepts_and_nothing_else(contrail, logdir):
    write_run(logdir, ticks("a"), ticks("b", 4), run="wanted")
    write_run(logdir, ticks("c", 5), run="refused")
    host_file(logdir, "damaged", "last").write_bytes(b"\xff" * 100)
    server = contrail.serve(logdir, "--path_prefix", "/p")
    assert generate(server, {"Origin": "http://foreign.test"}, session_path=run_dir(logdir, "refused")).status == 403
    for run in ("wanted", "last"):
        response = generate(server, session_path=run_dir(logdir, run), tools="absent_tool,trace_viewer@")
        assert response.status == 202
        assert json.loads(response.text) == {"message": "Cache generation started", "status": "ACCEPTED"}
    wait_for_warning(server, "damaged.xplane.pb")  # Runs are taken in order.
    assert (parsed_count(contrail, logdir, "wanted"), parsed_count(contrail, logdir, "refused")) == (0, 1)


def test_after_generate_cache_no_tool_has_anything_to_build(contrail, logdir):
    def parts():
        return {path: path.stat().st_mtime_ns for path in contrail.cache_dir.glob("*/*.sqlite")}

    write_run(logdir, churn("a"), jax_gpu("b"))
    host_file(logdir, "damaged", "last").write_bytes(b"\xff" * 100)
    server = contrail.serve(logdir)
    for run in ("run", "last"):
        assert generate(server, session_path=run_dir(logdir, run)).status == 202
    wait_for_warning(server, "damaged.xplane.pb")
    before = parts()
    for tag in server.plugin("run_tools", run="run").json():
        assert server.data("run", tag, host="a") and server.data("run", tag, host="b")
    assert parts() == before
    assert sum(path.name == "memory.sqlite" for path in before) == 2


def test_stopping_during_generate_cache_leaves_a_usable_cache(contrail, large_logdir):
    with contrail.serve(large_logdir) as server:
        for _ in range(3):
            assert generate(server, session_path=run_dir(large_logdir, "run")).status == 202
    assert "warning" not in server.stderr
    assert names(contrail.serve(large_logdir).data("run", resolution=50))


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "same-origin", "Origin": "https://proxy.test"}, 202),
        ({"Host": "localhost:9", "Origin": "http://localhost:9"}, 202),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Host": "localhost:9", "Origin": "http://localhost:90"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_generate_cache_is_not_for_other_sites(server, root, headers, status):
    assert generate(server, headers, session_path=root / "allowed/a").status == status


def test_wrong_requests_to_generate_cache(server, root):
    response = server.get("/generate_cache", session_path=root / "allowed/a")
    assert (response.status, response.headers["Allow"]) == (405, "POST")
    for query, status, word in [
        ({}, 400, "session_path"),
        ({"session_path": root / "allowed/a", "tools": "flame"}, 400, "trace_viewer@"),
        ({"session_path": root / "allowed/empty"}, 404, "no trace file"),
        ({"session_path": root / "secret"}, 403, "--allow_path"),
    ]:
        response = generate(server, **query)
        assert response.status == status
        assert word in response.text
