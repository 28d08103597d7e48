"""Traces for the tools that show steps: what `table_layouts` has, and the cases that only those tools tell apart."""

from collections.abc import Callable

from tests.support import layouts
from tests.support.wire import integer
from tests.support.xspace import US, Plane, Ref, Value, XSpace

CATEGORIES = (
    "infeed",
    "convolution",
    "custom-call",
    "host send",
    "host recv-done",
    "send-done",
    "recv",
    "all-reduce",
    "all-reduce fusion",
    "all-to-all",
    "all-gather",
    "megacore fusion",
    "async-done",
    "sparsecorev0 outfeed",
    "sparsecorev0 infeed",
    "outfeed",
)
TPU_PERIOD_PS = 30_000 * US


def _run_steps(plane: Plane, prefix: str, categories: tuple[str, ...], steps: int, salt: int) -> None:
    """Each op lasts under 1.3 ms, by a different amount for each op, step and `salt`."""
    names = (
        ("Steps", "XLA Modules", "XLA Ops") if not prefix else [prefix + name for name in ("Steps", "Modules", "Ops")]
    )
    markers, modules, ops = (plane.line(name) for name in names)
    ids = [
        plane.metadata(
            f"%op.{symbol} = f32[] op()",
            f"op.{symbol}",
            hlo_category=category,
            program_id=7,
            symbol_id=symbol,
            tf_op=f"jit(f)/op{symbol}:",
            flops=10**7 * symbol if category == "convolution" else 0,
        )
        for symbol, category in enumerate(categories, 1)
    ]
    for step in range(steps):
        start = step * TPU_PERIOD_PS + (100 + 37 * salt) * US
        dur_ps = (24_000 + 170 * step - 90 * salt) * US
        markers.event(str(step), start, dur_ps, group_id=step)
        modules.event("jit_f(7)", start + US, dur_ps - 2 * US, group_id=step)
        for index, id in enumerate(ids):
            op_ps = (300 + 55 * index + (index * 7 + step * 13 + salt * 29) % 11 * 15) * US + salt + 1
            ops.event(id, start + (10 + 1400 * index) * US, op_ps, group_id=step)


