"""How two stored versions differ in what their callers send and get back."""

from collections.abc import Iterator, Sequence
from typing import Any

from parafit.errors import quote, quote_all
from parafit.notes import Note
from parafit.server.store import Record

Document = dict[str, Any]


def with_changes(document: Document, previous: Record) -> Document:
    """Kept apart from the fit's notes, which an export takes to where the name has another past."""
    return {**document, "changes": list(map(vars, changes(previous, document)))}


def changes(previous: Record, new: Document) -> list[Note]:
    return [
        Note(code, f"Compared with version {previous.version}, {text}.")
        for code, text in _differences(previous.document, new)
    ]


def _differences(old: Document, new: Document) -> Iterator[tuple[str, str]]:
    if (was := old["spec"]["kind"]) != (now := new["spec"]["kind"]):
        yield "kind_changed", f"the kind has changed from {was} to {now}"
    if text := _feature_changes(old["features"], new["features"]):
        yield "features_changed", f"the features have changed: {text}"
    if (was := old["target"]) != (now := new["target"]):
        yield "target_changed", f"the target has changed from {quote(was)} to {quote(now)}"
    if text := _gains_and_losses(old["classes"], new["classes"]):
        yield "classes_changed", f"the classes have changed: {text}"
    was, now = (document.get("decision") or {} for document in (old, new))
    if lost := [field for field, value in was.items() if value and not now.get(field)]:
        yield "decision_dropped", f"the decision no longer has {' or '.join(lost)}"


def _feature_changes(old: Sequence[Document], new: Sequence[Document]) -> str:
    was, now = ({feature["name"]: feature["type"] for feature in features} for features in (old, new))
    parts = [_gains_and_losses(list(was), list(now))]
    if retyped := [name for name in now if was.get(name, now[name]) != now[name]]:
        parts.append(f"another type for {quote_all(retyped)}")
    if [name for name in was if name in now] != [name for name in now if name in was]:
        parts.append("another order, which rows of x must follow")
    return "; ".join(filter(None, parts))


def _gains_and_losses(old: Sequence[object], new: Sequence[object]) -> str:
    def beyond(these: Sequence[object], those: Sequence[object]) -> list[object]:
        # By their written form, since Python takes True for 1.
        known = set(map(repr, those))
        return [item for item in these if repr(item) not in known]

    found = {"added": beyond(new, old), "dropped": beyond(old, new)}
    return "; ".join(f"{verb} {quote_all(items)}" for verb, items in found.items() if items)
