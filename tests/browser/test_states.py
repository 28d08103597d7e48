"""What the page shows while it waits, and when something is wrong."""

from playwright.sync_api import expect

from tests.support.layouts import jax_gpu
from tests.support.xspace import US, XSpace, host_file, run_dir, write_run

DAMAGED = b"\x0f" * 100


def one_slice():
    space = XSpace()
    space.plane("/host:CPU").line("main").event("work", 0, 1000 * US)
    return space


def test_a_slow_answer_shows_how_far_indexing_is(timeline, contrail, logdir):
    held = []
    progress = {"is_indexing": True, "done_bytes": 1000, "total_bytes": 4000}
    timeline.page.route("**/api/tracks?*", lambda route: held.append(route))
    timeline.page.route("**/api/progress?*", lambda route: route.fulfill(json=progress))
    timeline.visit(contrail.serve(write_run(logdir, one_slice())))
    expect(timeline.page.get_by_role("status")).to_contain_text("1 kB of 4 kB read")
    timeline.wait_until(lambda: held)
    held[0].continue_()
    expect(timeline.tracks).to_have_text(["main"])


def test_a_damaged_run_shows_the_servers_message_and_opens_once_repaired(timeline, contrail, logdir):
    host_file(logdir).write_bytes(DAMAGED)
    server = contrail.serve(logdir)
    message = server.get("/api/tracks", run="run", host="host0").text.strip()
    assert "host0.xplane.pb" in message
    timeline.expects_failed_requests = True
    timeline.visit(server)
    expect(timeline.alert).to_contain_text(message)

    write_run(logdir, one_slice())
    timeline.page.get_by_role("button", name="Try again").click()
    expect(timeline.tracks).to_have_text(["main"])


def test_a_damaged_host_is_an_error_beside_the_others(timeline, contrail, logdir):
    host_file(logdir, "a").write_bytes(DAMAGED)
    timeline.expects_failed_requests = True
    timeline.open(contrail.serve(write_run(logdir, jax_gpu("b"))))
    expect(timeline.alert).to_contain_text("a.xplane.pb")
    timeline.button("Collapse all").click()
    expect(timeline.processes).to_have_text(["/device:GPU:0", "/host:CPU"])

    write_run(logdir, jax_gpu("a"))
    timeline.button("Try again").click()
    expect(timeline.alert).to_have_count(0)
    expect(timeline.tracks.first).to_contain_text("Stream #13")


def test_a_run_without_a_trace_says_why(timeline, contrail, logdir):
    run_dir(logdir)
    server = contrail.serve(logdir)
    (run,) = server.get("/api/runs").json()["runs"]
    assert run["note"]
    timeline.visit(server)
    expect(timeline.alert).to_contain_text(run["note"])


def test_a_trace_without_events_says_why(timeline, contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU")
    space.errors.append("CUPTI could not be loaded")
    timeline.visit(contrail.serve(write_run(logdir, space)))
    expect(timeline.alert).to_contain_text("CUPTI could not be loaded")


def test_an_empty_logdir_shows_its_first_run_when_asked_again(timeline, contrail, logdir):
    timeline.visit(contrail.serve(logdir))
    expect(timeline.alert).to_contain_text("No runs")
    write_run(logdir, one_slice())
    timeline.page.get_by_role("button", name="Look again").click()
    expect(timeline.tracks).to_have_text(["main"])


def test_a_link_to_a_missing_run_offers_the_newest(timeline, contrail, logdir):
    timeline.visit(contrail.serve(write_run(logdir, one_slice())), run="gone")
    expect(timeline.alert).to_contain_text("no run named gone")
    timeline.page.get_by_role("button", name="Open the newest run").click()
    expect(timeline.tracks).to_have_text(["main"])


def test_the_trace_stays_drawn_when_the_server_stops(timeline, contrail, logdir):
    server = contrail.serve(write_run(logdir, one_slice()))
    timeline.open(server, (400, 600))
    timeline.expects_failed_requests = True
    server.stop()
    for _ in range(2):
        timeline.window_after(timeline.page.get_by_role("button", name="Zoom in").click)
    expect(timeline.alert).to_contain_text("The server does not answer")
    timeline.hover("main", 500)
    expect(timeline.tooltip).to_contain_text("work")


def test_details_that_failed_can_be_asked_for_again(timeline, contrail, logdir):
    timeline.open(contrail.serve(write_run(logdir, one_slice())), (400, 600))
    timeline.expects_failed_requests = True
    timeline.page.route("**/api/event?*", lambda route: route.fulfill(status=500, body="out of memory"), times=1)
    timeline.click("main", 500)
    expect(timeline.alert).to_contain_text("out of memory")
    timeline.button("Try again").click()
    assert timeline.facts()["Duration"] == "1 ms"
