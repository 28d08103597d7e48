"""Choosing what to look at, and moving about in it."""

import re
from functools import partial

import pytest
from playwright.sync_api import expect

from tests.browser.timeline import WHITE, to_int
from tests.support.layouts import jax_gpu_hosts
from tests.support.xspace import NS, US, XSpace, run_dir, write_run


def one_thread(thread="main"):
    """Ten milliseconds, with `middle` from 4000 to 5000 us."""
    space = XSpace()
    space.plane("/host:CPU").line(thread).event("all", 0, 10_000 * US).event("middle", 4000 * US, 1000 * US)
    return space


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    return module_contrail.serve(write_run(tmp_path_factory.mktemp("logdir"), one_thread()))


def test_the_newest_run_opens_and_another_can_be_picked(timeline, contrail, logdir):
    write_run(logdir, one_thread("of the newer"), run="a/2025_06_15_10_00_00")
    write_run(logdir, one_thread("of the older"), run="b/2025_06_14_10_00_00")
    run_dir(logdir, "without_a_trace/2025_06_16_10_00_00")
    timeline.open(contrail.serve(logdir))
    expect(timeline.tracks).to_have_text(["of the newer"])

    timeline.page.get_by_label("Run", exact=True).select_option("b/2025_06_14_10_00_00")
    expect(timeline.tracks).to_have_text(["of the older"])
    assert timeline.fields["run"] == ["b/2025_06_14_10_00_00"]

    timeline.page.go_back()
    expect(timeline.tracks).to_have_text(["of the newer"])


def test_hosts_can_be_picked_and_their_devices_come_first(timeline, contrail, logdir):
    timeline.open(contrail.serve(write_run(logdir, *jax_gpu_hosts(2))), host="worker1")
    timeline.button("Collapse all").click()
    expect(timeline.processes).to_have_text(["/device:GPU:0", "/host:CPU"])

    timeline.page.get_by_label("Hosts", exact=True).click()
    timeline.page.get_by_role("checkbox", name="worker0").check()
    timeline.press("Escape")
    expect(timeline.hosts.first).to_have_text("worker0")
    timeline.wait_until_loaded()
    timeline.button("Collapse all").click()
    expect(timeline.hosts).to_have_text(["worker0", "worker1"])
    expect(timeline.processes).to_have_text(["/device:GPU:0", "/host:CPU"] * 2)


def test_a_host_is_loaded_when_it_is_opened_and_lies_on_the_shared_axis(timeline, contrail, logdir):
    for index in range(6):
        space, origin_ns = XSpace(f"h{index}"), 1_750_000_000 * 10**9 + index * 100_000
        space.plane("/host:CPU").line(f"main {index}").event("work", 0, 50 * US)
        write_run(logdir, space.captured_at(origin_ns, origin_ns + 50_000))
    timeline.open(contrail.serve(logdir), (200, 300))
    assert {request["host"] for request in timeline.requests("tracks")} == {"h0", "h1", "h2", "h3"}

    timeline.hosts.get_by_text("h5").click()
    expect(timeline.tracks.last).to_have_text("main 5")
    assert [request["host"] for request in timeline.requests("tracks")[4:]] == ["h5"]
    timeline.search.fill("work")
    expect(timeline.matches).to_have_text("6 slices")
    timeline.search.press("Enter")
    expect(timeline.matches).to_have_text("3 of 6")
    timeline.search.press("Enter")
    timeline.search.press("Enter")
    expect(timeline.matches).to_have_text("5 of 6")
    facts = timeline.facts()
    offset_ps = contrail.value(logdir, "SELECT clock_offset_ps FROM hosts WHERE host = 'h4'")
    assert (facts["Track"], facts["Start"], offset_ps) == ("main 4", "400 µs", 400 * US)
    expect(timeline.tracks.get_by_text("main 4")).to_be_in_viewport()


