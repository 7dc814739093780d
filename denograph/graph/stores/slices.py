"""A subset of a store's images, numbered and counted as if a graph had been built from them alone.

A slice holds only the mappings between its row numbers and its parent's. The functions before
`SliceStore` work in the parent's numbers, and find the phrases that such a build would not store.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import structs
from xxhash import xxh3_64_hexdigest

from denograph.corpus.records import Image
from denograph.graph.manifest import KIND_GROUPS, Manifest
from denograph.graph.stores.neo4j.address import get_graph_name
from denograph.graph.stores.protocol import PhraseRow, Store
from denograph.reducers.labels import get_word, is_noun
from denograph.reducers.phrase import Phrase, count_key_units, extract_key_labels
from denograph.reducers.reading import Reading, hash_reading
from denograph.reducers.reduction import RULES
from denograph.reducers.rules import hypernyms
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    concatenate_ranges,
    iterate_index_batches,
    make_mask,
    pack_pairs,
    sort_unique,
)

_IMAGES_PER_BATCH = 1 << 15
# The group of the single labels that are not stored phrases, which sorts after all kind groups.
_UNSTORED_GROUP = len(KIND_GROUPS)
_VERB_GROUP = KIND_GROUPS.index(("VP", "V"))


def count_images_per_phrase(store: Store, image_numbers: Array) -> Array:
    """Count each stored phrase's images within a subset of the images.

    Args:
        store: The store that numbers the images and phrases.
        image_numbers: The subset, without duplicates.

    Returns:
        An int64 count for each phrase number below `store.manifest.phrases`.
    """
    image_counts = np.zeros(store.manifest.phrases, np.int64)
    for indices in iterate_index_batches(len(image_numbers), _IMAGES_PER_BATCH):
        phrase_numbers = [
            store.get_image_phrases(image_numbers[indices], group).values
            for group in range(len(KIND_GROUPS))
        ]
        image_counts += np.bincount(np.concatenate(phrase_numbers), minlength=len(image_counts))
    return image_counts


def _find_possible_duplicates(store: Store, caption_numbers: Array) -> tuple[Array, Array]:
    """Return the captions with the same labels as another, and a dense id of each one's reading."""
    labels = store.get_caption_labels(caption_numbers)
    label_hashes = np.add.reduceat(store.get_phrase_ids(labels.values), labels.offsets[:-1])
    _, buckets, bucket_sizes = np.unique(label_hashes, return_inverse=True, return_counts=True)
    candidates = caption_numbers[bucket_sizes[buckets] > 1]
    readings = (
        reading
        for indices in iterate_index_batches(len(candidates))
        for reading in store.get_readings(candidates[indices])
    )
    reading_hashes = np.fromiter(map(hash_reading, readings), np.uint64)
    return candidates, np.unique(reading_hashes, return_inverse=True)[1]


def _find_confined_phrases(store: Store, image_counts: Array, caption_numbers: Array) -> Array:
    """Return the phrases with several images in the slice, all of which have a given caption.

    `image_counts` has each phrase's image count in the slice, and `caption_numbers` the captions.
    """
    image_numbers = sort_unique(store.get_caption_images(caption_numbers))
    subset_counts = count_images_per_phrase(store, image_numbers)
    is_confined = subset_counts == image_counts[: len(subset_counts)]
    return np.flatnonzero(is_confined & (subset_counts > 1))


def _find_single_reading_phrases(store: Store, image_counts: Array, caption_mask: Array) -> Array:
    """Return the phrases whose captions in the slice are all copies of one reading."""
    duplicates, duplicate_reading_ids = _find_possible_duplicates(
        store, np.flatnonzero(caption_mask)
    )
    candidates = _find_confined_phrases(store, image_counts, duplicates)
    # Every other caption gets a reading id that no other has.
    reading_ids = np.arange(len(caption_mask)) + len(duplicates)
    reading_ids[duplicates] = duplicate_reading_ids
    captions = store.get_phrase_captions(candidates)
    offsets, caption_numbers = captions.filter_values(caption_mask[captions.values])
    min_ids = np.minimum.reduceat(reading_ids[caption_numbers], offsets[:-1])
    max_ids = np.maximum.reduceat(reading_ids[caption_numbers], offsets[:-1])
    return np.asarray(candidates[min_ids == max_ids])


