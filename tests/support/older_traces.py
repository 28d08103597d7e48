"""Builds TensorFlow 1's timeline JSON, the JSON of TensorFlow 2 and JAX, and Trace protos. Times are microseconds."""

from tests.support.wire import delimited, scalar

CPU = "/job:localhost/replica:0/task:0/device:CPU:0"
LAUNCHER = "/job:localhost/replica:0/task:0/device:GPU:0"
UNIX_US = 1_500_000_000_000_000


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
