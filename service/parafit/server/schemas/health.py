"""Liveness and readiness."""

from parafit.schemas.base import Reply


class Health(Reply):
    """The service is well. When it is not, the reply is a problem."""

    status: str
    """Always `ok`."""
    version: str
    """Parafit's version."""
