"""Models that are hard to draw: the columns, the spec, and some text that the picture must have."""

import numpy as np

from tests.plots.studio import blobs, changed, wave

LABELS = ["$x$", "<b>", "_a", "猫", "a\x01b", "very " * 199 + "long", "e" + "\u0301" * 90, "]]>--&"]


def _dates(unit):
    return lambda x: np.datetime64("2024-03-01", "us") + (x * np.timedelta64(1, unit).astype("m8[us]"))


def _renamed(columns, *names):
    return dict(zip(names, columns.values(), strict=True))


_MANY = [f"class {k}" for k in range(1000)]
_CUBIC = {"order": 3}
_FULL = {"covariance": "full"}

MODELS = {
    "dates": (changed(wave(), x1=lambda x: _dates("D")(x * 100)), _CUBIC, "Jul"),
    "dates within a second": (changed(wave(), x1=_dates("ms")), _CUBIC, "days since 1970"),
    "dates among features": (changed(wave(3), x1=_dates("h"), x2=lambda x: x > 2), {"order": 2}, "true"),
    "dated classes": (changed(blobs(1), x1=lambda x: _dates("D")(x * 30)), {}, "changes at 2024-0"),
    "huge curve": (changed(wave(), x1=lambda x: x * 1e149, y=lambda y: y * 1e140), _CUBIC, "(×10¹⁴⁷)"),
    "tiny curve": (changed(wave(), x1=lambda x: x * 1e-300, y=lambda y: y * 1e-100), _CUBIC, "(×10⁻³⁰⁰)"),
    "offset curve": (
        changed(wave(), x1=lambda x: x + 1.7e9, y=lambda y: y - 1e12),
        _CUBIC,
        "x1 − 1,700,000,000",
    ),
    "constant target": (changed(wave(), y=lambda y: y * 0 + 0.5), {"order": 1}, "y against x1"),
    "only a constant feature": (changed(wave(), x1=lambda x: x * 0 + 7), {"order": 0}, "y against x1"),
    "a constant feature": (changed(wave(2), x1=lambda x: x * 0 + 7), {"order": 1}, "y against x2"),
    "no rows to spare": (wave(n_rows=12), {"order": 11}, "order 11"),
    "through the origin": (wave(2), {"order": 2, "intercept": False, "ridge": 0.1}, "each feature"),
    "many features": (wave(40, 3000), {"order": 1}, "These 4 of 40 features"),
    "odd column names": (_renamed(wave(2), "$a$ <i>", "身長" * 100, "_y " * 100 + "z"), _CUBIC, "$a$ <i>"),
    "odd labels on a line": (blobs(1, LABELS, gap=9), {}, "$x$"),
    "odd labels in a plane": (_renamed(blobs(2, LABELS, gap=5), "$", "рост", "種" * 99), _FULL, "рост"),
    "huge line": (changed(blobs(1), x1=lambda x: x * 1e99), _FULL, "(×10⁹⁹)"),
    "tiny line": (changed(blobs(1), x1=lambda x: x * 1e-99), _FULL, "(×10⁻⁹⁹)"),
    "mixed plane": (
        changed(blobs(2), x1=lambda x: x * 1e99, x2=lambda x: x + 1e12),
        _FULL,
        "x2 − 1,000,000,000,000",
    ),
    "repeated feature": (changed(blobs(2), x2=lambda _: 2 * blobs(2)["x1"]), _FULL, "Decision regions"),
    "one of two constant": (changed(blobs(2), x1=lambda x: x * 0 + 7), {}, "x2"),
    "all constant": (changed(blobs(1), x1=lambda x: x * 0 + 7), {}, "No feature varied"),
    "constant within classes": ({"x": [0.0, 0, 1, 1], "y": [True, True, False, False]}, {}, "changes at 0.5"),
    "spike in a plane": (changed(blobs(2, "ab"), x1=lambda x: np.arange(80.0) // 40), {}, "Decision regions"),
    "far outlier": (
        changed(blobs(2), x1=lambda x: np.append(1e7, x[1:])),
        {"estimator": "robust", **_FULL},
        "out of view: 1.",
    ),
    "same means": (
        {"a": [-1.0, 1, -3, 3], "b": [1.0, -1, -2, 2], "c": [-2.0, 2, 1, -1], "y": list("aabb")},
        {"covariance": "diagonal"},
        "a, standardised",
    ),
    "a prior of zero": (
        blobs(2),
        {"priors": [{"label": label, "probability": p} for label, p in zip("abc", (1, 0, 0), strict=True)]},
        "Decision regions",
    ),
    "a class of no weight": (blobs(3) | {"w": np.repeat([1.0, 0, 1], 40)}, {"tails": 1}, "P(c | row)"),
    "many classes on a line": (blobs(1, _MANY, 3, gap=100), {}, "992 more"),
    "many classes in a plane": (blobs(2, _MANY, 3, gap=20), {}, "992 more"),
    "many classes projected": (blobs(5, _MANY, 3, gap=10), {"covariance": "diagonal"}, "992 more"),
}


def _polynomials(orders, **options):
    return [{"kind": "polynomial", "order": order, **options} for order in orders]


_GRID = np.linspace(0, 1, 12).tolist()

# The plot, the request (with columns for its data), and some text that the picture must have.
STUDIES = {
    "no noise": ("bias_variance", {"truth": {"x": _GRID, "f": _GRID, "noise_sd": 0}}, "Truth"),
    "nothing at all": ("bias_variance", {"truth": {"x": _GRID, "f": [0] * 12, "noise_sd": 0}}, "Truth"),
    "huge truth": ("bias_variance", {"truth": {"noise_sd": 1e100}, "orders": [2]}, "(×10⁹⁹)"),
    "wild orders": ("bias_variance", {"data": wave(n_rows=30), "orders": [*range(20)]}, "Off the scale"),
    "bagged": ("bias_variance", {"orders": [*range(8)], "bagging": 3, "n_datasets": 5}, "best 12 of 16"),
    "dated fits": ("bias_variance", {"data": MODELS["dates"][0], "sample_curves": 0}, "2025"),
    "classifiers": ("bias_variance", {"data": blobs(2), "metric": "error_rate"}, "Bias and noise"),
    "perfect classifiers": ("bias_variance", {"data": blobs(1, gap=99), "n_datasets": 5}, "Brier score"),
    "too few rows": ("learning", {"data": wave(), "specs": _polynomials([1, 9]), "n_rows": [3]}, "no point"),
    "many models": ("learning", {"data": wave(), "specs": _polynomials(range(12))}, "best 6 of 12"),
    "no errors": ("learning", {"data": blobs(1, gap=99), "metric": "error_rate"}, "Error rate"),
    "nothing varies": ("normality", {"data": changed(blobs(1), x1=lambda x: x * 0)}, "Nothing varies"),
    "odd shapes": (
        "normality",
        {
            "data": changed(
                blobs(3, LABELS[:1]), x1=lambda x: x * 1e307, x2=lambda x: x * 1e-320, x3=_dates("D")
            )
        },
        "Class $x$",
    ),
    "two values": ("normality", {"data": {"x": [1.0, 1 + 2**-52, 5, 6], "y": list("aabb")}}, "Class b"),
    "one size": ("estimator", {"n_rows": [2], "trials": 2}, "Sample size"),
    "vast sizes": ("estimator", {"n_rows": [10**12, 2, 2], "variance": 1e-50, "mean": 1e50}, "Unbiased"),
}
