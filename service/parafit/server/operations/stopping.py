"""Ending work that nobody wants any more. The work notices at its next `parallel.checkpoint`."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from time import monotonic

from parafit.errors import InvalidInputError
from parafit.limits import Limits
from parafit.parallel import stop_check


class Stopped(BaseException):
    """Not an `Exception`, so that nothing on the way out takes it for a failed candidate or a bad file."""

    def __init__(self, reason: Exception) -> None:
        self.reason = reason


class StopSignal:
    """One request's or job's. Any thread may set it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._deadline = inf
        self._reason: Exception | None = None

    def start_clock(self) -> None:
        self._deadline = monotonic() + self._limits.seconds

    def stop(self, reason: Exception) -> None:
        self._reason = self._reason or reason

    def check(self) -> None:
        if self._reason is not None:
            raise Stopped(self._reason)
        if monotonic() > self._deadline:
            limits = self._limits
            detail = (
                f"The work was stopped after {limits.seconds:,} s (PARAFIT_MAX_{limits.time_limit.upper()}). "
                f"Ask for less. {limits.time_remedy}"
            )
            raise Stopped(InvalidInputError("time_limit_exceeded", detail.strip()))

    @contextmanager
    def obeyed(self) -> Iterator[None]:
        """Work in the block, and in the threads that it starts, ends by raising the reason to stop."""
        token = stop_check.set(self.check)
        try:
            yield
        except Stopped as stopped:
            raise stopped.reason from None
        finally:
            stop_check.reset(token)
