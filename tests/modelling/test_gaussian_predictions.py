import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from parafit.errors import InvalidInputError
from parafit.modelling.families.gaussian import Gaussian
from parafit.schemas.gaussian import GaussianSpec, GivenGaussian
from parafit.schemas.predictions import PredictOptions
from tests.classifiers import (
    AWKWARD,
    EVERYTHING,
    LIMITS,
    SIX,
    B,
    awkward,
    blobs,
    codes,
    covariances,
    fit,
    posteriors,
    predict,
    rows_of,
)
from tests.reference import gaussian as reference


def given(spec=None, **parameters):
    return Gaussian.given(GaussianSpec(kind="gaussian", **spec or {}), GivenGaussian(**parameters), LIMITS)


def test_far_rows_keep_their_side_and_their_logs():
    outputs = predict(fit(*B), [1000, 1e200, -1e200, 1.7e308], include=["log_posteriors"])
    assert outputs["predictions"].tolist() == [1, 1, 0, 1]
    assert_allclose(outputs["log_posteriors"][:, 0], [-2986.5, -3e200, 0, -np.finfo(float).max])
    assert predict(fit(*B, covariance="full"), [1e200, -1e300])["predictions"].tolist() == [1, 1]
    limit = posteriors(fit(*B, covariance="full", tails=3), [1e300])
    assert_allclose(limit, [[1 / 9, 8 / 9]])


def test_a_tie_goes_to_the_first_class_in_any_units():
    for scale in np.geomspace(1e-3, 1e3, 25):
        outputs = predict(fit(np.array([0.1, 0.3, 0.7, 0.9]) * scale, "aabb"), [0.5 * scale])
        assert (outputs["predictions"].tolist(), outputs["posteriors"].tolist()) == ([0], [[0.5, 0.5]])


def test_decisions_follow_priors_losses_and_the_reject_threshold():
    model = fit(*B)
    priors = [{"label": "b", "probability": 0.1}, {"label": "a", "probability": 0.9}]
    assert posteriors(model, [4], priors=priors)[0, 0] == pytest.approx(0.975808, abs=1e-6)
    costly = predict(model, [4, 1], loss_matrix=[[0, 1], [10, 0]])
    assert costly["predictions"].tolist() == [1, 0]
    assert_allclose(costly["risks"][0], [1.82426, 0.817574], atol=1e-5)
    scores = model.scorer(PredictOptions(reject_below=0.9))(np.array([[4.0], [1], [20], [np.nan]]))
    assert scores.outputs["predictions"][:3].tolist() == [-1, 0, 1]
    assert scores.unscored.tolist() == [False, False, False, True]
    counts = {note.code: number for note, number in scores.counts.items()}
    assert counts == {"rejected": 1, "outside_training_range": 1}
    with pytest.raises(InvalidInputError, match="2 × 2"):
        predict(model, [4], loss_matrix=[[0, 1], [1]])


@pytest.mark.parametrize("covariance", ["full", "shared_full", "diagonal", "shared_spherical"])
@pytest.mark.parametrize("tails", [None, 5])
def test_every_output_is_that_of_the_features_present(covariance, tails):
    x, y = blobs(d=4)
    x = x * [1e-2, 1, 30, 1]
    priors, means, matrices = reference.estimates(x, y, covariance)
    rows = np.where(np.random.default_rng(0).random(x.shape) < [0.4, 0.4, 0, 0.4], np.nan, x)
    outputs = predict(fit(x, y, covariance=covariance, tails=tails), rows, include=EVERYTHING)
    for at, row in enumerate(rows):
        seen = ~np.isnan(row)
        marginal, d = matrices[:, seen][:, :, seen], seen.sum()
        gaps = row[seen] - means[:, seen]
        squared = np.vecdot(gaps, np.matvec(np.linalg.inv(marginal), gaps))
        expected = reference.posteriors(row[None, seen], priors, means[:, seen], marginal, tails)[0]
        logs = reference.log_densities(row[None, seen], means[:, seen], marginal, tails)[0]
        chance = stats.chi2.sf(squared, d) if tails is None else stats.f.sf(squared / d, d, tails)
        assert_allclose(outputs["posteriors"][at], expected, atol=1e-9)
        assert_allclose(outputs["log_posteriors"][at], special.log_softmax(logs + np.log(priors)), atol=1e-9)
        assert_allclose(outputs["log_likelihoods"][at], logs)
        assert_allclose(outputs["log_priors"][at], np.log(priors))
        assert_allclose(outputs["mahalanobis"][at], np.sqrt(squared))
        assert_allclose(outputs["tail_probabilities"][at], chance.max())


