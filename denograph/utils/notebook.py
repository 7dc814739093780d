"""HTML tables that display results in a Jupyter notebook."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from html import escape
from typing import Any, Protocol, runtime_checkable

MAX_DISPLAYED_ROWS = 50


class EscapedHtml(str):
    """A cell value that is already HTML, and must not be escaped again."""


def highlight_spans(text: str, spans: Iterable[tuple[int, int]]) -> EscapedHtml:
    """Escape a text as HTML, and wrap spans of it in `<mark>` elements.

    >>> highlight_spans("a <dog>", [(3, 6)])
    'a &lt;<mark>dog</mark>&gt;'

    Args:
        text: The plain text.
        spans: Character offsets (start, exclusive end), in any order. They may overlap.

    Returns:
        The HTML fragment.
    """
    fragments, offset = [], 0
    for start, end in sorted(spans):
        if end > (start := max(start, offset)):
            fragments += [escape(text[offset:start]), f"<mark>{escape(text[start:end])}</mark>"]
            offset = end
    return EscapedHtml("".join([*fragments, escape(text[offset:])]))


def _format_cell(value: Any) -> str:
    if isinstance(value, EscapedHtml):
        return value
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else f"{value:.3f}"
    if isinstance(value, Mapping):
        return ", ".join(f"{_format_cell(key)} {_format_cell(item)}" for key, item in value.items())
    if isinstance(value, list):
        return "; ".join(map(_format_cell, value))
    return f"{value:,}" if type(value) is int else escape(str(getattr(value, "text", value)))


def get_public_fields(result: Any) -> dict[str, Any]:
    """Get a result's fields, except the private ones from which evidence is computed lazily.

    Args:
        result: A dataclass instance.

    Returns:
        The value of each field whose name does not start with an underscore, by name.
    """
    return {
        field.name: getattr(result, field.name) for field in fields(result) if field.name[0] != "_"
    }


@runtime_checkable
class _CustomRow(Protocol):
    """A result that defines its table columns by name."""

    def get_table_cells(self) -> Mapping[str, Any]: ...


def _get_row_cells(result: Any) -> dict[str, Any]:
    return (
        dict(result.get_table_cells())
        if isinstance(result, _CustomRow)
        else get_public_fields(result)
    )


def render_html_table(results: Sequence[Any], total: int | None = None, title: str = "") -> str:
    """Render the first `MAX_DISPLAYED_ROWS` results as an HTML table.

    Args:
        results: Dataclass instances of one type. The columns are their public fields, unless they
            have a method that returns their cells by column name.
        total: The row count that the caption reports, if `results` is only a prefix.
        title: Plain text for the start of the caption.

    Returns:
        A `<table>` element.
    """
    rows = [_get_row_cells(result) for result in results[:MAX_DISPLAYED_ROWS]]
    total = len(results) if total is None else total
    header = "".join(f"<th>{name.replace('_', ' ')}</th>" for row in rows[:1] for name in row)
    body = "".join(
        f"<tr>{''.join(f'<td>{_format_cell(value)}</td>' for value in row.values())}</tr>"
        for row in rows
    )
    note = f"first {len(rows)} of {total:,}" if total > len(rows) else "" if rows else "no rows"
    caption = escape(", ".join(filter(None, [title, note])))
    # The classes keep Jupyter from reading a caption's dollar signs as mathematics.
    return (
        f'<table class="tex2jax_ignore mathjax_ignore"><caption>{caption}</caption>'
        f"<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"
    )


class HtmlRepr:
    """A mixin that displays a result dataclass as a table of one row."""

    def _repr_html_(self) -> str:
        return render_html_table([self])


class ResultList[Row](list[Row]):
    """A list of results that displays as a table."""

    def _repr_html_(self) -> str:
        return render_html_table(self)
