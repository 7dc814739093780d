"""Safe file output: atomic writes, directory locks, overwrite checks and CSV formula escaping."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from denograph.errors import InputError
from denograph.utils.checksums import embed_checksum, has_valid_checksum

_SCRATCH_PREFIX = ".denograph-scratch-"
# Created only after its parent is locked, so a scratch directory with it and no lock is abandoned.
_SCRATCH_CONTENT_NAME = "in-use"
_SCRATCH_LOCK_NAME = "lock"

PARTIAL_PREFIX = ".denograph-partial-"
OVERWRITE_HINT = "Choose another name, or pass `overwrite=True`"
# Matches a cell that a spreadsheet would evaluate, or that starts with the escaping apostrophe.
FORMULA_PATTERN = r"^(\s*[=+\-@＝＋－＠]|['\t\r\n])"  # noqa: RUF001


def escape_formula(text: str) -> str:
    """Escape a CSV cell, so that a spreadsheet does not evaluate it as a formula.

    >>> escape_formula("=1+1"), escape_formula("-2.5"), unescape_formula(escape_formula("'tis"))
    ("'=1+1", '-2.5', "'tis")

    Args:
        text: The cell's value.

    Returns:
        `text` with a leading apostrophe if it matches `FORMULA_PATTERN` and is not a negative
        number, and otherwise unchanged.
    """
    is_formula = re.match(FORMULA_PATTERN, text) and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", text)
    return f"'{text}" if is_formula else text


def unescape_formula(cell: str) -> str:
    """Return `cell` without the apostrophe that `escape_formula` added, if it has one."""
    return cell[1:] if cell[:1] == "'" and re.match(FORMULA_PATTERN, cell[1:]) else cell


@contextmanager
def write_atomically(path: Path, staging_directory: Path | None = None) -> Iterator[Path]:
    """Write a temporary file, and rename it to `path` if the block succeeds.

    Args:
        path: The file to create or replace. Its directory must exist.
        staging_directory: A private directory on the same file system, in which the temporary file
            has the name of `path`. By default it is beside `path`, with a unique name that starts
            with `PARTIAL_PREFIX`.

    Yields:
        The temporary path to write. It is removed if the block raises.
    """
    if staging_directory:
        temporary_path = staging_directory / path.name
    else:
        temporary_path = path.with_name(f"{PARTIAL_PREFIX}{os.urandom(4).hex()}-{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    except BaseException:
        temporary_path.unlink(missing_ok=True)
        raise


@contextmanager
def lock_directory(directory: Path, lock_name: str, *, wait: bool = True) -> Iterator[None]:
    """Create `directory` if necessary, and exclude its other writers.

    Args:
        directory: The directory to lock.
        lock_name: The name of the lock file in `directory`.
        wait: Whether to wait for another writer. A waiting lock is reentrant within its thread.

    Raises:
        BlockingIOError: `wait` is false, and another writer has the lock.
        OSError: The directory or the lock file cannot be created.
    """
    from filelock import FileLock, Timeout  # slow to import, and queries never lock

    directory.mkdir(parents=True, exist_ok=True)
    lock = FileLock(directory.resolve() / lock_name, is_singleton=wait)
    try:
        acquisition = lock.acquire(0)
    except Timeout:
        if not wait:
            raise BlockingIOError(f"{directory} is locked by another writer") from None
        logging.getLogger("denograph").warning(f"Waiting for another writer of {directory}.")
        acquisition = lock.acquire()
    with acquisition:
        yield


def validate_output_file(
    path: Path, overwrite: bool = False, is_earlier_output: Callable[[Path], bool] | None = None
) -> None:
    """Check that writing `path` destroys no data. Call it before any long work.

    Args:
        path: The output file. It may be missing or empty.
        overwrite: Whether any regular file may be replaced.
        is_earlier_output: Identifies the earlier output of the same writer, which may be replaced.

    Raises:
        InputError: `path` is not a regular file, or has content that must not be replaced.
    """
    with report_write_errors(path):
        if not path.exists():
            return
        if not path.is_file():
            raise InputError(f"{path} is a directory or a device, but the output is one file")
        if overwrite or not path.stat().st_size or (is_earlier_output and is_earlier_output(path)):
            return
    cause = ", and is not an unmodified output of denograph" if is_earlier_output else ""
    raise InputError(f"{path} exists already{cause}. {OVERWRITE_HINT}")


@contextmanager
def report_write_errors(path: Path) -> Iterator[None]:
    """Convert operating system errors in the block to errors that name the output.

    Args:
        path: The output file or directory, for the message.

    Raises:
        InputError: The block raised an `OSError`.
    """
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"cannot write {path}: {cause}") from error


@contextmanager
def stage_output_file(
    path: Path, overwrite: bool = False, is_earlier_output: Callable[[Path], bool] | None = None
) -> Iterator[Path]:
    """Write an output file atomically, without replacing the user's data.

    `validate_output_file` runs before the block and again after it, as a file may have appeared
    meanwhile.

    Args:
        path: The output file. A symbolic link is followed, and missing directories are created.
        overwrite: Whether any regular file may be replaced.
        is_earlier_output: Identifies the earlier output of the same writer, which may be replaced.

    Yields:
        A temporary path to write, which is moved to `path` if the block succeeds.

    Raises:
        InputError: `path` must not be replaced, or cannot be written.
    """
    validate_output_file(path, overwrite, is_earlier_output)
    with report_write_errors(path):
        destination = path.resolve()
        destination.parent.mkdir(parents=True, exist_ok=True)
        with (
            create_scratch_directory(destination.parent) as staging_directory,
            write_atomically(destination, staging_directory) as temporary_path,
        ):
            yield temporary_path
            validate_output_file(path, overwrite, is_earlier_output)


@contextmanager
def stage_with_checksum(path: Path, file_format: str, overwrite: bool) -> Iterator[Path]:
    """Write a file as `stage_output_file` does, with a checksum that lets a later run replace it.

    Args:
        path: The output file.
        file_format: graphml, svg, dot, pdf or png.
        overwrite: Whether a file without a valid checksum may be replaced.

    Yields:
        A temporary path to write, which is moved to `path` if the block succeeds.

    Raises:
        InputError: `path` must not be replaced, or cannot be written.
    """
    with stage_output_file(path, overwrite, has_valid_checksum) as temporary_path:
        yield temporary_path
        embed_checksum(temporary_path, file_format)


def _remove_abandoned_scratch_directories(parent: Path) -> None:
    for content_directory in parent.glob(f"{_SCRATCH_PREFIX}*/{_SCRATCH_CONTENT_NAME}"):
        directory = content_directory.parent
        with suppress(OSError), lock_directory(directory, _SCRATCH_LOCK_NAME, wait=False):
            shutil.rmtree(directory, ignore_errors=True)


@contextmanager
def create_scratch_directory(parent: Path | None = None) -> Iterator[Path]:
    """Create a temporary directory, and remove those that killed processes left in `parent`.

    Args:
        parent: An existing directory. By default, the system's temporary directory.

    Yields:
        An empty directory, which is removed after the block.
    """
    _remove_abandoned_scratch_directories(parent or Path(gettempdir()))
    with (
        TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=parent, ignore_cleanup_errors=True) as root,
        lock_directory(Path(root), _SCRATCH_LOCK_NAME, wait=False),
    ):
        content_directory = Path(root, _SCRATCH_CONTENT_NAME)
        content_directory.mkdir()
        yield content_directory
