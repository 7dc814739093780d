"""Reads a user's lexicon: a table of words, with their hypernyms and synonyms."""

import re
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import NamedTuple

from denograph.corpus.delimited import TableHeader, find_header, read_table_rows, trim_cells
from denograph.corpus.files import read_text
from denograph.corpus.records import normalize_column_name
from denograph.errors import CorpusError
from denograph.reducers.lexicon import (
    ENTITY_TYPES,
    USER_WORD_PATTERN,
    Lexicon,
    LexiconEntries,
    LexiconEntry,
    get_lexicon,
)
from denograph.reducers.morphology import get_morphology
from denograph.reducers.text import normalize_text

MAX_ROWS, MAX_HYPERNYMS = 50_000, 20
_COLUMN_PATTERNS = "(word|noun|term|compound)s?", "(hypernym|parent)s?|isa", "synonyms?"
_NEGATION_PREFIX = "not "
# The rules refer to these by name, so each is the canonical form of its synonyms.
_RESERVED_WORDS = {*ENTITY_TYPES, "group", "toy", "beverage"}


class _LexiconRow(NamedTuple):
    line_number: int
    word: str
    hypernyms: list[str]
    synonyms: list[str]
    removed_hypernyms: list[str]


class _ColumnIndices(NamedTuple):
    """The columns of each field. Hypernyms and synonyms may have several numbered columns."""

    word: list[int]
    hypernyms: list[int]
    synonyms: list[int]

    @staticmethod
    def from_names(column_names: list[str]) -> _ColumnIndices:
        stems = [normalize_column_name(name).rstrip("0123456789") for name in column_names]
        word, hypernyms, synonyms = (
            [index for index, stem in enumerate(stems) if re.fullmatch(pattern, stem)]
            for pattern in _COLUMN_PATTERNS
        )
        return _ColumnIndices(word, hypernyms, synonyms)


def _canonicalize_word(text: str) -> str:
    """Return the form that the reader gives a word: "sofas" becomes `couch`."""
    if not USER_WORD_PATTERN.fullmatch(text):
        raise ValueError(
            f"{text!r:.60} is not a word, or up to six words joined by spaces or hyphens"
        )
    modifiers, head = re.split(r"(?=(?<![^ -])[^ -]+$)", text)
    tag = "NNS" if re.search("[^aiosu]s$", head) else "NN"
    lemma = modifiers + get_morphology().lemmatize(head, tag)
    lexicon = get_lexicon()
    compound_form = lexicon.canonical_forms.get(lemma.replace("-", " "))
    return compound_form or lexicon.get_canonical_form(text, lemma)


def _normalize_item(text: str) -> str:
    """Return a list item without its article, or "" for a null marker such as "n/a"."""
    return re.sub(r"^(an? |(none|null|n/?a|[-:]+)$)", "", normalize_text(text))


def _read_items(cells: list[str], column_indices: list[int]) -> list[str]:
    """Return the normalized items that are listed in the cells at `column_indices`."""
    text = ",".join(cells[index] for index in column_indices if index < len(cells))
    items = re.split("[,;|\n]", text.replace("\u2019", "'"))
    return list(filter(None, map(_normalize_item, items)))


def _validate_removed_hypernyms(row: _LexiconRow) -> None:
    """Raise `ValueError` unless each is a direct hypernym of some built-in sense of the word."""
    lexicon = get_lexicon()
    built_in = lexicon.get_hypernyms(row.word) + [
        hypernym for hypernyms, _ in lexicon.senses.get(row.word, ()) for hypernym in hypernyms
    ]
    if invalid := [word for word in row.removed_hypernyms if word not in built_in]:
        raise ValueError(
            f"{invalid[0]} is not a direct hypernym of {row.word}, which has "
            f"{', '.join(built_in) or 'none'}"
        )


def _parse_row(line_number: int, cells: list[str], column_names: list[str]) -> _LexiconRow:
    """Return a row with canonical words, or raise `ValueError` if it is malformed."""
    if len(cells) > len(column_names):
        raise ValueError(
            f"{len(cells)} fields, but {len(column_names)} columns; quote a list of words"
        )
    words, hypernyms, synonyms = (
        _read_items(cells, indices) for indices in _ColumnIndices.from_names(column_names)
    )
    if negated := [item for item in synonyms if item.startswith(_NEGATION_PREFIX)]:
        raise ValueError(f"{negated[0]!r:.60} is among the synonyms; quote a list of words")
    if len(words) != 1:
        raise ValueError(f"expected one word in the row, but found {len(words)}")
    added = [item for item in hypernyms if not item.startswith(_NEGATION_PREFIX)]
    removed = [item.removeprefix(_NEGATION_PREFIX) for item in hypernyms if item not in added]
    row = _LexiconRow(
        line_number,
        _canonicalize_word(words[0]),
        *(list(map(_canonicalize_word, items)) for items in (added, synonyms, removed)),
    )
    _validate_removed_hypernyms(row)
    return row


def _is_lexicon_header(column_names: list[str]) -> bool:
    columns = _ColumnIndices.from_names(column_names)
    return bool(columns.word and (columns.hypernyms or columns.synonyms))


