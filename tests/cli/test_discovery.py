"""Which runs and hosts a PATH holds."""

import os

import pytest

from tests.support.least_files import chrome, kineto, put
from tests.support.limits import obey_permissions
from tests.support.small_traces import cpu_steps
from tests.support.xspace import host_file, run_dir, write_run


def listing(contrail, path, **options):
    """Run names and their hosts, newest first."""
    rows = contrail("runs", path, "--format", "json", **options).json()["rows"]
    return [(row["run"], row["hosts"]) for row in rows]


def test_runs_are_named_by_sub_folder_and_session(contrail, logdir):
    write_run(logdir, cpu_steps("b"), cpu_steps("a.example.com"), run="one")
    write_run(logdir, cpu_steps(), run="deep/train/two")
    run_dir(logdir, "empty")
    assert dict(listing(contrail, logdir)) == {"one": "a.example.com,b", "deep/train/two": "host0", "empty": ""}
    assert contrail.report(logdir, "ops", "--run", "deep/train/two")["run"] == "deep/train/two"


@pytest.mark.parametrize(
    "inside",
    [
        "",
        "plugins",
        "plugins/profile/",
        "plugins/profile/one",
        "plugins/profile/one/.",
        "plugins/profile/one/a.xplane.pb",
    ],
)
def test_every_level_of_a_logdir_is_a_path(contrail, logdir, inside):
    write_run(logdir, cpu_steps("a"), run="one")
    assert listing(contrail, f"{logdir}/{inside}") == [("one", "a")]


def test_the_working_directory_is_named_as_a_run(contrail, logdir):
    write_run(logdir, cpu_steps(), run="one")
    assert contrail("report", ".", "--format=json", cwd=run_dir(logdir, "one")).json()["run"] == "one"


def test_loose_folders_of_traces_are_runs(contrail, logdir):
    for path in ("a.xplane.pb", "b.xplane.pb", "old/job/c.xplane.pb"):
        cpu_steps().write(logdir / path)
    assert dict(listing(contrail, logdir)) == {"logdir": "a,b", "old/job": "c"}


def test_a_session_keeps_its_name_beside_a_loose_folder(contrail, logdir):
    write_run(logdir, cpu_steps("session"), run="same")
    cpu_steps().write(logdir / "same" / "loose.xplane.pb")
    assert dict(listing(contrail, logdir)) == {"same": "session", "same~2": "loose"}
    assert contrail.value(logdir, "SELECT host FROM hosts", "--run", "same") == "session"
    assert contrail.value(logdir, "SELECT host FROM hosts", "--run", "same~2") == "loose"


def test_one_file_may_have_any_name(contrail, logdir):
    path = cpu_steps().write(logdir / "download.bin")
    assert contrail.rows(path, "SELECT host, format, event_count FROM hosts") == [("download.bin", "xspace", 4)]


def test_side_files_are_not_hosts(contrail, logdir):
    write_run(logdir, cpu_steps())
    for name in (
        "host0.trace.json.gz",
        "host0.kernel_stats.pb",
        "jit_f(1).hlo_proto.pb",
        "ALL_HOSTS.op_stats_v2.pb",
        "host0.SSTABLE",
        ".cached_tools.json",
        "._host0.xplane.pb",
    ):
        (run_dir(logdir) / name).write_bytes(b"x")
    assert listing(contrail, logdir) == [("run", "host0")]


def test_the_newest_run_is_chosen_by_capture_time_then_file_time(contrail, logdir):
    for name, written in (("z/2021_01_02_03_04_05", 2_000_000_000), ("a/2023-01-02_03-04-05", 1), ("m", 1_650_000_000)):
        os.utime(cpu_steps().write(host_file(logdir, run=name)), (written, written))
    run_dir(logdir, "2030_01_01_00_00_00")
    order = ["2030_01_01_00_00_00", "a/2023-01-02_03-04-05", "m", "z/2021_01_02_03_04_05"]
    assert [name for name, _ in listing(contrail, logdir)] == order
    assert contrail.report(logdir)["run"] == order[1]
    assert order[1] in contrail("report", logdir).stdout
    assert order[1] in contrail("query", logdir, "SELECT 1").stdout
    assert order[1] in contrail("report", logdir, "--view=ops", "--format=csv").stderr


def test_a_run_without_a_time_in_its_name_is_dated_by_its_trace(contrail, logdir):
    for name, captured, written in (("old", 1_500_000_000, 1_700_000_000), ("new", 1_600_000_000, 1)):
        space = cpu_steps().captured_at(captured * 10**9, (captured + 1) * 10**9)
        os.utime(space.write(host_file(logdir, run=name)), (written, written))
    assert [name for name, _ in listing(contrail, logdir)] == ["new", "old"]


