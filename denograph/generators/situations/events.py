"""Extracts the events that a reading states: verbs, with one noun per role."""

from collections.abc import Iterator
from typing import NamedTuple

from denograph.generators.situations.word_lists import (
    DIRECTED_VERBS,
    EXCLUDED_NOUNS,
    EXCLUDED_VERBS,
)
from denograph.reducers import labels as lb
from denograph.reducers.reading import Link, Reading, get_role_name
from denograph.words.inflection import get_lemmas, is_plural, split_words

PLACE_ROLE = "place"
EVENT_ROLES = (lb.AGENT, lb.PATIENT, "goal", "source", "path", "accompaniment", PLACE_ROLE)


class EventArgument(NamedTuple):
    """The noun that fills a role.

    Attributes:
        noun: The noun's lemma.
        start: Its character offset in the caption.
        is_plural: Whether the caption has it in the plural.
    """

    noun: str
    start: int
    is_plural: bool


class StatedEvent(NamedTuple):
    """An event of a caption.

    Attributes:
        verb: The verb's lemma.
        roles: The argument of each of `EVENT_ROLES` that the caption fills.
    """

    verb: str
    roles: dict[str, EventArgument]


def _is_explicit_verb(verb: str, span_text: str) -> bool:
    """Whether `span_text` has a form of `verb`. "In a hat" implies "wear", but does not have it."""
    return verb not in EXCLUDED_VERBS and any(
        verb.split()[0] in get_lemmas(word) for word in split_words(span_text)
    )


def find_explicit_verbs(reading: Reading) -> set[str]:
    """Find the verbs that occur in a caption's text, as opposed to being implied by it.

    Args:
        reading: The caption's reading.

    Returns:
        Their lemmas, without "be", "have" and "do".
    """
    return {event.word for event in reading.events if _is_explicit_verb(event.word, event.text)}


def _get_event_role(verb: str, link: Link) -> str:
    return "goal" if link.role == "at/P" and verb in DIRECTED_VERBS else get_role_name(link.role)


def _extract_arguments(
    reading: Reading, verb_index: int, verb: str
) -> Iterator[tuple[str, EventArgument]]:
    """Yield the verb's roles and arguments in text order. "A group of men" yields "man"."""
    content_by_container = {
        link.head: link.dependent for link in reading.links if link.role == lb.PART
    }
    links = [link for link in reading.links if link.head == verb_index and not link.implied]
    for link in sorted(links, key=lambda link: reading.units[link.dependent].start):
        unit = reading.units[content_by_container.get(link.dependent, link.dependent)]
        noun, role = lb.get_word(unit.labels[0]), _get_event_role(verb, link)
        is_entity = lb.has_factual_class(unit.labels[0], lb.NOUN) and not unit.scope
        if is_entity and noun not in EXCLUDED_NOUNS and role in EVENT_ROLES:
            yield role, EventArgument(noun, unit.start, is_plural(reading, unit))


def extract_stated_events(reading: Reading) -> Iterator[StatedEvent]:
    """Extract a caption's factual events, which excludes negated and merely intended ones.

    Args:
        reading: The caption's reading.

    Yields:
        One event per explicit verb. A role with several nouns gets the first.
    """
    for index, unit in enumerate(reading.units):
        verb, span_text = lb.get_word(unit.labels[0]), reading.text[unit.start : unit.end]
        is_factual_verb = lb.has_factual_class(unit.labels[0], lb.VERBS) and not unit.scope
        if is_factual_verb and _is_explicit_verb(verb, span_text):
            yield StatedEvent(verb, dict(reversed(list(_extract_arguments(reading, index, verb)))))
