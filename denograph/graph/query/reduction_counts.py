"""Lists a text's reductions one page at a time, each with its image count."""

import math
from itertools import islice
from typing import NamedTuple

from denograph.graph.query.phrase_index import PhraseIndex
from denograph.graph.query.results import CountedPhrase
from denograph.reducers.reduction import Reduction, iterate_reductions


class ReductionPage(NamedTuple):
    """Consecutive reductions of one text.

    Attributes:
        phrase: The phrase of the whole text, with its image count.
        reductions: The reductions on this page.
        image_counts: The number of images that each of `reductions` describes.
        total: The number of reductions of the text, or None if more follow this page.
    """

    phrase: CountedPhrase
    reductions: list[Reduction]
    image_counts: list[int]
    total: int | None


def count_reductions(
    phrase_index: PhraseIndex, text: str, offset: int, limit: int, max_total_units: float = math.inf
) -> ReductionPage:
    """Parse a text, and count the images of one page of its reductions.

    A text has exponentially many reductions, so they are enumerated only to the end of the page.

    Args:
        phrase_index: The graph's phrase index.
        text: The text to reduce.
        offset: The number of reductions to skip.
        limit: The maximum number of reductions on the page.
        max_total_units: The limit on the summed sizes of all phrases that the enumeration visits.

    Returns:
        The page, in the order of `iterate_reductions`.

    Raises:
        InputError: `text` is empty, or the enumeration exceeds `max_total_units`.
        ReaderMismatchError: The graph was built by another version of the reader.
    """
    reading = phrase_index.reader.read(text)
    all_reductions = iterate_reductions(reading, phrase_index.lexicon, max_total_units)
    end = offset + limit
    # One reduction beyond the page shows whether more follow.
    enumerated = list(islice(all_reductions, end + 1))
    reductions = enumerated[offset:end]
    text_phrase, *reduced_phrases = phrase_index.count_queries(
        [reading.phrase, *(reduction.phrase for reduction in reductions)]
    )
    image_counts = [phrase.count for phrase in reduced_phrases]
    total = len(enumerated) if len(enumerated) <= end else None
    return ReductionPage(text_phrase, reductions, image_counts, total)
