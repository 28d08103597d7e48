"""The least file of each format that is still a trace, for tests of discovery."""

import gzip
import json
import struct

from tests.support.wire import delimited, double, integer

START_S = 1_700_000_000


def put(path, contents):
    """Writes bytes, or anything else as JSON; JSON is gzipped if the name says so."""
    if not isinstance(contents, bytes):
        contents = json.dumps(contents).encode()
        contents = gzip.compress(contents) if path.name.endswith(".gz") else contents
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return path


def chrome(start_us=5, name="work"):
    return {"traceEvents": [{"ph": "X", "name": name, "pid": 1, "tid": 1, "ts": start_us, "dur": 10}]}


def kineto(rank=None, at_s=0, count=1):
    """`at_s` counts from START_S."""
    start_us = START_S * 10**6 + round(at_s * 10**6)
    events = [
        {"ph": "X", "cat": "cpu_op", "name": "aten::mm", "pid": 7, "tid": 7, "ts": start_us + 10 * n, "dur": 5}
        for n in range(count)
    ]
    info = {} if rank is None else {"distributedInfo": {"backend": "nccl", "rank": rank, "world_size": 4}}
    return {"schemaVersion": 1, **info, "traceEvents": events}


def step_stats():
    node = delimited(1, "dense/MatMul") + integer(2, START_S * 10**6) + integer(4, 9) + integer(5, 10)
    return delimited(1, delimited(1, "/job:localhost/replica:0/task:0/device:CPU:0") + delimited(2, node))


def run_metadata():
    return delimited(1, step_stats())


def tfprof_dump():
    device = "/job:localhost/replica:0/task:0/device:cpu:0"
    times = delimited(1, device) + delimited(2, delimited(1, integer(1, START_S * 10**6) + integer(1, 9)))
    run = integer(1, 1) + integer(2, START_S * 10**6) + delimited(5, times) + delimited(6, device)
    node = delimited(1, "dense/MatMul") + delimited(5, "MatMul") + delimited(6, device) + delimited(9, "MatMul")
    node += delimited(12, integer(1, 1) + delimited(2, run))
    return delimited(1, integer(1, 0) + delimited(2, node)) + integer(2, 1) + integer(3, 1)


def trace_proto():
    thread = delimited(3, integer(1, 1) + delimited(2, delimited(1, "main") + integer(2, 1)))
    device = delimited(1, integer(1, 0) + delimited(2, delimited(1, "/host:CPU") + thread))
    return device + delimited(4, integer(2, 1) + delimited(3, "work") + integer(9, 1000) + integer(10, 500))


def _masked_crc(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def event_file(has_profile=True):
    events = [delimited(3, "brain.Event:2"), delimited(5, delimited(1, delimited(1, "loss")))]
    events += [integer(2, 1) + delimited(8, delimited(1, "step1") + delimited(2, run_metadata()))] * has_profile
    records = [(struct.pack("<Q", len(event) + 9), double(1, START_S) + event) for event in events]
    return b"".join(size + _masked_crc(size) + event + _masked_crc(event) for size, event in records)
