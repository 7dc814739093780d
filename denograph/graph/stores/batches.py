"""Splits a graph's phrases into batches whose memory use does not depend on the graph's size."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from denograph.utils.arrays import Array, find_split_points, iterate_index_batches

_MAX_PHRASES_PER_BATCH = 4096
_POSTINGS_PER_BATCH = 50_000


class _ImageCountSource(Protocol):
    def get_image_counts(self, phrase_numbers: Array) -> Array: ...


def iterate_phrase_batches(source: _ImageCountSource, phrase_count: int) -> Iterator[Array]:
    """Split `range(phrase_count)` into batches with a bounded total image count.

    Args:
        source: Gives the image count of each phrase.
        phrase_count: The number of phrases to cover.

    Yields:
        Consecutive phrase numbers. The more images the phrases have, the fewer are in a batch.
    """
    for phrase_numbers in iterate_index_batches(phrase_count, _MAX_PHRASES_PER_BATCH):
        image_counts = source.get_image_counts(phrase_numbers)
        yield from np.split(phrase_numbers, find_split_points(image_counts, _POSTINGS_PER_BATCH))
