"""Reads text files with one caption per row: Flickr `.token`, CSV, TSV, Conceptual Captions."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from denograph.corpus.columns import CAPTION_NUMBER_COLUMN, ColumnMapping, is_caption_header
from denograph.corpus.quoting import DELIMITERS, TableFormat, is_blank, split_row
from denograph.corpus.records import (
    PHOTO_SUFFIXES,
    SAVED_COLUMNS,
    CaptionRecord,
    ColumnSelection,
    normalize_column_name,
)
from denograph.errors import CorpusError
from denograph.utils.files import unescape_formula

# The number of rows that are examined to detect a layout. Titles may precede the header.
_DETECTION_ROW_COUNT = 30

_TOKEN_ROW = re.compile(r'\s*"?([^\s,;|"][^\t,;|]*?)#\d+"?(?:\s*[,;|]|\s|$)(.*)')
_FILE_OR_URL = re.compile(
    rf"https?://\S+|[^\t]+({'|'.join(map(re.escape, PHOTO_SUFFIXES))})", re.IGNORECASE
)
_NUMBERED_CAPTION = re.compile(r"(\d+)\s+(.*)")


class TableHeader(NamedTuple):
    """The header row of a delimited file.

    Attributes:
        line_number: The header's last line, from 1, which is the index of the next line.
        delimiter: The character between cells.
        column_names: The header's cells, trimmed.
    """

    line_number: int
    delimiter: str
    column_names: list[str]


def trim_cells(cells: list[str]) -> list[str]:
    """Return `cells` without surrounding whitespace, and without trailing empty cells.

    >>> trim_cells([" a", "", "b ", " "])
    ['a', '', 'b']
    """
    cells = [cell.strip() for cell in cells]
    return cells[: max((index + 1 for index, cell in enumerate(cells) if cell), default=0)]


def read_table_rows(
    lines: Sequence[str], start: int, delimiter: str, source_name: object
) -> Iterator[tuple[int, list[str]]]:
    """Read the rows of a table that is not a caption file.

    Args:
        lines: The lines of the file, without their terminators.
        start: The index of the first line below the header, or 0 if there is no header.
        delimiter: The character between cells.
        source_name: The file's name in errors.

    Returns:
        The line number and the cells of each row that is not blank.

    Raises:
        CorpusError: During iteration, if a quoted cell can also be read as several rows.
    """
    column_count = len(trim_cells(split_row(lines, start - 1, delimiter)[0])) if start else None
    return TableFormat(source_name, delimiter, column_count).read_rows(lines, start)


def _find_leading_rows(lines: Sequence[str]) -> list[int]:
    """Return the indices of the first lines that are not blank, or that may open a quoted cell."""
    indices = (i for i, line in enumerate(lines) if not is_blank(line) or line.count('"') % 2)
    return list(islice(indices, _DETECTION_ROW_COUNT))


def find_header(
    lines: Sequence[str], is_header: Callable[[list[str]], object]
) -> TableHeader | None:
    """Find a table's header and delimiter among the first rows of a file.

    Args:
        lines: The lines of the file, without their terminators.
        is_header: Returns a true value for the trimmed cells of a header row.

    Returns:
        The first header under the first of `DELIMITERS` that gives one, or None.
    """
    leading_rows = _find_leading_rows(lines)
    for delimiter in DELIMITERS:
        for index in leading_rows:
            cells, line_count = split_row(lines, index, delimiter)
            if is_header(names := trim_cells(cells)):
                return TableHeader(index + line_count, delimiter, names)
    return None


def _reject_unnamed_column(
    source_name: object, lines: Sequence[str], start: int, delimiter: str, column_count: int
) -> None:
    """Raise if all the first rows have the same surplus cells, which then are no caption text."""
    indices = range(start, min(start + _DETECTION_ROW_COUNT, len(lines)))
    rows = [index for index in indices if not is_blank(lines[index]) or '"' in lines[index]]
    cell_counts = {len(trim_cells(split_row(lines, index, delimiter)[0])) for index in rows}
    # In prose, a space follows a comma.
    is_prose = delimiter != "\t" and all(f"{delimiter} " in lines[index] for index in rows)
    if len(rows) < 2 or len(cell_counts) != 1 or is_prose:
        return
    if (cell_count := cell_counts.pop()) > column_count:
        cause = (
            f"the rows have {cell_count} fields, but {column_count} columns are expected. Add a "
            f"header that names each column, or quote cells that contain {delimiter!r}"
        )
        raise CorpusError(source_name, cause, start + 1)


def _join_surplus_cells(line: str, cells: list[str], delimiter: str, column_count: int) -> str:
    """Return the last cell of a row with unquoted delimiters, with spaces and quotes as written."""
    *leading_cells, remainder = line.split(delimiter, column_count - 1)
    has_quoting = '"' in "".join(leading_cells) or remainder.lstrip().startswith('"')
    if has_quoting or len(leading_cells) < column_count - 1:
        return delimiter.join(cells[column_count - 1 :])
    return remainder.rstrip(delimiter + " ")


def _read_caption_table(
    source_name: object, lines: Sequence[str], header: TableHeader, selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    """Yield the records of the rows below `header`."""
    start, delimiter, names = header
    is_saved_selection = names[: len(SAVED_COLUMNS)] == SAVED_COLUMNS
    names = list(map(unescape_formula, names)) if is_saved_selection else names
    mapping = ColumnMapping(source_name, names, selection, start)
    column_count = len(names)
    has_open_end = mapping.caption_columns == names[-1:]
    if has_open_end:
        _reject_unnamed_column(source_name, lines, start, delimiter, column_count)
    id_index = names.index(mapping.image_column)
    table = TableFormat(
        source_name, delimiter, column_count, id_index, has_open_end, selection.multiline
    )
    for line_number, cells in table.read_rows(lines, start):
        while len(cells) > column_count and not cells[-1].strip():
            cells.pop()
        if len(cells) > column_count:
            if not has_open_end:
                cause = (
                    f"{len(cells)} fields, but {column_count} columns; quote cells that "
                    f"contain {delimiter!r}"
                )
                raise CorpusError(source_name, cause, line_number)
            line = lines[line_number - 1]
            cells[column_count - 1 :] = [_join_surplus_cells(line, cells, delimiter, column_count)]
        cells = [(unescape_formula(cell) if is_saved_selection else cell).strip() for cell in cells]
        # One row of Kaggle's results.csv lacks the pipe after its caption number.
        lacks_one_cell = len(cells) == column_count - 1
        if lacks_one_cell and normalize_column_name(names[-2]) == CAPTION_NUMBER_COLUMN:
            if match := _NUMBERED_CAPTION.fullmatch(cells[-1]):
                cells[-1:] = match.groups()
        if cells != names:
            yield from mapping.read_records(dict(zip(names, cells, strict=False)), line_number)


def _read_token_caption(lines: Sequence[str], index: int, match: re.Match[str]) -> tuple[str, int]:
    """Return a `.token` row's caption without the quotes of a spreadsheet, and its line count."""
    caption, delimiter = match[2].strip(), match.string[match.start(2) - 1]
    if caption.startswith('"') and delimiter in DELIMITERS:
        cells, line_count = split_row(lines, index, delimiter)
        later_lines = (lines[i] for i in range(index + 1, index + line_count))
        if len(cells := trim_cells(cells)) == 2 and not any(map(_TOKEN_ROW.match, later_lines)):
            return cells[1], line_count
    return caption, 1


