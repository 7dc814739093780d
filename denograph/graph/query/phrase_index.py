"""Resolves queries to phrases, and phrases to their captions and images.

    query --resolve_query--> ResolvedPhrase --get_caption_numbers--> captions
                                            --get_image_numbers----> images

A stored phrase has posting lists of both. Any other phrase is answered by matching: the posting
lists of its stored subphrases are intersected, and the remaining captions' readings are checked.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache, reduce
from itertools import chain, compress
from typing import Any, NamedTuple

import numpy as np

from denograph.errors import InputError, ReaderMismatchError
from denograph.graph.query import inflected_texts
from denograph.graph.query.attribute_index import AttributeIndex
from denograph.graph.query.results import CountedPhrase, Edge, StoredPhrase
from denograph.graph.stores.protocol import Store
from denograph.graph.views import CorpusView, PostingsView
from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon, compute_hypernym_closure, load_senses
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import Phrase, hash_texts
from denograph.reducers.reader import Reader, get_shared_reader
from denograph.reducers.reduction import Reduction
from denograph.reducers.resolution import resolve_queries
from denograph.reducers.text import WORD_CACHE_SIZE, normalize_text, validate_text
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    compute_offsets,
    find_sorted_indices,
    sort_unique,
)

Query = str | Phrase
_READING_BATCH_SIZE = 4096


class ResolvedPhrase(NamedTuple):
    """The phrase that a query resolves to in one graph.

    Attributes:
        phrase: The phrase.
        phrase_number: Its row number, or -1 if it is not stored.
        read_by: How the query was resolved: "text", "key" or "parser".
    """

    phrase: Phrase
    phrase_number: int
    read_by: str


def _iterate_link_phrases(phrase: Phrase) -> Iterator[Phrase]:
    """Yield two-unit phrases that `phrase` entails, at most one for each of its links."""
    for head, role, dependent in phrase.links:
        head_label, dependent_label = phrase.labels[head], phrase.labels[dependent]
        if not lb.is_preposition(role):
            yield Phrase((head_label, dependent_label), ((0, role, 1),))
        elif lb.is_factual(head_label):
            yield Phrase((role, dependent_label), ((0, lb.OBJECT, 1),))


def _intersect_sorted(short: Array, long: Array) -> Array:
    return np.asarray(short[find_sorted_indices(long, short) >= 0])


def flatten_pairs(pairs: Sequence[tuple[Query, Query]]) -> list[Any]:
    """Return the pairs' items in order, or raise `InputError` if an element is not a pair."""
    are_sequences = all(issubclass(pair_type, tuple | list) for pair_type in set(map(type, pairs)))
    if not are_sequences or set(map(len, pairs)) - {2}:
        raise InputError("expected pairs of phrases: each item of `pairs` must be a 2-tuple")
    return list(chain.from_iterable(pairs))


