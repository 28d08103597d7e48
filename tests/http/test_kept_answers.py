"""Answers that the server keeps and sends again. A kept one states its length; a fresh one is chunked."""

import os
import time

import pytest

from tests.bench.repeat import repeat
from tests.http.traces import names, ticks
from tests.support.assignments import training
from tests.support.layouts import jax_gpu
from tests.support.xspace import host_file, run_dir, write_run

PLAIN = {"Accept-Encoding": "identity"}
MIB = 1 << 20


def is_kept(response):
    assert response.status == 200, response.text
    return "Content-Length" in response.headers


def timeline(server, headers=None, run="run", **query):
    return server.get("/data", headers, run=run, tag="trace_viewer@", **query)


def test_every_tool_is_kept_for_each_host_and_encoding(contrail, logdir):
    (run_dir(logdir) / "jit_train(7).hlo_proto.pb").write_bytes(training().to_bytes())
    server = contrail.serve(write_run(logdir, jax_gpu("a"), jax_gpu("b", steps=7)))
    of_programs = {"graph_viewer": {"program_id": 42, "type": "long_txt"}, "memory_viewer": {"program_id": 7}}
    requests = [
        (headers, {"tag": tag, "host": host, **of_programs.get(tag, {})})
        for tag in server.plugin("run_tools", run="run").json()
        for host in "ab"
        for headers in (None, PLAIN)
    ]
    first, second = ([server.get("/data", headers, **query) for headers, query in requests] for _ in range(2))
    assert not any(map(is_kept, first)) and all(map(is_kept, second))
    for old, new in zip(first, second, strict=True):
        assert new.raw == old.raw
        assert all(new.headers[name] == old.headers[name] for name in ("Content-Type", "Content-Encoding", "Vary"))


@pytest.mark.parametrize("age_s", [0, 0.2], ids=["just written", "settled"])
def test_a_new_changed_or_removed_host_is_noticed(contrail, logdir, age_s):
    def seen():
        time.sleep(age_s)
        timeline(server)
        response = timeline(server)
        assert is_kept(response)
        return set(names(response.json()))

    server = contrail.serve(write_run(logdir, ticks("a", name="one")))
    assert seen() == {"one"}
    write_run(logdir, ticks("b", name="two"))
    assert seen() == {"one", "two"}
    before = host_file(logdir, "b").stat()
    write_run(logdir, ticks("b", name="owt"))
    os.utime(host_file(logdir, "b"), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert host_file(logdir, "b").stat().st_size == before.st_size
    assert seen() == {"one", "owt"}
    host_file(logdir, "a").unlink()
    assert seen() == {"owt"}


def test_a_request_without_a_run_follows_the_newest(contrail, logdir):
    server = contrail.serve(logdir)
    for run in ("2024_01_01_00_00_00", "2025_01_01_00_00_00"):
        write_run(logdir, ticks(name=run), run=run)
        assert [set(names(timeline(server, run="").json())) for _ in range(2)] == [{run}] * 2


def test_an_answer_that_lacks_a_host_which_cannot_be_opened_is_not_kept(contrail, logdir):
    server = contrail.serve(write_run(logdir, ticks("a")))
    host_file(logdir, "b").symlink_to(logdir / "later")
    for _ in range(2):
        response = timeline(server)
        assert response.json()["warnings"] and not is_kept(response)
    ticks("b").write(logdir / "later")
    assert timeline(server).json()["warnings"] == []


def test_the_64_answers_used_last_are_kept(contrail, logdir):
    server = contrail.serve(write_run(logdir, ticks()))
    assert not any(is_kept(timeline(server, n=n)) for n in range(64))
    assert all(is_kept(timeline(server, n=n)) for n in reversed(range(64)))
    assert [is_kept(timeline(server, n=n)) for n in (64, 0, 62, 63)] == [False, True, True, False]


@pytest.mark.parametrize(
    ("count", "mib", "kept"),
    [(3600, 4, [False, True, True, True, True]), (15_000, 16, [False] * 4 + [True]), (15_600, 17, [False] * 5)],
)
def test_16_mib_of_answers_are_kept(contrail, logdir, count, mib, kept):
    server = contrail.serve(write_run(logdir, ticks(count=count, name="n" * 1000)))
    (size,) = {len(timeline(server, PLAIN, n=n).raw) for n in range(5)}
    assert (mib - 1) * MIB < size < mib * MIB
    assert [is_kept(timeline(server, PLAIN, n=n)) for n in reversed(range(5))] == kept[::-1]


def test_whole_answers_about_a_large_trace_outlast_the_server(contrail, logdir):
    repeat(jax_gpu().to_bytes(), 34 * MIB, host_file(logdir))
    write_run(logdir, jax_gpu(), run="small")
    queries = [{"resolution": 50}, {"resolution": 50, "start_time_ms": 1, "end_time_ms": 9}, {"run": "small"}]
    server = contrail.serve(logdir)
    first = [timeline(server, **query) for query in queries]
    server.stop()
    server = contrail.serve(logdir)
    second = [timeline(server, **query) for query in queries]
    assert [is_kept(answer) for answer in second] == [True, False, False]
    assert [answer.body for answer in second] == [answer.body for answer in first]
    assert contrail("cache", "info", "--format=json").json()["rows"][0]["index_count"] == 2
    server.stop()
    host_file(logdir).write_bytes(jax_gpu().to_bytes())
    assert timeline(contrail.serve(logdir), resolution=50).body != first[0].body


def test_a_host_that_was_not_asked_about_counts_too(contrail, logdir):
    server = contrail.serve(write_run(logdir, jax_gpu("m")))
    assert [is_kept(timeline(server, host="m")) for _ in range(2)] == [False, True]
    write_run(logdir, jax_gpu("a"))  # It may bring the programs of m's kernels.
    assert not is_kept(timeline(server, host="m"))


def test_large_answers_have_few_places_on_disk(contrail, logdir):
    for number in range(16):
        host_file(logdir, f"host{number}").write_bytes(ticks(count=20, name="n" * 1000).to_bytes())
    server = contrail.serve(logdir)
    assert all(len(timeline(server, PLAIN, n=n).raw) > MIB / 4 for n in range(40))
    server.stop()
    assert 10 < len(list(contrail.cache_dir.glob("*/*.answer"))) <= 16
    assert is_kept(timeline(contrail.serve(logdir), PLAIN, n=39))
