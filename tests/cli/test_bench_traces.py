"""The benchmark's long traces are only worth timing if each copy in them is a whole, separate piece of work."""

import gzip

import pytest

from tests.bench import kineto, repeat_kineto
from tests.bench.repeat import repeat
from tests.support import layouts
from tests.support.paths import FIXTURES
from tests.support.xspace import host_file

SEEDS = {
    "tensorflow_gpu": lambda: layouts.tensorflow_gpu().to_bytes(),
    "jax_gpu": lambda: layouts.jax_gpu().to_bytes(),
    "tpu_training": lambda: layouts.tpu_training().to_bytes(),
    "jax_cpu": lambda: next((FIXTURES / "jax_cpu").rglob("*.xplane.pb")).read_bytes(),
}


@pytest.mark.parametrize("name", SEEDS)
def test_a_repeated_trace_has_each_step_and_link_again(contrail, tmp_path, name):
    seed = SEEDS[name]()
    host_file(tmp_path / "once").write_bytes(seed)
    copies = repeat(seed, 40 * len(seed), host_file(tmp_path / "many"))
    assert copies > 30

    steps = "SELECT dur_ps, device_dur_ps, input_ps FROM steps ORDER BY start_ps"
    once = contrail.rows(tmp_path / "once", steps)
    assert once
    assert contrail.rows(tmp_path / "many", steps) == once * copies
    for total in ("count(DISTINCT step_num) FROM steps", "count(*) FROM links", "event_count FROM hosts"):
        sql = f"SELECT {total}"
        assert contrail.value(tmp_path / "many", sql) == copies * contrail.value(tmp_path / "once", sql)


def test_a_repeated_pytorch_trace_has_each_step_and_operator_again(contrail, tmp_path):
    seed = min((FIXTURES / "torch_cpu").glob("*.gz"))
    text = gzip.decompress(seed.read_bytes()).decode()
    assert repeat_kineto.repeat(text, int(2.5 * len(text)), tmp_path / kineto.FILE) == 3
    once = kineto.totals(contrail, seed)
    assert all(once[:3])
    assert kineto.totals(contrail, tmp_path) == [3 * value for value in once]
