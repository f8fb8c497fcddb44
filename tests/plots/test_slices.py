"""Models with more than means and covariances are drawn by what they answer."""

import numpy as np
import pyarrow as pa
import pytest

from tests.plots.studio import blobs, texts, wave

TOWNS = ["<b>$x$", "Lima", "very " * 100 + "long"]
TRAITS = [
    {},
    {"covariance": "diagonal"},
    {"components": 2},
    {"order": 2},
    {"ranks": True},
    {"max_features": 3},
    {"covariance": "full", "transform": True, "tails": 4},
]


def table(classifies, n_rows=300):
    """A number with gaps, a category and two weaker numbers."""
    rng = np.random.default_rng(0)
    x, town = rng.normal(size=(n_rows, 3)), rng.integers(0, 3, n_rows)
    y = 2 * x[:, 0] + 1.5 * town + x[:, 1] + rng.normal(size=n_rows)
    return {
        "size": pa.array(x[:, 0], mask=rng.random(n_rows) < 0.1),
        "town": np.array(TOWNS)[town],
        "age": x[:, 1],
        "noise": x[:, 2],
        "y": np.where(y > 1.5, "high", "low") if classifies else np.exp(y / 4),
    }


def answers_along(studio, model, name, values, **options):
    """With the other numbers at their means, and a level that no row had."""
    typical = {column.name: "?!" if column.levels else column.mean for column in model.columns}
    rows = [list((typical | {name: value}).values()) for value in values]
    return studio.predict(model, np.array(rows, object), **options)


def fitted(studio, columns, trait):
    kind = "gaussian" if columns["y"].dtype.kind == "U" else "polynomial"
    spec = {"kind": kind, "missing": "fill"}
    if trait == "average":
        members = [{"weight": 0.5, "spec": spec | {"order": order}} for order in (1, 2)]
        return studio.fit_request(spec={"kind": "average", "members": members}, data=studio.data(columns))
    return studio.fit_request(spec=spec | trait, data=studio.data(columns))


@pytest.mark.parametrize("trait", [*TRAITS, "average"])
def test_posteriors_along_numbers_levels_and_gaps_are_the_predictions(studio, trait):
    columns = table(classifies=True)
    model = fitted(studio, columns, trait)
    plot = studio.plot(model)
    panels = {panel.feature.name: panel for panel in plot.panels}
    size, town = panels["size"], panels["town"]
    assert (list(panels)[-1], town.feature.levels, town.missing) == ("noise", tuple(TOWNS), None)
    expected = answers_along(studio, model, "size", [*size.x.tolist(), None])["posteriors"]
    np.testing.assert_allclose([*size.values.T, size.missing], expected, atol=1e-12)
    np.testing.assert_allclose(town.values.T, answers_along(studio, model, "town", TOWNS)["posteriors"])
    assert len(plot.points.classes) == 300


@pytest.mark.parametrize(
    "trait",
    [
        {"order": 1},
        {"order": 2, "target_transform": "log"},
        {"order": 3, "ranks": True, "noise": "varying"},
        "average",
    ],
)
def test_curves_along_numbers_levels_and_gaps_are_the_predictions(studio, trait):
    model = fitted(studio, table(classifies=False), trait)
    plot = studio.plot(model)
    size, town, *_ = plot.curves
    expected = answers_along(studio, model, "town", TOWNS)
    np.testing.assert_allclose(
        [town.y, *town.new_row], [expected[f] for f in ("predictions", "lower", "upper")]
    )
    # An unseen town predicts as the average one does, but its interval also holds the doubt of which it is.
    unseen = answers_along(studio, model, "size", size.x.tolist())
    np.testing.assert_allclose(size.y, unseen["predictions"])
    assert (
        np.diff([unseen["lower"], size.new_row[0], size.y, size.new_row[1], unseen["upper"]], axis=0) > 0
    ).all()
    assert [size.missing] == pytest.approx(answers_along(studio, model, "size", [None])["predictions"])
    assert {"<b>$x$", "Lima", "Where it is missing"} <= set(texts(plot))


