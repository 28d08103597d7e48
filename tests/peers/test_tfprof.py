"""The views scope, op_types, graph and code, against tf.compat.v1.profiler on a fresh capture."""

import pytest

from tests.support import tfprof


@pytest.fixture(scope="module")
def fresh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    return folder, tfprof.capture(folder)


@pytest.mark.parametrize("number", range(len(tfprof.QUESTIONS)), ids=lambda number: str(tfprof.QUESTIONS[number]))
def test_a_view_gives_tfprofs_rows(module_contrail, fresh, number):
    folder, answers = fresh
    view, options = tfprof.QUESTIONS[number]
    tfprof.compare(module_contrail, folder / "profile_15", view, options, answers[number])
    if view != "code":  # An event file has no stacks.
        tfprof.compare(module_contrail, folder / "events", view, options, answers[number])
