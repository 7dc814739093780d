"""The lexicon: nouns' hypernyms, entity types and senses, synonyms, and fixed compounds.

In a list of hypernyms, a name in angle brackets, such as `<place>`, only gives an entity type.
"""

import re
from collections.abc import Callable, Iterable, Set
from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct

from denograph.reducers.morphology import get_morphology
from denograph.reducers.resources import (
    DATA_DIRECTORY,
    get_word_list,
    load_word_lists,
    read_rows,
    split_items,
)
from denograph.reducers.text import WORD_CACHE_SIZE

# The first of these among a noun's hypernyms is its entity type.
ENTITY_TYPES = ("person", "clothing", "food", "animal", "body part", "vehicle", "place")
# A word of a user's lexicon: up to six alphanumeric parts and 80 characters.
USER_WORD_PATTERN = re.compile(r"(?=.{1,80}$)[^\W_]+(?:(?:[ -]|'s )[^\W_]+){0,5}")
_ENTITY_TYPE_ALIASES = {"beverage": "food"}
_TOY_MODIFIERS = get_word_list("toy_modifiers")


@cache
def load_senses() -> dict[str, list[tuple[list[str], frozenset[str]]]]:
    """Load the built-in table of ambiguous nouns.

    Returns:
        For each noun, its senses in order of priority. A sense is its direct hypernyms, and the
        cue words that select it. The table is cached, and must not be modified.
    """
    senses: dict[str, list[tuple[list[str], frozenset[str]]]] = {}
    for noun, hypernym_cell, *cue_cells in read_rows(DATA_DIRECTORY / "senses.tsv"):
        hypernyms = [] if hypernym_cell == "-" else split_items(hypernym_cell)
        cues = frozenset(split_items("".join(cue_cells)))
        senses.setdefault(noun, []).append((hypernyms, cues))
    return senses


class LexiconEntry(Struct, frozen=True, omit_defaults=True):
    """One noun of a user's lexicon, as it is stored in a graph's manifest.

    Attributes:
        word: The noun's lemma.
        hypernyms: Direct hypernyms to add.
        synonyms: Words that are read as `word`.
        not_hypernyms: Built-in hypernyms to remove, because they are wrong in the user's domain.
    """

    word: str
    hypernyms: tuple[str, ...] = ()
    synonyms: tuple[str, ...] = ()
    not_hypernyms: tuple[str, ...] = ()


LexiconEntries = tuple[LexiconEntry, ...]


class NounInfo(NamedTuple):
    """What the lexicon has on one sense of a noun.

    Attributes:
        closure: The noun, and then all its transitive hypernyms, the nearest first.
        entity_type: One of `ENTITY_TYPES`, or "".
    """

    closure: tuple[str, ...]
    entity_type: str


def _load_canonical_forms() -> dict[str, str]:
    spellings = {
        variant: canonical
        for canonical, variants in read_rows(DATA_DIRECTORY / "spellings.tsv")
        for variant in split_items(variants)
    }
    number_words = split_items(load_word_lists()["counts"])[:21]
    numbers = {str(value): word for value, word in enumerate(number_words)}
    return spellings | numbers | dict(load_word_lists()["same_word"])


def _make_token_forms(word: str) -> tuple[str, str]:
    """Return the singular and the plural, with a space between tokens.

    The plural is listed explicitly, because the parser may not tag an unknown word as one.
    """
    singular = word.replace("-", " ").replace("'s", " 's")
    plural_stem = re.sub(
        r"(?<=[^aeiou])y$|(?<=[sxz])$|(?<=[cs]h)$",
        lambda match: "ie" if match[0] else "e",
        singular,
    )
    return singular, f"{plural_stem}s"


def _exclude_words(words: Iterable[str], *excluded: str) -> list[str]:
    """Return `words` in order, without duplicates and without `excluded`."""
    return [word for word in dict.fromkeys(words) if word not in excluded]


def compute_hypernym_closure(
    nouns: Iterable[str], get_hypernyms: Callable[[str], Iterable[str]]
) -> list[str]:
    """Collect transitive hypernyms, breadth-first.

    >>> compute_hypernym_closure(["poodle"], get_lexicon().get_hypernyms)
    ['poodle', 'dog', 'animal']

    Args:
        nouns: The nouns to start from.
        get_hypernyms: Returns a noun's direct hypernyms.

    Returns:
        `nouns` and all their hypernyms, each once and the nearest first.
    """
    closure = list(nouns)
    for noun in closure:
        closure.extend(hypernym for hypernym in get_hypernyms(noun) if hypernym not in closure)
    return closure


