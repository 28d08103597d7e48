"""Whichever allocation, read or write fails, the answer is right or an error that says so, with no leak, and the next
answer is right.

$CONTRAIL_FAULT_SAMPLES limits each test to so many calls, evenly spread.
"""

import json
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import host_layouts, layouts
from tests.support.paths import FIXTURES
from tests.support.xspace import write_run

SAMPLES = int(os.environ.get("CONTRAIL_FAULT_SAMPLES", "0"))
CAUSES = {"alloc": "memory", "read": "Input/output error", "write": "No space left|disk is full"}
TRACES = {
    "xspace": lambda logdir: write_run(logdir, layouts.jax_gpu(steps=2)),
    "pytorch": lambda logdir: host_layouts.write(logdir, host_layouts.simulate(1, 2)),
    "run_metadata": lambda _: FIXTURES / "session_cpu/bare",
}


@pytest.fixture(scope="module")
def shim(tmp_path_factory):
    path = tmp_path_factory.mktemp("shim") / "shim.so"
    subprocess.run(
        ["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", path, Path(__file__).with_name("shim.c")], check=True
    )
    return path


def without_warnings(stdout):
    return json.loads(stdout) | {"warnings": None}


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("kind", ["alloc", "read", "write"])
@pytest.mark.parametrize("trace", TRACES)
def test_the_nth_call_fails(contrail, logdir, tmp_path, shim, trace, kind):
    path = TRACES[trace](logdir)
    time.sleep(0.1)  # Discovery remembers a file only once it has settled, and all runs must do the same.

    def run(cache, nth):
        command = [contrail.binary, "report", path, "--format=json", "--threads=1", "--cache_dir", cache]
        env = contrail.env | {"LD_PRELOAD": str(shim), "CONTRAIL_FAULT": f"{kind}:{nth}"}
        return subprocess.run(command, env=env, capture_output=True, text=True, timeout=60, check=False)

    def counts(done):
        return map(int, done.stderr.split()[-2:])

    right = run(tmp_path / "right", 0)
    call_count, usual_blocks = counts(right)
    assert right.returncode == 0 and call_count > 5

    def try_one(nth):
        done = run(cache := tmp_path / str(nth), nth)
        after = run(cache, 0) if any(cache.glob("*")) else right  # An empty cache is where `right` began.
        leftovers = list(cache.glob("*/*.tmp-*"))
        shutil.rmtree(cache, ignore_errors=True)
        if done.returncode not in (0, 1) or (
            done.returncode and not re.search(r"^contrail: (?!warning)", done.stderr, re.M)
        ):
            return f"{nth}: status {done.returncode}: {done.stderr}"
        if done.returncode and not re.search(CAUSES[kind], done.stderr):
            return f"{nth}: another cause is blamed: {done.stderr}"
        if done.returncode == 0 and without_warnings(done.stdout) != without_warnings(right.stdout):
            return f"{nth}: a wrong answer: {done.stderr}"
        if after.stdout != right.stdout or leftovers:
            return f"{nth}: the cache is spoilt: {after.stderr}"
        if (leaked := list(counts(done))[1] - usual_blocks) > 0:
            return f"{nth}: {leaked} blocks leaked: {done.stderr}"
        return done.returncode

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(try_one, range(1, call_count + 1, call_count // SAMPLES + 1 if SAMPLES else 1)))
    print(f"{trace}, {kind}: {len(results)} of {call_count} calls, {results.count(1)} errors")
    faults = [result for result in results if isinstance(result, str)]
    assert not faults, f"{len(faults)} of {len(results)}:\n" + "\n".join(faults[:20])
    assert 1 in results, "no fault took effect"


def test_a_host_that_cannot_be_read_is_missed(contrail, logdir, shim):
    host_layouts.write(logdir, host_layouts.simulate(3, 2))
    fault = {"LD_PRELOAD": str(shim), "CONTRAIL_FAULT": f"file:{(logdir / 'host1.json').stat().st_ino}"}
    report = contrail("report", logdir, "--format=json", env=fault).json()
    assert len(report["hosts"]) == 2
    assert any("host1" in warning and "Input/output error" in warning for warning in report["warnings"])
