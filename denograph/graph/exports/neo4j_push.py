"""Writes a new version of a graph to Neo4j beside the current one, and then publishes it.

Each batch is a numbered step, committed together with the version's step counter. So a transaction
that the driver retries writes nothing twice, and an interrupted push resumes when it is run again.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import json
from tqdm import tqdm

from denograph.errors import StoreError
from denograph.graph.exports.neo4j_rows import Neo4jRows, add_uid_base
from denograph.graph.exports.tables import ExportScope
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.stores.neo4j import cypher
from denograph.graph.stores.neo4j.connection import Neo4jConnection, Transaction
from denograph.graph.stores.neo4j.schema import (
    NODE_PROPERTIES,
    RELATIONSHIPS,
    ROW_NUMBER_BITS,
    VersionHeader,
)
from denograph.graph.stores.neo4j.versions import (
    VersionRecord,
    delete_discarded_versions,
    list_versions,
)
from denograph.utils.arrays import compute_run_start_mask, find_split_points

_BYTES_PER_STEP = 2_000_000
# The estimated size of a row, apart from its strings.
_ROW_OVERHEAD_BYTES = 100
_PROPERTY_OVERHEAD_BYTES = 20


class _PushStep(NamedTuple):
    """The rows that one transaction creates."""

    number: int
    label_or_type: str
    parameters: dict[str, list[Any]]
    row_count: int


def _iterate_step_batches(rows: Neo4jRows, uid_base: int) -> Iterator[tuple[str, Any]]:
    """Yield each step's label or type, and its record batch. All nodes precede relationships."""
    for label_or_type in (*NODE_PROPERTIES, *RELATIONSHIPS):
        for batch in rows.iterate_batches(label_or_type):
            row_bytes = np.full(len(batch), _ROW_OVERHEAD_BYTES)
            for column in batch.columns:
                if column.type in (pa.string(), pa.binary()):
                    row_bytes += pc.binary_length(column).fill_null(0).to_numpy()
                elif pa.types.is_struct(column.type):
                    row_bytes += _PROPERTY_OVERHEAD_BYTES * column.type.num_fields
            bounds = [0, *find_split_points(row_bytes, _BYTES_PER_STEP).tolist(), len(batch)]
            for start, end in pairwise(bounds):
                yield label_or_type, add_uid_base(batch[start:end], uid_base)


def _build_parameters(label_or_type: str, batch: Any) -> dict[str, list[Any]]:
    """Convert a batch to Cypher parameters, run-length encoding the `group_by` column."""
    if label_or_type in NODE_PROPERTIES:
        return dict(batch.to_pydict())
    group_column = RELATIONSHIPS[label_or_type].group_by
    group_uids = batch[group_column].to_numpy()
    run_starts = np.flatnonzero(compute_run_start_mask(group_uids))
    runs = {
        "group_uids": group_uids[run_starts].tolist(),
        "group_offsets": [*run_starts.tolist(), len(group_uids)],
    }
    return runs | dict(batch.drop_columns(group_column).to_pydict())


class _VersionWriter:
    """Writes the remaining steps of one version, and publishes it."""

    def __init__(self, connection: Neo4jConnection, record: VersionRecord) -> None:
        self._connection, self._record = connection, record

    def _lock_version(self, transaction: Transaction) -> int:
        """Lock the version's node, and return the number of the next step to write."""
        rows = transaction.run(cypher.LOCK_VERSION, version=self._record.version).values()
        if not rows or rows[0][0] not in ("writing", "current"):
            raise StoreError(f"another push or a drop of {self._record.name} superseded this push")
        return int(rows[0][1])

    def _write_step(self, step: _PushStep) -> None:
        version, statement = self._record.version, cypher.CREATE_STATEMENTS[step.label_or_type]

        def create_rows(transaction: Transaction) -> None:
            if self._lock_version(transaction) != step.number:
                return
            created_counts = transaction.run(statement, step.parameters, version=version).value()
            if created_counts != [step.row_count]:
                raise StoreError(
                    f"nodes of {version} were removed during its push. Drop it, and push again"
                )
            transaction.run(cypher.ADVANCE_STEP, version=version, step=step.number).consume()

        self._connection.execute_write(create_rows)

    def write_rows(self, rows: Neo4jRows, disable_progress: bool | None) -> None:
        total = sum(rows.header.sizes.values())
        with (
            tqdm(
                total=total, desc="Writing", unit=" rows", disable=disable_progress
            ) as progress_bar,
            ThreadPoolExecutor(1) as executor,
        ):
            batches = enumerate(_iterate_step_batches(rows, self._record.base))

            def prepare_next_step() -> _PushStep | None:
                for number, (label_or_type, batch) in batches:
                    if number >= self._record.step:
                        parameters = _build_parameters(label_or_type, batch)
                        return _PushStep(number, label_or_type, parameters, len(batch))
                    progress_bar.update(len(batch))  # committed by an interrupted push
                return None

            # A thread prepares the next step while the server executes this one.
            future = executor.submit(prepare_next_step)
            while step := future.result():
                future = executor.submit(prepare_next_step)
                self._write_step(step)
                progress_bar.update(step.row_count)

    def publish_version(self, transaction: Transaction) -> None:
        self._lock_version(transaction)
        name, version = self._record.name, self._record.version
        for statement in cypher.PUBLISH_VERSION, cypher.DISCARD_PREVIOUS_VERSION:
            transaction.run(statement, name=name, version=version).consume()


