"""Runs in which every text tries to be something else, and checks that an output has kept it text."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

from tests.support import assignments, chrome, run_metadata
from tests.support.allocators import Allocator
from tests.support.layouts import Cuda, embed
from tests.support.source_layouts import ModuleWithStacks
from tests.support.xspace import US, Ref, XSpace, host_file

CONTROLS = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f]")
OVERRIDES = re.compile("[\u2028-\u202e\u2066-\u2069]")


def text(role: str) -> str:
    """It still says `role` after any escaping, and when it is cut to fit."""
    return f"=Z{role}Z\x1b[2J\"' onevil=1 ><evil>&amp;|[a](b),\x07\x9b\u202e\r\nFORGED/../../\\"


def file_name(role: str) -> str:
    return text(role).replace("/", "")


def roles(output: str) -> set[str]:
    return set(re.findall("Z([a-z]+)Z", output))


RUNS = {kind: file_name("run") + kind for kind in ("xspace", "slower", "pytorch", "graph")}
HOSTS = [file_name("host") + end for end in "ab"]
PROGRAM_ID, HEAP_ID = 42, 43


def space(kernel_us: int) -> XSpace:
    module = ModuleWithStacks(text("module"), PROGRAM_ID)
    fused, main = module.computation(text("computation")), module.computation("main")
    fused.add(text("fused"), text("opcode"), fused.parameter(text("parameter")))
    stack = module.stack((text("source"), 3, text("function")))
    value = main.parameter("x")
    value = main.add(text("instruction"), "fusion", value, calls=fused, fusion_kind=text("kind"), extra=stack)
    main.add("all-reduce" + text("collective"), "dot", value, value, op_name=text("scope"), source=(text("source"), 4))
    heap = assignments.Assignment(text("heap"), HEAP_ID)
    buffer = heap.value(text("buffer"), 1 << 20, line=1)
    heap.value("last", 4)
    heap.allocate({buffer: 0})
    heap.trace((assignments.ALLOC, buffer), (assignments.FREE, buffer))

    made, cuda, allocator = XSpace(text("hostname")), Cuda(), Allocator(text("allocator"))
    made.warnings.append(text("warning"))
    made.errors.append(text("error"))
    embed(made, module, heap)
    stream = made.plane("/device:GPU:0", gpu_device_name=text("device")).line(
        "Stream #13(Compute)" + text("stream"), 13
    )
    thread = made.plane("/host:CPU").line(text("thread"))
    made.plane("/device:CUSTOM:" + text("process")).line(text("thread")).event(text("event"), 0, US)
    program = {"hlo_module": Ref(module.name), "program_id": PROGRAM_ID}
    kernels = {
        text("kernel"): {"hlo_op": text("instruction"), **program},
        "ncclDevKernel_AllReduce" + text("kernel"): {"hlo_op": "all-reduce" + text("collective"), **program},
        "plain": {"tf_op": text("op") + ":MatMul"},
    }
    for step in range(6):
        start = step * 2000 * US
        thread.event(text("step"), start, 1900 * US, _r=1, step_num=step, step_name=text("step"))
        thread.event(text("event"), start + US, 500 * US, **{text("key"): text("value")})
        thread.event("Iterator::" + text("input"), start + 600 * US, 100 * US)
        allocator.allocate(
            thread, start + 2 * US, step, 100, text("op"), shape=text("shape"), region_type=text("region")
        )
        for at, (name, stats) in enumerate(kernels.items()):
            call = start + (800 + 300 * at) * US
            cuda.kernel(thread, call, stream, name, call + 10 * US, kernel_us * US, **stats)
    return made.sort()


def write(logdir: Path) -> Path:
    for run, kernel_us in [("xspace", 100), ("slower", 200)]:
        for at, host in enumerate(HOSTS):
            space(kernel_us + 50 * at).write(host_file(logdir, host, RUNS[run]))
    host_file(logdir, file_name("file"), RUNS["xspace"]).write_bytes(b"\xff" * 64)
    events = [
        chrome.metadata("process_name", name=text("process")),
        chrome.metadata("thread_name", tid=1, name=text("thread")),
        chrome.annotation("ProfilerStep#1", 0, 1000),
        chrome.annotation(text("annotation"), 10, 500),
        chrome.op(text("operator"), 20, 100, shapes=[[text("shape")]]),
        chrome.launch(30, 1),
        chrome.kernel(text("kernel"), 60, 300, 1),
        chrome.event("C", text("counter"), 5, args={text("key"): 1}),
    ]
    folder = host_file(logdir, run=RUNS["pytorch"]).parent
    chrome.write(folder, events, f"{HOSTS[0]}.pt.trace.json", schemaVersion=1)
    node = run_metadata.run(text("node"), 0, 50, f"{text('type')}({text('input')})")
    folder = host_file(logdir, run=RUNS["graph"]).parent
    (folder / "run_metadata.pb").write_bytes(run_metadata.run_metadata(run_metadata.device(run_metadata.CPU, node)))
    return logdir


def check_text(output: str) -> None:
    assert not CONTROLS.search(output) and not OVERRIDES.search(output) and "\nFORGED" not in output, ascii(output)


def check_json(output: str) -> None:
    assert not CONTROLS.search(output) and "<evil" not in output, ascii(output)
    json.loads(output)


def check_csv(output: str) -> None:
    rows = list(csv.reader(io.StringIO(output), strict=True))
    assert not CONTROLS.search(output) and not OVERRIDES.search(output), ascii(output)
    assert len({len(row) for row in rows}) <= 1, ascii(output)
    assert not [cell for row in rows for cell in row if cell.lstrip().startswith("=")]


def check_markdown(output: str) -> None:
    check_text(output)
    prose = re.sub(r"(?m)^    .*|\\.", "", output)  # Less code, and what is escaped.
    assert not re.search(r"<evil|\|\[|\[a\]", prose), ascii(output)
    for table in re.findall(r"(?m)(?:^\|.*\n)+", prose):
        assert len({line.count("|") for line in table.splitlines()}) == 1, table


class Markup(HTMLParser):
    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        assert tag != "evil" and "onevil" not in dict(attrs), self.get_starttag_text()


def check_html(output: str) -> None:
    assert not CONTROLS.search(output) and "<evil" not in output, ascii(output)
    Markup().feed(output)


CHECKS = {"text": check_text, "csv": check_csv, "json": check_json, "md": check_markdown, "html": check_html}
