"""The SQL tables, what they push down, and what they refuse."""

import re
import sqlite3

import pytest

from tests.support.layouts import jax_gpu, tensorflow_gpu
from tests.support.paths import ROOT
from tests.support.small_traces import cpu_steps, many_events
from tests.support.xspace import MS, XSpace, host_file, write_run

HOST_STEP = 1 << 40
COLUMNS = {
    "hosts": "host path format device_type device_name device_count event_count clock_offset_ps is_recorded",
    "events": "id parent_id host process thread side kind name start_ps dur_ps self_ps depth step_id derived label",
    "args": "event_id key value",
    "links": "from_id to_id",
    "counters": "host process name time_ps value",
    "event_names": "host side kind name occurrences total_ps self_ps",
    "steps": "host step_id step_num name start_ps dur_ps device_dur_ps input_ps",
    "ops": "host side program_id type name framework_op occurrences total_ps self_ps",
    "kernels": "host name op_name occurrences total_ps",
    "import_issues": "host kind count message",
}


def with_counters(host):
    space = XSpace(host)
    for core in range(2):
        line = space.plane(f"/device:TPU:{core}", core).line("_counters_")
        for index in range(20):
            line.event("power", index * 1000, watts=index + core / 2)
    return space


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Hosts whose names try collations and affinities, one of them with several chunks to a thread."""
    hosts = many_events("1", 20_000), jax_gpu("GPU"), tensorflow_gpu("gpu"), with_counters("tpu")
    return write_run(tmp_path_factory.mktemp("mixed"), *hosts)


@pytest.fixture(scope="module")
def plain_copy(module_contrail, mixed):
    """Full scans of the tables, kept as ordinary ones in Python's SQLite."""
    db = sqlite3.connect(":memory:")
    for table in ("events", "args", "links", "counters", "steps"):
        columns = module_contrail.query(mixed, f"PRAGMA table_info({table})")
        db.execute(f"CREATE TABLE {table} ({', '.join(column['name'] + ' ' + column['type'] for column in columns)})")
        rows = module_contrail.rows(mixed, f"SELECT * FROM {table}")
        assert rows, table
        db.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))})", rows)
    db.execute("CREATE INDEX children ON events (parent_id)")
    db.execute("CREATE UNIQUE INDEX ids ON events (id)")
    yield db
    db.close()


@pytest.mark.parametrize("table", COLUMNS)
def test_a_table_has_its_columns(module_contrail, mixed, table):
    names = {column["name"] for column in module_contrail.query(mixed, f"PRAGMA table_info({table})")}
    assert names >= set(COLUMNS[table].split())


def test_events_are_rows(contrail, logdir):
    write_run(logdir, cpu_steps("a", [(7, 10)]), cpu_steps("b", [(7, 20)]))
    sql = "SELECT id, parent_id, host, thread, side, name, dur_ps, self_ps, depth, derived FROM events"
    assert contrail.rows(logdir, sql, "--hosts", "b") == [
        (HOST_STEP, None, "b", "main", "host", "train", 20 * MS, 0, 0, 0),
        (HOST_STEP + 1, HOST_STEP, "b", "main", "host", "dense/MatMul:MatMul", 20 * MS, 20 * MS, 1, 0),
    ]
    assert contrail.value(logdir, "SELECT label FROM events WHERE id = 0") == "train 7"


def test_every_event_of_the_source_is_counted(module_contrail, mixed):
    counted = module_contrail.rows(mixed, "SELECT host, count(*) FROM events WHERE NOT derived GROUP BY host")
    assert counted == module_contrail.rows(mixed, "SELECT host, event_count FROM hosts")


def test_arguments_keep_their_types(contrail, logdir):
    space = XSpace()
    plane = space.plane("/host:CPU")
    plane.metadata("work", inherited="yes")
    plane.line("main").event("work", 0, 5, whole=-3, real=0.5, text="é", huge=2**64 - 1, data=b"\x00\xfe")
    found = dict(contrail.rows(write_run(logdir, space), "SELECT key, value FROM args"))
    assert found == {"inherited": "yes", "whole": -3, "real": 0.5, "text": "é", "huge": str(2**64 - 1), "data": "00fe"}


