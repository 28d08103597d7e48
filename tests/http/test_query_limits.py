"""SQL from a page that would outrun its limits where SQLite calls no progress handler."""

import pytest

from tests.support.layouts import jax_gpu
from tests.support.xspace import write_run

ONE_CALL, MEMORY, VALUE = "limit for one call", "memory limit of 64 MiB", "a value passed this query's limit"


def repeated(count, letter="a"):
    return f"replace(hex(zeroblob({count // 2})), '0', '{letter}')"


def doubled(first, step, times):
    """Each table is `step` with the one before it in place of T."""
    tables = (f"t{n + 1}(x) AS NOT MATERIALIZED ({step.replace('T', f't{n}')})" for n in range(times))
    return f"WITH t0(x) AS NOT MATERIALIZED ({first}), {', '.join(tables)} SELECT x FROM t{times}"


TEXT, NEAR_MISS, PATH = repeated(400_000), f"{repeated(40_000)} || 'b'", f"'$' || {repeated(400_000, '.a')}"
REFUSED = {
    "instr": (f"SELECT instr({TEXT}, {NEAR_MISS})", ONE_CALL),
    "replace": (f"SELECT replace({TEXT}, {NEAR_MISS}, '')", ONE_CALL),
    "like": (f"SELECT {TEXT} LIKE '%' || {NEAR_MISS}", ONE_CALL),
    "like escape": (f"SELECT {TEXT} LIKE '%' || {NEAR_MISS} ESCAPE '!'", ONE_CALL),
    "glob": (f"SELECT {TEXT} GLOB '*' || {NEAR_MISS}", ONE_CALL),
    **{
        name: (f"SELECT {name}({TEXT}, {repeated(40_000, 'b')} || 'a')", ONE_CALL)
        for name in ("trim", "ltrim", "rtrim")
    },
    "printf": ("SELECT printf('%.2000000000c', 'a')", ONE_CALL),
    "format": ("SELECT format('%%%n%d%.*c', 1, 2000000000, 'a')", ONE_CALL),
    "json_set": (f"SELECT json_set('{{}}', {PATH}, 1)", "no json_set"),
    "json_insert": (f"SELECT JSON_INSERT('{{}}', {PATH}, 1)", "no json_set"),
    "json_patch": ("SELECT json_patch('{}', '{}')", "no json_set"),
    "value": ("SELECT length(randomblob(17 << 20))", f"{VALUE} of 16384 KiB"),
    "value in a long program": (
        f"SELECT {'length(x), ' * 1900} 1 FROM (SELECT hex(zeroblob(4000000)) AS x FROM steps LIMIT 1)",
        VALUE,
    ),
    "row": ("SELECT " + ", ".join(["zeroblob(8 << 20)"] * 5), "limit of 64 MiB for an answer"),
    "titles": (f"WITH t({'x' * 5000}) AS (SELECT 1) SELECT {', '.join('*' * 2000)} FROM t", "names of the columns"),
    "values": ("SELECT " + ", ".join(f"length(hex(zeroblob(3000000 + {n})))" for n in range(30)), MEMORY),
    "compiling": (doubled("select dur_ps from steps", "select x + x from T", 40), MEMORY),
    "cursors": (doubled("select max(id) from events", "select (select x from T) + (select x from T)", 8), MEMORY),
}


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    return module_contrail.serve(write_run(tmp_path_factory.mktemp("logdir"), jax_gpu()), "--memory_limit=64M")


@pytest.mark.parametrize("name", REFUSED)
def test_it_is_refused_by_name_and_the_next_query_is_answered(server, name):
    sql, words = REFUSED[name]
    response = server.get("/api/query", sql=sql)
    assert response.status == 422 and words in response.text, response.text[:300]
    assert server.get("/api/query", sql="SELECT count(*) FROM events WHERE name = 'train'").json()["rows"] == [[5]]


def test_memory_that_is_given_back_does_not_count(server):
    sql = (
        "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c LIMIT 1000)"
        " SELECT count(*) FROM (SELECT n, zeroblob(100000) FROM c ORDER BY -n LIMIT -1 OFFSET 1)"
        " WHERE length(zeroblob(100000 + n) || 'a') >= 0"
    )
    assert server.get("/api/query", sql=sql).json()["rows"] == [[999]]


def test_a_large_number_is_no_width(server):
    assert server.get("/api/query", sql="SELECT printf('%*d', 12, 5000000000)").json()["rows"] == [["  5000000000"]]
