"""Validation from summaries equals refitting every candidate on every fold."""

import tracemalloc

import numpy as np
import pytest

from parafit.core.polynomial.contest import PolynomialContest
from parafit.core.polynomial.fitting import fit
from parafit.core.polynomial.model import Spec
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from tests.core.polynomial.samples import folds_of, rows_of, sample
from tests.datasets import reference_columns, reference_results
from tests.reference import polynomial as textbook


def contest_of(orders, ridges=(0.0,), intercept=True, **limits):
    return PolynomialContest([Spec(k, r, intercept) for k in orders for r in ridges], Limits(**limits))


def refitted(contest, x, y, weights, held):
    """(C, held rows) losses by the textbook."""
    return np.array(
        [textbook.held_out_losses(x, y, weights, held, s.order, s.ridge, s.intercept) for s in contest.specs]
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
def test_k_fold(change, intercept, d, weighted):
    x, y, weights = sample(70, d, weighted)
    x, y = change(x, y)
    cells = np.arange(70) % 5
    contest = contest_of(range(not intercept, 4), (0, 1e-3, 2), intercept)
    losses = contest.validate(rows_of(x, y, weights, part_size=33), folds_of(cells, 4))
    assert len(losses) == 4
    for cell, fold in enumerate(losses):
        held = cells == cell
        expected = np.average(refitted(contest, x, y, weights, held), axis=1, weights=weights[held])
        assert fold.mean == pytest.approx(expected, rel=1e-9)
        assert fold.weight / losses[0].weight == pytest.approx(
            weights[held].sum() / weights[cells == 0].sum()
        )


@HARD_CASES
@SHAPES
def test_leave_one_out(change, intercept, d, weighted):
    x, y, weights = sample(36, d, weighted)
    x, y = change(x, y)
    contest = contest_of(range(not intercept, 3), (0, 1e-3, 2), intercept)
    losses = contest.leave_one_out(rows_of(x, y, weights, part_size=25))
    expected = np.hstack([refitted(contest, x, y, weights, np.arange(36) == i) for i in range(36)])
    assert losses.mean == pytest.approx(np.average(expected, axis=1, weights=weights), rel=1e-9)
    assert losses.by_row == pytest.approx(expected, rel=1e-7)


def test_leave_one_out_with_more_terms_than_rows():
    x, y, weights = sample(12, 4, weighted=True)
    contest = contest_of([1, 2], [1e-9, 0.1])
    expected = np.hstack([refitted(contest, x, y, weights, np.arange(12) == i) for i in range(12)])
    assert contest.leave_one_out(rows_of(x, y, weights)).by_row == pytest.approx(expected, rel=1e-8)


def test_hold_out_has_the_standard_error_of_its_rows():
    x, y, weights = sample(80, 2)
    cells = (np.arange(80) < 60).astype(int)
    contest = contest_of(range(3), (0, 0.1))
    (losses,) = contest.validate(rows_of(x, y, part_size=30), folds_of(cells, 1))
    expected = refitted(contest, x, y, weights, cells == 0)
    assert losses.mean == pytest.approx(expected.mean(axis=1), rel=1e-9)
    assert losses.standard_error == pytest.approx(expected.std(axis=1, ddof=1) / 20**0.5, rel=1e-9)


def test_a_far_held_out_x_does_not_spoil_the_training_fit():
    x, y, weights = sample(60)
    x[59] = 1e10
    cells = np.repeat([2, 0, 1], 20)
    contest = contest_of(range(9), (1e-12, 0.01))
    losses = contest.validate(rows_of(x, y), folds_of(cells, 2, forward=True))
    for fold, stop in zip(losses, (40, 60), strict=True):
        held = np.arange(stop) >= stop - 20
        expected = refitted(contest, x[:stop], y[:stop], weights[:stop], held).mean(axis=1)
        assert fold.mean == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("leave_one_out", [True, False])
def test_degenerate_columns_validate_as_they_refit(intercept, leave_one_out):
    """A constant, a copy, a 0/1 feature, one that varies in one row, and one with a lone middle value."""
    n = 40
    x, y, _ = sample(n)
    i = np.arange(n)
    x = np.column_stack([np.full(n, 7), x, 2 * x, i % 2, 3 + (i == 4), np.where(i == 9, 0.4, i % 3 > 0)])
    cells = i if leave_one_out else i % 3
    contest = contest_of([1, 2], (0, 0.01), intercept)
    if leave_one_out:
        scores = contest.leave_one_out(rows_of(x, y)).by_row
    else:
        scores = np.column_stack([fold.mean for fold in contest.validate(rows_of(x, y), folds_of(cells, 3))])
    for spec, found in zip(contest.specs, scores, strict=True):
        for cell, score in enumerate(found):
            held = cells == cell
            model = fit(rows_of(x[~held], y[~held]), spec)
            assert score == pytest.approx(np.mean((model.predict(x[held]) - y[held]) ** 2), rel=1e-8)


def test_an_order_that_one_fold_cannot_carry_is_infeasible():
    contest = contest_of([1, 2, 5])
    losses = contest.leave_one_out(rows_of([0, 0, 1, 1, 2], [1, 2, 3, 5, 4]))
    assert np.isnan(losses.mean).tolist() == [False, True, True]
    assert "training fold" in contest.infeasible[1]
    assert "highest usable order is 2" in contest.infeasible[2]


@pytest.mark.parametrize("n_folds", [1, 3])
def test_an_overflow_rules_out_only_the_orders_that_it_reaches(n_folds):
    x, y, _ = sample(30)
    x[0] = 1e100
    contest = contest_of([0, 1, 6], [0.1])
    losses = contest.validate(rows_of(x, y), folds_of((np.arange(30) % 3).clip(0, n_folds), n_folds))
    assert np.isfinite(losses[0].mean).tolist() == [True, True, False]
    assert list(contest.infeasible) == [2]


def test_refits_are_bounded():
    x, y, _ = sample(30, 10)
    with pytest.raises(InvalidInputError, match="k-fold"):
        contest_of([1], [0.1], folds=5).leave_one_out(rows_of(x, y))


def test_the_winner_is_the_plain_fit():
    x, y, weights = sample(50, 2, weighted=True)
    rows, contest = rows_of(x, y, weights), contest_of(range(5), (0, 0.1))
    contest.validate(rows, folds_of(np.arange(50) % 5, 5))
    for candidate, spec in enumerate(contest.specs):
        assert contest.refit(rows, candidate).predict(x) == pytest.approx(
            fit(rows, spec).predict(x), abs=1e-11
        )


def test_published_leave_one_out_errors_on_auto():
    data = reference_columns("islr_auto/data.csv")
    losses = contest_of(range(1, 11)).leave_one_out(rows_of(data["horsepower"], data["mpg"]))
    assert losses.mean == pytest.approx(
        reference_results("islr_auto")["published"][0]["recomputed"], rel=1e-9
    )


def test_working_memory_does_not_grow_with_the_rows():
    def peak(n):
        rows, cells = rows_of(*sample(n), part_size=10_000), np.arange(n) % 5
        tracemalloc.start()
        contest_of(range(8), (0, 0.1)).validate(rows, folds_of(cells, 5))
        contest_of(range(8), (0, 0.1)).leave_one_out(rows)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(400_000) < 2.5 * peak(40_000)
