"""Expands and numbers the grown phrases, and assembles the tables of a store.

Until it has its phrase number, a phrase is identified by its global row, which counts through all
levels. Tasks save their results sorted by phrase number, so that later tasks can each gather one
range of phrases:

    expand partitions -> number phrases -> resolve edges -> finish shards -> gather ranges
"""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from denograph.graph.builder.executors import Executor
from denograph.graph.builder.levels import FRONTIER, LEVEL, POSTINGS
from denograph.graph.builder.shards import ENCODED_READINGS, IMAGE_BATCH, SHARD
from denograph.graph.builder.templates import TemplateExpander
from denograph.graph.builder.workspace import Artifact, BuildWorkspace
from denograph.graph.manifest import KIND_GROUPS
from denograph.graph.stores import arrow
from denograph.graph.stores.arrow import Tables
from denograph.reducers.phrase import KINDS, hash_texts
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    compute_offsets,
    compute_run_start_mask,
    find_split_points,
    pack_pairs,
    sort_unique,
)
from denograph.utils.arrow import Table, view_column
from denograph.utils.gc import pause_garbage_collection
from denograph.utils.spool import spool_batches

# In phrases. Applying the rules to one shape costs as much as expanding some hundreds of phrases.
_PARTITION_COST, _SHAPE_COST = 100_000, 150
# In images of a phrase. Each phrase also has a fixed cost.
_RANGE_COST, _PHRASE_COST = 1_000_000, 10
# Labels that are only indexed have a last kind and a last group of their own.
_GROUP_BY_KIND = np.array(
    [next(index for index, kinds in enumerate(KIND_GROUPS) if kind in kinds) for kind in KINDS]
    + [len(KIND_GROUPS)]
)


class _ShapeGroup(NamedTuple):
    """Phrases of one shape, as `rows` of the level of `size` units."""

    size: int
    rows: Array


class _ExpandedPartition(NamedTuple):
    """The global rows, structure hashes and table columns of a partition's phrases."""

    global_rows: Array
    hashes: Array
    table: Table


class _UnresolvedEdges(NamedTuple):
    """Edges from the global rows of children to the structure hashes of their parents."""

    child_rows: Array
    parent_hashes: Array
    rules: Array


class _HashIndex(NamedTuple):
    """The sorted structure hashes of all phrases, and the phrase number of each."""

    hashes: Array
    phrase_numbers: Array


class _NumberedPhrases(NamedTuple):
    """The sorted phrase numbers of a partition, and the table row of each."""

    phrase_numbers: Array
    batch: pa.RecordBatch


class _ResolvedEdges(NamedTuple):
    """Sorted, distinct, packed (parent, child) phrase numbers, and the rule of each."""

    pairs: Array
    rules: Array


_EXPANDER = Artifact[TemplateExpander]("expander")
_PHRASE_NUMBERS = Artifact[Array]("phrase-numbers")  # per global row; -1 if it is not stored
_HASH_INDEX = Artifact[_HashIndex]("hash-index")
_RANGE_BOUNDS = Artifact[Array]("range-bounds")  # each range's first phrase number, and an end
_CAPTION_IMAGES = Artifact[Array]("caption-images")  # per caption: its image number
# One file per partition, which is a list of shape groups.
_SHAPE_GROUPS = Artifact[list[_ShapeGroup]]("shape-groups")
_EXPANDED_PARTITION = Artifact[_ExpandedPartition]("expanded-partition")
_UNRESOLVED_EDGES = Artifact[_UnresolvedEdges]("unresolved-edges")
_NUMBERED_PHRASES = Artifact[_NumberedPhrases]("numbered-phrases")
_RESOLVED_EDGES = Artifact[_ResolvedEdges]("resolved-edges")
# One file per shard.
_PHRASE_CAPTION_PAIRS = Artifact[Array]("phrase-caption-pairs")  # packed numbers, sorted
_IMAGE_TABLE = Artifact[Table]("image-table")
_CAPTION_TABLE = Artifact[Table]("caption-table")
# One file per range of phrase numbers.
_PHRASE_TABLE = Artifact[Table]("phrase-table")


def _concatenate_as(arrays: list[Array], dtype: DTypeLike) -> Array:
    """Concatenate any number of arrays, even none, into one of `dtype`."""
    return np.concatenate([np.empty(0, dtype), *arrays]).astype(dtype, copy=False)


