"""Traces of a few events, for tests that are about something other than their analysis."""

from tests.support.xspace import MS, XSpace


def cpu_steps(host="host0", steps=((1, 10), (2, 10)), *, op="dense/MatMul:MatMul", start_ms=0, input_ms=0):
    """Back-to-back steps on a CPU, given as (number, milliseconds). Each waits for input, then runs `op` to its end."""
    space = XSpace(host)
    line = space.plane("/host:CPU").line("main")
    start = start_ms * MS
    for number, dur_ms in steps:
        line.event("train", start, dur_ms * MS, _r=1, **({} if number is None else {"step_num": number}))
        if input_ms:
            line.event("IteratorGetNext:IteratorGetNext", start, input_ms * MS)
        line.event(op, start + input_ms * MS, (dur_ms - input_ms) * MS)
        start += dur_ms * MS
    return space


def many_events(host="host0", count=30_000, threads=2):
    """Pairs of an outer and an inner event with an argument each, `count` events to a thread."""
    space = XSpace(host)
    plane = space.plane("/host:CPU")
    for thread in range(threads):
        line = plane.line(f"thread{thread}")
        for index in range(count // 2):
            line.event(f"outer{index % 7}", index * 1000, 900, turn=index)
            line.event("inner", index * 1000 + 100, 300 + index % 5, text=f"t{index % 3}")
    return space
