"""Arrays and tables that are appended to temporary files in batches, and then memory-mapped."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa

from denograph.errors import StoreError
from denograph.utils.arrays import Array
from denograph.utils.arrow import Table, view_column

_ZERO_BLOCK_SIZE = 1 << 14


class DiskArray:
    """An append-only array in an anonymous file, which even a killed process does not leave behind.

    Args:
        dtype: The NumPy dtype of the elements.
        directory: The directory of the file. By default, the system's temporary directory.

    Attributes:
        size: The number of elements appended so far.
    """

    def __init__(self, dtype: Any, directory: Path | None = None) -> None:
        self.dtype, self.size = np.dtype(dtype), 0
        self._file: IO[bytes] = TemporaryFile(dir=directory)  # noqa: SIM115

    def append(self, values: Array) -> None:
        """Convert `values` to the array's dtype, and write them at its end.

        Raises:
            StoreError: The write fails, as when the disk is full.
        """
        try:
            self._file.write(np.ascontiguousarray(values, self.dtype).data)
            self._file.flush()
        except OSError as error:
            raise StoreError(f"cannot write a temporary file: {error.strerror}") from error
        self.size += len(values)

    def memory_map(self) -> Array:
        """Close the file to further appends, and return a writable memory map of it."""
        with self._file as file:
            if not self.size:
                return np.empty(0, self.dtype)
            return np.asarray(np.memmap(file, self.dtype, "r+", shape=self.size))


def allocate_on_disk(size: int, dtype: Any) -> Array:
    """Allocate an array in a temporary file, as a replacement for `np.empty`.

    Args:
        size: The number of elements.
        dtype: Their NumPy dtype.

    Returns:
        A writable, memory-mapped array of zeros.

    Raises:
        StoreError: The file cannot be written.
    """
    array, zeros = DiskArray(dtype), np.zeros(_ZERO_BLOCK_SIZE, dtype)
    while array.size < size:
        array.append(zeros[: size - array.size])
    return array.memory_map()


def _get_offsets_and_values(array: Any) -> tuple[Array | None, Array]:
    """Return the buffers of an Arrow array. An integer array has no offsets."""
    column = view_column(array)
    if isinstance(column, np.ndarray):
        return None, column
    return column.offsets, np.asarray(column.values)


class _DiskColumn:
    """An append-only Arrow column with the type of `prototype`, which is not itself appended."""

    def __init__(self, prototype: Any, directory: Path | None) -> None:
        self._type = prototype.type
        self._offsets = DiskArray(np.int64, directory)
        self._offsets.append(np.zeros(1))
        self._values = DiskArray(_get_offsets_and_values(prototype)[1].dtype, directory)

    def append(self, array: Any) -> None:
        offsets, values = _get_offsets_and_values(array)
        if offsets is not None:
            self._offsets.append(offsets[1:] + self._values.size)
        self._values.append(values)

    def memory_map(self) -> Any:
        offsets, values = self._offsets.memory_map(), self._values.memory_map()
        if pa.types.is_integer(self._type):
            return pa.array(values)
        if pa.types.is_large_list(self._type):
            return pa.LargeListArray.from_arrays(offsets, values)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(values)]
        return pa.Array.from_buffers(self._type, len(offsets) - 1, buffers)


def spool_batches(batches: Iterator[Table], directory: Path | None = None) -> Table:
    """Concatenate tables on disk, holding only one of them in memory at a time.

    Args:
        batches: At least one table. All have the same columns, of types that `view_column` takes.
        directory: The directory of the temporary files. By default, the system's.

    Returns:
        One table of memory-mapped Arrow arrays.

    Raises:
        StoreError: A temporary file cannot be written.
    """
    columns: dict[str, _DiskColumn] = {}
    for batch in batches:
        for name, values in batch.items():
            array = pa.array(values)
            if name not in columns:
                columns[name] = _DiskColumn(array, directory)
            columns[name].append(array)
    return {name: column.memory_map() for name, column in columns.items()}
