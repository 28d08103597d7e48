"""Which files are traces, whatever they are called, and how few of the others are opened."""

import gzip
import json
import os

import pytest

from tests.support import least_files
from tests.support.least_files import chrome, kineto, put
from tests.support.limits import obey_permissions
from tests.support.opens import opened_in
from tests.support.small_traces import cpu_steps
from tests.support.wire import delimited, integer
from tests.support.xspace import XSpace, run_dir, write_run


def formats(contrail, path):
    """The formats of each run, by its hosts."""
    return {row["hosts"]: row["formats"] for row in contrail("runs", path, "--format=json").json()["rows"]}


def text(document, **options):
    return json.dumps(document, **options).encode()


TRACES = {
    "xspace": (cpu_steps().to_bytes(), "xspace"),
    "object": (text(chrome()), "chrome"),
    "array": (text(chrome()["traceEvents"]), "chrome"),
    "open array": (text(chrome()["traceEvents"])[:-1] + b",\n", "chrome"),
    "gzip": (gzip.compress(text(chrome())), "chrome"),
    "byte order mark": (b"\xef\xbb\xbf\r\n" + text(chrome(), indent=1).replace(b"\n", b"\r\n"), "chrome"),
    "blank lines": (b"\n" * 1000 + text(chrome()), "chrome"),
    "long metadata": (text({"metadata": {"log": "x" * 600_000}, **chrome()}), "chrome"),
    "sorted keys": (text({"a": list(range(9000)), **kineto()}, sort_keys=True), "kineto"),
    "header last": (text({**chrome(), "metadata": "x" * 50_000, "deviceProperties": [], **kineto()}), "kineto"),
    "trace proto": (least_files.trace_proto(), "trace_proto"),
    "event file": (least_files.event_file(), "run_metadata"),
    "run metadata": (least_files.run_metadata(), "run_metadata"),
    "step stats": (least_files.step_stats(), "run_metadata"),
    "tfprof": (least_files.tfprof_dump(), "tfprof"),
}


@pytest.mark.parametrize("kind", TRACES)
def test_a_trace_is_known_and_read_under_any_name(contrail, logdir, kind):
    contents, expected = TRACES[kind]
    names = ["a", "b.bin", "c.json", "d.xplane.pb", "e.json.gz", "f.trace", "g.pftrace", "h.op_profile.json"]
    for name in names:
        put(logdir / name[0] / name, contents)
    put(logdir / "i.png", contents)
    rows = contrail("runs", logdir, "--format=json").json()["rows"]
    assert [row["formats"] for row in rows] == [expected] * 9
    for path in (logdir / "b", logdir / "g", put(run_dir(logdir) / "host.xplane.pb", contents)):
        assert contrail.rows(path, "SELECT format, event_count > 0 FROM hosts") == [(expected, 1)]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_trace_in_utf_16_is_found_and_says_so(contrail, logdir, encoding):
    put(logdir / "saved.json", json.dumps(chrome()).encode(encoding))
    assert "UTF-16" in contrail("report", logdir, status=1).stderr


@pytest.mark.parametrize("bracket", "[{")
def test_an_xspace_whose_first_bytes_look_like_json_is_an_xspace(contrail, logdir, bracket):
    def space(size):
        space = XSpace()
        space.plane("/host:CPU").line("main").event("x" * size, 0, 1)
        return space.to_bytes()

    contents = next(space(size) for size in range(1, 123) if space(size).startswith(f"\n{bracket}".encode()))
    put(logdir / "download", contents)
    assert contrail.rows(logdir, "SELECT format, event_count FROM hosts") == [("xspace", 1)]


def test_other_files_are_no_hosts(contrail, logdir):
    others = {
        "config.json": {"model": "gpt", "rank": 3, "note": json.dumps(chrome())},
        "package.json": {"name": "traceEvents", "scripts": {"traceEvents": "node trace.js"}},
        "trace_config.json": {"enabled": True},
        "rank0.json": {"loss": 0.5},
        "wine.json": [{"ph": 3.2, "ts": 1}, {"ph": "low", "ts": 2}],
        "empty.json": b"",
        "list.json": [],
        "data.jsonl.gz": gzip.compress(b'{"text": "a"}\n{"text": "b"}\n'),
        "graph.pb": delimited(1, delimited(1, "/host:CPU") + delimited(2, "Const")),
        "model.onnx.bin": integer(1, 7) + delimited(2, "pytorch"),
        "model.bin": b"PK\x03\x04" + bytes(100),
        "events.out.tfevents.1700000000.host": least_files.event_file(has_profile=False),
        "w.1.pt.trace.json.tmp": text(kineto()),
        "a.xplane.pb.tmp": cpu_steps().to_bytes(),
        ".hidden.pt.trace.json": kineto(),
        ".a.xplane.pb": cpu_steps().to_bytes(),
        "h.memory_profile.json.gz": {"memoryProfilePerAllocator": {}},
        "h.overview_page.json": [{"cols": []}],
    }
    for name, contents in others.items():
        put(logdir / name, contents)
    os.mkfifo(logdir / "pipe")
    os.mkfifo(logdir / "timeline.json")
    (logdir / "endless.json").symlink_to("/dev/zero")
    put(logdir / "real.json", chrome())
    assert formats(contrail, logdir) == {"real": "chrome"}


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("w.1700000000000.pt.trace.json", b"", "the file is empty"),
        ("h.trace.json.gz", b"", "the file is empty"),
        ("timeline_3.json", bytes(100), "starts with zeros"),
        ("rank-1.json.gz", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.json.gz", gzip.compress(text(chrome()))[:-8] + bytes(8), "fails its checksum"),
        ("local.trace", b"", "the file is empty"),
        ("profile_100", b"", "the file is empty"),
        ("w.pt.trace.json", None, "not a regular file"),
    ],
    ids=lambda value: "bytes" if isinstance(value, bytes) else None,  # Gzip holds the time, and an id must not vary.
)
def test_an_unusable_file_that_is_named_or_starts_as_a_trace_says_why(contrail, logdir, name, contents, cause):
    os.mkfifo(logdir / name) if contents is None else put(logdir / name, contents)
    message = contrail("report", logdir, status=1).stderr
    assert name in message and cause in message


