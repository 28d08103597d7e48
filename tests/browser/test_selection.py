"""Links, search, areas and steps on a job of two hosts, held against what SQL says."""

from functools import partial

import pytest
from playwright.sync_api import expect

from tests.browser.timeline import rounded, to_int, to_ps
from tests.support.layouts import jax_gpu_hosts
from tests.support.xspace import write_run

STREAM = "Stream #13(Compute)"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("logdir"), *jax_gpu_hosts(2))


@pytest.fixture(scope="module")
def server(module_contrail, job):
    return module_contrail.serve(job)


@pytest.fixture(scope="module")
def query(module_contrail, job):
    return partial(module_contrail.query, job)


def span_us(row):
    return row["start_ps"] / 1e6, (row["start_ps"] + row["dur_ps"]) / 1e6


def shows_step(timeline, step):
    start, end = span_us(step)
    return timeline.window == pytest.approx((start - 0.04 * (end - start), end + 0.04 * (end - start)))


def test_a_link_to_a_kernel_finds_its_longest_run_which_leads_to_its_launch_and_back(timeline, server, query):
    (kernel,) = query(
        "SELECT k.*, launch.start_ps AS launch_ps FROM links JOIN events k ON k.id = to_id "
        "JOIN events launch ON launch.id = from_id WHERE k.kind = 'kernel' AND k.name LIKE 'nccl%' "
        "ORDER BY k.dur_ps DESC LIMIT 1"
    )
    timeline.open(server, find="kernel", name=kernel["name"])
    facts = timeline.facts()
    assert (facts["Host"], to_ps(facts["Duration"])) == (kernel["host"], kernel["dur_ps"])
    timeline.wait_until(lambda: timeline.fields.keys() == {"run", "page", "start_ms", "end_ms", "event"})
    expect(timeline.tracks.get_by_text(kernel["thread"])).to_be_in_viewport()

    timeline.details.get_by_role("region", name="Launched by").get_by_role("button").click()
    launched = timeline.details.get_by_role("region", name="Launched", exact=True)
    expect(launched.get_by_role("button")).to_have_text(kernel["label"])
    launch = timeline.facts()
    assert to_ps(facts["Start"]) - to_ps(launch["Start"]) == kernel["start_ps"] - kernel["launch_ps"]
    timeline.reload()
    assert timeline.facts() == launch
    timeline.page.go_back()
    expect(timeline.details).to_contain_text("Launched by")
    assert timeline.facts() == facts


def test_a_link_to_an_op_shows_its_statistics(timeline, server, query):
    (op,) = query("SELECT * FROM ops WHERE host = 'worker0' AND side = 'device' ORDER BY total_ps DESC LIMIT 1")
    timeline.open(server, host="worker0", find="op", name=op["name"], side="device", program_id=op["program_id"])
    facts = timeline.facts("Its op, on this host")
    assert (facts["Op"], to_int(facts["Occurrences"])) == (op["name"], op["occurrences"])
    assert (to_ps(facts["Total"]), to_ps(facts["Total self"])) == rounded((op["total_ps"], op["self_ps"]))


def test_a_link_to_nothing_says_so(timeline, server):
    timeline.expects_failed_requests = True
    timeline.open(server, find="kernel", name="absent")
    expect(timeline.alert).to_contain_text(server.get("/api/locate", kind="kernel", name="absent").text.strip())
    expect(timeline.tracks.first).to_have_text(STREAM)


def test_a_link_the_ruler_the_overview_a_key_and_a_number_all_lead_to_a_step(timeline, server, query):
    steps = {row["step_num"]: row for row in query("SELECT * FROM steps WHERE host = 'worker0'")}

    def click_on(name, share):
        strip = timeline.page.get_by_role("img", name=name)
        strip.click(position={"x": strip.bounding_box()["width"] * share, "y": 10})

    timeline.open(server, host="worker0", find="step", step_num=101)
    timeline.wait_until(lambda: shows_step(timeline, steps[101]))
    for action, number in (
        (partial(timeline.press, "]"), 102),
        (partial(click_on, "Steps", 0.995), 103),
        (partial(click_on, "Overview", 0.3), 101),
        (timeline.page.go_back, 103),
        (partial(timeline.press, "["), 102),
        (partial(timeline.page.get_by_label("Go to step").press_sequentially, "101\n"), 101),
    ):
        timeline.window_after(action)
        assert shows_step(timeline, steps[number]), number


def test_a_search_counts_the_matches_of_all_hosts_and_steps_through_them(timeline, server, query):
    matches = query("SELECT * FROM events WHERE name LIKE '%batcheddevice%' ORDER BY start_ps, host")
    timeline.open(server)
    timeline.press("/")
    timeline.page.keyboard.type("batchedDEVICE")
    expect(timeline.matches).to_have_text(f"{len(matches)} slices")
    for key, index in (("Enter", 0), ("Shift+Enter", len(matches) - 1), ("Enter", 0), ("Escape", 0), ("n", 1)):
        timeline.press(key)
        expect(timeline.matches).to_have_text(f"{index + 1} of {len(matches)}")
        facts = timeline.facts()
        assert (facts["Host"], to_ps(facts["Start"])) == (matches[index]["host"], matches[index]["start_ps"])
    timeline.reload()
    expect(timeline.matches).to_have_text(f"2 of {len(matches)}")
    timeline.search.fill("absent")
    expect(timeline.matches).to_have_text("No matches")


def test_a_dragged_area_has_a_table_and_a_flame_graph(timeline, server, query):
    steps = query("SELECT * FROM steps WHERE host = 'worker0' ORDER BY start_ps")
    start, end = span_us(steps[1])[0] - 10, span_us(steps[2])[1] + 10
    names = query(
        "SELECT name, sum(self_ps) AS self_ps, sum(dur_ps) AS total_ps, count(*) AS count FROM events "
        f"WHERE host = 'worker0' AND thread = 'python' AND start_ps BETWEEN {start * 1e6} AND {end * 1e6} GROUP BY name"
    )
    expected = {row["name"]: rounded((row["self_ps"], row["total_ps"], row["count"])) for row in names}
    timeline.open(server, (start - 100, end + 100), host="worker0", filter="python")
    timeline.page.keyboard.down("Shift")
    timeline.drag(timeline.point("python", start), timeline.point("python", end, row=1))
    timeline.page.keyboard.up("Shift")
    assert timeline.area_rows() == expected

    timeline.reload()
    timeline.button("Total").click()
    assert timeline.area_rows() == expected
    assert next(iter(timeline.area_rows())) == "train"
    flame = timeline.details.get_by_role("group", name="Flame graph")
    outer, inner = (flame.get_by_role("button", name=name) for name in ("train ·", "PjitFunction"))
    total_ps = {row["name"]: row["total_ps"] for row in names}
    share = inner.bounding_box()["width"] / outer.bounding_box()["width"]
    assert share == pytest.approx(total_ps["PjitFunction(train_step)"] / total_ps["train"], abs=0.005)
    inner.click()
    timeline.wait_until(lambda: inner.bounding_box()["width"] == outer.bounding_box()["width"])

    timeline.press("Escape")
    timeline.button("Select an area").click()
    timeline.drag(timeline.point("python", end), timeline.point("python", start))
    assert timeline.area_rows() == expected
