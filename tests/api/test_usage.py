import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.api.calls import SET_B, classifier, post

METRICS = [f"parafit_{what}_rows_total" for what in ("predicted", "unscored", "out_of_range")]
FRESH = {"Connection": "close"}


def counts(text):
    """Each model's three counts."""
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    found = {
        (sample.name, sample.labels["model"]): sample.value for sample in samples if sample.name in METRICS
    }
    return {model: [found[metric, model] for metric in METRICS] for _, model in found}


@pytest.mark.parametrize("workers", [1, 2])
def test_every_predicting_route_counts_a_names_rows(start_server, workers):
    client = start_server(workers=workers).client
    client.headers = FRESH
    classifier(client, SET_B, "kinds")
    numbers = {**SET_B, "y": [0.5, 1, 2.5, 6, 12, 20]}
    for _ in range(2):
        post(client, "/models", 201, spec={"kind": "polynomial", "order": 1}, data=numbers, name="curve")
    unnamed = classifier(client, SET_B)["id"]
    x = [4, None, 100, -100]
    for model in ("kinds", "curve@1", "curve", unnamed):
        post(client, f"/models/{model}/predict", data={"x": [[value] for value in x]})
    post(client, "/models/curve/predict", data={"records": [{"x": value} for value in x]})
    file = ("rows.csv", b"x,z\n4,0\n,0\n100,0\n-100,0\n")
    client.post("/models/curve/predict-file", files={"file": file}).raise_for_status()
    post(
        client,
        "/v2/models/curve/infer",
        inputs=[{"name": "x", "shape": [4, 1], "datatype": "FP64", "data": x}],
    )
    post(client, "/models/kinds/evaluate", data=SET_B)
    post(client, "/models/missing/predict", 404, data={"x": [[4]]})
    assert counts(client.get("/metrics").text) == {
        "kinds": [4, 1, 2],
        "curve": [20, 5, 10],
        "(unnamed)": [4, 1, 2],
    }


def test_names_beyond_the_first_thousand_share_a_label():
    # Fitting so many models would be slow, and the counters last as long as their process.
    script = """
from prometheus_client import generate_latest
from parafit.server.operations.usage import count_rows
for name in [*range(1200), 7]:
    count_rows(f"m{name}", 2, {"unscored_rows": 1})
print(generate_latest().decode())
"""
    found = counts(subprocess.check_output([sys.executable, "-c", script], text=True))
    assert (len(found), found["m7"], found["(other)"]) == (1001, [4, 2, 0], [400, 200, 0])
