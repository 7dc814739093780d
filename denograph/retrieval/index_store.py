"""The files of an index in a graph's assets. Its items are the captions or images, by number.

    captions.json           the metadata: the model, the graph, and the current index directory
    captions-*/index.faiss  one row for each distinct text or photo
    captions-*/items.npz    each row's content hash, and each item's row or -1
    captions-*/files.json   for an index of photos, each image's file

An index of photos has the same files, named `photos`. An index is valid for any graph with the
same caption texts, or the same photo names, in the same order. It does not depend on the reader,
so `denograph upgrade` leaves it valid.
"""

import os
import re
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from weakref import WeakKeyDictionary
from zipfile import BadZipFile

import numpy as np
from msgspec import Struct, field, json, structs

from denograph.errors import StaleIndexError, StoreError
from denograph.graph.graph import Graph
from denograph.graph.views import CorpusView
from denograph.reducers.phrase import hash_texts
from denograph.retrieval.faiss_index import FaissIndex
from denograph.retrieval.photos import get_photo_names, hash_photo_names
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    iterate_index_batches,
    pack_pairs,
    sort_unique,
)
from denograph.utils.files import write_atomically

CAPTIONS, PHOTOS = "captions", "photos"
INDEX_FORMAT = 1
_HASH_GLOB = "[0-9a-f]" * 16
_SLICE_GLOB = f"slice-{_HASH_GLOB}"
_METADATA_PREFIX = re.compile(rb'\{\s*"model": ".*",\s*"fingerprint":')
_READ_ERRORS = OSError, RuntimeError, ValueError, KeyError, IndexError, EOFError, BadZipFile


class IndexMetadata(Struct, frozen=True):
    """The content of `captions.json` or `photos.json`.

    Attributes:
        model: The embedding model's hub name or absolute directory.
        fingerprint: The model's fingerprint when the index was built.
        content_id: The content id of the graph that was indexed.
        photo_directory: The absolute directory of the photos, or None for captions.
        items_hash: A hash of the photos' names, or of the captions' order.
        directory_name: The name of the directory with the current index files.
        format: The version of the index format.
    """

    model: str
    fingerprint: str
    content_id: str
    photo_directory: str | None = field(default=None, name="photos")
    items_hash: str = field(default="", name="names")
    directory_name: str = field(default="", name="folder")
    format: int = INDEX_FORMAT


# A corpus is immutable, and so is the index that an `IndexMetadata` names.
_match_cache: WeakKeyDictionary[CorpusView, dict[IndexMetadata, bool]] = WeakKeyDictionary()


def make_stale_index_error(graph: Graph, kind: str, cause: str) -> StaleIndexError:
    """Create the error for an unusable index, with the command that rebuilds it.

    Args:
        graph: The graph that the index belongs to.
        kind: `CAPTIONS` or `PHOTOS`.
        cause: A predicate that completes "the index ...", such as "is corrupt".

    Returns:
        The error to raise.
    """
    command = f"denograph index {graph.address}{' --photos DIR' * (kind == PHOTOS)}"
    return StaleIndexError(f"the index of {kind} in {graph.assets} {cause}. Run `{command}`")


def hash_captions(corpus: CorpusView) -> Array:
    """Compute the content hash of every caption.

    Args:
        corpus: The graph's images and captions.

    Returns:
        The 64-bit hash of each caption's text, by caption number.
    """
    batches = map(corpus.get_caption_texts, iterate_index_batches(corpus.manifest.captions))
    return np.concatenate([np.array(hash_texts(texts), np.uint64) for texts in batches])


def _read_metadata(directory: Path, kind: str) -> IndexMetadata | None:
    try:
        return json.decode((directory / f"{kind}.json").read_bytes(), type=IndexMetadata)
    except FileNotFoundError, NotADirectoryError:
        return None


def _read_items(index_directory: Path) -> tuple[Array, Array]:
    """Return each row's content hash, and each item's row."""
    with np.load(index_directory / "items.npz") as items:
        return items["keys"], items["rows"]


def _compare_items(corpus: CorpusView, directory: Path, kind: str, metadata: IndexMetadata) -> bool:
    """Whether the index has the captions or photo names of `corpus`, in the same order."""
    if kind == PHOTOS:
        return metadata.items_hash == hash_photo_names(get_photo_names(corpus))
    manifest = corpus.manifest
    # A slice inherits its graph's `order_id`, so that alone does not identify the captions.
    if (metadata.content_id, metadata.items_hash) == (manifest.content_id, manifest.order_id):
        return True
    keys, rows = _read_items(directory / metadata.directory_name)
    return len(rows) == manifest.captions and np.array_equal(keys[rows], hash_captions(corpus))


