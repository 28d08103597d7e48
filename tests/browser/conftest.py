import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.timeline import TIMEOUT_MS, Timeline

CHROMIUM_NAMES = ("chromium", "chromium-browser", "google-chrome")
CHROMIUM_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, CHROMIUM_NAMES)), None)
    assert path, f"none of {', '.join(CHROMIUM_NAMES)} is on PATH"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=CHROMIUM_FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def timeline(browser, contrail):
    """A fresh tab, closed before the servers of `contrail`. A console error or an outside request fails the test."""
    with browser.new_context(viewport={"width": 1280, "height": 720}, color_scheme="light") as context:
        context.set_default_timeout(TIMEOUT_MS)
        timeline = Timeline(context.new_page())
        yield timeline
    assert timeline.faults == []
