"""`export --format sqlite`: stock SQLite and Contrail both find in the file what the source gave."""

import re
import shutil
from collections import Counter

import pytest

from tests.support import chrome
from tests.support.allocators import two_steps
from tests.support.export_sources import odd_values, write_source
from tests.support.exports import (
    PROCESS_ARGS,
    RoundTrips,
    assert_same_rows,
    contrail_tables,
    export,
    stock,
    stock_tables,
)
from tests.support.layouts import JAX_GPU_PROGRAM_ID, jax_gpu, jax_gpu_hosts, tensorflow_gpu, train_step_module
from tests.support.paths import FIXTURES, ROOT
from tests.support.roofline_layouts import tpu_sparse
from tests.support.wire import delimited
from tests.support.xspace import host_file, run_dir, write_run

# One of each format, and what takes a path of its own. tests/peers tries every trace that there is.
SOURCES = [
    "odd_values",
    "tpu_sparse",
    "gpu_energy",
    "two_layers",
    "unmarked",
    "torch_quote",
    "session_cpu/bare",
]


@pytest.mark.parametrize("name", SOURCES)
def test_an_export_answers_as_its_source_did(round_trips, name):
    round_trips.check(name, lambda folder: write_source(name, folder))


@pytest.fixture(scope="module")
def round_trips(module_contrail, tmp_path_factory):
    return RoundTrips(module_contrail, tmp_path_factory.mktemp("served"))


@pytest.fixture(scope="module")
def job(module_contrail, tmp_path_factory):
    """Three GPU hosts, and their export."""
    folder = tmp_path_factory.mktemp("job")
    logdir = write_run(folder / "logdir", *jax_gpu_hosts())
    return logdir, export(module_contrail, logdir, folder / "job.sqlite")


def test_every_table_of_query_is_in_the_file_with_its_columns(module_contrail, job):
    columns = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c ORDER BY t.name, c.cid"
    expected = module_contrail.rows(job[0], columns)
    tables = {table for table, _ in expected}
    assert {"events", "args", "links", "counters", "steps", "memory_events", "idle_gaps"} <= tables
    assert [row for row in stock(job[1], columns) if row[0] in tables] == expected


def test_stock_sqlite_answers_the_examples_of_the_manual(module_contrail, tmp_path):
    logdir = write_run(tmp_path / "logdir", tensorflow_gpu())
    path = export(module_contrail, logdir, tmp_path / "run.sqlite")
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/sql.md").read_text(), re.DOTALL)
    answers = [(sorted(stock(path, sql)), sorted(module_contrail.rows(logdir, sql))) for sql in examples]
    assert sum(bool(expected) for _, expected in answers) >= 3
    assert [found for found, _ in answers] == [expected for _, expected in answers]


def test_the_manual_names_every_column_of_the_trace(job):
    manual = (ROOT / "docs/export.md").read_text()
    sql = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.name GLOB 'trace_*'"
    assert {name for row in stock(job[1], sql) for name in row if f"`{name}`" not in manual} == set()


def test_the_file_says_what_it_is_and_names_no_folder(job):
    logdir, path = job
    assert stock(path, "SELECT * FROM pragma_application_id, pragma_user_version") == [(0x43747278, 1)]
    assert stock(path, "PRAGMA integrity_check") == [("ok",)]
    assert stock(path, "SELECT path FROM hosts") == [(f"worker{i}.xplane.pb",) for i in range(3)]
    assert logdir.parent.name.encode() not in path.read_bytes()


def test_an_export_of_an_export_is_the_same(module_contrail, tmp_path):
    logdir = write_run(tmp_path / "logdir", jax_gpu("a"), tpu_sparse("b"), odd_values("c"))
    first = export(module_contrail, logdir, tmp_path / "first.sqlite")
    second = export(module_contrail, first, tmp_path / "second.sqlite")
    assert_same_rows(stock_tables(second), stock_tables(first))
    program = ("a", JAX_GPU_PROGRAM_ID, "jit_train_step", train_step_module(JAX_GPU_PROGRAM_ID).to_bytes())
    assert stock(second, "SELECT * FROM programs WHERE host = 'a'") == [program]
    inner = "SELECT * FROM trace_inner_ops"
    assert stock(second, inner) == stock(first, inner) != []


def test_the_timeline_of_an_export_has_the_same_tracks_and_details(module_contrail, job):
    server = module_contrail.serve(job[1].parent)
    runs = server.get("/api/runs").json()["runs"]
    assert [(run["name"], run["format"], len(run["hosts"])) for run in runs] == [
        ("logdir/run", "xspace", 3),
        ("job", "xspace", 3),
    ]
    for route, query in [("tracks", {}), *(("event", {"id": id}) for id in range(0, 60, 7))]:
        source, copy = (server.get(f"/api/{route}", run=run["name"], host="worker1", **query).json() for run in runs)
        assert copy | {"run": ""} == source | {"run": ""}


