"""Bias and variance against a plain fit of every data set, with each term from its own definition."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.polynomial import Polynomial
from scipy.special import softmax
from scipy.stats import multivariate_normal

from parafit.core.gaussian import fitting
from parafit.core.gaussian.spec import Spec as GaussianSpec
from parafit.core.gaussian.structures import DIAGONAL, FULL, SHARED_FULL, STRUCTURES, TEXTBOOK
from parafit.core.polynomial.fitting import fit
from parafit.core.polynomial.spec import Spec
from parafit.core.posteriors import posteriors
from parafit.core.rows import Block, Header, Rows
from parafit.core.studies import bias_variance
from parafit.core.studies.bias_variance import Study
from parafit.core.studies.learners import Classifiers, Regressions
from parafit.core.studies.sampling import bootstrap

N_DATASETS = 12
GRID = np.array([[0.5], [2.0]])


def ignore(fraction):
    pass


def regressions(specs):
    return Regressions([[(1, spec)] for spec in specs], Header(("x",)))


def simulate(specs, truth, noise_sd, n_datasets=N_DATASETS):
    study = Study(n_datasets, 0, 3, ignore)
    return bias_variance.simulate(study, regressions(specs), truth, noise_sd, slice(None, None, 2))


def regress(specs, training, held):
    return bias_variance.resample(Study(N_DATASETS, 0, 3, ignore), regressions(specs), training, held, GRID)


def samples_of(rows):
    return [
        rows.take(np.repeat(np.arange(len(rows)), counts)) for counts in bootstrap(len(rows), N_DATASETS, 0)
    ]


def split_terms(predictions, truth, weights=None):
    """From (data sets, rows, outputs) and (rows, outputs)."""
    mean = predictions.mean(axis=0)
    gaps = [(mean - truth)[None], predictions - mean, predictions - truth]
    return pytest.approx(
        [np.average((gap**2).sum(axis=2).mean(axis=0), weights=weights) for gap in gaps], rel=1e-7
    )


def terms(found):
    return [found.bias_squared, found.variance, found.error]


def curve_rows(n, seed, weighted=False):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 5, n)
    return Block(x[:, None], np.sin(x) + rng.normal(size=n), rng.uniform(0.2, 3, n) if weighted else None)


def class_rows(sizes, seed, weighted=False):
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    x = rng.normal(size=(len(y), 3)) * (1 + y[:, None] / 2) + y[:, None]
    return Block(x, y, rng.uniform(0.2, 3, len(y)) if weighted else None)


def classify(specs, training, held, metric="brier"):
    learner = Classifiers([[(1, spec)] for spec in specs], Header(("a", "b", "c"), (0, 1, 2)), metric)
    return bias_variance.resample(Study(N_DATASETS, 0, 0, ignore), learner, training, held, held.x[:0])


def test_bootstrap_samples_draw_every_row_alike():
    counts = np.array(list(bootstrap(700, 600, 3)))
    assert (counts.sum(axis=1) == 700).all()
    assert (counts == 0).mean() == pytest.approx(np.exp(-1), abs=0.005)
    assert len(np.unique(counts, axis=0)) == 600


def test_simulated_data_sets_are_fitted_as_numpy_fits_them():
    x = np.linspace(0, 5, 25)
    f = 2 * np.sin(1.5 * x)
    targets = f + np.random.default_rng(0).normal(0, 0.5, (300, 25))
    found = simulate([Spec(0), Spec(5), Spec(2)], Block(x[:, None], f), 0.5, 300)
    for order, result in zip([0, 5, 2], found, strict=True):
        fits = [Polynomial.fit(x, y, order) for y in targets]
        assert terms(result) == split_terms(np.array([g(x) for g in fits])[:, :, None], f[:, None])
        np.testing.assert_allclose(result.sample_curves, [g(x[::2]) for g in fits[:3]])
        np.testing.assert_allclose(result.mean_curve, np.mean([g(x[::2]) for g in fits], axis=0))


@pytest.mark.parametrize("bagging", [0, 5])
@pytest.mark.parametrize("intercept", [True, False])
def test_simulated_ridge_and_bagging_are_the_models_that_are_served(intercept, bagging):
    truth = curve_rows(15, 0)
    targets = truth.y + np.random.default_rng(0).normal(size=(N_DATASETS, 15))
    specs = [Spec(6, 0.1, intercept), Spec(3, 0, intercept, bagging)]
    for spec, result in zip(specs, simulate(specs, truth, 1), strict=True):
        models = [fit(replace(spec, seed=m), Rows.of(Block(truth.x, y))) for m, y in enumerate(targets)]
        assert terms(result) == split_terms(
            np.array([m.predict(truth.x) for m in models])[:, :, None], truth.y[:, None]
        )


@pytest.mark.parametrize(("weighted", "outlier"), [(False, 1), (True, 1), (False, 300)])
def test_resampled_polynomials_are_numpys(weighted, outlier):
    training, held = curve_rows(60, 0, weighted), curve_rows(30, 1, weighted)
    training.x[0] = outlier
    found = regress([Spec(4), Spec(0), Spec(2)], training, held)
    for order, result in zip([4, 0, 2], found, strict=True):
        fits = [
            Polynomial.fit(rows.x[:, 0], rows.y, order, w=np.sqrt(rows.weights) if weighted else None)
            for rows in samples_of(training)
        ]
        assert terms(result) == split_terms(
            np.array([g(held.x) for g in fits]), held.y[:, None], held.weights
        )


@pytest.mark.parametrize("spec", [Spec(3, ridge=0.2), Spec(2, intercept=False), Spec(2, bagging=4)])
def test_resampled_options_are_the_models_that_are_served(spec):
    training, held = curve_rows(40, 0), curve_rows(30, 1)
    (found,) = regress([spec], training, held)
    models = [fit(replace(spec, seed=m), Rows.of(rows)) for m, rows in enumerate(samples_of(training))]
    assert terms(found) == split_terms(
        np.array([m.predict(held.x) for m in models])[:, :, None], held.y[:, None]
    )


def test_samples_with_too_few_distinct_rows_are_counted():
    training = curve_rows(6, 0)
    usable, unusable = regress([Spec(3), Spec(6)], training, curve_rows(9, 1))
    assert usable.n_reduced == sum(len(np.unique(rows.x)) < 4 for rows in samples_of(training)) > 0
    assert "highest usable order is 5" in unusable


def textbook_posteriors(rows, x, shared):
    members = [rows.x[rows.y == k] for k in range(3)]
    priors = np.bincount(rows.y) / len(rows)
    covariances = np.array([np.cov(own.T, bias=True) for own in members])
    if shared:
        covariances[:] = np.tensordot(priors, covariances, 1)
    logs = [
        multivariate_normal(own.mean(axis=0), s).logpdf(x)
        for own, s in zip(members, covariances, strict=True)
    ]
    return softmax(np.transpose(logs) + np.log(priors), axis=1)


@pytest.mark.parametrize("structure", [FULL, SHARED_FULL])
def test_resampled_classifiers_follow_the_textbook(structure):
    training, held = class_rows([30, 40, 25], 0), class_rows([20, 20, 20], 1)
    chances = np.array([textbook_posteriors(rows, held.x, structure.shared) for rows in samples_of(training)])
    (found,) = classify([GaussianSpec(structure)], training, held)
    assert terms(found) == split_terms(chances, np.eye(3)[held.y])

    decisions = chances.argmax(axis=2)
    majority = np.array([np.bincount(votes).argmax() for votes in decisions.T])
    (found,) = classify([GaussianSpec(structure)], training, held, "error_rate")
    expected = [(majority != held.y).mean(), (decisions != majority).mean(), (decisions != held.y).mean()]
    assert terms(found) == pytest.approx(expected)


def with_column(rows, values):
    return Block(np.column_stack([rows.x[:, :2], values]), rows.y)


AWKWARD = {
    "weighted": lambda: class_rows([30, 40, 25], 0, weighted=True),
    "a class of two rows": lambda: class_rows([30, 2, 25], 0),
    "a constant column": lambda: with_column(class_rows([30] * 3, 0), np.full(90, 0.1)),
    "a column with one other value": lambda: with_column(class_rows([30] * 3, 0), np.arange(90) == 7),
    "an outlier": lambda: with_column(class_rows([30] * 3, 0), np.append(np.sin(np.arange(89)), 1e10)),
    "a repeated column": lambda: with_column(class_rows([30] * 3, 0), 3 * class_rows([30] * 3, 0).x[:, 0]),
}


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize(
    "specs",
    [
        [GaussianSpec(structure) for structure in TEXTBOOK],
        [GaussianSpec(DIAGONAL), GaussianSpec(DIAGONAL, "map", equal_priors=True)],
        [GaussianSpec(), GaussianSpec(shrinkage=0.3, tails=5, temperature=2)],
    ],
)
def test_resampled_classifiers_are_the_models_that_are_served(case, specs):
    assert_served(specs, AWKWARD[case]())


def test_classifiers_that_need_the_rows_get_them():
    specs = [GaussianSpec(transform=True), GaussianSpec(estimator="robust"), GaussianSpec(STRUCTURES["VEV"])]
    assert_served(specs, class_rows([30, 40, 25], 0))


def assert_served(specs, training):
    held = class_rows([20, 20, 20], 1, weighted=True)
    for spec, found in zip(specs, classify(specs, training, held), strict=True):
        models = [fitting.fit(spec, Rows.of(rows, (0, 1, 2))) for rows in samples_of(training)]
        served = np.array([posteriors(m.log_scores(held.x), m.priors).T for m in models])
        assert terms(found) == split_terms(served, np.eye(3)[held.y], held.weights)


@pytest.mark.parametrize("n_rows", [12, 200])
def test_resampled_curves_are_those_of_the_samples_in_order(n_rows):
    """Of twelve rows, only some samples determine a quintic well."""
    training = curve_rows(n_rows, 0)
    (_, found) = regress([Spec(1), Spec(5)], training, curve_rows(9, 1))
    curves = [Polynomial.fit(rows.x[:, 0], rows.y, 5)(GRID[:, 0]) for rows in samples_of(training)]
    np.testing.assert_allclose(found.sample_curves, curves[:3], rtol=1e-9)
    np.testing.assert_allclose(found.mean_curve, np.mean(curves, axis=0), rtol=1e-9)
