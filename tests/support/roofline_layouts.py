"""Traces with the cases that the roofline, the op profile and the HLO table tell apart."""

from collections.abc import Callable

from tests.support import layouts
from tests.support.hlo import Module
from tests.support.wire import delimited, integer
from tests.support.xspace import US, Plane, Ref, UInt, Value, XSpace

MB = 10**6


def _costs(flops: int, hbm_bytes: int, vmem_read_bytes: int = 0) -> dict[str, Value]:
    reads = ((1, hbm_bytes), (3, vmem_read_bytes))
    breakdown = b"".join(delimited(1, integer(1, 1) + integer(2, space) + integer(3, size)) for space, size in reads)
    return {"flops": flops, "bytes_accessed": hbm_bytes + vmem_read_bytes, "memory_access_breakdown": breakdown}


def tpu_tree(hostname: str = "host0", small_ops: int = 120, scope: str = "jit(f)/mlp") -> XSpace:
    """In 1,000 us: an infeed, a loop around two like fusions and two like dots, then `small_ops` adds of about 1 us."""
    space = XSpace(hostname)
    space.plane("/host:CPU").line("python").event("run", 0, 1000 * US)
    memories = {"hbm": 1000.0, "sram_rd": 8000.0, "sram_wr": 4000.0, "vmem_rd": 8000.0, "vmem_wr": 4000.0}
    peaks: dict[str, Value] = {f"peak_{name}_bw_gigabytes_per_second": rate for name, rate in memories.items()}
    plane = space.plane(
        "/device:TPU:0", device_type_string="TPU v5 Lite", peak_teraflops_per_second=100.0, has_merged_vmem=1, **peaks
    )
    line, symbols = plane.line("XLA Ops"), iter(range(1, 10**6))

    def op(name: str, category: str, start_ps: int, dur_ps: int, stats: dict[str, Value]) -> None:
        text = f"%{name} = f32[8]{{0}} {name.partition('.')[0]}(f32[8]{{0}} %x)"
        id = plane.metadata(text, name, hlo_category=category, program_id=7, symbol_id=next(symbols), **stats)
        line.event(id, start_ps, dur_ps)

    op("infeed.1", "infeed", 0, 200 * US, _costs(0, MB))
    op("while.2", "while", 200 * US, 205 * US, _costs(10**12, 900 * MB))
    fusion: dict[str, Value] = {**_costs(MB, MB, 80 * MB), "tf_op": f"{scope}/tanh:", "deduplicated_name": "fusion.3"}
    op("fusion.3", "loop fusion", 200 * US, 20 * US, fusion)
    op("fusion.4", "loop fusion", 220 * US, 40 * US, fusion)
    dot: dict[str, Value] = {**_costs(4 * 10**9, MB), "tf_op": f"{scope}/dot:", "deduplicated_name": "dot.5"}
    op("dot.5", "dot", 260 * US, 50 * US, dot | {"source": "model.py:12", "source_stack": "model.py:12:4"})
    op("dot.6", "dot", 310 * US, 80 * US, dot)
    for index in range(small_ops):
        op(f"add.{10 + index}", "add", (500 + 2 * index) * US, US + index * 1000, _costs(10, 1000))
    op("copy.7", "copy", 990 * US, 10 * US, _costs(0, 9 * MB))
    return space


def _instruction(plane: Plane, name: str, category: str, program_id: int = 7, text: str = "", **stats: Value) -> int:
    text = text or f"%{name} = f32[8]{{0}} {name.partition('.')[0]}(f32[8]{{0}} %x)"
    symbol = int(name.rpartition(".")[2])
    return plane.metadata(text, name, hlo_category=category, program_id=program_id, symbol_id=symbol, **stats)


def _core(space: XSpace, core: int = 0) -> Plane:
    peaks: dict[str, Value] = {"peak_teraflops_per_second": 459.0, "peak_hbm_bw_gigabytes_per_second": 2765.0}
    peaks |= {"peak_sram_rd_bw_gigabytes_per_second": 9000.0, "peak_sram_wr_bw_gigabytes_per_second": 7000.0}
    return space.plane(f"/device:TPU:{core}", core, device_type_string="TPU v5", **peaks)