def _read_token_file(
    source_name: object, lines: Sequence[str], start: int
) -> Iterator[CaptionRecord]:
    """Yield the records of Flickr's `image#number TAB caption` rows, from line index `start`."""
    _reject_unnamed_column(source_name, lines, start, "\t", 2)
    index = start
    while index < len(lines):
        line_count = 1
        if match := _TOKEN_ROW.match(line := lines[index]):
            caption, line_count = _read_token_caption(lines, index, match)
            yield CaptionRecord(match[1], caption, index + 1)
        elif not is_blank(line):
            raise CorpusError(source_name, "expected `image#number TAB caption`", index + 1)
        index += line_count


def _infer_column_names(cells: list[str], delimiter: str) -> list[str] | None:
    """Return names for a headerless row in which a file name or a URL identifies the image."""
    if len(cells) < 2:
        return None
    if _FILE_OR_URL.fullmatch(cells[0]):
        has_single_text = len(cells) == 2 or (delimiter == "," and not cells[1].isdigit())
        return ["image", "caption"] if has_single_text else None
    if _FILE_OR_URL.fullmatch(cells[1]) and not cells[0].isdigit():
        return ["caption", "image", *(f"column {number}" for number in range(3, len(cells) + 1))]
    return None


def read_delimited(
    source_name: object, lines: Sequence[str], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    """Detect the layout of a delimited caption file, and return an iterator over its records.

    Raises:
        CorpusError: If the layout is unknown, or during iteration if a row is malformed.
    """
    leading_rows = _find_leading_rows(lines)
    # Below a row of several cells, a file has an unrecognized header, so no names are inferred.
    delimiters_with_header: set[str] = set()
    for index in leading_rows:
        match = _TOKEN_ROW.match(lines[index])
        if match and ("\t" in lines[index] or " " not in match[1]):
            return _read_token_file(source_name, lines, index)
        for delimiter in DELIMITERS:
            cells, line_count = split_row(lines, index, delimiter)
            if is_caption_header(cells := trim_cells(cells), selection):
                header = TableHeader(index + line_count, delimiter, cells)
                return _read_caption_table(source_name, lines, header, selection)
            if delimiter not in delimiters_with_header:
                if names := _infer_column_names(cells, delimiter):
                    header = TableHeader(index, delimiter, names)
                    return _read_caption_table(source_name, lines, header, selection)
            if len(cells) > 1:
                delimiters_with_header.add(delimiter)
    if not leading_rows:
        raise CorpusError(source_name, "the file has no captions")
    index = leading_rows[0]
    delimiter = max(DELIMITERS, key=lines[index].count)
    if delimiter in lines[index]:
        # Raises the more specific error, which names the missing column.
        ColumnMapping(source_name, split_row(lines, index, delimiter)[0], selection, index + 1)
    raise CorpusError(
        source_name, "unknown layout: expected an image and a caption column", index + 1
    )