def test_an_export_can_be_exported_in_the_other_formats(module_contrail, job, tmp_path):
    logdir, path = job
    module_contrail("export", path, "--format", "xplane", "-o", tmp_path / "again")
    kernels = "SELECT host, name, occurrences, total_ps FROM kernels ORDER BY 1, 2"
    assert module_contrail.rows(tmp_path / "again", kernels) == module_contrail.rows(logdir, kernels) != []
    source, copy = (module_contrail("export", it, "--format", "chrome", "-o", "-").json() for it in job)
    assert copy["traceEvents"] == source["traceEvents"]


def test_lists_and_truth_values_are_still_json_by_way_of_an_export(contrail, logdir, tmp_path):
    args = {"Input Dims": [[4, 8], []], "yes": True}
    path = export(contrail, chrome.write(logdir, [chrome.complete("a", 0, 1, args=args)]), tmp_path / "run.sqlite")
    assert contrail("export", path, "--format", "chrome", "-o", "-").json()["traceEvents"][-1]["args"] == args


def test_an_xspace_made_from_an_export_has_its_devices_and_its_costs(contrail, logdir, tmp_path):
    write_run(logdir, jax_gpu("gpu"), tpu_sparse("tpu"))
    path = export(contrail, logdir, tmp_path / "run.sqlite")
    contrail("export", path, "--format", "xplane", "-o", tmp_path / "again")
    for sql in ("SELECT * FROM devices", "SELECT * FROM ops WHERE side = 'device'", "SELECT * FROM hlo_ops"):
        assert Counter(contrail.rows(tmp_path / "again", sql)) == Counter(contrail.rows(logdir, sql)) != {}, sql
    again = export(contrail, tmp_path / "again", tmp_path / "again.sqlite")
    devices = f"{PROCESS_ARGS} WHERE p.name GLOB '/device*'"
    assert stock(again, devices) == stock(path, devices) != []


def test_programs_stay_whole_in_every_export_and_those_beside_the_trace_join_them(contrail, logdir, tmp_path):
    write_run(logdir, jax_gpu())
    protos = {id: train_step_module(id).to_bytes() for id in (JAX_GPU_PROGRAM_ID, 7, 2**63 + 5)}
    protos[2**63 + 5] += delimited(3, b"\xff\0 stands for the buffer assignment")
    beside = {
        f"jit_train_step({2**63 + 5})": protos[2**63 + 5],
        "without_id": protos[7],
        f"stale({JAX_GPU_PROGRAM_ID})": protos[7],
        "NO_MODULE": b"",
    }
    for name, proto in beside.items():
        (run_dir(logdir) / f"{name}.hlo_proto.pb").write_bytes(proto)
    path = export(contrail, logdir, tmp_path / "cut.sqlite", "--steps", "101")
    for name, source in (("copied", logdir), ("built", path)):
        contrail("export", source, "--steps", "101", "-o", tmp_path / f"{name}.xplane.pb")
        export(contrail, tmp_path / f"{name}.xplane.pb", tmp_path / f"{name}.sqlite")
    for name in ("cut", "copied", "built"):
        rows = stock(tmp_path / f"{name}.sqlite", "SELECT program_id, name, hlo_proto FROM programs")
        assert sorted((int(id), *rest) for id, *rest in rows) == [
            (id, "jit_train_step", protos[id]) for id in sorted(protos)
        ]


def test_a_folder_lists_each_export_as_a_run(contrail, job, tmp_path):
    (tmp_path / "saved").mkdir()
    for name in ("base.sqlite", "saved/new.sqlite", "saved/other.db"):
        shutil.copy(job[1], tmp_path / name)
    runs = contrail("runs", tmp_path, "--format", "json").json()["rows"]
    assert sorted(run["run"] for run in runs) == ["base", "saved/new", "saved/other"]
    assert contrail.value(tmp_path, "SELECT count(*) FROM hosts", "--run", "saved/new") == 3
    assert contrail("diff", tmp_path / "base.sqlite", job[0], "--format", "json").json()["verdict"] == "same"


def test_a_host_that_did_not_load_is_still_missed(contrail, logdir, tmp_path):
    write_run(logdir, jax_gpu("b"))
    host_file(logdir, "a").write_bytes(b"not a trace at all")
    path = export(contrail, logdir, tmp_path / "run.sqlite")
    issues = "SELECT host, kind, message FROM import_issues WHERE kind = 'unreadable'"
    ((host, kind, message),) = contrail.rows(logdir, issues)
    assert stock(path, issues) == [(host, kind, message)]
    assert contrail.rows(path, issues) == [("a", kind, f"run.sqlite: {message}")]
    assert contrail.value(path, "SELECT min(id) FROM events") == 1 << 40
    assert stock(export(contrail, path, tmp_path / "cut.sqlite", "--steps", "101"), issues)[0][2].endswith(message)