def tpu_sparse(hostname: str = "host0", turns: int = 1) -> XSpace:
    """In each turn, a TensorCore hands lookup.1 and update.2 to a SparseCore each, and runs add.3 inside update.2."""
    space = XSpace(hostname)
    space.plane("/host:CPU").line("python").event("run", 0, 1000 * US)
    core = _core(space)
    line = core.line("XLA Ops")
    starters = [
        _instruction(core, "lookup.1", "custom fusion", tf_op="jit(f)/embed/lookup:", **_costs(1000, MB)),
        _instruction(core, "update.2", "async-start", **_costs(7000, 3 * MB)),
    ]
    add = _instruction(core, "add.3", "add", **_costs(10, 1000))
    for number, starter in enumerate(starters):
        plane = space.plane(f"/device:TPU:0 SparseCore {number}", 10 + number)
        modules, ops = plane.line("Sparse Core Modules"), plane.line("Sparse Core Ops")
        source: dict[str, Value] = {"source": "embed.py:3", "source_stack": "embed.py:3:1", "tf_op": "jit(f)/gather:"}
        loop = _instruction(plane, "while.11", "while", 9, **_costs(5000, 5 * MB))
        gather = _instruction(plane, "gather.12", "gather", 9, **_costs(700, MB, 3 * MB), **source)
        sort = _instruction(plane, "sort.remat.13", "sort", 9, flops=90, model_flops=45, bytes_accessed=7000)
        for turn in range(turns):
            start = (300 * turn + 100 * number) * US
            line.event(starter, start, (90 - number) * US, offload_core_id=UInt(number), tc_offload_start_id=turn + 1)
            if number:
                line.event(add, start + US, 3 * US)
            modules.event(
                "offloaded(9)",
                start + 5 * US,
                80 * US,
                offload_core_id=UInt(number),
                tc_offload_start_id=UInt(turn + 1),
            )
            ops.event(loop, start + 6 * US, 50 * US).event(gather, start + 7 * US, 11 * US, vdd_energy_j=0.1)
            ops.event(gather, start + 20 * US, (13 + number) * US, vdd_energy_j=0.7, dma_stall_duration_ps=US)
            ops.event("unnumbered", start + 40 * US, 2 * US).event(sort, start + 60 * US, 9 * US)
            ops.event(sort, start + 87 * US, US)  # In no module.
    return space.sort()


def tpu_details(hostname: str = "host0") -> XSpace:
    """Two cores whose events have energies and clock rates of their own. A fusion lists its instructions itself, and
    one op has no label."""
    space = XSpace(hostname)
    space.plane("/host:CPU").line("python").event("run", 0, 1000 * US)
    ways = ((1, 1, 7001), (2, 1, 3001), (0, 1, 13), (1, 5, 1100), (2, 5, 1700), (2, 3, 19))
    breakdown = b"".join(delimited(1, integer(1, way) + integer(2, to) + integer(3, size)) for way, to, size in ways)
    costs: dict[str, Value] = {"flops": 10**7 + 1, "bytes_accessed": 12834, "memory_access_breakdown": breakdown}
    described = (
        '{\n"xprof_metadata":"{\\"tile\\": [8, 1.50, -2e3, true, null], \\"by\\": {\\"z\\": 1, \\"a\\": \\"<}\\"}}"\n}'
    )
    kernel = (
        '%kernel.2 = f32[8]{0} custom-call(f32[8]{0} %x), custom_call_target="tpu_custom_call", '
        f"frontend_attributes={{kernel_metadata={described}}}"
    )
    for number in range(2):
        core = _core(space, number)
        fusion = _instruction(core, "fusion.1", "loop fusion", **costs)
        inner = _instruction(core, "fusion.21", "loop fusion", flops=5, model_flops=3)
        exp = _instruction(core, "exp.22", "exp", model_flops=70, tf_op="jit(f)/exp:", source="model.py:4", **costs)
        core.children(fusion, inner, exp)
        core.children(inner, core.metadata("nameless"))
        ids = (
            fusion,
            _instruction(core, "kernel.2", "custom-call", text=kernel),
            _instruction(core, "dot.3", "dot", **costs),
        )
        line = core.line("XLA Ops")
        line.event(
            core.metadata("%neg.remat.4 = f32[] negate(%x)", hlo_category="negate", program_id=7, symbol_id=4), 0, US
        )
        for turn in range(12):
            own: dict[str, Value] = {
                "Time Scale Multiplier": 0.9137 + turn % 2 / 7,
                "vdd_energy_j": 0.1 * turn + number / 3,
            }
            line.event(ids[turn % 3], (turn + 1) * 50 * US, 10 * US + 1237 * turn + number, **own)
    return space