def tpu_categories(
    hostname: str = "host0", steps: int = 3, sparse_cores: int = 0, infeed: bool = True, salt: int = 0
) -> XSpace:
    """Three TensorCores run an op of each of CATEGORIES a step. The first two share a chip. The host waits for input
    for 2 ms a step. The trace comes with its steps."""
    space, categories = XSpace(hostname), tuple(name for name in CATEGORIES if infeed or "infeed" not in name)
    host = space.plane("/host:CPU", matrix_unit_utilization_percent=31.25 + salt, hbm_utilization_percent=12.5)
    python, feeder = host.line("python"), host.line("feeder")
    for step in range(steps):
        start = step * TPU_PERIOD_PS
        python.event("train", start, TPU_PERIOD_PS - US, group_id=step, step_name=f"train {step}")
        python.event("Iterator::Prefetch::Map::TFRecord", start + 3000 * US, 700 * US, group_id=step)
        python.event("IteratorGetNext:IteratorGetNext", start + 4000 * US, 1500 * US, group_id=step)
        feeder.event("feed/InfeedEnqueueTuple:InfeedEnqueueTuple", start + step * US, 500 * US, group_id=step)
    for core in range(3):
        details = integer(2, 4 + core) + integer(4, core // 2)
        plane = space.plane(f"/device:TPU:{core}", core, device_type_string="TPU v5", core_details=details)
        _run_steps(plane, "", categories, steps, salt + core)
    for core in range(sparse_cores):
        name, details = f"/device:TPU:0 SparseCore {core}", integer(2, 8 + core) + integer(4, 0)
        plane = space.plane(name, 100 + core, core_details=details)
        _run_steps(plane, "Sparse Core ", categories, steps, salt + 5 + core)
    return space


def gpu_classes(hostname: str = "host0", steps: int = 8, first_ps: int = 0) -> XSpace:
    """Two GPUs run kernels of 16 and of 32 bits, NCCL and each kind of copy, which overlap in part."""
    space, cuda = XSpace(hostname), layouts.Cuda()
    python = space.plane("/host:CPU").line("python")
    gpus = [layouts.gpu_plane(space, ordinal) for ordinal in range(2)]
    streams = [[gpu.line(f"Stream #{id}", id) for id in (1, 2, 3)] for gpu in gpus]
    kernels: tuple[tuple[str, int, int, dict[str, Value]], ...] = (
        ("sgemm", 1000, 1000, {"tf_op": Ref("a/MatMul:MatMul"), "shape": Ref("(half[8,8];half[8,8])")}),
        ("fp16_cast", 2100, 300, {"tf_op": Ref("a/Cast:Cast"), "shape": Ref("(float[8,8])")}),
        ("turing_fp16_s1688gemm", 2500, 700, {"tf_op": Ref("gradient_tape/b/MatMul:MatMul")}),
        ("relu", 3300, 900, {"tf_op": Ref("b/Relu:Relu")}),
    )
    for step in range(steps):
        start = first_ps + step * 10_000 * US
        python.event("train", start, 9000 * US, _r=1, step_num=step + 20)
        for ordinal, (compute, nccl, copies) in enumerate(streams):
            call, at = start + (10 + 200 * ordinal) * US, start + (500 + 130 * ordinal) * US
            for index, (name, start_us, dur_us, stats) in enumerate(kernels):
                dur_ps = (dur_us + 9 * step) * US + 1000 * ordinal
                cuda.kernel(python, call + 10 * index * US, compute, name, at + start_us * US, dur_ps, **stats)
            cuda.kernel(python, call + 50 * US, nccl, "ncclAllReduce", at + 4000 * US, (1500 - 40 * ordinal) * US)
            for index, (name, start_us) in enumerate((("MemcpyHToD", 0), ("MemcpyDToD", 5300), ("MemcpyDToH", 6000))):
                cuda.copy(python, call + (60 + 10 * index) * US, copies, name, at + start_us * US, (600 + step) * US)
    return space.sort()


def input_stages(hostname: str = "host0", steps: int = 7, wait_us: int = 900) -> XSpace:
    """A CPU job whose pipeline has an op of each category, of tf.data and of Grain."""
    space = XSpace(hostname)
    host = space.plane("/host:CPU")
    python, reader = host.line("python"), host.line("reader")
    space.errors += ["Second error", "First error"]
    space.warnings += ["A warning"]
    for step in range(steps):
        start = step * 10_000 * US
        python.event("train", start, (9000 + 70 * step) * US, _r=1, step_num=step)
        python.event("IteratorGetNext:IteratorGetNext", start + 10 * US, (wait_us + step) * US)
        python.event("Iterator::Batch", start + 20 * US, 400 * US)
        python.event("Iterator::Batch::TextLine", start + 30 * US, 150 * US)
        python.event("MemcpyHToD", start + 3000 * US, 333 * US)
        python.event("dense/MatMul:MatMul", start + 4000 * US, 4200 * US)
        reader.event("Iterator::Prefetch::ParallelMapV2", start, 800 * US)
        reader.event("Iterator::Prefetch::ParallelMapV2::TFRecord", start + US, 310 * US)
        for index, category in enumerate(("read", "Preprocessing", "enqueue", "unknown", "other"), 1):
            stage: dict[str, Value] = {"_ipl_stage_id": 10**9 + index, "_ipl_stage_cat": category}
            reader.event(f"stage{index}", start + index * 1000 * US, index * 101 * US, _ipl_stage_name="s", **stage)
    return space.sort()


STEP_LAYOUTS: dict[str, Callable[[], list[XSpace]]] = {
    "tpu_categories": lambda: [tpu_categories()],
    "tpu_without_infeed": lambda: [tpu_categories(infeed=False)],
    "tpu_sparse_cores": lambda: [tpu_categories(sparse_cores=2)],
    "tpu_step_hosts": lambda: [tpu_categories(f"worker-{index}", 3 + index % 2, salt=3 * index) for index in range(4)],
    "gpu_classes": lambda: [gpu_classes()],
    "gpu_step_hosts": lambda: [gpu_classes(f"worker{i}", 8 + i % 2, i // 2 * 10_200 * US) for i in range(4)],
    "input_stages": lambda: [input_stages()],
}
