"""Validation from summaries equals refitting every candidate on every fold."""

import tracemalloc

import numpy as np
import pytest

from parafit.core.polynomial.fitting import fit
from parafit.core.polynomial.spec import Spec
from parafit.core.polynomial.trainer import PolynomialTrainer
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from tests.core.polynomial.samples import folds_of, rows_of, sample
from tests.datasets import reference_columns, reference_results
from tests.modelling.requests import select
from tests.reference import polynomial as textbook
from tests.searches import validate


def specs_of(orders, ridges=(0.0,), intercept=True):
    return [Spec(order, ridge, intercept) for order in orders for ridge in ridges]


def validated(specs, rows, folds=None, n_kept=5):
    return validate(PolynomialTrainer.of(specs, rows.header), rows, folds, "mse", n_kept)


def refitted(specs, x, y, weights, held):
    """(C, held rows) losses by the textbook."""
    return np.array(
        [textbook.held_out_losses(x, y, weights, held, s.order, s.ridge, s.intercept) for s in specs]
    )


def plain(x, y):
    return x, y


def offsets(x, y):
    return x * 1e-3 + 1e4, y + 1e9


def far_x(x, y):
    x[7, 0] = 60
    return x, y


def far_y(x, y):
    y[7] = 1e10
    return x, y


HARD_CASES = pytest.mark.parametrize(
    ("change", "intercept"), [(plain, True), (plain, False), (offsets, True), (far_x, True), (far_y, True)]
)
SHAPES = pytest.mark.parametrize(("d", "weighted"), [(1, False), (1, True), (2, False), (3, True)])


@HARD_CASES
@SHAPES
@pytest.mark.parametrize("n_kept", [5, 70])
def test_k_fold(change, intercept, d, weighted, n_kept):
    x, y, weights = sample(70, d, weighted)
    x, y = change(x, y)
    cells = np.arange(70) % 5
    specs = specs_of(range(not intercept, 4), (0, 1e-3, 2), intercept)
    losses = validated(specs, rows_of(x, y, weights, part_size=33), folds_of(cells, 4), n_kept)
    helds = [cells == cell for cell in range(4)]
    expected = [np.average(refitted(specs, x, y, weights, held), 1, weights[held]) for held in helds]
    assert pytest.approx(np.array(expected), rel=1e-9) == losses.fold_scores.T
    assert losses.score == pytest.approx(np.average(expected, 0, helds @ weights), rel=1e-9)


@HARD_CASES
@SHAPES
def test_leave_one_out(change, intercept, d, weighted):
    x, y, weights = sample(36, d, weighted)
    x, y = change(x, y)
    specs = specs_of(range(not intercept, 3), (0, 1e-3, 2), intercept)
    losses = validated(specs, rows_of(x, y, weights, part_size=25))
    expected = np.hstack([refitted(specs, x, y, weights, np.arange(36) == i) for i in range(36)])
    assert losses.score == pytest.approx(np.average(expected, axis=1, weights=weights), rel=1e-9)
    assert losses.fold_scores == pytest.approx(expected, rel=1e-7)


def test_leave_one_out_with_more_terms_than_rows():
    x, y, weights = sample(12, 4, weighted=True)
    specs = specs_of([1, 2], [1e-9, 0.1])
    expected = np.hstack([refitted(specs, x, y, weights, np.arange(12) == i) for i in range(12)])
    assert validated(specs, rows_of(x, y, weights)).fold_scores == pytest.approx(expected, rel=1e-8)


def test_hold_out_has_the_standard_error_of_its_rows():
    x, y, weights = sample(80, 2)
    cells = (np.arange(80) < 60).astype(int)
    specs = specs_of(range(3), (0, 0.1))
    losses = validated(specs, rows_of(x, y, part_size=30), folds_of(cells, 1))
    expected = refitted(specs, x, y, weights, cells == 0)
    assert losses.score == pytest.approx(expected.mean(axis=1), rel=1e-9)
    assert losses.standard_error == pytest.approx(expected.std(axis=1, ddof=1) / 20**0.5, rel=1e-9)


