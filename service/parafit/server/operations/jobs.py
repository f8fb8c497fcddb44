"""Submitting, reading and running jobs. A job calls the same operation as its route."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson
from pydantic import BaseModel, TypeAdapter

from parafit.errors import NotFoundError, UnavailableError
from parafit.server.operations import models, selection, studies
from parafit.server.operations.context import Context
from parafit.server.schemas.jobs import JobPage, JobRequest, JobSummary
from parafit.server.store import Record
from parafit.server.store.jobs import JobState
from parafit.tables.json_body import parse_body

MOST_QUEUED = 1000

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
        # By the time the job runs, a name or an alias may stand for another version.
        dataset = getattr(getattr(job.request, "data", None), "dataset", None)
        dataset_id = dataset and context.store.datasets.resolve(dataset)
        model = getattr(job.request, "model", None)
        model_id = model and context.store.models.resolve(model)
        _PLANS[job.kind](replace(context, limits=context.limits.for_job()), job.request)
        jobs.add(id, {"kind": job.kind, "dataset_id": dataset_id, "model_id": model_id}, body)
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
    jobs = context.store.jobs
    context.store.freeing(lambda: jobs.cancel(jobs.records.resolve(reference)))
    return read(context, reference)


def _summarize(record: Record, state: JobState) -> JobSummary:
    return JobSummary.model_validate({**vars(record), **record.document, **vars(state)})


def run(context: Context, id: str) -> BaseModel:
    """The reply that the job's route would give."""
    records = context.store.jobs.records
    body = parse_body(records.payload(id), context.limits)
    pinned = records.get(id).document
    if dataset_id := pinned["dataset_id"]:
        body["request"]["data"]["dataset"] = dataset_id
    if model_id := pinned.get("model_id"):
        body["request"]["model"] = model_id
    job = _REQUESTS.validate_python(body)
    return _PLANS[job.kind](context, job.request)()
