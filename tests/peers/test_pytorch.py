"""A fresh capture from PyTorch on the CPU, against its own key_averages()."""

import re

import pytest

from tests.fixtures.capture import run_torch
from tests.support import key_averages

PYTHON_CALL = re.compile(r"<built-in |nn\.Module: |.*\(\d+\): ")


@pytest.mark.parametrize(("job", "trace_count"), [("windows", 2), ("ranks", 2), ("quote", 1)])
def test_operators_match_key_averages(contrail, logdir, job, trace_count):
    run_torch(job, logdir)
    traces = key_averages.read_traces(logdir)
    assert len(traces) == trace_count
    for trace in traces:
        key_averages.check(contrail, trace)


def test_with_stack_leaves_operators_as_they_are_and_adds_python_calls(contrail, logdir):
    """PyTorch lists Python's calls among the operators, and takes them out of an annotation's self time. We do not."""
    run_torch("stacks", logdir)
    _, trace = key_averages.read_traces(logdir)
    theirs = key_averages.expected(trace, by_shape=True)
    calls = {key[0]: theirs.pop(key) for key in list(theirs) if PYTHON_CALL.match(key[0])}
    assert "<built-in function sleep>" in calls

    rows = contrail.query(trace["path"], "SELECT * FROM operators")
    ours, ops = key_averages.operators(rows), key_averages.operators(row for row in rows if row["kind"] == "op")
    assert {key: figures[:2] for key, figures in ours.items()} == {key: figures[:2] for key, figures in theirs.items()}
    assert len(ops) > 100
    assert ops == {key: theirs[key] for key in ops}

    events = contrail.rows(trace["path"], "SELECT name, sum(occurrences), sum(total_ps) FROM event_names GROUP BY name")
    assert {name: (count, total) for name, count, total in events if PYTHON_CALL.match(name)} == {
        name: figures[:2] for name, figures in calls.items()
    }
