"""The OpenAPI document, and Swagger UI at `/docs`. Addresses are relative, so they hold behind any proxy."""

from importlib.resources import files

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import JSONResponse

router = APIRouter(include_in_schema=False)

_FILES = {
    "swagger-ui.js": ("swagger-ui-bundle.js", "text/javascript"),
    "swagger-ui.css": ("swagger-ui.css", "text/css"),
    "favicon.png": ("favicon-32x32.png", "image/png"),
}


@router.get("/openapi.json")
def get_openapi_document(request: Request) -> Response:
    return JSONResponse(request.app.openapi())


@router.get("/docs")
async def get_reference() -> Response:
    return get_swagger_ui_html(
        title="Parafit API",
        openapi_url="docs/openapi.json",
        swagger_js_url="docs/swagger-ui.js",
        swagger_css_url="docs/swagger-ui.css",
        swagger_favicon_url="docs/favicon.png",
        swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
    )


@router.get("/docs/openapi.json")
def get_reference_document(request: Request) -> Response:
    """Without a server, Swagger UI would send its requests to the root of the host."""
    return JSONResponse({**request.app.openapi(), "servers": [{"url": ".."}]})


@router.get("/docs/{name}")
def get_reference_file(name: str) -> Response:
    if name not in _FILES:
        raise HTTPException(404)
    file, media_type = _FILES[name]
    return Response((files("fastapi_swagger.resources") / file).read_bytes(), media_type=media_type)
