"""The queue of jobs: each request as it was sent, who holds it, how far it has got, and its outcome."""

import secrets
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from parafit.server.store import tables
from parafit.server.store.collection import Collection, Record
from parafit.server.store.database import Database, Transaction
from parafit.server.store.payloads import delete_payload
from parafit.server.store.references import ExpiringIdCache
from parafit.server.store.tables import job_states as states

_UNFINISHED = states.c.status.in_(["queued", "running"])


@dataclass(frozen=True)
class JobState:
    status: str
    progress: float
    outcome: str | None = None  # JSON: the result, or the problem


@dataclass(frozen=True)
class Claim:
    """One try at a job. Only the latest can change the job or store its result."""

    id: str
    holder: str
    attempts: int


class JobEndedError(Exception):
    """The job was cancelled, deleted, or taken over by another process."""


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.records = Collection(database, tables.jobs, "job", ExpiringIdCache())
        self.changed = threading.Event()  # wakes this process's supervisor

    def add(self, id: str, document: dict[str, Any], body: bytes) -> Record:
        with self._database.write() as connection:
            record = self.records.within(Transaction(connection)).add(id, document, None, body)
            if connection.scalar(sa.select(states.c.id).where(states.c.id == id)) is None:
                state = {"id": id, "status": "queued", "progress": 0, "attempts": 0, "cancellable": True}
                connection.execute(states.insert(), state)
        self.changed.set()
        return record

    def delete(self, reference: str) -> None:
        with self._database.write() as connection:
            records = self.records.within(Transaction(connection))
            id = records.resolve(reference)
            # The state goes first, as it does when a job ends, so that the two cannot deadlock.
            connection.execute(states.delete().where(states.c.id == id))
            records.delete(id)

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

    def claim(self, lease_seconds: float, besides: Sequence[str] = ()) -> Claim | None:
        """Start the oldest job that is queued, or whose holder has gone silent."""
        # Most of the time there is none, and a read disturbs nobody.
        with self._database.read() as connection:
            if _oldest_free(connection, besides) is None:
                return None
        with self._database.write() as connection:
            self._database.lock(connection, "jobs")
            if (free := _oldest_free(connection, besides)) is None:
                return None
            claim = Claim(free.id, secrets.token_hex(8), free.attempts + 1)
            starting = states.update().where(states.c.id == claim.id, _is_free())
            values = {"status": "running", "progress": 0, "attempts": claim.attempts, "holder": claim.holder}
            started = connection.execute(starting.values(**values, lease_ends_at=time.time() + lease_seconds))
            return claim if started.rowcount else None

    def renew(self, claim: Claim, lease_seconds: float, progress: float) -> None:
        with self._database.write() as connection:
            _change(connection, claim, progress=progress, lease_ends_at=time.time() + lease_seconds)

    def hand_back(self, claim: Claim) -> None:
        """A try that is handed back was not cut short, so the count starts again."""
        with self._database.write() as connection:
            _change(connection, claim, status="queued", progress=0, attempts=0, holder=None)

    def commit_to(self, claim: Claim, connection: sa.Connection) -> None:
        """Guards what a job stores: a cancelled job stores nothing, and one that has stored succeeds."""
        _change(connection, claim, cancellable=False)

    def finish(self, claim: Claim, status: str, outcome: str) -> None:
        with self._database.write() as connection:
            progress = 1 if status == "succeeded" else states.c.progress
            _change(connection, claim, status=status, outcome=outcome, progress=progress)
            # The request can hold many rows, and is no longer needed.
            delete_payload(connection, claim.id)

    def cancel(self, id: str) -> None:
        cancelling = states.update().where(states.c.id == id, _UNFINISHED, states.c.cancellable)
        with self._database.write() as connection:
            if connection.execute(cancelling.values(status="cancelled")).rowcount:
                delete_payload(connection, id)


def _is_free() -> sa.ColumnElement[bool]:
    lease_ended = sa.func.coalesce(states.c.lease_ends_at, 0) < time.time()
    return _UNFINISHED & ((states.c.status == "queued") | lease_ended)


def _oldest_free(connection: sa.Connection, besides: Sequence[str]) -> Any:
    query = sa.select(states.c.id, states.c.attempts).join(tables.jobs, tables.jobs.c.id == states.c.id)
    query = query.where(_is_free(), states.c.id.not_in(besides)).order_by(tables.jobs.c.position)
    return connection.execute(query.limit(1)).first()


def _change(connection: sa.Connection, claim: Claim, **values: object) -> None:
    held = states.update().where(states.c.id == claim.id, states.c.holder == claim.holder, _UNFINISHED)
    if not connection.execute(held.values(values)).rowcount:
        raise JobEndedError
