"""What a user is told about any exception, in a request or a job."""

import logging
from http import HTTPStatus

from parafit.errors import ParafitError, UnavailableError
from parafit.server.schemas.problems import Problem
from parafit.server.store.reserve import StorageFullError, is_disk_full

log = logging.getLogger(__name__)


def explain(error: Exception, **where: str) -> ParafitError:
    """Faults of the service are logged with `where`, which is a `request_id` or a `job_id`."""
    if isinstance(error, ParafitError):
        known = error
    elif is_disk_full(error):
        known = StorageFullError()
    elif isinstance(error, OSError):
        known = UnavailableError(
            "storage_unavailable",
            "A stored file could not be read or written. Retry, unless its data set has been deleted.",
        )
    elif isinstance(error, MemoryError):
        known = UnavailableError("out_of_memory", "The service ran out of memory. Retry, or send less.")
    else:
        ids = ", ".join(where.values())
        known = ParafitError("internal_error", f"The service has a fault, which is in its log under {ids}.")
    if known.status >= 500:
        log.error(known.code, exc_info=error, extra=where)
    return known


def problem_of(error: ParafitError) -> Problem:
    # A detail can quote text that is not valid Unicode.
    detail = error.detail.encode(errors="backslashreplace").decode()
    return Problem(title=HTTPStatus(error.status).phrase, status=error.status, code=error.code, detail=detail)
