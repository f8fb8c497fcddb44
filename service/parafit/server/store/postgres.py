"""PostgreSQL, which replicas can share."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from parafit.errors import UnavailableError
from parafit.server.store.database import Database
from parafit.server.store.tables import metadata

_RIGHTS = ("SELECT", "INSERT", "UPDATE", "DELETE")


class Postgres(Database):
    def __init__(self, url: str) -> None:
        address = sa.make_url(url).set(drivername="postgresql+psycopg")
        # Without these, a server that vanishes holds requests for minutes.
        patience = {"connect_timeout": "3", "tcp_user_timeout": "10000", "keepalives_idle": "5"}
        self.engine = sa.create_engine(
            address.set(query={**patience, **address.query}),
            # Whoever gets a lock must see what its last holder wrote.
            isolation_level="READ COMMITTED",
            pool_pre_ping=True,
            pool_timeout=10,
            hide_parameters=True,
        )
        sa.event.listen(self.engine, "do_execute", _execute_in_binary)

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        with self.read() as connection, connection.begin():
            yield connection

    def lock(self, connection: sa.Connection, key: str) -> None:
        connection.execute(sa.select(sa.func.pg_advisory_xact_lock(zlib.crc32(key.encode()))))

    def check_usable(self) -> None:
        with self.read() as connection:
            if connection.scalar(sa.select(sa.func.current_setting("transaction_read_only"))) == "on":
                raise UnavailableError("bad_store", "the database is read-only")
            # The tables that are still to come will be this role's own.
            for name in sorted(metadata.tables.keys() & sa.inspect(connection).get_table_names()):
                held = {f"{right} on {name}": sa.func.has_table_privilege(name, right) for right in _RIGHTS}
                if (counter := metadata.tables[name].autoincrement_column) is not None:
                    sequence = sa.func.pg_get_serial_sequence(name, counter.name)
                    held[f"USAGE on the sequence of {name}"] = sa.func.has_sequence_privilege(
                        sequence, "USAGE"
                    )
                for right, granted in zip(
                    held, connection.execute(sa.select(*held.values())).one(), strict=True
                ):
                    if not granted:
                        raise UnavailableError("bad_store", f"the database role lacks {right}")

    def require_room(self, n_bytes: int) -> None:
        """The server's disk cannot be seen from here."""

    def shrink(self) -> None:
        """Autovacuum does it."""

    def _is_full(self, error: Any) -> bool:
        return getattr(error, "sqlstate", None) == "53100"


def _execute_in_binary(cursor: Any, statement: str, parameters: Any, context: Any) -> bool:
    """For the execution option `binary`. As text, bytes come in hexadecimal, and at most 512 MiB of them."""
    if binary := bool(context and context.execution_options.get("binary")):
        cursor.execute(statement, parameters, binary=True)
    return binary