def _find_unnominated_phrases(store: Store, image_counts: Array, caption_mask: Array) -> Array:
    """Return the phrases that exceed the size limit of each of their captions in the slice."""
    size_limits = store.get_size_limits(np.arange(len(caption_mask)))
    if size_limits is None:
        return np.empty(0, np.int64)
    size_limits = size_limits * caption_mask
    is_limited = caption_mask & (size_limits < store.manifest.settings.max_units)
    candidates = _find_confined_phrases(store, image_counts, np.flatnonzero(is_limited))
    captions = store.get_phrase_captions(candidates)
    max_limits = np.maximum.reduceat(size_limits[captions.values], captions.offsets[:-1])
    unit_counts = np.array(list(map(count_key_units, store.get_phrase_keys(candidates))), np.int64)
    return np.asarray(candidates[max_limits < unit_counts])


def _find_single_labels(
    store: Store, phrase_numbers: Array, children: RaggedArray, rules: Array
) -> dict[int, str]:
    """Return the label of each one-unit phrase in `phrase_numbers`, by phrase number.

    A single label reduces only by the hypernym rule, so the key of a phrase that is among
    `children` by another rule is not read.
    """
    has_several_units = make_mask(
        children.values[rules != RULES.index(hypernyms.NAME)], store.indexed_count
    )
    candidates = phrase_numbers[~has_several_units[phrase_numbers]]
    keys = zip(candidates.tolist(), store.get_phrase_keys(candidates), strict=True)
    return {number: extract_key_labels(key)[0] for number, key in keys if count_key_units(key) == 1}


@dataclass(frozen=True)
class _RowMapping:
    """The mapping between the row numbers of one table in a slice and in its parent.

    Attributes:
        to_parent: The parent's number for each row of the slice.
        from_parent: The slice's number for each row of the parent, or -1. An extra last element
            maps -1 to -1.
    """

    to_parent: Array
    from_parent: Array

    @staticmethod
    def from_parent_numbers(parent_numbers: Array, parent_row_count: int) -> _RowMapping:
        from_parent = np.full(parent_row_count + 1, -1, np.int32)
        from_parent[parent_numbers] = np.arange(len(parent_numbers))
        return _RowMapping(parent_numbers.astype(np.int32), from_parent)

    def renumber_rows(self, rows: RaggedArray) -> RaggedArray:
        """Convert the parent's numbers in `rows` to the slice's, and drop those outside it."""
        values = self.from_parent[rows.values]
        return RaggedArray(rows.offsets, values).filter_values(values >= 0)


