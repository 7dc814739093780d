"""Arrow columns: construction, and zero-copy NumPy views."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from denograph.utils.arrays import Array, RaggedArray

# Arrow or NumPy arrays of equal length, by column name.
Table = dict[str, Any]


class StringColumn:
    """A zero-copy view of a string or binary column, which avoids Arrow's slow scalars.

    Args:
        array: An Arrow `large_string` or `large_binary` array that is not a slice of another.

    Attributes:
        offsets: The byte offset of each row in `values`, followed by the end of the last row.
        values: The concatenated bytes of the rows.
    """

    def __init__(self, array: Any) -> None:
        _, offsets, data = array.buffers()
        self.offsets = np.frombuffer(offsets or bytes(8), np.int64, len(array) + 1)
        self.values = memoryview(data or b"")[: self.offsets[-1]]
        # Indexing a memoryview returns a Python int, and is faster than indexing the array.
        self._offset_view = self.offsets.data

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, row: int) -> str:
        offsets = self._offset_view
        return str(self.values[offsets[row] : offsets[row + 1]], "utf-8", "replace")

    def take_bytes(self, rows: Array) -> list[memoryview]:
        """Return the bytes at the indices `rows`, without copying them."""
        values, offsets = self.values, self._offset_view
        return [values[offsets[row] : offsets[row + 1]] for row in rows.tolist()]

    def take(self, rows: Array) -> list[str]:
        """Return the strings at the indices `rows`. Invalid UTF-8 becomes U+FFFD."""
        return list(map(self.__getitem__, rows.tolist()))

    def find(self, text: str) -> int:
        """Return the index of `text` in a sorted column, or -1 if it is absent."""
        index = bisect_left(self, text)
        return index if index < len(self) and self[index] == text else -1


def view_column(array: Any) -> Any:
    """View an Arrow array's buffers without copying them.

    Arrow's `to_numpy` is avoided, because it imports pandas if that is installed.

    Args:
        array: An integer, `large_list`, `large_string` or `large_binary` array without nulls.

    Returns:
        A NumPy array for integers, a `RaggedArray` for lists, and otherwise a `StringColumn`.
    """
    if pa.types.is_large_list(array.type):
        return RaggedArray(view_column(array.offsets), view_column(array.values))
    if pa.types.is_integer(array.type):
        return np.frombuffer(array.buffers()[1] or b"", str(array.type), len(array))
    return StringColumn(array)


def build_list_column(rows: RaggedArray) -> Any:
    """Convert `rows` to an Arrow `large_list<int32>` array."""
    return pa.LargeListArray.from_arrays(rows.offsets, rows.values.astype(np.int32, copy=False))


def build_text_column(texts: Sequence[str | None]) -> Any:
    """Convert `texts` to an Arrow `large_string` array, in which None is null."""
    return pa.array(texts, pa.large_string())
