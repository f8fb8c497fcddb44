import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.covariance import oas

from parafit.errors import InvalidInputError
from tests.classifiers import (
    AWKWARD,
    EVERYTHING,
    LIMITS,
    SIX,
    TIED,
    B,
    awkward,
    blobs,
    codes,
    covariances,
    fit,
    posteriors,
    predict,
)
from tests.reference import gaussian as reference

quick = settings(derandomize=True, deadline=None, max_examples=25)


@pytest.mark.parametrize("covariance", SIX)
@pytest.mark.parametrize("estimator", ["ml", "unbiased"])
@pytest.mark.parametrize(("pooling", "shrinkage"), [(0, 0), (0.3, 0), (0, 0.2), (0.6, 0.5), (1, 1)])
@pytest.mark.parametrize("weighted", [False, True])
def test_estimates_follow_the_textbook(covariance, estimator, pooling, shrinkage, weighted):
    x, y = blobs()
    weights = np.random.default_rng(1).uniform(1, 9, len(x)) if weighted else None
    spec = {"covariance": covariance, "estimator": estimator, "pooling": pooling, "shrinkage": shrinkage}
    priors, means, matrices = reference.estimates(x, y, weights=weights, **spec)
    model = fit(x, y, weights, **spec)
    assert_allclose(covariances(model), matrices, atol=1e-12)
    assert_allclose(posteriors(model, x), reference.posteriors(x, priors, means, matrices), atol=1e-12)
    joint = (reference.log_densities(x, means, matrices) + np.log(priors))[np.arange(len(x)), y]
    assert model.log_likelihood == pytest.approx(len(x) * np.average(joint, weights=weights))
    assert not model.notes


@pytest.mark.parametrize("covariance", ["full", "shared_full", "diagonal"])
def test_tails_and_temperature_follow_the_textbook(covariance):
    x, y = blobs(n=61)
    priors, means, matrices = reference.estimates(x, y, covariance)
    model = fit(x, y, covariance=covariance, tails=4, temperature=2)
    assert_allclose(posteriors(model, x), reference.posteriors(x, priors, means, matrices, 4, 2), atol=1e-12)
    joint = reference.log_densities(x, means, matrices, 4) + np.log(priors)
    assert model.log_likelihood == pytest.approx(joint[np.arange(len(x)), y].sum())
    gaussian = posteriors(fit(x, y, covariance=covariance), x)
    assert_allclose(posteriors(fit(x, y, covariance=covariance, tails=1e13), x), gaussian, atol=1e-9)


@quick
@given(
    st.sampled_from(AWKWARD),
    st.sampled_from(SIX + TIED),
    st.sampled_from(["ml", "map", "robust"]),
    st.booleans(),
)
def test_units_never_matter(name, covariance, estimator, transform):
    x, y = awkward(name)
    scales = np.resize([2.0**-30, 1e3, 7.0], x.shape[1])
    other = (x + 3 * x.std(axis=0).clip(max=1)) * scales
    spec = {"covariance": covariance, "estimator": estimator, "transform": transform, "standardize": True}
    assert_allclose(posteriors(fit(other, y, **spec), other), posteriors(fit(x, y, **spec), x), atol=1e-5)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("covariance", SIX + TIED)
def test_degenerate_data_gets_finite_answers_for_any_row(name, covariance):
    x, y = awkward(name)
    rows = np.vstack([x[:3], x[:3] * 1e200, np.full_like(x[:2], -1.7e308), x[:3]])
    rows[-3:, 0] = rows[-1] = rows[4, 1] = np.nan
    specs = [{}, {"estimator": "unbiased", "auto_shrinkage": True, "tails": 3.0, "transform": True}]
    for spec in specs + [{"estimator": "predictive"}] * (covariance in SIX):
        model = fit(x, y, covariance=covariance, **spec)
        outputs = predict(model, rows, include=EVERYTHING)
        assert all(np.isfinite(values).all() for values in outputs.values())
        assert_allclose(outputs["posteriors"].sum(axis=1), 1)
        assert_allclose(outputs["posteriors"][-1], model.model.priors, atol=1e-6)
        assert np.isfinite(covariances(model)).all()
        assert np.isfinite(model.parameters(["projection"], LIMITS).projection.directions).all()


