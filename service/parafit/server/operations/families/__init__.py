"""The model families, by the `kind` that requests name."""

from parafit.server.operations.families.base import Fitted
from parafit.server.operations.families.gaussian import Gaussian
from parafit.server.operations.families.polynomial import Polynomial

FAMILIES: dict[str, type[Fitted]] = {family.kind: family for family in (Gaussian, Polynomial)}
