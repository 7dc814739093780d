"""Builds a graph's indexes, embedding only the captions and photos that are not cached."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec import structs
from tqdm import tqdm

from denograph.errors import InputError, StaleIndexError, StoreError
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph, pin_graph
from denograph.models.loading import ModelName, require_torch, resolve_model_name
from denograph.retrieval.embedding_cache import EmbeddingCache, open_embedding_cache
from denograph.retrieval.faiss_index import FaissIndex, import_faiss
from denograph.retrieval.index_store import (
    CAPTIONS,
    PHOTOS,
    IndexMetadata,
    StoredIndex,
    find_index_directory,
    hash_captions,
    read_index_metadata,
    remove_unused_indexes,
    validate_replaceable,
    write_metadata,
)
from denograph.retrieval.photos import (
    PhotoDirectory,
    get_photo_names,
    hash_file,
    hash_photo_names,
    read_photo,
)
from denograph.utils.arrays import Array, iterate_index_batches
from denograph.utils.files import lock_directory
from denograph.utils.notebook import ResultList

DEFAULT_TEXT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
DEFAULT_PHOTO_MODEL = "google/siglip-base-patch16-224"
TEXT_BATCH_SIZE, PHOTO_BATCH_SIZE = 4096, 128


@dataclass(frozen=True)
class IndexSummary:
    """The outcome of building one index.

    Attributes:
        kind: "captions" or "photos".
        model: The embedding model's hub name or absolute directory.
        count: The number of captions or photos in the index.
        embedded: The number of distinct texts or photos that were not cached before.
        is_exact: False if the index is large enough to be searched approximately, by HNSW.
        skipped: The reason why each image without a usable photo was omitted, by image id.
    """

    kind: str
    model: str
    count: int
    embedded: int
    is_exact: bool
    skipped: dict[str, str] = field(default_factory=dict)


class _PhotoFile(NamedTuple):
    image_number: int
    image_id: str
    path: Path
    content_hash: int


@dataclass
class _PhotoListing:
    """The photo files of a graph's images, and the reason for each image that has none."""

    directory: Path
    names_hash: str
    files: list[_PhotoFile] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)

    def require_usable_photo(self, usable_count: int) -> None:
        """Raise `InputError` with the most detailed reason if `usable_count` is 0."""
        if not usable_count:
            image_id, cause = max(self.skipped.items(), key=lambda entry: len(entry[1]))
            raise InputError(
                f"{self.directory} has no usable photo of the graph. For {image_id}: {cause}"
            )


