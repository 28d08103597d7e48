"""The routes api/report, api/query and api/progress."""

import threading

import pytest

from tests.support import layouts
from tests.support.waiting import holding_up_the_build, wait_until
from tests.support.xspace import US, XSpace, host_file, write_run


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logdir")
    write_run(logdir, *layouts.jax_gpu_hosts(), run="hosts")
    return logdir


@pytest.fixture(scope="module")
def server(module_contrail, logdir):
    return module_contrail.serve(logdir)


def records(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


@pytest.mark.parametrize("view", ["ops", "kernels", "steps", "hlo", "input", "memory"])
def test_a_report_has_the_rows_of_the_command(module_contrail, server, logdir, view):
    expected = module_contrail.report(logdir, view, "--run", "hosts", "--hosts", "worker0,worker2")["rows"]
    table = server.get("api/report", run="hosts", view=view, hosts="worker0,worker2").json()
    assert records(table) == expected
    assert bool(table["why_empty"]) == (not expected)


def test_the_summary_has_facts(module_contrail, server, logdir):
    expected = module_contrail.report(logdir, "summary", "--run", "hosts", "--top", 2)
    table = server.get("api/report", run="hosts", top=2).json()
    assert table["facts"]["mean_step_ps"] > 0
    assert table["facts"] == {key: expected[key] for key in table["facts"]}
    assert records(table) == expected["top_ops"]


def test_what_a_double_cannot_hold_is_text(server):
    table = server.get("api/query", run="hosts", sql="SELECT 9007199254740991, -9007199254740993, 1e999, NULL").json()
    assert table["rows"] == [[2**53 - 1, "-9007199254740993", None, None]]


@pytest.mark.parametrize(("value", "count"), [("n", 100_000), ("zeroblob(1 << 19)", 64)])
def test_an_endless_answer_is_cut(server, value, count):
    sql = f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {value} FROM c"
    table = server.get("api/query", run="hosts", sql=sql).json()
    assert (table["is_cut"], len(table["rows"])) == (True, count)


@pytest.mark.parametrize(
    ("route", "query", "words"),
    [
        ("api/report", {"view": "op"}, "ops"),
        ("api/report", {"top": "x"}, "whole number"),
        ("api/report", {"steps": "3:1"}, "FIRST:LAST"),
        ("api/report", {"hosts": "nobody"}, "worker0"),
        ("api/query", {"sql": "DELETE FROM ops"}, "read"),
        ("api/query", {"sql": "SELECT nothing_here FROM ops"}, "nothing_here"),
    ],
)
def test_a_bad_request_is_told_why(server, route, query, words):
    response = server.get(route, run="hosts", **query)
    assert 400 <= response.status < 500
    assert words in response.text


def test_progress_follows_another_requests_indexing(module_contrail, server, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for index in range(20_000):
        line.event("tick", index * US, US // 2)
    write_run(logdir, space, run="many")
    data = host_file(logdir, "host0", "many").read_bytes()
    for index in range(1, 60):
        host_file(logdir, f"host{index}", "many").write_bytes(data)

    def progress():
        return server.get("api/progress", run="many").json()

    others = set(module_contrail.cache_dir.glob("*/base.sqlite"))
    module_contrail("index", logdir, "--run", "many", "--hosts", "host59")
    (last,) = set(module_contrail.cache_dir.glob("*/base.sqlite")) - others
    total = 60 * len(data)
    indexing = threading.Thread(target=lambda: server.get("api/report", run="many"))
    with holding_up_the_build(last):
        assert progress() == {"is_indexing": False, "done_bytes": 0, "total_bytes": total}
        indexing.start()
        wait_until(lambda: (state := progress())["is_indexing"] and 0 < state["done_bytes"] < total)
    indexing.join()
    assert progress() == {"is_indexing": False, "done_bytes": total, "total_bytes": total}
