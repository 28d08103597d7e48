"""JSON as profilers really write it, and as editors save it again."""

import gzip
import json

import pytest

from tests.support.chrome import US, complete, issues, op, write
from tests.support.paths import FIXTURES

BEFORE, AFTER = b'{"ph":"X","name":"before","ts":1,"dur":1}', b'{"ph":"X","name":"after","ts":9,"dur":1}'
NAMES = "SELECT name FROM events ORDER BY start_ps"


def around(middle):
    return b'{"traceEvents": [\n' + BEFORE + b",\n" + middle + b",\n" + AFTER + b"\n]}"


@pytest.mark.parametrize(
    ("written", "read", "kind"),
    [
        (b'say "hi"', 'say "hi"', "unescaped_quote"),
        (b'5" disk', '5" disk', "unescaped_quote"),
        (b'"a", "b"', '"a", "b"', "unescaped_quote"),
        (b'{"lr": "0.1", "by": "me"}', '{"lr": "0.1", "by": "me"}', "unescaped_quote"),
        (b'x"}y', 'x"}y', "unescaped_quote"),
        (b'[{"a": 1}, {"b": 2}]', '[{"a": 1}, {"b": 2}]', "unescaped_quote"),
        (b"C:\\Users\\tom\\new.py", "C:\\Users\\tom\\new.py", "unescaped_backslash"),
        (b"C:\\temp\\", "C:\\temp\\", "unescaped_backslash"),
        (b"a\tb\nc\x1b", "a\tb\nc\x1b", "control_byte"),
        (b"a\0b", "a\ufffdb", "control_byte"),
        (b"caf\xe9", "caf\ufffd", "bad_text"),
    ],
)
def test_broken_strings_are_read_and_counted(contrail, logdir, written, read, kind):
    named = b'{"ph": "X", "name": "%s", "ts": 3, "dur": 2}' % written
    path = write(logdir, around(named + b"," + named))
    assert contrail.rows(path, NAMES) == [("before",), (read,), (read,), ("after",)]
    assert issues(contrail, path) == {kind: 2}


@pytest.mark.parametrize(
    "rest",
    [
        b'"own": 1, "ts": 3',
        b'"ts": 3, "cat": "c", "own": 1',
        b'"ts": 3, "args": {"list": ["x", null, "y", true, ["z"], 1]}',
    ],
)
def test_a_broken_name_ends_within_its_event(contrail, logdir, rest):
    path = write(logdir, around(b'{"ph": "X", "name": "5" disk", %s}' % rest))
    assert contrail.rows(path, NAMES) == [("before",), ('5" disk',), ("after",)]
    assert issues(contrail, path) == {"unescaped_quote": 1}


def test_broken_arguments_are_read_and_counted(contrail, logdir):
    args = b'{"a": N/A, "b": nan, "c": -inf, "d": [Infinity, 1], "e": "say "hi" twice", "f": "D:\\dir\\", "g": 7,}'
    path = write(logdir, around(b'{"ph": "X", "name": "e", "ts": 3, "dur": 2, "args": %s}' % args))
    assert dict(contrail.rows(path, "SELECT key, value FROM args")) == {
        "a": "N/A",
        "b": "nan",
        "c": "-inf",
        "d": "[Infinity,1]",
        "e": 'say "hi" twice',
        "f": "D:\\dir\\",
        "g": 7,
    }
    assert issues(contrail, path) == {"bare_word": 4, "unescaped_quote": 1, "unescaped_backslash": 1, "bad_comma": 1}


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (b"\xef\xbb\xbf[%s,%s]", "byte_order_mark"),
        (b'{"traceEvents":[%s,%s,]}', "bad_comma"),
        (b'{"traceEvents":[%s,%s],}', "bad_comma"),
        (b"[%s\n%s]", "bad_comma"),
        (b"[%s,%s,{}]", "empty_event"),
        (b"[%s,%s,\n", "cut_off"),
        (b'{"traceEvents":[%s,%s', "cut_off"),
        (b'{"traceEvents":[%s,%s]', "cut_off"),
        (b'{"traceEvents":[%s,%s,{"ph":"X","name":"ha', "cut_off"),
        (b'[%s,{"ph":"N","name":"tensor","ts":2},%s]', "unread_event"),
        (b'[%s,{"ph" \0\0\0\0 2},%s]', "damaged_event"),
        (b'[%s,{"ph":"X","name":"a" "ts":3},%s]', "damaged_event"),
        (b'[%s,{"ph":"X","name":"a"b","ts":3,"args":{"c"d":"e"f"g}},%s]', "damaged_event"),
        (b"[%s,null,%s]", "damaged_event"),
        (b'{"user": {"a" 1}, "traceEvents":[%s,%s]}', "damaged_event"),
        (b'{"traceEvents":[%s,%s]} done', "trailing_text"),
        (b'[%s,%s]\n[{"ph":"i","ts":1}]', "trailing_text"),
    ],
)
def test_broken_documents_are_read_and_counted(contrail, logdir, text, kind):
    path = write(logdir, text % (BEFORE, AFTER))
    assert contrail.rows(path, NAMES) == [("before",), ("after",)]
    assert issues(contrail, path) == {kind: 1}
    assert len(contrail("query", path, NAMES, "--format", "json").json()["warnings"]) == (kind != "empty_event")


