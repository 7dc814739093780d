"""Finds the interchangeable parts of a phrase, so that a search tries only one order of them."""

from collections.abc import Hashable, Iterable
from itertools import pairwise

from denograph.reducers.phrase import Phrase

# Units with their signatures. Parts that start at units with equal signatures are interchangeable.
Signatures = Iterable[tuple[int, Hashable]]


def _compute_subtree_signatures(phrase: Phrase) -> Signatures:
    """Identify each unit by its heads, its unshared subtree and its shared dependents."""
    incoming_links: list[set[tuple[int, str]]] = [set() for _ in phrase.labels]
    for head, role, dependent in phrase.links:
        incoming_links[dependent].add((head, role))

    def encode_subtree(unit: int) -> Hashable:
        return phrase.labels[unit], tuple(
            (role, encode_subtree(dependent) if len(incoming_links[dependent]) == 1 else dependent)
            for role, dependent in phrase.dependents[unit]
        )

    return (
        (unit, (frozenset(links), encode_subtree(unit)))
        for unit, links in enumerate(incoming_links)
    )


def _compute_component_signatures(phrase: Phrase) -> Signatures:
    """Identify each connected component, at its first unit, by its labels and links.

    This covers repeats of several roots that share a unit, as in "a man laughs while drinking".
    """
    components = [frozenset([unit]) for unit in range(len(phrase.labels))]
    for head, _, dependent in phrase.links:
        merged = components[head] | components[dependent]
        for unit in merged:
            components[unit] = merged
    for units in map(sorted, dict.fromkeys(components)):
        local_indices = {unit: index for index, unit in enumerate(units)}
        links = tuple(
            (local_indices[head], role, local_indices[dependent])
            for head in units
            for role, dependent in phrase.dependents[head]
        )
        yield units[0], (tuple(phrase.labels[unit] for unit in units), links)


def find_ordered_pairs(phrase: Phrase) -> list[tuple[int, int]]:
    """Find pairs of units whose matches may be required to be in ascending order.

    For each pair, an automorphism of the phrase swaps the two units and moves no earlier unit. So
    the lexicographically first match satisfies all pairs at once.

    >>> find_ordered_pairs(Phrase.from_key("(sit/V :agent (cat/N) :agent (cat/N) :agent (dog/N))"))
    [(1, 2)]

    Args:
        phrase: A phrase with its units in preorder.

    Returns:
        Sorted pairs of unit indices, the lower index first.
    """
    pairs: set[tuple[int, int]] = set()
    for signatures in _compute_subtree_signatures(phrase), _compute_component_signatures(phrase):
        groups: dict[Hashable, list[int]] = {}
        for unit, signature in signatures:
            groups.setdefault(signature, []).append(unit)
        pairs.update(pair for units in groups.values() for pair in pairwise(units))
    return sorted(pairs)
