import logging
import re
import sys
from base64 import b64decode

import httpx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from parafit.client import Client, ParafitError, progress
from tests.api.calls import post, refused
from tests.api.operations import IRIS
from tests.api.test_stopping import LONG
from tests.clients.programs import run
from tests.server import Server, free_port

FLOWERS = pd.read_csv(IRIS)
LDA = {"kind": "gaussian", "covariance": "shared_full"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Of this file's own, since its tests count what is stored."""
    with Server(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture(scope="module")
def parafit(server):
    with Client(server.url, trust_env=False) as parafit:
        yield parafit


@pytest.fixture(scope="module")
def model(parafit):
    return parafit.fit(FLOWERS, "species", LDA)


def stored(server):
    return [len(server.client.get(path).json()["items"]) for path in ("/datasets", "/models", "/jobs")]


def test_importing_it_loads_no_server_code():
    loaded = run(sys.executable, "-c", "import sys, parafit.client; print(*sys.modules)").split()
    heavy = ("parafit.server", "parafit.core.", "fastapi", "sqlalchemy", "scipy", "numba", "pandas", "polars")
    assert "parafit.client" in loaded
    assert [name for name in loaded if name.startswith(heavy)] == []


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table, pa.record_batch])
def test_each_library_gets_its_own_frame_with_the_answers_of_json(server, parafit, convert):
    frame = FLOWERS.astype({"species": "category"})
    frame.loc[1, "petal_width"] = np.nan
    frame.iloc[2, :4] = np.nan
    model = parafit.fit(convert(frame), "species", LDA)
    answer = model.predict(convert(frame))
    assert type(answer) is type(convert(frame))
    x = frame.iloc[:, :4].astype(object).where(frame.notna(), None).to_numpy()
    expected, answer = post(server.client, f"/models/{model.id}/predict", data={"x": x}), pa.table(answer)
    assert model.info().n_rows == 148
    assert answer["prediction"].to_pylist() == expected["predictions"]
    posteriors = [row and pytest.approx(row[1]) for row in expected["posteriors"]]
    assert answer["posterior_versicolor"].to_pylist() == posteriors


def test_the_index_is_kept_and_other_columns_do_no_harm(model, caplog):
    frame = FLOWERS.iloc[[100, 0, 0, 60]].convert_dtypes()
    frame.index = pd.MultiIndex.from_tuples([("b", 1), ("a", 2), ("a", 2), ("c", 0)], names=["site", "n"])
    frame.iloc[2, :4] = pd.NA
    frame["odd"], frame[7], frame["id"] = [1, "a", None, [2]], 1j, [2**60 + 1, 2, 3, 4]
    answer = model.predict(frame, keep=["id"], include=["log_posteriors"])
    assert answer.index.equals(frame.index)
    assert answer["prediction"].fillna("").tolist() == ["virginica", "setosa", "", "versicolor"]
    assert answer["id"].equals(frame["id"])
    assert "log_posterior_setosa" in answer
    assert ("parafit.client", logging.WARNING) in [entry[:2] for entry in caplog.record_tuples]
    assert "1 row could not be scored" in caplog.text


@pytest.mark.parametrize("dtype", [None, "category"])
@pytest.mark.parametrize("labels", [["007", "1"], ["NA", "None"], [3, 2**53 + 1], [False, True]])
def test_labels_come_back_as_they_went_even_beside_a_gap(parafit, labels, dtype):
    frame = pd.DataFrame({"x": [1, 2, 3, 7, 8, 9.5], "y": pd.Series(np.repeat(labels, 3), dtype=dtype)})
    model = parafit.fit(frame, "y", LDA)
    found = model.predict(pd.DataFrame({"x": [1, 9, None]}, index=[5, 5, 0]))["prediction"]
    assert (repr(found.tolist()[:2]), found.isna().tolist()) == (repr(labels), [False, False, True])
    assert model.evaluate(frame).metrics.error_rate == 0


def test_a_frames_types_are_kept(parafit):
    days = ["2024-01-05", None, "2024-02-01"]
    frame = pd.DataFrame({"zip": ["10", "NA", None], "price": ["1.5", "2", None], "day": days})
    frame = frame.assign(grade=pd.Categorical([1, 2, None]), seen=pd.to_datetime(days))
    frame = frame.rename(columns={"zip": " zip  code"})
    frame = frame.assign(month=frame["seen"].dt.to_period("M"), band=pd.cut([1, 7, np.nan], [0, 5, 10]))
    types = ["text", "number", "date", "text", "date", "date", "text"]
    dataset = parafit.upload(frame, number_columns=["price"])
    assert dataset.first_rows[0] == ["10", 1.5, "2024-01-05", "1", "2024-01-05", "2024-01-01", "(0, 5]"]
    assert [column.type for column in dataset.columns] == types
    assert [column.n_missing for column in dataset.columns] == [1] * 7


