"""Validation and reading of concept sets."""

import re
import string
from collections.abc import Iterable
from pathlib import Path

from denograph.corpus.files import read_text
from denograph.errors import CorpusError, InputError
from denograph.reducers.text import normalize_text
from denograph.utils.iterables import collect_items
from denograph.words.inflection import get_base_form, split_concepts, split_words

MAX_CONCEPTS = 12
MAX_CONCEPT_CHARACTERS = 60
_HEADER_LINE = re.compile(r"sep=.|(\W*concepts?[ _]?(sets?|\d+)?)+\W*", re.IGNORECASE)
ConceptSet = str | Iterable[str]


def validate_concepts(concepts: ConceptSet) -> list[str]:
    """Validate and normalize one concept set.

    Args:
        concepts: An iterable of words or short phrases, or one delimited string.

    Returns:
        The concepts in lower case. Inflections of the same concept are merged.

    Raises:
        InputError: A concept has no word or is too long, or there are none or more than
            `MAX_CONCEPTS`.
    """
    raw_concepts = split_concepts(concepts) if isinstance(concepts, str) else concepts
    concept_list = list(raw_concepts) if isinstance(raw_concepts, Iterable) else [raw_concepts]
    for concept in concept_list:
        if (
            not isinstance(concept, str)
            or not split_words(concept)
            or len(concept) > MAX_CONCEPT_CHARACTERS
        ):
            raise InputError(
                f"a concept must be a word or phrase of at most {MAX_CONCEPT_CHARACTERS} "
                f"characters, not {concept!r:.70}"
            )
    normalized = (normalize_text(text).strip(string.punctuation + " ") for text in concept_list)
    concept_by_lemmas = {tuple(map(get_base_form, split_words(text))): text for text in normalized}
    if not 1 <= len(concept_by_lemmas) <= MAX_CONCEPTS:
        raise InputError(
            f"a set must have from 1 to {MAX_CONCEPTS} concepts, not {len(concept_by_lemmas)}"
        )
    return list(concept_by_lemmas.values())


def validate_concept_sets(concept_sets: Iterable[ConceptSet]) -> list[list[str]]:
    """Validate each set. Raise `InputError` for a single set that was passed without nesting."""
    is_string = isinstance(concept_sets, str)
    raw_sets = [] if is_string else collect_items(concept_sets, "concept_sets")
    validated_sets = list(map(validate_concepts, raw_sets))
    is_flat_word_list = (
        len(raw_sets) > 1
        and all(isinstance(raw_set, str) for raw_set in raw_sets)
        and max(map(len, validated_sets)) == 1
    )
    if is_string or is_flat_word_list:
        raise InputError('expected a list of concept sets, as in [["cow", "horse", "lasso"]]')
    return validated_sets


def read_concept_sets(path: Path) -> list[list[str]]:
    """Read a file with one concept set per line.

    Args:
        path: A text or CSV file. Lines without a word, and a header such as `concepts`, are
            skipped.

    Returns:
        The validated sets.

    Raises:
        CorpusError: The file cannot be read, or a line is not a valid set.
    """
    concept_sets: list[list[str]] = []
    for line_number, line in enumerate(read_text(path).split("\n"), 1):
        if not split_words(line) or (not concept_sets and _HEADER_LINE.fullmatch(line)):
            continue
        try:
            concept_sets.append(validate_concepts(line))
        except InputError as error:
            raise CorpusError(path, str(error), line_number) from error
    return concept_sets
