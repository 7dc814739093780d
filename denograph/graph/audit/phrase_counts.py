"""Counts each phrase's images in two samples, which may come from different graphs."""

import numpy as np

from denograph.graph.audit.samples import ImageSample, have_same_graph
from denograph.graph.query.phrase_index import ResolvedPhrase
from denograph.utils.arrays import Array, iterate_index_batches

_MATCH_BATCH_SIZE = 256


def _assign_columns(a: ImageSample, b: ImageSample) -> list[Array]:
    """Return, for each sample, the column of each of its graph's phrases."""
    numbers_a, numbers_b = np.arange(a.store.manifest.phrases), np.arange(b.store.manifest.phrases)
    if have_same_graph(a, b):
        return [numbers_a, numbers_b]
    ids = np.concatenate([a.store.get_phrase_ids(numbers_a), b.store.get_phrase_ids(numbers_b)])
    return np.split(np.unique(ids, return_inverse=True)[1], [len(numbers_a)])


class PhraseCountTable:
    """The image counts of the phrases that either graph stores and that are frequent enough.

    A graph does not store its rare phrases. Those are counted by matching, as an estimate would
    change which phrases are tested, and so every q-value.

    Attributes:
        samples: The two samples. A `side` is an index into them.
        sample_sizes: The number of images in each sample.
        counts: The image counts, with a row for each sample and a column for each phrase.
    """

    def __init__(self, a: ImageSample, b: ImageSample, min_images: int) -> None:
        self.samples = a, b
        self.sample_sizes = np.array([len(a.image_numbers), len(b.image_numbers)])
        columns_by_side = _assign_columns(a, b)
        shape = 2, max(columns.max(initial=-1) for columns in columns_by_side) + 1
        # Each phrase's number in each side's graph, or -1 where that graph does not store it.
        self._phrase_numbers: Array = np.full(shape, -1)
        self.counts: Array = np.zeros(shape, np.int64)
        for side, columns in enumerate(columns_by_side):
            self._phrase_numbers[side, columns] = np.arange(len(columns))
            self.counts[side, columns] = self.samples[side].count_stored_phrases()
        if not have_same_graph(a, b):
            for side in range(2):
                self._count_unstored(side, columns_by_side[1 - side], min_images)
        # One image on each side is no difference, and only a graph of both would store the phrase.
        is_tested = (self.counts.sum(0) >= min_images) & (self.counts.max(0) >= min(min_images, 2))
        self._phrase_numbers = self._phrase_numbers[:, is_tested]
        self.counts = self.counts[:, is_tested]

    def _count_unstored(self, side: int, other_columns: Array, min_images: int) -> None:
        """Fill in the counts on `side` of the phrases that only the other graph stores.

        `other_columns` has the column of each phrase of the other graph. Phrases that cannot reach
        `min_images` are skipped, and so are the children of a phrase whose count is 0.
        """
        sample, other_store = self.samples[side], self.samples[1 - side].store
        max_unstored_count = max(sample.store.manifest.settings.min_images or 0, 2) - 1
        can_reach_minimum = self.counts[1 - side] + max_unstored_count >= min_images
        is_pending = (self._phrase_numbers[side] < 0) & can_reach_minimum
        pending = np.flatnonzero(is_pending[other_columns])
        # In descending order of count, parents precede their children.
        pending = pending[np.argsort(-other_store.get_image_counts(pending), kind="stable")]
        for indices in iterate_index_batches(len(pending), _MATCH_BATCH_SIZE):
            phrase_numbers = pending[indices]
            columns = other_columns[phrase_numbers]
            pending_columns = columns[is_pending[columns]]
            self.counts[side, pending_columns] = [
                len(sample.find_image_numbers(resolved))
                for resolved in self.resolve_columns(side, pending_columns)
            ]
            children, _ = other_store.get_children(phrase_numbers[self.counts[side, columns] == 0])
            is_pending[other_columns[children.values]] = False

    def resolve_columns(self, side: int, columns: Array) -> list[ResolvedPhrase]:
        """Return the phrases of `columns`, with their numbers in the graph of `side`."""
        phrase_index = self.samples[side].phrase_index
        other_index = self.samples[1 - side].phrase_index
        phrase_numbers = self._phrase_numbers[side, columns]
        other_numbers = self._phrase_numbers[1 - side, columns]
        stored = iter(phrase_index.get_stored_phrases(phrase_numbers[phrase_numbers >= 0]))
        unstored = iter(other_index.get_stored_phrases(other_numbers[phrase_numbers < 0]))
        return [
            ResolvedPhrase(next(stored if number >= 0 else unstored), number, "key")
            for number in phrase_numbers.tolist()
        ]
