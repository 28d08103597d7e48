"""The overview of a trace that the recorder wrote."""

from playwright.sync_api import expect

from tests.browser.pages import new_tab
from tests.support.recorded import recorded_scopes
from tests.support.xspace import write_run


def test_it_lists_the_longest_scopes_and_marks_steps_in_c(browser, contrail, logdir):
    write_run(logdir, recorded_scopes(in_step=False))
    with contrail.serve(logdir) as server, new_tab(browser) as tab:
        tab.open(server, run="run")
        expect(tab.region("Top events").get_by_role("link")).to_have_text(["train_step", "send:log"])
        expect(tab.region("No steps").locator("pre")).to_contain_text("contrail_begin_step")
