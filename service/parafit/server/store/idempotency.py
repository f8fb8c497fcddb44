"""What each idempotency key was first used for."""

import secrets
import time

import sqlalchemy as sa

from parafit.server.store.database import Database
from parafit.server.store.tables import deleted_ids
from parafit.server.store.tables import idempotency_keys as keys

KEPT_SECONDS = 7 * 24 * 3600


class IdempotencyKeys:
    def __init__(self, database: Database) -> None:
        self._database = database

    def seed(self, key: str) -> str:
        """The same random text for every use of a key, until the key expires."""
        with self._database.write() as connection:
            self._database.lock(connection, key)
            seed: str | None = connection.scalar(sa.select(keys.c.seed).where(keys.c.key == key))
            if seed is None:
                seed = secrets.token_hex(16)
                connection.execute(keys.insert().values(key=key, seed=seed, created_at=time.time()))
        return seed

    def bind(self, key: str, fingerprint: str) -> str | None:
        """Tie a free key to a request. For a key that is not free, return the request that it is tied to."""
        with self._database.write() as connection:
            self._database.lock(connection, key)
            earlier: str | None = connection.scalar(sa.select(keys.c.fingerprint).where(keys.c.key == key))
            if earlier is None:
                connection.execute(keys.update().where(keys.c.key == key).values(fingerprint=fingerprint))
        return earlier

    def free(self, key: str) -> None:
        with self._database.write() as connection:
            connection.execute(keys.update().where(keys.c.key == key).values(fingerprint=None))

    def expire(self) -> None:
        oldest = time.time() - KEPT_SECONDS
        with self._database.write() as connection:
            connection.execute(keys.delete().where(keys.c.created_at < oldest))
            connection.execute(deleted_ids.delete().where(deleted_ids.c.deleted_at < oldest))
