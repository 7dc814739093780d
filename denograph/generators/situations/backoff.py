"""Chooses a role's noun, and backs off to a hypernym if no noun is probable enough."""

from collections.abc import Mapping

from denograph.reducers.lexicon import Lexicon

_MIN_NOUN_PROBABILITY = 0.3
_MIN_HYPERNYM_PROBABILITY = 0.6


def choose_noun_with_backoff(
    probabilities: Mapping[str, float], lexicon: Lexicon
) -> tuple[str, float]:
    """Return the chosen noun, and the total probability of it and its hyponyms.

    If that is below 0.3 for the most probable noun, its nearest hypernym with at least 0.6 is
    chosen, if there is one.

    >>> probabilities = {"cow": 0.26, "horse": 0.25, "sheep": 0.25, "man": 0.24}
    >>> choose_noun_with_backoff(probabilities, Lexicon())
    ('animal', 0.76)
    """
    totals: dict[str, float] = {}
    for noun, probability in probabilities.items():
        for ancestor in lexicon.get_noun_info(noun)[0]:  # The noun itself, then its hypernyms.
            totals[ancestor] = totals.get(ancestor, 0) + probability
    best_noun = max(probabilities, key=probabilities.__getitem__)
    if totals[best_noun] < _MIN_NOUN_PROBABILITY:
        for ancestor in lexicon.get_noun_info(best_noun)[0]:
            if totals[ancestor] >= _MIN_HYPERNYM_PROBABILITY:
                return ancestor, totals[ancestor]
    return best_noun, totals[best_noun]
