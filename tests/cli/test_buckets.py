"""Logdirs in gs:// and s3:// answer as they do from a disk, however the service behaves."""

import collections
import itertools
import json
import shutil
import signal
import threading
import time

import pytest

from contrail.backend import Backend
from tests.support import clouds, host_layouts, layouts, least_files
from tests.support.buckets import KEY_ID, LOGINS, SECRET, SESSION, TOKEN, Reply, Site
from tests.support.fake_job import inline, trace
from tests.support.live import in_background
from tests.support.paths import FIXTURES
from tests.support.small_traces import cpu_steps
from tests.support.waiting import wait_until
from tests.support.xspace import US, XSpace, host_file, write_run

PIECE_BYTES = 8 << 20
LONG = "plugins/profile/run/host0.xplane.pb"
EVENTS = "SELECT host, thread, name, start_ps, dur_ps, step_id FROM events"
ARGS = "SELECT key, count(*), min(value), max(value) FROM events JOIN args ON event_id = id GROUP BY key"


@pytest.fixture
def job(logdir):
    return host_layouts.write(logdir, host_layouts.simulate(hosts=2, steps=4), host_layouts.xspace_gpu)


def long_trace(name):
    """Of three pieces."""
    space = XSpace()
    line = space.plane("/host:CPU").line("main")
    for at in range(17):
        line.event(f"{name}{at}", 2 * at * US, US, padding=bytes([at]) * (1 << 20))
    return space.to_bytes()


def names(contrail, url):
    return [name for (name,) in contrail.rows(url, "SELECT name FROM events")]


@pytest.mark.parametrize("fixture", ["jax_cpu", "torch_ranks"])
def test_answers_equal_those_from_a_disk(contrail, bucket, fixture):
    local = FIXTURES / fixture
    url = bucket.upload(local, f"a b+c/é%2F/{fixture}")
    for view in ("summary", "ops", "memory", *(["buffers"] if fixture == "jax_cpu" else ["hosts"])):
        assert contrail.report(url, view) == contrail.report(local, view), view
    for sql in (EVENTS, ARGS):
        assert contrail.rows(f"{url}/", sql) == contrail.rows(local, sql)


def test_every_command_takes_a_url(contrail, bucket, job, tmp_path):
    url = bucket.upload(job)
    (run,) = contrail("runs", bucket.url, "--format", "json").json()["rows"]
    assert (run["run"], run["host_count"], run["path"]) == ("logs/run", 2, f"{url}/plugins/profile/run")
    assert contrail("index", url, "--format", "json").json()["rows"][0]["parsed_count"] == 2
    twin = shutil.copytree(job, tmp_path / "twin")
    assert contrail("diff", url, job).stdout == contrail("diff", twin, job).stdout
    assert contrail.value(f"{run['path']}/host1.xplane.pb", "SELECT host FROM hosts") == "host1"
    for source, name in ((url, "remote.json"), (job, "local.json"), (url, "run.sqlite")):
        contrail("export", source, "-o", tmp_path / name)
    assert (tmp_path / "remote.json").read_bytes() == (tmp_path / "local.json").read_bytes()
    bucket.put("run.sqlite", (tmp_path / "run.sqlite").read_bytes())
    assert contrail.report(f"{bucket.url}/run.sqlite", "ops")["rows"] == contrail.report(job, "ops")["rows"]


def test_the_server_and_the_plugin_take_a_url(contrail, bucket, job, monkeypatch):
    url = bucket.upload(job)
    remote, local = contrail.serve(url), contrail.serve(job)
    for tag in ("trace_viewer@", "overview_page", "kernel_stats"):
        assert remote.data("run", tag) == local.data("run", tag)
    for name, value in contrail.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CONTRAIL_BINARY", str(contrail.binary))
    backend = Backend(url)
    try:
        assert backend.request("GET", "/runs", {}).read() == local.plugin("runs").body
    finally:
        backend.close()


