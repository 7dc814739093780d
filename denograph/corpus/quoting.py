"""Splits the lines of a delimited file into rows, by RFC 4180, but tolerates stray quotes.

    image,caption           image,caption
    1.jpg,"A dog runs.      1.jpg,"A dog runs.
    It is brown."           2.jpg,A ruler of 12"

Both files are valid CSV with one row. In the second, each line of that row is also a full row
with an id, so its writer may not have escaped quotes. Such a file is rejected unless
`multiline` is set. A quote that does not close by the rules of CSV is part of the text.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from denograph.errors import CorpusError

DELIMITERS = "\t,;|"

# The csv module fails on a longer cell, by default from 131,072, as it does on a stray quote.
_MAX_CELL_LENGTH = 1 << 26
_FILE_OR_URL = re.compile(r"https?://\S+|\S*\w\.[A-Za-z]\w{1,3}(\.\d+)?")
_SPACES_AFTER_QUOTE = re.compile(r'" +(?=[\t,;|]|$)')
_CAPTION_FILE_REMEDY = (
    "Pass `multiline=True` to read one cell with line breaks, or `multiline=False` to read each "
    "line as a row"
)
# Other tables have no `multiline` parameter.
_TABLE_REMEDY = "Remove the line breaks from the cell, or double each quote that is part of a text"


def is_blank(line: str) -> bool:
    """Return whether `line` has only whitespace, delimiters and quotes."""
    return not line.strip().strip(DELIMITERS + '" ')


def _parse_csv_row(lines: Iterable[str], delimiter: str) -> tuple[list[str], int]:
    """Return the cells and line count of the first row, or raise `csv.Error`."""
    if csv.field_size_limit() < _MAX_CELL_LENGTH:
        csv.field_size_limit(_MAX_CELL_LENGTH)
    terminated_lines = (line + "\n" for line in lines)
    reader = csv.reader(terminated_lines, delimiter=delimiter, strict=True, skipinitialspace=True)
    return next(reader), reader.line_num


def split_row(lines: Sequence[str], index: int, delimiter: str) -> tuple[list[str], int]:
    """Split the row that starts at a line into cells.

    Args:
        lines: The lines of a file, without their terminators.
        index: The index of the row's first line.
        delimiter: The character between cells.

    Returns:
        The cells and the row's line count. A row that is not valid CSV has one line.
    """
    if '"' not in (line := lines[index]):
        return line.split(delimiter), 1
    indices = range(index, len(lines))
    with suppress(csv.Error):
        return _parse_csv_row(map(lines.__getitem__, indices), delimiter)
    with suppress(csv.Error):
        return _parse_csv_row((_SPACES_AFTER_QUOTE.sub('"', lines[i]) for i in indices), delimiter)
    return [re.sub(r'^\s*"([^"]*)"\s*$', r"\1", cell) for cell in line.split(delimiter)], 1


def _has_open_quote(line: str, delimiter: str) -> bool:
    return '"' in line and len(list(csv.reader([line, ""], delimiter=delimiter))) == 1


def _resembles_id(cell: str, reference_id: str) -> bool:
    """Return whether `cell` is an id of the same form as `reference_id`, rather than prose."""
    if not cell or _FILE_OR_URL.fullmatch(cell):
        return bool(cell)
    if _get_suffix(reference_id) or _FILE_OR_URL.fullmatch(reference_id):
        return _get_suffix(cell) == _get_suffix(reference_id) != ""
    if re.search(r"\s", reference_id):
        return True
    if re.search(r"\s", cell):
        return False
    if reference_id.isdigit():
        return cell.isdigit() or bool(re.fullmatch(r"[\da-f]{6,}", cell))
    return len(cell) == len(reference_id) or _has_digit(cell) or not _has_digit(reference_id)


def _get_suffix(name: str) -> str:
    return match[0].lower() if (match := re.search(r"\.[A-Za-z]\w{1,3}$", name)) else ""


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


@dataclass(frozen=True)
class TableFormat:
    """The row format of one delimited file.

    Attributes:
        source_name: The file's name in errors.
        delimiter: The character between cells.
        column_count: The cell count of a full row, or None if the table has no header.
        id_index: The index of the image column, or None if the table is not a caption file.
        has_open_end: Whether the last column may hold unquoted delimiters.
        multiline: True to read any valid quoted line break as part of its cell, False to read
            each line as a row, or None to reject a row that can be read both ways.
    """

    source_name: object
    delimiter: str
    column_count: int | None = None
    id_index: int | None = None
    has_open_end: bool = False
    multiline: bool | None = None

    def _split_line(self, line: str) -> list[str]:
        return split_row([line], 0, self.delimiter)[0]

    def _get_id(self, cells: list[str]) -> str:
        index = self.id_index or 0
        return cells[index].strip().strip('"') if index < len(cells) else ""

    def _is_full_row(self, cells: list[str], column_count: int) -> bool:
        has_surplus = not self.has_open_end and any(map(str.strip, cells[column_count:]))
        return 1 < column_count <= len(cells) and not has_surplus

    def _is_next_row(self, cells: list[str], reference_id: str, column_count: int) -> bool:
        """Return whether `cells` can be a row of the table in which `reference_id` is an id."""
        row_id = self._get_id(cells)
        if self.id_index is None and (self.delimiter == "\t" or " " in reference_id):
            # Sentences have commas, but no tabs.
            return self.delimiter == "\t" and self._is_full_row(cells, column_count)
        # Some writers omit empty cells at the end of a row.
        is_short_row = len(cells) > 1 and bool(_FILE_OR_URL.fullmatch(row_id))
        is_row = self._is_full_row(cells, column_count) or is_short_row
        return is_row and _resembles_id(row_id, reference_id)

    def _are_all_rows(self, lines: list[str], column_count: int, header: list[str]) -> bool:
        """Return whether the lines of one multiline row can also be read as separate rows."""
        rows = (self._split_line(line) for line in lines if not is_blank(line))
        first_row = next(rows, [])
        reference_id = self._get_id(first_row)
        if not self._is_full_row(first_row, column_count) or not reference_id:
            return False
        is_row = [
            self._is_next_row(row, reference_id, column_count) or row == header for row in rows
        ]
        return bool(is_row) and all(is_row)

    def _reject_stray_quote(self, lines: Sequence[str], index: int, cells: list[str]) -> None:
        """Raise if the next line continues a malformed cell, since it would become an image."""
        later_lines = (lines[i] for i in range(index + 1, len(lines)))
        if (line := next((line for line in later_lines if not is_blank(line)), None)) is None:
            return
        if not _resembles_id(self._get_id(self._split_line(line)), self._get_id(cells)):
            cause = (
                "a quote does not close as CSV requires, and the next line has no image id like "
                "this one's. Double each quote inside the cell, or pass `multiline=False` to "
                "read each line as a row"
            )
            raise CorpusError(self.source_name, cause, index + 1)

    def read_rows(self, lines: Sequence[str], start: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not blank, as its first line's number and its cells.

        Args:
            lines: The lines of a file, without their terminators.
            start: The index of the first line below the header.

        Raises:
            CorpusError: If a row can be read in two ways, and `multiline` is None.
        """
        header = self._split_line(lines[start - 1]) if start else []
        index = start
        while index < len(lines):
            line, line_count = lines[index], 1
            if '"' not in line or self.multiline is False:
                cells = self._split_line(line)
            else:
                cells, line_count = split_row(lines, index, self.delimiter)
            if line_count > 1:
                row_lines = [lines[i] for i in range(index, index + line_count)]
                column_count = self.column_count or len(cells)
                if not self.multiline and self._are_all_rows(row_lines, column_count, header):
                    remedy = _TABLE_REMEDY if self.id_index is None else _CAPTION_FILE_REMEDY
                    cause = (
                        f"a quoted cell ends on line {index + line_count}, but each of its lines "
                        f"is also a full row. {remedy}"
                    )
                    raise CorpusError(self.source_name, cause, index + 1)
                line = "".join(cells)
            elif self.id_index is not None and self.multiline is not False:
                if _has_open_quote(line, self.delimiter) and not is_blank(line):
                    self._reject_stray_quote(lines, index, cells)
            if not is_blank(line):
                yield index + 1, cells
            index += line_count
