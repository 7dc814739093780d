"""Creates and updates graphs: `build`, `add`, `upgrade` and `load`.

The builder and the corpus readers are imported inside the functions, because they would add joblib
and tqdm to `import denograph`, and so to the start-up of every query.
"""

# Some annotations name lazily imported types, which `inspect.signature` would otherwise evaluate.
from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import structs
from xxhash import xxh3_64_hexdigest

from denograph.corpus import datasets
from denograph.corpus.records import ColumnSelection
from denograph.errors import StoreError
from denograph.graph import transfer
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.factory import Target, open_graph, open_location, resolve_location
from denograph.graph.graph import Graph
from denograph.graph.manifest import DEFAULT_MAX_UNITS, BuildSettings
from denograph.graph.stores.directory import validate_graph_directory
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.stores.neo4j.address import DEFAULT_GRAPH_NAME, Neo4jAddress
from denograph.reducers.lexicon import LexiconEntries

if TYPE_CHECKING:
    from denograph.corpus.loader import CorpusSource
    from denograph.graph.builder.pipeline import BuildInput, ExecutorConfig

logger = logging.getLogger("denograph")


def _resolve_parser(parser: Target | None) -> str | None:
    """Return a package name unchanged, and a directory as an absolute path for the manifest."""
    if parser is None:
        return None
    return str(Path(parser).resolve() if Path(parser).is_dir() else parser)


def _load_lexicon_entries(lexicon: Target | LexiconEntries) -> LexiconEntries:
    from denograph.corpus.user_lexicon import read_lexicon

    return lexicon if isinstance(lexicon, tuple) else read_lexicon(Path(lexicon).expanduser())


def _locate_existing_graph(target: Target, name: str | None) -> Path | Neo4jAddress:
    """Check that the graph opens, and return its location, with its name if it is in Neo4j."""
    with open_graph(target, name) as graph:
        return resolve_location(target, graph.store.name, for_reading=True)


@contextmanager
def _open_builder(
    location: Path | Neo4jAddress, config: ExecutorConfig
) -> Iterator[tuple[Callable[[BuildInput], None], Path]]:
    """Lock `location`, and yield a function that builds a graph there, and a scratch directory."""
    from denograph.graph.builder.pipeline import build_graph
    from denograph.graph.builder.workspace import open_workspace

    if isinstance(location, Path):
        workspace_parent = location
    else:
        address_hash = xxh3_64_hexdigest(str(location).encode(errors="replace"))
        workspace_parent = datasets.get_cache_directory() / "builds" / address_hash

    def run_build(build_input: BuildInput) -> None:
        min_images = build_input.settings.min_images
        if min_images is None and isinstance(location, Path):
            build_graph(build_input, workspace, location, config)
        else:
            unpruned_directory = workspace.directory / "unpruned"
            build_graph(build_input, workspace, unpruned_directory, config)
            write_store(EmbeddedStore(unpruned_directory), min_images, config.disable_progress)

    with (
        transfer.open_destination(location) as write_store,
        open_workspace(workspace_parent) as workspace,
    ):
        yield run_build, workspace.directory