def test_a_server_reads_no_bucket_that_it_was_not_given(contrail, bucket, job):
    url, other = bucket.upload(job), bucket.upload(job, "logs-of-others")
    server = contrail.serve(url)
    assert server.plugin("runs", session_path=f"{url}/plugins/profile/run").json() == ["run"]
    for folder in (other, f"{url}/../logs-of-others"):
        assert server.plugin("runs", session_path=f"{folder}/plugins/profile/run").status in (400, 403)
    assert not [request for request in bucket.requests if "others" in request.target]


def test_only_the_opened_run_is_fetched_and_only_once(contrail, bucket, job):
    url = bucket.upload(write_run(job, cpu_steps(), run="other"))
    contrail("runs", url)
    assert not bucket.take_reads()
    contrail("report", url, "--run", "run")
    assert sorted(read.path.rpartition("/profile/")[2] for read in bucket.take_reads()) == [
        "run/host0.xplane.pb",
        "run/host1.xplane.pb",
    ]
    contrail("query", url, ARGS, "--run", "run")
    assert not bucket.take_reads()
    bucket.put("logs/plugins/profile/run/host1.xplane.pb", cpu_steps(op="new/Op:Op").to_bytes())
    assert contrail.value(url, "SELECT DISTINCT host FROM ops WHERE name LIKE 'new/%'", "--run", "run") == "host1"
    assert [read.path.rpartition("/")[2] for read in bucket.take_reads()] == ["host1.xplane.pb"]


def test_pieces_are_fetched_side_by_side_and_pinned(contrail, bucket):
    bucket.put(LONG, data := long_trace("op"))
    together = threading.Barrier(3, timeout=60)
    bucket.rule = lambda request: together.wait() and None if request.is_read else None
    assert len(names(contrail, bucket.url)) == 17
    reads = bucket.take_reads()
    assert sorted((read.span.start, read.span.stop) for read in reads) == list(
        itertools.pairwise([0, PIECE_BYTES, 2 * PIECE_BYTES, len(data)])
    )
    (version,) = {read.query.get("generation") or read.headers["if-match"] for read in reads}
    assert version


def test_listings_in_pages_of_which_half_are_empty(contrail, bucket, job):
    url = bucket.upload(write_run(job, cpu_steps(), run="other"))
    bucket.rule = lambda request: bucket.page(request) if request.is_listing else None
    assert contrail.rows(url, EVENTS, "--run", "run") == contrail.rows(job, EVENTS, "--run", "run")
    assert len(contrail("runs", url, "--format", "json").json()["rows"]) == 2


