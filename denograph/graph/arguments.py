"""Validation of the arguments that several queries share."""

from denograph.errors import InputError
from denograph.reducers.phrase import KINDS
from denograph.reducers.reduction import RULES


def validate_kind(kind: str) -> str:
    """Validate a phrase kind.

    Args:
        kind: One of `KINDS`, in any letter case.

    Returns:
        The kind in upper case.

    Raises:
        InputError: `kind` is not in `KINDS`.
    """
    if kind.upper() not in KINDS:
        raise InputError(f"unknown kind {kind!r}; the kinds are {', '.join(KINDS)}")
    return kind.upper()


def validate_rule(rule: str) -> str:
    """Return the rule name in lower case, or raise `InputError` if it is not in `RULES`."""
    if rule.lower() not in RULES:
        raise InputError(f"unknown rule {rule!r}; the rules are {', '.join(RULES)}")
    return rule.lower()


def validate_count(name: str, value: int | None) -> None:
    """Validate an argument that is a count.

    Args:
        name: The parameter's name, for the error message.
        value: Its value. None is accepted.

    Raises:
        InputError: `value` is negative.
    """
    if value is not None and value < 0:
        raise InputError(f"`{name}` cannot be negative, but is {value}")


def make_page_slice(offset: int, limit: int | None) -> slice:
    """Validate pagination arguments, and return the slice that selects the page."""
    validate_count("offset", offset)
    validate_count("limit", limit)
    return slice(offset, None if limit is None else offset + limit)


def validate_min_images(min_images: int | None) -> None:
    """Raise `InputError` unless `min_images` is positive or None."""
    if min_images is not None and min_images < 1:
        raise InputError(f"`min_images` must be at least 1, not {min_images}")


def resolve_disable_progress(progress: bool | None) -> bool | None:
    """Convert a public `progress` argument to tqdm's `disable`.

    Args:
        progress: Whether to show a progress bar. None shows one only on a terminal.

    Returns:
        The negation of `progress`, or None if it is None.
    """
    return None if progress is None else not progress
