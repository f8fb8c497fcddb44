"""Connections and transactions. `sqlite.py` and `postgres.py` hold what differs between the two."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, Protocol

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from parafit.errors import ConflictError, UnavailableError
from parafit.server.store.reserve import StorageFullError


class DatabaseUnavailableError(UnavailableError):
    def __init__(self) -> None:
        super().__init__(
            "database_unavailable",
            "The database cannot be reached or written just now. Nothing stored is lost; retry.",
        )


class Connections(Protocol):
    """A database, or one transaction in it."""

    def read(self) -> AbstractContextManager[sa.Connection]: ...

    def write(self) -> AbstractContextManager[sa.Connection]: ...


class Database(ABC):
    engine: sa.Engine

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        try:
            with self.engine.connect() as connection:
                yield connection
        except (sa.exc.OperationalError, sa.exc.InterfaceError, sa.exc.TimeoutError) as error:
            if self._is_full(getattr(error, "orig", None)):
                raise StorageFullError from error
            raise DatabaseUnavailableError from error

    @abstractmethod
    def write(self) -> AbstractContextManager[sa.Connection]:
        """A transaction that is on disk once the block ends."""

    @abstractmethod
    def lock(self, connection: sa.Connection, key: str) -> None:
        """Keep other writers that lock `key` waiting until this transaction ends."""

    @abstractmethod
    def check_usable(self) -> None:
        """Raise, with the reason, if this database could not do all that the service asks of it."""

    @abstractmethod
    def require_room(self, n_bytes: int) -> None:
        """Raise StorageFullError rather than store so much that nothing could be deleted afterwards."""

    @abstractmethod
    def shrink(self) -> None:
        """Give the room of deleted rows back to the disk."""

    @abstractmethod
    def _is_full(self, error: Any) -> bool: ...

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "parafit.server.store:migrations")
        with self.write() as connection:
            self.lock(connection, "migrations")
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ConflictError(
                    "newer_store",
                    "A newer version of Parafit wrote this store. Upgrade, or restore a backup.",
                ) from error


class Transaction:
    """Reads and writes that join a transaction which is already open."""

    def __init__(self, connection: sa.Connection) -> None:
        self._connection = connection

    def read(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    write = read


class Guarded:
    """A database whose every transaction starts with a check."""

    def __init__(self, database: Database, guard: Callable[[sa.Connection], None]) -> None:
        self.read = database.read
        self._database = database
        self._guard = guard

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._database.write() as connection:
            self._guard(connection)
            yield connection
