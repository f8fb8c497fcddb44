"""The model families, by the `kind` that requests name."""

from typing import Any

from parafit.modelling.families.average import AveragedClassifiers, AveragedRegressions, average_of
from parafit.modelling.families.base import Family, Fitted
from parafit.modelling.families.gaussian import Gaussian
from parafit.modelling.families.polynomial import Polynomial

__all__ = ["FAMILIES", "average_of", "family_of"]

FAMILIES: dict[str, type[Family]] = {family.kind: family for family in (Gaussian, Polynomial)}


def family_of(spec: Any) -> type[Fitted]:
    if spec.kind != "average":
        return FAMILIES[spec.kind]
    return AveragedClassifiers if FAMILIES[spec.members[0].spec.kind].classifies else AveragedRegressions
