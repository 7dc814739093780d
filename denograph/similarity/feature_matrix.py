"""A matrix of named features, with one row per item."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

# The group of sparse lexical features: the words and word pairs in which two sentences differ.
CUES_GROUP = "cues"
ENCODER_GROUP = "encoder"


class FeatureMatrix(NamedTuple):
    """The dense and the sparse features of some items.

    Attributes:
        names: The name of each column, prefixed with its group, as in `npmi: known words`.
        values: The dense features, of shape (items, columns).
        cues: The sparse lexical features of each item.
    """

    names: list[str]
    values: NDArray[np.float32]
    cues: list[tuple[str, ...]]

    def get_mask(self, name: str) -> NDArray[np.bool_]:
        """Return whether the feature `name` is positive in each row."""
        return self.values[:, self.names.index(name)] > 0

    def select_groups(self, groups: Sequence[str]) -> FeatureMatrix:
        """Select columns by group.

        Args:
            groups: The groups to keep. The cues are emptied unless `CUES_GROUP` is among them.

        Returns:
            A matrix with the same rows, and the selected columns in their original order.
        """
        columns = [
            column for column, name in enumerate(self.names) if name.partition(":")[0] in groups
        ]
        names = [self.names[column] for column in columns]
        cues = self.cues if CUES_GROUP in groups else [tuple[str, ...]()] * len(self.cues)
        return FeatureMatrix(names, self.values[:, columns], cues)

    def select_rows(self, rows: Iterable[int]) -> FeatureMatrix:
        """Return the rows with the given indices, which may repeat, in that order."""
        rows = list(rows)
        return FeatureMatrix(self.names, self.values[rows], [self.cues[row] for row in rows])

    @staticmethod
    def concatenate(matrices: Sequence[FeatureMatrix]) -> FeatureMatrix:
        """Stack the rows of matrices that have the same columns."""
        values = np.concatenate([matrix.values for matrix in matrices])
        cues = [row_cues for matrix in matrices for row_cues in matrix.cues]
        return FeatureMatrix(matrices[0].names, values, cues)
