"""The tables that every export is made from, generated in batches.

Rows refer to one another by number. Phrases are numbered within the export's scope, and images and
captions as in the whole graph. Every table has at least one batch, which may be empty.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa
from msgspec import json

from denograph.graph.query.neighbourhood import Neighbourhood
from denograph.graph.query.phrase_index import PhraseIndex
from denograph.graph.stores.batches import iterate_phrase_batches
from denograph.graph.stores.protocol import PhraseRow, Store
from denograph.reducers.phrase import hash_texts
from denograph.reducers.reduction import RULES
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    compute_run_start_mask,
    concatenate_ranges,
    iterate_index_batches,
    pack_pairs,
    sort_unique,
)
from denograph.utils.arrow import Table

_IMAGES_PER_BATCH = 512
_CAPTIONS_PER_BATCH = 4096
_PHRASES_PER_BATCH = 8192
_HEX_ID_LENGTH = 16


class PhraseSource(Protocol):
    """The phrase lookups of `Store` that exports use, which a neighbourhood can answer too."""

    def get_phrase_rows(self, phrase_numbers: Array) -> list[PhraseRow]: ...

    def get_phrase_ids(self, phrase_numbers: Array) -> Array: ...

    def get_image_counts(self, phrase_numbers: Array) -> Array: ...

    def get_phrase_captions(self, phrase_numbers: Array) -> RaggedArray: ...

    def get_children(self, phrase_numbers: Array) -> tuple[RaggedArray, Array]: ...


class _NeighbourhoodSource:
    """A `PhraseSource` that numbers a neighbourhood's phrases, stored or not, in their order."""

    def __init__(self, phrase_index: PhraseIndex, neighbourhood: Neighbourhood) -> None:
        phrases = [entry.phrase for entry in neighbourhood.phrases]
        self._rows = [
            PhraseRow(entry.phrase.key, entry.text, entry.phrase.kind, entry.count)
            for entry in neighbourhood.phrases
        ]
        self.caption_numbers = RaggedArray.from_rows(
            list(map(phrase_index.get_caption_numbers, phrase_index.resolve_queries(phrases)))
        )
        numbers = {phrase: number for number, phrase in enumerate(phrases)}
        edges = sorted(
            (numbers[edge.parent], numbers[edge.child], RULES.index(edge.rule))
            for edge in neighbourhood.edges
        )
        parents, children, rules = np.array(edges, np.int32).reshape(-1, 3).T
        self._children = RaggedArray.from_pairs(pack_pairs(parents, children), len(phrases))
        self._rules = RaggedArray(self._children.offsets, rules)

    def get_phrase_rows(self, phrase_numbers: Array) -> list[PhraseRow]:
        return [self._rows[number] for number in phrase_numbers.tolist()]

    def get_phrase_ids(self, phrase_numbers: Array) -> Array:
        keys = [row.key for row in self.get_phrase_rows(phrase_numbers)]
        return np.array(hash_texts(keys), np.uint64)

    def get_image_counts(self, phrase_numbers: Array) -> Array:
        return np.array([row.image_count for row in self.get_phrase_rows(phrase_numbers)], np.int32)

    def get_phrase_captions(self, phrase_numbers: Array) -> RaggedArray:
        return self.caption_numbers.take(phrase_numbers)

    def get_children(self, phrase_numbers: Array) -> tuple[RaggedArray, Array]:
        return self._children.take(phrase_numbers), self._rules.take(phrase_numbers).values


def _build_string_array(values: Any) -> Any:
    return pa.array(values, pa.string())


