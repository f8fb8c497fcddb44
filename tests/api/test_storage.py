"""Whatever is stored can be read, carried away and deleted."""

import fcntl
import json
import os
import shutil
import sqlite3
import stat
import subprocess
from contextlib import closing, suppress

import numpy as np
import pytest
import sqlalchemy as sa
from alembic import command
from alembic.config import Config

from parafit.errors import UnavailableError
from parafit.limits import MIB
from parafit.server.store import Store, payloads, tables
from tests.api.calls import SET_B, classifier, post, predict, refusal
from tests.api.test_admission import wide
from tests.api.test_jobs import poll
from tests.server import Server

FIT = {"spec": {"kind": "gaussian"}, "data": SET_B}
FILE = {"file": ("rows.csv", b"x,y\n1,a\n2,a\n5,b\n7,b\n")}


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=64m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("a small disk cannot be mounted without root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


def fill(disk):
    with suppress(OSError), (disk / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(MIB))
    assert shutil.disk_usage(disk).free == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_full_disk_is_cleared_through_the_api_and_the_service_starts_on_it(small_disk, tmp_path, workers):
    with Server(tmp_path, workers, PARAFIT_DATA_DIR=small_disk / "data") as server:
        client, large = server.client, {"spec": {"kind": "gaussian", "covariance": "full"}, "name": "large"}
        model, dataset = classifier(client, SET_B), client.post("/datasets", files=FILE).json()
        large["data"] = {name: values.tolist() for name, values in wide(100, 20).items()}
        while (reply := client.post("/models", json=large)).is_success:
            n_versions = reply.json()["version"]
        assert "disk is full" in refusal(reply, 507)
        fill(small_disk)
        assert client.post("/models", json=FIT).status_code == 507
        assert client.delete(f"/datasets/{dataset['id']}").status_code == 204
        # A clean stop removes SQLite's side files, so the next start needs room for them.
        server.process.terminate()
        server.process.wait(60)
        fill(small_disk)
        server.start()
        assert predict(client, model, [[1]])["predictions"] == ["a"]
        fill(small_disk)
        assert [client.delete("/models/large").status_code for _ in range(n_versions)] == [204] * n_versions
        assert shutil.disk_usage(small_disk).free > 32 * MIB
        assert client.post("/models", json=large).status_code == 201
        assert client.post("/datasets", files=FILE).status_code == 201


def test_a_model_larger_than_any_other_body_or_reply_is_exported_and_imported(start_server):
    client = start_server(PARAFIT_MAX_BODY_BYTES=100_000, PARAFIT_MAX_REPLY_CELLS=10_000).client
    data = wide(60, 10)
    model = classifier(client, data, covariance="full")
    exported = client.get(f"/models/{model['id']}/export").content
    assert len(exported) > 500_000
    copy = client.post("/models/import", content=exported).json()
    assert predict(client, copy, data["x"])["posteriors"] == predict(client, model, data["x"])["posteriors"]
    assert "BODY_BYTES" in refusal(client.post("/models/import", content=exported[:-1]), 413)


def test_an_import_is_bounded_by_the_largest_model(start_server):
    client = start_server(PARAFIT_MAX_BODY_BYTES=1000, PARAFIT_MAX_MODEL_BYTES=8000).client
    for values in ([0] * 5000, [0.123456789] * 5000):
        reply = client.post("/models/import", json={"arrays": [{"values": values}]})
        assert "PARAFIT_MAX_MODEL_BYTES" in refusal(reply, 413)


@pytest.mark.parametrize("spec", [{"kind": "gaussian"}, {"kind": "polynomial", "order": 1}], ids=str)
def test_nothing_is_stored_that_cannot_be_loaded(client, spec):
    data = SET_B if spec["kind"] == "gaussian" else {"x": SET_B["x"], "y": [1, 2, 4, 5, 7, 8]}
    original = post(client, "/models", 201, spec=spec, data=data)
    document, stored = client.get(f"/models/{original['id']}/export").json(), []
    for place, array in enumerate(document["arrays"]):
        arrays = list(document["arrays"])
        arrays[place] = array | {"values": [1e308, *array["values"][1:]]}
        reply = client.post("/models/import", json=document | {"arrays": arrays})
        for _ in range(2):
            if reply.is_success:
                stored.append(reply.json()["id"])
                reply = client.post(f"/models/{stored[-1]}/update", json={"data": data})
        assert reply.status_code in (201, 422), (array["name"], reply.text)
        stored += [reply.json()["id"]] if reply.is_success else []
    assert stored
    for id in stored:
        assert client.get(f"/models/{id}").is_success
        assert client.post("/models/import", content=client.get(f"/models/{id}/export").content).is_success


def test_a_payload_in_pieces_comes_back_whole_and_goes_whole(tmp_path, database_url, monkeypatch):
    monkeypatch.setattr(payloads, "PIECE_BYTES", 1000)
    content = np.random.default_rng(0).bytes(12_345)
    with closing(Store(tmp_path, database_url)) as store:
        store.models.add("m1", {}, None, content)
        assert store.models.payload("m1") == content
        store.models.delete("m1")
        with store.database.read() as connection:
            assert connection.execute(tables.payload_tails.select()).all() == []


def test_postgres_gives_back_one_value_that_is_too_large_for_hexadecimal(tmp_path, postgres):
    with closing(Store(tmp_path, postgres.new_database())) as store:
        with store.database.write() as connection:
            whole = f"convert_to(repeat(repeat('x', {MIB}), 551), 'UTF8')"
            connection.exec_driver_sql(f"INSERT INTO payloads VALUES ('m1', {whole})")
        assert len(store.models.payload("m1")) == 551 * MIB


def test_no_statement_needs_the_returning_clause_that_older_sqlite_lacks(tmp_path):
    statements = []
    with closing(Store(tmp_path)) as store:
        sa.event.listen(
            store.database.engine, "before_cursor_execute", lambda *args: statements.append(args[2])
        )
        store.idempotency_keys.seed("k")
        assert [store.models.add(id, {}, "m", b"").version for id in ("m1", "m2")] == [1, 2]
        store.freeing(lambda: store.models.delete("m"))
        store.jobs.add("j1", {}, b"")
        store.jobs.finish(store.jobs.claim(1), "succeeded", "1")
        store.jobs.delete("j1")
    assert statements
    assert [statement for statement in statements if "RETURNING" in statement.upper()] == []


def test_a_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    with pytest.raises(UnavailableError, match=r"3\.9 or later"):
        Store(tmp_path)


def test_an_upload_is_safe_from_a_sweep_where_only_writable_files_share_locks(tmp_path, monkeypatch):
    flock = fcntl.flock

    def as_over_nfs(file, operation):
        descriptor = file if isinstance(file, int) else file.fileno()
        if stat.S_ISREG(os.fstat(descriptor).st_mode) and fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE:
            flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", as_over_nfs)
    with closing(Store(tmp_path)) as one, closing(Store(tmp_path)) as other, one.files.scratch() as upload:
        other.tidy()
        assert upload.exists()
    assert list((tmp_path / "locks").iterdir()) == []


def test_unfinished_jobs_of_the_first_release_carry_on(start_server, tmp_path, database_url):
    url = database_url.replace("://", "+psycopg://") or f"sqlite:///{tmp_path}/parafit.sqlite"
    document, body = {"kind": "models", "dataset_id": None}, {"kind": "models", "request": FIT}
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", "parafit.server.store:migrations")
        command.upgrade(config, "0002")
        for status in ("queued", "running"):
            id = f"job_{status}"
            record = {"id": id, "version": 1, "created_at": 0, "document": json.dumps(document)}
            state = {"id": id, "status": status, "progress": 0, "attempts": 1, "cancellable": True}
            connection.execute(tables.jobs.insert(), record)
            connection.execute(tables.payloads.insert(), {"id": id, "content": json.dumps(body).encode()})
            connection.execute(tables.job_states.insert(), state)
    client = start_server(PARAFIT_DATA_DIR=tmp_path, PARAFIT_DATABASE_URL=database_url).client
    assert [poll(client, id)["result"]["n_rows"] for id in ("job_queued", "job_running")] == [6, 6]
