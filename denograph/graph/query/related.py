"""Ranks stored phrases by their association with a query."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from denograph.graph.arguments import validate_count, validate_kind, validate_min_images
from denograph.graph.manifest import KIND_GROUPS
from denograph.graph.query import measures
from denograph.graph.query.phrase_index import PhraseIndex, Query
from denograph.graph.query.redundancy import RedundancyFilter
from denograph.graph.query.results import RelatedPhrase
from denograph.graph.stores.protocol import Store
from denograph.utils.arrays import Array, Floats
from denograph.utils.budget import check_budget
from denograph.utils.notebook import ResultList


def get_default_min_images(image_count: int) -> int:
    """Return the default frequency threshold of a ranking, which is lower for a small corpus."""
    return min(10, max(2, image_count // 70))


def _count_shared_images(
    store: Store, image_numbers: Array, group: int, number_range: range
) -> Array:
    """Count how many of the images each phrase in `number_range`, a prefix of `group`, has."""
    image_count, start, stop = store.manifest.images, number_range.start, number_range.stop
    # For a majority of the images, it is faster to count over the rest and subtract.
    use_complement = 2 * len(image_numbers) > image_count
    if use_complement:
        image_numbers = np.flatnonzero(np.bincount(image_numbers, minlength=image_count) == 0)
    phrase_numbers = store.get_image_phrases(image_numbers, group).values
    counts = np.bincount(phrase_numbers[phrase_numbers < stop] - start, minlength=len(number_range))
    return store.get_image_counts(np.arange(start, stop)) - counts if use_complement else counts


def _iterate_top_batches(scores: Floats, batch_size: int) -> Iterator[Array]:
    """Yield indices by descending score, in growing batches, to avoid sorting all the scores."""
    upper_bound = np.inf
    while len(remaining := np.flatnonzero(scores < upper_bound)):
        last_rank = min(batch_size, len(remaining)) - 1
        upper_bound = -np.partition(-scores[remaining], last_rank)[last_rank]
        batch = remaining[scores[remaining] >= upper_bound]
        yield batch[np.argsort(-scores[batch], kind="stable")]
        batch_size *= 3


class RelatedRanker:
    """Finds the candidate phrases for one query, and ranks them by nPMI or by any other score.

    Attributes:
        resolved_query: The query's phrase.
        image_numbers: The query's denotation, sorted.
    """

    def __init__(
        self,
        phrase_index: PhraseIndex,
        query: Query,
        k: int,
        kind: str | None,
        min_images: int | None,
        raw: bool,
    ) -> None:
        """Validate the options and resolve the query.

        Args:
            phrase_index: The graph's index.
            query: A text, a phrase key or a phrase.
            k: The maximum number of results.
            kind: The kind of the candidates. None means the query's kind.
            min_images: The minimum image count of a candidate. None uses `get_default_min_images`.
            raw: Keep redundant results, and rank all kinds unless `kind` is given.

        Raises:
            InputError: The query or an option is invalid.
        """
        validate_count("k", k)
        validate_min_images(min_images)
        self._phrase_index, self._k, self._raw = phrase_index, k, raw
        self.resolved_query = phrase_index.resolve_query(query)
        self.image_numbers = phrase_index.get_image_numbers(self.resolved_query)
        include_all_kinds = raw and kind is None
        kind = self.resolved_query.phrase.kind if kind is None else validate_kind(kind)
        self._groups = [
            group for group, kinds in enumerate(KIND_GROUPS) if include_all_kinds or kind in kinds
        ]
        self._min_images = min_images or get_default_min_images(phrase_index.store.manifest.images)

    def find_candidates(self, include_disjoint: bool = False) -> tuple[Array, Array]:
        """Find the stored phrases of the requested kind that have at least `min_images`.

        Args:
            include_disjoint: Also return phrases that share no image with the query.

        Returns:
            The phrase numbers, and the number of images that each shares with the query.
        """
        store = self._phrase_index.store
        numbers_by_group, counts_by_group = [], []
        for group in self._groups:
            number_range = self._phrase_index.get_group_range(group, self._min_images)
            shared_counts = _count_shared_images(store, self.image_numbers, group, number_range)
            indices = np.flatnonzero(shared_counts >= (0 if include_disjoint else 1))
            numbers_by_group.append(indices + number_range.start)
            counts_by_group.append(shared_counts[indices])
        return np.concatenate(numbers_by_group), np.concatenate(counts_by_group)

    def rank_by_npmi(self) -> list[RelatedPhrase]:
        """Return the top `k` candidates by their nPMI with the query."""
        store = self._phrase_index.store
        phrase_numbers, shared_counts = self.find_candidates()
        image_counts = store.get_image_counts(phrase_numbers)
        scores = measures.compute_npmi(
            len(self.image_numbers), image_counts, shared_counts, store.manifest.images
        )
        return self.rank_by_scores(phrase_numbers, shared_counts, scores)

    def rank_by_scores(
        self, phrase_numbers: Array, shared_counts: Array, scores: Floats
    ) -> list[RelatedPhrase]:
        """Rank candidates by the given scores.

        Args:
            phrase_numbers: The candidates, from `find_candidates`.
            shared_counts: The number of images that each shares with the query.
            scores: Each candidate's score. Candidates with NaN are omitted.

        Returns:
            The top `k` by descending score, without the query and, unless `raw`, without
            redundant phrases.
        """
        accepted = islice(self._iterate_accepted(phrase_numbers, scores), self._k)
        top = np.array(list(accepted), np.int64)
        phrases = self._phrase_index.get_stored_phrases(phrase_numbers[top])
        rows = zip(phrases, shared_counts[top].tolist(), scores[top].tolist(), strict=True)
        return ResultList(
            RelatedPhrase(phrase, phrase.count, shared_count, score)
            for phrase, shared_count, score in rows
        )

    def _iterate_accepted(self, phrase_numbers: Array, scores: Floats) -> Iterator[int]:
        """Yield the indices of the candidates that belong in the ranking, by descending score."""
        store, query, raw = self._phrase_index.store, self.resolved_query, self._raw
        redundancy_filter = RedundancyFilter(self._phrase_index, query.phrase.key)
        for indices in _iterate_top_batches(scores, self._k + 1 if raw else 4 * self._k + 1):
            batch = phrase_numbers[indices]
            keys, counts = store.get_phrase_keys(batch), store.get_image_counts(batch).tolist()
            rows = zip(indices.tolist(), keys, batch.tolist(), counts, strict=True)
            for index, key, number, count in rows:
                check_budget()
                if number == query.phrase_number:
                    continue
                if raw or redundancy_filter.try_accept(key, number, count):
                    yield index
