"""A classifier's parameters as a reply, in the user's own features and units."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from parafit.core.gaussian.boundaries import decision_regions, fisher_projection, pairwise_boundaries
from parafit.core.gaussian.model import Model
from parafit.core.types import Floats
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.parallel import while_wanted
from parafit.schemas.gaussian import Boundary, GaussianParameters, PowerTransform, Projection, Region


@np.errstate(all="ignore")
def describe(model: Model, expand: Sequence[str], limits: Limits) -> GaussianParameters:
    density, transform, n_classes = model.density, model.transform, len(model.classes)
    means = np.zeros((n_classes, len(model.features))) + (0 if model.summary is None else model.summary.low)
    means[:, density.columns] = density.means
    reply = GaussianParameters(
        kind="gaussian", classes=list(model.classes), priors=model.priors.tolist(), means=means.tolist()
    )
    if model.shrinkages is not None:
        reply.shrinkage = np.broadcast_to(model.shrinkages, n_classes).tolist()
    if density.degrees is not None:
        reply.degrees_of_freedom = density.degrees[:, 0].tolist()
    if transform is not None:
        reply.transform = PowerTransform(
            centers=transform.centres.tolist(),
            scales=transform.scales.tolist(),
            powers=transform.powers.tolist(),
        )
    try:
        if "covariances" in expand:
            limits.check("reply_cells", means.size * means.shape[1], "Numbers in the covariances")
            reply.covariances = _Reduced(model, limits).covariances_in_full()
        if "boundaries" in expand:
            reply.boundaries, reply.regions = _Reduced(model, limits).boundaries()
        if "projection" in expand:
            reply.projection = _Reduced(model, limits).projection(model.priors @ means)
    except np.linalg.LinAlgError:
        raise _beyond_precision() from None
    return reply


class _Reduced:
    """The model in the r coordinates x @ `into`, where every covariance is positive definite."""

    def __init__(self, model: Model, limits: Limits) -> None:
        density = model.density
        # Even a diagonal model takes whole matrices here.
        limits.check("summary_cells", len(model.features) ** 2, "Numbers in a covariance", "Expand nothing.")
        self._model, self._limits, basis = model, limits, density.basis
        self._into, self._back = np.zeros((2, len(model.features), density.rank))
        self._into[density.columns] = basis / density.scale[:, None]
        self._back[density.columns] = basis * density.scale[:, None]
        self._means = density.means @ self._into[density.columns]

    def covariances_in_full(self) -> list[list[list[float]]]:
        matrices = self._back @ self._model.density.reduced()[1] @ self._back.T
        matrices = _finite((matrices + matrices.mT) / 2)
        return list(matrices.tolist() * (len(self._means) // len(matrices)))

    def boundaries(self) -> tuple[list[Boundary], list[Region] | None]:
        model, (d, rank) = self._model, self._into.shape
        if model.density.degrees is not None or model.transform is not None or not rank:
            raise InvalidInputError(
                "option_not_applicable",
                "Boundaries are linear or quadratic only for Gaussians, with no tails or transform, "
                "in features that vary. Leave them out of expand.",
            )
        n_classes, temperature = len(self._means), model.spec.temperature
        shared = len(model.density.whitening) == 1
        cells = n_classes * (n_classes - 1) // 2 * (d + 20 + (0 if shared else d * d))
        self._limits.check("reply_cells", cells, "Numbers in the boundaries")
        _, covariances = model.density.reduced()
        # Dividing the log likelihoods by the temperature is multiplying the log priors by it.
        odds = (model.priors / model.priors.max()) ** temperature
        priors = np.where(model.priors > 0, np.maximum(odds, np.finfo(float).tiny), 0)
        found = pairwise_boundaries(self._means, covariances[0] if shared else covariances, priors)
        linear = _finite(found.linear @ self._into.T / temperature)
        constant = _finite(found.constant / temperature)
        quadratic = None if found.quadratic is None else _finite(self._into @ found.quadratic @ self._into.T)
        variances = np.broadcast_to(covariances[:, 0, 0], n_classes)

        def cut(among: Sequence[int]) -> tuple[list[float], list[int]]:
            """The thresholds between these classes, and the winner in each piece of the line."""
            pieces = decision_regions(self._means[among, 0], variances[among], priors[among])
            return (pieces.thresholds * self._back[0, 0]).tolist(), [among[k] for k in pieces.winners]

        boundaries = [
            Boundary(
                first=model.classes[pair[0]],
                second=model.classes[pair[1]],
                quadratic=None if quadratic is None else (quadratic[at] / temperature).tolist(),
                linear=linear[at].tolist(),
                constant=constant[at],
                thresholds=cut(pair)[0] if d == 1 else None,
            )
            for at, pair in enumerate(while_wanted(found.pairs.tolist()))
        ]
        if d > 1:
            return boundaries, None
        thresholds, winners = cut(list(range(n_classes)))
        return boundaries, [
            Region(label=model.classes[k], lower=lower, upper=upper)
            for k, (lower, upper) in zip(winners, pairwise([None, *thresholds, None]), strict=True)
        ]

    def projection(self, centre: Floats) -> Projection:
        if not self._into.shape[1]:
            return Projection(center=centre.tolist(), directions=[], explained=[])
        priors = self._model.priors
        shares = priors if self._model.summary is None else self._model.summary.weights
        density = self._model.density
        _, (within,) = density.reduced(shares / shares.sum() if len(density.whitening) > 1 else None)
        found = fisher_projection(self._means, within, priors)
        directions = _finite(self._into @ found.directions).T
        return Projection(
            center=centre.tolist(), directions=directions.tolist(), explained=found.explained.tolist()
        )


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise _beyond_precision()
    return values


def _beyond_precision() -> InvalidInputError:
    return InvalidInputError(
        "extreme_values",
        "Double precision cannot hold these parameters. Rescale the features or set standardize.",
    )
