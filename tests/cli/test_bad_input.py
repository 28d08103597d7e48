"""Files that are cut off, damaged, foreign or absurd: a result with a warning, or a message that names the cause."""

import gzip
import os

import pytest

from tests.support import layouts
from tests.support.wire import delimited, integer, scalar, varint
from tests.support.xspace import US, XSpace, host_file, write_run

ISSUES = "SELECT kind, count FROM import_issues"


def two_planes():
    space = XSpace()
    space.plane("/host:CPU").line("main").event("a:Add", 0, 10)
    space.plane("/device:GPU:0", core_count=80, clock_rate=1000).line("Stream #1").event(
        "k", 5, 10, kernel_details="regs:1"
    )
    return space.to_bytes()


def test_a_plane_cut_before_its_names_is_left_out_until_the_file_is_whole(contrail, logdir):
    whole = two_planes()
    cut = whole.index(b"kernel_details")
    host_file(logdir).write_bytes(whole[:cut])
    result = contrail("query", logdir, "SELECT name FROM events", "--format", "json").json()
    assert result["rows"] == [{"name": "a:Add"}]
    (warning,) = result["warnings"]
    assert f"byte {cut}" in warning and "'/device:GPU:0', which is left out" in warning
    host_file(logdir).write_bytes(whole)
    assert contrail.rows(logdir, "SELECT name FROM events") == [("a:Add",), ("k",)]
    assert contrail.rows(logdir, ISSUES) == []


def test_a_plane_cut_after_its_names_is_used(contrail, logdir):
    host_file(logdir).write_bytes(two_planes()[: -len(b"\x22\x05host0") - 2])
    assert contrail.rows(logdir, "SELECT name FROM events") == [("a:Add",), ("k",)]
    assert contrail.rows(logdir, ISSUES) == [("cut_off", 1)]


@pytest.mark.parametrize("after", [b"", scalar(4, "host0")], ids=["at the end", "in the middle"])
def test_an_overrun_deep_inside_is_a_cut_only_if_it_reaches_the_end(contrail, logdir, after):
    line = delimited(4, integer(1, 1)) + b"\x22" + varint(1000) + b"\x08"
    host_file(logdir).write_bytes(two_planes() + delimited(1, scalar(2, "/device:GPU:1") + delimited(3, line)) + after)
    if after:
        assert "damaged: a field declares 1000 bytes, and 1 remain" in contrail("report", logdir, status=1).stderr
    else:
        assert contrail.rows(logdir, ISSUES) == [("cut_off", 1)]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "byte 0: truncated: the file is empty"),
        (two_planes()[:20], "byte 20: truncated: the file ends before the name tables of the plane '/host:CPU'"),
        (gzip.compress(two_planes()), "compressed with gzip"),
        (b"Traceback (most recent call last):\n", "it is text"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (bytes(5000), "starts with zeros"),
        (b"\x83\xaf\x70\xd1\x0d\x88\x4a\x3f" + bytes(56), ".xplane.riegeli"),
        (layouts.jax_gpu().to_bytes().decode(errors="replace").encode(), "text conversion"),
        (two_planes().replace(b"\x12\x09/host", b"\x17\x09/host"), "byte 2: damaged"),
        (delimited(1, integer(1, 7) + delimited(2, integer(1, 3))), "it has no named plane"),
    ],
    ids=["empty", "cut", "gzip", "text", "lfs", "zeros", "riegeli", "mangled", "damaged", "other protobuf"],
)
def test_an_unusable_file_is_named_with_its_cause_and_other_hosts_still_load(contrail, logdir, contents, cause):
    host_file(logdir, "bad").write_bytes(contents)
    failure = contrail("report", logdir, status=1)
    assert "bad.xplane.pb" in failure.stderr and cause in failure.stderr and not failure.stdout
    report = contrail.report(write_run(logdir, layouts.jax_gpu("good")))
    assert report["step_count"] == 5
    assert any("bad" in warning and cause in warning for warning in report["warnings"])


