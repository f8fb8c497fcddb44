"""Tests of normality and of equal covariances, each with the size of the departure that it found.

With many rows a test rejects for a departure too small to matter, so each has a size from which it does.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from parafit.core.studies import multivariate
from parafit.core.studies.tails import box_cumulants, gamma_tail, kurtosis_tails, simulated_tail
from parafit.core.types import Floats

# SciPy's p-value is not accurate beyond this.
MOST_SHAPIRO_ROWS = 5000
# Beyond this the limiting distributions of the multivariate tests no longer hold at any practical size.
MOST_JOINT_FEATURES = 100
JOINT_TESTS = ("mardia_skewness", "mardia_kurtosis", "henze_zirkler")
MATERIAL_EFFECT = {
    "shapiro_wilk": 0.01,
    "mardia_skewness": 0.5,
    "mardia_kurtosis": 1.0,
    "henze_zirkler": 0.1,
    "box_m": 0.02,  # two classes whose variances are in the ratio 3 to 2
}
_RANK_TOLERANCE = 1e-12  # on an eigenvalue of the correlations
# With more features HZ is far from lognormal, so it takes few enough rows to be simulated.
_MOST_LOGNORMAL_FEATURES, _MOST_ROWS_SIMULATED = 15, 250


@dataclass(frozen=True)
class Outcome:
    """A test's result on `n_rows` rows, or the reason why it does not apply."""

    name: str
    n_rows: int
    statistic: float | None = None
    p_value: float | None = None
    effect_size: float | None = None
    degrees_of_freedom: int | None = None
    reason: str | None = None

    @property
    def material(self) -> bool:
        return abs(self.effect_size or 0) >= MATERIAL_EFFECT[self.name]


@dataclass(frozen=True)
class Standardized:
    z: Floats  # (n, d), with zeros for a constant column
    mean: Floats  # (d,)
    sd: Floats  # (d,) with divisor n


def standardize(x: Floats) -> Standardized:
    """Safe at any magnitude. A column that varies only in its last bits counts as constant."""
    _, exponents = np.frexp(np.abs(x).max(axis=0))
    z = np.ldexp(x, -exponents, order="F")
    first = z[0].copy()
    z -= first
    shift = z.mean(axis=0)
    z -= shift
    sd = np.sqrt(np.einsum("ij,ij->j", z, z) / len(z))
    sd[np.abs(z).max(axis=0) <= np.finfo(float).eps] = 0
    z /= np.where(sd > 0, sd, np.inf)
    return Standardized(z, np.ldexp(first + shift, exponents), np.ldexp(sd, exponents))


def shapiro_wilk(z: Floats) -> Outcome:
    """Of one standardised column. The effect is 1 - W, about the share of a Q-Q plot that is off its line."""
    from scipy.stats import shapiro

    if len(z) < 3:
        return Outcome("shapiro_wilk", len(z), reason="The test needs at least 3 rows.")
    if np.ptp(z) < 1e-12:
        return Outcome("shapiro_wilk", len(z), reason="The values are constant.")
    w, p_value = map(float, shapiro(z))
    return Outcome("shapiro_wilk", len(z), w, p_value, 1 - w)


def joint_tests(z: Floats, most_paired: int) -> list[Outcome]:
    """Of standardised rows in random order. A test that visits all pairs takes the first `most_paired`."""
    white = _whiten(z)
    if isinstance(white, str):
        return [Outcome(name, len(z), reason=white) for name in JOINT_TESTS]
    n, d = white.shape
    n_paired = most_paired if d <= _MOST_LOGNORMAL_FEATURES else _MOST_ROWS_SIMULATED
    paired = _first(white, n_paired)
    # Skewness is also a sum over d³ moments, which for few features is cheap on all the rows.
    skewed = white if n * d * d <= 10 * most_paired**2 else _first(white, most_paired)
    return [
        Outcome("mardia_skewness", most_paired, reason=skewed)
        if isinstance(skewed, str)
        else mardia_skewness(skewed),
        mardia_kurtosis(white),
        Outcome("henze_zirkler", n_paired, reason=paired)
        if isinstance(paired, str)
        else henze_zirkler(paired),
    ]


def mardia_skewness(white: Floats) -> Outcome:
    """n b₁ / 6 tends to χ². The effect is the typical skewness of a feature."""
    n, d = white.shape
    b1, df = multivariate.skewness(white), d * (d + 1) * (d + 2) // 6
    expected = d * (d + 2) * ((n + 1) * (d + 1) - 6) / ((n + 1) * (n + 3))
    if _is_simulated(n, d):
        p_value = simulated_tail(b1, multivariate.under_normality(n, d)[0])
    else:
        # The moments of a scaled χ², with corrections for finite n that were fitted to simulations.
        variance = 2 * expected**2 / df * (1 - d / n) ** 3 * (1 + 8 * d / n)
        p_value = gamma_tail((b1 - expected) / variance**0.5, (8 / df) ** 0.5 + 20 / n)
    return Outcome("mardia_skewness", n, n * b1 / 6, p_value, (max(b1 - expected, 0) / d) ** 0.5, df)


