"""PyTorch's "[memory]" events, in traces made here and against a plain reading of real ones."""

import gzip
import json
from collections import Counter, defaultdict

import pytest

from tests.support import chrome
from tests.support.chrome import US, annotation, op
from tests.support.paths import FIXTURES

HELPERS = ("aten::empty", "aten::new_empty", "aten::resize_")


def memory(ts, size, addr=None, allocated=None, reserved=None, device=(1, 0), tid=1):
    args = {"Device Type": device[0], "Device Id": device[1], "Bytes": size}
    args |= {"Addr": addr, "Total Allocated": allocated, "Total Reserved": reserved}
    args = {key: value for key, value in args.items() if value is not None}
    return chrome.event("i", "[memory]", ts, tid=tid, args=args)


def write(logdir, events, gpu_bytes=(10_000, 10_000)):
    devices = [{"id": at, "name": "A100", "totalGlobalMem": size} for at, size in enumerate(gpu_bytes)]
    chrome.write(logdir, events, "worker.pt.trace.json", schemaVersion=1, deviceProperties=devices)
    return logdir


def training():
    """1,000 bytes are from before the trace, and a block of step 1 is still alive at the peak in step 2."""
    return [
        annotation("ProfilerStep#1", 0, 100),
        annotation("forward", 5, 60),
        op("aten::linear", 10, 40),
        op("aten::addmm", 12, 30),
        op("aten::empty", 14, 4),
        memory(15, 512, addr=1, allocated=1512, reserved=2000),
        op("aten::empty_strided", 70, 4),
        memory(71, 64, addr=2**63 + 5, allocated=64, reserved=0, device=(0, -1)),
        annotation("ProfilerStep#2", 100, 100),
        memory(110, 256, addr=2, allocated=1768, reserved=2000),
        op("aten::mm", 120, 20, tid=2),
        memory(125, 1024, addr=3, allocated=2792, reserved=4000, tid=2),
        memory(130, 8, addr=3, allocated=8, reserved=100, device=(1, 1)),
        memory(150, -512, addr=1, allocated=2280, reserved=5000),
    ]


def test_usage_is_what_is_allocated_and_the_reserved_pool_is_apart(contrail, logdir):
    columns = "allocator, peak_bytes, reserved_bytes, peak_pool_bytes, capacity_bytes, available_bytes, untraced_bytes"
    assert contrail.rows(write(logdir, training()), f"SELECT {columns} FROM memory_allocators") == [
        ("CPU", 64, 0, None, None, None, 0),
        ("GPU 0", 2792, 0, 5000, 10_000, 7208, 1000),
        ("GPU 1", 8, 0, 100, 10_000, 9992, 0),
    ]
    unknown = "SELECT DISTINCT fragmentation, lifetime_peak_bytes, requested_bytes FROM memory_events"
    assert contrail.rows(logdir, unknown) == [(None, None, None)]
    sql = "SELECT time_ps, used_bytes, pool_bytes FROM {} WHERE allocator = 'GPU 0'"
    curve = [(15 * US, 1512, 2000), (110 * US, 1768, 2000), (125 * US, 2792, 4000), (150 * US, 2280, 5000)]
    assert contrail.rows(logdir, sql.format("memory_curve")) == curve
    assert contrail.rows(logdir, sql.format("memory_events")) == curve


def test_a_block_has_the_operator_that_wanted_it(contrail, logdir):
    report = contrail.report(write(logdir, training()), "memory")
    assert report["warnings"] == []
    assert [(row["allocator"], row["op_name"], row["region"], row["total_bytes"]) for row in report["rows"]] == [
        ("GPU 0", "aten::mm", "", 1024),
        ("GPU 0", "(allocated before the trace)", "", 1000),
        ("GPU 0", "aten::addmm", "forward", 512),
        ("GPU 0", "(outside any operator)", "", 256),
        ("CPU", "aten::empty_strided", "", 64),
        ("GPU 1", "(outside any operator)", "", 8),
    ]
    freed = "SELECT op_name, step_num FROM memory_events JOIN steps USING (host, step_id) WHERE action = 'free'"
    assert contrail.rows(logdir, freed) == [("aten::addmm", 2)]


def test_gpus_of_different_sizes_have_no_capacity(contrail, logdir):
    write(logdir, training(), gpu_bytes=(10_000, 20_000))
    assert contrail.rows(logdir, "SELECT DISTINCT capacity_bytes FROM memory_allocators") == [(None,)]


def test_the_plugins_table_has_the_blocks_of_every_step(contrail, logdir):
    server = contrail.serve(write(logdir, training()))
    run = server.get("api/runs").json()["runs"][0]["name"]
    profile = server.get("data/plugin/profile/data", run=run, tag="memory_profile", host="worker").json()
    assert profile["memoryIds"] == ["CPU", "GPU 0", "GPU 1"]
    gpu = profile["memoryProfilePerAllocator"]["GPU 0"]
    summary, peak = gpu["profileSummary"], gpu["profileSummary"]["peakStats"]
    assert (peak["heapAllocatedBytes"], peak["stackReservedBytes"], peak["freeMemoryBytes"]) == ("2792", "0", "7208")
    assert (summary["memoryCapacity"], summary["peakBytesUsageLifetime"]) == ("10000", "2792")
    blocks = [snapshot["activityMetadata"] for snapshot in gpu["memoryProfileSnapshots"]] + gpu["specialAllocations"]
    assert [(block["tfOpName"], block["requestedBytes"]) for block in blocks] == [
        ("aten::mm", "1024"),
        ("aten::addmm", "512"),
        ("(outside any operator)", "256"),
        ("allocated before the trace", "1000"),
    ]


