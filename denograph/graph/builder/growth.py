"""Grows phrases top-down, one level at a time, as joins over integer columns.

A phrase of k + 1 units is a phrase of k units plus one step: a role and a label, attached to one of
its units. Units are added in preorder, so each phrase has exactly one derivation:

    run  ->  run :agent dog  ->  run :agent (dog :mod black)  ->  ... :on beach

A candidate for the next level is one 64-bit key:

    | row of the phrase in its level | position of the head unit (3 bits) | step (28 bits) |

Labels and roles are symbol ids, which index the sorted symbols of the whole corpus. Nothing here
depends on English.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from denograph.graph.builder.nomination import compute_size_limits
from denograph.graph.builder.shards import Shard
from denograph.reducers import labels as lb
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    compute_run_start_mask,
    concatenate_ranges,
    pack_pairs,
    sort_unique,
)

MAX_UNITS = 8
_INT32_MAX = np.iinfo(np.int32).max
_CLOSED = _INT32_MAX  # the `min_steps` of a unit to which nothing can be attached
_STEP_BITS = 28
_POSITION_BITS = 3


class StepTable:
    """Every (role, label) pair of the corpus, numbered in canonical order.

    Attributes:
        can_be_root: Per symbol: whether it is a label that can be the root of a phrase.
        is_literal: Per symbol: whether it is a literal label, which no stored phrase has.
        is_exact: Per symbol: whether it is a role that rules out its head's hypernyms.
        is_preposition: Per symbol: whether it is a preposition.
        lifts_prepositions: Per symbol: whether it is a role whose dependent has its prepositions
            attached to the head.
        roles: Per step: its role.
        labels: Per step: its label.
        next_steps: Per step: the first step that can follow it on the same head.
    """

    def __init__(self, symbols: list[str], pairs: Array) -> None:
        """Number the steps, given as sorted, distinct, packed (role, label) `pairs`."""

        def compute_symbol_mask(predicate: Callable[[str], bool]) -> NDArray[np.bool_]:
            return np.array([predicate(symbol) for symbol in symbols], bool)

        self.can_be_root = compute_symbol_mask(
            lambda label: lb.has_factual_class(label, lb.ROOT_CLASSES)
        )
        self.is_literal = compute_symbol_mask(lambda label: lb.has_factual_class(label, lb.LITERAL))
        self.is_exact = compute_symbol_mask(lb.EXACT_ROLES.__contains__)
        self.is_preposition = compute_symbol_mask(lb.is_preposition)
        self.lifts_prepositions = compute_symbol_mask(lb.PREPOSITION_LIFTING_ROLES.__contains__)
        sort_keys = [
            lb.get_link_sort_key(symbols[pair >> 32], symbols[pair & 0xFFFFFFFF])
            for pair in pairs.tolist()
        ]
        order = np.array(sorted(range(len(pairs)), key=sort_keys.__getitem__), np.int64)
        self._pairs, self._steps_by_pair = pairs, np.argsort(order)
        self.roles = (pairs[order] >> 32).astype(np.int32)
        self.labels = pairs[order].astype(np.int32)
        starts_role = compute_run_start_mask(self.roles)
        role_ends = np.append(np.flatnonzero(starts_role)[1:], len(order))
        next_role_steps = role_ends[np.cumsum(starts_role) - 1]
        is_repeatable = compute_symbol_mask(lb.REPEATABLE_ROLES.__contains__)[self.roles]
        self.next_steps = np.where(is_repeatable, np.arange(1, len(order) + 1), next_role_steps)

    def find_steps(self, pairs: Array) -> Array:
        """Return the step number of each packed (role, label) pair."""
        return self._steps_by_pair[np.searchsorted(self._pairs, pairs)]


@dataclass
class Level:
    """The phrases of one size. Each array has a row per phrase and a column per unit.

    Attributes:
        labels: The unit's label.
        roles: The role that attaches the unit to its head. Unused for the root.
        heads: The position of the unit's head in the phrase.
        min_steps: The first step that can still be attached to the unit, or `_CLOSED`.
    """

    labels: Array
    roles: Array
    heads: Array
    min_steps: Array

    @staticmethod
    def from_symbols(steps: StepTable) -> Level:
        """Return the level of one-unit phrases, whose rows are the symbol ids."""
        symbol_count = len(steps.can_be_root)
        return Level(
            labels=np.arange(symbol_count, dtype=np.int32)[:, None],
            roles=np.zeros((symbol_count, 1), np.int32),
            heads=np.zeros((symbol_count, 1), np.int8),
            min_steps=np.where(steps.can_be_root, 0, _CLOSED).astype(np.int32)[:, None],
        )

    def build_next_level(self, candidate_keys: Array, steps: StepTable) -> Level:
        """Return the level that has a row for each of `candidate_keys`."""
        added_steps = candidate_keys & (1 << _STEP_BITS) - 1
        head_positions = candidate_keys >> _STEP_BITS & (1 << _POSITION_BITS) - 1
        phrase_rows = candidate_keys >> _STEP_BITS + _POSITION_BITS

        def append_column(matrix: Array, column: Array) -> Array:
            return np.column_stack([matrix[phrase_rows], column.astype(matrix.dtype)])

        min_steps = append_column(self.min_steps, np.zeros(len(candidate_keys)))
        # In preorder, the units after the new unit's head are complete.
        min_steps[:, :-1][np.arange(self.min_steps.shape[1]) > head_positions[:, None]] = _CLOSED
        min_steps[np.arange(len(candidate_keys)), head_positions] = steps.next_steps[added_steps]
        return Level(
            labels=append_column(self.labels, steps.labels[added_steps]),
            roles=append_column(self.roles, steps.roles[added_steps]),
            heads=append_column(self.heads, head_positions),
            min_steps=min_steps,
        )


class CandidateBounds(NamedTuple):
    """Candidate phrases, with bounds over the captions in which each occurs.

    Attributes:
        keys: The candidate keys.
        minima: A column per candidate, with the minimum image number, reading hash and size limit.
        maxima: The maxima, likewise.
    """

    keys: Array
    minima: Array
    maxima: Array

    def merge_duplicates(self) -> tuple[CandidateBounds, Array]:
        """Return the bounds of the sorted distinct keys, and each key's index among those."""
        order = np.argsort(self.keys)
        keys = self.keys[order]
        is_first = compute_run_start_mask(keys)
        merged_indices = np.empty(len(order), np.int32)
        merged_indices[order] = np.cumsum(is_first, dtype=np.int32) - 1
        keys = keys[is_first]
        minima = np.full((len(self.minima), len(keys)), _INT32_MAX, np.int32)
        maxima = np.full_like(minima, -1)
        for row in range(len(minima)):
            np.minimum.at(minima[row], merged_indices, self.minima[row])
            np.maximum.at(maxima[row], merged_indices, self.maxima[row])
        return CandidateBounds(keys, minima, maxima), merged_indices

    def compute_storable_mask(self, phrase_size: int) -> Array:
        """Return a mask of the candidates with two images, two readings and a nomination."""
        has_support = (self.minima[:2] != self.maxima[:2]).all(axis=0)
        is_storable: Array = has_support & (self.maxima[2] >= phrase_size)
        return is_storable


