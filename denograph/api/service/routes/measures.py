"""Routes for the measures of overlap between denotations."""

from collections.abc import Callable
from typing import Any

from fastapi import Request, Response

from denograph import similarity
from denograph.api.serialization import serialize_result
from denograph.api.service import limits, requests, schemas
from denograph.api.service.query_router import QueryRouter
from denograph.api.service.responses import (
    JsonObject,
    build_ranked_page,
    build_response,
    get_ranking_size,
    process_batch,
)
from denograph.api.service.state import GraphSnapshot, Service, ServiceDependency
from denograph.graph.query.results import Association

router = QueryRouter("measures")


def _serialize_conditional(association: Association[Any]) -> JsonObject:
    return {
        "a": serialize_result(association.a),
        "given": serialize_result(association.b),
        "shared": association.shared,
        "probability": serialize_result(association.a_given_b),
    }


async def _score_pairs(
    service: Service,
    request: Request,
    serialize: Callable[[Association[Any]], JsonObject],
    batch: requests.Pairs[Any],
) -> Response:
    """Compute each pair's association in the long pool, and respond with `serialize` of each."""

    def compute_response(snapshot: GraphSnapshot) -> Response:
        graph = snapshot.get_slice(batch.slice).graph

        def process_chunk(chunk: list[Any]) -> list[JsonObject]:
            return list(map(serialize, graph.associations([item.get_phrases() for item in chunk])))

        results = process_batch(process_chunk, batch.items, limits.PAIR_BUDGET_FRACTION)
        return build_response(snapshot.content_id, {"results": results})

    return await service.run_on_snapshot(
        lambda snapshot: service.scheduler.run(
            lambda: compute_response(snapshot), request.receive, "long"
        )
    )


@router.register_query("/npmi", schemas.Npmi, name="npmi", mode="inline")
def compute_npmi(snapshot: GraphSnapshot, parameters: requests.PairParameters) -> JsonObject:
    """Compute the nPMI and both conditional probabilities of two phrases, with their counts."""
    return dict(serialize_result(snapshot.graph.association(parameters.a, parameters.b)))


@router.post(
    "/npmi", name="npmi_batch", response_model=schemas.Results[schemas.Association[schemas.Counted]]
)
async def compute_npmi_batch(
    service: ServiceDependency, request: Request, batch: requests.Pairs[requests.PhrasePair]
) -> Response:
    """Compute the nPMI and both conditional probabilities of each pair of phrases."""
    return await _score_pairs(service, request, serialize_result, batch)


@router.register_query("/probability", schemas.Probability, name="probability", mode="inline")
def compute_probability(
    snapshot: GraphSnapshot, parameters: requests.ConditionalParameters
) -> JsonObject:
    """Compute P(a | given): the fraction of the images of `given` that `a` also describes."""
    return _serialize_conditional(snapshot.graph.association(parameters.a, parameters.given))


@router.post(
    "/probability",
    name="probability_batch",
    response_model=schemas.Results[schemas.Conditional[schemas.Counted]],
)
async def compute_probability_batch(
    service: ServiceDependency, request: Request, batch: requests.Pairs[requests.ConditionPair]
) -> Response:
    """Compute P(a | given) for each pair of phrases."""
    return await _score_pairs(service, request, _serialize_conditional, batch)


@router.register_query("/estimate", schemas.Estimate, name="estimate", mode="long")
def estimate_probability(
    snapshot: GraphSnapshot, parameters: requests.ConditionalParameters
) -> JsonObject:
    """Estimate P(a | given). A phrase that describes no image backs off to its parts that do."""
    return dict(serialize_result(snapshot.graph.estimate(parameters.a, parameters.given)))


@router.register_query("/related", schemas.ListAbout[schemas.Related], name="related")
def list_related_phrases(
    snapshot: GraphSnapshot, parameters: requests.RelatedParameters
) -> JsonObject:
    """Rank the stored phrases by their association with a phrase, omitting its restatements."""
    graph, phrase = snapshot.graph, parameters.phrase
    options = parameters.model_dump(include={"measure", "kind", "min_images", "raw"})
    ranking = similarity.related(graph, phrase, get_ranking_size(parameters), **options)
    interpretation = graph.interpret(phrase)
    return {"phrase": serialize_result(interpretation), **build_ranked_page(ranking, parameters)}
