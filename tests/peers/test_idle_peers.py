"""Idle time and overlap against Holistic Trace Analysis (HTA), and busy time against TraceLens's saved answers.

docs/compatibility.md lists the differences. Each is worked out here from the events, and the rest must be equal.
"""

import csv
import json
import subprocess
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest

from tests.peers.kineto_traces import MODERN, TRACES
from tests.peers.test_hta import GPU_WORK, NS, rebased
from tests.support.peers import venv_program

# How far the marked steps reach before the first work and after the last.
MARGINS = f"""SELECT coalesce(max(0, first - min(start_ps)) + max(0, max(start_ps + dur_ps) - last), 0)
    FROM steps, (SELECT min(start_ps) AS first, max(start_ps + dur_ps) AS last FROM events WHERE {GPU_WORK})
    WHERE NOT inferred"""
LAUNCHED = """SELECT w.start_ps, w.start_ps + w.dur_ps, min(c.start_ps), min(c.start_ps + c.dur_ps) FROM events w
    LEFT JOIN links ON to_id = w.id LEFT JOIN events c ON c.id = from_id AND c.side = 'host'
    WHERE w.side = 'device' AND w.kind IN ('kernel', 'copy') GROUP BY w.id ORDER BY 1"""


def one_stream(text):
    """HTA divides the idle time of each stream, not of the device. With only the busiest one the two are the same.
    Work without a length or a launch goes too: HTA splits a gap at the first, and guesses a call for the second."""
    trace = json.loads(text, strict=False)
    work, others = [], []
    for event in trace["traceEvents"]:
        if not event.get("name", "").startswith("ProfilerStep"):  # They would widen our span.
            (work if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset") else others).append(event)
    calls = {event["args"]["correlation"] for event in others if event.get("cat") in ("cuda_runtime", "cuda_driver")}
    ((busiest, _),) = Counter(event["tid"] for event in work).most_common(1)
    work = [
        event for event in work if event["tid"] == busiest and event["dur"] and event["args"]["correlation"] in calls
    ]
    return json.dumps(trace | {"traceEvents": others + work})


@pytest.fixture(scope="module")
def copies(shared_traces, tmp_path_factory):
    texts = {name: rebased(shared_traces / name) for name in TRACES}
    texts |= {f"one stream of {name}": one_stream(texts[name]) for name in MODERN}
    paths = {name: tmp_path_factory.mktemp("hta") / "trace.json" for name in texts}
    for name, text in texts.items():
        paths[name].write_text(text)
    return paths


@pytest.fixture(scope="module")
def hta(copies, tmp_path_factory):
    script, output = Path(__file__).with_name("hta_idle_answers.py"), tmp_path_factory.mktemp("hta") / "answers"
    subprocess.run([venv_program("hta", "python"), "-P", script, output, *copies.values()], check=True)
    answers = json.loads(output.read_text())
    return {name: answers[str(path)] for name, path in copies.items()}


@pytest.mark.parametrize("name", TRACES)
def test_the_temporal_breakdown(module_contrail, shared_traces, hta, name):
    (ours,) = module_contrail.report(shared_traces / name, "idle")["rows"]
    margins_ps = module_contrail.value(shared_traces / name, MARGINS)
    assert {
        "kernel": ours["span_ps"] - margins_ps,
        "idle": ours["idle_ps"] - margins_ps,
        "compute": ours["compute_ps"],
        "non_compute": ours["exposed_comm_ps"] + ours["exposed_copy_ps"],
    } == {part: hta[name][part] * NS for part in ("kernel", "idle", "compute", "non_compute")}


def test_the_overlap_of_communication_and_compute(module_contrail, shared_traces, hta):
    ours = {name: module_contrail.report(shared_traces / name, "comms")["overlap_pct"] for name in TRACES}
    assert {name: pct and round(pct, 2) for name, pct in ours.items()} == {
        name: hta[name]["overlap_pct"] for name in TRACES
    }
    assert sum(bool(pct) for pct in ours.values()) >= 2


@pytest.mark.parametrize("name", MODERN)
def test_the_idle_breakdown(module_contrail, copies, hta, name):
    """HTA gives a whole gap to the host if the launch began in it. We give the host what is before the call's end."""
    path, theirs = copies[f"one stream of {name}"], hta[f"one stream of {name}"]["causes"]
    moved_ps = 0
    for (_, idle_from, _, _), (start, _, called, returned) in pairwise(module_contrail.rows(path, LAUNCHED)):
        moved_ps += max(0, start - returned) if called > idle_from else -max(0, min(returned, start) - idle_from)
    (ours,) = module_contrail.report(path, "idle")["rows"]
    host_ps = ours["idle_ps"] - ours["idle_queued_ps"] + moved_ps
    assert theirs["host_wait"] > 0
    # HTA rounds each of its three sums to 10 ns.
    assert abs(host_ps - theirs["host_wait"] * NS) <= 5 * NS
    assert abs(ours["idle_queued_ps"] - moved_ps - (theirs["kernel_wait"] + theirs.get("other", 0)) * NS) <= 10 * NS


def test_busy_time_against_tracelens(module_contrail, shared_traces):
    """It writes milliseconds as doubles, and numbers the GPUs from 1."""
    columns = {
        "computation": "compute",
        "exposed_comm": "exposed_comm",
        "exposed_memcpy": "exposed_copy",
        "busy": "busy",
        "idle": "idle",
        "total": "span",
        "total_comm": "comm",
        "total_memcpy": "copy",
    }
    folder = shared_traces / "jax-mi300x-conv"
    with (folder / "expected-tracelens" / "gpu_timeline.csv").open() as file:
        theirs = {
            (f"/device:GPU:{int(row['gpu_pid']) - 1}", columns[row["type"].removesuffix("_time")]): round(
                float(row["time ms"]) * 1e9
            )
            for row in csv.DictReader(file)
        }
    rows = module_contrail.report(folder, "idle")["rows"]
    assert {(row["process"], name): row[f"{name}_ps"] for row in rows for name in columns.values()} == theirs
