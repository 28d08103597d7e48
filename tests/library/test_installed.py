"""The recorder library as `make install` leaves it, used from C and C++ through pkg-config."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.support.paths import BINARY, ROOT
from tests.support.recorded import check_recorded

WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
COMPILERS = {
    "program.c": [os.environ.get("CC", "cc"), "-std=c99", "-Wstrict-prototypes"],
    "program.cc": [os.environ.get("CXX", "c++"), "-std=c++11", "-Wold-style-cast"],
}
# A release may add to these, and may take none away.
EXPORTS = re.findall(
    r"\w+",
    """status_text last_error start stop save trace_path trace_dropped trace_free set_thread_name
    start_server start_server_on server_port stop_server
    recording_ begin_ begin_step_ begin_input_ end_ arg_int_ arg_double_ arg_string_ counter_""",
)


def run(*command, **env):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(list(map(str, command)), env=inherited | env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def make(*args):
    build = os.path.relpath(BINARY.parent, ROOT)
    run("make", "-C", ROOT, f"BUILD={build}", f"--old-file={build}/contrail", *args)


def needed_libraries(path):
    return set(re.findall(r"\(NEEDED\).*\[(lib.*?)\.so", run("readelf", "--dynamic", path, LC_ALL="C")))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    make("install", f"PREFIX={folder}")
    return folder


def build_and_run(prefix, source, link, logdir):
    program = logdir.with_name("program")
    options = ["--cflags", "--libs", *(["--static"] if link == "static" else [])]
    flags = run("pkg-config", *options, "contrail-record", PKG_CONFIG_PATH=str(prefix / "lib/pkgconfig"))
    if link == "static":
        flags = flags.replace("-lcontrail_record", "-l:libcontrail_record.a")
    run(*COMPILERS[source], *WARNINGS, "-pthread", Path(__file__).with_name(source), "-o", program, *flags.split())
    assert ("libcontrail_record" in needed_libraries(program)) == (link == "shared")
    run(program, logdir, LD_LIBRARY_PATH=str(prefix / "lib"))


@pytest.mark.parametrize("link", ["shared", "static"])
def test_a_c_program_records(contrail, logdir, prefix, link):
    build_and_run(prefix, "program.c", link, logdir)
    check_recorded(contrail, logdir)


@pytest.mark.parametrize("link", ["shared", "static"])
def test_cpp_scopes_move_and_unwind(contrail, logdir, prefix, link):
    build_and_run(prefix, "program.cc", link, logdir)
    assert contrail.rows(logdir, "SELECT thread, name, depth FROM events ORDER BY start_ps") == [
        ("server", "serve", 0),
        ("server", "request_7", 1),
        ("server", "parse", 2),
        ("server", "validate", 3),
        ("server", "recover", 2),
    ]
    args = dict(contrail.rows(logdir, "SELECT key, value FROM args"))
    assert (args["id"], args["error"], args["share"]) == (7, "bad", 0.25)
    assert "unfinished" not in args


@pytest.mark.parametrize(("suffix", "table"), [("so", "--dynamic"), ("a", "--extern-only")])
def test_only_the_headers_names_are_exported(prefix, suffix, table):
    symbols = run("nm", table, "--defined-only", prefix / f"lib/libcontrail_record.{suffix}")
    assert set(re.findall(r"^\w+ \w (\S+)", symbols, re.MULTILINE)) == {f"contrail_{name}" for name in EXPORTS}


def test_the_shared_library_has_a_soname_and_few_needs(prefix):
    library = prefix / "lib/libcontrail_record.so"
    assert "soname: [libcontrail_record.so.1]" in run("readelf", "--dynamic", library, LC_ALL="C")
    assert needed_libraries(library) - {"libpthread"} == {"libc", "libnghttp2", "libprotobuf-c"}


def test_a_staged_install_names_its_prefix_and_uninstalls_whole(tmp_path):
    places = [f"DESTDIR={tmp_path}", "PREFIX=/opt/c", "LIBDIR=/opt/c/lib64"]
    make("install", *places)
    search = str(tmp_path / "opt/c/lib64/pkgconfig")
    flags = run("pkg-config", "--cflags", "--libs", "contrail-record", PKG_CONFIG_PATH=search)
    assert flags.split() == ["-I/opt/c/include", "-L/opt/c/lib64", "-lcontrail_record"]
    version = run("pkg-config", "--modversion", "contrail-record", PKG_CONFIG_PATH=search)
    assert run(tmp_path / "opt/c/bin/contrail", "--version") == f"contrail {version}"
    make("uninstall", *places)
    assert [path for path in tmp_path.rglob("*") if not path.is_dir()] == []