class Occurrences(NamedTuple):
    """The matches of a level's phrases in one shard.

    Attributes:
        phrase_rows: Per occurrence: the phrase's row in its level.
        units: A row per occurrence, with the shard's unit at each position of the phrase.
    """

    phrase_rows: Array
    units: Array


class Extensions(NamedTuple):
    """The ways in which the occurrences in one shard can gain a unit.

    Attributes:
        units: The `Occurrences.units` that are extended.
        occurrence_rows: Per extension: its row in `units`.
        added_units: Per extension: the unit that it adds.
        candidate_indices: Per extension: its candidate, in the shard's `CandidateBounds`.
    """

    units: Array
    occurrence_rows: Array
    added_units: Array
    candidate_indices: Array

    def build_occurrences(self, candidate_rows: Array) -> Occurrences:
        """Return the next level's occurrences, given each candidate's row there, or -1."""
        phrase_rows = candidate_rows[self.candidate_indices]
        kept = np.flatnonzero(phrase_rows >= 0)
        units = np.column_stack([self.units[self.occurrence_rows[kept]], self.added_units[kept]])
        return Occurrences(phrase_rows[kept], units)


class ShardPostings(NamedTuple):
    """The phrases of one level that occur in one shard.

    Attributes:
        phrase_rows: Their rows in the level, ascending.
        captions: Per phrase: the indices of its captions in the shard.
        image_counts: Per phrase: the number of its images in the shard.
    """

    phrase_rows: Array
    captions: RaggedArray
    image_counts: Array


def compute_step_pairs(shard: Shard, symbol_ids: Array) -> RaggedArray:
    """Return for each link its role, packed with each label of its dependent.

    Args:
        shard: The shard whose links are read.
        symbol_ids: The symbol id of each of the shard's symbols.
    """
    labels = RaggedArray(shard.label_offsets, symbol_ids[shard.labels]).take(shard.link_dependents)
    roles = symbol_ids[shard.link_roles][labels.row_indices]
    return RaggedArray(labels.offsets, pack_pairs(roles, labels.values))


