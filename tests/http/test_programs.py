"""A program's text and proto: module_list, graph_viewer and the view hlo_text. And programs that are bad."""

import re

import pytest

from tests.support import gpu_ops, layouts
from tests.support.graph_modules import nested, write_programs
from tests.support.hlo import Module
from tests.support.xspace import run_dir, write_run


def cyclic():
    module = Module("jit_cyclic", 21)
    main = module.computation("main")
    main.add("egg", "abs", main.add("hen", "abs", main.id * 1000 + 2))
    return module


def recursive():
    module = Module("jit_recursive", 22)
    main = module.computation("main")
    main.add("again", "call", calls=main)
    return module


def deep():
    module, inner = Module("jit_deep", 23), None
    for level in range(300):
        outer = module.computation(f"level.{level}")
        outer.add(f"call.{level}", "call" if inner else "iota", calls=inner)
        inner = outer
    return module


BAD = {
    "jit_cyclic(21)": "is cyclic: the instruction",
    "jit_recursive(22)": "is cyclic: the computation main calls itself",
    "jit_deep(23)": "past the limit of 200 levels",
    "jit_torn(24)": "is damaged",
}


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    logs = write_run(tmp_path_factory.mktemp("logs"), gpu_ops.gpu_ops())
    write_programs(run_dir(logs), nested(), cyclic(), recursive(), deep())
    (run_dir(logs) / "jit_torn(24).hlo_proto.pb").write_bytes(nested().to_bytes()[:-9])
    return write_run(logs, layouts.tensorflow_gpu(), run="plain")


@pytest.fixture(scope="module")
def server(module_contrail, logs):
    return module_contrail.serve(logs)


def viewer(server, type, **query):
    return server.plugin("data", run="run", tag="graph_viewer", type=type, **query)


def test_the_lists_of_modules_and_tools(server):
    assert server.plugin("module_list", run="run").text.split(",") == sorted([*BAD, gpu_ops.MODULE, "jit_nested(7)"])
    assert server.plugin("module_list", run="plain").text == "NO_MODULE"
    for run, is_listed in (("run", True), ("plain", False)):
        tools = server.plugin("run_tools", run=run).json()
        assert ["graph_viewer" in tools, "memory_viewer" in tools] == [is_listed] * 2


def test_the_text_is_that_from_which_xla_made_the_proto(server):
    """XLA adds the usual layouts, and a number to each name that is taken."""

    def ops(text):
        text = re.sub(r"(?<=\])\{[\d,]*\}|(?<=[a-z])\.\d+\b", "", text)
        return dict(re.findall(r"^  (op\.\w+) = (.*)", text, re.MULTILINE))

    printed, source = ops(viewer(server, "short_txt", program_id=5).text), ops(gpu_ops.TEXT.read_text())
    assert printed == source
    assert len(printed) == 40


def test_the_protos_forms(server):
    assert viewer(server, "pb", module_name=gpu_ops.MODULE).body == gpu_ops.PROTO.read_bytes()
    assert viewer(server, "pbtxt", node_name="step.3").text.startswith('hlo_module {\n  name: "jit_nested"\n')
    inner = viewer(server, "json", module_name="jit_nested").json()["hloModule"]["computations"][0]
    tanh = inner["instructions"][1]
    assert (tanh["opcode"], tanh["operandIds"], tanh["shape"]["elementType"]) == ("tanh", ["1001"], "F32")


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ({"type": "long_text", "program_id": 7}, 400, "long_txt"),
        ({"type": "pb"}, 400, "needs module_name"),
        ({"type": "pb", "module_name": "jit_other"}, 404, "jit_nested(7)"),
        ({"type": "pb", "node_name": "nowhere"}, 404, "no module"),
        ({"type": "custom_call", "node_name": "op.gemm"}, 404, "has no kernel"),
    ],
)
def test_a_wrong_request_says_what_is_right(server, query, status, words):
    answer = viewer(server, **query)
    assert (answer.status, words in answer.text) == (status, True), answer.text


def test_the_view_prints_a_module_or_an_instruction_with_its_callees(module_contrail, server, logs):
    def view(*flags, status=0):
        return module_contrail("report", logs, "--run", "run", "--view", "hlo_text", *flags, status=status)

    whole = viewer(server, "long_txt", program_id=5, show_metadata="true").text
    assert view("--module", "gpu_ops").stdout == whole.rstrip("\n") + "\n"
    part = view("--module", "7", "--node", "outer").stdout
    assert re.findall(r"^%([\w.]+)", part, re.MULTILINE) == ["outer", "inner_body", "outer_body"]
    assert "choose one with --module" in view(status=2).stderr
    assert "\x01" not in view("--module", "7").stdout


def fan(logdir, hub_name, count):
    """Saves a module whose entry uses one value `count` times, and calls a computation of as many lines."""
    module = Module("jit_fan", 25)
    chain = module.computation("chain")
    link = chain.add("link.0", "iota")
    for index in range(1, count):
        link = chain.add(f"link.{index}", "abs", link)
    main = module.computation("main")
    hub = main.add(hub_name, "call", calls=chain)
    for index in range(count):
        main.add(f"use.{index}", "abs", hub)
    write_programs(run_dir(logdir), module)
    return "report", logdir, "--view", "hlo_text", "--module", "jit_fan"


@pytest.mark.parametrize("threads", [1, 3, 64])
def test_a_long_text_is_whole_and_in_order_with_any_threads(contrail, logdir, threads):
    hub, count = "h" * 3000, 2048
    text = contrail(*fan(logdir, hub, count), "--threads", threads).stdout
    links, uses = ([f"  %{stem}.{index}" for index in range(count)] for stem in ("link", "use"))
    links[-1], uses[-1] = f"  ROOT %link.{count - 1}", f"  ROOT %use.{count - 1}"
    starts = [re.split(r" [=(]", line)[0] for line in text.splitlines()[2:]]
    assert starts == ["%chain", *links, "}", "", "ENTRY %main", f"  %{hub}", *uses, "}"]
    assert text.count(f"abs(%{hub})") == count


@pytest.mark.parametrize("threads", [1, 3])
def test_a_small_module_cannot_ask_for_endless_text(contrail, logdir, threads):
    failed = contrail(*fan(logdir, "h" * 100_000, 1100), "--threads", threads, status=1)
    assert "past the limit of 256 times its own size" in failed.stderr


@pytest.mark.parametrize(("module", "words"), BAD.items())
def test_a_bad_module_says_why_and_the_rest_works(module_contrail, server, logs, module, words):
    for tag in ("graph_viewer", "memory_viewer"):
        answer = server.plugin("data", run="run", tag=tag, type="long_txt", module_name=module)
        assert (answer.status, words in answer.text, module in answer.text) == (422, True, True), answer.text
    failed = module_contrail("report", logs, "--run", "run", "--view", "hlo_text", "--module", module, status=1)
    assert words in failed.stderr
    errors = dict(module_contrail.rows(logs, "SELECT module, error FROM hlo_programs", "--run", "run"))
    assert (words in errors[module.partition("(")[0]], errors["gpu_ops"]) == (True, None)
    assert len(server.data("run", "hlo_stats")["rows"]) >= 40
