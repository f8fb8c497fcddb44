"""A bound on heavy requests, by their count and the size of their bodies or replies."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from parafit.server.api.problems import RefusedError
from parafit.server.settings import Settings

MOST_WAITING = 128


class Admission:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._running = self._bytes = self._waiting = 0
        self._line = asyncio.Lock()  # fair, so small requests never keep a large one out
        self._freed = asyncio.Event()

    @property
    def is_contended(self) -> bool:
        return self._waiting > 0

    @asynccontextmanager
    async def place(self, size: int) -> AsyncIterator[None]:
        await self._wait_for_room(size)
        self._running += 1
        self._bytes += size
        try:
            yield
        finally:
            self._running -= 1
            self._bytes -= size
            self._freed.set()

    def _has_room(self, size: int) -> bool:
        fits = self._bytes + size <= self._settings.heavy_bytes
        return self._running == 0 or (fits and self._running < self._settings.heavy_requests)

    async def _wait_for_room(self, size: int) -> None:
        self._waiting += 1
        try:
            patience = self._settings.heavy_wait_seconds if self._waiting <= MOST_WAITING else 0
            async with asyncio.timeout(patience), self._line:
                while not self._has_room(size):
                    self._freed.clear()
                    await self._freed.wait()
        except TimeoutError:
            detail = "The service is busy with other heavy work. Retry shortly, or send this to /jobs."
            raise RefusedError(429, "overloaded", detail) from None
        finally:
            self._waiting -= 1
