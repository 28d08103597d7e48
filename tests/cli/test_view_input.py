"""`report --view input`, and the SQL table `input_ops`."""

from tests.support import layouts, step_layouts
from tests.support.xspace import US, XSpace, write_run


def test_each_op_has_its_category_and_self_time(contrail, logdir):
    write_run(logdir, step_layouts.input_stages("a", steps=2), step_layouts.input_stages("b", steps=1))
    rows = contrail.report(logdir, "input")["rows"]
    assert {row["name"]: (row["category"], row["self_ps"] / 3 / US) for row in rows if "stage" not in row["name"]} == {
        "Iterator::Batch": ("preprocessing", 250),
        "Iterator::Batch::TextLine": ("read_on_demand", 150),
        "Iterator::Prefetch::ParallelMapV2": ("preprocessing", 490),
        "Iterator::Prefetch::ParallelMapV2::TFRecord": ("read_in_advance", 310),
        "MemcpyHToD": ("enqueue", 333),
    }
    assert [row["self_ps"] for row in rows] == sorted((row["self_ps"] for row in rows), reverse=True)
    assert round(sum(row["share_pct"] for row in rows), 6) == 100


def test_it_leads_with_the_summarys_share_and_the_host_that_waits_most(contrail, logdir):
    write_run(logdir, step_layouts.input_stages("a"), step_layouts.input_stages("b", wait_us=2000))
    lead = contrail("report", logdir, "--view", "input").stdout.splitlines()[0]
    assert lead.startswith(f"Input takes {contrail.report(logdir)['input_pct']:.1f}% of step time")
    assert "Host b waits most" in lead


def test_steps_narrow_it(contrail, logdir):
    write_run(logdir, step_layouts.input_stages())
    rows = contrail.report(logdir, "input", "--steps", "1:2")["rows"]
    assert {row["name"]: row["occurrences"] for row in rows}["Iterator::Batch"] == 2


def test_an_empty_table_says_why(contrail, logdir):
    space = XSpace()
    layouts.gpu_plane(space).line("Stream #1").event("sgemm", 0, US)
    write_run(logdir, space)
    text = contrail("report", logdir, "--view", "input").stdout
    assert "no steps" in text
    assert "no ops of tf.data, Grain or PyTorch's DataLoader" in text


def test_an_empty_range_does_not_deny_the_pipeline(contrail, logdir):
    write_run(logdir, step_layouts.input_stages())
    text = contrail("report", logdir, "--view", "input", "--steps", "500").stdout
    assert "No op of the input pipeline falls in the steps" in text
    assert "no ops of tf.data" not in text


def test_a_tpu_is_not_given_another_hosts_gpu_model(contrail, logdir):
    write_run(logdir, step_layouts.gpu_classes("a"), step_layouts.tpu_categories("b"))
    assert "Run run: 2 hosts, 3 x TPU v5\n" in contrail("report", logdir, "--view", "input").stdout
