from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

from parafit.core.rows import Block, Header, Rows
from parafit.core.selection import plans
from parafit.core.selection.folds import Folds
from parafit.core.selection.ranking import rank
from parafit.core.selection.search import Search
from parafit.core.selection.validation import Trial
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.modelling.families.gaussian import Gaussian
from parafit.schemas.gaussian import GaussianSearch
from parafit.schemas.predictions import PredictOptions
from tests.classifiers import AWKWARD, LIMITS, SIX, TIED, awkward, blobs, fit, posteriors, rows_of, validated
from tests.modelling.requests import select
from tests.reference import gaussian as reference


def refitted_losses(specs, x, y, weights, splits, metric):
    """(candidates, splits) by a plain fit of each candidate on each training set."""

    def loss(spec, train, test):
        w_train, w_test = (None, None) if weights is None else (weights[train], weights[test])
        model = Gaussian.fit(Gaussian.publish(spec), rows_of(x[train], y[train], w_train), LIMITS)
        return model.evaluate(rows_of(x[test], y[test], w_test), PredictOptions())["metrics"][metric]

    return np.array([[loss(spec, train, test) for train, test in splits] for spec in specs])


def check_folds(x, y, cells, weights=None, metric="log_loss", forward=False, **search):
    n_folds = 3
    rows = rows_of(x, y, weights)
    folds = Folds(n_folds, lambda block: cells[rows.starts[block.part] :][: len(block)], forward)
    splits = [
        ((cells < k) | (cells == n_folds) if forward else cells != k, cells == k) for k in range(n_folds)
    ]
    kept, streamed = (validated(rows, folds, metric, n_kept=n_kept, **search) for n_kept in (len(x), 5))
    expected = refitted_losses(kept.specs, x, y, weights, splits, metric)
    for fast in kept, streamed:
        assert not fast.failures
        assert_allclose(fast.fold_scores, expected, rtol=1e-9, atol=1e-9)


def check_leave_one_out(x, y, weights=None, metric="log_loss", **search):
    rows, index = rows_of(x, y, weights), np.arange(len(x))
    fast = validated(rows, None, metric, **search)
    splits = [(index != row, index == row) for row in index if (y == y[row]).sum() > 1]
    expected = refitted_losses(fast.specs, x, y, weights, splits, metric)
    assert_allclose(fast.fold_scores, expected, rtol=1e-9, atol=1e-9)


def uneven(n):
    return np.random.default_rng(5).uniform(0.2, 5, n)


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("weighted", [False, True])
def test_folds_equal_refits(name, weighted):
    x, y = awkward(name)
    search = {"pooling": [0, 0.4], "shrinkage": [0, 0.2], "standardize": weighted}
    variants = {"tails": [None, 4]} if weighted else {"estimators": ["unbiased", "map"]}
    check_folds(x, y, np.arange(len(x)) % 3, uneven(len(x)) if weighted else None, **search, **variants)


@pytest.mark.parametrize("metric", ["log_loss", "error_rate", "brier"])
def test_folds_equal_refits_when_training_lacks_a_class(metric):
    x, y = blobs(n=80, n_classes=4)
    cells = np.where(y == 1, 2, np.arange(80) % 4)
    search = {"covariances": ["full", "shared_full"], "tails": [None, 500], "temperature": [1, 2, 3]}
    check_folds(x, y, cells, uneven(80), metric, **search)
    check_folds(x, y, cells, None, metric, forward=True, equal_priors=True, **search)


def test_a_prior_of_zero_equals_refits():
    x, y = blobs()
    priors = [{"label": k, "probability": value} for k, value in enumerate([0.8, 0.0, 0.2])]
    check_folds(x, y, np.arange(60) % 3, priors=priors, covariances=["full"])
    check_leave_one_out(x, y, priors=priors, covariances=["full"])


