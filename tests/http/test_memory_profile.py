"""The tool `memory_profile`. The goldens are XProf's answers; tests/peers/test_memory_profile.py writes them."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.allocators import (
    ALLOCATOR_LAYOUTS,
    GOLDEN_CAPTURES,
    GOLDEN_LAYOUTS,
    churn,
    comparable,
    read_golden,
    two_steps,
)
from tests.support.layouts import LAYOUTS
from tests.support.paths import FIXTURES
from tests.support.xspace import write_run

TAG = "memory_profile"


@pytest.mark.parametrize("name", [*ALLOCATOR_LAYOUTS, *GOLDEN_LAYOUTS])
def test_a_built_trace_gives_xprofs_answer(contrail, logdir, name):
    spaces = LAYOUTS[name]() if name in LAYOUTS else [ALLOCATOR_LAYOUTS[name]()]
    server = contrail.serve(write_run(logdir, *spaces))
    assert comparable(server.data("run", TAG, host=spaces[0].hostname)) == read_golden(name)


@pytest.mark.parametrize("name", GOLDEN_CAPTURES)
def test_a_capture_gives_xprofs_answer(contrail, name):
    assert comparable(contrail.serve(FIXTURES / name).data(name, TAG, host="host0")) == read_golden(name)


def test_several_hosts_are_refused_with_a_sentence(contrail, logdir):
    server = contrail.serve(write_run(logdir, two_steps("a"), two_steps("b")))
    assert TAG in server.plugin("run_tools", run="run").json()
    for query in ({}, {"host": "ALL_HOSTS"}, {"hosts": "a,b"}):
        answer = server.plugin("data", run="run", tag=TAG, **query)
        assert answer.status == 400
        assert "one host, not 2; name one, as in host=a" in answer.text


def test_the_part_is_built_on_first_need_and_again_when_it_is_damaged(contrail, logdir):
    server = contrail.serve(write_run(logdir, churn()))
    server.data("run")
    assert [path.name for path in contrail.cache_dir.glob("*/*.sqlite")] == ["base.sqlite"]
    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda _: server.data("run", TAG, host="host0"), range(8)))
    assert answers == [answers[0]] * 8
    assert sorted(path.name for path in contrail.cache_dir.glob("*/*.sqlite*")) == ["base.sqlite", "memory.sqlite"]
    (part,) = contrail.cache_dir.glob("*/memory.sqlite")
    part.write_bytes(b"damaged")
    assert server.data("run", TAG, host="host0", unlike_the_kept_answer=1) == answers[0]
    assert part.read_bytes().startswith(b"SQLite")


def test_a_changed_trace_leaves_no_part_of_the_old_one(contrail, logdir):
    server = contrail.serve(write_run(logdir, churn()))
    server.data("run", TAG, host="host0")
    write_run(logdir, two_steps())
    assert comparable(server.data("run", TAG, host="host0")) == read_golden("two_steps")
    assert len(list(contrail.cache_dir.glob("*/memory.sqlite"))) == 1
