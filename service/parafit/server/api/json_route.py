"""Routes whose JSON body is read by our parser rather than FastAPI's."""

from collections.abc import Callable, Coroutine, Mapping
from typing import Any, TypeVar

import orjson
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import BaseModel, ValidationError
from starlette.types import Receive, Scope, Send

from parafit.limits import Limits
from parafit.server.api.bodies import read_body
from parafit.server.api.dependencies import context_of
from parafit.tables.json_body import ROUTE_TO_ROWS, parse_body

Body = TypeVar("Body", bound=BaseModel)
Handler = Callable[[Request], Coroutine[Any, Any, Response]]

# Work on a body up to this size takes less time than handing it to a thread would add.
_INLINE_BYTES = 16_384


class _ParsedRequest(Request):
    """Says JSON whatever the client declared, so that `curl -d` works without a header."""

    def __init__(self, request: Request, body: bytes, parsed: Any) -> None:
        headers = [header for header in request.scope["headers"] if header[0] != b"content-type"]
        request.scope["headers"] = [*headers, (b"content-type", b"application/json")]
        super().__init__(request.scope, request.receive)
        self._raw, self._parsed = body, parsed

    async def body(self) -> bytes:
        return self._raw

    async def json(self) -> Any:
        return self._parsed


class JsonRoute(APIRoute):
    def get_route_handler(self) -> Handler:
        handle = super().get_route_handler()

        async def parse_and_handle(request: Request) -> Response:
            body, limits = await request.body(), context_of(request.scope).limits
            if len(body) > _INLINE_BYTES:
                parsed = await run_in_threadpool(parse_body, body, limits)
            else:
                parsed = parse_body(body, limits) if body else None
            return await handle(_ParsedRequest(request, body, parsed))

        return parse_and_handle if self.body_field else handle


class DirectRoute(APIRoute):
    """Skips FastAPI's injection and wrappers, which cost more than scoring a row."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] == "POST":
            response = await self.answer(scope, (await read_body(receive))["body"])
            await response(scope, receive, send)
        else:
            await super().handle(scope, receive, send)

    async def answer(self, scope: Scope, body: bytes) -> Response:
        raise NotImplementedError


def validate_body(
    schema: type[Body], body: bytes, limits: Limits, route_to_rows: Mapping[str, Any] = ROUTE_TO_ROWS
) -> Body:
    """For a `DirectRoute`. It fails just as FastAPI would."""
    try:
        return schema.model_validate(parse_body(body, limits, route_to_rows))
    except ValidationError as error:
        faults = [{**fault, "loc": ("body", *fault["loc"])} for fault in error.errors(include_url=False)]
        raise RequestValidationError(faults) from None


def array_response(content: Any) -> Response:
    """JSON straight from NumPy arrays, with null for NaN, skipping the Python floats that pydantic needs."""
    return Response(orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY), media_type="application/json")
