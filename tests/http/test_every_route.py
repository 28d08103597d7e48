"""The Host check, the token, the methods and the path rules, on each route that the server says it has."""

import os
import re
from urllib.parse import urlencode

import pytest

from tests.support import assignments, grpc_h2
from tests.support.client import PLUGIN_PREFIX
from tests.support.grpc_analysis import Analysis
from tests.support.layouts import jax_gpu
from tests.support.paths import ROOT
from tests.support.routes import METHODS, listed_routes
from tests.support.xspace import write_run

TOKEN = "a-token"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
ACTIONS = {"generate_cache": "POST", "end_capture": "POST", "capture_profile": "GET"}
XPROF_FILES = re.findall(r'^    \{"(.+?)",', (ROOT / "http/server/xprof_ui.c").read_text(), re.MULTILINE)
PROGRAM = assignments.training()
FILES = {
    "other.xplane.pb": jax_gpu("other", steps=2).to_bytes(),
    f"{PROGRAM.label}.hlo_proto.pb": PROGRAM.to_bytes(),
    "other.op_profile.json": b"{}",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Nothing serves `outside/here`, and `outside/gone` does not exist. Folders in `allowed` link to their files."""
    root = tmp_path_factory.mktemp("routes")
    write_run(root / "logdir", jax_gpu(steps=2))
    for folder, files in [("outside/here", FILES), ("ui", dict.fromkeys(XPROF_FILES, b"frontend"))]:
        (root / folder).mkdir(parents=True)
        for name, content in files.items():
            (root / folder / name).write_bytes(content)
    for place in ("here", "gone"):
        for kind, names in [("traced", FILES), ("finished", ["other.op_profile.json"])]:
            folder = root / "allowed" / place / kind
            folder.mkdir(parents=True)
            for name in names:
                (folder / name).symlink_to(root / "outside" / place / name)
        os.utime(jax_gpu(steps=2).write(root / "allowed" / place / "traced/host0.xplane.pb"), (0, 0))
    return root


def start(contrail, root, *flags):
    return contrail.serve(root / "logdir", "--allow_path", root / "allowed", *flags, env={"CONTRAIL_TOKEN": TOKEN})


def routes_of(server):
    return listed_routes(server.get("/nothing", BEARER).text)


@pytest.mark.parametrize("flags", [[], ["--path_prefix=/a/b"], ["--path_prefix=/a/b", "--xprof_ui", "{}/ui"]], ids=len)
def test_the_host_the_token_and_the_method(contrail, root, flags):
    server = start(contrail, root, *(flag.format(root) for flag in flags))
    routes = routes_of(server) + [f"/{name}" for name in [*XPROF_FILES, "op_profile"] if "--xprof_ui" in flags]
    paths = [server.prefix + mount + route for route in routes for mount in ("", PLUGIN_PREFIX)]
    for path in [*paths, server.prefix or "//", "/nothing"]:
        method = ACTIONS.get(path.rpartition("/")[2], "GET")
        foreign = server.request(method, path, BEARER | {"Host": "foreign.test"})
        assert foreign.status == 403 and "--allowed_host" in foreign.text, path
        assert server.request(method, path).status == 401, path
    for route in routes:
        path, action = server.prefix + route, ACTIONS.get(route.rpartition("/")[2])
        taken = [action] if action else ["GET", "HEAD"]
        assert [m for m in METHODS if server.request(m, path, BEARER).status != 405] == taken, path
        assert b"there is nothing at" not in server.request(taken[0], path, BEARER).body, path
        if action:
            assert server.request(action, path, BEARER | {"Sec-Fetch-Site": "cross-site"}).status == 403, path


def ways_out(root):
    """Parameters that lead to `outside/{}`."""
    folder, climb = f"{root}/outside/{{}}", "../../../../outside/{}"
    yield {"session_path": folder}
    yield {"session_path": f"{root}/logdir/../outside/{{}}"}
    yield {"run_path": f"{root}/outside", "run": "{}"}
    yield {"run_path": f"{root}/allowed", "run": "../outside/{}"}
    yield {"session_path": f"{root}/allowed/{{}}/traced"}
    yield {"session_path": f"{root}/allowed/{{}}/traced", "tag": "memory_viewer", "module_name": PROGRAM.label}
    yield {"run_path": f"{root}/allowed/{{}}", "run": "finished", "tag": "op_profile"}
    yield {"base_run": "run", "base_hosts": f"{climb}/other"}
    for start in (folder, climb):
        yield {"run": start}
        yield {"base_run": start}
        yield {"host": f"{start}/other"}
        yield {"hosts": f"{start}/other.xplane.pb", "base_run": "run"}
        module = f"{start}/{PROGRAM.label}"
        yield {"module": module, "view": "hlo_text", "module_name": module, "tag": "graph_viewer", "type": "pb"}
        yield {"module": module, "view": "buffers", "program_id": module, "tag": "memory_viewer"}


def tells(ask, way):
    """Whether the answer depends on the files being there. Messages may repeat the request."""
    here, gone = (ask({name: value.format(place) for name, value in way.items()}) for place in ("here", "gone"))
    return repr(here).replace("here", "gone") != repr(gone).replace("here", "gone")


def asker(server, route):
    def ask(way):
        query = urlencode({"tag": "hlo_stats", "sql": "SELECT count(*) FROM events"} | way)
        response = server.request(ACTIONS.get(route.rpartition("/")[2], "GET"), f"{route}?{query}", BEARER)
        return response.status, response.body

    return ask


def test_no_parameter_tells_of_a_file_out_of_reach(contrail, root):
    server = start(contrail, root)
    routes = [route for route in routes_of(server) if not route.endswith((".js", ".css"))]
    # A build that generate_cache had started would show in the answers of api/progress.
    routes.sort(key=lambda route: route == "/generate_cache")
    assert [(route, way) for route in routes for way in ways_out(root) if tells(asker(server, route), way)] == []


def test_within_reach_the_same_parameters_do_tell(contrail, root):
    server = start(contrail, root, "--allow_path", root / "outside")
    assert [tells(asker(server, "/data"), way) for way in ways_out(root)][:7] == [True, False, True, False] + [True] * 3


def test_nor_does_a_field_of_a_call(contrail, root):
    service = Analysis(contrail.serve(root / "logdir", "--allow_path", root / "allowed", "--analysis_port", 0))

    def ask(way):
        folder, _, session = way.get("session_path", "").rpartition("/")
        fields = way.get("run_path", folder), way.get("run", session or "run"), way.get("tag", "hlo_stats")
        answers = []
        for call in (lambda: service.data(*fields, way.get("host", ""), **way), lambda: service.sessions(fields[0])):
            try:
                answers.append(call())
            except grpc_h2.Refusal as refusal:
                answers.append((refusal.code, refusal.text))
        return answers

    assert ask({})[0][0] == "json"
    assert [way for way in ways_out(root) if tells(ask, way)] == []
