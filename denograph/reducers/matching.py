"""Decides whether a reading supports a phrase, and by which of its units."""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.constraints import ConstraintSearch
from denograph.reducers.phrase import ComplexityError, Phrase, PhraseLink
from denograph.reducers.reading import Link, Reading, Span
from denograph.utils.budget import check_budget

# Real captions need about one step per unit. After this many, `ConstraintSearch` is used instead.
_BACKTRACKING_STEPS_PER_UNIT = 12


class Matcher:
    """A phrase that is preprocessed for matching against many readings.

    Args:
        phrase: The phrase to match.

    Attributes:
        phrase: The same phrase.
    """

    def __init__(self, phrase: Phrase) -> None:
        check_budget()
        self.phrase = phrase
        # Units with the same label and exactness share a domain, which is computed once.
        self._units_by_label: dict[tuple[str, bool], list[int]] = {}
        for unit, label in enumerate(phrase.labels):
            is_exact = not lb.EXACT_ROLES.isdisjoint(phrase.get_roles(unit))
            self._units_by_label.setdefault((label, is_exact), []).append(unit)
        self._roots = set(phrase.roots)
        self._roles = {role for _, role, _ in phrase.links}
        # A link is checked once both its ends are assigned, and any patient that it may require.
        self._links_by_last_unit: list[list[PhraseLink]] = [[] for _ in phrase.labels]
        for link in phrase.links:
            head, role, dependent = link
            patients = [
                unit for other_role, unit in phrase.dependents[head] if other_role == lb.PATIENT
            ]
            last_unit = max(head, dependent, *(patients if lb.is_preposition(role) else ()))
            self._links_by_last_unit[last_unit].append(link)

    def __call__(self, reading: Reading) -> list[int] | None:
        """Match the phrase in one reading.

        Args:
            reading: A caption's reading.

        Returns:
            The index in `reading.units` for each unit of the phrase, or None if the reading does
            not support the phrase.

        Raises:
            ComplexityError: The search exceeds `constraints.MAX_STEPS`.
        """
        check_budget()
        if len(self.phrase.labels) > len(reading.units):
            return None
        domains: list[list[int]] = [[]] * len(self.phrase.labels)
        for (label, is_exact), units in self._units_by_label.items():
            domain = [
                index
                for index, unit in enumerate(reading.units)
                if (label == unit.labels[0] if is_exact else label in unit.labels)
            ]
            if len(domain) < len(units):
                return None
            for unit in units:
                domains[unit] = domain
        links: dict[PhraseLink, list[Link]] = {}
        for link in reading.links:
            if link.role in self._roles:
                links.setdefault((link.head, link.role, link.dependent), []).append(link)
        for head, role, dependent in reversed(self.phrase.links):
            targets = domains[dependent]
            domains[head] = [
                unit
                for unit in domains[head]
                if any((unit, role, target) in links for target in targets)
            ]
            if not domains[head]:
                return None
        return self._find_assignment(reading, domains, links)

    def _meets_conditions(self, link: Link, head: int, assignment: list[int]) -> bool:
        """Check `root_only` and `requires` of a reading's link, for the phrase's unit `head`."""
        if link.root_only and head not in self._roots:
            return False
        dependents = self.phrase.dependents[head]
        return link.requires < 0 or any(
            role == lb.PATIENT and assignment[unit] == link.requires for role, unit in dependents
        )

    def _find_assignment(
        self, reading: Reading, domains: list[list[int]], links: dict[PhraseLink, list[Link]]
    ) -> list[int] | None:
        """Backtrack for a limited number of steps, and then fall back to `ConstraintSearch`."""
        assignment: list[int] = []
        choices: list[Iterator[int]] = [iter(domains[0])]
        for _ in range(_BACKTRACKING_STEPS_PER_UNIT * len(domains)):
            unit = next((unit for unit in choices[-1] if unit not in assignment), None)
            if unit is None:
                if not assignment:
                    return None
                choices.pop()
                assignment.pop()
                continue
            assignment.append(unit)
            if not all(
                any(
                    self._meets_conditions(link, head, assignment)
                    for link in links.get((assignment[head], role, assignment[dependent]), ())
                )
                for head, role, dependent in self._links_by_last_unit[len(assignment) - 1]
            ):
                assignment.pop()
            elif len(assignment) == len(domains):
                return assignment
            else:
                choices.append(iter(domains[len(assignment)]))
        try:
            return ConstraintSearch(self.phrase, reading).find_match(domains)
        except ComplexityError:
            if reading.phrase != self.phrase:  # a text always entails itself
                raise
            return [index for index, unit in enumerate(reading.units) if not unit.implied]


def get_unit_spans(reading: Reading, units: list[int]) -> list[Span]:
    """Locate units in their text.

    Args:
        reading: The reading that has the units.
        units: Indexes in `reading.units`, as a `Matcher` returns them.

    Returns:
        The distinct character spans in `reading.text`, sorted.
    """
    spans = {(reading.units[unit].start, reading.units[unit].end) for unit in units}
    return sorted(spans)
