"""Drives the timeline page as a user does. Times are microseconds."""

import time
from decimal import Decimal
from urllib.parse import parse_qs, parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

TIMEOUT_MS = 60_000
WHITE = [255, 255, 255]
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
        self.heading = self.details.get_by_role("heading", level=2)
        self.search = page.get_by_label("Search slices")
        self.matches = page.locator(".timeline-search output")
        self.hosts = page.locator(".host-label .lane-name")
        self.processes = page.locator(".process-label .lane-name")
        self.tracks = page.locator(".track-label .lane-name")
        self._requests = []
        page.on("request", lambda request: self._requests.append(urlsplit(request.url)))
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
        self.page.goto(server.url + "#" + urlencode({"page": "timeline"} | fields, doseq=True))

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

    def requests(self, route):
        """The parameters of each request so far to api/ROUTE."""
        return [dict(parse_qsl(url.query)) for url in self._requests if url.path.endswith(f"/api/{route}")]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def press(self, key):
        self.page.keyboard.press(key)

    def drag(self, start, end):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def reload(self):
        self.page.reload()
        self.wait_until_loaded()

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

    def facts(self, title="Slice"):
        """The rows of one table of the details panel, once it is there."""
        table = self.details.get_by_role("table", name=title, exact=True)
        expect(table).to_be_visible()
        return dict(zip(*(table.locator(cell).all_text_contents() for cell in ("th", "td")), strict=True))

    def area_rows(self):
        """Self time, total time and count by name, in the order shown."""
        table = self.details.get_by_role("table", name="Time by name")
        expect(table).to_be_visible()
        cells = table.locator("td").all_text_contents()
        rows = (cells[first : first + 5] for first in range(0, len(cells), 5))
        return {name: (to_ps(own), to_ps(total), to_int(count)) for name, own, total, _mean, count in rows}


def to_ps(text):
    value, _, unit = text.partition(" ")
    return int(Decimal(value) * 1000 ** ["ps", "ns", "µs", "ms", "s"].index(unit or "ps"))


def to_int(text):
    return int(text.replace(",", ""))


def rounded(value):
    """What a figure of four digits stands for."""
    return pytest.approx(value, rel=5e-4)
