"""`Idempotency-Key`: every try of a request gets the same ids, so the store keeps only the first."""

import re
from dataclasses import replace
from hashlib import sha256

from starlette.concurrency import run_in_threadpool
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parafit.errors import InvalidInputError, MalformedError
from parafit.server.api.access import Headers
from parafit.server.api.dependencies import context_of
from parafit.server.api.problems import is_refusal

MOST_KEY_BYTES = 255
_QUOTED = re.compile(rb'"((?:[^"\\]|\\["\\])*)"')
_BOUNDARY = re.compile(rb'boundary="?([^";]+)', re.IGNORECASE)


class Fingerprint:
    """A digest of a request. It leaves out the multipart boundary, which clients draw anew for each try."""

    def __init__(self, target: bytes, content_type: bytes) -> None:
        self._digest = sha256(target + b"\n")
        self._boundary = found[1] if (found := _BOUNDARY.search(content_type)) else b""
        self._held = b""

    def add(self, chunk: bytes) -> None:
        if self._boundary:
            *pieces, last = (self._held + chunk).split(self._boundary)
            # The end may be the start of a boundary.
            cut = max(len(last) - len(self._boundary), 0)
            chunk, self._held = b"".join([*pieces, last[:cut]]), last[cut:]
        self._digest.update(chunk)

    def finish(self) -> str:
        self._digest.update(self._held)
        return self._digest.hexdigest()


async def run_once(app: ASGIApp, headers: Headers, scope: Scope, receive: Receive, send: Send) -> None:
    sent = headers[b"idempotency-key"]
    # The standard writes a key in quotes, and most clients do not.
    if quoted := _QUOTED.fullmatch(sent):
        sent = re.sub(rb"\\(.)", rb"\1", quoted[1])
    if not 0 < len(sent) <= MOST_KEY_BYTES:
        raise MalformedError(
            "invalid_idempotency_key", f"An Idempotency-Key has 1 to {MOST_KEY_BYTES} characters."
        )
    # Callers with different bearer keys cannot collide.
    key = sha256(headers.get(b"authorization", b"") + b"\n" + sent).hexdigest()
    context = context_of(scope)
    keys = context.store.idempotency_keys
    scope["state"]["context"] = replace(context, seed=await run_in_threadpool(keys.seed, key))
    target = scope["raw_path"] + b"?" + scope["query_string"]
    fingerprint = Fingerprint(target, headers.get(b"content-type", b""))
    first_use = False

    async def receive_and_compare() -> Message:
        nonlocal first_use
        message = await receive()
        if message["type"] == "http.request":
            fingerprint.add(message["body"])
            if not message["more_body"]:
                digest = fingerprint.finish()
                earlier = await run_in_threadpool(keys.bind, key, digest)
                first_use = earlier is None
                if earlier not in (None, digest):
                    raise InvalidInputError(
                        "idempotency_key_reused",
                        "This Idempotency-Key was used for a different request. Use a new key.",
                    )
        return message

    try:
        await app(scope, receive_and_compare, send)
    except Exception as error:
        # A refused request stored nothing, so its key can serve the corrected one.
        if first_use and is_refusal(error):
            await run_in_threadpool(keys.free, key)
        raise
