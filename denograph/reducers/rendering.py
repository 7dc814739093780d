"""Renders a phrase as lemmatized text: `two man wear red shirt`."""

from collections.abc import Sequence
from itertools import groupby

from denograph.reducers import labels as lb

_ROLES_BEFORE_HEAD = {lb.OWNER, lb.COUNT, lb.MOD, lb.SORT, lb.AGENT}
_ROLE_MARKERS = {lb.PART: "of", lb.OF: "of", lb.BE: "be", lb.PURPOSE: "to", lb.TO: "to"}


def render_phrase(
    labels: Sequence[str], dependents: list[list[tuple[str, int]]], roots: list[int]
) -> str:
    """Return the text of a phrase with these `Phrase` attributes.

    Roots are joined by "and", and a root omits its agents if the previous root has the same.
    """
    visited: set[int] = set()

    def render_unit(unit: int, omitted_role: str = "") -> str:
        word = lb.get_word(labels[unit])
        if unit in visited:
            return word
        visited.add(unit)
        before, after = [], [word]
        for role, links in groupby(dependents[unit], key=lambda link: link[0]):
            if role == omitted_role:
                continue
            fillers = [dependent for _, dependent in links]
            separator = " " if role in (lb.MOD, lb.SORT, lb.MANNER) else " and "
            text = separator.join(map(render_unit, fillers))
            if role in _ROLES_BEFORE_HEAD:
                before.append(text + "'s" if role == lb.OWNER else text)
            elif lb.get_word_class(labels[fillers[0]]) == lb.PARTICLE:
                after.insert(1, text)
            else:
                marker = lb.get_word(role) if lb.is_preposition(role) else _ROLE_MARKERS.get(role)
                after.append(f"{marker} {text}" if marker else text)
        return " ".join(before + after)

    clauses = []
    previous_agents: list[int] = []
    for root in roots:
        agents = [dependent for role, dependent in dependents[root] if role == lb.AGENT]
        clauses.append(render_unit(root, lb.AGENT if agents == previous_agents else ""))
        previous_agents = agents
    return " and ".join(clauses)