class SliceStore:
    """A `Store` over a subset of the images of another.

    Args:
        parent: The store to read. Closing the slice does not close it.
        image_numbers: The parent's numbers of the selected images, in ascending order.
        title: A description of the selection.
        defining_phrases: The phrases by which the images were selected.
    """

    def __init__(
        self, parent: Store, image_numbers: Array, title: str, defining_phrases: list[Phrase]
    ) -> None:
        self.parent, self.image_numbers = parent, image_numbers
        self.title, self.defining_phrases, self.address = title, defining_phrases, parent.address
        # A different name, so that pushing the slice does not replace its parent.
        self.name: str | None = f"{get_graph_name(parent)}-slice"
        first_captions, self._caption_counts = parent.get_caption_spans(image_numbers)
        caption_numbers = concatenate_ranges(first_captions, self._caption_counts)
        self._images = _RowMapping.from_parent_numbers(image_numbers, parent.manifest.images)
        self._captions = _RowMapping.from_parent_numbers(caption_numbers, parent.manifest.captions)
        self._first_captions = self._captions.from_parent[first_captions]
        self.manifest = self._select_and_renumber_phrases()

    def _count_images_in_slice(self) -> Array:
        """Return the slice's image count for each of the parent's phrases and single labels."""
        parent = self.parent
        label_numbers = np.arange(parent.manifest.phrases, parent.indexed_count)
        label_images = self._images.renumber_rows(parent.get_phrase_images(label_numbers))
        phrase_counts = count_images_per_phrase(parent, self.image_numbers)
        return np.concatenate([phrase_counts, label_images.sizes])

    def _select_and_renumber_phrases(self) -> Manifest:
        """Select and renumber the phrases as a build would, and return the slice's manifest."""
        parent, parent_manifest = self.parent, self.parent.manifest
        image_counts = self._count_images_in_slice()
        attested_numbers = np.flatnonzero(image_counts)
        children, rules = parent.get_children(attested_numbers)
        single_labels = _find_single_labels(parent, attested_numbers, children, rules)
        is_single_label = make_mask(list(single_labels), len(image_counts))

        caption_mask = self._captions.from_parent[:-1] >= 0
        is_supported = image_counts > 1
        is_supported[_find_single_reading_phrases(parent, image_counts, caption_mask)] = False
        is_supported[_find_unnominated_phrases(parent, image_counts, caption_mask)] = False
        unstored_count = parent.indexed_count - parent_manifest.phrases
        groups = np.repeat(
            range(_UNSTORED_GROUP + 1), [*parent_manifest.group_sizes, unstored_count]
        )
        groups[image_counts < (parent_manifest.settings.min_images or 1)] = _UNSTORED_GROUP
        is_stored = (is_supported | is_single_label) & (groups < _UNSTORED_GROUP)

        numbers = np.flatnonzero(is_stored | is_single_label)
        sort_keys = parent.get_phrase_ids(numbers), -image_counts[numbers], groups[numbers]
        numbers = numbers[np.lexsort(sort_keys)]
        self._phrases = _RowMapping.from_parent_numbers(numbers, len(image_counts))
        self._image_counts = image_counts[numbers].astype(np.int32)
        self._nouns = sorted(
            {get_word(label) for label in single_labels.values() if is_noun(label)}
        )
        return self._build_manifest(
            group_sizes=np.bincount(groups[is_stored], minlength=len(KIND_GROUPS)).tolist(),
            verb_count=int((is_stored & is_single_label)[groups == _VERB_GROUP].sum()),
            edge_count=int(is_stored[children.values].sum()),
        )

    def _build_manifest(self, group_sizes: list[int], verb_count: int, edge_count: int) -> Manifest:
        parent_manifest = self.parent.manifest
        kind_counts = dict.fromkeys(parent_manifest.kinds, 0) | {
            kinds[0]: size for kinds, size in zip(KIND_GROUPS, group_sizes, strict=True)
        }
        kind_counts["V"] = verb_count
        kind_counts["VP"] -= verb_count
        identity = parent_manifest.content_id.encode() + self._images.to_parent.tobytes()
        return structs.replace(
            parent_manifest,
            content_id=xxh3_64_hexdigest(identity),
            images=len(self._images.to_parent),
            captions=len(self._captions.to_parent),
            phrases=sum(group_sizes),
            edges=edge_count,
            kinds=kind_counts,
            unread=parent_manifest.unread and self._count_unread_captions(),
            sources=[structs.replace(source, part="a slice") for source in parent_manifest.sources],
            notes=[],
        )

    def _count_unread_captions(self) -> int:
        # An unread caption has one literal label, so the other readings need no decoding.
        caption_numbers = self._captions.to_parent
        candidates = caption_numbers[self.parent.get_caption_labels(caption_numbers).sizes == 1]
        return sum(bool(reading.problem) for reading in self.parent.get_readings(candidates))

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        image_ids = self.parent.get_image_ids(self.image_numbers)
        return _unpickle_slice, (self.parent, image_ids, self.title, self.defining_phrases)

    @property
    def indexed_count(self) -> int:
        return len(self._image_counts)

    def find_phrases_by_id(self, ids: Sequence[int]) -> Array:
        return self._phrases.from_parent[self.parent.find_phrases_by_id(ids)].astype(np.int64)

    def find_phrases_by_text(self, texts: Sequence[str]) -> Array:
        # Another homograph may be the most frequent in the slice, so each is ranked again.
        parent_numbers = self.parent.find_phrases_by_text(texts)
        _, first_indices, inverse = np.unique(
            parent_numbers, return_index=True, return_inverse=True
        )
        homographs = (
            self.find_homographs(texts[index]) if parent_numbers[index] >= 0 else ()
            for index in first_indices.tolist()
        )
        return np.array([next(iter(numbers), -1) for numbers in homographs], np.int64)[inverse]

    def find_homographs(self, text: str) -> Array:
        numbers = self._phrases.from_parent[self.parent.find_homographs(text)]
        numbers = numbers[(numbers >= 0) & (numbers < self.manifest.phrases)]
        order = np.lexsort((self.get_phrase_ids(numbers), -self._image_counts[numbers]))
        return np.asarray(numbers[order])

    def get_phrase_rows(self, phrase_numbers: Array) -> list[PhraseRow]:
        rows = self.parent.get_phrase_rows(self._phrases.to_parent[phrase_numbers])
        stored_mask = (phrase_numbers < self.manifest.phrases).tolist()
        image_counts = self._image_counts[phrase_numbers].tolist()
        return [
            PhraseRow(row.key, row.text, row.kind if is_stored else "", image_count)
            for row, is_stored, image_count in zip(rows, stored_mask, image_counts, strict=True)
        ]

    def get_phrase_search_table(self) -> Any:
        parent_numbers = self._phrases.to_parent[: self.manifest.phrases]
        return self.parent.get_phrase_search_table().take(parent_numbers)

    def get_phrase_keys(self, phrase_numbers: Array) -> list[str]:
        return self.parent.get_phrase_keys(self._phrases.to_parent[phrase_numbers])

    def get_phrase_ids(self, phrase_numbers: Array) -> Array:
        return self.parent.get_phrase_ids(self._phrases.to_parent[phrase_numbers])

    def get_image_counts(self, phrase_numbers: Array) -> Array:
        return np.asarray(self._image_counts[phrase_numbers])

    def get_phrase_images(self, phrase_numbers: Array) -> RaggedArray:
        rows = self.parent.get_phrase_images(self._phrases.to_parent[phrase_numbers])
        return self._images.renumber_rows(rows)

    def get_phrase_captions(self, phrase_numbers: Array) -> RaggedArray:
        rows = self.parent.get_phrase_captions(self._phrases.to_parent[phrase_numbers])
        return self._captions.renumber_rows(rows)

    def _renumber_phrases(self, rows: RaggedArray, limit: int) -> tuple[RaggedArray, Array]:
        """Convert the parent's phrase numbers, keep those below `limit`, and sort each row.

        Also return the index in `rows.values` of each remaining value.
        """
        values = self._phrases.from_parent[rows.values]
        indices = np.flatnonzero((values >= 0) & (values < limit))
        pairs = pack_pairs(rows.row_indices[indices], values[indices])
        order = np.argsort(pairs)
        return RaggedArray.from_pairs(pairs[order], len(rows.offsets) - 1), indices[order]

    def get_image_phrases(self, image_numbers: Array, group: int) -> RaggedArray:
        rows = self.parent.get_image_phrases(self._images.to_parent[image_numbers], group)
        return self._renumber_phrases(rows, self.manifest.phrases)[0]

    def get_children(self, phrase_numbers: Array) -> tuple[RaggedArray, Array]:
        rows, rules = self.parent.get_children(self._phrases.to_parent[phrase_numbers])
        children, source_indices = self._renumber_phrases(rows, self.manifest.phrases)
        return children, rules[source_indices]

    def get_hypernyms(self, noun: str) -> list[str] | None:
        return self.parent.get_hypernyms(noun)

    def list_nouns(self) -> list[str]:
        return self._nouns

    def find_image_number(self, image_id: str) -> int:
        return int(self._images.from_parent[self.parent.find_image_number(image_id)])

    def get_image_ids(self, image_numbers: Array) -> list[str]:
        return self.parent.get_image_ids(self._images.to_parent[image_numbers])

    def get_image_rows(self, image_numbers: Array) -> list[tuple[str, str | None, str]]:
        return self.parent.get_image_rows(self._images.to_parent[image_numbers])

    def get_images(self, image_numbers: Array) -> list[Image]:
        return self.parent.get_images(self._images.to_parent[image_numbers])

    def get_caption_spans(self, image_numbers: Array) -> tuple[Array, Array]:
        return self._first_captions[image_numbers], self._caption_counts[image_numbers]

    def get_caption_texts(self, caption_numbers: Array) -> list[str]:
        return self.parent.get_caption_texts(self._captions.to_parent[caption_numbers])

    def get_caption_images(self, caption_numbers: Array) -> Array:
        parent_numbers = self.parent.get_caption_images(self._captions.to_parent[caption_numbers])
        return np.asarray(self._images.from_parent[parent_numbers])

    def get_size_limits(self, caption_numbers: Array) -> Array | None:
        return self.parent.get_size_limits(self._captions.to_parent[caption_numbers])

    def get_caption_labels(self, caption_numbers: Array) -> RaggedArray:
        rows = self.parent.get_caption_labels(self._captions.to_parent[caption_numbers])
        return self._renumber_phrases(rows, self.indexed_count)[0]

    def get_readings(self, caption_numbers: Array) -> list[Reading]:
        return self.parent.get_readings(self._captions.to_parent[caption_numbers])

    def verify_integrity(self, copy_checksum: str | None = None) -> None:
        self.parent.verify_integrity()

    def require_current(self, since: float | None = None) -> None:
        self.parent.require_current(since)

    def reopen(self) -> SliceStore:
        """Return this store, because a slice belongs to one version of its parent."""
        return self

    def close(self) -> None:
        """Do nothing, so that the parent stays open."""


def _unpickle_slice(
    parent: Store, image_ids: list[str], title: str, defining_phrases: list[Phrase]
) -> SliceStore:
    """Select the images by id, because the reopened parent may number them differently."""
    image_numbers = np.array(list(map(parent.find_image_number, image_ids)))
    return SliceStore(parent, image_numbers[image_numbers >= 0], title, defining_phrases)