def test_the_profilers_own_errors_are_passed_on_once(contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU").line("idle")
    space.errors += ["no CUPTI", "no CUPTI"]
    space.warnings.append("buffer full")
    assert contrail.rows(write_run(logdir, space), "SELECT kind, count, message FROM import_issues ORDER BY 1") == [
        ("no_events", 1, "The trace has no events: nothing ran while the profiler was on."),
        ("profiler_error", 2, "The profiler reported an error: no CUPTI"),
        ("profiler_warning", 1, "The profiler warned: buffer full"),
    ]


def test_every_repair_is_counted_and_no_event_is_lost(contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    line.event("child", 20, 5).event("parent", 10, 50).event("negative", 70, -5).event("endless", 80, 2**62)
    line.event(b"caf\xe9\0", 90, 1).event(999, 95, 1).event("lost", 2**62, 7)
    write_run(logdir, space)
    assert contrail.rows(logdir, "SELECT name, start_ps, dur_ps, depth FROM events") == [
        ("lost", 0, 0, 0),
        ("parent", 10, 50, 0),
        ("child", 20, 5, 1),
        ("negative", 70, 0, 0),
        ("endless", 80, 0, 0),
        ("caf\ufffd\ufffd", 90, 1, 0),
        ("", 95, 1, 0),
    ]
    assert sorted(contrail.rows(logdir, ISSUES)) == [
        ("bad_text", 1),
        ("bad_time", 3),
        ("missing_name", 1),
        ("unsorted_line", 1),
    ]


def test_a_damaged_program_costs_only_its_names(contrail, logdir):
    space = XSpace()
    space.plane("/host:metadata").metadata("jit_f(3)", **{"Hlo Proto": b"\x0a\x05\x1a\x7f"})
    space.plane("/host:CPU").line("pool").event("dot", 0, 10, hlo_op="dot", program_id=3)
    write_run(logdir, space)
    assert contrail.rows(logdir, "SELECT name, type, self_ps FROM ops") == [("dot", "unknown", 10)]
    assert sorted(contrail.rows(logdir, ISSUES)) == [("bad_hlo", 1), ("missing_hlo", 1)]


def test_a_constant_context_id_links_nothing(contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for index in range(64):
        line.event("send", index * 10, 1, _pt=2, _p=0).event("receive", index * 10 + 5, 1, _ct=2, _c=0)
    assert contrail.rows(write_run(logdir, space), ISSUES) == [("ambiguous_links", 1)]
    assert contrail.value(logdir, "SELECT count(*) FROM links") == 0


def test_a_total_past_64_bits_is_capped_and_says_so(contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    for index in range(40):
        host.line(f"t{index}").event("a:Wait", 0, 2**59 + index).event("a:Wait", 2**59 + 99, 1, correlation_id=index)
    assert contrail.rows(write_run(logdir, space), "SELECT total_ps FROM ops") == [(2**63 - 1,)]
    assert contrail.rows(logdir, "SELECT total_ps FROM event_names") == [(2**63 - 1,)]
    assert contrail.rows(logdir, ISSUES) == [("huge_total", 1)]


@pytest.mark.parametrize("depth", [16384, 16385])
def test_nesting_has_a_limit_that_the_refusal_names(contrail, logdir, depth):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for level in range(depth):
        line.event("f", level, 2 * (depth - level))
    write_run(logdir, space)
    if depth == 16384:
        assert contrail.rows(logdir, "SELECT max(depth), sum(self_ps) FROM events") == [(depth - 1, 2 * depth)]
    else:
        assert "limit is 16384 events deep, and thread 'main'" in contrail("report", logdir, status=1).stderr


def test_a_name_has_a_limit_that_the_refusal_names(contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("x" * (64 << 20), 0, 1)
    assert "limit of one name or event is 64 MiB" in contrail("report", write_run(logdir, space), status=1).stderr


def test_a_gpu_trace_without_its_gpu_gets_no_verdict_and_no_say_among_whole_hosts(contrail, logdir):
    space = layouts.tensorflow_gpu("cut")
    host_file(logdir, "cut").write_bytes(space.to_bytes()[: space.to_bytes().index(b"Stream #14")])
    assert contrail.report(logdir)["bound"] == "unknown"
    text = " ".join(contrail("report", logdir).stdout.split())
    assert "CPU only" not in text and "name tables of the plane '/device:GPU:0', which is left out" in text
    report = contrail.report(write_run(logdir, layouts.tensorflow_gpu("whole")))
    assert report["compute_ps"] == 800 * US
    assert any("step time leaves out" in warning and warning.endswith("cut") for warning in report["warnings"])


def test_a_file_of_another_format_is_refused_when_named_and_a_trace_is_not_overwritten(contrail, logdir):
    for name, words in (("a.kernel_stats.pb", "a result that TensorFlow computed"), ("a.tracetable", "a trace table")):
        (logdir / name).write_bytes(b"\x0a\x00")
        assert words in contrail("report", logdir / name, status=1).stderr
    host_file(logdir).write_bytes(two_planes())
    assert "would overwrite" in contrail("report", logdir, "-o", host_file(logdir), status=2).stderr
    assert host_file(logdir).read_bytes() == two_planes()


def test_rot_in_the_tables_of_an_index_is_noticed_though_its_time_is_unchanged(contrail, logdir):
    write_run(logdir, layouts.jax_gpu())
    expected = contrail.rows(logdir, "SELECT * FROM kernels")
    (index,) = contrail.cache_dir.rglob("base.sqlite")
    written_ns = index.stat().st_mtime_ns
    index.write_bytes(index.read_bytes().replace(b"splitKreduce", b"splitXreduce"))
    os.utime(index, ns=(written_ns, written_ns))
    assert contrail.rows(logdir, "SELECT * FROM kernels") == expected
