"""The tools overview_page, input_pipeline_analyzer and pod_viewer. tests/peers keeps the goldens true."""

import gzip
import json

import pytest

from tests.support import layouts, step_layouts
from tests.support.data_tables import records, tables
from tests.support.step_tools import GOLDENS, STEP_TOOLS, STEP_TRACES, assert_same_gist, gist, write_trace
from tests.support.xspace import US, XSpace, host_file, write_run


@pytest.fixture(scope="module")
def logdir(tmp_path_factory):
    return tmp_path_factory.mktemp("logdir")


@pytest.fixture(scope="module")
def server(module_contrail, logdir):
    return module_contrail.serve(logdir)


def messages(table):
    return [(row["severity"], row["message"]) for row in records(tables(table)[0])]


@pytest.mark.parametrize("name", STEP_TRACES)
def test_answers_are_xprofs(server, logdir, run, name):
    files = write_trace(logdir, name, run)
    golden = json.loads(gzip.decompress((GOLDENS / f"{name}.json.gz").read_bytes()))
    for tag in STEP_TOOLS:
        assert_same_gist(gist(server.data(run, tag, host="ALL_HOSTS")), golden[tag], files, golden["task_type"])


@pytest.mark.parametrize(
    ("wait_us", "word", "bottleneck"),
    [(2500, "HIGHLY", "host"), (900, "MODERATELY", "both"), (10, "POTENTIALLY", "both")],
)
def test_the_verdict_has_the_words_that_the_frontend_colours(server, logdir, run, wait_us, word, bottleneck):
    write_run(logdir, step_layouts.input_stages(wait_us=wait_us), run=run)
    overview = server.data(run, "overview_page")
    assert word in overview[1]["p"]["input_conclusion"]
    assert overview[3]["p"]["bottleneck"] == bottleneck


def test_a_missing_host_and_a_cut_file_are_diagnosed(server, logdir, run):
    write_run(logdir, *(step_layouts.gpu_classes(name) for name in "abc"), run=run)
    host_file(logdir, "a", run).write_bytes(b"\x0a\x03\xff\xff\xff\x0a\x00")
    cut = host_file(logdir, "b", run)
    cut.write_bytes(cut.read_bytes() + b"\x0a\x7f\x08")
    for found in (messages(server.data(run, tag)[-1]) for tag in STEP_TOOLS[:2]):
        assert [severity for severity, text in found if text.startswith("A host is missing: a:")] == ["ERROR"]
        assert [severity for severity, text in found if text.startswith("b: The file is cut off")] == ["WARNING"]
    pod = server.data(run, "pod_viewer")
    assert pod["diagnostics"]["errors"][0].startswith("A host is missing: a:")
    cores = pod["podStatsSequence"]["podStatsMap"][0]["podStatsPerCore"]
    assert {id: core["hostName"] for id, core in cores.items()} == {"1": "b", "1001": "c"}


def test_a_host_without_a_device_is_left_out_of_the_steps(server, logdir, run):
    write_run(logdir, step_layouts.input_stages("feeder"), step_layouts.gpu_classes("worker"), run=run)
    together, alone = (server.data(run, "overview_page", host=host) for host in ("ALL_HOSTS", "worker"))
    assert together[2]["p"]["host_count"] == "2"
    assert together[1]["p"] | {"summary_nextstep": ""} == alone[1]["p"] | {"summary_nextstep": ""}


def warnings_of(server, run):
    """Of each of STEP_TOOLS."""
    *with_tables, pod = (server.data(run, tag) for tag in STEP_TOOLS)
    return [*([text for _, text in messages(answer[-1])] for answer in with_tables), pod["diagnostics"]["warnings"]]


def unmarked_gpu(hostname):
    space = XSpace(hostname)
    space.plane("/host:CPU")
    layouts.gpu_plane(space, 0).line("Stream #1").event("kernel", 0, US)
    return space


