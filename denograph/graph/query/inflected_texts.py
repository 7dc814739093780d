"""Lemmatizes a query without the parser, so that "dogs playing" can resolve to `dog play`."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.morphology import get_morphology, may_be_inflected
from denograph.reducers.phrase import extract_key_labels
from denograph.reducers.resources import get_word_list, load_word_lists
from denograph.reducers.text import WORD_CACHE_SIZE

# A stored text consists mostly of lemmas, so only a contrived one has more combinations.
_MAX_CANDIDATES = 64
_LABEL_CLASSES = {"n": lb.NOUN + lb.NOUN_MODIFIER, "v": lb.VERBS}
_may_be_inflected = lru_cache(WORD_CACHE_SIZE)(may_be_inflected)


class LemmaCandidate(NamedTuple):
    """A possible lemma of one query word.

    Attributes:
        lemma: The lemma, in the lexicon's spelling. A final verb has its default object.
        label_classes: The word classes that can have this inflection. Empty for the word as typed.
        is_plausible: False where the typed word has a meaning of its own: a plural-only noun
            ("glasses"), a noun that coincides with an irregular verb form ("rose"), or a past
            participle before its noun ("parked car"). Such a phrase is only an alternative.
    """

    lemma: str
    label_classes: str = ""
    is_plausible: bool = True


class Lemmatization(NamedTuple):
    """A query with one or more of its words replaced by their lemmas."""

    candidates: tuple[LemmaCandidate, ...]

    @property
    def text(self) -> str:
        return " ".join(candidate.lemma for candidate in self.candidates)

    @property
    def is_plausible(self) -> bool:
        return all(candidate.is_plausible for candidate in self.candidates)

    def matches_key(self, key: str) -> bool:
        """Test whether the phrase `key` has each lemma in a class that allows its inflection."""
        key_words = {
            (word, lb.get_word_class(label))
            for label in extract_key_labels(key)
            for word in lb.get_word(label).split()
        }
        return all(
            any(
                (candidate.lemma.split()[0], word_class) in key_words
                for word_class in candidate.label_classes
            )
            for candidate in self.candidates
            if candidate.label_classes
        )


def has_inflected_word(text: str) -> bool:
    """Test cheaply whether `text` may have a lemmatization. There are no false negatives."""
    return any(map(_may_be_inflected, text.split()))


@lru_cache(WORD_CACHE_SIZE)
def _list_lemma_candidates(
    word: str, is_last: bool, lexicon: Lexicon
) -> tuple[LemmaCandidate, ...]:
    """Return the word as typed, and then its lemmas."""
    candidates = [LemmaCandidate(word)]
    analyses = get_morphology().get_inflection_bases(word) if _may_be_inflected(word) else ()
    for lemma, word_class in analyses:
        is_past = word_class == "v" and not word.endswith(("s", "ing"))
        is_lexicalized = is_past and (not is_last or get_morphology().has_word_class(word, "n"))
        is_plausible = not is_lexicalized and word not in get_word_list("plural_only")
        spelling = lexicon.get_canonical_form(lemma, lemma)
        if is_last and (default_object := load_word_lists()["default_object"].get(spelling)):
            spelling += f" {default_object}"
        candidates.append(LemmaCandidate(spelling, _LABEL_CLASSES[word_class], is_plausible))
    return tuple(candidates)


def _iterate_combinations[Item](choices: list[Sequence[Item]]) -> Iterator[tuple[Item, ...]]:
    """Iterate over the Cartesian product, less its first item, which is the text as typed."""
    return islice(product(*choices), 1, _MAX_CANDIDATES)


def list_candidate_texts(texts: Sequence[str], lexicon: Lexicon) -> list[tuple[int, str]]:
    """Return (index in `texts`, text) for at least every plausible lemmatization.

    Each distinct word is examined once, as a large batch has far fewer words than texts.
    """
    lemmas_by_word = {}
    for word in filter(may_be_inflected, set(" ".join(texts).split())):
        candidates = _list_lemma_candidates(word, False, lexicon) + _list_lemma_candidates(
            word, True, lexicon
        )
        lemmas = {candidate.lemma: None for candidate in candidates if candidate.is_plausible}
        if len(lemmas) > 1:
            lemmas_by_word[word] = list(lemmas)
    return [
        (index, " ".join(combination))
        for index, words in enumerate(map(str.split, texts))
        if not lemmas_by_word.keys().isdisjoint(words)
        for combination in _iterate_combinations(
            [lemmas_by_word.get(word) or (word,) for word in words]
        )
    ]


def generate_lemmatizations(text: str, lexicon: Lexicon) -> Iterator[Lemmatization]:
    """Iterate over the texts that `text` may inflect.

    >>> [item.text for item in generate_lemmatizations("man wearing", Lexicon())]
    ['man wear clothing']

    Args:
        text: A query, normalized by `normalize_text`.
        lexicon: Gives the spelling under which a lemma is stored.
    """
    *leading_words, last_word = text.split()
    choices: list[Sequence[LemmaCandidate]] = [
        _list_lemma_candidates(word, False, lexicon) for word in leading_words
    ]
    choices.append(_list_lemma_candidates(last_word, True, lexicon))
    return map(Lemmatization, _iterate_combinations(choices))
