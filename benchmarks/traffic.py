"""What the crash and load runs share: updates of one name, clients that leave, and sparse records."""

import json
from contextlib import suppress

import httpx

from benchmarks import samples

_X, _Y = samples.classes(400, 4, 3)
_ROWS = {"x": _X.tolist(), "y": _Y.tolist()}
UPDATE_PATH, UPDATE = "/models/updated/update", {"data": _ROWS, "force": True}
_LONG_SEARCH = {
    "data": _ROWS,
    "search": {"kind": "gaussian", "estimators": ["robust"], "transform": [True]},
    "validation": {"folds": 20, "repeats": 20},
    "store": False,
}
_WIDTH = 300
_SPARSE = json.dumps({"data": {"records": [{f"x{row % _WIDTH + 1}": 1} for row in range(10_000)]}})


def fit_models(client):
    """Those that this traffic needs."""
    x, y = samples.classes(2000, _WIDTH, 2)
    for name, data in {"updated": _ROWS, "wide": {"x": x.tolist(), "y": y.tolist()}}.items():
        spec = {"kind": "gaussian", "covariance": "full"}
        client.post("/models", json={"spec": spec, "data": data, "name": name}).raise_for_status()


def leave_a_search(client):
    with suppress(httpx.ReadTimeout):
        client.post("/model-selection", json=_LONG_SEARCH, timeout=httpx.Timeout(60, read=1))


def predict_sparse_records(client):
    return client.post("/models/wide/predict", content=_SPARSE)


def everything(client, path, **query):
    """All the items of a list, by id."""
    items, query = {}, query | {"limit": 1000}
    while True:
        page = client.get(path, params=query).json()
        items |= {item["id"]: item for item in page["items"]}
        if page["next"] is None:
            return items
        query["cursor"] = page["next"]


def lost_updates(client, acknowledged):
    """Each acknowledged update must be a version, and each version must hold the rows of all before it."""
    versions = everything(client, "/models", name="updated")
    faults = [f"the update {model['id']} is lost" for model in acknowledged if model["id"] not in versions]
    return faults + [
        f"version {model['version']} has {model['n_rows']} rows"
        for model in versions.values()
        if model["n_rows"] != model["version"] * len(_Y)
    ]