def _has_same_items(
    corpus: CorpusView, directory: Path, kind: str, metadata: IndexMetadata
) -> bool:
    """Return the cached result of `_compare_items`."""
    results = _match_cache.setdefault(corpus, {})
    if metadata not in results:
        results[metadata] = _compare_items(corpus, directory, kind, metadata)
    return results[metadata]


def _are_indexes_valid(corpus: CorpusView, directory: Path) -> bool:
    with suppress(*_READ_ERRORS):
        metadata_by_kind = {kind: _read_metadata(directory, kind) for kind in (CAPTIONS, PHOTOS)}
        return all(
            _has_same_items(corpus, directory, kind, metadata)
            for kind, metadata in metadata_by_kind.items()
            if metadata
        )
    return False


def find_index_directory(graph: Graph) -> Path:
    """Locate the directory of a graph's indexes and their cached vectors.

    Args:
        graph: A graph or a slice.

    Returns:
        `graph.assets`, except for a slice that was indexed before an upgrade. A slice's assets are
        named by its content id, which an upgrade changes, so they are then found by their items.
    """
    if not graph.assets.match(_SLICE_GLOB) or (graph.assets / f"{CAPTIONS}.json").exists():
        return graph.assets
    root = next(parent for parent in graph.assets.parents if not parent.match(_SLICE_GLOB))
    candidates = sorted(path.parent for path in root.rglob(f"{_SLICE_GLOB}/{CAPTIONS}.json"))
    corpus = graph.phrase_index.corpus
    return next((path for path in candidates if _are_indexes_valid(corpus, path)), graph.assets)


def read_index_metadata(graph: Graph, kind: str) -> IndexMetadata | None:
    """Read an index's metadata, without checking that the index is current.

    Args:
        graph: A graph or a slice.
        kind: `CAPTIONS` or `PHOTOS`.

    Returns:
        The metadata, or None if there is no such index.

    Raises:
        StaleIndexError: The metadata is corrupt.
    """
    try:
        return _read_metadata(find_index_directory(graph), kind)
    except (OSError, ValueError) as error:
        raise make_stale_index_error(graph, kind, f"is corrupt: {error}") from error


def validate_replaceable(directory: Path, kind: str) -> None:
    """Refuse to replace a user's file that has the name of an index's metadata.

    Args:
        directory: The directory of the indexes.
        kind: `CAPTIONS` or `PHOTOS`.

    Raises:
        StoreError: `<kind>.json` exists, is not empty, and was not written by `index`.
    """
    with suppress(FileNotFoundError), (path := directory / f"{kind}.json").open("rb") as file:
        if (prefix := file.read(8192)) and not _METADATA_PREFIX.match(prefix):
            raise StoreError(
                f"{path} is not the metadata of an index, so it will not be replaced. "
                "Move it, or choose another directory with `assets`"
            )


def write_metadata(directory: Path, kind: str, metadata: IndexMetadata) -> None:
    """Make the index in `metadata.directory_name` the current one, atomically.

    Args:
        directory: The directory of the indexes.
        kind: `CAPTIONS` or `PHOTOS`.
        metadata: The metadata to write.
    """
    with write_atomically(directory / f"{kind}.json", directory / metadata.directory_name) as path:
        path.write_bytes(json.format(json.encode(metadata)))


def remove_unused_indexes(directory: Path) -> None:
    """Delete the indexes in `directory` that were replaced, or never finished."""
    for kind in CAPTIONS, PHOTOS:
        with suppress(OSError, ValueError):
            metadata = _read_metadata(directory, kind)
            for index_directory in directory.glob(f"{kind}-{_HASH_GLOB}"):
                if not metadata or index_directory.name != metadata.directory_name:
                    shutil.rmtree(index_directory, ignore_errors=True)


def get_index_mtimes(graph: Graph) -> list[int]:
    """Return a value that changes whenever one of a graph's indexes does.

    Args:
        graph: A graph or a slice.

    Returns:
        The modification times of the JSON files in its assets, in nanoseconds.
    """
    return [path.stat().st_mtime_ns for path in sorted(graph.assets.glob("*.json"))]


