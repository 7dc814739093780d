"""Word search and autocompletion, by regular expressions over the texts of stored phrases."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, product
from typing import Any, overload

import numpy as np

from denograph.graph.arguments import validate_count, validate_kind, validate_min_images
from denograph.graph.manifest import KIND_GROUPS
from denograph.graph.query.phrase_index import PhraseIndex
from denograph.graph.query.results import StoredPhrase
from denograph.reducers.morphology import get_morphology
from denograph.reducers.phrase import KINDS
from denograph.reducers.text import MAX_CHARACTERS, normalize_text, validate_text
from denograph.utils.arrays import Array, iterate_index_batches
from denograph.utils.arrow import view_column
from denograph.utils.notebook import MAX_DISPLAYED_ROWS, ResultList, render_html_table

# No stored phrase contains these words.
_STOP_WORDS = {"a", "an", "the", "is", "are", "was", "were", "his", "her", "its", "their"}
# Completion first searches the phrases with at least this many images: few, and ranked first.
_FIRST_PASS_MIN_IMAGES = 20


class LazyPhraseList(Sequence[StoredPhrase]):
    """A sequence of stored phrases that fetches each from the store only when it is accessed."""

    def __init__(self, phrase_index: PhraseIndex, phrase_numbers: Array) -> None:
        self._phrase_index, self._phrase_numbers = phrase_index, phrase_numbers

    def __len__(self) -> int:
        return len(self._phrase_numbers)

    @overload
    def __getitem__(self, index: int) -> StoredPhrase: ...
    @overload
    def __getitem__(self, index: slice) -> list[StoredPhrase]: ...
    def __getitem__(self, index: int | slice) -> StoredPhrase | list[StoredPhrase]:
        phrases = self._phrase_index.get_stored_phrases(np.atleast_1d(self._phrase_numbers[index]))
        return ResultList(phrases) if isinstance(index, slice) else phrases[0]

    def __iter__(self) -> Iterator[StoredPhrase]:
        for indices in iterate_index_batches(len(self)):
            yield from self._phrase_index.get_stored_phrases(self._phrase_numbers[indices])

    def __repr__(self) -> str:
        return f"<LazyPhraseList of {len(self):,} phrases>"

    def _repr_html_(self) -> str:
        return render_html_table(self[:MAX_DISPLAYED_ROWS], len(self))


def sort_by_image_count(phrase_index: PhraseIndex, phrase_numbers: Array) -> Array:
    """Sort phrase numbers stably by descending image count."""
    counts = phrase_index.store.get_image_counts(phrase_numbers)
    return phrase_numbers[np.argsort(-counts, kind="stable")]


def _escape_regex(text: str) -> str:
    """Return a pattern in RE2's syntax that matches `text` literally."""
    return "".join(f"\\x{{{ord(character):x}}}" for character in text)


def _build_lemma_pattern(phrase_index: PhraseIndex, *words: str) -> str:
    """Return a pattern that matches any lemma of any of `words`, up to the end of a word."""
    from denograph.words.inflection import get_lemmas  # keeps `import denograph` fast

    word_lemma_pairs = {(word, lemma) for word in words for lemma in get_lemmas(word)}
    forms = {
        form
        for word, lemma in word_lemma_pairs
        for form in (lemma, phrase_index.lexicon.get_canonical_form(word, lemma))
    }
    return f"({'|'.join(map(_escape_regex, sorted(forms)))})( |$)"


def _build_word_patterns(phrase_index: PhraseIndex, text: str, ends_in_prefix: bool) -> list[str]:
    """Return a pattern for each word of `text` that is not a stop word."""
    tokens = normalize_text(validate_text(text)).split()
    words = [word for token in tokens if (word := token.strip('.,;:!?"'))] or tokens
    patterns = [_build_lemma_pattern(phrase_index, word) for word in words]
    if ends_in_prefix:
        # "ridi" is a prefix of no lemma, but it is one of "riding", whose lemma is `ride`.
        prefix = words[-1]
        full_words = get_morphology().list_common_words(prefix) if len(prefix) > 2 else []
        lemma_pattern = _build_lemma_pattern(phrase_index, prefix, *full_words)
        patterns[-1] = f"({lemma_pattern}|{_escape_regex(prefix)})"
    is_required = [word not in _STOP_WORDS for word in words]
    is_required[-1] |= ends_in_prefix or not any(is_required)
    return list(compress(patterns, is_required))