EVENT_CONDITIONS = [
    "host = 'gpu'",
    "host = 'gpu' COLLATE NOCASE",
    "host = 'gpu ' COLLATE RTRIM",
    "host = 1 AND id < 9",
    "host IN (1, 2, 'tpu') AND id % 100 = 0",
    "host = 'gpu' AND host = lower('GPU')",
    "host IS 'tpu'",
    "thread = 'python' AND start_ps > 0",
    "thread = 'PYTHON' COLLATE NOCASE",
    "thread IN ('thread1', 'python') AND start_ps < 5000",
    "process = '/device:GPU:0'",
    "start_ps = 4096100",
    "start_ps BETWEEN 4095100 AND 4097000",
    "start_ps > 4095100 AND start_ps < 4097000",
    "start_ps > 999.5 AND start_ps <= 2000.5",
    "start_ps >= '9998000' AND start_ps < '9999999'",
    "start_ps < 'text' AND host = 'tpu'",
    "start_ps > -1e300 AND start_ps < 1e300 AND host = 'tpu'",
    "start_ps IN (0, 100, '1000', 2000.0, 2100.5, NULL)",
    "id = 8192",
    "id = '8191'",
    "id = 5.0",
    f"id IN (-1, 0, 19999, 20000, 39999, 40000, {HOST_STEP}, {2 * HOST_STEP + 3}, {9 * HOST_STEP}, {2**63 - 1})",
    f"id > 39990 AND id < {HOST_STEP + 5}",
    f"id >= {3 * HOST_STEP - 1}",
    "id BETWEEN 19990 AND 20010 AND thread = 'thread1'",
    "id BETWEEN 1 AND 30000 AND start_ps BETWEEN 5000 AND 7000",
    "id = 3 OR id = 3 OR start_ps = 1100 OR (host = 'tpu' AND thread = '_counters_')",
    "parent_id = 8190",
    f"parent_id IN (0, 19998, 50000, {HOST_STEP}, {2 * HOST_STEP})",
    "parent_id IS NULL AND host = 'gpu'",
    "(host, start_ps) = ('1', 100)",
    "(start_ps, id) > (9999000, 19998) AND host = '1'",
]
QUERIES = [
    *(f"SELECT * FROM events WHERE {condition}" for condition in EVENT_CONDITIONS),
    "SELECT * FROM args WHERE event_id IN (0, 8193, 39999)",
    f"SELECT * FROM args WHERE event_id BETWEEN 39998 AND {HOST_STEP + 20}",
    "SELECT * FROM counters WHERE time_ps BETWEEN 3000 AND 5000 AND process = '/device:TPU:1' AND host = 'tpu'",
    "SELECT * FROM counters WHERE event_id > 5",
    "SELECT * FROM links WHERE from_id IN (SELECT from_id FROM links ORDER BY 1 LIMIT 9)",
    "SELECT * FROM links WHERE to_id IN (SELECT to_id FROM links ORDER BY 1 DESC LIMIT 9)",
    "SELECT e.name, a.key, count(*) FROM events e JOIN args a ON a.event_id = e.id GROUP BY 1, 2",
    "SELECT e.name, count(a.key) FROM events e LEFT JOIN args a ON a.event_id = e.id AND a.key = 'turn' GROUP BY 1",
    "SELECT p.name, sum(c.dur_ps) FROM events c JOIN events p ON c.parent_id = p.id GROUP BY 1",
    "SELECT name, sum((SELECT count(*) FROM events c WHERE c.parent_id = p.id)) FROM events p GROUP BY 1",
    "SELECT a.name, b.name FROM links JOIN events a ON a.id = from_id JOIN events b ON b.id = to_id",
    "SELECT host, step_num, count(*) FROM steps JOIN events USING (host, step_id) GROUP BY 1, 2",
    "SELECT count(*) FROM events JOIN steps USING (host)",
    "SELECT s.step_num, e.id FROM steps s JOIN events e ON e.host = s.host"
    " AND e.start_ps BETWEEN s.start_ps AND s.start_ps + s.dur_ps",
]


