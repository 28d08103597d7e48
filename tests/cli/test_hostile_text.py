"""A trace's text stays text in each view, format, message and file name."""

import contextlib
import re
import sqlite3

import pytest

from tests.support import hostile
from tests.support.hostile import CHECKS, HOSTS, RUNS, check_text, roles

# What the views show between them, and which therefore is known to be tested.
SHOWN = "run host file warning error step event input kernel op instruction collective scope source function"
SHOWN += " module computation fused opcode parameter heap buffer allocator shape annotation operator node type"
OF_ONE_PROGRAM = {"hlo_text": hostile.PROGRAM_ID, "buffers": hostile.HEAP_ID}


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    return hostile.write(tmp_path_factory.mktemp("hostile"))


def output(contrail, form, *args):
    result = contrail(*args, "--format", form)
    CHECKS[form](result.stdout)
    check_text(result.stderr)
    return result.stdout + result.stderr


@pytest.mark.parametrize("form", CHECKS)
def test_every_view(module_contrail, logdir, form):
    views = module_contrail("report", logdir, "--view=?", status=2).stderr.partition("The views are: ")[2].strip()
    assert re.fullmatch(r"summary(, \w+)+", views)
    shown = ""
    for view in views.split(", "):
        scope = (
            ["--run", RUNS["xspace"], "--module", OF_ONE_PROGRAM[view]] if view in OF_ONE_PROGRAM else ["--all_runs"]
        )
        shown += output(module_contrail, form, "report", logdir, "--view", view, *scope)
    assert "device" in roles(shown) or form in ("csv", "json")
    assert set(SHOWN.split()) - roles(shown) == set()


@pytest.mark.parametrize("form", CHECKS)
def test_diff_query_and_runs(module_contrail, logdir, form):
    pair = ["--run", RUNS["slower"], "--base_run", RUNS["xspace"]]
    assert "instruction" in roles(output(module_contrail, form, "diff", logdir, logdir, *pair))
    if form != "html":
        sql = "SELECT process, thread, name, label, key, value AS '=<evil>' FROM events LEFT JOIN args ON event_id = id"
        shown = output(module_contrail, form, "query", logdir, sql, "--run", RUNS["xspace"])
        assert {"process", "thread", "stream", "key", "value"} <= roles(shown)
        assert {"run", "host"} <= roles(output(module_contrail, form, "runs", logdir))


@pytest.mark.parametrize(
    "args",
    [
        ["report", "--run=absent"],
        ["report", "--run", RUNS["xspace"], "--hosts=absent"],
        ["report", "--run", RUNS["xspace"], "--hosts", hostile.file_name("file")],
        ["report", "--run", RUNS["xspace"], "--view=hlo_text", "--module=absent"],
        ["query", "SELECT json_extract('{}', name) FROM steps", "--run", RUNS["xspace"]],
        ["export", "--run", RUNS["xspace"], "--format=xplane", "-o-"],
        ["index"],
    ],
    ids=["run", "host", "file", "module", "sql", "export", "index"],
)
def test_messages(module_contrail, logdir, args):
    result = module_contrail(args[0], logdir, *args[1:], status=None)
    check_text(result.stdout + result.stderr)
    assert roles(result.stderr)


def test_an_export_for_the_terminal(module_contrail, logdir):
    result = module_contrail("export", logdir, "--run", RUNS["xspace"], "--format=chrome", "-o-")
    hostile.check_json(result.stdout)
    assert {"host", "process", "thread", "event", "key", "value"} <= roles(result.stdout)


def test_exported_files_have_plain_names_inside_their_folder(module_contrail, logdir, tmp_path):
    """A database is the one source whose hosts are not named after files."""
    database, out = tmp_path / "run.sqlite", tmp_path / "a/b/out"
    out.parent.mkdir(parents=True)
    module_contrail("export", logdir, "--run", RUNS["slower"], "-o", database)
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        tables = (
            "SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table' AND c.name = 'host'"
        )
        for (table,) in db.execute(tables).fetchall():
            db.execute(f"UPDATE {table} SET host = '../../../../' || host WHERE host = ?", HOSTS[:1])
    module_contrail("export", database, "--format=xplane", "-o", out)
    module_contrail("export", logdir, "--run", RUNS["slower"], "--format=xplane", "-o", out)
    files = [path for path in tmp_path.rglob("*") if path.is_file() and path != database]
    assert [path.parents[1] for path in files] == [out / "plugins/profile"] * 4
    check_text(" ".join(map(str, files)))
    assert [run["host_count"] for run in module_contrail("runs", out, "--format=json").json()["rows"]] == [2, 2]
