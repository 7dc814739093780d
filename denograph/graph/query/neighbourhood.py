"""The subgraph that a phrase induces with its nearest ancestors and descendants."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from denograph.errors import InputError
from denograph.graph.arguments import validate_count
from denograph.graph.query.edges import list_children, list_parents
from denograph.graph.query.phrase_index import PhraseIndex, Query
from denograph.graph.query.results import CountedPhrase
from denograph.reducers.phrase import Phrase
from denograph.reducers.reduction import find_parents

MAX_PHRASES = 20_000
DEFAULT_UP, DEFAULT_DOWN, DEFAULT_LIMIT = 2, 1, 10


class NeighbourhoodEdge(NamedTuple):
    """One reduction between two phrases of a neighbourhood.

    Attributes:
        child: The more specific phrase.
        parent: The phrase that it reduces to.
        rule: The name of the reduction rule.
    """

    child: Phrase
    parent: Phrase
    rule: str


@dataclass(frozen=True)
class Neighbourhood:
    """A subgraph of the hierarchy, from `Graph.neighbourhood`.

    Attributes:
        phrases: The phrases with their image counts: the query, its ancestors, and then its
            descendants, level by level.
        edges: Every reduction from one of these phrases to another.
    """

    phrases: list[CountedPhrase]
    edges: list[NeighbourhoodEdge]

    def _repr_svg_(self) -> str | None:
        from denograph.graph.exports import graphviz  # a higher layer, which imports this module

        if len(self.phrases) > graphviz.MAX_SVG_PHRASES:
            return None
        return graphviz.render_neighbourhood(self)


def build_neighbourhood(
    phrase_index: PhraseIndex,
    query: Query,
    up: int = DEFAULT_UP,
    down: int = DEFAULT_DOWN,
    limit: int | None = DEFAULT_LIMIT,
    max_phrases: int = MAX_PHRASES,
) -> Neighbourhood:
    """Collect a phrase's ancestors and descendants by breadth-first search.

    Args:
        phrase_index: The graph's index.
        query: The phrase at the centre.
        up: The number of levels of ancestors.
        down: The number of levels of stored descendants.
        limit: How many of each phrase's most frequent children to include. None means all.
        max_phrases: The maximum size of the result.

    Returns:
        The subgraph that the collected phrases induce.

    Raises:
        InputError: `up`, `down` or `limit` is negative, or the result exceeds `max_phrases`.
    """
    for name, value in ("up", up), ("down", down), ("limit", limit):
        validate_count(name, value)
    centre = phrase_index.resolve_query(query)
    image_counts = {centre.phrase: phrase_index.count_images(centre)}
    directions = (
        (up, partial(list_parents, phrase_index)),
        (down, partial(list_children, phrase_index, limit=limit)),
    )
    for depth, list_edges in directions:
        frontier = [centre.phrase]
        for _ in range(depth):
            visited_count = len(image_counts)
            for phrase in frontier:
                image_counts.update({edge.phrase: edge.count for edge in list_edges(phrase)})
                if len(image_counts) > max_phrases:
                    raise InputError(
                        f"the neighbourhood has over {max_phrases:,} phrases. "
                        "Lower `up`, `down` or `limit`"
                    )
            if not (frontier := list(image_counts)[visited_count:]):
                break
    edges = [
        NeighbourhoodEdge(child, reduction.phrase, reduction.rule)
        for child in image_counts
        for reduction in find_parents(child, phrase_index.get_hypernyms)
        if reduction.phrase in image_counts
    ]
    phrases = [CountedPhrase(phrase, count) for phrase, count in image_counts.items()]
    return Neighbourhood(phrases, edges)
