"""Real traces that others published, against the results that TensorFlow and TraceLens computed from them."""

import csv
from collections import Counter
from statistics import mean

import pytest

from tests.support.wire import Message

# The events of each host, and the kind of device.
READABLE = {
    "jax-mi300x-conv": ([6024], "GPU"),
    "jax010-tpu-v6e-pallas": ([4208], "TPU"),
    "jax08-mi300x-conv-8gpu": ([3650], "GPU"),
    "jax08-mi300x-gemm": ([3782], "GPU"),
    "tf23-t4": ([2799], "GPU"),
    "tf24-gpu-steps-b128": ([13115], "GPU"),
    "tf24-gpu-steps-b8": ([11682], "GPU"),
    "tf28-windows-cupti-error": ([261], "GPU"),
    "xprof-gpu-multiworker": ([23128, 23128], "GPU"),
    "xprof-tpu-v6e-inference": ([26723], "TPU"),
}
# Other formats: for each run, newest first, its hosts, its format and each host's slices and instants (None: some).
OTHERS = {
    "localtrace-2019": [("local", "trace_proto", [331])],
    "pt-2rank": [("sampled_rank-0,sampled_rank-1", "kineto", [4811, 4676])],
    "pt-h100-qwen": [("Qwen_Qwen1.5-0.5B-Chat__1016005", "kineto", [14532])],
    "pt-resnet50-2021": [("worker0", "kineto", [52888])] * 2,
    "pt-v100-ns": [("rank-0.Apr_03_18_51_38", "kineto", [45422])],
    "tf1-timeline-gpu": [
        (f"timeline_{name}", "chrome", None)
        for name in ("03_merged_5_runs", "02_step_2", "02_step_1", "02_step_0", "01")
    ],
    "tf22-8gpu-missing-metadata": [("ip-172-31-19-241", "chrome", [256])],
    "tf22-8gpu-tracejson": [("ip-172-31-19-241", "chrome", [1663])],
    "tf22-cpu-noxplane": [("8c859046be41.ant.amazon.com", "chrome", [798])],
    "tfprof-resnet": [
        ("profile_100", "tfprof", None),
        ("timeline-1300001", "chrome", None),
        ("timeline_cifar10", "chrome", [0]),
    ],
}
FINISHED = "old-tpu-demo"
MANGLED = "xprof-tpu-utf8-mangled"
KERNEL_RUNS = {"tf23-t4": 735, "tf24-gpu-steps-b8": 2059, "tf24-gpu-steps-b128": 2269}


def tensorflow_result(folder, tool):
    return Message(next(folder.rglob(f"*.{tool}.pb")).read_bytes())


def op_name(tensorflows):
    """TensorFlow 2.3 and 2.4 leave the type on an op whose name has a hyphen."""
    return tensorflows.partition(":")[0] if "-" in tensorflows else tensorflows


def test_every_folder_is_tested(shared_traces):
    assert {path.name for path in shared_traces.iterdir() if path.is_dir()} == {*READABLE, *OTHERS, FINISHED, MANGLED}


@pytest.mark.parametrize("name", OTHERS)
def test_every_run_of_another_format_opens(contrail, shared_traces, name):
    folder = shared_traces / name
    runs = contrail("runs", folder, "--format=json").json()["rows"]
    assert [(run["hosts"], run["formats"]) for run in runs] == [expected[:2] for expected in OTHERS[name]]
    for run, (_, expected_format, counts) in zip(runs, OTHERS[name], strict=True):
        hosts = contrail.query(folder, "SELECT format, event_count FROM hosts", "--run", run["run"])
        assert {host["format"] for host in hosts} == {expected_format}
        assert [host["event_count"] for host in hosts] == counts if counts else hosts[0]["event_count"] > 0
    assert contrail.report(folder)["run"] == runs[0]["run"]


def test_finished_results_are_served_and_the_terminal_says_so(contrail, shared_traces):
    folder = shared_traces / FINISHED
    message = contrail("report", folder, status=1).stderr
    assert "has no trace" in message and "--xprof_ui" in message and "tensorflow_stats.pb" in message
    server = contrail.serve(folder)
    assert server.plugin("run_tools", run="Cloud-TPU").json() == [
        "overview_page",
        "input_pipeline_analyzer",
        "pod_viewer",
    ]
    saved = next(folder.rglob("*.pod_viewer.json")).read_bytes()
    assert server.plugin("data", run="Cloud-TPU", tag="pod_viewer", host="10.240.1.50").body == saved


@pytest.mark.parametrize("name", READABLE)
def test_every_event_is_kept(contrail, shared_traces, name):
    folder, (counts, device) = shared_traces / name, READABLE[name]
    hosts = contrail.query(folder, "SELECT event_count, device_type FROM hosts")
    assert [host["event_count"] for host in hosts] == counts
    assert all(host["device_type"].startswith(device) for host in hosts)
    rows = contrail.rows(folder, "SELECT count(*), min(self_ps) >= 0 FROM events WHERE derived = 0 GROUP BY host")
    assert rows == [(count, 1) for count in counts]


