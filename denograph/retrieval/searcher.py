"""Searches captions or photos by a text or a photo, in a whole graph or within a denotation."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from denograph.errors import InputError
from denograph.graph.graph import Graph, pin_graph
from denograph.graph.query.phrase_index import Query
from denograph.models.loading import require_torch
from denograph.reducers.phrase import Phrase
from denograph.reducers.text import validate_text
from denograph.retrieval.index_store import (
    CAPTIONS,
    PHOTOS,
    StoredIndex,
    make_stale_index_error,
    read_index_metadata,
)
from denograph.retrieval.photos import Photo, hash_file, read_photo
from denograph.utils.arrays import Array, concatenate_ranges
from denograph.utils.iterables import collect_items
from denograph.utils.notebook import HtmlRepr, ResultList

if TYPE_CHECKING:
    from denograph.models.embedders import PhotoEmbedder, TextEmbedder

# If a phrase's denotation is empty, this many of its nearest neighbours are searched instead.
_FALLBACK_NEIGHBOUR_COUNT = 50
# A photo's captions are reranked in blocks of this size, so that a larger `k` only appends hits.
_RERANK_BLOCK_SIZE = 30


@dataclass(frozen=True)
class SearchHit(HtmlRepr):
    """One search result.

    Attributes:
        image: The image's id.
        caption: The matching caption, or the image's first caption if photos were requested.
        score: The cosine with the query, from -1 to 1.
        photo: The photo's path if the index of photos was searched, and otherwise None.
        is_guess: Whether no caption supports the phrase, so that the hit is only similar to it.
    """

    image: str
    caption: str
    score: float
    photo: str | None
    is_guess: bool


def _validate_search(
    text: str | None, photo: Photo, find: str | None, within: Query | None, k: int
) -> None:
    if not isinstance(k, int) or k < 1:
        raise InputError(f"`k` must be an integer of at least 1, not {k}")
    if (text is None) == (photo is None) and (text is not None or within is None):
        raise InputError("give either a text or a photo to search by")
    if find not in (None, CAPTIONS, PHOTOS):
        raise InputError(f"`find` must be {CAPTIONS} or {PHOTOS}, not {find!r}")


class Searcher:
    """Searches the indexes that `index` built. Each index and model is loaded on first use.

    Args:
        graph: A graph or a slice.

    Attributes:
        graph: The graph, pinned to its current build.
    """

    def __init__(self, graph: Graph) -> None:
        self.graph = pin_graph(graph)
        self._corpus = self.graph.phrase_index.corpus

    def has_index(self, kind: str) -> bool:
        """Check whether an index exists, whether or not it is current.

        Args:
            kind: "captions" or "photos".

        Returns:
            Whether its metadata file exists.

        Raises:
            StaleIndexError: That file is corrupt.
        """
        return read_index_metadata(self.graph, kind) is not None

    @cached_property
    def caption_index(self) -> StoredIndex:
        """The index of captions. Raises `StaleIndexError` if it is unusable."""
        return StoredIndex.open(self.graph, CAPTIONS)

    @cached_property
    def photo_index(self) -> StoredIndex:
        """The index of photos. Raises `StaleIndexError` if it is unusable."""
        return StoredIndex.open(self.graph, PHOTOS)

    def _validate_model[Embedder: (TextEmbedder, PhotoEmbedder)](
        self, kind: str, index: StoredIndex, model: Embedder
    ) -> Embedder:
        """Return `model` if it has the weights that `index` was built with."""
        if model.fingerprint != index.metadata.fingerprint:
            cause = f"was built before the model {model.name} changed"
            raise make_stale_index_error(self.graph, kind, cause)
        return model

    @cached_property
    def text_model(self) -> TextEmbedder:
        """The model that the index of captions was built with."""
        index = self.caption_index
        require_torch()
        from denograph.models.embedders import TextEmbedder  # imports torch

        return self._validate_model(CAPTIONS, index, TextEmbedder(index.metadata.model))

    @cached_property
    def photo_model(self) -> PhotoEmbedder:
        """The model that the index of photos was built with."""
        index = self.photo_index
        require_torch()
        from denograph.models.embedders import PhotoEmbedder  # imports torch

        return self._validate_model(PHOTOS, index, PhotoEmbedder(index.metadata.model))

    def find_nearest_captions(
        self, texts: Iterable[str], k: int, image_numbers: Array | None = None
    ) -> list[tuple[Array, Array]]:
        """Find the nearest captions to each of a batch of texts.

        Args:
            texts: The queries.
            k: The maximum number of captions for each query.
            image_numbers: The images whose captions are searched. None searches all.

        Returns:
            For each text, the caption numbers and their cosines, the nearest first.

        Raises:
            InputError: `texts` is one string.
            StaleIndexError: The index of captions is unusable.
        """
        if not (queries := collect_items(texts, "texts")):
            return []
        caption_numbers = None
        if image_numbers is not None:
            caption_numbers = concatenate_ranges(*self._corpus.get_caption_spans(image_numbers))
        return self.caption_index.search(self.text_model.embed_texts(queries), k, caption_numbers)

    def get_photo_path(self, image_number: int) -> str | None:
        """Return the path at which an image's photo was indexed.

        Args:
            image_number: The image's number.

        Returns:
            The absolute path, or None if the image has no photo. The file may have been deleted
            since, which leaves its vector valid.

        Raises:
            StaleIndexError: The index is unusable, or the file's content has changed.
        """
        index = self.photo_index
        if not index.files[image_number]:
            return None
        path = Path(index.metadata.photo_directory or "", index.files[image_number])
        if path.is_file() and hash_file(path) != int(index.keys[index.rows[image_number]]):
            raise make_stale_index_error(self.graph, PHOTOS, f"was built before {path} changed")
        return str(path)

    def _build_hits(
        self, caption_numbers: Array, cosines: Array, *, include_paths: bool, is_guess: bool
    ) -> list[SearchHit]:
        image_numbers = self._corpus.get_caption_images(caption_numbers)
        paths = [self.get_photo_path(n) if include_paths else None for n in image_numbers.tolist()]
        image_ids = self._corpus.get_image_ids(image_numbers)
        texts = self._corpus.get_caption_texts(caption_numbers)
        rows = zip(image_ids, texts, cosines.tolist(), paths, strict=True)
        return ResultList(SearchHit(*row, is_guess) for row in rows)

    def _find_similar_images(self, text: str, use_photo_index: bool) -> Array:
        """Return the numbers of the images whose photos or captions are nearest to `text`."""
        if use_photo_index:
            ((image_numbers, _),) = self.photo_index.search(
                self.photo_model.embed_texts([text]), _FALLBACK_NEIGHBOUR_COUNT
            )
            return image_numbers
        ((caption_numbers, _),) = self.find_nearest_captions([text], _FALLBACK_NEIGHBOUR_COUNT)
        return np.unique(self._corpus.get_caption_images(caption_numbers))

    def _search_photo_index(
        self, query: Array, kind: str, k: int, image_numbers: Array | None
    ) -> tuple[Array, Array]:
        """Return caption numbers and cosines for the photos that are nearest to `query`.

        For `PHOTOS`, each photo is represented by its first caption. For `CAPTIONS`, all their
        captions are reranked by the photo model.
        """
        candidate_count = k if kind == PHOTOS else k + -k % _RERANK_BLOCK_SIZE
        ((nearest, cosines),) = self.photo_index.search(query, candidate_count, image_numbers)
        first_captions, caption_counts = self._corpus.get_caption_spans(nearest)
        if kind == PHOTOS or not len(nearest):
            return first_captions, cosines
        caption_numbers = concatenate_ranges(first_captions, caption_counts)[:candidate_count]
        texts = self._corpus.get_caption_texts(caption_numbers)
        cosines = self.photo_model.embed_texts(texts) @ query[0]
        order = np.lexsort((-cosines, np.arange(len(caption_numbers)) // _RERANK_BLOCK_SIZE))[:k]
        return caption_numbers[order], cosines[order]

    def _has_empty_denotation(self, phrase: Query | None) -> bool:
        return phrase is not None and not self.graph.interpret(phrase).count

    def _resolve_scope(
        self, within: Query | None, use_photo_index: bool
    ) -> tuple[Array | None, str]:
        """Return the numbers of the images to search, or None for all, and `within` as text."""
        if within is None:
            return None, ""
        resolved = self.graph.phrase_index.resolve_query(within)
        is_text = isinstance(within, str) and not Phrase.is_key(within)
        phrase_text = str(within) if is_text else resolved.phrase.text
        image_numbers = self.graph.phrase_index.get_image_numbers(resolved)
        if not len(image_numbers):
            image_numbers = self._find_similar_images(phrase_text, use_photo_index)
        return image_numbers, phrase_text

    def search(
        self,
        text: str | None = None,
        *,
        photo: Photo = None,
        find: str | None = None,
        within: Query | None = None,
        k: int = 10,
    ) -> list[SearchHit]:
        """Find the captions or photos that are nearest to a text or a photo.

        Args:
            text: The query text. If neither this nor `photo` is given, `within` is the query.
            photo: The query photo, as a path or a PIL image.
            find: "captions" or "photos". None finds captions for a text, and photos for a photo.
                It also finds photos if `within` describes no image and photos are indexed.
            within: A phrase whose denotation is searched. If that is empty, the phrase's 50
                nearest neighbours are searched instead, and the hits have `is_guess` set.
            k: The maximum number of hits.

        Returns:
            The hits, the nearest first. Captions for a photo are ranked in blocks of 30.

        Raises:
            InputError: There is no query, there are both `text` and `photo`, an argument is
                invalid, or the photo cannot be read.
            StaleIndexError: The required index is missing, corrupt or out of date.
            ModelError: The `cpu` or `gpu` extra is not installed, or the model cannot be loaded.
        """
        find = find and find.lower()
        _validate_search(text, photo, find, within, k)
        image = None if photo is None else read_photo(photo)
        is_guess = self._has_empty_denotation(text if within is None else within)
        defaults_to_photos = image is not None or (
            is_guess and within is not None and self.has_index(PHOTOS)
        )
        kind = find or (PHOTOS if defaults_to_photos else CAPTIONS)
        use_photo_index = image is not None or kind == PHOTOS
        image_numbers, phrase_text = self._resolve_scope(within, use_photo_index)
        text = phrase_text if text is None else validate_text(text)
        if use_photo_index:
            model = self.photo_model
            if image is None:
                query = model.embed_texts([text])
            else:
                query = model.embed_photos([model.preprocess_photo(image)])
            caption_numbers, cosines = self._search_photo_index(query, kind, k, image_numbers)
        else:
            ((caption_numbers, cosines),) = self.find_nearest_captions([text], k, image_numbers)
        return self._build_hits(
            caption_numbers, cosines, include_paths=use_photo_index, is_guess=is_guess
        )
