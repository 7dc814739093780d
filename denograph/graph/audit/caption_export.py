"""Writes the captions of a set of images as a table that `build` can read."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
from msgspec import json
from pyarrow import parquet

from denograph.corpus.records import SAVED_COLUMNS, format_value
from denograph.errors import InputError
from denograph.graph.query.phrase_index import PhraseIndex
from denograph.utils.arrays import Array, iterate_index_batches
from denograph.utils.files import escape_formula, stage_output_file

_DELIMITERS = {".csv": ",", ".tsv": "\t"}
_RowBatches = Iterator[list[dict[str, Any]]]


def _get_column_name(attribute: str) -> str:
    """Return an attribute's column name, with a prefix if it collides with a fixed column."""
    return f"attribute {attribute}" if attribute in SAVED_COLUMNS else attribute


def _iterate_row_batches(phrase_index: PhraseIndex, image_numbers: Array) -> _RowBatches:
    for indices in iterate_index_batches(len(image_numbers)):
        yield [
            dict(zip(SAVED_COLUMNS, (image.id, caption, image.file), strict=True))
            | {_get_column_name(name): value for name, value in image.attributes.items()}
            for image in phrase_index.store.get_images(image_numbers[indices])
            for caption in image.captions
        ]


def _format_cell(value: Any) -> str:
    """Format a value as text. List elements become strings, as `build` reads only such lists."""
    return format_value(list(map(format_value, value)) if isinstance(value, list) else value)


def _format_row(row: dict[str, Any]) -> dict[str, str]:
    return {name: _format_cell(value) for name, value in row.items() if value not in (None, [])}


def _write_delimited(path: Path, columns: list[str], batches: _RowBatches, delimiter: str) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=delimiter)
        writer.writerow(map(escape_formula, columns))
        for row in (_format_row(row) for batch in batches for row in batch):
            writer.writerow(escape_formula(row.get(column, "")) for column in columns)


def _write_parquet(path: Path, columns: list[str], batches: _RowBatches) -> None:
    schema = pa.schema(dict.fromkeys(columns, pa.string()))
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_table(pa.Table.from_pylist(list(map(_format_row, batch)), schema))


def write_caption_table(
    phrase_index: PhraseIndex, image_numbers: Array, target: Path, overwrite: bool = False
) -> None:
    """Write a row for each caption of the images, in the format of the suffix of `target`."""
    if (suffix := target.suffix.lower()) not in (*_DELIMITERS, ".jsonl", ".parquet"):
        raise InputError(f"the file name {target} does not end in .csv, .tsv, .jsonl or .parquet")
    columns = [*SAVED_COLUMNS, *map(_get_column_name, phrase_index.attributes)]
    batches = _iterate_row_batches(phrase_index, image_numbers)
    with stage_output_file(target, overwrite) as path:
        if suffix in _DELIMITERS:
            _write_delimited(path, columns, batches, _DELIMITERS[suffix])
        elif suffix == ".parquet":
            _write_parquet(path, columns, batches)
        else:
            with path.open("wb") as file:
                file.writelines(map(json.Encoder().encode_lines, batches))
