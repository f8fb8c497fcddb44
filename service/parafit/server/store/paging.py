"""Reading a table page by page, newest first."""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from parafit.errors import InvalidInputError, quote
from parafit.server.store.database import Connections


def read_page(
    connections: Connections, query: sa.Select[Any], limit: int, cursor: str | None
) -> tuple[Sequence[Any], str | None]:
    """Rows of a query that selects `position`, and the cursor of the next page."""
    position = query.selected_columns.position
    if cursor is not None:
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
            raise InvalidInputError(
                "invalid_cursor", f"{quote(cursor)} is not a cursor. Send the `next` of the page before."
            )
        query = query.where(position < int(cursor))
    with connections.read() as connection:
        rows = connection.execute(query.order_by(position.desc()).limit(limit + 1)).all()
    return rows[:limit], str(rows[limit - 1].position) if len(rows) > limit else None
