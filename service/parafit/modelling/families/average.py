"""Weighted averages of fitted models."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from parafit.core.arrays import Arrays, require
from parafit.core.average import ClassifierAverage, RegressorAverage
from parafit.core.rows import Header, Rows
from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.modelling.families.base import Family, Fitted, Scorer
from parafit.modelling.families.classifying import DISTANCES, FittedClassifier
from parafit.modelling.families.gaussian import Gaussian
from parafit.modelling.families.polynomial import Polynomial
from parafit.modelling.families.regressing import FittedRegression
from parafit.notes import Note
from parafit.schemas.average import AverageParameters, AverageSpec, FittedMember, Member
from parafit.schemas.predictions import PredictOptions

# What is said of a member's own parameters does not bear on the average's answers.
_SHARED_NOTES = ("constant_feature", "constant_within_classes", "transform_kept")


class _Averaged(Fitted):
    kind = "average"
    family: ClassVar[type[Family]]
    combine: ClassVar[Any]

    def __init__(self, members: Sequence[Any], weights: Sequence[float]) -> None:
        self.members, self.weights = members, np.array(weights) / sum(weights)
        self.model = self.combine([member.model for member in members], self.weights)
        pairs = zip(weights, members, strict=True)
        self.spec = AverageSpec(
            kind="average", members=[Member(weight=w, spec=member.spec) for w, member in pairs]
        )
        # A polynomial with no linear term for a feature knows less of it than one with an encoder.
        fullest = max(members, key=lambda member: member.model.design.encoder is not None)
        self.header, self.profile, self.log_likelihood = members[0].header, fullest.profile, None
        self.n_parameters = sum(member.n_parameters for member in members) + len(members) - 1
        self.work_per_row = sum(member.work_per_row for member in members)

    @property
    def notes(self) -> list[Note]:
        found = (note for member in self.members for note in member.model.notes if note.code in _SHARED_NOTES)
        return list({note.code: note for note in found}.values())

    @classmethod
    def fit(cls, spec: AverageSpec, rows: Rows, limits: Limits) -> Self:
        cls.check(spec, rows, limits)
        steps = (
            rows.during(at / len(spec.members), (at + 1) / len(spec.members))
            for at in range(len(spec.members))
        )
        members = [
            cls.family.fit(member.spec, step, limits)
            for member, step in zip(spec.members, steps, strict=True)
        ]
        return cls(members, [member.weight for member in spec.members])

    @classmethod
    def check(cls, spec: AverageSpec, rows: Rows, limits: Limits) -> None:
        for member in spec.members:
            cls.family.check(member.spec, rows, limits)

    @classmethod
    def load(cls, spec: AverageSpec, header: Header, arrays: Arrays) -> Self:
        by_member: dict[str, dict[str, Any]] = {str(at): {} for at in range(len(spec.members))}
        for name, values in arrays.items():
            owner, _, own_name = name.partition(".")
            require(owner in by_member, "each array's name", "must start with the number of a member")
            by_member[owner][own_name] = values
        pairs = zip(spec.members, by_member.values(), strict=True)
        return cls(
            [cls.family.load(m.spec, header, own) for m, own in pairs], [m.weight for m in spec.members]
        )

    def arrays(self) -> Arrays:
        return {
            f"{at}.{name}": a for at, member in enumerate(self.members) for name, a in member.arrays().items()
        }

    def parameters(self, expand: Sequence[str], limits: Limits) -> AverageParameters:
        if expand and "members" not in expand:
            detail = f"An average has no {expand[0]} of its own. Add members to expand, to get theirs."
            raise InvalidInputError("option_not_applicable", detail)
        members = [
            FittedMember(
                weight=weight,
                spec=member.spec,
                n_parameters=member.n_parameters,
                parameters=member.parameters([e for e in expand if e != "members"], limits)
                if expand
                else None,
            )
            for weight, member in zip(self.weights.tolist(), self.members, strict=True)
        ]
        priors = self.model.priors.tolist() if self.classes else None
        return AverageParameters(
            kind="average", classes=list(self.classes) or None, priors=priors, members=members
        )

    def update(self, rows: Rows, limits: Limits) -> Self:
        members = [member.update(rows.during(0, 0), limits) for member in self.members]
        return type(self)(members, [member.weight for member in self.spec.members])


class AveragedClassifiers(_Averaged, FittedClassifier):
    family, combine, additive = Gaussian, ClassifierAverage, False

    def scorer(self, options: PredictOptions) -> Scorer:
        if foreign := sorted(DISTANCES.intersection(options.include or ())):
            detail = f"An average has no density of its own, so no {foreign[0]}. Fit one member's spec."
            raise InvalidInputError("option_not_applicable", detail)
        return super().scorer(options)


class AveragedRegressions(_Averaged, FittedRegression):
    family, combine = Polynomial, RegressorAverage

    def __init__(self, members: Sequence[Any], weights: Sequence[float]) -> None:
        super().__init__(members, weights)
        self.additive, self.straight, self.centred, self.knows_noise = (
            all(getattr(member, name) for member in members)
            for name in ("additive", "straight", "centred", "knows_noise")
        )


def average_of(members: Sequence[Family], weights: Sequence[float]) -> Fitted:
    return (AveragedClassifiers if members[0].classifies else AveragedRegressions)(members, weights)
