"""Five Parquet tables, which join on phrase ids and image ids."""

from collections.abc import Callable, Iterator
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from denograph.graph.exports.tables import ExportScope
from denograph.utils.arrow import Table


def _replace_numbers_with_ids(
    scope: ExportScope, tables: Iterator[Table]
) -> Iterator[pa.RecordBatch]:
    """Drop each table's row numbers, and convert its references to phrase ids and image ids."""
    id_lookups = {
        **dict.fromkeys(("child", "parent", "phrase"), scope.get_phrase_ids),
        "image": scope.get_image_ids,
    }
    for table in tables:
        columns = {
            name: id_lookups[name](column) if name in id_lookups else column
            for name, column in table.items()
            if name != "number"
        }
        yield pa.record_batch(columns)


def write_parquet_files(
    scope: ExportScope, directory: Path, update_progress: Callable[[int], object]
) -> None:
    """Write the phrases, reductions, images, captions and denotations tables.

    Args:
        scope: The phrases and images to export.
        directory: An existing directory for the files.
        update_progress: Called with the row count of each batch after a table's first.
    """
    table_iterators = {
        "phrases": scope.iterate_phrase_tables,
        "reductions": scope.iterate_reduction_tables,
        "images": scope.iterate_image_tables,
        "captions": scope.iterate_caption_tables,
        "denotations": scope.iterate_denotation_tables,
    }
    for name, iterate_tables in table_iterators.items():
        batches = _replace_numbers_with_ids(scope, iterate_tables())
        first_batch = next(batches)
        path = directory / f"{name}.parquet"
        with parquet.ParquetWriter(path, first_batch.schema, compression="zstd") as writer:
            writer.write_batch(first_batch)
            for batch in batches:
                writer.write_batch(batch)
                update_progress(len(batch))