def test_transforms_reweighting_and_tied_structures_are_learned_in_the_fold():
    x, y = blobs()
    cells = np.arange(60) % 3
    search = {
        "covariances": ["full", "shared_diagonal"],
        "estimators": ["ml", "robust"],
        "shrinkage": [0, 0.3],
    }
    check_folds(np.exp(x / 2), y, cells, uneven(60), transform=[False, True], **search)
    check_folds(x, y, cells, covariances=TIED, pooling=[0, 0.5])


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("estimator", ["ml", "unbiased"])
def test_leave_one_out_equals_refits(name, weighted, estimator):
    x, y = awkward(name)
    search = {"shrinkage": [0, 0.2], "standardize": True} if weighted else {"pooling": [0, 0.4]}
    check_leave_one_out(x, y, uneven(len(x)) if weighted else None, estimators=[estimator], **search)


def test_leave_one_out_equals_refits_for_the_other_options():
    x, y = blobs(n=21, d=2)
    search = {"covariances": ["full", "diagonal"], "pooling": [0.3], "tails": [5], "temperature": [2]}
    check_leave_one_out(
        x, y, uneven(21), "brier", estimators=["unbiased", "map"], transform=[False, True], **search
    )


def test_parts_on_other_machines_give_the_same_losses(monkeypatch):
    pickle = pytest.importorskip("cloudpickle")
    x, y = awkward("lone_value")
    search = {"covariances": ["full", "diagonal"], "shrinkage": [0, 0.1], "transform": [False, True]}

    def run(rows):
        by_row = validated(rows, None, **search)
        by_fold = validated(rows, plans.k_fold(rows, 3).repeats[0], n_kept=5, **search)
        return np.column_stack([by_row.score, by_fold.fold_scores, ranked(by_fold).columns["train_score"]])

    def remotely(work, parts):
        return map(pickle.loads(pickle.dumps(work)), parts)

    whole = run(rows_of(x, y))
    monkeypatch.setattr("parafit.core.rows.part_size", lambda _: 7)
    assert_allclose(run(replace(rows_of(x, y), run=remotely)), whole, rtol=1e-8)


def test_a_hold_out_has_the_standard_error_of_its_rows():
    x, y = blobs()
    rows, held = rows_of(x, y), np.arange(60) < 20
    losses = validated(rows, Folds(1, lambda _: ~held * 1), covariances=["full"])
    each = -np.log(posteriors(fit(x[~held], y[~held], covariance="full"), x[held])[np.arange(20), y[held]])
    assert_allclose(losses.standard_error, stats.sem(each))


def test_too_many_refits_are_refused_or_left_out():
    x, y = awkward("flat_in_one_class")
    search = {"kind": "gaussian", "shrinkage": [0.1]}
    with pytest.raises(InvalidInputError, match="takes a refit for each"):
        select({"x": x, "y": y.tolist()}, Limits(fits=20), search=search, validation={"method": "loo"})
    found = validated(rows_of(x, y), None, limits=Limits(fits=20), covariances=["full", "shared_full"])
    assert np.isnan(found.score).tolist() == [True, False]
    assert list(found.failures) == [0]


def ranked(found):
    return rank(found.search, "cv", None, len(found.specs))


def trained(x, y, **search):
    rows = rows_of(x, y)
    found = validated(rows, plans.k_fold(rows, 2).repeats[0], **search)
    return found, ranked(found)


@pytest.mark.parametrize("name", ["ordinary", "constant", "tiny_classes"])
def test_training_figures_are_those_of_plain_fits(name):
    x, y = awkward(name)
    search = {"tails": [None, 6], "transform": [False, True], "shrinkage": [0, 0.3], "temperature": [1, 2]}
    found, figures = trained(x, y, covariances=["full", "shared_diagonal"], **search)
    n_parameters, effective = figures.columns["n_parameters"], figures.columns["effective_parameters"]
    rows = rows_of(x, y)
    for c, spec in enumerate(found.specs):
        model = Gaussian.fit(Gaussian.publish(spec), rows, LIMITS)
        assert figures.columns["train_score"][c] == pytest.approx(
            model.evaluate(rows, PredictOptions())["metrics"]["log_loss"]
        )
        assert n_parameters[c] == model.n_parameters >= effective[c] - 1e-9
        aic = 2 * effective[c] - 2 * model.log_likelihood if spec.temperature == 1 else np.nan
        assert_allclose(figures.criteria["aic"][c], aic)
        winner = Gaussian(found.winner(c))
        assert (winner.spec, winner.log_likelihood) == (model.spec, pytest.approx(model.log_likelihood))
        assert_allclose(posteriors(winner, x), posteriors(model, x), atol=1e-10)


