"""A link from a table or a chart ends on the timeline at the very thing that it names."""

import pytest
from playwright.sync_api import expect

from tests.browser.pages import fields_of
from tests.support.layouts import gpu_plane
from tests.support.small_traces import cpu_steps
from tests.support.xspace import US, XSpace, write_run

UNIX_NS = 1_750_000_000 * 10**9


def launches():
    """One kernel: in two shapes without an op, and with one."""
    space = XSpace()
    stream = gpu_plane(space).line("Stream #1", 1)
    stream.event("kernel", 0, US, kernel_details="regs:8 grid:1,1,1")
    stream.event("kernel", 10 * US, 2 * US, kernel_details="regs:8 grid:2,1,1")
    stream.event("kernel", 20 * US, 3 * US, kernel_details="regs:8 grid:2,1,1", tf_op="dense/MatMul:MatMul")
    return space


def unnumbered_hosts():
    """h4, which the timeline does not load at first, has the earliest clock, a step more, and the slowest step."""
    late = [cpu_steps(f"h{index}", [(None, 10)] * 2, start_ms=10) for index in range(4)]
    early = cpu_steps("h4", [(None, 10), (None, 10), (None, 30)])
    return [space.captured_at(UNIX_NS + 10**6, UNIX_NS + 10**8) for space in late] + [
        early.captured_at(UNIX_NS, UNIX_NS + 10**8)
    ]


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    write_run(logs, launches(), run="launches")
    write_run(logs, *unnumbered_hosts(), run="hosts")
    write_run(logs, cpu_steps(steps=[(1, 10)], input_ms=10), run="only_input")
    return module_contrail.serve(logs)


def test_each_row_of_a_kernel_leads_to_its_own_launch(tab, server):
    tab.open(server, run="launches", page="kernels")
    for row, duration in enumerate(("3 µs", "2 µs", "1 µs")):
        tab.rows.nth(row).locator("a").click()
        expect(tab.page.get_by_role("table", name="Slice", exact=True)).to_contain_text(f"Duration{duration}")
        tab.page.go_back()


def test_an_op_that_took_no_time_has_no_link(tab, server):
    for page, rows in (("ops", tab.rows), ("overview", tab.page.locator(".top-ops tbody tr"))):
        tab.open(server, run="only_input", page=page)
        expect(rows).to_contain_text(["IteratorGetNext", "dense/MatMul"])
        assert [row.locator("a").count() for row in rows.all()] == [1, 0]


def test_the_bars_are_the_summarys_steps_and_lead_to_them_on_any_clock(tab, server):
    tab.open(server, run="hosts")
    assert (tab.figure("Steps"), tab.figure("Fastest"), tab.figure("Slowest")) == ("2", "10 ms", "30 ms")
    bars = tab.chart.locator("a")
    expect(bars).to_have_count(2)
    bars.last.hover()
    expect(tab.tooltip).to_contain_text("30 msHosth4")
    bars.last.click()
    # The step runs from 20 to 50 ms on h4, and the axis is the clock of h0, which started 1 ms later.
    tab.wait_for_field("start_ms", "16")
    assert fields_of(tab.page.url) == {"run": "hosts", "page": "timeline", "start_ms": "16", "end_ms": "52"}
