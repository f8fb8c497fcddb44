"""Many clients on all routes, and then one-row predictions beside a large selection. It needs Linux.

python -m benchmarks.load [--clients 64] [--seconds 60] [--rows 300000] [--database sqlite|postgres]
"""

import argparse
import http.client
import json
import random
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from multiprocessing import get_context
from pathlib import Path

import httpx
import numpy as np

from benchmarks import samples, traffic
from benchmarks.processes import megabytes, parquet_bytes, verdict
from tests.postgres import Postgres
from tests.server import Server

# Memory has levelled off if its peak in the last third is within this of its peak before.
MOST_GROWTH = 1.1
MOST_MILLISECONDS = 50
MOST_HEALTH_MILLISECONDS = 100

X, Y = samples.classes(1000, 8, 3)
DATA = {"x": X.tolist(), "y": Y.tolist()}
FIT = {"spec": {"kind": "gaussian", "covariance": "full"}, "data": DATA}
FILE = {"file": ("rows.parquet", parquet_bytes(X, Y))}
STUDIES = ("/bias-variance", "/estimator-study", "/learning-curve", "/normality")


def time_calls(port, deadline, method, path, body=None):
    """Milliseconds for each. The pace is steady, so that the quick spells do not outnumber the slow ones."""
    milliseconds = []
    with closing(http.client.HTTPConnection("127.0.0.1", port, 60)) as connection:
        while time.monotonic() < deadline:
            started = time.perf_counter()
            connection.request(method, path, body)
            reply = connection.getresponse()
            assert reply.status == 200, reply.read()
            reply.read()
            milliseconds.append(1000 * (time.perf_counter() - started))
            time.sleep(0.01)
    return milliseconds


def spread(milliseconds):
    median, high, worst = np.percentile(milliseconds, [50, 99, 100])
    return f"median {median:.1f} ms, 99th percentile {high:.1f} ms, worst {worst:.1f} ms"


def journeys(client, document, updates):
    """Short sequences of calls that, between them, use every part of the service."""

    def create_use_delete(path, use=lambda url: None, **options):
        if (reply := client.post(path, **options)).is_success:
            url = f"{path.removesuffix('/import')}/{reply.json()['id']}"
            client.get(url)
            use(url)
            client.delete(url)

    def use_model(url):
        client.post(f"{url}/evaluate", json={"data": DATA})
        client.post(f"{url}/update", json={"data": DATA, "force": True})
        client.post(f"{url}/predict-file", files=FILE)
        create_use_delete("/models/import", content=client.get(f"{url}/export").content)

    def use_dataset(url):
        create_use_delete(
            "/models", json=FIT | {"data": {"dataset": url.rpartition("/")[2], "target": "label"}}
        )

    def update_one_name():
        if (reply := client.post(traffic.UPDATE_PATH, json=traffic.UPDATE)).is_success:
            updates.append(reply.json())

    def example(path):
        schema = document["paths"][path]["post"]["requestBody"]["content"]["application/json"]["schema"]
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]["examples"][0]

    selection = {"data": DATA, "search": {"kind": "gaussian"}}
    tensor = {"name": "x", "datatype": "FP64", "shape": [1, 8], "data": DATA["x"][0]}
    return [
        *[lambda: client.post("/models/served/predict", json={"data": {"x": DATA["x"][:1]}})] * 10,
        lambda: client.post("/models/served/predict", json={"data": {"x": DATA["x"] * 4}}),
        lambda: client.post("/v2/models/served/infer", json={"inputs": [tensor]}),
        lambda: client.get("/models/served/plot"),
        lambda: [
            client.get(p)
            for p in ("/health", "/metrics", "/models", "/datasets", "/model-selection", "/jobs")
        ],
        lambda: create_use_delete("/models", use_model, json=FIT),
        lambda: create_use_delete("/datasets", use_dataset, files=FILE),
        lambda: create_use_delete("/model-selection", json=selection),
        lambda: client.post("/jobs", json={"kind": "models", "request": FIT | {"name": "served"}}),
        lambda: client.post("/models", json=FIT | {"typo": 1}),
        lambda: client.post(path := random.choice(STUDIES), json=example(path)),
        *[update_one_name] * 3,
        lambda: traffic.leave_a_search(client),
        lambda: traffic.predict_sparse_records(client),
    ]


