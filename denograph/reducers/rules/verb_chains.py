"""Rule 5: verb chains.

"jump to catch" gives `jump` and `catch`, as verbs of motion and posture imply their purpose.
"wait to jump" gives only `wait`, like other verbs. "seem to jump" is read as `jump`.
"""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Link
from denograph.reducers.reading_builder import ReadingBuilder

NAME = "verb chain"


def add_implied_links(builder: ReadingBuilder) -> None:
    """Copy each verb's agents to its purpose clause: a dog that jumps to catch also catches."""
    chains = [(link.head, link.dependent) for link in builder.links if link.role == lb.PURPOSE]
    for verb, purpose in sorted(chains):
        for link in builder.links[:]:
            if link.head == verb and link.role == lb.AGENT:
                builder.add_link(
                    Link(purpose, lb.AGENT, link.dependent, implied=True, root_only=True)
                )


def reduce_phrase(phrase: Phrase) -> Iterator[Phrase]:
    """Yield the phrase without each infinitive, and the root's purpose with the root's agents."""
    for link in phrase.links:
        verb, link_role, infinitive = link
        if link_role in (lb.PURPOSE, lb.TO):
            yield phrase.drop_link(link)
        if link_role == lb.PURPOSE and phrase.roots == [verb]:
            agent_links = [
                (infinitive, role, dependent)
                for role, dependent in phrase.dependents[verb]
                if role == lb.AGENT
            ]
            yield Phrase.from_links(phrase.labels, [*phrase.links, *agent_links], [infinitive])
