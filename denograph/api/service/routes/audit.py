"""Routes for image selections, their differences, and the corpus's vocabulary."""

from heapq import nlargest

import numpy as np
from msgspec import structs

from denograph.api.serialization import serialize_result
from denograph.api.service import requests, schemas
from denograph.api.service.query_router import QueryRouter
from denograph.api.service.responses import (
    JsonObject,
    build_page,
    build_phrase_page,
    get_page_slice,
)
from denograph.api.service.routes.images import serialize_image
from denograph.api.service.state import GraphSnapshot

router = QueryRouter("auditing")
_MAX_ATTRIBUTE_VALUES = 10


@router.register_query("/select", schemas.Selection, name="select", mode="long")
def select_images(snapshot: GraphSnapshot, parameters: requests.SelectParameters) -> JsonObject:
    """List the images that match a Boolean selection, with all their captions."""
    selection = snapshot.graph.select(parameters.q)
    image_numbers = selection.image_numbers
    if parameters.photos_first:
        image_numbers = image_numbers[np.argsort(~snapshot.has_photo[image_numbers], kind="stable")]
    corpus = snapshot.graph.phrase_index.corpus
    images = corpus.get_images(image_numbers[get_page_slice(parameters)])
    rows = [serialize_image(snapshot, image) for image in images]
    page = build_page(rows, parameters.offset, len(selection))
    return {"terms": serialize_result(selection.terms), **page}


@router.register_query(
    "/attributes", schemas.List[schemas.Attribute], name="attributes", mode="long"
)
def list_attributes(snapshot: GraphSnapshot, parameters: requests.PageParameters) -> JsonObject:
    """List the image attributes that a selection can test, with their most frequent values."""
    attributes = sorted(snapshot.graph.phrase_index.attributes.items())
    rows = []
    for name, images_by_value in attributes[get_page_slice(parameters)]:
        top_values = nlargest(
            _MAX_ATTRIBUTE_VALUES, images_by_value.items(), lambda entry: len(entry[1])
        )
        image_counts = {value: len(image_numbers) for value, image_numbers in top_values}
        rows.append({"name": name, "values": len(images_by_value), "commonest": image_counts})
    return build_page(rows, parameters.offset, len(attributes))


@router.register_query("/compare", schemas.Comparison, name="compare", mode="long")
def compare_selections(
    snapshot: GraphSnapshot, parameters: requests.CompareParameters
) -> JsonObject:
    """List the phrases whose frequency differs between two selections, most significant first."""
    options = parameters.model_dump(include={"kind", "min_images", "fdr"})
    comparison = snapshot.graph.compare(
        parameters.a, parameters.b.strip() or None, k=parameters.limit, **options
    )
    return dict(serialize_result(comparison))


@router.register_query("/lexicon", schemas.List[schemas.OwnWord], name="lexicon")
def list_user_lexicon_entries(
    snapshot: GraphSnapshot, parameters: requests.PageParameters
) -> JsonObject:
    """List the entries of the user lexicon that the graph was built with."""
    entries = snapshot.graph.manifest.settings.lexicon
    rows = list(map(structs.asdict, entries[get_page_slice(parameters)]))
    return build_page(rows, parameters.offset, len(entries))


@router.register_query("/unknown", schemas.List[schemas.Counted], name="unknown", mode="long")
def list_unknown_nouns(snapshot: GraphSnapshot, parameters: requests.PageParameters) -> JsonObject:
    """List the nouns that have no hypernym, most frequent first."""
    return build_phrase_page(snapshot.graph.unknown_nouns(), parameters)
