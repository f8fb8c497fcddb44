import signal
from contextlib import closing

import numpy as np
import pytest
from pydantic import TypeAdapter

from parafit.server.operations.supervisor import MOST_ATTEMPTS
from parafit.server.schemas.jobs import Job
from parafit.server.store import Store
from tests.api.calls import SET_B, plain, post, refusal, refused
from tests.server import wait_for

FIT = {"spec": {"kind": "gaussian"}, "data": SET_B}


def long_selection(repeats):
    x = np.random.default_rng(0).normal(size=(20_000, 6))
    data = plain({"x": x, "y": x[:, 0] > 0})
    return {"data": data, "validation": {"repeats": repeats}, "name": "long"}


def submit(client, kind, request):
    return post(client, "/jobs", 202, kind=kind, request=request)["id"]


def poll(client, id, until=lambda job: job["status"] not in ("queued", "running")):
    return wait_for(lambda: until(job := client.get(f"/jobs/{id}").json()) and job)


def under_way(job):
    assert job["status"] in ("queued", "running"), job
    return job["progress"] > 0


def without_ids(value):
    if not isinstance(value, dict):
        return value
    ids = ("id", "model_id", "selection_id", "created_at", "version")
    return {k: without_ids(v) for k, v in value.items() if k not in ids}


@pytest.mark.parametrize(
    "kind", ["models", "model-selection", "bias-variance", "estimator-study", "learning-curve", "normality"]
)
def test_a_job_gives_what_its_route_gives(client, kind):
    document = client.get("/openapi.json").json()
    schema = document["paths"][f"/{kind}"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    request = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["examples"][0]
    request.pop("name", None)
    job = poll(client, submit(client, kind, request))
    assert (job["status"], job["progress"], job["error"]) == ("succeeded", 1, None)
    assert without_ids(job["result"]) == without_ids(client.post(f"/{kind}", json=request).json())
    assert TypeAdapter(Job).validate_python(job).kind == kind


def test_bad_input_is_refused_at_submission(client):
    typo = {**FIT, "spec": {"kind": "gaussian", "covarianse": "full"}}
    assert "request.spec has no field 'covarianse'. Did" in refused(
        client, "/jobs", kind="models", request=typo
    )
    assert "data.y" in refused(client, "/jobs", kind="models", request={**FIT, "data": {"x": [[1], [2]]}})
    assert "'model-selection'" in refused(client, "/jobs", kind="select", request={})


def test_jobs_are_listed_and_deleted(client):
    id = submit(client, "models", FIT)
    model = poll(client, id)["result"]
    assert client.post(f"/jobs/{id}/cancel").json()["status"] == "succeeded"
    assert client.get("/jobs?limit=1").json()["items"][0]["id"] == id
    assert client.delete(f"/jobs/{id}").status_code == 204
    assert "no job" in refusal(client.get(f"/jobs/{id}"), 404)
    assert client.get(f"/models/{model['id']}").is_success


def test_cancelling_frees_the_place_for_jobs_that_keep_the_data_they_named(start_server):
    client = start_server(PARAFIT_CONCURRENT_JOBS=1).client

    def upload_and_submit(name):
        client.post("/datasets", files={"file": ("a.csv", b"x,y\n1,a\n2,a\n5,b\n7,b\n")}, data={"name": name})
        return submit(client, "models", {**FIT, "data": {"dataset": name, "target": "y"}})

    running = submit(client, "model-selection", long_selection(20))
    poll(client, running, under_way)
    replaced, deleted = upload_and_submit("replaced"), upload_and_submit("deleted")
    client.post("/datasets", files={"file": ("a.csv", b"other\n1\n")}, data={"name": "replaced"})
    client.delete("/datasets/deleted")
    assert client.get(f"/jobs/{replaced}").json()["status"] == "queued"
    assert client.post(f"/jobs/{running}/cancel").json()["status"] == "cancelled"
    assert poll(client, replaced)["result"]["n_rows"] == 4
    assert poll(client, deleted)["error"]["status"] == 404
    assert client.get("/models/long").status_code == 404


def test_another_replica_finishes_the_job_of_one_that_is_lost(start_server, database_url):
    shared = {"PARAFIT_DATABASE_URL": database_url, "PARAFIT_JOB_LEASE_SECONDS": 2}
    first = start_server(**shared)
    id = submit(first.client, "model-selection", long_selection(5))
    poll(first.client, id, under_way)
    first.kill()
    client = start_server(PARAFIT_DATA_DIR=first.data_dir, **shared).client
    assert poll(client, id)["result"]["model"]["version"] == 1
    assert len(client.get("/models").json()["items"]) == 1


def test_sigterm_hands_a_job_back_and_one_that_keeps_dying_fails(start_server):
    server = start_server(PARAFIT_JOB_LEASE_SECONDS=3600)
    id = submit(server.client, "model-selection", long_selection(20))
    poll(server.client, id, under_way)
    server.process.send_signal(signal.SIGTERM)
    server.process.wait(60)
    with closing(Store(server.data_dir)) as store:
        assert store.jobs.counts() == {"queued": 1, "running": 0}
        for _ in range(MOST_ATTEMPTS):
            assert store.jobs.claim(lease_seconds=-1).id == id
    server.start()
    assert poll(server.client, id)["error"]["code"] == "job_abandoned"
