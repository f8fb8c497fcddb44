"""Each process's background work: keeping jobs moving, and tidying the store."""

import logging
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from time import monotonic, sleep
from typing import TYPE_CHECKING

from parafit.errors import UnavailableError
from parafit.server.operations import jobs
from parafit.server.operations.context import Context

if TYPE_CHECKING:
    from parafit.server.operations.job_queue import JobQueue

log = logging.getLogger(__name__)

POLL_SECONDS = 1
TIDY_SECONDS = 60
HAND_BACK_SECONDS = 3


class Supervisor:
    """The store is the record of jobs, and the queue follows it. No queue starts before there is a job."""

    def __init__(self, context: Context, concurrent_jobs: int, lease_seconds: float) -> None:
        self._context = context
        self._jobs = context.store.jobs
        self._concurrent_jobs = concurrent_jobs
        self._lease_seconds = lease_seconds
        self._executor = secrets.token_hex(8)
        self._queue: JobQueue | None = None
        self._running: set[str] = set()
        self._stopping = threading.Event()
        self._dispatcher = self._repeat(self._dispatch, POLL_SECONDS, self._jobs.changed)
        self._repeat(context.store.tidy, TIDY_SECONDS, self._stopping)
        self._repeat(self._renew_lease, lease_seconds / 4, self._stopping)

    def close(self) -> None:
        """Hand running jobs back, for another process or the next start."""
        self._stopping.set()
        self._jobs.changed.set()
        deadline = monotonic() + HAND_BACK_SECONDS
        self._dispatcher.join(HAND_BACK_SECONDS)
        while self._running and monotonic() < deadline:
            sleep(0.02)
        if self._queue is not None:
            self._queue.close()
            with suppress(UnavailableError):
                self._jobs.renew_lease(self._executor, 0)

    def _repeat(self, task: Callable[[], None], seconds: float, wake: threading.Event) -> threading.Thread:
        def loop() -> None:
            while not self._stopping.is_set():
                try:
                    task()
                except Exception:
                    log.warning("Background work failed, and will be tried again.", exc_info=True)
                wake.wait(seconds)

        thread = threading.Thread(target=loop, name="parafit-supervisor", daemon=True)
        thread.start()
        return thread

    def _renew_lease(self) -> None:
        if self._queue is not None:
            self._jobs.renew_lease(self._executor, self._lease_seconds)

    def _dispatch(self) -> None:
        self._jobs.changed.clear()
        if not (unfinished := self._jobs.unfinished()):
            return
        if self._queue is None:
            from parafit.server.operations.job_queue import JobQueue

            self._jobs.renew_lease(self._executor, self._lease_seconds)
            url = self._context.store.database.queue_url
            self._queue = JobQueue(url, self._executor, self._concurrent_jobs, self._run)
        self._queue.reconcile(unfinished, lambda: self._jobs.live_executors() | {self._executor})

    def _run(self, id: str) -> None:
        self._running.add(id)
        try:
            jobs.run(self._context, id, self._stopping)
        finally:
            self._running.discard(id)
            self._jobs.changed.set()