class Lexicon:
    """The built-in lexicon, extended by a user's entries. `get_lexicon` returns a cached one.

    Args:
        entries: The user's entries.

    Attributes:
        senses: The ambiguous nouns, in the format of `load_senses`.
        canonical_forms: The canonical form of each spelling variant and exact synonym.
        compounds: The built-in nouns of several words.
        user_tokens: The tokens of the user's words, which spelling correction must not change.
        get_noun_info: Returns the `NounInfo` of a noun, and optionally of a sense from
            `select_sense`. It is cached.
    """

    def __init__(self, entries: LexiconEntries = ()) -> None:
        self._direct_hypernyms = {
            noun: split_items(hypernyms)
            for noun, hypernyms in read_rows(DATA_DIRECTORY / "nouns.tsv.gz")
        }
        self.senses, self.canonical_forms = load_senses(), _load_canonical_forms()
        self.compounds = [noun for noun in self._direct_hypernyms if " " in noun]
        self.user_tokens: set[str] = set()
        if entries:
            self._merge_synonyms(
                {synonym: entry.word for entry in entries for synonym in entry.synonyms}
            )
        for entry in entries:
            self._add_entry(entry)
        self.get_noun_info = lru_cache(WORD_CACHE_SIZE)(self._compute_noun_info)

    def _merge_synonyms(self, replacements: dict[str, str]) -> None:
        """Replace each key of `replacements` by its value, in copies of all tables."""

        def replace_words(words: Iterable[str]) -> list[str]:
            return [replacements.get(word, word) for word in words]

        original, self._direct_hypernyms = self._direct_hypernyms, {}
        for noun, hypernyms in zip(replace_words(original), original.values(), strict=True):
            merged = self._direct_hypernyms.get(noun, []) + replace_words(hypernyms)
            self._direct_hypernyms[noun] = _exclude_words(merged, noun)
        self.senses = {
            noun: [
                (replace_words(hypernyms), frozenset([*cues, *replace_words(cues)]))
                for hypernyms, cues in senses
            ]
            for noun, senses in zip(replace_words(self.senses), self.senses.values(), strict=True)
        }
        forms = self.canonical_forms
        self.canonical_forms = dict(zip(forms, replace_words(forms.values()), strict=True))

    def _add_entry(self, entry: LexiconEntry) -> None:
        word = entry.word
        excluded = [*entry.not_hypernyms, *(f"<{name}>" for name in entry.not_hypernyms)]
        self._direct_hypernyms[word] = _exclude_words(
            [*self._get_hypernyms_and_types(word), *entry.hypernyms], *excluded
        )
        if word in self.senses:
            self.senses[word] = [
                (_exclude_words(hypernyms, *excluded), cues)
                for hypernyms, cues in self.senses[word]
            ]
        forms = dict.fromkeys([word, *entry.synonyms], word)
        forms |= {hypernym: hypernym for hypernym in entry.hypernyms}
        dictionary = get_morphology().word_classes
        for form, canonical in forms.items():
            singular, plural = _make_token_forms(form)
            if form != canonical or form not in dictionary:
                self.canonical_forms[singular] = self.canonical_forms[form] = canonical
            if plural not in dictionary:  # "glasses" is a separate word
                self.canonical_forms.setdefault(plural, canonical)
            self.user_tokens.update(singular.split(), plural.split())

    def get_canonical_form(self, text: str, lemma: str) -> str:
        """Map a spelling variant or an exact synonym to the form that labels use.

        Args:
            text: The word as it is written, in lower case.
            lemma: Its lemma, which is looked up first.

        Returns:
            The canonical form, or `lemma` if neither argument has one.
        """
        return self.canonical_forms.get(lemma) or self.canonical_forms.get(text, lemma)

    def _get_hypernyms_and_types(self, noun: str) -> list[str]:
        if noun in self._direct_hypernyms:
            return self._direct_hypernyms[noun]
        is_toy = " " in noun and " or " not in noun and noun.split()[0] in _TOY_MODIFIERS
        return ["toy"] if is_toy else []

    def get_hypernyms(self, noun: str) -> list[str]:
        """Return the direct hypernyms that apply in every caption, whatever the noun's sense."""
        return [name for name in self._get_hypernyms_and_types(noun) if name[0] != "<"]

    def select_sense(self, noun: str, context: Set[str]) -> tuple[str, ...]:
        """Disambiguate a noun by the other words of its caption.

        Args:
            noun: A key of `senses`.
            context: The caption's words and their hypernyms.

        Returns:
            The direct hypernyms of the first sense that has a cue in `context`, or has no cues.
        """
        matches = (hypernyms for hypernyms, cues in self.senses[noun] if not cues or cues & context)
        return tuple(next(matches, ()))

    def _compute_noun_info(self, noun: str, sense: tuple[str, ...] = ()) -> NounInfo:
        closure = compute_hypernym_closure([noun, *sense], self._get_hypernyms_and_types)
        names = {_ENTITY_TYPE_ALIASES.get(name, name).strip("<>") for name in closure}
        entity_type = next((name for name in ENTITY_TYPES if name in names), "")
        nouns = tuple(name for name in closure if name[0] != "<" or name == noun)
        return NounInfo(nouns, entity_type)


_get_cached_lexicon = lru_cache(8)(Lexicon)


def get_lexicon(entries: LexiconEntries = ()) -> Lexicon:
    """Return the process's shared lexicon for these user entries, which must not be modified."""
    return _get_cached_lexicon(entries)
