"""Assembles the FastAPI application from its routers and middleware."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from fastapi import Depends, FastAPI, Request
from fastapi.middleware.cors import CORSMiddleware
from fastapi.security import HTTPBearer

from denograph.api.service import errors, schemas
from denograph.api.service.query_router import FastPathMiddleware
from denograph.api.service.routes import audit, images, measures, models, pages, phrases, status
from denograph.api.service.security import SecurityMiddleware
from denograph.api.service.settings import read_settings
from denograph.api.service.state import Service
from denograph.errors import InputError
from denograph.graph.factory import Target, open_graph
from denograph.graph.graph import Graph
from denograph.version import VERSION

_API_DESCRIPTION = """Query phrases, the images that they describe, and measures based on those.

A phrase parameter accepts any text, or the `key` from an earlier response. In a batch, an invalid
item gets an `error` at its index, and the other items are processed. A 409 response names the
command that sets up the missing feature.
"""
_QUERY_ROUTERS = (phrases.router, images.router, measures.router, audit.router)
_ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    status_code: {"model": schemas.Failure, "description": code.replace("_", " ").capitalize()}
    for status_code, code in errors.ERROR_CODES.items()
}


async def _reject_post_query(request: Request) -> None:
    """FastAPI would ignore `?slice=...` on a batch, and answer from the whole graph."""
    if request.method == "POST" and request.query_params:
        raise InputError("send the parameters in the JSON body or the form, not in the query")


class _AppWithParameterExamples(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """Copy each schema's example to its parameter, which is where Swagger UI reads it."""
        specification = super().openapi()
        for path_item in specification["paths"].values():
            for operation in path_item.values():
                for parameter in operation.get("parameters", ()):
                    for example in parameter["schema"].get("examples", ()):
                        parameter["example"] = example
        return specification


def _resolve_graph(graph: Graph | Target, assets: Path | None) -> Graph:
    if not isinstance(graph, Graph):
        return open_graph(graph, assets=assets)
    return graph._with_assets(assets.expanduser().absolute()) if assets else graph


def create_app(graph: Graph | Target, **settings: Any) -> FastAPI:
    """Create the HTTP API and the explorer for one graph.

    Args:
        graph: An open graph, its directory, or its Neo4j address.
        **settings: Any service setting in lower case, such as `photos`, `token` or
            `allowed_hosts`. A setting that is omitted or None is read from its `DENOGRAPH_`
            environment variable.

    Returns:
        An application to run under an ASGI server, or to mount in another application. Its model
        processes end at its shutdown, or on `app.state.service.close()`.

    Raises:
        InputError: A setting is invalid, or `photos` is not a directory.
        DenographError: The graph, the captioner or the recognizer cannot be opened.
    """
    service_settings = read_settings(**settings)
    service = Service(_resolve_graph(graph, service_settings.assets), service_settings)

    @asynccontextmanager
    async def close_on_shutdown(_: FastAPI) -> AsyncIterator[None]:
        yield
        service.close()

    app = _AppWithParameterExamples(
        title="denograph",
        version=VERSION,
        description=_API_DESCRIPTION,
        docs_url=None,
        redoc_url=None,
        lifespan=close_on_shutdown,
        exception_handlers=dict.fromkeys(errors.HANDLED_EXCEPTIONS, errors.handle_error),
        # Operation ids are public, so each route pins its own with `name=`.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    # This dependency only documents the token. `SecurityMiddleware` checks it.
    bearer_scheme = [Depends(HTTPBearer(auto_error=False))] if service_settings.token else []
    dependencies = [*bearer_scheme, Depends(_reject_post_query)]
    app.include_router(status.probe_router, responses=_ERROR_RESPONSES)
    for router in status.router, *_QUERY_ROUTERS, models.router:
        app.include_router(router, responses=_ERROR_RESPONSES, dependencies=dependencies)
    app.include_router(pages.router)

    query_routes = {
        path: route for router in _QUERY_ROUTERS for path, route in router.query_routes.items()
    }
    app.add_middleware(FastPathMiddleware, service, query_routes)
    app.add_middleware(SecurityMiddleware, service_settings)
    if service_settings.allowed_origins:
        app.add_middleware(
            CORSMiddleware,
            service_settings.allowed_origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["X-Content-Id"],
        )
    return app