@pause_garbage_collection()
def _expand_partition(
    workspace: BuildWorkspace, level_offsets: list[int], partition_index: int
) -> None:
    """Save the keys, texts, kinds and unresolved edges of one partition's phrases."""
    expander = workspace.load(_EXPANDER)
    levels = {size: workspace.load(LEVEL, size) for size in range(1, len(level_offsets))}
    shapes = [
        (rows + level_offsets[size - 1], phrases)
        for size, rows in workspace.load(_SHAPE_GROUPS, partition_index)
        if (phrases := expander.expand_shape(levels[size], rows))
    ]
    keys = [key for _, phrases in shapes for key in phrases.keys]
    texts = [text for _, phrases in shapes for text in phrases.texts]
    kinds = _concatenate_as([np.full(len(rows), shape.kind) for rows, shape in shapes], np.uint8)
    table = arrow.build_phrase_table(keys, texts, kinds, np.array(hash_texts(keys), np.uint64))
    table["text_hash"] = np.array(hash_texts(texts), np.uint64)
    partition = _ExpandedPartition(
        _concatenate_as([rows for rows, _ in shapes], np.int64),
        _concatenate_as([phrases.hashes for _, phrases in shapes], np.uint64),
        table,
    )
    workspace.save(_EXPANDED_PARTITION, partition, partition_index)
    child_rows, parent_hashes, rules = [], [], []
    for rows, phrases in shapes:
        for edges in phrases.edges:
            child_rows.append(rows[edges.child_indices])
            parent_hashes.append(edges.parent_hashes)
            rules.append(np.full(len(edges.parent_hashes), edges.rule))
    unresolved_edges = _UnresolvedEdges(
        _concatenate_as(child_rows, np.int64),
        _concatenate_as(parent_hashes, np.uint64),
        _concatenate_as(rules, np.uint8),
    )
    workspace.save(_UNRESOLVED_EDGES, unresolved_edges, partition_index)


def _resolve_partition(workspace: BuildWorkspace, partition_index: int) -> int:
    """Save one partition's phrases and edges by phrase number, and return its edge count."""
    numbers_by_row, hash_index = workspace.load(_PHRASE_NUMBERS), workspace.load(_HASH_INDEX)
    partition = workspace.load(_EXPANDED_PARTITION, partition_index)
    order = np.argsort(phrase_numbers := numbers_by_row[partition.global_rows])
    phrases = _NumberedPhrases(phrase_numbers[order], pa.record_batch(partition.table).take(order))
    workspace.save(_NUMBERED_PHRASES, phrases, partition_index)
    child_rows, parent_hashes, rules = workspace.load(_UNRESOLVED_EDGES, partition_index)
    hash_order = np.argsort(parent_hashes)  # searches in order touch far less memory
    parents = hash_index.phrase_numbers[hash_index.hashes.searchsorted(parent_hashes[hash_order])]
    pairs = pack_pairs(parents, numbers_by_row[child_rows[hash_order]])
    pair_order = np.argsort(pairs)
    run_starts = np.flatnonzero(compute_run_start_mask(pairs := pairs[pair_order]))
    if len(run_starts):  # where several rules give the same edge, the first one labels it
        rules = np.minimum.reduceat(rules[hash_order[pair_order]], run_starts)
    workspace.save(_RESOLVED_EDGES, _ResolvedEdges(pairs[run_starts], rules), partition_index)
    return len(run_starts)


def _finish_shard(
    workspace: BuildWorkspace, level_offsets: list[int], group_offsets: list[int], shard_index: int
) -> None:
    """Save one shard's (phrase, caption) pairs, and its rows of the image and caption tables.

    Args:
        workspace: The build's workspace.
        level_offsets: The first global row of each level, and the total.
        group_offsets: The first phrase number of each of `KIND_GROUPS`, and the total.
        shard_index: The shard to finish.
    """
    numbers_by_row = workspace.load(_PHRASE_NUMBERS)
    frontier = workspace.load(FRONTIER, shard_index)
    shard, batch = frontier.shard, workspace.load(IMAGE_BATCH, shard_index)
    pairs_by_level = []
    for size, first_row in enumerate(level_offsets[:-1], 1):
        phrase_rows, captions, _ = workspace.load(POSTINGS.with_phrase_size(size), shard_index)
        phrase_numbers = np.repeat(numbers_by_row[phrase_rows + first_row], captions.sizes)
        caption_numbers = captions.values + shard.first_caption
        pairs_by_level.append(pack_pairs(phrase_numbers, caption_numbers)[phrase_numbers >= 0])
    pairs = np.sort(np.concatenate(pairs_by_level))
    workspace.save(_PHRASE_CAPTION_PAIRS, pairs, shard_index)

    phrase_numbers = (pairs >> 32).astype(np.int32)
    image_indices = shard.caption_images[pairs.astype(np.int32) - shard.first_caption]
    image_indices -= batch.first_image
    phrases_by_group = []
    for start, end in pairwise(phrase_numbers.searchsorted(group_offsets).tolist()):
        image_pairs = sort_unique(pack_pairs(image_indices[start:end], phrase_numbers[start:end]))
        phrases_by_group.append(RaggedArray.from_pairs(image_pairs, len(batch.images)))
    image_table = arrow.build_image_table(batch.images, shard.first_caption, phrases_by_group)
    workspace.save(_IMAGE_TABLE, image_table, shard_index)

    texts = batch.texts
    label_pairs = pack_pairs(shard.unit_captions, numbers_by_row[frontier.primary_labels])
    caption_table = arrow.build_caption_table(
        shard.caption_images,
        texts,
        RaggedArray.from_pairs(sort_unique(label_pairs), len(texts)),
        workspace.load(ENCODED_READINGS, shard_index),
        frontier.size_limits,
    )
    workspace.save(_CAPTION_TABLE, caption_table, shard_index)