class ShardFrontier:
    """One shard's links, indexed as the steps by which its occurrences can be extended.

    An arc is a link with one label of its dependent. Arcs are sorted by head unit and step.

    Attributes:
        shard: The shard.
        label_occurrences: The occurrences of the one-unit phrases.
        primary_labels: Per unit: its first label, which is its own word rather than a hypernym.
        size_limits: Per caption: the maximum size of the phrases that it nominates.
    """

    def __init__(self, shard: Shard, symbol_ids: Array, steps: StepTable) -> None:
        self.shard = shard
        labels = RaggedArray(shard.label_offsets, symbol_ids[shard.labels])
        self.label_occurrences = Occurrences(labels.values, labels.row_indices[:, None])
        self.primary_labels = labels.values[labels.offsets[:-1]]
        self.size_limits = compute_size_limits(shard)
        reading_hashes = (shard.reading_hashes >> np.uint64(33)).astype(np.int32)
        # The rows of `CandidateBounds`, with a column per unit.
        caption_statistics = np.stack([shard.caption_images, reading_hashes, self.size_limits])
        self._unit_statistics = caption_statistics[:, shard.unit_captions]
        pairs = compute_step_pairs(shard, symbol_ids)
        arc_links, arc_steps = pairs.row_indices, steps.find_steps(pairs.values)
        arc_keys = pack_pairs(shard.link_heads[arc_links], arc_steps)
        order = np.argsort(arc_keys)
        order = order[~steps.is_literal[steps.labels[arc_steps[order]]]]
        self._arc_keys = arc_keys[order]
        self._arc_links, self._arc_steps = arc_links[order], arc_steps[order]
        unit_count = len(self.primary_labels)
        self._unit_arc_ends = RaggedArray.from_pairs(self._arc_keys, unit_count).offsets[1:]

    def _find_extensions(
        self, occurrences: Occurrences, level: Level, steps: StepTable, position: int
    ) -> tuple[Array, Array]:
        """Return the occurrence row and the arc of each extension of the unit at `position`."""
        min_steps = level.min_steps[occurrences.phrase_rows, position]
        rows = np.flatnonzero(min_steps != _CLOSED)
        heads = occurrences.units[rows, position]
        first_arcs = np.searchsorted(self._arc_keys, pack_pairs(heads, min_steps[rows]))
        arc_counts = self._unit_arc_ends[heads] - first_arcs
        rows, arcs = np.repeat(rows, arc_counts), concatenate_ranges(first_arcs, arc_counts)
        phrase_rows, units = occurrences.phrase_rows[rows], occurrences.units[rows]
        links, roles = self._arc_links[arcs], steps.roles[self._arc_steps[arcs]]
        dependents = self.shard.link_dependents[links]
        required_units = self.shard.link_required_units[links]
        is_primary = self.primary_labels[units[:, position]] == level.labels[phrase_rows, position]
        is_allowed, has_required_unit = is_primary | ~steps.is_exact[roles], required_units < 0
        for other_position in range(units.shape[1]):
            is_allowed &= units[:, other_position] != dependents
            if other_position > position:
                has_required_unit |= (
                    (units[:, other_position] == required_units)
                    & (level.heads[phrase_rows, other_position] == position)
                    & steps.lifts_prepositions[level.roles[phrase_rows, other_position]]
                )
        if position:
            lifts_prepositions = steps.lifts_prepositions[level.roles[phrase_rows, position]]
            is_allowed &= ~self.shard.link_is_root_only[links]
            is_allowed &= ~(steps.is_preposition[roles] & lifts_prepositions)
        is_allowed &= has_required_unit
        return rows[is_allowed], arcs[is_allowed]

    def propose_candidates(
        self, occurrences: Occurrences, level: Level, steps: StepTable
    ) -> tuple[CandidateBounds, Extensions]:
        """Return the shard's distinct candidates for the next level, and their extensions."""
        by_position = [
            self._find_extensions(occurrences, level, steps, position)
            for position in range(occurrences.units.shape[1])
        ]
        positions = np.repeat(np.arange(len(by_position)), [len(rows) for rows, _ in by_position])
        rows, arcs = (np.concatenate(column) for column in zip(*by_position, strict=True))
        phrase_rows = occurrences.phrase_rows[rows].astype(np.int64)
        keys = (phrase_rows << _POSITION_BITS | positions) << _STEP_BITS | self._arc_steps[arcs]
        statistics = self._unit_statistics[:, occurrences.units[rows, 0]]
        candidates, indices = CandidateBounds(keys, statistics, statistics).merge_duplicates()
        added_units = self.shard.link_dependents[self._arc_links[arcs]].astype(np.int32)
        extensions = Extensions(occurrences.units, rows.astype(np.int32), added_units, indices)
        return candidates, extensions

    def build_postings(self, occurrences: Occurrences) -> ShardPostings:
        """Return the distinct phrases of `occurrences`, with their captions."""
        caption_indices = self.shard.unit_captions[occurrences.units[:, 0]]
        pairs = sort_unique(pack_pairs(occurrences.phrase_rows, caption_indices))
        starts = np.flatnonzero(compute_run_start_mask(phrase_rows := pairs >> 32))
        captions = RaggedArray(np.append(starts, len(pairs)), pairs.astype(np.int32))
        image_counts = captions.map_values(self.shard.caption_images).sizes
        return ShardPostings(phrase_rows[starts], captions, image_counts)
