"""Intersection sizes of denotations, and the similarity measures computed from them.

Of N images, phrase x describes c(x), and both x and y describe c(x,y). Every measure is NaN,
never 0, if a phrase describes no image.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from denograph.utils.arrays import (
    Array,
    Floats,
    RaggedArray,
    compute_offsets,
    find_split_points,
    pack_pairs,
)

# A set with at least one in this many images is stored as a bitset, 64 images to a word.
_DENSE_RATIO = 256
# The number of array elements processed at once, so that they stay in the CPU cache.
_BLOCK_SIZE = 1 << 15


def _apply_npmi_formula(count_product: Any, shared_count: Any, image_count: int) -> Any:
    """Evaluate the formula on scalars or arrays, without handling its singularities."""
    pmi = np.log(shared_count * float(image_count) / count_product)
    return pmi / np.log(image_count / shared_count)


def compute_npmi(
    count_a: Array | int, count_b: Array | int, shared_counts: Array, image_count: int
) -> Floats:
    """Compute nPMI = ln(N c(a,b) / (c(a) c(b))) / -ln(c(a,b) / N) elementwise.

    Args:
        count_a: c(a), broadcast to the shape of `shared_counts`.
        count_b: c(b), broadcast to the shape of `shared_counts`.
        shared_counts: c(a,b).
        image_count: N.

    Returns:
        Scores from -1 for disjoint denotations to 1 for identical ones, or NaN for an empty one.
    """
    count_product = np.multiply(count_a, count_b, dtype=np.float64)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = _apply_npmi_formula(count_product, shared_counts, image_count)
    scores[shared_counts == 0] = -1
    scores[(shared_counts == count_a) & (shared_counts == count_b)] = 1
    scores[count_product == 0] = np.nan
    return np.asarray(scores)


def compute_conditional_probability(
    count_a: Array, count_given: Array, shared_counts: Array
) -> Floats:
    """Compute P(a | given) = c(a,given) / c(given) elementwise.

    Args:
        count_a: c(a).
        count_given: c(given).
        shared_counts: c(a,given).

    Returns:
        The probabilities, or NaN where either denotation is empty.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(count_a > 0, shared_counts / count_given, np.nan)


def compute_pair_scores(
    count_a: int, count_b: int, shared_count: int, image_count: int
) -> tuple[float, float, float]:
    """Compute the measures of one pair, ten times faster than with arrays of one element.

    Args:
        count_a: c(a).
        count_b: c(b).
        shared_count: c(a,b).
        image_count: N.

    Returns:
        The nPMI, P(a | b) and P(b | a).
    """
    if not shared_count:
        return (-1.0, 0.0, 0.0) if count_a and count_b else (np.nan, np.nan, np.nan)
    if shared_count == count_a == count_b:
        npmi = 1.0
    else:
        npmi = float(_apply_npmi_formula(float(count_a * count_b), shared_count, image_count))
    return npmi, shared_count / count_b, shared_count / count_a


def count_overlap(images_a: Array, images_b: Array, image_count: int) -> int:
    """Intersect one pair of sets, without the setup cost of `count_overlaps`.

    Args:
        images_a: Sorted, distinct image numbers.
        images_b: Sorted, distinct image numbers.
        image_count: An exclusive upper bound on the image numbers.

    Returns:
        The size of the intersection.
    """
    small, large = (images_a, images_b) if len(images_a) < len(images_b) else (images_b, images_a)
    if 16 * len(small) <= len(large) + image_count // 64:
        return int(np.count_nonzero(large.take(large.searchsorted(small), mode="clip") == small))
    mask = np.zeros(image_count, bool)
    mask.put(small, True)
    return int(np.count_nonzero(mask.take(large)))


def _count_in_blocks(
    count: Callable[[Array, Array], Array], large_rows: Array, small_rows: Array, costs: Array
) -> Array:
    """Apply `count` to blocks of pairs whose `costs` sum to about `_BLOCK_SIZE`."""
    split_points = find_split_points(costs, _BLOCK_SIZE)
    large_blocks = np.split(large_rows, split_points)
    small_blocks = np.split(small_rows, split_points)
    return np.concatenate(list(map(count, large_blocks, small_blocks, strict=True)))


