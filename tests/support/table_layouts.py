"""Traces for the table tools: what `layouts` has, and the cases that only those tools tell apart."""

from collections.abc import Callable

from tests.support import layouts
from tests.support.wire import delimited, integer
from tests.support.xspace import US, Ref, UInt, Value, XSpace

READ, WRITE = 1, 2
HBM, CMEM, VMEM = 1, 2, 3
MB = 10**6


def _accesses(*accesses: tuple[int, int, int]) -> bytes:
    return b"".join(
        delimited(1, integer(1, way) + integer(2, space) + integer(3, size)) for way, space, size in accesses
    )


def _memory(way: int, space: int) -> dict[str, Value]:
    breakdown = _accesses((way, space, 40 * MB), (READ, HBM, MB), (WRITE, HBM, MB))
    return {"flops": 1000, "bytes_accessed": 42 * MB, "memory_access_breakdown": breakdown}


TPU_COSTS: dict[str, dict[str, Value]] = {
    "dot.1": {
        "flops": 5 * 10**9,
        "model_flops": 10**10,
        "bytes_accessed": MB,
        "tf_op": "jit(f)/transpose(jvp(mlp))/dot_general:",
        "source": "src/<a&b>.py:7",
        "source_stack": "src/<a&b>.py:7:3\nsrc/it's.py:90:1",
        "deduplicated_name": "dot.0",
    },
    "add.2.remat": {"flops": 1000, "bytes_accessed": 9 * MB, "tf_op": "jit(f)/add:"},
    "add.3": {"flops": 3000, "bytes_accessed": MB, "tf_op": "jit(f)/add:"},
    "copy.4": {"tf_op": "jit(f)/rematted_computation/copy:", **_memory(READ, CMEM)},
    "copy.5": _memory(WRITE, CMEM),
    "copy.6": _memory(READ, VMEM),
    "copy.7": _memory(WRITE, VMEM),
    "send.8": {"tf_op": "model/send:XlaSendToHost"},
    "custom-call.9": {"flops": 100, "bytes_accessed": 10},
}


def tpu_costs(hostname: str = "host0", turns: int = 2, **of_custom_call: Value) -> XSpace:
    """Each of TPU_COSTS runs `turns` times, the nth for 10 + n us. Each event of the last has `of_custom_call`."""
    space = XSpace(hostname)
    space.plane("/host:CPU").line("python").event("run", 0, 1000 * US)
    memories = {"hbm": 1600.0, "cmem_rd": 3000.0, "cmem_wr": 2000.0, "vmem_rd": 9000.0, "vmem_wr": 8000.0}
    peaks: dict[str, Value] = {f"peak_{name}_bw_gigabytes_per_second": rate for name, rate in memories.items()}
    plane = space.plane("/device:TPU:0", device_type_string="TPU v4", peak_teraflops_per_second=275.0, **peaks)
    ids = {}
    for symbol, (name, stats) in enumerate(TPU_COSTS.items(), 1):
        opcode = name.partition(".")[0]
        text = f"%{name} = f32[8]{{0}} {opcode}(f32[8]{{0}} %x)"
        ids[name] = plane.metadata(text, name, hlo_category=opcode, program_id=7, symbol_id=symbol, **stats)
    line, start = plane.line("XLA Ops"), 0
    for turn in range(turns):
        for index, (name, id) in enumerate(ids.items()):
            own: dict[str, Value] = {"Time Scale Multiplier": 1.25, "dma_stall_duration_ps": turn * index * 1000}
            if name == "custom-call.9":
                own |= of_custom_call
            line.event(id, start, (10 + index) * US, **own)
            start += 30 * US
    return space


def tensorflow_eager(grouped: bool = False) -> XSpace:
    """MatMul runs op by op. Relu runs in a function, which in turn runs Tanh op by op. No kernel lasts whole ns."""
    space, cuda = XSpace(), layouts.Cuda()
    host, gpu = space.plane("/host:CPU"), layouts.gpu_plane(space)
    python, executor, stream = host.line("python"), host.line("executor"), gpu.line("Stream #1(Compute)")

    def run(op: str, kernel: str, start: int, eager: bool) -> None:
        stored: dict[str, Value] = {"is_eager": int(eager)} if grouped else {}
        executor.event(op, start, 10 * US, **stored)
        cuda.kernel(executor, start + US, stream, kernel, start + 20 * US, 7 * US + 900, tf_op=Ref(op), **stored)

    for turn in range(3):
        start, key = turn * 1000 * US, UInt(2 * turn + 1)
        python.event("EagerExecute", start, 90 * US, is_func=0).event("enqueue", start + US, US, _pt=2, _p=key)
        executor.event("dequeue", start + 5 * US, 50 * US, _ct=2, _c=key)
        run("MatMul:MatMul", "volta_h884gemm", start + 10 * US, True)
        executor.event("EagerExecute", start + 100 * US, 400 * US, is_func=1)
        run("gradient_tape/net/Relu:Relu", "relu", start + 110 * US, False)
        executor.event("EagerExecute", start + 200 * US, 100 * US, is_func=0)
        run("Tanh:Tanh", "tanh", start + 210 * US, True)
    if grouped:
        host.stat_id("group_id")
        gpu.stat_id("group_id")
    return space.sort()


def long_tables(hostname: str = "host0") -> XSpace:
    """1,100 ops on the host and on a GPU, with a kernel each. Pairs take the same time."""
    space, cuda = XSpace(hostname), layouts.Cuda()
    thread, stream = space.plane("/host:CPU").line("main"), layouts.gpu_plane(space).line("Stream #1(Compute)")
    for index in range(1100):
        op, start, dur_ps = f"layer{index}/MatMul:MatMul", index * 100 * US, 10 * US + index // 2 * 1000
        thread.event(op, start, dur_ps)
        cuda.kernel(thread, start + US, stream, f"hmma{index % 7}" if index % 3 else "sgemm", start, dur_ps, tf_op=op)
    return space


TABLE_LAYOUTS: dict[str, Callable[[], list[XSpace]]] = {
    **layouts.LAYOUTS,
    "tpu_costs": lambda: [tpu_costs()],
    "tpu_hosts": lambda: [tpu_costs(f"worker-{index}", turns=index + 1) for index in range(4)],
    "tensorflow_eager": lambda: [tensorflow_eager()],
    "tensorflow_eager_grouped": lambda: [tensorflow_eager(grouped=True)],
}
