"""Models, whose versions can be held by aliases."""

import builtins
import time
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from parafit.errors import ConflictError, NotFoundError, quote, quote_all
from parafit.server.store.collection import Collection, Record
from parafit.server.store.paging import read_page
from parafit.server.store.tables import alias_moves, aliases, versions


@dataclass(frozen=True)
class Move:
    """Where an alias went. A removal has no version."""

    name: str
    alias: str
    version: int | None
    model_id: str | None
    moved_at: datetime


def _move(row: Any) -> Move:
    return Move(row.name, row.alias, row.version, row.model_id, datetime.fromtimestamp(row.moved_at, UTC))


def _only(table: sa.Table, name: str, alias: str) -> sa.ColumnElement[bool]:
    return sa.and_(table.c.name == name, table.c.alias == alias)


class Models(Collection):
    """Moves and deletions both lock the name, so an alias never holds a version that is gone."""

    def set_alias(self, name: str, alias: str, version: int) -> tuple[Move, Record, Record | None]:
        """The alias, the version that it holds, and the one that it held before."""
        with self._connections.write() as connection:
            self._lock_name(connection, name)
            record = self._get(connection, f"{name}@{version}")
            held = self._alias(connection, name, alias)
            if held is None or held.model_id != record.id:
                self._record_move(connection, name, alias, record)
            before = None if held is None else self._get(connection, held.model_id)
            return _move(self._alias(connection, name, alias)), record, before

    def remove_alias(self, name: str, alias: str) -> None:
        with self._connections.write() as connection:
            self._lock_name(connection, name)
            if self._alias(connection, name, alias) is None:
                raise _no_alias(name, alias)
            self._record_move(connection, name, alias, None)

    def aliases(self, name: str) -> builtins.list[Move]:
        """The last move of each alias that the name has now."""
        known = sa.select(versions).where(versions.c.collection == self._table.name, versions.c.name == name)
        with self._connections.read() as connection:
            if connection.execute(known).first() is None:
                raise NotFoundError("not_found", f"No model has the name {quote(name)}.")
            rows = connection.execute(aliases.select().where(aliases.c.name == name))
            return sorted(map(_move, rows), key=lambda move: move.alias)

    def aliases_by_id(self, ids: Iterable[str]) -> defaultdict[str, builtins.list[str]]:
        with self._connections.read() as connection:
            return _aliases_by_id(connection, ids)

    def alias_history(
        self, name: str, alias: str, limit: int, cursor: str | None
    ) -> tuple[builtins.list[Move], str | None]:
        """A page, newest first. It outlives the alias and the versions."""
        query = alias_moves.select().where(_only(alias_moves, name, alias))
        rows, following = read_page(self._connections, query, limit, cursor)
        if not rows and cursor is None:
            raise _no_alias(name, alias)
        return list(map(_move, rows)), following

    def _check_deletable(self, connection: sa.Connection, record: Record) -> None:
        if holders := _aliases_by_id(connection, [record.id])[record.id]:
            raise ConflictError(
                "version_in_use",
                f"{record.name}@{record.version} is in use as {quote_all(holders)}. "
                "Move or delete its aliases first.",
            )

    def _alias(self, connection: sa.Connection, name: str, alias: str) -> Any:
        return connection.execute(aliases.select().where(_only(aliases, name, alias))).first()

    def _record_move(self, connection: sa.Connection, name: str, alias: str, to: Record | None) -> None:
        move = {"name": name, "alias": alias, "moved_at": time.time()}
        connection.execute(aliases.delete().where(_only(aliases, name, alias)))
        if to is not None:
            move |= {"version": to.version, "model_id": to.id}
            connection.execute(aliases.insert(), move)
        connection.execute(alias_moves.insert(), move)


def _aliases_by_id(connection: sa.Connection, ids: Iterable[str]) -> defaultdict[str, list[str]]:
    # Written into the statement, since SQLite before 3.32 takes fewer parameters than a page has models.
    wanted = sa.bindparam("ids", list(ids), sa.Text, expanding=True, literal_execute=True)
    query = sa.select(aliases.c.alias, aliases.c.model_id).where(aliases.c.model_id.in_(wanted))
    found = defaultdict(list)
    for alias, model_id in sorted(connection.execute(query)):
        found[model_id].append(alias)
    return found


def _no_alias(name: str, alias: str) -> NotFoundError:
    return NotFoundError("not_found", f"The name {quote(name)} has no alias {quote(alias)}.")
