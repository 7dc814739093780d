"""Applies the reduction rules: one step from a phrase, or transitively from a text."""

import heapq
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import ComplexityError, Phrase
from denograph.reducers.reading import Reading
from denograph.reducers.rules import (
    constituents,
    hypernyms,
    modifiers,
    partitives,
    premodifiers,
    verb_chains,
)
from denograph.reducers.rules.hypernyms import HypernymLookup
from denograph.utils.budget import check_budget

_STRUCTURAL_RULES = (constituents, verb_chains, partitives, modifiers, premodifiers)
# Graphs store a rule as its index here, so the order is fixed.
RULES = (*(rule.NAME for rule in _STRUCTURAL_RULES), hypernyms.NAME)


@dataclass(frozen=True)
class Reduction:
    """One application of a rule, which makes a phrase more general.

    Attributes:
        phrase: The result.
        rule: "constituent", "verb chain", "partitive", "modifier", "premodifier" or "hypernym".
            In a derivation, "implied" is an inference that no single rule makes.
        source: The phrase that was reduced.
    """

    phrase: Phrase
    rule: str
    source: Phrase

    @property
    def text(self) -> str:
        """The text of `phrase`."""
        return self.phrase.text


def apply_rules(phrase: Phrase, get_hypernyms: HypernymLookup) -> Iterator[tuple[Phrase, str]]:
    """Apply each rule once, in every position where it applies.

    Args:
        phrase: The phrase to reduce.
        get_hypernyms: Returns a noun's direct hypernyms.

    Yields:
        Each result with its rule's name, in the order of `RULES`. Results can repeat, and need
        not be nodes.
    """
    for rule in _STRUCTURAL_RULES:
        for reduced in rule.reduce_phrase(phrase):
            check_budget()
            yield reduced, rule.NAME
    for reduced in hypernyms.reduce_phrase(phrase, get_hypernyms):
        check_budget()
        yield reduced, hypernyms.NAME


def find_parents(phrase: Phrase, get_hypernyms: HypernymLookup) -> list[Reduction]:
    """Find the nodes that are one reduction away. Their denotations contain the phrase's.

    Args:
        phrase: The phrase to reduce.
        get_hypernyms: Returns a noun's direct hypernyms.

    Returns:
        One reduction for each distinct parent, with the first rule that gives it.
    """
    parents: dict[Phrase, Reduction] = {}
    for reduced, rule in apply_rules(phrase, get_hypernyms):
        if reduced.is_node:
            parents.setdefault(reduced, Reduction(reduced, rule, phrase))
    return list(parents.values())


def _propose_contextual_steps(
    phrase: Phrase, reading: Reading, lexicon: Lexicon
) -> Iterator[tuple[Phrase, str]]:
    """Yield steps that only some captions allow, as they depend on a sense or an attachment."""
    sense_hypernyms = {
        noun: [lb.get_word(label) for label in unit.labels[1:2]]
        for unit in reading.units
        if (noun := lb.get_word(unit.labels[0])) in lexicon.senses or unit.scope
    }
    for reduced in hypernyms.reduce_phrase(phrase, lambda noun: sense_hypernyms.get(noun, [])):
        yield reduced, hypernyms.NAME
    for link in phrase.links:
        head, role, _ = link
        if role == lb.PATIENT and any(map(lb.is_preposition, phrase.get_roles(head))):
            yield phrase.drop_link(link), constituents.NAME


def apply_rules_in_reading(
    phrase: Phrase, reading: Reading, lexicon: Lexicon
) -> list[tuple[Phrase, str]]:
    """Return the results of `apply_rules`, and those that are valid only for this reading.

    Args:
        phrase: A phrase that `reading` supports.
        reading: The reading that decides senses and attachments.
        lexicon: The lexicon that it was read with.

    Returns:
        Each reduced phrase with its rule's name.
    """
    contextual_steps = [
        (reduced, rule)
        for reduced, rule in _propose_contextual_steps(phrase, reading, lexicon)
        if Matcher(reduced)(reading)
    ]
    return [*apply_rules(phrase, lexicon.get_hypernyms), *contextual_steps]


def _iterate_constituents(reading: Reading) -> Iterator[Phrase]:
    """Yield each unit's subtree, which no rule may reach: `ball` in `dog about to catch ball`."""
    labels = [unit.labels[0] for unit in reading.units]
    stated_links = [
        (link.head, link.role, link.dependent) for link in reading.links if not link.implied
    ]
    for unit in range(len(labels)):
        yield Phrase.from_links(labels, stated_links, [unit])
    for link in reading.links:
        if link.implied and link.requires < 0 and lb.is_preposition(link.role):
            links = [*stated_links, (link.head, link.role, link.dependent)]
            yield Phrase.from_links(labels, links, [link.head])


def iterate_reductions(
    reading: Reading, lexicon: Lexicon, max_total_units: float = math.inf
) -> Iterator[Reduction]:
    """Enumerate every node that a text reduces to.

    A text has exponentially many, so short phrases are reduced first.

    Args:
        reading: The text's reading.
        lexicon: The lexicon that it was read with.
        max_total_units: A limit on the work: the sum of the units of all the phrases generated.

    Yields:
        Each node once, and after its source.

    Raises:
        ComplexityError: `max_total_units` is exceeded.
    """
    full_phrase = reading.phrase
    seen = {full_phrase}
    sequence = count()
    # Each entry has a size, a tie-breaker, a phrase, and the last node on the path to that phrase.
    heap = [(0, next(sequence), full_phrase, full_phrase)]
    subtrees = (subtree for subtree in _iterate_constituents(reading) if subtree.kind != "MOD")
    remaining_units = max_total_units
    while True:
        if heap:
            _, _, phrase, source = heapq.heappop(heap)
            steps = apply_rules_in_reading(phrase, reading, lexicon)
        elif subtree := next(subtrees, None):
            source = full_phrase
            steps = [(subtree, constituents.NAME)] if Matcher(subtree)(reading) else []
        else:
            return
        remaining_units -= sum(len(reduced.labels) for reduced, _ in steps)
        if remaining_units < 0:
            raise ComplexityError("the text has too many reductions. Request fewer, or shorten it")
        for reduced, rule in steps:
            if reduced not in seen:
                seen.add(reduced)
                if is_node := reduced.is_node:
                    yield Reduction(reduced, rule, source)
                last_node = reduced if is_node else source
                heapq.heappush(heap, (len(reduced.labels), next(sequence), reduced, last_node))
