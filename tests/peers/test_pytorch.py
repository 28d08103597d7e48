"""A fresh capture from PyTorch on the CPU, against its own key_averages()."""

import pytest

from tests.fixtures.capture import run_torch
from tests.support import key_averages


@pytest.mark.parametrize(("job", "trace_count"), [("windows", 2), ("stacks", 2), ("ranks", 2), ("quote", 1)])
def test_operators_match_key_averages(contrail, logdir, job, trace_count):
    run_torch(job, logdir)
    traces = key_averages.read_traces(logdir)
    assert len(traces) == trace_count
    for trace in traces:
        key_averages.check(contrail, trace)
