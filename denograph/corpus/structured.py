"""Reads JSON, JSON Lines and Parquet: COCO, Karpathy's splits, Visual Genome, and any table."""

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO, Any

import pyarrow as pa
from xxhash import xxh3_128_hexdigest

from denograph.corpus.columns import ColumnMapping, find_columns, read_image_id, require_columns
from denograph.corpus.records import (
    BYTES_SUFFIX,
    CaptionRecord,
    ColumnRole,
    ColumnSelection,
    normalize_column_name,
)
from denograph.errors import CorpusError

_PHOTO_BATCH_SIZE, _TEXT_BATCH_SIZE = 64, 65_536  # Parquet rows


def _omit_keys(entry: dict[str, Any], *keys: str) -> dict[str, Any]:
    return {key: value for key, value in entry.items() if key not in keys}


class _EntryReader:
    """Reads the entries of a JSON layout through its default keys, or those that are selected."""

    def __init__(
        self, source_name: object, selection: ColumnSelection, image_key: str, caption_key: str
    ) -> None:
        self._source_name, self._selection = source_name, selection
        self._default_keys = {"image": image_key, "caption": caption_key}
        self._key_cache: dict[tuple[str, ...], list[str]] = {}

    def _find_keys(self, entry: dict[str, Any], role: ColumnRole) -> list[str]:
        if not self._selection.get_column(role):
            return [self._default_keys[role]]
        if (cache_key := (role, *entry)) not in self._key_cache:
            keys, default_pattern = list(entry), normalize_column_name(self._default_keys[role])
            candidates = find_columns(keys, self._selection, role, [default_pattern])
            self._key_cache[cache_key] = require_columns(self._source_name, keys, candidates, role)
        return self._key_cache[cache_key]

    def read_records(
        self,
        id_entry: dict[str, Any],
        caption_entry: dict[str, Any],
        file_name: str | None,
        attributes: dict[str, Any],
    ) -> Iterator[CaptionRecord]:
        """Yield a record for each caption in `caption_entry`, with the image id in `id_entry`."""
        (id_key,) = self._find_keys(id_entry, "image")
        image_id = read_image_id(self._source_name, id_entry[id_key], id_key)
        file_name = file_name if isinstance(file_name, str) else None
        for key in self._find_keys(caption_entry, "caption"):
            yield CaptionRecord(
                image_id, caption_entry[key], None, file_name, attributes, id_key, key
            )