def build(
    source: CorpusSource,
    target: Target,
    workers: int | None = None,
    *,
    name: str | None = None,
    split: str | None = None,
    prefix: bool = False,
    image_column: str | None = None,
    caption_column: str | None = None,
    multiline: bool | None = None,
    parser: Target | None = None,
    lexicon: Target | LexiconEntries | None = None,
    max_units: int = DEFAULT_MAX_UNITS,
    min_images: int | None = None,
    ray: str | bool = False,
    progress: bool | None = None,
) -> Graph:
    """Build a graph from caption files, or from (image id, caption) pairs.

    Args:
        source: One path, several paths, or an iterable of (image id, caption) pairs. A path may be
            a pipe, or `-` for standard input. The format of each file is detected.
        target: The graph's directory or Neo4j address. An existing graph is replaced atomically.
        workers: The maximum number of worker processes. The default is the CPU count. The graph
            does not depend on it.
        name: The graph's name in Neo4j, if the address has none.
        split: The only split to read, such as "train". The default is to read all rows.
        prefix: Whether to prefix each image id with its source's name, as in `dogs:1`. Otherwise
            the captions of equal ids in different sources are merged.
        image_column: The column of image ids. The default is to detect it by its name.
        caption_column: The column of captions. The default is to detect it by its name.
        multiline: How to read a quoted cell whose lines are also full rows: True as one cell,
            False as separate rows. The default is to reject such a file.
        parser: The package name or the directory of a spaCy pipeline to use in place of the
            bundled parser.
        lexicon: A table of the user's words with their hypernyms and synonyms, or its entries.
            It is stored in the graph.
        max_units: The maximum number of units in a stored phrase, from 1 to 8. Queries for longer
            phrases are answered by matching.
        min_images: If set, phrases with fewer images are not stored.
        ray: The address of a Ray cluster to build on, or True for the current connection or else
            a new local cluster. It cannot be combined with `workers`.
        progress: Whether to show progress bars. The default is to show them on a terminal.

    Returns:
        The open graph.

    Raises:
        CorpusError: If a caption file or the lexicon is malformed, or there are no captions.
        InputError: If an argument is invalid, two sources use one image id for different photos,
            or Ray is unreachable.
        StoreError: If the graph cannot be written to `target`.
    """
    from denograph.graph.builder.pipeline import ExecutorConfig, validate_settings
    from denograph.graph.builder.sources import prepare_build

    config = ExecutorConfig(workers, ray, resolve_disable_progress(progress))
    location = resolve_location(target, name, for_reading=False)
    if isinstance(location, Neo4jAddress):
        location = location.with_name(location.name or DEFAULT_GRAPH_NAME)
    else:
        validate_graph_directory(location)
    settings = BuildSettings(
        max_units=max_units,
        parser=_resolve_parser(parser),
        split=split,
        prefix=prefix,
        image_column=image_column,
        caption_column=caption_column,
        min_images=min_images,
        lexicon=_load_lexicon_entries(lexicon) if lexicon else (),
    )
    validate_settings(settings)
    # A bad file fails before a directory is created, and a bad address before the corpus is read.
    build_input = prepare_build(source, settings, multiline) if isinstance(location, Path) else None
    with _open_builder(location, config) as (run_build, _):
        run_build(build_input or prepare_build(source, settings, multiline))
    return open_location(location)


def add(
    source: CorpusSource,
    target: Target,
    workers: int | None = None,
    *,
    name: str | None = None,
    split: str | None = None,
    image_column: str | None = None,
    caption_column: str | None = None,
    multiline: bool | None = None,
    replace: bool = False,
    ray: str | bool = False,
    progress: bool | None = None,
) -> Graph:
    """Add captions to a graph, and parse only those.

    The result equals a graph that is built from all the sources with the same settings. Files that
    the graph has already read are skipped.

    Args:
        source: The new caption files or (image id, caption) pairs, as in `build`.
        target: The graph's directory or Neo4j address, or the name of a loaded data set.
        workers: The maximum number of worker processes. The default is the CPU count.
        name: The graph's name in Neo4j, if the address has none.
        split: The only split to read. The default is the graph's, for files that have splits.
        image_column: The column of image ids. The default is the graph's, for files that have it.
        caption_column: The column of captions. The default is the graph's, for files that have it.
        multiline: How to read a quoted cell whose lines are also full rows, as in `build`.
        replace: Whether each image of `source` keeps only its new captions and attributes.
            Otherwise a file that corrects stored images is rejected.
        ray: The Ray cluster to build on, as in `build`.
        progress: Whether to show progress bars. The default is to show them on a terminal.

    Returns:
        The open, updated graph.

    Raises:
        CorpusError: If a caption file is malformed or has no captions.
        InputError: If an argument is invalid, a file corrects stored images without `replace`, or
            `replace` would delete the data of a file that is not in `source`.
        ReaderMismatchError: If the graph was built by another reader, and needs `upgrade`.
        StoreError: If the graph is missing, corrupt or cannot be written.
    """
    from denograph.graph.builder.pipeline import ExecutorConfig
    from denograph.graph.builder.sources import prepare_addition
    from denograph.graph.stores.copy import open_as_embedded

    config = ExecutorConfig(workers, ray, resolve_disable_progress(progress))
    location = _locate_existing_graph(target, name)
    selection = ColumnSelection(image_column, caption_column, split, multiline=multiline)
    with (
        _open_builder(location, config) as (run_build, work_directory),
        open_location(location) as graph,
    ):
        graph.phrase_index.require_current_reader()
        with open_as_embedded(graph.store, None, config.disable_progress, work_directory) as store:
            if build_input := prepare_addition(store, source, selection, replace):
                run_build(build_input)
            else:
                logger.warning("The graph has these sources already.")
    return open_location(location)


