"""The timeline's routes, against the SQL tables."""

import os
import random
import shutil
import socket
from collections import defaultdict
from functools import cache

import pytest

from tests.bench.repeat import repeat
from tests.http.timeline_oracle import Host, reference, tangle, touches, union_ps
from tests.support import layouts
from tests.support.paths import FIXTURES
from tests.support.xspace import NS, US, XSpace, host_file, write_run

CAPTURES = ["jax_cpu", "keras_cpu"]
RUNS = ["tangle", "jax_gpu", "tensorflow_gpu", "tpu_training", *CAPTURES]


@pytest.fixture(scope="module")
def server(module_contrail, tmp_path_factory):
    logdir = tmp_path_factory.mktemp("logdir")
    write_run(logdir, tangle(random.Random(4)), run="tangle")
    for name in ("jax_gpu", "tensorflow_gpu", "tpu_training"):
        write_run(logdir, getattr(layouts, name)(), run=name)
    for name in CAPTURES:
        shutil.copy(next((FIXTURES / name).rglob("*.xplane.pb")), host_file(logdir, run=name))
    write_run(logdir, *layouts.jax_gpu_hosts(), run="hosts")
    empty = XSpace()
    empty.plane("/host:CPU").line("idle")
    write_run(logdir, empty, run="empty")
    return module_contrail.serve(logdir)


@pytest.fixture(scope="module")
def load(server):
    return cache(lambda run: Host(server, run))


@pytest.fixture(params=RUNS)
def host(request, load):
    return load(request.param)


def ids(tracks):
    return ",".join(map(str, tracks))


