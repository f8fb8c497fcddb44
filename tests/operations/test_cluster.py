import os
import time

import numpy as np
import pytest

from benchmarks import samples
from benchmarks.processes import parquet_bytes
from parafit.errors import InvalidInputError, UnavailableError
from parafit.server.operations import cluster
from tests.api.calls import post, predict, select
from tests.dask_cluster import DaskCluster
from tests.modelling.tables import LEARNED, SPECS, data_for, mixed

pytest.importorskip("distributed", reason="the dask extra is not installed")


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with DaskCluster(tmp_path_factory.mktemp("dask")) as dask:
        yield dask


@pytest.fixture
def run(dask):
    runner = cluster.Cluster(dask.address)
    yield runner
    runner.close()


def test_parts_run_on_the_workers_and_come_back_in_order(dask, run):
    parts, pids = zip(*run(lambda part: (time.sleep(0.01) or part, os.getpid()), range(50)), strict=True)
    assert parts == tuple(range(50))
    assert set(pids) == {worker.pid for worker in dask.workers}


def test_a_refusal_on_a_worker_reaches_the_user(run):
    def refuse(part):
        raise InvalidInputError("bad_cell", "Row 7 is bad.")

    with pytest.raises(InvalidInputError, match="Row 7"):
        list(run(refuse, [0, 1]))


def test_a_cluster_selects_what_one_machine_does(dask, client, start_server):
    x, y = samples.classes(300_000, 3, 3)
    file = {"file": ("rows.parquet", parquet_bytes(x, y))}
    searches = {"label": {"kind": "gaussian"}, "x1": {"kind": "polynomial", "orders": [1, 2]}}

    def scores(client):
        dataset = client.post("/datasets", files=file).json()["id"]
        reports = [select(client, {"dataset": dataset, "target": t}, search=s) for t, s in searches.items()]
        return [candidate["fold_scores"] for report in reports for candidate in report["candidates"]]

    with dask.connect() as observer:
        before = observer.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)
        on_cluster = scores(start_server(PARAFIT_DASK_SCHEDULER=dask.address).client)
        assert observer.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) > before
    np.testing.assert_allclose(on_cluster, scores(client), rtol=1e-9)


def test_a_cluster_fits_whole_tables_as_one_machine_does(dask, client, start_server):
    frame = mixed(70_000)
    file, new = {"file": ("rows.csv", frame.to_csv(index=False))}, frame.dropna()[:5].to_dict("records")
    specs = [
        SPECS["classifiers"],
        SPECS["curves"],
        *map(LEARNED.get, ("mixture", "terms", "graded", "varying")),
    ]

    def answers(client):
        dataset = client.post("/datasets", files=file).json()["id"]
        for spec in specs:
            model = post(client, "/models", 201, spec=spec, data=data_for(spec, dataset))
            reply = predict(client, model, {"records": new})
            yield reply.get("posteriors") or reply["upper"]
        search = {
            "kind": "polynomial",
            "orders": [1, 2],
            "missing": "fill",
            "target_transform": [None, "log"],
        }
        report = select(client, data_for(search, dataset), search=search)
        yield [candidate["fold_scores"] for candidate in report["candidates"]]

    on_cluster = answers(start_server(PARAFIT_DASK_SCHEDULER=dask.address).client)
    for pair in zip(on_cluster, answers(client), strict=True):
        np.testing.assert_allclose(*pair, rtol=1e-9)


def test_it_outlives_a_worker_and_then_the_whole_cluster(dask, run, monkeypatch):
    results = run(lambda part: time.sleep(0.02) or part, range(60))
    first = next(results)
    dask.workers[0].kill()
    assert [first, *results] == list(range(60))

    with monkeypatch.context() as impatient:
        impatient.setattr(cluster, "PATIENCE_SECONDS", 1)
        dask.kill()
        with pytest.raises(UnavailableError, match="Dask"):
            list(run(abs, [-1, -2]))
    dask.start()
    assert list(run(abs, [-1, -2])) == [1, 2]
