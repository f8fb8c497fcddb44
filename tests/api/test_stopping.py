"""Work ends once nobody wants it, and frees its place."""

import json
from contextlib import contextmanager

import httpx
import numpy as np
import pytest

from parafit.errors import InvalidInputError
from parafit.limits import FLOPS_PER_CORE, Limits
from parafit.parallel import CORES, in_parallel
from parafit.server.operations.stopping import StopSignal
from tests.api.calls import SET_B, classifier, plain, refusal
from tests.api.test_connections import connect, head
from tests.api.test_jobs import poll, submit
from tests.server import Server, wait_for

FIT = {"spec": {"kind": "gaussian"}, "data": SET_B}
X = np.random.default_rng(0).standard_t(3, size=(1000, 4))
ROBUST = {"kind": "gaussian", "estimators": ["robust"], "transform": [True]}
# It takes minutes, in small steps.
LONG = plain({"data": {"x": X, "y": X[:, 0] > 0}, "search": ROBUST, "validation": {"method": "loo"}})


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    """A server with one place for heavy work, and one for jobs."""
    places = {"PARAFIT_HEAVY_REQUESTS": 1, "PARAFIT_CONCURRENT_JOBS": 1, "PARAFIT_HEAVY_WAIT_SECONDS": 0.5}
    with Server(tmp_path_factory.mktemp("single"), **places) as server:
        yield server


@contextmanager
def under_way(server, request):
    """A selection whose client leaves at the end of the block."""
    body = json.dumps(request).encode()
    with connect(server) as connection:
        connection.sendall(head(f"Content-Length: {len(body)}", path="/model-selection") + body)
        yield


def logged_statuses(server, path="/model-selection"):
    lines = map(json.loads, server.log.splitlines())
    return [line["status"] for line in lines if line.get("path") == path]


def test_work_stops_when_its_client_leaves(single):
    with under_way(single, LONG | {"name": "dropped"}):
        wait_for(lambda: single.client.post("/models", json=FIT).status_code == 429)
    assert wait_for(lambda: logged_statuses(single), 20) == [400]
    assert single.client.post("/models", json=FIT).status_code == 201
    assert single.client.get("/models/dropped").status_code == 404


def test_a_prediction_stops_when_its_client_leaves(single):
    rng = np.random.default_rng(0)
    data = {"x": rng.normal(size=(40, 1000)), "y": [0, 1] * 20}
    classifier(single.client, data, "wide", covariance="full", shrinkage=0.5)
    # No two rows have the same gaps, so each needs the model factored again.
    rows = {"data": {"x": np.where(rng.random((3000, 1000)) < 0.5, None, 1).tolist()}}
    with pytest.raises(httpx.ReadTimeout):
        single.client.post("/models/wide/predict", json=rows, timeout=httpx.Timeout(60, read=2))
    assert wait_for(lambda: logged_statuses(single, "/models/wide/predict"), 20) == [400]


def test_runaway_searches_that_are_dropped_leave_every_place_free(start_server):
    server = start_server(PARAFIT_HEAVY_WAIT_SECONDS=0)
    runaway = {
        "data": plain({"x": X[:40, :2], "y": ["a", "b"] * 20}),
        "search": ROBUST | {"covariances": ["full", "diagonal", "shared_full"], "transform": [False, True]},
        "validation": {"folds": 20, "repeats": 1000},
    }
    for _ in range(6):
        with under_way(server, runaway):
            server.client.post("/models", json=FIT)
    wait_for(lambda: len(logged_statuses(server)) == 6, 20)
    assert set(logged_statuses(server)) <= {400, 422}
    assert server.client.post("/models", json=FIT).status_code == 201


@pytest.mark.parametrize(("method", "path"), [("POST", "/jobs/{}/cancel"), ("DELETE", "/jobs/{}")])
def test_a_job_that_is_cancelled_or_deleted_gives_up_its_place(single, method, path):
    client = single.client
    running = submit(client, "model-selection", LONG)
    poll(client, running, lambda job: job["status"] == "running")
    waiting = submit(client, "models", FIT)
    assert client.request(method, path.format(running)).is_success
    wait_for(lambda: client.get(f"/jobs/{waiting}").json()["status"] == "succeeded", 10)


def test_requests_and_jobs_each_have_a_time_limit(start_server):
    # With so many threads the work looks short enough to start, so it is the clock that ends it.
    limits = {"PARAFIT_MAX_REQUEST_SECONDS": 1, "PARAFIT_MAX_JOB_SECONDS": 2, "PARAFIT_THREADS": 128}
    client = start_server(**limits).client
    detail = refusal(client.post("/model-selection", json=LONG))
    assert "PARAFIT_MAX_REQUEST_SECONDS" in detail
    assert "/jobs" in detail
    assert "Seconds of work" not in detail
    job = poll(client, submit(client, "model-selection", LONG))
    assert (job["status"], job["error"]["status"]) == ("failed", 422)
    assert "PARAFIT_MAX_JOB_SECONDS" in job["error"]["detail"]
    assert client.get("/models").json()["items"] == []


def test_each_replica_runs_its_own_number_of_jobs(start_server, database_url):
    first = start_server(PARAFIT_DATABASE_URL=database_url, PARAFIT_CONCURRENT_JOBS=2)
    start_server(
        PARAFIT_DATABASE_URL=database_url, PARAFIT_DATA_DIR=first.data_dir, PARAFIT_CONCURRENT_JOBS=1
    )
    client = first.client
    # Repeats show their progress at once.
    ids = [submit(client, "model-selection", LONG | {"validation": {"repeats": 1000}}) for _ in range(4)]
    for id in ids[:3]:
        poll(client, id, lambda job: job["status"] == "running" and job["progress"] > 0)
    assert [job["status"] for job in client.get("/jobs").json()["items"]] == ["queued"] + ["running"] * 3


def test_work_that_is_plainly_past_the_limit_is_refused_before_it_starts():
    limits, an_hour = Limits(), 3600 * FLOPS_PER_CORE * CORES
    with pytest.raises(
        InvalidInputError, match=r"3,600 is over .*REQUEST_SECONDS\)\. Use fewer folds\. .*/jobs"
    ):
        limits.check_work(an_hour, "this search", "Use fewer folds.")
    limits.for_job().check_work(an_hour, "this search")
    with pytest.raises(InvalidInputError, match="JOB_SECONDS"):
        limits.for_job().check_work(float("inf"), "this search")


def test_a_stop_passes_through_code_that_catches_failures():
    signal, done = StopSignal(Limits()), []

    def fit_candidate(number):
        try:
            done.extend(in_parallel(abs, [number, number]))
        except Exception:
            done.append("infeasible")
        if number == 3:
            signal.stop(TimeoutError())

    with pytest.raises(TimeoutError), signal.obeyed():
        list(in_parallel(fit_candidate, range(10_000)))
    assert "infeasible" not in done
    assert max(done) <= 3 + CORES
