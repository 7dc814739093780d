"""Routes for finding phrases and traversing their hierarchy."""

from starlette.exceptions import HTTPException

from denograph.api.serialization import serialize_result
from denograph.api.service import limits, requests, schemas
from denograph.api.service.hierarchy import HierarchyDiagram
from denograph.api.service.layout import lay_out_diagram
from denograph.api.service.query_router import QueryRouter
from denograph.api.service.responses import (
    JsonObject,
    build_lazy_page,
    build_page,
    build_phrase_page,
    serialize_edges,
)
from denograph.api.service.routes.images import build_denotation_page
from denograph.api.service.state import GraphSnapshot
from denograph.errors import InputError
from denograph.graph.arguments import validate_kind
from denograph.graph.graph import Graph
from denograph.graph.query.neighbourhood import build_neighbourhood
from denograph.graph.query.reduction_counts import count_reductions
from denograph.graph.query.results import CountedPhrase
from denograph.reducers.phrase import Phrase

router = QueryRouter("phrases")


@router.register_query("/phrases", schemas.List[schemas.Counted], name="search_phrases")
def search_phrases(
    snapshot: GraphSnapshot, parameters: requests.PhraseSearchParameters
) -> JsonObject:
    """List the stored phrases that contain all words of `q`, most frequent first."""
    phrases = snapshot.graph.phrases_with(
        parameters.q, kind=parameters.kind, min_images=parameters.min_images
    )
    return build_phrase_page(phrases, parameters)


@router.register_query("/complete", schemas.List[schemas.Counted], name="complete")
def complete_prefix(
    snapshot: GraphSnapshot, parameters: requests.CompletionParameters
) -> JsonObject:
    """List the stored phrases that start with `q`, followed by others that contain its words."""
    phrases = snapshot.graph.complete(parameters.q, parameters.limit)
    items = [CountedPhrase(phrase, phrase.count) for phrase in phrases]
    return {"items": serialize_result(items), "total": None, "next": None}


def _resolve_with_kind(graph: Graph, text: str, kind: str) -> Phrase:
    """An unknown `kind` is a 422, but a text that has no reading of that kind is a 404."""
    kind = validate_kind(kind)
    try:
        return graph.phrase(text, kind)
    except InputError as error:
        raise HTTPException(404, str(error)) from None


@router.register_query("/phrase", schemas.PhraseView, name="phrase", mode="inline")
def get_phrase(snapshot: GraphSnapshot, parameters: requests.PhraseViewParameters) -> JsonObject:
    """Get a phrase's interpretation, its parents, and the first page of its children and images."""
    graph, text, kind = snapshot.graph, parameters.phrase, parameters.kind
    query = text if kind is None else _resolve_with_kind(graph, text, kind)
    interpretation, child_counts = graph.interpret(query), graph.child_counts(query)
    return {
        "phrase": serialize_result(interpretation),
        "parents": serialize_result(graph.parents(query)),
        "children": build_page(
            graph.children(query, limit=parameters.limit), 0, sum(child_counts.values())
        ),
        "child_counts": child_counts,
        "denotation": build_denotation_page(snapshot, graph.denotation(query), parameters),
        "nearest": [] if interpretation.count else serialize_result(graph.nearest(query)),
    }


@router.register_query("/children", schemas.ListAbout[schemas.Edge], name="children", mode="inline")
def list_children(snapshot: GraphSnapshot, parameters: requests.ChildrenParameters) -> JsonObject:
    """List the stored phrases that reduce to a phrase in one step, most frequent first."""
    graph, phrase, offset = snapshot.graph, parameters.phrase, parameters.offset
    rule = parameters.rule and parameters.rule.lower()
    children = graph.children(phrase, rule=rule, offset=offset, limit=parameters.limit)
    total = sum(count for name, count in graph.child_counts(phrase).items() if rule in (None, name))
    page = build_page(children, offset, total)
    return {"phrase": serialize_result(graph.interpret(phrase)), **page}


@router.register_query("/neighbourhood", schemas.Neighbourhood, name="neighbourhood", mode="long")
def get_neighbourhood(
    snapshot: GraphSnapshot, parameters: requests.NeighbourhoodParameters
) -> JsonObject:
    """Get `up` levels of parents and `down` levels of children, with all edges among them."""
    neighbourhood = build_neighbourhood(
        snapshot.graph.phrase_index,
        parameters.phrase,
        parameters.up,
        parameters.down,
        parameters.limit,
        limits.MAX_NEIGHBOURHOOD_PHRASES,
    )
    phrases = serialize_result(neighbourhood.phrases)
    return {"phrases": phrases, "edges": serialize_edges(neighbourhood)}


@router.register_query("/hierarchy", schemas.Hierarchy, name="hierarchy")
def get_hierarchy(snapshot: GraphSnapshot, parameters: requests.HierarchyParameters) -> JsonObject:
    """Get the explorer's diagram: ancestors, and children grouped by rule, laid out in pixels."""
    diagram = HierarchyDiagram(
        snapshot.graph, parameters.phrase, parameters.open, parameters.more, parameters.width
    )
    return lay_out_diagram(diagram)


@router.register_query("/path", schemas.Path, name="path", mode="long")
def find_path(snapshot: GraphSnapshot, parameters: requests.PairParameters) -> JsonObject:
    """Find the reductions from each of two phrases to their most specific common ancestor."""
    return dict(serialize_result(snapshot.graph.path(parameters.a, parameters.b)))


@router.register_query("/reduce", schemas.Reductions, name="reduce", mode="long")
def list_reductions(snapshot: GraphSnapshot, parameters: requests.ReduceParameters) -> JsonObject:
    """List a sentence's reductions with their image counts, each after its source phrase."""
    result = count_reductions(
        snapshot.graph.phrase_index,
        parameters.text,
        parameters.offset,
        parameters.limit,
        limits.MAX_REDUCTION_UNITS,
    )
    page = build_lazy_page(result.reductions, result.total, parameters)
    for item, image_count in zip(page["items"], result.image_counts, strict=True):
        item["count"] = image_count
    return {"phrase": serialize_result(result.phrase), **page}
