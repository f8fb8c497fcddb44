"""Reading a request's body within its limits."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from math import inf
from time import monotonic

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from parafit.limits import Limits
from parafit.server.api.admission import Admission
from parafit.server.api.problems import RefusedError
from parafit.server.settings import Settings

IMPORT_PATH = "/models/import"
# As in "-2.2250738585072014e-308, ".
_MOST_NUMBER_CHARACTERS = 26
_CHECK_SECONDS = 0.5
_CONTENDED_SECONDS = 5


async def read_body(receive: Receive, most: float = inf) -> Message:
    """The body as one message, or its start where it is over `most` bytes."""
    chunks, size, more = [], 0, True
    while more and size <= most:
        message = await receive()
        if message["type"] != "http.request":
            raise ClientDisconnect
        chunks.append(message["body"])
        size, more = size + len(message["body"]), message["more_body"]
    return {"type": "http.request", "body": b"".join(chunks), "more_body": more}


def starting_with(start: Message, receive: Receive) -> Receive:
    unread = [start]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay


@dataclass(frozen=True)
class SizeLimit:
    """The most bytes that one kind of request may send."""

    limits: Limits
    path: str
    is_upload: bool

    def check(self, size: int) -> None:
        limits = self.limits
        if self.is_upload:
            limits.check("file_bytes", size, "Bytes in the upload")
        elif self.path != IMPORT_PATH:
            limits.check("body_bytes", size, "Bytes in the body", "Upload the rows to /datasets as a file.")
        elif size > limits.body_bytes:
            # Whatever can be stored can be imported.
            arrays = (size - limits.body_bytes) // _MOST_NUMBER_CHARACTERS * 8
            limits.check("model_bytes", arrays, "Bytes in the model, at the least")


class Pace:
    """How far a body that holds a place has fallen behind the least rate. Being ahead earns nothing."""

    def __init__(self, settings: Settings, admission: Admission, size: int) -> None:
        self._settings, self._admission, self._size = settings, admission, size
        self._seconds_behind = 0.0

    def record(self, seconds_waited: float, n_bytes: int) -> None:
        settings = self._settings
        rate, patience = float(settings.least_body_rate), settings.stall_seconds
        if self._admission.is_contended:
            # While others wait, a body gets no longer to arrive than its work gets to run.
            rate = max(rate, self._size / settings.max.request_seconds)
            patience = min(patience, _CONTENDED_SECONDS)
        self._seconds_behind = max(self._seconds_behind + seconds_waited - n_bytes / rate, 0)
        if self._seconds_behind > patience:
            detail = (
                f"The body fell {patience:g} seconds behind the least rate of {rate:,.0f} bytes a second."
            )
            raise RefusedError(408, "body_stalled", detail)


def bounded(receive: Receive, limit: SizeLimit, pace: Pace) -> Receive:
    """Refuses a body that outgrows its limit, or that comes too slowly."""
    size, more = 0, True

    async def receive_bounded() -> Message:
        nonlocal size, more
        if not more:
            return await receive()
        message = None
        while message is None:
            started = monotonic()
            with suppress(TimeoutError):
                async with asyncio.timeout(_CHECK_SECONDS):
                    message = await receive()
            n_bytes = len(message.get("body", b"")) if message else 0
            more = message is None or message.get("more_body", False)
            if more:
                # A longer wait than was asked for is the service's own delay.
                pace.record(min(monotonic() - started, _CHECK_SECONDS), n_bytes)
        limit.check(size := size + n_bytes)
        return message

    return receive_bounded
