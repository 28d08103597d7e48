"""Chrome trace JSON from any producer: its kinds of event, and its times."""

import gzip
import json
import random

import pytest

from tests.support.chrome import US, complete, event, issues, metadata, write

SLICES = "SELECT name, start_ps / 1000000, dur_ps / 1000000, depth FROM events WHERE NOT derived ORDER BY 2, depth"
LINKS = "SELECT a.name, b.name FROM links JOIN events a ON a.id = from_id JOIN events b ON b.id = to_id ORDER BY 1, 2"
NESTED = [complete("child", 12, 3), complete("parent", 10, 10), event("i", "mark", 16, s="t")]


@pytest.mark.parametrize(
    "pack", [bytes, gzip.compress, lambda text: gzip.compress(text[:50]) + gzip.compress(text[50:])]
)
@pytest.mark.parametrize("document", [NESTED, {"traceEvents": NESTED}])
def test_both_forms_plain_or_gzip(contrail, logdir, document, pack):
    path = write(logdir, pack(json.dumps(document).encode()), "any name")
    assert contrail.rows(path, SLICES) == [("parent", 10, 10, 0), ("child", 12, 3, 1), ("mark", 16, 0, 1)]
    assert contrail.rows(path, "SELECT format, event_count, (SELECT count(*) FROM import_issues) FROM hosts") == [
        ("chrome", 3, 0)
    ]


def test_begins_pair_with_ends_in_any_order_of_the_file(contrail, logdir):
    events = [
        event("B", "outer", 1, args={"a": 1, "both": "old"}),
        event("B", "inner", 2),
        event("E", "", 4, args={"late": 1.5}),
        event("E", "outer", 8, args={"both": "new"}),
        event("B", "open", 9),
        event("E", "stray", 3, tid=2),
        complete("last", 10, 10, tid=2),
    ]
    path = write(logdir, events[::-1])
    assert contrail.rows(path, SLICES) == [
        ("outer", 1, 7, 0),
        ("inner", 2, 2, 1),
        ("open", 9, 11, 0),
        ("last", 10, 10, 0),
    ]
    args = "SELECT name, key, value FROM args JOIN events ON id = event_id ORDER BY 1, 2"
    assert contrail.rows(path, args) == [("inner", "late", 1.5), ("outer", "a", 1), ("outer", "both", "new")]
    assert issues(contrail, path) == {"unended_slice": 1, "unbegun_slice": 1}


def test_the_summary_shows_the_longest_names(contrail, logdir):
    lines = contrail("report", write(logdir, NESTED)).stdout.splitlines()
    assert [line.split() for line in lines if "parent" in line] == [["7.00", "us", "70.0%", "1", "parent"]]


def test_each_process_has_its_own_activity(contrail, logdir):
    events = [complete("aten::mm", 10 * tid, pid, pid=pid, tid=tid, cat="cpu_op") for pid in (1, 2) for tid in (1, 2)]
    sql = "SELECT span_ps / 1000000, busy_ps / 1000000 FROM activity ORDER BY 1"
    assert contrail.rows(write(logdir, events), sql) == [(2, 2), (4, 4)]


def test_partly_overlapping_slices_are_all_kept(contrail, logdir):
    path = write(logdir, [complete("all", 0, 20), complete("a", 1, 10), complete("b", 5, 10)])
    assert contrail.rows(path, SLICES) == [("all", 0, 20, 0), ("a", 1, 10, 1), ("b", 5, 10, 2)]
    assert contrail.value(path, "SELECT self_ps FROM events WHERE name = 'all'") == 6 * US


def test_async_events_pair_by_category_and_id_across_threads(contrail, logdir):
    events = [
        event("b", "fetch", 1, cat="net", id="0x1"),
        event("b", "fetch", 2, cat="net", id="0x2"),
        event("b", "read", 2, cat="disk", id="0x1"),
        event("n", "headers", 3, cat="net", id="0x1"),
        event("e", "fetch", 4, cat="net", id="0x1", tid=2),
        event("e", "read", 7, cat="disk", id="0x1"),
        event("e", "fetch", 9, cat="net", id="0x2"),
        event("S", "old", 10, cat="net", id=5),
        event("F", "old", 12, cat="net", id="5"),
    ]
    sql = "SELECT thread, name, start_ps / 1000000, self_ps / 1000000 FROM events ORDER BY 1, 3"
    assert contrail.rows(write(logdir, events), sql) == [
        ("Async disk", "read", 2, 5),
        ("Async net", "fetch", 1, 3),
        ("Async net", "fetch", 2, 7),
        ("Async net", "headers", 3, 0),
        ("Async net", "old", 10, 2),
    ]