def test_criteria_ignore_redundant_features_and_rank_alike_in_any_units():
    x, y = blobs(n=3000)
    search = {"covariances": SIX, "standardize": True}
    plain = trained(x, y, **search)[1].criteria
    redundant = trained(np.column_stack([x, 3 * x[:, 0] - x[:, 2]]), y, **search)[1].criteria
    rescaled = trained(x * [1e-5, 1, 1e8] + 5, y, **search)[1].criteria
    for name, values in plain.items():
        assert np.isfinite(values).all()
        assert_allclose(np.diff(rescaled[name]), np.diff(values), atol=1e-5)
        if name != "srm":
            assert_allclose(redundant[name], values)


@pytest.mark.parametrize("truth", SIX)
def test_criteria_recover_the_true_restriction(truth):
    rng = np.random.default_rng(0)
    _, means, matrices = reference.estimates(*blobs(), truth)
    matrices = matrices * (1 if truth.startswith("shared") else np.array([1, 2, 3])[:, None, None])
    y = np.arange(9000) % 3
    x = means[y] + np.matvec(np.linalg.cholesky(matrices)[y], rng.normal(size=(9000, 3)))
    criteria = trained(x, y, covariances=SIX)[1].criteria
    assert [SIX[criteria[name].argmin()] for name in ("bic", "mdl", "evidence")] == [truth] * 3


def test_evidence_agrees_with_numerical_integration():
    x, y = np.array([1.0, 2, 3, 5, 7, 9]), np.array([0, 0, 0, 1, 1, 1])
    prior = {"mean": [4.0], "mean_weight": 0.5, "scale": [[3.0]], "degrees_of_freedom": 4.0}
    evidence = trained(x, y, covariances=SIX, map_prior=prior)[1].criteria["evidence"]
    means, variances = np.linspace(-60, 70, 2601)[:, None], np.geomspace(0.02, 2000, 400)

    def given_variance(rows):
        sd = np.sqrt(variances)
        densities = np.prod([stats.norm.pdf(row, means, sd) for row in rows], axis=0)
        return integrate.simpson(
            densities * stats.norm.pdf(means, 4, sd / np.sqrt(0.5)), x=means[:, 0], axis=0
        )

    def overall(values):
        return integrate.simpson(values * stats.invgamma(2, scale=1.5).pdf(variances), x=variances)

    a, b = given_variance(x[:3]), given_variance(x[3:])
    labels = integrate.quad(lambda p: p**3 * (1 - p) ** 3, 0, 1)[0]
    expected = [overall(a) * overall(b)] * 3 + [overall(a * b)] * 3
    assert_allclose(evidence, -np.log(labels * np.array(expected)), atol=1e-5)


@pytest.mark.parametrize("covariance", SIX)
def test_evidence_is_the_product_of_predictive_densities(covariance):
    x, y = blobs(n=13, d=2, n_classes=2)
    prior = {"mean": [0.0, 1.0], "scale": [[2.0, 0.5], [0.5, 1.0]]}
    spec = {"map_prior": prior, "equal_priors": True}
    before, after = (
        trained(x[:n], y[:n], covariances=[covariance], **spec)[1].criteria["evidence"] for n in (12, 13)
    )
    model = fit(x[:12], y[:12], covariance=covariance, estimator="predictive", **spec)
    logs = model.scorer(PredictOptions(include=["discriminants"]))(x[12:]).outputs["log_likelihoods"]
    assert_allclose(before - after, logs[0, y[12]] + np.log(0.5))


def test_the_vc_bound_leaves_a_chance_of_one_in_twenty_and_is_null_where_it_says_nothing():
    """Planes have VC dimension 4, so by Sauer's lemma they split 2N rows in at most (2Ne/4)⁴ ways."""
    x, y = blobs(n=2000, n_classes=2)
    error = (posteriors(fit(x, y), x).argmax(axis=1) != y).mean()
    gap = trained(x, y, covariances=["shared_full"])[1].criteria["srm"].item() - error
    assert 4 * (2 * 2000 * np.e / 4) ** 4 * np.exp(-2000 * gap**2) == pytest.approx(0.05)
    assert np.isnan(trained(x[:12], y[:12], covariances=["full"])[1].criteria["srm"]).all()


