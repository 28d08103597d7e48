"""The views, the merge of hosts, and the four formats."""

import csv
import io
import re
import statistics

import pytest

from tests.support.layouts import LAYOUTS, TF_GPU_KERNELS, jax_gpu, jax_gpu_hosts, tensorflow_gpu
from tests.support.small_traces import cpu_steps
from tests.support.terminal import run_in_terminal
from tests.support.xspace import MS, US, XSpace, host_file, write_run

PARTS = ("input", "compute", "collective", "copy", "output", "host", "wait", "other")
CONTROL_CODES = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def read_csv(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def named_ops(*names):
    """A CPU trace in which later ops take longer."""
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for index, name in enumerate(names):
        line.event(f"{name}:MatMul", index * MS, (index + 1) * US)
    return space


def test_summary_gives_step_time_with_its_spread(contrail, logdir):
    write_run(logdir, cpu_steps(steps=[(1, 10), (2, 14), (3, 30)]))
    summary = contrail.report(logdir)
    assert (summary["run"], summary["hosts"], summary["device_type"]) == ("run", ["host0"], "CPU")
    assert [summary[f"{key}_step_ps"] for key in ("mean", "min", "max")] == [18 * MS, 10 * MS, 30 * MS]
    assert summary["stddev_step_ps"] == round(statistics.stdev([10, 14, 30]) * MS)
    assert summary["top_ops"][0]["name"] == "dense/MatMul"
    lines = contrail("report", logdir).stdout.splitlines()
    assert lines[0] == summary["verdict"]
    assert lines[1] == "Step time: 18.0 ms, deviation 10.6 ms, from 10.0 ms to 30.0 ms, over 3 steps"
    (row,) = read_csv(contrail("report", logdir, "--format=csv"))
    assert (row["run"], row["verdict"], int(row["mean_step_ps"])) == ("run", summary["verdict"], 18 * MS)


@pytest.mark.parametrize(
    ("input_ms", "bound"), [(200, "input"), (199, "moderately_input"), (50, "moderately_input"), (49, "compute")]
)
def test_the_verdict_follows_the_share_of_input(contrail, logdir, input_ms, bound):
    summary = contrail.report(write_run(logdir, cpu_steps(steps=[(1, 1000)], input_ms=input_ms)))
    assert (summary["bound"], summary["input_ps"]) == (bound, input_ms * MS)
    assert ("input-bound" in summary["verdict"]) == (bound != "compute")


@pytest.mark.parametrize(("work_ms", "bound"), [(970, "potentially_input"), (971, "compute")])
def test_unrecorded_time_may_be_input(contrail, logdir, work_ms, bound):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("train", 0, 1000 * MS, _r=1).event("a:MatMul", 0, work_ms * MS)
    assert contrail.report(write_run(logdir, space))["bound"] == bound


def test_one_starved_host_is_named(contrail, logdir):
    write_run(logdir, *(cpu_steps(f"fed{index}") for index in range(20)), cpu_steps("starved", input_ms=5))
    summary = contrail.report(logdir)
    assert summary["input_pct"] == pytest.approx(50 / 21)
    assert "host starved is input-bound (50.0%)" in summary["verdict"]


def test_a_large_share_of_collectives_is_named(contrail, logdir):
    summary = contrail.report(write_run(logdir, jax_gpu(delay_ps=5 * MS)))
    assert summary["bound"] == "communication"
    assert "collectives" in contrail.report(write_run(logdir, jax_gpu()))["verdict"]


def test_hosts_are_lined_up_by_step_number_and_the_slowest_counts(contrail, logdir):
    write_run(logdir, cpu_steps("a", [(1, 90), (2, 10), (3, 40)]), cpu_steps("b", [(2, 20), (3, 30), (4, 90)]))
    summary = contrail.report(logdir)
    assert [summary[key] for key in ("step_count", "min_step_ps", "max_step_ps")] == [2, 20 * MS, 40 * MS]
    assert summary["warnings"] == ["step time covers only the steps that all hosts have: 2 of 3"]


@pytest.mark.parametrize("number", [None, 5], ids=["unnumbered", "repeated"])
def test_without_distinct_numbers_hosts_are_lined_up_by_overlap(contrail, logdir, number):
    early = cpu_steps("a", [(number, ms) for ms in (50, 50, 10, 22)])
    late = cpu_steps("b", [(number, ms) for ms in (11, 20, 70)], start_ms=100)
    summary = contrail.report(write_run(logdir, early, late))
    assert [summary[key] for key in ("step_count", "min_step_ps", "max_step_ps")] == [2, 11 * MS, 22 * MS]


def test_a_host_without_a_device_is_left_out_of_step_time(contrail, logdir):
    alone = contrail.report(write_run(logdir, jax_gpu("worker")))
    summary = contrail.report(write_run(logdir, cpu_steps("coordinator", [(100, 500)])))
    assert summary["hosts"] == ["coordinator", "worker"]
    assert (summary["step_count"], summary["mean_step_ps"]) == (5, alone["mean_step_ps"])


def test_without_steps_summary_gives_busy_and_idle_time_and_advice(contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("a:MatMul", 0, 1 * MS).event("b:MatMul", 8 * MS, 2 * MS)
    summary = contrail.report(write_run(logdir, space))
    assert [summary[key] for key in ("step_count", "mean_step_ps", "busy_ps", "idle_ps")] == [0, None, 3 * MS, 7 * MS]
    assert "No steps" in summary["verdict"] and "busy for 30.0% of the whole trace" in summary["verdict"]
    assert "StepTraceAnnotation" in contrail("report", logdir).stdout


@pytest.mark.parametrize("layout", LAYOUTS)
def test_summary_fits_one_screen_however_many_warnings(contrail, logdir, layout):
    write_run(logdir, *LAYOUTS[layout]())
    for index in range(30):
        host_file(logdir, f"broken{index}" * 8).write_bytes(b"\xff" * 50)
    result = contrail("report", logdir)
    lines = result.stdout.splitlines()
    assert len(lines) < 24 and max(map(len, lines)) <= 100
    assert "is missing" in result.stdout and "is missing" in result.stderr
    assert sum(contrail.report(logdir)[f"{part}_pct"] for part in PARTS) == pytest.approx(100)
    assert run_in_terminal(contrail, "report", logdir, columns=100).count("\n") < 24


def test_an_issue_that_hosts_share_is_one_warning(contrail, logdir):
    spaces = [cpu_steps(f"host{index}") for index in range(10)]
    for space in spaces:
        space.errors.append("CUPTI is missing")
    (warning,) = contrail.report(write_run(logdir, *spaces))["warnings"]
    assert warning.startswith("host0, host1, host2 and 7 more: ") and "CUPTI is missing" in warning
    assert contrail.value(logdir, "SELECT count(*) FROM import_issues") == 10


def test_ops_add_up_over_hosts(contrail, logdir):
    write_run(logdir, cpu_steps("a", input_ms=1), cpu_steps("b", [(1, 20)], input_ms=2))
    keys = ("name", "occurrences", "self_ps", "share_pct", "avg_ps")
    assert [tuple(row[key] for key in keys) for row in contrail.report(logdir, "ops")["rows"]] == [
        ("dense/MatMul", 3, 36 * MS, 90, 12 * MS),
        ("IteratorGetNext", 3, 4 * MS, 10, round(4 * MS / 3)),
    ]
    assert contrail.report(logdir, "ops", "--hosts", "b")["rows"][0]["self_ps"] == 18 * MS
    assert contrail.report(logdir, "ops", "--hosts", "b,a,b") == contrail.report(logdir, "ops")


def test_kernels_add_up_over_hosts(contrail, logdir):
    rows = contrail.report(write_run(logdir, tensorflow_gpu("a", 2), tensorflow_gpu("b", 3)), "kernels")["rows"]
    expected = sorted((-5 * dur_ps, kernel, 5, dur_ps) for _, kernel, dur_ps in TF_GPU_KERNELS)
    assert [(-row["total_ps"], row["name"], row["occurrences"], row["avg_ps"]) for row in rows] == expected
    assert sum(row["share_pct"] for row in rows) == pytest.approx(100)
    assert "host" not in rows[0]


def test_totals_over_hosts_may_pass_two_to_the_63(contrail, logdir):
    for index in range(20):
        space = XSpace(f"host{index}")
        space.plane("/host:CPU").line("main").event("long:MatMul", 0, 2**59)
        write_run(logdir, space)
    (row,) = contrail.report(logdir, "ops")["rows"]
    assert (row["total_ps"], row["avg_ps"], row["share_pct"]) == (20 * 2**59, 2**59, 100)


@pytest.mark.parametrize(
    ("steps", "numbers"), [("101:102", [101, 102]), ("103:", [103, 104]), (":100", [100]), ("102", [102])]
)
def test_steps_narrow_every_view(contrail, logdir, steps, numbers):
    write_run(logdir, *jax_gpu_hosts(2))
    rows = contrail.report(logdir, "steps", "--steps", steps)["rows"]
    assert [(row["step_num"], row["host"]) for row in rows] == [(n, f"worker{h}") for h in range(2) for n in numbers]
    assert {row["occurrences"] for row in contrail.report(logdir, "kernels", "--steps", steps)["rows"]} == {len(rows)}
    assert contrail.report(logdir, "summary", "--steps", steps)["step_count"] == len(numbers)


def test_only_people_get_a_capped_table(contrail, logdir):
    write_run(logdir, named_ops(*(f"op{index}" for index in range(40))))
    text = contrail("report", logdir, "--view=ops").stdout
    assert (text.count("MatMul"), text.splitlines()[-1]) == (25, "15 more rows; --top 0 shows all.")
    assert contrail("report", logdir, "--view=ops", "--top=0").stdout.count("MatMul") == 40
    assert len(contrail.report(logdir, "ops")["rows"]) == 40
    assert len(read_csv(contrail("report", logdir, "--view=ops", "--format=csv"))) == 40
    assert [row["name"] for row in contrail.report(logdir, "ops", "--top=2")["rows"]] == ["op39", "op38"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--view=steps"], "StepTraceAnnotation"),
        (["--view=kernels"], "device_tracer_level"),
        (["--view=ops"], "block_until_ready"),
        (["--view=ops", "--steps=5:6"], "--steps"),
    ],
)
def test_an_empty_table_says_why(contrail, logdir, flags, words):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("sleep", 0, MS)
    write_run(logdir, space)
    assert words in contrail("report", logdir, *flags).stdout
    assert words in contrail("report", logdir, *flags, "--format=csv").stderr
    answer = contrail("report", logdir, *flags, "--format=json").json()
    assert answer["rows"] == [] and words in answer["warnings"][0]


def test_all_runs_passes_over_one_that_cannot_be_read(contrail, logdir):
    write_run(logdir, cpu_steps(), run="2024_01_01_00_00_00")
    write_run(logdir, cpu_steps(steps=[(1, 30)]), run="2024_01_02_00_00_00")
    host_file(logdir, run="broken").write_bytes(b"\xff" * 50)
    result = contrail("report", logdir, "--all_runs", "--format=json")
    assert [summary["mean_step_ps"] for summary in result.json()] == [30 * MS, 10 * MS]
    assert "run broken is left out" in result.stderr
    rows = read_csv(contrail("report", logdir, "--all_runs", "--view=steps", "--format=csv"))
    assert [(row["run"][:10], row["step_num"]) for row in rows] == [
        ("2024_01_02", "1"),
        ("2024_01_01", "1"),
        ("2024_01_01", "2"),
    ]


def test_text_and_markdown_scale_and_align(contrail, logdir):
    write_run(logdir, cpu_steps(steps=[(9, 1500), (10, 2)], input_ms=1))
    assert contrail("report", logdir, "--view=steps").stdout.splitlines()[2:] == [
        "step_num      dur    input     host  name",
        "       9   1.50 s  1.00 ms   1.50 s  train 9",
        "      10  2.00 ms  1.00 ms  1.00 ms  train 10",
    ]
    assert contrail("report", logdir, "--view=steps", "--format=md").stdout.splitlines()[2:5] == [
        "| step_num | dur | input | host | name |",
        "|---:|---:|---:|---:|---|",
        "| 9 | 1.50 s | 1.00 ms | 1.50 s | train 9 |",
    ]


def test_long_names_are_cut_only_for_a_terminal(contrail, logdir):
    name = "start/" + "layer/" * 50 + "end"
    write_run(logdir, named_ops(name))
    assert name in contrail("report", logdir, "--view=ops").stdout
    row = run_in_terminal(contrail, "report", logdir, "--view=ops", columns=90).splitlines()[-1]
    assert len(row) == 90 and re.search(r"start/.*\.\.\..*/end$", row)


HOSTILE = {
    '=HYPERLINK("x"),1': ('=HYPERLINK("x"),1', '\'=HYPERLINK("x"),1', '=HYPERLINK("x"),1'),
    "+1": ("+1", "'+1", "+1"),
    "-1": ("-1", "'-1", "-1"),
    "@x": ("@x", "'@x", "@x"),
    "\x1b[2J\r\x07": (r"\x1b[2J\x0d\x07", r"\x1b[2J\x0d\x07", r"\x1b\[2J\x0d\x07"),
    "\x9b31m\u202e": (r"\u009b31m\u202e",) * 3,
    "two\nlines": (r"two\x0alines", "two\nlines", r"two\x0alines"),
    "a|b`*_\\": ("a|b`*_\\", "a|b`*_\\", r"a\|b\`\*\_\\"),
    "<img src=x>&[a](b)": ("<img src=x>&[a](b)", "<img src=x>&[a](b)", r"&lt;img src=x&gt;&amp;\[a\](b)"),
    b"bad\xff": ("bad\ufffd",) * 3,
}


@pytest.mark.parametrize("name", HOSTILE, ids=ascii)
def test_a_hostile_name_stays_text_in_every_format(contrail, logdir, name):
    space = XSpace()
    space.plane("/host:CPU").line("main").event(name, 0, MS)
    write_run(logdir, space)
    query = ("query", logdir, "SELECT name, -1 AS number FROM events")
    results = {form: contrail(*query, "--format", form) for form in ("text", "csv", "md", "json")}
    as_text, as_csv, as_markdown = HOSTILE[name]
    assert results["text"].stdout.splitlines()[1].removesuffix("-1").rstrip() == as_text
    assert read_csv(results["csv"]) == [{"name": as_csv, "number": "-1"}]
    assert results["md"].stdout.splitlines()[2] == f"| {as_markdown} | -1 |"
    assert results["json"].json()["rows"][0]["name"] == (as_text if isinstance(name, bytes) else name)
    assert not any(CONTROL_CODES.search(result.stdout) for result in results.values())


@pytest.mark.parametrize("form", ["text", "csv", "md", "json"])
def test_hostile_runs_hosts_and_warnings_stay_text(contrail, logdir, form):
    name = "\x1b]0;x\x07\x9b<b>"
    space = cpu_steps(name)
    space.errors.append(name)
    write_run(logdir, space, cpu_steps(), run=name)
    for command in (["runs"], ["index"], ["report"], ["report", "--view=steps"], ["report", "--run=absent"]):
        result = contrail(*command, logdir, "--format", form, status=None)
        assert "x1b" in result.stdout + result.stderr or "u001b" in result.stdout
        assert not CONTROL_CODES.search(result.stdout + result.stderr)
        assert form != "md" or "<b>" not in result.stdout
