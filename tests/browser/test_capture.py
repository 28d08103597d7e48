"""The Capture dialog."""

from playwright.sync_api import expect

from tests.support.fake_job import IDLE, until_terminated
from tests.support.live import captured


def test_a_capture_from_the_keyboard_opens_its_run(tab, contrail, logdir, fake_job, dead_address):
    page, job = tab.page, fake_job(IDLE, until_terminated)
    tab.expects_failed_requests = True
    tab.visit(contrail.serve(logdir))
    dialog = page.get_by_role("dialog", name="Capture a profile")
    page.get_by_role("button", name="Capture from a running job").press("Enter")
    addresses = f"{job.address}, {dead_address}"
    for text in (addresses, "3600000", "0"):
        page.keyboard.insert_text(text)
        page.keyboard.press("Tab")
    page.keyboard.type("1\n")
    expect(dialog.get_by_role("alert")).to_contain_text(f"{job.address}: idle")

    page.keyboard.press("Enter")
    expect(dialog.get_by_role("status")).to_contain_text("Recording: 3")
    expect(dialog.get_by_role("alert")).to_have_count(0)
    job.wait_for(count=2)
    expect(dialog.get_by_role("button", name="End now")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("main")).to_contain_text("MatMul")
    expect(dialog).to_have_count(0)
    (run,) = captured(logdir)
    assert f"run={run}" in page.url
    expect(page.get_by_role("region", name="Warnings").first).to_contain_text(f"{dead_address}: unreachable")

    page.reload()
    opener = page.get_by_role("button", name="Capture", exact=True)
    opener.click()
    expect(dialog.get_by_label("Address")).to_have_value(addresses)
    page.keyboard.press("Escape")
    expect(opener).to_be_focused()

    with page.expect_response("**/api/capture"):
        tab.visit(contrail.serve(logdir, "--hide_capture_profile_button"))
    expect(page.get_by_role("main")).to_contain_text("MatMul")
    expect(opener).to_have_count(0)
