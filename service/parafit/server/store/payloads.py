"""A record's bytes. They are kept in pieces, since `pg_dump` cannot copy a value of over 512 MiB."""

import sqlalchemy as sa

from parafit.limits import MIB
from parafit.server.store.tables import payload_tails, payloads

PIECE_BYTES = 16 * MIB


def write_payload(connection: sa.Connection, id: str, content: bytes) -> None:
    connection.execute(payloads.insert(), {"id": id, "content": content[:PIECE_BYTES]})
    for start in range(PIECE_BYTES, len(content), PIECE_BYTES):
        piece = {"id": id, "start": start, "content": content[start : start + PIECE_BYTES]}
        connection.execute(payload_tails.insert(), piece)


def read_payload(connection: sa.Connection, id: str) -> bytes | None:
    # In one statement, so that a deletion cannot come between the pieces.
    query = sa.union_all(
        sa.select(sa.literal_column("0"), payloads.c.content).where(payloads.c.id == id),
        sa.select(payload_tails.c.start, payload_tails.c.content).where(payload_tails.c.id == id),
    )
    pieces = sorted(connection.execute(query, execution_options={"binary": True}))
    return b"".join(content for _, content in pieces) if pieces else None


def delete_payload(connection: sa.Connection, id: str) -> None:
    for table in (payloads, payload_tails):
        connection.execute(table.delete().where(table.c.id == id))
