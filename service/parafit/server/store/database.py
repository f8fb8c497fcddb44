"""Connections and transactions, and all that differs between SQLite and PostgreSQL."""

import sqlite3
import threading
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Protocol

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError

from parafit.errors import ConflictError, UnavailableError
from parafit.server.store.locks import locked


class DatabaseUnavailableError(UnavailableError):
    def __init__(self) -> None:
        super().__init__(
            "database_unavailable",
            "The database cannot be reached or written just now. Nothing stored is lost; retry.",
        )


class StorageFullError(UnavailableError):
    status = 507

    def __init__(self) -> None:
        super().__init__(
            "storage_full", "The service's disk is full. Nothing stored is lost; retry once there is room."
        )


class Connections(Protocol):
    """A database, or one transaction in it."""

    def read(self) -> AbstractContextManager[sa.Connection]: ...

    def write(self) -> AbstractContextManager[sa.Connection]: ...

    def lock(self, connection: sa.Connection, key: str) -> None: ...


class Database(ABC):
    engine: sa.Engine
    queue_url: str  # where the job queue keeps its own tables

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


class Sqlite(Database):
    def __init__(self, folder: Path) -> None:
        self.path = folder / "parafit.sqlite"
        queue_path = folder / "queue.sqlite"
        self.queue_url = sa.URL.create("sqlite", database=str(queue_path)).render_as_string()
        # Changing the journal mode does not wait for other processes, so they take turns.
        with locked(folder):
            for path in (self.path, queue_path):
                with closing(sqlite3.connect(path)) as connection:
                    connection.execute("PRAGMA journal_mode=WAL")
        self.engine = sa.create_engine(
            "sqlite://", creator=self.connect, poolclass=sa.QueuePool, max_overflow=-1, hide_parameters=True
        )
        # Threads queue here, which is fairer and quicker than SQLite's own sleep and retry.
        self._writing = threading.Lock()

    def connect(self, timeout: float = 30) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self.path, timeout=timeout, isolation_level=None, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous=FULL")
        connection.execute(f"PRAGMA journal_size_limit={1 << 24}")
        return connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._writing, self.read() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def lock(self, connection: sa.Connection, key: str) -> None:
        """A writer already has the whole database to itself."""

    def _is_full(self, error: Any) -> bool:
        return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL


class Postgres(Database):
    def __init__(self, url: str) -> None:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        # Without these, a server that vanishes holds requests for minutes.
        patience = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
        address = address.set(query={**patience, **address.query})
        self.queue_url = address.render_as_string(hide_password=False)
        self.engine = sa.create_engine(address, pool_pre_ping=True, pool_timeout=10, hide_parameters=True)

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.read() as connection, connection.begin():
            yield connection

    def lock(self, connection: sa.Connection, key: str) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(key.encode()))))

    def _is_full(self, error: Any) -> bool:
        return getattr(error, "sqlstate", None) == "53100"


class Transaction:
    """Reads and writes that join a transaction which is already open."""

    def __init__(self, database: Database, connection: sa.Connection) -> None:
        self.lock = database.lock
        self._connection = connection

    def read(self) -> AbstractContextManager[sa.Connection]:
        return nullcontext(self._connection)

    write = read


class Guarded:
    """A database whose every transaction starts with a check."""

    def __init__(self, database: Database, guard: Callable[[sa.Connection], None]) -> None:
        self.read, self.lock = database.read, database.lock
        self._database = database
        self._guard = guard

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._database.write() as connection:
            self._guard(connection)
            yield connection
