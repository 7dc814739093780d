"""Resolves queries to phrases, in the same way for a graph and for a single caption."""

from collections.abc import Callable, Iterable, Sequence

from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Reading
from denograph.reducers.text import normalize_text, validate_text


def resolve_queries(
    queries: Sequence[str | Phrase],
    find_stored: Callable[[list[str]], Sequence[Phrase | None]],
    read_many: Callable[[list[str]], Iterable[Reading]],
) -> list[tuple[Phrase, str]]:
    """Resolve each query as a key, else as a stored text, else by parsing it.

    Args:
        queries: Texts, phrase keys or phrases.
        find_stored: Returns the stored phrase, or None, for each normalized text.
        read_many: Parses texts. It is not called if no query needs the parser.

    Returns:
        Each query's phrase, and how it was resolved: "key", "text" or "parser".

    Raises:
        InputError: A query is empty, too long, or a malformed key.
    """
    decoded_queries = [
        query
        if isinstance(query, Phrase) or not Phrase.is_key(validate_text(query))
        else Phrase.from_key(query)
        for query in queries
    ]
    texts = list({query: None for query in decoded_queries if isinstance(query, str)})
    stored_phrases = zip(texts, find_stored(list(map(normalize_text, texts))), strict=True)
    results = {text: (phrase, "text") for text, phrase in stored_phrases if phrase is not None}
    if unresolved_texts := [text for text in texts if text not in results]:
        for text, reading in zip(unresolved_texts, read_many(unresolved_texts), strict=True):
            results[text] = reading.phrase, "parser"
    return [
        (query, "key") if isinstance(query, Phrase) else results[query] for query in decoded_queries
    ]