def _find_slice(sorted_values: Array, bounds: Array) -> slice:
    """Return the slice of the values from `bounds[0]` up to, but excluding, `bounds[1]`."""
    start, end = sorted_values.searchsorted(bounds).tolist()
    return slice(start, end)


def _gather_phrase_range(
    workspace: BuildWorkspace, shard_count: int, partition_count: int, range_index: int
) -> None:
    """Save the phrase table's rows for one range of numbers, from all shards and partitions."""
    bounds = workspace.load(_RANGE_BOUNDS)[range_index : range_index + 2]
    phrase_count, pair_bounds = int(bounds[1] - bounds[0]), bounds << 32

    shard_pairs = workspace.load_all(_PHRASE_CAPTION_PAIRS, shard_count)
    pairs = np.concatenate([chunk[_find_slice(chunk, pair_bounds)] for chunk in shard_pairs])
    captions = RaggedArray.from_pairs(np.sort(pairs) - pair_bounds[0], phrase_count)
    images = captions.map_values(workspace.load(_CAPTION_IMAGES))

    edge_chunks, rule_chunks = [], []
    for edges in workspace.load_all(_RESOLVED_EDGES, partition_count):
        span = _find_slice(edges.pairs, pair_bounds)
        edge_chunks.append(edges.pairs[span])
        rule_chunks.append(edges.rules[span])
    edge_order = np.argsort(edge_pairs := np.concatenate(edge_chunks))
    children = RaggedArray.from_pairs(edge_pairs[edge_order] - pair_bounds[0], phrase_count)
    rules = np.concatenate(rule_chunks)[edge_order]

    number_chunks, batches = [], []
    for phrases in workspace.load_all(_NUMBERED_PHRASES, partition_count):
        span = _find_slice(phrases.phrase_numbers, bounds)
        number_chunks.append(phrases.phrase_numbers[span])
        batches.append(phrases.batch[span])
    batch = pa.concat_batches(batches).take(np.argsort(np.concatenate(number_chunks)))
    table = dict(zip(batch.schema.names, batch.columns, strict=True))
    table |= arrow.build_postings_table(images, captions, children, rules)
    workspace.save(_PHRASE_TABLE, table, range_index)


