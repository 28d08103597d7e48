"""The route /capture_profile, and who may call it."""

import http.client
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.fake_job import IDLE, never, until_terminated
from tests.support.live import captured
from tests.support.small_traces import cpu_steps
from tests.support.xspace import run_dir, write_run

HOUR_MS = 3_600_000
BROWSER = {"User-Agent": "Mozilla/5.0 (X11; Linux x86_64)", "Accept-Language": "en-US,en;q=0.9", "Accept": "*/*"}
ANGULAR = BROWSER | {"Accept": "application/json, text/plain, */*"}


@pytest.fixture(scope="module")
def shared(module_contrail, tmp_path_factory):
    return module_contrail.serve(tmp_path_factory.mktemp("logdir"))


def error_of(response, status=500):
    assert (response.status, response.headers["Content-Type"]) == (status, "application/json")
    return json.loads(response.text)["error"]


def test_a_capture_becomes_a_run(contrail, logdir, fake_job, dead_address):
    server, job = contrail.serve(logdir), fake_job()
    answer = server.plugin("capture_profile", service_addr=job.address, worker_list=dead_address).json()
    assert server.plugin("runs").json() == [answer["run"]] and captured(logdir) == {
        answer["run"]: [f"{job.host}.xplane.pb"]
    }
    (warning,) = answer["warnings"]
    assert warning.startswith(f"{dead_address}: unreachable") and warning in answer["result"]
    assert [job.calls()[0].options.integer(number) for number in (2, 3, 4, 9)] == [2, 1, 0, 1000]


def test_parameters_reach_the_job(shared, fake_job):
    job = fake_job(IDLE)
    levels = {"host_tracer_level": 1, "device_tracer_level": 0, "python_tracer_level": 1}
    answer = shared.get("/capture_profile", service_addr=job.address, duration=7, delay=5, num_retry=1, **levels)
    assert error_of(answer).startswith(f"after 2 attempts: {job.address}: idle")
    first, _ = job.calls()
    assert [first.options.integer(number) for number in (2, 3, 4, 9)] == [1, 0, 1, 7] and first.options.integer(8)


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"service_addr": ""}, "service_addr is missing"),
        ({"worker_list": "a/b"}, "'a/b' is no address"),
        ({"duration": "0"}, "duration takes a whole number"),
        ({"is_tpu_name": "true"}, "no TPU by name"),
    ],
)
def test_a_wrong_request_calls_nobody(shared, fake_job, query, said):
    job = fake_job()
    assert said in error_of(shared.plugin("capture_profile", **{"service_addr": job.address} | query))
    assert job.calls() == []


def fetch(site, destination):
    return BROWSER | {"Sec-Fetch-Site": site, "Sec-Fetch-Dest": destination}


@pytest.mark.parametrize(
    ("headers", "is_allowed"),
    [
        ({"User-Agent": "curl/7.88.1", "Accept": "*/*"}, True),
        ({"User-Agent": "node", "Accept-Language": "*", "Sec-Fetch-Mode": "cors"}, True),
        (fetch("same-origin", "empty"), True),
        (fetch("cross-site", "image"), False),
        (fetch("cross-site", "empty"), False),
        (fetch("same-site", "empty"), False),  # Another port of this host.
        (fetch("none", "document"), False),  # A link in a mail program.
        (fetch("same-origin", "image"), False),
        (fetch("same-origin", "document"), False),
        (fetch("same-origin", "empty") | {"Sec-Purpose": "prefetch"}, False),
        (BROWSER | {"Sec-Fetch-Site": "same-origin"}, True),
        (BROWSER | {"Sec-Fetch-Site": "cross-site"}, False),
        # Over plain HTTP.
        (BROWSER | {"Origin": "http://OWN"}, True),
        (BROWSER | {"Origin": "null"}, False),
        (BROWSER | {"X-Contrail-Capture": "1"}, True),
        (ANGULAR | {"Referer": "http://OWN/data/plugin/profile/"}, True),
        (BROWSER, False),
        (ANGULAR, False),
        ({"User-Agent": BROWSER["User-Agent"]}, False),
        ({"User-Agent": "disguised", "Accept-Language": "en"}, False),
        (BROWSER | {"X-Requested-With": "com.android.app"}, False),
        (BROWSER | {"X-Contrail-Capture": "1", "Origin": "http://other.example"}, False),
        (BROWSER | {"Referer": "http://OWN/"}, False),
        (ANGULAR | {"Referer": "http://OWN0/"}, False),
        (ANGULAR | {"Referer": "http://OWN@other.example/"}, False),
        (ANGULAR | {"Referer": "http://other.example/http://OWN/"}, False),
        (fetch("same-origin", "empty") | {"Host": "rebound.example"}, False),
    ],
)
def test_only_programs_and_our_own_scripts_may_capture(shared, fake_job, headers, is_allowed):
    job = fake_job()
    headers = {name: value.replace("OWN", f"{shared.host}:{shared.port}") for name, value in headers.items()}
    answer = shared.get("/capture_profile", headers, service_addr=job.address)
    assert (answer.status, len(job.calls())) == ((200, 1) if is_allowed else (403, 0))


@pytest.mark.parametrize("method", ["HEAD", "POST", "OPTIONS"])
def test_only_a_get_captures(shared, fake_job, method):
    job = fake_job()
    answer = shared.request(method, f"/capture_profile?service_addr={job.address}")
    assert (answer.status, answer.headers["Allow"], job.calls()) == (405, "GET", [])
    assert not any(name.startswith("Access-Control") for name in answer.headers)


def test_some_servers_take_no_captures(contrail, logdir, shared, fake_job):
    job = fake_job()
    write_run(logdir, cpu_steps())
    assert shared.get("/api/capture").json() == {"is_offered": True, "state": None}
    for args, status, said in [
        ((logdir, "--hide_capture_profile_button"), 403, "turned off"),
        ((run_dir(logdir),), 500, "the folder of one run"),
        ((), 500, "without a logdir"),
    ]:
        server = contrail.serve(*args)
        assert said in error_of(server.plugin("capture_profile", service_addr=job.address), status)
        assert server.get("/api/capture").json()["is_offered"] is False
    assert job.calls() == []


def test_a_capture_can_be_followed_and_ended(shared, fake_job):
    job = fake_job(until_terminated)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(shared.plugin, "capture_profile", service_addr=job.address, duration=HOUR_MS, id="mine")
        job.wait_for()
        state = shared.get("/api/capture", id="mine").json()["state"]
        again = shared.plugin("capture_profile", service_addr=job.address, id="mine")
        targets = [("mine", {"Origin": "http://other.example"}), ("other", {}), ("mine", {})]
        statuses = [shared.request("POST", f"/api/end_capture?id={id}", headers).status for id, headers in targets]
        assert answer.result().json()["run"] in shared.plugin("runs").json()
    assert statuses == [403, 404, 202] and "must be new" in error_of(again)
    assert (state["phase"], state["attempt"]) == ("recording", 1) and 0 < state["left_ms"] <= HOUR_MS
    assert shared.get("/api/capture", id="mine").json()["state"] is None


@pytest.mark.parametrize("who", ["client", "server"])
def test_the_job_is_let_go_when_either_side_leaves(contrail, logdir, fake_job, who):
    server, job = contrail.serve(logdir), fake_job(never)
    connection = http.client.HTTPConnection(server.host, server.port)
    connection.request("GET", f"/capture_profile?service_addr={job.address}&duration={HOUR_MS}")
    job.wait_for()
    connection.close() if who == "client" else server.stop()
    job.wait_until_free()
    server.stop()
    connection.close()
    assert captured(logdir) == {}
