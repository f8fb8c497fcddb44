"""What routes are handed. Each is async, since FastAPI sends a plain function to a thread."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query, Request
from starlette.types import Scope

from parafit.server.operations.context import Context


def context_of(scope: Scope) -> Context:
    context: Context = scope["state"]["context"]
    return context


async def _current_context(request: Request) -> Context:
    return context_of(request.scope)


@dataclass(frozen=True)
class PageRequest:
    limit: int
    cursor: str | None


async def _page_request(
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items to return.")] = 100,
    cursor: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> PageRequest:
    return PageRequest(limit, cursor)


CurrentContext = Annotated[Context, Depends(_current_context)]
Paging = Annotated[PageRequest, Depends(_page_request)]
NameSearch = Annotated[str | None, Query(description="List only names that hold this text, in any case.")]
