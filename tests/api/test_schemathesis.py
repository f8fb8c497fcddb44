"""Requests generated from the OpenAPI document. FUZZ_EXAMPLES and FUZZ_SEED set a longer run."""

import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.api.calls import SET_B, classifier, polynomial, post, upload
from tests.api.operations import DOCUMENT, IRIS, OPERATIONS, new_resource
from tests.server import Server

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
NUMBERS = {**SET_B, "y": [0.5, 1, 2.5, 6, 12, 20]}
STORED = {"dataset": "iris", "features": ["petal_width"]}
TOWNS = [["Rio"], ["Lima"], [None], ["Rio"], ["Lima"], ["Lima"]]
SOUND_DATA = [
    SET_B,
    NUMBERS,
    SET_B | {"x": TOWNS},
    NUMBERS | {"x": TOWNS},
    {**STORED, "target": "species"},
    {**STORED, "target": "sepal_width"},
]
SOUND_INPUTS = [{"name": "x", "shape": [2], "datatype": "FP64", "data": [1, 8]}]
TEXT_INPUTS = [{"name": "x", "shape": [2], "datatype": "BYTES", "data": ["Rio", None]}]
# Generated sizes are often huge. With low limits they are refused rather than worked through.
LIMITS = {"PARAFIT_MAX_SIMULATED_CELLS": 2_000_000, "PARAFIT_MAX_RESAMPLES": 2000, "PARAFIT_MAX_FITS": 5000}
API = schemathesis.openapi.from_dict(DOCUMENT)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), **LIMITS) as server:
        upload(server.client, IRIS, "iris")
        yield server


@pytest.fixture(scope="module")
def models(server):
    member = {"weight": 0.5, "spec": {"kind": "polynomial", "order": 1, "missing": "fill"}}
    average = {"kind": "average", "members": [member, member]}
    return [
        classifier(server.client, SET_B, name="fuzzed")["name"],
        polynomial(server.client, NUMBERS, 2)["id"],
        classifier(server.client, SET_B | {"x": TOWNS}, missing="fill")["id"],
        post(server.client, "/models", 201, spec=average, data=NUMBERS | {"x": TOWNS})["id"],
    ]


def make_sound(body, draw):
    """Random rows and files fail the first check, so most requests get sound ones and keep their options."""
    if not isinstance(body, dict):
        return
    make_sound(body.get("request"), draw)
    choices = {"data": SOUND_DATA, "inputs": [SOUND_INPUTS, TEXT_INPUTS], "file": [b"x,y\n1,a\n8,b\n"]}
    for field, sound in choices.items():
        if field in body and draw(st.integers(0, 3)) < 3:
            body[field] = draw(st.sampled_from(sound))


@pytest.mark.parametrize("name", OPERATIONS)
def test_no_request_gets_a_500_or_a_reply_that_breaks_the_schema(server, models, name):
    method, path = OPERATIONS[name]["method"], OPERATIONS[name]["path"]
    operation = API[path][method]
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
    takes_any_model = path.startswith("/models/{") or path == "/v2/models/{model}/infer"
    references = models if takes_any_model and method != "DELETE" else []
    if "{" in path and not references:
        references = [new_resource(server.client, path)]
    # Most of what can go wrong is in a body. A plot is slow, and its body is fuzzed at its study's route.
    share = 1 if "requestBody" in OPERATIONS[name] and not path.endswith("/plot") else 6
    n_examples = int(os.environ.get("FUZZ_EXAMPLES", 18)) // share

    @seed(int(os.environ.get("FUZZ_SEED", 0)))
    @settings(max_examples=n_examples, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases, st.data())
    def check(case, data):
        if references and data.draw(st.integers(0, 4)) < 4:
            reference = data.draw(st.sampled_from(references))
            case.path_parameters = {
                key: "1" if key == "version" else reference for key in case.path_parameters
            }
        make_sound(case.body, data.draw)
        case.call_and_validate(base_url=server.url, checks=CHECKS, timeout=60)

    check()
