"""Adding rows to a model, or changing how it decides, with guards against the usual mistakes."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from parafit.core.types import Label
from parafit.errors import ConflictError, InvalidInputError, quote, quote_all
from parafit.modelling import fitting
from parafit.modelling.drift import batch_notes
from parafit.modelling.fingerprints import fingerprint
from parafit.modelling.inputs import Training
from parafit.modelling.saved import SavedModel
from parafit.modelling.workspace import Workspace
from parafit.naming import UNSEEN
from parafit.notes import count
from parafit.schemas.gaussian import Decision
from parafit.schemas.models import UpdateRequest
from parafit.tables.levels import Matcher

# Shorter words are often one letter apart, as are `bad` and `bead`.
_TYPO_LENGTHS = range(6, 40)


def revise(
    workspace: Workspace, model: SavedModel, request: UpdateRequest, held: Collection[str] = ()
) -> tuple[SavedModel, str | None]:
    """The next version, and the id of the data set that it gained. It already holds the data sets `held`."""
    decision = model.decision if request.decision is None else request.decision
    decision = None if decision == Decision() else decision
    if request.data is None:
        model.fitted.decision(decision, model.fitted.classes)
        return replace(model, decision=decision), None
    added = fitting.rows_to_add(workspace, model, request.data)
    new_classes = [label for label in added.rows.classes if label not in model.fitted.classes]
    if not request.force:
        _refuse_repeat(model, added, held)
        _refuse_slips(new_classes, model.fitted.classes)
    if new_classes and request.decision is None:
        _refuse_uncovered(decision, new_classes)
    model.fitted.decision(decision, sorted([*model.fitted.classes, *new_classes]))
    updated = fitting.update(workspace, model, added)
    notes = [*batch_notes(model, added.source), *updated.notes]
    return replace(updated, decision=decision, notes=notes), added.source.dataset_id


def _refuse_repeat(model: SavedModel, added: Training, held: Collection[str]) -> None:
    if added.source.dataset_id in held:
        what = f"the data set {added.source.dataset_id}"
    elif fingerprint(added.rows) in model.fingerprints:
        what = f"these {count(added.rows.n_rows, 'row')}"
    else:
        return
    detail = f"The model already holds {what}. Send only new rows, or set force to count these twice."
    raise ConflictError("rows_already_held", detail)


def _refuse_slips(new_classes: Sequence[Label], classes: Sequence[Label]) -> None:
    known = [label for label in classes if isinstance(label, str)]
    matcher = Matcher(known)
    for label in (label for label in new_classes if isinstance(label, str)):
        code = matcher.code(label)
        meant = known[code] if code != UNSEEN else next((old for old in known if _is_typo(label, old)), None)
        if meant is not None:
            raise InvalidInputError(
                "label_slip",
                f"The label {quote(label)} is new, and looks like a slip for the class {quote(meant)}. "
                "Correct it, or set force to make it a class of its own.",
            )


def _is_typo(first: str, second: str) -> bool:
    """Whether, inside a word, one letter was added or dropped, or two were swapped."""
    short, long = sorted((first.casefold(), second.casefold()), key=len)
    if len(short) not in _TYPO_LENGTHS or short[0] + short[-1] != long[0] + long[-1] or not long.isalpha():
        return False
    at = next((at for at, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    return short in (long[:at] + long[at + 1 :], long[:at] + long[at : at + 2][::-1] + long[at + 2 :])


def _refuse_uncovered(decision: Decision | None, new_classes: Sequence[Label]) -> None:
    for field in ("loss_matrix", "priors"):
        if getattr(decision, field, None) is not None:
            raise InvalidInputError(
                "decision_incomplete",
                f"The model's decision has no entry in {field} for the new class {quote_all(new_classes)}. "
                "Send a decision for all classes with these rows, or an empty one to drop it.",
            )
