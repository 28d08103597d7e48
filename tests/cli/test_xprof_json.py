"""The trace JSON of TensorFlow 2, JAX and XProf."""

import shutil

import pytest

from tests.support import layouts
from tests.support.least_files import put
from tests.support.older_traces import (
    GPU,
    HOST,
    KERNELS,
    LINKS,
    OPS,
    PARTS,
    TPU,
    Json,
    issues,
    jax_host,
    jax_tpu,
    keras_2_4,
)
from tests.support.xspace import US, write_run

SAME_AS_XSPACE = (
    "SELECT device_type, device_count FROM hosts",
    "SELECT name, occurrences, total_ps, self_ps FROM ops WHERE side = 'device' ORDER BY 1",
    "SELECT name, self_ps FROM ops WHERE side = 'host' AND self_ps > 0 ORDER BY 1",
    "SELECT name, sum(occurrences), sum(total_ps) FROM kernels GROUP BY 1 ORDER BY 1",
    "SELECT step_id, step_num, name, start_ps, dur_ps, device_dur_ps, input_ps, compute_ps, collective_ps, copy_ps,"
    " output_ps, host_ps, wait_ps, other_ps, user_numbered FROM steps ORDER BY 1",
)
SAME_WITHOUT_XLA = (
    "SELECT side, program_id, name, type, framework_op, source FROM ops WHERE self_ps > 0 ORDER BY 1, 3",
    "SELECT name, op_name, sum(total_ps) FROM kernels GROUP BY 1, 2 ORDER BY 1, 2",
)


@pytest.fixture
def save(logdir):
    return lambda trace: put(logdir / "trace.json", trace.document())


def assert_same(contrail, xspace, converted, queries):
    answers = [contrail.rows(xspace, sql) for sql in queries]
    assert [contrail.rows(converted, sql) for sql in queries] == answers
    assert sum(map(bool, answers)) >= 3


@pytest.mark.parametrize("layout", ["tensorflow_gpu", "jax_gpu", "tpu_training"])
def test_xprofs_timeline_gives_what_its_xspace_does(contrail, logdir, tmp_path, layout):
    write_run(logdir, getattr(layouts, layout)())
    timeline = contrail.serve(logdir).data("run", "trace_viewer", host="host0")
    queries = SAME_AS_XSPACE + (() if layout == "jax_gpu" else SAME_WITHOUT_XLA)
    assert_same(contrail, logdir, put(tmp_path / "alone/host0.trace.json.gz", timeline), queries)


@pytest.mark.parametrize("name", ["tf23-t4", "tf24-gpu-steps-b8", "tf28-windows-cupti-error"])
def test_tensorflows_json_gives_what_the_xspace_beside_it_does(contrail, shared_traces, logdir, name):
    shutil.copy(next((shared_traces / name).rglob("*.trace.json.gz")), logdir)
    assert_same(contrail, shared_traces / name, logdir, SAME_AS_XSPACE + SAME_WITHOUT_XLA)


def test_tensorflow_2_4_names_a_kernels_op_in_its_annotation(contrail, save):
    path = save(keras_2_4())
    assert contrail.rows(path, OPS) == [
        ("device", "loss/mul", "Mul", 1, 30),
        ("device", "x/_2", "_Recv", 1, 4),
        ("host", "loss/mul", "Mul", 1, 10),
    ]
    assert contrail.rows(path, KERNELS) == [("mul_kernel", "loss/mul", 1, 30)]
    assert contrail.rows(path, f"SELECT step_id, step_num, {PARTS} FROM steps") == [(4, 500, 100, 4, 30, 0, 10, 56)]
    assert contrail.rows(path, LINKS) == [("mul_kernel", "mul_kernel")]
    kinds = "SELECT kind, derived FROM events WHERE name = 'Mul' ORDER BY 1"
    assert contrail.rows(path, kinds) == [("op", 0), ("summary", 0)]


def test_processes_without_names_go_by_their_threads(contrail, save):
    trace = keras_2_4()
    trace.events = [event for event in trace.events if event["name"] != "process_name"]
    assert contrail.rows(save(trace), KERNELS) == [("mul_kernel", "loss/mul", 1, 30)]


def test_a_gpu_without_events_is_a_gpu_and_a_warning(contrail, save):
    trace = Json().add(HOST, "python", "a:Add", 0, 5)
    for name in (f"one {GPU} (pid 1)", f"two {GPU} (pid 2)"):
        trace.pid(name)
    path = save(trace)
    assert contrail.rows(path, "SELECT device_type, device_count FROM hosts") == [("GPU", 2)]
    assert issues(contrail, path) == {"no_gpu_times": 1}


def test_jax_steps_go_by_time_and_kernels_by_their_launch(contrail, save):
    trace = jax_host(2)
    for n, module in enumerate(("jit_f", "jit_g")):
        xla = {"hlo_op": "fusion.1", "hlo_module": module, "correlation_id": n}
        trace.add(HOST, "runtime", "fused", 100 * n + 10, 5, **xla)
        trace.add(GPU, "Stream #7(Compute)", "fused", 200 + 50 * n, 20 + n, **xla, name=f"jit({module})/mul")
    path = save(trace)
    assert contrail.rows(path, f"SELECT name, user_numbered, dur_ps / {US}, compute_ps / {US} FROM steps") == [
        ("learn 7", 1, 220, 20),
        ("learn 8", 1, 171, 21),
    ]
    assert contrail.rows(path, "SELECT side, name, framework_op FROM ops ORDER BY 3") == [
        ("device", "fusion.1", "jit(jit_f)/mul"),
        ("device", "fusion.1", "jit(jit_g)/mul"),
    ]


@pytest.mark.parametrize(("host_steps", "numbers"), [(2, [7, 8]), (3, [0, 1]), (0, [0, 1])])
def test_a_tpus_steps_take_the_hosts_numbers_if_there_are_as_many(contrail, save, host_steps, numbers):
    path = save(jax_tpu(host_steps))
    assert contrail.rows(path, f"SELECT step_num, {PARTS} FROM steps") == [(n, 80, 10, 60, 0, 0, 10) for n in numbers]
    assert contrail.rows(path, "SELECT program_id, type, framework_op, source FROM ops WHERE name = 'fusion'") == [
        (program, "loop fusion", "f/mul", "m.py:3") for program in (11, 12)
    ]
    merged = "SELECT value FROM args JOIN events ON id = event_id WHERE derived AND key = 'device_offset_ps'"
    assert contrail.rows(path, merged) == [("0",), ("1",)]


def test_a_tpus_ops_are_timed_and_nested_on_its_own_clock(contrail, save):
    trace = Json().add(TPU, "XLA Ops", "while", 0, 100, device_offset_ps=900 * US, device_duration_ps=50 * US)
    trace.add(TPU, "XLA Ops", "dot", 60, 40, device_offset_ps=930 * US, device_duration_ps=20 * US)
    trace.add(TPU, "XLA Ops", "odd", 200, 7, device_offset_ps=-1, device_duration_ps="soon")
    assert [row[1::3] for row in contrail.rows(save(trace), OPS)] == [("dot", 20), ("odd", 7), ("while", 30)]
