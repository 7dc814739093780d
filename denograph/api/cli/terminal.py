"""Prints lines and tables. Users' text is never interpreted as markup or control codes.

Rich is imported on first use, because `--json` does not need it and it slows a command's start.
"""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

type Cell = str | int | float | Text
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_MAX_SKIPPED_ROWS = 10


@cache
def get_console() -> Console:
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False)


def make_text(text: str, style: str = "") -> Text:
    """Return `text` in a Rich style, with its control characters replaced by spaces."""
    from rich.text import Text

    return Text(_CONTROL_CHARACTER.sub(" ", text), style)


def make_annotated_text(text: str, annotation: str) -> Text:
    """Return `text`, with a dimmed second line if `annotation` is not empty."""
    styled = make_text(text)
    return styled.append("\n").append(make_text(annotation, "dim")) if annotation else styled


def format_image_count(count: int) -> str:
    return f"{count:,} image{'s' * (count != 1)}"


def format_score(value: float) -> str:
    return "undefined" if math.isnan(value) else f"{value:.3f}"


def _format_cell(value: Cell) -> Text:
    if isinstance(value, int | float):
        return make_text(f"{value:,}" if isinstance(value, int) else format_score(value))
    return make_text(value) if isinstance(value, str) else value


def print_line(text: str = "", style: str = "") -> None:
    get_console().print(make_text(text, style), soft_wrap=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """Print one or more `rows`. A column is right-aligned if its first cell is a number."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    rows = list(rows)
    for header, cell in zip(headers, rows[0], strict=True):
        is_number = isinstance(cell, int | float)
        table.add_column(header, justify="right" if is_number else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(_format_cell, row))
    get_console().print(table)


def print_skipped(causes: dict[str, str], item_name: str) -> None:
    """Print the first skipped items with their causes. `item_name` is a singular noun."""
    if rows := list(causes.items()):
        header = f"{len(rows):,} {item_name}{'s' * (len(rows) > 1)} left out"
        print_table([header, "cause"], rows[:_MAX_SKIPPED_ROWS])
    if len(rows) > _MAX_SKIPPED_ROWS:
        print_line(f"These are the first {_MAX_SKIPPED_ROWS}. --json lists them all.", "dim")
