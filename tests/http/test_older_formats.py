"""Every route over TensorFlow 1's timelines, the trace JSON of TensorFlow 2 and JAX, and Trace protos."""

import json

import pytest

from tests.support import exports
from tests.support.least_files import put
from tests.support.older_traces import DEVICES, EVENTS, Json, jax_tpu, keras_2_4, session_run
from tests.support.xspace import US, run_dir

TOOLS = [*exports.TOOLS, "trace_viewer@"]
SERVED = {  # The file, and an op and an event of it.
    "timeline": ("a.json", session_run(Json()).document(), "dense/Relu", "Relu"),
    "keras": ("a.trace.json.gz", keras_2_4().document(), "loss/mul", "mul_kernel"),
    "tpu": ("a.trace.json.gz", jax_tpu().document(), "f/mul", "fusion"),
    "proto": ("a.trace", DEVICES + b"".join(EVENTS), "dense/Relu", "MatMul"),
}


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("older")
    for run, (name, contents, _, _) in SERVED.items():
        put(run_dir(logdir, run) / name, contents)
    return module_contrail.serve(logdir)


@pytest.mark.parametrize("run", SERVED)
def test_every_plugin_tool_answers(server, run):
    _, _, op, event = SERVED[run]
    answers = {tag: json.dumps(server.data(run, tag, host="a")) for tag in TOOLS}
    assert set(server.plugin("run_tools", run=run).json()) <= set(TOOLS)
    assert f'"{op}"' in answers["framework_op_stats"]
    assert event in answers["trace_viewer"] and event in answers["trace_viewer@"]
    assert (event in answers["kernel_stats"]) == (run in ("timeline", "keras"))


@pytest.mark.parametrize("run", SERVED)
def test_every_route_of_our_pages_answers(server, run):
    def api(route, **query):
        return server.get(f"/api/{route}", run=run, **query).json()

    event, layout = SERVED[run][3], api("tracks")
    tracks = [track for process in layout["processes"] for track in process["tracks"]]
    span = {"start_ps": layout["start_ps"], "end_ps": layout["end_ps"]}
    chosen = ",".join(str(track["id"]) for track in tracks)
    assert event in json.dumps(api("window", tracks=chosen, slot_ps=US, **span))
    assert event in json.dumps(api("area", tracks=chosen, **span))
    assert api("activity", buckets=4, **span) and api("search", text=event)["count"]
    for id, name in api("query", sql="SELECT id, name FROM events WHERE thread != 'Steps'")["rows"]:
        assert api("event", id=id)["name"] == name
    for view in ("summary", "steps", "ops", "kernels", "input", "memory", "hlo", "roofline", "op_profile"):
        assert api("report", view=view)
    assert api("locate", kind="op", name=api("query", sql="SELECT name FROM ops")["rows"][0][0])
