"""How loose files form runs: a host for each rank, a run for each profiling window."""

import gzip
import json
import os
import random

import pytest

from tests.support import least_files
from tests.support.least_files import START_S, chrome, kineto, put
from tests.support.small_traces import cpu_steps
from tests.support.xspace import run_dir, write_run


def listing(contrail, path):
    """Run names and their hosts, oldest first."""
    return [(row["run"], row["hosts"]) for row in contrail("runs", path, "--format=json").json()["rows"]][::-1]


def hosts(contrail, path):
    return [names for _, names in listing(contrail, path)]


def window(folder, worker, at_s, rank=None, saved_s=None):
    """As torch.profiler.tensorboard_trace_handler saves one. Returns the file's stem."""
    stem = f"{worker}.{START_S * 10**9 + round((at_s + 0.5 if saved_s is None else saved_s) * 1e9)}"
    put(folder / f"{stem}.pt.trace.json", kineto(rank, at_s))
    return stem


def test_ranks_are_the_hosts_of_one_run_whatever_their_names_and_clocks(contrail, logdir):
    for rank, name in enumerate(["a.json", "b.json.gz", "c.bin", "d.pt.trace.json"]):
        put(logdir / name, kineto(rank, at_s=3600 * rank))
    assert listing(contrail, logdir) == [("logdir", "a,b,c.bin,d")]
    assert contrail.value(logdir, "SELECT count(*) FROM hosts") == 4


def test_each_window_is_a_run_whose_name_outlasts_later_files(contrail, logdir):
    first = "job/" + window(logdir / "job", "w1", 0)
    assert listing(contrail, logdir) == [(first, "w1")]
    window(logdir / "job", "w0", 0.1)
    second = "job/" + window(logdir / "job", "w0", 10)
    os.utime(logdir / f"{second}.pt.trace.json", (1, 1))
    assert listing(contrail, logdir) == [(first, "w0,w1"), (second, "w0")]
    assert contrail.value(logdir, "SELECT count(*) FROM hosts", "--run", first) == 2
    assert contrail.report(logdir)["run"] == contrail.report(logdir, "summary", "--run", "job")["run"] == second


def test_windows_without_a_time_in_their_names_keep_their_names_too(contrail, logdir):
    for step, expected in ((9, [("logdir", "s9_a,s9_b")]), (10, [("logdir", "s9_a,s9_b"), ("s10_a", "s10_a,s10_b")])):
        for rank, letter in enumerate("ab"):
            put(logdir / f"s{step}_{letter}.json", kineto(rank, at_s=step + rank / 10))
        assert listing(contrail, logdir) == expected


