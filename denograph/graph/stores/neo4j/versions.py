"""The versions of the graphs in a database, and their deletion.

A version's state goes from `writing` (or `imported`) to `current` to `discarded`. Its nodes are
then deleted, and a version node that a user has modified remains in the state `gone`.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from msgspec import DecodeError, json
from tqdm import tqdm

from denograph.errors import StoreError
from denograph.graph.stores.neo4j import cypher
from denograph.graph.stores.neo4j.address import DEFAULT_GRAPH_NAME
from denograph.graph.stores.neo4j.connection import Neo4jConnection, Transaction
from denograph.graph.stores.neo4j.image_properties import convert_attributes
from denograph.graph.stores.neo4j.schema import (
    FORMAT_VERSION,
    IMAGE,
    NODE_PROPERTIES,
    RELATIONSHIPS,
    ROW_NUMBER_BITS,
    UID_BITS,
    FormatHeader,
    VersionHeader,
)

_NODES_PER_TRANSACTION = 2000
_RELATIONSHIPS_PER_TRANSACTION = 20_000


@dataclass(frozen=True)
class VersionRecord:
    """The properties of a `DenoVersion` node, under their stored names.

    Attributes:
        name: The graph's name.
        version: The version's identifier, `name@` and eight random hexadecimal digits.
        base: The offset from a node's row number to its `uid`.
        state: `writing`, `imported`, `current` or `discarded`.
        step: The number of steps that its push has committed.
        header: The `VersionHeader`, as JSON.
    """

    name: str
    version: str
    base: int
    state: str
    step: int
    header: str

    @staticmethod
    def from_header(name: str, header: VersionHeader) -> VersionRecord:
        """Create the record of a new version of the graph `name`, in the state `writing`."""
        return VersionRecord(
            name=name,
            version=f"{name}@{secrets.token_hex(4)}",
            base=secrets.randbits(UID_BITS - ROW_NUMBER_BITS) << ROW_NUMBER_BITS,
            state="writing",
            step=0,
            header=json.encode(header).decode(),
        )

    def decode_header(self) -> VersionHeader:
        """Return the decoded `header`.

        Raises:
            StoreError: The header is corrupt, or of a newer format.
        """
        try:
            format_version = json.decode(self.header, type=FormatHeader).format
            if format_version > FORMAT_VERSION:
                raise StoreError(
                    f"the graph {self.name} has format {format_version}, newer than the "
                    f"{FORMAT_VERSION} that this denograph reads. Install a newer denograph"
                )
            return json.decode(self.header, type=VersionHeader)
        except (DecodeError, TypeError) as error:
            raise StoreError(f"the header of the graph {self.name} is corrupt: {error}") from error

    def iterate_uid_ranges(self, label: str) -> Iterator[dict[str, Any]]:
        """Split the nodes of one label into ranges that each fit in a transaction.

        Args:
            label: A key of `NODE_PROPERTIES`.

        Yields:
            The parameters of a counting or deleting statement. `first` and `last` are inclusive.
        """
        header = self.decode_header()
        node_numbers = header.get_node_numbers(label)
        for start in range(0, len(node_numbers), _NODES_PER_TRANSACTION):
            batch = node_numbers[start : start + _NODES_PER_TRANSACTION]
            yield {
                "version": self.version,
                "rules": header.rules,
                "first": self.base + batch[0],
                "last": self.base + batch[-1],
            }


def list_versions(connection: Neo4jConnection, name: str | None = None) -> list[VersionRecord]:
    """Return the versions of the graph `name`, or by default of all graphs, sorted by name."""
    records = [VersionRecord(*row) for row in connection.run_read(cypher.LIST_VERSIONS)]
    return [record for record in records if name in (None, record.name)]


def find_current_version(connection: Neo4jConnection, name: str | None) -> VersionRecord:
    """Find the version of a graph that readers use.

    Args:
        connection: The database.
        name: The graph's name. None means the only graph, or else `DEFAULT_GRAPH_NAME`.

    Returns:
        The version in the state `current`.

    Raises:
        StoreError: The graph is missing or unfinished, or `name` is None and ambiguous.
    """
    records, server = list_versions(connection), connection.address.server
    current_by_name = {record.name: record for record in records if record.state == "current"}
    requested_name = name or (
        next(iter(current_by_name)) if len(current_by_name) == 1 else DEFAULT_GRAPH_NAME
    )
    if requested_name in current_by_name:
        return current_by_name[requested_name]
    for record in records:
        is_requested = record.name == name or not (name or current_by_name)
        if is_requested and record.state in ("writing", "imported"):
            remedy = "Push it again" if record.state == "writing" else "Run its finish.cypher"
            raise StoreError(f"the graph {record.name} in {server} is incomplete. {remedy}")
    if not current_by_name:
        raise StoreError(f"{server} has no graph. Make one with `denograph neo4j push`")
    cause = f"has no graph named {name!r}" if name else "has several graphs, so name one"
    raise StoreError(f"{server} {cause}. It has {', '.join(current_by_name)}")


def count_elements(connection: Neo4jConnection, record: VersionRecord, label_or_type: str) -> int:
    """Count a version's nodes with a label, or its relationships of a type, in the database."""
    label = RELATIONSHIPS[label_or_type].start if label_or_type in RELATIONSHIPS else label_or_type
    return sum(
        connection.run_read(cypher.COUNT_STATEMENTS[label_or_type], **uid_range)[0][0]
        for uid_range in record.iterate_uid_ranges(label)
    )


