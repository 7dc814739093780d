"""Validation and normalization of captions and queries."""

from unicodedata import normalize

from denograph.errors import InputError

MAX_CHARACTERS = 5000
# The size of each per-word cache, which bounds the memory of a process that keeps seeing new words.
WORD_CACHE_SIZE = 10_000


def validate_text(text: str) -> str:
    """Check that a caption or a query can be read.

    Args:
        text: The value to check.

    Returns:
        `text`, unchanged.

    Raises:
        InputError: It is not a string, is blank, or is longer than `MAX_CHARACTERS`.
    """
    if not isinstance(text, str):
        raise InputError(f"expected text, not {type(text).__name__}: {text!r:.40}")
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    if not text or text.isspace():
        raise InputError("the text is empty")
    return text


def normalize_text(text: str) -> str:
    """Return the text in NFC and lower case, with single spaces, as stored phrases have it."""
    return " ".join(normalize("NFC", text).lower().split())
