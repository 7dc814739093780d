"""Reads the data files that are packaged with the reader."""

import gzip
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

DATA_DIRECTORY = Path(__file__).parent / "data"


def read_rows(path: Path) -> list[list[str]]:
    """Read a tab-separated data file.

    Args:
        path: A UTF-8 file with no quoting and no blank lines, compressed if it ends in `.gz`.

    Returns:
        The cells of each line that does not start with `#`.
    """
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    return [line.split("\t") for line in data.decode().splitlines() if line[0] != "#"]


def split_items(cell: str) -> list[str]:
    """Split a comma-separated list, and strip its items. An empty string has none."""
    return [item.strip() for item in cell.split(",")] if cell else []


@cache
def load_word_lists() -> dict[str, Any]:
    """Return the parsed `word_lists.toml`, which is cached and must not be modified."""
    return tomllib.loads((DATA_DIRECTORY / "word_lists.toml").read_text(encoding="utf-8"))


def get_word_list(name: str) -> frozenset[str]:
    """Return the words of the top-level list `name` in `word_lists.toml`."""
    return frozenset(split_items(load_word_lists()[name]))