@dataclass(frozen=True)
class ExportScope:
    """What to export: a whole graph, or a neighbourhood with the images that its phrases describe.

    Attributes:
        store: The source of images and captions.
        phrase_source: The source of phrases, which is `store` itself for a whole graph.
        phrase_count: The number of phrases. They are numbered from 0.
        edge_count: The number of reductions between those phrases.
        image_numbers: The store's numbers of the images, in ascending order.
    """

    store: Store
    phrase_source: PhraseSource
    phrase_count: int
    edge_count: int
    image_numbers: range | Array

    @staticmethod
    def from_store(store: Store) -> ExportScope:
        """Return the scope of all stored phrases and images of `store`."""
        manifest = store.manifest
        return ExportScope(store, store, manifest.phrases, manifest.edges, range(manifest.images))

    @staticmethod
    def from_neighbourhood(phrase_index: PhraseIndex, neighbourhood: Neighbourhood) -> ExportScope:
        """Return the scope of `neighbourhood`, whose denotations `phrase_index` looks up."""
        store, source = phrase_index.store, _NeighbourhoodSource(phrase_index, neighbourhood)
        caption_numbers = sort_unique(source.caption_numbers.values)
        image_numbers = sort_unique(store.get_caption_images(caption_numbers))
        return ExportScope(
            store, source, len(neighbourhood.phrases), len(neighbourhood.edges), image_numbers
        )

    @property
    def is_whole_graph(self) -> bool:
        """Whether this is a whole graph rather than a neighbourhood."""
        return self.phrase_source is self.store

    @property
    def denotation_count(self) -> int:
        """The number of (phrase, image) pairs."""
        return sum(
            int(self.phrase_source.get_image_counts(phrase_numbers).sum())
            for phrase_numbers in iterate_index_batches(self.phrase_count)
        )

    def iterate_phrase_batches(self) -> Iterator[Array]:
        """Yield the phrase numbers in batches with a bounded total image count."""
        return iterate_phrase_batches(self.phrase_source, self.phrase_count)

    def iterate_image_batches(self) -> Iterator[Array]:
        """Yield `image_numbers` in batches."""
        for start in range(0, max(len(self.image_numbers), 1), _IMAGES_PER_BATCH):
            yield np.array(self.image_numbers[start : start + _IMAGES_PER_BATCH], np.int64)

    def get_phrase_ids(self, numbers: Array) -> Any:
        """Return the hexadecimal id for each phrase number, as an Arrow string array."""
        digits = self.phrase_source.get_phrase_ids(numbers).astype(">u8").tobytes().hex().encode()
        offsets = pa.py_buffer(np.arange(len(numbers) + 1, dtype=np.int32) * _HEX_ID_LENGTH)
        return pa.StringArray.from_buffers(len(numbers), offsets, pa.py_buffer(digits))

    def get_image_ids(self, numbers: Array) -> Any:
        """Return the id for each image number, as an Arrow string array."""
        unique_numbers, inverse = np.unique(numbers, return_inverse=True)
        return _build_string_array(self.store.get_image_ids(unique_numbers)).take(inverse)

    def locate_captions(self, caption_numbers: Array) -> tuple[Array, Array]:
        """Return each caption's image number, and its position from 0 in that image's captions."""
        image_numbers = self.store.get_caption_images(caption_numbers)
        first_captions, _ = self.store.get_caption_spans(image_numbers)
        return image_numbers, (caption_numbers - first_captions).astype(np.int32)

    def get_example_captions(self, phrase_numbers: Array) -> list[str]:
        """Return the text of the first caption that supports each phrase, or "" if none does."""
        captions = self.phrase_source.get_phrase_captions(phrase_numbers)
        first_captions = captions.values[captions.offsets[:-1][captions.sizes > 0]]
        texts = iter(self.store.get_caption_texts(first_captions))
        return [next(texts) if caption_count else "" for caption_count in captions.sizes.tolist()]

    def build_phrase_table(self, phrase_numbers: Array) -> Table:
        """Return the `number`, `id`, `text`, `kind`, `count` and `key` of each phrase."""
        rows = self.phrase_source.get_phrase_rows(phrase_numbers)
        return {
            "number": phrase_numbers,
            "id": self.get_phrase_ids(phrase_numbers),
            "text": _build_string_array([row.text for row in rows]),
            "kind": _build_string_array([row.kind for row in rows]),
            "count": self.phrase_source.get_image_counts(phrase_numbers),
            "key": _build_string_array([row.key for row in rows]),
        }

    def iterate_phrase_tables(self) -> Iterator[Table]:
        """Yield the columns of `build_phrase_table` for all phrases."""
        for phrase_numbers in iterate_index_batches(self.phrase_count, _PHRASES_PER_BATCH):
            yield self.build_phrase_table(phrase_numbers)

    def iterate_reduction_tables(self) -> Iterator[Table]:
        """Yield the `child`, `parent` and `rule` of each edge, sorted by parent."""
        for phrase_numbers in self.iterate_phrase_batches():
            children, rules = self.phrase_source.get_children(phrase_numbers)
            yield {
                "child": children.values,
                "parent": phrase_numbers[children.row_indices],
                "rule": _build_string_array(RULES).take(rules),
            }

    def iterate_denotation_tables(self) -> Iterator[Table]:
        """Yield the (`phrase`, `image`) pairs for each batch of `iterate_phrase_batches`.

        `caption` is the position of the image's first caption that supports the phrase.
        """
        for phrase_numbers in self.iterate_phrase_batches():
            captions = self.phrase_source.get_phrase_captions(phrase_numbers)
            image_numbers, positions = self.locate_captions(captions.values)
            row_indices = captions.row_indices
            is_first = compute_run_start_mask(pack_pairs(row_indices, image_numbers))
            yield {
                "phrase": phrase_numbers[row_indices[is_first]],
                "image": image_numbers[is_first],
                "caption": positions[is_first],
            }

    def iterate_image_tables(self) -> Iterator[Table]:
        """Yield the `number`, `id`, `file`, `split` and JSON `attributes` of each image."""
        for image_numbers in self.iterate_image_batches():
            images = self.store.get_images(image_numbers)
            splits = [image.attributes.get("split") for image in images]
            split_names = [None if split is None else str(split) for split in splits]
            attributes = [json.encode(image.attributes) for image in images]
            yield {
                "number": image_numbers,
                "id": _build_string_array([image.id for image in images]),
                "file": _build_string_array([image.file for image in images]),
                "split": _build_string_array(split_names),
                "attributes": _build_string_array(attributes),
            }

    def iterate_caption_positions(self) -> Iterator[Table]:
        """Yield the `number`, `image` and `position` of each caption of the scope's images."""
        for image_batch in self.iterate_image_batches():
            caption_numbers = concatenate_ranges(*self.store.get_caption_spans(image_batch))
            for indices in iterate_index_batches(len(caption_numbers), _CAPTIONS_PER_BATCH):
                caption_batch = caption_numbers[indices]
                image_numbers, positions = self.locate_captions(caption_batch)
                yield {"number": caption_batch, "image": image_numbers, "position": positions}

    def iterate_caption_tables(self) -> Iterator[Table]:
        """Yield the caption positions with each `text`, and its phrase as `reading` and `key`."""
        for table in self.iterate_caption_positions():
            phrases = [reading.phrase for reading in self.store.get_readings(table["number"])]
            yield table | {
                "text": _build_string_array(self.store.get_caption_texts(table["number"])),
                "reading": _build_string_array([phrase.text for phrase in phrases]),
                "key": _build_string_array([phrase.key for phrase in phrases]),
            }
