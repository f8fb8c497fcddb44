import numpy as np
import pytest
from numpy.polynomial import Polynomial
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import brier_score_loss, log_loss, zero_one_loss

from parafit.core.gaussian.spec import Spec as GaussianSpec
from parafit.core.polynomial.spec import Spec
from parafit.core.rows import Block, Rows
from parafit.core.selection import plans
from parafit.core.studies.learners import Classifiers, Regressions
from parafit.core.studies.learning import learn, splits
from parafit.core.studies.sampling import sample_cells, stratified_sample


def divided(rows, plan):
    (folds,) = plan.repeats
    sample = sample_cells(rows, folds, rows.n_rows, 0)
    return sample, splits(sample, folds, bool(rows.classes), 0)


def labelled(n, shares=(0.6, 0.3, 0.1)):
    rng = np.random.default_rng(0)
    y = rng.choice(3, n, p=shares)
    return Rows.of(Block(rng.normal(size=(n, 2)) + y[:, None], y), (0, 1, 2))


@pytest.mark.parametrize("divide", [plans.k_fold, plans.time_ordered, lambda rows: plans.hold_out(rows, 0.3)])
def test_merged_polynomials_equal_refits(divide):
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000)
    rows = Rows.of(Block(x[:, None], np.sin(x) + rng.normal(size=len(x)), rng.uniform(0.5, 2, len(x))))
    sample, folds = divided(rows, divide(rows))
    largest = min(len(fold.training) for fold in folds)
    sizes = [9, largest // 4, largest // 4 + 5, largest]
    learner = Regressions([[(1, Spec(4))], [(1, Spec(1))]], rows.header)
    for fold, trace in zip(folds, learn(learner, sample, folds, sizes), strict=True):
        for size, losses in zip(sizes, trace.losses, strict=True):
            training = sample.take(fold.training[:size])
            for m, order in enumerate([4, 1]):
                curve = Polynomial.fit(training.x[:, 0], training.y, order, w=np.sqrt(training.weights))
                expected = [
                    np.average((curve(part.x[:, 0]) - part.y) ** 2, weights=part.weights)
                    for part in (training, sample.take(fold.held))
                ]
                assert losses[:, m] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("metric", "peer"),
    [
        ("log_loss", log_loss),
        ("brier", brier_score_loss),
        ("error_rate", lambda y, posteriors: zero_one_loss(y, posteriors.argmax(axis=1))),
    ],
)
def test_merged_classifiers_equal_scikit_learns_refits(metric, peer):
    rows = labelled(9000)
    (sample, folds), sizes = divided(rows, plans.k_fold(rows, 3)), [60, 3000, 5990]
    learner = Classifiers([[(1, GaussianSpec())]], rows.header, metric)
    for fold, trace in zip(folds, learn(learner, sample, folds, sizes), strict=True):
        for size, losses in zip(sizes, trace.losses, strict=True):
            training = sample.take(fold.training[:size])
            model = LinearDiscriminantAnalysis(solver="lsqr").fit(training.x, training.y)
            expected = [
                peer(part.y, model.predict_proba(part.x)) for part in (training, sample.take(fold.held))
            ]
            assert losses[:, 0] == pytest.approx(expected, rel=1e-9)


def test_a_fold_never_trains_on_its_own_rows_or_on_later_ones():
    rows = Rows.of(Block(np.arange(60.0)[:, None], np.zeros(60)))
    sample, folds = divided(rows, plans.time_ordered(rows))
    assert len(folds) > 1
    for fold in folds:
        assert sample.x[fold.training].max() < sample.x[fold.held].min()


def test_small_training_sets_keep_the_classes_in_proportion():
    rows = labelled(3000)
    sample, folds = divided(rows, plans.k_fold(rows))
    assert np.bincount(sample.y[folds[0].training[:50]]) == pytest.approx([30, 15, 5], abs=3)


def test_a_stratified_sample_keeps_a_rare_class_whole():
    rows = labelled(100_000, (0.7, 0.299, 0.001))
    counts = np.bincount(stratified_sample(rows, 4000, 0).y)
    assert counts[2] == rows.counts[:, 2].sum()
    assert counts[:2] == pytest.approx([1950, 1950], rel=0.1)
