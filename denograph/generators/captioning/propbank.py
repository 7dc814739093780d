"""PropBank labels for the roles in a reading, derived from syntax alone, without verb frames."""

from denograph.reducers import labels as lb
from denograph.reducers.reading import Link, Reading, get_role_name

_PROPBANK_ROLE_BY_NAME = {
    lb.AGENT: "ARG0",
    lb.PATIENT: "ARG1",
    "place": "ARGM-LOC",
    "time": "ARGM-LOC",
    "path": "ARGM-DIR",
    "source": "ARGM-DIR",
    "purpose": "ARGM-PRP",
}


def is_predicate(reading: Reading, unit_index: int) -> bool:
    """Whether the unit is a verb, factual or not, other than "wear"."""
    label = reading.units[unit_index].labels[0]
    return lb.get_word_class(label) in lb.VERBS and lb.get_word(label) != "wear"


def find_main_predicate(reading: Reading) -> str | None:
    """Find a caption's main verb.

    Args:
        reading: The caption's reading.

    Returns:
        The lemma of the first stated verb other than "wear", or None if there is none.
    """
    verbs = [unit for index, unit in enumerate(reading.units) if is_predicate(reading, index)]
    stated_verbs = [unit for unit in verbs if not unit.implied and not unit.scope]
    if not stated_verbs:
        return None
    return lb.get_word(min(stated_verbs, key=lambda unit: unit.start).labels[0])


def _get_link_role(reading: Reading, link: Link) -> str | None:
    """Return the link's PropBank role, or None if its dependent is part of its head's argument."""
    role_name = get_role_name(link.role)
    if not is_predicate(reading, link.head):
        return _PROPBANK_ROLE_BY_NAME.get(role_name) if lb.is_preposition(link.role) else None
    if role_name == "accompaniment":
        is_animate = reading.units[link.dependent].type in ("person", "animal")
        return "ARGM-COM" if is_animate else "ARGM-MNR"
    return _PROPBANK_ROLE_BY_NAME.get(role_name, "ARG2")


def get_propbank_role(reading: Reading, unit_index: int) -> str:
    """Label a unit with the role of the argument that contains it.

    As in PropBank, everything within an argument has its role: a runner's shirt is ARG0 too.

    Args:
        reading: The caption's reading.
        unit_index: An index into `reading.units`.

    Returns:
        A label such as "ARG1" or "ARGM-LOC". A unit outside any argument is "ARG0".
    """
    links = [link for link in reading.links if not link.implied]
    visited = set()
    while unit_index not in visited:
        visited.add(unit_index)
        incoming = sorted(
            (link for link in links if link.dependent == unit_index),
            key=lambda link: reading.units[link.head].start,
        )
        if role := next(filter(None, (_get_link_role(reading, link) for link in incoming)), None):
            return role
        if heads := [link.head for link in incoming if link.role != lb.AGENT]:
            wearers = [
                link.dependent for link in links if (link.head, link.role) == (heads[0], lb.AGENT)
            ]
            unit_index = wearers[0] if wearers else heads[0]
    return "ARG0"
