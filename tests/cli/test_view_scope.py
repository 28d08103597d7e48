"""`report --view scope`, `op_types`, `graph` and `code`."""

import gzip
import json
from collections import Counter

import pytest

from tests.support import tfprof
from tests.support.paths import FIXTURES
from tests.support.run_metadata import CPU, VERSION_EVENT, device, node, profile_event, run, run_metadata
from tests.support.wire import delimited

US = 10**6
SESSION = FIXTURES / "session_cpu"
ANSWERS = json.loads(gzip.decompress((SESSION / "tfprof_answers.json.gz").read_bytes()))


def rows(contrail, path, view, *flags, columns=("depth", "name")):
    return [tuple(row[column] for column in columns) for row in contrail.report(path, view, *flags)["rows"]]


def write_steps(logdir, *steps, host="host"):
    """A step is its number, and each node's time."""
    events = (
        profile_event(
            run_metadata(
                device(CPU, *(run(name, 1000 * i, time, "Relu()") for name, time in times.items())),
            ),
            number,
        )
        for i, (number, times) in enumerate(steps)
    )
    (logdir / f"events.out.tfevents.1.{host}").write_bytes(VERSION_EVENT + b"".join(events))


@pytest.fixture
def small(logdir):
    write_steps(logdir, (1, {"a": 1, "a/x": 10, "a/y/z": 20, "b/x": 15, "c": 2}))
    return logdir


class Served:
    """Reports from one server, which cost less than a process each."""

    def __init__(self, server):
        self.server = server
        (self.run,) = server.plugin("runs").json()

    def report(self, _path, view, *flags):
        options = dict(flag.removeprefix("--").split("=", 1) for flag in flags)
        answer = self.server.get("api/report", run=self.run, view=view, **options).json()
        return {"rows": [dict(zip(answer["columns"], row, strict=True)) for row in answer["rows"]]}


@pytest.fixture(scope="module")
def served_events(module_contrail):
    return Served(module_contrail.serve(SESSION / "events"))


@pytest.mark.parametrize("number", range(len(tfprof.QUESTIONS)), ids=lambda number: str(tfprof.QUESTIONS[number]))
def test_a_view_gives_the_rows_that_tfprof_gave(module_contrail, served_events, number):
    view, options = tfprof.QUESTIONS[number]
    tfprof.compare(module_contrail, SESSION / "dump", view, options, ANSWERS[number])
    if view != "code":
        tfprof.compare(served_events, SESSION / "events", view, options, ANSWERS[number])


def test_rows_are_in_tree_order_largest_first(contrail, small):
    assert rows(contrail, small, "scope", columns=("depth", "name", "parent", "label", "self_ps", "total_ps")) == [
        (0, "(all)", None, "(all)", 0, 48 * US),
        (1, "a", "(all)", "a", US, 31 * US),
        (2, "a/y", "a", "y", 0, 20 * US),
        (3, "a/y/z", "a/y", "z", 20 * US, 20 * US),
        (2, "a/x", "a", "x", 10 * US, 10 * US),
        (1, "b", "(all)", "b", 0, 15 * US),
        (2, "b/x", "b", "x", 15 * US, 15 * US),
        (1, "c", "(all)", "c", 2 * US, 2 * US),
    ]


def test_top_keeps_the_largest_rows_and_text_indents_them(contrail, small):
    flags = ["--view", "scope", "--top", 4, "--hide_name_regexes", "a/y"]
    assert contrail("report", small, *flags).stdout.splitlines()[2:] == [
        "   self    total   share  label",
        "      0  48.0 us  100.0%  (all)",
        "1.00 us  31.0 us   64.6%    a",
        "20.0 us  20.0 us   41.7%      y/z",
        "      0  15.0 us   31.2%    b",
        "3 more rows; --top 0 shows all.",
    ]
    assert "| &nbsp;&nbsp;&nbsp;&nbsp;y/z |" in contrail("report", small, *flags, "--format", "md").stdout


def test_select_picks_the_columns_of_text(contrail):
    flags = ["--view", "scope", "--select", "params,op_types", "--order_by", "params", "--min_params", 600]
    assert [line.split() for line in contrail("report", SESSION / "events", *flags).stdout.splitlines()[3::2]] == [
        ["self_params", "total_params", "share", "shape", "type", "label"],
        ["640", "640", "60.7%", "64x10", "VariableV2", "model/head/weights"],
    ]


