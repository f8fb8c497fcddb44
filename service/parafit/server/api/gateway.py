"""The one middleware: access, size limits, admission, problem replies, metrics and the log line.

A small prediction pays for every line on its way through, so the rare cases live in other modules.
"""

import re
import secrets
from collections.abc import Awaitable, Sequence
from functools import partial
from itertools import count
from time import perf_counter

from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from parafit.limits import MIB
from parafit.server.api.access import Headers, Keys, LocalOnly
from parafit.server.api.admission import Admission
from parafit.server.api.bodies import Pace, SizeLimit, bounded, read_body, starting_with
from parafit.server.api.idempotency import run_once
from parafit.server.api.json_route import PredictionRoute
from parafit.server.api.observer import Observer
from parafit.server.api.paths import allowed_methods, without_slash
from parafit.server.api.problems import RefusedError, problem_reply
from parafit.server.api.work import HeavyRequest
from parafit.server.settings import Settings

# A prediction with no more than this in its body is read at once, and then weighed by its route.
SMALL_BYTES = 256 * 1024
# What admission counts for a body that is streamed to disk, at most, or whose size is not declared.
STREAM_BYTES = 128 * MIB
_REQUEST_ID = re.compile(rb"[\w.:-]{1,64}")


class Gateway:
    def __init__(self, app: ASGIApp, routes: Sequence[APIRoute], settings: Settings) -> None:
        self._app = app
        self._routes = routes
        self._prediction_routes = [route for route in routes if isinstance(route, PredictionRoute)]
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
            if reply.status_code == 405:
                reply.headers["Allow"] = allowed_methods(scope["path"], self._routes)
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
        if headers.get(b"content-encoding", b"identity").lower() != b"identity":
            detail = "The body is compressed. Send it as it is, or upload a .gz file to /datasets."
            raise RefusedError(415, "unsupported_encoding", detail)
        declared = int(headers.get(b"content-length", 0))
        app, scope["admission"] = self._app, self._admission
        if path.endswith("/") and (redirect := without_slash(scope, self._routes)):
            app, heavy = redirect, False
        elif method != "POST":
            heavy = path.endswith("/plot") or declared > self._small or b"transfer-encoding" in headers
        elif path.endswith(("/predict", "/infer")):
            app, heavy = self._prediction_route(scope), declared > self._small
            if b"transfer-encoding" in headers:
                start = await read_body(receive, self._small)
                receive, heavy = starting_with(start, receive), len(start["body"]) > self._small
        else:
            heavy = not path.endswith("/cancel")
        if heavy:
            await self._admit(app, headers, scope, receive, send)
        else:
            await app(scope, receive, send)

    def _prediction_route(self, scope: Scope) -> ASGIApp:
        """These routes are called at once, since the application's layers cost more than scoring a row."""
        for route in self._prediction_routes:
            if found := route.path_regex.match(scope["path"]):
                scope["route"], scope["path_params"] = route, found.groupdict()
                return route.handle
        return self._app

    async def _admit(
        self, app: ASGIApp, headers: Headers, scope: Scope, receive: Receive, send: Send
    ) -> None:
        path, size = scope["path"], int(headers.get(b"content-length", 0))
        multipart = headers.get(b"content-type", b"").lower().startswith(b"multipart/")
        upload = multipart and (path == "/datasets" or path.endswith("/predict-file"))
        limit = SizeLimit(self._settings.max, path, upload)
        limit.check(size)
        if b"transfer-encoding" in headers or (upload and size > STREAM_BYTES):
            size = STREAM_BYTES
        admission = self._job_admission if path.startswith("/jobs") else self._admission
        request = HeavyRequest(scope, bounded(receive, limit, Pace(self._settings, admission, size)))
        if b"idempotency-key" in headers and not path.endswith(
            ("/predict", "/predict-file", "/infer", "/plot")
        ):
            app = partial(run_once, app, headers)
        async with request.admitted(admission, size):
            if scope["method"] in ("GET", "HEAD"):
                request.start()
            await app(scope, request.receive, request.leaving_before(send))
