"""Traces from real profilers open, and a slice that SQL finds is where the page draws it."""

import pytest
from playwright.sync_api import expect

from tests.browser.timeline import to_ps
from tests.support.paths import FIXTURES


def check_longest_slice(timeline, contrail, path, condition):
    (longest,) = contrail.query(
        path, f"SELECT * FROM events WHERE derived = 0 AND depth = 0 AND {condition} ORDER BY dur_ps DESC LIMIT 1"
    )
    start_us, dur_us = longest["start_ps"] / 1e6, longest["dur_ps"] / 1e6
    timeline.open(contrail.serve(path), (start_us, start_us + dur_us))
    timeline.page.get_by_role("button", name="Collapse all").click()
    timeline.processes.get_by_text(longest["process"], exact=True).click()
    timeline.wait_until_loaded()
    timeline.click(longest["thread"], start_us + dur_us / 2)

    facts = timeline.facts()
    times = [to_ps(facts[key]) for key in ("Start", "Duration", "Self time")]
    assert times == [longest[key] for key in ("start_ps", "dur_ps", "self_ps")]
    assert (facts["Track"], facts["Host"]) == (longest["thread"], longest["host"])


def test_jax_on_a_cpu(timeline, contrail):
    check_longest_slice(timeline, contrail, FIXTURES / "jax_cpu", "thread LIKE 'python%'")


@pytest.mark.parametrize(
    ("folder", "condition"),
    [("tf24-gpu-steps-b128", "kind = 'kernel'"), ("xprof-tpu-v6e-inference", "thread = 'XLA Modules'")],
)
def test_published_device_traces(timeline, contrail, shared_traces, folder, condition):
    check_longest_slice(timeline, contrail, shared_traces / folder, condition)


def test_a_failed_capture_warns(timeline, contrail, shared_traces):
    timeline.open(contrail.serve(shared_traces / "tf28-windows-cupti-error"))
    expect(timeline.warnings).to_contain_text("CUPTI", ignore_case=True)
