"""Traces shaped as real profilers write them, for hardware that the tests do not have.

Each function states its timeline, so a test can work out the right answer by hand. None is grouped into steps
beforehand, and none stores a derived line.
"""

from collections.abc import Callable
from itertools import count

from tests.support.hlo import Module
from tests.support.xspace import US, Line, Plane, Ref, UInt, Value, XSpace

CAPTURE_UNIX_NS = 1_750_000_000 * 10**9
ORIGIN_PS = 100 * US  # where the first step starts
STEP_GAP_PS = 20 * US
TF_EXECUTOR = 2  # a context type


def _finish(space: XSpace, end_ps: int) -> XSpace:
    return space.captured_at(CAPTURE_UNIX_NS, CAPTURE_UNIX_NS + end_ps // 1000).sort()


def gpu_plane(space: XSpace, ordinal: int = 0) -> Plane:
    """An NVIDIA A100."""
    return space.plane(
        f"/device:GPU:{ordinal}",
        ordinal,
        device_vendor="Nvidia",
        gpu_device_name="NVIDIA A100-SXM4-40GB",
        clock_rate=1_410_000,
        core_count=108,
        memory_bandwidth=UInt(1_555_200_000_000),
        memory_size=UInt(42_298_834_944),
        compute_cap_major=8,
        compute_cap_minor=0,
    )


class Cuda:
    """Writes both halves of a piece of GPU work as CUPTI does: the host's call, and what ran on a stream."""

    CALL_PS = 5 * US

    def __init__(self) -> None:
        self._correlation_ids = count(1)

    def kernel(
        self, thread: Line, call_ps: int, stream: Line, name: str, start_ps: int, dur_ps: int, /, **stats: Value
    ) -> None:
        details = Ref("regs:32 static_shared:0 dynamic_shared:1024 grid:64,1,1 block:256,1,1 occ_pct:50")
        id = self._call(thread, call_ps, name)
        stream.event(name, start_ps, dur_ps, correlation_id=id, context_id="$$1", kernel_details=details, **stats)

    def copy(self, thread: Line, call_ps: int, stream: Line, name: str, start_ps: int, dur_ps: int, /) -> None:
        details = Ref("kind_src:pinned kind_dst:device size:262144 dest:0 async:1")
        id = self._call(thread, call_ps, name)
        stream.event(name, start_ps, dur_ps, correlation_id=id, context_id="$$1", memcpy_details=details)

    def _call(self, thread: Line, call_ps: int, name: str) -> UInt:
        id = UInt(next(self._correlation_ids))
        thread.event(name, call_ps, self.CALL_PS, device_id=UInt(0), correlation_id=id, context_id="$$1")
        return id


TF_GPU_STEP_PS = 1000 * US
TF_GPU_KERNELS = (  # op, kernel, duration
    ("model/conv/Conv2D:Conv2D", "ampere_scudnn_128x64_relu_interior_nn_v1", 400 * US),
    ("model/conv/Relu:Relu", "Relu_GPU_DT_FLOAT_DT_FLOAT_kernel", 50 * US),
    ("model/dense/MatMul:MatMul", "ampere_fp16_s1688gemm_fp16_128x128_ldg8_nn", 250 * US),
    ("SGD/update/ResourceApplyGradientDescent:ResourceApplyGradientDescent", "EigenMetaKernel", 100 * US),
)


def tensorflow_gpu(hostname: str = "host0", steps: int = 5, wait_ps: int = 10 * US, first_step: int = 10) -> XSpace:
    """TensorFlow training on one GPU. A step lasts TF_GPU_STEP_PS + `wait_ps`; a long wait is a stalled iterator.

    Microseconds into a step: the iterator blocks from 31 for `wait_ps`. With the wait taken out, MemcpyH2D runs from
    60 to 80, TF_GPU_KERNELS back to back from 120 to 920, and MemcpyD2H from 930 to 940.
    """
    space, cuda = XSpace(hostname), Cuda()
    host, gpu = space.plane("/host:CPU"), gpu_plane(space)
    python, executor = host.line("python", 4001), host.line("tf_Compute/4002", 4002)
    compute = gpu.line("Stream #13(Compute)", 13)
    upload, download = gpu.line("Stream #14(MemcpyH2D)", 14), gpu.line("Stream #15(MemcpyD2H)", 15)
    for op in ("IteratorGetNext:IteratorGetNext", *(op for op, _, _ in TF_GPU_KERNELS)):
        host.metadata(op, display_name=op.partition(":")[2])
    start = ORIGIN_PS
    for number in range(first_step, first_step + steps):
        run, fed = 7_000_000 + number, start + wait_ps
        python.event("train", start, TF_GPU_STEP_PS + wait_ps, _r=1, step_num=number)
        python.event("EagerExecute", start + 5 * US, 980 * US + wait_ps, eager_op=Ref("train_function"), is_func=1)
        python.event("FunctionRun", start + 10 * US, 10 * US, id=run, _r=1, _pt=TF_EXECUTOR, _p=run)
        process_ps = 200 * US + wait_ps
        executor.event("ExecutorState::Process", start + 25 * US, process_ps, id=run, iter_num=0, _ct=2, _c=run)
        executor.event("IteratorGetNext:IteratorGetNext", start + 31 * US, wait_ps)
        executor.event("IteratorGetNextOp::DoCompute", start + 31 * US + wait_ps // 4, wait_ps // 2, id=run, iter_num=0)
        cuda.copy(executor, fed + 50 * US, upload, "MemcpyH2D", fed + 60 * US, 20 * US)
        call, busy = fed + 100 * US, fed + 120 * US
        for op, kernel, dur_ps in TF_GPU_KERNELS:
            executor.event(op, call, 15 * US)
            cuda.kernel(executor, call + 5 * US, compute, kernel, busy, dur_ps, tf_op=Ref(op))
            call, busy = call + 20 * US, busy + dur_ps
        cuda.copy(executor, call, download, "MemcpyD2H", fed + 930 * US, 10 * US)
        start += TF_GPU_STEP_PS + wait_ps + STEP_GAP_PS
    return _finish(space, start)


def train_step_module(program_id: int) -> Module:
    """dot.1, then the loop fusion fusion.2, then all-reduce.3, then copy.4, which has no provenance."""
    module = Module("jit_train_step", program_id)
    total = module.computation("sum", dimensions=())
    total.add("add.9", "add", total.parameter("a"), total.parameter("b"))
    fused = module.computation("fused_tanh")
    fused.add("tanh.8", "tanh", fused.parameter("x"), op_name="jit(train_step)/mlp/tanh")
    main = module.computation("main")
    operands = main.parameter("batch"), main.parameter("weights")
    value = main.add("dot.1", "dot", *operands, op_name="jit(train_step)/mlp/dot_general", source=("src/model.py", 21))
    value = main.add(
        "fusion.2",
        "fusion",
        value,
        calls=fused,
        fusion_kind="kLoop",
        op_name="jit(train_step)/mlp/tanh",
        source=("src/model.py", 22),
    )
    value = main.add(
        "all-reduce.3", "all-reduce", value, calls=total, op_name="jit(train_step)/psum", source=("src/train.py", 40)
    )
    main.add("copy.4", "copy", value)
    return module


def embed(space: XSpace, *modules: Module) -> None:
    """Adds the plane that holds the programs."""
    plane = space.plane("/host:metadata")
    for module in modules:
        plane.metadata(module.label, **{"Hlo Proto": module.to_bytes()})


JAX_GPU_STEP_PS = 1000 * US
JAX_GPU_PROGRAM_ID = 42
JAX_GPU_KERNELS = (  # instruction, kernel, duration
    ("dot.1", "ampere_sgemm_128x64_nn", 300 * US),
    ("dot.1", "splitKreduce_kernel", 50 * US),
    ("fusion.2", "loop_tanh_fusion", 150 * US),
    ("all-reduce.3", "ncclDevKernel_AllReduce_Sum_f32_RING_LL", 200 * US),
    ("copy.4", "wrapped_copy", 40 * US),
)


def jax_gpu(hostname: str = "host0", steps: int = 5, first_step: int = 100, delay_ps: int = 0) -> XSpace:
    """JAX training on one NVIDIA GPU. A step lasts JAX_GPU_STEP_PS + `delay_ps`, by which the all-reduce is longer.

    Microseconds into a step: MemcpyH2D runs from 30 to 60, JAX_GPU_KERNELS back to back from 150 to 890 (the NCCL one
    on a stream of its own), and MemcpyD2H from 920 to 930.
    """
    space, cuda, module = XSpace(hostname), Cuda(), train_step_module(JAX_GPU_PROGRAM_ID)
    embed(space, module)
    gpu, host = gpu_plane(space), space.plane("/host:CPU")
    scopes, scope_ids = space.plane("/host:__ScopeRangeCallStack__"), count(1)
    python, runtime = host.line("python", 4001), host.line("py_xla_execute/4002", 4002)
    compute, collective = gpu.line("Stream #13(Compute)", 13), gpu.line("Stream #16(Compute)", 16)
    upload, download = gpu.line("Stream #14(MemcpyH2D)", 14), gpu.line("Stream #15(MemcpyD2H)", 15)
    program: dict[str, Value] = {"hlo_module": Ref(module.name), "program_id": module.program_id}
    start = ORIGIN_PS
    for number in range(first_step, first_step + steps):
        python.event("train", start, JAX_GPU_STEP_PS + delay_ps, _r=1, step_num=number)
        python.event("BatchedDevicePut", start + 10 * US, 30 * US)
        cuda.copy(python, start + 20 * US, upload, "MemcpyH2D", start + 30 * US, 30 * US)
        python.event("PjitFunction(train_step)", start + 70 * US, 200 * US)
        python.event("PJRT_LoadedExecutable_Execute linkage", start + 80 * US, 5 * US, _pt=14, _p=number)
        runtime.event("PJRT_LoadedExecutable_Execute", start + 100 * US, 150 * US, _ct=14, _c=number)
        runtime.event("GpuExecutable::ExecuteThunks", start + 110 * US, 130 * US, module_name=Ref(module.name))
        module_scope, op_scopes = next(scope_ids), {op: next(scope_ids) for op, _, _ in JAX_GPU_KERNELS}
        for scope in op_scopes.values():
            scopes.numbered_stat(scope, module_scope)
        call, busy = start + 120 * US, start + 150 * US
        for op, kernel, dur_ps in JAX_GPU_KERNELS:
            stream, dur_ps = (collective, dur_ps + delay_ps) if kernel.startswith("nccl") else (compute, dur_ps)
            stats = {"tf_op": Ref("XlaModule:"), "hlo_op": Ref(op), "scope_range_id": op_scopes[op], **program}
            cuda.kernel(runtime, call, stream, kernel, busy, dur_ps, **stats)
            call, busy = call + 20 * US, busy + dur_ps
        python.event("ArrayImpl.copy_to_host", start + 300 * US, 650 * US + delay_ps)
        cuda.copy(python, busy + 20 * US, download, "MemcpyD2H", busy + 30 * US, 10 * US)
        start += JAX_GPU_STEP_PS + delay_ps + STEP_GAP_PS
    return _finish(space, start)


TPU_STEP_PS = 1000 * US  # on a core
TPU_PROGRAM_ID = 12190760917235803885
TPU_CLOCK_SKEW_PS = 3 * US  # device time is behind ordinary time by this much
TPU_OPS = {  # category, provenance, flops
    "infeed.1": ("infeed", "jit(train_step)/infeed:", 0),
    "while.2": ("while", "jit(train_step)/while:", 0),
    "while.3": ("while", "jit(train_step)/while/body/while:", 0),
    "convolution.4": ("convolution", "jit(train_step)/while/body/while/body/conv/conv_general_dilated:", 10**9),
    "fusion.5": ("loop fusion", "jit(train_step)/while/body/norm/mul:", 10**6),
    "all-reduce.6": ("all-reduce", "jit(train_step)/psum:", 65536),
    "outfeed.7": ("outfeed", "", 0),
}


def _tpu_plane(space: XSpace, core: int) -> Plane:
    peaks: dict[str, Value] = {"peak_teraflops_per_second": 918.0, "peak_hbm_bw_gigabytes_per_second": 1638.0}
    plane = space.plane(f"/device:TPU:{core}", core, device_type_string="TPU v6 Lite", **peaks)
    for symbol, (name, (category, provenance, flops)) in enumerate(TPU_OPS.items(), 1):
        stats: dict[str, Value] = {"tf_op": provenance, "source": f"src/model.py:{symbol}"} if provenance else {}
        plane.metadata(
            _tpu_op_text(name),
            display_name=name,
            hlo_category=category,
            program_id=UInt(TPU_PROGRAM_ID),
            symbol_id=UInt(symbol),
            flops=flops,
            model_flops=flops,
            bytes_accessed=262144,
            **stats,
        )
    return plane


def _tpu_op_text(name: str) -> str:
    return f"%{name} = f32[256,256]{{1,0:T(8,128)}} {name.partition('.')[0]}(f32[256,256]{{1,0}} %x)"


def _on_core(line: Line, name: str, start_ps: int, dur_ps: int, /, **stats: Value) -> None:
    device_ps = UInt(start_ps - TPU_CLOCK_SKEW_PS)
    line.event(name, start_ps, dur_ps, device_offset_ps=device_ps, device_duration_ps=UInt(dur_ps), **stats)


def _tpu_ops(line: Line, start_ps: int, infeed_ps: int, core: int) -> None:
    def op(name: str, start_us: int, dur_us: int, **stats: Value) -> None:
        _on_core(line, _tpu_op_text(name), start_ps + infeed_ps + start_us * US, dur_us * US, **stats)

    if infeed_ps:
        _on_core(line, _tpu_op_text("infeed.1"), start_ps + 10 * US, infeed_ps)
    op("while.2", 20, 700)
    for turn in (30, 370):
        op("while.3", turn, 260)
        op("convolution.4", turn + 5, 120)
        op("convolution.4", turn + 130, 120)
        op("fusion.5", turn + 270, 60)
    op("all-reduce.6", 730 + 10 * core, 200 - 10 * core, all_reduce_unique_id=UInt(1))
    op("outfeed.7", 940, 30)


def tpu_training(
    hostname: str = "host0", steps: int = 4, cores: int = 2, infeed_ps: int = 40 * US, first_step: int = 100
) -> XSpace:
    """Training on TPU cores. A step lasts TPU_STEP_PS + `infeed_ps` on a core, and 100 us more on the host.

    Microseconds into a core's step: infeed.1 runs from 10 for `infeed_ps`. With that taken out, while.2 runs from 20
    to 720 and turns twice, each turn being while.3 (260, around two convolution.4 of 120) and fusion.5 (60).
    Core N enters all-reduce.6 at 730 + 10 N and all leave it at 930. outfeed.7 runs from 940 to 970.
    """
    space, period_ps = XSpace(hostname), TPU_STEP_PS + infeed_ps + 100 * US + STEP_GAP_PS
    host = space.plane("/host:CPU")
    python = host.line("python", 4001)
    for index in range(steps):
        start = ORIGIN_PS + index * period_ps
        python.event("train", start, period_ps - STEP_GAP_PS, _r=1, step_num=first_step + index)
        python.event("PjitFunction(train_step)", start + 5 * US, 30 * US)
    for core in range(cores):
        plane, queue = _tpu_plane(space, core), host.line(f"tpu_launch/{4100 + core}", 4100 + core)
        markers, modules, ops = plane.line("Steps"), plane.line("XLA Modules"), plane.line("XLA Ops")
        for index in range(steps):
            start, context = ORIGIN_PS + index * period_ps, index * cores + core + 1
            run: dict[str, Value] = {"run_id": UInt(index + 1), "queue_id": UInt(0), "core_type": UInt(0)}
            python.event("TpuExecutable::Execute", start + (10 + core) * US, US // 2, _pt=5, _p=context)
            queue.event("tpu::System::Execute", start + 25 * US, 20 * US, _ct=5, _c=context)
            queue.event("DoEnqueueProgram", start + 30 * US, 10 * US, device_ordinal=core, **run)
            start, dur_ps = start + 50 * US, TPU_STEP_PS + infeed_ps
            _on_core(markers, str(index), start, dur_ps)
            _on_core(modules, f"jit_train_step({TPU_PROGRAM_ID})", start + 5 * US, dur_ps - 10 * US, **run)
            _tpu_ops(ops, start, infeed_ps, core)
            queue.event("CompleteCallbacks", start + dur_ps + 10 * US, 10 * US, device_ordinal=core, **run)
    return _finish(space, ORIGIN_PS + steps * period_ps)


def jax_gpu_hosts(hosts: int = 3, steps: int = 5) -> list[XSpace]:
    """The hosts of one job. Each step of `workerN` is N times 100 us longer than that of `worker0`."""
    return [jax_gpu(f"worker{index}", steps, delay_ps=index * 100 * US) for index in range(hosts)]


LAYOUTS: dict[str, Callable[[], list[XSpace]]] = {
    "tensorflow_gpu": lambda: [tensorflow_gpu()],
    "tensorflow_gpu_stalled": lambda: [tensorflow_gpu(wait_ps=3000 * US)],
    "jax_gpu": lambda: [jax_gpu()],
    "jax_gpu_hosts": jax_gpu_hosts,
    "tpu_training": lambda: [tpu_training()],
}
