"""A reading flattened for comparison: its terms, the links between them, and its short phrases."""

from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

from denograph.graph.manifest import DEFAULT_MAX_UNITS
from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase, format_key
from denograph.reducers.reading import Link, Reading, Unit
from denograph.words.thesaurus import ThesaurusWord, get_thesaurus_word


class Factuality(IntEnum):
    """Whether a sentence asserts a term."""

    FACTUAL = 0
    NEGATED = 1
    NONFACTUAL = 2  # depicted, intended, or one of several alternatives


class Slot(IntEnum):
    """A term's syntactic function. The member names are part of stored feature names."""

    SUBJECT = 0
    VERB = 1
    OBJECT = 2
    OTHER_NOUN = 3
    MODIFIER = 4
    COUNT = 5
    PREPOSITION = 6


class SentenceTerm(NamedTuple):
    """One occurrence of a word in a sentence."""

    word: ThesaurusWord
    factuality: Factuality
    slot: Slot


class TermLink(NamedTuple):
    """A role-labelled link between two terms, given by their indices."""

    head: int
    role: str
    dependent: int
    implied: bool


_SLOTS_BY_WORD_CLASS = dict.fromkeys(lb.VERBS, Slot.VERB) | {
    lb.NUMBER: Slot.COUNT,
    lb.PREPOSITION: Slot.PREPOSITION,
    lb.PARTICLE: Slot.PREPOSITION,
}
# The word classes that form a short phrase by themselves.
_STANDALONE_CLASSES = lb.NOUN + lb.VERB + lb.QUALITIES + lb.ADVERB
WITH, WITHOUT = (lb.make_label(word, lb.PREPOSITION) for word in ("with", "without"))


def is_negation_label(label: str) -> bool:
    return lb.has_factual_class(label, lb.ABSENT) or label.startswith(("no ", "not "))


def is_negation_unit(unit: Unit) -> bool:
    return unit.scope is not None and is_negation_label(unit.labels[0])


def convert_phrase_to_reading(phrase: Phrase) -> Reading:
    """Return a reading with exactly the phrase's labels and links, and no hypernyms."""
    units = [Unit((label,), 0, 0) for label in phrase.labels]
    return Reading(phrase.text, units, [Link(*link) for link in phrase.links])


def _make_factual(label: str) -> str:
    return lb.make_label(lb.get_word(label), lb.get_word_class(label))


class TermGraph:
    """A reading with its nested scopes flattened.

    Attributes:
        terms: The stated words, followed by the prepositions. There is at least one term.
        links: The stated and implied links between `terms`.
        has_negation: Whether any term is negated.
    """

    def __init__(self, reading: Reading) -> None:
        self.reading, self.text = reading, reading.text
        self.links: list[TermLink] = []
        self._words: list[tuple[ThesaurusWord, Factuality]] = []
        self._add_reading(reading, Factuality.FACTUAL)
        if not self._words:
            literal = get_thesaurus_word((lb.make_label(self.text.lower(), lb.LITERAL),))
            self._words.append((literal, Factuality.FACTUAL))
        self.terms = list(self._iterate_terms())
        self.has_negation = any(term.factuality == Factuality.NEGATED for term in self.terms)

    def _add_reading(self, reading: Reading, scope_factuality: Factuality) -> list[int]:
        """Add a reading's words and links, and return the indices of its root terms.

        A unit with a nested scope is represented by the root terms of that scope.
        """
        unit_terms: list[list[int]] = []
        for unit in reading.units:
            if unit.implied:
                unit_terms.append([])
                continue
            labels, factuality = unit.labels, scope_factuality
            if not lb.is_factual(labels[0]):
                labels = tuple(map(_make_factual, labels))
                if factuality == Factuality.FACTUAL:
                    factuality = Factuality.NONFACTUAL
            if unit.scope:
                is_negated = factuality == Factuality.NEGATED or is_negation_unit(unit)
                factuality = Factuality.NEGATED if is_negated else Factuality.NONFACTUAL
                unit_terms.append(self._add_reading(unit.scope, factuality))
            else:
                unit_terms.append([len(self._words)])
                self._words.append((get_thesaurus_word(labels), factuality))
        root_terms = dict(enumerate(unit_terms))
        for link in reading.links:
            role = WITH if link.role == WITHOUT else link.role
            self.links += [
                TermLink(head, role, dependent, link.implied)
                for head in unit_terms[link.head]
                for dependent in unit_terms[link.dependent]
            ]
            if not link.implied:
                root_terms.pop(link.dependent, None)
        return [index for indices in root_terms.values() for index in indices]

    def _iterate_terms(self) -> Iterator[SentenceTerm]:
        """Yield each word with its slot, and then one term per distinct stated preposition."""
        argument_slots: dict[int, Slot] = {}
        prepositions: dict[str, Factuality] = {}
        for _, role, dependent, implied in self.links:
            if role == lb.AGENT:
                argument_slots[dependent] = Slot.SUBJECT
            elif role == lb.PATIENT:
                argument_slots.setdefault(dependent, Slot.OBJECT)
            elif lb.is_preposition(role) and not implied:
                prepositions[role] = self._words[dependent][1]
        dependents = {link.dependent for link in self.links}
        for index, (word, factuality) in enumerate(self._words):
            if word.word_class in lb.NOUN + lb.LITERAL:
                default_slot = Slot.OTHER_NOUN if index in dependents else Slot.SUBJECT
                slot = argument_slots.get(index, default_slot)
            else:
                slot = _SLOTS_BY_WORD_CLASS.get(word.word_class, Slot.MODIFIER)
            yield SentenceTerm(word, factuality, slot)
        for role, factuality in prepositions.items():
            yield SentenceTerm(get_thesaurus_word((role,)), factuality, Slot.PREPOSITION)

    @cached_property
    def phrase(self) -> Phrase:
        """The whole sentence as a phrase."""
        return self.reading.phrase

    @cached_property
    def short_phrases(self) -> dict[str, tuple[str, int]]:
        """The kind and size, by key, of each phrase of up to three units and of a short sentence.

        Keys are formatted directly, because constructing each `Phrase` is slower than parsing.
        """
        labels = [word.label for word, _ in self._words]
        is_verb = [word.word_class in lb.VERBS for word, _ in self._words]
        word_keys = list(map(format_key, labels))
        phrases = {
            word_keys[index]: ("V" if is_verb[index] else "NP", 1)
            for index, (word, _) in enumerate(self._words)
            if word.word_class in _STANDALONE_CLASSES
        }
        agents = {head: dependent for head, role, dependent, _ in self.links if role == lb.AGENT}
        for head, role, dependent, _ in self.links:
            link = role, word_keys[dependent]
            kind = "S" if role == lb.AGENT else "VP" if is_verb[head] else "NP"
            phrases[format_key(labels[head], [link])] = kind, 2
            if role != lb.AGENT and head in agents:
                agent_link = lb.AGENT, word_keys[agents[head]]
                phrases[format_key(labels[head], [agent_link, link])] = "S", 3
            if lb.is_preposition(role):
                phrases[format_key(role, [(lb.OBJECT, word_keys[dependent])])] = "PP", 2
        if 1 < len(labels) <= DEFAULT_MAX_UNITS and not self.has_negation:
            phrases.setdefault(self.phrase.key, (self.phrase.kind, len(labels)))
        return phrases
