"""Against the output of R's MASS and mclust."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.classifiers import SIX, TIED, fit, posteriors, rows_of, validated
from tests.datasets import reference_columns

SETS = {
    "iris": ("iris/data.csv", "Species"),
    "esl_vowel": ("esl_vowel/train.csv", "y"),
    "pima": ("pima/train.csv", "type"),
}
CODES = dict(zip(["VVV", "VVI", "VII", "EEE", "EEI", "EII", *TIED], SIX + TIED, strict=True))


def load(file, target):
    columns = reference_columns(file)
    y = np.unique(columns.pop(target), return_inverse=True)[1]
    return np.column_stack(list(columns.values())), y


def mass(file):
    return np.column_stack([values for name, values in reference_columns(file).items() if name[:2] == "p_"])


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize(("method", "covariance"), [("lda", "shared_full"), ("qda", "full")])
def test_posteriors_and_leave_one_out_match_mass(name, method, covariance):
    x, y = load(*SETS[name])
    for theirs, estimator in (("mle", "ml"), ("moment", "unbiased")):
        model = fit(x, y, covariance=covariance, estimator=estimator)
        assert_allclose(posteriors(model, x), mass(f"{name}/mass_{method}_{theirs}_train.csv"), atol=1e-9)
    # MASS keeps the priors of all rows.
    priors = [{"label": k, "probability": share} for k, share in enumerate(np.bincount(y) / len(y))]
    rows = rows_of(x, y)
    found = validated(rows, None, covariances=[covariance], estimators=["unbiased"], priors=priors)
    expected = mass(f"{name}/mass_{method}_moment_loo.csv")[np.arange(len(y)), y]
    assert_allclose(np.exp(-found.fold_scores[0]), expected, atol=1e-9)


def test_thirteen_structures_match_mclust_and_vve_finds_a_higher_maximum():
    x, y = load(*SETS["iris"])
    table = reference_columns("iris/mclust_edda.csv")
    models = [fit(x, y, covariance=CODES[code]) for code in table["model"]]
    ours = np.array([model.log_likelihood - 150 * np.log(1 / 3) for model in models])
    theirs, vve = table["class_conditional_loglik"], table["model"] == "VVE"
    assert_allclose(ours[~vve], theirs[~vve], atol=1e-4, rtol=0)
    assert ours[vve].item() - theirs[vve].item() == pytest.approx(0.473, abs=1e-3)
    # This column is from a general optimiser, not from mclust.
    assert_allclose(ours, table["independent_class_conditional_loglik"], atol=1e-4, rtol=0)
    assert [model.n_parameters for model in models] == table["df_plus_priors"].tolist()
