"""Converts a reading to a predicate-argument graph in AMR notation, without senses or frames."""

import re
from collections.abc import Iterator
from itertools import count

import penman

from denograph.reducers import labels as lb
from denograph.reducers.reading import Link, Reading, get_role_name

# A source variable, a relation, and a target variable or constant.
_Triples = list[tuple[str, str, str]]
_AMR_RELATIONS = {
    lb.AGENT: "ARG0",
    lb.PATIENT: "ARG1",
    lb.OBJECT: "op1",
    lb.OWNER: "poss",
    lb.COUNT: "quant",
    lb.SORT: "mod",
    lb.PART: "consist",
    lb.BE: "domain",
    lb.TO: "ARG1",
    "place": "location",
    "goal": "destination",
    "accompaniment": "accompanier",
}
# Roles that have the same name in AMR.
_UNCHANGED_ROLES = {lb.MOD, lb.MANNER, lb.PURPOSE, "path", "source", "time"}


def _format_symbol(text: str) -> str:
    return re.sub(r"\W+", "-", text).strip("-") or "symbol"


def _format_relation(link: Link) -> str:
    role = get_role_name(link.role)
    # PENMAN interprets a relation that ends in "-of" as an inverse.
    prepositional = f"prep-{_format_symbol(role)}".replace("-of", "_of")
    return ":" + _AMR_RELATIONS.get(role, role if role in _UNCHANGED_ROLES else prepositional)


def _find_top_units(reading: Reading, links: list[Link], unit_indices: list[int]) -> list[int]:
    """Return one unit per connected component: its first root, preferably not an empty verb."""
    components = {index: {index} for index in unit_indices}
    for link in links:
        merged = components[link.head] | components[link.dependent]
        components |= dict.fromkeys(merged, merged)
    dependents = {link.dependent for link in links}

    def get_sort_key(index: int) -> tuple[bool, bool, int]:
        is_empty_verb = lb.has_factual_class(reading.units[index].labels[0], lb.EMPTY_VERB)
        return index in dependents, is_empty_verb, index

    return sorted({min(component, key=get_sort_key) for component in components.values()})


def _add_node(
    concept: str, operands: list[str], triples: _Triples, new_variables: Iterator[str]
) -> str:
    """Append the triples of a node with `:opN` operands, and return its variable."""
    variable = next(new_variables)
    triples.append((variable, ":instance", concept))
    triples += [(variable, f":op{number}", operand) for number, operand in enumerate(operands, 1)]
    return variable


def _add_reading(reading: Reading, triples: _Triples, new_variables: Iterator[str]) -> list[str]:
    """Append the triples of a reading's stated content, and return its top variables."""
    links = [link for link in reading.links if not link.implied]
    linked_indices = {index for link in links for index in (link.head, link.dependent)}
    variables = {}
    for index, unit in enumerate(reading.units):
        if unit.implied and index not in linked_indices:
            continue
        text = lb.get_word(unit.labels[0])
        scope_tops = _add_reading(unit.scope, triples, new_variables) if unit.scope else []
        if len(scope_tops) == 1:
            variables[index] = scope_tops[0]
        else:
            conjunction = "or" if " or " in text else "and"
            concept = conjunction if scope_tops else _format_symbol(text)
            variables[index] = _add_node(concept, scope_tops, triples, new_variables)
        if unit.scope and text.startswith(("not ", "no ")):
            triples.append((variables[index], ":polarity", "-"))
    triples += [
        (variables[link.head], _format_relation(link), variables[link.dependent]) for link in links
    ]
    return [variables[index] for index in _find_top_units(reading, links, list(variables))]


def build_amr_graph(reading: Reading) -> penman.Graph:
    """Convert a reading to one rooted graph. Several components are joined by an `and` node."""
    triples: _Triples = []
    new_variables = (f"v_{number}" for number in count())
    tops = _add_reading(reading, triples, new_variables)
    if len(tops) == 1:
        top = tops[0]
    else:
        top = _add_node("and" if tops else "amr-empty", tops, triples, new_variables)
    return penman.Graph(list(dict.fromkeys(triples)), top)
