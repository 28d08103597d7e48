"""Drives the timeline page as a user does. Times are microseconds."""

import time
from urllib.parse import parse_qs, urlencode, urlsplit

from playwright.sync_api import expect

TIMEOUT_MS = 60_000
ROW_PX = 18
FIRST_ROW_MIDDLE_PX = 12


class Timeline:
    def __init__(self, page):
        self.page = page
        self.faults = []
        # Chromium logs every failed request as an error. A test that provokes one says so here.
        self.expects_failed_requests = False
        self._root = None
        self.canvas = page.get_by_role("img", name="Timeline")
        self.details = page.get_by_role("region", name="Details")
        self.warnings = page.get_by_role("region", name="Warnings")
        self.tooltip = page.get_by_role("tooltip")
        self.alert = page.get_by_role("alert")
        self.groups = page.locator(".group-label")
        self.tracks = page.locator(".track-name")
        page.on("console", self._on_console)
        page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))
        page.route(lambda url: not url.startswith(self._root), self._refuse)

    def _on_console(self, message):
        expected = self.expects_failed_requests and message.text.startswith("Failed to load resource")
        if message.type in ("error", "warning") and not expected:
            self.faults.append(f"console: {message.text}")

    def _refuse(self, route):
        self.faults.append(f"outside request: {route.request.url}")
        route.abort()

    def visit(self, server, window=None, **fields):
        self._root = server.url.rstrip("/")
        if window:
            fields |= {"start_ms": f"{window[0] / 1000:.9f}", "end_ms": f"{window[1] / 1000:.9f}"}
        self.page.goto(server.url + (f"#{urlencode(fields, doseq=True)}" if fields else ""))

    def open(self, server, window=None, **fields):
        self.visit(server, window, **fields)
        self.wait_until_loaded()

    def wait_until_loaded(self):
        expect(self.page.locator(".timeline")).to_have_attribute("aria-busy", "false")

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_MS / 1000
        while not condition():
            assert time.monotonic() < deadline, f"still waiting at {self.page.url}"
            self.page.wait_for_timeout(20)

    @property
    def fields(self):
        return parse_qs(urlsplit(self.page.url).fragment)

    @property
    def window(self):
        """The one in the URL; None for the whole trace."""
        fields = self.fields
        return tuple(float(fields[key][0]) * 1000 for key in ("start_ms", "end_ms")) if "start_ms" in fields else None

    def window_after(self, action):
        before = self.window
        action()
        self.wait_until(lambda: self.window != before)
        self.wait_until_loaded()
        return self.window

    def point(self, track, time_us, row=0):
        """Where a time is on a track. The URL must hold a window."""
        start, end = self.window
        canvas = self.canvas.bounding_box()
        lane = self.page.locator(".track-label").filter(has=self.page.get_by_text(track, exact=True)).bounding_box()
        x = canvas["x"] + canvas["width"] * (time_us - start) / (end - start)
        return x, lane["y"] + FIRST_ROW_MIDDLE_PX + row * ROW_PX

    def hover(self, track, time_us, row=0):
        self.page.mouse.move(*self.point(track, time_us, row))

    def click(self, track, time_us, row=0):
        self.page.mouse.click(*self.point(track, time_us, row))

    def color_at(self, x, y):
        return self.canvas.evaluate(
            """(canvas, [x, y]) => {
                const {left, top} = canvas.getBoundingClientRect();
                const copy = new OffscreenCanvas(1, 1).getContext("2d");
                copy.drawImage(canvas, Math.round(left - x), Math.round(top - y));
                return [...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
            }""",
            [x, y],
        )

    def facts(self):
        """The rows of the details panel, once its arguments are there."""
        expect(self.details).to_be_visible()
        expect(self.details).not_to_contain_text("Loading arguments")
        expect(self.details.get_by_role("alert")).to_have_count(0)
        return dict(zip(*(self.details.locator(cell).all_text_contents() for cell in ("th", "td")), strict=True))
