"""A reading: all that one text states or implies, as units and the links between them.

Graphs store `Reading`, `Unit` and `Link` as MessagePack arrays, so their field order is fixed.
"""

from dataclasses import dataclass

from msgspec import Struct, msgpack
from xxhash import xxh3_64_intdigest

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.reducers.resources import load_word_lists, split_items

# The start and the exclusive end, as character offsets in a text.
Span = tuple[int, int]


class Unit(Struct, array_like=True, omit_defaults=True, gc=False):
    """An entity, event or modifier of a reading.

    Attributes:
        labels: The label of its word, and then those of its hypernyms, the nearest first.
        start: The character offset of its word in the text.
        end: The exclusive end of its word.
        type: Its entity type, or "".
        implied: Whether a rule added it, so that it is not part of the text as a query.
        scope: The reading of what it covers, if it is a negation or a disjunction.
    """

    labels: tuple[str, ...]
    start: int
    end: int
    type: str = ""
    implied: bool = False
    scope: Reading | None = None


class Link(Struct, array_like=True, omit_defaults=True, gc=False):
    """A relation between two units of a reading.

    Attributes:
        head: The head's index in `Reading.units`.
        role: A named role, such as "agent", or a preposition's label, such as "on/P".
        dependent: The dependent's index in `Reading.units`.
        implied: Whether a rule added it, so that it is not part of the text as a query.
        root_only: Whether it applies only in phrases in which its head is a root.
        requires: A unit that a phrase must have as the head's patient for it to apply, or -1.
    """

    head: int
    role: str
    dependent: int
    implied: bool = False
    root_only: bool = False
    requires: int = -1


@dataclass(frozen=True)
class Entity:
    """A person or thing that a text mentions.

    Attributes:
        word: The lemma of its head noun.
        text: The text of `extent`.
        span: The start and the exclusive end of its head noun, as character offsets.
        extent: The same as `span`, extended over the modifiers before the noun.
        type: "person", "clothing", "food", "animal", "body part", "vehicle", "place" or None.
        role: Its semantic role, such as "agent", "patient" or "place", or None if it has no head.
        hypernyms: All its hypernyms in the sense that the text selects, the nearest first.
        present: False if it is negated, only depicted, or one of several alternatives.
    """

    word: str
    text: str
    span: Span
    extent: Span
    type: str | None
    role: str | None
    hypernyms: tuple[str, ...]
    present: bool


@dataclass(frozen=True)
class Event:
    """An action or state that a text mentions.

    Attributes:
        word: The lemma of its verb, with any particle.
        text: The text of `span`.
        span: The start and the exclusive end of its verb, as character offsets.
        roles: The entities that fill each semantic role, such as "agent", "patient" or "place".
        present: False if it is negated, only intended, or one of several alternatives.
    """

    word: str
    text: str
    span: Span
    roles: dict[str, list[Entity]]
    present: bool


def get_role_name(role: str) -> str:
    """Convert a link's role to the name that users see.

    >>> get_role_name("agent"), get_role_name("on/P"), get_role_name("despite/P")
    ('agent', 'place', 'despite')

    Args:
        role: A named role, or a preposition's label.

    Returns:
        The semantic role of a listed preposition, the word of any other, or else `role` itself.
    """
    if not lb.is_preposition(role):
        return role
    word = lb.get_word(role)
    roles = load_word_lists()["roles"].items()
    return next((name for name, prepositions in roles if word in split_items(prepositions)), word)


class Reading(Struct, array_like=True, omit_defaults=True, gc=False):
    """The semantic analysis of one text, as `denograph.read` returns it.

    Attributes:
        text: The text as it was given.
        units: Its entities, events and modifiers.
        links: The role-labelled relations between those.
        problem: Why the text could only be kept as one literal unit, or "" if it was read.
    """

    text: str
    units: list[Unit]
    links: list[Link]
    problem: str = ""

    @property
    def phrase(self) -> Phrase:
        """The phrase of all that the text states, without what it only implies."""
        links = [(link.head, link.role, link.dependent) for link in self.links if not link.implied]
        stated_units = {index for index, unit in enumerate(self.units) if not unit.implied}
        roots = stated_units - {dependent for _, _, dependent in links}
        return Phrase.from_links([unit.labels[0] for unit in self.units], links, roots)

    @property
    def entities(self) -> list[Entity]:
        """The entities in text order, including those that are not `present`."""
        entities_by_span: dict[Span, Entity] = {}
        for reading, index in self._find_units(lb.NOUN):
            entity = reading._make_entity(index, present=reading is self)
            entities_by_span.setdefault(entity.span, entity)
        return [entities_by_span[span] for span in sorted(entities_by_span)]

    @property
    def events(self) -> list[Event]:
        """The events in text order, including those that are not `present`."""
        verbs = self._find_units(lb.VERBS)
        events = [reading._make_event(index, present=reading is self) for reading, index in verbs]
        return sorted(events, key=lambda event: event.span)

    def _find_units(self, word_classes: str) -> list[tuple[Reading, int]]:
        """Return the reading and index of each unit of `word_classes`, in nested scopes too."""
        units = [
            (self, index)
            for index, unit in enumerate(self.units)
            if not unit.scope and lb.get_word_class(unit.labels[0]) in word_classes
        ]
        scopes = [unit.scope for unit in self.units if unit.scope]
        return units + [nested for scope in scopes for nested in scope._find_units(word_classes)]

    def _compute_extent(self, index: int) -> Span:
        unit = self.units[index]
        roles = (lb.COUNT, lb.MOD, lb.SORT)
        links = [link for link in self.links if link.head == index and link.role in roles]
        modifier_starts = [self._compute_extent(link.dependent)[0] for link in links]
        return min([unit.start, *modifier_starts]), unit.end

    def _make_entity(self, index: int, present: bool) -> Entity:
        unit = self.units[index]
        start, end = self._compute_extent(index)
        roles = [link.role for link in self.links if link.dependent == index]
        core_roles = (role for role in (lb.AGENT, lb.PATIENT) if role in roles)
        role = next(core_roles, roles[0] if roles else None)
        return Entity(
            word=lb.get_word(unit.labels[0]),
            text=self.text[start:end],
            span=(unit.start, unit.end),
            extent=(start, end),
            type=unit.type or None,
            role=role and get_role_name(role),
            hypernyms=tuple(map(lb.get_word, unit.labels[1:])),
            present=present and lb.is_factual(unit.labels[0]),
        )

    def _make_event(self, index: int, present: bool) -> Event:
        unit = self.units[index]
        fillers_by_role: dict[str, dict[int, None]] = {}
        for link in self.links:
            if link.head == index and lb.is_noun(self.units[link.dependent].labels[0]):
                fillers_by_role.setdefault(get_role_name(link.role), {})[link.dependent] = None
        return Event(
            word=lb.get_word(unit.labels[0]),
            text=self.text[unit.start : unit.end],
            span=(unit.start, unit.end),
            roles={
                role: [self._make_entity(filler, present) for filler in fillers]
                for role, fillers in fillers_by_role.items()
            },
            present=present and lb.is_factual(unit.labels[0]),
        )


def hash_reading(reading: Reading) -> int:
    """Return a 64-bit hash of the labels and links, which ignores the text and the spans."""
    labels = [unit.labels for unit in reading.units]
    return xxh3_64_intdigest(msgpack.encode((labels, reading.links)))
