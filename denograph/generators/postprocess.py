"""Detokenization of generated text."""

import re


def format_sentence(text: str) -> str:
    """Attach punctuation and clitics, capitalize the first letter, and add a final period.

    >>> format_sentence("a dog 's ball , wet")
    "A dog's ball, wet."
    """
    text = re.sub(r" ([.,]|n't\b|'(?:s|re|ve|d|ll|m)\b)", r"\1", " ".join(text.split()))
    return text[:1].upper() + text[1:] + "." * text[-1:].isalnum()