@pytest.mark.parametrize("name", AWKWARD)
@pytest.mark.parametrize("method", ["kfold", "time"])
def test_the_default_search_scores_every_candidate(name, method):
    x, y = awkward(name)
    validation = {"method": method, "folds": 3, "keep_together": False}
    request = {"search": {"kind": "gaussian"}, "validation": validation, "all_candidates": True}
    report, _ = select({"x": x, "y": y.tolist()}, **request)
    assert not [each.infeasible for each in report.candidates if each.infeasible]
    assert np.isfinite([[each.score, each.train_score] for each in report.candidates]).all()
    listed = [*report.candidates, *(report.set_aside or ())]
    assert len({each.spec.model_dump_json() for each in listed}) == len(listed) == report.n_candidates


@pytest.mark.parametrize("n_folds", [5, None, 2000])
@pytest.mark.parametrize(
    ("n", "d", "n_classes"),
    [(150, 4, 3), (10**6, 32, 10), (500, 1000, 10), (20_000, 32, 200), (10**5, 2000, 5)],
)
def test_the_default_search_stays_within_the_limits(n, d, n_classes, n_folds):
    """Validation is replaced by random scores, so that only the costs are worked out."""
    rng, header = np.random.default_rng(0), Header(tuple(map(str, range(d))), tuple(range(n_classes)))
    n_judged = min(n, 20_000)
    rows = Rows(None, np.full((1, n_classes), n_judged // n_classes), header)

    def validate(trainer, *_):
        scores = rng.random(len(trainer.specs))
        return Trial(trainer, scores, scores / 10, scores[:, None], scores[:, None], {})

    validator = SimpleNamespace(
        rows=rows,
        training=SimpleNamespace(sample=Block(rng.normal(size=(10, d)), np.zeros(10))),
        plan=SimpleNamespace(n_folds=n_folds),
        kept=range(n_judged),
        cost=lambda trainer: trainer.cost.of_validation(n_judged, n_folds, 1),
        validate=validate,
    )
    search = Search(validator, "log_loss", LIMITS, n)
    Gaussian.default_search(search, GaussianSearch(kind="gaussian"), False, np.inf)
    specs = [spec for trial in search.trials for spec in trial.trainer.specs]
    assert len(specs) > 1
    assert search.spent <= max(search.budget, validator.cost(search.trials[0].trainer))
    assert len(specs) * (n_folds or 1) <= LIMITS.fits
    if n_folds == 5 and d <= 1000:
        assert any(spec.covariance.correlated for spec in specs)


def test_mdl_is_the_length_of_a_two_part_message():
    """The message is really built: each parameter goes to a cell of its grid, and the rows are coded by the
    rounded model. Over random placings of the grids its mean length is the criterion.
    """
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 2
    x = rng.normal(3 * y, 2)
    mdl = trained(x, y, covariances=["shared_full"], equal_priors=True)[1].criteria["mdl"].item()
    means = np.array([x[y == k].mean() for k in range(2)])
    sd = np.std(x - means[y])
    # The grid of σ is as fine as that of a mean over all rows, and the information on σ is twice a mean's.
    steps = sd * np.sqrt(12 / np.array([2000, 2000, 4000]))
    lengths = []
    for shifts in rng.random((1000, 3)):
        *sent_means, sent_sd = (np.round(np.append(means, sd) / steps - shifts) + shifts) * steps
        rows = -stats.norm.logpdf(x, np.array(sent_means)[y], sent_sd).sum() + 4000 * np.log(2)
        lengths.append(np.log(np.ptp(x) / steps + 1).sum() + rows)
    assert mdl == pytest.approx(np.mean(lengths) - 0.5, abs=0.12)


def test_robust_candidates_ignore_the_same_redundant_features():
    x, y = awkward("collinear")
    search = {"covariances": ["full", "shared_diagonal"], "estimators": ["robust"]}
    redundant, plain = (trained(columns, y, **search)[1].criteria["aic"] for columns in (x, x[:, :3]))
    assert redundant[0] == pytest.approx(plain[0])
    assert redundant[1] == pytest.approx(plain[1], rel=0.05)  # the repeat still helps to weigh the rows
