"""Nearest neighbours by cosine, in FAISS: exact for a small index, and by HNSW for a large one."""

from collections.abc import Iterable
from functools import cache, cached_property
from importlib.metadata import distributions
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from denograph.errors import ModelError
from denograph.models.loading import make_missing_extra_error
from denograph.utils.arrays import Array

MAX_EXACT_SIZE = 50_000
_HNSW_M, _HNSW_EF_CONSTRUCTION, _HNSW_MIN_EF_SEARCH = 32, 200, 60
_MAX_GPU_K = 2048


@cache
def import_faiss() -> Any:
    """Import FAISS, which is optional and slow to import.

    Returns:
        The `faiss` module.

    Raises:
        ModelError: FAISS is not installed, or both its CPU and its GPU builds are.
    """
    builds = [name for name in ("faiss-cpu", "faiss-gpu") if any(distributions(name=name))]
    if len(builds) > 1:
        raise ModelError(
            "faiss-cpu and faiss-gpu are both installed, and overwrite each other. Uninstall both, "
            "and install one of the extras `cpu` and `gpu`"
        )
    try:
        import faiss
    except ImportError as error:
        raise make_missing_extra_error("FAISS", "cpu") from error
    return faiss


class FaissIndex:
    """An index of unit vectors, addressed by row.

    Args:
        index: A flat or HNSW inner-product index of FAISS.

    Attributes:
        is_exact: Whether the index is flat, so that every search is exhaustive.
    """

    def __init__(self, index: Any) -> None:
        self._faiss, self._index, self._gpu_lock = import_faiss(), index, Lock()
        self.is_exact = not hasattr(index, "hnsw")
        self._flat_index = index if self.is_exact else self._faiss.downcast_index(index.storage)

    def __len__(self) -> int:
        return int(self._index.ntotal)

    @staticmethod
    def from_batches(batches: Iterable[Array], total: int) -> FaissIndex:
        """Build an index.

        Args:
            batches: At least one float32 array of vectors as rows. They are normalized in place.
            total: The number of rows in all batches. Above `MAX_EXACT_SIZE` the index is HNSW.

        Returns:
            The index, with its rows in the order of the batches.
        """
        faiss, index = import_faiss(), None
        for vectors in batches:
            if index is None and total <= MAX_EXACT_SIZE:
                index = faiss.IndexFlatIP(vectors.shape[1])
            elif index is None:
                index = faiss.IndexHNSWFlat(vectors.shape[1], _HNSW_M, faiss.METRIC_INNER_PRODUCT)
                index.hnsw.efConstruction = _HNSW_EF_CONSTRUCTION
            faiss.normalize_L2(vectors)
            index.add(vectors)
        return FaissIndex(index)

    @staticmethod
    def from_file(path: Path) -> FaissIndex:
        """Memory-map the index that `write_file` wrote to `path`."""
        faiss = import_faiss()
        return FaissIndex(faiss.read_index(str(path), faiss.IO_FLAG_MMAP_IFC))

    def write_file(self, path: Path) -> None:
        """Write the index to `path`, in FAISS's format."""
        with path.open("wb") as file:
            self._faiss.write_index(self._index, self._faiss.PyCallbackIOWriter(file.write))

    def get_vectors(self, rows: Array) -> Array:
        """Return the unit vectors in `rows`, as a float32 array."""
        return np.asarray(self._flat_index.reconstruct_batch(rows.astype(np.int64)))

    @cached_property
    def _gpu_index(self) -> Any:
        """A flat copy on the GPU, or None. It is faster than HNSW on a CPU, and is never saved."""
        from denograph.models.device import get_device  # imports torch

        if not self._faiss.get_num_gpus() or (device := get_device()).type != "cuda":
            return None
        resources = self._faiss.StandardGpuResources()
        return self._faiss.index_cpu_to_gpu(resources, device.index or 0, self._flat_index)

    def search(
        self, queries: Array, k: int, candidate_rows: Array | None = None, exact: bool = False
    ) -> tuple[Array, Array]:
        """Find the nearest rows to each query.

        Args:
            queries: Unit vectors, as float32 rows.
            k: The number of neighbours. It is capped at the number of candidates.
            candidate_rows: The distinct rows to search, always exhaustively. None searches all.
            exact: Search exhaustively, even in an HNSW index.

        Returns:
            The cosines and the rows, each in shape (len(queries), k), the nearest first.
        """
        faiss, k = self._faiss, min(k, len(self) if candidate_rows is None else len(candidate_rows))
        if not k:
            return np.empty((len(queries), 0)), np.empty((len(queries), 0), np.int64)
        if candidate_rows is not None:
            # A GPU index would ignore the selector.
            selector = faiss.IDSelectorBatch(candidate_rows.astype(np.int64))
            parameters = faiss.SearchParameters(sel=selector)
            cosines, rows = self._flat_index.search(queries, k, params=parameters)
        elif self._gpu_index and k <= _MAX_GPU_K:
            with self._gpu_lock:
                cosines, rows = self._gpu_index.search(queries, k)
        elif exact or self.is_exact:
            cosines, rows = self._flat_index.search(queries, k)
        else:
            parameters = faiss.SearchParametersHNSW(efSearch=max(_HNSW_MIN_EF_SEARCH, 2 * k))
            cosines, rows = self._index.search(queries, k, params=parameters)
            if (rows < 0).any():  # HNSW reached fewer than `k` rows
                return self.search(queries, k, exact=True)
        return np.clip(cosines, -1, 1), rows
