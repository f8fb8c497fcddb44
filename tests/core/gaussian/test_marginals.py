import numpy as np
import pytest
from scipy.stats import multivariate_normal

from parafit.core.gaussian.density import Density
from parafit.core.linalg.covariance import covariance_of


@pytest.mark.parametrize("n_covariances", [1, 3])
def test_a_row_has_the_density_of_its_own_numbers_however_few_they_are(n_covariances):
    rng, d = np.random.default_rng(0), 12
    scale, means, roots = (
        10 ** rng.uniform(-1, 1, d),
        rng.normal(size=(3, d)),
        rng.normal(size=(n_covariances, d, 20)),
    )
    matrices = roots @ roots.mT * np.outer(scale, scale)
    whitening = np.linalg.inv(np.linalg.cholesky(matrices)).mT
    density = Density(np.arange(d), means, covariance_of(whitening, np.linalg.slogdet(matrices)[1], scale))
    present = rng.permuted(np.arange(d) < np.tile(np.arange(d + 1), 3)[:, None], axis=1).repeat(2, axis=0)
    x = np.where(present, rng.normal(size=present.shape), np.nan)
    expected = [
        [
            multivariate_normal(mean[p], matrix[p][:, p]).logpdf(row[p]) if p.any() else 0
            for row, p in zip(x, present, strict=True)
        ]
        for mean, matrix in zip(means, np.broadcast_to(matrices, (3, d, d)), strict=True)
    ]
    np.testing.assert_allclose(density.log_densities(x, density.measure(x)), expected, rtol=1e-9, atol=1e-9)
