"""Selects an export's format and scope, and installs its files only once they are complete."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tqdm import tqdm

from denograph.errors import InputError
from denograph.graph.arguments import validate_min_images
from denograph.graph.exports import graphml, graphviz, illinois, neo4j_csv, parquet
from denograph.graph.exports.neo4j_rows import Neo4jRows
from denograph.graph.exports.tables import ExportScope
from denograph.graph.manifest import KIND_GROUPS
from denograph.graph.query.neighbourhood import Neighbourhood, build_neighbourhood
from denograph.graph.query.phrase_index import PhraseIndex, Query
from denograph.graph.stores.copy import open_as_embedded
from denograph.graph.stores.directory import find_existing_ancestor
from denograph.graph.stores.neo4j.address import get_graph_name, is_neo4j_address
from denograph.utils.checksums import ChecksumManifest, has_valid_checksum
from denograph.utils.files import (
    OVERWRITE_HINT,
    create_scratch_directory,
    report_write_errors,
    stage_with_checksum,
    validate_output_file,
)

# The formats that are one text file, each with the function that generates its text.
_TEXT_GENERATORS: dict[str, Callable[[ExportScope], Iterator[str]]] = {
    "graphml": graphml.generate_graphml,
    "dot": graphviz.generate_dot,
    "svg": graphviz.generate_svg,
}
_DIRECTORY_FORMATS = ("parquet", "neo4j", "illinois")
FORMATS = (*_TEXT_GENERATORS, *_DIRECTORY_FORMATS)
# A directory needs a checksum manifest, because a captions.parquet in it may be the user's file.
_CHECKSUM_MANIFEST_PREFIX = ".denograph-"
# A phrase whose default neighbourhood is exported, a neighbourhood, or None for the whole graph.
ExportFocus = Query | Neighbourhood | None


@dataclass(frozen=True)
class ExportResult:
    """What an export wrote.

    Attributes:
        files: The paths of the written files, sorted by name.
        phrases: The number of exported phrases.
        edges: The number of exported reductions between them.
    """

    files: list[Path]
    phrases: int
    edges: int


def _resolve_format(target: Path, format_name: str | None) -> str:
    """Return `format_name` in lower case, or by default the suffix of `target`."""
    file_format = (format_name or target.suffix[1:]).lower()
    if file_format not in FORMATS:
        if format_name:
            cause = f"unknown format {format_name!r}"
        else:
            cause = f"cannot infer a format from the suffix of {target}"
        raise InputError(f"{cause}. The formats are {', '.join(FORMATS)}")
    return file_format


def _read_checksum_manifest(directory: Path, file_format: str) -> ChecksumManifest:
    return ChecksumManifest(directory / f"{_CHECKSUM_MANIFEST_PREFIX}{file_format}")


def _validate_output_directory(target: Path, file_format: str, overwrite: bool) -> None:
    """Check that `target` is missing, empty or an unmodified export, unless `overwrite` is set."""
    if target.exists() and not target.is_dir():
        raise InputError(f"{target} is a file, but the {file_format} export is a directory")
    manifest = _read_checksum_manifest(target, file_format)
    earlier_files = manifest.list_files()
    for path in earlier_files:
        validate_output_file(path, overwrite, manifest.matches_file)
    if not earlier_files and not overwrite and (other_files := sorted(target.glob("[!.]*"))):
        raise InputError(
            f"{target} contains other files, such as {other_files[0].name}. {OVERWRITE_HINT}"
        )


def _install_directory(
    staging_directory: Path, target: Path, file_format: str, overwrite: bool
) -> list[Path]:
    """Move the finished files into `target`, and return their new paths."""
    target.mkdir(parents=True, exist_ok=True)
    manifest = _read_checksum_manifest(target, file_format)
    staged_files = sorted(staging_directory.iterdir())
    for path in staged_files:
        validate_output_file(target / path.name, overwrite, manifest.matches_file)
    return manifest.install_files(staged_files)


def _prune_neighbourhood(neighbourhood: Neighbourhood, min_images: int) -> Neighbourhood:
    """Remove the phrases with fewer than `min_images` images, except for the centre."""
    entries = neighbourhood.phrases[:1] + [
        entry for entry in neighbourhood.phrases[1:] if entry.count >= min_images
    ]
    phrases = {entry.phrase for entry in entries}
    edges = [edge for edge in neighbourhood.edges if phrases >= {edge.child, edge.parent}]
    return Neighbourhood(entries, edges)


@contextmanager
def open_export_scope(
    phrase_index: PhraseIndex,
    focus: ExportFocus,
    min_images: int | None,
    disable_progress: bool | None,
) -> Iterator[ExportScope]:
    """Select the phrases and images to export.

    Args:
        phrase_index: The graph's phrase index.
        focus: A phrase or a neighbourhood, or None for the whole graph.
        min_images: The minimum image count of an exported phrase, or None for no minimum.
        disable_progress: tqdm's `disable`.

    Yields:
        The scope. For a whole graph it may read a temporary copy, which is removed afterwards.

    Raises:
        InputError: `min_images` is below 1, or `focus` is not a valid phrase.
        StoreError: The graph is corrupt, or its copy cannot be written.
    """
    validate_min_images(min_images)
    if focus is None:
        with open_as_embedded(phrase_index.store, min_images, disable_progress) as store:
            yield ExportScope.from_store(store)
        return
    if not isinstance(focus, Neighbourhood):
        focus = build_neighbourhood(phrase_index, focus)
    yield ExportScope.from_neighbourhood(phrase_index, _prune_neighbourhood(focus, min_images or 0))


def _create_progress_bar(disable_progress: bool | None) -> Any:
    return tqdm(desc="Writing", unit=" rows", disable=disable_progress)


def _write_text_file(
    scope: ExportScope, file_format: str, path: Path, disable_progress: bool | None
) -> None:
    with (
        _create_progress_bar(disable_progress) as progress_bar,
        path.open("w", encoding="utf-8", newline="\n") as file,
    ):
        for line in _TEXT_GENERATORS[file_format](scope):
            file.write(line)
            progress_bar.update()


def _write_directory(
    scope: ExportScope,
    file_format: str,
    directory: Path,
    graph_name: str,
    disable_progress: bool | None,
) -> None:
    # Computing the Neo4j rows shows a progress bar too, so it precedes this function's.
    rows = Neo4jRows(scope, disable_progress) if file_format == "neo4j" else None
    with _create_progress_bar(disable_progress) as progress_bar:
        if rows:
            neo4j_csv.write_import_files(rows, graph_name, directory, progress_bar.update)
        elif file_format == "parquet":
            parquet.write_parquet_files(scope, directory, progress_bar.update)
        else:
            illinois.write_illinois_files(scope, directory, progress_bar.update)


def export_graph(
    phrase_index: PhraseIndex,
    target: Path,
    focus: ExportFocus,
    format_name: str | None,
    min_images: int | None,
    disable_progress: bool | None,
    overwrite: bool = False,
) -> ExportResult:
    """Export a graph or a neighbourhood to a file or a directory.

    Args:
        phrase_index: The graph's phrase index.
        target: The output file, or the output directory for parquet, neo4j and illinois.
        focus: A phrase or a neighbourhood, or None for the whole graph.
        format_name: One of `FORMATS`, in any case, or None to use the suffix of `target`.
        min_images: The minimum image count of an exported phrase, or None for no minimum.
        disable_progress: tqdm's `disable`.
        overwrite: Whether to replace files other than an unmodified earlier export.

    Returns:
        The written files, and the numbers of phrases and edges in them.

    Raises:
        InputError: An argument is invalid, `target` must not or cannot be written, or the format
            cannot represent the graph.
        StoreError: The graph is corrupt.
    """
    if is_neo4j_address(target):
        raise InputError("an export writes files. To write to Neo4j, use `denograph neo4j push`")
    file_format = _resolve_format(target, format_name)
    if target.is_symlink():
        target = target.resolve()
    if file_format == "svg" and focus is None:
        phrase_count = sum(
            len(phrase_index.get_group_range(group, min_images or 1))
            for group in range(len(KIND_GROUPS))
        )
        graphviz.validate_svg_size(phrase_count)
    graph_name = get_graph_name(phrase_index.store)
    with report_write_errors(target):
        if file_format in _TEXT_GENERATORS:
            validate_output_file(target, overwrite, has_valid_checksum)
            with (
                open_export_scope(phrase_index, focus, min_images, disable_progress) as scope,
                stage_with_checksum(target, file_format, overwrite) as temporary_path,
            ):
                _write_text_file(scope, file_format, temporary_path, disable_progress)
            return ExportResult([target], scope.phrase_count, scope.edge_count)
        _validate_output_directory(target, file_format, overwrite)
        with (
            create_scratch_directory(find_existing_ancestor(target)) as staging_directory,
            open_export_scope(phrase_index, focus, min_images, disable_progress) as scope,
        ):
            _write_directory(scope, file_format, staging_directory, graph_name, disable_progress)
            files = _install_directory(staging_directory, target, file_format, overwrite)
    return ExportResult(files, scope.phrase_count, scope.edge_count)
