"""Opens text and caption files, which may be gzipped, and dispatches on their format."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, cast

from denograph.corpus.delimited import read_delimited
from denograph.corpus.records import CaptionRecord, ColumnSelection
from denograph.corpus.structured import read_json, read_parquet
from denograph.errors import CorpusError
from denograph.utils.arrow import build_text_column, view_column
from denograph.utils.spool import spool_batches

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"|\s*\[\s*\]\s*$')
_INVALID_CHARACTER = re.compile("[\0\udc80-\udcff]")  # NUL, or a byte that is not UTF-8
_BLOCK_SIZE = 1 << 22  # characters


def get_format_suffix(path: Path) -> str:
    """Return the suffix of `path` in lower case, ignoring a final `.gz`.

    >>> get_format_suffix(Path("captions.JSON.gz"))
    '.json'
    """
    return Path(path.name.lower().removesuffix(".gz")).suffix


@contextmanager
def _open_binary(path: Path, source_name: object) -> Iterator[IO[bytes]]:
    """Yield the decompressed content of `path`, and convert read errors to `CorpusError`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise CorpusError(source_name, f"cannot be read: {cause}") from error


def _read_text_blocks(path: Path, source_name: object) -> Iterator[str]:
    """Yield blocks of whole lines, with each line terminator converted to a line feed."""
    line_number, is_empty = 1, True
    with (
        _open_binary(path, source_name) as binary_file,
        TextIOWrapper(binary_file, "utf-8-sig", "surrogateescape") as file,
    ):
        while block := file.read(_BLOCK_SIZE) + file.readline():
            if match := _INVALID_CHARACTER.search(block):
                cause = "not UTF-8 text; save it as UTF-8, such as CSV UTF-8"
                raise CorpusError(
                    source_name, cause, line_number + block.count("\n", 0, match.start())
                )
            line_number += block.count("\n")
            is_empty = is_empty and block.isspace()
            yield block
    if is_empty:
        raise CorpusError(source_name, "the file is empty")


def read_text(path: Path) -> str:
    """Read a UTF-8 text file.

    Args:
        path: The file, which is decompressed if its name ends in `.gz`.

    Returns:
        The text without a byte order mark, and with line feeds as line terminators.

    Raises:
        CorpusError: If the file cannot be read, is not UTF-8, or has only whitespace.
    """
    return "".join(_read_text_blocks(path, path))


def _spool_lines(path: Path, source_name: object) -> Sequence[str]:
    """Return the lines, mapped from a temporary file so that they need not fit in memory."""
    batches = (
        {"line": build_text_column(block.removesuffix("\n").split("\n"))}
        for block in _read_text_blocks(path, source_name)
    )
    return cast(Sequence[str], view_column(spool_batches(batches)["line"]))


def read_caption_file(
    path: Path, selection: ColumnSelection, source_name: object = None
) -> Iterator[CaptionRecord]:
    """Read a caption file, whose format is detected from its suffix and content.

    Args:
        path: A Parquet, JSON, JSON Lines or delimited file, which may be gzipped.
        selection: The columns to read. Its `split` is not applied here.
        source_name: The file's name in errors, if `path` is a temporary copy.

    Yields:
        A record for each caption, in file order.

    Raises:
        CorpusError: If the file cannot be read or is malformed.
    """
    source_name = source_name or path
    if (suffix := get_format_suffix(path)) == ".parquet":
        with _open_binary(path, source_name) as file:
            yield from read_parquet(source_name, file, selection)
        return
    lines = _spool_lines(path, source_name)
    first_lines = "\n".join(islice(filter(str.strip, lines), 3))
    is_json = suffix in (".json", ".jsonl", ".ndjson") or _JSON_START.match(first_lines)
    yield from (read_json if is_json else read_delimited)(source_name, lines, selection)
