"""Whole requests through each way of calling Parafit, beside FastAPI round scikit-learn."""

import io
import time
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from benchmarks import peers, samples
from benchmarks.core import folds_of
from benchmarks.plain_service import FORMATS
from benchmarks.running import RUN
from benchmarks.services import call, encode, parafit, plain_service
from benchmarks.timing import Job

PLAIN = "FastAPI and scikit-learn"
# JSON of more numbers than this is too large to send.
MOST_JSON_CELLS = 2_000_000
MOST_WORKBOOK_CELLS = 200_000
# A file with fewer rows is small or wide.
SMALL_FILE_ROWS = 1000


def frame_of(x, y):
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def file_of(frame, extension):
    FORMATS[extension][1](frame, sink := io.BytesIO())
    return {"file": (f"rows.{extension}", sink.getvalue())}


def store(client, frame):
    return {
        "dataset": call(client, "/datasets", files=file_of(frame, "parquet"))().json()["id"],
        "target": "y",
    }


def means(answer):
    return answer.json().get("parameters", answer.json())["means"] if hasattr(answer, "json") else answer


def scores(answer):
    """Of every candidate, from a selection, its job, or a peer in process."""
    if not hasattr(answer, "json"):
        return answer
    return [candidate["score"] for candidate in answer.json().get("result", answer.json())["candidates"]]


def same_classifiers(x, k):
    return lambda answer: peers.same_classifiers(x, k, scores(answer))


def as_job(client, kind, request):
    submit = call(client, "/jobs", {"kind": kind, "request": request})

    def run():
        path = f"/jobs/{submit().json()['id']}"
        while (reply := client.get(path)).json()["status"] in ("queued", "running"):
            time.sleep(0.01)
        return reply

    return run


def selection(data, search, **validation):
    return {"data": data, "search": search, "validation": validation}


def every_source(ours, theirs, n, d, k, seed):
    x, y = samples.classes(n, d, k, seed)
    n, frame, shape = len(x), frame_of(x, y), samples.shape(x, k)
    model = "QDA" if n > 3 * d * k else "naive Bayes"
    spec = {"kind": "gaussian", "covariance": peers.COVARIANCES[model]}
    sources = {"a data set": store(ours, frame)}
    call(theirs, f"/datasets/{sources['a data set']['dataset']}", files=file_of(frame, "parquet"))()
    if x.size <= MOST_JSON_CELLS:
        sources["x"] = {"x": x, "y": y, "features": list(frame.columns[:-1])}
        sources["records"] = {"records": frame.to_dict("records"), "target": "y"}

    def job(name, our_call, their_call, read, target=2):
        return Job(f"{name}; {shape}", our_call, {PLAIN: their_call}, target, 1e-4, False, read)

    for source, data in sources.items():
        body = {"data": data}
        target = 8 if source == "x" and len(encode(x)) > 25e6 else 2
        fit = call(ours, "/models", {"spec": spec, "name": "timed", **body})
        their_fit = call(theirs, f"/fit/{model}", body)
        if source == "a data set":  # the later jobs need the models, even if this one is left out
            fit(), their_fit()
        yield job(f"fit from {source}", fit, their_fit, means, target)
        for action, read in [
            ("predict", lambda reply: reply.json()["posteriors"][:1000]),
            ("evaluate", lambda reply: reply.json()["metrics"]["log_loss"]),
        ]:
            if action == "predict" or source == "a data set":
                calls = call(ours, f"/models/timed/{action}", body), call(theirs, f"/{action}/{model}", body)
                yield job(f"{action} from {source}", *calls, read)
        if source == "x":
            request = selection(data, peers.CLASSIFIER_SEARCH, method="given", assignment=np.arange(n) % 5)
            searches = {f"{PLAIN}, n_jobs={j}": call(theirs, f"/select?n_jobs={j}", body) for j in (1, -1)}
            select = call(ours, "/model-selection", request)
            yield Job(
                f"select from x; {shape}", select, searches, target, 1e-4, False, same_classifiers(x, k)
            )

    for extension, (read, _) in FORMATS.items():
        most_cells = {"xlsx": MOST_WORKBOOK_CELLS, "jsonl": MOST_JSON_CELLS}.get(extension, x.size)
        if x.size <= most_cells and RUN.wants(f"predict-file, {extension}; {shape}"):
            files = file_of(frame, extension)
            yield job(
                f"predict-file, {extension}",
                call(ours, "/models/timed/predict-file", files=files),
                call(theirs, f"/predict-file/{model}", files=files),
                lambda reply, read=read: read(io.BytesIO(reply.content)).filter(like="posterior_").to_numpy(),
                1.5 if extension == "jsonl" or n < SMALL_FILE_ROWS else 2,
            )


def sources(seed):
    shapes = [(150, 4, 3), (50_000, 32, 10), (1_000_000, 32, 10), (500, 1000, 2), (20_000, 16, 200)]
    with parafit() as server, plain_service() as theirs:
        for shape in [*shapes, samples.fresh_shape(seed)]:
            yield from every_source(server.client, theirs, *shape, seed)


def stored(seed):
    """Selection on a stored data set, beside a search in the user's own process; and the upload itself."""
    with parafit() as server:
        client = server.client
        x, y = samples.classes(100_000, 32, 10)
        request = selection(store(client, frame_of(x, y)), peers.CLASSIFIER_SEARCH, folds=5)
        searches = peers.grid_searches(peers.search_classifiers, x, y, folds_of(x, y, 5))
        name, read = f"select among 21 classifiers; {samples.shape(x, 10)}", same_classifiers(x, 10)
        yield Job(
            f"{name}, over HTTP", call(client, "/model-selection", request), searches, 20, 1e-4, read=read
        )
        yield Job(
            f"{name}, as a job", as_job(client, "model-selection", request), searches, 2, 1e-4, read=read
        )

        x, y = samples.curve(200_000)
        request = selection(store(client, frame_of(x, y)), peers.POLYNOMIAL_SEARCH, folds=10)
        searches = peers.grid_searches(peers.search_orders, x, y, folds_of(x, y, 10))
        name = f"select orders 0 to 12; {len(x):,} rows, over HTTP"
        yield Job(name, call(client, "/model-selection", request), searches, 100, read=scores)

        x, y = samples.classes(700_000, 45, 10)
        request = {"spec": {"kind": "gaussian", "covariance": "full"}, "data": store(client, frame_of(x, y))}
        fits = {
            name: lambda make=make: make().fit(x, y).means_ for name, make in peers.SOLVERS["QDA"].items()
        }
        name = f"fit QDA; {samples.shape(x, 10)}, over HTTP"
        yield Job(name, call(client, "/models", request), fits, 2.5, read=means)

        files = file_of(frame_of(*samples.classes(300_000, 32, 10)), "csv")
        content = files["file"][1]
        name = f"store a CSV file of {len(content) / 1e6:.0f} MB"
        again = {"pyarrow, read and write again": partial(rewrite, content)}
        yield Job(name, call(client, "/datasets", files=files), again, 0.5, read=lambda _: None)


def rewrite(content):
    csv.write_csv(csv.read_csv(pa.BufferReader(content)), pa.BufferOutputStream())