def test_threads_and_processes_fold_and_unfold(timeline, server):
    timeline.open(server, (2000, 6000))
    middle = timeline.point("main", 4500, row=1)
    assert timeline.color_at(*middle) != WHITE
    timeline.button("Rows of main").click()
    timeline.wait_until(lambda: timeline.color_at(*middle) == WHITE)
    timeline.processes.click()
    expect(timeline.tracks).to_have_count(0)
    timeline.press("Enter")
    expect(timeline.tracks).to_have_text(["main"])


def test_the_wheel_zooms_about_the_pointer(timeline, server):
    timeline.open(server, (2000, 6000))
    timeline.hover("main", 3000)
    start, end = timeline.window_after(lambda: timeline.page.mouse.wheel(0, -200))
    assert end - start < 3000
    assert (3000 - start) / (end - start) == pytest.approx(0.25, abs=0.005)


def test_a_drag_carries_the_trace_along_and_selects_nothing(timeline, server):
    timeline.open(server, (2000, 6000))
    timeline.drag(timeline.point("main", 4500, row=1), timeline.point("main", 3500, row=1))
    timeline.wait_until(lambda: timeline.window == pytest.approx((3000, 7000), abs=10))
    expect(timeline.details).to_have_count(0)


def test_two_fingers_zoom(timeline, server):
    timeline.open(server, (2000, 6000))
    session = timeline.page.context.new_cdp_session(timeline.page)
    for kind, times in (("touchStart", (3500, 4500)), ("touchMove", (3000, 5000)), ("touchEnd", ())):
        points = [dict(zip("xy", timeline.point("main", time), strict=True)) for time in times]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    timeline.wait_until(lambda: timeline.window == pytest.approx((3000, 5000), abs=20))


def test_keys_zoom_and_pan_and_go_on_while_held(timeline, server):
    timeline.open(server, (4000, 5000))
    for key, moves in {"w": [1, -1], "s": [-1, 1], "a": [-1, -1], "d": [1, 1]}.items():
        before, after = timeline.window, timeline.window_after(partial(timeline.press, key))
        assert [(new > old) - (new < old) for old, new in zip(before, after, strict=True)] == moves, key
    timeline.page.keyboard.down("s")
    expect(timeline.page.get_by_text("All 10 ms")).to_be_visible()


def test_a_question_mark_lists_the_keys(timeline, server):
    timeline.open(server)
    timeline.press("?")
    expect(timeline.page.get_by_role("dialog")).to_contain_text("Zoom in and out")
    timeline.press("Escape")
    expect(timeline.page.get_by_role("dialog")).to_have_count(0)


def test_the_keyboard_selects_a_slice_and_moves_the_selection(timeline, server):
    timeline.open(server)
    for key, name in (("Enter", "all"), ("ArrowDown", "middle"), ("ArrowUp", "all")):
        timeline.press(key)
        expect(timeline.heading).to_have_text(name)


def test_old_data_stays_drawn_at_the_new_scale_until_the_answer_comes(timeline, server):
    timeline.open(server, (2000, 6000))
    timeline.page.route("**/api/window?*", lambda route: None)
    for _ in range(2):
        timeline.button("Zoom in").click()
    timeline.wait_until(lambda: timeline.window == (3500, 4500))
    expect(timeline.page.locator(".timeline")).to_have_attribute("aria-busy", "true")
    assert timeline.color_at(*timeline.point("main", 3995, row=1)) == WHITE
    assert timeline.color_at(*timeline.point("main", 4002, row=1)) != WHITE


def test_f_fits_the_selection_and_then_the_whole_trace(timeline, server):
    timeline.open(server, (1000, 9000))
    timeline.click("main", 4500, row=1)
    expect(timeline.details).to_be_visible()
    assert timeline.window_after(lambda: timeline.page.keyboard.press("f")) == pytest.approx((3850, 5150))
    assert timeline.window_after(lambda: timeline.page.keyboard.press("f")) is None
    expect(timeline.page.get_by_text("All 10 ms")).to_be_visible()


