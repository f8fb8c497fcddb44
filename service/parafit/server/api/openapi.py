"""The OpenAPI document: FastAPI's, with what the gateway adds to every route."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi.openapi.utils import get_openapi
from fastapi.routing import APIRoute
from starlette.routing import BaseRoute

from parafit.server.api.access import PUBLIC
from parafit.server.api.idempotency import MOST_KEY_BYTES
from parafit.server.api.problems import PROBLEM_JSON, is_inference_path
from parafit.server.schemas.problems import InferenceError, Problem

_DESCRIPTION = """Fit, select and serve Gaussian classifiers and polynomial regressions.

Upload a file to `/datasets`, ask `/model-selection` for the best model, and send rows to
`/models/{model}/predict`. An error is an RFC 9457 problem with a stable `code`."""

_BEARER = {"type": "http", "scheme": "bearer", "description": "Needed when the service has keys."}

_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": False,
    "description": "Repeating a request with the same key stores its result only once.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MOST_KEY_BYTES},
}


def describe_routes(routes: Sequence[BaseRoute]) -> dict[str, Any]:
    for route in routes:
        if isinstance(route, APIRoute):
            route.operation_id = route.operation_id or route.name
            route.summary = route.summary or route.name.replace("_", " ").capitalize()
    document = get_openapi(
        title="Parafit",
        version=version("parafit"),
        description=_DESCRIPTION,
        routes=routes,
        separate_input_output_schemas=False,
    )
    document["security"] = [{"bearer": []}, {}]
    document["components"]["securitySchemes"] = {"bearer": _BEARER}
    schemas = document["components"]["schemas"]
    for stock in ("HTTPValidationError", "ValidationError"):
        schemas.pop(stock, None)
    for schema in schemas.values():
        for field in schema.get("properties", {}).values():
            # An untyped field already admits null, and saying so again breaks the TypeScript client.
            if {} in field.get("anyOf", ()):
                del field["anyOf"]
    for path, operations in document["paths"].items():
        error, media_type = (
            (InferenceError, "application/json") if is_inference_path(path) else (Problem, PROBLEM_JSON)
        )
        schemas.setdefault(error.__name__, error.model_json_schema())
        content = {media_type: {"schema": {"$ref": f"#/components/schemas/{error.__name__}"}}}
        for method, operation in operations.items():
            replies = operation["responses"]
            replies.pop("422", None)
            replies["4XX"] = {"description": "The request was refused.", "content": content}
            replies["5XX"] = {"description": "The service could not answer.", "content": content}
            if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
                _describe_form(form, schemas[form["schema"]["$ref"].rpartition("/")[2]]["properties"])
            if PUBLIC.fullmatch(path):
                operation["security"] = []
            if method == "post" and (replies.keys() & {"201", "202"} or path == "/model-selection"):
                operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
    return document


def _describe_form(form: dict[str, Any], fields: dict[str, Any]) -> None:
    """Unless told, generated clients send a null as the text "None", and join a list with commas."""
    for name, field in fields.items():
        field.update(field.pop("anyOf", [{}])[0])
        if field.get("type") == "array":
            form.setdefault("encoding", {})[name] = {"style": "form", "explode": True}
