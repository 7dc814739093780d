"""Ragged integer arrays, and the vectorised NumPy operations that they are built from."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# A NumPy array of any dtype and shape.
Array = NDArray[Any]
Floats = NDArray[np.float64]


def compute_offsets(sizes: Array) -> Array:
    """Compute the offsets of consecutive rows from their sizes.

    Args:
        sizes: The length of each row. A boolean counts as 0 or 1.

    Returns:
        `len(sizes) + 1` int64 offsets, from 0 to the sum of `sizes`.
    """
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def concatenate_ranges(starts: Array, sizes: Array) -> Array:
    """Concatenate `range(start, start + size)` for each start and size.

    >>> concatenate_ranges(np.array([5, 0]), np.array([2, 3])).tolist()
    [5, 6, 0, 1, 2]

    Args:
        starts: The first value of each range.
        sizes: The length of each range, 0 or more.

    Returns:
        An int64 array of `sum(sizes)` values.
    """
    ends = np.cumsum(sizes, dtype=np.int64)
    values: Array = np.repeat(starts - ends + sizes, sizes)
    values += np.arange(len(values))
    return values


def find_split_points(costs: Array, budget: int) -> Array:
    """Find where to split rows into batches of similar total cost.

    Args:
        costs: The non-negative cost of each row.
        budget: The approximate total cost of one batch.

    Returns:
        The index of the first row of each batch but the first, as `np.split` takes them.
    """
    return np.flatnonzero(np.diff(np.cumsum(costs) // budget)) + 1


def compute_run_start_mask(values: Array) -> Array:
    """Mark the first value of each run of equal values.

    Args:
        values: A one-dimensional array.

    Returns:
        A boolean mask that is true at index 0, and where a value differs from the previous one.
    """
    mask = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=mask[1:])
    return mask


def sort_unique(values: Array) -> Array:
    """Return the distinct values of the one-dimensional array `values`, in ascending order."""
    sorted_values = np.sort(values)
    return np.asarray(sorted_values[compute_run_start_mask(sorted_values)])


def make_mask(indices: Array | list[int], size: int) -> Array:
    """Return a boolean mask of length `size` that is true at `indices`."""
    mask = np.zeros(size, bool)
    mask[indices] = True
    return mask


def find_sorted_indices(sorted_values: Array, queries: Array) -> Array:
    """Find values in a sorted array by binary search.

    Args:
        sorted_values: The array to search, in ascending order.
        queries: The values to find, in any order.

    Returns:
        The first index of each query in `sorted_values`, or -1 if it is absent.
    """
    if not len(sorted_values):
        return np.full(len(queries), -1)
    indices: Array = np.minimum(np.searchsorted(sorted_values, queries), len(sorted_values) - 1)
    return np.where(sorted_values[indices] == queries, indices, -1)


def pack_pairs(rows: Array, values: Array) -> Array:
    """Pack pairs of non-negative 32-bit integers into single 64-bit integers.

    Args:
        rows: The high 32 bits of each pair.
        values: The low 32 bits of each pair.

    Returns:
        An int64 array, which sorts by row and then by value.
    """
    pairs: Array = rows.astype(np.int64) << 32
    pairs |= values
    return pairs


class RaggedArray(NamedTuple):
    """Rows of different lengths: row `i` is `values[offsets[i] : offsets[i + 1]]`.

    Attributes:
        offsets: The start of each row in `values`, followed by the end of the last row.
        values: The concatenated rows.
    """

    offsets: Array
    values: Array

    @staticmethod
    def from_rows(rows: Sequence[Sequence[int] | Array]) -> RaggedArray:
        """Concatenate `rows` into a ragged array of int32 values."""
        sizes = np.fromiter(map(len, rows), np.int64, len(rows))
        arrays = [np.asarray(row, np.int32) for row in rows]
        return RaggedArray(compute_offsets(sizes), np.concatenate([np.empty(0, np.int32), *arrays]))

    @staticmethod
    def from_pairs(pairs: Array, row_count: int) -> RaggedArray:
        """Group (row, value) pairs by row.

        Args:
            pairs: A result of `pack_pairs`, in ascending order.
            row_count: The number of rows, including those with no pair.

        Returns:
            A ragged array of int32 values, each row in ascending order.
        """
        offsets = np.searchsorted(pairs, np.arange(row_count + 1, dtype=np.int64) << 32)
        return RaggedArray(offsets, pairs.astype(np.int32))

    @property
    def sizes(self) -> Array:
        """The length of each row."""
        return np.diff(self.offsets)

    @property
    def row_indices(self) -> Array:
        """The row index of each value."""
        return np.repeat(np.arange(len(self.offsets) - 1, dtype=np.int32), self.sizes)

    def get_row(self, index: int) -> Array:
        """Return row `index` as a view of `values`."""
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, indices: Array) -> RaggedArray:
        """Return the rows at `indices`, in that order. A single row is not copied."""
        if len(indices) == 1:
            values = self.get_row(indices.item(0))
            return RaggedArray(np.array([0, len(values)]), values)
        starts = self.offsets[indices]
        sizes = self.offsets[indices + 1] - starts
        return RaggedArray(compute_offsets(sizes), self.values[concatenate_ranges(starts, sizes)])

    def filter_values(self, mask: Array) -> RaggedArray:
        """Remove values from their rows.

        Args:
            mask: One boolean for each of `values`, true for those to keep.

        Returns:
            The same number of rows, some of which may now be empty.
        """
        return RaggedArray(compute_offsets(mask)[self.offsets], self.values[mask])

    def map_values(self, table: Array) -> RaggedArray:
        """Replace each value with `table[value]`, and deduplicate each row.

        Args:
            table: A non-decreasing lookup table. The rows must be in ascending order.

        Returns:
            The same number of rows, each in strictly ascending order.
        """
        values = table[self.values]
        is_first = compute_run_start_mask(values)
        is_first[self.offsets[:-1][self.sizes > 0]] = True
        return RaggedArray(self.offsets, values).filter_values(is_first)


def iterate_index_batches(total: int, batch_size: int = 2048) -> Iterator[Array]:
    """Split `range(total)` into arrays of consecutive indices.

    Args:
        total: The number of indices.
        batch_size: The maximum length of a batch.

    Yields:
        The batches. If `total` is 0 there is one empty batch, so that an empty table still gets
        its columns.
    """
    for start in range(0, max(total, 1), batch_size):
        yield np.arange(start, min(start + batch_size, total))
