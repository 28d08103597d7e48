"""The tool `memory_profile`, against XProf's. With CONTRAIL_WRITE_GOLDENS=1, XProf's answers replace the goldens."""

import os

import pytest

from tests.support import wire
from tests.support.allocators import (
    ALLOCATOR_LAYOUTS,
    GOLDEN_CAPTURES,
    GOLDEN_LAYOUTS,
    Allocator,
    comparable,
    read_golden,
    write_golden,
)
from tests.support.xspace import US, UInt, XSpace, host_file

TAG = "memory_profile"


def check_stand_ins(case, host, answer):
    """The block that stands for several must be an allocation that happened, by the time of the peak."""
    for name, allocator in answer["memoryProfilePerAllocator"].items():
        where = f"WHERE host = '{host}' AND allocator = '{name}'"
        (peak,) = case.sql(f"SELECT peak_time_ps FROM memory_allocators {where}")
        origin_ps = peak["peak_time_ps"] - int(allocator["profileSummary"]["peakStatsTimePs"])
        sql = f"SELECT * FROM memory_events {where} AND action = 'allocate' AND time_ps <= {peak['peak_time_ps']}"
        happened = {
            (row["time_ps"] - origin_ps, row["address"] % 2**64, row["size_bytes"], row["allocated_bytes"])
            for row in case.sql(sql)
        }
        for snapshot in allocator["memoryProfileSnapshots"]:
            block, state = snapshot["activityMetadata"], snapshot["aggregationStats"]
            fields = snapshot["timeOffsetPs"], block["address"], block["allocationBytes"], state["heapAllocatedBytes"]
            assert tuple(map(int, fields)) in happened


def fields_numbered(message, number):
    return [value for each, _, value in wire.fields(message) if each == number]


def number_at(message, number):
    return (fields_numbered(message, number) or [0])[-1]


def edited(message, number, change):
    """The message with `change` applied to each field of that number."""
    fields = wire.fields(message)
    return b"".join(wire.field(each, kind, change(value) if each == number else value) for each, kind, value in fields)


def with_number(message, number, value):
    return b"".join(wire.field(*field) for field in wire.fields(message) if field[0] != number) + wire.integer(
        number, value
    )


def on_one_clock(plane):
    """Counts the times of all threads with allocator events from the earliest one's start. No event moves."""
    entries = [(number_at(entry, 1), fields_numbered(entry, 2)[0]) for entry in fields_numbered(plane, 4)]
    ids = {id for id, metadata in entries if number_at(metadata, 2) in (b"MemoryAllocation", b"MemoryDeallocation")}
    lines = [
        line
        for line in fields_numbered(plane, 3)
        if any(number_at(event, 1) in ids for event in fields_numbered(line, 4))
    ]
    origin_ns = min((number_at(line, 3) for line in lines), default=0)

    def rebase(line):
        shift_ps = (number_at(line, 3) - origin_ns) * 1000
        if line not in lines or not shift_ps:
            return line
        return with_number(
            edited(line, 4, lambda event: with_number(event, 2, number_at(event, 2) + shift_ps)), 3, origin_ns
        )

    return edited(plane, 3, rebase)


def xprof_answer(case, host):
    """XProf is given the same events on one clock, without which it orders them wrongly: a test below shows it."""
    run = f"one-clock/{case.run}"
    space = edited(
        case.files[host].read_bytes(),
        1,
        lambda plane: on_one_clock(plane) if number_at(plane, 2) == b"/host:CPU" else plane,
    )
    host_file(case.peers.xprof_logdir, host, f"{run}-{host}").write_bytes(space)
    return case.peers.xprof.data(f"{run}-{host}", TAG, host=host)


def compare(case, has_golden):
    for host in case.hosts:
        ours, theirs = case.peers.ours.data(case.run, TAG, host=host), xprof_answer(case, host)
        assert comparable(ours) == comparable(theirs)
        check_stand_ins(case, host, ours)
        check_stand_ins(case, host, theirs)
        if has_golden and host == case.hosts[0]:
            if os.environ.get("CONTRAIL_WRITE_GOLDENS"):
                write_golden(case.run, comparable(theirs))
            assert read_golden(case.run) == comparable(theirs)


def test_every_field_is_xprofs(case):
    compare(case, has_golden=case.run in GOLDEN_LAYOUTS + GOLDEN_CAPTURES)


@pytest.mark.parametrize("name", ALLOCATOR_LAYOUTS)
def test_every_field_is_xprofs_on_built_allocators(peers, name):
    compare(peers.add(name, ALLOCATOR_LAYOUTS[name]()), has_golden=True)


def curve(answer):
    (allocator,) = answer["memoryProfilePerAllocator"].values()
    return [
        (
            int(each["timeOffsetPs"]),
            each["activityMetadata"]["tfOpName"],
            int(each["aggregationStats"]["heapAllocatedBytes"]),
        )
        for each in allocator["sampledTimelineSnapshots"]
    ]


def test_xprof_ignores_when_a_thread_starts_and_frees_a_block_before_it_exists(peers):
    space, allocator = XSpace(), Allocator()
    host = space.plane("/host:CPU")
    allocator.allocate(host.line("early", timestamp_ns=1000), 5 * US, 1, 100, "op")
    allocator.free(host.line("late", timestamp_ns=9000), 2 * US, 1)
    ours, theirs = peers.add("memory-thread-clocks", space).both(TAG)
    assert curve(ours) == [(5 * US, "op", 100), (10 * US, "op", 0)]
    assert curve(theirs) == [(2 * US, "", 0), (5 * US, "op", 100)]


def test_xprof_reads_a_number_of_another_type_as_zero(peers):
    space = XSpace()
    stats = {"bytes_allocated": UInt(100), "fragmentation": 1}
    Allocator().allocate(space.plane("/host:CPU").line("main"), US, 1, 100, "op", **stats)
    answers = peers.add("memory-number-types", space).both(TAG)
    peaks = [answer["memoryProfilePerAllocator"]["GPU_0_bfc"]["profileSummary"]["peakStats"] for answer in answers]
    assert [(peak["heapAllocatedBytes"], peak["fragmentation"]) for peak in peaks] == [("100", 1), ("0", 0)]
