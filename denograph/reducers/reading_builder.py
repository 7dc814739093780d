"""The mutable state of a reading under construction, which `syntax` and `rules` add to."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import count

from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.phrase import ComplexityError
from denograph.reducers.reading import Link, Reading, Unit
from denograph.reducers.syntax.tokens import Token

MAX_LINKS = 5000
MAX_SCOPES = 200


class ReadingBuilder:
    """Collects the units and links of one text. Its methods refer to a unit by its index.

    Args:
        text: The text as the user gave it.
        tokens: Its normalized tokens.
        lexicon: The source of hypernyms and senses.
        resolves_pronouns: Whether a pronoun may be replaced by its antecedent's unit.

    Attributes:
        units: The units so far.
        links: The links so far.
        plural_units: The units of plural nouns.
        has_resolved_pronoun: Whether a pronoun refers to an earlier unit, which may close a cycle.
        in_depiction: Whether a picture's or a wish's content is being read, where no noun is
            factual.
        garment_starts: The character offsets of the nouns that someone wears.
        wholes: For each part of a partitive, its whole: from "tea" to "cup" in "cup of tea".
        wholes_by_start: The same by the part's character offset, before the part has a unit.
        subjects_by_start: The units of each subject, by its character offset.
        parent_nouns: For each noun, the nearest noun above it in the parse.
    """

    def __init__(
        self, text: str, tokens: list[Token], lexicon: Lexicon, resolves_pronouns: bool = True
    ) -> None:
        self.lexicon = lexicon
        self.resolves_pronouns = resolves_pronouns
        self.text = text
        self.tokens = tokens
        self.units: list[Unit] = []
        self.links: list[Link] = []
        self.plural_units: set[int] = set()
        self.has_resolved_pronoun = False
        self.in_depiction = False
        self.garment_starts: set[int] = set()
        self.wholes: dict[int, int] = {}
        self.wholes_by_start: dict[int, int] = {}
        self.subjects_by_start: dict[int, list[int]] = {}
        self.parent_nouns: dict[int, int] = {}
        self._scope_counter: Iterator[int] = count(1)

    @cached_property
    def context_words(self) -> set[str]:
        """The text's words, lemmas and hypernyms, which select the sense of an ambiguous noun."""
        get_noun_info = self.lexicon.get_noun_info
        return {
            word
            for token in self.tokens
            for word in (token.text, *get_noun_info(token.lemma).closure)
        }

    def add_unit(self, token: Token, *labels: str) -> int:
        """Add a unit with the span of `token`, and return its index."""
        self.units.append(Unit(labels, token.start, token.end))
        return len(self.units) - 1

    def link_units(self, heads: list[int], role: str, dependents: list[int]) -> None:
        """Add a stated link from each of `heads` to each of `dependents`."""
        for head in heads:
            for dependent in dependents:
                self.add_link(Link(head, role, dependent))

    def add_link(self, link: Link) -> None:
        """Add `link` unless it is a self-loop. Raise `ComplexityError` beyond `MAX_LINKS`."""
        if len(self.links) >= MAX_LINKS:
            raise ComplexityError(f"it needs more than {MAX_LINKS} links")
        if link.head != link.dependent:
            self.links.append(link)

    def add_root_only_links(
        self, heads: list[int], role: str, dependents: list[int], after: int
    ) -> None:
        """Add implied links that apply only where their head is a root.

        Dependents up to the unit `after` are skipped: they are antecedents of pronouns, and could
        close a cycle.
        """
        for head in heads:
            for dependent in dependents:
                if dependent > after:
                    self.add_link(Link(head, role, dependent, implied=True, root_only=True))

    def is_animate(self, unit: int) -> bool:
        """Return whether the unit is a person, an animal or a group."""
        return self.units[unit].type in ("person", "animal") or self.has_noun(unit, "group")

    def has_noun(self, unit: int, noun: str) -> bool:
        """Return whether the unit is factual, and `noun` is its word or one of its hypernyms."""
        return lb.make_label(noun, lb.NOUN) in self.units[unit].labels

    def is_worn(self, unit: int) -> bool:
        """Return whether the unit is a garment that someone wears."""
        return self.units[unit].start in self.garment_starts

    @contextmanager
    def enter_depiction(self) -> Iterator[None]:
        """Set `in_depiction` within the block."""
        previous, self.in_depiction = self.in_depiction, True
        yield
        self.in_depiction = previous

    @contextmanager
    def mark_implied(self) -> Iterator[None]:
        """Mark the units and links that the block adds as implied, rather than stated."""
        unit_count, link_count = len(self.units), len(self.links)
        yield
        for unit in self.units[unit_count:]:
            unit.implied = True
        for link in self.links[link_count:]:
            link.implied = True

    def merge_builder(self, other: ReadingBuilder) -> None:
        """Append the units and links of `other`, whose links are renumbered in place."""
        offset = len(self.units)
        self.units += other.units
        for link in other.links:
            link.head += offset
            link.dependent += offset
            link.requires += offset if link.requires >= 0 else 0
            self.add_link(link)

    def get_outermost_whole(self, unit: int) -> int:
        """Return the "tray" of "a tray of cups of tea" for "tea", or `unit` if it is no part."""
        while unit in self.wholes:
            unit = self.wholes[unit]
        return unit

    def create_scope_builder(self) -> ReadingBuilder:
        """Return an empty builder for the scope of a negation or a disjunction."""
        if next(self._scope_counter) > MAX_SCOPES:
            raise ComplexityError(f"it has more than {MAX_SCOPES} negations and alternatives")
        builder = ReadingBuilder(self.text, self.tokens, self.lexicon, resolves_pronouns=False)
        builder._scope_counter = self._scope_counter
        return builder

    def build_reading(self) -> Reading:
        """Return a reading that shares this builder's lists."""
        return Reading(self.text, self.units, self.links)
