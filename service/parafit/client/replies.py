"""JSON replies, and how they and their notes are shown."""

import logging
from collections.abc import Iterable, Mapping
from html import escape
from typing import Any

log = logging.getLogger("parafit.client")

_MOST_SHOWN = 50


class Reply(dict[str, Any]):
    """A JSON object whose fields are attributes too. It holds whatever a newer server adds."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The reply has no field {name!r}. It has {', '.join(self)}.")
        return self[name]

    def _repr_html_(self) -> str:
        return as_html(self)


def log_notes(notes: Iterable[Reply]) -> None:
    """For notes that what a call returns has no place for."""
    for note in notes:
        log.warning("%s", note.message)


def as_html(value: Any) -> str:
    if isinstance(value, Mapping):
        if value.keys() == {"code", "message"}:
            return as_html(value["message"])
        filled = [(name, item) for name, item in value.items() if item not in (None, [])]
        return _table([f"<th>{escape(name)}</th>{_cell(item)}" for name, item in filled])
    if isinstance(value, list):
        shown = value[:_MOST_SHOWN] + ["…"] * (len(value) > _MOST_SHOWN)
        if value and isinstance(value[0], Mapping | list):
            return _table(map(_cell, shown))
        return ", ".join(map(as_html, shown))
    return f"{value:.6g}" if isinstance(value, float) else escape(str(value))


def _cell(value: Any) -> str:
    return f'<td style="text-align: left">{as_html(value)}</td>'


def _table(rows: Iterable[str]) -> str:
    return "<table>" + "".join(f"<tr>{row}</tr>" for row in rows) + "</table>"