class _Indexer:
    def __init__(self, graph: Graph, disable_progress: bool | None) -> None:
        self._graph, self._corpus = graph, graph.phrase_index.corpus
        self._disable_progress = disable_progress
        self.directory = find_index_directory(graph)

    def read_previous_metadata(self, kind: str) -> IndexMetadata | None:
        """Return the existing index's metadata, or None if it is missing or corrupt."""
        with suppress(StaleIndexError):
            return read_index_metadata(self._graph, kind)
        return None

    def _embed_uncached(
        self,
        kind: str,
        cache: EmbeddingCache,
        keys: Array,
        embed_batch: Callable[[Array], tuple[Array, Array]],
    ) -> int:
        """Cache a vector for each distinct key that has none, and return how many were added.

        `embed_batch` takes indices into `keys`, and returns those that it could embed, with their
        vectors.
        """
        distinct_indices = np.sort(np.unique(keys, return_index=True)[1])
        uncached_indices = distinct_indices[~cache.has_keys(keys[distinct_indices])]
        batch_size = TEXT_BATCH_SIZE if kind == CAPTIONS else PHOTO_BATCH_SIZE
        embedded_count = 0
        with tqdm(
            desc="Embedding",
            unit=f" {kind}",
            total=len(distinct_indices),
            initial=len(distinct_indices) - len(uncached_indices),
            disable=self._disable_progress,
        ) as bar:
            for start in range(0, len(uncached_indices), batch_size):
                batch = uncached_indices[start : start + batch_size]
                embedded_indices, vectors = embed_batch(batch)
                cache.add_vectors(keys[embedded_indices], vectors)
                embedded_count += len(embedded_indices)
                bar.update(len(batch))
        return embedded_count

    def _iterate_vector_batches(self, cache: EmbeddingCache, keys: Array) -> Iterator[Array]:
        with tqdm(
            total=len(keys), desc="Indexing", unit=" vectors", disable=self._disable_progress
        ) as bar:
            for indices in iterate_index_batches(len(keys), 8192):
                yield cache.get_vectors(keys[indices])
                bar.update(len(indices))

    def _publish_index(
        self,
        kind: str,
        metadata: IndexMetadata,
        cache: EmbeddingCache,
        item_keys: Array,
        item_numbers: Array,
        files: list[str],
    ) -> bool:
        """Write the index unless the current one is equal, and return whether it is exact."""
        rows = np.full(len(files) or len(item_numbers), -1, np.int32)
        keys, rows[item_numbers] = np.unique(item_keys, return_inverse=True)
        with suppress(StaleIndexError):
            current = StoredIndex.open(self._graph, kind)
            if (
                current.metadata.fingerprint == metadata.fingerprint
                and current.files == files
                and np.array_equal(current.keys, keys)
                and np.array_equal(current.rows, rows)
            ):
                updated = structs.replace(metadata, directory_name=current.metadata.directory_name)
                if updated != current.metadata:
                    write_metadata(self.directory, kind, updated)
                return current.faiss_index.is_exact
        faiss_index = FaissIndex.from_batches(self._iterate_vector_batches(cache, keys), len(keys))
        StoredIndex(metadata, faiss_index, keys, rows, files).publish(self.directory, kind)
        return faiss_index.is_exact

    def index_captions(self, model_name: str) -> IndexSummary:
        from denograph.models.embedders import TextEmbedder  # imports torch

        model, manifest = TextEmbedder(model_name), self._corpus.manifest
        keys = hash_captions(self._corpus)

        def embed_batch(caption_numbers: Array) -> tuple[Array, Array]:
            texts = self._corpus.get_caption_texts(caption_numbers)
            return caption_numbers, model.embed_texts(texts)

        metadata = IndexMetadata(
            model_name, model.fingerprint, manifest.content_id, items_hash=manifest.order_id
        )
        with open_embedding_cache(self.directory, model.fingerprint) as cache:
            embedded_count = self._embed_uncached(CAPTIONS, cache, keys, embed_batch)
            caption_numbers = np.arange(manifest.captions)
            is_exact = self._publish_index(CAPTIONS, metadata, cache, keys, caption_numbers, [])
        return IndexSummary(CAPTIONS, model_name, manifest.captions, embedded_count, is_exact)

    def find_photos(self, directory: Path) -> _PhotoListing:
        """Match the graph's images to files in `directory`, and hash those files."""
        photo_directory, names = PhotoDirectory(directory), get_photo_names(self._corpus)
        listing = _PhotoListing(directory, hash_photo_names(names))
        paths, causes = photo_directory.match_names(name for _, name in names)
        bar = tqdm(names, "Finding photos", unit=" images", disable=self._disable_progress)
        for image_number, (image_id, name) in enumerate(bar):
            if name in causes:
                listing.skipped[image_id] = causes[name]
                continue
            try:
                path = paths[name]
                listing.files.append(_PhotoFile(image_number, image_id, path, hash_file(path)))
            except InputError as error:
                listing.skipped[image_id] = str(error)
        listing.require_usable_photo(len(listing.files))
        return listing

    def index_photos(self, model_name: str, listing: _PhotoListing) -> IndexSummary:
        from denograph.models.embedders import PhotoEmbedder  # imports torch

        model, manifest = PhotoEmbedder(model_name), self._corpus.manifest
        keys = np.array([file.content_hash for file in listing.files], np.uint64)
        read_errors: dict[int, str] = {}  # by content hash

        def embed_batch(file_indices: Array) -> tuple[Array, Array]:
            pixels = {}
            for file_index in file_indices.tolist():
                file = listing.files[file_index]
                try:
                    pixels[file_index] = model.preprocess_photo(read_photo(file.path))
                except InputError as error:
                    read_errors[file.content_hash] = str(error)
            vectors = model.embed_photos(list(pixels.values())) if pixels else np.empty(0)
            return np.array(list(pixels), np.int64), vectors

        metadata = IndexMetadata(
            model_name,
            model.fingerprint,
            manifest.content_id,
            photo_directory=str(listing.directory),
            items_hash=listing.names_hash,
        )
        with open_embedding_cache(self.directory, model.fingerprint) as cache:
            embedded_count = self._embed_uncached(PHOTOS, cache, keys, embed_batch)
            paths = [""] * manifest.images
            for file in listing.files:
                if file.content_hash in read_errors:
                    listing.skipped[file.image_id] = read_errors[file.content_hash]
                else:
                    paths[file.image_number] = file.path.relative_to(listing.directory).as_posix()
            image_numbers = np.flatnonzero(list(map(bool, paths)))
            listing.require_usable_photo(len(image_numbers))
            is_exact = self._publish_index(
                PHOTOS, metadata, cache, keys[cache.has_keys(keys)], image_numbers, paths
            )
        return IndexSummary(
            PHOTOS, model_name, len(image_numbers), embedded_count, is_exact, listing.skipped
        )


