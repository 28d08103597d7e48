"""Traces that are cut or damaged, indexes that are damaged, and scarce descriptors."""

import resource

import pytest

from tests.http.traces import details_query, names, processes, slices, ticks
from tests.support.xspace import US, host_file, write_run

UNUSABLE = {"empty": b"", "text": b"not a trace at all\n" * 20, "cut": ticks().to_bytes()[:30]}


@pytest.mark.parametrize("tag", ["trace_viewer", "trace_viewer@"])
@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_trace_gives_the_message_of_the_command_line(contrail, logdir, kind, tag):
    host_file(logdir).write_bytes(UNUSABLE[kind])
    server = contrail.serve(logdir)
    response = server.plugin("data", run="run", tag=tag)
    assert response.status == 422
    assert "host0.xplane.pb" in response.text
    assert response.text in contrail("report", logdir, status=1).stderr
    assert server.plugin("run_tools", run="run").json() == []


def test_the_readable_hosts_still_load(contrail, logdir):
    write_run(logdir, ticks("b"))
    host_file(logdir, "a").write_bytes(UNUSABLE["text"])
    server = contrail.serve(logdir)
    answer = server.data("run")
    assert processes(answer) == {2701: "b /host:CPU"}
    assert names(answer) == ["tick"] * 3
    (warning,) = answer["warnings"]
    assert "host a is missing" in warning
    assert "a.xplane.pb" in warning
    assert "trace_viewer@" in server.plugin("run_tools", run="run").json()


def test_with_no_readable_host_the_answer_is_an_error(contrail, logdir):
    for host in "ab":
        host_file(logdir, host).write_bytes(UNUSABLE["text"])
    response = contrail.serve(logdir).plugin("data", run="run", tag="trace_viewer@")
    assert response.status == 422
    assert response.text in contrail("report", logdir, status=1).stderr


@pytest.mark.parametrize("tag", ["trace_viewer", "trace_viewer@"])
def test_a_file_being_written_shows_its_whole_planes_and_then_the_rest(contrail, logdir, tag):
    space = ticks()
    space.plane("/device:GPU:0").line("Stream #1").event("kernel", US, US)
    data = space.to_bytes()
    host_file(logdir).write_bytes(data[: data.index(b"Stream #1") + 12])
    server = contrail.serve(logdir)
    cut = server.data("run", tag)
    assert names(cut) == ["tick"] * 3
    assert any(warning.startswith("host0: ") and "byte" in warning for warning in cut["warnings"])
    host_file(logdir).write_bytes(data)
    whole = server.data("run", tag)
    assert "kernel" in names(whole)
    assert not any("byte" in warning for warning in whole.get("warnings", []))


def test_the_errors_of_a_capture_are_shown(contrail, logdir):
    space = ticks()
    space.errors.append("CUPTI could not start")
    (warning,) = contrail.serve(write_run(logdir, space)).data("run")["warnings"]
    assert "CUPTI could not start" in warning


def test_details_of_a_replaced_file_are_not_found(contrail, logdir):
    server = contrail.serve(write_run(logdir, ticks()))
    query = details_query(slices(server.data("run"))[0])
    write_run(logdir, ticks(name="another"))
    assert server.plugin("data", run="run", tag="trace_viewer@", **query).status == 404


@pytest.mark.parametrize("while_open", [False, True])
def test_a_damaged_index_is_rebuilt(contrail, logdir, while_open):
    server = contrail.serve(write_run(logdir, ticks(count=200_000)))
    expected = server.data("run", end_time_ms=1)
    if not while_open:
        server.stop()
    indexes = [p for p in contrail.cache_dir.rglob("*") if p.is_file() and p.read_bytes().startswith(b"SQLite")]
    assert indexes
    for path in indexes:
        with path.open("r+b") as file:
            file.seek(1024)
            file.write(b"\xa5" * (path.stat().st_size - 1024))
    if not while_open:
        server = contrail.serve(logdir)
    assert server.data("run", end_time_ms=1) == expected
    assert [event["ts"] for event in slices(server.data("run", start_time_ms=1999.99))] == [1_999_990, 2_000_000]
    assert not any(path.exists() and path.read_bytes().endswith(b"\xa5" * 64) for path in indexes)


def test_300_hosts_with_64_descriptors(contrail, logdir):
    write_run(logdir, *(ticks(f"worker{n:03}") for n in range(300)))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, limits[1]))
    try:
        server = contrail.serve(logdir)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    for query in ({}, {"search_prefix": "tick", "search_metadata": "true"}):
        answer = server.data("run", **query)
        assert (len(processes(answer)), len(slices(answer)), answer["warnings"]) == (300, 900, [])