def windows(host, count):
    """The whole trace, and then windows of every scale that start in or at the edge of an event."""
    rng, events = random.Random(1), list(host.shown.values())
    yield host.window
    for _ in range(count):
        event = rng.choice(events)
        start_ps = event.start_ps + rng.choice([0, event.dur_ps // 2, event.dur_ps])
        yield start_ps, start_ps + int((host.window[1] - host.window[0]) * 10 ** rng.uniform(-5, 0))


def test_tracks_describe_their_events(host):
    for id, track in host.tracks.items():
        events = host.by_track[id]
        assert (track["count"], track["rows"]) == (len(events), 1 + max(event.depth for event in events))
        assert track["start_ps"] <= events[0].start_ps and max(event.end_ps for event in events) <= track["end_ps"]
        assert (track["kind"] == "counters") == (events[0].kind == "counter")
    assert host.window == (min(e.start_ps for e in host.shown.values()), max(e.end_ps for e in host.shown.values()))
    sides = [process["side"] for process in host.layout["processes"]]
    assert sides == sorted(sides)
    # Only a TPU's stored steps are left out, for the derived ones.
    assert {(event.thread, event.derived) for event in host.left_out} <= {("Steps", 0)}
    steps = host.table("steps ORDER BY start_ps")
    assert host.layout["steps"] == [[s.step_id, s.step_num, s.name, s.start_ps, s.dur_ps] for s in steps]
    assert len(host.layout["warnings"]) == len(host.table("import_issues"))


def test_a_host_with_nothing_to_show(server):
    layout = server.get("api/tracks", run="empty").json()
    assert (layout["start_ps"], layout["end_ps"], layout["processes"], layout["steps"]) == (None, None, [], [])
    assert server.get("api/search", run="empty", text="a").json() == {"count": 0, "index": None, "match": None}
    assert server.get("api/activity", run="empty", start_ps=0, end_ps=0, buckets=1).json() == {"processes": []}


def test_a_clock_origin_is_text(server):
    layout = server.get("api/tracks", run="hosts", host="worker1").json()
    assert layout["clock_origin_ns"].isdigit() and len(layout["clock_origin_ns"]) == 19


def stand_ins(host, events, slot_ps):
    """The count of each event that a zoom shows, from the definition. It does not hold for async events."""
    counts, taken, last = {}, set(), None
    for event in events:
        parent = host.shown_parent(event)
        place = parent and parent.id, event.start_ps // slot_ps
        if event.dur_ps >= slot_ps or (place not in taken and (not parent or parent.dur_ps >= slot_ps)):
            counts[last := event.id] = 1
        else:
            counts[last] += 1
        taken.add(place)
    return counts


@pytest.mark.parametrize("slots", [7, 2000])
def test_a_window_merges_as_defined(host, slots):
    tracks = host.tracks_of("slices")
    for start_ps, end_ps in windows(host, 8):
        asked_ps = (end_ps - start_ps) // slots + 1
        slot_ps = 1 << asked_ps.bit_length() - 1
        answer = host.get("window", tracks=ids(tracks), start_ps=start_ps, end_ps=end_ps, slot_ps=asked_ps)
        assert [track["id"] for track in answer["tracks"]] == tracks
        assert len(set(answer["names"])) == len(answer["names"])
        for track in answer["tracks"]:
            events, given = host.by_track[track["id"]], [host.shown[id] for id in track["ids"]]
            assert track["starts"] == [event.start_ps - start_ps for event in given]
            assert track["durs"] == [event.dur_ps for event in given]
            assert track["rows"] == [event.depth for event in given]
            assert [answer["names"][name] for name in track["names"]] == [event.label for event in given]
            assert {e.id for e in events if e.dur_ps >= slot_ps and touches(e, start_ps, end_ps)} <= {*track["ids"]}
            if host.tracks[track["id"]]["name"] != "mixed":
                assert list(zip(track["ids"], track["counts"], strict=True)) == [
                    (id, count)
                    for id, count in stand_ins(host, events, slot_ps).items()
                    if touches(host.shown[id], start_ps - (2 * slot_ps if count > 1 else 0), end_ps)
                ]


def test_counters_keep_their_extremes_and_neighbours(load):
    host, rng = load("tangle"), random.Random(2)
    (id,) = host.tracks_of("counters")
    series = defaultdict(list)
    for sample in host.table("counters"):
        series[sample.name].append(sample)
    assert host.tracks[id]["counters"] == [{"name": name, "unit": series[name][0].unit} for name in series]
    assert set(series) == {"steady", "bursts", "once"}
    values = {sample.event_id: sample.value for samples in series.values() for sample in samples}
    last_ps = series["steady"][-1].time_ps
    starts = [-(2**61), 0, last_ps, 2**61, *(rng.randrange(last_ps) // US * US for _ in range(40))]
    for start_ps in starts:
        slot_ps = 1 << rng.randrange(8, 28)
        end_ps = start_ps + 100 * slot_ps
        expected = set()
        for samples in series.values():
            slots = defaultdict(list)
            for sample in samples:
                if start_ps <= sample.time_ps <= end_ps:
                    slots[sample.time_ps // slot_ps].append(sample)
            kept = [s for s in samples if s.time_ps < start_ps][-1:] + [s for s in samples if s.time_ps > end_ps][:1]
            for slot in slots.values():
                kept += slot[0], slot[-1], min(slot, key=lambda s: s.value), max(slot, key=lambda s: s.value)
            expected |= {sample.event_id for sample in kept}
        answer = host.get("window", tracks=id, start_ps=start_ps, end_ps=end_ps, slot_ps=slot_ps)
        (track,) = answer["tracks"]
        assert track["ids"] == sorted(expected)
        assert track["values"] == [values[id] for id in track["ids"]]
        assert [int(start) + start_ps for start in track["starts"]] == [host.shown[id].start_ps for id in track["ids"]]
        assert [answer["names"][name] for name in track["names"]] == [host.shown[id].name for id in track["ids"]]


def test_an_event_in_full(host):
    causes, effects, args = defaultdict(set), defaultdict(set), defaultdict(list)
    for link in host.table("links"):
        source, target = host.events[link.from_id], host.events[link.to_id]
        causes[target.id].add(source.id)
        effects[source.id].add(target.id)
        while target.thread.startswith("Stream") and (source := host.events.get(source.parent_id)):
            effects[source.id].add(target.id)
    for arg in host.table("args"):
        args[arg.event_id].append([arg.key, arg.value])
    names = {(row.side, row.kind, row.name): row for row in host.table("event_names")}
    ops = [{key: value for key, value in vars(row).items() if key != "host"} for row in host.table("ops")]
    step_nums = {step.step_id: step.step_num for step in host.table("steps")}
    events = list({(event.track, event.name): event for event in host.shown.values()}.values())
    for event in events[:: len(events) // 100 + 1]:
        answer = host.get("event", id=event.id)
        same, op = names[event.side, event.kind, event.name], answer.pop("op")
        expected = reference(event) | {key: getattr(event, key) for key in ("name", "kind", "self_ps", "step_id")}
        expected["category"] = ""
        expected |= {"step_num": step_nums.get(event.step_id), "args": args[event.id], "warnings": []}
        expected["same_name"] = {key: getattr(same, key) for key in ("occurrences", "total_ps", "self_ps")}
        expected["parent"] = reference(host.shown_parent(event))
        for name, linked in ("cause", causes), ("effect", effects):
            shown = [host.shown[id] for id in sorted(linked[event.id]) if id in host.shown]
            expected[f"{name}_count"] = len(shown)
            expected[f"{name}s"] = [reference(other) for other in sorted(shown[:200], key=lambda e: e.start_ps)]
        assert answer == expected
        assert op is None or (op in ops and op["side"] == event.side)
        assert op or event.kind != "op"


def test_a_launch_and_its_kernel_name_each_other(load):
    host = load("jax_gpu")
    op, kernel, _ = layouts.JAX_GPU_KERNELS[0]
    answer = host.get("event", id=next(e.id for e in host.shown.values() if e.kind == "kernel" and e.name == kernel))
    assert answer["op"]["name"] == op
    launch = host.get("event", id=answer["causes"][0]["id"])
    assert [effect["id"] for effect in launch["effects"]] == [answer["id"]]
    assert host.get("event", id=launch["parent"]["id"])["effect_count"] == len(layouts.JAX_GPU_KERNELS)


def test_effects_are_cut_but_all_counted(contrail, logdir):
    space, cuda = XSpace(), layouts.Cuda()
    stream, thread = layouts.gpu_plane(space).line("Stream #1(Compute)", 1), space.plane("/host:CPU").line("main")
    thread.event("all but one", US, 3000 * US)
    for n in range(301):
        cuda.kernel(thread, (2 + 10 * n) * US, stream, "kernel", (9 + 10 * n) * US, US)
    server = contrail.serve(write_run(logdir, space.sort()))
    answer = server.get("api/event", id=server.get("api/search", text="all but").json()["match"]["id"]).json()
    assert answer["effect_count"] == 300
    assert [effect["start_ps"] for effect in answer["effects"]] == [(9 + 10 * n) * US for n in range(200)]


@pytest.mark.parametrize("text", ["e", "CALL2<1", "TRAIN 1", "fusion", "Memory", "steady", "%", "no such name"])
def test_search_counts_and_steps_through_matches(host, text):
    slices = [event for event in host.shown.values() if event.kind != "counter"]
    matches = [event for event in slices if text.lower() in event.name.lower() or text.lower() in event.label.lower()]
    matches.sort(key=lambda event: (event.start_ps, event.id))

    def check(index, **query):
        found = 0 <= index < len(matches)
        expected = {"index": index, "match": reference(matches[index])} if found else {"index": None, "match": None}
        assert host.get("search", text=text, **query) == {"count": len(matches), **expected}

    check(0)
    check(len(matches) - 1, direction="previous")
    for index in {(len(matches) - 1) * fifth // 5 for fifth in range(6)} if matches else ():
        position = {"from_ps": matches[index].start_ps, "from_id": matches[index].id}
        check(index + 1, direction="next", **position)
        check(index - 1, direction="previous", **position)
        check(sum(match.start_ps < position["from_ps"] for match in matches), from_ps=position["from_ps"])


def test_an_area_sums_by_name_and_stack(host):
    children = defaultdict(list)
    for event in host.events.values():
        children[event.parent_id].append(event)
    step_names = {step.name for step in host.table("steps")}
    for turn, (start_ps, end_ps) in enumerate(windows(host, 5)):
        tracks = list(host.tracks)[:: 1 + turn % 2]
        names, stacks, stack_of = defaultdict(lambda: [0, 0, 0]), defaultdict(lambda: [0, 0]), {}
        for event in (e for id in tracks for e in host.by_track[id] if touches(e, start_ps, end_ps)):
            if event.kind == "counter":
                continue
            name, parent = event.name if event.label in step_names else event.label, host.shown_parent(event)
            stack_of[event.id] = (*(stack_of[parent.id] if parent else ()), name)
            total_ps = union_ps([event], start_ps, end_ps)
            own = [1, total_ps, total_ps - union_ps(children[event.id], start_ps, end_ps)]
            for sums in names[name], stacks[stack_of[event.id]]:
                sums[:] = [a + b for a, b in zip(sums, own, strict=False)]
        answer = host.get("area", tracks=ids(tracks), start_ps=start_ps, end_ps=end_ps)
        assert (answer["event_count"], answer["name_count"], answer["is_flame_cut"]) == (len(stack_of), len(names), 0)
        assert [(row["name"], [row["occurrences"], row["total_ps"], row["self_ps"]]) for row in answer["names"]] == (
            sorted(names.items(), key=lambda item: (-item[1][2], item[0]))[:1000]
        )
        least_ps = sum(sums[1] for stack, sums in stacks.items() if len(stack) == 1) // 10_000
        paths = []
        for node in answer["flame"]:
            paths.append((*(paths[node["parent"]] if node["parent"] >= 0 else ()), node["name"]))
        assert {path: [n["occurrences"], n["total_ps"]] for path, n in zip(paths, answer["flame"], strict=True)} == {
            stack: sums
            for stack, sums in stacks.items()
            if all(stacks[stack[: depth + 1]][1] >= least_ps for depth in range(len(stack)))
        }


def test_activity_is_the_union_of_the_work(host):
    for start_ps, end_ps in windows(host, 3):
        answer = host.get("activity", start_ps=start_ps, end_ps=end_ps, buckets=10)
        bucket_ps = (end_ps - start_ps) / 10
        for process, given in zip(host.layout["processes"], answer["processes"], strict=True):
            work = [
                event
                for track in process["tracks"]
                if not track["derived"]
                and (process["side"] == "host" or track["name"].startswith(("Stream", "XLA Ops")))
                for event in host.by_track[track["id"]]
            ]
            busy = [union_ps(work, start_ps + n * bucket_ps, start_ps + (n + 1) * bucket_ps) for n in range(10)]
            assert given == {"id": process["id"], "busy": pytest.approx([ps / bucket_ps for ps in busy], abs=1e-4)}


def test_locate_finds_the_longest_of_each_row(host):
    ops = host.table("ops")
    for op in ops[:: len(ops) // 30 + 1]:
        found = host.get("locate", kind="op", name=op.name, side=op.side, program_id=op.program_id or "")
        event = host.shown[found["event"]["id"]]
        assert found == {"host": "host0", "start_ps": event.start_ps, "dur_ps": event.dur_ps, "event": reference(event)}
        assert event.dur_ps * op.occurrences >= op.total_ps or "tpu" in host.run  # A TPU's ops have their own clock.
        assert op.name in (host.get("event", id=event.id)["op"]["name"], event.name.partition(":")[0])
    for kernel in host.table("(SELECT name, op_name, max(max_ps) AS max_ps FROM kernels GROUP BY 1, 2)"):
        found = host.get("locate", kind="kernel", name=kernel.name, op_name=kernel.op_name)
        assert (host.shown[found["event"]["id"]].name, found["dur_ps"]) == (kernel.name, kernel.max_ps)
    for step in host.table("steps WHERE user_numbered"):
        found = host.get("locate", kind="step", step_num=step.step_num)
        assert found == {"host": "host0", "start_ps": step.start_ps, "dur_ps": step.dur_ps, "event": None}


@pytest.mark.parametrize("hosts", ["", "worker0", "worker1,worker0"])
def test_locate_picks_the_slowest_host(server, hosts):
    def first(sql):
        return server.get("api/query", run="hosts", hosts=hosts, sql=sql).json()["rows"][0]

    host, dur_ps, name = first("SELECT host, max_ps, name FROM kernels WHERE name LIKE 'nccl%' ORDER BY 2 DESC")
    found = server.get("api/locate", run="hosts", hosts=hosts, kind="kernel", name=name).json()
    assert (found["host"], found["dur_ps"]) == (host, dur_ps)
    found = server.get("api/locate", run="hosts", hosts=hosts, kind="step", step_num=101).json()
    assert [found["host"], found["dur_ps"]] == first(
        "SELECT host, dur_ps FROM steps WHERE step_num = 101 ORDER BY 2 DESC"
    )


def test_locate_tells_no_op_from_any_op(contrail, logdir):
    space, cuda = XSpace(), layouts.Cuda()
    stream, thread = layouts.gpu_plane(space).line("Stream #1(Compute)", 1), space.plane("/host:CPU").line("main")
    cuda.kernel(thread, US, stream, "kernel", 10 * US, US)
    cuda.kernel(thread, 20 * US, stream, "kernel", 30 * US, 2 * US, tf_op="dense/MatMul:MatMul")
    server = contrail.serve(write_run(logdir, space))
    assert server.get("api/locate", kind="kernel", name="kernel").json()["dur_ps"] == 2 * US
    assert server.get("api/locate", kind="kernel", name="kernel", op_name="").json()["dur_ps"] == US


def test_an_event_whose_arguments_cannot_be_read_comes_with_a_warning(contrail, logdir):
    space = XSpace()
    space.plane("/host:CPU").line("main").event("work", US, 2 * US, before="a" * 510_000, mark="MARK", z="z" * 500_000)
    server = contrail.serve(write_run(logdir, space))
    id = server.get("api/search", text="work").json()["match"]["id"]
    sound = server.get("api/event", id=id).json()
    assert (len(sound["args"]), sound["warnings"]) == (3, [])

    # The same size and time, and between the fingerprint's samples: the index still counts as this file's.
    file = host_file(logdir)
    stat = file.stat()
    file.write_bytes(file.read_bytes().replace(b"\x04MARK", b"\x7fMARK"))
    os.utime(file, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    damaged = server.get("api/event", id=id).json()
    (warning,) = damaged["warnings"]
    assert file.name in warning
    assert damaged == sound | {"args": [], "warnings": [warning]}


WINDOW = {"tracks": 0, "start_ps": 0, "end_ps": 1000, "slot_ps": 1}


@pytest.mark.parametrize(
    ("route", "query", "status", "words"),
    [
        ("tracks", {"run": "hosts"}, 400, "one host"),
        ("tracks", {"host": "nobody"}, 404, "nobody"),
        ("window", WINDOW | {"tracks": ""}, 400, "tracks takes ids"),
        ("window", WINDOW | {"tracks": "0,"}, 400, "tracks takes ids"),
        ("window", WINDOW | {"tracks": "-1"}, 400, "tracks takes ids"),
        ("window", WINDOW | {"tracks": "0 1"}, 400, "tracks takes ids"),
        ("window", WINDOW | {"tracks": 2**32}, 404, "no track 4294967296"),
        ("window", WINDOW | {"start_ps": ""}, 400, "start_ps is missing"),
        ("window", WINDOW | {"start_ps": 1001}, 400, "before start_ps"),
        ("window", WINDOW | {"end_ps": 2**63}, 400, "end_ps takes a whole number"),
        ("window", WINDOW | {"end_ps": 16385}, 400, "at most 16384 slots"),
        ("window", WINDOW | {"slot_ps": 0}, 400, "slot_ps takes"),
        ("activity", WINDOW | {"buckets": 4097}, 400, "buckets takes"),
        ("activity", WINDOW, 400, "buckets is missing"),
        ("area", WINDOW | {"end_ps": "1.5"}, 400, "end_ps takes"),
        ("event", {}, 400, "id is missing"),
        ("event", {"id": 2**62}, 404, "no event"),
        ("search", {}, 400, "text is missing"),
        ("search", {"text": "a", "direction": "up"}, 400, "next or previous"),
        ("search", {"text": "a", "from_id": 1}, 400, "needs from_ps"),
        ("locate", {"kind": "thing"}, 400, "op, kernel, operator, scope or step"),
        ("locate", {"kind": "op"}, 400, "name is missing"),
        ("locate", {"kind": "op", "name": "a", "side": "left"}, 400, "host or device"),
        ("locate", {"kind": "op", "name": "' OR 1"}, 404, "no op '' OR 1'"),
        ("locate", {"kind": "op", "name": layouts.JAX_GPU_KERNELS[0][0], "program_id": 1}, 404, "no op"),
        ("locate", {"kind": "op", "name": layouts.JAX_GPU_KERNELS[0][0], "side": "host"}, 404, "no op"),
        ("locate", {"kind": "kernel", "name": layouts.JAX_GPU_KERNELS[0][1], "op_name": "x"}, 404, "no kernel"),
        ("locate", {"kind": "step", "step_num": "x"}, 400, "step_num takes"),
        ("locate", {"kind": "step", "step_num": 7}, 404, "no step '7'"),
    ],
)
def test_a_bad_request_gets_a_sentence(server, route, query, status, words):
    answer = server.get(f"api/{route}", **({"run": "jax_gpu"} | query))
    assert answer.status == status and words in answer.text


def test_the_widest_window_overflows_nothing(load):
    host, window = load("tangle"), {"start_ps": 1 - 2**62, "end_ps": 2**62 - 1}
    tracks = host.get("window", tracks=ids(host.tracks), slot_ps=2**62, **window)["tracks"]
    assert all(sum(t["counts"]) == host.tracks[t["id"]]["count"] for t in tracks if "counts" in t)
    assert host.get("area", tracks=ids(host.tracks), **window)["event_count"] > 10_000
    assert host.get("activity", buckets=2, **window)["processes"][-1]["busy"] == [0, 0]


def test_a_window_takes_512_tracks_and_an_area_any_number(contrail, logdir):
    space = XSpace()
    plane = space.plane("/host:CPU")
    for n in range(513):
        plane.line(f"thread{n}").event("work", US, (n + 1) * NS)
    server = contrail.serve(write_run(logdir, space))
    window = {"start_ps": 0, "end_ps": 2 * US, "slot_ps": NS}
    tracks = server.get("api/window", tracks=ids(range(512)), **window).json()["tracks"]
    assert sorted(track["durs"] for track in tracks) == [[(n + 1) * NS] for n in range(512)]
    assert "at most 512" in server.get("api/window", tracks=ids(range(513)), **window).text
    assert server.get("api/area", tracks=ids(range(513)), **window).json()["event_count"] == 513


@pytest.mark.parametrize("query", ["area?tracks=0&start_ps=0&end_ps=999999999999", "search?text=e"])
def test_work_stops_when_the_client_leaves(server, query):
    """Closing only the sending half lets the test read what became of the request."""
    with socket.create_connection((server.host, server.port)) as client:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # The request and its end arrive together.
        client.sendall(f"GET /api/{query}&run=tangle HTTP/1.0\r\nHost: {server.host}\r\n\r\n".encode())
        client.shutdown(socket.SHUT_WR)
        assert b"the work was cancelled" in client.makefile("rb").read()


def test_activity_of_a_large_process_errs_by_at_most_a_slot_a_burst(contrail, logdir):
    """Every 100 us, 200 calls fill 20 us back to back."""
    seed = XSpace()
    line = seed.plane("/host:CPU").line("main")
    for n in range(200):
        line.event("call", n * 100 * NS, 100 * NS)
    seed.plane("/host:other").line("pace").event("pace", 0, 80 * US)
    copies = repeat(seed.to_bytes(), 20 * 10**6, host_file(logdir))
    assert copies * 200 > 260 * 4096
    server = contrail.serve(logdir)

    def busy(buckets):
        answer = server.get("api/activity", start_ps=0, end_ps=copies * 100 * US, buckets=buckets).json()
        return next(process["busy"] for process in answer["processes"] if process["id"] == 0)

    slot_ps = copies * 100 * US / 4096 / 8
    assert 0.2 < sum(busy(4096)) / 4096 <= 0.2 + slot_ps / (100 * US)
    assert busy(1) == [pytest.approx(sum(busy(1024)) / 1024, abs=0.001)]


def test_a_dense_counter_is_thinned_to_the_first_of_each_slot(contrail, logdir):
    seed = XSpace()
    line = seed.plane("/device:TPU:0").line("_counters_")
    for n in range(1000):
        line.event("level", n * US, value=n)
    repeat(seed.to_bytes(), 7 * 10**6, host_file(logdir))
    server, slot_ps = contrail.serve(logdir), 2**30
    (track,) = server.get("api/tracks").json()["processes"][0]["tracks"]
    assert track["count"] > 66 * 4096
    answer = server.get("api/window", tracks=track["id"], start_ps=0, end_ps=track["end_ps"], slot_ps=slot_ps).json()
    firsts = server.get(
        "api/query", sql=f"SELECT min(time_ps), value FROM counters GROUP BY time_ps / {slot_ps}"
    ).json()
    assert [list(pair) for pair in zip(*map(answer["tracks"][0].get, ("starts", "values")), strict=True)] == firsts[
        "rows"
    ]
