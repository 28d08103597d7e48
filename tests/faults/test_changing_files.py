"""A trace is shrunk, replaced and deleted under a busy server. Each answer is that of some version, or an error."""

import http.client
import os
import random
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.bench.repeat import repeat
from tests.support import layouts
from tests.support.xspace import host_file

CHANGES, CLIENTS = 120, 4
QUESTIONS = (
    ("/data", {"tag": "kernel_stats"}),
    ("/data", {"tag": "trace_viewer@", "resolution": 20}),
    ("/api/query", {"sql": "SELECT count(*), sum(length(value)) FROM args WHERE event_id < 3000"}),
)


def ask(server, number):
    path, query = QUESTIONS[number]
    return server.get(path, run="run", **query)


def test_a_trace_changes_while_it_is_served(contrail, logdir, tmp_path):
    path, spare = host_file(logdir), tmp_path / "spare"
    wholes = []
    for steps in (3, 5):
        repeat(layouts.jax_gpu(steps=steps).to_bytes(), steps * 10**6, path)
        wholes.append(path.read_bytes())
    cut_size = len(wholes[0]) * 9 // 10
    versions = [*wholes, *(whole[:cut_size] for whole in wholes)]

    def replace(version):
        spare.write_bytes(version)
        spare.replace(path)

    server, right = contrail.serve(logdir), {}
    for version in versions:
        replace(version)
        right[version] = [ask(server, number).body for number in range(len(QUESTIONS))]
    is_over, outcomes = threading.Event(), Counter()

    def client(seed):
        draw = random.Random(seed)
        while not is_over.is_set():
            number = draw.randrange(len(QUESTIONS))
            try:
                answer = ask(server, number)
            except http.client.IncompleteRead:
                outcomes["broken off"] += 1
                continue
            outcomes[answer.status] += 1
            if answer.status == 200:
                assert answer.body in [bodies[number] for bodies in right.values()], answer.text[-400:]
            else:
                assert "host0" in answer.text or "run" in answer.text, answer.text

    draw = random.Random(0)
    with ThreadPoolExecutor(CLIENTS) as pool:
        clients = [pool.submit(client, seed) for seed in range(CLIENTS)]
        try:
            for _ in range(CHANGES):
                replace(draw.choice(wholes))
                time.sleep(draw.uniform(0, 0.06))
                draw.choice([path.unlink, lambda: os.truncate(path, cut_size), lambda: None])()
                time.sleep(draw.uniform(0, 0.02))
        finally:
            is_over.set()
        for done in clients:
            done.result()
    print(dict(outcomes))
    assert outcomes[200] and len(outcomes) > 1
    replace(wholes[1])
    assert [ask(server, number).body for number in range(len(QUESTIONS))] == right[wholes[1]]
