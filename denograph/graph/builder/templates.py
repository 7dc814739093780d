"""Computes the texts, keys, kinds and edges of grown phrases, without visiting each in Python.

The rules and the renderer see only a phrase's shape: its tree, word classes and roles. So they run
once for each shape, on a placeholder phrase whose words are column indices, and the result is a
template for all phrases of that shape:

    placeholder   `02 00 03 04`   from (00/V :agent (02/N) :03/P (04/N))
    a parent      `03 04`         so `dog run on beach` has the parent `on beach`

Column 2k holds the label of unit k, and column 2k - 1 its role.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from denograph.graph.builder.growth import MAX_UNITS, Level
from denograph.reducers import labels as lb
from denograph.reducers.phrase import KINDS, Phrase, hash_text, quote_symbol
from denograph.reducers.reduction import RULES, find_parents
from denograph.reducers.rules.hypernyms import HypernymLookup
from denograph.utils.arrays import Array, RaggedArray, compute_run_start_mask

# The kind of a label that is not a node, such as `wear`. It is still indexed, for matching.
_INDEX_ONLY_KIND = len(KINDS)
_HYPERNYM_MARKER = "^"  # after a column index: each direct hypernym of that column's noun
_COLUMN_WEIGHTS = np.array(
    [hash_text(f"column {index}") | 1 for index in range(2 * MAX_UNITS)], np.uint64
)
_COLUMN_WEIGHT_LIST = _COLUMN_WEIGHTS.tolist()


class TemplateEdges(NamedTuple):
    """The edges that one reduction of a placeholder gives.

    Attributes:
        child_indices: Per edge: the child's index among the expanded phrases.
        parent_hashes: Per edge: the parent's structure hash.
        rule: The reduction's index in `RULES`.
    """

    child_indices: Array
    parent_hashes: Array
    rule: int


class ExpandedPhrases(NamedTuple):
    """Phrases of one shape.

    Attributes:
        kind: Their index in `KINDS`, or `len(KINDS)` if they are not nodes.
        keys: Per phrase: its key.
        texts: Per phrase: its text.
        hashes: Per phrase: a 64-bit structure hash, which identifies it until it is numbered.
        edges: Their edges to their parents.
    """

    kind: int
    keys: list[str]
    texts: list[str]
    hashes: Array
    edges: list[TemplateEdges]


def is_noun_symbol(symbol: str) -> bool:
    """Return whether `symbol`, which is a label or a role, is the label of a noun."""
    return lb.is_noun(symbol) and not lb.is_role(symbol)


def _fill_template(template: str, words: Array) -> Iterator[str]:
    """Return `template` for each row of `words`, with its column indices replaced by words."""
    return map(re.sub(r"\d\d", r"{\g<0>}", template).format, *words.T.tolist(), strict=True)


class TemplateExpander:
    """Groups the phrases of a level by shape, and expands the template of each shape."""

    def __init__(self, symbols: list[str], get_hypernyms: HypernymLookup) -> None:
        self._symbols = symbols
        self._symbol_hashes = np.array([hash_text(symbol) for symbol in symbols], np.uint64)
        words = [lb.get_word(symbol) for symbol in symbols]
        self._words = np.array(words, object)
        self._quoted_words = np.array([quote_symbol(word) for word in words], object)
        # The last character encodes both the word class and the factuality.
        self._class_codes = np.array([ord(symbol[-1]) for symbol in symbols], np.uint64)
        self._is_preposition = np.array([lb.is_preposition(symbol) for symbol in symbols])
        symbol_ids = {symbol: index for index, symbol in enumerate(symbols)}
        self._hypernym_ids = RaggedArray.from_rows(
            [
                [symbol_ids[lb.replace_word(symbol, noun)] for noun in get_hypernyms(word)]
                if is_noun_symbol(symbol)
                else []
                for symbol, word in zip(symbols, words, strict=True)
            ]
        )

    def group_by_shape(self, level: Level, image_counts: Array) -> list[Array]:
        """Return the rows of `level` for each shape, without those whose image count is 0."""
        roles = np.where(self._is_preposition[level.roles], -1, level.roles).astype(np.uint64)
        features = roles << 16 | level.heads.astype(np.uint64) << 8
        features |= self._class_codes[level.labels]
        shape_hashes = features @ _COLUMN_WEIGHTS[: features.shape[1]]
        rows = np.flatnonzero(image_counts)
        rows = rows[np.argsort(shape_hashes[rows], kind="stable")]
        return np.split(rows, np.flatnonzero(compute_run_start_mask(shape_hashes[rows])))[1:]

    def _make_placeholder(self, level: Level, row: int) -> Phrase:
        """Return the phrase in `row`, with column indices as its words and prepositions."""
        labels = [self._symbols[symbol_id] for symbol_id in level.labels[row].tolist()]
        roles = [self._symbols[symbol_id] for symbol_id in level.roles[row].tolist()]
        links = [
            (head, f"{2 * unit - 1:02}/P" if lb.is_preposition(roles[unit]) else roles[unit], unit)
            for unit, head in enumerate(level.heads[row].tolist())
        ]
        return Phrase(
            tuple(lb.replace_word(label, f"{2 * unit:02}") for unit, label in enumerate(labels)),
            tuple(sorted(links[1:], key=lambda link: link[0])),
        )

    def _hash_instances(self, template: Phrase, symbol_ids: Array) -> tuple[Array, Array]:
        """Hash the phrase that `template` gives for each row of `symbol_ids`.

        Returns:
            The structure hashes, and the row of each. If the template has a hypernym marker, a row
            occurs once for each hypernym.
        """
        weights, constant_term, hypernym_columns = [0] * symbol_ids.shape[1], 0, None
        slots = [(2 * unit, label) for unit, label in enumerate(template.labels)]
        slots += [(2 * unit - 1, role) for _, role, unit in template.links]
        for target_column, symbol in slots:
            if symbol[2:3] == _HYPERNYM_MARKER:
                hypernym_columns = int(symbol[:2]), target_column
            elif symbol[0].isdigit():
                weights[int(symbol[:2])] = _COLUMN_WEIGHT_LIST[target_column]
            else:
                constant_term += hash_text(symbol) * _COLUMN_WEIGHT_LIST[target_column]
        constant_term += hash_text(str([(head, unit) for head, _, unit in template.links]))
        hashes = self._symbol_hashes[symbol_ids] @ np.array(weights, np.uint64)
        hashes += np.uint64(constant_term % 2**64)
        if hypernym_columns is None:
            return hashes, np.arange(len(symbol_ids))
        source_column, target_column = hypernym_columns
        hypernym_ids = self._hypernym_ids.take(symbol_ids[:, source_column])
        rows = hypernym_ids.row_indices
        hypernym_terms = self._symbol_hashes[hypernym_ids.values] * _COLUMN_WEIGHTS[target_column]
        return hashes[rows] + hypernym_terms, rows

    def expand_shape(self, level: Level, rows: Array) -> ExpandedPhrases | None:
        """Expand `rows`, which share a shape. Return None for non-nodes of several units."""
        placeholder = self._make_placeholder(level, rows[0])
        if not (is_node := placeholder.is_node) and placeholder.links:
            return None
        interleaved = np.stack([level.roles[rows], level.labels[rows]], -1).reshape(len(rows), -1)
        symbol_ids = interleaved[:, 1:]  # the root has no role
        edges = []
        if is_node:
            for reduction in find_parents(placeholder, lambda word: [word + _HYPERNYM_MARKER]):
                parent_hashes, children = self._hash_instances(reduction.phrase, symbol_ids)
                edges.append(TemplateEdges(children, parent_hashes, RULES.index(reduction.rule)))
        return ExpandedPhrases(
            kind=KINDS.index(placeholder.kind) if is_node else _INDEX_ONLY_KIND,
            keys=list(_fill_template(placeholder.key, self._quoted_words[symbol_ids])),
            texts=list(_fill_template(placeholder.text, self._words[symbol_ids])),
            hashes=self._hash_instances(placeholder, symbol_ids)[0],
            edges=edges,
        )