def index(
    graph: Graph,
    photos: str | os.PathLike[str] | None = None,
    *,
    text_model: ModelName | None = None,
    photo_model: ModelName | None = None,
    progress: bool | None = None,
) -> list[IndexSummary]:
    """Build or update the index of a graph's captions, and of its photos, in `graph.assets`.

    Vectors are cached by content, so a repeated or interrupted run embeds only what is new.

    Args:
        graph: A graph or a slice.
        photos: The directory of the images' photos. None uses that of the existing index, and
            without one only the captions are indexed.
        text_model: The hub name or directory of a sentence encoder. None uses that of the existing
            index, or else all-MiniLM-L6-v2.
        photo_model: The hub name or directory of a model such as SigLIP or CLIP. None uses that of
            the existing index, or else siglip-base-patch16-224.
        progress: Whether to show progress bars. None shows them on a terminal.

    Returns:
        The summary for the captions, followed by that for the photos if they were indexed.

    Raises:
        InputError: `photos` has no usable photo, or `photo_model` is given without photos.
        ModelError: The `cpu` or `gpu` extra is not installed, or a model cannot be loaded.
        StoreError: The index cannot be written.
    """
    graph = pin_graph(graph)
    import_faiss()
    require_torch()
    indexer = _Indexer(graph, resolve_disable_progress(progress))
    caption_metadata = indexer.read_previous_metadata(CAPTIONS)
    photo_metadata = indexer.read_previous_metadata(PHOTOS)
    photo_directory = photos or (photo_metadata and photo_metadata.photo_directory)
    if photo_directory and not photos and not Path(photo_directory).is_dir():
        logging.getLogger("denograph").warning(
            f"{photo_directory} no longer exists, so no photos are indexed."
        )
        photo_directory = None
    if photo_model and not photo_directory:
        raise InputError("`photo_model` requires `photos`, the directory of the photos")
    listing = None
    if photo_directory:
        listing = indexer.find_photos(Path(photo_directory).expanduser().resolve())
    text_model_name = resolve_model_name(
        text_model or (caption_metadata.model if caption_metadata else DEFAULT_TEXT_MODEL)
    )
    photo_model_name = resolve_model_name(
        photo_model or (photo_metadata.model if photo_metadata else DEFAULT_PHOTO_MODEL)
    )
    try:
        indexer.directory.mkdir(parents=True, exist_ok=True)
        for kind in (CAPTIONS, PHOTOS) if listing else (CAPTIONS,):
            validate_replaceable(indexer.directory, kind)
        with lock_directory(indexer.directory, "index.lock"), ExitStack() as cleanup:
            cleanup.callback(remove_unused_indexes, indexer.directory)
            summaries = ResultList([indexer.index_captions(text_model_name)])
            if listing:
                summaries.append(indexer.index_photos(photo_model_name, listing))
    except OSError as error:
        raise StoreError(f"cannot write an index to {graph.assets}: {error.strerror}") from error
    return summaries
