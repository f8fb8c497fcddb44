"""The application: routes behind the gateway, and what lives as long as it does."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, closing
from dataclasses import replace
from functools import cache
from typing import Any

from anyio.to_thread import current_default_thread_limiter
from fastapi import FastAPI
from fastapi.middleware.asyncexitstack import AsyncExitStackMiddleware
from fastapi.routing import APIRoute
from fastapi_swagger import patch_fastapi
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import BaseRoute
from starlette.types import ASGIApp

from parafit.server.api.gateway import Gateway
from parafit.server.api.openapi import describe_routes
from parafit.server.api.routes import ROUTERS, health
from parafit.server.logs import configure_logs
from parafit.server.operations.cluster import Cluster
from parafit.server.operations.context import Context
from parafit.server.operations.model_cache import ModelCache
from parafit.server.operations.supervisor import Supervisor
from parafit.server.settings import Settings, read_settings
from parafit.server.store import Store

# How long a thread at work may keep the event loop waiting for the interpreter. The default is 5 ms,
# which a small prediction would pay several times over.
SWITCH_SECONDS = 0.0005
# Once a block this large is freed, glibc reuses smaller ones instead of faulting in new pages for each.
REUSED_BYTES = 16 << 20


def _routes() -> list[BaseRoute]:
    return [route for router in (*ROUTERS, health.router) for route in router.routes]


@cache
def openapi_document() -> dict[str, Any]:
    return describe_routes(_routes())


class Service(FastAPI):
    def __init__(self, settings: Settings) -> None:
        super().__init__(
            title="Parafit",
            lifespan=Service._run,
            docs_url=None,
            redoc_url=None,
            swagger_ui_oauth2_redirect_url=None,
            telemetry={"tracing": False, "metrics": False, "logs": False},
        )
        self._settings = settings
        # Routes are tried in turn, so they are listed flat, with the busiest first.
        self.router.routes.extend(_routes())
        self.router.routes.sort(
            key=lambda route: not getattr(route, "path", "").endswith(("/predict", "/infer"))
        )
        patch_fastapi(
            self,
            redirect_from_root_to_docs=False,
            title="Parafit API",
            swagger_js_url="/docs/swagger-ui.js",
            swagger_css_url="/docs/swagger-ui.css",
            swagger_favicon_url="/docs/favicon.png",
            swagger_ui_parameters={"tryItOutEnabled": True, "validatorUrl": None},
        )
        # FastAPI's handlers need this layer, and a DirectRoute goes round it.
        for route in self.router.routes:
            if isinstance(route, APIRoute):
                route.app = AsyncExitStackMiddleware(route.app)

    def openapi(self) -> dict[str, Any]:
        return openapi_document()

    def build_middleware_stack(self) -> ASGIApp:
        """The gateway stands in for the stock layers that handle errors and limit bodies."""
        app: ASGIApp = Gateway(self.router.app, self._settings)
        if origins := [origin.rstrip("/") for origin in self._settings.allowed_origins]:
            app = CORSMiddleware(app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=["*"])
        return app

    @asynccontextmanager
    async def _run(self) -> AsyncIterator[dict[str, object]]:
        settings = self._settings
        # Heavy requests can never take the threads that light ones need.
        current_default_thread_limiter().total_tokens += 2 * settings.heavy_requests
        with ExitStack() as stack:
            store = Store(settings.data_dir, settings.database_url, settings.bucket_url)
            stack.callback(store.close)
            scheduler = settings.dask_scheduler
            cluster = stack.enter_context(closing(Cluster(scheduler))) if scheduler else None
            context = Context(
                store,
                settings.max,
                settings.dataset_roots,
                cluster,
                model_cache=ModelCache(settings.model_cache_bytes),
            )
            stack.callback(Supervisor(context, settings.concurrent_jobs, settings.job_lease_seconds).close)
            # What is loaded by now stays, so no collection need walk it again.
            gc.freeze()
            yield {"context": context, "predicting_context": replace(context, store=store.without_datasets())}


def _stop_with_parent() -> None:
    """A worker that outlived `parafit serve` would keep the port from the next one."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)


def create_app() -> Service:
    """Each worker process calls this once."""
    settings = read_settings()
    configure_logs(settings.debug)
    sys.setswitchinterval(SWITCH_SECONDS)
    bytes(REUSED_BYTES)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    return Service(settings)