def test_a_cut_gzip_file_gives_its_whole_events_and_the_byte(contrail, logdir):
    text = json.dumps([complete(f"e{n}", n, 1) for n in range(3000)]).encode()
    packed = gzip.compress(text)
    result = contrail(
        "query", write(logdir, packed[: len(packed) // 2]), "SELECT count(*) AS n FROM events", "--format", "json"
    ).json()
    (warning,) = result["warnings"]
    used = int(warning.split("up to byte ")[1].split(",")[0])
    assert "of the inflated text" in warning
    assert 1000 < result["rows"][0]["n"] == text[:used].count(b"}")


def test_absurd_times_are_flagged_and_kept_out_of_totals(contrail, logdir):
    now = 1_700_000_000_000_000
    events = [op("aten::mm", now + 10 * n, 4) for n in range(5)]
    events += [op("aten::mm", now + 60, dur) for dur in (-5, 2**32 - 1, 18446744073709551, "nan")]
    events += [op("aten::mm", 0, now), {"ph": "i", "name": "Record Window End", "pid": "", "tid": "", "ts": 2**63}]
    path = write(logdir, events)
    assert issues(contrail, path) == {"bad_time": 6}
    assert contrail.rows(path, "SELECT occurrences, total_ps FROM ops") == [(5, 20 * US)]
    assert contrail.rows(path, "SELECT count(*), max(start_ps + dur_ps) FROM events") == [(11, 60 * US)]


def test_a_long_slice_of_another_producer_is_believed(contrail, logdir):
    path = write(logdir, [complete("job", 0, 3 * 3600 * 10**6)])
    assert contrail.value(path, "SELECT dur_ps FROM events") == 3 * 3600 * 10**12


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b'{"name": "my-package"}', 'no list "traceEvents"'),
        (lambda: b'[{"loss": 1}]', "no trace event"),
        (lambda: b'{"traceEvents": [{"ph": "X", "na', "before its first whole event"),
        (lambda: around(b'{"ph":"i","args":' + b"[" * 100_000), "may nest 200 deep"),
        (lambda: flipped(gzip.compress(around(BEFORE)), -6), "fails its checksum"),
        (lambda: gzip.compress(b"[" + BEFORE) + gzip.compress(b" " * (8 << 20)) * 40, "may inflate 400 times"),
        (lambda: around(b'{"ph":"i","name":"' + b"x" * (65 << 20))[: 65 << 20], "may have 64 MiB"),
        (lambda: around(BEFORE).decode().encode("utf-16"), "UTF-16"),
    ],
)
def test_what_cannot_be_read_says_why(contrail, logdir, content, words):
    path = write(logdir, content())
    result = contrail("report", path, status=1)
    assert str(path) in result.stderr and "byte " in result.stderr and words in result.stderr


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(each) for each in value] if isinstance(value, list) else value


def test_a_real_trace_saved_again_gives_the_same(contrail, logdir):
    original = sorted((FIXTURES / "torch_cpu").glob("*.gz"))[0]
    text = gzip.decompress(original.read_bytes()).decode()
    document = json.loads(text)
    sql = (
        "SELECT thread, name, start_ps, dur_ps, self_ps, step_id,"
        " (SELECT group_concat(key || '=' || value) FROM (SELECT * FROM args WHERE event_id = id ORDER BY key))"
        " FROM events ORDER BY 1, 3, 4, 2, 7"
    )
    expected = contrail.rows(original, sql)
    assert len(expected) > 500
    variants = [
        text.replace("\n", "\r\n"),
        text.replace("\n", "\r"),
        json.dumps(document, indent="\t", sort_keys=True),
        json.dumps(reversed_keys(document), separators=(",", ":")),
    ]
    for number, variant in enumerate(variants):
        assert contrail.rows(write(logdir, variant, f"{number}.json"), sql) == expected
    for escaped in (True, False):
        translated = json.dumps(json.loads(text.replace("aten::", "行列ضرب🧮::")), ensure_ascii=escaped)
        rows = contrail.rows(write(logdir, translated, f"{escaped}.json"), sql)
        assert sorted(row[1].replace("行列ضرب🧮::", "aten::") for row in rows) == sorted(row[1] for row in expected)