def test_a_repeated_feature_changes_nothing():
    x, y = B
    model, plain = fit(np.column_stack([x, 2 * x]), y, covariance="full"), fit(x, y, covariance="full")
    assert_allclose(posteriors(model, [[4, 8], [4, np.nan], [np.nan, 8]])[:, 0], 0.349929, atol=1e-6)
    assert codes(model) == {"redundant_features"}
    assert (model.n_parameters, model.log_likelihood) == (
        plain.n_parameters,
        pytest.approx(plain.log_likelihood),
    )
    assert_allclose(covariances(model)[0], np.array([[1, 2], [2, 4]]) * 2 / 3)


@pytest.mark.parametrize("covariance", SIX + TIED)
def test_a_constant_feature_is_ignored(covariance):
    x, y = B
    model = fit(np.column_stack([x, np.full(6, 7)]), y, covariance=covariance)
    assert_allclose(posteriors(model, [[4, 1e6]]), posteriors(fit(x, y, covariance=covariance), [4]))
    assert codes(model) == {"constant_feature"}
    assert model.parameters([], LIMITS).means == [[2, 7], [7, 7]]


def test_a_feature_that_is_constant_within_classes_decides_without_blurring_the_rest():
    x, y = blobs()
    model = fit(np.column_stack([x, y == 2]), y)
    assert {"constant_within_classes", "singular_covariance"} == codes(model)
    priors, means, matrices = reference.estimates(x, y, "shared_full")
    repaired = (60 * matrices[0] + np.diag(np.diag(matrices[0]))) / 61
    expected = reference.posteriors(x, priors[:2], means[:2], [repaired] * 2)
    assert_allclose(posteriors(model, np.column_stack([x, np.zeros(60)]))[:, :2], expected, atol=1e-10)


def test_a_singular_covariance_gains_one_typical_row():
    model = fit([1, 2, 3, 9], "aaab", covariance="full")
    assert_allclose(covariances(model).ravel(), [2 / 3, (0 + 2 / 4) / 2])
    assert codes(model) == {"singular_covariance"}


@pytest.mark.parametrize("covariance", ["full", "diagonal"])
def test_an_outlier_in_one_class_leaves_the_others_alone(covariance):
    x, y = blobs()
    _, means, matrices = reference.estimates(x, y, covariance)
    spoiled = x.copy()
    spoiled[np.argmax(y == 2), 0] = 1e10
    logs = predict(fit(spoiled, y, covariance=covariance), x, include=["log_posteriors"])["log_posteriors"]
    expected = reference.log_densities(x, means, matrices)
    assert_allclose(logs[:, 0] - logs[:, 1], expected[:, 0] - expected[:, 1], atol=1e-9)


@pytest.mark.parametrize("covariance", SIX)
@pytest.mark.parametrize("transform", [False, True])
def test_weights_are_relative_and_equal_repeats(covariance, transform):
    (x, y), spec = blobs(), {"covariance": covariance, "transform": transform}
    repeats = np.arange(len(x)) % 3 + 1
    repeated = fit(np.repeat(x, repeats, axis=0), np.repeat(y, repeats), **spec)
    assert_allclose(posteriors(fit(x, y, repeats * 1e-40, **spec), x), posteriors(repeated, x))


@pytest.mark.parametrize(
    ("x", "weights"),
    [(B[0] * 1e307, None), (B[0] * 1e-320, None), (B[0], [1e308] * 6), (B[0], [1e-320] * 6)],
)
@pytest.mark.parametrize("spec", [{}, {"transform": True}, {"estimator": "robust"}])
def test_absurd_magnitudes_are_refused(x, weights, spec):
    with pytest.raises(InvalidInputError, match="Rescale"):
        fit(x, B[1], weights, **spec)


