"""The exceptions that denograph raises. Each message is one line with the cause and the remedy."""

import re

_PASSWORD_PATTERN = re.compile(
    r"((?::/+|\b(?:neo4j|bolt)[\w+]*[:/]+)[^\s:/@]*:)(?!\d+[\s#]).*@", re.I
)


def redact_passwords(text: str) -> str:
    """Replace the password of any URL in a text with `***`.

    >>> redact_passwords("no file bolt://ann:s3cret@db:7687")
    'no file bolt://ann:***@db:7687'

    Args:
        text: A message or an address. A Neo4j URL with a mistyped `://` is recognized too.

    Returns:
        The text, safe to print or log.
    """
    return _PASSWORD_PATTERN.sub(r"\1***@", text)


class DenographError(Exception):
    """The base class of all denograph exceptions.

    Args:
        message: The cause and the remedy. Passwords are redacted, because a URL that is passed as
            the wrong argument can be quoted by any error.
    """

    def __init__(self, message: str) -> None:
        super().__init__(redact_passwords(message))


class InputError(DenographError, ValueError):
    """A text or an argument is invalid, or a download failed."""


class CorpusError(InputError):
    """A caption file cannot be read.

    Args:
        source: The file's path, or another name for the input.
        cause: What is wrong with it.
        line: The line number, from 1, or None if the error concerns the whole file.
    """

    def __init__(self, source: object, cause: str, line: int | None = None) -> None:
        super().__init__(f"{source}{f', line {line}' if line else ''}: {cause}")


class ModelError(DenographError):
    """A model or a head is missing, corrupt, or of the wrong type."""


class StoreError(DenographError):
    """A graph is missing, corrupt, of a newer format, or cannot be reached or written."""


class GraphReplacedError(StoreError):
    """A graph in Neo4j was replaced or dropped while it was being read."""


class StaleIndexError(StoreError):
    """A search index is missing or corrupt, or its graph, model or photos have changed."""


class ReaderMismatchError(StoreError):
    """The graph was built with a parser, lexicon or rules that differ from the installed ones."""