@pytest.mark.parametrize("has_ranks", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_workers_pair_up_window_by_window_though_each_lacks_one(contrail, logdir, has_ranks, seed):
    rng, expected = random.Random(seed), [[] for _ in range(5)]
    for rank in range(4):
        for index in rng.sample(range(5), 4):
            at_s = 2 * index + rng.uniform(0, 0.3)
            window(logdir, f"node_{100 + rank}", at_s, rank if has_ranks else None, at_s + rng.uniform(0.1, 1.5))
            expected[index].append(f"node_{100 + rank}")
    assert hosts(contrail, logdir) == [",".join(names) for names in expected if names]


def test_names_pair_the_windows_when_the_events_have_no_date(contrail, logdir):
    for worker, times_ms in (("a", (0, 1000, 2000)), ("b", (1040, 1990))):
        for time_ms in times_ms:
            put(logdir / f"{worker}.{START_S * 1000 + time_ms}.pt.trace.json.gz", chrome())
    assert hosts(contrail, logdir) == ["a", "a,b", "a,b"]


def test_a_rank_on_a_wrong_clock_pairs_up_in_order(contrail, logdir):
    for at_s in (0, 10):
        window(logdir, "a", at_s, rank=0)
        window(logdir, "b", at_s + 3600, rank=1)
    assert hosts(contrail, logdir) == ["a,b", "a,b"]


@pytest.mark.parametrize("has_ranks", [False, True])
def test_a_restarted_job_is_another_run(contrail, logdir, has_ranks):
    for pid, at_s in ((100, 0), (200, 20)):
        for rank in range(2):
            window(logdir, f"node_{pid + rank}", at_s + rank / 10, rank if has_ranks else None)
    assert hosts(contrail, logdir) == ["node_100,node_101", "node_200,node_201"]


def test_ranks_of_one_machine_with_a_file_each_are_one_run(contrail, logdir):
    for rank in range(2):
        window(logdir, f"node_{100 + rank}", 20 * rank, rank)
    assert hosts(contrail, logdir) == ["node_100,node_101"]


def test_workers_and_named_ranks_of_different_days_are_different_runs(contrail, logdir):
    for day, (worker, name) in enumerate([("a", "lora_rank8"), ("b", "lora_rank16")]):
        window(logdir / "workers", worker, day * 86400)
        put(logdir / "named" / f"{name}.json", kineto(at_s=day * 86400))
    assert hosts(contrail, logdir / "workers") == ["a", "b"]
    assert hosts(contrail, logdir / "named") == ["lora_rank8", "lora_rank16"]


def test_ranks_with_one_worker_name_are_told_apart(contrail, logdir):
    for rank in range(2):
        window(logdir, "trainer", 0.1 - rank / 10, rank)
    assert hosts(contrail, logdir) == ["trainer-rank0,trainer-rank1"]


def test_an_address_is_no_window(contrail, logdir):
    for name in ("10.0.0.1", "10.0.0.2"):
        put(logdir / f"{name}.pt.trace.json", kineto())
    assert hosts(contrail, logdir) == ["10.0.0.1,10.0.0.2"]


def rank_last(rank, padding=""):
    document = kineto(count=3000) | {"padding": padding}
    return document | {"distributedInfo": {"pg_config": [{"ranks": [0, 1]}], "rank": rank}}


@pytest.mark.parametrize("suffix", ["json", "json.gz"])
def test_a_rank_after_the_events_is_found(contrail, logdir, suffix):
    for rank, name in enumerate("ab"):
        put(logdir / f"{name}.{suffix}", rank_last(rank))
    assert hosts(contrail, logdir) == ["a,b"]


def test_a_large_gzip_goes_by_the_rank_in_its_name(contrail, logdir):
    padding = random.Random(0).randbytes(600_000).hex()
    for rank, name in enumerate(["a", "b", "x_rank-2", "x_rank-3"]):
        put(logdir / f"{name}.json.gz", gzip.compress(json.dumps(rank_last(rank, padding)).encode(), 1))
    assert sorted(hosts(contrail, logdir)) == ["a", "b", "x_rank-2,x_rank-3"]


def test_a_damaged_rank_is_missed_in_its_own_window(contrail, logdir):
    stems = [window(logdir, f"w{rank}", at_s + rank / 10, rank) for at_s in (0, 10) for rank in range(2)]
    put(logdir / f"{stems[-1]}.pt.trace.json", b"")
    assert hosts(contrail, logdir) == ["w0,w1", "w0,w1"]
    assert any(f"a host is missing: {stems[-1]}" in warning for warning in contrail.report(logdir)["warnings"])


def test_unrelated_files_are_a_run_each_and_one_without_events_comes_last(contrail, logdir):
    put(logdir / "late.json", chrome((START_S + 9) * 10**6))
    put(logdir / "tests/early.json", chrome(START_S * 10**6))
    put(logdir / "middle.json", {"baseTimeNanoseconds": START_S * 10**9, **chrome(5 * 10**6)})
    put(logdir / "blank.json", {"traceEvents": [{"ph": "M", "name": "process_name", "pid": 0, "args": {"name": "A"}}]})
    assert [name for name, _ in listing(contrail, logdir)] == ["blank", "tests/early", "middle", "late"]
    assert contrail.report(logdir)["run"] == "late"


def test_dumps_are_never_added_together_and_the_last_is_the_default(contrail, logdir):
    for step in (20, 100, 9):
        os.utime(put(logdir / f"profile_{step}", least_files.tfprof_dump()), (1000 - step, 1000 - step))
        put(run_dir(logdir / "deep") / f"profile_{step}", least_files.tfprof_dump())
    names = ["profile_9", "profile_20", "profile_100"]
    assert listing(contrail, logdir)[:3] == [(name, name) for name in names]
    assert hosts(contrail, logdir / "deep") == names


def test_event_files_with_profiles_are_named_after_their_folder_and_host(contrail, logdir):
    for name in (f"{START_S}.a.example.77.0.v2", f"{START_S + 1}.h", f"{START_S + 900}.h"):
        put(logdir / "train" / f"events.out.tfevents.{name}", least_files.event_file())
    assert listing(contrail, logdir) == [
        ("train", "a.example,h"),
        (f"train/events.out.tfevents.{START_S + 900}.h", "h"),
    ]


def test_a_copied_session_of_trace_json_is_one_run(contrail, logdir):
    for name in ("a", "b"):
        put(logdir / f"{name}.trace.json.gz", chrome())
    assert listing(contrail, logdir) == [("logdir", "a,b")]


def test_every_name_that_is_listed_opens_its_own_run(contrail, logdir):
    write_run(logdir, cpu_steps("session"), run="x")
    put(run_dir(logdir, "x") / "y.json", chrome())
    for name in ("x/y.json", "x/y/z.json", "x.json", "logdir.json", "q/r.json"):
        put(logdir / name, chrome())
    for name in ("x/y/loose", "root", "q/loose"):
        cpu_steps().write(logdir / f"{name}.xplane.pb")
    rows = contrail("runs", logdir, "--format=json").json()["rows"]
    assert len({row["run"] for row in rows}) == len(rows) == 10
    for row in rows:
        host, path = contrail.rows(logdir, "SELECT host, path FROM hosts", "--run", row["run"])[0]
        assert (host, path.rpartition("/")[0]) == (row["hosts"], row["path"])