def tpu_fusions(hostname: str = "host0", width: int = 3, module: bytes | None = None) -> XSpace:
    """The program says that fusion.1 has `width` negations, a tuple, and a fusion of its own. A SparseCore runs
    fusion.3 for it. `module` replaces the program's bytes."""
    space, program = XSpace(hostname), Module("jit_f", 7)
    innermost, outer, sparse = (program.computation(name) for name in ("innermost", "outer", "sparse"))
    innermost.add("tanh.10", "tanh", innermost.parameter("a"), op_name="mlp/Tanh", op_type="Tanh")
    sparse.add("copy.11", "copy", sparse.parameter("b"))
    value = outer.parameter("c")
    for index in range(width):
        value = outer.add(f"negate.{100 + index}", "negate", value, op_name="jit(f)/neg", source=("model.py", 3))
    outer.add("tuple.12", "tuple", value)
    outer.add("fusion.13", "fusion", value, calls=innermost, fusion_kind="kInput")
    main = program.computation("main")
    value = main.add("fusion.1", "fusion", main.parameter("x"), calls=outer, fusion_kind="kLoop")
    main.add("fusion.3", "fusion", main.add("abs.2", "abs", value), calls=sparse, fusion_kind="kLoop")
    space.plane("/host:metadata").metadata(program.label, **{"Hlo Proto": module or program.to_bytes()})
    space.plane("/host:CPU").line("python").event("run", 0, 1000 * US)
    core = _core(space)
    core.line("XLA Modules").event(program.label, 0, 100 * US)
    line = core.line("XLA Ops")
    line.event(_instruction(core, "fusion.1", "loop fusion", **_costs(500, MB)), 0, 50 * US)
    line.event(_instruction(core, "abs.2", "abs"), 50 * US, 40 * US, offload_core_id=UInt(0), tc_offload_start_id=1)
    plane = space.plane("/device:TPU:0 SparseCore 0", 10)
    plane.line("Sparse Core Modules").event(
        program.label, 55 * US, 30 * US, offload_core_id=UInt(0), tc_offload_start_id=UInt(1)
    )
    plane.line("Sparse Core Ops").event(_instruction(plane, "fusion.3", "loop fusion"), 56 * US, 20 * US)
    return space


def tpu_step_costs(hostname: str = "host0", steps: int = 3, first_us: int = 0) -> XSpace:
    """Steps that grow longer on two cores, with infeed, a loop around a dot, and an op that only odd steps have."""
    space = XSpace(hostname)
    host = space.plane("/host:CPU").line("python")
    for number in range(2):
        core = _core(space, number)
        infeed = _instruction(core, "infeed.1", "infeed", **_costs(0, 5 * MB))
        loop = _instruction(core, "while.2", "while", **_costs(10**9, MB))
        dot = _instruction(core, "dot.3", "dot", model_flops=2 * 10**9, **_costs(10**9, MB))
        copy = _instruction(core, "copy.4", "copy", **_costs(7, 30 * MB, 11 * MB))
        markers, ops = core.line("Steps"), core.line("XLA Ops")
        for step in range(steps):
            start = (first_us + 1000 * step) * US
            if not number:
                host.event("train", start, 900 * US, group_id=step)
            markers.event(str(step), start, (700 + 31 * step + number) * US, group_id=step)
            ops.event(infeed, start, (50 + step) * US, group_id=step)
            ops.event(loop, start + 100 * US, 300 * US, group_id=step)
            ops.event(dot, start + 110 * US, (200 + number) * US, group_id=step)
            if step % 2:
                ops.event(copy, start + 500 * US, 77 * US, group_id=step)
    return space


def gpu_energy(hostname: str = "host0") -> XSpace:
    """Kernels with their energy, of XLA's instructions and of a TensorFlow op."""
    space, cuda, module = XSpace(hostname), layouts.Cuda(), layouts.train_step_module(layouts.JAX_GPU_PROGRAM_ID)
    layouts.embed(space, module)
    thread, stream = space.plane("/host:CPU").line("main"), layouts.gpu_plane(space).line("Stream #1(Compute)")
    for turn, op in enumerate(["dot.1", "dot.1", "fusion.2", "dot.1", "dot.1", "dot.1", ""] * 3):
        stats: dict[str, Value] = {"hlo_op": Ref(op), "hlo_module": module.name, "program_id": module.program_id}
        stats = (stats if op else {"tf_op": "Relu:Relu"}) | {"vdd_energy_j": 0.1 * turn}
        cuda.kernel(thread, turn * 50 * US, stream, "kernel", turn * 50 * US + 20 * US, 10 * US + turn, **stats)
    return space


OP_LAYOUTS: dict[str, Callable[[], list[XSpace]]] = {
    "tpu_tree": lambda: [tpu_tree("a", small_ops=2), tpu_tree("b", small_ops=3)],
    "tpu_sparse": lambda: [tpu_sparse("a", turns=3), tpu_sparse("b")],
    "tpu_details": lambda: [tpu_details(name) for name in "abc"],
    "tpu_fusions": lambda: [tpu_fusions()],
    "tpu_step_costs": lambda: [tpu_step_costs()],
    "tpu_step_costs_hosts": lambda: [tpu_step_costs("a", 4), tpu_step_costs("b", 3, first_us=1000)],
    "gpu_energy": lambda: [gpu_energy("a"), gpu_energy("b")],
}
