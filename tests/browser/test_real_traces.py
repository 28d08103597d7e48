"""Traces from real profilers open, and a slice that SQL finds is where the page draws it."""

from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.browser.timeline import to_ps
from tests.support.paths import FIXTURES

REFUSALS = {
    "old-tpu-demo": "only finished results",
    "xprof-tpu-utf8-mangled": "UTF-8",
    "tfprof-resnet/timeline_cifar10": "no events",
}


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


def test_every_published_run_opens_or_says_why_not(tab, module_contrail, shared_traces):
    server = module_contrail.serve(shared_traces)
    runs = server.get("api/runs").json()["runs"]
    folders = {path.name for path in shared_traces.iterdir() if path.is_dir()}
    assert {run["name"].partition("/")[0] for run in runs} == folders
    tab.expects_failed_requests = True
    tab.visit(server, page="sql")
    refusals = {}
    for run in runs:
        tab.page.evaluate("fragment => location.hash = fragment", urlencode({"run": run["name"]}))
        expect(tab.page).to_have_title(f"Overview · {run['name']} · Contrail")
        tab.page.wait_for_selector(".lead, [role=alert]")
        if tab.alert.count():
            refusals[run["name"].partition("/")[0]] = tab.alert.text_content()
        elif run["format"] != "xspace":  # The tests above draw those.
            tab.page.get_by_role("link", name="Timeline", exact=True).dispatch_event("click")
            tab.page.wait_for_selector(".timeline[aria-busy=false], [role=alert]")
            if tab.alert.count():
                refusals[run["name"]] = tab.alert.text_content()
    assert refusals.keys() == REFUSALS.keys(), refusals
    assert all(words in refusals[name] for name, words in REFUSALS.items()), refusals
