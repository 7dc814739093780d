"""Graded relations between two words, from WordNet and the reader's lexicon.

The reader keeps a few reliable hypernyms for each noun. The thesaurus has all of WordNet's, for
verbs and adjectives too, and for several senses. So its scores are features for a head, and never
proofs. A sense is a WordNet synset, identified by its number in the data file.
"""

import gzip
from functools import cache, lru_cache
from math import log, sqrt
from pathlib import Path
from typing import NamedTuple

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import load_senses
from denograph.reducers.resources import split_items

THESAURUS_PATH = Path(__file__).parent / "data" / "thesaurus.tsv.gz"
# The weights of a word's first, second, third and fourth sense.
_SENSE_WEIGHTS = (1.0, 0.6, 0.45, 0.35)
# About how many sentences the word counts are from.
_SENTENCE_COUNT = 240_000
# For each of the reader's word classes, WordNet's parts of speech in the order of lookup.
_PARTS_OF_SPEECH = (
    dict.fromkeys(lb.NOUN + lb.NOUN_MODIFIER + lb.MATERIAL + lb.LITERAL, "nav")
    | dict.fromkeys(lb.VERBS, "vn")
    | dict.fromkeys(lb.RELATIVE + lb.ADJECTIVE + lb.COLOR + lb.NUMBER, "anv")
    | dict.fromkeys(lb.ADVERB + lb.PARTICLE + lb.PREPOSITION, "ra")
)
_OPPOSITE_PARTICLES = ({"on", "off"}, {"up", "down"}, {"in", "out"})
_FUNCTION_WORD_WEIGHTS = {
    lb.PREPOSITION: 0.7,
    lb.PARTICLE: 1.5,
    lb.LITERAL: 1.5,
    lb.EMPTY_VERB: 0.7,
}


class ThesaurusWord:
    """A unit's word with its WordNet data.

    Instances compare by identity, so get them from `get_thesaurus_word`, which caches them.

    Args:
        labels: The unit's label, and then the labels of its hypernyms.

    Attributes:
        label: The first of `labels`.
        text: Its word.
        word_class: Its class letter, which is lower-case if the label is not factual.
        lexicon_hypernyms: The words of the other labels.
        parts: The words of `text`, split at spaces and hyphens.
        weight: Its inverse document frequency in captions, or a constant for a function word.
        antonyms: Its antonyms.
        derived: `text` and its derivationally related words.
        senses: The weight of each of its senses, from 0 to 1.
        ancestor_weights: The weight of each of its senses and their ancestors.
        ancestors: Its primary senses and all their ancestors.
        parents: The direct parents of its first two senses.
    """

    def __init__(self, labels: tuple[str, ...]) -> None:
        self.label, self.text = labels[0], lb.get_word(labels[0])
        self.word_class = labels[0][-1]
        self.lexicon_hypernyms = frozenset(map(lb.get_word, labels[1:]))
        self.parts = frozenset(self.text.replace("-", " ").split())
        count, senses, antonyms, derived = _find_entry(self.text, self.word_class)
        self.weight = _FUNCTION_WORD_WEIGHTS.get(
            self.word_class, log(_SENTENCE_COUNT / (count + 20))
        )
        self.antonyms, self.derived = frozenset(antonyms), frozenset([self.text, *derived])
        self.senses = dict(zip(senses, _SENSE_WEIGHTS, strict=False))
        # Where the reader has selected a sense, WordNet's ranking must not override it.
        is_disambiguated = self.word_class == lb.NOUN and self.text in load_senses()
        hypernym_senses = [
            sense
            for hypernym in self.lexicon_hypernyms
            for sense in _find_entry(hypernym, lb.NOUN).senses[:1]
        ]
        weights = ({} if is_disambiguated else self.senses) | dict.fromkeys(hypernym_senses, 1.0)
        self.ancestor_weights: dict[int, float] = {}
        for sense, weight in sorted(weights.items(), key=lambda item: item[1]):
            self.ancestor_weights |= dict.fromkeys(get_sense_ancestors(sense), weight)
        primary_senses = hypernym_senses if is_disambiguated or not senses else senses[:1]
        self.ancestors = frozenset[int]().union(*map(get_sense_ancestors, primary_senses))
        self.parents = frozenset(
            parent for sense in senses[:2] for parent in _get_sense_parents(sense)
        )


