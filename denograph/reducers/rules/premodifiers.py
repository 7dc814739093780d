"""Rule 1: drop prenominal modifiers.

"big red shirt" gives `red shirt` and `big shirt`. A noun modifier depends on the next one, so "ice
hockey player" gives `hockey player`, and never `ice player`.
"""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase

NAME = "premodifier"


def get_modifier_role(modifier: str) -> str:
    """Choose the role that links a noun to a modifier.

    Args:
        modifier: The modifier's label.

    Returns:
        `COUNT` for a number, and `MOD` for an intersective modifier: a red poodle is a red dog.
        Otherwise `SORT`: a small poodle need not be a small dog.
    """
    word_class = lb.get_word_class(modifier)
    if word_class == lb.NUMBER:
        return lb.COUNT
    return lb.MOD if word_class in lb.ADJECTIVE + lb.COLOR + lb.MATERIAL else lb.SORT


def reduce_phrase(phrase: Phrase) -> Iterator[Phrase]:
    """Yield the phrase without each possessor, and without each modifier that has no dependents."""
    for link in phrase.links:
        _, role, dependent = link
        if role == lb.OWNER or (
            role in (lb.COUNT, lb.MOD, lb.SORT) and not phrase.dependents[dependent]
        ):
            yield phrase.drop_link(link)
