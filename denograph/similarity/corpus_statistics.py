"""Co-occurrence counts and context vectors from a graph, optionally excluding some images."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from denograph.graph.graph import Graph
from denograph.graph.query import measures
from denograph.reducers import labels as lb
from denograph.reducers.phrase import format_key, hash_texts
from denograph.similarity.distributional import COMPOSITION_OPERATORS, Vectors
from denograph.utils.arrays import Array, RaggedArray, compute_offsets, pack_pairs, sort_unique

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# The dimension of a context vector.
CONTEXT_WORD_COUNT = 1000
_CONTENT_CLASSES = lb.ROOT_CLASSES.replace(lb.PREPOSITION, "")


class CooccurrenceCounts(NamedTuple):
    """For each pair of sets, the size of each set and of their intersection."""

    first: Array
    second: Array
    shared: Array


def _filter_by_value(sets: RaggedArray, mask: Array | None) -> RaggedArray:
    """Keep each value `v` for which `mask[v]` is true, or all values if `mask` is None."""
    return sets if mask is None else sets.filter_values(mask[sets.values])


def _build_incidence_matrix(sets: RaggedArray, column_count: int) -> csr_array:
    from scipy.sparse import csr_array  # slow to import, and only vectors need it

    ones = np.ones(len(sets.values), np.float32)
    return csr_array((ones, sets.values, sets.offsets), (len(sets.offsets) - 1, column_count))


def _count_cooccurrences(
    sets: RaggedArray, first_rows: Array, second_rows: Array, universe_size: int
) -> CooccurrenceCounts:
    """Intersect pairs of rows of `sets`. Each distinct unordered pair is computed once."""
    pairs = pack_pairs(np.minimum(first_rows, second_rows), np.maximum(first_rows, second_rows))
    unique_pairs, inverse = np.unique(pairs, return_inverse=True)
    shared = measures.count_overlaps(
        sets, unique_pairs >> 32, unique_pairs.astype(np.int32), universe_size
    )
    sizes = sets.sizes
    return CooccurrenceCounts(sizes[first_rows], sizes[second_rows], shared[inverse])


class CorpusStatistics:
    """A graph's statistics, as they would be without the images in `excluded_image_numbers`.

    Words and phrases are identified by phrase number, which is -1 if the graph lacks them.

    Attributes:
        image_count: The number of images that are not excluded.
    """

    def __init__(self, graph: Graph, excluded_image_numbers: Iterable[int] = ()) -> None:
        self.graph = graph
        self._corpus, self._postings = graph.phrase_index.corpus, graph.phrase_index.postings
        self._image_mask: Array | None = None
        self.image_count = graph.manifest.images
        if len(excluded := np.fromiter(excluded_image_numbers, np.int64)):
            self._image_mask = np.bincount(excluded, minlength=self.image_count) == 0
            self.image_count = int(self._image_mask.sum())

    def find_phrase_numbers(self, keys: Sequence[str]) -> Array:
        return self._postings.find_phrases_by_id(hash_texts(keys))

    def find_word_numbers(self, labels: Iterable[str]) -> Array:
        return self.find_phrase_numbers(list(map(format_key, labels)))

    def get_denotations(self, phrase_numbers: Array) -> RaggedArray:
        """Return the image numbers of each phrase.

        A phrase with a single image gets none, because a graph rarely stores such a phrase.
        """
        is_stored = phrase_numbers >= 0
        images = self._postings.get_phrase_images(phrase_numbers[is_stored])
        images = _filter_by_value(images, self._image_mask)
        sizes = np.zeros(len(phrase_numbers), np.int64)
        sizes[is_stored] = images.sizes
        is_attested = sizes > 1
        return RaggedArray(
            compute_offsets(sizes * is_attested), images.values[np.repeat(is_attested, sizes)]
        )

    def count_shared_images(
        self, image_sets: RaggedArray, first_rows: Array, second_rows: Array
    ) -> CooccurrenceCounts:
        return _count_cooccurrences(image_sets, first_rows, second_rows, self.graph.manifest.images)

    def count_shared_captions(
        self, caption_sets: RaggedArray, first_rows: Array, second_rows: Array
    ) -> CooccurrenceCounts:
        caption_count = self.graph.manifest.captions
        return _count_cooccurrences(caption_sets, first_rows, second_rows, caption_count)

    @cached_property
    def _vector_space(self) -> _VectorSpace:
        caption_numbers = np.arange(self.graph.manifest.captions)
        if self._image_mask is None:
            return _VectorSpace(self.graph, caption_numbers, None)
        caption_mask = self._image_mask[self._corpus.get_caption_images(caption_numbers)]
        return _VectorSpace(self.graph, caption_numbers[caption_mask], caption_mask)

    def get_word_captions(self, word_numbers: Array) -> RaggedArray:
        """Return the captions that contain each word itself, rather than only a hyponym."""
        return self._vector_space.get_word_captions(word_numbers)

    def map_captions_to_images(self, caption_sets: RaggedArray) -> RaggedArray:
        """Return the distinct image numbers of each set of captions."""
        image_numbers = self._corpus.get_caption_images(caption_sets.values)
        pairs = sort_unique(pack_pairs(caption_sets.row_indices, image_numbers))
        return RaggedArray.from_pairs(pairs, len(caption_sets.sizes))

    def compute_word_vectors(self, word_numbers: Array) -> Vectors:
        return self._vector_space.compute_word_vectors(word_numbers)

    def compute_phrase_vectors(self, caption_sets: RaggedArray) -> Vectors:
        """Return the context vector of each phrase, given the numbers of its captions."""
        space = self._vector_space
        return space.compute_vectors(_filter_by_value(caption_sets, space.caption_mask))


class _VectorSpace:
    """Captions as bags of words. A vector holds the positive nPMI with each context word.

    The context words are the most frequent content words.
    """

    def __init__(self, graph: Graph, caption_numbers: Array, caption_mask: Array | None) -> None:
        self.caption_mask = caption_mask
        self._total_caption_count = graph.manifest.captions
        self._included_caption_count = len(caption_numbers)
        postings = graph.phrase_index.postings
        bags = postings.get_caption_labels(caption_numbers)
        word_counts = np.bincount(bags.values, minlength=1)
        vocabulary = np.flatnonzero(word_counts)
        # Words that occur in no caption map to the last row of `_word_captions`, which is empty.
        self._word_rows = np.full(len(word_counts) + 1, len(vocabulary))
        self._word_rows[vocabulary] = np.arange(len(vocabulary))
        occurrences = pack_pairs(self._word_rows[bags.values], caption_numbers[bags.row_indices])
        self._word_captions = RaggedArray.from_pairs(np.sort(occurrences), len(vocabulary) + 1)

        by_frequency = vocabulary[np.argsort(-word_counts[vocabulary], kind="stable")]
        candidates = by_frequency[: 2 * CONTEXT_WORD_COUNT]
        # The key of a single word is its label in parentheses.
        is_content = [
            lb.has_factual_class(key[1:-1], _CONTENT_CLASSES)
            for key in postings.get_phrase_keys(candidates)
        ]
        context_words = candidates[np.array(is_content, bool)][:CONTEXT_WORD_COUNT]
        context_captions = self.get_word_captions(context_words)
        self._context_counts = context_captions.sizes
        context_matrix = _build_incidence_matrix(context_captions, self._total_caption_count)
        self._caption_contexts = context_matrix.T.tocsr()
        self._vector_cache: dict[int, Vectors] = {}

    def _get_word_rows(self, word_numbers: Array) -> Array:
        return np.asarray(self._word_rows[np.minimum(word_numbers, len(self._word_rows) - 1)])

    def get_word_captions(self, word_numbers: Array) -> RaggedArray:
        return self._word_captions.take(self._get_word_rows(word_numbers))

    def compute_vectors(self, caption_sets: RaggedArray) -> Vectors:
        incidence = _build_incidence_matrix(caption_sets, self._total_caption_count)
        shared = (incidence @ self._caption_contexts).tocoo()
        marginals = caption_sets.sizes[shared.row], self._context_counts[shared.col]
        scores = measures.compute_npmi(*marginals, shared.data, self._included_caption_count)
        vectors = np.zeros(shared.shape, np.float32)
        vectors[shared.row, shared.col] = np.maximum(scores, 0)
        return vectors

    def compute_word_vectors(self, word_numbers: Array) -> Vectors:
        rows = self._get_word_rows(word_numbers).tolist()
        if uncached_rows := list({row for row in rows if row not in self._vector_cache}):
            vectors = self.compute_vectors(self._word_captions.take(np.array(uncached_rows)))
            self._vector_cache.update(zip(uncached_rows, vectors, strict=True))
        shape = len(rows), len(self._context_counts)
        return np.array([self._vector_cache[row] for row in rows], np.float32).reshape(shape)


def compose_vectors(word_vectors: Vectors, word_lists: RaggedArray, operator: str) -> Vectors:
    """Return the sum or product of each list's rows of `word_vectors`, skipping zero vectors.

    `operator` is a key of `COMPOSITION_OPERATORS`.
    """
    word_lists = _filter_by_value(word_lists, np.asarray(word_vectors.any(axis=1)))
    sizes, starts = word_lists.sizes, word_lists.offsets[:-1]
    composed = np.zeros((len(sizes), word_vectors.shape[1]), np.float32)
    for position in range(sizes.max(initial=0)):
        rows = np.flatnonzero(sizes > position)
        vectors = word_vectors[word_lists.values[starts[rows] + position]]
        if position:
            vectors = COMPOSITION_OPERATORS[operator](composed[rows], vectors)
        if operator == "product" and position % 4 == 3:  # rescale to prevent underflow
            vectors = vectors / (vectors.max(1, keepdims=True) + 1e-30)
        composed[rows] = vectors
    return composed
