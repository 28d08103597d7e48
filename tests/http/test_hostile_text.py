"""A trace's text stays text in each route's headers and body."""

import json
import re

import pytest

from tests.support import grpc_h2, hostile
from tests.support.grpc_analysis import Analysis
from tests.support.hostile import HOSTS, RUNS, check_text, roles
from tests.support.routes import listed_routes

RUN = RUNS["xspace"]
PROGRAM = {"run": RUN, "program_id": hostile.PROGRAM_ID, "node_name": hostile.text("instruction")}
CHECKS = {"application/json": hostile.check_json, "text/csv": hostile.check_csv, "text/html": hostile.check_html}


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    logdir = hostile.write(tmp_path_factory.mktemp("hostile"))
    return module_contrail.serve(logdir, "--path_prefix=/at", "--analysis_port=0")


def checked(response):
    for name, value in response.headers.items():
        assert re.fullmatch("[ -~]*", value) and "FORGED" not in name, (name, value)
    if check := CHECKS.get(response.headers.get_content_type()):
        check(response.text)
    elif response.status != 200:
        check_text(response.text)
    return response


def test_every_route(server):
    query = {"run": RUN, "host": HOSTS[0], "module": hostile.PROGRAM_ID, "node": PROGRAM["node_name"], "id": 0}
    query |= {"base_run": RUNS["slower"], "sql": "SELECT * FROM events", "text": "Z", "tag": "trace_viewer"}
    query |= {"tracks": "0,1", "start_ps": 0, "end_ps": 10**10, "slot_ps": 1, "buckets": 4}
    wrong = [{"run": "absent"}, {"host": "absent"}, {"host": hostile.file_name("file")}, {"module": "absent"}]
    answers, refusals = set(), set()
    for route in listed_routes(server.get("/nothing").text):
        for change in [{}, *wrong]:
            response = checked(server.get(route, **query | change))
            (answers if response.status == 200 else refusals).update(roles(response.text))
    assert {"run", "host", "process", "thread", "event", "module", "instruction", "source", "warning"} <= answers
    assert {"run", "host", "file", "module"} <= refusals
    check_text(server.stderr)


def test_every_tool_and_its_csv(server):
    tags = server.plugin("data", run=RUN, tag="?").text.partition("The tools are: ")[2].split(", ")
    in_csv = set()
    for tag in tags:
        query = PROGRAM | {"tag": tag, "host": HOSTS[0], "type": "adj_nodes"}
        query |= {"program_id": hostile.HEAP_ID} if tag == "memory_viewer" else {}
        assert checked(server.plugin("data", **query)).status == 200, tag
        table = checked(server.plugin("data_csv", **query))
        if table.status == 200:
            assert re.fullmatch(r'attachment; filename="[\w-]+\.csv"', table.headers["Content-Disposition"], re.ASCII)
            in_csv |= roles(table.text)
    assert {"kernel", "op", "instruction", "scope"} <= in_csv


def test_the_graph_and_the_picture_of_the_heap(server):
    graph = PROGRAM | {"tag": "graph_viewer", "type": "graph", "show_metadata": "true"}
    dot = server.plugin("data", format="dot", **graph).text
    assert {"module", "instruction", "fused", "opcode", "scope"} <= roles(dot)
    assert not hostile.CONTROLS.search(dot) and "<evil" not in dot and "\nFORGED" not in dot
    assert not re.search("Z[a-z]+Z|evil|FORGED", re.sub(r'"(\\.|[^"\\])*"', "", dot))
    assert roles(checked(server.plugin("data", format="html", **graph)).text) == roles(dot)
    heap = {"tag": "memory_viewer", "program_id": hostile.HEAP_ID, "view_memory_allocation_timeline": "true"}
    assert roles(checked(server.plugin("data", run=RUN, **heap)).text) == {"heap", "buffer"}


@pytest.mark.parametrize("kind", ["short_txt", "long_txt", "pbtxt", "json"])
def test_a_programs_text(server, kind):
    shown = server.plugin("data", tag="graph_viewer", type=kind, show_metadata="true", **PROGRAM).text
    assert {"module", "computation", "parameter", "opcode", "kind"} <= roles(shown)
    assert not hostile.CONTROLS.search(shown) and "\nFORGED" not in shown
    assert kind != "json" or json.loads(shown)["hloModule"]["name"] == hostile.text("module")


def test_a_redirect_repeats_the_query_as_it_came(server):
    response = checked(server.get("", run=RUN))
    assert response.status == 302 and re.fullmatch(r"/at/\?run=[\w%+.]+", response.headers["Location"])


def test_the_refusal_of_a_call(server):
    with pytest.raises(grpc_h2.Refusal) as raised:
        Analysis(server).data("", RUN, "op_profile", "absent")
    check_text(raised.value.text)
    assert "host" in roles(raised.value.text)
