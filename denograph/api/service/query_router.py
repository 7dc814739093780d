"""Query routes: GET routes whose response depends only on the graph and the query string.

FastAPI documents these routes and reports invalid parameters. But its routing and dependency
injection cost more than a query of stored phrases does, so `FastPathMiddleware` answers valid
requests before they reach the router, and caches the responses.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from inspect import signature
from typing import Annotated, Any, NamedTuple
from urllib.parse import parse_qsl

from fastapi import APIRouter, Query, Request, Response
from pydantic import ValidationError, create_model
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from denograph.api.service.errors import build_error_response
from denograph.api.service.requests import QueryParameters, SliceParameters
from denograph.api.service.responses import JsonObject, encode_body
from denograph.api.service.scheduler import ExecutionMode
from denograph.api.service.security import get_route_path
from denograph.api.service.state import CachedResponse, GraphSnapshot, Service, ServiceDependency
from denograph.errors import DenographError

_MAX_INLINE_ROWS = 50
_MAX_CACHED_BODY_BYTES = 1 << 18
_JSON_HEADER = (b"content-type", b"application/json")
QueryHandler = Callable[[GraphSnapshot, Any], JsonObject]


class QueryResult(NamedTuple):
    snapshot: GraphSnapshot
    body: bytes
    has_only_stored_phrases: bool


def _has_only_stored_phrases(snapshot: GraphSnapshot, parameters: QueryParameters) -> bool:
    return all(map(snapshot.graph.phrase_index.resolve_if_stored, parameters.get_phrases()))


def _can_run_inline(snapshot: GraphSnapshot, parameters: QueryParameters) -> bool:
    """Check that a query is small, and needs no parser, slice or network."""
    values = vars(parameters)
    is_small = values.get("limit", 0) <= _MAX_INLINE_ROWS and not values.get("kind")
    is_direct = snapshot.is_embedded and not values["slice"]
    return is_direct and is_small and _has_only_stored_phrases(snapshot, parameters)


@dataclass(frozen=True)
class QueryRoute:
    """A registered query.

    Attributes:
        handler: Computes the response's fields from a snapshot and the validated parameters.
        parameter_model: The handler's parameter model, extended with `slice`.
        mode: Where the handler starts. `inline` falls back to `short` for an expensive request.
    """

    handler: QueryHandler
    parameter_model: type[QueryParameters]
    mode: ExecutionMode

    def _call_handler(self, snapshot: GraphSnapshot, parameters: QueryParameters) -> QueryResult:
        fields = self.handler(snapshot.get_slice(vars(parameters)["slice"]), parameters)
        body = encode_body(snapshot.content_id, fields)
        return QueryResult(snapshot, body, _has_only_stored_phrases(snapshot, parameters))

    def run_query(
        self, service: Service, parameters: QueryParameters, receive: Receive
    ) -> Awaitable[QueryResult]:
        """Schedule the handler on the current snapshot. A disconnect on `receive` cancels it."""

        def schedule_handler(snapshot: GraphSnapshot) -> Awaitable[QueryResult]:
            needs_thread = self.mode == "inline" and not _can_run_inline(snapshot, parameters)
            work = partial(self._call_handler, snapshot, parameters)
            return service.scheduler.run(work, receive, "short" if needs_thread else self.mode)

        return service.run_on_snapshot(schedule_handler)


class QueryRouter(APIRouter):
    """A router under `/v1` that also collects its query routes, by path, for the fast path."""

    def __init__(self, tag: str) -> None:
        super().__init__(prefix="/v1", tags=[tag])
        self.query_routes: dict[str, QueryRoute] = {}

    def register_query[Handler: QueryHandler](
        self, path: str, response_model: Any, *, name: str, mode: ExecutionMode = "short"
    ) -> Callable[[Handler], Handler]:
        """Create a decorator that registers a handler as a query route.

        Args:
            path: The path below `/v1`.
            response_model: The schema that OpenAPI shows. Responses are not validated against it.
            name: The OpenAPI operation id.
            mode: Where the handler starts; see `QueryRoute`.

        Returns:
            A decorator for a function of `snapshot` and `parameters`. The annotation of
            `parameters` defines the query string, and the docstring is the route's description.
        """

        def register_handler(handler: Handler) -> Handler:
            base_model = signature(handler).parameters["parameters"].annotation
            model = create_model(base_model.__name__, __base__=(SliceParameters, base_model))
            self.query_routes[self.prefix + path] = route = QueryRoute(handler, model, mode)

            @self.get(path, response_model=response_model, name=name, description=handler.__doc__)
            async def handle_request(
                service: ServiceDependency,
                request: Request,
                parameters: Annotated[model, Query()],  # type: ignore[valid-type]
            ) -> Response:
                result = await route.run_query(service, parameters, request.receive)
                return Response(result.body, media_type="application/json")

            return handler

        return register_handler


class FastPathMiddleware:
    """Answers valid requests for query routes, and passes all other requests to `app`."""

    def __init__(self, app: ASGIApp, service: Service, routes: dict[str, QueryRoute]) -> None:
        self._app, self._service, self._routes = app, service, routes

    async def _get_response_body(self, path: str, query_string: bytes, receive: Receive) -> bytes:
        snapshot = await self._service.get_snapshot()
        if cached := snapshot.response_cache.get((path, query_string)):
            return cached.body
        route = self._routes[path]
        values = dict(parse_qsl(query_string.decode("latin-1"), keep_blank_values=True))
        parameters = route.parameter_model.model_validate(values)
        result = await route.run_query(self._service, parameters, receive)
        # Texts that need parsing seldom repeat, and would only evict useful entries.
        if result.has_only_stored_phrases and len(result.body) < _MAX_CACHED_BODY_BYTES:
            entry = CachedResponse(result.body, len(query_string))
            result.snapshot.response_cache[path, query_string] = entry
        return result.body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "GET" or (path := get_route_path(scope)) not in self._routes:
            return await self._app(scope, receive, send)
        try:
            body = await self._get_response_body(path, scope["query_string"], receive)
        except ValidationError:
            return await self._app(scope, receive, send)
        except (DenographError, HTTPException) as error:
            return await build_error_response(error)(scope, receive, send)
        headers = [_JSON_HEADER, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})
