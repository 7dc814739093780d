"""The argument check that every batch call shares: any iterable, but not one string."""

from collections.abc import Iterable, Iterator

from denograph.errors import InputError


def iterate_items[Item](items: Iterable[Item], parameter: str) -> Iterator[Item]:
    """Validate a batch argument now, and return an iterator that consumes it lazily.

    Args:
        items: Any iterable, including a one-shot iterator such as a generator or `zip`.
        parameter: The argument's name, for the error message.

    Returns:
        An iterator over `items`, or over its rows if it is a pandas data frame.

    Raises:
        InputError: `items` is one string, which would be iterated by character, or is not iterable.
    """
    if isinstance(items, str | bytes):
        raise InputError(
            f"{parameter} must be an iterable of several items, not one string "
            f"({items!r:.60}). For a single item, pass a list of one"
        )
    if hasattr(items, "itertuples"):  # iterating a data frame gives its column names
        items = items.itertuples(index=False)
    try:
        return iter(items)
    except TypeError:
        raise InputError(
            f"{parameter} must be an iterable, such as a list, not {items!r:.60}"
        ) from None


def collect_items[Item](items: Iterable[Item], parameter: str) -> list[Item]:
    """Validate a batch argument as `iterate_items` does, and consume it into a new list.

    >>> collect_items(zip("ab", "xy"), "pairs")
    [('a', 'x'), ('b', 'y')]

    Args:
        items: Any iterable, including a one-shot iterator such as a generator or `zip`.
        parameter: The argument's name, for the error message.

    Returns:
        The items, in order.

    Raises:
        InputError: `items` is one string, or is not iterable.
    """
    return list(iterate_items(items, parameter))
