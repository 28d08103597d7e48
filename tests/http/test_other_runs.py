"""Runs that are not of XSpace files: finished results, and loose traces that come and go."""

import gzip
import json
import time

import pytest

from tests.support.least_files import chrome, kineto, put
from tests.support.opens import opened_in
from tests.support.small_traces import cpu_steps
from tests.support.xspace import run_dir, write_run

FILES = {
    "overview_page": "overview_page.json",
    "op_profile": "op_profile.json",
    "input_pipeline_analyzer": "input_pipeline.json",
    "memory_profile": "memory_profile.json.gz",
    "memory_viewer": "memory_viewer.json",
    "pod_viewer": "pod_viewer.json",
    "tf_data_bottleneck_analysis": "tf_data_bottleneck_analysis.json",
}
LONG = list(range(100_000))


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("finished")
    logdir = root / "logdir"
    write_run(logdir, cpu_steps("10.0.0.1"), run="traced")
    for tag, suffix in FILES.items():
        for run in ("old", "traced"):
            put(run_dir(logdir, run) / f"10.0.0.1.{suffix}", {"saved": tag})
    put(run_dir(logdir, "old") / "10.0.0.1.tensorflow_stats.pb", b"\x0a\x00")
    for name in ("b.op_profile.json", "a.op_profile.json", "a.pod_viewer.json", "pod_viewer.json"):
        put(run_dir(logdir, "many") / name, [name])
    put(run_dir(logdir, "many") / "a.memory_profile.json.gz", LONG)
    put(run_dir(logdir, "protos") / "a.overview_page.pb", b"\x0a\x00")
    put(run_dir(logdir, "bad") / "empty.op_profile.json", b"")
    put(run_dir(logdir, "bad") / "text.op_profile.json", b"<html>")
    put(run_dir(logdir, "bad") / "cut.memory_profile.json.gz", gzip.compress(b"[1, 2, 3]")[:-9])
    put(root / "allowed/a.op_profile.json", ["allowed"])
    for name, contents in (("op_profile.json", ["secret"]), ("json", chrome())):
        (root / f"allowed/stolen.{name}").symlink_to(put(root / f"secret/a.{name}", contents))
    return root


@pytest.fixture(scope="module")
def server(module_contrail, root):
    return module_contrail.serve(root / "logdir", "--allow_path", root / "allowed")


def test_finished_results_are_listed_and_sent_as_they_are(server):
    assert server.plugin("runs").json() == ["traced", "protos", "old", "many", "bad"]
    assert server.plugin("run_tools", run="old").json() == list(FILES)
    for tag in FILES:
        assert server.plugin("hosts", run="old", tag=tag).json() == [{"hostname": "10.0.0.1"}]
        for host in ("10.0.0.1", "ALL_HOSTS", ""):
            response = server.plugin("data", run="old", tag=tag, host=host)
            assert (response.headers["Content-Type"], response.text) == ("application/json", f'{{"saved": "{tag}"}}')


@pytest.mark.parametrize("tag", ["memory_profile", "memory_profile#"])
def test_a_gzipped_result_is_encoded_as_the_client_asks(server, tag):
    assert server.plugin("hosts", run="many", tag=tag).json() == [{"hostname": "a"}]
    packed = server.get("/data", run="many", tag=tag)
    assert packed.headers["Content-Encoding"] == "gzip" and json.loads(gzip.decompress(packed.raw)) == LONG
    plain = server.get("/data", {"Accept-Encoding": "identity"}, run="many", tag=tag)
    assert "Content-Encoding" not in plain.headers and json.loads(plain.raw) == LONG


def test_each_tool_has_its_own_hosts_and_none_are_combined(server):
    assert server.plugin("hosts", run="many", tag="op_profile").json() == [{"hostname": "a"}, {"hostname": "b"}]
    assert server.plugin("hosts", run="many", tag="kernel_stats").json() == []
    assert server.data("many", "op_profile", host="b") == ["b.op_profile.json"]
    assert server.data("many", "pod_viewer", host="ALL_HOSTS") == ["pod_viewer.json"]


@pytest.mark.parametrize(
    ("route", "query", "status", "words"),
    [
        ("data", {"run": "many", "tag": "op_profile"}, 400, "cannot be combined"),
        ("data", {"run": "many", "tag": "op_profile", "host": "../old/10.0.0.1"}, 404, "unknown host"),
        ("data", {"run": "old", "tag": "trace_viewer@"}, 404, "only finished results (overview_page, op_profile"),
        ("data_csv", {"run": "old", "tag": "overview_page"}, 400, "no CSV"),
        ("data", {"run": "protos", "tag": "overview_page"}, 404, "has no trace"),
        ("data", {"run": "bad", "tag": "op_profile", "host": "empty"}, 422, "empty.op_profile.json: byte 0: truncated"),
        ("data", {"run": "bad", "tag": "op_profile", "host": "text"}, 422, "is JSON, and this is not"),
        ("data", {"run": "bad", "tag": "memory_profile"}, 422, "cut off"),
    ],
)
def test_what_cannot_be_answered_says_why(server, route, query, status, words):
    response = server.plugin(route, **query)
    assert response.status == status and words in response.text


def test_our_pages_are_told_where_the_results_can_be_seen(server):
    runs = {run["name"]: run for run in server.get("/api/runs").json()["runs"]}
    assert runs["old"]["hosts"] == [] and "--xprof_ui" in runs["old"]["note"]
    assert "has no trace" in runs["protos"]["note"] and "a.overview_page.pb" in runs["protos"]["note"]
    assert server.plugin("run_tools", run="protos").json() == []


def test_a_run_with_a_trace_answers_from_the_trace(server):
    assert "memory_viewer" not in server.plugin("run_tools", run="traced").json()
    for tag in ("overview_page", "memory_profile#", "trace_viewer#"):
        assert "saved" not in server.data("traced", tag)
    assert server.plugin("data", run="traced", tag="memory_viewer").status == 404


def test_links_out_of_an_allowed_folder_are_not_opened(server, root):
    query = {"session_path": root / "allowed"}
    with opened_in(root / "secret") as opened:
        assert server.plugin("hosts", run="allowed", tag="op_profile", **query).json() == [{"hostname": "a"}]
        assert server.data("allowed", "op_profile", **query) == ["allowed"]
        assert server.plugin("data", run="allowed", tag="op_profile", host="stolen", **query).status == 404
    assert not opened


def test_a_file_is_opened_again_only_when_it_changes(contrail, logdir):
    put(logdir / "a.json", kineto())
    put(logdir / "b.json", {"soon": "a trace"})
    server = contrail.serve(logdir)
    time.sleep(0.06)  # What was learnt from a newer file is not remembered.
    assert server.plugin("runs").json() == ["a"]
    put(logdir / "b.json", chrome())
    with opened_in(logdir) as opened:
        assert server.plugin("runs").json() == ["b", "a"]
    assert opened == {"b.json"}


def test_a_window_is_served_without_walking_the_logdir(contrail, logdir):
    for rank, at_ms in ((0, 1000), (1, 1001), (0, 9000)):
        put(logdir / "job" / f"w{rank}.170000000{at_ms}.pt.trace.json.gz", kineto(rank, at_ms / 1000))
    server = contrail.serve(logdir)
    late, early = server.plugin("runs").json()
    put(logdir / "other/new.json", chrome())
    with opened_in(logdir / "other") as opened:
        assert server.plugin("hosts", run=early).json() == [{"hostname": "w0"}, {"hostname": "w1"}]
        assert "aten::mm" in str(server.data(late, host="w0"))
    assert not opened