def _require_header(path: Path, lines: list[str]) -> TableHeader:
    """Return the header, or raise if it is missing, ambiguous, or has a misspelled column."""
    header = find_header(lines, _is_lexicon_header)
    if not header or len((columns := _ColumnIndices.from_names(header.column_names)).word) > 1:
        first_line_number = next(number for number, line in enumerate(lines, 1) if line.strip())
        cause = "expected a header with one column 'word', and 'hypernyms', 'synonyms' or both"
        raise CorpusError(path, cause, header.line_number if header else first_line_number)
    for indices, prefix in (columns.hypernyms, "hyp"), (columns.synonyms, "syn"):
        similar_names = [
            name for name in header.column_names if normalize_column_name(name).startswith(prefix)
        ]
        if similar_names and not indices:
            cause = f"the column {similar_names[0]!r:.60} is neither 'hypernyms' nor 'synonyms'"
            raise CorpusError(path, cause, header.line_number)
    return header


def _read_rows(path: Path) -> Iterator[_LexiconRow]:
    """Yield the rows of the file, but for repeated headers and Markdown separators."""
    lines = read_text(path).split("\n")
    if len(lines) > MAX_ROWS + 1:
        raise CorpusError(path, f"{len(lines):,} lines; the limit is {MAX_ROWS:,}")
    header = _require_header(path, lines)
    for line_number, cells in read_table_rows(lines, header.line_number, header.delimiter, path):
        try:
            if trim_cells(cells) != header.column_names and "".join(cells).strip("-: "):
                yield _parse_row(line_number, trim_cells(cells), header.column_names)
        except ValueError as error:
            raise CorpusError(path, str(error), line_number) from None


def _compute_canonical_forms(path: Path, rows: list[_LexiconRow]) -> dict[str, str]:
    """Map each word with synonyms, taken transitively, to the first word of its group."""
    groups: dict[str, list[str]] = {}
    for row in (row for row in rows if row.synonyms):
        subgroups = (groups.get(word, [word]) for word in (row.word, *row.synonyms))
        group = list(dict.fromkeys(word for subgroup in subgroups for word in subgroup))
        group.sort(key=lambda word: word not in _RESERVED_WORDS)
        if _RESERVED_WORDS.intersection(group[1:]):
            cause = f"{group[0]} and {group[1]} cannot be synonyms"
            raise CorpusError(path, cause, row.line_number)
        groups |= dict.fromkeys(group, group)
    return {word: group[0] for word, group in groups.items()}


def _validate_hierarchy(path: Path, entries: LexiconEntries, line_numbers: dict[str, int]) -> None:
    """Raise if the hypernyms, with the built-in ones, form a cycle or exceed `MAX_HYPERNYMS`."""
    lexicon, queue = Lexicon(entries), list(line_numbers)
    hypernyms: dict[str, list[str]] = {}
    for noun in queue:
        if noun not in hypernyms:
            queue += hypernyms.setdefault(noun, lexicon.get_hypernyms(noun))
    try:
        sorted_nouns = list(TopologicalSorter(hypernyms).static_order())
    except CycleError as error:
        cycle = error.args[1][::-1]
        cycle_text = " → ".join(cycle if len(cycle) < 10 else [*cycle[:4], "...", *cycle[-4:]])
        line_number = max(line_numbers.get(noun, 0) for noun in cycle)
        raise CorpusError(path, f"the hypernyms form a cycle: {cycle_text}", line_number) from None
    for noun in filter(line_numbers.__contains__, sorted_nouns):
        if len(lexicon.get_noun_info(noun)[0]) > MAX_HYPERNYMS + 1:
            cause = f"{noun} has more than {MAX_HYPERNYMS} direct and indirect hypernyms"
            raise CorpusError(path, cause, line_numbers[noun])


def read_lexicon(path: Path) -> LexiconEntries:
    """Read a user's lexicon file.

    Args:
        path: A delimited table with the column `word`, and `hypernyms`, `synonyms` or both. The
            hypernym `not bird` removes the built-in hypernym `bird`.

    Returns:
        The entries, sorted and in canonical form, so that the same words give the same graph.

    Raises:
        CorpusError: If the file is malformed or has more than `MAX_ROWS` rows, or if its
            hypernyms form a cycle or exceed `MAX_HYPERNYMS` for one word.
    """
    if not (rows := list(_read_rows(path))):
        raise CorpusError(path, "the file has no rows below its header")
    canonical_forms = _compute_canonical_forms(path, rows)
    line_numbers: dict[str, int] = {}
    relations: dict[str, tuple[set[str], set[str], set[str]]] = {}
    for row in rows:
        word = canonical_forms.get(row.word, row.word)
        hypernyms, synonyms, removed_hypernyms = relations.setdefault(word, (set(), set(), set()))
        hypernyms.update(canonical_forms.get(noun, noun) for noun in row.hypernyms)
        synonyms.update({row.word, *row.synonyms} - {word})
        removed_hypernyms.update(canonical_forms.get(noun, noun) for noun in row.removed_hypernyms)
        if row.hypernyms or row.synonyms or word not in line_numbers:
            line_numbers[word] = row.line_number
    entries = tuple(
        LexiconEntry(word, *(tuple(sorted(words)) for words in relations[word]))
        for word in sorted(relations)
    )
    _validate_hierarchy(path, entries, line_numbers)
    return entries
