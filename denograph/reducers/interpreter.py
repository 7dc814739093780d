"""Converts one dependency parse to a reading.

The message of a `ComplexityError` that is raised while reading is stored as `Reading.problem`, so
rewording one changes readings.
"""

import unicodedata
from math import prod

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.phrase import MAX_DEPTH, ComplexityError
from denograph.reducers.reading import Reading, Unit
from denograph.reducers.reading_builder import ReadingBuilder
from denograph.reducers.rules import modifiers, partitives, verb_chains
from denograph.reducers.syntax import clauses
from denograph.reducers.syntax.tokens import Token, normalize_tokens
from denograph.reducers.text import normalize_text

# Long lists of subjects, objects and locations multiply. No Flickr30k caption reaches this limit.
MAX_SHORT_PHRASES = 2_000_000
SHORT_PHRASE_UNITS = 5
# A reading with no more links than this, and no resolved pronoun, skips the complexity check.
_MAX_UNCHECKED_LINKS = 30


def _validate_complexity(builder: ReadingBuilder) -> None:
    """Raise `ComplexityError` if the reading is cyclic, too deep, or has too many short phrases."""
    dependents: list[list[int]] = [[] for _ in builder.units]
    for link in builder.links:
        dependents[link.head].append(link.dependent)
    tree_counts: dict[int, list[int]] = {}

    def count_trees(unit: int, depth: int) -> list[int]:
        """Return the number of trees rooted at `unit`, indexed by their size."""
        if depth > MAX_DEPTH:
            raise ComplexityError(f"it nests more than {MAX_DEPTH} levels deep")
        if unit not in tree_counts:
            counts = [0, len(builder.units[unit].labels)] + [0] * (SHORT_PHRASE_UNITS - 1)
            for branch in [count_trees(dependent, depth + 1) for dependent in dependents[unit]]:
                counts = [
                    counts[size] + sum(map(prod, zip(counts[size::-1], branch, strict=False)))
                    for size in range(SHORT_PHRASE_UNITS + 1)
                ]
            tree_counts[unit] = counts
        return tree_counts[unit]

    if sum(sum(count_trees(unit, 0)) for unit in range(len(dependents))) > MAX_SHORT_PHRASES:
        raise ComplexityError(f"it has more than {MAX_SHORT_PHRASES:,} short phrases")


def _make_literal_reading(text: str, problem: str = "") -> Reading:
    label = lb.make_label(normalize_text(text), lb.LITERAL)
    return Reading(text, [Unit((label,), 0, len(text))], [], problem)


def _read_sentences(builder: ReadingBuilder) -> ReadingBuilder:
    """Fill an empty builder with what its tokens state, and then with what the rules imply."""
    for token in builder.tokens:
        if token.head is None:
            clauses.read_subtree(builder, token, True)
    verb_chains.add_implied_links(builder)
    partitives.add_implied_links(builder)
    modifiers.add_implied_links(builder)
    if len(builder.links) > _MAX_UNCHECKED_LINKS or builder.has_resolved_pronoun:
        _validate_complexity(builder)
    return builder


def interpret_parse(text: str, parsed_tokens: list[Token], lexicon: Lexicon) -> Reading:
    """Build the reading of a parsed text.

    Args:
        text: The text as the user gave it.
        parsed_tokens: Its tokens from `Parser.parse_to_tokens`. They are modified, and unusable
            afterwards.
        lexicon: The source of hypernyms, senses and compounds.

    Returns:
        The reading. A text that cannot be read becomes one literal unit, with the reason in
        `Reading.problem`.
    """
    try:
        tokens = normalize_tokens(parsed_tokens, lexicon)
        try:
            builder = _read_sentences(ReadingBuilder(text, tokens, lexicon))
        except ComplexityError:
            # A pronoun may have closed a cycle: "a lady asks someone to help her".
            builder = _read_sentences(
                ReadingBuilder(text, tokens, lexicon, resolves_pronouns=False)
            )
    except ComplexityError as error:
        return _make_literal_reading(text, str(error))
    except RecursionError:
        return _make_literal_reading(text, "it nests too deeply")
    except (LookupError, ValueError) as error:  # one malformed parse must not abort a build
        return _make_literal_reading(text, f"the reader failed with {error!r}")
    finally:
        for token in parsed_tokens:
            token.head = None  # breaks the reference cycles, so no garbage collection is needed
    if not text.isascii():
        builder.units += [
            Unit((lb.make_label(symbol, lb.LITERAL),), offset, offset + 1)
            for offset, symbol in enumerate(text)
            if unicodedata.category(symbol) == "So"
        ]
    return builder.build_reading() if builder.units else _make_literal_reading(text)
