"""Copies graphs between directories and Neo4j, and lists and drops the graphs in Neo4j."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from denograph.errors import InputError
from denograph.graph.arguments import resolve_disable_progress, validate_min_images
from denograph.graph.factory import Target, open_graph, open_location
from denograph.graph.graph import Graph
from denograph.graph.stores.directory import validate_graph_directory
from denograph.graph.stores.neo4j.address import (
    DEFAULT_GRAPH_NAME,
    Neo4jAddress,
    get_graph_name,
    is_neo4j_address,
    parse_address,
)
from denograph.graph.stores.neo4j.schema import IMAGE, PHRASE
from denograph.graph.stores.protocol import Store
from denograph.utils.notebook import ResultList

# Copies a store to a destination. It takes the store, `min_images` and `disable_progress`.
StoreWriter = Callable[[Store, int | None, bool | None], None]
_LISTED_STATES = {"current": "whole", "discarded": "being removed"}


@dataclass(frozen=True)
class GraphListing:
    """One version of a graph in Neo4j.

    Attributes:
        name: The graph's name in its database.
        state: `whole` if readers use this version, `unfinished` if its push or import has not
            completed, or `being removed`.
        images: The number of images.
        phrases: The number of stored phrases.
        nodes: The number of nodes of the complete version.
        relationships: The number of relationships of the complete version.
        version: The version's identifier, which its nodes have as their `version` property.
    """

    name: str
    state: str
    images: int
    phrases: int
    nodes: int
    relationships: int
    version: str


@contextmanager
def open_destination(location: Path | Neo4jAddress) -> Iterator[StoreWriter]:
    """Check that a graph can be written to `location`, before any long work.

    Args:
        location: A graph directory, or a Neo4j address, which stays connected within the block.

    Yields:
        A function that copies a store to `location`.

    Raises:
        StoreError: The directory must not or cannot be written, or the connection fails.
    """
    # Deferred, because tqdm would slow down `import denograph`.
    from denograph.graph.stores.copy import copy_store, open_as_embedded

    if isinstance(location, Path):
        validate_graph_directory(location)
        yield lambda store, min_images, disable_progress: copy_store(
            store, location, min_images, disable_progress
        )
        return

    # Deferred, because the Neo4j driver is slow to import.
    from denograph.graph.exports.neo4j_push import push_store
    from denograph.graph.stores.neo4j.connection import Neo4jConnection

    def write_to_neo4j(store: Store, min_images: int | None, disable_progress: bool | None) -> None:
        name = location.name or DEFAULT_GRAPH_NAME
        with open_as_embedded(store, min_images, disable_progress) as embedded_store:
            push_store(embedded_store, connection, name, disable_progress)

    with Neo4jConnection(location) as connection:
        yield write_to_neo4j


def list_graphs(address: str | None = None) -> list[GraphListing]:
    """List the graphs in a Neo4j database, including unfinished pushes and drops.

    Args:
        address: A Neo4j address, such as `neo4j://localhost:7687`. By default, that of the
            `NEO4J_URI` environment variable, or localhost.

    Returns:
        One entry for each version of each graph, sorted by name.

    Raises:
        InputError: `address` is malformed.
        StoreError: The connection fails, or a graph has a newer format or a corrupt header.
    """
    # Deferred, because the Neo4j driver is slow to import.
    from denograph.graph.stores.neo4j.connection import Neo4jConnection
    from denograph.graph.stores.neo4j.versions import list_versions

    with Neo4jConnection(parse_address(address)) as connection:
        records = [(record, record.decode_header()) for record in list_versions(connection)]
    return ResultList(
        GraphListing(
            name=record.name,
            state=_LISTED_STATES.get(record.state, "unfinished"),
            images=header.sizes[IMAGE],
            phrases=header.sizes[PHRASE],
            nodes=header.node_count,
            relationships=header.relationship_count,
            version=record.version,
        )
        for record, header in records
    )


def drop(
    address: str | None = None, *, name: str | None = None, progress: bool | None = None
) -> None:
    """Remove a graph from Neo4j.

    Nodes and relationships that a user added or extended are kept, with a warning.

    Args:
        address: A Neo4j address, which may end in `#name`. By default, that of the `NEO4J_URI`
            environment variable, or localhost.
        name: The graph's name. It is required unless `address` has it.
        progress: Whether to show a progress bar. By default, only on a terminal.

    Raises:
        InputError: `address` is malformed, or the name is missing, invalid or given twice
            differently.
        StoreError: The connection fails, or the graph is missing or has a newer format.
    """
    # Deferred, because the Neo4j driver is slow to import.
    from denograph.graph.stores.neo4j.connection import Neo4jConnection
    from denograph.graph.stores.neo4j.versions import drop_graph

    location = parse_address(address, name)
    if location.name is None:
        raise InputError("name the graph to drop. `denograph neo4j list` shows the names")
    with Neo4jConnection(location) as connection:
        drop_graph(connection, location.name, resolve_disable_progress(progress))


def push(
    graph: Graph | Target,
    address: str | None = None,
    *,
    name: str | None = None,
    min_images: int | None = None,
    progress: bool | None = None,
) -> Graph:
    """Copy a graph into Neo4j.

    An existing graph of the same name is replaced once the copy is complete. An interrupted push
    resumes when it is run again.

    Args:
        graph: An open graph, or the directory or Neo4j address of one.
        address: The destination, which may end in `#name`. By default, the server of the
            `NEO4J_URI` environment variable, or localhost.
        name: The graph's name in Neo4j. By default, the name of the source graph or its directory.
        min_images: Store only phrases with at least this many images. Rarer phrases are still
            answered, by matching. By default, all stored phrases are copied.
        progress: Whether to show progress bars. By default, only on a terminal.

    Returns:
        The copy, opened in Neo4j.

    Raises:
        InputError: `address` or `name` is invalid, or `min_images` is below 1.
        StoreError: The source is missing or corrupt, the connection fails, or a concurrent push or
            drop of the same name supersedes this push.
    """
    location = parse_address(address, name)
    with _open_source_store(graph, None) as store:
        location = location.with_name(location.name or get_graph_name(store))
        return _copy_and_open(store, location, min_images, progress)


def pull(
    graph: Graph | Target,
    target: Target,
    *,
    name: str | None = None,
    min_images: int | None = None,
    progress: bool | None = None,
) -> Graph:
    """Copy a graph into a directory.

    Args:
        graph: An open graph, or the Neo4j address or directory of one.
        target: The destination directory. It must be missing, empty, or a graph to replace.
        name: The source graph's name, if `graph` is a Neo4j address.
        min_images: Store only phrases with at least this many images. Rarer phrases are still
            answered, by matching. By default, all stored phrases are copied.
        progress: Whether to show a progress bar. By default, only on a terminal.

    Returns:
        The copy, opened in `target`.

    Raises:
        InputError: `target` is a Neo4j address, the source's address or `name` is invalid, or
            `min_images` is below 1.
        StoreError: The source is missing, corrupt or unreachable, or `target` cannot be written.
    """
    if is_neo4j_address(target):
        raise InputError(
            "a pull writes a directory, but its target is a Neo4j address. To write to Neo4j, "
            "use `denograph neo4j push`"
        )
    with _open_source_store(graph, name) as store:
        return _copy_and_open(store, Path(target).expanduser(), min_images, progress)


@contextmanager
def _open_source_store(graph: Graph | Target, name: str | None) -> Iterator[Store]:
    """Yield the store of `graph`, and close it afterwards only if it was opened here."""
    with nullcontext(graph) if isinstance(graph, Graph) else open_graph(graph, name) as source:
        yield source.store


def _copy_and_open(
    store: Store, location: Path | Neo4jAddress, min_images: int | None, progress: bool | None
) -> Graph:
    validate_min_images(min_images)
    with open_destination(location) as write_store:
        write_store(store, min_images, resolve_disable_progress(progress))
    return open_location(location)
