"""What a reply says beyond the bare answer: comparisons, regions, warnings and remedies."""

import numpy as np
import pytest

from tests.api.calls import RESTRICTIONS, SET_B, classifier, note_codes, post, predict, refused, select

rng = np.random.default_rng(0)
LABELS = np.array(list("abc") * 30)
BLOBS = {"x": rng.normal(size=(90, 2)) + np.arange(90)[:, None] % 3, "y": LABELS}


def regions_of(client, **given):
    spec = {"kind": "gaussian", **given.pop("spec", {})}
    model = post(client, "/models?expand=boundaries", 201, spec=spec, given=given)
    return model, model["parameters"]["regions"]


class TestBaselines:
    def test_a_cut_list_comes_with_the_plain_models_as_they_score_alone(self, client):
        search = {"kind": "gaussian", "pooling": [0], "standardize": True, "missing": "fill"}
        alone = select(client, BLOBS, search=search)
        assert alone["baselines"] is None
        expected = {candidate["spec"]["covariance"]: candidate for candidate in alone["candidates"]}
        found = {each["spec"]["covariance"]: each for each in select(client, BLOBS)["baselines"]}
        assert set(found) == set(RESTRICTIONS)
        for name, baseline in found.items():
            assert baseline["spec"] == expected[name]["spec"]
            for field in ("score", "train_score", "criteria", "probability"):
                assert baseline[field] == pytest.approx(expected[name][field])

    def test_probabilities_do_not_depend_on_what_is_listed(self, client):
        data = {"x": np.arange(30), "y": rng.normal(size=30)}
        search = {"kind": "polynomial", "orders": list(range(10)), "ridge": [0, 0.01, 0.1, 1, 10, 100]}
        short, full = (
            select(client, data, search=search, criterion="evidence", all_candidates=flag)
            for flag in (False, True)
        )
        assert short["baselines"] == [each for each in full["candidates"] if not each["spec"]["ridge"]]
        assert short["candidates"][short["best"]] == full["candidates"][full["best"]]


class TestRegions:
    def test_a_crossing_that_a_third_class_covers_is_no_border(self, client):
        _, regions = regions_of(client, classes=list("abc"), means=[[4], [0], [2]], covariances=[[[1]]])
        assert [region["label"] for region in regions] == ["b", "c", "a"]
        assert [region["lower"] for region in regions] == pytest.approx([None, 1, 3])
        assert [region["upper"] for region in regions] == pytest.approx([1, 3, None])

    def test_borders_are_where_predictions_change(self, client):
        priors = [{"label": "a", "probability": 0.6}, {"label": "b", "probability": 0.4}]
        spec = {"priors": priors, "temperature": 2}
        given = {"classes": ["a", "b"], "means": [[0], [1]], "covariances": [[[1]], [[9]]]}
        model, regions = regions_of(client, spec=spec, **given)
        assert [region["label"] for region in regions] == ["b", "a", "b"]
        rows = [[regions[1][end] + step] for end in ("lower", "upper") for step in (-1e-6, 1e-6)]
        assert predict(client, model, rows)["predictions"] == ["b", "a", "a", "b"]


class TestConvergence:
    @pytest.mark.parametrize("covariance", ["full", "diagonal", "shared_full"])
    def test_a_robust_variance_that_collapses_is_named(self, client, covariance):
        spec = {"covariance": covariance, "estimator": "robust"}
        rare = BLOBS | {"x": np.column_stack([BLOBS["x"], np.arange(90) < 6]), "features": ["u", "v", "rare"]}
        notes = {note["code"]: note["message"] for note in classifier(client, rare, **spec)["notes"]}
        assert "of 'rare' did not" in notes["not_converged"]

        outlying = BLOBS | {"x": np.vstack([[1e8, 0], BLOBS["x"][1:]])}
        assert "not_converged" not in note_codes(classifier(client, outlying, **spec))

    def test_a_search_for_common_axes_says_when_it_is_cut_short(self, client):
        wide = {"x": rng.normal(size=(240, 72)), "y": ["a", "b"] * 120}
        assert "not_converged" in note_codes(classifier(client, wide, covariance="VVE"))
        assert "not_converged" not in note_codes(classifier(client, BLOBS, covariance="VVE"))


class TestRefusals:
    @pytest.mark.parametrize(
        ("spec", "y"),
        [
            ({"kind": "gaussian", "estimator": "robust"}, SET_B["y"]),
            ({"kind": "polynomial", "order": 1, "bagging": 3}, [1, 2, 2, 4, 5, 5]),
        ],
    )
    def test_both_families_share_their_codes(self, client, spec, y):
        data = SET_B | {"y": y}
        model = post(client, "/models", 201, spec=spec, data=data)
        assert post(client, f"/models/{model['id']}/update", 422, data=data)["code"] == "model_not_updatable"
        huge = data | {"x": np.array(SET_B["x"]) * 1e200}
        assert post(client, "/models", 422, spec=spec, data=huge)["code"] == "extreme_values"

    def test_a_new_class_has_no_given_prior(self, client):
        model = classifier(client, SET_B, priors=[{"label": label, "probability": 0.5} for label in "ab"])
        detail = refused(client, f"/models/{model['id']}/update", data={"x": [[20]], "y": ["c"]})
        assert "none for the new class 'c'" in detail

    def test_groups_that_are_the_classes_cannot_be_held_out(self, client):
        detail = refused(client, "/model-selection", data=BLOBS | {"groups": LABELS})
        assert "two groups or more of each class" in detail

    def test_common_axes_are_not_sought_for_each_of_many_rows(self, start_server):
        client = start_server(PARAFIT_MAX_REQUEST_SECONDS=5).client
        data = {"x": rng.normal(size=(900, 12)), "y": np.tile(LABELS, 10)}
        search = {"kind": "gaussian", "covariances": ["VVE"]}
        detail = refused(client, "/model-selection", data=data, search=search, validation={"method": "loo"})
        assert "Use fewer candidates, folds" in detail

    def test_a_diagonal_model_counts_the_matrices_of_its_projection(self, start_server):
        client = start_server(PARAFIT_MAX_SUMMARY_CELLS=1000).client
        model = classifier(client, {"x": rng.normal(size=(6, 40)), "y": SET_B["y"]}, covariance="diagonal")
        assert client.get(f"/models/{model['id']}?expand=projection").json()["code"] == "limit_exceeded"


def test_studies_name_models_in_words(client):
    specs = [
        {"kind": "gaussian", "standardize": True, "tails": 4, "shrinkage": 0.1},
        {"kind": "gaussian", "covariance": "EEV", "standardize": True, "estimator": "map"},
    ]
    assert [
        curve["name"] for curve in post(client, "/learning-curve", data=BLOBS, specs=specs)["curves"]
    ] == [
        "linear discriminant, shrinkage 0.1, 4 df tails",
        "EEV covariances, map estimates, standardised",
    ]
