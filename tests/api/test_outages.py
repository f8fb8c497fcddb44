"""Full disks, lost databases, crashes, backups and several workers."""

import json
import resource
import shutil
import sqlite3
from contextlib import closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.crash import survive_crashes
from parafit.server.store import Store
from parafit.server.store.reserve import StorageFullError
from tests.api.calls import SET_B, classifier, post, predict, refusal
from tests.postgres import Postgres
from tests.server import is_listening, wait_for

FIT = {"spec": {"kind": "gaussian"}, "data": SET_B}
FILE = {"file": ("rows.csv", b"x,y\n" + b"1,a\n2,a\n5,b\n7,b\n" * 1000)}


def test_acknowledged_writes_survive_kill_9(start_server, database_url):
    server = start_server(workers=2, PARAFIT_DATABASE_URL=database_url, PARAFIT_JOB_LEASE_SECONDS=2)
    acknowledged, faults = survive_crashes(server, rounds=2)
    assert faults == []
    assert acknowledged.keys() == {"/models", "/datasets", "/jobs", "/models/updated/update"}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux can limit a running process")
def test_a_disk_that_takes_no_more_gives_5xx_and_heals(start_server):
    server = start_server()
    client, model = server.client, classifier(server.client, SET_B)
    limit = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, limit[1]))
    assert "disk is full" in refusal(client.post("/datasets", files=FILE), 507)
    assert "written" in refusal(client.post("/models", json=FIT), 503)
    assert predict(client, model, [[1]])["predictions"] == ["a"]
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limit)
    assert client.post("/datasets", files=FILE).status_code == 201
    assert client.post("/models", json=FIT).status_code == 201
    assert list((server.data_dir / "scratch").iterdir()) == []


def test_a_full_sqlite_database_is_named_as_such(tmp_path):
    with closing(Store(tmp_path)) as store:
        with store.database.read() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count=1")
        with pytest.raises(StorageFullError):
            store.models.add("m1", {}, "iris", bytes(100_000))
        assert store.models.add("m2", {}, "iris").version == 1


@pytest.mark.usefixtures("postgres")
def test_a_lost_database_gives_503_and_heals(start_server):
    def run_job():
        id = post(client, "/jobs", 202, kind="models", request=FIT)["id"]
        return lambda: client.get(f"/jobs/{id}").json()["status"] == "succeeded"

    with Postgres() as postgres:
        client = start_server(PARAFIT_DATABASE_URL=postgres.new_database()).client
        model = classifier(client, SET_B)
        wait_for(run_job())
        interrupted = run_job()
        postgres.crash()
        for reply in (
            client.get("/health"),
            client.post("/models", json=FIT),
            client.post("/datasets", files=FILE),
        ):
            assert "database" in refusal(reply, 503)
            assert "retry-after" in reply.headers
        assert client.get("/health/live").is_success
        assert "parafit_database_up 0" in client.get("/metrics").text
        postgres.start()
        assert predict(client, model, [[1]])["predictions"] == ["a"]
        wait_for(interrupted)
        wait_for(run_job())


def test_a_backup_of_a_running_service_restores(start_server, database_url, request, tmp_path):
    server = start_server(PARAFIT_DATABASE_URL=database_url)
    model = classifier(server.client, SET_B)
    data = {"dataset": server.client.post("/datasets", files=FILE).json()["id"], "target": "y"}
    restored_url = ""
    if database_url:
        postgres = request.getfixturevalue("postgres")
        restored_url = postgres.new_database()
        postgres.run("pg_dump", "--format=custom", "--file=dump", database_url)
        postgres.run("pg_restore", f"--dbname={restored_url}", "dump")
    else:
        with closing(sqlite3.connect(server.data_dir / "parafit.sqlite")) as connection:
            connection.execute("VACUUM INTO ?", [str(tmp_path / "parafit.sqlite")])
    shutil.copytree(server.data_dir / "datasets", tmp_path / "datasets")
    server.kill()
    shutil.rmtree(server.data_dir)
    client = start_server(PARAFIT_DATA_DIR=tmp_path, PARAFIT_DATABASE_URL=restored_url).client
    assert client.get(f"/models/{model['id']}").json() == model
    assert classifier(client, data)["n_rows"] == 4000


def test_replicas_share_a_bucket_and_see_each_other_at_once(start_server, postgres, bucket_url):
    shared = {"PARAFIT_DATABASE_URL": postgres.new_database(), "PARAFIT_BUCKET_URL": bucket_url}
    one, other = start_server(**shared).client, start_server(**shared).client
    data = {"dataset": one.post("/datasets", files=FILE).json()["id"], "target": "y"}
    for _ in range(2):
        model = classifier(other, data, "shared")
        assert predict(one, {"id": "shared"}, [[1]])["model_id"] == model["id"]
    other.delete(f"/models/{model['id']}")
    wait_for(lambda: one.post(f"/models/{model['id']}/predict", json={"data": {"x": [1]}}).status_code == 404)


def test_workers_share_metrics_and_logs_and_stop_with_their_parent(start_server):
    server = start_server(workers=2)
    for number in range(30):
        reply = server.client.get("/jobs", headers={"X-Request-ID": f"r{number}", "Connection": "close"})
        assert reply.headers["x-request-id"] == f"r{number}"

    def counted():
        families = text_string_to_metric_families(server.client.get("/metrics").text)
        wanted = ("parafit_request_seconds_count", {"operation": "list_jobs", "status": "200"})
        return sum(sample.value for family in families for sample in family.samples if sample[:2] == wanted)

    wait_for(lambda: counted() == 30 and server.log.count('"path":"/jobs"') == 30)
    assert "r29" in {json.loads(line).get("request_id") for line in server.log.splitlines()}
    server.process.kill()
    wait_for(lambda: not is_listening(server.client.base_url.port))
