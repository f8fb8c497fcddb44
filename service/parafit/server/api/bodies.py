"""Reading a request's body within its limits."""

import asyncio
from math import inf

from starlette.requests import ClientDisconnect
from starlette.types import Message, Receive

from parafit.limits import Limits
from parafit.server.api.problems import RefusedError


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


def check_size(limits: Limits, upload: bool, size: int) -> None:
    if upload:
        limits.check("file_bytes", size, "Bytes in the upload")
    else:
        limits.check("body_bytes", size, "Bytes in the body", "Upload the rows to /datasets as a file.")


def bounded(receive: Receive, limits: Limits, upload: bool, stall_seconds: float) -> Receive:
    """Refuses a body that outgrows its limit, or that stalls while it holds a place."""
    size, more = 0, True

    async def receive_bounded() -> Message:
        nonlocal size, more
        try:
            async with asyncio.timeout(stall_seconds if more else None):
                message = await receive()
        except TimeoutError:
            detail = f"No more of the body came for {stall_seconds:g} seconds."
            raise RefusedError(408, "body_stalled", detail) from None
        size += len(message.get("body", b""))
        more = message.get("more_body", False)
        check_size(limits, upload, size)
        return message

    return receive_bounded