def test_steps_that_not_all_hosts_have_are_missed_aloud(server, logdir, run):
    write_run(logdir, step_layouts.gpu_classes("a", steps=5), step_layouts.gpu_classes("b", steps=1), run=run)
    for found in warnings_of(server, run):
        assert "The steps are only those that all hosts have: 1 of 5." in found


def test_hosts_with_no_step_in_common_are_not_told_to_mark_steps(server, logdir, run):
    """Host a, the shortest, is the reference: b has only its first step, and c only its last."""
    period_ps = 10_000 * US
    hosts = {"a": (2, 3 * period_ps), "b": (4, 0), "c": (4, 4 * period_ps)}
    write_run(logdir, *(step_layouts.gpu_classes(name, *shape) for name, shape in hosts.items()), run=run)
    for found in warnings_of(server, run):
        assert "The steps are only those that all hosts have: 0 of 4." in found
        assert not any("marks no steps" in text for text in found)


def test_hosts_that_the_steps_leave_out_are_named(server, logdir, run):
    write_run(logdir, step_layouts.gpu_classes("a"), unmarked_gpu("b"), step_layouts.input_stages("c"), run=run)
    for found in warnings_of(server, run):
        assert [text.rpartition(": ")[2] for text in found if "leave out" in text] == ["b and 1 more"]


def test_steps_without_device_work_are_not_called_unmarked(server, logdir, run):
    write_run(logdir, step_layouts.input_stages("a"), unmarked_gpu("b"), run=run)
    for found in warnings_of(server, run):
        assert [text.partition(",")[0] for text in found if "The trace marks" in text] == ["The trace marks steps"]


def test_a_host_that_lost_a_gpu_to_a_cut_does_not_skew_the_steps(server, logdir, run):
    write_run(logdir, *(step_layouts.gpu_classes(name) for name in "ab"), run=run)
    cut = host_file(logdir, "b", run)
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size * 9 // 10])
    together, whole, partial = (server.data(run, "overview_page", host=host)[1] for host in ("ALL_HOSTS", "a", "b"))
    assert together["p"] == whole["p"] != partial["p"]
    assert partial["rows"]


def test_a_host_without_a_tpu_does_not_dilute_utilization(server, logdir, run):
    write_run(logdir, step_layouts.input_stages("feeder"), step_layouts.tpu_categories("worker"), run=run)
    summary = server.data(run, "overview_page")[0]["p"]
    assert (summary["mxu_utilization_percent"], summary["hbm_utilization_percent"]) == ("31.2%", "12.5%")


def test_stages_keep_their_times_when_only_the_gpu_shows_copies(server, logdir, run):
    space = layouts.tensorflow_gpu()
    space.planes[0].line("reader").event("Iterator::Map", 0, 70 * US)
    write_run(logdir, space, run=run)
    answer = server.data(run, "input_pipeline_analyzer")
    assert all(step["infeedTimeMs"] > 0 for step in records(tables(answer[1])[0]))
    ops = records(tables(answer[2])[0])
    assert (
        0
        < float(answer[2]["p"]["preprocessing_us"])
        == pytest.approx(sum(op["selfTimeInMs"] * 1000 for op in ops if op["category"] == "Preprocessing"), abs=0.001)
    )


def test_an_empty_trace_says_how_to_mark_steps(server, logdir, run):
    space = XSpace()
    space.plane("/host:CPU")
    write_run(logdir, space, run=run)
    for tag in STEP_TOOLS:
        assert "StepTraceAnnotation" in json.dumps(server.data(run, tag))


def test_hosts_on_offer(server, logdir, run):
    write_run(logdir, *(step_layouts.gpu_classes(name) for name in "ab"), run=run)
    offered = {
        tag: [host["hostname"] for host in server.plugin("hosts", run=run, tag=tag).json()] for tag in STEP_TOOLS
    }
    assert offered == {
        "overview_page": ["ALL_HOSTS"],
        "input_pipeline_analyzer": ["ALL_HOSTS", "a", "b"],
        "pod_viewer": ["ALL_HOSTS"],
    }
