import numpy as np
import pytest
from scipy import stats

from parafit.core.comparison import MeanLoss, paired_test
from tests.api.calls import SET_B, classifier, note_codes, polynomial, post, predict, refusal, refused


def curve(seed, n=200):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, 2))
    return {"x": x, "y": x[:, 0] ** 2 + x[:, 1] + rng.normal(size=n), "features": ["u", "v"]}


def labelled(seed, n=200):
    data = curve(seed, n)
    return data | {"y": np.where(data["y"] > 1, "high", "low")}


def compare(client, models, data, **options):
    return post(client, "/compare", models=[model["id"] for model in models], data=data, **options)


def row_losses(client, model, data, metric):
    reply = predict(client, model, {"x": data["x"], "features": data["features"]})
    if metric in ("mse", "mae"):
        return np.abs(reply["predictions"] - data["y"]) ** (2 if metric == "mse" else 1)
    truth, chances = data["y"][:, None] == reply["classes"], np.array(reply["posteriors"])
    return {
        "log_loss": -np.log(chances[truth]),
        "brier": ((chances - truth) ** 2).sum(axis=1),
        "error_rate": 1.0 * (reply["predictions"] != data["y"]),
    }[metric]


@pytest.mark.parametrize("metric", ["mse", "mae", "log_loss", "brier", "error_rate"])
def test_it_is_the_paired_t_test(client, metric):
    if metric in ("mse", "mae"):
        models, data = [polynomial(client, curve(0), order) for order in (1, 2)], curve(1)
    else:
        models = [classifier(client, labelled(0), covariance=c) for c in ("shared_full", "full")]
        data = labelled(1, 600)
    reply, losses = (
        compare(client, models, data, metric=metric),
        [row_losses(client, m, data, metric) for m in models],
    )
    assert (reply["best"], reply["significant"], reply["notes"]) == (1, True, [])
    assert "more than noise" in reply["verdict"]
    for entry, own in zip(reply["models"], losses, strict=True):
        assert [entry["score"], entry["standard_error"]] == pytest.approx([own.mean(), stats.sem(own)])
        assert entry["metrics"][metric] == pytest.approx(entry["score"])
    (difference,), gaps = reply["differences"], losses[0] - losses[1]
    found = [difference[field] for field in ("model", "difference", "standard_error", "p_value")]
    assert found == pytest.approx([0, gaps.mean(), stats.sem(gaps), stats.ttest_rel(*losses).pvalue])


def test_all_models_are_judged_on_the_rows_that_all_can_score(client):
    train, data = curve(0), curve(1)
    models = [
        polynomial(client, train, 2),
        polynomial(client, train | {"x": train["x"][:, :1], "features": ["u"]}, 2),
    ]
    gappy = [[u, None if at < 50 else v] for at, (u, v) in enumerate(data["x"].tolist())]
    reply = compare(client, models, data | {"x": gappy})
    complete = compare(client, models, data | {"x": data["x"][50:], "y": data["y"][50:]})
    assert (reply["n_rows"], note_codes(reply)) == (150, {"unscored_rows"})
    for ours, theirs in zip(reply["models"], complete["models"], strict=True):
        assert [ours["score"], ours["metrics"]["mse"]] == pytest.approx([theirs["score"]] * 2)


def test_copies_of_a_row_in_one_group_add_no_evidence(client):
    models, data = [polynomial(client, curve(0), order) for order in (2, 3)], curve(1, 40)
    again = np.repeat(np.arange(40), 5)
    copies = data | {"x": data["x"][again], "y": data["y"][again], "groups": again}
    assert compare(client, models, copies)["differences"][0] == pytest.approx(
        compare(client, models, data)["differences"][0]
    )


def test_weights_count_as_in_evaluate(client):
    models = [polynomial(client, curve(0), order) for order in (1, 2)]
    data = curve(1) | {"weights": np.arange(200) % 4}
    for model, entry in zip(models, compare(client, models, data)["models"], strict=True):
        judged = post(client, f"/models/{model['id']}/evaluate", data=data)
        assert (entry["metrics"], entry["score"]) == (
            judged["metrics"],
            pytest.approx(judged["metrics"]["mse"]),
        )


def test_a_tie_goes_to_the_first_and_training_rows_are_noted(client):
    reply = compare(client, [polynomial(client, curve(0), 2) for _ in range(3)], curve(0))
    assert (reply["best"], reply["significant"], note_codes(reply)) == (0, False, {"training_rows"})
    assert "could be noise" in reply["verdict"]


@pytest.mark.parametrize("n", [1, 2, 5, 30, 300])
def test_equally_good_models_seldom_differ(n):
    rng = np.random.default_rng(0)
    for losses in (rng.normal(size=(4000, 2, n)) ** 2, 1.0 * (rng.random((4000, 2, n)) < 0.4)):
        pairs = ([MeanLoss.of(own, np.ones(n), np.arange(n)) for own in pair] for pair in losses)
        assert np.mean([paired_test(*pair)[2] < 0.05 for pair in pairs]) < 0.06  # 0.05, and three errors


def test_what_cannot_be_compared_is_refused(client):
    line, sorter, other = (
        polynomial(client, curve(0), 1),
        classifier(client, labelled(0)),
        classifier(client, SET_B),
    )
    for models, options, words in [
        ([line, sorter], {}, "one sort"),
        ([sorter, other], {}, "data.features"),
        ([other, other], {"metric": "mse"}, "not mse"),
        ([other], {}, "at least 2"),
    ]:
        assert words in refused(client, "/compare", models=[m["id"] for m in models], data=SET_B, **options)
    refusal(client.post("/compare", json={"models": [other["id"], "nobody"], "data": SET_B}), 404)