def upgrade(
    target: Target,
    *,
    name: str | None = None,
    workers: int | None = None,
    parser: Target | None = None,
    lexicon: Target | LexiconEntries | None = None,
    ray: str | bool = False,
    progress: bool | None = None,
) -> Graph:
    """Rebuild a graph from its stored captions, with the installed reader.

    Args:
        target: The graph's directory or Neo4j address, or the name of a loaded data set.
        name: The graph's name in Neo4j, if the address has none.
        workers: The maximum number of worker processes. The default is the CPU count.
        parser: A new spaCy pipeline, as in `build`. The default keeps the graph's.
        lexicon: A new lexicon, as in `build`. The default keeps the graph's, and `()` removes it.
        ray: The Ray cluster to build on, as in `build`.
        progress: Whether to show progress bars. The default is to show them on a terminal.

    Returns:
        The open, rebuilt graph.

    Raises:
        CorpusError: If the lexicon is malformed.
        InputError: If an argument is invalid, or Ray is unreachable.
        StoreError: If the graph is missing, corrupt or cannot be written.
    """
    from denograph.graph.builder.pipeline import ExecutorConfig
    from denograph.graph.builder.sources import prepare_upgrade

    config = ExecutorConfig(workers, ray, resolve_disable_progress(progress))
    location = _locate_existing_graph(target, name)
    overrides: dict[str, Any] = {"parser": _resolve_parser(parser)} if parser else {}
    if lexicon or lexicon == ():
        overrides["lexicon"] = _load_lexicon_entries(lexicon)
    with _open_builder(location, config) as (run_build, _), open_location(location) as graph:
        graph.store.verify_integrity()
        settings = structs.replace(graph.manifest.settings, **overrides)
        run_build(prepare_upgrade(graph.store, settings))
    return open_location(location)


def load(name: str, *, workers: int | None = None, progress: bool | None = None) -> Graph:
    """Open the graph of a public corpus, which the first call downloads, builds and caches.

    A cached graph that was built by another reader is upgraded.

    Args:
        name: The name of the data set: "flickr30k".
        workers: The maximum number of worker processes. The default is the CPU count.
        progress: Whether to show progress bars. The default is to show them on a terminal.

    Returns:
        The open graph, which is stored under `DENOGRAPH_CACHE` or the user's cache directory.

    Raises:
        InputError: If `name` is unknown, or a download fails or has the wrong checksum.
        StoreError: If the graph cannot be written to the cache.
    """
    terms, directory = datasets.get_dataset(name).terms, datasets.get_cached_graph_path(name)
    try:
        graph = open_graph(directory)
    except StoreError:
        validate_graph_directory(directory)
    else:
        if graph.phrase_index.is_reader_current:
            return graph
        # A new build would lose the captions or the lexicon that the user may have added.
        return upgrade(directory, workers=workers, progress=progress)
    logger.warning(terms)
    return build(datasets.download_dataset(name), directory, workers, progress=progress)
