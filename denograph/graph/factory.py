"""Resolves a directory, a data set's name or a Neo4j address, and opens the graph there."""

import os
import shlex
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from denograph.corpus import datasets
from denograph.errors import InputError, ReaderMismatchError, StoreError
from denograph.graph.graph import Graph
from denograph.graph.stores.directory import POINTER_FILE_NAME
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.stores.neo4j.address import (
    Neo4jAddress,
    is_neo4j_address,
    parse_optional_address,
)

Target = str | os.PathLike[str]


def _resolve_graph_directory(target: Target) -> Path:
    """Map a data set's name to its cached graph, unless a local graph directory has that name."""
    path = Path(target).expanduser()
    if str(target) not in datasets.DATASETS or (path / POINTER_FILE_NAME).exists():
        return path
    cached_path = datasets.get_cached_graph_path(str(target))
    if not (cached_path / POINTER_FILE_NAME).exists():
        raise StoreError(f"{target} is not loaded yet. Run `denograph load {target}`")
    return cached_path


def is_graph_reference(text: str) -> bool:
    """Test whether an argument refers to a graph, rather than being a selection expression.

    Args:
        text: The argument. The graph that it refers to need not exist.

    Returns:
        Whether `text` is a graph's directory, a Neo4j address or a data set's name, or has the
        suffix `.graph`.
    """
    return (
        os.access(Path(text, POINTER_FILE_NAME), os.F_OK)
        or is_neo4j_address(text)
        or text in datasets.DATASETS
        or text.endswith(".graph")
    )


def reject_ambiguous_name(graph: Graph, text: str) -> None:
    """Check that an argument which names a graph's directory is not also a selection.

    Args:
        graph: The graph in which `text` would select images.
        text: The argument. With a path separator or the suffix `.graph`, it is a path.

    Raises:
        InputError: `text` is the bare name of a graph's directory, and also selects images.
    """
    is_explicit_path = Path(text).name != text or text.endswith(".graph")
    if is_explicit_path or not Path(text, POINTER_FILE_NAME).exists():
        return
    try:
        image_count = len(graph.select(text))
    except InputError, ReaderMismatchError:
        return
    if image_count:
        raise InputError(
            f"{text!r} is ambiguous: it is a graph's directory, and also a selection of "
            f"{image_count:,} images. Write {shlex.quote(f'./{text}')} for the graph, or "
            f"{shlex.quote(f'({text})')} for the selection"
        )


def append_graph_name(target: str, name: str | None) -> str:
    """Combine a Neo4j address and a graph's name into one address.

    Args:
        target: A Neo4j address, or any target if `name` is None.
        name: The graph's name in the database.

    Returns:
        `target` with the suffix `#name`, or unchanged if `name` is None.

    Raises:
        InputError: `name` is given, but `target` is a directory or names another graph.
    """
    if name is None or not parse_optional_address(target, name) or target.endswith(f"#{name}"):
        return target
    return f"{target}#{name}"


def resolve_location(target: Target, name: str | None, for_reading: bool) -> Path | Neo4jAddress:
    """Parse `target`. Only `for_reading` does a data set's name stand for its cached graph."""
    if address := parse_optional_address(target, name):
        return address
    return _resolve_graph_directory(target) if for_reading else Path(target).expanduser()


def open_location(location: Path | Neo4jAddress, assets: Target | None = None) -> Graph:
    """Open the graph at a resolved location. `assets` is as in `open_graph`."""
    assets_directory = Path(assets).expanduser().absolute() if assets else None
    if isinstance(location, Path):
        return Graph(EmbeddedStore(location), assets_directory or location.absolute() / "assets")
    from denograph.graph.stores.neo4j.store import open_neo4j_store  # loads the Neo4j driver

    store = open_neo4j_store(location)
    if assets_directory is None:
        address_hash = xxh3_64_hexdigest(store.address.partition("://")[2].encode())
        assets_directory = (
            datasets.get_cache_directory() / "assets" / f"{store.name}-{address_hash}"
        )
    return Graph(store, assets_directory, follows_replacements=True)


def open_graph(target: Target, name: str | None = None, assets: Target | None = None) -> Graph:
    """Open an existing graph, in a time that does not depend on its size.

    Args:
        target: A graph's directory, a Neo4j address such as `bolt://localhost:7687#my-graph`, or
            the name of a data set that `load` has cached, such as `"flickr30k"`.
        name: The graph's name in a Neo4j database that holds several.
        assets: The directory for embedding caches and search indexes. The default is `assets` in
            the graph's directory or, for a graph in Neo4j, a directory in the user's cache.

    Returns:
        The graph. Use it as a context manager, or call `close`, to release its files or
        connections.

    Raises:
        InputError: The Neo4j address is malformed, or `name` conflicts with `target`.
        StoreError: The graph is missing, corrupt, of a newer format, or unreachable.
    """
    return open_location(resolve_location(target, name, for_reading=True), assets)
