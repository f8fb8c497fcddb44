"""Submitting, reading and running jobs. A job calls the same operation as its route."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

import orjson
from pydantic import BaseModel, TypeAdapter

from parafit.errors import NotFoundError, ParafitError, UnavailableError
from parafit.server.operations import models, selection, studies
from parafit.server.operations.context import Context
from parafit.server.operations.failures import explain, problem_of
from parafit.server.schemas.jobs import JobPage, JobRequest, JobSummary
from parafit.server.store import Record
from parafit.server.store.database import DatabaseUnavailableError, StorageFullError
from parafit.server.store.jobs import JobEndedError, JobState
from parafit.tables.json_body import parse_body

log = logging.getLogger(__name__)

MOST_QUEUED = 1000
# A job that keeps taking its process down must not do so for ever.
MOST_ATTEMPTS = 10
REPORT_SECONDS = 0.2
RETRY_SECONDS = 2

_PLANS: dict[str, Callable[[Context, Any], Callable[[], BaseModel]]] = {
    "models": models.plan_fit,
    "model-selection": selection.plan_selection,
    "bias-variance": studies.plan_bias_variance,
    "estimator-study": studies.plan_estimator_study,
    "learning-curve": studies.plan_learning_curve,
    "normality": studies.plan_normality,
}
_REQUESTS: TypeAdapter[JobRequest] = TypeAdapter(JobRequest)


def submit(context: Context, job: JobRequest, body: bytes) -> bytes:
    """Check the request as far as can be done without the work, and store `body` to be run later."""
    jobs = context.store.jobs
    id = context.new_id("job")
    if not jobs.records.has(id):
        if jobs.counts()["queued"] >= MOST_QUEUED:
            raise UnavailableError("overloaded", f"{MOST_QUEUED:,} jobs are waiting. Retry later.")
        # By the time the job runs, the name may stand for a newer version.
        dataset = getattr(getattr(job.request, "data", None), "dataset", None)
        dataset_id = dataset and context.store.datasets.resolve(dataset)
        _PLANS[job.kind](context, job.request)
        jobs.add(id, {"kind": job.kind, "dataset_id": dataset_id}, body)
    return read(context, id)


def read(context: Context, reference: str) -> bytes:
    """A `Job` as JSON. The outcome is passed on as stored, since it can be large and is polled for."""
    record = context.store.jobs.records.get(reference)
    state = context.store.jobs.states([record.id], outcomes=True).get(record.id)
    if state is None:
        raise NotFoundError("not_found", "The job has been deleted.")
    job = _summarize(record, state).model_dump(mode="json") | {"result": None, "error": None}
    if state.outcome is not None:
        job["result" if state.status == "succeeded" else "error"] = orjson.Fragment(state.outcome)
    return orjson.dumps(job)


def list_page(context: Context, limit: int, cursor: str | None) -> JobPage:
    records, following = context.store.jobs.records.list(limit, cursor)
    states = context.store.jobs.states([record.id for record in records], outcomes=False)
    items = [_summarize(record, states[record.id]) for record in records if record.id in states]
    return JobPage(items=items, next=following)


def cancel(context: Context, reference: str) -> bytes:
    context.store.jobs.cancel(context.store.jobs.records.resolve(reference))
    return read(context, reference)


def _summarize(record: Record, state: JobState) -> JobSummary:
    return JobSummary.model_validate({**vars(record), **record.document, **vars(state)})


class _StoppingError(Exception):
    """This process is shutting down."""


def run(context: Context, id: str, stopping: threading.Event) -> None:
    """Run a job to its end, or else leave it unfinished for the supervisor to queue again."""
    jobs = context.store.jobs
    try:
        try:
            attempts = jobs.start(id)
            status, outcome = _attempt(context, id, attempts, stopping)
            jobs.finish(id, status, outcome.model_dump_json())
            log.info("The job %s.", status, extra={"job_id": id})
        except _StoppingError:
            jobs.hand_back(id)
    except JobEndedError:
        pass
    except UnavailableError:
        log.warning("The job waits for the store.", exc_info=True, extra={"job_id": id})
        stopping.wait(RETRY_SECONDS)


def _attempt(context: Context, id: str, attempts: int, stopping: threading.Event) -> tuple[str, BaseModel]:
    if attempts > MOST_ATTEMPTS:
        detail = (
            f"The job was cut short {MOST_ATTEMPTS} times. It may need more memory or disk than there is."
        )
        return "failed", problem_of(ParafitError("job_abandoned", detail))
    store = context.store
    report = _Progress(partial(store.jobs.report, id), stopping)
    context = replace(context, store=store.guarded(partial(store.jobs.commit_to, id)), seed=id, report=report)
    try:
        report(0)
        job = _stored_request(context, id)
        return "succeeded", _PLANS[job.kind](context, job.request)()
    except (JobEndedError, _StoppingError, DatabaseUnavailableError, StorageFullError):
        raise
    except Exception as error:
        return "failed", problem_of(explain(error, job_id=id))


def _stored_request(context: Context, id: str) -> JobRequest:
    records = context.store.jobs.records
    body = parse_body(records.payload(id), context.limits)
    if dataset_id := records.get(id).document["dataset_id"]:
        body["request"]["data"]["dataset"] = dataset_id
    return _REQUESTS.validate_python(body)


class _Progress:
    """Writes the progress a few times a second, which is also how a job learns that it was cancelled."""

    def __init__(self, write: Callable[[float], None], stopping: threading.Event) -> None:
        self._write = write
        self._stopping = stopping
        self._done = 0.0
        self._due = monotonic() + REPORT_SECONDS

    def __call__(self, fraction: float) -> None:
        if self._stopping.is_set():
            raise _StoppingError
        # Only a job that has succeeded shows 1, and progress never goes back.
        self._done = max(self._done, min(float(fraction), 0.99))
        if monotonic() >= self._due:
            # The work goes on without the database, which may be back before it is needed.
            with suppress(UnavailableError):
                self._write(self._done)
            self._due = monotonic() + REPORT_SECONDS