def test_options_reach_their_places(server, parafit):
    frame = FLOWERS.assign(w=np.linspace(1, 2, 150))
    frame.loc[0, "petal_width"] = 0.25
    model = parafit.select(
        frame,
        target="sepal_length",
        features=frame.columns[2:4],
        weight_column="w",
        missing_values=[0.25],
        search={"kind": "polynomial", "orders": range(1, 3)},
        validation={"method": "given", "assignment": np.arange(150) % 3},
    )
    assert [len(candidate.fold_scores) for candidate in model.selection.candidates] == [3, 3]
    assert (model.info().features, model.info().n_rows) == (["petal_length", "petal_width"], 149)
    expected = post(server.client, f"/models/{model.id}/predict", data={"x": [[5.1, 1.8]]}, level=0.5)
    assert model.predict(frame.tail(1), level=0.5)["upper"].tolist() == pytest.approx(expected["upper"])


def test_a_model_is_updated_promoted_rolled_back_and_carried(parafit, tmp_path):
    parafit.upload(FLOWERS[::2], "even")
    first = parafit.fit("even", "species", LDA, name="weekly")
    first.promote("prod")
    live, second = parafit.model("weekly@prod"), first.update(FLOWERS[1::2])
    assert (second.name, second.info().n_rows, live.version) == ("weekly", 150, 1)
    assert (second.promote("prod").previous_version, live.version) == (1, 2)
    assert live.evaluate(FLOWERS).confusion == [[50, 0, 0], [0, 48, 2], [0, 1, 49]]
    parafit.model("weekly@1").promote("prod")
    assert parafit.aliases("weekly") == {"prod": 1}
    assert [move.version for move in parafit.alias_history("weekly", "prod")] == [1, 2, 1]
    second.export(tmp_path / "model.json")
    copy = parafit.import_model(tmp_path / "model.json", "weekly-copy")
    pd.testing.assert_frame_equal(copy.predict(FLOWERS), second.predict(FLOWERS))
    parafit.delete_alias("weekly", "prod")
    first.delete()
    assert [(m.name, m.version) for m in parafit.models(search="eekl")] == [("weekly-copy", 1), ("weekly", 2)]


def test_a_list_has_every_page(parafit):
    model = parafit.fit(FLOWERS, "species", LDA, name="many")
    for _ in range(101):
        model.promote("a")
        parafit.delete_alias("many", "a")
    assert [move.version for move in parafit.alias_history("many", "a")] == [None, 1] * 101


def test_errors_have_the_problems_own_words_and_nothing_is_left_behind(server, parafit, model):
    before = stored(server)
    with pytest.raises(ParafitError, match="Did you mean 'species'") as raised:
        parafit.select(FLOWERS, "specis")
    assert (raised.value.status, raised.value.code) == (422, "unknown_column")
    with pytest.raises(ParafitError) as raised:
        parafit.fit(FLOWERS, "species", LDA, nme="typo")
    assert "Did you mean 'name'" in str(raised.value)
    with pytest.raises(ParafitError) as raised:
        model.predict(FLOWERS, level=0.5)
    assert str(raised.value) == refused(
        server.client, f"/models/{model.id}/predict", data={"x": [[1, 1, 1, 1]]}, level=0.5
    )
    with pytest.raises(ParafitError, match="not a name"):
        parafit.delete_alias(model.id, "..")
    with pytest.raises(ParafitError, match="has a name"):
        model.promote("prod")
    for rows in (FLOWERS.to_numpy(), FLOWERS["species"], pl.from_pandas(FLOWERS).lazy()):
        with pytest.raises(TypeError, match="DataFrame or an Arrow table"):
            model.predict(rows)
    assert model.evaluate(FLOWERS).n_rows == 150
    assert parafit.run("model-selection", FLOWERS, target="species", store=False).model is None
    assert stored(server) == before


def test_a_predict_key_predicts_and_a_failed_job_says_why(start_server):
    keys = {"PARAFIT_API_KEYS": "full-key", "PARAFIT_PREDICT_KEYS": "predicting-key"}
    url = start_server(PARAFIT_MAX_MODEL_BYTES=5000, **keys).url
    with Client(url, "full-key", trust_env=False) as parafit:
        parafit.fit(FLOWERS, "species", LDA, name="iris").promote("prod")
        wide = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 40))).assign(y=[*"ab"] * 100)
        with pytest.raises(ParafitError, match="PARAFIT_MAX_MODEL_BYTES"):
            parafit.fit(wide, "y", LDA)
    with Client(url, "predicting-key", trust_env=False) as parafit:
        assert parafit.model("iris@prod").predict(FLOWERS)["prediction"][0] == "setosa"
        assert "only predict" in parafit.model("iris@prod")._repr_html_()