def mixed_load(server, n_clients, seconds):
    statuses, memory, updates = [], [], []
    traffic.fit_models(server.client)
    server.client.post("/models", json=FIT | {"name": "served"}).raise_for_status()
    document = server.client.get("/openapi.json").json()
    deadline = time.monotonic() + seconds

    def call_until_deadline(seed):
        rng, hooks = random.Random(seed), {"response": [lambda reply: statuses.append(reply.status_code)]}
        with httpx.Client(base_url=server.url, timeout=120, trust_env=False, event_hooks=hooks) as client:
            choices = journeys(client, document, updates)
            while time.monotonic() < deadline:
                rng.choice(choices)()

    # Health is timed by a process of its own, which does not wait for the clients' threads.
    with ProcessPoolExecutor(1, get_context("spawn")) as prober, ThreadPoolExecutor(n_clients) as pool:
        probing = prober.submit(time_calls, server.client.base_url.port, deadline, "GET", "/health")
        clients = [pool.submit(call_until_deadline, seed) for seed in range(n_clients)]
        while time.monotonic() < deadline:
            memory.append(megabytes(server.process.pid, "VmRSS"))
            time.sleep(0.2)
        for client in clients:
            client.result()
    first, second, last = (max(third) for third in np.array_split(memory, 3))
    health, lost = probing.result(), traffic.lost_updates(server.client, updates)
    return [
        (
            max(statuses) < 500,
            f"{n_clients} clients for {seconds} s: {dict(sorted(Counter(statuses).items()))}",
        ),
        (bool(updates) and not lost, f"{len(updates):,} updates of one name: {lost[:3] or 'no row lost'}"),
        (max(health) < MOST_HEALTH_MILLISECONDS, f"{len(health):,} calls of /health: {spread(health)}"),
        (
            last <= MOST_GROWTH * max(first, second),
            f"peak memory by thirds: {first:.0f}, {second:.0f}, {last:.0f} MB",
        ),
    ]


def predictions_beside_selection(server, n_rows, seconds):
    x, y = samples.classes(n_rows, 32, 10)
    dataset = server.client.post("/datasets", files={"file": ("large.parquet", parquet_bytes(x, y))}).json()
    data = {"dataset": dataset["id"], "target": "label"}
    server.client.post("/models", json=FIT | {"data": data, "name": "large"}).raise_for_status()
    body = json.dumps({"data": {"x": x[:1].tolist()}}).encode()
    deadline = time.monotonic() + seconds

    def select_until_deadline():
        while time.monotonic() < deadline:
            request = {"data": data, "search": {"kind": "gaussian"}}
            server.client.post("/model-selection", json=request, timeout=600).raise_for_status()

    with ThreadPoolExecutor(1) as pool:
        selecting = pool.submit(select_until_deadline)
        times = time_calls(server.client.base_url.port, deadline, "POST", "/models/large/predict", body)
        selecting.result()
    line = f"{len(times):,} predictions beside selections on {n_rows:,} rows: {spread(times)}"
    return [(np.percentile(times, 99) < MOST_MILLISECONDS, line)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=64)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--rows", type=int, default=300_000)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(Postgres()).new_database() if arguments.database == "postgres" else ""
        server = stack.enter_context(Server(folder, PARAFIT_DATABASE_URL=url))
        checks = mixed_load(server, arguments.clients, arguments.seconds)
        checks += predictions_beside_selection(server, arguments.rows, arguments.seconds / 3)
        errors = [line for line in server.log.splitlines() if '"level":"error"' in line]
    for line in errors[:3]:
        print(line)
    sys.exit(verdict(checks))


if __name__ == "__main__":
    main()
