"""Ids, names, `name@version` and `name@alias`, and how to resolve them without leaving the event loop."""

import re
import sqlite3
import threading
from time import monotonic
from typing import Protocol

PART_OF_NAME = re.compile(r"[A-Za-z0-9._-]{1,100}")
ALIAS = r"[A-Za-z][A-Za-z0-9._-]{0,99}"
REFERENCE = re.compile(
    r"(?P<name>[A-Za-z0-9][A-Za-z0-9._-]{0,99})" rf"(?:@(?:(?P<version>[0-9]{{1,9}})|(?P<alias>{ALIAS})))?"
)


def resolving_query(table: str) -> str:
    """One statement for every kind of reference. An id wins over a name that spells it."""
    return f"""SELECT coalesce(
        (SELECT id FROM {table} WHERE id = :reference),
        (SELECT id FROM {table} WHERE name = :name AND version BETWEEN :oldest AND :newest
         ORDER BY version DESC LIMIT 1),
        (SELECT id FROM {table} JOIN aliases ON id = model_id
         WHERE aliases.name = :name AND alias = :alias))"""


def query_values(reference: str) -> dict[str, str | int] | None:
    """None for text that can refer to nothing."""
    if not (match := REFERENCE.fullmatch(reference)):
        return None
    name, version, alias = match.groups("")
    oldest, newest = (int(version), int(version)) if version else (1, 0 if alias else 2**31 - 1)
    return {"reference": reference, "name": name, "oldest": oldest, "newest": newest, "alias": alias}


class IdCache(Protocol):
    def get(self, reference: str) -> str | None:
        """The id, in microseconds, or None if only a full look-up can tell."""

    def learn(self, reference: str, id: str, asked_at: float) -> None: ...

    def forget(self) -> None: ...


class SqliteIdCache:
    """SQLite tells cheaply whether anyone has written, so these answers are never stale."""

    def __init__(self, connection: sqlite3.Connection, table: str) -> None:
        self._cursor = connection.cursor()
        self._query = resolving_query(table)
        self._busy = threading.Lock()
        self._data_version: object = None
        self._ids: dict[str, str] = {}

    def get(self, reference: str) -> str | None:
        if not self._busy.acquire(blocking=False):
            return None
        try:
            data_version = self._cursor.execute("PRAGMA data_version").fetchall()
            if data_version != self._data_version:
                self._data_version, self._ids = data_version, {}
            if reference not in self._ids and (values := query_values(reference)):
                [(id,)] = self._cursor.execute(self._query, values).fetchall()
                if id is not None:
                    self._ids[reference] = id
            return self._ids.get(reference)
        except sqlite3.OperationalError:
            return None
        finally:
            self._busy.release()

    def learn(self, reference: str, id: str, asked_at: float) -> None:
        pass

    def forget(self) -> None:
        pass


class ExpiringIdCache:
    """An id or a pinned version can only be deleted, so it is trusted for a moment. The others move."""

    SECONDS = 0.5
    MOST = 10_000

    def __init__(self) -> None:
        self._ids: dict[str, tuple[str, float]] = {}

    def get(self, reference: str) -> str | None:
        id, expiry = self._ids.get(reference, (None, 0.0))
        return id if monotonic() < expiry else None

    def learn(self, reference: str, id: str, asked_at: float) -> None:
        if len(self._ids) >= self.MOST:
            self.forget()
        if reference == id or reference.partition("@")[2].isdigit():
            self._ids[reference] = (id, asked_at + self.SECONDS)

    def forget(self) -> None:
        self._ids = {}
