"""Enumerates the stored phrases level by level. Level n holds the phrases of n units.

    shards propose candidates  ->  a task prunes each key range  ->  shards extend the survivors

Pruning inside a shard would lose most phrases, so the shards synchronize at every level.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from denograph.graph.builder.executors import Executor
from denograph.graph.builder.growth import (
    CandidateBounds,
    Extensions,
    Level,
    ShardFrontier,
    ShardPostings,
    StepTable,
    compute_step_pairs,
)
from denograph.graph.builder.shards import SHARD
from denograph.graph.builder.workspace import Artifact, BuildWorkspace
from denograph.utils.arrays import Array, RaggedArray, compute_offsets, sort_unique

_KEY_SAMPLING_INTERVAL = 256
_CANDIDATES_PER_PARTITION = 400_000


class _PrunedPartition(NamedTuple):
    """The result of pruning one partition, which is a range of candidate keys.

    Attributes:
        keys: The surviving keys, sorted.
        indices_by_shard: Per shard: each of its candidates' index in `keys`, or -1.
    """

    keys: Array
    indices_by_shard: RaggedArray


_STEP_TABLE = Artifact[StepTable]("step-table")
# One file per phrase size.
LEVEL = Artifact[Level]("level")
# The first key, or first row, of each partition, followed by the exclusive upper bound.
_PARTITION_BOUNDS = Artifact[Array]("partition-bounds")
_PARTITION_OFFSETS = Artifact[Array]("partition-offsets")
# One file per shard.
FRONTIER = Artifact[ShardFrontier]("frontier")
_SYMBOL_IDS = Artifact[Array]("symbol-ids")
# One series per phrase size, with one file per shard or partition.
POSTINGS = Artifact[ShardPostings]("postings")
_CANDIDATES = Artifact[CandidateBounds]("candidates")
_EXTENSIONS = Artifact[Extensions]("extensions")
_PRUNED_PARTITION = Artifact[_PrunedPartition]("pruned-partition")


def build_symbol_table(workspace: BuildWorkspace, shard_count: int) -> list[str]:
    """Return the corpus's sorted labels and roles. Save the step table and the shards' ids."""
    shards = workspace.load_all(SHARD, shard_count)
    symbols = sorted({symbol for shard in shards for symbol in shard.symbols})
    ids_by_symbol = {symbol: index for index, symbol in enumerate(symbols)}
    step_pairs: set[int] = set()
    for shard_index, shard in enumerate(workspace.load_all(SHARD, shard_count)):
        symbol_ids = np.array([ids_by_symbol[symbol] for symbol in shard.symbols], np.int32)
        workspace.save(_SYMBOL_IDS, symbol_ids, shard_index)
        step_pairs.update(sort_unique(compute_step_pairs(shard, symbol_ids).values).tolist())
    workspace.save(_STEP_TABLE, StepTable(symbols, np.array(sorted(step_pairs), np.int64)))
    return symbols


def _load_candidate_rows(workspace: BuildWorkspace, phrase_size: int, shard_index: int) -> Array:
    """Return for each of a shard's candidates its row in level `phrase_size`, or -1."""
    first_rows = workspace.load(_PARTITION_OFFSETS, phrase_size)[:-1].tolist()
    partitions = workspace.load_all(
        _PRUNED_PARTITION.with_phrase_size(phrase_size), len(first_rows)
    )
    chunks = []
    for partition, first_row in zip(partitions, first_rows, strict=True):
        indices = partition.indices_by_shard.get_row(shard_index)
        chunks.append(np.where(indices < 0, -1, indices + first_row))
    return np.concatenate(chunks)


def _build_shard_level(
    workspace: BuildWorkspace, phrase_size: int, is_last_level: bool, shard_index: int
) -> Array:
    """Save a shard's postings for one level and its candidates for the next.

    Returns:
        Every `_KEY_SAMPLING_INTERVAL`th candidate key.
    """
    steps = workspace.load(_STEP_TABLE)
    if phrase_size == 1:
        shard = workspace.load(SHARD, shard_index)
        frontier = ShardFrontier(shard, workspace.load(_SYMBOL_IDS, shard_index), steps)
        workspace.save(FRONTIER, frontier, shard_index)
        occurrences = frontier.label_occurrences
    else:
        frontier = workspace.load(FRONTIER, shard_index)
        occurrences = workspace.load(
            _EXTENSIONS.with_phrase_size(phrase_size), shard_index
        ).build_occurrences(_load_candidate_rows(workspace, phrase_size, shard_index))
    workspace.save(
        POSTINGS.with_phrase_size(phrase_size), frontier.build_postings(occurrences), shard_index
    )
    if is_last_level:
        return np.empty(0, np.int64)
    level = workspace.load(LEVEL, phrase_size)
    candidates, extensions = frontier.propose_candidates(occurrences, level, steps)
    workspace.save(_CANDIDATES.with_phrase_size(phrase_size + 1), candidates, shard_index)
    workspace.save(_EXTENSIONS.with_phrase_size(phrase_size + 1), extensions, shard_index)
    return candidates.keys[::_KEY_SAMPLING_INTERVAL].copy()


