"""Routes for denotations, and for images with their captions and photos."""

from io import BytesIO
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from fastapi import Query, Request, Response
from starlette.exceptions import HTTPException

from denograph.api.serialization import serialize_result
from denograph.api.service import limits, requests, schemas
from denograph.api.service.query_router import QueryRouter
from denograph.api.service.responses import JsonObject, build_page, get_page_slice
from denograph.api.service.state import GraphSnapshot, ServiceDependency
from denograph.corpus.records import Image
from denograph.errors import InputError
from denograph.graph.query.denotation import Denotation
from denograph.retrieval.photos import read_thumbnail

router = QueryRouter("images")


def _build_evidence_page(
    snapshot: GraphSnapshot, denotation: Denotation, parameters: Any
) -> JsonObject:
    """`parameters` has `limit` and `photos_first`, and optionally `offset`."""
    offset = vars(parameters).get("offset", 0)
    if parameters.photos_first:
        denotation = denotation.prioritize_images(snapshot.has_photo)
    evidence = denotation.evidence(offset=offset, limit=parameters.limit)
    return build_page(evidence, offset, len(denotation))


def build_denotation_page(
    snapshot: GraphSnapshot, denotation: Denotation, parameters: requests.ImageOrderParameters
) -> JsonObject:
    """Return the requested page of `denotation`, with a `schemas.Described` for each image."""
    page = _build_evidence_page(snapshot, denotation, parameters)
    return {**page, "items": list(map(snapshot.add_photo_flag, page["items"]))}


def serialize_image(snapshot: GraphSnapshot, image: Image) -> JsonObject:
    """Return a `schemas.Image`."""
    fields = {"image": image.id, "attributes": image.attributes, "captions": image.captions}
    return snapshot.add_photo_flag(fields | {"file": image.file})


@router.register_query(
    "/denotation", schemas.ListAbout[schemas.Described], name="denotation", mode="inline"
)
def get_denotation(
    snapshot: GraphSnapshot, parameters: requests.DenotationParameters
) -> JsonObject:
    """List the images that a phrase describes, each with a caption and its matching words."""
    graph = snapshot.graph
    page = build_denotation_page(snapshot, graph.denotation(parameters.phrase), parameters)
    return {"phrase": serialize_result(graph.interpret(parameters.phrase)), **page}


@router.register_query("/overlap", schemas.List[schemas.Compared], name="overlap")
def get_overlap(snapshot: GraphSnapshot, parameters: requests.OverlapParameters) -> JsonObject:
    """List the images that both phrases describe, or only one, with a caption for each side."""
    rows: dict[str, JsonObject] = {}
    sides = ("a", parameters.a, parameters.b), ("b", parameters.b, parameters.a)
    for side, phrase, other_phrase in sides:
        if parameters.part in (side, "both"):
            intersection, difference = snapshot.graph.denotation(phrase).split(other_phrase)
            denotation = intersection if parameters.part == "both" else difference
            page = _build_evidence_page(snapshot, denotation, parameters)
            for evidence in page["items"]:
                image_id = evidence.pop("image")
                row = rows.setdefault(image_id, {"image": image_id, "a": None, "b": None})
                row[side] = evidence
    return {**page, "items": list(map(snapshot.add_photo_flag, rows.values()))}


@router.register_query("/images", schemas.List[schemas.Image], name="images", mode="inline")
def list_images(snapshot: GraphSnapshot, parameters: requests.PageParameters) -> JsonObject:
    """List all images with their captions, ordered by id."""
    total = snapshot.graph.manifest.images
    image_numbers = np.array(range(total)[get_page_slice(parameters)], np.int64)
    images = snapshot.graph.phrase_index.corpus.get_images(image_numbers)
    rows = [serialize_image(snapshot, image) for image in images]
    return build_page(rows, parameters.offset, total)


@router.register_query("/image", schemas.OneImage, name="image", mode="inline")
def get_image(snapshot: GraphSnapshot, parameters: requests.ImageParameters) -> JsonObject:
    """Get one image's captions and attributes."""
    try:
        return serialize_image(snapshot, snapshot.graph.image(parameters.id))
    except InputError:
        raise HTTPException(404, f"the graph has no image {parameters.id!r:.100}") from None


def _encode_jpeg(path: Path, parameters: requests.PhotoParameters) -> bytes:
    """Re-encode the photo, so that only pixels are served: no other file type, and no GPS tags."""
    try:
        name = f"of {parameters.id!r:.100}"
        thumbnail = read_thumbnail(path, name, parameters.size, limits.MAX_PHOTO_PIXELS)
    except InputError as error:
        raise HTTPException(404, str(error)) from None
    thumbnail.save(buffer := BytesIO(), "JPEG", quality=85)
    return buffer.getvalue()


@router.get(
    "/photo",
    name="photo",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}},
)
async def get_photo(
    service: ServiceDependency,
    request: Request,
    parameters: Annotated[requests.PhotoParameters, Query()],
) -> Response:
    """Get an image's photo as an upright JPEG. The header `X-Content-Id` identifies the graph."""
    snapshot = await service.get_snapshot()
    if (path := snapshot.photo_paths.get(parameters.id)) is None:
        remedy = "" if snapshot.photo_paths else ". Run `denograph serve GRAPH --photos DIR`"
        raise HTTPException(404, f"there is no photo of {parameters.id!r:.100}{remedy}")
    headers = {"Cache-Control": "private, max-age=300", "X-Content-Id": snapshot.content_id}
    jpeg = await service.scheduler.run(lambda: _encode_jpeg(path, parameters), request.receive)
    return Response(jpeg, 200, headers, "image/jpeg")
