"""`kill -9` during fits, updates, uploads and jobs. Every acknowledged write must be there, and whole.

python -m benchmarks.crash [--rounds 50] [--workers 2] [--database sqlite|postgres]
"""

import argparse
import random
import sys
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import httpx

from benchmarks import samples, traffic
from benchmarks.traffic import UPDATE_PATH, everything
from tests.postgres import Postgres
from tests.server import Server, wait_for

N_ROWS = 400
X, Y = samples.classes(N_ROWS, 4, 3)
DATA = {"x": X.tolist(), "y": Y.tolist()}
CSV = "\n".join(
    ["a,b,c,d,label", *(",".join(map(str, [*x, y])) for x, y in zip(*DATA.values(), strict=True))]
)
SPEC = {"kind": "gaussian"}
SELECTION = {"data": DATA, "search": {"kind": "gaussian", "covariances": ["full"]}, "name": "selected"}

# What each writer sends, and how long it rests. Jobs rest, so that the queue can keep up.
WRITES = {
    "/models": ({"json": {"spec": SPEC, "data": DATA, "name": "fitted"}}, 0),
    "/datasets": ({"files": {"file": ("rows.csv", CSV)}}, 0),
    "/jobs": ({"json": {"kind": "model-selection", "request": SELECTION}}, 0.2),
    UPDATE_PATH: ({"json": traffic.UPDATE}, 0),
}
LISTS = ("/models", "/datasets", "/jobs")


def survive_crashes(server, rounds):
    """The replies that were acknowledged, by route, and what is wrong with the store afterwards."""
    acknowledged, faults = defaultdict(list), []
    rng = random.Random(0)
    traffic.fit_models(server.client)

    def write(path, client):
        options, rest = WRITES[path]
        if (reply := client.post(path, **options)).is_success:
            acknowledged[path].append(reply.json())
        time.sleep(rest)

    def note_failure(reply):
        # A busy service may refuse, and a long search may be past the limit.
        if reply.is_error and not (reply.status_code == 429 or b"limit_exceeded" in reply.read()):
            faults.append(f"{reply.url.path} answered {reply.text}")

    def call_until_killed(call):
        hooks = {"response": [note_failure]}
        with (
            httpx.Client(base_url=server.url, timeout=60, trust_env=False, event_hooks=hooks) as client,
            suppress(httpx.TransportError),
        ):
            while not faults:
                call(client)

    calls = [partial(write, path) for path in ["/models", "/datasets", UPDATE_PATH, UPDATE_PATH, *WRITES]]
    calls += [traffic.leave_a_search, traffic.predict_sparse_records]
    for _ in range(rounds):
        before = {path: len(acknowledged[path]) for path in WRITES}
        with ThreadPoolExecutor(len(calls)) as pool:
            writers = [pool.submit(call_until_killed, call) for call in calls]
            try:
                wait_for(
                    lambda before=before: faults or all(len(acknowledged[p]) > before[p] for p in WRITES)
                )
                # Long enough, in most rounds, for the queue to have started on the jobs.
                time.sleep(rng.uniform(0, 3))
            finally:
                server.kill()
        for writer in writers:
            writer.result()
        server.start()
    return acknowledged, faults + list(_audit(server, acknowledged))


def _audit(server, acknowledged):
    client = server.client
    wait_for(
        lambda: all(
            job["status"] not in ("queued", "running") for job in everything(client, "/jobs").values()
        ),
        300,
    )
    stored = {path: everything(client, path) for path in LISTS}
    yield from traffic.lost_updates(client, acknowledged[UPDATE_PATH])
    for path in LISTS:
        replies = acknowledged[path]
        yield from (f"{path}/{reply['id']} is lost" for reply in replies if reply["id"] not in stored[path])
    models, datasets, jobs = stored.values()
    for model in acknowledged["/models"]:
        if client.get(f"/models/{model['id']}").json() != model:
            yield f"{model['id']} has changed"
    # What was stored without an acknowledgement must be whole too.
    for id, model in models.items():
        row = [0] * len(model["features"])
        if not client.post(f"/models/{id}/predict", json={"data": {"x": [row]}}).is_success:
            yield f"{id} cannot predict"
    for id in datasets:
        evaluation = {"data": {"dataset": id, "target": "label"}}
        if id == next(iter(datasets)):
            client.post("/models", json={"spec": SPEC, "name": "audit", **evaluation})
        if client.post("/models/audit/evaluate", json=evaluation).json().get("n_rows") != N_ROWS:
            yield f"{id} is not whole"
    yield from (f"{id} has {job['status']}" for id, job in jobs.items() if job["status"] != "succeeded")
    if (n_selected := sum(model["name"] == "selected" for model in models.values())) != len(jobs):
        yield f"{len(jobs)} jobs stored {n_selected} models"
    if len({(model["name"], model["version"]) for model in models.values()}) != len(models):
        yield "two models share a version"
    if stray := {path.name for path in (server.data_dir / "datasets").iterdir()} - datasets.keys():
        yield f"files with no data set: {sorted(stray)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=50)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--database", choices=["sqlite", "postgres"], help="default: each in turn")
    arguments = parser.parse_args()
    failed = False
    for database in [arguments.database] if arguments.database else ["sqlite", "postgres"]:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            url = stack.enter_context(Postgres()).new_database() if database == "postgres" else ""
            server = stack.enter_context(
                Server(folder, arguments.workers, PARAFIT_DATABASE_URL=url, PARAFIT_JOB_LEASE_SECONDS=2)
            )
            acknowledged, faults = survive_crashes(server, arguments.rounds)
        counts = ", ".join(f"{len(replies):,} to {path}" for path, replies in acknowledged.items())
        print(f"{'FAIL' if faults else 'PASS'} {database}: {arguments.rounds} kills; acknowledged {counts}")
        for fault in faults[:20]:
            print(" ", fault)
        failed |= bool(faults)
    sys.exit(failed)


if __name__ == "__main__":
    main()