@pytest.mark.parametrize("missing", [[0], [3], [2], [0, 1], [0, 2], [0, 1, 3]])
def test_missing_features_are_marginalised_beside_redundant_ones(missing):
    x, y = awkward("collinear")
    rows = x.copy()
    rows[:, missing] = np.nan
    rest = np.delete(x, missing, axis=1)
    expected = posteriors(fit(rest, y, covariance="full"), rest)
    assert_allclose(posteriors(fit(x, y, covariance="full"), rows), expected, atol=1e-9)


@pytest.mark.parametrize("covariance", ["full", "shared_full", "diagonal"])
def test_many_rows_score_as_they_do_alone(covariance):
    x, y = blobs(n=5000, d=20, n_classes=5)
    model = fit(np.asfortranarray(x), y, covariance=covariance)
    alone = np.vstack([posteriors(model, x[row : row + 1]) for row in (0, 2500, 4999)])
    for layout in "CF":
        assert_allclose(posteriors(model, np.asarray(x, order=layout))[[0, 2500, 4999]], alone, atol=1e-12)


def test_evaluation_counts_unknown_classes_as_wrong():
    result = fit(*B).evaluate(rows_of([4, 4, 9], "abc", [2, 1, 1]), PredictOptions())
    p = 1 / (1 + np.exp(-1.5))
    assert result["confusion"] == [[1, 0], [1, 0]]
    assert result["metrics"]["error_rate"] == 0.5
    assert result["metrics"]["log_loss"] == pytest.approx(
        -(2 * np.log(p) + np.log(1 - p) + np.log(1e-15)) / 4
    )
    assert result["metrics"]["brier"] == pytest.approx((4 * (1 - p) ** 2 + 2 * p**2 + 2) / 4, abs=1e-5)
    assert [note.code for note in result["notes"]] == ["unknown_classes", "class_never_predicted"]
    with pytest.raises(InvalidInputError, match="same type"):
        fit(B[0], [0, 0, 0, 1, 1, 1]).evaluate(rows_of([1], [True]), PredictOptions())


@pytest.mark.parametrize("name", ["ordinary", "constant", "collinear"])
@pytest.mark.parametrize("covariance", ["full", "shared_full", "diagonal"])
def test_boundaries_are_the_log_odds(name, covariance):
    x, y = awkward(name)
    model = fit(x[2:], y[2:], covariance=covariance, temperature=2)
    logs = predict(model, x, include=["log_posteriors"])["log_posteriors"]
    boundaries = model.parameters(["boundaries"], LIMITS).boundaries
    assert len(boundaries) == 3
    for each in boundaries:
        bend = 0 if each.quadratic is None else np.vecdot(x @ each.quadratic, x)
        assert_allclose(bend + x @ each.linear + each.constant, logs[:, each.first] - logs[:, each.second])


def test_thresholds_and_the_projection_are_in_the_features_units():
    (midpoint,) = fit(*B).parameters(["boundaries"], LIMITS).boundaries
    assert_allclose(midpoint.thresholds, [4.5])
    model = fit(*B, covariance="full")
    (crossings,) = model.parameters(["boundaries"], LIMITS).boundaries
    assert_allclose(posteriors(model, crossings.thresholds), np.full((2, 2), 0.5))
    x, y = blobs()
    projection = fit(x * [1e-3, 1, 50], y, covariance="full").parameters(["projection"], LIMITS).projection
    projected = (x * [1e-3, 1, 50] - projection.center) @ np.transpose(projection.directions)
    assert_allclose(reference.estimates(projected, y, "shared_full")[2][0], np.eye(2), atol=1e-12)
    own, shared = (fit(x, y, covariance=name) for name in ("diagonal", "shared_diagonal"))
    assert_allclose(
        *(each.parameters(["projection"], LIMITS).projection.directions for each in (own, shared))
    )
    with pytest.raises(InvalidInputError, match="only for Gaussians"):
        fit(*B, tails=4).parameters(["boundaries"], LIMITS)


def test_given_parameters_make_the_same_classifier():
    x, y = blobs()
    _, means, matrices = reference.estimates(x, y, "full")
    model = given(classes=[2, 1, 0], means=means[::-1].tolist(), covariances=matrices[::-1].tolist())
    assert (model.spec.covariance, model.classes, model.n_rows) == ("full", (0, 1, 2), 0)
    assert_allclose(covariances(model), matrices)
    assert_allclose(posteriors(model, x), posteriors(fit(x, y, covariance="full"), x))
    assert_array_equal(posteriors(reloaded(model), x), posteriors(model, x))


