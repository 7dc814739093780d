"""Vectorized alignment of target elements with source elements, for a batch of items.

Each item has a matrix with one row per target element and one column per source element. All
matrices of a batch are flattened into one array of cells, which is reduced in two steps:

             sources
    targets  . . x .   -> one value per row  \\
             x . . .   -> one value per row  /  -> one value per item
"""

import numpy as np

from denograph.utils.arrays import Array, Floats, RaggedArray, compute_offsets, concatenate_ranges


class AlignmentGrid:
    """The flattened target-by-source matrices of a batch.

    Args:
        sources: The source elements of each item. No item may have none.
        targets: The target elements of each item. No item may have none.

    Attributes:
        row_targets: The target element of each row.
        row_items: The item index of each row.
        row_widths: The number of cells in each row.
        row_starts: The index of each row's first cell.
        cell_rows: The row index of each cell.
        cell_targets: The target element of each cell.
        cell_sources: The source element of each cell.
    """

    def __init__(self, sources: RaggedArray, targets: RaggedArray) -> None:
        self.row_targets, self.row_items = targets.values, targets.row_indices
        self._item_starts = targets.offsets[:-1]
        self.row_widths = sources.sizes[self.row_items]
        self.row_starts = compute_offsets(self.row_widths)[:-1]
        self.cell_rows = np.repeat(np.arange(len(self.row_targets)), self.row_widths)
        self.cell_targets = self.row_targets[self.cell_rows]
        source_indices = concatenate_ranges(sources.offsets[self.row_items], self.row_widths)
        self.cell_sources = sources.values[source_indices]

    @property
    def cell_items(self) -> Array:
        """The item index of each cell."""
        return self.row_items[self.cell_rows]

    def max_per_row(self, cell_values: Array) -> Floats:
        return np.asarray(np.maximum.reduceat(cell_values, self.row_starts), np.float64)

    def min_per_row(self, cell_values: Floats) -> Floats:
        return np.minimum.reduceat(cell_values, self.row_starts)

    def mean_per_row(self, cell_values: Floats, weights: Floats) -> Floats:
        """Return each row's weighted mean, or 0 if its weights are all 0."""
        weight_sums = np.add.reduceat(weights, self.row_starts)
        weighted_sums = np.add.reduceat(cell_values * weights, self.row_starts)
        return np.asarray(weighted_sums / np.maximum(weight_sums, 1e-9))

    def sum_per_item(self, row_values: Array) -> Floats:
        return np.add.reduceat(row_values.astype(np.float64), self._item_starts)

    def mean_per_item(self, row_values: Array, weights: Floats, default: float) -> Floats:
        """Return each item's weighted mean, or `default` if its weights are all 0."""
        weight_sums = self.sum_per_item(weights)
        means = self.sum_per_item(row_values * weights) / np.maximum(weight_sums, 1e-9)
        return np.where(weight_sums > 0, means, default)

    def min_per_item(self, row_values: Floats, mask: Array, default: float) -> Floats:
        """Return each item's minimum over the rows in `mask`, or `default` if it has none."""
        minima = np.minimum.reduceat(np.where(mask, row_values, np.inf), self._item_starts)
        return np.where(np.isinf(minima), default, minima)

    def max_per_item(self, row_values: Floats, mask: Array, default: float) -> Floats:
        """Return each item's maximum over the rows in `mask`, or `default` if it has none."""
        return -self.min_per_item(-row_values, mask, -default)
