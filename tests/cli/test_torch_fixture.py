"""Real captures from PyTorch on the CPU, against what PyTorch said of them and what the job planted."""

import pytest

from tests.support import key_averages
from tests.support.paths import FIXTURES

MS = 10**9
WINDOWS, RANKS, QUOTE = (key_averages.read_traces(FIXTURES / f"torch_{name}") for name in ("cpu", "ranks", "quote"))


@pytest.mark.parametrize("trace", [WINDOWS[0], WINDOWS[1], RANKS[1], *QUOTE], ids=["first", "second", "rank", "quote"])
def test_operators_match_key_averages(module_contrail, trace):
    key_averages.check(module_contrail, trace)


def test_each_window_is_a_run_whose_steps_wait_for_the_data_loader(module_contrail):
    folder = FIXTURES / "torch_cpu"
    runs = sorted(row["run"] for row in module_contrail("runs", folder, "--format", "json").json()["rows"])
    for run, trace in zip(runs, WINDOWS, strict=True):
        steps = module_contrail.query(folder, "SELECT * FROM steps ORDER BY start_ps", "--run", run)
        assert [step["step_num"] for step in steps] == trace["step_nums"]
        for step, slept_ms in zip(steps, trace["slept_ms"], strict=True):
            assert slept_ms * MS <= step["input_ps"] < step["dur_ps"]
        loader = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__", "[]"
        assert sum(step["input_ps"] for step in steps) == key_averages.expected(trace, by_shape=False)[loader][1]


def test_each_rank_is_a_host_with_an_all_reduce_in_each_step(module_contrail):
    sql = """SELECT host, step_num FROM events e JOIN steps USING (host, step_id)
        WHERE e.name = 'gloo:all_reduce' ORDER BY 1, 2"""
    hosts = module_contrail.rows(FIXTURES / "torch_ranks", "SELECT host, format FROM hosts ORDER BY 1")
    assert [kind for _, kind in hosts] == ["kineto"] * 2
    expected = [(host, step) for (host, _), trace in zip(hosts, RANKS, strict=True) for step in trace["step_nums"]]
    assert module_contrail.rows(FIXTURES / "torch_ranks", sql) == expected


def test_only_the_unescaped_quotes_need_a_repair(module_contrail):
    sql = "SELECT kind, message FROM import_issues"
    assert module_contrail.rows(FIXTURES / "torch_cpu", sql) == []
    ((_, message),) = module_contrail.rows(FIXTURES / "torch_quote", sql)
    assert "quote" in message
