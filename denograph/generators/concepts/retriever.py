"""Retrieves the captions that ground a concept set.

A caption scores 1 for each concept whose denotation it supports. Otherwise it gets a partial score
if another caption of its image does, or if it has the concept's hypernym or a phrase of high nPMI
with it. The caption index adds the nearest captions by embedding. The prompt's captions are then
selected from both sources for their coverage of the concepts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from denograph.errors import InputError
from denograph.graph.graph import Graph, pin_graph
from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.retrieval import Searcher
from denograph.retrieval.index_store import CAPTIONS
from denograph.utils.arrays import Array, concatenate_ranges, sort_unique
from denograph.words.inflection import detect_mentions, get_base_form, get_lemmas

_GRAPH_CAPTION_COUNT = 60
_INDEX_CAPTION_COUNT = 20
_MAX_RESCORED_CAPTIONS = 10 * _GRAPH_CAPTION_COUNT
_RELATED_PHRASE_COUNT = 3
_SAME_IMAGE_SCORE = 0.3
_HYPERNYM_SCORE = 0.3
_RELATED_PHRASE_WEIGHT = 0.4
_CONCEPT_WORD_CLASSES = lb.NOUN + lb.VERBS + lb.NOUN_MODIFIER + lb.QUALITIES


@dataclass(frozen=True)
class RetrievedCaption:
    """A caption that was retrieved for a concept set.

    Attributes:
        image: The id of the caption's image.
        text: The caption.
        concepts: The concepts of the set that `text` mentions.
        source: "graph" for phrase lookup, "index" for embedding search, or "photo" for a caption
            that a captioner generated.
    """

    image: str
    text: str
    concepts: list[str]
    source: str


def create_retrieved_caption(
    image_id: str, text: str, concepts: list[str], source: str
) -> RetrievedCaption:
    """Create a `RetrievedCaption` with those of `concepts` that `text` mentions."""
    mentions = zip(concepts, detect_mentions(text, concepts), strict=True)
    mentioned_concepts = [concept for concept, is_mentioned in mentions if is_mentioned]
    return RetrievedCaption(image_id, text, mentioned_concepts, source)


class _ConceptPostings(NamedTuple):
    """A concept's single-word phrases, the captions that support it, and each caption's score."""

    phrase_numbers: Array
    caption_numbers: Array
    scores: Array


def select_covering_captions(
    captions: list[RetrievedCaption], count: int
) -> list[RetrievedCaption]:
    """Select captions greedily, each adding the most concepts that are not yet covered.

    Args:
        captions: The candidates, in retrieval order.
        count: The maximum number to select.

    Returns:
        The selection, by descending number of concepts. Ties keep the retrieval order.
    """
    remaining = list(range(len(captions)))
    selected: list[int] = []
    covered: set[str] = set()

    def count_new_and_all_concepts(index: int) -> tuple[int, int]:
        concepts = captions[index].concepts
        return len({*concepts} - covered), len(concepts)

    while remaining and len(selected) < count:
        best_index = max(remaining, key=count_new_and_all_concepts)
        remaining.remove(best_index)
        selected.append(best_index)
        covered.update(captions[best_index].concepts)
    selected.sort(key=lambda index: (-len(captions[index].concepts), index))
    return [captions[index] for index in selected]


class CaptionRetriever:
    """Retrieves a graph's captions for concept sets.

    Args:
        graph: The graph to search.
        retrieval: "graph" or "index" to use only that source. With None, the graph is used, and
            also its caption index if it has one.

    Attributes:
        graph: The graph, pinned to its current version.
        index_fingerprint: The fingerprint of the caption index's model, or None if it is unused.

    Raises:
        InputError: `retrieval` has another value.
        StaleIndexError: `retrieval` is "index", and the graph has no current caption index.
    """

    def __init__(self, graph: Graph, retrieval: str | None = None) -> None:
        if retrieval not in (None, "graph", "index"):
            raise InputError(f'`retrieval` must be "graph", "index" or None, not {retrieval!r}')
        self.graph = pin_graph(graph)
        self._phrase_index = self.graph.phrase_index
        self._corpus = self._phrase_index.corpus
        self._postings = self._phrase_index.postings
        self._searcher = Searcher(graph)
        self._uses_graph = retrieval != "index"
        uses_index = retrieval == "index" or (not retrieval and self._searcher.has_index(CAPTIONS))
        self.index_fingerprint = (
            self._searcher.caption_index.metadata.fingerprint if uses_index else None
        )
        self._get_concept_postings = lru_cache(2048)(self._compute_concept_postings)

    def _find_word_phrases(self, word: str, word_classes: str) -> Array:
        """Return the phrase numbers of `word` in those of `word_classes` that the graph has."""
        phrases = [Phrase((lb.make_label(word, word_class),)) for word_class in word_classes]
        phrase_numbers = self._phrase_index.find_phrase_numbers(phrases)
        return np.asarray(phrase_numbers[phrase_numbers >= 0])

    def _find_query_captions(self, query: str | Phrase) -> Array:
        return self._phrase_index.get_caption_numbers(self._phrase_index.resolve_query(query))

    def _find_backoff_captions(
        self, concept: str, phrase_number: int
    ) -> Iterator[tuple[Array, float]]:
        """Yield the captions and score of each hypernym, and of each phrase of high nPMI."""
        for hypernym in self._phrase_index.get_hypernyms(concept):
            hypernym_numbers = self._find_word_phrases(hypernym, lb.NOUN)
            yield self._postings.get_phrase_captions(hypernym_numbers).values, _HYPERNYM_SCORE
        if phrase_number < 0:
            return
        (phrase,) = self._phrase_index.get_stored_phrases(np.array([phrase_number]))
        for related in self.graph.related(phrase, _RELATED_PHRASE_COUNT) if phrase.kind else ():
            yield self._find_query_captions(related.phrase), _RELATED_PHRASE_WEIGHT * related.score

    def _compute_concept_postings(self, concept: str) -> _ConceptPostings:
        """Score every caption that supports `concept`, by its strongest kind of support."""
        concept = " ".join(map(get_base_form, concept.split()))
        corpus, postings = self._corpus, self._postings
        phrase_numbers = self._find_word_phrases(concept, _CONCEPT_WORD_CLASSES)
        direct_captions = postings.get_phrase_captions(phrase_numbers).values
        if not len(direct_captions) and (not concept.isalpha() or get_lemmas(concept) != {concept}):
            direct_captions = self._find_query_captions(concept)
        image_numbers = sort_unique(corpus.get_caption_images(direct_captions))
        same_image_captions = concatenate_ranges(*corpus.get_caption_spans(image_numbers))
        most_frequent_phrase = (
            int(phrase_numbers[postings.get_image_counts(phrase_numbers).argmax()])
            if len(phrase_numbers)
            else -1
        )
        groups = [
            (direct_captions, 1.0),
            (same_image_captions, _SAME_IMAGE_SCORE),
            *self._find_backoff_captions(concept, most_frequent_phrase),
        ]
        groups.sort(key=lambda group: -group[1])
        caption_numbers, first_indices = np.unique(
            np.concatenate([captions for captions, _ in groups]), return_index=True
        )
        scores = np.concatenate(
            [np.full(len(captions), max(score, 0), np.float32) for captions, score in groups]
        )
        # A rare concept is more informative about the scene.
        rarity_weight = 1 + 0.05 * np.log(corpus.manifest.captions / (len(direct_captions) + 1))
        return _ConceptPostings(
            phrase_numbers,
            caption_numbers.astype(np.int32),
            scores[first_indices] * np.float32(rarity_weight),
        )

    def _rank_graph_captions(self, concepts: list[str], excluded_images: Array) -> Array:
        """Return the numbers of the captions with the highest summed scores, best first."""
        total_scores = np.zeros(self._corpus.manifest.captions, np.float32)
        concept_postings = list(map(self._get_concept_postings, concepts))
        for postings in concept_postings:
            total_scores[postings.caption_numbers] += postings.scores
        total_scores[concatenate_ranges(*self._corpus.get_caption_spans(excluded_images))] = 0
        candidates = np.flatnonzero(total_scores)
        if len(candidates) > _MAX_RESCORED_CAPTIONS:
            partition = np.argpartition(-total_scores[candidates], _MAX_RESCORED_CAPTIONS)
            candidates = np.sort(candidates[partition[:_MAX_RESCORED_CAPTIONS]])
        labels = self._postings.get_caption_labels(candidates)
        concept_phrases = np.concatenate([postings.phrase_numbers for postings in concept_postings])
        is_concept = np.isin(labels.values, concept_phrases)
        # Prefer the concept itself to a hyponym, and short captions, which have less other content.
        adjustments = np.bincount(labels.row_indices, 0.3 * is_concept - 0.02, len(candidates))
        scores = total_scores[candidates] + adjustments
        return candidates[np.argsort(-scores, kind="stable")[:_GRAPH_CAPTION_COUNT]]

    def _load_captions(
        self, concepts: list[str], caption_numbers: Array, source: str, excluded_images: Array
    ) -> Iterator[RetrievedCaption]:
        image_numbers = self._corpus.get_caption_images(caption_numbers)
        is_allowed = ~np.isin(image_numbers, excluded_images)
        image_ids = self._corpus.get_image_ids(image_numbers[is_allowed])
        texts = self._corpus.get_caption_texts(caption_numbers[is_allowed])
        for image_id, text in zip(image_ids, texts, strict=True):
            yield create_retrieved_caption(image_id, text, concepts, source)

    def retrieve_captions(
        self, concept_sets: Sequence[list[str]], exclusions: Sequence[Array]
    ) -> list[list[RetrievedCaption]]:
        """Retrieve captions for each concept set.

        Args:
            concept_sets: Validated concept sets.
            exclusions: For each set, the numbers of the images whose captions are excluded.

        Returns:
            For each set, up to 80 distinct captions: the graph's best first, and then the index's.
        """
        rankings_by_source: dict[str, list[Array]] = {}
        if self._uses_graph:
            rankings_by_source["graph"] = list(
                map(self._rank_graph_captions, concept_sets, exclusions, strict=True)
            )
        if self.index_fingerprint and concept_sets:
            count = _INDEX_CAPTION_COUNT + (0 if self._uses_graph else _GRAPH_CAPTION_COUNT)
            nearest = self._searcher.find_nearest_captions(list(map(" ".join, concept_sets)), count)
            rankings_by_source["index"] = [caption_numbers for caption_numbers, _ in nearest]
        results: list[dict[str, RetrievedCaption]] = [{} for _ in concept_sets]
        for source, rankings in rankings_by_source.items():
            for caption_by_text, concepts, ranking, excluded_images in zip(
                results, concept_sets, rankings, exclusions, strict=True
            ):
                for caption in self._load_captions(concepts, ranking, source, excluded_images):
                    caption_by_text.setdefault(" ".join(caption.text.lower().split()), caption)
        return [list(caption_by_text.values()) for caption_by_text in results]
