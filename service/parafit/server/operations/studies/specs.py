"""What the studies that compare several models share."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, TypeVar

from parafit.core.analysis.classifiers import ClassifierLearner
from parafit.core.gaussian.structures import STRUCTURES
from parafit.core.rows import Rows
from parafit.errors import InvalidInputError
from parafit.modelling.families import FAMILIES
from parafit.modelling.families.gaussian import core_spec
from parafit.modelling.inputs import Training, training
from parafit.schemas.data import Data
from parafit.schemas.gaussian import GaussianSpec
from parafit.schemas.models import Spec
from parafit.server.operations.context import Context

Result = TypeVar("Result")

_CLASSIFIERS = {
    "full": "quadratic discriminant",
    "diagonal": "naive Bayes",
    "spherical": "spherical classes",
    "shared_full": "linear discriminant",
    "shared_diagonal": "diagonal linear discriminant",
    "shared_spherical": "spherical classes of one size",
}
_OPTIONS = {
    "intercept": "through the origin",
    "estimator": "{} estimates",
    "map_prior": "given prior",
    "priors": "given class priors",
    "equal_priors": "equal priors",
    "auto_shrinkage": "automatic shrinkage",
    "standardize": "standardised",
    "tails": "{:g} df tails",
    "transform": "transformed",
}


def model_name(spec: Spec) -> str:
    """`order 3, ridge 0.1`, or `naive Bayes, shrinkage 0.2`."""
    options = spec.model_dump(exclude_defaults=True, exclude={"kind", "order", "covariance"})
    if spec.kind == "polynomial":
        first = f"order {spec.order}"
    else:
        first = _CLASSIFIERS.get(spec.covariance, f"{spec.covariance} covariances")
        if not STRUCTURES[spec.covariance].depends_on_units:
            options.pop("standardize", None)
    words = (_OPTIONS.get(name, name + " {:g}").format(value) for name, value in options.items())
    return ", ".join([first, *words])


def training_for(context: Context, data: Data, specs: Sequence[Spec] | None) -> Training:
    """The rows, read for the kind of the specs. Without specs the target's type decides."""
    if specs and len({spec.kind for spec in specs}) > 1:
        raise InvalidInputError(
            "mixed_kinds", "specs mixes classifiers and polynomials. Study one kind at a time."
        )
    try:
        return training(context, data, FAMILIES[specs[0].kind].classifies if specs else None)
    except InvalidInputError as error:
        if error.code != "ambiguous_kind":
            raise
        detail = (
            "The target holds whole numbers, which may be classes or amounts. Name the models, as in "
            '"specs": [{"kind": "gaussian"}] or "specs": [{"kind": "polynomial", "order": 1}].'
        )
        raise InvalidInputError(error.code, detail) from None


def choose_metric(asked: str | None, offered: Sequence[str], kind: str) -> str:
    if asked is not None and asked not in offered:
        raise InvalidInputError(
            "option_not_applicable",
            f"This study scores a {kind} model by {' or '.join(offered)}, not {asked}.",
        )
    return asked or offered[0]


def classifier_learner(specs: Sequence[GaussianSpec], rows: Rows, metric: str) -> ClassifierLearner:
    return ClassifierLearner(list(map(core_spec, specs)), rows.features, rows.classes, metric)


def in_groups(
    specs: Sequence[Spec],
    key: Callable[[Any], Hashable],
    study: Callable[[list[Any], Callable[[float], None]], Sequence[Result]],
    report: Callable[[float], None],
) -> list[Result]:
    """A result per spec, from one `study(specs, report)` of each group of specs that can share their work."""
    groups: dict[Hashable, list[int]] = {}
    for at, spec in enumerate(specs):
        groups.setdefault(key(spec), []).append(at)

    def results() -> Iterator[tuple[int, Result]]:
        for done, members in enumerate(groups.values()):
            found = study([specs[at] for at in members], step(report, done, len(groups)))
            yield from zip(members, found, strict=True)

    by_place = dict(results())
    return [by_place[at] for at in range(len(specs))]


def step(report: Callable[[float], None], done: int, n_steps: int) -> Callable[[float], None]:
    """`report`, for the next of several equal steps."""
    return lambda fraction: report((done + fraction) / n_steps)