def _iterate_literal_then_parsed_patterns(
    phrase_index: PhraseIndex, text: str, ends_in_prefix: bool
) -> Iterator[list[str]]:
    """Yield the patterns for `text`, then as a fallback for its parse: "2 dogs" is `two dog`."""
    yield _build_word_patterns(phrase_index, text, ends_in_prefix)
    if phrase_index.is_reader_current:
        parsed_text = phrase_index.resolve_query(text).phrase.text[:MAX_CHARACTERS]
        if parsed_text.strip():
            yield _build_word_patterns(phrase_index, parsed_text, ends_in_prefix)


def _filter_phrase_range(
    phrase_index: PhraseIndex, number_range: range, patterns: list[str], kind: str | None
) -> Array:
    """Return the numbers in `number_range` of the phrases of `kind` that match all `patterns`.

    Each filter scans only what passed the previous one. If `patterns` is empty and `kind` is None,
    no text is fetched.
    """
    phrase_numbers = np.arange(number_range.start, number_range.stop)
    if not patterns and kind is None:
        return phrase_numbers
    import pyarrow.compute as pc  # slow to import

    filters: list[Any] = [("text", pc.match_substring_regex, pattern) for pattern in patterns]
    if kind:
        filters.append(("kind", pc.equal, KINDS.index(kind)))
    rows = phrase_index.phrase_search_table[number_range.start : number_range.stop]
    for column, predicate, operand in filters:
        mask = predicate(rows[column], operand)
        rows = rows.filter(mask)
        phrase_numbers = phrase_numbers[view_column(pc.indices_nonzero(mask))]
    return phrase_numbers


def _search_phrases(
    phrase_index: PhraseIndex, patterns: list[str], kind: str | None, min_images: int
) -> Array:
    """Return the numbers of the phrases that match all `patterns`, by descending image count."""
    matches = [np.empty(0, np.int64)]
    for group, kinds in enumerate(KIND_GROUPS):
        if kind is None or kind in kinds:
            number_range = phrase_index.get_group_range(group, min_images)
            kind_filter = kind if len(kinds) > 1 else None
            matches.append(_filter_phrase_range(phrase_index, number_range, patterns, kind_filter))
    return sort_by_image_count(phrase_index, np.concatenate(matches))


def _anchor_at_word_start(patterns: list[str]) -> list[str]:
    return [f"(^| ){pattern}" for pattern in dict.fromkeys(patterns)]


def find_phrases_with_words(
    phrase_index: PhraseIndex, text: str, kind: str | None, min_images: int | None
) -> LazyPhraseList:
    """Search for stored phrases, as `Graph.phrases_with` describes."""
    validate_min_images(min_images)
    kind = None if kind is None else validate_kind(kind)
    variants: Iterable[list[str]] = [[]]
    if text.strip():
        variants = _iterate_literal_then_parsed_patterns(phrase_index, text, ends_in_prefix=False)
    for patterns in map(_anchor_at_word_start, variants):
        if len(phrase_numbers := _search_phrases(phrase_index, patterns, kind, min_images or 1)):
            break
    return LazyPhraseList(phrase_index, phrase_numbers)


def list_completions(phrase_index: PhraseIndex, text: str, k: int) -> list[StoredPhrase]:
    """Autocomplete a partial query, as `Graph.complete` describes."""
    validate_count("k", k)
    text_matches = phrase_index.get_text_matches(normalize_text(validate_text(text)))
    phrase_numbers = dict.fromkeys(number for number, _ in text_matches)
    for word_patterns in _iterate_literal_then_parsed_patterns(
        phrase_index, text, not text[-1].isspace()
    ):
        pattern_lists = ["^" + "".join(word_patterns)], _anchor_at_word_start(word_patterns)
        for patterns, min_images in product(pattern_lists, (_FIRST_PASS_MIN_IMAGES, 1)):
            if len(phrase_numbers) < k:
                matches = _search_phrases(phrase_index, patterns, None, min_images)
                phrase_numbers |= dict.fromkeys(matches[:k].tolist())
        if phrase_numbers:
            break
    return ResultList(phrase_index.get_stored_phrases(np.array(list(phrase_numbers)[:k], np.int64)))
