"""The memory tables, the view `memory`, and the life of the parts that hold them."""

import fcntl
import os
import resource
import sqlite3
import subprocess
from collections import Counter
from contextlib import closing

import pytest

from tests.support.allocators import Allocator, churn, two_steps
from tests.support.limits import limited, obey_permissions
from tests.support.small_traces import cpu_steps
from tests.support.waiting import wait_until_queued
from tests.support.xspace import US, RawStr, XSpace, host_file, write_run

ORIGIN_PS = 7 * US  # of two_steps
PEAKS = "SELECT allocator, peak_bytes FROM memory_allocators"
TWO_PEAKS = [("GPU_0_bfc", 3050), ("gpu_host_bfc", 64)]


def files(contrail):
    return sorted(path.name for path in contrail.cache_dir.glob("*/*.sqlite*"))


def find(contrail, name):
    (path,) = contrail.cache_dir.glob(f"*/{name}")
    return path


def rot(path, offset):
    """Changes bytes and leaves the size and time alone, as a failing disk would."""
    before = path.stat()
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\x55" * 16)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_an_allocators_peak(contrail, logdir):
    gpu, pinned = contrail.query(write_run(logdir, two_steps()), "SELECT * FROM memory_allocators")
    assert gpu == {
        "host": "host0",
        "allocator": "GPU_0_bfc",
        "event_count": 10,
        "peak_bytes": 3050,
        "peak_time_ps": ORIGIN_PS + 150 * US,
        "peak_step_id": 1,
        "allocated_bytes": 3000,
        "reserved_bytes": 50,
        "available_bytes": 6950,
        "fragmentation": 0.1,
        "capacity_bytes": 10_000,
        "lifetime_peak_bytes": 3000,
        "untraced_bytes": 1000,
        "peak_pool_bytes": None,
        "has_totals": 1,
        "has_addresses": 1,
    }
    assert (pinned["peak_bytes"], pinned["peak_step_id"], pinned["untraced_bytes"]) == (64, 0, 0)


def test_what_is_alive_at_the_peak_depends_on_no_step(contrail, logdir):
    assert contrail.rows(write_run(logdir, two_steps()), "SELECT * FROM memory_at_peak") == [
        ("host0", "GPU_0_bfc", "loss", "output", "float", "[4,4]", 599, 600, 1, 600),
        ("host0", "GPU_0_bfc", "conv", "output", "float", "[4,4]", 499, 500, 2, 1000),
        ("host0", "GPU_0_bfc", "weights", "persist", "float", "[4,4]", 399, 400, 1, 400),
        ("host0", "gpu_host_bfc", "batch", "output", "int64", "[4,4]", 63, 64, 1, 64),
    ]


def test_the_curve_is_the_highest_event_of_each_stretch(contrail, logdir):
    write_run(logdir, two_steps("few"), churn("many", count=3000))
    sql = "SELECT allocator, time_ps, used_bytes, allocated_bytes, reserved_bytes FROM {} WHERE host = '{}'"
    curves = {host: contrail.rows(logdir, sql.format("memory_curve", host)) for host in ("few", "many")}
    assert "memory_events.sqlite" not in files(contrail)
    assert curves["few"] == contrail.rows(logdir, sql.format("memory_events", "few"))
    events = contrail.rows(logdir, sql.format("memory_events", "many"))
    assert curves["many"] == [max(events[at : at + 3], key=lambda event: event[2]) for at in range(0, 3000, 3)]


def test_a_free_is_labelled_as_its_block_was(contrail, logdir):
    sql = "SELECT time_ps, step_id, op_name, size_bytes, used_bytes FROM memory_events WHERE action = 'free'"
    assert contrail.rows(write_run(logdir, two_steps()), sql) == [
        (ORIGIN_PS + 40 * US, 0, "conv", 500, 1450),
        (ORIGIN_PS + 140 * US, None, "copy", 200, 2450),
        (ORIGIN_PS + 160 * US, 1, "loss", 600, 2450),
        (ORIGIN_PS + 170 * US, 1, "", 100, 2350),
    ]


