"""Times the timeline's frames while a script zooms and pans over a large trace, and prints a Markdown table.

Headless Chromium, at 1280 by 720 and without a GPU, gets one input for each animation frame. Its own trace gives the
CPU time of the page's main thread from one frame to the next: in script, and in all, which adds parsing JSON, style,
layout and painting. A missed target is shown and fails nothing.
"""

import argparse
import bisect
import json
import statistics
import tempfile
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, expect, sync_playwright

from tests.bench import traces
from tests.support.chromium import launch_chromium
from tests.support.contrail import Contrail
from tests.support.paths import ROOT

TARGET_MS = 16
INDEXING_TIMEOUT_MS = 600_000
# A name, a number of frames, and the wheel's turn in each of them in pixels: sideways, and down.
PHASES = [
    ("Zoom in 6 times", 30, 0, -20),
    ("Pan", 120, 30, 0),
    ("Zoom in 8,000 times more", 150, 0, -20),
    ("Pan, zoomed in", 120, -30, 0),
    ("Zoom out", 180, 0, 20),
]
SCRIPT_EVENTS = {"FunctionCall", "RunMicrotasks", "EventDispatch", "FireAnimationFrame", "TimerFire"}
CATEGORIES = ["devtools.timeline", "disabled-by-default-devtools.timeline", "v8.execute"]
TURN_WHEEL = """async (canvas, [frames, deltaX, deltaY]) => {
    const {left, top, width} = canvas.getBoundingClientRect();
    const wheel = {deltaX, deltaY, clientX: left + 0.4 * width, clientY: top, bubbles: true, cancelable: true};
    for (let frame = 0; frame <= frames; frame++) {
        await new Promise(requestAnimationFrame);
        console.timeStamp("frame");
        if (frame < frames) canvas.dispatchEvent(new WheelEvent("wheel", wheel));
    }
}"""

Event = dict[str, Any]


def cpu_ms_by_frame(events: list[Event], names: set[str]) -> list[float]:
    """The thread's CPU time inside events of these names, between each mark and the next."""
    marks = [event for event in events if event["name"] == "TimeStamp" and event["args"]["data"]["message"] == "frame"]
    thread, edges = (marks[0]["pid"], marks[0]["tid"]), sorted(mark["tts"] for mark in marks)
    spans = sorted(
        (event["tts"], event["tts"] + event["tdur"])
        for event in events
        if event["name"] in names and "tdur" in event and (event["pid"], event["tid"]) == thread
    )
    frames, counted_to = [0.0] * (len(edges) - 1), edges[0]
    for start, end in spans:
        counted_to = max(counted_to, start)
        while counted_to < min(end, edges[-1]):
            frame = bisect.bisect_right(edges, counted_to) - 1
            until = min(end, edges[frame + 1])
            frames[frame] += (until - counted_to) / 1000
            counted_to = until
    return frames


def describe(times_ms: list[float]) -> str:
    return f"{statistics.median(times_ms):.1f} | {statistics.quantiles(times_ms, n=20)[-1]:.1f} | {max(times_ms):.1f}"


def measure(browser: Browser, url: str) -> None:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(f"{url}#page=timeline")
    answers: list[str] = []
    page.on("response", lambda response: answers.append(response.url))
    print(
        "| Phase | Frames | Windows | Script ms: median | 95% | most | All ms: median | 95% | most | View at the end |"
    )
    print("|---" * 10 + "|")
    script_ms: list[float] = []
    for name, *wheel in PHASES:
        expect(page.locator(".timeline")).to_have_attribute("aria-busy", "false", timeout=INDEXING_TIMEOUT_MS)
        answers.clear()
        browser.start_tracing(page=page, categories=CATEGORIES)
        page.get_by_role("img", name="Timeline").evaluate(TURN_WHEEL, wheel)
        events = json.loads(browser.stop_tracing())["traceEvents"]
        expect(page.get_by_role("alert")).to_have_count(0)
        script, everything = cpu_ms_by_frame(events, SCRIPT_EVENTS), cpu_ms_by_frame(events, {"RunTask"})
        windows, view = sum("/api/window?" in url for url in answers), page.locator(".view-length").text_content()
        print(f"| {name} | {len(script)} | {windows} | {describe(script)} | {describe(everything)} | {view} |")
        script_ms += script
    print(
        f"\n{sum(ms <= TARGET_MS for ms in script_ms)} of {len(script_ms)} frames had at most {TARGET_MS} ms of script."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.bench.frames", description=__doc__)
    parser.add_argument("--trace", choices=traces.MEDIUM, default="jax-cpu")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "bench", help="where the traces are kept")
    arguments = parser.parse_args()
    trace = traces.obtain(arguments.folder.absolute(), arguments.trace)
    print(f"\n## Frames of the timeline\n\n{trace.name}: {trace.origin}.\n")
    with (
        tempfile.TemporaryDirectory() as cache,
        Contrail(Path(cache)).serve(trace.logdir) as server,
        sync_playwright() as playwright,
        launch_chromium(playwright) as browser,
    ):
        measure(browser, server.url)


if __name__ == "__main__":
    main()
