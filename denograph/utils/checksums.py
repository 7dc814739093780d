"""Checksums that identify a file as denograph's own output, unmodified since it was written.

A single output file embeds the XXH3 of all its other bytes near its end, in a comment or a PNG text
chunk that other programs ignore. A directory of output files has a manifest of their checksums.
"""

import os
import re
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from xxhash import xxh3_64

_TAIL_BYTES = 256
_BLOCK_BYTES = 1 << 20
_LABEL = b"denograph-xxh3:"
_CHECKSUM_PATTERN = re.compile(_LABEL + rb"([0-9a-f]{16})")
_XML_COMMENT = b"<!-- %b -->\n"
_COMMENT_TEMPLATES = {
    "graphml": _XML_COMMENT,
    "svg": _XML_COMMENT,
    "dot": b"// %b\n",
    "pdf": b"%% %b\n",
}
# The checksum goes before these endings, which the formats require to come last.
_TRAILERS = {"png": b"\0\0\0\0IEND", "pdf": b"startxref"}


def _encode_checksum(digest: bytes, file_format: str) -> bytes:
    if file_format != "png":
        return _COMMENT_TEMPLATES[file_format] % (_LABEL + digest)
    data = b"Comment\0" + _LABEL + digest
    return len(data).to_bytes(4) + b"tEXt" + data + zlib.crc32(b"tEXt" + data).to_bytes(4)


def _read_tail(file: IO[bytes]) -> tuple[int, bytes]:
    offset = file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return offset, file.read()


def _compute_digest(file: IO[bytes], offset: int, tail: bytes) -> bytes:
    """Hash the first `offset` bytes of `file`, followed by `tail`."""
    digest = xxh3_64()
    file.seek(0)
    for start in range(0, offset, _BLOCK_BYTES):
        digest.update(file.read(min(_BLOCK_BYTES, offset - start)))
    digest.update(tail)
    return digest.hexdigest().encode()


def embed_checksum(path: Path, file_format: str) -> None:
    """Insert a checksum into a finished file.

    Args:
        path: The file, which is modified in place.
        file_format: graphml, svg, dot, pdf or png.
    """
    with path.open("r+b") as file:
        offset, tail = _read_tail(file)
        checksum = _encode_checksum(_compute_digest(file, offset, tail), file_format)
        index = tail.rindex(_TRAILERS.get(file_format, b""))
        file.seek(offset + index)
        file.write(checksum + tail[index:])


def has_valid_checksum(path: Path) -> bool:
    """Return whether `path` is exactly as `embed_checksum` left it."""
    with path.open("rb") as file:
        offset, tail = _read_tail(file)
        for digest in _CHECKSUM_PATTERN.findall(tail)[-1:]:
            for file_format in (*_COMMENT_TEMPLATES, "png"):
                if (checksum := _encode_checksum(digest, file_format)) in tail:
                    return bool(
                        digest == _compute_digest(file, offset, tail.replace(checksum, b""))
                    )
    return False


def _format_entry(path: Path) -> bytes:
    with path.open("rb") as file:
        return b"%b  %b" % (_compute_digest(file, *_read_tail(file)), os.fsencode(path.name))


class ChecksumManifest:
    """A file with a line of checksum and name for each output file in its directory.

    Args:
        path: The manifest file. If it does not exist, the manifest is empty.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._entries = path.read_bytes().splitlines() if path.is_file() else []

    def list_files(self) -> list[Path]:
        """Return the paths that the manifest names, whether or not they still exist."""
        names = {os.fsdecode(entry.partition(b"  ")[2]) for entry in self._entries}
        return [self._path.parent / name for name in sorted(names)]

    def matches_file(self, path: Path) -> bool:
        """Return whether the manifest has the name and the current checksum of `path`."""
        return _format_entry(path) in self._entries

    def install_files(self, staged_files: Iterable[Path]) -> list[Path]:
        """Move files into the manifest's directory, and record their checksums.

        Args:
            staged_files: Finished files on the same file system.

        Returns:
            Their new paths.
        """
        entries = {path: _format_entry(path) for path in staged_files}
        # Old and new files are both listed during the moves, so an interrupted run can be repeated.
        self._write_entries([*self._entries, *entries.values()])
        installed_files = [path.replace(self._path.parent / path.name) for path in entries]
        self._write_entries(list(entries.values()))
        return installed_files

    def _write_entries(self, entries: list[bytes]) -> None:
        self._path.write_bytes(b"".join(entry + b"\n" for entry in entries))
        self._entries = entries