@pytest.mark.parametrize("threads", [1, 8])
def test_the_tables_equal_a_replay_of_the_arguments(contrail, logdir, threads):
    write_run(logdir, churn(count=30_000))
    wanted = ", ".join(
        f"max(iif(key = '{key}', value, NULL))" for key in ("addr", "bytes_allocated", "allocation_bytes", "tf_op")
    )
    sql = f"""SELECT start_ps, step_id, {wanted} FROM events JOIN args ON event_id = id
              WHERE name LIKE 'Memory%' GROUP BY id ORDER BY start_ps"""
    (peak,) = contrail.query(logdir, "SELECT * FROM memory_allocators", "--threads", threads)
    alive, curve, at_peak = {}, [], None
    for time_ps, step_id, address, used, size, op in contrail.rows(logdir, sql):
        if op:
            alive[address] = op, size
        curve.append((time_ps, step_id, address, used, op or alive.pop(address)[0]))
        if time_ps == peak["peak_time_ps"]:
            at_peak = Counter(alive.values())
    assert len(curve) == 30_000
    assert peak["peak_bytes"] == max(row[3] for row in curve)
    sql = "SELECT time_ps, step_id, address, used_bytes, op_name FROM memory_events"
    assert contrail.rows(logdir, sql, "--threads", threads) == curve
    rows = contrail.rows(logdir, "SELECT op_name, size_bytes, occurrences FROM memory_at_peak")
    assert {(op, size): count for op, size, count in rows} == at_peak


def test_each_of_many_allocators_has_its_own_blocks(contrail, logdir):
    space, sizes = XSpace(), {f"GPU_{n}_bfc": 10 + n for n in range(19)}
    line = space.plane("/host:CPU").line("main")
    for name, size in sizes.items():
        Allocator(name).allocate(line, size * US, 0, size, "op")
    rows = contrail.rows(write_run(logdir, space), "SELECT allocator, total_bytes FROM memory_at_peak")
    assert sorted(rows) == sorted(sizes.items())


def test_absurd_sizes_and_broken_text_stay_harmless(contrail, logdir):
    space, allocator = XSpace(), Allocator()
    line = space.plane("/host:CPU").line("main")
    huge = {"bytes_allocated": 2**63 - 1, "bytes_reserved": 2**63 - 1, "allocation_bytes": -(2**63)}
    for slot in range(3):
        allocator.allocate(line, slot * US, slot, 1, "op", shape=RawStr(b"\xff\x1b[2J"), **huge)
    rows = contrail.report(write_run(logdir, space), "memory")["rows"]
    assert {row["peak_bytes"] for row in rows} == {2**63 - 1}
    assert [(row["shape"], row["occurrences"]) for row in rows if row["op_name"] == "op"] == [("\ufffd\x1b[2J", 3)]
    assert "\x1b" not in contrail("report", logdir, "--view", "memory").stdout


def test_stats_are_found_among_very_many_names(contrail, logdir):
    space = XSpace()
    plane = space.plane("/host:CPU")
    for index in range(20_000):
        plane.stat_id(f"name{index}")
    Allocator().allocate(plane.line("main"), US, 1, 100, "op" * 100, shape="x" * 300)
    rows = contrail.rows(write_run(logdir, space), "SELECT allocator, op_name, shape, total_bytes FROM memory_at_peak")
    assert rows == [("GPU_0_bfc", "op" * 100, "x" * 300, 100)]


