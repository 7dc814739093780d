"""A graph's directory: immutable generations of files, and a pointer that is swapped atomically.

flickr.graph/denograph.json        the format, the manifest, and the current generation's files
flickr.graph/generation-*/*.arrow
"""

import mmap
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import DecodeError, Raw, Struct, json
from xxhash import xxh3_64_hexdigest

from denograph.errors import StoreError
from denograph.graph.manifest import Manifest
from denograph.utils.files import lock_directory, write_atomically

FORMAT_VERSION = 1
POINTER_FILE_NAME = "denograph.json"
WORKSPACE_DIRECTORY_NAME = "denograph.work"
_LOCK_FILE_NAME = "denograph.lock"
_GENERATION_PREFIX = "generation-"
_GENERATION_ID_BYTES = 8


class FileChecksum(Struct):
    """A file's `size` in bytes, and its XXH3 `checksum` in hexadecimal."""

    size: int
    checksum: str


class _PointerFormat(Struct):
    """The only field that every format of the pointer file has."""

    format: int


class GenerationPointer(_PointerFormat):
    """The content of `denograph.json`.

    Attributes:
        generation: The name of the current generation's directory.
        files: The size and checksum of each file in that directory, by name.
        manifest: The graph's metadata.
        manifest_checksum: The XXH3 checksum of the manifest's compact JSON.
    """

    generation: str
    files: dict[str, FileChecksum]
    manifest: Manifest
    manifest_checksum: str


class _RawManifestPointer(Struct):
    """The pointer file with its manifest as undecoded JSON."""

    manifest: Raw


def make_corruption_error(directory: Path, cause: object) -> StoreError:
    """Return the error which reports that the graph in `directory` is corrupt, and its `cause`."""
    return StoreError(f"{directory} is corrupt: {cause}. Build it again")


def _hash_manifest(manifest_json: bytes | Raw) -> str:
    """Hash the JSON as it was written, so that a later manifest may have more fields."""
    return xxh3_64_hexdigest(json.format(manifest_json, indent=-1))


def _validate_format_version(directory: Path, pointer_json: bytes) -> None:
    format_version = json.decode(pointer_json, type=_PointerFormat).format
    if format_version > FORMAT_VERSION:
        raise StoreError(
            f"{directory} has format {format_version}, newer than the {FORMAT_VERSION} that this "
            "denograph reads. Install a newer denograph"
        )


def read_pointer(directory: Path) -> GenerationPointer:
    """Read and verify a graph's pointer file.

    Args:
        directory: The graph's directory.

    Returns:
        The decoded `denograph.json`.

    Raises:
        StoreError: The file is missing, unreadable, corrupt, or of a newer format.
    """
    try:
        pointer_json = (directory / POINTER_FILE_NAME).read_bytes()
        _validate_format_version(directory, pointer_json)
        pointer = json.decode(pointer_json, type=GenerationPointer)
    except FileNotFoundError, NotADirectoryError:
        if directory.exists():
            cause = f"is not a graph: it has no {POINTER_FILE_NAME}"
        else:
            cause = "does not exist"
        raise StoreError(f"{directory} {cause}. Make one with `denograph build`") from None
    except OSError as error:
        raise StoreError(f"cannot open {directory}: {error.strerror}") from error
    except (DecodeError, UnicodeDecodeError) as error:
        raise make_corruption_error(directory, f"{POINTER_FILE_NAME}: {error}") from error
    manifest_json = json.decode(pointer_json, type=_RawManifestPointer).manifest
    if _hash_manifest(manifest_json) != pointer.manifest_checksum:
        raise make_corruption_error(
            directory, f"the manifest in {POINTER_FILE_NAME} fails its checksum"
        )
    return pointer


def _sync_and_hash_file(path: Path) -> FileChecksum:
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        os.fsync(file.fileno())
        return FileChecksum(len(data), xxh3_64_hexdigest(data))