def _prune_partition(
    workspace: BuildWorkspace, phrase_size: int, shard_count: int, partition_index: int
) -> int:
    """Merge one key range of all shards' candidates, save the storable ones, and count them."""
    key_bounds = workspace.load(_PARTITION_BOUNDS, phrase_size)[
        partition_index : partition_index + 2
    ]
    chunks = []
    for candidates in workspace.load_all(_CANDIDATES.with_phrase_size(phrase_size), shard_count):
        start, end = candidates.keys.searchsorted(key_bounds).tolist()
        chunks.append(CandidateBounds(*(column[..., start:end] for column in candidates)))
    columns = (np.concatenate(column, -1) for column in zip(*chunks, strict=True))
    merged, merged_indices = CandidateBounds(*columns).merge_duplicates()
    is_storable = merged.compute_storable_mask(phrase_size)
    survivor_indices = np.where(is_storable, np.cumsum(is_storable, dtype=np.int32) - 1, -1)
    shard_offsets = compute_offsets(np.array([len(chunk.keys) for chunk in chunks]))
    indices_by_shard = RaggedArray(shard_offsets, survivor_indices[merged_indices])
    partition = _PrunedPartition(merged.keys[is_storable], indices_by_shard)
    workspace.save(_PRUNED_PARTITION.with_phrase_size(phrase_size), partition, partition_index)
    return len(partition.keys)


def _prune_candidates(
    workspace: BuildWorkspace, run_tasks: Executor, phrase_size: int, key_samples: list[Array]
) -> Array:
    """Return the sorted keys of the storable candidates, given a sample of each shard's keys."""
    sample = np.sort(np.concatenate(key_samples))
    interval = _CANDIDATES_PER_PARTITION // _KEY_SAMPLING_INTERVAL
    inner_bounds = sort_unique(sample[interval::interval])
    key_bounds = np.concatenate([[0], inner_bounds, [np.iinfo(np.int64).max]])
    workspace.save(_PARTITION_BOUNDS, key_bounds, phrase_size)
    partition_count = len(key_bounds) - 1
    task = partial(_prune_partition, workspace, phrase_size, len(key_samples))
    survivor_counts = list(run_tasks(task, partition_count))
    workspace.save(_PARTITION_OFFSETS, compute_offsets(np.array(survivor_counts)), phrase_size)
    workspace.delete(_CANDIDATES.with_phrase_size(phrase_size))
    partitions = workspace.load_all(
        _PRUNED_PARTITION.with_phrase_size(phrase_size), partition_count
    )
    return np.concatenate([partition.keys for partition in partitions])


def build_levels(
    workspace: BuildWorkspace, run_tasks: Executor, shard_count: int, max_units: int
) -> Iterator[Array]:
    """Save the `LEVEL` and `POSTINGS` of each size, and yield the image count of each phrase."""
    level = Level.from_symbols(steps := workspace.load(_STEP_TABLE))
    for phrase_size in range(1, max_units + 1):
        workspace.save(LEVEL, level, phrase_size)
        task = partial(_build_shard_level, workspace, phrase_size, phrase_size == max_units)
        key_samples = list(run_tasks(task, shard_count))
        workspace.delete(
            _EXTENSIONS.with_phrase_size(phrase_size),
            _PRUNED_PARTITION.with_phrase_size(phrase_size),
        )
        image_counts = np.zeros(len(level.labels), np.int32)
        for postings in workspace.load_all(POSTINGS.with_phrase_size(phrase_size), shard_count):
            image_counts[postings.phrase_rows] += postings.image_counts
        yield image_counts
        if phrase_size < max_units:
            level = level.build_next_level(
                _prune_candidates(workspace, run_tasks, phrase_size + 1, key_samples), steps
            )
