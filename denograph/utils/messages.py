"""Formatting of values for error messages and notes."""

from collections.abc import Iterable


def format_list(names: Iterable[str], max_items: int = 5) -> str:
    """Join names with commas, for a message.

    >>> format_list("abcd", 2)
    'a, b and 2 more'

    Args:
        names: The names to list.
        max_items: The number of names to show. The others are only counted.
    """
    names = list(names)
    remainder = f" and {len(names) - max_items:,} more" if len(names) > max_items else ""
    return ", ".join(names[:max_items]) + remainder