def mardia_kurtosis(white: Floats) -> Outcome:
    """b₂, standardised by its exact mean and variance (Mardia 1974). The effect is its excess per feature."""
    n, d = white.shape
    if n < 4:
        return Outcome("mardia_kurtosis", n, reason="The test needs at least 4 rows.")
    b2, limit = multivariate.kurtosis(white), d * (d + 2)
    excess = b2 - limit * (n - 1) / (n + 1)
    z = excess / (8 * limit * (n - 3) * (n - d - 1) * (n - d + 1) / ((n + 1) ** 2 * (n + 3) * (n + 5))) ** 0.5
    if _is_simulated(n, d):
        above, below = (
            simulated_tail(sign * b2, sign * multivariate.under_normality(n, d)[1]) for sign in (1, -1)
        )
    else:
        above, below = kurtosis_tails(z, n, d)
    return Outcome("mardia_kurtosis", n, z, min(2 * above, 2 * below, 1), excess / d)


def henze_zirkler(white: Floats) -> Outcome:
    """HZ tends to a lognormal.

    The effect is its distance, less what chance gives, relative to the size of the Gaussian function.
    """
    n, d = white.shape
    b, excess = multivariate.smoothing(n, d), multivariate.distance(white)
    a, w = 1 + 2 * b, (1 + b) * (1 + 3 * b)
    gaussian = a ** (-d / 2)
    mean_excess = -gaussian * (1 + d * b / a + d * (d + 2) * b**2 / (2 * a**2))
    variance = (
        2 * (1 + 4 * b) ** (-d / 2)
        + 2 * a**-d * (1 + 2 * d * b**2 / a**2 + 3 * d * (d + 2) * b**4 / (4 * a**4))
        - 4 * w ** (-d / 2) * (1 + 3 * d * b**2 / (2 * w) + d * (d + 2) * b**4 / (2 * w**2))
    )
    log_variance = np.log1p(variance / (1 + mean_excess) ** 2)
    score = (np.log1p(excess) - np.log1p(mean_excess) + log_variance / 2) / np.sqrt(log_variance)
    effect = np.sqrt(max(excess - mean_excess, 0) / (n * gaussian))
    p_value = (
        simulated_tail(excess, multivariate.under_normality(n, d)[2]) if _is_simulated(n, d) else ndtr(-score)
    )
    return Outcome("henze_zirkler", n, 1 + excess, float(p_value), float(effect))


def box_m(classes: Sequence[Standardized]) -> Outcome:
    """M = Σ (n_k - 1) log(|P| / |S_k|), scaled to χ². The effect is M beyond chance, per row and feature."""
    free = np.array([len(sample.z) - 1 for sample in classes])
    n_rows, n_classes = int(free.sum()) + len(free), len(free)

    def skipped(reason: str) -> Outcome:
        return Outcome("box_m", n_rows, reason=reason)

    if classes[0].z.shape[1] > MOST_JOINT_FEATURES:
        return skipped(_TOO_WIDE)
    widest = np.max([sample.sd for sample in classes], axis=0)
    scales = [sample.sd / np.where(widest > 0, widest, 1) for sample in classes]
    scatters = np.stack([c.z.T @ c.z * np.outer(s, s) for c, s in zip(classes, scales, strict=True)])
    whitener = _whitener(scatters.sum(axis=0) / max(free.sum(), 1))
    d = whitener.shape[1]
    if d == 0:
        return skipped("Every feature is constant within each class.")
    if free.min() < d:
        return skipped(f"The test needs at least {d + 1} rows in every class.")
    ratios = np.linalg.eigvalsh(whitener.T @ scatters @ whitener) / free[:, None]
    if (ratios[:, 0] <= _RANK_TOLERANCE * ratios[:, -1]).any():
        return skipped("The covariances differ: one class is constant in a direction in which others vary.")
    m = max(-float(free @ np.log(ratios).sum(axis=1)), 0)
    sizes = float((1 / free).sum() - 1 / free.sum())
    statistic = m * (1 - sizes * (2 * d * d + 3 * d - 1) / (6 * (d + 1) * (n_classes - 1)))
    df = (n_classes - 1) * d * (d + 1) // 2
    mean, variance, third = box_cumulants(free, d)
    p_value = gamma_tail((m - mean) / variance**0.5, third / variance**1.5)
    return Outcome("box_m", n_rows, statistic, p_value, max(m - mean, 0) / float(free.sum() * d), df)


def holm(p_values: Floats) -> Floats:
    """P-values that allow for how many tests were made, however those depend on each other."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


_TOO_WIDE = f"The test takes at most {MOST_JOINT_FEATURES} features. Name fewer in data.features."


def _is_simulated(n: int, d: int) -> bool:
    """Whether the p-values of this shape come from simulation, as the formulas would be too far off."""
    return n < 2 * d + 40 or (d > _MOST_LOGNORMAL_FEATURES and n <= _MOST_ROWS_SIMULATED)


def _first(white: Floats, n_rows: int) -> Floats | str:
    return white if len(white) <= n_rows else _whiten(standardize(white[:n_rows]).z)


def _whiten(z: Floats) -> Floats | str:
    """Rows with identity covariance in the directions in which they vary, or why they cannot be tested."""
    if z.shape[1] > MOST_JOINT_FEATURES:
        return _TOO_WIDE
    whitener = _whitener(z.T @ z / len(z))
    d = whitener.shape[1]
    if len(z) < d + 2:
        return f"The test needs at least {z.shape[1] + 2} rows."
    return z @ whitener if d else "Every feature is constant."


def _whitener(covariance: Floats) -> Floats:
    """(d, rank) W with Wᵀ S W = I."""
    variances, axes = np.linalg.eigh(covariance)
    kept = variances > _RANK_TOLERANCE * variances[-1]
    return np.asarray(axes[:, kept] / np.sqrt(variances[kept]))
