"""What is heavy is decided by the work, and slow clients hold no place."""

import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import numpy as np
import orjson
import pytest

from benchmarks.processes import megabytes
from parafit.server.api.admission import Admission
from parafit.server.api.bodies import Pace
from parafit.server.api.problems import RefusedError
from parafit.server.api.replies import large_array_response
from parafit.server.operations.model_cache import ModelCache
from parafit.server.settings import Settings
from tests.api.calls import SET_B, classifier, post, predict
from tests.api.test_connections import admitted_fit, connect, head, reply_on
from tests.server import Server

RNG = np.random.default_rng(0)


def wide(n_features, n_classes, rows_per_class=3):
    y = np.repeat(np.arange(n_classes), rows_per_class)
    return {"x": RNG.normal(size=(len(y), n_features)).round(2) + y[:, None], "y": y}


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    places = {"PARAFIT_HEAVY_REQUESTS": 1, "PARAFIT_HEAVY_WAIT_SECONDS": 0}
    with Server(tmp_path_factory.mktemp("single"), **places) as server:
        client = server.client
        classifier(client, wide(300, 2, 400), "qda", covariance="full")
        classifier(client, wide(1, 1000), "classes", covariance="diagonal")
        classifier(client, wide(2000, 12), "bayes", covariance="diagonal")
        classifier(client, wide(2, 300), "pairs", covariance="shared_full")
        classifier(client, wide(200, 30), "large", covariance="full")
        cubic = {"kind": "polynomial", "order": 3}
        towns = [[*row, f"town {at % 3}"] for at, row in enumerate(RNG.normal(size=(700, 12)).tolist())]
        classifier(client, {"x": towns, "y": np.arange(700) % 2}, "towns", covariance="full")
        numbers = {"x": towns, "y": RNG.normal(size=700)}
        post(client, "/models", 201, spec=cubic, data=numbers, name="cubic")
        average = {"kind": "average", "members": [{"weight": 0.1, "spec": cubic}] * 10}
        post(client, "/models", 201, spec=average, data=numbers, name="average")
        yield server


TOWN = {**{f"x{j + 1}": 1 for j in range(12)}, "x13": "town 1"}
REASONS = {"include": ["contributions"]}
SPARSE = {"data": {"records": [{f"x{row % 300 + 1}": 1} for row in range(18_000)]}}
GAPS = [[None if column == row else 1 for column in range(300)] for row in range(60)]
TENSOR = {"name": "x", "datatype": "FP64", "shape": [4800, 1], "data": [1] * 4800}
HEAVY = {
    "sparse records": ("/models/qda/predict", SPARSE),
    "rows with gaps": ("/models/qda/predict", {"data": {"x": GAPS}}),
    "many classes": ("/models/classes/predict", {"data": {"x": [1] * 4800}}),
    "many classes as tensors": ("/v2/models/classes/infer", {"inputs": [TENSOR]}),
    "reasons of many terms": ("/models/cubic/predict", {"data": {"records": [TOWN] * 200}, **REASONS}),
    "reasons of an average": ("/models/average/predict", {"data": {"records": [TOWN] * 20}, **REASONS}),
    "an inversion": ("/models/cubic/invert", {"y": [1]}),
    "a data set": ("/models/qda/predict", {"data": {"dataset": "any"}}),
    "covariances": ("/models/bayes?expand=covariances", None),
    "boundaries": ("/models/pairs?expand=boundaries", None),
    "an export": ("/models/large/export", None),
}
LIGHT = {
    "whole rows": ("/models/qda/predict", {"data": {"x": [[1] * 300] * 60}}),
    "one gap": ("/models/qda/predict", {"data": {"x": GAPS[:1]}}),
    "the same gap": ("/models/qda/predict", {"data": {"x": GAPS[:1] * 60}}),
    "rows with text": ("/models/towns/predict", {"data": {"records": [TOWN] * 1500}}),
    "many terms": ("/models/cubic/predict", {"data": {"records": [TOWN] * 200}}),
    "a few reasons": ("/models/cubic/predict", {"data": {"records": [TOWN] * 20}, **REASONS}),
    "one row": ("/models/classes/predict", {"data": {"x": [1]}}),
    "a model": ("/models/bayes", None),
    "a small export": ("/models/pairs/export", None),
    "health": ("/health", None),
}