class TableAssembler:
    """Turns the grown levels into a store's tables. The results are set by `run_stages`.

    Attributes:
        kind_counts: The number of phrases of each kind.
        edge_count: The number of edges.
        tables: All tables of the store but that of the nouns.
    """

    STAGE_COUNT = 5

    def __init__(
        self,
        workspace: BuildWorkspace,
        run_tasks: Executor,
        shard_count: int,
        image_counts_by_level: list[Array],
    ) -> None:
        self._workspace, self._run_tasks, self._shard_count = workspace, run_tasks, shard_count
        self._image_counts_by_level = image_counts_by_level
        level_sizes = np.array(list(map(len, image_counts_by_level)))
        self._level_offsets: list[int] = compute_offsets(level_sizes).tolist()
        self.kind_counts: dict[str, int] = {}
        self.edge_count = 0
        self.tables: Tables = {}

    def _plan_partitions(self, expander: TemplateExpander) -> int:
        """Save the shape groups in partitions of similar cost, and return the partition count."""
        workspace = self._workspace
        groups = [
            _ShapeGroup(size, rows[start : start + _PARTITION_COST])
            for size, image_counts in enumerate(self._image_counts_by_level, 1)
            for rows in expander.group_by_shape(workspace.load(LEVEL, size), image_counts)
            for start in range(0, len(rows), _PARTITION_COST)
        ]
        costs = np.array([len(group.rows) + _SHAPE_COST for group in groups])
        split_points = find_split_points(costs, _PARTITION_COST).tolist()
        for partition_index, (start, end) in enumerate(pairwise([0, *split_points, len(groups)])):
            workspace.save(_SHAPE_GROUPS, groups[start:end], partition_index)
        workspace.save(_EXPANDER, expander)
        return len(split_points) + 1

    def _number_phrases(self, partition_count: int) -> tuple[list[int], int]:
        """Number the phrases by kind group, descending image count and id.

        Returns:
            The first phrase number of each kind group followed by the total, and the number of
            ranges in which the phrases are gathered.
        """
        workspace = self._workspace
        columns = (
            (rows, hashes, table["kind"], table["id"])
            for rows, hashes, table in workspace.load_all(_EXPANDED_PARTITION, partition_count)
        )
        global_rows, hashes, kinds, ids = map(np.concatenate, zip(*columns, strict=True))
        image_counts = np.concatenate(self._image_counts_by_level)[global_rows]
        order = np.lexsort((ids, -image_counts, _GROUP_BY_KIND[kinds]))
        numbers_by_row = np.full(self._level_offsets[-1], -1, np.int32)
        numbers_by_row[global_rows[order]] = np.arange(len(order))
        workspace.save(_PHRASE_NUMBERS, numbers_by_row)
        hash_order = np.argsort(hashes)
        workspace.save(
            _HASH_INDEX, _HashIndex(hashes[hash_order], numbers_by_row[global_rows[hash_order]])
        )
        split_points = find_split_points(image_counts[order] + _PHRASE_COST, _RANGE_COST)
        workspace.save(_RANGE_BOUNDS, np.concatenate([[0], split_points, [len(order)]]))
        kind_counts = np.bincount(kinds, minlength=len(KINDS)).tolist()
        self.kind_counts = dict(zip(KINDS, kind_counts, strict=False))
        group_sizes = [sum(self.kind_counts[kind] for kind in group) for group in KIND_GROUPS]
        return compute_offsets(np.array(group_sizes)).tolist(), len(split_points) + 1

    def _merge_table(self, artifact: Artifact[Table], file_count: int) -> Table:
        """Concatenate the files of `artifact` on disk, and delete them."""
        workspace = self._workspace
        table = spool_batches(workspace.load_all(artifact, file_count), workspace.directory)
        workspace.delete(artifact)
        return table

    def run_stages(self, expander: TemplateExpander) -> Iterator[None]:
        """Assemble the tables, and yield after each of the `STAGE_COUNT` stages, for progress."""
        workspace, run_tasks = self._workspace, self._run_tasks
        shard_count, level_offsets = self._shard_count, self._level_offsets

        partition_count = self._plan_partitions(expander)
        list(run_tasks(partial(_expand_partition, workspace, level_offsets), partition_count))
        yield

        group_offsets, range_count = self._number_phrases(partition_count)
        self.edge_count = sum(run_tasks(partial(_resolve_partition, workspace), partition_count))
        workspace.delete(_EXPANDED_PARTITION, _UNRESOLVED_EDGES, LEVEL, _SHAPE_GROUPS)
        yield

        finish_shard = partial(_finish_shard, workspace, level_offsets, group_offsets)
        list(run_tasks(finish_shard, shard_count))
        yield

        workspace.delete(FRONTIER, SHARD, IMAGE_BATCH, ENCODED_READINGS)
        workspace.delete(*map(POSTINGS.with_phrase_size, range(1, len(level_offsets))))
        self.tables["images"] = self._merge_table(_IMAGE_TABLE, shard_count)
        self.tables["captions"] = self._merge_table(_CAPTION_TABLE, shard_count)
        workspace.save(_CAPTION_IMAGES, view_column(self.tables["captions"]["image"]))
        gather_range = partial(_gather_phrase_range, workspace, shard_count, partition_count)
        list(run_tasks(gather_range, range_count))
        yield

        workspace.delete(_PHRASE_CAPTION_PAIRS, _RESOLVED_EDGES, _NUMBERED_PHRASES)
        phrases = self.tables["phrases"] = self._merge_table(_PHRASE_TABLE, range_count)
        text_hashes = view_column(phrases.pop("text_hash"))[: group_offsets[-1]]
        self.tables |= arrow.build_search_tables(
            view_column(phrases["id"]), text_hashes, view_column(phrases["count"])
        )
        yield