def test_a_mean_is_over_the_steps_in_which_the_node_ran_and_hosts_add_up(contrail, logdir):
    write_steps(logdir, (1, {"a": 1, "b": 8}), (2, {"a": 4}), (3, {"a": 8}))
    write_steps(logdir, (2, {"a": 100}), host="other")

    def times(*flags):
        return dict(rows(contrail, logdir, "scope", *flags, columns=("name", "total_ps")))

    assert times() == times("--step", -1) == {"(all)": 112 * US, "a": 104 * US, "b": 8 * US}
    assert times("--step", 2) == {"(all)": 104 * US, "a": 104 * US, "b": 0}
    assert times("--steps", "2:3")["a"] == 106 * US
    assert rows(contrail, logdir, "op_types", columns=("self_nodes", "mean_of_steps")) == [(3, 3)]
    report = contrail.report(logdir, "graph", "--step", 4)
    assert not report["rows"] and "Nothing falls in the steps" in report["warnings"][-1]


def test_op_types_have_shares_and_their_own_minimums(contrail, logdir):
    runs = run("a", 0, 50, "Mul()"), run("b", 0, 20, "Add()"), run("c", 0, 20, "Add()"), run("d", 0, 10, "Neg()")
    (logdir / "step").write_bytes(run_metadata(device(CPU, *runs)))

    def shares(*flags):
        return rows(contrail, logdir, "op_types", *flags, columns=("type", "share_pct", "cumulative_pct"))

    assert shares() == [("Mul", 50, 100), ("Add", 40, 50), ("Neg", 10, 10)]
    assert shares("--max_depth", 2) == shares("--min_micros", 11) == shares("--top", 2) == shares()[:2]
    assert shares("--min_occurrence", 2) == [("Add", 40, 50)]
    assert shares("--hide_name_regexes", "Mul", "--account_displayed_op_only") == [("Add", 80, 100), ("Neg", 20, 20)]


def test_without_a_graph_the_labels_give_the_inputs(contrail, logdir):
    runs = run("x", 0, 1, "_Arg()"), run("y", 1, 2, "Add(x, x:1)"), run("z", 4, 4, "NoOp(^y, gone)")
    (logdir / "step").write_bytes(run_metadata(device(CPU, *runs)))
    assert rows(contrail, logdir, "graph", columns=("name", "type", "total_ps", "total_flops"))[1:] == [
        ("z", "NoOp", 7 * US, None),
        ("y", "Add", 3 * US, None),
        ("x", "_Arg", US, None),
    ]


def test_a_long_ladder_and_a_closed_cycle_count_each_node_once(contrail, logdir):
    count = 5_000
    ladder = b"".join(node(f"n{i}", "Add", f"n{i + 1}", f"n{i + 2}") for i in range(count))
    cycle = node("p", "Neg", "q") + node("q", "Neg", "p", "q")
    (logdir / "step").write_bytes(run_metadata(device(CPU, run("q", 0, 1))) + delimited(3, ladder + cycle))
    assert rows(contrail, logdir, "graph", "--max_depth", 2, columns=("name", "total_nodes")) == [
        ("(all)", count + 2),
        ("p", 2),
        ("q", 1),
        ("n0", count),
        ("n1", count - 1),
    ]
    assert rows(contrail, logdir, "graph", "--show_name_regexes", f"n{count - 1}")[1:] == [(1, f"n{count - 1}")]


def test_odd_slashes_split_nothing(contrail, logdir):
    write_steps(logdir, (1, {"/a//b/": 2, "x/" * 5000 + "y": 1}))
    found = rows(contrail, logdir, "scope", columns=("depth", "label"))
    assert found[1:3] == [(1, "/a"), (2, "/b/")] and found[-1] == (256, "x/" * 4745 + "y")


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("x", []),
        ("^c$,(a+|b)+$", ["a", "b", "c"]),
        (r"\w/[\w\-]", ["a/x", "a/y", "b/x"]),
        (r"(?:a|b)\/.+?z,\D{1,1}", ["a", "a/y/z", "b", "c"]),
        ("[^],ab]|[[:alpha:]]/y", ["a/y", "c"]),
    ],
)
def test_patterns_match_whole_names(contrail, small, pattern, names):
    report = contrail.report(small, "scope", "--show_name_regexes", pattern)
    assert sorted(row["name"] for row in report["rows"][1:]) == names
    assert any("No row passes" in warning for warning in report["warnings"]) == (not names)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("scope --show_name_regexes a(", "a ( is not closed"),
        ("scope --hide_name_regexes a)(b", "a ) has no ("),
        ("scope --trim_name_regexes *", "nothing to repeat"),
        ("scope --start_name_regexes [z-a]", "--start_name_regexes takes regular expressions"),
        (r"scope --account_type_regexes (a)\1", "escape that is not supported"),
        ("scope --show_name_regexes ((a{99}){99}){99}", "passes a limit"),
        ("scope --show_name_regexes .{1,1000}", "passes a limit"),
        ("scope --show_name_regexes (a*|b)*", "repeats a group that may be empty"),
        ("scope --order_by micro", "did you mean 'micros'"),
        ("scope --select micros,byte", "did you mean 'bytes'"),
        ("scope --select tensor_value", "checkpoints are not read"),
        ("scope --max_depth -1", "whole number from 0"),
        ("scope --min_bytes 1k", "whole number from 0"),
        ("scope --step 1 --steps 1:2", "not both"),
        ("code --account_displayed_op_only", "takes no --account_displayed_op_only"),
        ("op_types --select input_shapes", "has no input_shapes"),
        ("ops --min_micros 1", "--min_micros is for the views scope"),
        ("summary --step 1", "did you mean --steps?"),
    ],
)
def test_a_wrong_option_is_wrong_usage(contrail, logdir, flags, message):
    assert message in contrail("report", logdir, "--view", *flags.split(), status=2).stderr


