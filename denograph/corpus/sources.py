"""Names the sources of a corpus, and recognizes files that a graph has already read."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import chain, count, pairwise
from pathlib import Path

from msgspec import structs

from denograph.corpus.records import SourceFile
from denograph.errors import CorpusError

# The manifest entry for captions that were passed as (image id, caption) pairs.
PAIRS_FILE = SourceFile("the pairs", "", "")
_BLOCK_SIZE = 1 << 20  # bytes

# Selects, from the stored sources with files of the same names, the one that new files revise.
RevisionFinder = Callable[[list[str]], str | None]


def _hash_file_prefix(path: Path, byte_count: int) -> str:
    """Return the SHA-256 checksum of the first `byte_count` bytes of `path`."""
    digest = hashlib.sha256()
    try:
        with path.open("rb") as file:
            for remaining in range(byte_count, 0, -_BLOCK_SIZE):
                digest.update(file.read(min(remaining, _BLOCK_SIZE)))
    except OSError as error:
        raise CorpusError(path, f"cannot be read: {error.strerror}") from error
    return digest.hexdigest()


def _extends_file(path: Path, stored_file: SourceFile) -> bool:
    """Return whether `path` has the bytes of `stored_file`, followed by nothing or whole lines."""
    if _hash_file_prefix(path, stored_file.size) != stored_file.sha256:
        return False
    with path.open("rb") as file:
        file.seek(stored_file.size - 1)
        boundary = file.read(2)
    return len(boundary) == 1 or b"\n" in boundary or b"\r" in boundary


class SourceRegistry:
    """Assigns files to named sources, and tracks how they relate to a graph's stored files.

    Attributes:
        new_files: The files that are read now.
        appended_sources: The stored sources that are read again, and have at most gained lines.
        revised_sources: The stored sources that are read again, and have other changes.
    """

    def __init__(
        self, stored_files: Sequence[SourceFile], part: str, has_prefix: bool, replace: bool = False
    ) -> None:
        """Create a registry without new files.

        Args:
            stored_files: The files of the graph that is added to.
            part: The split and columns that are selected, for `SourceFile.part`.
            has_prefix: Whether image ids are prefixed with the name of their source.
            replace: Whether a stored file is read again, even if it is unchanged.
        """
        self._stored_files, self._part = stored_files, part
        self._has_prefix, self._replace = has_prefix, replace
        self.new_files: list[SourceFile] = []
        self.appended_sources: set[str] = set()
        self.revised_sources: set[str] = set()
        self._files_after_replacement: list[SourceFile] = []

    @property
    def files(self) -> list[SourceFile]:
        """The stored and the new files. After `apply_replacement`, a source keeps its position."""
        return self._files_after_replacement or [*self._stored_files, *self.new_files]

    @property
    def has_several_sources(self) -> bool:
        """Whether `files` belong to more than one source."""
        files = self._files_after_replacement or chain(self._stored_files, self.new_files)
        return any(previous.source != current.source for previous, current in pairwise(files))

    def register_pairs(self) -> None:
        """Record that the new captions are (image id, caption) pairs."""
        if self._replace or PAIRS_FILE not in self._stored_files:
            self.new_files.append(PAIRS_FILE)

    def _get_content_key(self, file: SourceFile) -> tuple[str, str, str]:
        """Return a key for duplicates. With prefixes, a renamed copy describes other images."""
        return file.sha256, file.part, file.name if self._has_prefix else ""

    def _find_stored_source(self, paths: list[Path], find_revised: RevisionFinder) -> str | None:
        """Return the stored source of which `paths` are an extended or a revised version."""
        new_sources = {file.source for file in self.new_files}
        paths_by_name = {path.name: path for path in paths}
        same_name_files = [
            file
            for file in self._stored_files
            if file.name in paths_by_name and file.source not in new_sources
        ]
        candidates = list(dict.fromkeys(file.source for file in same_name_files))
        for source in candidates:
            files = [file for file in same_name_files if file.source == source and file.size]
            if files and all(_extends_file(paths_by_name[file.name], file) for file in files):
                self.appended_sources.add(source)
                return source
        if revised_source := find_revised(candidates) if candidates else None:
            self.revised_sources.add(revised_source)
        return revised_source

    def _make_source_name(self, path: Path) -> str:
        """Return the stem of `path`, with a number from 2 if that name is in use."""
        used_names = {file.source for file in self.files}
        stem = path.name.split(".")[0].removesuffix("_images") or "source"
        names = (f"{stem}{number}" if number > 1 else stem for number in count(1))
        return next(name for name in names if name not in used_names)

    def register_files(self, paths: list[Path], find_revised: RevisionFinder) -> str | None:
        """Register the files of one source.

        Args:
            paths: One caption file, or a Multi30k image list and its caption files.
            find_revised: Is called if stored files have the same names but other content.

        Returns:
            The source's name, or None if all its files have been read already.
        """
        files = [
            SourceFile(path.name, _hash_file_prefix(path, size), "", size, self._part)
            for path, size in ((path, path.stat().st_size) for path in paths)
        ]
        read_files = self.new_files if self._replace else self.files
        if set(map(self._get_content_key, files)) <= set(map(self._get_content_key, read_files)):
            return None
        source = self._find_stored_source(paths, find_revised) or self._make_source_name(paths[0])
        self.new_files += [structs.replace(file, source=source) for file in files]
        return source

    def update_new_files(self, source: str, **fields: tuple[str, ...]) -> None:
        """Set `fields`, the columns and splits that were read, in the new files of `source`."""
        self.new_files[:] = [
            structs.replace(file, **fields) if file.source == source else file
            for file in self.new_files
        ]

    def apply_replacement(self, changed_sources: set[str], kept_sources: set[str]) -> None:
        """Drop the stored sources that have no image left, and mark those that lost some.

        Args:
            changed_sources: The sources of the images that are replaced.
            kept_sources: The sources of the other stored images.
        """
        source_order = list(dict.fromkeys(file.source for file in self.files))
        reread_keys = set(map(self._get_content_key, self.new_files))
        remaining_files = [
            # The graph no longer has all the data of such a file, so it must not count as read.
            structs.replace(file, size=0, part="partly replaced")
            if file.source in changed_sources and file != PAIRS_FILE
            else file
            for file in self._stored_files
            if file.source in kept_sources and self._get_content_key(file) not in reread_keys
        ]
        self._files_after_replacement = sorted(
            [*remaining_files, *self.new_files], key=lambda file: source_order.index(file.source)
        )
