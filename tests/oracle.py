"""Enumerates a reading's phrases by brute force, sharing no code with growth or matching."""

from itertools import combinations, product

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase


def _iterate_trees(reading, root, max_units):
    """Yield each tree of distinct units under `root`, as a set of link indices."""
    level = {frozenset()}
    for _ in range(max_units):
        yield from level
        level = {
            tree | {index}
            for tree in level
            for units in [{root, *(reading.links[member].dependent for member in tree)}]
            for index, link in enumerate(reading.links)
            if link.head in units and link.dependent not in units
        }


def _meets_conditions(links, root):
    patients = {(link.head, link.dependent) for link in links if link.role == lb.PATIENT}
    return all(
        (not link.root_only or link.head == root)
        and (link.requires < 0 or (link.head, link.requires) in patients)
        for link in links
    )


def enumerate_phrases(reading, max_units):
    """Return every tree-shaped phrase of at most `max_units` units that `reading` entails."""
    phrases = set()
    for root in range(len(reading.units)):
        for link_indices in _iterate_trees(reading, root, max_units):
            links = [reading.links[index] for index in link_indices]
            if not _meets_conditions(links, root):
                continue
            exact_heads = {link.head for link in links if link.role in lb.EXACT_ROLES}
            units = [root, *(link.dependent for link in links)]
            edges = [
                (units.index(link.head), link.role, units.index(link.dependent)) for link in links
            ]
            choices = [
                reading.units[unit].labels[: 1 if unit in exact_heads else None] for unit in units
            ]
            phrases.update(Phrase.from_links(labels, edges, [0]) for labels in product(*choices))
    return phrases


def is_storable(phrase):
    """Test for a node that repeats only modifier roles, and has no preposition under an object."""
    object_units = {unit for _, role, unit in phrase.links if role in lb.PREPOSITION_LIFTING_ROLES}
    has_repeated_role = any(
        a[:2] == b[:2]
        and (a[1] not in lb.REPEATABLE_ROLES or phrase.labels[a[2]] == phrase.labels[b[2]])
        for a, b in combinations(phrase.links, 2)
    )
    has_nested_preposition = any(
        head in object_units and lb.is_preposition(role) for head, role, _ in phrase.links
    )
    return phrase.is_node and not has_repeated_role and not has_nested_preposition
