"""However many threads index a trace, and in whatever order they meet its parts, the answer is the same."""

import pytest

from tests.bench.repeat import repeat
from tests.support import layouts
from tests.support.small_traces import cpu_steps
from tests.support.xspace import XSpace, host_file

QUERIES = (
    "SELECT * FROM steps",
    "SELECT count(*), sum(step_id * (id % 101)), sum(self_ps), sum(depth) FROM events",
    "SELECT count(*), sum(from_id * (to_id % 101)) FROM links",
    "SELECT * FROM links LIMIT 5 OFFSET 20000",
)


@pytest.mark.parametrize("layout", [layouts.jax_gpu, cpu_steps])
def test_a_trace_of_many_tasks(contrail, logdir, tmp_path, layout):
    repeat(layout().to_bytes(), 8 * 10**6, host_file(logdir))
    alone, together = (
        [contrail.rows(logdir, sql, "--threads", threads, "--cache_dir", tmp_path / str(threads)) for sql in QUERIES]
        for threads in (1, 5)
    )
    assert alone == together and len(alone[0]) > 500


def test_of_two_faults_the_first_is_named(contrail, logdir, tmp_path):
    space = XSpace()
    plane = space.plane("/host:CPU")
    for name, count in (("short", 10), ("long", 30_000)):  # The longer line is read first.
        line = plane.line(name)
        line.event("marked", 0, 0x7F7F7F)
        for index in range(count):
            line.event("work", 10**7 + index * 1000, 900)
    whole = space.to_bytes()
    duration = b"\x18\xff\xfe\xfd\x03"
    assert whole.count(duration) == 2
    host_file(logdir).write_bytes(whole.replace(duration, b"\x1f" + duration[1:]))
    for threads in (1, 4):
        message = contrail("index", logdir, "--threads", threads, status=1).stderr
        byte = int(message.partition("byte ")[2].partition(":")[0].split()[0].rstrip(","))
        assert whole.index(duration) - 8 < byte < whole.index(duration), message
