"""What polynomial to fit."""

from dataclasses import dataclass

from parafit.core.features.encoder import Encoding
from parafit.core.features.terms import Degrees
from parafit.core.rows import Header

# From this ridge up, the rounding of inner products is too small beside it to matter.
AMPLE_RIDGE = 1e-6


@dataclass(frozen=True)
class Spec:
    order: int
    ridge: float = 0.0
    intercept: bool = True
    bagging: int = 0  # bootstrap samples to average
    seed: int = 0
    interaction_order: int | None = None
    max_interactions: int | None = None
    orders: tuple[tuple[str, int], ...] = ()
    penalty: str = "uniform"
    missing: str = "drop"
    transform: bool = False
    ranks: bool = False
    binary_as_category: bool = False
    max_levels: int | None = None
    max_features: int | None = None
    projection: int | None = None
    target_transform: str | None = None
    noise: str = "constant"
    extrapolation: str = "polynomial"

    @property
    def encoding(self) -> Encoding:
        ranked = self.penalty == "graded" or self.max_interactions is not None
        return Encoding.of(self, relevance=ranked)

    def degrees(self, header: Header) -> Degrees:
        orders = tuple((header.features.index(name), order) for name, order in self.orders)
        return Degrees(self.order, self.interaction_order, self.max_interactions, orders)

    @property
    def rough(self) -> bool:
        """Whether its summary may come from inner products. One that an update could rework never does."""
        return self.ridge >= AMPLE_RIDGE and self.encoding.learns
