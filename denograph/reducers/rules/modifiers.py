"""Rule 2: drop adverbs and prepositional phrases.

`run quickly` and `run on beach` give `run`; the latter also `on beach`, which gives `beach`.
"""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Link, Unit
from denograph.reducers.reading_builder import ReadingBuilder

NAME = "modifier"


def _lift_object_prepositions(builder: ReadingBuilder, preposition_links: list[Link]) -> None:
    """Copy each prepositional phrase of an object to its verb.

    Whether "on a bike" modifies "does" or "a trick" is the parser's guess, so phrases always attach
    it to the verb, for as long as they keep that object.
    """
    patient_links = [link for link in builder.links if link.role == lb.PATIENT]
    for link in preposition_links:
        was_implied = link.implied
        for patient_link in patient_links:
            if patient_link.dependent == link.head and not link.root_only:
                implied = patient_link.implied or was_implied
                builder.add_link(
                    Link(patient_link.head, link.role, link.dependent, implied, requires=link.head)
                )
                link.implied |= not implied  # the text states either the copy or the original


def _add_preposition_units(builder: ReadingBuilder) -> None:
    """Add a root unit for each prepositional phrase of a factual head, so that it matches alone."""
    seen = set()
    for link in builder.links[:]:
        if not lb.is_preposition(link.role) or (link.role, link.dependent) in seen:
            continue
        if lb.is_factual(builder.units[link.head].labels[0]):
            seen.add((link.role, link.dependent))
            dependent = builder.units[link.dependent]
            builder.units.append(Unit((link.role,), dependent.start, dependent.end, implied=True))
            builder.add_link(Link(len(builder.units) - 1, lb.OBJECT, link.dependent, implied=True))


def add_implied_links(builder: ReadingBuilder) -> None:
    """Attach an object's prepositional phrases to its verb, and let each one match alone."""
    if preposition_links := [link for link in builder.links if lb.is_preposition(link.role)]:
        _lift_object_prepositions(builder, preposition_links)
        _add_preposition_units(builder)


def reduce_phrase(phrase: Phrase) -> Iterator[Phrase]:
    """Yield the phrase without each adverb or complement, and the root's complements alone."""
    for link in phrase.links:
        head, role, dependent = link
        if role in (lb.MANNER, lb.OF, lb.BE) or lb.is_preposition(role):
            yield phrase.drop_link(link)
        if phrase.roots != [head]:
            continue
        if role in (lb.OBJECT, lb.OF, lb.BE):
            yield phrase.extract_subphrase(dependent)
        elif lb.is_preposition(role) and lb.is_factual(phrase.labels[head]):
            preposition_unit = len(phrase.labels)
            links = [*phrase.links, (preposition_unit, lb.OBJECT, dependent)]
            yield Phrase.from_links([*phrase.labels, role], links, [preposition_unit])
