"""roofline_model and op_profile against XProf's. docs/compatibility.md lists what is set aside here."""

import shutil
from types import SimpleNamespace

import pytest

from tests.peers.cases import SHARED, name_level_0
from tests.peers.fresh import ask_xprof, host_of
from tests.support import table_layouts, wire
from tests.support.data_tables import OWN_TRACES, deferred_columns, records, tables, write_own_trace
from tests.support.paths import SHARED_TRACES
from tests.support.roofline_layouts import tpu_tree
from tests.support.xspace import run_dir, write_run

BUILT = {
    "tpu_tree": lambda: [tpu_tree("a"), tpu_tree("b")],
    "long_tables": lambda: [table_layouts.long_tables()],
}
NEED_ON_CHIP_PEAKS = ("optimal_flop_rate", "roofline_efficiency", "max_mem_bw_utilization")
TIMES = (
    "step",
    "rank",
    "category",
    "operation",
    "occurrences",
    "include_infeed_outfeed",
    "hlo_module_id",
    "source_info",
)


@pytest.fixture(scope="module", params=[*OWN_TRACES, *BUILT, *SHARED])
def trace(request, peers, tmp_path_factory):
    name, originals = request.param, tmp_path_factory.mktemp("originals")
    if name in OWN_TRACES:
        write_own_trace(originals, name, "run")
    elif name in BUILT:
        write_run(originals, *BUILT[name]())
    elif SHARED_TRACES.is_dir():
        for path in (SHARED_TRACES / name).rglob("*.xplane.pb"):
            shutil.copyfile(path, run_dir(originals) / path.name)
    else:
        pytest.skip("../shared/traces is absent")
    files, run = sorted(run_dir(originals).iterdir()), f"roofline/{name}"
    for path in files:
        data = path.read_bytes()
        path.write_bytes(name_level_0(data))
        if name == "jax010-tpu-v6e-pallas":  # XProf loses a custom call's own FLOPs.
            for stat in ("flops", "model_flops"):
                data = data.replace(wire.delimited(2, stat), wire.delimited(2, stat.upper()))
        (run_dir(peers.our_logdir, run) / path.name).write_bytes(data)
    hosts = {"ALL_HOSTS": files} | ({host_of(files[-1]): files[-1:]} if len(files) > 1 else {})
    yield SimpleNamespace(run=run, hosts=hosts, has_costs=not deferred_columns(files[0].read_bytes()))
    shutil.rmtree(originals)


def differences(ours, theirs):
    """Numbers may differ by what adding them in another order does."""
    return {
        key: (ours.get(key), theirs.get(key))
        for key in ours.keys() | theirs.keys()
        if ours.get(key)
        != (pytest.approx(value, rel=1e-10) if type(value := theirs.get(key)) in (int, float) else value)
    }


def test_roofline(peers, trace):
    for host, files in trace.hosts.items():
        ours = tables(peers.ours.data(trace.run, "roofline_model", host=host))
        theirs = tables(ask_xprof(peers, files, "roofline_model").json())
        assert [table["cols"] for table in ours] == [table["cols"] for table in theirs]
        # Merging hosts, XProf forgets which on-chip memory the device has.
        forgotten = len(files) > 1 and "megacore" in theirs[0]["p"]
        assert not [key for key in differences(ours[0]["p"], theirs[0]["p"]) if not (forgotten and "mem" in key)]
        totals = [row for row in records(theirs[0]) if row["step"] == "Total"]
        for our_row, row in zip(records(ours[0]), totals, strict=True):
            ids = [id for id in row if trace.has_costs or id in TIMES or "time" in id]
            ids = [id for id in ids if not (forgotten and id in NEED_ON_CHIP_PEAKS)]
            assert not differences({id: our_row[id] for id in ids}, {id: row[id] for id in ids}), row["operation"]


def flatten(node, has_costs, path=()):
    """Each node's values under its path. Of children with equal times, XProf cuts off any. We list no fused ops."""
    times = [child["metrics"]["rawTime"] for child in node["children"]]
    is_op = "xla" in node and not node["name"].endswith(" and its duplicate(s)")
    metrics, xla = dict(node["metrics"]), dict(node.get("xla", {}))
    for key in ("bandwidthUtils", "rawBytesAccessedArray"):
        metrics |= {f"{key}{index}": value for index, value in enumerate(metrics.pop(key))}
    if not has_costs:
        metrics = {key: value for key, value in metrics.items() if "Time" in key or key == "occurrences"}
        xla.pop("expression", None)
    source = xla.pop("sourceInfo", {})
    values = {"keys": str(sorted(node)), "layout": str(xla.pop("layout", None)), **metrics, **xla, **source}
    path = (*path, node["name"], xla.get("programId"), metrics["rawTime"])
    if is_op:
        return {path: values}
    assert times == sorted(times, reverse=True)
    found = {path: values | {"numChildren": node["numChildren"]}}
    is_cut = node["numChildren"] > len(times)
    found[path]["times"] = str(times)
    for child in node["children"]:
        if not is_cut or child["metrics"]["rawTime"] > times[-1]:
            found |= flatten(child, has_costs, path)
    return found


@pytest.mark.parametrize("group_by", ["program", "category", "provenance"])
def test_op_profile(peers, trace, group_by):
    for host, files in trace.hosts.items():
        ours = peers.ours.data(trace.run, "op_profile", host=host, group_by=group_by)
        theirs = ask_xprof(peers, files, "op_profile", group_by=group_by).json()
        assert ours.keys() == theirs.keys()
        for key, value in theirs.items():
            if not key.startswith("by"):
                assert not differences({key: ours[key]}, {key: value})
                continue
            # XProf names a program only if the trace has its HLO.
            unnamed = [node["metrics"]["rawTime"] for node in value["children"] if node["name"] == "main"]
            for node in ours[key]["children"]:
                if node["name"].endswith(")") and node["metrics"]["rawTime"] in unnamed:
                    node["name"] = "main"
            our_nodes, nodes = flatten(ours[key], trace.has_costs), flatten(value, trace.has_costs)
            assert sorted(map(str, our_nodes.keys() - nodes.keys())) == sorted(
                map(str, nodes.keys() - our_nodes.keys())
            )
            for path, values in nodes.items():
                assert not differences(our_nodes[path], values), path


@pytest.mark.parametrize("tag", ["roofline_model", "op_profile"])
def test_the_lists_of_hosts_and_tools(peers, tag):
    run = peers.add(f"lists-{tag}", tpu_tree("a"), tpu_tree("b")).run
    assert peers.ours.plugin("hosts", run=run, tag=tag).json() == peers.xprof.plugin("hosts", run=run, tag=tag).json()
    ours, theirs = (client.plugin("run_tools", run=run).json() for client in (peers.ours, peers.xprof))
    assert tag in ours
    assert ours == [name for name in theirs if name in ours]
