import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.multivariate import test_cov_oneway as peer_box_m

from parafit.core.studies.normality import box_m, holm, joint_tests, shapiro_wilk, standardize
from parafit.core.studies.shapes import shape_of


def joint(x, most_paired=1000):
    return {outcome.name: outcome for outcome in joint_tests(standardize(x).z, most_paired)}


def statistics(x):
    return [outcome.statistic for outcome in joint(x).values()]


@pytest.fixture
def skewed():
    return np.random.default_rng(0).gamma(3, size=(150, 3))


@pytest.mark.parametrize(("n", "d"), [(150, 3), (90, 10)])
def test_joint_statistics_follow_their_definitions(n, d):
    skewed = np.random.default_rng(0).gamma(3, size=(n, d))
    centred = skewed - skewed.mean(axis=0)
    inner = centred @ np.linalg.inv(centred.T @ centred / n) @ centred.T
    own = np.diag(inner)
    b = ((n * (2 * d + 1) / 4) ** (1 / (d + 4)) / np.sqrt(2)) ** 2
    expected = [
        (inner**3).sum() / n / 6,
        ((own**2).mean() - d * (d + 2) * (n - 1) / (n + 1))
        / np.sqrt(8 * d * (d + 2) * (n - 3) * (n - d - 1) * (n - d + 1) / (n + 1) ** 2 / (n + 3) / (n + 5)),
        np.exp(-b / 2 * (own[:, None] + own - 2 * inner)).sum() / n
        - 2 * (1 + b) ** (-d / 2) * np.exp(-b / (2 * (1 + b)) * own).sum()
        + n * (1 + 2 * b) ** (-d / 2),
    ]
    assert statistics(skewed) == pytest.approx(expected)


@pytest.mark.parametrize(("units", "offset"), [([1e-300, 1, 1e300], 0), ([1, 1, 1], 1e7)])
def test_units_do_not_matter(skewed, units, offset):
    assert statistics(skewed * units + offset) == pytest.approx(statistics(skewed))


def test_constant_and_repeated_columns_change_nothing(skewed):
    padded = np.column_stack([skewed, np.full(150, 0.1), skewed[:, 0] - 2 * skewed[:, 1]])
    assert statistics(padded) == pytest.approx(statistics(skewed))


@pytest.mark.parametrize(
    ("shape", "reason"),
    [((4, 3), "at least 5 rows"), ((3, 8), "at least 10 rows"), ((200, 101), "at most 100")],
)
def test_joint_tests_say_why_they_do_not_apply(shape, reason):
    for outcome in joint(np.random.default_rng(0).normal(size=shape)).values():
        assert outcome.p_value is None
        assert reason in outcome.reason


def test_only_the_quadratic_test_takes_a_sample():
    found = joint(np.random.default_rng(0).normal(size=(3000, 2)), most_paired=200)
    assert [outcome.n_rows for outcome in found.values()] == [3000, 3000, 200]


@pytest.mark.parametrize(("n", "d"), [(6, 1), (10, 8), (30, 20), (45, 2), (60, 10), (100, 60), (260, 20)])
def test_gaussian_rows_fail_each_test_at_about_the_stated_rate(n, d):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(1000):
        first, second = (standardize(rng.normal(size=(rows, d))) for rows in (n, n + 5))
        p_values.append([each.p_value for each in (*joint_tests(first.z, 1000), box_m([first, second]))])
    # Three standard errors of these trials and of the tests' own simulation.
    assert (np.array(p_values) < 0.05).mean(axis=0) == pytest.approx([0.05] * 4, abs=0.03)
    assert (np.array(p_values) < 0.001).mean(axis=0).max() <= 0.006


@pytest.mark.parametrize(("n", "d"), [(40, 3), (100, 30), (500, 3)])
def test_gross_departures_get_small_p_values(n, d):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(n, d)) * rng.lognormal(size=(n, 1))
    assert max(outcome.p_value for outcome in joint(x).values()) < 1e-3
    assert box_m([standardize(rng.normal(size=(n, d)) * size) for size in (1, 3)]).p_value < 1e-6


def test_light_tails_are_found_too():
    assert joint(np.random.default_rng(0).uniform(size=(500, 3)))["mardia_kurtosis"].p_value < 1e-6


def test_effect_sizes_estimate_skewness_and_kurtosis():
    found = joint(np.random.default_rng(0).gamma(4, size=(100_000, 2)))
    assert found["mardia_skewness"].effect_size == pytest.approx(1, rel=0.05)
    assert found["mardia_kurtosis"].effect_size == pytest.approx(1.5, rel=0.1)


def test_shapiro_wilk_needs_three_rows_that_vary():
    assert "3 rows" in shapiro_wilk(np.array([-1.0, 1])).reason
    assert "constant" in shapiro_wilk(standardize(np.array([[0.3], [0.1 + 0.2], [0.3]])).z[:, 0]).reason


def test_box_m_is_statsmodels(skewed):
    groups = [skewed[:30], skewed[30:80] * 1.3, skewed[80:]]
    peer = peer_box_m([np.cov(group.T) for group in groups], [len(group) for group in groups])
    found = box_m([standardize(np.column_stack([group * 1e200, group[:, 0]])) for group in groups])
    assert found.statistic == pytest.approx(peer.statistic_chi2)
    # Its p-value is approximate, and good with this many rows.
    assert found.p_value == pytest.approx(peer.pvalue_chi2, rel=0.02)


def test_box_m_says_why_it_does_not_apply(skewed):
    assert "4 rows" in box_m([standardize(skewed), standardize(skewed[:3])]).reason
    assert "constant" in box_m([standardize(skewed[:1]), standardize(skewed[1:2])]).reason
    assert "differ" in box_m([standardize(skewed), standardize(skewed * [1, 1, 0])]).reason


def test_holm_is_statsmodels():
    p_values = np.random.default_rng(0).random(20) ** 4
    np.testing.assert_allclose(holm(p_values), multipletests(p_values, method="holm")[1])


def test_a_shape_covers_every_row_and_both_extremes():
    x = np.random.default_rng(0).gamma(3, size=5000)
    shape = shape_of(x, standardize(x[:, None]).z[:, 0])
    np.testing.assert_array_equal(shape.counts, np.histogram(x, shape.edges)[0])
    assert (shape.skewness, shape.excess_kurtosis) == pytest.approx((stats.skew(x), stats.kurtosis(x)))
    assert shape.sample_quantiles[[0, -1]].tolist() == [x.min(), x.max()]
    below = (x[:, None] <= shape.sample_quantiles).mean(axis=0)
    np.testing.assert_allclose(stats.norm.cdf(shape.normal_quantiles), below, atol=2e-4)
