"""What HTA does not answer about real PyTorch traces, against a slow and obvious reading of them."""

from collections import Counter

import pytest

from tests.peers import kineto_oracle
from tests.peers.kineto_traces import TRACES


@pytest.fixture(scope="module", params=TRACES)
def trace(request, shared_traces):
    path = shared_traces / request.param
    return path, *kineto_oracle.read(path)


def test_each_kernel_and_copy_has_its_time_and_the_step_of_its_launch(module_contrail, trace):
    path, _, gpu = trace
    sql = """SELECT e.start_ps - min(e.start_ps) OVER (), e.dur_ps, e.name, step_num
        FROM events e LEFT JOIN steps USING (host, step_id) WHERE side = 'device' AND kind IN ('kernel', 'copy')"""
    origin = min(event.start_ps for event in gpu)
    expected = Counter((event.start_ps - origin, event.dur_ps, event.name, event.step) for event in gpu)
    assert Counter(module_contrail.rows(path, sql)) == expected


def test_kernels_by_operator(module_contrail, trace):
    path, _, gpu = trace
    expected = Counter()
    for event in gpu:
        if event.category in kineto_oracle.KERNELS:
            expected[event.name, event.operator.name if event.operator else ""] += event.dur_ps
    sql = "SELECT name, coalesce(op_name, ''), sum(total_ps) FROM kernels GROUP BY 1, 2"
    assert {(name, op): time for name, op, time in module_contrail.rows(path, sql)} == dict(expected)


COLUMNS = {
    "occurrences": lambda event: not event.repeats_its_parent,
    "host_total_ps": lambda event: 0 if event.repeats_its_parent else event.dur_ps,
    "host_self_ps": lambda event: event.dur_ps - sum(child.dur_ps for child in event.children),
    # PyTorch counts a kernel twice here if the outer of two calls with one name has other children. We count it once.
    "device_total_ps": lambda event: 0 if event.is_in_its_namesake else event.device_total_ps,
    "device_self_ps": lambda event: event.device_self_ps,
}


@pytest.mark.parametrize("column", COLUMNS)
def test_operators(module_contrail, trace, column):
    path, host, gpu = trace
    expected = Counter()
    if untraced_ps := sum(event.dur_ps for event in gpu if not event.operator):
        expected["(launch not in the trace)"] = untraced_ps if column.startswith("device") else 0
    for event in host:
        name = "ProfilerStep*" if event.name.startswith(kineto_oracle.STEP) else event.name
        expected[name] += COLUMNS[column](event)
    sql = f"SELECT name, sum({column}) FROM operators GROUP BY name"
    assert dict(module_contrail.rows(path, sql)) == dict(expected)