class LosingReplies(httpx.HTTPTransport):
    """Each write is carried out, but its first reply is lost and its second try is turned away."""

    n_writes = 0

    def handle_request(self, request):
        if request.method != "GET":
            self.n_writes += 1
            if self.n_writes % 3 == 1:
                super().handle_request(request).read()
                raise httpx.ReadError("lost")
            if self.n_writes % 3 == 2:
                return httpx.Response(429, headers={"Retry-After": "7"})
        return super().handle_request(request)


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr("parafit.client.connection.sleep", (pauses := []).append)
    return pauses


def test_nothing_happens_twice_when_replies_are_lost(server, pauses):
    n_datasets, n_models, n_jobs = stored(server)
    with Client(server.url, transport=LosingReplies()) as parafit:
        parafit.fit(FLOWERS, "species", LDA, name="lossy")
        latest = parafit.model("lossy")
        latest.update(FLOWERS[::2])
        assert (latest.version, latest.info().n_rows, len(latest.predict(FLOWERS))) == (2, 225, 150)
        latest.delete()
        assert latest.version == 1
    assert stored(server) == [n_datasets + 2, n_models + 1, n_jobs]
    assert pauses[:2] == [0.5, 7]


def test_retries_end(pauses):
    with Client(f"http://127.0.0.1:{free_port()}", retries=3, trust_env=False) as parafit:
        with pytest.raises(ParafitError, match=r"No answer came from 127\.0\.0\.1") as raised:
            parafit.models()
        assert (raised.value.code, pauses) == ("unreachable", [0.5, 1, 2])
    proxy = httpx.MockTransport(lambda request: httpx.Response(502, text="No upstream"))
    with (
        Client(transport=proxy) as parafit,
        pytest.raises(ParafitError, match="502 Bad Gateway: 'No upstream'"),
    ):
        parafit.models()


def test_long_work_shows_progress_and_an_interrupt_stops_it(server, capsys, monkeypatch):
    def interrupt_once_shown(response):
        shown.append(capsys.readouterr().err)
        if response.request.method == "GET" and re.search(r"/model-selection: +\d+%", "".join(shown)):
            raise KeyboardInterrupt

    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    before, shown = stored(server), []
    frame = pd.DataFrame(LONG["data"]["x"]).assign(y=LONG["data"]["y"])
    hooks = {"response": [interrupt_once_shown]}
    with Client(server.url, trust_env=False, event_hooks=hooks) as parafit, pytest.raises(KeyboardInterrupt):
        parafit.select(frame, "y", search=LONG["search"], validation=LONG["validation"])
    assert "Sending rows: 100%" in shown[0]
    assert stored(server) == before
    with Client(server.url, progress=False, trust_env=False) as parafit:
        parafit.fit(FLOWERS, "species", LDA)
    assert capsys.readouterr().err == ""


def test_a_notebook_shows_the_model_and_its_plot_with_users_text_as_text(parafit):
    frame = FLOWERS.rename(columns={"petal_width": "<script>"}).replace("setosa", "<img src=x>")
    model = parafit.fit(frame, "species", LDA)
    html = model._repr_html_()
    assert "&lt;script&gt;" in html
    assert set(re.findall(r"<(\w+)", html)) == {"table", "tr", "th", "td", "img"}
    assert b"<svg" in b64decode(re.search(r'base64,([^"]+)', html)[1])
    assert "&lt;img src=x&gt;" in model.evaluate(frame)._repr_html_()


def test_drift_compare_and_invert_take_frames_and_leave_nothing_behind(server, parafit, model):
    line = parafit.fit(FLOWERS, "petal_width", {"kind": "polynomial", "order": 1}, features=["petal_length"])
    weak = parafit.fit(FLOWERS, "species", LDA, features=["sepal_width"])
    before, longer = stored(server), FLOWERS.assign(sepal_length=FLOWERS["sepal_length"] + 1)
    assert not model.drift(pl.from_pandas(FLOWERS.drop(columns="species"))).drifted
    assert [feature.name for feature in model.drift(longer).features if feature.drifted] == ["sepal_length"]
    comparison = parafit.compare([weak, model.id], FLOWERS[::2], metric="error_rate")
    assert (comparison.best, comparison.significant, comparison.n_rows) == (1, True, 75)
    found = line.invert(FLOWERS["petal_width"][50:53], level=0.9)
    back = line.predict(pd.DataFrame({"petal_length": found.x}))["prediction"]
    assert back.tolist() == pytest.approx(FLOWERS["petal_width"][50:53].tolist())
    assert line.invert(1.4, level=0.9).x == found.x[:1]
    with pytest.raises(ParafitError, match="already holds"):
        model.update(FLOWERS.sample(frac=1, random_state=0))
    assert stored(server) == before
    assert model.update(FLOWERS, force=True).info().n_rows == 300