def test_rows_lie_in_a_band_as_often_as_in_their_own_intervals(studio):
    plot = studio.plot(fitted(studio, table(False, 1500), {"order": 1, "target_transform": "log"}))
    (age,) = (curve for curve in plot.curves if curve.feature.name == "age")
    lower, upper = (np.interp(age.points[0], age.x, end) for end in age.new_row)
    assert 0.935 < np.mean((lower < age.points[1]) & (age.points[1] < upper)) < 0.965


@pytest.mark.parametrize("trait", [{"components": 2, "covariance": "full"}, {"order": 2, "ridge": 1e-6}])
def test_features_that_only_matter_together_get_the_plane(studio, trait):
    x = np.random.default_rng(0).normal(size=(1000, 4))
    columns = {f"x{j}": x[:, j] for j in range(4)} | {"y": np.where(x[:, 1] * x[:, 3] > 0, "a", "b")}
    model = fitted(studio, columns, trait)
    plot = studio.plot(model)
    assert [axis.name for axis in plot.axes] == ["x1", "x3"]
    rows = np.tile(x.mean(axis=0), (plot.margins[0].size, 1))
    rows[:, [1, 3]] = np.stack(np.meshgrid(*plot.grid), axis=-1).reshape(-1, 2)
    predictions = np.array(studio.predict(model, rows)["predictions"])
    np.testing.assert_array_equal(plot.margins[0].ravel() > 0, predictions == "a")
    assert not len(plot.ellipses)
    assert "These 2 of 4 features move it most." in " ".join(texts(plot))


def test_only_the_commonest_levels_are_drawn_in_the_order_of_their_numbers(studio):
    codes = np.repeat(np.arange(13), np.arange(2, 15))
    plot = studio.plot(
        studio.fit({"code": codes.astype(str), "y": codes + np.sin(np.arange(len(codes)))}, order=1)
    )
    (curve,) = plot.curves
    assert curve.feature.levels == tuple(map(str, range(5, 13)))
    np.testing.assert_allclose(curve.y, range(5, 13), atol=0.4)
    np.testing.assert_array_equal(curve.points[0], np.where(codes < 5, np.nan, codes - 5))
    assert "code (8 of 13)" in texts(plot)


_KINDS = blobs(1, "ab")["kind"]
_GAPS = pa.array([1.0, None] * 40)
AWKWARD = {
    "categories alone": ({"town": TOWNS[:2] * 40, "y": _KINDS}, {}, "Lima"),
    "one level": ({"town": ["Lima"] * 80, "y": _KINDS}, {}, "Lima"),
    "only gaps vary": ({"x": _GAPS, "y": _KINDS}, {"missing": "fill"}, "Where it is missing"),
    "a curve of gaps": (
        {"x": _GAPS, "y": wave(1, 80)["y"]},
        {"order": 1, "missing": "fill"},
        "Where it is missing",
    ),
    "a mixture on a line": (blobs(1), {"components": 2}, "Posteriors of kind"),
    "many mixtures": (blobs(2, [f"c{k}" for k in range(20)], 10), {"components": 2}, "12 more"),
    "wide": (blobs(1500, "ab", 10), {"covariance": "diagonal"}, "of 1,500 features"),
    "projected": (blobs(30), {"projection": 3}, "of 30 features"),
    "a projected curve": (wave(9), {"order": 2, "projection": 2}, "of 9 features"),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_models_are_drawn_with_their_rows_and_without(studio, case, caplog):
    columns, spec, expected = AWKWARD[case]
    model = studio.fit(columns, **spec)
    assert expected in " ".join(texts(studio.plot(model)))
    studio.context.store.delete_dataset(model.dataset_id)
    assert expected in " ".join(texts(studio.plot(model)))
    assert not caplog.records