def _read_coco(
    source_name: object, document: dict[str, Any], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    reader = _EntryReader(source_name, selection, "image_id", "caption")
    images_by_id: dict[str, Any] = {}
    for image in document.get("images", []):
        first_image = images_by_id.setdefault(read_image_id(source_name, image["id"], "id"), image)
        if first_image.get("file_name") != image.get("file_name"):
            files = f"{first_image.get('file_name')!r} and {image.get('file_name')!r}"
            raise CorpusError(source_name, f"the images {files} have the same id, {image['id']!r}")
    for annotation in document["annotations"]:
        image_id = read_image_id(source_name, annotation["image_id"], "image_id")
        image = images_by_id.get(image_id, {})
        # An annotation's `id` is not its image's.
        id_entry = {**annotation, **image, "id": image_id, "image_id": image_id}
        attributes = _omit_keys(image, "id", "file_name")
        yield from reader.read_records(id_entry, annotation, image.get("file_name"), attributes)


def _read_karpathy(
    source_name: object, document: dict[str, Any], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    reader = _EntryReader(source_name, selection, "filename", "raw")
    for image in document["images"]:
        attributes = _omit_keys(image, "filename", "sentences", "sentids")
        for sentence in image["sentences"]:
            yield from reader.read_records(image, sentence, image["filename"], attributes)


def _read_visual_genome(
    source_name: object, images: list[Any], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    reader = _EntryReader(source_name, selection, "image_id", "phrase")
    for image in images:
        for region in image["regions"]:
            file = read_image_id(source_name, region["image_id"], "image_id") + ".jpg"
            yield from reader.read_records(region, region, file, {})


class _MappingValidator:
    """Checks that rows with different keys agree on their image and caption columns.

    A row that lacks `caption` must not fall back on `comment`, which other rows do not use.
    """

    def __init__(self, source_name: object) -> None:
        self._source_name = source_name
        self._used_columns: set[tuple[str, str]] = set()  # (role, column)
        # By (role, column): the column that some row used for that role instead.
        self._preferred_columns: dict[tuple[str, str], str] = {}

    def validate_mapping(
        self, column_names: Sequence[str], mapping: ColumnMapping, line_number: int | None
    ) -> None:
        """Raise if the mapping of the keys `column_names` conflicts with an earlier one."""
        for role, used in ("image", [mapping.image_column]), ("caption", mapping.caption_columns):
            self._used_columns.update((role, name) for name in used)
            self._preferred_columns |= {
                (role, name): used[0] for name in column_names if name not in used
            }
        if conflicts := self._preferred_columns.keys() & self._used_columns:
            role, name = min(conflicts)
            cause = (
                f"some rows have {self._preferred_columns[role, name]!r}, and others only "
                f"{name!r}; fill in the missing values, or select one with `{role}_column`"
            )
            raise CorpusError(self._source_name, cause, line_number)


def _read_row_records(
    source_name: object, numbered_rows: Iterable[tuple[int | None, Any]], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    """Yield the records of (line number, object) rows, whose keys may differ between rows."""
    mappings: dict[tuple[str, ...], ColumnMapping] = {}
    validator = _MappingValidator(source_name)
    for line_number, row in numbered_rows:
        if not isinstance(row, dict):
            cause = f"expected an object with an image and a caption, got {type(row).__name__}"
            raise CorpusError(source_name, cause, line_number)
        if (column_names := tuple(row)) not in mappings:
            mappings[column_names] = ColumnMapping(
                source_name, column_names, selection, line_number
            )
            validator.validate_mapping(column_names, mappings[column_names], line_number)
        yield from mappings[column_names].read_records(row, line_number)


def _read_document(
    source_name: object, document: Any, selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    """Detect the layout of a parsed JSON document, and yield its records."""
    items = document if isinstance(document, list) else [document]
    first_item = items[0] if items and isinstance(items[0], dict) else {}
    layout = "Visual Genome"
    try:
        if "regions" in first_item:
            yield from _read_visual_genome(source_name, items, selection)
        elif isinstance(document, dict) and "annotations" in document:
            layout = "COCO captions"
            yield from _read_coco(source_name, document, selection)
        elif isinstance(document, dict) and "images" in document:
            layout = "Karpathy"
            yield from _read_karpathy(source_name, document, selection)
        else:
            yield from _read_row_records(source_name, ((None, item) for item in items), selection)
    except (KeyError, TypeError, AttributeError) as error:
        problem = f"lacks {error}" if isinstance(error, KeyError) else "is malformed"
        raise CorpusError(
            source_name, f"detected as {layout} JSON, but an entry {problem}"
        ) from error


def _parse_json(source_name: object, text: str, first_line_number: int) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line_number = first_line_number + error.lineno - 1
        raise CorpusError(source_name, f"invalid JSON: {error.msg}", line_number) from error


def read_json(
    source_name: object, lines: Sequence[str], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    """Return an iterator over the records of a JSON or JSON Lines file.

    Raises:
        CorpusError: If the JSON is invalid or an entry is malformed, also during iteration.
    """
    first_line, *later_lines = islice(filter(None, map(str.strip, lines)), 2)
    if later_lines and first_line[0] == "{" and first_line[-1] == "}":
        numbered_rows = (
            (line_number, _parse_json(source_name, line, line_number))
            for line_number, line in enumerate(lines, 1)
            if line.strip()
        )
        return _read_row_records(source_name, numbered_rows, selection)
    return _read_document(source_name, _parse_json(source_name, "\n".join(lines), 1), selection)


def _read_parquet_rows(file: IO[bytes], selection: ColumnSelection) -> Iterator[dict[str, Any]]:
    """Yield flattened rows without binary columns, but with the hash of an embedded photo."""
    import pyarrow.parquet as pq  # slow to import, and needed only for this format

    parquet_file = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    columns = [leaf.path for leaf in parquet_file.schema]
    non_binary_columns = [
        leaf.path
        for leaf in parquet_file.schema
        if leaf.physical_type != "BYTE_ARRAY" or leaf.logical_type.type != "NONE"
    ]
    # Hugging Face stores a photo as {bytes, path}, and different photos may have one path.
    id_candidates = [
        column.removesuffix(".path")
        for column in columns
        if column in non_binary_columns or "." in column
    ]
    photo_columns = [
        column
        for name in find_columns(id_candidates, selection, "image")
        if (column := name.removesuffix(BYTES_SUFFIX) + BYTES_SUFFIX) in columns
        and column not in non_binary_columns
    ]
    batch_size = _PHOTO_BATCH_SIZE if photo_columns else _TEXT_BATCH_SIZE
    for batch in parquet_file.iter_batches(batch_size, columns=non_binary_columns + photo_columns):
        table = pa.table(batch).flatten()
        names = [name.removesuffix(".path") for name in table.column_names]
        for row in table.rename_columns(names).to_pylist():
            yield row | {
                name: xxh3_128_hexdigest(row[name]) for name in photo_columns if row.get(name)
            }


def read_parquet(
    source_name: object, file: IO[bytes], selection: ColumnSelection
) -> Iterator[CaptionRecord]:
    """Yield the records of a Parquet file, with row numbers as their line numbers.

    Raises:
        CorpusError: If the file is not valid Parquet, or a row is malformed.
    """
    try:
        numbered_rows = enumerate(_read_parquet_rows(file, selection), 1)
        yield from _read_row_records(source_name, numbered_rows, selection)
    except pa.ArrowException as error:
        raise CorpusError(source_name, f"not a readable Parquet file: {error}") from error
