"""What the operations need from a model family. A subclass joins one folder of `core` to its schemas."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

from numpy.typing import NDArray
from pydantic import BaseModel

from parafit.core.rows import Rows
from parafit.core.selection.contest import Contest
from parafit.core.types import Bools, Floats, Label
from parafit.limits import Limits
from parafit.notes import Note

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Scores:
    """The answers for one block of n rows."""

    # By reply field, each (n,) or (n, classes). A classifier's `predictions` index its classes, and are
    # -1 for a rejected row.
    outputs: Arrays
    unscored: Bools | None = None  # (n,) rows whose every output is null, whatever the arrays hold
    # Rows to count in the reply's notes. A message goes on from "3 rows ", as in "fell outside the range".
    counts: Mapping[Note, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Evaluation:
    metrics: Mapping[str, float | None]
    confusion: NDArray[Any] | None = None  # (true class, predicted class) row counts
    notes: Sequence[Note] = ()


class Fitted(ABC):
    """An immutable fitted model. A subclass's constructor takes the core's model and nothing else."""

    kind: ClassVar[str]
    classifies: ClassVar[bool]
    metrics: ClassVar[tuple[str, ...]]  # what a selection can score by; the first is the default
    options: ClassVar[type[BaseModel]]  # the fields of a prediction request that belong to this family

    spec: Any  # the public spec
    features: tuple[str, ...]
    classes: tuple[Label, ...]  # empty for a regression
    notes: Sequence[Note]  # from fitting; they are stored beside the arrays, so `load` need not rebuild them
    n_rows: int
    n_parameters: int
    log_likelihood: float | None

    @abstractmethod
    def __init__(self, model: Any) -> None: ...

    @classmethod
    @abstractmethod
    def fit(cls, spec: Any, rows: Rows, limits: Limits) -> Self: ...

    @classmethod
    @abstractmethod
    def check(cls, spec: Any, rows: Rows, limits: Limits) -> None:
        """Refuse what can be seen to fail without a pass over the rows. `fit` calls this first."""

    @classmethod
    @abstractmethod
    def contest(
        cls, search: Any | None, rows: Rows, metric: str, n_folds: int | None, limits: Limits
    ) -> Contest[Any, Any]:
        """The candidates of a search, checked against the limits. `n_folds` is None for leave-one-out."""

    @staticmethod
    @abstractmethod
    def publish(core_spec: Any) -> Any:
        """The public spec of one of a contest's candidates."""

    @classmethod
    @abstractmethod
    def load(cls, spec: Any, features: Sequence[str], classes: Sequence[Label], arrays: Arrays) -> Self:
        """The inverse of `arrays`, with identical predictions. Imports come this way: trust nothing."""

    @abstractmethod
    def arrays(self) -> Arrays:
        """The summaries and estimates, as finite float64 arrays under stable names."""

    @abstractmethod
    def parameters(self, expand: Sequence[str], limits: Limits) -> Any:
        """The public parameters. `expand` may name `covariances`, `boundaries` and `projection`."""

    @abstractmethod
    def scorer(self, options: Any) -> Callable[[Floats], Scores]:
        """Check the options once, and return what scores (n, d) rows, where NaN is a missing value."""

    @abstractmethod
    def evaluate(self, rows: Rows, options: Any) -> Evaluation:
        """`rows.classes` are those of the new rows: a subset of the model's, perhaps with unknown ones."""

    @abstractmethod
    def update(self, rows: Rows, limits: Limits) -> Self:
        """The model of the old rows and these."""
