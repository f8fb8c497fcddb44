import numpy as np
import pytest

from parafit.core.gaussian.estimation import from_parameters
from parafit.core.gaussian.spec import Spec
from parafit.core.posteriors import Decision, posteriors


@pytest.mark.parametrize("n_classes", [3, 300])
@pytest.mark.parametrize("n_rows", [2, 1000])
def test_the_first_of_two_tied_classes_wins_in_few_rows_and_in_many(n_classes, n_rows):
    means = np.arange(n_classes, dtype=float)[:, None]
    model = from_parameters(Spec(equal_priors=True), ["x"], range(n_classes), means, np.ones((1, 1, 1)))
    lower = np.arange(n_rows) % (n_classes - 1)
    decided = Decision()(posteriors(model.log_scores(lower[:, None] + 0.5), model.priors))
    np.testing.assert_array_equal(decided, lower)
