"""Scores and ranks phrases by a denotational, distributional or compositional measure."""

from collections.abc import Sequence

import numpy as np

from denograph.errors import InputError
from denograph.graph.graph import Graph, pin_graph
from denograph.graph.query.phrase_index import Query, ResolvedPhrase
from denograph.graph.query.related import RelatedRanker
from denograph.graph.query.results import RelatedPhrase
from denograph.reducers import labels as lb
from denograph.reducers.phrase import extract_key_labels
from denograph.similarity.corpus_statistics import CorpusStatistics, compose_vectors
from denograph.similarity.distributional import (
    COMPOSITION_OPERATORS,
    DISTRIBUTIONAL_MEASURES,
    compute_cosine,
)
from denograph.utils.arrays import Array, Floats, RaggedArray

MEASURES = ("npmi", "probability", "words", *DISTRIBUTIONAL_MEASURES, *COMPOSITION_OPERATORS)
_BATCH_SIZE = 2048


def _validate_measure(measure: str) -> str:
    if measure.lower() not in MEASURES:
        raise InputError(f"unknown measure {measure!r}; the measures are {', '.join(MEASURES)}")
    return measure.lower()


def _extract_content_labels(key: str) -> list[str]:
    """Return a phrase's labels without prepositions, unless it has only prepositions."""
    labels = extract_key_labels(key)
    return [label for label in labels if not lb.has_factual_class(label, lb.PREPOSITION)] or labels


def _compute_vector_scores(
    statistics: CorpusStatistics,
    measure: str,
    query: ResolvedPhrase,
    keys: Sequence[str],
    caption_sets: RaggedArray,
) -> Floats:
    """Score `query` against phrases with these keys and captions. A zero vector scores NaN."""
    bags = list(map(_extract_content_labels, [query.phrase.key, *keys]))
    if measure == "words":
        query_bag, *other_bags = map(set, bags)
        return np.array(
            [len(query_bag & bag) / (len(query_bag) * len(bag)) ** 0.5 for bag in other_bags]
        )
    if measure in COMPOSITION_OPERATORS:
        vocabulary = dict.fromkeys(label for bag in bags for label in bag)
        rows = {label: row for row, label in enumerate(vocabulary)}
        word_lists = RaggedArray.from_rows([[rows[label] for label in bag] for bag in bags])
        word_vectors = statistics.compute_word_vectors(statistics.find_word_numbers(vocabulary))
        vectors = compose_vectors(word_vectors, word_lists, measure)
        query_vector, other_vectors = vectors[:1], vectors[1:]
    else:
        query_captions = statistics.graph.phrase_index.get_caption_numbers(query)
        query_vector = statistics.compute_phrase_vectors(RaggedArray.from_rows([query_captions]))
        other_vectors = statistics.compute_phrase_vectors(caption_sets)
    scores = DISTRIBUTIONAL_MEASURES.get(measure, compute_cosine)(query_vector, other_vectors)
    is_defined = other_vectors.any(axis=1) & query_vector.any()
    return np.where(is_defined, scores, np.nan).astype(np.float64)


def _score_stored_phrases(
    graph: Graph, measure: str, query: ResolvedPhrase, phrase_numbers: Array
) -> Floats:
    statistics, postings = CorpusStatistics(graph), graph.phrase_index.postings
    scores: list[Floats] = [np.empty(0)]
    for start in range(0, len(phrase_numbers), _BATCH_SIZE):
        batch = phrase_numbers[start : start + _BATCH_SIZE]
        keys, caption_sets = postings.get_phrase_keys(batch), postings.get_phrase_captions(batch)
        scores.append(_compute_vector_scores(statistics, measure, query, keys, caption_sets))
    return np.concatenate(scores)


def score(graph: Graph, a: Query, b: Query, *, measure: str) -> float:
    """Score a pair of phrases. A directional measure quantifies how far `b` follows from `a`.

    Args:
        graph: The graph that supplies denotations and context vectors.
        a: The first phrase, as a text, a key or a `Phrase`.
        b: The second phrase.
        measure: One of `MEASURES`, in any case. "probability" is P(b | a).

    Returns:
        A score from 0 to 1, or from -1 to 1 for "npmi". It is NaN if it is undefined, as for a
        phrase that has no images or no vector.

    Raises:
        InputError: `graph` is not a `Graph`, `measure` is unknown, or a phrase is invalid.
    """
    graph = pin_graph(graph)
    measure = _validate_measure(measure)
    if measure == "npmi":
        return graph.npmi(a, b)
    if measure == "probability":
        return graph.probability(b, given=a)
    query, other = graph.phrase_index.resolve_queries([a, b])
    caption_sets = RaggedArray.from_rows([graph.phrase_index.get_caption_numbers(other)])
    statistics, keys = CorpusStatistics(graph), [other.phrase.key]
    return float(_compute_vector_scores(statistics, measure, query, keys, caption_sets)[0])


def related(
    graph: Graph,
    phrase: Query,
    k: int = 10,
    *,
    measure: str = "npmi",
    kind: str | None = None,
    min_images: int | None = None,
    raw: bool = False,
) -> list[RelatedPhrase]:
    """Rank stored phrases as `Graph.related` does, but by any measure.

    Args:
        graph: The graph to search.
        phrase: The query, as a text, a key or a `Phrase`.
        k: The maximum number of results.
        measure: One of `MEASURES`. A result's score is `score(graph, phrase, result, measure=...)`.
        kind: A phrase kind, such as "VP", to restrict the results to.
        min_images: The minimum image count of a result. None selects the default of
            `Graph.related`.
        raw: Whether to keep the redundant results that `Graph.related` otherwise removes.

    Returns:
        The phrases in descending order of score.

    Raises:
        InputError: `graph` is not a `Graph`, `measure` is unknown, or another argument is invalid.
    """
    graph = pin_graph(graph)
    measure = _validate_measure(measure)
    ranker = RelatedRanker(graph.phrase_index, phrase, k, kind, min_images, raw)
    if measure == "npmi":
        return ranker.rank_by_npmi()
    phrase_numbers, shared_counts = ranker.find_candidates(include_disjoint=True)
    if measure == "probability":
        scores = shared_counts / max(len(ranker.image_numbers), 1)
    else:
        scores = _score_stored_phrases(graph, measure, ranker.resolved_query, phrase_numbers)
    mask = scores > 0
    return ranker.rank_by_scores(phrase_numbers[mask], shared_counts[mask], scores[mask])
