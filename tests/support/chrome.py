"""Builds Chrome trace JSON, and PyTorch's flavour of it. Times are microseconds."""

import json
from pathlib import Path

US = 1_000_000


def event(ph, name, ts, pid=1, tid=1, **members):
    return {"ph": ph, "name": name, "ts": ts, "pid": pid, "tid": tid} | members


def complete(name, ts, dur, **members):
    return event("X", name, ts, dur=dur, **members)


def metadata(what, pid=1, tid=0, **args):
    return {"ph": "M", "name": what, "pid": pid, "tid": tid, "args": args}


def write(folder: Path, content, name="trace.json", **header) -> Path:
    """`content` is a list of events, or the file's own text or bytes."""
    if isinstance(content, list):
        content = json.dumps({"traceEvents": content} | header)
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def issues(contrail, path):
    return dict(contrail.rows(path, "SELECT kind, count FROM import_issues"))


def op(name, ts, dur, external=None, cat="cpu_op", shapes=None, **members):
    args = ({"External id": external} if external else {}) | ({"Input Dims": shapes} if shapes else {})
    return complete(name, ts, dur, cat=cat, args=args, **members)


def annotation(name, ts, dur, external=None, **members):
    return op(name, ts, dur, external, "user_annotation", **members)


def launch(ts, correlation, name="cudaLaunchKernel", dur=2, **members):
    return complete(name, ts, dur, cat="cuda_runtime", args={"correlation": correlation}, **members)


def kernel(name, ts, dur, correlation, cat="kernel", device=0, stream=7, **args):
    args = {"device": device, "stream": stream, "correlation": correlation} | args
    return complete(name, ts, dur, cat=cat, pid=device, tid=stream, args=args)