def test_links_are_followed_without_looping(contrail, logdir, tmp_path):
    write_run(logdir, cpu_steps(), run="real/one")
    write_run(tmp_path / "elsewhere", cpu_steps(), run="two")
    write_run(tmp_path / "unrelated", cpu_steps(), run="three")
    (logdir / "linked").symlink_to(tmp_path / "elsewhere")
    (logdir / "alias").symlink_to("real")
    (logdir / "real" / "loop").symlink_to(logdir)
    (logdir / "up").symlink_to("..")
    (logdir / "broken").symlink_to("nowhere")
    assert dict(listing(contrail, logdir)) == {"real/one": "host0", "linked/two": "host0"}
    assert contrail.report(logdir, "ops", "--run", "linked/two")["rows"]
    for outside in ("up/unrelated/three", "../unrelated/three", f"{tmp_path}/unrelated/three"):
        assert "unknown run" in contrail("report", logdir, "--run", outside, status=1).stderr


def test_an_unreadable_folder_is_skipped(contrail, logdir):
    write_run(logdir, cpu_steps())
    write_run(logdir, cpu_steps(), run="private/hidden")
    (logdir / "private").chmod(0)
    assert listing(contrail, logdir, preexec_fn=obey_permissions) == [("run", "host0")]
    assert "Permission denied" in contrail("runs", logdir / "private", status=1, preexec_fn=obey_permissions).stderr
    (logdir / "private").chmod(0o700)


@pytest.mark.parametrize("suffix", ["xplane.riegeli", "pftrace"])
def test_formats_that_are_not_read_are_listed_and_refused_by_name(contrail, logdir, suffix):
    (run_dir(logdir) / f"other.{suffix}").write_bytes(b"\x0a\x04\x50\x01\x68\x01")
    assert contrail("runs", logdir, "--format=json").json()["rows"][0]["formats"] == suffix
    assert f"(.{suffix})" in contrail("report", logdir, status=1).stderr
    write_run(logdir, cpu_steps())
    summary = contrail.report(logdir)
    assert summary["hosts"] == ["host0"]
    assert any(f"a host is missing: other.{suffix}" in warning for warning in summary["warnings"])


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("config.json", "only JSON that is no trace (config.json)"),
        ("host0.xplane.pb.gz", "only a gzip of an XSpace"),
        ("plugins/profile/run/host0.tracetable", "only a trace table of Cloud TPU's streaming viewer"),
        ("plugins/profile/run/host0.kernel_stats.pb", "has no trace, only a result that TensorFlow computed"),
        ("plugins/profile/run/host0.overview_page.json", "only finished results (overview_page). `contrail serve"),
        ("plugins/profile/run/notes.txt", "holds no trace file"),
        ("notes.txt", "no profile under"),
    ],
)
def test_a_folder_without_a_trace_says_what_it_holds(contrail, logdir, file, words):
    (logdir / file).parent.mkdir(parents=True, exist_ok=True)
    (logdir / file).write_text("{}")
    assert words in contrail("report", logdir, status=1).stderr
    assert words in contrail("runs", logdir, "--format=json").json()["warnings"][0]


def test_a_lone_file_that_cannot_be_read_is_not_called_something_else(contrail, logdir):
    put(logdir / "step.json", chrome()).chmod(0)
    assert "step.json, which cannot be read" in contrail("report", logdir, status=1, preexec_fn=obey_permissions).stderr
    (logdir / "host0.xplane.pb.gz").write_text("{}")
    assert "a gzip of an XSpace" in contrail("report", logdir, status=1, preexec_fn=obey_permissions).stderr


def test_a_worker_that_may_not_be_read_is_reported(contrail, logdir):
    put(logdir / "node0.json", kineto(0))
    put(logdir / "node1.json", kineto(1)).chmod(0)
    warnings = contrail("report", logdir, "--format=json", preexec_fn=obey_permissions).json()["warnings"]
    assert any("a host is missing: node1.json" in warning for warning in warnings)
    assert "node1" in ",".join(hosts for _, hosts in listing(contrail, logdir, preexec_fn=obey_permissions))


@pytest.mark.parametrize(("category", "form"), [("cuda_sync", "kineto"), ("cpu_op", "kineto"), ("other", "chrome")])
def test_the_listing_and_the_reader_agree_on_whose_json_it_is(contrail, logdir, category, form):
    event = {"ph": "X", "cat": category, "name": "Stream Sync", "pid": 0, "tid": 7, "ts": 1, "dur": 1}
    put(logdir / "step.json", {"traceEvents": [event]})
    assert contrail("runs", logdir, "--format=json").json()["rows"][0]["formats"] == form
    assert contrail.value(logdir, "SELECT format FROM hosts") == form


def test_a_missing_path_is_named(contrail, logdir):
    assert "absent: No such file" in contrail("runs", logdir / "absent", status=1).stderr


def test_names_that_are_not_utf8_stay_distinct(contrail, logdir):
    for name in (b"h\xfe", b"h\xff"):
        cpu_steps().write(run_dir(logdir) / os.fsdecode(name + b".xplane.pb"))
    assert contrail.rows(logdir, "SELECT host FROM hosts") == [("h\ufffd",), ("h\ufffd~2",)]


def test_nothing_is_written_into_the_logdir(contrail, logdir):
    write_run(logdir, cpu_steps())
    before = {path: path.stat().st_mtime_ns for path in logdir.rglob("*")}
    contrail("report", logdir)
    contrail("query", logdir, "SELECT count(*) FROM args")
    assert {path: path.stat().st_mtime_ns for path in logdir.rglob("*")} == before
