"""The embedded database."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from parafit.errors import UnavailableError
from parafit.server.store.database import Database
from parafit.server.store.locks import locked
from parafit.server.store.reserve import RESERVE_BYTES, Reserve, StorageFullError

OLDEST_VERSION = (3, 9)
_INCREMENTAL = 2
# Moving pages takes room in the write-ahead log, so few are moved at a time.
_PAGES_PER_STEP = 256


class Sqlite(Database):
    def __init__(self, folder: Path, reserve: Reserve) -> None:
        self.path = folder / "parafit.sqlite"
        self._reserve = reserve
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
        # Some builds overwrite what is deleted, which takes as much room again. `shrink` removes it instead.
        connection.execute("PRAGMA secure_delete=FAST")
        return connection

    def migrate(self) -> None:
        # Changing these modes does not wait for other processes, so they take turns.
        with locked(self.path.with_name("start.lock")), self.read() as connection:
            run = connection.exec_driver_sql
            # An existing file takes up the mode only by being written anew, which needs room for two copies.
            if run("PRAGMA auto_vacuum").scalar() != _INCREMENTAL and self._has_room(
                self.path.stat().st_size
            ):
                run("PRAGMA auto_vacuum=INCREMENTAL")
                with suppress(sa.exc.OperationalError):
                    run("VACUUM")
            run("PRAGMA journal_mode=WAL")
        super().migrate()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self._writing, self.read() as connection, connection.begin():
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def lock(self, connection: sa.Connection, key: str) -> None:
        """A writer already has the whole database to itself."""

    def check_usable(self) -> None:
        if sqlite3.sqlite_version_info < OLDEST_VERSION:
            oldest = ".".join(map(str, OLDEST_VERSION))
            detail = f"this Python has SQLite {sqlite3.sqlite_version}, and {oldest} or later is needed"
            raise UnavailableError("bad_store", detail)

    def require_room(self, n_bytes: int) -> None:
        if not (self._reserve.restore() and self._has_room(n_bytes)):
            raise StorageFullError

    def _has_room(self, n_bytes: int) -> bool:
        """What is written goes to the write-ahead log first, and then to the database."""
        return shutil.disk_usage(self.path.parent).free > 2 * n_bytes

    def shrink(self) -> None:
        # A little is left for the next write to reuse, unless the disk is nearly full.
        kept_pages = _PAGES_PER_STEP if self._has_room(RESERVE_BYTES) else 0
        while True:
            with self._writing, self.read() as connection:
                run = connection.exec_driver_sql
                shrinks = run("PRAGMA auto_vacuum").scalar() == _INCREMENTAL
                if not shrinks or run("PRAGMA freelist_count").scalar_one() <= kept_pages:
                    return
                # Only a script runs this statement to its end.
                script = f"PRAGMA incremental_vacuum({_PAGES_PER_STEP}); PRAGMA wal_checkpoint(TRUNCATE)"
                self._run_script(connection, script)

    def _run_script(self, connection: sa.Connection, script: str) -> None:
        try:
            connection.connection.executescript(script)
        except sqlite3.OperationalError as error:
            raise sa.exc.OperationalError(script, None, error) from error

    def _is_full(self, error: Any) -> bool:
        return getattr(error, "sqlite_errorcode", None) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_SHMSIZE)
