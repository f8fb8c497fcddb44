"""What fitting needs from its surroundings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from parafit.core.rows import Runner
from parafit.limits import Limits
from parafit.notes import Note
from parafit.parallel import checkpoint
from parafit.tables.conventions import Conventions
from parafit.tables.table import Table


@dataclass(frozen=True)
class Dataset:
    table: Table
    id: str | None = None
    conventions: Conventions | None = None
    notes: Sequence[Note] = ()  # from reading it, which every model fitted to it must repeat


@dataclass(frozen=True)
class Workspace:
    open_dataset: Callable[[str], Dataset]  # what a request's `data.dataset` names
    limits: Limits = field(default_factory=Limits)
    cluster: Runner | None = None  # for data sets, whose parts its workers can read
    report: Callable[[float], None] = lambda fraction: checkpoint()  # told the share of the work done
