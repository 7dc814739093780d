"""Reads a user's file of sentences to compare: a table, with or without a header, or JSON Lines."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from denograph.corpus.delimited import TableHeader, find_header, read_table_rows, trim_cells
from denograph.corpus.files import read_text
from denograph.corpus.quoting import DELIMITERS
from denograph.corpus.records import normalize_column_name
from denograph.errors import CorpusError, InputError
from denograph.evaluation.datasets.benchmarks import strip_caption_id
from denograph.evaluation.datasets.jsonl import is_json_lines, parse_json_lines
from denograph.similarity.items import ComparisonItem, validate_item

_PREMISE_COLUMN = re.compile(r"premises?\d*|(sentence|sent|text|caption|s)?[1a]")
_HYPOTHESIS_COLUMN = re.compile(r"hypothesis|(sentence|sent|text|caption|s)?[2b]")
_MULTIWORD_LABEL = re.compile(r"no[nt]? entail\w*", re.IGNORECASE)
_HEADER_HINT = "a header such as `premise,hypothesis` or `sentence1,sentence2`"
_MAX_REPORTED_LINES = 5
# Each line's number, with its premises and then its hypothesis, or with an error message.
_Rows = Iterator[tuple[int, list[Any] | str]]


def _find_text_columns(names: list[str]) -> list[int]:
    """Return the premises' columns and then the hypothesis's, or none if `names` is no header."""
    premise_columns, hypothesis_columns = (
        [
            column
            for column, name in enumerate(names)
            if name[:1].isalpha() and pattern.fullmatch(normalize_column_name(name))
        ]
        for pattern in (_PREMISE_COLUMN, _HYPOTHESIS_COLUMN)
    )
    is_header = premise_columns and len(hypothesis_columns) == 1
    return premise_columns + hypothesis_columns if is_header else []


def _parse_json_rows(path: Path, lines: list[str]) -> _Rows:
    for line_number, record in parse_json_lines(path, lines):
        values = list(record.values())
        if not (columns := _find_text_columns(list(record))):
            yield line_number, "it has no premise and hypothesis fields"
            continue
        *premise_values, hypothesis = (values[column] for column in columns)
        premises = [
            text
            for value in premise_values
            for text in (value if isinstance(value, list) else [value])
        ]
        yield line_number, [*premises, hypothesis]


def _parse_rows_with_header(path: Path, lines: list[str], header: TableHeader) -> _Rows:
    header_line_number, delimiter, names = header
    *premise_columns, hypothesis_column = _find_text_columns(names)
    for line_number, cells in read_table_rows(lines, header_line_number, delimiter, path):
        if len(cells := trim_cells(cells)) > len(names):
            cause = f"{len(cells)} fields, but {len(names)} columns; quote texts with {delimiter!r}"
            yield line_number, cause
        elif cells != names:
            cells += [""] * (len(names) - len(cells))
            premises = [strip_caption_id(cells[i]) for i in premise_columns if cells[i]]
            yield line_number, [*(premises or [""]), cells[hypothesis_column]]


def _detect_delimiter(path: Path, lines: list[str]) -> str:
    """Return a tab if there is one, or else the last of `DELIMITERS` that splits every row."""
    candidates = [
        delimiter
        for delimiter in DELIMITERS
        if all(cells[1:] for _, cells in read_table_rows(lines, 0, delimiter, path))
    ]
    has_tabs = any("\t" in line.strip() for line in lines)
    return "\t" if has_tabs or not candidates else candidates[-1]


def _parse_rows_without_header(path: Path, lines: list[str]) -> _Rows:
    """Sentences contain commas, so only tabs may separate more than two of them."""
    delimiter = _detect_delimiter(path, lines)
    rows = [(n, trim_cells(cells)) for n, cells in read_table_rows(lines, 0, delimiter, path)]
    has_sentences = bool(rows[1:]) and all(" " in "".join(cells) for _, cells in rows[1:])
    for line_number, cells in rows:
        if len(cells) < 2:
            yield line_number, f"expected two texts with a tab between them, or {_HEADER_HINT}"
        elif len(cells) > 2 and delimiter != "\t":
            cause = f"{len(cells)} fields; quote texts with {delimiter!r}, or add {_HEADER_HINT}"
            yield line_number, cause
        elif line_number == rows[0][0] and " " not in "".join(cells) and has_sentences:
            yield line_number, f"this may be an unrecognized header; use {_HEADER_HINT}"
        elif len(cells) > 2 and any(
            " " not in cell or _MULTIWORD_LABEL.fullmatch(cell) for cell in cells
        ):
            yield line_number, f"a field may be an id or a label; add {_HEADER_HINT}"
        else:
            yield line_number, cells


def _read_rows(path: Path) -> _Rows:
    if is_json_lines(lines := read_text(path).split("\n")):
        return _parse_json_rows(path, lines)
    if header := find_header(lines, _find_text_columns):
        return _parse_rows_with_header(path, lines, header)
    return _parse_rows_without_header(path, lines)


def read_pairs(path: Path, max_premises: int) -> dict[int, ComparisonItem]:
    """Read a file of premises and hypotheses.

    Args:
        path: JSON Lines, or a delimited table whose header is optional.
        max_premises: The maximum number of premises in one row.

    Returns:
        The items, by line number from 1.

    Raises:
        CorpusError: The file cannot be read, or has no rows. Any invalid row also rejects the whole
            file, so that no result is silently missing.
    """
    items, errors = {}, []
    for line_number, texts in _read_rows(path):
        try:
            if isinstance(texts, str):
                raise InputError(texts)
            items[line_number] = validate_item((texts[:-1], texts[-1]), max_premises)
        except InputError as error:
            errors.append((line_number, str(error)))
    if errors:
        first_line_number, message = errors[0]
        if other_lines := [str(line_number) for line_number, _ in errors[1:]]:
            message += f". Also invalid: line {', '.join(other_lines[:_MAX_REPORTED_LINES])}"
        if len(other_lines) > _MAX_REPORTED_LINES:
            message += f" and {len(other_lines) - _MAX_REPORTED_LINES:,} more"
        raise CorpusError(path, message, first_line_number)
    if not items:
        raise CorpusError(path, "the file has no rows below its header")
    return items