# ---- Cuts ----

EVENTS = "SELECT host, thread, name, start_ps, dur_ps, step_id FROM events"
PARTIAL_STEPS = "SELECT host, count FROM import_issues WHERE kind = 'partial_steps'"
LINKS = (
    "SELECT a.name, a.start_ps, b.name, b.start_ps FROM links JOIN events a ON a.id = from_id"
    " JOIN events b ON b.id = to_id"
)


def cut(contrail, source, folder, *flags):
    """A cut whose tables are those that Contrail finds when it opens it."""
    path = export(contrail, source, folder / "cut.sqlite", *flags)
    assert_same_rows(contrail_tables(contrail, path, path), stock_tables(path))
    return path


def test_a_cut_by_steps_has_those_steps_and_their_statistics(module_contrail, job, tmp_path):
    path = cut(module_contrail, job[0], tmp_path, "--steps", "101:102")
    steps = "SELECT * FROM steps WHERE step_num BETWEEN 101 AND 102"
    assert stock(path, "SELECT * FROM steps") == stock(job[1], steps) != []
    assert {count for (count,) in stock(path, "SELECT occurrences FROM kernels")} == {2}
    assert sorted(stock(path, LINKS)) == sorted(stock(job[1], f"{LINKS} WHERE a.step_id IN (1, 2)")) != []
    assert stock(path, "SELECT name, cut_steps FROM trace_run") == [("run", "101:102")]
    assert stock(path, PARTIAL_STEPS) == []
    assert stock(path, "SELECT path FROM hosts") == stock(job[1], "SELECT path FROM hosts")


def test_a_cut_has_its_ranges_and_warns_of_a_step_that_it_cuts_through(module_contrail, job, tmp_path):
    path = cut(module_contrail, job[0], tmp_path, "--steps", "101:", "--time", ":1.5ms")
    assert stock(path, "SELECT cut_steps, cut_time_ps FROM trace_run") == [("101:", ":1500000000")]
    assert stock(path, PARTIAL_STEPS) == [(f"worker{rank}", 1) for rank in range(3)]
    assert any("lost part of their work" in warning for warning in module_contrail.report(path)["warnings"])


def test_a_cut_by_time_has_the_events_that_overlap_it(module_contrail, job, tmp_path):
    path = cut(module_contrail, job[1], tmp_path, "--time", "1.5ms:2ms", "--hosts", "worker1")
    kept = "host = 'worker1' AND start_ps < 2e9 AND (start_ps + dur_ps > 1.5e9 OR start_ps >= 1.5e9)"
    assert stock(path, EVENTS) == stock(job[1], f"{EVENTS} WHERE {kept}") != []
    args = "SELECT name, start_ps, key, value FROM args JOIN events ON id = event_id"
    assert set(stock(path, args)) == set(stock(job[1], f"{args} WHERE {kept}"))
    assert stock(path, "SELECT event_count FROM hosts") == stock(path, "SELECT count(*) FROM events WHERE NOT derived")


def test_a_cut_narrows_memory_and_the_costs_of_nodes(contrail, tmp_path):
    logdir = write_run(tmp_path / "logdir", two_steps())
    step_id, step_num = contrail.rows(logdir, "SELECT step_id, step_num FROM steps")[-1]
    path = cut(contrail, logdir, tmp_path, "--steps", step_num)
    assert stock(path, "SELECT DISTINCT step_id FROM memory_events WHERE step_id NOTNULL") == [(step_id,)]
    dump = FIXTURES / "session_cpu/dump"
    numbers = contrail.rows(dump, "SELECT DISTINCT step_num FROM node_steps ORDER BY 1")
    path = cut(contrail, dump, tmp_path, "--steps", numbers[1][0])
    assert stock(path, "SELECT DISTINCT step_num FROM node_steps") == [numbers[1]]


def test_a_cut_says_that_it_lacks_the_sums_of_sparse_cores(contrail, logdir, tmp_path):
    write_run(logdir, tpu_sparse())
    result = contrail("export", logdir, "-o", tmp_path / "cut.sqlite", "--time", "0s:1s")
    assert result.stderr.count("lack the SparseCores' ops") == 1
    assert stock(tmp_path / "cut.sqlite", "SELECT count(*) FROM trace_inner_ops WHERE on_sparse_core") == [(0,)]


def test_a_cut_keeps_inferred_steps_and_infers_no_others(contrail, tmp_path):
    logdir = write_source("unmarked", tmp_path / "logdir")
    path = cut(contrail, logdir, tmp_path, "--steps", "2:3")
    steps = "SELECT step_num, inferred, start_ps, dur_ps FROM steps"
    assert stock(path, steps) == contrail.rows(logdir, f"{steps} WHERE step_num IN (2, 3)")
    assert [row[:2] for row in stock(path, steps)] == [(2, 1), (3, 1)]
