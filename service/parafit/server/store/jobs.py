"""Jobs: the request as it was sent, how far it has got, and its outcome."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from parafit.server.store import tables
from parafit.server.store.collection import Collection, Record
from parafit.server.store.database import Database, Transaction
from parafit.server.store.references import Briefly
from parafit.server.store.tables import executors, payloads
from parafit.server.store.tables import job_states as states

_UNFINISHED = states.c.status.in_(["queued", "running"])


@dataclass(frozen=True)
class JobState:
    status: str
    progress: float
    outcome: str | None = None  # JSON: the result, or the problem


class JobEndedError(Exception):
    """The job was cancelled, deleted, or finished by another process."""


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.records = Collection(database, tables.jobs, "job", Briefly())
        self.changed = threading.Event()  # wakes this process's supervisor

    def add(self, id: str, document: dict[str, Any], body: bytes) -> Record:
        with self._database.write() as connection:
            record = self.records.within(Transaction(self._database, connection)).add(
                id, document, None, body
            )
            if connection.scalar(sa.select(states.c.id).where(states.c.id == id)) is None:
                state = {"id": id, "status": "queued", "progress": 0, "attempts": 0, "cancellable": True}
                connection.execute(states.insert(), state)
        self.changed.set()
        return record

    def delete(self, reference: str) -> None:
        with self._database.write() as connection:
            record = self.records.within(Transaction(self._database, connection)).delete(reference)
            connection.execute(states.delete().where(states.c.id == record.id))

    def states(self, ids: Sequence[str], *, outcomes: bool) -> dict[str, JobState]:
        columns = [states.c.id, states.c.status, states.c.progress, *[states.c.outcome] * outcomes]
        with self._database.read() as connection:
            rows = connection.execute(sa.select(*columns).where(states.c.id.in_(ids))).all()
        return {row[0]: JobState(*row[1:]) for row in rows}

    def counts(self) -> dict[str, int]:
        """How many jobs are queued, and how many are running."""
        query = sa.select(states.c.status, sa.func.count()).where(_UNFINISHED).group_by(states.c.status)
        with self._database.read() as connection:
            return {"queued": 0, "running": 0} | dict(connection.execute(query).all())

    def unfinished(self) -> list[str]:
        """Oldest first."""
        query = sa.select(states.c.id).join(tables.jobs, tables.jobs.c.id == states.c.id).where(_UNFINISHED)
        with self._database.read() as connection:
            return list(connection.scalars(query.order_by(tables.jobs.c.position)))

    def start(self, id: str) -> int:
        """How many times the job has now been started without being handed back."""
        with self._database.write() as connection:
            return _change(connection, id, status="running", progress=0, attempts=states.c.attempts + 1)

    def report(self, id: str, progress: float) -> None:
        with self._database.write() as connection:
            _change(connection, id, progress=progress)

    def hand_back(self, id: str) -> None:
        with self._database.write() as connection:
            _change(connection, id, status="queued", progress=0, attempts=0)

    def commit_to(self, id: str, connection: sa.Connection) -> None:
        """Guards what a job stores: a cancelled job stores nothing, and one that has stored succeeds."""
        _change(connection, id, cancellable=False)

    def finish(self, id: str, status: str, outcome: str) -> None:
        with self._database.write() as connection:
            progress = 1 if status == "succeeded" else states.c.progress
            _change(connection, id, status=status, outcome=outcome, progress=progress)
            _drop_request(connection, id)

    def cancel(self, id: str) -> None:
        cancelling = states.update().where(states.c.id == id, _UNFINISHED, states.c.cancellable)
        with self._database.write() as connection:
            if connection.execute(cancelling.values(status="cancelled")).rowcount:
                _drop_request(connection, id)

    def renew_lease(self, executor: str, seconds: float) -> None:
        with self._database.write() as connection:
            self._database.lock(connection, "executors")
            ended = (executors.c.id == executor) | (executors.c.expires_at < time.time())
            connection.execute(executors.delete().where(ended))
            connection.execute(executors.insert(), {"id": executor, "expires_at": time.time() + seconds})

    def live_executors(self) -> set[str]:
        with self._database.read() as connection:
            return set(
                connection.scalars(sa.select(executors.c.id).where(executors.c.expires_at > time.time()))
            )


def _change(connection: sa.Connection, id: str, **values: object) -> int:
    """Update an unfinished job, and return its attempts."""
    changing = states.update().where(states.c.id == id, _UNFINISHED).values(values)
    attempts: int | None = connection.scalar(changing.returning(states.c.attempts))
    if attempts is None:
        raise JobEndedError
    return attempts


def _drop_request(connection: sa.Connection, id: str) -> None:
    """It can hold many rows, and a job that has ended no longer needs them."""
    connection.execute(payloads.delete().where(payloads.c.id == id))
