"""Who can start a capture from a real browser. Under the name profiles.test it sends no Sec-Fetch headers."""

import functools
import os
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.chromium import CHROMIUM_FLAGS, CHROMIUM_NAMES
from tests.support.fake_job import IDLE, inline
from tests.support.live import captured
from tests.support.peers import venv_program

FLAGS = ("--no-proxy-server", "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
TIMEOUT_MS = 120_000
BY_EACH_NAME = pytest.mark.parametrize("name", ["127.0.0.1", "profiles.test"])
TRIES = {
    "image": "new Image().src = url",
    "image without a referrer": "Object.assign(new Image(), {referrerPolicy: 'no-referrer', src: url})",
    "frame": "document.body.append(Object.assign(document.createElement('iframe'), {src: url}))",
    "prefetch": "document.head.append(Object.assign(document.createElement('link'), {rel: 'prefetch', href: url}))",
    "fetch": """fetch(url, {mode: 'no-cors', referrerPolicy: 'no-referrer', headers: {
        'Accept': 'application/json', 'Accept-Language': '*', 'User-Agent': 'curl', 'X-Contrail-Capture': '1'}})""",
    "link": "Object.assign(document.createElement('a'), {href: url, rel: 'noreferrer'}).click()",
    "form": """const form = document.body.appendChild(Object.assign(document.createElement('form'), {action: url}));
        for (const [name, value] of new URL(url).searchParams)
          form.append(Object.assign(document.createElement('input'), {name, value}));
        form.submit()""",
}


@pytest.fixture
def page(contrail):
    """Closed before the servers of `contrail`."""
    path = next(filter(None, map(shutil.which, CHROMIUM_NAMES)))
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*CHROMIUM_FLAGS, *FLAGS])
        page = browser.new_page(viewport={"width": 1400, "height": 900})
        page.set_default_timeout(TIMEOUT_MS)
        expect.set_options(timeout=TIMEOUT_MS)
        yield page
        browser.close()


@pytest.fixture
def other_port(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site.server_port
        site.shutdown()


def watch_statuses(page):
    """Unlike the page's events, these also tell of an answer that the browser then keeps from the page."""
    network, statuses = page.context.new_cdp_session(page), []
    network.on("Network.responseReceivedExtraInfo", lambda answer: statuses.append(answer["statusCode"]))
    network.send("Network.enable")
    return statuses


@BY_EACH_NAME
def test_our_dialog_captures_and_no_other_sites_page_does(contrail, logdir, page, fake_job, other_port, name):
    job, root = fake_job(), f"http://{name}:{contrail.serve(logdir, '--allowed_host', name).port}/"
    url = f"{root}capture_profile?service_addr={job.address}"
    for way, script in TRIES.items():
        with page.context.browser.new_page() as other:
            other.goto(f"http://{name}:{other_port}/")
            statuses = watch_statuses(other)
            other.evaluate(f"url => {{ {script} }}", url)
            while 403 not in statuses:
                assert job.calls() == [], way
                other.wait_for_timeout(20)
    assert job.calls() == []

    page.goto(root)
    page.get_by_role("button", name="Capture", exact=True).click()
    page.get_by_label("Address").fill(job.address)
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("MatMul")


@BY_EACH_NAME
def test_xprofs_dialog_shows_a_failure_and_then_captures(contrail, logdir, page, fake_job, name):
    programs = os.path.dirname(venv_program("xprof", "python"))
    job = fake_job(IDLE, IDLE, IDLE, IDLE, inline())
    server = contrail.serve(logdir, "--xprof_ui", "--allowed_host", name, env={"PATH": programs})
    page.goto(f"http://{name}:{server.port}/")
    for said in (f"Failed to capture profile: after 4 attempts: {job.address}: idle", "Captured the run"):
        page.get_by_role("button", name="Capture Profile").first.click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("textbox").first.fill(job.address)
        dialog.get_by_role("button", name="Capture", exact=False).click()
        expect(page.get_by_text(said)).to_be_visible()
    assert list(captured(logdir).values()) == [[f"{job.host}.xplane.pb"]]