def test_counters_have_a_series_for_each_argument_and_are_no_events(contrail, logdir):
    events = [
        event("C", "pets", 2, args={"cats": 3, "dogs": "4.5", "note": "none"}),
        event("C", "pets", 1, args={"cats": 1}),
        event("C", "queue", 1, id=7, args={"depth": -2}),
        event("C", "queue", "N/A", id=7, args={"depth": 9}),
        complete("work", 0, 5),
    ]
    path = write(logdir, events)
    assert contrail.rows(path, "SELECT name, time_ps / 1000000, value FROM counters ORDER BY 1, 2") == [
        ("pets cats", 1, 1),
        ("pets cats", 2, 3),
        ("pets dogs", 2, 4.5),
        ("queue 7", 1, -2),
    ]
    assert contrail.rows(path, "SELECT event_count, (SELECT count(*) FROM events WHERE NOT derived) FROM hosts") == [
        (1, 1)
    ]


def test_flows_link_slices(contrail, logdir):
    events = [
        complete("outer", 0, 9),
        complete("send", 1, 2),
        complete("relay", 4, 2, tid=2),
        complete("next", 8, 1, tid=3),
        complete("again", 20, 2),
        complete("enclosing", 21, 5, tid=3),
        event("s", "f", 2, id="a", cat="c"),
        event("t", "f", 5, id="a", cat="c", tid=2),
        event("f", "f", 7, id="a", cat="c", tid=3),
        event("s", "f", 21, id="a", cat="c"),
        event("f", "f", 23, id="a", cat="c", tid=3, bp="e"),
        event("f", "f", 5, id="a", cat="other", tid=2, bp="e"),
        complete("out", 30, 4, bind_id="0x9", flow_out=True),
        complete("inside", 30, 1),
        complete("in", 35, 1, tid=2, bind_id="0x9", flow_in=True),
    ]
    random.Random(1).shuffle(events)
    assert contrail.rows(write(logdir, events), LINKS) == [
        ("again", "enclosing"),
        ("out", "in"),
        ("relay", "next"),
        ("send", "relay"),
    ]


def test_metadata_names_processes_and_threads_with_ids_of_either_type(contrail, logdir):
    events = [
        complete("a", 0, 9, pid="5", tid=6, cat="io"),
        complete("b", 1, 1, pid=5.0, tid="6"),
        complete("c", 2, 1, pid="loader", tid="main"),
        complete("d", 3, 1, pid=9, tid=8),
        metadata("process_name", 5, name="trainer"),
        metadata("process_name", 9, name=None),
        metadata("thread_name", "5", 6, name="步骤"),
    ]
    sql = "SELECT name, process, thread, depth, category FROM events ORDER BY 1"
    assert contrail.rows(write(logdir, events), sql) == [
        ("a", "trainer", "步骤", 0, "io"),
        ("b", "trainer", "步骤", 1, ""),
        ("c", "loader", "main", 0, ""),
        ("d", "Process 9", "Thread 8", 0, ""),
    ]


def test_unix_times_keep_every_digit(contrail, logdir):
    times = ["1712195495519695.813", "1712195495519695.814001", '"1712195495519696"', "1.712195495519696002e15"]
    events = ",".join(f'{{"ph":"X","name":"e","ts":{ts},"dur":0.000001}}' for ts in times)
    assert contrail.rows(write(logdir, f"[{events}]"), "SELECT start_ps, dur_ps FROM events") == [
        (0, 1),
        (1001, 1),
        (187000, 1),
        (189000, 1),
    ]


def test_arguments_keep_their_types(contrail, logdir):
    args = {
        "int": -3,
        "big": 2**64 - 1,
        "real": 0.25,
        "text": 'é😀\n"\\',
        "list": [[1, 2], {"a b": "c d"}],
        "yes": True,
    }
    path = write(logdir, json.dumps([complete("e", 0, 1, args=args | {"none": None})], indent=2))
    assert dict(contrail.rows(path, "SELECT key, value FROM args")) == args | {
        "big": str(2**64 - 1),
        "list": '[[1,2],{"a b":"c d"}]',
        "yes": "true",
    }


def test_a_file_of_many_blocks_gives_the_same_on_any_cores(contrail, logdir, tmp_path):
    rng = random.Random(2)
    events = [
        complete(f"op{n % 97}", n * 10, rng.randrange(30), tid=n % 5, args={"n": n, "list": [{"ph": "X"}, {"ph": "X"}]})
        for n in range(20_000)
    ]
    rng.shuffle(events)
    path = write(logdir, gzip.compress(json.dumps({"traceEvents": events}).encode(), 1))
    sql = "SELECT count(*), sum(dur_ps), sum(value = start_ps / 10000000), sum(id * value)"
    sql += " FROM events JOIN args ON id = event_id WHERE key = 'n'"
    (one,) = contrail.rows(path, sql, "--threads", 1)
    assert one[:3] == (len(events), sum(each["dur"] for each in events) * US, len(events))
    contrail.env |= {"CONTRAIL_SIMD": "scalar", "CONTRAIL_CACHE_DIR": str(tmp_path / "second")}
    assert contrail.rows(path, sql, "--threads", 4) == [one]
