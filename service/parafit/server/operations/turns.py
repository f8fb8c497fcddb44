"""Threads that take turns at the same key."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakValueDictionary

from parafit.parallel import checkpoint

_CHECK_SECONDS = 0.25


class Turns:
    def __init__(self) -> None:
        self._locks: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._finding = threading.Lock()

    @contextmanager
    def turn(self, key: str) -> Iterator[None]:
        """A thread whose work is no longer wanted stops waiting."""
        with self._finding:
            lock = self._locks.setdefault(key, threading.Semaphore())
        while not lock.acquire(timeout=_CHECK_SECONDS):
            checkpoint()
        try:
            yield
        finally:
            lock.release()
