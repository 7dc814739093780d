"""A graph as Neo4j rows: those of each label and type, counted before any is written."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, cpu_count, delayed
from msgspec import json
from tqdm import tqdm

from denograph.errors import StoreError
from denograph.graph.exports.tables import ExportScope
from denograph.graph.manifest import KIND_GROUPS, Manifest
from denograph.graph.query.phrase_index import PhraseIndex
from denograph.graph.query.related import RelatedRanker, get_default_min_images
from denograph.graph.stores import arrow
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.stores.neo4j import pages
from denograph.graph.stores.neo4j.image_properties import convert_attributes, infer_image_properties
from denograph.graph.stores.neo4j.schema import (
    CAPTION,
    FORMAT_VERSION,
    IMAGE,
    MAX_INDEXED_CHARACTERS,
    NODE_PROPERTIES,
    PAGE,
    PHRASE,
    RELATIONSHIPS,
    WORD,
    VersionHeader,
)
from denograph.reducers.reduction import RULES
from denograph.utils.arrays import Array, RaggedArray, compute_offsets, iterate_index_batches
from denograph.utils.arrow import Table
from denograph.utils.spool import DiskArray
from denograph.version import VERSION

RELATED_PER_PHRASE = 10
_RELATED_DTYPE = [("start", "i8"), ("end", "i8"), ("npmi", "f8"), ("shared", "i8"), ("rank", "i8")]
_PHRASES_PER_TASK = 500
# With fewer tasks, a worker process does not repay its start-up time.
_MIN_TASKS_PER_WORKER = 4
_PAGES_PER_BATCH = 256
_RELATED_ROWS_PER_BATCH = 10_000
_ARROW_TYPES = {
    "boolean": pa.bool_(),
    "long": pa.int64(),
    "double": pa.float64(),
    "string": pa.string(),
}


def _rank_related_phrases(store: EmbeddedStore, content_id: str, phrase_numbers: range) -> Array:
    """Return the `RELATED_TO` rows that start at `phrase_numbers`.

    A worker process reopens `store`, so `content_id` detects a rebuild in the meantime.
    """
    if store.manifest.content_id != content_id:
        raise StoreError(f"{store.address} was rebuilt while it was being read. Try again")
    phrase_index, rows = PhraseIndex(store), []
    phrases = phrase_index.get_stored_phrases(np.array(phrase_numbers))
    for start, phrase in zip(phrase_numbers, phrases, strict=True):
        ranker = RelatedRanker(phrase_index, phrase, RELATED_PER_PHRASE, None, None, raw=False)
        results = ranker.rank_by_npmi()
        ends = phrase_index.find_phrase_numbers([result.phrase for result in results]).tolist()
        rows += [
            (start, ends[index], result.score, result.shared, index + 1)
            for index, result in enumerate(results)
        ]
    return np.array(rows, _RELATED_DTYPE)


def _compute_related_rows(store: EmbeddedStore, disable_progress: bool | None) -> Array:
    """Return the results of `Graph.related` for every frequent phrase, as `RELATED_TO` rows."""
    min_images, phrase_index = get_default_min_images(store.manifest.images), PhraseIndex(store)
    frequent_ranges = (
        phrase_index.get_group_range(group, min_images) for group in range(len(KIND_GROUPS))
    )
    task_ranges = [
        phrase_numbers[start : start + _PHRASES_PER_TASK]
        for phrase_numbers in frequent_ranges
        for start in range(0, len(phrase_numbers), _PHRASES_PER_TASK)
    ]
    phrase_count, related_rows = sum(map(len, task_ranges)), DiskArray(_RELATED_DTYPE)
    max_workers = phrase_count // _PHRASES_PER_TASK // _MIN_TASKS_PER_WORKER
    worker_count = max(1, min(cpu_count(), max_workers))
    tasks = (
        delayed(_rank_related_phrases)(store, store.manifest.content_id, task_range)
        for task_range in task_ranges
    )
    with tqdm(
        total=phrase_count, desc="Ranking", unit=" phrases", disable=disable_progress
    ) as progress_bar:
        results = Parallel(worker_count, return_as="generator")(tasks)
        for task_range, rows in zip(task_ranges, results, strict=True):
            related_rows.append(rows)
            progress_bar.update(len(task_range))
    return related_rows.memory_map()


def _collect_paged_arrays(store: EmbeddedStore) -> dict[str, Array]:
    """Return the arrays to store in pages: the hypernyms as JSON, image ids and integer columns.

    The search tables are omitted, because Neo4j's indexes replace them.
    """
    hypernyms = json.encode({noun: store.get_hypernyms(noun) for noun in store.list_nouns()})
    arrays = {"nouns": np.frombuffer(hypernyms, np.uint8)}
    image_ids = [text.encode() for text in store.get_image_ids(np.arange(store.manifest.images))]
    arrays["images.id.offsets"] = compute_offsets(np.fromiter(map(len, image_ids), np.int64))
    arrays["images.id.values"] = np.frombuffer(b"".join(image_ids), np.uint8)
    for (table, name), column in sorted(store.columns.items()):
        if isinstance(column, RaggedArray):
            arrays[f"{table}.{name}.offsets"] = column.offsets
            arrays[f"{table}.{name}.values"] = column.values
        elif isinstance(column, np.ndarray) and not table.startswith("by_"):
            arrays[f"{table}.{name}"] = column
    return arrays


def _truncate_indexed_column(table: Table, column_name: str) -> Table:
    """Truncate a column to what Neo4j can index, and keep the longer values in `whole`."""
    texts = pa.array(table[column_name], pa.string())
    is_long = pc.greater(pc.utf8_length(texts), MAX_INDEXED_CHARACTERS)
    prefixes = pc.utf8_slice_codeunits(texts, 0, MAX_INDEXED_CHARACTERS)
    return table | {column_name: prefixes, "whole": pc.if_else(is_long, texts, None)}


class Neo4jRows:
    """The nodes and relationships of one version, for a push or a CSV export.

    `uid`, `start` and `end` hold row numbers, which `add_uid_base` converts to uids.

    Args:
        scope: The phrases and images. Only a whole embedded graph gets words, pages and
            `RELATED_TO` relationships, which are ranked here.
        disable_progress: tqdm's `disable`.

    Attributes:
        header: The version's header, with the row count of each label and type.
    """

    def __init__(self, scope: ExportScope, disable_progress: bool | None) -> None:
        self._scope, store = scope, scope.store
        self._related_rows: Array = np.empty(0, _RELATED_DTYPE)
        self._paged_arrays: dict[str, Array] = {}
        manifest: Manifest | None = None
        word_count, checksum = 0, ""
        if scope.is_whole_graph and isinstance(store, EmbeddedStore):
            self._related_rows = _compute_related_rows(store, disable_progress)
            self._paged_arrays = _collect_paged_arrays(store)
            word_count = store.indexed_count - scope.phrase_count
            manifest, checksum = store.manifest, arrow.compute_checksum(store.columns)
        extents, page_count = pages.assign_extents(self._paged_arrays)
        caption_count = sum(len(table["number"]) for table in scope.iterate_caption_positions())
        self.header = VersionHeader(
            format=FORMAT_VERSION,
            sizes={
                PHRASE: scope.phrase_count,
                WORD: word_count,
                IMAGE: len(scope.image_numbers),
                CAPTION: caption_count,
                PAGE: page_count,
                "HAS_CAPTION": caption_count,
                "REDUCES_TO": scope.edge_count,
                "DENOTES": scope.denotation_count,
                "RELATED_TO": len(self._related_rows),
            },
            # A neighbourhood's images and captions keep their numbers from the whole graph.
            spans={IMAGE: store.manifest.images, CAPTION: store.manifest.captions},
            rules=list(RULES),
            writer=VERSION,
            manifest=manifest,
            checksum=checksum,
            arrays=extents,
            image_properties=infer_image_properties(
                image.attributes
                for image_numbers in scope.iterate_image_batches()
                for image in store.get_images(image_numbers)
            ),
        )

    def iterate_batches(self, label_or_type: str) -> Iterator[Any]:
        """Generate the rows of one node label or relationship type.

        Args:
            label_or_type: A key of `NODE_PROPERTIES` or of `RELATIONSHIPS`.

        Yields:
            Non-empty Arrow record batches: `uid`, or `start` and `end`, and then the properties.
            Images end with `properties`, a struct of their scalar attributes.
        """
        if label_or_type in NODE_PROPERTIES:
            tables = self._iterate_node_tables(label_or_type)
            keys = [*NODE_PROPERTIES[label_or_type], *["properties"] * (label_or_type == IMAGE)]
            source_names, output_names = ["number", *keys], ["uid", *keys]
        else:
            tables = self._iterate_relationship_tables(label_or_type)
            source_names = output_names = ["start", "end", *RELATIONSHIPS[label_or_type].properties]
        for table in tables:
            if len(table[source_names[0]]):
                columns = [pa.array(table[name]) for name in source_names]
                yield pa.record_batch(columns, names=output_names)

    def _build_image_properties(self, attribute_jsons: list[str]) -> Any:
        properties = self.header.image_properties
        return pa.array(
            [convert_attributes(json.decode(text), properties) for text in attribute_jsons],
            pa.struct({entry.key: _ARROW_TYPES[entry.type] for entry in properties.values()}),
        )

    def _iterate_node_tables(self, label: str) -> Iterator[Table]:
        scope = self._scope
        if label == PHRASE:
            for table in scope.iterate_phrase_tables():
                yield _truncate_indexed_column(table, "text")
        elif label == WORD:
            for indices in iterate_index_batches(self.header.sizes[WORD]):
                yield scope.build_phrase_table(indices + scope.phrase_count)
        elif label == IMAGE:
            for table in scope.iterate_image_tables():
                properties = self._build_image_properties(table["attributes"].to_pylist())
                yield _truncate_indexed_column(table, "id") | {"properties": properties}
        elif label == CAPTION:
            for table in scope.iterate_caption_tables():
                readings = scope.store.get_readings(table["number"])
                yield table | {"units": [json.encode(reading).decode() for reading in readings]}
        else:
            page_data = pages.iterate_pages(self._paged_arrays)
            for numbers in iterate_index_batches(self.header.sizes[PAGE], _PAGES_PER_BATCH):
                yield {"number": numbers, "data": list(islice(page_data, len(numbers)))}

    def _iterate_relationship_tables(self, type_name: str) -> Iterator[Table]:
        if type_name == "RELATED_TO":
            for indices in iterate_index_batches(len(self._related_rows), _RELATED_ROWS_PER_BATCH):
                yield {name: self._related_rows[name][indices] for name, _ in _RELATED_DTYPE}
            return
        iterate_tables, start_column, end_column = {
            "HAS_CAPTION": (self._scope.iterate_caption_positions, "image", "number"),
            "REDUCES_TO": (self._scope.iterate_reduction_tables, "child", "parent"),
            "DENOTES": (self._scope.iterate_denotation_tables, "phrase", "image"),
        }[type_name]
        for table in iterate_tables():
            yield table | {"start": table[start_column], "end": table[end_column]}


def add_uid_base(batch: Any, base: int) -> Any:
    """Convert the row numbers in a batch to uids.

    Args:
        batch: A record batch from `Neo4jRows.iterate_batches`.
        base: The version's `base`.

    Returns:
        The batch with `base` added to its `uid`, `start` and `end` columns, as int64.
    """
    for name in {"uid", "start", "end"}.intersection(batch.schema.names):
        uids = pc.add(batch[name].cast(pa.int64()), base)
        batch = batch.set_column(batch.schema.get_field_index(name), name, uids)
    return batch
