"""Lists a phrase's parents and children in the hierarchy."""

import numpy as np

from denograph.graph.arguments import make_page_slice, validate_rule
from denograph.graph.query.phrase_index import PhraseIndex, Query
from denograph.graph.query.results import Edge
from denograph.reducers.reduction import RULES, find_parents
from denograph.utils.arrays import Array
from denograph.utils.notebook import ResultList


def list_parents(phrase_index: PhraseIndex, query: Query) -> list[Edge]:
    """Compute the query's parents by the reduction rules, and sort them by ascending count."""
    reductions = find_parents(phrase_index.resolve_query(query).phrase, phrase_index.get_hypernyms)
    return ResultList(sorted(phrase_index.build_edges(reductions), key=lambda edge: edge.count))


def _get_children(phrase_index: PhraseIndex, query: Query) -> tuple[Array, Array]:
    """Return the children's phrase numbers, and the indices of their rules in `RULES`."""
    if (phrase_number := phrase_index.resolve_query(query).phrase_number) < 0:
        return np.empty(0, np.int32), np.empty(0, np.int32)
    children, rule_indices = phrase_index.store.get_children(np.array([phrase_number]))
    return children.values, rule_indices


def list_children(
    phrase_index: PhraseIndex,
    query: Query,
    rule: str | None = None,
    offset: int = 0,
    limit: int | None = None,
) -> list[Edge]:
    """Return one page of the query's stored children, sorted by descending count."""
    phrase_numbers, rule_indices = _get_children(phrase_index, query)
    if rule is not None:
        has_rule = rule_indices == RULES.index(validate_rule(rule))
        phrase_numbers, rule_indices = phrase_numbers[has_rule], rule_indices[has_rule]
    order = np.argsort(-phrase_index.store.get_image_counts(phrase_numbers), kind="stable")
    page = order[make_page_slice(offset, limit)]
    children = phrase_index.get_stored_phrases(phrase_numbers[page])
    rows = zip(children, rule_indices[page].tolist(), strict=True)
    return ResultList(Edge(child, child.count, RULES[rule_index]) for child, rule_index in rows)


def count_children(phrase_index: PhraseIndex, query: Query) -> dict[str, int]:
    """Count the query's stored children by rule name, omitting rules without any."""
    _, rule_indices = _get_children(phrase_index, query)
    counts = np.bincount(rule_indices).tolist()
    return {rule: count for rule, count in zip(RULES, counts, strict=False) if count}
