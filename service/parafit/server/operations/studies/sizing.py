"""How much work a study is, so that it can take a sample or be refused rather than run for long.

The estimates are rough. Work is counted in the time that drawing one random number takes, as the limit
`simulated_cells` is.
"""

from collections.abc import Sequence

from parafit.core.gaussian.oriented import COMMON_AXES
from parafit.core.gaussian.summary import Detail
from parafit.core.rows import Rows
from parafit.limits import Limits
from parafit.modelling.families import FAMILIES
from parafit.modelling.families.gaussian import core_spec
from parafit.notes import Note
from parafit.schemas.models import Spec

_MOST_CELLS_HELD = 1 << 24
_FEWEST_ROWS_SAMPLED = 1000


def check_specs(specs: Sequence[Spec], rows: Rows, limits: Limits) -> None:
    limits.check("candidates", len(specs), "Models")
    for spec in specs:
        FAMILIES[spec.kind].check(spec, rows, limits)


def check_work(work: float, limits: Limits, remedy: str) -> None:
    limits.check("simulated_cells", int(work), "The work of the study", remedy)


def affordable_rows(rows: Rows, work_per_row: float, limits: Limits, remedy: str) -> tuple[int, list[Note]]:
    """How many of the rows a study takes, and a note if that is not all."""
    most = min(_MOST_CELLS_HELD // (len(rows.features) + 1), int(limits.simulated_cells / work_per_row))
    size = min(max(most, _FEWEST_ROWS_SAMPLED), rows.n_rows)
    check_work(size * work_per_row, limits, remedy)
    message = (
        f"The study ran on a random {size:,} of the {rows.n_rows:,} rows. "
        "No training set is larger than that allows, and one of all the rows would vary less."
    )
    return size, [Note("sampled", message)] if size < rows.n_rows else []


def summary_size(specs: Sequence[Spec], rows: Rows) -> int:
    """The numbers in a summary that serves all the specs."""
    d = len(rows.features)
    return max(
        (count_terms(d, spec.order) + 1) ** 2
        if spec.kind == "polynomial"
        else _detail(spec).cells(len(rows.classes), d)
        for spec in specs
    )


def summarising_work(specs: Sequence[Spec], rows: Rows) -> float:
    """Of one row."""
    d = len(rows.features)
    if not rows.classes:
        return 3 + summary_size(specs, rows) / 30
    return 3 + d / 5 + (d * d / 200 if max(map(_detail, specs)) else 0)


def refitting_work(specs: Sequence[Spec], rows: Rows) -> float:
    """Of one training row, for the specs that a summary is not enough for."""
    d = len(rows.features)
    return sum(
        spec.bagging * (5 + summary_size([spec], rows) / 20)
        if spec.kind == "polynomial"
        else needs_rows(core_spec(spec)) * 20 * (5 + d + d * d / 100)
        for spec in specs
    )


def scoring_work(specs: Sequence[Spec], rows: Rows) -> float:
    """Of one row. Polynomials are scored from summaries, at no cost per row."""
    d = len(rows.features)
    widths = [d * d if _detail(spec) == Detail.FULL else d for spec in specs if rows.classes]
    return sum(len(rows.classes) * (1 + width / 200) for width in widths)


def estimating_work(specs: Sequence[Spec], rows: Rows) -> float:
    """Of factoring one summary for every spec."""
    d = len(rows.features)
    if not rows.classes:
        return float(summary_size(specs, rows) ** 1.5 / 20)
    matrices = sum((0, 1, len(rows.classes))[_detail(spec)] for spec in specs)
    iterated = sum(spec.kind == "gaussian" and spec.covariance in COMMON_AXES for spec in specs)
    return matrices * d**3 / 20 + iterated * 1e5 * d**2


def _detail(spec: Spec) -> Detail:
    assert spec.kind == "gaussian"
    return core_spec(spec).canonical.covariance.detail
