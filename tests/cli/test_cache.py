"""The cache is disposable: whatever happens to it, the answer stays right."""

import fcntl
import json
import os
import resource
import signal
import stat
import subprocess
import time

import pytest

from tests.support.limits import limited, obey_permissions
from tests.support.small_traces import cpu_steps, many_events
from tests.support.xspace import XSpace, host_file, write_run

TOTALS = "SELECT count(*), sum(dur_ps), sum(self_ps) FROM events"


def parsed(contrail, logdir, *args, **options):
    """How many trace files `index` had to read."""
    rows = contrail("index", logdir, "--format=json", *args, **options).json()["rows"]
    return sum(row["parsed_count"] for row in rows)


def parts(folder):
    return sorted(folder.glob("*/base.sqlite"))


def overwrite(path, offset, data):
    """Changes bytes and leaves the size and time alone, as a failing disk would."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def start(contrail, *args):
    command = [contrail.binary, *map(str, args)]
    return subprocess.Popen(command, env=contrail.env, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.fixture(scope="module")
def large_trace():
    return many_events().to_bytes()


@pytest.fixture
def large(logdir, large_trace):
    host_file(logdir).write_bytes(large_trace)
    return logdir


@pytest.fixture(scope="module")
def slow_trace():
    """Takes long enough to index for a test to act meanwhile."""
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for index in range(10_000):
        line.event("work", index * 1000, 900)
    space.planes[0].lines *= 500
    return space.to_bytes()


def stop_in_mid_build(contrail, *args, outputs=()):
    """Starts a command, and returns it stopped with its index half written."""
    for _ in range(10):  # The build may be over before the signal arrives.
        process = start(contrail, *args, "--threads=2")
        while not any(contrail.cache_dir.glob("*/*.tmp-*")) and process.poll() is None:
            pass
        process.send_signal(signal.SIGSTOP)
        if process.returncode is None:
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        if any(contrail.cache_dir.glob("*/*.tmp-*")):
            return process
        process.kill()
        process.communicate()
        contrail("cache", "clear")
        for path in outputs:
            path.unlink(missing_ok=True)
    pytest.fail("the build was over too soon")


def test_a_second_command_parses_no_trace(contrail, large):
    expected = contrail.rows(large, TOTALS)
    # Between two of the fingerprint's samples: only a parser would come across it.
    overwrite(host_file(large), 8192, b"\xff" * 4096)
    assert contrail.rows(large, TOTALS) == expected
    assert contrail.rows(large, "SELECT * FROM import_issues") == []
    assert parsed(contrail, large) == 0
    contrail("cache", "clear")
    assert "byte" in contrail("query", large, TOTALS, status=None).stderr


def test_a_moved_logdir_keeps_its_indexes(contrail, logdir, tmp_path):
    write_run(logdir, cpu_steps("a"), cpu_steps("b"))
    assert parsed(contrail, logdir) == 2
    assert parsed(contrail, logdir.rename(tmp_path / "moved")) == 0


def test_only_a_changed_file_is_read_again(contrail, logdir):
    write_run(logdir, cpu_steps("a"), cpu_steps("b"))
    assert parsed(contrail, logdir) == 2
    write_run(logdir, cpu_steps("b", [(1, 10)]))
    assert parsed(contrail, logdir) == 1
    assert contrail.rows(logdir, "SELECT host, event_count FROM hosts") == [("a", 4), ("b", 2)]


@pytest.mark.parametrize("damage", [b"", b"not a database" * 1000, None], ids=["emptied", "replaced", "cut"])
def test_a_damaged_index_is_rebuilt(contrail, large, damage):
    expected = contrail.rows(large, TOTALS)
    (part,) = parts(contrail.cache_dir)
    part.write_bytes(part.read_bytes()[: part.stat().st_size // 2] if damage is None else damage)
    assert contrail.rows(large, TOTALS) == expected
    assert parsed(contrail, large) == 0


def test_damage_found_in_mid_query_costs_no_row_and_repeats_none(contrail, large):
    listing = ("query", large, "SELECT id, name, dur_ps FROM events", "--format=csv")
    expected = contrail(*listing).stdout
    rebuilds = 0
    for eighth in range(1, 8):
        (part,) = parts(contrail.cache_dir)
        offset, damage = part.stat().st_size * eighth // 8, b"\x55" * 16
        overwrite(part, offset, damage)
        assert contrail(*listing).stdout == expected
        rebuilds += not part.read_bytes().startswith(damage, offset)
    assert rebuilds


def test_an_unwritable_cache_gives_a_warning_and_a_temporary_index(contrail, logdir, tmp_path):
    write_run(logdir, cpu_steps("a"), cpu_steps("b"))
    (tmp_path / "file").touch()
    (tmp_path / "tmp").mkdir()
    options = ("--format=json", "--cache_dir", tmp_path / "file" / "cache")
    result = contrail("report", logdir, *options, env={"TMPDIR": str(tmp_path / "tmp")})
    assert result.json()["step_count"] == 2
    assert result.stderr.count("temporary") == 1
    assert "temporary" in result.json()["warnings"][0]
    assert not any((tmp_path / "tmp").iterdir())
    nowhere = contrail("report", logdir, *options, env={"TMPDIR": str(tmp_path / "file")}, status=1)
    assert "no room for an index" in nowhere.stderr


def test_a_read_only_cache_is_used_and_its_damage_worked_around(contrail, large):
    expected = contrail.rows(large, TOTALS)
    (part,) = parts(contrail.cache_dir)
    for path in (contrail.cache_dir, *contrail.cache_dir.rglob("*")):
        path.chmod(0o555)
    assert parsed(contrail, large, preexec_fn=obey_permissions) == 0
    part.chmod(0o755)
    part.write_bytes(b"damaged")
    answer = contrail("query", large, TOTALS, "--format=json", preexec_fn=obey_permissions).json()
    assert [tuple(row.values()) for row in answer["rows"]] == expected
    assert "temporary" in answer["warnings"][0]


def test_a_full_disk_leaves_no_half_written_index(contrail, large, tmp_path):
    (tmp_path / "tmp").mkdir()
    full = {"preexec_fn": limited(resource.RLIMIT_FSIZE, 8192), "env": {"TMPDIR": str(tmp_path / "tmp")}}
    assert "no room for an index" in contrail("report", large, status=1, **full).stderr
    assert not any(contrail.cache_dir.iterdir())
    assert not any((tmp_path / "tmp").iterdir())
    assert parsed(contrail, large) == 1


def test_processes_that_want_one_file_share_one_build(contrail, large):
    processes = [start(contrail, "index", large, "--format=json") for _ in range(4)]
    rows = [json.loads(process.communicate()[0])["rows"][0] for process in processes]
    assert [row["event_count"] for row in rows] == [60_000] * 4
    assert sum(row["parsed_count"] for row in rows) == 1


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_build_leaves_nothing_that_passes_for_whole(contrail, logdir, tmp_path, slow_trace, ending):
    if signal.getsignal(ending) == signal.SIG_IGN:
        pytest.skip("the tests were started with this signal ignored")
    host_file(logdir).write_bytes(slow_trace)
    report = tmp_path / "report.txt"
    process = stop_in_mid_build(contrail, "report", logdir, "-o", report, outputs=[report])
    process.send_signal(ending)
    process.send_signal(signal.SIGCONT)
    process.communicate()
    assert process.returncode == -ending
    assert not parts(contrail.cache_dir)
    assert not report.exists()
    leftovers = [*contrail.cache_dir.glob("*/*.tmp-*"), *tmp_path.glob("report.txt*")]
    assert bool(leftovers) == (ending == signal.SIGKILL)
    write_run(logdir, cpu_steps())
    assert parsed(contrail, logdir) == 1
    assert not any(contrail.cache_dir.glob("*/*.tmp-*"))


def test_a_file_that_changes_during_its_build_is_answered_but_not_kept(contrail, logdir, slow_trace):
    host_file(logdir).write_bytes(slow_trace)
    process = stop_in_mid_build(contrail, "query", logdir, "SELECT sum(occurrences) FROM event_names", "--format=csv")
    with host_file(logdir).open("ab") as file:
        file.write(XSpace().to_bytes())
    process.send_signal(signal.SIGCONT)
    assert process.communicate()[0].split()[-1] == b"5000000"
    assert not parts(contrail.cache_dir)


def test_the_default_cache_is_private_and_flags_outrank_the_environment(contrail, logdir, tmp_path):
    write_run(logdir, cpu_steps())
    home = {"CONTRAIL_CACHE_DIR": "", "XDG_CACHE_HOME": "", "HOME": str(tmp_path / "home")}
    assert parsed(contrail, logdir, env=home) == 1
    assert stat.S_IMODE((tmp_path / "home/.cache/contrail").stat().st_mode) == 0o700
    assert contrail("cache", "info", "--format=json", env=home).json()["rows"][0]["limit_bytes"] == 10 << 30
    assert parsed(contrail, logdir, env=home | {"XDG_CACHE_HOME": str(tmp_path / "xdg")}) == 1
    assert parts(tmp_path / "xdg/contrail")
    assert parsed(contrail, logdir, "--cache_dir", tmp_path / "chosen") == 1
    assert parts(tmp_path / "chosen")
    assert not parts(contrail.cache_dir)


def test_past_its_cap_the_cache_drops_the_least_recently_used_that_is_not_in_use(contrail, logdir):
    shelves = []
    for age in (4, 3, 2, 1):
        shelf = contrail.cache_dir / f"v0-{age:016x}"
        shelf.mkdir()
        (shelf / "base.sqlite").write_bytes(bytes(1 << 20))
        os.utime(shelf, (time.time() - age * 3600,) * 2)
        shelves.append(shelf)
    held = os.open(shelves[0], os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_SH)
    assert parsed(contrail, write_run(logdir, cpu_steps()), env={"CONTRAIL_CACHE_LIMIT_MB": "3"}) == 1
    os.close(held)
    assert [shelf.exists() for shelf in shelves] == [True, False, False, True]
    assert parsed(contrail, logdir) == 0


def test_clear_removes_only_indexes(contrail, logdir):
    write_run(logdir, cpu_steps("a"), cpu_steps("b"))
    contrail("index", logdir)
    size_bytes = sum(part.stat().st_size for part in parts(contrail.cache_dir))
    theirs = [contrail.cache_dir / name for name in ("base.sqlite", "results/base.sqlite", "v1-notes/base.sqlite")]
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    (info,) = contrail("cache", "info", "--format=json").json()["rows"]
    assert (info["folder"], info["index_count"], info["size_bytes"]) == (str(contrail.cache_dir), 2, size_bytes)
    assert contrail("cache", "clear", "--format=json").json()["rows"][0]["freed_bytes"] == size_bytes
    assert {path for path in contrail.cache_dir.rglob("*") if path.is_file()} == set(theirs)
    assert parsed(contrail, logdir) == 2


def test_clear_keeps_an_index_that_is_in_use(contrail, large):
    reader = start(contrail, "query", large, "SELECT * FROM events", "--format=csv")
    reader.stdout.readline()
    assert "in use" in contrail("cache", "clear").stderr
    assert parts(contrail.cache_dir)
    assert len(reader.stdout.readlines()) == 60_000
    reader.communicate()


def test_300_hosts_need_only_64_open_files_on_any_number_of_cores(contrail, logdir):
    write_run(logdir, *(cpu_steps(f"host{index:03}", [(1, 1 + index)]) for index in range(300)))
    few_files = {"preexec_fn": limited(resource.RLIMIT_NOFILE, 64)}
    sql = """SELECT count(DISTINCT e.host) AS hosts, sum(e.dur_ps) / 1000000000 AS ms, (SELECT count(*) FROM ops) AS ops
             FROM events e JOIN args a ON a.event_id = e.id JOIN events c ON c.parent_id = e.id
             WHERE a.key = 'step_num'"""
    answer = contrail("query", logdir, sql, "--threads=64", "--format=json", **few_files).json()
    assert answer["rows"] == [{"hosts": 300, "ms": 300 * 301 // 2, "ops": 300}]
    assert answer["warnings"] == []
    assert contrail("report", logdir, "--format=json", **few_files).json()["mean_step_ps"] == 300 * 10**9
