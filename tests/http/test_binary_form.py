"""`format=pb`, against the traces that were built and against the JSON form."""

import pytest

from tests.http.binary_form import BinaryTrace
from tests.http.traces import FLOW_END, FLOW_MIDDLE, FLOW_START, details_query, flow, processes, slices, threads, ticks
from tests.support.layouts import jax_gpu_hosts
from tests.support.xspace import US, XSpace, host_file, write_run

ODD_NAME = 'a "quoted" <é>\n'


def mixed():
    space = XSpace("host0")
    host = space.plane("/host:CPU")
    host.line("main", id=1).event(ODD_NAME, US, 4 * US, flow=flow(7, FLOW_START, 9)).event("instant", 2 * US)
    host.line("pool", id=2).event("work", 6 * US, US, flow=flow(7, FLOW_END, 9))
    tpu = space.plane("/device:TPU:0")
    tpu.line("first", id=1).event("copy", 9 * US, US, flow=flow(1, FLOW_MIDDLE), _a=1)
    tpu.line("second", id=2).event("copy", 3 * US, 2 * US, flow=flow(2, FLOW_MIDDLE), _a=1)
    counters = tpu.line("_counters_", id=3)
    counters.event(ODD_NAME, US, value=0.0).event("power", 2 * US, value=7).event(ODD_NAME, 3 * US, value=2.5)
    return space


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    logdir = write_run(tmp_path_factory.mktemp("binary"), mixed())
    write_run(logdir, *jax_gpu_hosts(), run="hosts")
    return module_contrail.serve(logdir)


def binary(server, run="run", tag="trace_viewer@", **query):
    return BinaryTrace(server.plugin("data", run=run, tag=tag, format="pb", **query))


def assert_same_as_json(server, run, **query):
    trace, answer = binary(server, run, **query), server.data(run, **query)
    assert trace.pieces
    assert [piece._replace(dur_ps=max(piece.dur_ps, 1)) for piece in trace.pieces] == [
        (
            event["pid"],
            event["tid"],
            round(event["ts"] * US),
            round(event["dur"] * US),
            event["name"],
            event.get("cat", ""),
            event["args"].get("group_id", 0),
            event.get("bind_id", 0) % 2**32,
            event["args"]["uid"],
        )
        for event in slices(answer)
    ]
    assert trace.processes == {pid: (name, pid) for pid, name in processes(answer).items()}
    assert trace.threads == {key: (name, key[1]) for key, name in threads(answer).items()}
    return trace


@pytest.mark.parametrize(("tag", "first_pid"), [("trace_viewer@", 1000), ("trace_viewer", 0)])
def test_slices_flows_async_events_and_counters(server, tag, first_pid):
    trace, tpu, host = binary(server, tag=tag, full_dma="true"), first_pid + 1, first_pid + 701
    assert [piece[:6] for piece in trace.pieces] == [
        (host, 1, US, 4 * US, ODD_NAME, "gpu_launch"),
        (host, 1, 2 * US, 0, "instant", ""),
        (host, 2, 6 * US, US, "work", "gpu_launch"),
        (tpu, None, 3 * US, 2 * US, "copy", ""),
        (tpu, None, 9 * US, US, "copy", ""),
    ]
    start, instant, end, *copies = (piece.flow_id for piece in trace.pieces)
    assert (start, instant) == (end, 0)
    assert len({start, instant, *copies}) == 4
    assert trace.counters == {(tpu, ODD_NAME): [(US, 0), (3 * US, 2.5)], (tpu, "power"): [(2 * US, 7)]}
    assert trace.processes[host] == ("host0 /host:CPU", host)
    assert trace.span_ps == (US, 10 * US)


def test_only_the_streaming_tool_has_serials_and_details(server):
    streaming, whole = binary(server), binary(server, tag="trace_viewer", start_time_ms=1)
    assert streaming.details == [("mpmd_pipeline_view", False), ("full_dma", False)]
    assert len({piece.serial for piece in streaming.pieces}) == len(streaming.pieces) == 3
    assert (whole.details, [piece.serial for piece in whole.pieces]) == ([], [0] * 5)


@pytest.mark.parametrize("query", [{"end_time_ms": 0.003}, {"search_prefix": 'a "'}])
def test_windows_and_searches(server, query):
    assert "work" not in [piece.name for piece in assert_same_as_json(server, "run", **query).pieces]


def test_several_hosts(server):
    trace = assert_same_as_json(server, "hosts", hosts="worker2,worker0")
    assert {piece.pid // 1000 for piece in trace.pieces} == {1, 2}
    assert any(piece.group for piece in trace.pieces)


def test_a_large_trace_thinned_and_whole(contrail, large_logdir):
    server = contrail.serve(large_logdir)
    assert len(assert_same_as_json(server, "run", resolution=2000).pieces) < 50_000
    response = server.plugin("data", run="run", tag="trace_viewer@", format="pb", search_prefix="outer1")
    assert len(response.body) > 2 * 2**17, "it should take several pieces"
    assert len(BinaryTrace(response).pieces) == len(slices(server.data("run", search_prefix="outer1")))


def test_details_and_other_formats_are_json(server):
    event = slices(server.data("run", format="html"))[0]
    assert server.data("run", format="pb", **details_query(event))["traceEvents"][-1]["name"] == ODD_NAME


def test_a_window_without_events(server):
    trace = binary(server, start_time_ms=5)
    assert (trace.pieces, trace.counters, len(trace.processes)) == ([], {}, 2)


def test_a_damaged_host_is_left_out_and_alone_is_an_error(contrail, logdir):
    write_run(logdir, ticks("good"))
    host_file(logdir, "bad").write_bytes(b"\xff" * 100)
    server = contrail.serve(logdir)
    assert [piece.pid for piece in binary(server).pieces] == [2701] * 3
    assert server.plugin("data", run="run", tag="trace_viewer@", format="pb", host="bad").status == 422
