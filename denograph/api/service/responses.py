"""Builds what responses have in common: the JSON body, pages, and the results of a batch."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Protocol

from fastapi import Response
from msgspec import json

from denograph.api.serialization import serialize_result
from denograph.api.service import limits
from denograph.api.service.errors import serialize_error
from denograph.errors import InputError
from denograph.graph.query.neighbourhood import Neighbourhood
from denograph.graph.query.results import CountedPhrase, StoredPhrase
from denograph.utils.budget import check_budget, extend_budget

JsonObject = dict[str, Any]


class Pagination(Protocol):
    offset: int
    limit: int


def encode_body(content_id: str, fields: JsonObject) -> bytes:
    """Encode `fields` as JSON, preceded by the `content_id` of the graph that answered."""
    return json.encode({"content_id": content_id, **fields})


def build_response(content_id: str, fields: JsonObject) -> Response:
    return Response(encode_body(content_id, fields), media_type="application/json")


def get_page_slice(pagination: Pagination) -> slice:
    return slice(pagination.offset, pagination.offset + pagination.limit)


def build_page(items: Sequence[Any], offset: int, total: int) -> JsonObject:
    """Return a `schemas.Page` of `items`, which start at `offset` in a list of `total` rows."""
    end = offset + len(items)
    return {"items": serialize_result(items), "total": total, "next": end if end < total else None}


def build_phrase_page(phrases: Sequence[StoredPhrase], pagination: Pagination) -> JsonObject:
    """Return the requested page of `phrases`, each with its image count."""
    items = [CountedPhrase(phrase, phrase.count) for phrase in phrases[get_page_slice(pagination)]]
    return build_page(items, pagination.offset, len(phrases))


def build_lazy_page(items: Sequence[Any], total: int | None, pagination: Pagination) -> JsonObject:
    """Return a page of a list that is computed on demand. `total` is None if more rows follow."""
    end = pagination.offset + pagination.limit
    has_next = total is None and end <= limits.MAX_RANKED_OFFSET
    return {"items": serialize_result(items), "total": total, "next": end if has_next else None}


def get_ranking_size(pagination: Pagination) -> int:
    """Return the number of rows to rank. One row beyond the page shows whether more follow."""
    return pagination.offset + pagination.limit + 1


def build_ranked_page(ranking: Sequence[Any], pagination: Pagination) -> JsonObject:
    """Return the requested page of a ranking of at most `get_ranking_size(pagination)` rows."""
    total = len(ranking) if len(ranking) < get_ranking_size(pagination) else None
    return build_lazy_page(ranking[get_page_slice(pagination)], total, pagination)


def serialize_edges(neighbourhood: Neighbourhood) -> list[JsonObject]:
    """Return a `schemas.Step` for each edge, with phrase ids in place of phrases."""
    return [
        {"child": child.id, "parent": parent.id, "rule": rule}
        for child, parent, rule in neighbourhood.edges
    ]


def _count_characters(value: Any) -> int:
    if isinstance(value, str):
        return len(value)
    return sum(map(_count_characters, value if isinstance(value, list) else vars(value).values()))


def _split_into_chunks(items: Iterable[Any]) -> Iterator[list[Any]]:
    chunk, character_count = [], 0
    for item in items:
        chunk.append(item)
        character_count += _count_characters(item)
        if character_count >= limits.CHUNK_CHARACTERS:
            yield chunk
            chunk, character_count = [], 0
    if chunk:
        yield chunk


def process_batch(
    process_chunk: Callable[[list[Any]], list[JsonObject]], items: list[Any], budget_fraction: float
) -> list[JsonObject]:
    """Process a batch in chunks. An item that is or causes an `InputError` does not affect others.

    Args:
        process_chunk: Returns one result for each item of a chunk.
        items: Validated request models, or the errors of invalid items.
        budget_fraction: What each item adds to the budget when its chunk starts. A batch of
            expensive items is therefore rejected as early as a single request.

    Returns:
        A result or an error for each item.
    """

    def process_or_bisect(chunk: list[Any]) -> list[JsonObject]:
        check_budget()
        try:
            return process_chunk(chunk)
        except InputError as error:
            if not (middle := len(chunk) // 2):
                return [serialize_error(error)]
            return process_or_bisect(chunk[:middle]) + process_or_bisect(chunk[middle:])

    results = []
    for chunk in _split_into_chunks(item for item in items if not isinstance(item, InputError)):
        extend_budget(budget_fraction * len(chunk))
        results += process_or_bisect(chunk)
    result_iterator = iter(results)
    return [
        serialize_error(item) if isinstance(item, InputError) else next(result_iterator)
        for item in items
    ]
