"""What is drawn is what the model answers."""

import numpy as np
import pytest
from scipy import stats

from parafit.server.operations import models
from parafit.server.plots.sheet import render
from tests.api.calls import SET_B
from tests.plots.awkward import MODELS
from tests.plots.studio import blobs, changed, texts, wave

SPECS = [
    {},
    {"covariance": "diagonal", "estimator": "predictive"},
    {"covariance": "full", "tails": 3, "temperature": 2},
    {"covariance": "full", "transform": True},
    {"priors": [{"label": k, "probability": p} for k, p in zip("abc", (0.8, 0.15, 0.05), strict=True)]},
]


def skewed(n_features):
    return changed(blobs(n_features), x1=lambda x: np.exp(x / 3))


def test_a_curve_and_its_intervals_are_the_predictions(studio):
    columns = wave()
    model = studio.fit(columns, order=4, ridge=0.001)
    plot = studio.plot(model)
    (curve,) = plot.curves
    expected = studio.predict(model, curve.x[:, None], mean_interval=True)
    assert (curve.x[0], curve.x[-1]) == (columns["x1"].min(), columns["x1"].max())
    np.testing.assert_allclose(curve.y, expected["predictions"])
    np.testing.assert_allclose(curve.new_row, [expected["lower"], expected["upper"]])
    np.testing.assert_allclose(curve.mean, [expected["mean_lower"], expected["mean_upper"]])
    np.testing.assert_array_equal(curve.points, [columns["x1"], columns["y"]])
    fitted = studio.predict(model, columns["x1"][:, None])["predictions"]
    np.testing.assert_allclose(plot.residuals, [columns["x1"], columns["y"] - fitted])


def test_several_features_are_drawn_by_their_effect_with_the_others_at_their_means(studio):
    columns = wave(7, 400)
    model = studio.fit(columns, order=1)
    plot = studio.plot(model)
    assert [curve.feature.name for curve in plot.curves] == ["x7", "x6", "x5", "x4"]
    x = np.tile([columns[name].mean() for name in model.features], (len(plot.curves[0].x), 1))
    x[:, 6] = plot.curves[0].x
    np.testing.assert_allclose(plot.curves[0].y, studio.predict(model, x)["predictions"])
    on_curve = np.interp(columns["x7"], plot.curves[0].x, plot.curves[0].y)
    np.testing.assert_allclose(plot.curves[0].points[1] - on_curve, plot.residuals[1], atol=1e-9)


def test_the_threshold_between_equal_spreads_is_the_textbook_one(studio):
    priors = [{"label": "a", "probability": 0.9}, {"label": "b", "probability": 0.1}]
    plot = studio.plot(studio.fit_request(spec={"kind": "gaussian", "priors": priors}, data=SET_B))
    assert plot.thresholds == pytest.approx([4.5 + np.log(9) * (10 / 6) / 5], rel=1e-12)
    np.testing.assert_allclose(plot.densities[0], 0.9 * stats.norm.pdf(plot.x, 2, np.sqrt(10 / 6)))


@pytest.mark.parametrize("spec", SPECS)
def test_a_line_shows_the_posteriors_and_where_the_prediction_changes(studio, spec):
    model = studio.fit(skewed(1), **spec)
    plot = studio.plot(model)
    np.testing.assert_allclose(plot.posteriors.T, studio.predict(model, plot.x[:, None])["posteriors"])
    left, right = (studio.predict(model, plot.thresholds[:, None] + step) for step in (-1e-9, 1e-9))
    assert len(plot.thresholds) >= 2
    assert (np.array(left["predictions"]) != right["predictions"]).all()
    # These are densities of the user's feature, so each holds nearly all of its class's prior.
    np.testing.assert_allclose(np.trapezoid(plot.densities, plot.x), model.parameters.priors, rtol=0.15)


@pytest.mark.parametrize("spec", SPECS)
def test_a_plane_shows_the_predictions_and_ellipses_at_a_distance_of_two(studio, spec):
    model = studio.fit(skewed(2), **spec)
    plot = studio.plot(model)
    places = np.stack(np.meshgrid(*plot.grid), axis=-1).reshape(-1, 2)
    predictions = np.array(studio.predict(model, places)["predictions"])
    for k, label in enumerate("abc"):
        np.testing.assert_array_equal(plot.margins[k].ravel() > 0, predictions == label)
        rim = plot.ellipses[k].T[np.isfinite(plot.ellipses[k]).all(axis=0)]
        distances = studio.predict(model, [plot.centres[:, k], *rim], include=["mahalanobis"])["mahalanobis"]
        assert len(rim) > 60
        np.testing.assert_allclose(np.array(distances)[:, k], [0] + [2] * len(rim), atol=1e-6)


@pytest.mark.parametrize("transform", [False, True])
def test_a_projection_puts_rows_centres_and_ellipses_in_the_same_coordinates(studio, transform):
    columns = skewed(5)
    model = studio.fit(columns, covariance="full", transform=transform)
    plot = studio.plot(model)
    for k in range(3):
        own = plot.points.x[:, plot.points.classes == k]
        np.testing.assert_allclose(own.mean(axis=1), plot.centres[:, k])
        rim = plot.ellipses[k] - plot.centres[:, k, None]
        np.testing.assert_allclose((rim * np.linalg.solve(np.cov(own, bias=True), rim)).sum(axis=0), 4)
    x = np.transpose([columns[name] for name in model.features])
    wrong = np.array(studio.predict(model, x)["predictions"]) != columns["kind"]
    np.testing.assert_array_equal(plot.points.wrong, wrong)


def test_a_projection_is_the_one_that_the_model_publishes(studio):
    columns = {name: values[15:] for name, values in blobs(4).items()}
    model = studio.fit(columns, covariance="diagonal")
    published = models.read(studio.context, model.id, ["projection"]).parameters.projection
    x = np.transpose([columns[name] for name in model.features])
    np.testing.assert_allclose(studio.plot(model).points.x, published.directions @ (x - published.center).T)


def test_a_sample_keeps_a_rare_class(studio):
    rng = np.random.default_rng(0)
    plot = studio.plot(studio.fit({"x": rng.normal(size=30_000), "y": ["common"] * 29_995 + ["rare"] * 5}))
    n_common, n_rare = np.bincount(plot.points.classes)
    assert n_rare == 5
    assert 1800 < n_common < 2200


@pytest.mark.parametrize(("columns", "spec"), [(wave(2), {"order": 2}), (blobs(3, "ab"), {}), (blobs(2), {})])
def test_a_plot_outlives_its_data_set(studio, columns, spec):
    model = studio.fit(columns, **spec)
    before = render(studio.plot(model), "svg")
    studio.context.store.delete_dataset(model.dataset_id)
    assert "data set is gone" in " ".join(texts(studio.plot(model)))
    assert render(studio.plot(model), "svg").count(b"<use") < before.count(b"<use") - 60


def test_a_model_made_without_data_is_drawn(studio):
    given = {"classes": [1, 2], "means": [[0], [0]], "covariances": [[[1]], [[4]]]}
    plot = studio.plot(studio.fit_request(spec={"kind": "gaussian"}, given=given))
    assert plot.thresholds == pytest.approx(np.sqrt(8 / 3 * np.log(2)) * np.array([-1, 1]))
    assert "The prediction changes at −1.36, 1.36." in " ".join(texts(plot))


@pytest.mark.parametrize("case", MODELS)
def test_awkward_models_are_drawn(studio, case, caplog):
    columns, spec, expected = MODELS[case]
    assert expected in " ".join(texts(studio.plot(studio.fit(columns, **spec))))
    assert not caplog.records