def _delete_images(
    connection: Neo4jConnection, header: VersionHeader, uid_range: dict[str, Any]
) -> None:
    """Delete the images whose properties are those that their `attributes` were converted to."""
    images = []
    for uid, attributes_json in connection.run_read(cypher.GET_IMAGE_ATTRIBUTES, **uid_range):
        with suppress(DecodeError, TypeError, ValueError):  # a user has overwritten `attributes`
            attributes = json.decode(attributes_json, type=dict[str, Any])
            properties = convert_attributes(attributes, header.image_properties)
            images.append({"uid": uid, "properties": properties})
    connection.run_write(cypher.DELETE_IMAGES, images=images)


def _delete_version(
    connection: Neo4jConnection, record: VersionRecord, disable_progress: bool | None
) -> None:
    """Delete a version in small transactions, except for what a user has modified."""
    header = record.decode_header()
    row_count, limit = sum(header.sizes.values()), _RELATIONSHIPS_PER_TRANSACTION
    with tqdm(
        total=row_count, desc="Removing", unit=" rows", disable=disable_progress
    ) as progress_bar:
        for type_name, relationship in RELATIONSHIPS.items():
            statement = cypher.DELETE_RELATIONSHIPS[type_name]
            for uid_range in record.iterate_uid_ranges(relationship.start):
                deleted_count = limit
                while deleted_count == limit:
                    ((deleted_count,),) = connection.run_write(statement, limit=limit, **uid_range)
                    progress_bar.update(deleted_count)
        for label in NODE_PROPERTIES:
            for uid_range in record.iterate_uid_ranges(label):
                if label == IMAGE:
                    _delete_images(connection, header, uid_range)
                else:
                    connection.run_write(cypher.DELETE_NODES[label], **uid_range)
                progress_bar.update(uid_range["last"] - uid_range["first"] + 1)
    remaining_count = sum(count_elements(connection, record, label) for label in NODE_PROPERTIES)
    if remaining_count:
        logging.getLogger("denograph").warning(
            f"Kept {remaining_count:,} nodes of version {record.version}, as they have labels, "
            "properties or relationships that denograph did not write."
        )

    def delete_version_node(transaction: Transaction) -> None:
        for statement in cypher.MARK_VERSION_DELETED, cypher.DELETE_VERSION:
            transaction.run(statement, version=record.version).consume()

    connection.execute_write(delete_version_node)


def delete_discarded_versions(
    connection: Neo4jConnection, name: str, disable_progress: bool | None
) -> None:
    """Delete the versions of the graph `name` that are in the state `discarded`."""
    for record in list_versions(connection, name):
        if record.state == "discarded":
            _delete_version(connection, record, disable_progress)


def drop_graph(connection: Neo4jConnection, name: str, disable_progress: bool | None) -> None:
    """Discard all versions of a graph in one transaction, and then delete them.

    Args:
        connection: The database.
        name: The graph's name.
        disable_progress: tqdm's `disable`.

    Raises:
        StoreError: The graph is missing, or a version's header is corrupt or of a newer format.
    """
    if not (records := list_versions(connection, name)):
        find_current_version(connection, name)  # raises an error that lists the existing graphs
    for record in records:
        record.decode_header()  # rejects a newer format before anything is changed

    def discard_versions(transaction: Transaction) -> None:
        for statement in cypher.DISCARD_ALL_VERSIONS, cypher.UNPUBLISH_GRAPH, cypher.DELETE_GRAPH:
            transaction.run(statement, name=name).consume()

    connection.execute_write(discard_versions)
    delete_discarded_versions(connection, name, disable_progress)
