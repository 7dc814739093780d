"""Filters redundant phrases out of a ranking of related phrases.

For the query `dog run`, it rejects ancestors (`run`), descendants and phrases that contain the
query (`poodle run`, `black dog run`), even with more general nouns (`black animal run`). Of phrases
that contain one another or have nearly the same images, it accepts only the first.

Phrases are compared as bags of labels, so `ride on bike` is also redundant with `ride bike`.
"""

from functools import cached_property, lru_cache

import numpy as np

from denograph.graph.query.phrase_index import PhraseIndex
from denograph.reducers.phrase import extract_key_labels

# Two phrases are redundant if the Jaccard similarity of their denotations is at least this.
_MIN_JACCARD = 0.5


class _LabelBag:
    """A phrase's labels without their links, and for a stored phrase its denotation."""

    def __init__(
        self,
        phrase_index: PhraseIndex,
        labels: list[str],
        phrase_number: int = -1,
        image_count: int = 0,
    ) -> None:
        self._phrase_index, self._phrase_number = phrase_index, phrase_number
        self.image_count = image_count
        self.labels, self.unit_count = frozenset(labels), len(labels)
        # For each unit, its label and all its hypernyms.
        self.expansions = list(map(phrase_index.expand_label_senses, labels))
        self.entailed_labels = self.labels.union(*self.expansions)

    @cached_property
    def image_numbers(self) -> set[int]:
        postings = self._phrase_index.store.get_phrase_images(np.array([self._phrase_number]))
        return set(postings.values.tolist())

    def entails_labels_of(self, other: _LabelBag) -> bool:
        """Test whether this phrase entails every label of `other`, with at least as many units."""
        return other.labels <= self.entailed_labels and other.unit_count <= sum(
            not other.labels.isdisjoint(expansion) for expansion in self.expansions
        )

    def is_redundant_with(self, other: _LabelBag) -> bool:
        if self.entails_labels_of(other) or other.entails_labels_of(self):
            return True
        count_a, count_b = self.image_count, other.image_count
        # The ratio of the counts bounds the similarity, and needs no denotation.
        if _MIN_JACCARD * count_a > count_b or _MIN_JACCARD * count_b > count_a:
            return False
        shared_count = len(self.image_numbers & other.image_numbers)
        return shared_count >= _MIN_JACCARD * (count_a + count_b - shared_count)


class RedundancyFilter:
    """Accepts, in rank order, the phrases that restate neither the query nor an earlier phrase."""

    def __init__(self, phrase_index: PhraseIndex, query_key: str) -> None:
        self._phrase_index = phrase_index
        query_labels = extract_key_labels(query_key)
        self._query = query = _LabelBag(phrase_index, query_labels)
        self._accepted: list[_LabelBag] = []

        @lru_cache(None)
        def get_query_bitmask(label: str) -> int:
            """Set a bit for each query label that is `label`, or a hypernym or hyponym of it."""
            expansion = phrase_index.expand_label_senses(label)
            query_units = zip(query_labels, query.expansions, strict=True)
            return sum(
                1 << unit
                for unit, (query_label, query_expansion) in enumerate(query_units)
                if query_label in expansion or label in query_expansion
            )

        self._get_query_bitmask = get_query_bitmask

    def _covers_query(self, labels: list[str]) -> bool:
        """Test whether `labels` has each of the query's, or a hypernym or hyponym of it."""
        covered_units = matching_count = 0
        for bitmask in filter(None, map(self._get_query_bitmask, labels)):
            covered_units |= bitmask
            matching_count += 1
        return covered_units.bit_count() == self._query.unit_count <= matching_count

    def try_accept(self, key: str, phrase_number: int, image_count: int) -> bool:
        """Accept a stored phrase unless it is redundant, and return whether it was accepted."""
        if self._covers_query(labels := extract_key_labels(key)):
            return False
        candidate = _LabelBag(self._phrase_index, labels, phrase_number, image_count)
        if self._query.entails_labels_of(candidate) or any(
            map(candidate.is_redundant_with, self._accepted)
        ):
            return False
        self._accepted.append(candidate)
        return True
