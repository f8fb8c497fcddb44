"""Squared Mahalanobis distances from every class, by the cheapest route that keeps their digits.

Results are class-major, so that whatever runs across classes runs along long rows.
"""

import numpy as np

from parafit.caching import cached_property
from parafit.core.linalg.covariance import Covariance
from parafit.core.rows import runs
from parafit.core.types import Floats

# Expanding (z - μ)² as z² - 2zμ + μ² loses about log10(μ²) digits, and rotating before subtracting half that.
NEAR = 1e5
_NEAR_ROTATED = 1e8


class Distances:
    """For means (K, d), axes (M, d, r) or None, and precisions along them (G, M, r), where M is 1 or K."""

    def __init__(self, means: Floats, axes: Floats | None, precisions: Floats) -> None:
        self._means, self._axes, self._precisions = means, axes, precisions
        self._centre = means.mean(axis=0)
        offsets = means - self._centre
        self._offsets = offsets if axes is None else (offsets[:, None] @ axes)[:, 0]
        self._reach = (precisions * self._offsets**2).sum(axis=2)
        own_axes = axes is not None and len(axes) > 1
        self._route = self._exact_route = Distances._by_differences, means.size
        if own_axes and self._reach.max() <= _NEAR_ROTATED:
            self._route = Distances._by_stacking, means.size
        elif self._reach.max() <= NEAR:
            self._route = Distances._by_expanding, 2 * means.shape[1] + self._reach.size

    def __len__(self) -> int:
        return len(self._precisions)

    def __call__(self, x: Floats, exact: bool = False, out: Floats | None = None) -> Floats:
        """(G, K, n) for rows (n, d). Unless `exact`, a distance of zero may come out a hair below it."""
        route, width = self._exact_route if exact else self._route
        distances = np.empty((*self._reach.shape, len(x))) if out is None else out
        for rows in runs(len(x), width):
            route(self, x[rows], distances[:, :, rows])
        return distances

    def _by_differences(self, x: Floats, out: Floats) -> None:
        z = np.subtract(x.T, self._means[:, :, None], order="C")
        self._weigh(z if self._axes is None else self._axes.mT @ z, out)

    def _by_stacking(self, x: Floats, out: Floats) -> None:
        """One product rotates the rows for every class, and its row of ones subtracts the means."""
        z = np.empty((x.shape[1] + 1, len(x)))
        np.subtract(x.T, self._centre[:, None], out=z[:-1])
        z[-1] = 1
        rotated = (self._stack @ z).reshape(len(self._means), -1, len(x))
        if len(out) == 1:
            np.einsum("krn,krn->kn", rotated, rotated, out=out[0])
        else:
            self._weigh(rotated, out)

    def _by_expanding(self, x: Floats, out: Floats) -> None:
        """One product of the rows' z, z² and 1 serves every class and every set of precisions."""
        rank = self._offsets.shape[1]
        terms = np.empty((2 * rank + 1, len(x)))
        if self._axes is None:
            np.subtract(x.T, self._centre[:, None], out=terms[:rank])
        else:
            np.matmul(self._axes[0].T, (x - self._centre).T, out=terms[:rank])
        np.square(terms[:rank], out=terms[rank:-1])
        terms[-1] = 1
        np.matmul(self._expansion, terms, out=out.reshape(-1, len(x), copy=False))

    def _weigh(self, z: Floats, out: Floats) -> None:
        np.matmul(self._precisions.swapaxes(0, 1), np.square(z, out=z), out=out.swapaxes(0, 1))

    @cached_property
    def _expansion(self) -> Floats:
        slopes = -2 * self._precisions * self._offsets
        factors = [slopes, np.broadcast_to(self._precisions, slopes.shape), self._reach[:, :, None]]
        return np.concatenate(factors, axis=2).reshape(self._reach.size, -1)

    @cached_property
    def _stack(self) -> Floats:
        assert self._axes is not None
        stack = np.concatenate([self._axes.mT, -self._offsets[:, :, None]], axis=2)
        if len(self._precisions) == 1:
            stack *= np.sqrt(self._precisions[0])[:, :, None]
        return stack.reshape(-1, stack.shape[2])


class LinearScores:
    """Under one covariance, -½ the squared distances less what all classes have in common."""

    def __init__(self, means: Floats, covariance: Covariance) -> None:
        self._means, self._covariance = means, covariance
        centre = means.mean(axis=0)
        self._slopes, self._intercepts = self._about(centre)
        self._near = -2 * self._intercepts.min() <= NEAR
        # Centring the rows costs a pass, which only a large offset makes necessary.
        self._centre = centre if (np.abs(self._slopes) @ np.abs(centre)).max() > 1e3 else None
        if self._centre is None:
            self._intercepts = self._intercepts - (self._slopes @ centre)[:, None]

    def __call__(self, x: Floats) -> Floats:
        """(K, n) for rows (n, d)."""
        scores = self._slopes @ (x if self._centre is None else x - self._centre).T
        scores += self._intercepts
        if not self._near:
            # Seen from far off, neighbouring classes blur together. So look again from the nearest mean.
            nearest = scores.argmax(axis=0)
            for k in np.unique(nearest):
                slopes, intercepts = self._about(self._means[k])
                scores[:, nearest == k] = slopes @ (x[nearest == k] - self._means[k]).T + intercepts
        return scores

    def _about(self, origin: Floats) -> tuple[Floats, Floats]:
        offsets = (self._means - origin)[None]
        (whitened,), (slopes,) = self._covariance.whiten(offsets), self._covariance.precision_times(offsets)
        return slopes, -0.5 * (whitened * whitened).sum(axis=1, keepdims=True)