@pytest.mark.parametrize(
    ("entries", "fault"),
    [
        ([("a", 1.0)], "no entry for 'b'"),
        ([("a", 0.5), ("c", 0.5)], "unknown class 'c'"),
        ([("a", 0.5), ("a", 0.5)], "twice"),
        ([("a", 1.0), ("b", 1.0)], "sum to 2"),
        ([], "no entry"),
    ],
)
def test_faulty_priors_are_named(entries, fault):
    with pytest.raises(InvalidInputError, match=fault):
        fit(*B, priors=[{"label": label, "probability": value} for label, value in entries])


@pytest.mark.parametrize("field", ["pooling", "shrinkage"])
def test_a_vanishing_regulariser_does_not_hide_a_singular_covariance(field):
    x, y = [[1, 1], [2, 1], [4, 1], [9, 2], [7, 5], [8, 3]], "aaabbb"
    model = fit(x, y, covariance="diagonal", **{field: 1e-300})
    assert_allclose(covariances(model), covariances(fit(x, y, covariance="diagonal")))


def test_one_class_is_refused():
    with pytest.raises(InvalidInputError, match="two classes"):
        fit([1, 2], "aa")


PRIOR = {
    "mean": [1.0, -1.0],
    "mean_weight": 2.0,
    "scale": [[2.0, 0.5], [0.5, 1.0]],
    "degrees_of_freedom": 6.0,
}


@pytest.mark.parametrize("covariance", SIX)
def test_map_maximises_the_posterior(covariance):
    x, y = blobs(n=16, d=2, n_classes=2)
    model = fit(x, y, covariance=covariance, estimator="map", map_prior=PRIOR)
    means, matrices = np.array(model.parameters([], LIMITS).means), covariances(model)
    scale = np.array(PRIOR["scale"])

    def log_prior(matrix):
        if covariance.endswith("full"):
            return stats.invwishart(6, scale).logpdf(matrix)
        if covariance.endswith("diagonal"):
            return stats.invgamma(5 / 2, scale=np.diag(scale) / 2).logpdf(np.diag(matrix)).sum()
        return stats.invgamma(2 * 5 / 2, scale=np.trace(scale) / 2).logpdf(matrix[0, 0])

    def log_posterior(means, matrices):
        rows = reference.log_densities(x, means, matrices)[np.arange(len(x)), y].sum()
        own = reference.log_densities(np.array([PRIOR["mean"]]), means, matrices / 2).sum()
        return rows + own + sum(map(log_prior, matrices[: 1 if covariance.startswith("shared") else 2]))

    top, rng = log_posterior(means, matrices), np.random.default_rng(0)
    for _ in range(5):
        nudge = rng.normal(size=(2, 2)) * 1e-4
        for sign in (1, -1):
            assert log_posterior(means + sign * nudge, matrices) < top
            assert (
                log_posterior(means, matrices + sign * reference.restricted(nudge + nudge.T, covariance))
                < top
            )


def test_the_predictive_density_is_the_conjugate_student_t():
    x, y = blobs(n=15, d=2, n_classes=2)
    mean, scale = np.array(PRIOR["mean"]), np.array(PRIOR["scale"])

    def logs(covariance):
        model = fit(x, y, covariance=covariance, estimator="predictive", map_prior=PRIOR)
        return predict(model, x, include=["discriminants"])["log_likelihoods"]

    def expected(k, columns, degrees):
        own = x[y == k][:, columns]
        after = reference.inverse_wishart_update(
            own, mean[columns], 2, scale[np.ix_(columns, columns)], degrees
        )
        return reference.posterior_predictive(*after).logpdf(x[:, columns])

    for k in range(2):
        assert_allclose(logs("full")[:, k], expected(k, [0, 1], 6))
        assert_allclose(logs("diagonal")[:, k], expected(k, [0], 5) + expected(k, [1], 5))


