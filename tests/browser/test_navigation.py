"""Choosing what to look at, and moving about in it."""

import pytest
from playwright.sync_api import expect

from tests.support.layouts import jax_gpu_hosts
from tests.support.xspace import NS, US, XSpace, run_dir, write_run

WHITE = [255, 255, 255]


def one_thread(thread="main"):
    """Ten milliseconds, with `middle` from 4000 to 5000 us."""
    space = XSpace()
    space.plane("/host:CPU").line(thread).event("all", 0, 10_000 * US).event("middle", 4000 * US, 1000 * US)
    return space


@pytest.fixture
def server(contrail, logdir):
    return contrail.serve(write_run(logdir, one_thread()))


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
    expect(timeline.groups).to_have_text(["/device:GPU:0 worker1", "/host:CPU worker1"])

    timeline.page.get_by_label("Hosts", exact=True).click()
    timeline.page.get_by_role("checkbox", name="worker0").check()
    timeline.page.keyboard.press("Escape")
    timeline.page.get_by_role("button", name="Collapse all").click()
    expect(timeline.groups).to_have_text(
        ["/device:GPU:0 worker0", "/device:GPU:0 worker1", "/host:CPU worker0", "/host:CPU worker1"]
    )
    assert timeline.fields["host"] == ["worker0", "worker1"]


def test_a_group_folds_and_unfolds(timeline, server):
    timeline.open(server)
    timeline.groups.click()
    expect(timeline.tracks).to_have_count(0)
    timeline.groups.press("Enter")
    expect(timeline.tracks).to_have_text(["main"])


def test_the_wheel_zooms_about_the_pointer(timeline, server):
    timeline.open(server, (2000, 6000))
    timeline.hover("main", 3000)
    start, end = timeline.window_after(lambda: timeline.page.mouse.wheel(0, -200))
    assert end - start < 3000
    assert (3000 - start) / (end - start) == pytest.approx(0.25, abs=0.005)


def test_a_drag_carries_the_trace_along_and_selects_nothing(timeline, server):
    timeline.open(server, (2000, 6000))
    mouse, target = timeline.page.mouse, timeline.point("main", 3500, row=1)
    timeline.hover("main", 4500, row=1)
    mouse.down()
    mouse.move(*target, steps=5)
    mouse.up()
    timeline.wait_until(lambda: timeline.window == pytest.approx((3000, 7000), abs=10))
    expect(timeline.details).to_have_count(0)


@pytest.mark.parametrize(("key", "start_moves", "end_moves"), [("w", 1, -1), ("s", -1, 1), ("a", -1, -1), ("d", 1, 1)])
def test_keys_zoom_and_pan(timeline, server, key, start_moves, end_moves):
    timeline.open(server, (4000, 5000))
    start, end = timeline.window_after(lambda: timeline.page.keyboard.press(key))
    assert (start - 4000) * start_moves > 0
    assert (end - 5000) * end_moves > 0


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


def test_zooming_in_fetches_the_slices_that_were_too_small(timeline, contrail, logdir):
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for index in range(50_000):
        line.event(f"op {index % 1000}", index * US, 800 * NS)
    timeline.open(contrail.serve(write_run(logdir, space)), (10_000, 40_000))
    for _ in range(9):
        start, _end = timeline.window_after(timeline.page.get_by_role("button", name="Zoom in").click)
    for index in range(int(start) + 2, int(start) + 7):
        timeline.hover("main", index + 0.4)
        expect(timeline.tooltip).to_contain_text(f"op {index % 1000}800 ns")


def test_only_the_tracks_on_screen_exist_and_the_last_can_be_reached(timeline, contrail, logdir):
    space = XSpace()
    host = space.plane("/host:CPU")
    for index in range(1000):
        host.line(f"thread {index}").event(f"work {index}", 0, 100 * US)
    timeline.open(contrail.serve(write_run(logdir, space)), (10, 90))
    assert timeline.tracks.count() < 30

    timeline.tracks.first.hover()
    timeline.page.mouse.wheel(0, 100_000)
    expect(timeline.tracks.last).to_have_text("thread 999")
    timeline.click("thread 999", 50)
    expect(timeline.details.get_by_role("heading")).to_have_text("work 999")
    expect(timeline.tracks.last).to_have_text("thread 999")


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

    timeline.page.goto(server.url.rstrip("/"))
    expect(timeline.tracks).to_have_text(["main"])