def has_current_index(graph: Graph, kind: str) -> bool:
    """Check for an index that matches the graph, without importing FAISS.

    Args:
        graph: A graph or a slice.
        kind: `CAPTIONS` or `PHOTOS`.

    Returns:
        False if the index is missing, has unreadable metadata, or is of other items.
    """
    with suppress(*_READ_ERRORS):
        if metadata := _read_metadata(directory := find_index_directory(graph), kind):
            return _has_same_items(graph.phrase_index.corpus, directory, kind, metadata)
    return False


@dataclass
class StoredIndex:
    """An index of captions or photos. Items with equal content share one FAISS row.

    Attributes:
        metadata: The model and the graph that it was built from.
        faiss_index: A vector for each distinct content.
        keys: The content hash of each FAISS row, in ascending order.
        rows: The FAISS row of each caption or image number, or -1 for an image without a photo.
        files: Each image's path relative to `metadata.photo_directory`, or "" if it has no photo.
            The list is empty for captions.
    """

    metadata: IndexMetadata
    faiss_index: FaissIndex
    keys: Array
    rows: Array
    files: list[str]

    @staticmethod
    def open(graph: Graph, kind: str) -> StoredIndex:
        """Open a graph's current index.

        Args:
            graph: A graph or a slice.
            kind: `CAPTIONS` or `PHOTOS`.

        Returns:
            The index, with its vectors memory-mapped.

        Raises:
            StaleIndexError: The index is missing, corrupt, of another format, or of other items.
            ModelError: FAISS is not installed.
        """
        if (metadata := read_index_metadata(graph, kind)) is None:
            raise make_stale_index_error(graph, kind, "does not exist")
        if metadata.format != INDEX_FORMAT:
            cause = f"has format {metadata.format}, not {INDEX_FORMAT}"
            raise make_stale_index_error(graph, kind, cause)
        directory = find_index_directory(graph)
        index_directory = directory / metadata.directory_name
        try:
            if not _has_same_items(graph.phrase_index.corpus, directory, kind, metadata):
                raise make_stale_index_error(graph, kind, "is of another build of the graph")
            keys, rows = _read_items(index_directory)
            files = json.decode((index_directory / "files.json").read_bytes(), type=list[str])
            faiss_index = FaissIndex.from_file(index_directory / "index.faiss")
            return StoredIndex(metadata, faiss_index, keys, rows, files)
        except _READ_ERRORS as error:
            raise make_stale_index_error(graph, kind, "is corrupt") from error

    def publish(self, directory: Path, kind: str) -> None:
        """Write the index to a new subdirectory, and then make it current atomically.

        Args:
            directory: The directory of the indexes.
            kind: `CAPTIONS` or `PHOTOS`.
        """
        (index_directory := directory / f"{kind}-{os.urandom(8).hex()}").mkdir()
        self.faiss_index.write_file(index_directory / "index.faiss")
        np.savez(index_directory / "items.npz", keys=self.keys, rows=self.rows)
        (index_directory / "files.json").write_bytes(json.encode(self.files))
        metadata = structs.replace(self.metadata, directory_name=index_directory.name)
        write_metadata(directory, kind, metadata)

    @cached_property
    def _items_by_row(self) -> RaggedArray:
        items = np.flatnonzero(self.rows >= 0)
        return RaggedArray.from_pairs(np.sort(pack_pairs(self.rows[items], items)), len(self.keys))

    def get_vectors(self, items: Array) -> Array:
        """Read the vectors of indexed items.

        Args:
            items: Caption numbers, or the numbers of images that have a photo.

        Returns:
            A float32 unit vector for each item, as rows.
        """
        return self.faiss_index.get_vectors(self.rows[items])

    def search(
        self, queries: Array, k: int, candidate_items: Array | None = None
    ) -> list[tuple[Array, Array]]:
        """Find the nearest items to each query.

        Args:
            queries: Unit vectors, as float32 rows.
            k: The maximum number of items for each query.
            candidate_items: The caption or image numbers to search. None searches all.

        Returns:
            For each query, the item numbers and their cosines, the nearest first.
        """
        candidate_rows = None
        if candidate_items is not None:
            item_rows = self.rows[candidate_items]
            candidate_rows = sort_unique(item_rows[item_rows >= 0])
        results = []
        for cosines, rows in zip(*self.faiss_index.search(queries, k, candidate_rows), strict=True):
            items = self._items_by_row.take(rows)
            # A candidate's row may also belong to items that are not candidates.
            mask = (
                slice(None) if candidate_items is None else np.isin(items.values, candidate_items)
            )
            results.append((items.values[mask][:k], cosines[items.row_indices][mask][:k]))
        return results