@pytest.mark.parametrize("name", READABLE)
def test_every_view_has_rows_or_says_why_not(contrail, shared_traces, name):
    assert contrail("report", shared_traces / name).stdout
    assert contrail.report(shared_traces / name, "ops")["rows"]
    for view in ("steps", "kernels"):
        report = contrail.report(shared_traces / name, view)
        assert report["rows"] or any(view[:-1] in warning.lower() for warning in report["warnings"])


def test_a_file_that_went_through_a_text_conversion_is_named_as_such(contrail, shared_traces):
    message = contrail("report", shared_traces / MANGLED, status=1).stderr
    assert "tpu_inference_2.xplane.pb" in message
    assert "UTF-8" in message


def test_a_failed_capture_shows_the_profilers_own_error(contrail, shared_traces):
    folder = shared_traces / "tf28-windows-cupti-error"
    errors = Message(next(folder.rglob("*.xplane.pb")).read_bytes()).blobs(2)
    assert errors
    warnings = contrail.report(folder, "ops")["warnings"]
    assert all(any(error.decode().strip() in warning for warning in warnings) for error in errors)


@pytest.mark.parametrize("name", KERNEL_RUNS)
def test_kernels_equal_tensorflows(contrail, shared_traces, name):
    runs, total_ps = Counter(), Counter()
    for report in tensorflow_result(shared_traces / name, "kernel_stats").messages(1):
        key = report.text(1), op_name(report.text(12))
        runs[key] += report.integer(13)
        total_ps[key] += report.integer(7) * 1000
    assert runs.total() == KERNEL_RUNS[name]
    sql = "SELECT name, coalesce(op_name, ''), sum(occurrences), sum(total_ps) FROM kernels GROUP BY 1, 2"
    ours = {(kernel, op): rest for kernel, op, *rest in contrail.rows(shared_traces / name, sql)}
    assert ours == {key: [runs[key], total_ps[key]] for key in runs}


@pytest.mark.parametrize("name", KERNEL_RUNS)
def test_gpu_ops_of_old_tensorflow_equal_its_own(contrail, shared_traces, name):
    """These files name a kernel's op in the stat `level 0`."""
    records = tensorflow_result(shared_traces / name, "tensorflow_stats").message(5).messages(1)
    theirs = {op_name(record.text(4)): record.double(8) for record in records if record.text(2) == "Device"}
    assert len(theirs) > 20
    sql = "SELECT name, sum(self_ps) / 1e6 FROM ops WHERE side = 'device' GROUP BY name"
    ours = dict(contrail.rows(shared_traces / name, sql))
    assert {op: ours.get(op) for op in theirs} == pytest.approx(theirs)


@pytest.mark.parametrize(("name", "stated_ms"), [("tf24-gpu-steps-b8", 3.10), ("tf24-gpu-steps-b128", 4.59)])
def test_mean_step_time_is_within_3_percent_of_tensorflows(contrail, shared_traces, name, stated_ms):
    analysis = tensorflow_result(shared_traces / name, "input_pipeline")
    their_mean_ms = analysis.message(2).double(1)
    assert round(their_mean_ms, 2) == stated_ms
    steps_ms = [dur_ps / 1e9 for (dur_ps,) in contrail.rows(shared_traces / name, "SELECT dur_ps FROM steps")]
    assert len(steps_ms) == len(analysis.blobs(4))
    assert mean(steps_ms) == pytest.approx(their_mean_ms, rel=0.03)


def test_gpu_busy_time_equals_tracelenss(contrail, shared_traces):
    folder = shared_traces / "jax-mi300x-conv"
    with (folder / "expected-tracelens" / "gpu_timeline.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["type"] == "busy_time"]
    theirs = {f"/device:GPU:{int(row['gpu_pid']) - 1}": float(row["time ms"]) for row in rows}
    assert len(theirs) == 2

    busy_ps, reached_ps = Counter(), Counter()
    sql = "SELECT process, start_ps, start_ps + dur_ps FROM events WHERE side = 'device' AND kind IN ('kernel', 'copy')"
    for gpu, start_ps, end_ps in sorted(contrail.rows(folder, sql)):
        busy_ps[gpu] += max(0, end_ps - max(start_ps, reached_ps[gpu]))
        reached_ps[gpu] = max(reached_ps[gpu], end_ps)
    assert {gpu: time_ps / 1e9 for gpu, time_ps in busy_ps.items()} == pytest.approx(theirs)


def test_a_garbage_register_count_does_not_cost_the_kernel(contrail, shared_traces):
    report = contrail.report(shared_traces / "jax-mi300x-conv", "kernels", "--top", 0)
    assert report["rows"]
    assert "2191500840" not in str(report["rows"])
