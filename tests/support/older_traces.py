"""Builds TensorFlow 1's timeline JSON, the JSON of TensorFlow 2 and JAX, and Trace protos. Times are microseconds.

It also has the questions that the tests of all three ask.
"""

from tests.support.wire import delimited, scalar
from tests.support.xspace import US

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
LAUNCHER = "/job:localhost/replica:0/task:0/device:GPU:0"
HOST, GPU, TPU = "/host:CPU", "/device:GPU:0", "/device:TPU:0"
UNIX_US = 1_500_000_000_000_000

OPS = f"SELECT side, name, type, occurrences, self_ps / {US} FROM ops ORDER BY 1, 2"
KERNELS = f"SELECT name, op_name, occurrences, total_ps / {US} FROM kernels ORDER BY 1"
PARTS = ", ".join(f"{part}_ps / {US}" for part in ("dur", "input", "compute", "output", "host", "other"))
LINKS = "SELECT a.name, b.name FROM links JOIN events a ON a.id = from_id JOIN events b ON b.id = to_id ORDER BY 1, 2"


def issues(contrail, path):
    return dict(contrail.rows(path, "SELECT kind, count FROM import_issues"))


class Json:
    """Processes and threads are named, and get their ids in turn."""

    def __init__(self):
        self.events, self._pids, self._tids = [], {}, {}

    def pid(self, process):
        if process not in self._pids:
            self._pids[process] = pid = len(self._pids)
            self.events.append({"ph": "M", "name": "process_name", "pid": pid, "args": {"name": process}})
        return self._pids[process]

    def add(self, process, thread, name, start, dur, /, **args):
        """As TensorFlow 2 writes an event: with no category, and every argument as text."""
        place = {"pid": self.pid(process), "tid": self._tids.setdefault((process, thread), len(self._tids) + 1)}
        self.events.append({"ph": "M", "name": "thread_name", **place, "args": {"name": thread}})
        texts = {key: str(value) for key, value in args.items()}
        self.events.append({"ph": "X", "name": name, **place, "ts": start, "dur": dur, "args": texts})
        return self

    def node(self, device, name, op, start, dur, tid=0, **args):
        """As timeline.Timeline writes one."""
        place = {"pid": self.pid(f"{device} Compute"), "tid": tid, "ts": UNIX_US + start, "dur": dur}
        self.events.append({"ph": "X", "cat": "Op", "name": op, **place, "args": {"name": name, "op": op, **args}})
        return self

    def document(self):
        return {"traceEvents": self.events}


def session_run(trace, start=0, gpu="/device:GPU:0", rows=("stream:all", "memcpy"), **args):
    """100 us: input takes 2 to 12, a copy 14 to 20, two kernels 30 to 70 and 70 to 90, and a copy back 95 to 100."""
    for device in (CPU, LAUNCHER):
        trace.node(device, "_SOURCE", "NoOp", start, 1, **args)
    trace.node(CPU, "input/next", "IteratorGetNext", start + 2, 10, **args)
    trace.node("/host:CPU", "input/next", "IteratorGetNext", start + 2, 10, **args)
    trace.node(LAUNCHER, "dense/MatMul", "MatMul", start + 22, 5, **args)
    trace.node(f"{gpu}/sync", "wait", "unknown", start + 28, 60, **args)
    for row, stream, name, op, offset, dur in (
        ("memcpy", "stream:8<MemcpyH2D>", "x/_1", "_Recv", 14, 6),
        ("stream:all", "stream:7", "dense/MatMul", "MatMul", 30, 40),
        ("stream:all", "stream:7", "dense/Relu", "Relu", 70, 20),
        ("memcpy", "stream:9", "edge_2_loss", "MEMCPYDtoH", 95, 5),
    ):
        for part in [stream, row] if row in rows else [stream]:
            trace.node(f"{gpu}/{part}", name, op, start + offset, dur, **args)
    return trace


def keras_2_4():
    trace = Json().add(HOST, "python", "TraceContext", 0, 100, group_id=4, step_name="train 500", step_num=500)
    trace.add(HOST, "tf_Compute", "Mul", 5, 10, group_id=4, long_name="loss/mul:Mul", is_eager=1)
    trace.add(HOST, "tf_Compute", "mul_kernel", 6, 2, group_id=4, correlation_id=1)
    trace.add(GPU, "Stream #7(Compute)", "mul_kernel", 20, 30, group_id=4, correlation_id=1, annotation="loss/mul:Mul")
    copy = {"group_id": 4, "correlation_id": 2, "annotation": "x/_2:_Recv#from=x,to=y#::#edge_name=e#"}
    trace.add(GPU, "Stream #8(MemcpyH2D)", "MemcpyH2D", 16, 4, **copy)
    trace.add(GPU, "TensorFlow Ops", "Mul", 20, 30, group_id=4, long_name="loss/mul:Mul")
    return trace.add(GPU, "Steps", "4", 16, 34, group_id=4, step_name="train 500")


def jax_host(count):
    trace = Json()
    for n in range(count):
        trace.add(HOST, "python", "learn", 100 * n, 90, step_num=7 + n)
        trace.add(HOST, "python", "inner", 100 * n + 1, 2, step_num=99)
    return trace


def jax_tpu(host_steps=2):
    trace = jax_host(host_steps)
    for n in range(2):
        start = 500 + 100 * n
        trace.add(TPU, "Steps", str(n), start, 80, device_offset_ps=n)
        trace.add(TPU, "XLA Modules", f"jit_f({11 + n})", start, 80)
        trace.add(TPU, "XLA Ops", "infeed", start, 10, hlo_category="infeed")
        trace.add(TPU, "XLA Ops", "fusion", start + 10, 60, hlo_category="loop fusion", tf_op="f/mul:", source="m.py:3")
    return trace


def proto_device(id, name, threads):
    resources = b"".join(
        delimited(3, scalar(1, tid) + delimited(2, scalar(1, thread) + scalar(2, tid)))
        for tid, thread in threads.items()
    )
    return delimited(1, scalar(1, id) + delimited(2, scalar(1, name) + scalar(2, id) + resources))


def proto_event(device, thread, name, start_ps, dur_ps, **args):
    pairs = b"".join(delimited(11, scalar(1, key) + scalar(2, value)) for key, value in args.items())
    head = scalar(1, device) + scalar(2, thread) + scalar(3, name)
    return delimited(4, head + scalar(9, start_ps) + scalar(10, dur_ps) + pairs)


DEVICES = proto_device(0, HOST, {0: "main", 2**40: "tf_Compute"})
EVENTS = [
    proto_event(0, 2**40, "MatMul", 3 * US + 1, 4 * US, label=f"id=0,device={CPU},async=false"),
    proto_event(0, 0, "Shuffle", US, 0, label=""),
    proto_event(0, 0, "dense/Relu:Relu", 9 * US, 2 * US),
]