class WordRelation(NamedTuple):
    """Scores from 0 to 1 for a pair of words. Heads' feature names contain these field names.

    Attributes:
        same: They are the same word, or synonyms.
        up: The second is a hypernym of the first.
        down: The second is a hyponym of the first.
        opposed: They are antonyms.
        near: They are similar in any way.
    """

    same: float
    up: float
    down: float
    opposed: float
    near: float


class _ThesaurusEntry(NamedTuple):
    frequency: int
    senses: list[int]
    antonyms: list[str]
    derived: list[str]


@cache
def load_thesaurus() -> dict[str, str]:
    """Load the thesaurus, without parsing its rows.

    Returns:
        A cached mapping with two types of key. A word and its part of speech, `dog/n`, maps to its
        count, senses, antonyms and derived forms, tab-separated. A sense maps to its parents.
    """
    lines = gzip.decompress(THESAURUS_PATH.read_bytes()).decode().split("\n")
    return dict(line.split("\t", 1) for line in lines[1:])


def _find_entry(text: str, word_class: str) -> _ThesaurusEntry:
    """Look up a word. A compound that WordNet lacks gets only the count of its rarest part."""
    for part_of_speech in _PARTS_OF_SPEECH.get(word_class, "n"):
        if row := load_thesaurus().get(f"{text}/{part_of_speech}"):
            count, senses, antonyms, derived = row.split("\t")
            return _ThesaurusEntry(
                int(count),
                list(map(int, senses.split())),
                split_items(antonyms),
                split_items(derived),
            )
    if len(parts := text.split()) < 2:
        return _ThesaurusEntry(0, [], [], [])
    frequency = min(_find_entry(part, word_class).frequency for part in parts)
    return _ThesaurusEntry(frequency, [], [], [])


def _get_sense_parents(sense: int) -> list[int]:
    return list(map(int, load_thesaurus()[str(sense)].split()))


@lru_cache(50_000)
def get_sense_ancestors(sense: int) -> frozenset[int]:
    """Return the sense and all its transitive parents."""
    ancestors = [sense]
    for ancestor in ancestors:
        ancestors.extend(
            parent for parent in _get_sense_parents(ancestor) if parent not in ancestors
        )
    return frozenset(ancestors)


get_thesaurus_word = lru_cache(100_000)(ThesaurusWord)


def _score_hypernymy(hyponym: ThesaurusWord, hypernym: ThesaurusWord) -> float:
    if hypernym.text in hyponym.lexicon_hypernyms:
        return 1.0
    if hyponym.ancestor_weights.keys().isdisjoint(hypernym.senses):
        return 0.0
    return max(
        hyponym.ancestor_weights.get(sense, 0) * sqrt(weight)
        for sense, weight in hypernym.senses.items()
    )


@lru_cache(300_000)
def compute_relation(a: ThesaurusWord, b: ThesaurusWord) -> WordRelation:
    """Score how two words are related.

    >>> compute_relation(get_thesaurus_word(("slice/V",)), get_thesaurus_word(("cut/V",))).up > 0.5
    True

    Args:
        a: The first word.
        b: The second word.

    Returns:
        The scores. Swapping the words swaps `up` and `down`.
    """
    if a.text == b.text:
        return WordRelation(1, 0, 0, 0, 1)
    same = 0.0
    if not a.senses.keys().isdisjoint(b.senses):
        same = max(weight * b.senses.get(sense, 0) for sense, weight in a.senses.items()) ** 0.5
    up, down = _score_hypernymy(a, b), _score_hypernymy(b, a)
    if b.text in a.antonyms or a.text in b.antonyms or a.parts ^ b.parts in _OPPOSITE_PARTICLES:
        return WordRelation(0, 0, 0, 1, 0.3)
    near = 0.0
    if shared_count := len(a.ancestors & b.ancestors):
        # Wu-Palmer similarity, squared because all nouns share the top of the hierarchy.
        near = (2 * shared_count / (len(a.ancestors) + len(b.ancestors))) ** 2 * 0.7
    if not a.parents.isdisjoint(b.parents):
        near = max(near, 0.5)
    if not (a.derived.isdisjoint(b.derived) and a.parts.isdisjoint(b.parts)):
        near = 0.8
    return WordRelation(same, up, down, 0, max(near, 0.95 * same, 0.8 * up, 0.8 * down))