def _create_missing_schema(connection: Neo4jConnection) -> None:
    """Create the constraints and indexes that do not exist, and wait until all are online.

    Neo4j checks schema privileges before `IF NOT EXISTS`, so an existing one must not be created.
    """
    existing_keys = {tuple(row[:3]) for row in connection.run_read(cypher.LIST_INDEXES)}
    for schema_key, statement in cypher.SCHEMA_STATEMENTS.items():
        if schema_key not in existing_keys:
            connection.run_write(statement)
    for *index_key, name, state in connection.run_read(cypher.LIST_INDEXES):
        if tuple(index_key) in cypher.SCHEMA_STATEMENTS and state != "ONLINE":
            connection.run_write(cypher.AWAIT_INDEX, name=name)


def _create_version(connection: Neo4jConnection, name: str, header: VersionHeader) -> VersionRecord:
    """Create a version in the state `writing`, with a range of uids that no node uses."""
    while True:
        record = VersionRecord.from_header(name, header)
        last_uid = record.base + 2**ROW_NUMBER_BITS - 1
        if not connection.run_read(cypher.FIND_USED_UID, first=record.base, last=last_uid):
            connection.run_write(cypher.CREATE_VERSION, **asdict(record))
            return record


def _resume_or_create_version(
    connection: Neo4jConnection, name: str, header: VersionHeader, disable_progress: bool | None
) -> VersionRecord:
    """Return the unfinished version of the graph `name` that has `header`, or else create one.

    Any other unfinished version of the same name is deleted.
    """
    records = list_versions(connection, name)
    for record in records:
        record.decode_header()  # rejects a newer format before anything is changed
    unfinished_records = [record for record in records if record.state == "writing"]
    resumed_record = next(
        (record for record in unfinished_records if record.header == json.encode(header).decode()),
        None,
    )
    _create_missing_schema(connection)
    for record in unfinished_records:
        if record is not resumed_record:
            connection.run_write(cypher.DISCARD_UNFINISHED_VERSION, version=record.version)
    delete_discarded_versions(connection, name, disable_progress)
    return resumed_record or _create_version(connection, name, header)


def push_store(
    store: EmbeddedStore, connection: Neo4jConnection, name: str, disable_progress: bool | None
) -> None:
    """Write a store to Neo4j as the current version of a graph, and delete the previous version.

    Args:
        store: The graph to write.
        connection: The destination database.
        name: The graph's name in that database.
        disable_progress: tqdm's `disable`.

    Raises:
        StoreError: A transaction fails, the existing graph has a newer format, or a concurrent push
            or drop of `name` supersedes this push.
    """
    rows = Neo4jRows(ExportScope.from_store(store), disable_progress)
    header = rows.header
    logging.getLogger("denograph").info(
        f"Writing {header.node_count:,} nodes and {header.relationship_count:,} relationships "
        f"to {connection.address}."
    )
    record = _resume_or_create_version(connection, name, header, disable_progress)
    writer = _VersionWriter(connection, record)
    writer.write_rows(rows, disable_progress)
    connection.execute_write(writer.publish_version)
    delete_discarded_versions(connection, name, disable_progress)
