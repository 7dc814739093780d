"""Matches a phrase by constraint propagation, for the cases in which backtracking thrashes.

Each unit of the phrase has a domain: a bit mask of the reading's units that it may still take.
At each node of the search,

1. links narrow the domains of both their ends (arc consistency),
2. interchangeable parts are forced into ascending order (symmetry breaking), and
3. a bipartite matching checks that all units can still be distinct.

The matching also assigns the units without links, so the search never branches on those.
"""

from collections import Counter

from denograph.reducers import labels as lb
from denograph.reducers.phrase import ComplexityError, Phrase
from denograph.reducers.reading import Reading
from denograph.reducers.symmetry import find_ordered_pairs
from denograph.utils.budget import check_budget

# The problem is NP-hard, so a limit remains. A step examines one domain or one link.
MAX_STEPS = 5_000_000


def _get_lowest_bit(mask: int) -> int:
    return mask & -mask


def _find_distinct_bits(domains: list[int]) -> list[int] | None:
    """Choose a different bit from each domain by augmenting paths, or return None."""
    assignment = [0] * len(domains)
    unit_by_bit: dict[int, int] = {}
    used_bits = 0
    for start in range(len(domains)):
        check_budget()
        queue, visited_bits = [start], 0
        predecessors = {start: -1}
        for unit in queue:
            if free_bits := domains[unit] & ~used_bits:
                break
            new_bits = domains[unit] & ~visited_bits
            visited_bits |= new_bits
            while new_bits:
                bit = _get_lowest_bit(new_bits)
                new_bits ^= bit
                predecessors[unit_by_bit[bit]] = unit
                queue.append(unit_by_bit[bit])
        else:
            return None
        bit = _get_lowest_bit(free_bits)
        used_bits |= bit
        while unit >= 0:
            unit_by_bit[bit] = unit
            assignment[unit], bit = bit, assignment[unit]
            unit = predecessors[unit]
    return assignment


class ConstraintSearch:
    """One search for a phrase in a reading.

    Args:
        phrase: The phrase to match.
        reading: The reading to match it in.
    """

    def __init__(self, phrase: Phrase, reading: Reading) -> None:
        self._phrase, self._step_count = phrase, 0
        self._linked_units = sorted({unit for link in phrase.links for unit in link[::2]})
        linked_units, roots = set(self._linked_units), set(phrase.roots)
        self._ordered_pairs = [
            pair for pair in find_ordered_pairs(phrase) if pair[0] in linked_units
        ]
        # For each head and role: the reading's candidate links, as bits of their head,
        # dependent and required patient.
        self._arcs: dict[tuple[int, str], list[tuple[int, int, int]]] = {}
        for (head, role), count in Counter(link[:2] for link in phrase.links).items():
            check_budget()
            links = [
                link
                for link in reading.links
                if link.role == role and (head in roots or not link.root_only)
            ]
            degrees = Counter(link.head for link in links)
            self._arcs[head, role] = [
                (
                    1 << link.head,
                    1 << link.dependent,
                    1 << link.requires if link.requires >= 0 else 0,
                )
                for link in links
                if degrees[link.head] >= count
            ]

    def _count_steps(self, count: int) -> None:
        check_budget()
        self._step_count += count
        if self._step_count > MAX_STEPS:
            raise ComplexityError(
                f"matching the phrase in one caption exceeds {MAX_STEPS:,} steps. Shorten it"
            )

    def _propagate_links(self, domains: list[int]) -> None:
        for head, role, dependent in self._phrase.links:
            self._count_steps(len(arcs := self._arcs[head, role]))
            patients = heads = dependents = 0
            for other_role, unit in self._phrase.dependents[head]:
                patients |= domains[unit] if other_role == lb.PATIENT else 0
            for head_bit, dependent_bit, required_bit in arcs:
                if head_bit & domains[head] and dependent_bit & domains[dependent]:
                    if not required_bit & ~patients:
                        heads |= head_bit
                        dependents |= dependent_bit
            domains[head], domains[dependent] = heads, dependents

    def _propagate_order(self, domains: list[int]) -> None:
        for lower, upper in self._ordered_pairs:
            domains[upper] &= -(_get_lowest_bit(domains[lower]) << 1)
        for lower, upper in reversed(self._ordered_pairs):
            domains[lower] &= (1 << (domains[upper] >> 1).bit_length()) - 1

    def _propagate_constraints(self, domains: list[int]) -> list[int] | None:
        """Narrow `domains` in place to a fixed point, and return a distinct bit from each."""
        previous: list[int] = []
        while domains != previous and all(domains):
            self._count_steps(len(domains))
            previous, fixed_bits = domains.copy(), 0
            for domain in domains:
                fixed_bits |= domain if domain.bit_count() == 1 else 0
            domains[:] = [mask if mask.bit_count() == 1 else mask & ~fixed_bits for mask in domains]
            self._propagate_order(domains)
            self._propagate_links(domains)
        return _find_distinct_bits(domains)

    def find_match(self, candidates: list[list[int]]) -> list[int] | None:
        """Search for a match.

        Args:
            candidates: For each unit of the phrase, the reading's units that have its label.

        Returns:
            The reading's unit for each unit of the phrase, or None if there is no match.

        Raises:
            ComplexityError: The search exceeds `MAX_STEPS`.
        """
        stack = [[sum(1 << unit for unit in units) for units in candidates]]
        # Branching first where the search has failed keeps it from repeating unrelated choices.
        failure_counts, branch_unit = [1] * len(candidates), 0
        while stack:
            domains = stack.pop()
            if (bits := self._propagate_constraints(domains)) is None:
                failure_counts[branch_unit] += 1
                continue
            undecided = [unit for unit in self._linked_units if domains[unit] != bits[unit]]
            if not undecided:
                return [bit.bit_length() - 1 for bit in bits]
            branch_unit = min(
                undecided, key=lambda unit: domains[unit].bit_count() / failure_counts[unit]
            )
            bit = _get_lowest_bit(domains[branch_unit])
            for domain in domains[branch_unit] ^ bit, bit:
                stack.append([*domains[:branch_unit], domain, *domains[branch_unit + 1 :]])
        return None
