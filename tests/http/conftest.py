import random

import pytest

from tests.http.traces import FLOW_MIDDLE, flow
from tests.support.xspace import MS, NS, US, XSpace, write_run


@pytest.fixture(scope="session")
def large_logdir(tmp_path_factory):
    """One host above the size at which thinning starts: nested bursts of every scale, with silence between them."""
    rng = random.Random(20)
    space = XSpace()
    plane = space.plane("/host:CPU")
    for thread, count in enumerate([350_000, 160_000, 40]):
        line, now_ps = plane.line(f"thread{thread}"), US
        for _ in range(count // 2):
            dur_ps = int(10 ** rng.uniform(3, 9 if rng.random() < 0.002 else 6))
            line.event(f"outer{rng.randrange(40)}", now_ps, dur_ps).event("inner", now_ps + dur_ps // 4, dur_ps // 2)
            now_ps += dur_ps + (rng.randrange(5 * MS) if rng.random() < 0.0005 or count < 100 else NS)
    tpu = space.plane("/device:TPU:0")
    dma, counters = tpu.line("DMA"), tpu.line("_counters_")
    for n in range(5000):
        dma.event("hop", MS + n * NS, NS // 2, flow=flow(n + 1, FLOW_MIDDLE))
        counters.event("rare" if n == 2500 else "frequent", MS + n * US, value=n)
    return write_run(tmp_path_factory.mktemp("large"), space)


@pytest.fixture
def run(request):
    return "".join(c for c in request.node.name if c.isalnum())
