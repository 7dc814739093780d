"""Finds the image and caption columns of a table by their names, and reads rows through them."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from denograph.corpus.image_ids import format_image_id
from denograph.corpus.records import (
    BYTES_SUFFIX,
    CaptionRecord,
    ColumnRole,
    ColumnSelection,
    normalize_column_name,
)
from denograph.errors import CorpusError, InputError

COLUMN_ROLES: tuple[ColumnRole, ...] = ("image", "caption")
CAPTION_NUMBER_COLUMN = "commentnumber"  # normalized; in Kaggle's results.csv

# Patterns for normalized names. An earlier pattern wins; two matches of one are ambiguous.
_FILE_PATTERN = r"(image|img|photo)?(file|filename|path|filepath)|(image|img|photo)name"
_PHOTO_PATTERN = r"image|img|photo|picture"
_IMAGE_PATTERNS = (
    r"(image|img|photo|picture)id",
    _PHOTO_PATTERN,
    _FILE_PATTERN,
    r"(image)?url",
    "id|key",
)
_CAPTION_PATTERNS = (
    r"captions?\d*",
    r"(text|sentence|comment|description|phrase|alt|alttext|raw)s?\d*",
)
# Columns that are not read by default, but are as likely as `comment` to hold the captions.
_CAPTION_LIKE_PATTERN = r"(?!(n|num|has|is)captions?$).*caption.*"
_TEXT_LIKE_PATTERN = r".*(description|sentence|text|prompt)s?\d*"
_METADATA_PATTERN = (
    r".*(id|idx|index|number|num|count|len|length|score|source|type|lang|language|model|author"
    r"|date|time|file|path|url|embedding|tokens)s?"
)

_STRING_LITERAL = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST_LITERAL = re.compile(rf"\[\s*(?:(?:{_STRING_LITERAL})[,\s]*)+\]", re.DOTALL)


def _matches_pattern(name: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, normalize_column_name(name)))


def _match_first_pattern(names: Sequence[str], patterns: Iterable[str]) -> list[str]:
    """Return the names that match the first pattern that any name matches."""
    for pattern in patterns:
        if matches := [name for name in names if _matches_pattern(name, pattern)]:
            return matches
    return []


def _match_requested_name(names: Sequence[str], requested: str, role: ColumnRole) -> list[str]:
    """Return the column `requested`. If it is absent, `en` selects the captions `en_1`, `en_2`."""
    if exact_matches := [name for name in names if name == requested]:
        return exact_matches
    if not (stem := re.escape(normalize_column_name(requested))):
        return []
    can_be_series = role == "caption" and not stem[-1].isdigit()
    is_series = can_be_series and _match_first_pattern(names, [stem + "0?[01]"])
    return _match_first_pattern(names, [stem, stem + r"\d+"] if is_series else [stem])


def _detect_caption_columns(names: Sequence[str]) -> list[str]:
    """Return the default caption columns, and any others that make a generic name ambiguous."""
    matches = _match_first_pattern(names, _CAPTION_PATTERNS)
    if not matches or _matches_pattern(matches[0], _CAPTION_PATTERNS[0]):
        return matches
    pattern = _CAPTION_LIKE_PATTERN
    if normalize_column_name(matches[0]).startswith("comment"):
        pattern += f"|{_TEXT_LIKE_PATTERN}"
    return matches + [
        name
        for name in _match_first_pattern(names, [pattern])
        if name not in matches and not _matches_pattern(name, _METADATA_PATTERN)
    ]


def find_columns(
    names: Sequence[str],
    selection: ColumnSelection,
    role: ColumnRole,
    default_patterns: Iterable[str] | None = None,
) -> list[str]:
    """Return the columns that may hold the image ids or the captions.

    Args:
        names: The names of a table's columns.
        selection: The columns that the user named.
        role: The kind of column to find.
        default_patterns: Patterns for the normalized default names, in place of a table's.
    """
    requested = selection.get_column(role)
    matches = _match_requested_name(names, requested, role) if requested else []
    if matches or (requested and f"{role}_column" not in selection.inherited):
        return matches
    if default_patterns is not None:
        return _match_first_pattern(names, default_patterns)
    if role == "image":
        return _match_first_pattern(names, _IMAGE_PATTERNS)
    return _detect_caption_columns(names)


def require_columns(
    source_name: object,
    names: Sequence[str],
    candidates: list[str],
    role: ColumnRole,
    line_number: int | None = None,
) -> list[str]:
    """Return `candidates` if it is one column, or for captions one numbered series.

    Raises:
        CorpusError: If `candidates` is empty or ambiguous.
    """
    stems = {normalize_column_name(name).rstrip("0123456789") for name in candidates}
    is_series = role == "caption" and len(stems) == 1 and len(set(candidates)) == len(candidates)
    if len(candidates) != 1 and not is_series:
        cause = f"several {role} columns" if candidates else f"no {role} column among"
        listing = ", ".join(map(repr, (candidates or names)[:12]))
        raise CorpusError(
            source_name, f"{cause}: {listing}; select one with `{role}_column`", line_number
        )
    return candidates


def is_caption_header(names: Sequence[str], selection: ColumnSelection) -> bool:
    """Return whether `names` has both an image column and a caption column."""
    return all(find_columns(names, selection, role) for role in COLUMN_ROLES)


def read_image_id(
    source_name: object, value: object, column: str, line_number: int | None = None
) -> str:
    """Return the text of the image id in a cell.

    Raises:
        CorpusError: If `value` is not a valid image id.
    """
    try:
        return format_image_id(value)
    except InputError as error:
        cause = f"no image id in the column {column!r}: {error}"
        raise CorpusError(source_name, cause, line_number) from None


def _parse_list_literal(cell: Any) -> Any:
    """Return the strings of a cell that holds a JSON or Python list of them, or else the cell."""
    if isinstance(cell, str) and cell[:1] == "[" and _LIST_LITERAL.fullmatch(cell):
        with suppress(SyntaxError, ValueError):
            literals = re.findall(_STRING_LITERAL, cell)
            return [ast.literal_eval(literal.replace("\\/", "/")) for literal in literals]
    return cell


def _list_captions(cell: Any) -> list[Any]:
    return value if isinstance(value := _parse_list_literal(cell), list) else [cell]


class ColumnMapping:
    """The roles of a table's columns. Each column without a role is an attribute.

    Attributes:
        image_column: The column of image ids.
        caption_columns: The column of captions, or a numbered series of them.
        file_column: The column of the photos' file names, if any.
    """

    def __init__(
        self,
        source_name: object,
        names: Sequence[str],
        selection: ColumnSelection,
        line_number: int | None,
    ) -> None:
        """Assign the roles, or raise `CorpusError` if one is missing or ambiguous."""
        self._source_name = source_name
        (self.image_column,), self.caption_columns = (
            require_columns(
                source_name, names, find_columns(names, selection, role), role, line_number
            )
            for role in COLUMN_ROLES
        )
        # Photos that are identified by their hash may share a path, which is then no file name.
        is_hash_id = self.image_column.endswith(BYTES_SUFFIX)
        file_patterns = () if is_hash_id else (_FILE_PATTERN, _PHOTO_PATTERN)
        self.file_column = next(iter(_match_first_pattern(names, file_patterns)), None)
        self._hash_column = self.image_column + BYTES_SUFFIX
        self._non_attributes = {
            "",
            self.image_column,
            self.file_column,
            self._hash_column,
            *self.caption_columns,
            *(name for name in names if normalize_column_name(name) == CAPTION_NUMBER_COLUMN),
        }

    def read_records(
        self, row: Mapping[str, Any], line_number: int | None
    ) -> Iterator[CaptionRecord]:
        """Yield a record for each caption of `row`, or one with an empty caption if it has none."""
        image_column, caption_columns = self.image_column, self.caption_columns
        image_id = read_image_id(
            self._source_name, row.get(image_column), image_column, line_number
        )
        if not any(column in row for column in caption_columns):
            cause = f"the column {caption_columns[0]!r} is missing"
            raise CorpusError(self._source_name, cause, line_number)
        attributes = {
            name: _parse_list_literal(value)
            for name, value in row.items()
            if name not in self._non_attributes and value not in (None, "")
        }
        file = file_cell if isinstance(file_cell := row.get(self.file_column or ""), str) else None
        photo_hash = row.get(self._hash_column)
        captions = [
            (column, caption)
            for column in caption_columns
            for caption in _list_captions(row.get(column))
            if caption
        ]
        for column, caption in captions or [(caption_columns[0], "")]:
            yield CaptionRecord(
                image_id, caption, line_number, file, attributes, image_column, column, photo_hash
            )
