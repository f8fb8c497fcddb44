"""What a release stored opens, whole, in this version. Never rewrite the recorded files."""

import json
import shutil
from pathlib import Path

import pytest

from parafit.schemas.models import FORMAT_VERSION
from tests.api.calls import post

pytestmark = pytest.mark.parametrize(
    "folder",
    [Path(__file__).parent / f"format-{n + 1}" for n in range(FORMAT_VERSION)],
    ids=lambda path: path.name,
)


def assert_holds(reply, recorded):
    """A reply may gain fields, and the wording of its notes may change."""
    if isinstance(recorded, dict):
        for key in recorded.keys() - {"message"}:
            assert_holds(reply[key], recorded[key])
    elif isinstance(recorded, list):
        for pair in zip(reply, recorded, strict=True):
            assert_holds(*pair)
    else:
        assert reply == (pytest.approx(recorded, rel=1e-9) if isinstance(recorded, float) else recorded)


def test_a_released_store_answers_as_it_did(folder, start_server, tmp_path):
    client = start_server(PARAFIT_DATA_DIR=shutil.copytree(folder / "store", tmp_path / "store")).client
    for path, request, recorded in json.loads((folder / "replies.json").read_text()):
        assert_holds(post(client, path, **request) if request else client.get(path).json(), recorded)
    post(client, "/models/lda/update", 409, data={"dataset": "iris"})
    updated = post(client, "/models/lda/update", 201, data={"dataset": "iris"}, force=True)
    assert (updated["version"], updated["n_rows"]) == (3, 300)


def test_released_exports_predict_as_they_did(folder, client):
    replies = {path: rest for path, *rest in json.loads((folder / "replies.json").read_text())}
    names = [path.name.removesuffix(".export.json") for path in folder.glob("*.export.json")]
    assert names
    for name in names:
        model = post(
            client, "/models/import", 201, **json.loads((folder / f"{name}.export.json").read_text())
        )
        request, recorded = replies[f"/models/{name}/predict"]
        reply = post(client, f"/models/{model['id']}/predict", **request)
        assert_holds(reply, {**recorded, "model_id": model["id"]})
