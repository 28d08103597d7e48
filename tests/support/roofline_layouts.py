"""A TPU trace with the cases that the roofline and the op profile tell apart."""

from tests.support.wire import delimited, integer
from tests.support.xspace import US, Value, XSpace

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
