"""The Arrow tables of a stored graph: their columns, construction and checksum."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import json
from xxhash import xxh3_64

from denograph.corpus.records import Image
from denograph.reducers.phrase import KINDS
from denograph.utils.arrays import Array, RaggedArray, compute_offsets
from denograph.utils.arrow import Table, build_list_column, build_text_column

Tables = dict[str, Table]
# The values of the `kind` column. The empty kind marks a single label that is not a stored phrase.
KIND_NAMES = (*KINDS, "")

# Big-endian fields, so that sorting records as byte strings sorts them by each field in turn.
_SORT_RECORD_DTYPE = [("key", ">u8"), ("rarity", ">u4"), ("id", ">u8"), ("number", ">i4")]


def compute_checksum(columns: Mapping[tuple[str, str], Any]) -> str:
    """Hash a graph's values, independently of their layout in a file or a database.

    Args:
        columns: The results of `view_column`, by table name and column name.

    Returns:
        The XXH3 digest, as 16 hexadecimal digits.
    """
    digest = xxh3_64()
    for _, column in sorted(columns.items()):
        buffers = [column] if isinstance(column, np.ndarray) else [column.offsets, column.values]
        for buffer in buffers:
            digest.update(np.asarray(buffer).data)
    return digest.hexdigest()


def build_image_table(
    images: list[Image], first_caption: int, phrases_by_group: list[RaggedArray]
) -> Table:
    """Build consecutive rows of the `images` table.

    Args:
        images: The image records, sorted by id.
        first_caption: The number of the first image's first caption.
        phrases_by_group: For each of `KIND_GROUPS`, the phrase numbers of each image.

    Returns:
        The columns, with one row for each image.
    """
    caption_counts = np.array([len(image.captions) for image in images], np.int32)
    attributes = [json.encode(image.attributes, enc_hook=str) for image in images]
    return {
        "id": build_text_column([image.id for image in images]),
        "file": build_text_column([image.file or "" for image in images]),
        "attributes": pa.array(attributes, pa.large_binary()),
        "first_caption": (compute_offsets(caption_counts)[:-1] + first_caption).astype(np.int32),
        "captions": caption_counts,
        **{
            f"phrases_{group}": build_list_column(phrase_numbers)
            for group, phrase_numbers in enumerate(phrases_by_group)
        },
    }


def build_caption_table(
    image_numbers: Array,
    texts: list[str],
    label_numbers: RaggedArray,
    readings: Any,
    size_limits: Array | None,
) -> Table:
    """Build consecutive rows of the `captions` table.

    Args:
        image_numbers: The image of each caption.
        texts: The text of each caption.
        label_numbers: The phrase numbers of the labels that each caption states.
        readings: Each caption's reading as MessagePack, in a list or an Arrow array.
        size_limits: The maximum unit count of the phrases that each caption nominates, or None to
            omit the column.

    Returns:
        The columns, with one row for each caption.
    """
    return {
        "image": image_numbers,
        "text": build_text_column(texts),
        "words": build_list_column(label_numbers),
        "reading": pa.array(readings, pa.large_binary()),
        **({} if size_limits is None else {"size_limit": size_limits}),
    }


def build_phrase_table(keys: list[str], texts: list[str], kinds: Array, ids: Array) -> Table:
    """Build the columns of the `phrases` table that identify each phrase.

    Args:
        keys: The canonical key of each phrase.
        texts: The text of each phrase.
        kinds: The index in `KIND_NAMES` of each phrase's kind.
        ids: The uint64 hash of each key.

    Returns:
        The columns, with one row for each phrase.
    """
    return {
        "id": ids,
        "key": build_text_column(keys),
        "text": build_text_column(texts),
        "kind": kinds.astype(np.uint8),
    }


def build_postings_table(
    images: RaggedArray, captions: RaggedArray, children: RaggedArray, rules: Array
) -> Table:
    """Build the columns of the `phrases` table that refer to other rows.

    Args:
        images: The image numbers of each phrase's denotation.
        captions: The numbers of the captions that support each phrase.
        children: The phrase numbers of each phrase's children.
        rules: The index in `RULES` for each of `children.values`.

    Returns:
        The columns, with one row for each phrase.
    """
    return {
        "count": images.sizes.astype(np.int32),
        "images": build_list_column(images),
        "captions": build_list_column(captions),
        "children": build_list_column(children),
        "rules": pa.LargeListArray.from_arrays(children.offsets, rules.astype(np.uint8)),
    }


def build_noun_table(hypernyms: Mapping[str, list[str]]) -> Table:
    """Build the `nouns` table, sorted by noun, from each noun's direct `hypernyms`."""
    nouns = sorted(hypernyms)
    joined_hypernyms = ["\t".join(hypernyms[noun]) for noun in nouns]
    return {"noun": build_text_column(nouns), "hypernyms": build_text_column(joined_hypernyms)}


def build_search_tables(
    ids: Array, hashes: Array, counts: Array, allocate: Callable[[int, Any], Array] = np.empty
) -> Tables:
    """Build the sorted tables in which phrases are found by binary search.

    Args:
        ids: The uint64 id of each stored phrase and other single label, by phrase number.
        hashes: The uint64 hash of each stored phrase's text.
        counts: The image count for each of `ids`.
        allocate: Returns an array of a size and a dtype. All sorting is in place in such arrays, so
            they may be on disk.

    Returns:
        `by_id`, sorted by id, and `by_text`, sorted by text hash and then by descending count.
    """
    tables = {}
    for table_name, key_column, keys in ("by_id", "id", ids), ("by_text", "hash", hashes):
        row_count = len(keys)
        records = allocate(row_count, _SORT_RECORD_DTYPE)
        records["key"], records["id"] = keys, ids[:row_count]
        np.subtract(1 << 30, counts[:row_count], out=records["rarity"], casting="unsafe")
        # A cumulative sum gives `np.arange(row_count)` without an array in memory.
        phrase_numbers = allocate(row_count, np.int32)
        phrase_numbers[:1], phrase_numbers[1:] = 0, 1
        records["number"] = np.cumsum(phrase_numbers, out=phrase_numbers, dtype=np.int32)
        records.view(f"S{records.itemsize}").sort()
        sorted_keys = allocate(row_count, np.uint64)
        sorted_keys[:], phrase_numbers[:] = records["key"], records["number"]
        tables[table_name] = {key_column: sorted_keys, "number": phrase_numbers}
    return tables
