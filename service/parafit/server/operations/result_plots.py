"""The plot of a reply, whether it was made just now or stored by a job."""

from pydantic import TypeAdapter

from parafit.errors import ConflictError
from parafit.schemas.data import Data
from parafit.schemas.models import Model
from parafit.schemas.selection import Selection
from parafit.server.operations import jobs
from parafit.server.operations.context import Context
from parafit.server.operations.plots import model_plot, reports
from parafit.server.plots.sheet import Plot
from parafit.server.schemas.jobs import Job
from parafit.server.schemas.studies import BiasVariance, EstimatorStudy, LearningCurve, Normality

Result = Model | Selection | BiasVariance | EstimatorStudy | LearningCurve | Normality

_JOBS: TypeAdapter[Job] = TypeAdapter(Job)


def result_plot(context: Context, result: Result, data: Data | None) -> Plot:
    """`data` is what the result was made from. It says which features are dates."""
    match result:
        case Model():
            return model_plot(context, result.id)
        case Selection():
            return reports.selection_plot(result)
        case BiasVariance():
            return reports.bias_variance_plot(result, context, data)
        case EstimatorStudy():
            return reports.estimator_plot(result)
        case LearningCurve():
            return reports.learning_plot(result)
        case Normality():
            return reports.normality_plot(result, context, data)


def job_plot(context: Context, reference: str) -> Plot:
    job = _JOBS.validate_json(jobs.read(context, reference))
    if job.result is None:
        raise ConflictError("no_result", f"The job has no result to draw: its status is {job.status}.")
    dataset = context.store.jobs.records.get(job.id).document["dataset_id"]
    is_stored = dataset and context.store.datasets.has(dataset)
    return result_plot(context, job.result, Data(dataset=dataset) if is_stored else None)
