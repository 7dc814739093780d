"""Routes that run in a model process: entailment, similarity, search, generation and vision."""

import json
from typing import Annotated, Any

from fastapi import APIRouter, Form, Query, Request, Response

from denograph.api.service import requests, schemas
from denograph.api.service.responses import build_ranked_page, build_response, get_ranking_size
from denograph.api.service.state import Service, ServiceDependency
from denograph.api.service.workers import WorkerKind
from denograph.errors import InputError
from denograph.generators.captioning.roles import Roles, validate_roles

router = APIRouter(prefix="/v1", tags=["models"])
EntailmentBatch = requests.Sentences[requests.Argument]
_MULTIPART_FORM = Form(media_type="multipart/form-data")


async def _run_job(
    service: Service, request: Request, kind: WorkerKind, job_name: str, *arguments: Any
) -> tuple[str, Any]:
    """Call `ModelWorker.run_job` with the current snapshot's graph."""
    worker = service.workers[kind]
    return await service.run_on_snapshot(
        lambda snapshot: worker.run_job(request, snapshot.graph, job_name, *arguments)
    )


async def _compare_sentences(
    service: Service, request: Request, job_name: str, *arguments: Any
) -> Response:
    kind = WorkerKind.SIMILARITY
    content_id, results = await _run_job(service, request, kind, job_name, *arguments)
    return build_response(content_id, {"results": results})


@router.post("/entailment", name="entailment", response_model=schemas.Results[schemas.Inference])
async def predict_entailment(
    service: ServiceDependency, request: Request, batch: EntailmentBatch
) -> Response:
    """Predict whether the premises, which describe one scene, entail or contradict a hypothesis."""
    is_approximate = False
    arguments = batch.items, batch.evidence, is_approximate
    return await _compare_sentences(service, request, "predict_entailment", *arguments)


@router.post("/describes", name="describes", response_model=schemas.Results[schemas.Description])
async def predict_approximate_entailment(
    service: ServiceDependency, request: Request, batch: EntailmentBatch
) -> Response:
    """Predict approximate entailment: whether a hypothesis may describe the premises' image too."""
    is_approximate = True
    arguments = batch.items, batch.evidence, is_approximate
    return await _compare_sentences(service, request, "predict_entailment", *arguments)


@router.post("/sts", name="sts", response_model=schemas.Results[schemas.Similarity])
async def predict_similarity(
    service: ServiceDependency, request: Request, batch: requests.Sentences[requests.SentencePair]
) -> Response:
    """Predict the semantic textual similarity of two sentences, from 0 to 5."""
    arguments = batch.items, batch.evidence
    return await _compare_sentences(service, request, "predict_similarity", *arguments)


async def _search_index(
    service: Service,
    request: Request,
    parameters: requests.RankedPageParameters,
    upload: bytes | None,
) -> Response:
    options = parameters.model_dump(include={"text", "find", "within"})
    options["k"] = get_ranking_size(parameters)
    content_id, hits = await _run_job(
        service, request, WorkerKind.SEARCH, "search_index", upload, options
    )
    ranking = list(map(service.snapshot.add_photo_flag, hits))
    return build_response(content_id, build_ranked_page(ranking, parameters))


@router.get("/search", name="search_by_text", response_model=schemas.List[schemas.Hit])
async def search_by_text(
    service: ServiceDependency,
    request: Request,
    parameters: Annotated[requests.TextSearchParameters, Query()],
) -> Response:
    """Find the captions or photos nearest to a text. Requires `denograph index`."""
    return await _search_index(service, request, parameters, None)


@router.post("/search", name="search_by_photo", response_model=schemas.List[schemas.Hit])
async def search_by_photo(
    service: ServiceDependency,
    request: Request,
    form: Annotated[requests.PhotoSearch, _MULTIPART_FORM],
) -> Response:
    """Find the photos or captions nearest to a photo. Requires `denograph index --photos`."""
    return await _search_index(service, request, form, await form.photo.read())


@router.post("/generate", name="generate", response_model=schemas.Results[schemas.Generation])
async def generate_sentences(
    service: ServiceDependency, request: Request, batch: requests.ConceptSets
) -> Response:
    """Generate a sentence for each set of concepts, grounded in the graph's captions."""
    content_id, results = await _run_job(
        service, request, WorkerKind.GENERATION, "generate_sentences", batch.items
    )
    for result in results:
        if "captions" in result:
            result["captions"] = list(map(service.snapshot.add_photo_flag, result["captions"]))
    return build_response(content_id, {"results": results})


def _reject_duplicate_roles(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs):
        raise InputError("a role occurs twice. Map it to a list of boxes")
    return mapping


def _parse_roles(text: str) -> Roles:
    try:
        value = json.loads(text.strip() or "null", object_pairs_hook=_reject_duplicate_roles)
        return validate_roles(value)
    except (ValueError, RecursionError) as error:
        raise InputError(f"roles: {error}") from error


@router.post("/caption", name="caption", response_model=schemas.Captioned)
async def caption_photo(
    service: ServiceDependency,
    request: Request,
    form: Annotated[requests.PhotoWithRoles, _MULTIPART_FORM],
) -> Response:
    """Generate a caption for a photo. `roles` requires a ReCAP model in `DENOGRAPH_CAPTIONER`."""
    roles = _parse_roles(form.roles)
    content_id, caption = await _run_job(
        service, request, WorkerKind.VISION, "caption_photo", await form.photo.read(), roles
    )
    neighbours = list(map(service.snapshot.add_photo_flag, caption["neighbours"]))
    return build_response(content_id, {**caption, "neighbours": neighbours})


@router.post("/boxes", name="boxes", response_model=schemas.Boxes)
async def propose_boxes(
    service: ServiceDependency,
    request: Request,
    form: Annotated[requests.OnePhoto, _MULTIPART_FORM],
) -> Response:
    """Detect the graph's most frequent nouns in a photo, as candidate boxes for `roles`."""
    content_id, boxes = await _run_job(
        service, request, WorkerKind.VISION, "propose_boxes", await form.photo.read()
    )
    return build_response(content_id, {"boxes": boxes})


@router.post("/recognize", name="recognize", response_model=schemas.Situation)
async def recognize_situation(
    service: ServiceDependency,
    request: Request,
    form: Annotated[requests.PhotoWithVerb, _MULTIPART_FORM],
) -> Response:
    """Predict a photo's verb, and the noun and the box of each of the verb's roles."""
    upload = await form.photo.read()
    content_id, situation = await _run_job(
        service, request, WorkerKind.VISION, "recognize_situation", upload, form.verb
    )
    return build_response(content_id, situation)
