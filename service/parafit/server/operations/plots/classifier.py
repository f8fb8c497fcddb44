"""A classifier's answers on a line or a plane of its features, or its classes in Fisher's projection."""

from collections.abc import Iterator

import numpy as np

from parafit.core.arrays import Arrays
from parafit.core.gaussian.density import log_density
from parafit.core.rows import runs
from parafit.core.types import Bools, Floats, Ints
from parafit.limits import Limits
from parafit.modelling.families.gaussian import Gaussian
from parafit.modelling.families.gaussian_parameters import describe
from parafit.schemas.predictions import PredictOptions
from parafit.server.operations.plots import geometry
from parafit.server.operations.plots.subject import Subject
from parafit.server.operations.studies.specs import model_name
from parafit.server.plots.class_line import LinePlot
from parafit.server.plots.class_plane import PlanePlot
from parafit.server.plots.classes import MOST_CLASSES, Classes, Points, label_text
from parafit.server.plots.scales import Variable

_STYLED_AMONG_MANY = 8
_LINE_REACH, _PLANE_REACH = 3.3, 2.2  # standard deviations of each class that are in view
_MOST_THRESHOLDS = 2 * MOST_CLASSES
_ELLIPSES = f"Ellipses lie {geometry.ELLIPSE_RADIUS:g} standard deviations from each centre."


@np.errstate(all="ignore")
def classifier_plot(subject: Subject, fitted: Gaussian, limits: Limits) -> LinePlot | PlanePlot:
    view = _View(subject, fitted)
    n_varying = len(fitted.model.density.columns)
    return view.line() if n_varying <= 1 else view.plane() if n_varying == 2 else view.projection(limits)