def test_a_class_can_have_a_prior_mean_of_its_own():
    prior = {"mean": [0.0], "class_means": [{"label": "b", "mean": [11.0]}], "mean_weight": 3.0}
    assert fit(*B, estimator="map", map_prior=prior).parameters([], LIMITS).means == [[1], [9]]


@pytest.mark.parametrize(
    "prior",
    [
        {"mean": [1.0]},
        {"scale": [[1.0, 2.0], [2.0, 1.0]]},
        {"scale": [[1.0], []]},
        {"degrees_of_freedom": 1.0},
    ],
)
def test_a_faulty_map_prior_is_refused(prior):
    with pytest.raises(InvalidInputError, match="map_prior"):
        fit(*blobs(d=2), estimator="map", map_prior=prior)


def test_automatic_shrinkage_is_oas_on_the_scaled_rows():
    x, y = blobs(d=5)
    _, means, pooled = reference.estimates(x, y, "shared_full")
    scaled = (x - means[y]) / np.sqrt(np.diag(pooled[0]))
    for covariance, groups in (("shared_full", [y >= 0] * 3), ("full", [y == k for k in range(3)])):
        chosen = fit(x, y, covariance=covariance, auto_shrinkage=True).parameters([], LIMITS).shrinkage
        assert_allclose(chosen, [oas(scaled[rows], assume_centered=True)[1] for rows in groups])


def test_the_robust_estimator_is_the_student_t_fit_and_resists_outliers():
    x, y = blobs()
    clean = np.array(fit(x, y).parameters([], LIMITS).means)
    x[0] = 1e4
    model = fit(x, y, covariance="full", estimator="robust")
    for k in range(3):
        mean, scale = reference.student_t_fit(x[y == k], 5)
        assert_allclose(model.parameters([], LIMITS).means[k], mean, atol=1e-7)
        assert_allclose(covariances(model)[k], scale, atol=1e-7)
    assert_allclose(fit(x, y, estimator="robust").parameters([], LIMITS).means, clean, atol=0.4)


def test_the_transform_maximises_the_within_class_likelihood():
    x, y = blobs(n=150)
    x = np.column_stack([np.exp(x[:, 0] / 2), x[:, 1], -np.exp(x[:, 2] / 3)])
    model = fit(x, y, covariance="full", transform=True)
    powers = np.array(model.parameters([], LIMITS).transform.powers)
    z = stats.zscore(x)
    for column, power in zip(z.T, powers, strict=True):
        best = optimize.minimize_scalar(lambda p, z=column: -reference.within_class_power_likelihood(z, y, p))
        assert power == pytest.approx(best.x, abs=2e-3)
    bent = np.column_stack(
        [stats.yeojohnson(column, power) for column, power in zip(z.T, powers, strict=True)]
    )
    plain = fit(bent, y, covariance="full")
    assert_allclose(posteriors(model, x), posteriors(plain, bent), atol=1e-10)
    jacobian = ((powers - 1) * np.sign(z) * np.log1p(np.abs(z)) - np.log(x.std(axis=0))).sum()
    assert model.log_likelihood == pytest.approx(plain.log_likelihood + jacobian)
    own = predict(model, x, include=["discriminants"])["log_likelihoods"][np.arange(150), y]
    assert own.sum() + 150 * np.log(1 / 3) == pytest.approx(model.log_likelihood)


@pytest.mark.parametrize("name", ["constant", "separating", "flat_in_one_class"])
def test_rounding_in_a_constant_column_is_not_taken_for_a_robust_fit_that_moves(name):
    x, y = awkward(name)
    for shift in np.linspace(0.1, 0.9, 9):
        assert "not_converged" not in codes(fit(x + shift, y, estimator="robust"))