@pytest.mark.parametrize(
    ("path", "view", "advice"),
    [
        (FIXTURES / "jax_cpu", "graph", "add_run_metadata"),
        (FIXTURES / "jax_cpu", "code", "serialize_to_string"),
        (SESSION / "events", "code", "serialize_to_string"),
    ],
)
def test_an_empty_view_says_how_to_capture(module_contrail, path, view, advice):
    report = module_contrail.report(path, view)
    assert not report["rows"] and advice in report["warnings"][-1]


# ---- Other traces ----


def check_against_ops(contrail, path, *flags):
    """Every scope's total is that of the ops under its name, and likewise every type's."""
    ops = contrail.report(path, "ops", *flags)["rows"]
    expected, by_type = Counter(), Counter()
    for op in ops:
        parts = (op["framework_op"].split(";")[0] or op["name"]).split("/")
        for name in ["(all)", *("/".join(parts[: size + 1]) for size in range(len(parts)))]:
            expected[name, op["side"]] += op["self_ps"]
        by_type[op["type"] or "unknown"] += op["self_ps"]
    found = contrail.report(path, "scope", *flags)["rows"]
    totals = {(row["name"], side): row[f"total_{side}_ps"] for row in found for side in ("host", "device")}
    assert Counter(totals) == expected and expected.total()
    assert all(row["total_ps"] == row["total_host_ps"] + row["total_device_ps"] for row in found)
    assert {row[column] for row in found for column in ("total_params", "self_peak_bytes", "mean_of_steps")} == {None}
    assert Counter(dict(rows(contrail, path, "op_types", *flags, columns=("type", "self_ps")))) == by_type
    return found[0]["total_ps"]


@pytest.mark.parametrize("name", ["jax_cpu", "keras_cpu"])
def test_the_scopes_of_an_xspace_add_up_its_ops(module_contrail, name):
    step = module_contrail.value(FIXTURES / name, "SELECT max(step_num) FROM steps")
    whole = check_against_ops(module_contrail, FIXTURES / name)
    assert check_against_ops(module_contrail, FIXTURES / name, "--steps", step) < whole


@pytest.mark.parametrize("name", ["tf23-t4", "xprof-tpu-v6e-inference", "jax08-mi300x-conv-8gpu"])
def test_the_scopes_of_real_devices_add_up_their_ops(contrail, shared_traces, name):
    check_against_ops(contrail, shared_traces / name)


def test_the_scopes_of_a_timeline_add_up_its_ops(contrail, shared_traces):
    check_against_ops(contrail, shared_traces / "tf1-timeline-gpu" / "timeline_03_merged_5_runs.json")


def test_pytorchs_ops_are_under_their_ranges(contrail, logdir):
    def event(category, name, start, duration):
        return {"ph": "X", "cat": category, "name": name, "pid": 1, "tid": 1, "ts": start, "dur": duration, "args": {}}

    events = [
        event("user_annotation", "encoder", 0, 100),
        event("cpu_op", "aten::mm", 10, 30),
        event("cpu_op", "aten::mm", 200, 5),
    ]
    (logdir / "w.pt.trace.json").write_text(json.dumps({"schemaVersion": 1, "traceEvents": events}))
    assert rows(contrail, logdir, "scope", columns=("name", "total_ps"))[1:] == [
        ("encoder", 30 * US),
        ("encoder/aten::mm", 30 * US),
        ("aten::mm", 5 * US),
    ]


def test_asking_for_a_figure_that_the_trace_lacks_warns(module_contrail):
    report = module_contrail.report(FIXTURES / "jax_cpu", "scope", "--order_by", "float_ops")
    assert "no figures for float_ops" in report["warnings"][-1]


def test_the_pages_route_takes_the_options(contrail, small):
    server = contrail.serve(small)
    (name,) = server.plugin("runs").json()
    answer = server.get("api/report", run=name, view="scope", max_depth=1, order_by="name", min_micros=3).json()
    assert [row[answer["columns"].index("name")] for row in answer["rows"]] == ["(all)", "a", "b"]
    assert server.get("api/report", run=name, view="scope", hide_name_regexes="(").status == 400