class PhraseIndex:
    """Cached lookups of phrases, captions and images in one version of a graph.

    Rows are numbered as `denograph.graph.views` describes. Callers must not modify cached results.

    Attributes:
        store: The storage backend, for use only inside `denograph.graph`.
        corpus: Batch lookups of images and captions, for the packages above `graph`.
        postings: Batch lookups of stored phrases and their posting lists, for the same.
        attributes: The inverted index of the images' attributes.
        expand_label_senses: The cached form of `_expand_label_senses`.
        get_group_range: The cached form of `_find_group_range`.
        get_homographs: The cached form of `_find_homographs`.
        get_hypernyms: The cached form of `_find_hypernyms`.
        get_text_matches: The cached form of `_find_text_matches`.
        match_captions: The cached form of `_match_captions`.
        resolve_if_stored: The cached form of `_resolve_if_stored`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.corpus: CorpusView = store
        self.postings: PostingsView = store
        self.attributes = AttributeIndex(store)
        self.expand_label_senses = lru_cache(WORD_CACHE_SIZE)(self._expand_label_senses)
        self.get_group_range = lru_cache(256)(self._find_group_range)
        self.get_homographs = lru_cache(WORD_CACHE_SIZE)(self._find_homographs)
        self.get_hypernyms = lru_cache(WORD_CACHE_SIZE)(self._find_hypernyms)
        self.get_text_matches = lru_cache(WORD_CACHE_SIZE)(self._find_text_matches)
        self.match_captions = lru_cache(1024)(self._match_captions)
        self.resolve_if_stored = lru_cache(4096)(self._resolve_if_stored)
        # One request resolves its query several times, and should parse it only once.
        self._resolve_cached = lru_cache(256, typed=True)(self._resolve_uncached)

    # The reader and its lexicon

    @cached_property
    def _reader(self) -> Reader:
        settings = self.store.manifest.settings
        return get_shared_reader(settings.parser, settings.lexicon)

    @property
    def lexicon(self) -> Lexicon:
        """The installed lexicon, with the graph's user entries."""
        return self._reader.lexicon

    @property
    def is_reader_current(self) -> bool:
        """Whether the installed parser, lexicon and rules are those that built the graph."""
        return self._reader.fingerprint == self.store.manifest.reader

    def require_current_reader(self) -> None:
        """Raise `ReaderMismatchError` unless `is_reader_current`."""
        if not self.is_reader_current:
            raise ReaderMismatchError(
                f"{self.store.address} was built with another parser, lexicon or rules, so it "
                f"answers only stored phrases. Run `denograph upgrade {self.store.address}`"
            )

    @property
    def reader(self) -> Reader:
        """The graph's reader. Raises `ReaderMismatchError` unless `is_reader_current`."""
        self.require_current_reader()
        return self._reader

    def _find_hypernyms(self, noun: str) -> list[str]:
        """Return a noun's direct hypernyms: those stored at build time, else the lexicon's."""
        stored_hypernyms = self.store.get_hypernyms(noun)
        return self.lexicon.get_hypernyms(noun) if stored_hypernyms is None else stored_hypernyms

    def expand_label(
        self, label: str, get_hypernyms: Callable[[str], Iterable[str]] | None = None
    ) -> list[str]:
        """List the labels that a label entails.

        Args:
            label: A word with its class, such as `poodle/N`.
            get_hypernyms: Returns a noun's direct hypernyms. The default uses the graph's.

        Returns:
            `label` and, for a noun, the labels of all its hypernyms, the nearest first.
        """
        if not lb.is_noun(label):
            return [label]
        nouns = compute_hypernym_closure([lb.get_word(label)], get_hypernyms or self.get_hypernyms)
        return [lb.replace_word(label, noun) for noun in nouns]

    def _get_hypernyms_of_any_sense(self, noun: str) -> list[str]:
        senses = load_senses().get(noun, ())
        sense_hypernyms = [hypernym for hypernyms, _ in senses for hypernym in hypernyms]
        return self.get_hypernyms(noun) + sense_hypernyms

    def _expand_label_senses(self, label: str) -> frozenset[str]:
        """Return the label, and the labels of its hypernyms under any of its senses."""
        return frozenset(self.expand_label(label, self._get_hypernyms_of_any_sense))

    # Stored rows

    def _find_group_range(self, group: int, min_images: int) -> range:
        """Return the numbers of the phrases of `KIND_GROUPS[group]` that have `min_images`."""
        sizes, get_counts = self.store.manifest.group_sizes, self.store.get_image_counts
        phrase_numbers = range(sum(sizes[:group]), sum(sizes[: group + 1]))
        # Within a group, phrases are sorted by descending image count.
        end = bisect_right(
            phrase_numbers, -min_images, key=lambda number: -int(get_counts(np.array(number)))
        )
        return phrase_numbers[:end]

    def get_stored_phrases(self, phrase_numbers: Array) -> list[StoredPhrase]:
        """Fetch stored phrases.

        Args:
            phrase_numbers: Their row numbers, none of them negative.

        Returns:
            The phrases with their image counts, in the same order.
        """
        return list(map(StoredPhrase, self.store.get_phrase_rows(phrase_numbers)))

    def find_phrase_numbers(self, phrases: Sequence[Phrase]) -> Array:
        """Look up phrases by their keys.

        Args:
            phrases: Any phrases.

        Returns:
            Each phrase's row number, or -1 if it is not stored. Every single label that occurs
            in the corpus has a number, which is at least `manifest.phrases` if it is no phrase.
        """
        return self.store.find_phrases_by_id(hash_texts([phrase.key for phrase in phrases]))

    def get_stored_counts(self, phrases: Sequence[Phrase]) -> Array:
        """Look up image counts, without matching.

        Args:
            phrases: Any phrases.

        Returns:
            Each phrase's number of images, or 0 if it is not stored.
        """
        phrase_numbers = self.find_phrase_numbers(phrases)
        is_stored = phrase_numbers >= 0
        counts = np.zeros(len(phrases), np.int64)
        counts[is_stored] = self.store.get_image_counts(phrase_numbers[is_stored])
        return counts

    @cached_property
    def phrase_search_table(self) -> Any:
        """An Arrow batch of every stored phrase's `text`, and its `kind` as an index in `KINDS`."""
        return self.store.get_phrase_search_table()

    @cached_property
    def nouns(self) -> list[str]:
        """The nouns that occur in the corpus."""
        return self.store.list_nouns()

    @cached_property
    def image_number_by_id(self) -> dict[str, int]:
        """Every image's row number, by its id."""
        image_ids = self.store.get_image_ids(np.arange(self.store.manifest.images))
        return {image_id: number for number, image_id in enumerate(image_ids)}

    # From a query to a phrase

    def _find_homographs(self, text: str) -> list[tuple[int, StoredPhrase]]:
        """Return (number, phrase) for the phrases with a normalized text, by descending count."""
        phrase_numbers = self.store.find_homographs(text)
        phrases = self.get_stored_phrases(phrase_numbers)
        return list(zip(phrase_numbers.tolist(), phrases, strict=True))

    def _find_text_matches(self, text: str) -> list[tuple[int, StoredPhrase]]:
        """Return (number, phrase) for the phrases that a stored `text` spells or inflects.

        The text resolves to the first. That is the one with the most images, so that one misparsed
        noun `playing` does not hide the verb `play`. In a tie, the exact spelling comes first.
        """

        exact_matches = self.get_homographs(text)
        if not exact_matches or not inflected_texts.has_inflected_word(text):
            return exact_matches
        plausible, implausible = dict(exact_matches), dict[int, StoredPhrase]()
        for lemmatization in inflected_texts.generate_lemmatizations(text, self.lexicon):
            for number, phrase in self.get_homographs(lemmatization.text):
                if lemmatization.matches_key(phrase.key):
                    (plausible if lemmatization.is_plausible else implausible)[number] = phrase
        ranked = dict(sorted(plausible.items(), key=lambda match: -match[1].count))
        return list((ranked | implausible).items())

    @cached_property
    def _resolution_cache(self) -> Array:
        """For each phrase number, 1 + the number that its text resolves to, or 0 if not cached."""
        return np.zeros(self.store.manifest.phrases + 1, np.int32)  # index -1 stays 0

    def _resolve_stored_texts(self, texts: Sequence[str]) -> Array:
        """Return the number of the phrase that each text resolves to, or -1 if it is not stored."""
        exact_numbers, cache = self.store.find_phrases_by_text(texts), self._resolution_cache
        misses = np.flatnonzero((exact_numbers >= 0) & (cache[exact_numbers] == 0))
        missed_numbers, first_indices = np.unique(exact_numbers[misses], return_index=True)
        missed_texts = [texts[index] for index in misses[first_indices].tolist()]
        cache[missed_numbers] = self._resolve_inflections(missed_texts, missed_numbers) + 1
        return np.asarray(cache[exact_numbers] - 1, np.int64)

    def _resolve_inflections(self, texts: list[str], exact_numbers: Array) -> Array:
        """Return `exact_numbers`, replaced where a text resolves to a phrase that it inflects."""

        if not any(map(inflected_texts.has_inflected_word, texts)):
            return exact_numbers  # without loading the lexicon
        candidates = inflected_texts.list_candidate_texts(texts, self.lexicon)
        is_stored = self.store.find_phrases_by_text([text for _, text in candidates]) >= 0
        phrase_numbers = exact_numbers.copy()
        for index, _ in compress(candidates, is_stored.tolist()):
            phrase_numbers[index] = self.get_text_matches(texts[index])[0][0]
        return phrase_numbers

    def _resolve_if_stored(self, query: str) -> ResolvedPhrase | None:
        """Resolve the key or text of a stored phrase, which needs no parsing or matching."""
        if Phrase.is_key(query):
            resolved = self._resolve_uncached(query)
            return resolved if resolved.phrase_number >= 0 else None
        if not (matches := self.get_text_matches(normalize_text(query))):
            return None
        phrase_number, phrase = matches[0]
        return ResolvedPhrase(phrase, phrase_number, "text")

    def _resolve_uncached(self, query: Query) -> ResolvedPhrase:
        return self.resolve_queries([query])[0]

    def resolve_query(self, query: Query) -> ResolvedPhrase:
        """Resolve one query as `resolve_queries` does, with caching.

        Args:
            query: A text, a phrase key or a phrase.

        Returns:
            The phrase and its row number.

        Raises:
            InputError: `query` is empty, too long, or a malformed key.
            ReaderMismatchError: `query` needs the parser, and the reader is not current.
        """
        stored = None if isinstance(query, Phrase) else self.resolve_if_stored(validate_text(query))
        return stored or self._resolve_cached(query)

    def resolve_queries(self, queries: Sequence[Query]) -> list[ResolvedPhrase]:
        """Resolve stored texts to the first of `get_text_matches`, and parse the other texts.

        Args:
            queries: Texts, phrase keys or phrases.

        Returns:
            Each query's phrase and its row number.

        Raises:
            InputError: A query is empty, too long, or a malformed key.
            ReaderMismatchError: A query needs the parser, and the reader is not current.
        """
        number_by_phrase: dict[Phrase, int] = {}

        def find_stored(texts: list[str]) -> list[Phrase | None]:
            phrase_numbers = self._resolve_stored_texts(texts)
            stored_mask = phrase_numbers >= 0
            phrases = self.get_stored_phrases(stored_numbers := phrase_numbers[stored_mask])
            number_by_phrase.update(zip(phrases, stored_numbers.tolist(), strict=True))
            remaining = iter(phrases)
            return [next(remaining) if is_stored else None for is_stored in stored_mask.tolist()]

        # The lambda defers the check of the reader until a text needs parsing.
        results = resolve_queries(queries, find_stored, lambda texts: self.reader.read_many(texts))
        unnumbered = list({phrase: None for phrase, _ in results if phrase not in number_by_phrase})
        phrase_numbers = self.find_phrase_numbers(unnumbered).tolist()
        number_by_phrase.update(zip(unnumbered, phrase_numbers, strict=True))
        return [
            ResolvedPhrase(phrase, number_by_phrase[phrase], read_by) for phrase, read_by in results
        ]

    # From a phrase to its captions and images

    def _match_captions(self, phrase: Phrase) -> Array:
        """Return the sorted numbers of the captions that entail `phrase`, by matching."""
        label_numbers = self.find_phrase_numbers([Phrase((label,)) for label in phrase.labels])
        if (label_numbers < 0).any():
            return np.empty(0, np.int32)
        link_numbers = self.find_phrase_numbers(list(_iterate_link_phrases(phrase)))
        posting_lists = [
            self.store.get_phrase_captions(number[None]).values
            for number in sort_unique(np.concatenate([label_numbers, link_numbers]))
            if number >= 0
        ]
        candidates = reduce(_intersect_sorted, sorted(posting_lists, key=len))
        matcher = Matcher(phrase)
        is_match = [
            matcher(reading) is not None
            for start in range(0, len(candidates), _READING_BATCH_SIZE)
            for reading in self.store.get_readings(candidates[start : start + _READING_BATCH_SIZE])
        ]
        return np.asarray(candidates[np.array(is_match, bool)])

    def get_caption_numbers(self, resolved: ResolvedPhrase) -> Array:
        """Find the captions that entail a phrase.

        Args:
            resolved: The phrase, stored or not.

        Returns:
            The sorted caption numbers.
        """
        if resolved.phrase_number < 0:
            return self.match_captions(resolved.phrase)
        return self.store.get_phrase_captions(np.array([resolved.phrase_number])).values

    def get_image_numbers(self, resolved: ResolvedPhrase) -> Array:
        """Find the denotation of a phrase.

        Args:
            resolved: The phrase, stored or not.

        Returns:
            The sorted image numbers.
        """
        if resolved.phrase_number < 0:
            return sort_unique(self.store.get_caption_images(self.match_captions(resolved.phrase)))
        return self.store.get_phrase_images(np.array([resolved.phrase_number])).values

    def count_images(self, resolved: ResolvedPhrase) -> int:
        """Return the size of a phrase's denotation."""
        # A `StoredPhrase` that was passed as the query may have another graph's count.
        if isinstance(resolved.phrase, StoredPhrase) and resolved.read_by == "text":
            return resolved.phrase.count
        return len(self.get_image_numbers(resolved))

    def count_queries(self, queries: Sequence[Query]) -> list[CountedPhrase]:
        """Resolve queries, and count their images.

        Args:
            queries: Texts, phrase keys or phrases, as in `resolve_queries`.

        Returns:
            Each query's phrase with the size of its denotation.
        """
        return [
            CountedPhrase(resolved.phrase, self.count_images(resolved))
            for resolved in self.resolve_queries(queries)
        ]

    def build_edges(self, reductions: Sequence[Reduction]) -> list[Edge]:
        """Return an edge for each reduction, with the image count of the resulting phrase."""
        parents = self.count_queries([reduction.phrase for reduction in reductions])
        return [
            Edge(parent.phrase, parent.count, reduction.rule)
            for parent, reduction in zip(parents, reductions, strict=True)
        ]

    def get_pair_denotations(
        self, pairs: Sequence[tuple[Query, Query]]
    ) -> tuple[RaggedArray, Array, Array]:
        """Fetch the denotation of each distinct phrase in a batch of pairs once.

        Args:
            pairs: Pairs of texts, phrase keys or phrases.

        Returns:
            The denotations as rows of image numbers, the row of each pair's first phrase, and the
            row of its second.

        Raises:
            InputError: An item is not a pair, or a query is invalid.
        """
        queries = flatten_pairs(pairs)
        # Stored texts, the usual case, are resolved without creating `Phrase` objects.
        if set(map(type, queries)) == {str}:
            texts = queries
        else:
            texts = [query if isinstance(query, str) else "" for query in queries]
        phrase_numbers = self._resolve_stored_texts(texts)
        other_indices = np.flatnonzero(phrase_numbers < 0)
        others = self.resolve_queries([queries[index] for index in other_indices.tolist()])
        unstored = {other.phrase: other for other in others if other.phrase_number < 0}
        # Distinct negative numbers sort the unstored phrases first, in their original order.
        negative_numbers = {phrase: -1 - index for index, phrase in enumerate(reversed(unstored))}
        phrase_numbers[other_indices] = [
            negative_numbers.get(other.phrase, other.phrase_number) for other in others
        ]
        distinct_numbers, rows = np.unique(phrase_numbers, return_inverse=True)
        matched_images = RaggedArray.from_rows(list(map(self.get_image_numbers, unstored.values())))
        stored_images = self.store.get_phrase_images(distinct_numbers[len(unstored) :])
        denotations = RaggedArray(
            compute_offsets(np.concatenate([matched_images.sizes, stored_images.sizes])),
            np.concatenate([matched_images.values, stored_images.values]),
        )
        return denotations, rows[::2], rows[1::2]
