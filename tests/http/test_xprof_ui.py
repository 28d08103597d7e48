"""`--xprof_ui` and XProf's other flags, with a made-up frontend. tests/peers opens the real one."""

import os
import shutil
import sys
from pathlib import Path

import pytest

PLUGIN = "/data/plugin/profile"
FILES = {
    "index.html": "text/html",
    "bundle.js": "text/javascript",
    "styles.css": "text/css",
    "trace_viewer_index.html": "text/html",
    "trace_viewer_v2.wasm": "application/wasm",
}


def content(name):
    return name.encode() * 30_000


@pytest.fixture(scope="module")
def frontend(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ui") / "lib/python3.11/site-packages/xprof/static"
    folder.mkdir(parents=True)
    for name in [*FILES, "unlisted.js", "../__init__.py"]:
        (folder / name).write_bytes(content(name))
    return folder


@pytest.fixture(scope="module")
def server(module_contrail, frontend):
    return module_contrail.serve("--xprof_ui", frontend)


@pytest.mark.parametrize("prefix", ["", PLUGIN])
def test_the_listed_files_are_served(server, prefix):
    for name, content_type in FILES.items():
        response = server.get(f"{prefix}/{name}")
        assert (response.body, response.headers.get_content_type()) == (content(name), content_type)
    for path in ["/", "/local", "/trace_viewer@"]:
        assert server.get(prefix + path).body == content("index.html")


@pytest.mark.parametrize(
    "name", ["zone.js", "unlisted.js", "../__init__.py", "%2e%2e%2f__init__.py", "../static/bundle.js", "bundle.js/.."]
)
def test_nothing_else_is(server, name):
    for prefix in ["", PLUGIN]:
        assert server.get(f"{prefix}/{name}").status == 404


def test_only_xprofs_files_get_the_loose_policy(server):
    assert "'unsafe-eval'" in server.get("/").headers["Content-Security-Policy"]
    assert "<title>Contrail</title>" in server.get("/contrail").text
    for path in ["/contrail", "/runs", "/zone.js"]:
        assert "unsafe" not in server.get(path).headers["Content-Security-Policy"]


def test_without_the_flag_there_is_no_frontend(contrail):
    server = contrail.serve()
    assert [server.get(path).status for path in ["/bundle.js", f"{PLUGIN}/", f"{PLUGIN}/index.html"]] == [404] * 3


def test_under_a_prefix_the_page_moves_to_where_it_finds_the_routes(contrail, frontend):
    server = contrail.serve(f"--xprof_ui={frontend}", "--path_prefix", "/a/b")
    moved = server.get("/", run="x")
    assert (moved.status, moved.headers["Location"]) == (302, f"/a/b{PLUGIN}/?run=x")
    assert server.get(f"{PLUGIN}/").body == content("index.html")
    assert server.get(f"{PLUGIN}/bundle.js").body == content("bundle.js")
    assert server.request("GET", f"{PLUGIN}/bundle.js").status == 404


@pytest.mark.parametrize("flag_first", [False, True])
def test_the_installed_package_is_found_and_not_imported(contrail, logdir, frontend, flag_first):
    (logdir / "plugins/profile/run").mkdir(parents=True)
    env = {"PYTHONPATH": str(frontend.parents[1]), "PATH": str(Path(sys.executable).parent)}
    server = contrail.serve(*(["--xprof_ui", logdir] if flag_first else [logdir, "--xprof_ui"]), env=env)
    assert server.get("/bundle.js").body == content("bundle.js")
    assert server.plugin("runs").json() == ["run"]


def test_the_package_beside_the_program_is_found_without_python(contrail, frontend):
    programs = frontend.parents[4] / "bin"
    programs.mkdir()
    contrail.binary = shutil.copy(contrail.binary, programs / "contrail")
    assert contrail.serve("--xprof_ui", env={"PATH": os.devnull}).get("/bundle.js").body == content("bundle.js")


def test_a_missing_frontend_is_an_error(contrail, logdir):
    assert "index.html" in contrail("serve", logdir, "--xprof_ui", logdir, "--port", 0, status=1).stderr
    result = contrail("serve", logdir, "--xprof_ui", "--port", 0, env={"PATH": os.devnull}, status=1)
    assert "pip install xprof" in result.stderr


def test_config_echoes_xprofs_flags(contrail, server):
    assert server.get("/config").json() == {
        "enableTabNameLabel": False,
        "hideCaptureProfileButton": False,
        "srcPathPrefix": None,
    }
    ignored = ["--grpc_port=50051", "--worker_service_address=worker.test:1", "--max_concurrent_worker_requests", 2]
    flagged = contrail.serve(
        "--hide_capture_profile_button", "--enable_tab_name_label=True", "--src_prefix", '/a"b', *ignored
    )
    assert flagged.plugin("config").json() == {
        "enableTabNameLabel": True,
        "hideCaptureProfileButton": True,
        "srcPathPrefix": '/a"b',
    }


def test_version_is_the_programs(contrail, server):
    response = server.plugin("version")
    assert response.headers.get_content_type() == "text/plain"
    assert contrail("--version").stdout == f"contrail {response.text}\n"
