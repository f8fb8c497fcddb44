"""Errors, as RFC 9457 problem details."""

from parafit.schemas.base import Reply


class Problem(Reply):
    """Why a request failed."""

    title: str
    """The name of the HTTP status."""
    status: int
    """The HTTP status."""
    code: str
    """Stable, for programs."""
    detail: str
    """What is wrong, where, and what to do."""


class InferenceError(Reply):
    """Why a request under `/v2` failed, as the Open Inference Protocol has it."""

    error: str
    """What is wrong, where, and what to do."""
