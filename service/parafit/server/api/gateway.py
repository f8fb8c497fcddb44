"""The one middleware: access, size limits, admission, problem replies, metrics and the log line.

A small prediction pays for every line on its way through, so the rare cases live in other modules.
"""

import re
import secrets
from collections.abc import Awaitable
from itertools import count
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parafit.limits import MIB
from parafit.server.api.access import Headers, Keys, LocalOnly
from parafit.server.api.admission import Admission
from parafit.server.api.bodies import bounded, check_size, read_body, starting_with
from parafit.server.api.idempotency import run_once
from parafit.server.api.observer import Observer
from parafit.server.api.problems import problem_reply
from parafit.server.settings import Settings

# A prediction with no more than this in its body is let through at once.
SMALL_BYTES = 256 * 1024
# What admission counts for a body that is streamed to disk, at most, or whose size is not declared.
STREAM_BYTES = 128 * MIB
_NAMES_DATASET = re.compile(rb'"dataset"\s*:\s*"')
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Gateway:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings
        self._access = Keys(settings) if settings.has_keys else LocalOnly(settings)
        self._admission = Admission(settings)
        # Jobs are the remedy for a busy service, so they do not wait in the same line.
        self._job_admission = Admission(settings)
        self._observer = Observer(settings.access_log)
        self._small = min(SMALL_BYTES, settings.max.body_bytes)
        self._request_ids = count(secrets.randbits(32) << 32)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            try:
                return await self._app(scope, receive, send)
            finally:
                self._observer.flush()
        started = perf_counter()
        headers = dict(scope["headers"])
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = b"%016x" % next(self._request_ids)
        status = 0

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if not status:
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        try:
            await self._dispatch(headers, scope, receive, send_with_id)
        except Exception as error:
            reply = problem_reply(error, scope, request_id.decode())
            if status:
                # Too late to say so: the server cuts the unfinished reply off.
                status = reply.status_code
            else:
                await reply(scope, receive, send_with_id)
        finally:
            self._observer.record(scope, request_id, status, perf_counter() - started)

    async def _dispatch(self, headers: Headers, scope: Scope, receive: Receive, send: Send) -> None:
        method, path = scope["method"], scope["path"]
        if not self._access.check(method, path, headers):
            scope["state"]["context"] = scope["state"]["predicting_context"]
        declared = int(headers.get(b"content-length", 0))
        predicts = path.endswith(("/predict", "/infer"))
        if method != "POST":
            heavy = path.endswith("/plot")
        elif predicts and declared <= self._small:
            start = await read_body(receive, self._small)
            receive = starting_with(start, receive)
            # A few bytes can name a stored data set of any size.
            heavy = len(start["body"]) > self._small or bool(_NAMES_DATASET.search(start["body"]))
        else:
            heavy = True
        if heavy:
            await self._admit(headers, declared, scope, receive, send)
        else:
            await self._app(scope, receive, send)

    async def _admit(self, headers: Headers, size: int, scope: Scope, receive: Receive, send: Send) -> None:
        path, limits = scope["path"], self._settings.max
        multipart = headers.get(b"content-type", b"").lower().startswith(b"multipart/")
        upload = multipart and (path == "/datasets" or path.endswith("/predict-file"))
        check_size(limits, upload, size)
        if b"transfer-encoding" in headers or (upload and size > STREAM_BYTES):
            size = STREAM_BYTES
        admission = self._job_admission if path.startswith("/jobs") else self._admission
        receive = bounded(receive, limits, upload, self._settings.stall_seconds)
        creates = not path.endswith(("/predict", "/predict-file", "/infer", "/plot", "/cancel"))
        async with admission.place(size):
            if creates and b"idempotency-key" in headers:
                await run_once(self._app, headers, scope, receive, send)
            else:
                await self._app(scope, receive, send)
