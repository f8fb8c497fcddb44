"""Replies to a request that nearly names a route."""

from collections.abc import Sequence

from fastapi.routing import APIRoute
from starlette.responses import RedirectResponse, Response
from starlette.types import Scope


def allowed_methods(path: str, routes: Sequence[APIRoute]) -> str:
    methods = {method for route in routes if route.path_regex.match(path) for method in route.methods or ()}
    return ", ".join(sorted(methods | {"HEAD"} if "GET" in methods else methods))


def without_slash(scope: Scope, routes: Sequence[APIRoute]) -> Response | None:
    """A redirect from `/models/` to `/models`. It is relative, so it holds behind any proxy."""
    raw_path, query = scope["raw_path"].decode("latin-1"), scope["query_string"].decode("latin-1")
    path = raw_path.rstrip("/")
    if path == raw_path or not any(route.path_regex.match(path) for route in routes):
        return None
    target = "../" * (len(raw_path) - len(path)) + path.rpartition("/")[2]
    return RedirectResponse(f"{target}?{query}" if query else target)
