"""Rule 3: replace a noun by a hypernym. `poodle` gives `dog`, and `dog` gives `animal`."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.text import WORD_CACHE_SIZE

NAME = "hypernym"
# Returns a noun's direct hypernyms.
HypernymLookup = Callable[[str], Iterable[str]]


@lru_cache(WORD_CACHE_SIZE)
def _get_labels_and_type(
    lexicon: Lexicon, noun: str, sense: tuple[str, ...], factual: bool
) -> tuple[tuple[str, ...], str]:
    closure, entity_type = lexicon.get_noun_info(noun, sense)
    return tuple(lb.make_label(word, lb.NOUN, factual) for word in closure), entity_type


def set_noun_labels(builder: ReadingBuilder, unit: int, noun: str, factual: bool) -> None:
    """Label a unit with `noun` and the hypernyms of its sense in the text, and set its type."""
    lexicon = builder.lexicon
    sense = lexicon.select_sense(noun, builder.context_words) if noun in lexicon.senses else ()
    labels, entity_type = _get_labels_and_type(lexicon, noun, sense, factual)
    builder.units[unit].labels, builder.units[unit].type = labels, entity_type


def reduce_phrase(phrase: Phrase, get_hypernyms: HypernymLookup) -> Iterator[Phrase]:
    """Replace one noun by one of its direct hypernyms.

    Args:
        phrase: The phrase to reduce. Nouns with a role in `labels.EXACT_ROLES` are not replaced.
        get_hypernyms: Returns a noun's direct hypernyms.

    Yields:
        One phrase for each noun and hypernym.
    """
    for unit, label in enumerate(phrase.labels):
        if lb.is_noun(label) and lb.EXACT_ROLES.isdisjoint(phrase.get_roles(unit)):
            for hypernym in get_hypernyms(lb.get_word(label)):
                yield phrase.replace_label(unit, lb.replace_word(label, hypernym))
