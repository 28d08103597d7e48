"""64 clients for a minute: cold runs, zooms, dropped connections and readers that stall."""

import contextlib
import os
import random
import re
import socket
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.bench import scale_traces
from tests.bench.repeat import repeat
from tests.support import layouts
from tests.support.xspace import host_file, write_run

CLIENTS, COLD_RUNS = 64, 40
SECONDS = float(os.environ.get("CONTRAIL_LOAD_SECONDS", "60"))
LARGE_BYTES = int(os.environ.get("CONTRAIL_LOAD_LARGE_MB", "300")) * 10**6
# Under ThreadSanitizer, starting a thread waits until that thread runs. A busy server then accepts connections more
# slowly than the clients that never wait for an answer make them, so they must pause for longer.
PAUSE_S = float(os.environ.get("CONTRAIL_LOAD_PAUSE_SECONDS", "0.4"))
TAGS = ("overview_page", "kernel_stats", "hlo_stats", "op_profile", "memory_profile")


def resident_mib(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_minute_of_load(contrail, logdir, tmp_path, is_recorded):
    """The server's own profile counts the builds, but grows with every request."""
    seed = scale_traces.one_line_seed().to_bytes()
    for run, size_bytes in (("medium", 5 * 10**6), ("large", LARGE_BYTES)):
        repeat(seed, size_bytes, host_file(logdir, run=run))
    for number in range(COLD_RUNS):
        write_run(logdir, layouts.jax_gpu(steps=3 + number), run=f"cold{number}")
    server = contrail.serve(logdir, *(["--self_profile", tmp_path / "own"] if is_recorded else []))
    server.data("medium", resolution=100)
    started, answers = time.monotonic(), {}

    def share():
        return (time.monotonic() - started) / SECONDS

    def look_at_a_run(draw):
        run, tag = f"cold{draw.randrange(min(int(share() * 2 * COLD_RUNS) + 1, COLD_RUNS))}", draw.choice(TAGS)
        answer = server.plugin("data", run=run, tag=tag)
        assert answer.status == 200 and answers.setdefault((run, tag), answer.body) == answer.body

    def zoom(draw):
        start = draw.uniform(0, 2000)
        window = {"start_time_ms": start, "end_time_ms": start + draw.uniform(1, 300), "resolution": 200}
        answer = server.plugin("data", run="medium", tag="trace_viewer@", **window)
        assert answer.status == 200 and b'"ph":"X"' in answer.body

    def leave(draw, stall_s):
        with socket.create_connection((server.host, server.port)) as connection:
            connection.sendall(
                f"GET /data?run=medium&tag=trace_viewer&n={draw.random()} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
            )
            time.sleep(stall_s)

    def client(number):
        draw, count = random.Random(number), 0
        time.sleep(draw.uniform(0, PAUSE_S))
        ways = [look_at_a_run, zoom] * 3 + [lambda draw: leave(draw, 0), lambda draw: leave(draw, 5)]
        while share() < 1:
            ways[number % len(ways)](draw)
            count += 1
            time.sleep(draw.uniform(0, PAUSE_S))
        return count

    def open_the_large_run():
        time.sleep(SECONDS / 5)
        assert server.plugin("data", run="large", tag="overview_page").status == 200

    memory, small_s = [], []
    with ThreadPoolExecutor(CLIENTS + 4) as pool:
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        large = [pool.submit(open_the_large_run) for _ in range(4)]
        while share() < 1:
            memory.append(resident_mib(server.process.pid))
            before = time.monotonic()
            assert server.plugin("hosts", run="medium", tag="trace_viewer@").status == 200
            if before - started > SECONDS / 5 and not large[0].done():
                small_s.append(time.monotonic() - before)
            time.sleep(0.02)
        request_count = sum(done.result() or 0 for done in clients + large)
    with contextlib.closing(socket.create_connection((server.host, server.port))) as stalled:
        stalled.sendall(b"GET /data?run=large&tag=trace_viewer HTTP/1.1\r\nHost: localhost\r\n\r\n")
        stalled.recv(1)
        before = time.monotonic()
        server.stop()
    quarters = [statistics.median(memory[i * len(memory) // 4 : (i + 1) * len(memory) // 4]) for i in range(4)]
    print(
        f"{request_count} requests; MiB in each quarter {[round(mib) for mib in quarters]}, at most {max(memory):.0f}"
    )
    print(f"while indexing: median {1000 * statistics.median(small_s):.0f} ms, most {1000 * max(small_s):.0f} ms")
    print(f"SIGTERM: {time.monotonic() - before:.2f} s")
    assert len(small_s) > 3, "small requests are answered while the large run is indexed"
    if is_recorded:
        builds = contrail.value(tmp_path / "own", "SELECT count(*) FROM events WHERE name = 'build index'")
        assert builds == len({run for run, _ in answers}) + 2
