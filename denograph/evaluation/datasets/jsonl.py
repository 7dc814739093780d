"""Detects and parses JSON Lines."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from denograph.errors import CorpusError


def is_json_lines(lines: list[str]) -> bool:
    """Whether the first non-blank line starts like JSON. An array counts, for a clear error."""
    first_line = next(line for line in lines if line.strip())
    return re.match(r'\s*(\{|\[\s*([{["]|$))', first_line) is not None


def parse_json_lines(path: Path, lines: list[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield each non-blank line's number and object, or raise `CorpusError` for `path`."""
    for line_number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except ValueError:
                record = None
            if not isinstance(record, dict):
                cause = "expected JSON Lines, with one object on each line"
                raise CorpusError(path, cause, line_number)
            yield line_number, record
