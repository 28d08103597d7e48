"""Runs each fuzzer for a while, one for each core, and prints a Markdown table. Any finding fails.

The corpus grows from run to run in FOLDER/corpus. A finding goes to FOLDER/findings; once it is fixed, keep it in
tests/fuzz/kept, where `make test` replays it.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.fuzz.seeds import SEEDS
from tests.support.paths import ROOT


def cpu_seconds(pid):
    """Unlike the time on the clock, it means the same on a busy machine."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def fuzz(folder, name, seconds):
    corpus, findings, log = folder / "corpus" / name, folder / "findings" / name, folder / f"{name}.log"
    for made in (corpus, findings):
        made.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[name]()):
        (corpus / f"seed-{number}").write_bytes(seed)
    flags = [f"-artifact_prefix={findings}/", "-timeout=40", "-print_final_stats=1"]
    flags.append("-entropic=0")  # With so many edges its bookkeeping takes a third of the time.
    with log.open("wb") as output, tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        env = os.environ | {"CONTRAIL_FUZZ_TARGET": name, "TMPDIR": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        env["ASAN_OPTIONS"] = "malloc_context_size=6:quarantine_size_mb=32"
        with subprocess.Popen([folder / "fuzzer", *flags, corpus], env=env, cwd=ROOT, stderr=output) as done:
            while done.poll() is None and cpu_seconds(done.pid) < seconds:
                time.sleep(1)
            done.send_signal(signal.SIGUSR1)  # It then stops after the input in hand.
    text = log.read_text(errors="replace")
    inputs, edges = (["0", *re.findall(what, text)][-1] for what in (r"executed_units: (\d+)", r" cov: (\d+)"))
    result = f"see {log}" if done.returncode else "nothing"
    print(f"| {name} | {int(inputs):,} | {int(edges):,} | {result} |", flush=True)
    return done.returncode


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzz", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the program `fuzzer`")
    parser.add_argument("--targets", nargs="+", choices=SEEDS, default=list(SEEDS))
    parser.add_argument("--seconds", type=int, default=600, help="of CPU for each target (default %(default)s)")
    options = parser.parse_args()
    print("| Target | Inputs | Edges covered | Found |\n|---|---:|---:|---|", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        statuses = list(pool.map(lambda name: fuzz(options.folder.absolute(), name, options.seconds), options.targets))
    return any(statuses)


sys.exit(main())
