"""Thinning and streaming, on a trace that is large enough for both."""

import http.client
import json
import socket
from bisect import bisect_left
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.http.traces import details, names, slices

EVERYTHING = "/data?run=run&tag=trace_viewer@"
# The window, as shares of the trace, and the resolution.
VIEWS = [(0, 1, 50), (0, 1, 4000), (0.3, 0.4, 1000), (0.5, 0.501, 100)]


@pytest.fixture(scope="module")
def server(module_contrail, large_logdir):
    return module_contrail.serve(large_logdir)


@pytest.fixture(scope="module")
def unthinned(server):
    return server.data("run")


def look(server, unthinned, view):
    """Returns the slices shown, the slices that touch the window, and the slot in microseconds."""
    first_ms, last_ms = unthinned["fullTimespan"]
    # The window starts on a slice, so that it is never empty.
    wanted_us = (first_ms + (last_ms - first_ms) * view[0]) * 1000
    start_us = min(event["ts"] for event in slices(unthinned) if event["ts"] >= wanted_us - 1) - 0.0000005
    end_us = start_us + (last_ms - first_ms) * (view[1] - view[0]) * 1000
    answer = server.data("run", start_time_ms=start_us / 1000, end_time_ms=end_us / 1000, resolution=view[2])
    present = [event for event in slices(unthinned) if event["ts"] <= end_us and event["ts"] + event["dur"] >= start_us]
    return slices(answer), present, (end_us - start_us) / view[2]


@pytest.fixture(scope="module", params=VIEWS, ids=str)
def view(request, server, unthinned):
    return look(server, unthinned, request.param)


def test_unthinned_means_every_slice(unthinned):
    assert len({event["args"]["uid"] for event in slices(unthinned)}) == len(slices(unthinned)) == 510_040


def test_thinning_follows_the_resolution(server):
    coarse, fine = (len(slices(server.data("run", resolution=resolution))) for resolution in (50, 4000))
    assert 0 < coarse < fine < 510_040 / 10


def test_every_slice_a_slot_wide_is_kept(view):
    shown, present, slot_us = view
    assert {e["args"]["uid"] for e in present if e["dur"] >= slot_us} <= {e["args"]["uid"] for e in shown}


def test_no_busy_stretch_looks_empty(view):
    shown, present, slot_us = view
    starts, reaches = defaultdict(list), defaultdict(list)
    for event in shown:
        starts[event["tid"]].append(event["ts"])
        reaches[event["tid"]].append(max([event["ts"] + event["dur"], *reaches[event["tid"]][-1:]]))
    assert present
    for event in present:
        before = bisect_left(starts[event["tid"]], event["ts"] + event["dur"] + 2 * slot_us)
        assert before and reaches[event["tid"]][before - 1] >= event["ts"] - 2 * slot_us, event


def test_a_slice_is_the_same_in_every_window_and_resolution(view):
    shown, present, _ = view
    by_uid = {event["args"]["uid"]: event for event in present}
    assert len({event["args"]["uid"] for event in shown}) == len(shown) > 0
    assert shown == [by_uid[event["args"]["uid"]] for event in shown]


def test_details_find_thinned_slices(server, view):
    shown = view[0]
    for event in shown[:: len(shown) // 50 + 1]:
        assert details(server, event)["ts"] == event["ts"]


def test_full_dma_is_not_thinned(server):
    assert names(server.data("run", resolution=50, full_dma="true")).count("hop") == 5000


def test_counters_are_thinned_by_name(server):
    events = server.data("run", resolution=4000)["traceEvents"]
    entries = {event["name"]: event["entries"] for event in events if event["ph"] == "C"}
    assert entries["rare"] == [[3500, 2500]]
    assert 10 < len(entries["frequent"]) < 1000


def test_search_is_not_thinned(server, unthinned):
    found = server.data("run", search_prefix="outer17", resolution=10)
    assert slices(found) == [event for event in slices(unthinned) if event["name"] == "outer17"]


def test_answers_are_chunked_and_gzipped(server, unthinned):
    packed = server.request("GET", EVERYTHING)
    plain = server.request("GET", EVERYTHING, {"Accept-Encoding": "identity"})
    for response in (packed, plain):
        assert response.headers["Transfer-Encoding"] == "chunked"
        assert response.headers["Content-Type"] == "application/json"
    assert (packed.headers["Content-Encoding"], plain.headers["Content-Encoding"]) == ("gzip", None)
    assert packed.body == plain.raw
    assert len(packed.raw) < len(plain.raw) / 3


@pytest.mark.parametrize(
    ("accepted", "encoding"),
    [("br, GZIP;q=0.5", "gzip"), ("*", "gzip"), ("gzip; q=0, *", None), ("gzipped, br", None), ("", None)],
)
def test_gzip_only_when_accepted(server, accepted, encoding):
    response = server.get("/runs", {"Accept-Encoding": accepted})
    assert (response.headers["Content-Encoding"], response.json()) == (encoding, ["run"])


def start_reading(server, target=EVERYTHING):
    """Takes the first bytes of an answer and then stalls, as a slow client does."""
    connection = http.client.HTTPConnection(server.host, server.port, timeout=120)
    connection.connect()
    connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 256 << 10)
    connection.request("GET", target)
    response = connection.getresponse()
    assert (response.status, response.read(1)) == (200, b"{")
    return connection, response


def test_an_answer_is_made_as_it_is_read_and_a_late_failure_breaks_it_off(contrail, large_logdir, logdir):
    source = logdir / "host0.xplane.pb"
    source.write_bytes(next(large_logdir.rglob("*.xplane.pb")).read_bytes())
    server = contrail.serve(logdir)
    connection, response = start_reading(server, "/data?tag=trace_viewer")
    with closing(connection):
        source.write_bytes(b"")  # The arguments of the remaining events are gone.
        with pytest.raises(http.client.IncompleteRead) as failure:
            response.read()
    with pytest.raises(json.JSONDecodeError):
        json.loads(b"{" + failure.value.partial)
    assert "broken off" in server.stderr
    assert "host0.xplane.pb" in server.stderr


def test_slow_and_vanished_clients_hold_up_nobody(server):
    stalled, vanished = start_reading(server)[0], start_reading(server)[0]
    with closing(stalled):
        vanished.close()
        assert server.request("HEAD", EVERYTHING).status == 200
        assert slices(server.data("run", resolution=50))


def test_a_connection_serves_several_requests(server):
    with closing(http.client.HTTPConnection(server.host, server.port, timeout=120)) as connection:
        for target, status in [("/runs", 200), ("/nothing", 404), (EVERYTHING + "&resolution=50", 200)]:
            connection.request("GET", target)
            response = connection.getresponse()
            assert (response.status, response.will_close) == (status, False)
            assert response.read()


def test_simultaneous_first_requests_agree(contrail, large_logdir):
    server = contrail.serve(large_logdir)
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: server.data("run", resolution=500), range(6)))
    assert slices(answers[0])
    assert answers == [answers[0]] * 6


def test_the_server_stops_in_the_middle_of_an_answer(contrail, large_logdir):
    server = contrail.serve(large_logdir)
    connection, response = start_reading(server)
    with closing(connection):
        server.stop()
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            response.read()