@pytest.mark.parametrize(
    "fault",
    [
        {"classes": ["a", "a"]},
        {"classes": [0, True]},
        {"means": [[1.0], []]},
        {"means": []},
        {"covariances": [[[0.0]]]},
        {"covariances": []},
        {"features": ["u", "v"]},
        {"spec": {"shrinkage": 0.5}},
        {"spec": {"covariance": "shared_diagonal"}, "covariances": [[[1.0]], [[2.0]]]},
    ],
)
def test_faulty_given_parameters_are_refused(fault):
    with pytest.raises(InvalidInputError):
        given(**{"classes": ["a", "b"], "means": [[1.0], [2.0]], "covariances": [[[1.0]]]} | fault)


@pytest.mark.parametrize("covariance", [*SIX, "VEV"])
def test_an_update_equals_a_refit(covariance):
    x, y = blobs(n=90, n_classes=4)
    new = (y == 1) | ((np.arange(90) > 60) & (y != 3))
    x[new] += [1e4, 0, 0]
    x[~new, 2] = 7
    weights, spec = np.where(new, 3.0, 1.0), {"covariance": covariance, "shrinkage": 0.1}
    updated = reloaded(fit(x[~new], y[~new], **spec)).update(rows_of(x[new], y[new], weights[new]), LIMITS)
    refit = fit(x, y, weights, **spec)
    assert (updated.classes, updated.n_rows) == (refit.classes, 90)
    assert updated.log_likelihood == pytest.approx(refit.log_likelihood, rel=1e-10)
    assert_allclose(posteriors(updated, x), posteriors(refit, x), atol=1e-9)


def test_an_update_keeps_the_transform_or_says_why_it_cannot_be_made():
    rows, model = rows_of([4, 20], "ab"), fit(*B, transform=True)
    updated = model.update(rows, LIMITS)
    assert codes(updated) == {"transform_kept"}
    assert updated.parameters([], LIMITS).transform == model.parameters([], LIMITS).transform
    for model in (
        fit(*B, estimator="robust"),
        given(classes=["a", "b"], means=[[1], [2]], covariances=[[[1]]]),
    ):
        with pytest.raises(InvalidInputError, match="Fit a new one"):
            model.update(rows, LIMITS)
    with pytest.raises(InvalidInputError, match="type"):
        fit(*B).update(rows_of([1], [1]), LIMITS)


def reloaded(model, **changes):
    arrays = {name: np.array(values.tolist()) for name, values in model.arrays().items()} | changes
    return Gaussian.load(model.spec, model.header, arrays)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize(
    "spec",
    [
        {},
        {"covariance": "full", "transform": True, "tails": 4, "auto_shrinkage": True},
        {"covariance": "shared_diagonal", "estimator": "predictive"},
        {"covariance": "EVV", "pooling": 1},
    ],
)
def test_a_stored_model_gives_identical_answers(name, spec):
    x, y = awkward(name)
    model = fit(x, y, **spec)
    again = reloaded(model)
    x[0, 0] = np.nan
    for output, values in predict(model, x, include=EVERYTHING).items():
        assert_array_equal(predict(again, x, include=EVERYTHING)[output], values)
    assert again.parameters(["covariances"], LIMITS) == model.parameters(["covariances"], LIMITS)
    assert (again.n_parameters, again.log_likelihood) == (model.n_parameters, model.log_likelihood)


@pytest.mark.parametrize(
    "spec", [{}, {"covariance": "full", "transform": True, "tails": 4}, {"covariance": "diagonal"}]
)
def test_tampered_arrays_are_refused_or_still_give_finite_answers(spec):
    x, y = blobs()
    model = fit(x, y, **spec)
    rows = np.vstack([x[:2], [[np.nan, 1, 1], [1e300, 0, 0]]])

    def use(loaded):
        assert all(np.isfinite(values).all() for values in predict(loaded, rows, include=EVERYTHING).values())
        assert "null" not in loaded.parameters(["covariances", "projection"], LIMITS).model_dump_json(
            exclude_none=True
        )
        assert np.isfinite(posteriors(loaded.update(rows_of(x, y), LIMITS), rows)).all()

    refused = set()
    for name, values in model.arrays().items():
        spiked = [
            np.where(np.arange(values.size).reshape(values.shape) == 1, v, values)
            for v in (1e99, 1e149, 1e300)
        ]
        for changed in (values * 0, -values, values * 1e-140, values[..., 1:], values * np.nan, *spiked):
            try:
                use(reloaded(model, **{name: changed}))
            except InvalidInputError:
                refused.add(name)
    assert refused == set(model.arrays())
    with pytest.raises(InvalidInputError, match="extra"):
        reloaded(model, extra=np.ones(1))
