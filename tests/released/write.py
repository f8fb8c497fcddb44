"""`python -m tests.released.write` records a store and some exports. Run it once for each format."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from parafit.schemas.models import FORMAT_VERSION
from tests.api.calls import post, select, upload
from tests.docs import ROOT
from tests.modelling.tables import AVERAGES, SPECS, data_for, mixed
from tests.server import Server, wait_for

SPECIES = {"dataset": "iris", "target": "species"}
WIDTH = {"dataset": "iris", "target": "petal_width", "exclude": ["species"]}
ROWS = [
    {"sepal_length": 6.1, "sepal_width": 2.8, "petal_length": 4.9, "petal_width": 1.6},
    {"sepal_length": 5.0, "sepal_width": None, "petal_length": 2.4, "petal_width": 0.7},
    {"sepal_length": 9.0, "sepal_width": 4.0, "petal_length": 7.5, "petal_width": 2.0},
]
MODELS = {
    "lda": ({"kind": "gaussian"}, SPECIES),
    "bayes": ({"kind": "gaussian", "covariance": "diagonal", "estimator": "predictive"}, SPECIES),
    "heavy": (
        {"kind": "gaussian", "covariance": "VEV", "tails": 4, "transform": True, "temperature": 2},
        SPECIES,
    ),
    "plane": ({"kind": "polynomial", "order": 1, "intercept": False}, WIDTH),
    "curve": ({"kind": "polynomial", "order": 2, "ridge": 0.01}, WIDTH),
}
TABLE_MODELS = {
    name: (SPECS[name], data_for(SPECS[name], "mixed"))
    for name in ("qda", "naive", "projected", "mixture", "boxes", "log", "graded", "varying", *AVERAGES)
}
TABLE_ROWS = [
    {"a": 0.5, "b": 2.0, "flag": 1, "colour": "red", "size": "large"},
    {"a": -4.0, "b": None, "flag": 0, "colour": "purple", "size": None},
]


def fill(client):
    """Returns what a later version must answer, as (path, request or None, reply)."""
    upload(client, ROOT / "examples/iris.csv", "iris")
    file = {"file": ("mixed.csv", mixed(120).round(3).to_csv(index=False))}
    client.post("/datasets", files=file, data={"name": "mixed"}).raise_for_status()
    for name, (spec, data) in (MODELS | TABLE_MODELS).items():
        post(client, "/models", 201, spec=spec, data=data, name=name)
    selection = select(client, SPECIES, search={"kind": "gaussian", "covariances": ["full", "diagonal"]})
    request = {"spec": MODELS["lda"][0], "data": SPECIES, "name": "lda"}
    job = f"/jobs/{post(client, '/jobs', 202, kind='models', request=request)['id']}"
    wait_for(lambda: client.get(job).json()["status"] == "succeeded")
    reads = ["/datasets/iris", f"/model-selection/{selection['id']}", job, "/models/lda@1", "/models/curve"]
    calls = [(f"/models/{name}/predict", {"data": {"records": ROWS}}) for name in MODELS]
    calls += [(f"/models/{name}/predict", {"data": {"records": TABLE_ROWS}}) for name in TABLE_MODELS]
    calls.append(("/models/lda/evaluate", {"data": SPECIES}))
    return [(path, None, client.get(path).json()) for path in reads] + [
        (path, body, post(client, path, **body)) for path, body in calls
    ]


if __name__ == "__main__":
    folder = Path(__file__).parent / f"format-{FORMAT_VERSION}"
    (folder / "store").mkdir(parents=True)
    with tempfile.TemporaryDirectory() as scratch, Server(Path(scratch)) as server:
        (folder / "replies.json").write_text(json.dumps(fill(server.client)) + "\n")
        for name in ("heavy", "curve", "boxes", "curves"):
            (folder / f"{name}.export.json").write_text(
                server.client.get(f"/models/{name}/export").text + "\n"
            )
        with closing(sqlite3.connect(server.data_dir / "parafit.sqlite")) as database:
            database.execute("VACUUM INTO ?", [str(folder / "store/parafit.sqlite")])
        shutil.copytree(server.data_dir / "datasets", folder / "store/datasets")