@pytest.mark.parametrize("fault", [429, 503, "cut"])
def test_each_request_fails_once(contrail, bucket, job, fault):
    tries = collections.Counter()

    def rule(request):
        tries[request.target] += 1
        if tries[request.target] > 1:
            return None
        if fault != "cut":
            return bucket.refusal(fault, "SlowDown")
        reply = bucket.forward(request)
        return Reply(reply.status, reply.body, reply.headers, len(reply.body) // 2)

    bucket.rule = rule
    assert contrail.rows(bucket.upload(job), EVENTS) == contrail.rows(job, EVENTS)
    assert set(tries.values()) == {2}


def test_an_object_that_is_replaced_while_it_is_read(contrail, bucket):
    bucket.put(LONG, long_trace("old"))
    lock, reads = threading.Lock(), itertools.count()

    def rule(request):
        with lock:
            if request.is_read and next(reads) == 1:
                bucket.put(LONG, long_trace("new"))
            return bucket.forward(request)

    bucket.rule = rule
    assert names(contrail, bucket.url) == [f"new{at}" for at in range(17)]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_download_goes_on_where_it_stopped(contrail, bucket, ending):
    bucket.put(LONG, long_trace("op"))
    released = threading.Event()
    bucket.rule = lambda request: released.wait(60) and None if request.is_read and request.span.start else None
    with in_background(contrail, "index", bucket.url) as process:
        wait_until(lambda: any(any(marks.read_bytes()) for marks in contrail.cache_dir.glob("*/source.marks")))
        wait_until(lambda: sum(request.is_read for request in bucket.requests) == 3)
        process.send_signal(ending)
        assert process.wait(60) == -ending
    released.set()
    bucket.take_reads()
    assert not list(contrail.cache_dir.glob("*/*.sqlite"))
    assert names(contrail, bucket.url) == [f"op{at}" for at in range(17)]
    assert sorted(read.span.start for read in bucket.take_reads()) == [PIECE_BYTES, 2 * PIECE_BYTES]


def test_a_damaged_copy_is_fetched_again(contrail, bucket, job):
    url = bucket.upload(job)
    expected = contrail.rows(url, ARGS)
    bucket.take_reads()
    for copy in contrail.cache_dir.glob("*/source.copy"):
        copy.write_bytes(bytes(copy.stat().st_size))
    assert contrail.rows(url, ARGS) == expected and len(bucket.take_reads()) == 2


def test_four_failures_have_four_messages(contrail, bucket, job, dead_address):
    url = bucket.upload(job)
    said = [contrail("report", f"{bucket.scheme}://missing/logs", status=1).stderr]
    for status, code in ((403, "AccessDenied"), (401 if bucket.scheme == "gs" else 400, "ExpiredToken")):
        bucket.rule = lambda request, a=status, b=code: bucket.refusal(a, b, str(request.headers))
        said.append(contrail("report", url, status=1).stderr)
    said.append(contrail("report", url, status=1, env=clouds.all_at(dead_address)).stderr)
    words = ["there is no bucket 'missing'", "no permission to list", "have expired", f"cannot reach {dead_address}"]
    assert [[word for word in words if word in message] for message in said] == [[word] for word in words]
    assert not [secret for secret in LOGINS.values() if secret in "".join(said)]


def test_a_bucket_that_may_be_listed_but_not_read(contrail, bucket, job):
    url = bucket.upload(job)
    bucket.rule = lambda request: bucket.refusal(403, "AccessDenied") if request.is_read else None
    assert "no permission to read" in contrail("report", url, status=1).stderr
    bucket.rule = lambda request: None
    assert contrail.report(url) == contrail.report(job)


def test_credentials_that_expire_while_runs_are_found_hide_no_run(contrail, bucket, job):
    url = bucket.upload(write_run(job, cpu_steps(), run="newest"))
    expired = bucket.refusal(401 if bucket.scheme == "gs" else 400, "ExpiredToken")
    bucket.rule = lambda request: expired if "newest" in request.target else None
    assert "have expired" in contrail("report", url, status=1).stderr


def test_one_object_that_may_not_be_read_hides_no_run(contrail, bucket, job):
    url = bucket.upload(job)
    bucket.put("logs/config.json", b"{}")
    bucket.rule = lambda request: bucket.refusal(403, "InvalidObjectState") if "config" in request.target else None
    assert contrail.report(url) == contrail.report(job)


def test_an_outage_is_not_sat_out_for_every_host(contrail, bucket):
    for host in range(40):
        bucket.put(f"plugins/profile/run/host{host}.xplane.pb", cpu_steps().to_bytes())
    bucket.rule = lambda request: bucket.refusal(501, "NotImplemented") if request.is_read else None
    assert "HTTP 501" in contrail("report", bucket.url, status=1).stderr
    assert len(bucket.take_reads()) < 20


def test_an_answer_that_met_a_failure_is_not_kept(contrail, bucket):
    for host in range(16):
        bucket.put(f"plugins/profile/run/host{host}.xplane.pb", cpu_steps().to_bytes())
    bucket.put("plugins/profile/run/jit_f(1).hlo_proto.pb", layouts.train_step_module(1).to_bytes())
    words = ("report", bucket.url, "--view", "roofline")
    space = XSpace()
    layouts.gpu_plane(space).line("Stream #13(Compute)").event(
        "k", 0, US, hlo_op="dot.1", hlo_module="jit_f", program_id=1
    )
    bucket.put("plugins/profile/run/host0.xplane.pb", space.to_bytes())
    bucket.rule = lambda request: (
        bucket.refusal(403, "No") if request.is_read and "hlo_proto" in request.target else None
    )
    assert "no permission" in contrail(*words).stderr
    bucket.rule = lambda request: None
    assert "no permission" not in contrail(*words).stderr


def test_a_server_follows_a_bucket_that_changes(contrail, bucket):
    def has(server, op):
        return op in server.get("/api/report", view="ops").text

    bucket.put(LONG, cpu_steps(op="old/Op:Op").to_bytes())
    servers = [contrail.serve(path) for path in (bucket.url, f"{bucket.url}/{LONG}")]
    assert all(has(server, "old/Op") for server in servers)
    bucket.put(LONG, cpu_steps(op="new/Op:Op").to_bytes())
    wait_until(lambda: time.sleep(0.2) or all(has(server, "new/Op") for server in servers))


def test_a_named_run_is_found_without_listing_the_rest(contrail, bucket):
    for folder in ("ranks", *(f"checkpoints/{step}" for step in range(9))):
        bucket.put(f"logs/{folder}/rank0.json", json.dumps(least_files.kineto(0)).encode())
    assert contrail.report(f"{bucket.url}/logs", "ops", "--run", "ranks")["rows"]
    assert not [request for request in bucket.requests if "checkpoints" in request.target]


def test_a_tight_memory_limit_fetches_one_piece_at_a_time(contrail, bucket):
    bucket.put(LONG, long_trace("op"))
    lock, overlaps = threading.Lock(), []

    def rule(request):
        overlaps.append(lock.locked())
        with lock:
            return bucket.forward(request)

    bucket.rule = rule
    contrail("index", bucket.url, "--memory_limit=64M")
    assert len(bucket.take_reads()) == 3 and not any(overlaps)


def test_urls_where_they_do_not_belong(contrail, job):
    for words in (["s3://key:hush/hush@bucket/logs"], [job, "--cache_dir=s3://b/cache"], [job, "-o", "gs://b/report"]):
        said = contrail("report", *words, status=2).stderr
        assert "URL" in said and "hush" not in said


def test_what_is_not_there(contrail, bucket):
    assert f"{bucket.url}/nothing" in contrail("report", f"{bucket.url}/nothing", status=1).stderr
    assert "gs:// and s3://" in contrail("report", "hdfs://cluster/logs", status=1).stderr
    bucket.rule = lambda request: Reply(200, b"<html>Please log in to the guest network</html>")
    assert "listing cannot be read" in contrail("report", bucket.url, status=1).stderr


def test_credentials_reach_no_file_and_no_other_host(contrail, bucket, job, tmp_path):
    url = bucket.upload(job)
    contrail("export", url, "-o", tmp_path / "run.sqlite", "--self_profile", tmp_path / "own")
    files = [path for folder in (contrail.cache_dir, tmp_path) for path in folder.rglob("*") if path.is_file()]
    kept = b"".join(path.read_bytes() for path in files)
    assert not [secret for secret in (TOKEN, KEY_ID, SECRET, SESSION) if secret.encode() in kept]
    shutil.rmtree(contrail.cache_dir)
    other = Site(lambda request: Reply(404))
    try:
        bucket.rule = lambda request: Reply(307, headers={"location": f"http://{other.address}{request.target}"})
        assert "HTTP 307" in contrail("report", url, status=1).stderr
        assert not other.requests
    finally:
        other.close()


def test_a_capture_goes_into_a_bucket(contrail, bucket, fake_job, logdir):
    job = fake_job(lambda call: call.answer(inline()))
    result = contrail("capture", "--service_addr", job.address, "--logdir", f"{bucket.url}/logs")
    assert f"saved in {bucket.url}/logs/plugins/profile/" in result.stderr and "Step time" in result.stdout
    host_file(logdir).write_bytes(trace())
    assert contrail.report(f"{bucket.url}/logs", "ops")["rows"] == contrail.report(logdir, "ops")["rows"]
    if bucket.scheme == "s3":
        assert all(map(bucket.is_signed, bucket.requests)) and "PUT" in [request.method for request in bucket.requests]


def test_a_bucket_that_cannot_be_written_disturbs_no_job(contrail, bucket, fake_job):
    job = fake_job()
    bucket.rule = lambda request: bucket.refusal(403, "AccessDenied") if request.method != "GET" else None
    said = contrail("capture", "--service_addr", job.address, "--logdir", bucket.url, status=1).stderr
    assert "cannot write to the logdir" in said and "no permission to write" in said