class _OverlapCounter:
    """Counts intersections by one of three algorithms, according to which sets are dense.

    Each method takes the rows in `sets` of the larger and of the smaller set of each pair.
    """

    def __init__(self, sets: RaggedArray, dense_rows: Array, image_count: int) -> None:
        self._sets = sets
        self.words_per_bitset = image_count // 64 + 1
        self._bitset_indices = np.zeros(len(sets.offsets), np.int64)
        self._bitset_indices[dense_rows] = np.arange(len(dense_rows))
        self._bitsets = np.empty((len(dense_rows), self.words_per_bitset), np.uint64)
        self._bitset_bytes = self._bitsets.view(np.uint8)
        mask = np.zeros(64 * self.words_per_bitset, bool)
        for bitset, row in zip(self._bitset_bytes, dense_rows.tolist(), strict=True):
            mask[sets.get_row(row)] = True
            bitset[:] = np.packbits(mask, bitorder="little")
            mask.fill(False)

    def count_dense_dense(self, large_rows: Array, small_rows: Array) -> Array:
        """Count the bits in the conjunction of two bitsets."""
        intersections = self._bitsets[self._bitset_indices[large_rows]]
        intersections &= self._bitsets[self._bitset_indices[small_rows]]
        return np.asarray(np.bitwise_count(intersections).sum(axis=1, dtype=np.int32))

    def count_dense_sparse(self, large_rows: Array, small_rows: Array) -> Array:
        """Probe the larger set's bitset with each element of the smaller set."""
        probes = self._sets.take(small_rows)
        bitset_starts = self._bitset_indices[large_rows] * (8 * self.words_per_bitset)
        byte_indices = np.repeat(bitset_starts, probes.sizes) + (probes.values >> 3)
        hits = self._bitset_bytes.take(byte_indices) >> (probes.values & 7).astype(np.uint8) & 1
        return np.diff(compute_offsets(hits)[probes.offsets])

    def count_sparse_sparse(self, large_rows: Array, small_rows: Array) -> Array:
        """Sort the (pair, element) keys of both sets, and count the duplicates."""
        sides = self._sets.take(large_rows), self._sets.take(small_rows)
        keys = np.sort(
            np.concatenate([pack_pairs(side.row_indices, side.values) for side in sides])
        )
        return np.bincount(keys[1:][keys[1:] == keys[:-1]] >> 32, minlength=len(large_rows))


def count_overlaps(sets: RaggedArray, rows_a: Array, rows_b: Array, image_count: int) -> Array:
    """Intersect many pairs of sets.

    Args:
        sets: One row of distinct image numbers for each set.
        rows_a: The row in `sets` of each pair's first set.
        rows_b: The row in `sets` of each pair's second set.
        image_count: An exclusive upper bound on the image numbers.

    Returns:
        The size of each pair's intersection.
    """
    sizes = sets.sizes
    is_b_larger = sizes[rows_a] < sizes[rows_b]
    large_rows = np.where(is_b_larger, rows_b, rows_a)
    small_rows = np.where(is_b_larger, rows_a, rows_b)
    is_dense = sizes * _DENSE_RATIO >= image_count
    counter = _OverlapCounter(sets, np.flatnonzero(is_dense), image_count)
    dense_counts = is_dense[large_rows].astype(np.int8) + is_dense[small_rows]
    # Each algorithm with its cost for each pair, indexed by the pair's number of dense sets.
    algorithms = (
        (counter.count_sparse_sparse, sizes[large_rows] + sizes[small_rows]),
        (counter.count_dense_sparse, sizes[small_rows]),
        (counter.count_dense_dense, np.full(len(large_rows), counter.words_per_bitset)),
    )
    shared_counts = np.empty(len(rows_a), np.int64)
    for dense_count, (count, costs) in enumerate(algorithms):
        if len(pairs := np.flatnonzero(dense_counts == dense_count)):
            shared_counts[pairs] = _count_in_blocks(
                count, large_rows[pairs], small_rows[pairs], costs[pairs]
            )
    return shared_counts