def test_an_old_file_gives_a_least_peak_and_says_what_is_a_guess(contrail, logdir):
    events = [op(name, 10 * at, 9, cat="Operator") for at, name in enumerate(("first", "second", "third"))]
    events += [memory(1, 100), memory(11, 100), memory(12, -100), memory(21, 300), memory(40, -50, tid=2)]
    report = contrail.report(write(logdir, events), "memory")
    assert [(row["op_name"], row["total_bytes"], row["peak_bytes"]) for row in report["rows"]] == [
        ("third", 300, 450),
        ("first", 100, 450),
        ("(allocated before the trace)", 50, 450),
    ]
    totals, addresses = report["warnings"]
    assert "no totals" in totals and "no addresses" in addresses
    known = "SELECT has_totals, has_addresses, capacity_bytes, peak_pool_bytes FROM memory_allocators"
    assert contrail.rows(logdir, known) == [(0, 0, None, None)]
    assert contrail.rows(logdir, "SELECT DISTINCT address FROM memory_events") == [(None,)]


def test_events_without_a_size_are_passed_over_and_huge_ones_do_not_overflow(contrail, logdir):
    sizes = [0, "many", 1.5, None, 2**63 - 1, 2**63 - 1, -(2**63), 2**64 - 1]
    write(logdir, [op("aten::add", 0, 50), *(memory(at, size) for at, size in enumerate(sizes))])
    assert contrail.rows(logdir, "SELECT event_count, peak_bytes FROM memory_allocators") == [(3, 2**63 - 1)]


def test_an_empty_view_says_why_in_the_words_of_the_format(contrail, logdir):
    assert "profile_memory=True" in contrail("report", write(logdir, training()[:3]), "--view", "memory").stdout
    plain = logdir / "plain.json"
    plain.write_text(json.dumps([op("MemoryAllocation", 0, 1, cat="") | {"args": {"bytes_allocated": 5}}]))
    assert "this trace is neither" in contrail("report", plain, "--view", "memory").stdout


def read_plainly(path):
    """For each device, its curve and the blocks alive at its last peak, as (operator, size)."""
    events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
    ops = [event for event in events if event.get("cat") == "cpu_op"]
    by_device = defaultdict(list)
    for event in sorted((event for event in events if event.get("name") == "[memory]"), key=lambda event: event["ts"]):
        by_device[f"GPU {event['args']['Device Id']}" if event["args"]["Device Type"] else "CPU"].append(event)

    def owner(event):
        around = [o for o in ops if o["tid"] == event["tid"] and o["ts"] <= event["ts"] <= o["ts"] + o["dur"]]
        names = [o["name"] for o in sorted(around, key=lambda o: o["dur"])]
        return ([name for name in names if not name.startswith(HELPERS)] + names[::-1] + ["(outside any operator)"])[0]

    for device, log in by_device.items():
        curve, alive = [], {}
        for args in (event["args"] for event in log):
            curve.append(args.get("Total Allocated", sum(curve[-1:]) + args["Bytes"]))
        for event in log[: len(curve) - curve[::-1].index(max(curve))]:
            alive[event["args"].get("Addr")] = event
        blocks = Counter(
            (owner(event), event["args"]["Bytes"]) for event in alive.values() if event["args"]["Bytes"] > 0
        )
        yield device, curve, blocks


def check_against_plain_reading(contrail, path, has_addresses=True):
    devices = list(read_plainly(path))
    assert contrail.value(path, "SELECT count(*) FROM memory_allocators") == len(devices) > 0
    for device, curve, blocks in devices:
        where = f"WHERE allocator = '{device}'"
        assert contrail.rows(path, f"SELECT used_bytes FROM memory_events {where}") == [(used,) for used in curve]
        peak = f"SELECT peak_bytes, untraced_bytes + (SELECT sum(total_bytes) FROM memory_at_peak {where})"
        assert contrail.rows(path, f"{peak} FROM memory_allocators {where}") == [(max(curve), max(curve))]
        if has_addresses:
            sql = f"SELECT op_name, size_bytes, sum(occurrences) FROM memory_at_peak {where} GROUP BY 1, 2"
            assert {(name, size): count for name, size, count in contrail.rows(path, sql)} == blocks


def test_a_capture_on_a_cpu(contrail):
    check_against_plain_reading(contrail, max((FIXTURES / "torch_cpu").glob("*.gz")))


@pytest.mark.parametrize(("folder", "has_addresses"), [("pt-h100-qwen", True), ("pt-resnet50-2021", False)])
def test_published_traces(contrail, shared_traces, folder, has_addresses):
    check_against_plain_reading(contrail, min((shared_traces / folder).glob("*.gz")), has_addresses)
