import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from parafit.core.rows import Block, Header, Rows
from parafit.core.selection import plans
from parafit.core.selection.folds import Folds
from parafit.errors import InvalidInputError


def rows_of(y, groups=None, part=None):
    y = np.asarray(y)
    block = Block(np.zeros((len(y), 1)), y, groups=None if groups is None else np.asarray(groups))
    classes = tuple(range(y.max() + 1))
    if part is None:
        return Rows.of(block, classes)
    parts = [
        Block(block.x[at : at + part], y[at : at + part], part=at // part) for at in range(0, len(y), part)
    ]
    counts = np.array([np.bincount(p.y, minlength=len(classes)) for p in parts])
    return Rows(parts.__getitem__, counts, Header(("x",), classes))


def cells_of(rows, plan, repeat=0):
    return np.concatenate(list(rows.map(plan.repeats[repeat].assign)))


@st.composite
def labels(draw):
    sizes = draw(st.lists(st.integers(2, 30), min_size=3, max_size=6))
    return np.random.default_rng(draw(st.integers(0, 99))).permutation(
        np.repeat(np.arange(len(sizes)), sizes)
    )


@given(labels(), st.integers(2, 6), st.integers(0, 99))
def test_folds_balance_overall_and_within_each_class(y, k, seed):
    rows = rows_of(y)
    cells = cells_of(rows, plans.k_fold(rows, k, seed=seed))
    for chosen in [np.ones(len(y), bool), *(y == label for label in set(y))]:
        assert np.ptp(np.bincount(cells[chosen], minlength=k)) <= 1


@given(labels(), st.integers(1, 20))
def test_folds_do_not_depend_on_the_parts(y, part):
    whole, cut = rows_of(y), rows_of(y, part=part)
    for plan in (plans.k_fold, plans.time_ordered, lambda rows: plans.hold_out(rows, 0.3)):
        np.testing.assert_array_equal(cells_of(whole, plan(whole)), cells_of(cut, plan(cut)))


def test_a_class_longer_than_its_deck_still_balances():
    rows = rows_of(np.arange(400_000) % 2)
    sizes = np.bincount(cells_of(rows, plans.k_fold(rows, 7)))
    assert np.ptp(sizes) < 0.01 * sizes.mean()


def test_repeats_and_seeds_shuffle_differently():
    rows = rows_of(np.arange(60) % 3)
    plan = plans.k_fold(rows, repeats=2)
    assert (cells_of(rows, plan, 0) != cells_of(rows, plan, 1)).any()
    assert (cells_of(rows, plan) != cells_of(rows, plans.k_fold(rows, seed=1))).any()
    assert (cells_of(rows, plan) == cells_of(rows, plans.k_fold(rows))).all()


@given(labels(), st.integers(0, 99))
def test_groups_stay_together_and_no_fold_is_empty(y, seed):
    groups = np.arange(len(y)) // 2 + len(y) * y
    groups = np.unique(np.where(np.bincount(y)[y] > 4, groups, -np.arange(len(y))), return_inverse=True)[1]
    rows = rows_of(y, groups)
    cells = cells_of(rows, plans.k_fold(rows, 3, seed=seed))
    assert all(len(set(cells[groups == group])) == 1 for group in set(groups))
    assert {0, 1, 2} <= set(cells)


def test_a_group_that_is_a_whole_class_always_trains():
    rows = rows_of([0, 0, 0, 1, 1, 1, 2, 2], [0, 1, 2, 0, 1, 2, 3, 3])
    plan = plans.leave_one_out(rows)
    assert cells_of(rows, plan).tolist() == [0, 1, 2, 0, 1, 2, 3, 3]
    assert (plan.n_folds, plan.notes[0].code) == (3, "always_trains")


def test_hold_out_takes_its_share_of_each_class():
    y = np.repeat([0, 1, 2], [40, 20, 1])
    rows = rows_of(y)
    assert np.bincount(y[cells_of(rows, plans.hold_out(rows, 0.25)) == 0]).tolist() == [10, 5]


def test_time_trains_only_on_earlier_rows():
    rows = rows_of(np.arange(8) % 2)
    plan = plans.time_ordered(rows, 3)
    cells = cells_of(rows, plan)
    members = [set(np.flatnonzero(cells == cell)) for cell in range(4)]
    assert members[:3] == [{2, 3}, {4, 5}, {6, 7}]
    assert list(plan.repeats[0].training_sets(members, set.union)) == [set(range(n)) for n in (2, 4, 6)]


def test_given_folds_are_renumbered_and_a_missing_class_is_noted():
    rows = rows_of([0, 0, 1, 1, 2, 2])
    plan = plans.given(rows, np.array([7, 3, 7, -1, 3, 3]))
    assert cells_of(rows, plan).tolist() == [1, 0, 1, 2, 0, 0]
    assert plan.notes[0].code == "class_not_in_training"


def test_each_fold_trains_on_every_other_cell():
    sets = Folds(4, None).training_sets([{0}, {1}, {2}, {3}, {4}], set.union)
    assert list(sets) == [set(range(5)) - {fold} for fold in range(4)]


def test_more_folds_than_rows_are_refused_but_the_default_adapts():
    rows = rows_of([0, 0, 1, 1])
    assert plans.k_fold(rows).n_folds == 4
    with pytest.raises(InvalidInputError, match="4 or fewer"):
        plans.k_fold(rows, 5)
