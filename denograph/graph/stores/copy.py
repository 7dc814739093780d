"""Copies any store to a directory in batches, optionally pruning its rare phrases.

A rare single label stays in the index, so that matching still answers every phrase exactly.
"""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
from msgspec import msgpack, structs
from tqdm import tqdm
from xxhash import xxh3_64_hexdigest

from denograph.graph.manifest import KIND_GROUPS, Manifest
from denograph.graph.stores import arrow, embedded
from denograph.graph.stores.arrow import KIND_NAMES, Tables
from denograph.graph.stores.batches import iterate_phrase_batches
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.stores.protocol import Store
from denograph.reducers.phrase import KINDS, count_key_units, hash_texts
from denograph.utils.arrays import Array, RaggedArray, iterate_index_batches
from denograph.utils.arrow import Table, view_column
from denograph.utils.files import create_scratch_directory
from denograph.utils.spool import allocate_on_disk, spool_batches

_IMAGES_PER_BATCH = 512


def _needs_pruning(manifest: Manifest, min_images: int | None) -> bool:
    """Return whether `min_images` exceeds the threshold that the graph already has."""
    return (min_images or 1) > (manifest.settings.min_images or 1)


class StoreCopy:
    """A copy of a store's tables in memory-mapped temporary files.

    Args:
        store: The store to read.
        min_images: The minimum image count of a copied phrase, or None to copy all.
        disable_progress: tqdm's `disable`.

    Attributes:
        tables: The copied tables, as `write_tables` takes them.
        manifest: Their manifest. It is the same object as `store.manifest` unless `min_images`
            raises the store's threshold.
    """

    def __init__(self, store: Store, min_images: int | None, disable_progress: bool | None) -> None:
        source_manifest = store.manifest
        self._store, self.manifest = store, source_manifest
        self._min_images = (
            min_images if min_images and _needs_pruning(source_manifest, min_images) else 0
        )
        # The copy's number for each of the store's phrase numbers, or -1.
        self._new_numbers = allocate_on_disk(store.indexed_count, np.int32)
        self._kind_counts: Counter[str] = Counter()
        self._phrase_count = 0
        self._assign_new_numbers()
        row_count = store.indexed_count + source_manifest.images + source_manifest.captions
        self._progress_bar = tqdm(
            total=row_count, desc="Copying", unit=" rows", disable=disable_progress
        )
        with self._progress_bar:
            self.tables = self._copy_tables()
        if self._min_images:
            self.manifest = structs.replace(
                source_manifest,
                content_id=xxh3_64_hexdigest(f"{source_manifest.content_id} {min_images}".encode()),
                phrases=self._phrase_count,
                edges=len(self.tables["phrases"]["rules"].values),
                kinds={kind: self._kind_counts[kind] for kind in KINDS},
                settings=structs.replace(source_manifest.settings, min_images=min_images),
            )

    @property
    def checksum(self) -> str:
        """The checksum of the values in `tables`."""
        columns = {
            (table_name, column_name): view_column(pa.array(column))
            for table_name, table in self.tables.items()
            for column_name, column in table.items()
        }
        return arrow.compute_checksum(columns)

    def _compute_stored_phrase_mask(self, phrase_numbers: Array) -> Array:
        """Return a mask of the store's phrases that are still stored phrases in the copy."""
        is_phrase = phrase_numbers < self._store.manifest.phrases
        return is_phrase & (self._store.get_image_counts(phrase_numbers) >= self._min_images)

    def _iterate_retained_numbers(self) -> Iterator[Array]:
        """Yield the store's phrase numbers in the copy's order: phrases, then other labels."""
        store = self._store
        for phrase_numbers in iterate_phrase_batches(store, store.manifest.phrases):
            yield phrase_numbers[self._compute_stored_phrase_mask(phrase_numbers)]
        for phrase_numbers in iterate_phrase_batches(store, store.indexed_count):
            unstored_numbers = phrase_numbers[~self._compute_stored_phrase_mask(phrase_numbers)]
            keys = store.get_phrase_keys(unstored_numbers)
            yield unstored_numbers[np.array([count_key_units(key) == 1 for key in keys], bool)]

    def _assign_new_numbers(self) -> None:
        self._new_numbers[:] = -1
        start = 0
        for phrase_numbers in self._iterate_retained_numbers():
            self._new_numbers[phrase_numbers] = np.arange(start, start + len(phrase_numbers))
            start += len(phrase_numbers)
            self._phrase_count += int(self._compute_stored_phrase_mask(phrase_numbers).sum())

    def _renumber_phrases(self, rows: RaggedArray) -> tuple[RaggedArray, Array]:
        """Return `rows` in the copy's numbers without pruned phrases, and the mask of the rest."""
        new_numbers = self._new_numbers[rows.values]
        is_retained = (new_numbers >= 0) & (new_numbers < self._phrase_count)
        return RaggedArray(rows.offsets, new_numbers).filter_values(is_retained), is_retained

    def _iterate_phrase_tables(self) -> Iterator[Table]:
        store = self._store
        for phrase_numbers in self._iterate_retained_numbers():
            rows = store.get_phrase_rows(phrase_numbers)
            stored_mask = self._compute_stored_phrase_mask(phrase_numbers).tolist()
            kinds = [
                row.kind if is_stored else ""
                for row, is_stored in zip(rows, stored_mask, strict=True)
            ]
            self._kind_counts.update(kinds)
            keys, texts = [row.key for row in rows], [row.text for row in rows]
            kind_indices = np.array(list(map(KIND_NAMES.index, kinds)))
            children, rules = store.get_children(phrase_numbers)
            children, is_retained = self._renumber_phrases(children)
            images = store.get_phrase_images(phrase_numbers)
            captions = store.get_phrase_captions(phrase_numbers)
            ids = store.get_phrase_ids(phrase_numbers)
            yield {
                **arrow.build_phrase_table(keys, texts, kind_indices, ids),
                **arrow.build_postings_table(images, captions, children, rules[is_retained]),
                "hash": np.array(hash_texts(texts), np.uint64),
            }
            self._progress_bar.update(len(phrase_numbers))

    def _iterate_image_tables(self) -> Iterator[Table]:
        store = self._store
        for image_numbers in iterate_index_batches(store.manifest.images, _IMAGES_PER_BATCH):
            phrases_by_group = [
                self._renumber_phrases(store.get_image_phrases(image_numbers, group))[0]
                for group in range(len(KIND_GROUPS))
            ]
            first_caption = int(store.get_caption_spans(image_numbers[:1])[0][0])
            images = store.get_images(image_numbers)
            yield arrow.build_image_table(images, first_caption, phrases_by_group)
            self._progress_bar.update(len(image_numbers))

    def _iterate_caption_tables(self) -> Iterator[Table]:
        store = self._store
        for caption_numbers in iterate_index_batches(store.manifest.captions):
            offsets, label_numbers = store.get_caption_labels(caption_numbers)
            yield arrow.build_caption_table(
                store.get_caption_images(caption_numbers),
                store.get_caption_texts(caption_numbers),
                RaggedArray(offsets, self._new_numbers[label_numbers]),
                list(map(msgpack.encode, store.get_readings(caption_numbers))),
                store.get_size_limits(caption_numbers),
            )
            self._progress_bar.update(len(caption_numbers))

    def _copy_tables(self) -> Tables:
        store = self._store
        phrases = spool_batches(self._iterate_phrase_tables())
        ids, image_counts = view_column(phrases["id"]), view_column(phrases["count"])
        text_hashes = view_column(phrases.pop("hash"))[: self._phrase_count]
        hypernyms = {noun: store.get_hypernyms(noun) or [] for noun in store.list_nouns()}
        return {
            "phrases": phrases,
            "images": spool_batches(self._iterate_image_tables()),
            "captions": spool_batches(self._iterate_caption_tables()),
            "nouns": arrow.build_noun_table(hypernyms),
            **arrow.build_search_tables(ids, text_hashes, image_counts, allocate_on_disk),
        }


