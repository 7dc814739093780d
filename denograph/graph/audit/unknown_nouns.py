"""Finds the nouns of a corpus that are missing from the lexicon's hypernym hierarchy."""

from collections.abc import Iterable, Iterator

from denograph.graph.query.phrase_index import PhraseIndex
from denograph.graph.query.phrase_search import LazyPhraseList, sort_by_image_count
from denograph.graph.query.results import CountedPhrase
from denograph.reducers import labels as lb
from denograph.reducers.lexicon import USER_WORD_PATTERN
from denograph.reducers.phrase import Phrase


def find_unknown_nouns(phrase_index: PhraseIndex) -> LazyPhraseList:
    """Return the stored nouns without a hypernym, by descending image count.

    The root of a hierarchy, such as `person`, is not unknown, and neither is a polysemous noun
    whose sense each caption determines.
    """
    nouns, get_hypernyms = phrase_index.nouns, phrase_index.get_hypernyms
    excluded_nouns = {hypernym for noun in nouns for hypernym in get_hypernyms(noun)}
    excluded_nouns.update(phrase_index.lexicon.senses)
    phrases = [
        Phrase((lb.make_label(noun, lb.NOUN),))
        for noun in nouns
        if noun not in excluded_nouns
        and not get_hypernyms(noun)
        and USER_WORD_PATTERN.fullmatch(noun)
        and " or " not in noun
    ]
    phrase_numbers = phrase_index.find_phrase_numbers(phrases)
    is_stored = (phrase_numbers >= 0) & (phrase_numbers < phrase_index.store.manifest.phrases)
    return LazyPhraseList(
        phrase_index, sort_by_image_count(phrase_index, phrase_numbers[is_stored])
    )


def format_lexicon_template(nouns: Iterable[CountedPhrase]) -> Iterator[str]:
    """Format nouns as a user lexicon whose hypernyms and synonyms are still to be filled in.

    Args:
        nouns: The nouns with their image counts.

    Yields:
        The lines of a tab-separated table, the header first, without line terminators.
    """
    yield "word\timages\thypernyms\tsynonyms"
    yield from (f"{noun.text}\t{noun.count}\t\t" for noun in nouns)
