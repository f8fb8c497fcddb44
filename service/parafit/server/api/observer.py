"""A metric and a log line for each request."""

import asyncio
import os
import time
from contextlib import suppress
from functools import cache

import orjson
from prometheus_client import CollectorRegistry, Histogram, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from starlette.types import Scope

from parafit.errors import UnavailableError
from parafit.server.logs import write_lines
from parafit.server.operations import usage
from parafit.server.store import Store

FLUSH_SECONDS = 0.1

_SECONDS = Histogram(
    "parafit_request_seconds",
    "Time to answer a request.",
    ["operation", "status"],
    buckets=(0.001, 0.005, 0.025, 0.05, 0.25, 1, 5, 30, 300),
)


@cache
def _series(operation: str, status: int) -> Histogram:
    return _SECONDS.labels(operation, status)


def render_metrics(store: Store) -> bytes:
    """Requests and rows are summed over the workers, which share a folder, and jobs over all replicas."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    else:
        for metric in (_SECONDS, *usage.COUNTERS):
            registry.register(metric)
    return generate_latest(registry) + generate_latest(_StoreMetrics(store))


class _StoreMetrics:
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> list[Metric]:
        jobs = GaugeMetricFamily("parafit_jobs", "Jobs that have not ended.", labels=["status"])
        with suppress(UnavailableError):
            for status, number in self._store.jobs.counts().items():
                jobs.add_metric([status], number)
        up = GaugeMetricFamily("parafit_database_up", "Whether the database answers.", bool(jobs.samples))
        return [jobs, up]


class Observer:
    """Lines are written in batches: a system call for each would slow small predictions."""

    def __init__(self, access_log: bool) -> None:
        self._access_log = access_log
        self._lines: list[bytes] = []

    def record(self, scope: Scope, request_id: bytes, status: int, seconds: float) -> None:
        _series(getattr(scope.get("route"), "name", "none"), status).observe(seconds)
        if not self._access_log:
            return
        if not self._lines:
            asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)
        entry = {
            "time": time.time(),
            "level": "info",
            "request_id": request_id.decode(),
            "method": scope["method"],
            "path": scope["path"][:200],
            "status": status,
            "microseconds": int(seconds * 1e6),
        }
        self._lines.append(orjson.dumps(entry, option=orjson.OPT_APPEND_NEWLINE))

    def flush(self) -> None:
        write_lines(b"".join(self._lines))
        self._lines.clear()
