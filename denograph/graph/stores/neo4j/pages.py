"""Integer arrays that are stored as fixed-size pages in nodes, and fetched on demand.

They duplicate the relationships, because a frequent phrase has thousands of relationships but only
a few pages.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from denograph.graph.stores.neo4j.schema import PageExtent
from denograph.utils.arrays import Array, compute_run_start_mask

PAGE_BYTES = 4096
_MAX_CACHED_PAGES = 16_384
_PAGES_PER_BLOCK = 32


def assign_extents(arrays: dict[str, Array]) -> tuple[dict[str, PageExtent], int]:
    """Assign consecutive pages to arrays, each of which starts on a new page.

    Args:
        arrays: One-dimensional arrays by name, in storage order.

    Returns:
        The extent of each array by name, and the total page count.
    """
    extents, page_count = {}, 0
    for name, array in arrays.items():
        extents[name] = PageExtent(page_count, len(array), array.dtype.str)
        page_count += -(-array.nbytes // PAGE_BYTES)
    return extents, page_count


def iterate_pages(arrays: dict[str, Array]) -> Iterator[bytes]:
    """Yield the pages of `arrays`, in the order that `assign_extents` numbers them."""
    for array in arrays.values():
        data = array.view(np.uint8).data
        for start in range(0, len(data), PAGE_BYTES):
            yield bytes(data[start : start + PAGE_BYTES])


class PageCache:
    """A bounded, thread-safe cache of pages.

    Args:
        fetch_pages: Returns the data for each of an array of page numbers.
        page_count: The number of stored pages.
    """

    def __init__(self, fetch_pages: Callable[[Array], list[bytes]], page_count: int) -> None:
        self._fetch_pages, self._page_count = fetch_pages, page_count
        self._cache: dict[int, bytes] = {}

    def _add_read_ahead(self, numbers: list[int]) -> list[int]:
        """Extend a run of three or more sorted pages to whole blocks.

        Such a run is a frequent phrase's, and the other frequent phrases are stored beside it.
        """
        if len(numbers) < 3 or numbers[-1] - numbers[0] != len(numbers) - 1:
            return numbers
        start = numbers[0] // _PAGES_PER_BLOCK * _PAGES_PER_BLOCK
        stop = (numbers[-1] // _PAGES_PER_BLOCK + 1) * _PAGES_PER_BLOCK
        return list(range(start, min(stop, self._page_count)))

    def read_pages(self, page_numbers: Array) -> bytes:
        """Return the concatenated bytes of `page_numbers`, fetching those that are not cached."""
        # A full cache is replaced and never emptied, so that other threads keep what they saw.
        cache, numbers = self._cache, page_numbers.tolist()
        if missing_numbers := [number for number in numbers if number not in cache]:
            missing_numbers = [
                number for number in self._add_read_ahead(missing_numbers) if number not in cache
            ]
            pages = self._fetch_pages(np.array(missing_numbers))
            cache.update(zip(missing_numbers, pages, strict=True))
        if len(cache) > _MAX_CACHED_PAGES:
            self._cache = {}
        return b"".join(map(cache.__getitem__, numbers))

    def clear(self) -> None:
        """Discard all cached pages."""
        self._cache = {}


class PagedArray:
    """A read-only array in pages, indexed by an integer, a slice or an integer array.

    Args:
        pages: The cache through which pages are read.
        extent: The array's first page, length and dtype.
    """

    def __init__(self, pages: PageCache, extent: PageExtent) -> None:
        self._pages, self._extent = pages, extent
        self._items_per_page = PAGE_BYTES // np.dtype(extent.dtype).itemsize

    def __len__(self) -> int:
        return self._extent.length

    def _read_range(self, start: int, stop: int) -> Array:
        first_page, offset = divmod(start, self._items_per_page)
        page_indices = np.arange(first_page, -(-stop // self._items_per_page))
        data = self._pages.read_pages(page_indices + self._extent.page)
        return np.frombuffer(data, self._extent.dtype)[offset : offset + stop - start]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            start, stop, step = index.indices(len(self))
            if step == 1 and start < stop:
                return self._read_range(start, stop).copy()
            index = np.arange(start, stop, step)
        flat_indices = np.ravel(index).astype(np.int64) % max(len(self), 1)
        page_indices, item_indices = np.divmod(flat_indices, self._items_per_page)
        # Consecutive indices mostly share a page, so only the first of each run is sorted.
        is_run_start = compute_run_start_mask(page_indices)
        unique_pages, run_slots = np.unique(page_indices[is_run_start], return_inverse=True)
        data = self._pages.read_pages(unique_pages + self._extent.page)
        items = np.frombuffer(data, self._extent.dtype)
        values = items[run_slots[np.cumsum(is_run_start) - 1] * self._items_per_page + item_indices]
        return values.reshape(np.shape(index))[()]
