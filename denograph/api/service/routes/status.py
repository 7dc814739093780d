"""Routes for the health probes and the summary of the graph."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from starlette.exceptions import HTTPException

from denograph.api.serialization import serialize_result
from denograph.api.service import requests, schemas
from denograph.api.service.responses import build_response
from denograph.api.service.state import ServiceDependency
from denograph.generators.captioning.config import Recap
from denograph.generators.captioning.roles import ROLES

router = APIRouter(prefix="/v1", tags=["status"])
probe_router = APIRouter(prefix="/v1", tags=["status"])
_MANIFEST_FIELDS = ("version", "images", "captions", "phrases", "edges", "kinds", "sources")


@probe_router.get("/health", name="health", response_model=schemas.Status)
async def check_health(service: ServiceDependency) -> Response:
    """Return 200 while the process is running. No token is required."""
    return build_response(service.snapshot.content_id, {"status": "ok"})


@probe_router.get("/ready", name="ready", response_model=schemas.Status)
async def check_readiness(service: ServiceDependency) -> Response:
    """Return 503 while the parser loads or the graph cannot be opened. No token is required."""
    snapshot = await service.get_snapshot()
    if not service.warmup.done():
        raise HTTPException(503, "the parser is still loading")
    if not service.is_reachable:
        raise HTTPException(503, "the graph cannot be opened. See the server's log for the cause")
    return build_response(snapshot.content_id, {"status": "ok"})


@router.get("/graph", name="graph", response_model=schemas.Facts)
async def get_graph_summary(
    service: ServiceDependency,
    request: Request,
    parameters: Annotated[requests.SliceParameters, Query()],
) -> Response:
    """Get the graph's size and sources, and the photos, indexes and models that are available."""
    snapshot = await service.get_snapshot()
    slice_snapshot = await service.scheduler.run(
        lambda: snapshot.get_slice(parameters.slice),
        request.receive,
        "short" if parameters.slice else "inline",
    )
    manifest, captioner_config = slice_snapshot.graph.manifest, service.captioner_config
    accepts_roles = captioner_config and isinstance(captioner_config.design, Recap)
    summary = {
        **serialize_result({name: getattr(manifest, name) for name in _MANIFEST_FIELDS}),
        "has_captioner": bool(captioner_config),
        "roles": ROLES if accepts_roles else [],
        "has_recognizer": service.has_recognizer,
        "photos": int(slice_snapshot.has_photo.sum()),
        "indexes": await service.list_current_indexes(snapshot.graph, request.receive),
    }
    return build_response(snapshot.content_id, summary)
