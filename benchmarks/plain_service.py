"""What users write today: FastAPI and pydantic round scikit-learn. Like Parafit, it writes a fit durably."""

import io
import os
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from fastapi import FastAPI, Response, UploadFile
from pyarrow import csv
from pydantic import BaseModel
from sklearn.metrics import log_loss

from benchmarks import peers

app = FastAPI()
models, datasets = {}, {}


def write_durably(fitted, name):
    folder = Path(os.environ["MODELS_FOLDER"])
    with (folder / "draft").open("wb") as file:
        pickle.dump(fitted, file)
        file.flush()
        os.fsync(file.fileno())
    (folder / "draft").replace(folder / name)
    os.fsync(handle := os.open(folder, os.O_RDONLY))
    os.close(handle)


def write_csv(frame, sink):
    csv.write_csv(pa.Table.from_pandas(frame), sink)


FORMATS = {
    "csv": (lambda file: csv.read_csv(file).to_pandas(), write_csv),
    "parquet": (pd.read_parquet, pd.DataFrame.to_parquet),
    "arrow": (pd.read_feather, lambda frame, sink: frame.to_feather(sink, compression="uncompressed")),
    "jsonl": (
        lambda file: pd.read_json(file, lines=True, engine="pyarrow"),
        lambda frame, sink: frame.to_json(sink, orient="records", lines=True, double_precision=15),
    ),
    "xlsx": (
        lambda file: pd.read_excel(file, engine="calamine"),
        lambda frame, sink: frame.to_excel(sink, index=False, engine="xlsxwriter"),
    ),
}


class Data(BaseModel):
    x: list[list[float]] | None = None
    y: list[int] | None = None
    records: list[dict[str, Any]] | None = None
    dataset: str | None = None

    def arrays(self):
        if self.x is not None:
            return np.array(self.x), np.array(self.y)
        frame = (
            pd.DataFrame(self.records)
            if self.records
            else pd.read_parquet(io.BytesIO(datasets[self.dataset]))
        )
        return frame.drop(columns="y", errors="ignore").to_numpy(), frame.get("y")


class Body(BaseModel):
    data: Data


class Prediction(BaseModel):
    predictions: list[int]
    posteriors: list[list[float]]


@app.post("/datasets/{name}")
def upload(name: str, file: UploadFile):
    datasets[name] = file.file.read()


@app.post("/fit/{model}")
def fit(model: str, body: Body):
    fitted = models[model] = peers.FASTEST[model]().fit(*body.data.arrays())
    write_durably(fitted, model)
    return {"means": (fitted.theta_ if model == "naive Bayes" else fitted.means_).tolist()}


@app.post("/select")
def select(body: Body, n_jobs: int):
    x, y = body.data.arrays()
    scores = peers.search_classifiers(x, y, np.arange(len(y)) % 5, n_jobs)
    return {"candidates": [{"score": score if np.isfinite(score) else None} for score in scores]}


@app.post("/predict/{model}")
def predict(model: str, body: Body) -> Prediction:
    posteriors = models[model].predict_proba(body.data.arrays()[0])
    labels = models[model].classes_[posteriors.argmax(axis=1)]
    return Prediction(predictions=labels.tolist(), posteriors=posteriors.tolist())


@app.post("/evaluate/{model}")
def evaluate(model: str, body: Body):
    x, y = body.data.arrays()
    return {"metrics": {"log_loss": log_loss(y, np.maximum(models[model].predict_proba(x), 1e-15))}}


@app.post("/predict-file/{model}")
def predict_file(model: str, file: UploadFile):
    read, write = FORMATS[file.filename.rpartition(".")[2]]
    posteriors = models[model].predict_proba(read(file.file).drop(columns="y").to_numpy())
    scored = pd.DataFrame(posteriors).add_prefix("posterior_")
    scored.insert(0, "prediction", models[model].classes_[posteriors.argmax(axis=1)])
    write(scored, sink := io.BytesIO())
    return Response(sink.getvalue())