@pytest.mark.parametrize("sql", QUERIES)
def test_pushdown_equals_a_full_scan(module_contrail, mixed, plain_copy, sql):
    expected = plain_copy.execute(sql).fetchall()
    assert expected
    assert sorted(module_contrail.rows(mixed, sql), key=repr) == sorted(expected, key=repr)


@pytest.mark.parametrize("condition", ["id = NULL", "id = 1.5", "id < 0", "start_ps > 1e300", "host = x'31'"])
def test_a_condition_may_match_nothing(module_contrail, mixed, condition):
    assert module_contrail.rows(mixed, f"SELECT id FROM events WHERE {condition}") == []


@pytest.mark.parametrize(
    ("table", "condition"),
    [
        *(("events", f"{column} = 5") for column in ("id", "parent_id", "host", "process", "thread", "start_ps")),
        ("events", "start_ps > 5"),
        ("args", "event_id = 5"),
        ("links", "from_id = 5"),
        ("links", "to_id = 5"),
        ("counters", "time_ps < 5"),
    ],
)
def test_a_condition_reaches_the_table(module_contrail, mixed, table, condition):
    def plan(where):
        return module_contrail.query(mixed, f"EXPLAIN QUERY PLAN SELECT * FROM {table} WHERE {where}")[0]["detail"]

    assert plan(condition) != plan(f"+{condition}") == plan("1")


def test_sums_pass_two_to_the_63(module_contrail, mixed):
    def total(*values):
        return module_contrail.value(mixed, f"SELECT sum(column1) FROM (VALUES {', '.join(f'({v})' for v in values)})")

    most = 2**63 - 1
    assert total(most, 1, most, 1) == 2**64
    assert total(most, most, -most, -2) == most - 2
    assert total(-most, -most, -2) == -(2**64)
    assert total(1, "NULL", 0.5, "'2'") == 3.5
    assert total("NULL") is None
    sliding = "SELECT sum(column1) OVER (ROWS 1 PRECEDING) FROM (VALUES (-5), (2), (0.5), (7), (-9))"
    assert module_contrail.rows(mixed, sliding) == [(-5,), (-3,), (2.5,), (7.5,), (-2,)]


def test_clock_offsets_put_hosts_on_one_axis(contrail, logdir):
    origin_ns = 1_700_000_000 * 10**9
    write_run(
        logdir, *(cpu_steps(h).captured_at(origin_ns + ns, origin_ns + 10**9) for h, ns in (("a", 250), ("b", 0)))
    )
    assert contrail.rows(logdir, "SELECT host, clock_offset_ps FROM hosts") == [("a", 250_000), ("b", 0)]


def test_a_host_that_does_not_load_is_an_issue_and_keeps_its_ids(contrail, logdir):
    write_run(logdir, cpu_steps("b"))
    host_file(logdir, "a").write_bytes(b"\xff" * 100)
    result = contrail("query", logdir, "SELECT host, kind, count FROM import_issues", "--format=json")
    assert result.json()["rows"] == [{"host": "a", "kind": "unreadable", "count": 1}]
    (warning,) = result.json()["warnings"]
    assert warning.startswith("a host is missing: a.xplane.pb: byte") and warning in result.stderr
    assert contrail.value(logdir, "SELECT min(id) FROM events") == HOST_STEP
    assert "a.xplane.pb" in contrail("query", logdir, "SELECT 1", "--hosts=a", status=1).stderr


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM ops",
        "DELETE FROM events",
        "INSERT INTO hosts (host) VALUES ('x') RETURNING host",
        "WITH t AS (SELECT 1) UPDATE ops SET name = 'x'",
        "DROP TABLE events",
        "CREATE TEMP TABLE t (x)",
        "ATTACH 'made.db' AS other",
        "VACUUM INTO 'made.db'",
        "PRAGMA writable_schema = 1",
        "PRAGMA temp_store_directory = '.'",
        "BEGIN",
        "SELECT load_extension('absent')",
        "SELECT fts3_tokenizer('simple')",
        "CREATE VIRTUAL TABLE temp.t USING fts5(x)",
        "ANALYZE",
        "SELECT * FROM pragma_optimize",
        "SELECT * FROM pragma_database_list",
    ],
)
def test_anything_but_reading_is_refused(module_contrail, mixed, tmp_path, sql):
    result = module_contrail("query", mixed, sql, status=1, cwd=tmp_path)
    assert "read-only" in result.stderr
    assert not result.stdout and not any(tmp_path.iterdir())