@pytest.mark.parametrize("case", HEAVY | LIGHT)
def test_only_work_that_is_heavy_needs_a_place(single, case):
    path, body = (HEAVY | LIGHT)[case]
    content = body and orjson.dumps(body)
    assert len(content or b"") < 256 * 1024
    with admitted_fit(single):
        reply = single.client.request("POST" if body else "GET", path, content=content)
    assert reply.status_code == (429 if case in HEAVY else 200), reply.text


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_records_take_memory_only_for_the_columns_of_the_model(start_server):
    server = start_server()
    model = classifier(server.client, SET_B)
    records = [dict.fromkeys(["x", *map(str, range(9_999))], 1), *[{}] * 13_000]
    before = megabytes(server.process.pid, "VmHWM")
    assert predict(server.client, model, {"records": records})["predictions"] == ["a", *[None] * 13_000]
    assert megabytes(server.process.pid, "VmHWM") - before < 200


def test_a_client_that_does_not_read_its_reply_holds_no_place(start_server):
    server = start_server(PARAFIT_HEAVY_REQUESTS=1, PARAFIT_HEAVY_WAIT_SECONDS=0)
    classifier(server.client, SET_B, "b")
    form = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.csv"\r\n\r\nx\n'
    form += b"4.1\n" * 500_000 + b"\r\n--b--\r\n"
    headers = f"Content-Length: {len(form)}", "Content-Type: multipart/form-data; boundary=b"
    with connect(server) as connection:
        connection.sendall(head(*headers, path="/models/b/predict-file") + form)
        assert connection.recv(12) == b"HTTP/1.1 200"
        classifier(server.client, SET_B)


def test_slow_senders_lose_their_places_to_those_who_wait(start_server):
    server = start_server()
    with ExitStack() as stack:
        senders = [stack.enter_context(connect(server)) for _ in range(2)]
        for sender in senders:
            sender.sendall(head(f"Content-Length: {256 << 20}", "Expect: 100-continue"))
            assert sender.recv(100).startswith(b"HTTP/1.1 100")
            sender.sendall(b" ")
        classifier(server.client, SET_B)
        assert reply_on(senders[0])[1]["code"] == "body_stalled"


def test_a_body_must_keep_up_the_least_rate():
    settings = Settings(least_body_rate=1000, stall_seconds=60)
    pace = Pace(settings, Admission(settings), 1 << 28)
    for _ in range(100):
        pace.record(30, 1_000_000)
    for _ in range(2):
        pace.record(30, 1)
    with pytest.raises(RefusedError, match="1,000 bytes a second"):
        pace.record(30, 1)


def test_a_large_reply_is_the_same_json_in_pieces():
    rows = RNG.normal(size=(30_000, 3))
    rows[5] = np.nan
    content = {"rows": rows, "gaps": [None, *rows], "labels": ["a", None] * 40_000, "none": [], "no": {}}
    content["arrays"] = [{"shape": (), "values": rows.ravel()}, {"shape": (0,), "values": np.zeros(0)}]
    assert large_array_response(content).body == orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)


class Loaded:
    memory_bytes = 40


def test_first_calls_share_one_load_and_the_cache_keeps_what_fits():
    cache, loads = ModelCache(100), []

    def use(id):
        def load():
            loads.append(id)
            np.sort(np.random.default_rng(0).random(500_000))
            return Loaded()

        return cache.get_or_load(id, load)

    with ThreadPoolExecutor(30) as pool:
        assert len(set(pool.map(use, "a" * 30))) == 1
    for id in "babacab":
        use(id)
    assert loads == list("abcb")


@pytest.mark.parametrize(("setting", "status"), [({}, 200), ({"PARAFIT_MODEL_CACHE_BYTES": 1}, 404)])
def test_two_large_models_in_turn_stay_in_a_cache_whose_size_is_a_setting(start_server, setting, status):
    server = start_server(**setting)
    client, row = server.client, [[0] * 200]
    first, second = (classifier(client, wide(200, 60), covariance="full") for _ in range(2))
    for model in (first, second):
        predict(client, model, row)
    # Only a model that is still in memory can answer without its stored arrays.
    with closing(sqlite3.connect(server.data_dir / "parafit.sqlite")) as database, database:
        database.executescript("DELETE FROM payloads; DELETE FROM payload_tails")
    post(client, f"/models/{first['id']}/predict", status, data={"x": row})