def test_a_reload_keeps_the_view(timeline, server):
    timeline.open(server, (2000, 6000))
    assert timeline.window_after(timeline.page.get_by_role("button", name="Zoom in").click) == (3000, 5000)
    timeline.page.reload()
    timeline.wait_until_loaded()
    expect(timeline.page.get_by_text("2 ms of 10 ms")).to_be_visible()
    assert timeline.color_at(*timeline.point("main", 3990, row=1)) == WHITE
    assert timeline.color_at(*timeline.point("main", 4004, row=1)) != WHITE


def test_merged_slices_are_counted_and_a_zoom_fetches_them(timeline, contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for index in range(50_000):
        line.event(f"op {index % 1000}", index * US, 800 * NS)
    timeline.open(contrail.serve(write_run(logdir, space)), (10_000, 40_000))
    timeline.hover("main", 25_000)
    merged = re.search(r"([\d,]+) slices merged", timeline.tooltip.text_content())
    slices_per_pixel = 30_000 / timeline.canvas.bounding_box()["width"]
    assert to_int(merged[1]) == pytest.approx(slices_per_pixel, rel=0.7)

    timeline.window_after(lambda: timeline.page.mouse.dblclick(*timeline.point("main", 25_000)))
    timeline.wait_until(lambda: timeline.window[1] - timeline.window[0] < 3000)
    for _ in range(4):
        start, _end = timeline.window_after(timeline.button("Zoom in").click)
    for index in range(int(start) + 2, int(start) + 7):
        timeline.hover("main", index + 0.4)
        expect(timeline.tooltip).to_contain_text(f"op {index % 1000}800 ns")


def test_of_thousands_of_tracks_only_those_on_screen_are_fetched_and_any_can_be_reached(timeline, contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    for index in range(3000):
        host.line(f"thread {index}").event(f"work {index}", 0, 100 * US)
    timeline.open(contrail.serve(write_run(logdir, space)), (10, 90))
    assert timeline.tracks.count() < 30

    timeline.button("Pin thread 2").click()
    timeline.page.mouse.wheel(0, 100_000)
    expect(timeline.tracks.last).to_have_text("thread 2999")
    expect(timeline.tracks.first).to_have_text("thread 2")
    timeline.wait_until_loaded()
    timeline.click("thread 2999", 50)
    expect(timeline.heading).to_have_text("work 2999")
    expect(timeline.tracks.last).to_have_text("thread 2999")
    assert max(len(request["tracks"].split(",")) for request in timeline.requests("window")) < 30

    timeline.press("m")
    expect(timeline.details).to_contain_text("100 µs of 3,000 tracks3,000 slices")
    timeline.press("Escape")
    timeline.page.get_by_label("Filter tracks").fill("cpu 1234")
    timeline.wait_until(lambda: "filter" in timeline.fields)
    timeline.reload()
    expect(timeline.tracks).to_have_text(["thread 2", "thread 1234"])


def test_the_theme_follows_the_system_until_it_is_switched(timeline, server):
    def is_dark():
        return max(timeline.color_at(*timeline.point("main", 3100, row=1))) < 64

    timeline.open(server, (2000, 6000))
    assert not is_dark()
    timeline.page.emulate_media(color_scheme="dark")
    timeline.wait_until(is_dark)
    timeline.page.get_by_role("button", name="Light theme").click()
    timeline.page.reload()
    timeline.wait_until_loaded()
    assert not is_dark()


def test_everything_stays_under_a_path_prefix(timeline, contrail, logdir):
    server = contrail.serve(write_run(logdir, one_thread()), "--path_prefix", "/tools/contrail")
    assert server.prefix == "/tools/contrail"
    timeline.open(server, (2000, 6000))
    timeline.click("main", 4500, row=1)
    assert timeline.facts()["Duration"] == "1 ms"

    timeline.page.goto(server.url.rstrip("/") + "#page=timeline")
    expect(timeline.tracks).to_have_text(["main"])