def test_one_statement_at_a_time(module_contrail, mixed):
    assert "one SQL statement" in module_contrail("query", mixed, "SELECT 1; SELECT 2", status=1).stderr
    assert module_contrail.value(mixed, "-- a = b\nSELECT count(*) FROM json_each('[4, 5]'); -- done") == 2


@pytest.mark.parametrize(
    "sql",
    [
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT count(*) FROM n",
        "SELECT count(*) FROM events, events, events",
        # One pass through a program without a loop.
        "SELECT " + ", ".join(f"length(randomblob(16000000 + dur_ps % {n + 1}))" for n in range(1900)) + " FROM steps",
    ],
)
def test_a_query_has_a_time_limit(module_contrail, mixed, sql):
    assert "time limit of 1 s" in module_contrail("query", mixed, sql, "--timeout=1", status=1).stderr


def test_a_time_limit_changes_no_function(module_contrail, mixed):
    values = ["NULL", "''", "'a_b%'", "'A_B%é'", "'%é'", "'a*[é%]'", "'é'", "'%5.2f|%%|%*d'", "x'61'", "12", "1.5"]
    calls = ["a LIKE b", "a LIKE b ESCAPE '_'", "a GLOB b", "instr(a, b)", "replace(a, b, 'z')", "printf(a, b, 3, 4)"]
    calls += ["trim(a, b)", "ltrim(a, b)", "rtrim(a, b)", "trim(a)", "printf(a)", "printf()"]
    sql = (
        f"WITH t(x) AS (VALUES ({'), ('.join(values)})) SELECT {', '.join(f'quote({call})' for call in calls)}"
        " FROM (SELECT l.x AS a, r.x AS b FROM t l, t r)"
    )
    rows = module_contrail.rows(mixed, sql)
    assert len(rows) == len(values) ** 2 and rows == module_contrail.rows(mixed, sql, "--timeout=0")
    assert "single character" in module_contrail("query", mixed, "SELECT 'a' LIKE 'a' ESCAPE 'ab'", status=1).stderr


def test_an_unknown_name_lists_those_that_exist(module_contrail, mixed):
    message = module_contrail("query", mixed, "SELECT * FROM kernel", status=1).stderr
    assert "did you mean 'kernels'?" in message and "event_names" in message
    message = module_contrail("query", mixed, "SELECT e.dur FROM events e", status=1).stderr
    assert "did you mean 'dur_ps'?" in message and "parent_id" in message and "occurrences" not in message
    assert "syntax error" in module_contrail("query", mixed, "SELEC 1", status=1).stderr


def test_columns_of_one_name_stay_apart(module_contrail, mixed):
    assert module_contrail.query(mixed, "SELECT 1 AS x, 2 AS x") == [{"x": 1, "x_2": 2}]
    assert list(module_contrail.query(mixed, "SELECT 1 x, 1 x_2, 1 x, 1 x_2")[0]) == ["x", "x_2", "x_3", "x_2_2"]
    assert len(module_contrail.query(mixed, "SELECT " + ", ".join("1" * 2000))[0]) == 2000


def test_the_examples_in_the_manual_give_rows(module_contrail, mixed):
    examples = re.findall(r"```sql\n(.*?)```", (ROOT / "docs" / "sql.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        assert module_contrail.rows(mixed, example), example


def test_repeated_names_of_columns_are_numbered_from_two(contrail, logdir):
    (row,) = contrail("query", write_run(logdir, cpu_steps()), "SELECT 1 a, 2 a_50, 3 a, 4 a", "--format=json").json()[
        "rows"
    ]
    assert row == {"a": 1, "a_50": 2, "a_2": 3, "a_3": 4}