def copy_store(
    store: Store, directory: Path, min_images: int | None, disable_progress: bool | None
) -> None:
    """Copy a store to a graph directory, and verify the source before publishing the copy.

    Args:
        store: The store to read.
        directory: The graph directory to create or replace.
        min_images: The minimum image count of a copied phrase, or None to copy all.
        disable_progress: tqdm's `disable`.

    Raises:
        StoreError: `store` is corrupt, or `directory` cannot be written.
    """
    store_copy = StoreCopy(store, min_images, disable_progress)
    if store_copy.manifest is store.manifest:
        store.verify_integrity(store_copy.checksum)
    else:
        store.verify_integrity()
    embedded.write_tables(directory, store_copy.manifest, store_copy.tables)


@contextmanager
def open_as_embedded(
    store: Store,
    min_images: int | None,
    disable_progress: bool | None,
    scratch_parent: Path | None = None,
) -> Iterator[EmbeddedStore]:
    """Provide any store as a verified embedded store.

    Args:
        store: The store to read.
        min_images: The minimum image count of a stored phrase, or None to keep all.
        disable_progress: tqdm's `disable`.
        scratch_parent: The directory in which to make a copy. By default, the system's temporary
            directory.

    Yields:
        `store` itself if it is embedded and needs no pruning, and otherwise a temporary copy.

    Raises:
        StoreError: `store` is corrupt, or the copy cannot be written.
    """
    if isinstance(store, EmbeddedStore) and not _needs_pruning(store.manifest, min_images):
        store.verify_integrity()
        yield store
        return
    with create_scratch_directory(scratch_parent) as directory:
        copy_store(store, directory, min_images, disable_progress)
        yield EmbeddedStore(directory)
