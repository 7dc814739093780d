"""Rule 4: partitives. `cup of tea` gives `cup`, the whole, and `tea`, the part."""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Link
from denograph.reducers.reading_builder import ReadingBuilder

NAME = "partitive"


def add_implied_links(builder: ReadingBuilder) -> None:
    """Copy each whole's incoming links and prepositional phrases to its part."""
    for part, whole in sorted(builder.wholes.items()):
        for link in builder.links[:]:
            if link.dependent == whole:
                head, dependent = link.head, part
            elif link.head == whole and lb.is_preposition(link.role):
                head, dependent = part, link.dependent
            else:
                continue
            builder.add_link(
                Link(head, link.role, dependent, implied=True, root_only=link.root_only)
            )


def reduce_phrase(phrase: Phrase) -> Iterator[Phrase]:
    """For each partitive, yield the phrase without the part, and with the part as the whole."""
    for link in phrase.links:
        whole, link_role, part = link
        if link_role != lb.PART:
            continue
        yield phrase.drop_link(link)
        links = [
            (part if head == whole else head, role, part if dependent == whole else dependent)
            for head, role, dependent in phrase.links
            if head != whole or lb.is_preposition(role)
        ]
        roots = {part if root == whole else root for root in phrase.roots}
        roots -= {dependent for _, _, dependent in links}
        yield Phrase.from_links(phrase.labels, links, roots)
