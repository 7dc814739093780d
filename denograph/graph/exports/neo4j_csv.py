"""The rows that a push would write, as files for `neo4j-admin database import`.

People open CSV files in spreadsheets, so a cell that could be evaluated as a formula gets a leading
apostrophe, and its row is marked `guarded`. `finish.cypher` removes both after the import.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from denograph.graph.exports.neo4j_rows import Neo4jRows, add_uid_base
from denograph.graph.stores.neo4j import cypher
from denograph.graph.stores.neo4j.schema import IMAGE, NODE_PROPERTIES, RELATIONSHIPS, VERSION
from denograph.graph.stores.neo4j.versions import VersionRecord
from denograph.utils.files import FORMULA_PATTERN

_INTEGER_PROPERTIES = ("uid", "base", "step", "count", "position", "caption", "shared", "rank")
# Every other property of the schema is a string.
_PROPERTY_TYPES = {
    **dict.fromkeys(_INTEGER_PROPERTIES, "long"),
    "npmi": "double",
    "guarded": "boolean",
    "data": "byte[]",
}


def _annotate_types(names: Iterable[str]) -> list[str]:
    """Append `:type` to the header names of the properties that are not strings."""
    return [
        f"{name}:{_PROPERTY_TYPES[name]}" if name in _PROPERTY_TYPES else name for name in names
    ]


def _format_byte_arrays(column: Any) -> Any:
    """Format each value as signed bytes with semicolons between them, as `neo4j-admin` expects."""
    byte_lists = pa.array([np.frombuffer(data, np.int8) for data in column.to_pylist()])
    return pc.binary_join(byte_lists.cast(pa.list_(pa.string())), ";")


class _ImportFileWriter:
    """Writes the CSV files of one version, and records what their import must undo or allow.

    Attributes:
        escaped_keys: By label, the keys of the properties that have an escaped value.
        has_line_breaks: Whether any field spans lines.
    """

    def __init__(self, record: VersionRecord, directory: Path) -> None:
        self._record, self._directory = record, directory
        self.escaped_keys: dict[str, set[str]] = {}
        self.has_line_breaks = False

    def build_node_columns(self, batch: Any, label: str) -> list[Any]:
        """Return the import id, uid, escaped properties, version, label and `guarded` columns."""
        table = pa.table(add_uid_base(batch, self._record.base)).flatten()
        columns, is_guarded = [], pa.repeat(False, len(batch))
        for name, column in zip(table.column_names, table.columns, strict=True):
            if column.type == pa.string():
                is_formula = pc.match_substring_regex(column, FORMULA_PATTERN).fill_null(False)
                if pc.any(is_formula).as_py():
                    escaped = pc.binary_join_element_wise("'", column, "")
                    column = pc.if_else(is_formula, escaped, column)
                    is_guarded = pc.or_(is_guarded, is_formula)
                    self.escaped_keys.setdefault(label, set()).add(name.rpartition(".")[2])
                if pc.any(pc.match_substring_regex(column, r"[\r\n]")).as_py():
                    self.has_line_breaks = True
            columns.append(_format_byte_arrays(column) if column.type == pa.binary() else column)
        constants = (pa.repeat(value, len(batch)) for value in (self._record.version, label))
        return [batch["uid"], *columns, *constants, pc.if_else(is_guarded, True, None)]

    def write_file(self, name: str, header: list[str], batches: Iterable[list[Any]]) -> None:
        with (self._directory / f"{name}.csv").open("wb") as file:
            file.write(",".join(header).encode() + b"\n")
            for columns in batches:
                options = csv.WriteOptions(include_header=False)
                csv.write_csv(pa.table(columns, header), file, options)


def write_import_files(
    rows: Neo4jRows, graph_name: str, directory: Path, update_progress: Callable[[int], object]
) -> None:
    """Write a CSV file for each label and relationship type, `import.args` and `finish.cypher`.

    Args:
        rows: The nodes and relationships.
        graph_name: The graph's name in Neo4j.
        directory: An existing directory for the files.
        update_progress: Called with the row count of each written batch.
    """
    record = replace(VersionRecord.from_header(graph_name, rows.header), state="imported")
    writer = _ImportFileWriter(record, directory)

    def iterate_columns(label_or_type: str) -> Iterator[list[Any]]:
        for batch in rows.iterate_batches(label_or_type):
            if label_or_type in NODE_PROPERTIES:
                yield writer.build_node_columns(batch, label_or_type)
            else:
                yield [*batch.columns, pa.repeat(label_or_type, len(batch))]
            update_progress(len(batch))

    version_properties = asdict(record)
    header = [f":ID({VERSION})", *_annotate_types(version_properties), ":LABEL"]
    version_columns = [pa.array([value]) for value in (0, *version_properties.values(), VERSION)]
    writer.write_file(VERSION, header, [version_columns])
    for label, keys in NODE_PROPERTIES.items():
        header = [f":ID({label})", *_annotate_types(["uid", *keys])]
        if label == IMAGE:
            header += [
                f"{entry.key}:{entry.type}" for entry in rows.header.image_properties.values()
            ]
        header += _annotate_types(["version", ":LABEL", "guarded"])
        writer.write_file(label, header, iterate_columns(label))
    for type_name, (start, end, keys, _) in RELATIONSHIPS.items():
        header = [f":START_ID({start})", f":END_ID({end})", *_annotate_types(keys), ":TYPE"]
        writer.write_file(type_name, header, iterate_columns(type_name))
    arguments = ["--id-type=integer"]
    if writer.has_line_breaks:  # the option makes the import much slower
        arguments.append("--multiline-fields=true")
    # The importer rejects a path that has no directory part.
    arguments += [f"--nodes=./{label}.csv" for label in (VERSION, *NODE_PROPERTIES)]
    arguments += [f"--relationships=./{type_name}.csv" for type_name in RELATIONSHIPS]
    (directory / "import.args").write_text("".join(f"{argument}\n" for argument in arguments))
    statements = cypher.build_post_import_statements(writer.escaped_keys)
    script = "".join(f"{statement};\n" for statement in statements)
    (directory / "finish.cypher").write_text(script)