class _View:
    def __init__(self, subject: Subject, fitted: Gaussian) -> None:
        self.subject, self.fitted, self.model = subject, fitted, fitted.model
        self.density = fitted.model.density
        self.columns = self.density.columns if len(self.density.columns) else np.array([0])
        self.score = fitted.scorer(PredictOptions(include=["log_posteriors", "discriminants"]))
        n_classes = len(fitted.classes)
        n_styled = n_classes if n_classes <= MOST_CLASSES else _STYLED_AMONG_MANY
        # Among equally likely classes, those taken are spread through the list.
        spread = np.arange(n_classes) % -(-n_classes // n_styled)
        ranked = np.lexsort((spread, -self.model.priors.round(9)))
        self.styled, self.others = np.sort(ranked[:n_styled]), ranked[n_styled:]
        self.classes = Classes([label_text(fitted.classes[k]) for k in self.styled], len(self.others))

    def line(self) -> LinePlot:
        feature, varies = self.subject.features[self.columns[0]], bool(self.density.rank)
        if varies:
            deviations = geometry.deviations_of(geometry.covariances_along(self.density, np.eye(1)))
            ends = geometry.widened(geometry.feature_window(self.model, deviations, _LINE_REACH), 0.02)
            (x,) = self._grid(ends, 500, deviations, np.linspace(-4, 4, 41))
        else:
            assert self.model.summary is not None
            value = self.model.summary.low[0]
            x = value + np.linspace(-1, 1, 3) * max(abs(value) / 10, 1)
        found = self._joined(x[:, None])
        winners = found["predictions"]
        changes = np.flatnonzero(np.diff(winners))
        changes = changes if len(changes) <= _MOST_THRESHOLDS else changes[:0]

        def unchanged(at: Floats) -> Bools:
            return np.asarray(self._joined(at[:, None])["predictions"] == winners[changes])

        points = self._points(self.subject.sample.x[:, self.columns])
        return LinePlot(
            f"Classes of {self.subject.target}",
            self._caption(points, [x], "No feature varied, so the posteriors are the priors." * (not varies)),
            feature,
            self.classes,
            self._by_style(self.model.priors[None])[:, 0],
            x,
            self._by_style(np.exp(found["log_likelihoods"]) * self.model.priors) if varies else None,
            self._by_style(found["posteriors"]),
            geometry.bisect(unchanged, x[changes], x[changes + 1]) if len(changes) else np.empty(0),
            points,
        )

    def plane(self) -> PlanePlot:
        model, means = self.model, self.density.means
        covariances = geometry.covariances_along(self.density, np.eye(2))
        deviations = geometry.deviations_of(covariances)
        corners = geometry.widened(geometry.feature_window(model, deviations, _PLANE_REACH))
        x, y = self._grid(corners, 80 if len(means) > 100 else 160, deviations, np.array([-2, 0, 2]))
        places = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        margins = np.concatenate([self._margins(found) for found in self._answers(places)])
        points = self._points(self.subject.sample.x[:, self.columns])
        first, second = (self.subject.features[j] for j in self.columns)
        return PlanePlot(
            f"Decision regions for {self.subject.target}",
            self._caption(points, [x, y], _ELLIPSES),
            (first, second),
            self.classes,
            (x, y),
            margins.T.reshape(-1, len(y), len(x)),
            geometry.untransformed(model, means[[*self.styled, *self.others]]).T,
            geometry.untransformed(model, geometry.ellipses(means[self.styled], covariances[self.styled])).mT,
            points,
        )

    def projection(self, limits: Limits) -> LinePlot | PlanePlot:
        centre, directions, axes, remark = self._discriminants(limits)
        means = (self.density.means - centre) @ directions
        covariances = geometry.covariances_along(self.density, directions)
        deviations = geometry.deviations_of(covariances)
        points = self._points(
            (self.model.design(self.subject.sample.x)[:, self.columns] - centre) @ directions
        )
        title = f"Classes of {self.subject.target}, projected"
        if len(axes) == 2:
            x, y = geometry.widened(geometry.window(means, deviations, _PLANE_REACH, points.x.T)).T
            return PlanePlot(
                title,
                self._caption(points, [x, y], remark, _ELLIPSES),
                (axes[0], axes[1]),
                self.classes,
                (x, y),
                None,
                means[[*self.styled, *self.others]].T,
                geometry.ellipses(means[self.styled], covariances[self.styled]).mT,
                points,
            )
        (ends,) = geometry.window(means, deviations, _LINE_REACH, points.x.T).T
        near = means[self.styled] + deviations[self.styled] * np.linspace(-4, 4, 41)
        x = np.union1d(np.linspace(ends[0], ends[1], 500), np.clip(near, ends[0], ends[1]))
        logs = log_density(((x - means) / deviations) ** 2, 2 * np.log(deviations), 1, self.density.degrees)
        return LinePlot(
            title,
            self._caption(points, [x], remark),
            axes[0],
            self.classes,
            self._by_style(self.model.priors[None])[:, 0],
            x,
            self._by_style(np.exp(logs.T) * self.model.priors),
            None,
            np.empty(0),
            points,
        )

    def _discriminants(self, limits: Limits) -> tuple[Floats, Floats, list[Variable], str]:
        """A centre (d,), one or two directions (d, q), their names, and what they are."""
        columns, density = self.columns, self.density
        found = describe(self.model, ["projection"], limits).projection
        if found is None or not found.directions:
            axes = [Variable(f"{self.subject.features[j].name}, standardised") for j in columns[:2]]
            remark = "There is no discriminant direction, so the first two features are shown."
            return density.means[0], np.eye(len(columns), 2) / density.covariance.scale[:2], axes, remark
        directions = np.array(found.directions[:2]).T[columns]
        axes = [
            Variable(f"Discriminant {at} ({share:.1%} of the separation)" if share < 1 else "Discriminant")
            for at, share in enumerate(found.explained[:2], 1)
        ]
        remark = f"Its {len(columns):,} features are projected to where the classes differ most."
        return np.array(found.center)[columns], directions, axes, remark

    def _grid(self, corners: Floats, size: int, deviations: Floats, steps: Floats) -> list[Floats]:
        """Even places on each axis, and more round each class, so that a narrow one is not stepped over."""
        near = self.density.means[self.styled] + steps[:, None, None] * deviations[self.styled]
        near = geometry.untransformed(self.model, near).reshape(-1, corners.shape[1])
        return [
            np.union1d(np.linspace(low, high, size), extra[(low < extra) & (extra < high)])
            for (low, high), extra in zip(corners.T, near.T, strict=True)
        ]

    def _answers(self, places: Floats) -> Iterator[Arrays]:
        """The scorer's outputs, in blocks, at values of the features that vary. It ignores the rest."""
        n_features = len(self.subject.features)
        for rows in runs(len(places), n_features + len(self.fitted.classes)):
            x = np.zeros((len(places[rows]), n_features))
            x[:, self.columns] = places[rows]
            yield self.score(x, None).outputs

    def _joined(self, places: Floats) -> Arrays:
        blocks = list(self._answers(places))
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _margins(self, found: Arrays) -> Floats:
        """(n, S) log odds against the best rival. Even in a tie, only the winner's is positive."""
        logs = np.maximum(found["log_posteriors"], -1e100)
        second, best = np.partition(logs, -2, axis=1)[:, -2:].T[:, :, None]
        own, wins = logs[:, self.styled], found["predictions"][:, None] == self.styled
        return np.asarray(np.where(wins, np.maximum(own - second, 1e-9), np.minimum(own - best, -1e-9)))

    def _by_style(self, values: Floats) -> Floats:
        """From (n, K), a row for each styled class, and then the highest of the others."""
        highest = [values[:, self.others].max(axis=1)] if len(self.others) else []
        return np.array([*values.T[self.styled], *highest])

    def _points(self, places: Floats) -> Points:
        sample = self.subject.sample
        if not len(sample):
            return Points(places.T, sample.y, np.empty(0, bool), np.empty(0))
        found = self.score(sample.x, None).outputs
        styles: Ints = np.full(len(self.fitted.classes), len(self.styled))
        styles[self.styled] = np.arange(len(self.styled))
        wrong = found["predictions"] != sample.y
        return Points(places.T, styles[sample.y], wrong, found["posteriors"][:, self.styled[-1]])

    def _caption(self, points: Points, grid: list[Floats], *remarks: str) -> list[str]:
        inside = [(axis[0] <= at) & (at <= axis[-1]) for axis, at in zip(grid, points.x, strict=True)]
        n_beyond = np.count_nonzero(~np.all(inside, axis=0))
        return [
            f"Model: {model_name(self.fitted.spec)}.",
            *remarks,
            f"The {len(self.styled)} likeliest classes are in colour." * bool(len(self.others)),
            self.subject.remark,
            f"Rows out of view: {n_beyond:,}." * bool(n_beyond),
        ]
