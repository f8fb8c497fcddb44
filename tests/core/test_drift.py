"""False alarms and power, by seeded simulation."""

import numpy as np
import pytest
from scipy import stats

from parafit.core.drift import Batch, Sample, changes, split_test
from parafit.core.features.profile import Profile
from parafit.core.rows import Block

NUMBERS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "uniform": lambda rng, n: rng.random(n),
    "skewed": lambda rng, n: rng.lognormal(size=n),
    "heavy": lambda rng, n: rng.standard_t(3, n),
    "counts": lambda rng, n: rng.poisson(2, n),
    "coin": lambda rng, n: rng.random(n) < 0.5,
    "rare": lambda rng, n: rng.random(n) < 0.01,
    "mostly zero": lambda rng, n: (rng.random(n) < 0.05) * rng.lognormal(0, 2, n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "gappy": lambda rng, n: np.where(rng.random(n) < 0.2, np.nan, rng.normal(size=n)),
}
CATEGORIES = {
    "few levels": lambda rng, n: rng.choice(3, n, p=[0.7, 0.29, 0.01]),
    "even levels": lambda rng, n: rng.integers(200, size=n),
    "many levels": lambda rng, n: rng.zipf(1.5, n),
}
SOURCES = NUMBERS | CATEGORIES


def found(old, new, categories=(), weights=(None, None)):
    """By kind of change, the columns that have it."""
    old, new, levels = old.astype(float), new.astype(float), {}
    for j in categories:
        levels[j], old[:, j] = np.unique(old[:, j], return_inverse=True)
        new[:, j] = np.where(np.isin(new[:, j], levels[j]), np.searchsorted(levels[j], new[:, j]), -1)
    blocks = [Block(x, np.zeros(len(x)), w) for x, w in zip((old, new), weights, strict=True)]
    profile = Profile.of(levels, blocks[0])
    gaps = [Sample.of_share(len(x), np.isnan(x).mean(axis=0)) for x in (old, new)]
    marks = changes(profile, Batch.of(profile, levels, blocks[1]), *gaps).found
    return {kind: np.flatnonzero(marked).tolist() for kind, marked in marks.items() if marked.any()}


def draw(rng, names, n):
    return np.column_stack([SOURCES[name](rng, n) for name in names]).astype(float)


def false_alarms(names, n_old, n_new, trials):
    rng, categories = np.random.default_rng(0), [j for j, name in enumerate(names) if name in CATEGORIES]
    return np.mean(
        [bool(found(draw(rng, names, n_old), draw(rng, names, n_new), categories)) for _ in range(trials)]
    )


def power(name, n_old, trials, others=9):
    rng, names, hits = np.random.default_rng(1), [name, *["normal"] * others], 0
    deviation = np.nanstd(SOURCES[name](rng, 100_000))
    for trial in range(trials):
        new = draw(rng, names, 500)
        new[:, 0] += (-1) ** trial * deviation / 2
        hits += any(0 in columns for columns in found(draw(rng, names, n_old), new).values())
    return hits / trials


@pytest.mark.parametrize(
    ("n_old", "n_new"), [(5, 1), (5, 500), (20, 20), (20, 3000), (150, 3), (150, 500), (3000, 1), (3000, 30)]
)
def test_rows_from_the_same_source_pass(n_old, n_new):
    assert false_alarms(list(SOURCES), n_old, n_new, 200) <= 0.05


@pytest.mark.parametrize("name", SOURCES)
def test_one_column_alone_passes_too(name):
    assert max(false_alarms([name], *sizes, 200) for sizes in [(10, 5000), (15, 300), (300, 15)]) <= 0.05


@pytest.mark.parametrize("name", ["normal", "uniform", "skewed", "heavy", "counts", "gappy"])
def test_half_a_deviation_in_one_column_of_500_rows_is_named(name):
    assert power(name, 1000, 100) >= 0.97


def test_each_kind_of_change_is_told_apart():
    rng, names = np.random.default_rng(2), ["normal"] * 5 + ["few levels"] * 2
    old, new = draw(rng, names, 2000), draw(rng, names, 500)
    new[:, 0] += 0.4
    new[:, 1] *= 0.5
    new[:50, 2] = np.nan
    new[:15, 3] = 3.9
    new[:150, 5] = 1
    new[:25, 6] = 7
    assert found(old, new, [5, 6]) == {
        "place": [0],
        "spread": [1],
        "range": [3],
        "gaps": [2],
        "levels": [5, 6],
    }


def test_a_sure_but_small_change_is_no_drift():
    old, new = np.random.default_rng(3).normal(size=(2, 200_000, 1))
    assert found(old, 1.05 * new + 0.05) == {}


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_do_not_matter(unit):
    old, new = np.random.default_rng(4).normal(size=(2, 400, 3))
    new = new * [1, 2, 1] + [0.6, 0, 0]
    assert found(old * unit, new * unit) == found(old, new) != {}


def test_uneven_weights_raise_no_alarm():
    rng = np.random.default_rng(5)
    alarms = [
        found(*rng.normal(size=(2, 200, 3)), weights=rng.lognormal(0, 1.5, (2, 200))) for _ in range(200)
    ]
    assert np.mean(list(map(bool, alarms))) <= 0.05


@pytest.mark.parametrize("name", ["normal", "skewed", "counts"])
def test_the_p_value_is_no_less_than_that_of_permutations(name):
    rng = np.random.default_rng(6)
    old, new = SOURCES[name](rng, 200), SOURCES[name](rng, 30) + 0.5
    exact = stats.permutation_test((old, new), lambda a, b, axis: a.mean(axis) - b.mean(axis), rng=rng).pvalue
    bound = split_test(*(Sample(len(x), x.mean(), x.var(), x.min(), x.max()) for x in (old, new)))
    assert exact <= bound <= 3 * exact**0.5
