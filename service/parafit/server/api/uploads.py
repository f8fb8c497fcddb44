"""Routes that take a file, which is spooled into the store's scratch space rather than memory or /tmp."""

from collections.abc import AsyncGenerator
from contextlib import ExitStack
from pathlib import Path

from anyio import CancelScope
from fastapi import Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from parafit.errors import MalformedError, quote
from parafit.limits import MIB
from parafit.server.api.dependencies import context_of
from parafit.server.api.json_route import Handler
from parafit.server.api.problems import RefusedError
from parafit.server.operations.datasets import Upload

_HOW = "Send multipart/form-data with one file, as in curl -F file=@data.csv."


class UploadRoute(APIRoute):
    """Its scratch folder lasts until the reply is sent, and then goes, whatever happened."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        cleanup = ExitStack()
        try:
            with CancelScope(shield=True):
                folder = await run_in_threadpool(
                    cleanup.enter_context, context_of(scope).store.files.scratch()
                )
                scope["spool"] = await run_in_threadpool(lambda: (folder / "upload").open("wb"))
                cleanup.enter_context(scope["spool"])
            await super().handle(scope, receive, send)
        finally:
            with CancelScope(shield=True):
                await run_in_threadpool(cleanup.close)

    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def spool_and_handle(request: Request) -> Response:
            if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
                raise RefusedError(415, "unsupported_media_type", _HOW)
            try:
                form = await _SpoolingParser(request).parse()
            except MultiPartException as error:
                raise MalformedError("invalid_form", f"{quote(error.message, 100)} {_HOW}") from None
            return await handle(_ParsedRequest(request, form))

        return spool_and_handle


def upload_of(file: UploadFile) -> Upload:
    file.file.flush()
    return Upload(Path(file.file.name), file.filename or "")


class _SpoolingParser(MultiPartParser):
    def __init__(self, request: Request) -> None:
        super().__init__(request.headers, _large_chunks(request), max_files=1, max_part_size=65_536)
        self._spool, self._ended = request.scope["spool"], False

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if (part := self._current_part).file is not None:
            part.file.file.close()
            part.file = UploadFile(self._spool, size=0, filename=part.file.filename)

    def on_end(self) -> None:
        self._ended = True

    async def parse(self) -> FormData:
        form = await super().parse()
        if not self._ended:
            raise MultiPartException("The form is cut short.")
        return form


async def _large_chunks(request: Request) -> AsyncGenerator[bytes, None]:
    """Each write goes to a thread, which is too dear for every packet."""
    chunks, size = [], 0
    async for chunk in request.stream():
        chunks.append(chunk)
        if (size := size + len(chunk)) >= MIB:
            yield b"".join(chunks)
            chunks, size = [], 0
    yield b"".join(chunks)


class _ParsedRequest(Request):
    def __init__(self, request: Request, form: FormData) -> None:
        super().__init__(request.scope, request.receive)
        self._form = form
