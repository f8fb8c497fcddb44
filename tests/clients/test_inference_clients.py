import json

import numpy as np
import pytest

from tests.api.calls import classifier, predict
from tests.clients.programs import built, run
from tests.docs import ROOT, run_examples

ROWS = [[0.5, 1], [3, 2.5], [6, 4]]
TRAINING = {"x": [[1, 0], [2, 2], [0, 1], [5, 3], [7, 6], [6, 3]], "y": ["a"] * 3 + ["São"] * 3}
TOWNS = ["Rio"] * 3 + ["São Paulo"] * 2 + ["Rio"]


@pytest.mark.parametrize("script", ["triton_client", "kserve_client"])
def test_a_real_client_gets_what_predict_gives(server, script):
    python = built(".tools/inference-clients/bin/python", "make inference-clients")
    model = classifier(server.client, TRAINING, name=script)
    expected = predict(server.client, model, ROWS)
    towns = classifier(server.client, {"x": TOWNS, "y": TRAINING["y"]}, name=f"{script}-towns")
    seen = json.loads(run(python, ROOT / f"tests/clients/{script}.py", server.url, script, json.dumps(ROWS)))
    by_town = predict(server.client, towns, ["São Paulo", "Rio"])["posteriors"]
    np.testing.assert_allclose(seen["towns"], [by_town, by_town], rtol=1e-9)
    assert seen["health"] == [True, True, True]
    assert seen["absent_is_ready"] is False
    assert seen["error"].startswith("There is no model 'absent'")
    assert len(seen["answers"]) == 3
    for answer in seen["answers"]:
        assert answer["predictions"] == expected["predictions"]
        np.testing.assert_allclose(answer["posteriors"], expected["posteriors"], rtol=1e-9)


def test_the_manuals_example_works(server):
    _, labels, _, rents = map(json.loads, run_examples("docs/kserve.md", server))
    assert labels["outputs"][0]["data"] == ["a", "b"]
    assert rents["outputs"][0]["data"] == pytest.approx([7, 9.35], abs=0.01)