def test_copies_of_a_capture_are_one_host(contrail, logdir):
    write_run(logdir, cpu_steps("a"), run="xspace")
    for name in ("a.trace.json.gz", "a.trace.json", "perfetto_trace.json.gz", "trace.json.gz", "b.trace.json.gz"):
        put(run_dir(logdir, "xspace") / name, chrome())
    for name in ("c.trace.json.gz", "perfetto_trace.json.gz"):
        put(run_dir(logdir, "json") / name, chrome())
    for name in ("xspace/a.trace", "xspace/local.trace", "json/c.trace", "proto/local.trace"):
        put(logdir / "plugins/profile" / name, least_files.trace_proto())
    for name in ("d.json", "d.json.gz", "e.json"):
        put(logdir / name, kineto())
    put(logdir / "e.json.gz", kineto(at_s=60))
    rows = contrail("runs", logdir, "--format=json").json()["rows"]
    assert {row["run"]: (row["hosts"], row["formats"]) for row in rows} == {
        "xspace": ("a,b", "xspace,chrome"),
        "json": ("c", "chrome"),
        "proto": ("local", "trace_proto"),
        "d": ("d", "kineto"),
        "e": ("e", "kineto"),
        "e~2": ("e", "kineto"),
    }


def test_nothing_of_an_xspace_session_is_opened(contrail, logdir):
    name = "2025_01_31_12_00_00"
    write_run(logdir, cpu_steps("a"), cpu_steps("b"), run=name)
    for side in (
        "a.trace.json.gz",
        "perfetto_trace.json.gz",
        "a.memory_profile.json.gz",
        "f.hlo_proto.pb",
        "a.SSTABLE",
    ):
        put(run_dir(logdir, name) / side, chrome())
    put(run_dir(logdir, name) / "stranger", b"x")
    with opened_in(run_dir(logdir, name)) as opened:
        assert formats(contrail, logdir) == {"a,b": "xspace"}
    assert opened == {"stranger"}


def test_of_many_files_alike_few_are_opened_and_traces_among_them_are_found(contrail, logdir):
    folder = logdir / "out"
    for n in range(200):
        for name in (f"{n}.JPEG", f"ckpt-{n}", f"metrics_{n}.json", f"{n * 0x9E3779B97F4A7C15 + 0xFFFF:x}"):
            put(folder / name, b"{}")
        put(folder / f"step{n}.json", chrome())
        put(folder / f"trace{n}", chrome() if n == 150 else b"{}")
    put(folder / "mine.json", chrome())
    with opened_in(folder) as opened:
        assert set(formats(contrail, logdir)) == {"mine", "trace150", *(f"step{n}" for n in range(200))}
    others = {name for name in opened if not name.startswith(("step", "trace", "mine"))}
    assert len(others) == 3 * 64 and not any(name.endswith("JPEG") for name in others)


def test_unreadable_files_do_not_make_their_like_worth_opening(contrail, logdir):
    for n in range(400):
        put(logdir / f"data/s{n}.json", b"{}")
        (logdir / f"data/s{n}.json").chmod(0o644 if n % 2 else 0)
    with opened_in(logdir / "data") as opened:
        contrail("runs", logdir, preexec_fn=obey_permissions)
    assert 0 < len(opened) < 64


def test_a_name_that_is_no_trace_in_folder_after_folder_is_given_up(contrail, logdir):
    for n in range(1000):
        put(logdir / f"checkpoint-{n}/config.json", b"{}")
    put(logdir / "deep/er/config.json", b"{}")
    put(logdir / "deep/er/mine.json", chrome())
    with opened_in(logdir / "deep/er") as opened:
        assert formats(contrail, logdir) == {"mine": "chrome"}
    assert opened == {"mine.json"}


def test_a_hidden_folder_gives_only_what_is_named_as_a_trace(contrail, logdir):
    put(logdir / ".cache/deep/sample.json", chrome())
    put(logdir / ".cache/deep/w.pt.trace.json", kineto())
    assert formats(contrail, logdir) == {"w": "kineto"}


def test_output_does_not_replace_a_trace_of_any_name(contrail, logdir):
    write_run(logdir, cpu_steps())
    path = put(logdir / "out.json", chrome())
    assert "would overwrite" in contrail("runs", logdir, "-o", path, status=2).stderr
    put(path, {"rows": []})
    contrail("runs", logdir, "--format=json", "-o", path)
    assert json.loads(path.read_text())["rows"]
