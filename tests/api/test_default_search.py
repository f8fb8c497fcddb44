"""The default search: what it learns, and what it says to expect."""

import numpy as np
import pytest

from tests.api.answers import log_loss, noise, records, table
from tests.api.calls import classifier, note_codes, predict, select


def test_the_estimate_is_right_on_average_for_small_samples(client):
    loans, gaps, corrections = table("modeldata", "credit_data"), [], []
    for seed in range(20):
        rows = loans.sample(700, random_state=seed)
        report = select(client, records(rows[:100], "Status"))
        gaps.append(report["estimate"]["score"] - log_loss(client, report["model"], rows[100:], "Status"))
        corrections.append(report["estimate"]["score"] - report["candidates"][report["best"]]["score"])
    # Twenty samples show the mean only roughly. The benchmark of estimates takes many more.
    margin = np.std(gaps) / 20**0.5
    assert -0.02 - margin < np.mean(gaps) < 0.05 + margin
    assert np.mean(corrections) > 0.03


def test_noise_is_reported_as_nothing_learned(client):
    reports = [select(client, records(noise(seed), "kind"), store=False) for seed in range(10)]
    assert np.mean([report["estimate"]["score"] for report in reports]) == pytest.approx(0.69, abs=0.03)
    assert sum("nothing_learned" in note_codes(report) for report in reports) >= 9
    assert reports[0]["no_skill"] == pytest.approx(np.log(2))


def test_a_few_rows_that_separate_are_learned_from(client):
    iris = table("datasets", "iris")
    report = select(client, records(iris[:100].groupby("Species").head(4), "Species"))
    assert "nothing_learned" not in note_codes(report)
    assert log_loss(client, report["model"], iris[:100], "Species") < 0.2


def test_whole_numbers_that_cannot_be_classes_are_amounts(client):
    for data in (
        records(table("datasets", "InsectSprays"), "count"),
        {"x": [1, 2, 3, 4], "y": [9, 21, 30, 42]},
    ):
        assert select(client, data)["model"]["spec"]["kind"] == "polynomial"


@pytest.mark.parametrize("jitter", [0, 1])
@pytest.mark.parametrize("covariance", ["shared_full", "full"])
def test_a_small_gap_between_two_large_times_is_learned(client, covariance, jitter):
    rng = np.random.default_rng(0)
    start, slow = rng.uniform(1.7e9, 1.7e9 + 3.15e7, 300), np.arange(300) % 2
    x = np.transpose([start, start + 2 + 8 * slow + jitter * rng.normal(size=300)])
    model = classifier(client, {"x": x, "y": slow}, covariance=covariance)
    assert predict(client, model, x)["predictions"] == slow.tolist()
    assert not model["notes"]


def test_a_rare_flag_gets_a_sound_default_model(client):
    rng = np.random.default_rng(0)
    y = np.arange(400) % 2
    x = np.transpose([rng.normal(size=400) + 1.5 * y, np.isin(np.arange(400), [3, 5, 8])])
    model = select(client, {"x": x, "y": np.where(y, "b", "a")})["model"]
    flagged, plain = np.array(predict(client, model, [[0.75, 1], [0.75, 0]])["posteriors"])[:, 1]
    assert plain == pytest.approx(0.5, abs=0.1)
    assert 0.2 < flagged < 0.9


@pytest.mark.parametrize("signal", [0, 1.2])
def test_seven_thousand_features_of_sixty_rows(client, signal):
    y = np.arange(60) % 2
    x = np.random.default_rng(0).normal(size=(60, 7000)) + signal * y[:, None] * (np.arange(7000) < 20)
    estimate = select(client, {"x": x.round(3), "y": np.where(y, "b", "a")})["estimate"]
    assert estimate["score"] < 0.3 if signal else estimate["score"] > 0.64


@pytest.mark.parametrize(
    ("package", "name", "target", "metric", "to_beat"),
    [
        # The best of a linear model, boosted trees and a forest, with a twentieth to spare.
        ("modeldata", "parabolic", "class", "log_loss", 0.242 * 1.05),
        ("carData", "TitanicSurvival", "survived", "log_loss", 0.475 * 1.05),
        ("ISLR", "Auto", "mpg", "rmse", 2.77 * 1.05),
        ("modeldata", "meats", "fat", "rmse", 2.5 * 1.05),
    ],
)
def test_the_average_keeps_up_with_the_best_peer(client, package, name, target, metric, to_beat):
    frame = table(package, name).drop(columns=["name", "water", "protein"], errors="ignore")
    report = select(client, records(frame, target), rule="average", store=False)
    assert report["estimate"]["metrics"][metric] < to_beat


def test_one_standard_error_prefers_the_plainest_kind_of_model(client):
    report = select(client, records(table("palmerpenguins", "penguins"), "species"), rule="one_se")
    assert (report["model"]["spec"]["order"], report["model"]["spec"]["components"]) == (1, 1)
