"""GPU work in real PyTorch traces, against Holistic Trace Analysis (HTA). Everything must agree to the nanosecond."""

import gzip
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

from tests.peers.kineto_traces import MODERN, TRACES
from tests.support.peers import venv_program

NS = 1000
TIME = re.compile(r'(?<="ts": )\d+')
GPU_WORK = "side = 'device' AND kind IN ('kernel', 'copy')"


def rebased(path):
    """HTA reads times as doubles, which hold a Unix time only to 250 ns. So its copy starts near 0."""
    text = gzip.decompress(path.read_bytes()).decode()
    origin = min(map(int, TIME.findall(text)))
    return TIME.sub(lambda time: str(int(time[0]) - origin), text)


@pytest.fixture(scope="module")
def hta(shared_traces, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hta")
    copies = {name: folder / f"{index}.json" for index, name in enumerate(TRACES)}
    for name, copy in copies.items():
        copy.write_text(rebased(shared_traces / name))
    script, output = Path(__file__).with_name("hta_answers.py"), folder / "answers"
    subprocess.run([venv_program("hta", "python"), "-P", script, output, *copies.values()], check=True)
    answers = json.loads(output.read_text())
    return {name: answers[str(copy)] for name, copy in copies.items()}


def totals(keyed_events):
    """Sorted rows of key, count and picoseconds."""
    counts, times = Counter(), Counter()
    for key, event in keyed_events:
        counts[key] += 1
        times[key] += event["dur"] * NS
    assert counts
    return sorted((*key, counts[key], times[key]) for key in counts)


def is_kernel(event):
    return not event["name"].startswith(("Memcpy", "Memset"))


@pytest.mark.parametrize("name", TRACES)
def test_time_by_kernel_and_copy(module_contrail, shared_traces, hta, name):
    sql = f"SELECT name, sum(total_ps) FROM event_names WHERE {GPU_WORK} GROUP BY name"
    ours = dict(module_contrail.rows(shared_traces / name, sql))
    assert ours == {kernel: time * NS for kernel, time in hta[name]["totals"].items()}


@pytest.mark.parametrize("name", TRACES)
def test_kernel_counts(module_contrail, shared_traces, hta, name):
    sql = "SELECT name, sum(occurrences), sum(total_ps) FROM kernels GROUP BY name"
    theirs = totals(((event["name"],), event) for event in hta[name]["events"] if is_kernel(event))
    assert sorted(module_contrail.rows(shared_traces / name, sql)) == theirs


@pytest.mark.parametrize("name", TRACES)
def test_busy_time(module_contrail, shared_traces, hta, name):
    sql = "SELECT busy_ps FROM activity WHERE side = 'device' AND busy_ps > 0"
    assert module_contrail.value(shared_traces / name, sql) == hta[name]["busy"] * NS


def test_each_rank_of_a_run_keeps_its_own_busy_time(module_contrail, shared_traces, hta):
    sql = "SELECT busy_ps FROM activity WHERE side = 'device' AND busy_ps > 0 ORDER BY host"
    theirs = [(hta[name]["busy"] * NS,) for name in TRACES if name.startswith("pt-2rank/")]
    assert module_contrail.rows(shared_traces / "pt-2rank", sql) == theirs


@pytest.mark.parametrize("name", TRACES)
def test_the_step_of_each_kernel_and_copy(module_contrail, shared_traces, hta, name):
    path = shared_traces / name
    assert [num for (num,) in module_contrail.rows(path, "SELECT step_num FROM steps ORDER BY 1")] == hta[name]["steps"]
    sql = f"""SELECT e.name, coalesce(step_num, -1), count(*), sum(e.dur_ps)
        FROM events e LEFT JOIN steps USING (host, step_id) WHERE {GPU_WORK} GROUP BY 1, 2"""
    theirs = totals(((event["name"], event["step"]), event) for event in hta[name]["events"])
    assert sorted(module_contrail.rows(path, sql)) == theirs


@pytest.mark.parametrize("name", MODERN)
def test_the_operator_of_each_kernel(module_contrail, shared_traces, hta, name):
    sql = "SELECT name, coalesce(op_name, ''), sum(occurrences), sum(total_ps) FROM kernels GROUP BY 1, 2"
    pairs = zip(hta[name]["events"], hta[name]["operators"], strict=True)
    theirs = totals(((event["name"], operator), event) for event, operator in pairs if is_kernel(event))
    assert sorted(module_contrail.rows(shared_traces / name, sql)) == theirs
