"""Copies pipes and standard input to temporary files, since a source is read more than once."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path

from denograph.errors import CorpusError
from denograph.utils.files import create_scratch_directory

STDIN = "-"
_SUFFIX_BY_SIGNATURE = {b"\x1f\x8b": ".gz", b"PAR1\x15": ".parquet"}
_DESCRIPTOR_DIRECTORIES = ("/dev/fd/", "/proc/self/fd/")


def _get_stream_name(argument: str) -> str | None:
    """Return the source name of a stream, or None for a file or a directory."""
    if argument in (STDIN, "/dev/stdin"):
        return "stdin"
    if not (path := Path(argument).expanduser()).exists():
        raise CorpusError(path, "no such file")
    if argument.startswith(_DESCRIPTOR_DIRECTORIES):
        return "pipe"
    return None if path.is_file() or path.is_dir() else path.name


def _copy_stream(argument: str, copy_path: Path) -> Path:
    """Copy a stream to `copy_path`, with its format's suffix if that has none. Return the path."""
    try:
        if argument == STDIN and sys.stdin is None:
            raise CorpusError("standard input", "is closed")
        path = Path(argument).expanduser()
        with nullcontext(sys.stdin.buffer) if argument == STDIN else path.open("rb") as stream:
            signature = stream.read(8)
            # A pipe has no suffix that identifies its format.
            suffixes = (
                suffix
                for prefix, suffix in _SUFFIX_BY_SIGNATURE.items()
                if signature.startswith(prefix)
            )
            copy_path = copy_path if copy_path.suffix else copy_path.with_suffix(next(suffixes, ""))
            with copy_path.open("wb") as file:
                file.write(signature)
                shutil.copyfileobj(stream, file)
    except OSError as error:
        cause = f"cannot be copied to a temporary file: {error.strerror}"
        raise CorpusError(argument, cause) from error
    return copy_path


@contextmanager
def buffer_streams(arguments: Iterable[str]) -> Iterator[dict[Path, str]]:
    """Yield a path that can be read repeatedly for each source, with its name in errors.

    Args:
        arguments: Paths of files, directories or pipes, or `-` for standard input.

    Raises:
        CorpusError: If a path does not exist, or a stream cannot be copied.
    """
    stream_names = {argument: _get_stream_name(argument) for argument in arguments}
    display_names: dict[Path, str] = {}
    with ExitStack() as stack:
        for argument, name in stream_names.items():
            if name is None:
                path = Path(argument).expanduser()
                display_names[path] = str(path)
            else:
                directory = stack.enter_context(create_scratch_directory())
                path = _copy_stream(argument, directory / name)
                display_names[path] = "standard input" if argument == STDIN else argument
        yield display_names
