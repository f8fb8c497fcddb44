from typing import Annotated

from fastapi import APIRouter, Body, Depends, Path, Request, Response

from parafit.server.api.dependencies import CurrentContext, Paging
from parafit.server.api.json_route import JsonRoute
from parafit.server.operations import jobs
from parafit.server.schemas.jobs import EXAMPLE_JOB, Job, JobPage, JobRequest

router = APIRouter(prefix="/jobs", tags=["Jobs"], route_class=JsonRoute)

JobId = Annotated[str, Path(description="The job's id.")]


async def _raw_body(request: Request) -> bytes:
    return await request.body()


@router.post("", status_code=202, response_model=Job)
def submit_job(
    context: CurrentContext,
    job: Annotated[JobRequest, Body(examples=[EXAMPLE_JOB])],
    body: Annotated[bytes, Depends(_raw_body)],
) -> Response:
    """Run a fit, a selection or a study in the background. Bad input is refused here and now.

    The job survives restarts, and stores its result once. Poll it for progress and the outcome.
    """
    return Response(jobs.submit(context, job, body), 202, media_type="application/json")


@router.get("")
def list_jobs(context: CurrentContext, paging: Paging) -> JobPage:
    """List jobs, newest first."""
    return jobs.list_page(context, paging.limit, paging.cursor)


@router.get("/{job}", response_model=Job)
def get_job(context: CurrentContext, job: JobId) -> Response:
    """Read a job's progress and, once it has ended, its result or error."""
    return Response(jobs.read(context, job), media_type="application/json")


@router.post("/{job}/cancel", response_model=Job)
def cancel_job(context: CurrentContext, job: JobId) -> Response:
    """Stop a job, which then stores nothing. One that has ended or stored its model is left alone."""
    return Response(jobs.cancel(context, job), media_type="application/json")


@router.delete("/{job}", status_code=204)
def delete_job(context: CurrentContext, job: JobId) -> None:
    """Stop a job and forget it. A model or selection that it has stored stays."""
    context.store.freeing(lambda: context.store.jobs.delete(job))