def test_a_far_held_out_x_does_not_spoil_the_training_fit():
    x, y, weights = sample(60)
    x[59] = 1e10
    cells = np.repeat([2, 0, 1], 20)
    specs = specs_of(range(9), (1e-12, 0.01))
    losses = validated(specs, rows_of(x, y), folds_of(cells, 2, forward=True))
    for fold, stop in zip(losses.fold_scores.T, (40, 60), strict=True):
        held = np.arange(stop) >= stop - 20
        expected = refitted(specs, x[:stop], y[:stop], weights[:stop], held).mean(axis=1)
        assert fold == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("leave_one_out", [True, False])
def test_degenerate_columns_validate_as_they_refit(intercept, leave_one_out):
    """A constant, a copy, a 0/1 feature, one that varies in one row, and one with a lone middle value."""
    n = 40
    x, y, _ = sample(n)
    i = np.arange(n)
    x = np.column_stack([np.full(n, 7), x, 2 * x, i % 2, 3 + (i == 4), np.where(i == 9, 0.4, i % 3 > 0)])
    cells = i if leave_one_out else i % 3
    specs = specs_of([1, 2], (0, 0.01), intercept)
    if leave_one_out:
        scores = validated(specs, rows_of(x, y)).fold_scores
    else:
        scores = validated(specs, rows_of(x, y), folds_of(cells, 3)).fold_scores
    for spec, found in zip(specs, scores, strict=True):
        for cell, score in enumerate(found):
            held = cells == cell
            model = fit(spec, rows_of(x[~held], y[~held]))
            assert score == pytest.approx(np.mean((model.predict(x[held]) - y[held]) ** 2), rel=1e-8)


def test_an_order_that_one_fold_cannot_carry_is_infeasible():
    specs = specs_of([1, 2, 5])
    losses = validated(specs, rows_of([0, 0, 1, 1, 2], [1, 2, 3, 5, 4]))
    assert np.isnan(losses.score).tolist() == [False, True, True]
    assert "training fold" in losses.failures[1]
    assert "highest usable order is 2" in losses.failures[2]


@pytest.mark.parametrize("n_folds", [1, 3])
def test_an_overflow_rules_out_only_the_orders_that_it_reaches(n_folds):
    x, y, _ = sample(30)
    x[0] = 1e100
    specs = specs_of([0, 1, 6], [0.1])
    losses = validated(specs, rows_of(x, y), folds_of((np.arange(30) % 3).clip(0, n_folds), n_folds))
    assert np.isfinite(losses.fold_scores[:, 0]).tolist() == [True, True, False]
    assert list(losses.failures) == [2]


def test_refits_count_against_the_time_limit():
    x, y, _ = sample(3000, 1500)
    request = {
        "search": {"kind": "polynomial", "orders": [1], "ridge": [0.1]},
        "validation": {"method": "loo"},
    }
    with pytest.raises(InvalidInputError, match="Seconds of work"):
        select({"x": x, "y": y.tolist()}, Limits(request_seconds=2), **request)


def test_the_winner_is_the_plain_fit():
    x, y, weights = sample(50, 2, weighted=True)
    rows, specs = rows_of(x, y, weights), specs_of(range(5), (0, 0.1))
    found = validated(specs, rows, folds_of(np.arange(50) % 5, 5))
    for candidate, spec in enumerate(specs):
        assert found.winner(candidate).predict(x) == pytest.approx(fit(spec, rows).predict(x), abs=1e-11)


def test_published_leave_one_out_errors_on_auto():
    data = reference_columns("islr_auto/data.csv")
    losses = validated(specs_of(range(1, 11)), rows_of(data["horsepower"], data["mpg"]))
    assert losses.score == pytest.approx(
        reference_results("islr_auto")["published"][0]["recomputed"], rel=1e-9
    )


def test_working_memory_does_not_grow_with_the_rows():
    def peak(n):
        rows, cells = rows_of(*sample(n), part_size=10_000), np.arange(n) % 5
        tracemalloc.start()
        validated(specs_of(range(8), (0, 0.1)), rows, folds_of(cells, 5))
        validated(specs_of(range(8), (0, 0.1)), rows)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400_000) < 2.5 * peak(40_000)
