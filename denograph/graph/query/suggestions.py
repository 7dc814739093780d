"""Suggests alternatives to a phrase that describes no image."""

from denograph.graph.query.phrase_index import PhraseIndex
from denograph.graph.query.results import CountedPhrase
from denograph.reducers.phrase import Phrase
from denograph.reducers.reduction import apply_rules

_BEAM_WIDTH = 25
_MIN_SPELLING_SIMILARITY = 70  # on RapidFuzz's scale from 0 to 100


def find_longest_reductions(
    phrase_index: PhraseIndex, start: Phrase, k: int
) -> list[CountedPhrase]:
    """Beam-search for `k` reductions of `start` with images: the longest, then the rarest."""
    visited, frontier = {start}, [start]
    results: list[CountedPhrase] = []
    while frontier and len(results) < 3 * k:
        parents = dict.fromkeys(
            parent
            for phrase in frontier
            for parent, _ in apply_rules(phrase, phrase_index.get_hypernyms)
        )
        unvisited = [parent for parent in parents if parent not in visited]
        visited.update(unvisited)
        frontier = []
        for candidate in phrase_index.count_queries(unvisited):
            if candidate.count and candidate.phrase.is_node:
                results.append(candidate)
            elif len(frontier) < _BEAM_WIDTH:
                frontier.append(candidate.phrase)
    return sorted(results, key=lambda result: (-len(result.phrase.labels), result.count))[:k]


def find_similar_spellings(phrase_index: PhraseIndex, text: str, k: int) -> list[CountedPhrase]:
    """Return up to `k` of the graph's nouns, by descending edit similarity to `text`."""
    from rapidfuzz import fuzz, process  # keeps `import denograph` fast

    matches = process.extract(
        text, phrase_index.nouns, scorer=fuzz.ratio, limit=k, score_cutoff=_MIN_SPELLING_SIMILARITY
    )
    phrase_numbers = phrase_index.store.find_phrases_by_text([noun for noun, _, _ in matches])
    phrases = phrase_index.get_stored_phrases(phrase_numbers[phrase_numbers >= 0])
    return [CountedPhrase(phrase, phrase.count) for phrase in phrases]
