"""Rule 6: simpler constituents.

"man laughs while drinking" gives `man laugh` and `man drink`. A sentence gives its subject, its
verb phrase, and its subject with its verb; a verb phrase gives its verb and its object.
"""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase

NAME = "constituent"


def reduce_phrase(phrase: Phrase) -> Iterator[Phrase]:
    """Yield each of several roots, or else the phrase without an argument, and that argument."""
    if len(phrase.roots) > 1:
        yield from map(phrase.extract_subphrase, phrase.roots)
        return
    for link in phrase.links:
        head, role, dependent = link
        if role in (lb.AGENT, lb.PATIENT):
            # A verb's prepositional phrase may belong to its object, and cannot stay without it.
            if role == lb.AGENT or not any(map(lb.is_preposition, phrase.get_roles(head))):
                yield phrase.drop_link(link)
        if head == 0 and (
            role in (lb.AGENT, lb.OWNER)
            or (role == lb.PATIENT and lb.AGENT not in phrase.get_roles(0))
        ):
            yield phrase.extract_subphrase(dependent)
