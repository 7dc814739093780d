"""Checks on the markers that a reading omits: quantifiers, modals, possessives and number.

They rarely affect what a photo shows, but they can invalidate a proof.
"""

import re
import tomllib
from functools import lru_cache
from pathlib import Path

from denograph.reducers import labels as lb
from denograph.reducers.resources import split_items
from denograph.similarity.term_graph import TermGraph
from denograph.words.inflection import is_plural

_WORD_LISTS = tomllib.loads((Path(__file__).parent / "data/words.toml").read_text(encoding="utf-8"))
_NON_MONOTONE = frozenset(split_items(_WORD_LISTS["non_monotone"]))
_WEAKENING = frozenset(split_items(_WORD_LISTS["weakening"]))
_STRENGTHENING = frozenset(split_items(_WORD_LISTS["strengthening"]))
_POSSESSIVES = frozenset(split_items(_WORD_LISTS["possessives"]))
_RESTRICTIVE = frozenset(split_items(_WORD_LISTS["restrictive"]))
_MARKERS = _NON_MONOTONE | _WEAKENING | _STRENGTHENING | _POSSESSIVES | _RESTRICTIVE
ATTRIBUTE_NOUNS = frozenset(split_items(_WORD_LISTS["attribute_nouns"]))
OPPOSITE_PREPOSITIONS = [
    tuple(pair.split("/")) for pair in split_items(_WORD_LISTS["opposite_prepositions"])
]
# Idioms in which these words are not markers.
_IDIOM_PATTERN = re.compile(
    r"\b(each other|one another|no one|a few|can be seen|in all|all (over|around|alone|fours)"
    r"|(a|the|trash|garbage|soda|beer|tin|spray|watering) can)\b"
)
_GROUP_LABEL = lb.make_label("group", lb.NOUN)


@lru_cache(4096)
def _tokenize_without_idioms(text: str) -> list[str]:
    text = re.sub(r"can['\u2019]?(no)?t\b", "can not", text.lower())
    return re.findall(r"\w+|\?", _IDIOM_PATTERN.sub(" ", text))


def _find_markers(sentence: TermGraph) -> frozenset[str]:
    return _MARKERS.intersection(_tokenize_without_idioms(sentence.text))


def find_marker_conflict(premise: TermGraph, hypothesis: TermGraph) -> str | None:
    """Return why a marker blocks the entailment regardless of the readings, or None."""
    premise_markers, hypothesis_markers = _find_markers(premise), _find_markers(hypothesis)
    if not (premise_markers or hypothesis_markers):
        return None
    if _tokenize_without_idioms(premise.text) == _tokenize_without_idioms(hypothesis.text):
        return None
    if operators := hypothesis_markers & _NON_MONOTONE:
        return f"the premise is not known to give the hypothesis's `{min(operators)}`"
    possessives = premise_markers & _POSSESSIVES
    has_other_possessor = bool(possessives) and possessives.isdisjoint(hypothesis_markers)
    informative = _STRENGTHENING | _POSSESSIVES if has_other_possessor else _STRENGTHENING
    if added := (hypothesis_markers - premise_markers) & informative:
        return f"only the hypothesis says `{min(added)}`"
    if hypothesis.has_negation:
        differing = premise_markers ^ hypothesis_markers
        if restricting := differing - {"never"} - (hypothesis_markers & _POSSESSIVES):
            return f"`{min(restricting)}` changes what is denied"
    if weakening := (premise_markers - hypothesis_markers) & _WEAKENING:
        return f"only the premise says `{min(weakening)}`"
    return None


def _has_partial_negation(sentence: TermGraph) -> bool:
    """Whether the sentence has the form "some ... not ..."."""
    return sentence.has_negation and _tokenize_without_idioms(sentence.text)[:1] == ["some"]


def markers_allow_contradiction(first: TermGraph, second: TermGraph) -> bool:
    """Whether no marker restricts what one sentence negates, or weakens what the other states."""
    if _has_partial_negation(first) or _has_partial_negation(second):
        return False
    first_markers, second_markers = _find_markers(first), _find_markers(second)
    if (first_markers | second_markers) - _POSSESSIVES - {"never", "very"}:
        return False
    return all(
        markers - {"never"} <= first_markers & second_markers
        for sentence, markers in ((first, first_markers), (second, second_markers))
        if sentence.has_negation
    )


def preserves_number(premise: TermGraph, hypothesis: TermGraph) -> bool:
    """Whether no plural of the hypothesis matches only a singular, as "people" would "a man"."""
    for unit in hypothesis.reading.units:
        if is_plural(hypothesis.reading, unit):
            matches = [match for match in premise.reading.units if unit.labels[0] in match.labels]
            if len(matches) == 1 and not is_plural(premise.reading, matches[0]):
                if _GROUP_LABEL not in matches[0].labels:
                    return False
    return True