def _is_generation(path: Path) -> bool:
    name_length = len(_GENERATION_PREFIX) + 2 * _GENERATION_ID_BYTES
    return path.name.startswith(_GENERATION_PREFIX) and len(path.name) == name_length


def find_existing_ancestor(directory: Path) -> Path:
    """Return `directory` if it exists, and otherwise its nearest ancestor that does."""
    return next(path for path in (directory, *directory.absolute().parents) if path.exists())


def validate_graph_directory(directory: Path) -> None:
    """Check that writing a graph to `directory` is possible, and destroys no other data.

    Args:
        directory: It may be missing or empty, or contain a graph or a killed build's files.

    Raises:
        StoreError: `directory` contains anything else or a graph of a newer format, or it is not
            writable.
    """
    pointer_path = directory / POINTER_FILE_NAME
    try:
        if pointer_path.is_file():
            with suppress(DecodeError, UnicodeDecodeError):
                return _validate_format_version(directory, pointer_path.read_bytes())
        names = {path.name for path in directory.iterdir()} if directory.exists() else set()
        ancestor = find_existing_ancestor(directory)
    except OSError as error:
        raise StoreError(f"cannot write a graph to {directory}: {error.strerror}") from error
    if names and names.isdisjoint({_LOCK_FILE_NAME, WORKSPACE_DIRECTORY_NAME}):
        raise StoreError(
            f"{directory} is not a graph, so it will not be replaced. Choose another directory"
        )
    if not ancestor.is_dir() or not os.access(ancestor, os.W_OK):
        raise StoreError(
            f"cannot write a graph to {directory}: {ancestor} is not a writable directory"
        )


@contextmanager
def lock_graph_directory(directory: Path) -> Iterator[None]:
    """Validate and create a graph's directory, and exclude its other writers within the block.

    Another writer waits, and then sees what this one wrote. The lock is reentrant in its thread.

    Args:
        directory: The graph's directory.

    Raises:
        StoreError: `validate_graph_directory` rejects `directory`, or locking it or the block
            raises an `OSError`.
    """
    validate_graph_directory(directory)
    try:
        with lock_directory(directory, _LOCK_FILE_NAME):
            yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise StoreError(f"cannot write a graph to {directory}: {cause}") from error


def publish_generation(
    directory: Path, manifest: Manifest, write_files: Callable[[Path], None]
) -> None:
    """Write a new generation, make it current atomically, and remove the previous one.

    Args:
        directory: The graph's directory.
        manifest: The new generation's manifest.
        write_files: Writes the generation's files into the empty directory that it is given.

    Raises:
        StoreError: `directory` must not or cannot be written. The previous generation stays.
    """
    generation = directory / f"{_GENERATION_PREFIX}{os.urandom(_GENERATION_ID_BYTES).hex()}"
    with lock_graph_directory(directory):
        try:
            generation.mkdir()
            write_files(generation)
            files = {path.name: _sync_and_hash_file(path) for path in sorted(generation.iterdir())}
            checksum = _hash_manifest(json.encode(manifest))
            pointer = GenerationPointer(FORMAT_VERSION, generation.name, files, manifest, checksum)
            with write_atomically(directory / POINTER_FILE_NAME, generation) as temporary_path:
                temporary_path.write_bytes(json.format(json.encode(pointer)))
                _sync_and_hash_file(temporary_path)
        finally:
            _remove_stale_generations(directory, generation)


def _remove_stale_generations(directory: Path, new_generation: Path) -> None:
    """Remove the generations that the pointer does not name. Open graphs keep their memory maps.

    If there is no valid pointer, publishing failed, and only `new_generation` is removed.
    """
    try:
        current_name = read_pointer(directory).generation
        stale_generations = [
            path
            for path in directory.iterdir()
            if _is_generation(path) and path.name != current_name
        ]
    except StoreError:
        stale_generations = [new_generation]
    for path in stale_generations:
        shutil.rmtree(path, ignore_errors=True)
