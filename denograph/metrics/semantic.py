"""Metrics that match synonyms: METEOR, and an F-score over the semantic tuples of readings."""

from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from math import prod
from types import SimpleNamespace
from typing import Any

from denograph.metrics.ngram import Tokens, compute_f_score
from denograph.reducers import labels as lb
from denograph.reducers.reading import Reading
from denograph.words.inflection import get_lemmas
from denograph.words.thesaurus import (
    ThesaurusWord,
    compute_relation,
    get_thesaurus_word,
    load_thesaurus,
)

SemanticTuple = tuple[ThesaurusWord, ...]
# The credit for matching a hypernym or a hyponym, where a synonym gets 1.
_HYPERNYM_CREDIT = 0.5


@cache
def _load_synsets() -> tuple[dict[str, list[str]], dict[str, list[str]]]:
    """Return the senses of each word, and the words of each sense."""
    senses_by_word: dict[str, list[str]] = {}
    words_by_sense: dict[str, list[str]] = {}
    for key, row in load_thesaurus().items():
        if "/" in key:  # a word and its part of speech, rather than a sense number
            word = key[:-2]
            for sense in row.split("\t")[1].split():
                senses_by_word.setdefault(word, []).append(sense)
                words_by_sense.setdefault(sense, []).append(word)
    return senses_by_word, words_by_sense


@lru_cache(50_000)
def _get_nltk_synsets(token: str) -> list[Any]:
    """Emulate `synsets` of NLTK's WordNet reader, which would need a download."""
    senses_by_word, words_by_sense = _load_synsets()
    synonyms = {
        synonym
        for lemma in get_lemmas(token)
        for sense in senses_by_word.get(lemma, ())
        for synonym in words_by_sense[sense]
    }
    lemmas = [SimpleNamespace(name=lambda synonym=synonym: synonym) for synonym in synonyms]
    return [SimpleNamespace(lemmas=lambda: lemmas)]


def compute_meteor(tokens: Tokens, references: Sequence[Tokens]) -> float:
    """Return NLTK's METEOR, with synonyms from the bundled thesaurus."""
    from nltk.translate.meteor_score import meteor_score  # slow to import

    wordnet = SimpleNamespace(synsets=_get_nltk_synsets)
    return float(meteor_score(references, tokens, wordnet=wordnet))


def _iterate_tuples(reading: Reading) -> Iterator[SemanticTuple]:
    """Yield objects and events as 1-tuples, attributes as pairs, and relations as triples."""
    words = [get_thesaurus_word(unit.labels) for unit in reading.units]
    links = [link for link in reading.links if not link.implied]
    agents = {link.head: link.dependent for link in links if link.role == lb.AGENT}
    for unit, word in zip(reading.units, words, strict=True):
        if not unit.implied and lb.get_word_class(word.label) in lb.NOUN + lb.VERB + lb.LITERAL:
            yield (word,)
    for link in links:
        head, dependent = words[link.head], words[link.dependent]
        if lb.is_preposition(link.role):
            subject = words[agents.get(link.head, link.head)]
            yield subject, get_thesaurus_word((link.role,)), dependent
        elif link.role == lb.PATIENT and link.head in agents:
            yield words[agents[link.head]], head, dependent
        elif head.word_class != lb.EMPTY_VERB:
            yield head, dependent


def _collect_unique_tuples(readings: Sequence[Reading]) -> list[SemanticTuple]:
    tuples_by_text = {
        tuple(word.text for word in words): words
        for reading in readings
        for words in _iterate_tuples(reading)
    }
    return list(tuples_by_text.values())


def _score_word_match(first: ThesaurusWord, second: ThesaurusWord) -> float:
    relation = compute_relation(first, second)
    return max(relation.same, _HYPERNYM_CREDIT * max(relation.up, relation.down))


def _score_best_match(words: SemanticTuple, candidates: list[SemanticTuple]) -> float:
    scores = (
        prod(map(_score_word_match, words, candidate, strict=True))
        for candidate in candidates
        if len(candidate) == len(words)
    )
    return max(scores, default=0)


def _compute_coverage(tuples: list[SemanticTuple], candidates: list[SemanticTuple]) -> float:
    """Return the mean over `tuples` of each one's best match among `candidates`."""
    return sum(_score_best_match(words, candidates) for words in tuples) / max(len(tuples), 1)


def compute_tuple_f_score(hypothesis: Reading, references: Sequence[Reading]) -> float:
    """Return a SPICE-like F1 between the hypothesis's tuples and the union of the references'."""
    hypothesis_tuples = _collect_unique_tuples([hypothesis])
    reference_tuples = _collect_unique_tuples(references)
    precision = _compute_coverage(hypothesis_tuples, reference_tuples)
    recall = _compute_coverage(reference_tuples, hypothesis_tuples)
    return compute_f_score(precision, recall)