def test_a_damaged_stat_is_named_by_file_and_byte(contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("MemoryAllocation", US, bytes_allocated=77)
    # The tag of the value gets a wire type that does not exist.
    host_file(logdir).write_bytes(space.to_bytes().replace(bytes([0x20, 77]), bytes([0x27, 77])))
    message = contrail("report", logdir, "--view", "memory", status=1).stderr
    assert "host0.xplane.pb: byte " in message
    assert "an allocator's event does not parse" in message
    assert files(contrail) == ["base.sqlite"]


def test_the_views_rows_add_up_to_each_peak(contrail, logdir):
    rows = contrail.report(write_run(logdir, two_steps("a"), two_steps("b")), "memory")["rows"]
    ours = [row for row in rows if (row["host"], row["allocator"]) == ("b", "GPU_0_bfc")]
    assert [(row["op_name"], row["total_bytes"]) for row in ours] == [
        ("(allocated before the trace)", 1000),
        ("conv", 1000),
        ("loss", 600),
        ("weights", 400),
        ("(reserved)", 50),
    ]
    assert sum(row["share_pct"] for row in ours) == pytest.approx(100)
    assert len(rows) == 12


def test_people_see_the_peaks_above_the_blocks(contrail, logdir):
    text = contrail("report", write_run(logdir, two_steps()), "--view", "memory", "--top", 2).stdout
    assert text.index("3.05 kB") < text.index("30.5%") < text.index("conv") < text.index("4 more rows")
    assert "takes no --steps" in contrail("report", logdir, "--view", "memory", "--steps", "7:8", status=2).stderr


def test_an_empty_view_says_how_to_capture(contrail, logdir):
    answer = contrail.report(write_run(logdir, cpu_steps()), "memory")
    assert answer["rows"] == []
    assert "no allocator events" in answer["warnings"][-1]
    assert "host_tracer_level" in contrail("report", logdir, "--view", "memory").stdout


def test_each_part_is_built_on_first_need_and_stock_sqlite_reads_it(contrail, logdir):
    contrail("report", write_run(logdir, two_steps()))
    assert files(contrail) == ["base.sqlite"]
    contrail.report(logdir, "memory")
    assert files(contrail) == ["base.sqlite", "memory.sqlite"]
    built = find(contrail, "memory.sqlite").stat().st_ino
    assert contrail.value(logdir, "SELECT count(*) FROM memory_events JOIN memory_allocators USING (allocator)") == 11
    assert files(contrail) == ["base.sqlite", "memory.sqlite", "memory_events.sqlite"]
    assert find(contrail, "memory.sqlite").stat().st_ino == built
    with closing(sqlite3.connect(f"file:{find(contrail, 'memory.sqlite')}?mode=ro", uri=True)) as db:
        assert db.execute(PEAKS).fetchall() == TWO_PEAKS


def test_parts_count_in_the_caches_size_and_go_with_their_index(contrail, logdir):
    contrail.rows(write_run(logdir, two_steps()), PEAKS)
    size_bytes = sum(find(contrail, name).stat().st_size for name in ("base.sqlite", "memory.sqlite"))
    (info,) = contrail("cache", "info", "--format=json").json()["rows"]
    assert (info["index_count"], info["size_bytes"]) == (1, size_bytes)
    contrail("cache", "clear")
    assert not any(contrail.cache_dir.iterdir())


@pytest.mark.parametrize("damage", ["emptied", "cut", "rotted"])
def test_a_damaged_part_is_rebuilt_and_the_base_is_not(contrail, logdir, damage):
    contrail.rows(write_run(logdir, two_steps()), PEAKS)
    part, base = find(contrail, "memory.sqlite"), find(contrail, "base.sqlite").stat()
    whole = part.read_bytes()
    if damage == "rotted":
        rot(part, whole.index(b"GPU_0_bfc"))
    else:
        part.write_bytes(whole[: len(whole) // 2 if damage == "cut" else 0])
    assert contrail.rows(logdir, PEAKS) == TWO_PEAKS
    assert find(contrail, "base.sqlite").stat().st_ctime_ns == base.st_ctime_ns


def test_damage_that_a_parts_build_finds_in_the_base_is_repaired(contrail, logdir):
    expected = contrail.rows(write_run(logdir, churn(count=30_000)), PEAKS)
    find(contrail, "memory.sqlite").unlink()
    base = find(contrail, "base.sqlite")
    with closing(sqlite3.connect(f"file:{base}?mode=ro", uri=True)) as db:
        (page_bytes,) = db.execute("PRAGMA page_size").fetchone()
    offset = page_bytes + 1000  # In the first chunk, which follows the first page.
    rot(base, offset)
    assert contrail.rows(logdir, PEAKS) == expected
    assert not base.read_bytes().startswith(b"\x55" * 16, offset)


def test_a_process_waits_for_the_builder_and_uses_its_part(contrail, logdir):
    contrail.rows(write_run(logdir, two_steps()), PEAKS)
    part = find(contrail, "memory.sqlite")
    aside = part.rename(part.with_name("aside"))
    built = aside.stat().st_ino
    with find(contrail, "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        command = [contrail.binary, "query", logdir, PEAKS]
        process = subprocess.Popen(command, env=contrail.env, stdout=subprocess.PIPE)
        wait_until_queued(process.pid, lock)
        aside.rename(part)
    assert b"3050" in process.communicate()[0]
    assert part.stat().st_ino == built


def test_a_read_only_cache_gets_a_temporary_part(contrail, logdir):
    contrail("index", write_run(logdir, two_steps()))
    for path in (contrail.cache_dir, *contrail.cache_dir.rglob("*")):
        path.chmod(0o555)
    result = contrail("query", logdir, PEAKS, "--format=json", preexec_fn=obey_permissions)
    assert [tuple(row.values()) for row in result.json()["rows"]] == TWO_PEAKS
    assert "temporary" in result.stderr
    assert files(contrail) == ["base.sqlite"]


def test_a_full_disk_leaves_no_half_written_part(contrail, logdir, tmp_path):
    contrail("index", write_run(logdir, churn()))
    full = {"preexec_fn": limited(resource.RLIMIT_FSIZE, 8192), "env": {"TMPDIR": str(tmp_path)}}
    assert "no room for an index" in contrail("query", logdir, PEAKS, status=1, **full).stderr
    assert files(contrail) == ["base.sqlite"]


def test_the_parts_of_100_hosts_need_only_64_open_files(contrail, logdir):
    write_run(logdir, *(two_steps(f"host{index:03}") for index in range(100)))
    sql, few_files = "SELECT sum(peak_bytes) FROM memory_allocators", limited(resource.RLIMIT_NOFILE, 64)
    result = contrail("query", logdir, sql, "--threads=64", "--format=csv", preexec_fn=few_files)
    assert int(result.stdout.split()[-1]) == 100 * (3050 + 64)
