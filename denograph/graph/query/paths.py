"""Finds the most specific common ancestor of two phrases, and the reductions that lead to it."""

from dataclasses import dataclass

from denograph.graph.query.phrase_index import PhraseIndex, Query
from denograph.graph.query.results import CountedPhrase, Edge
from denograph.reducers.derivation import search_reduction_chains
from denograph.reducers.phrase import ComplexityError, Phrase
from denograph.reducers.reduction import Reduction, find_parents
from denograph.utils.budget import check_budget
from denograph.utils.notebook import HtmlRepr

_MAX_ANCESTORS = 200
# The limit on the total number of units in the phrases generated from one start phrase.
_UNIT_BUDGET = 60_000


@dataclass(frozen=True)
class ReductionPath(HtmlRepr):
    """The connection between two phrases through a common ancestor, from `Graph.path`.

    Attributes:
        a: The first phrase.
        b: The second phrase.
        meeting: The most specific common ancestor, which is `b` itself if `a` reduces to it.
            None if the search found none.
        from_a: The reductions from `a`, in order. The last one's phrase is `meeting`.
        from_b: The same from `b`.
    """

    a: CountedPhrase
    b: CountedPhrase
    meeting: CountedPhrase | None
    from_a: list[Edge]
    from_b: list[Edge]


class _AncestorSearch:
    """A bounded search over the ancestors of `start`, which consist of `reachable_labels`."""

    def __init__(self, phrase_index: PhraseIndex, start: Phrase) -> None:
        self._phrase_index, self.start = phrase_index, start
        expand_label = phrase_index.expand_label_senses
        self._expansions = {label: expand_label(label) for label in start.labels}
        roles = (role for _, role, _ in start.links)  # a preposition can become a phrase's head
        self.reachable_labels = set(roles).union(*self._expansions.values())
        self._expansions |= {label: expand_label(label) for label in self.reachable_labels}
        self._remaining_units = _UNIT_BUDGET
        self._parent_cache: dict[Phrase, list[tuple[Phrase, str]]] = {}

    def _get_parents(self, phrase: Phrase) -> list[tuple[Phrase, str]]:
        """Return (parent, rule) pairs, and charge new ones to the budget."""
        if phrase not in self._parent_cache:
            reductions = find_parents(phrase, self._phrase_index.get_hypernyms)
            self._remaining_units -= len(phrase.labels) * len(reductions)
            if self._remaining_units < 0:
                raise ComplexityError("the phrases are too long to find a path. Shorten them")
            self._parent_cache[phrase] = [(step.phrase, step.rule) for step in reductions]
        return self._parent_cache[phrase]

    def find_chain(self, target: Phrase) -> list[Reduction] | None:
        """Return the reductions from `start` to `target`, or None if the search finds none."""
        chains = search_reduction_chains(self.start, target, self._get_parents, self._expansions)
        return chains.get(target)

    def find_ancestors_within(self, allowed_labels: set[str]) -> list[Phrase]:
        """Find ancestors that consist only of `allowed_labels`.

        A long phrase has too many ancestors to enumerate, so this is a best-first search that
        prefers long phrases with few disallowed labels.
        """

        def count_disallowed(phrase: Phrase) -> int:
            return sum(label not in allowed_labels for label in phrase.labels)

        visited, queue = {self.start: None}, [self.start]
        for _ in range(_MAX_ANCESTORS):
            check_budget()
            if queue:
                parents = self._get_parents(queue.pop())
                unvisited = [parent for parent, _ in parents if parent not in visited]
                visited |= dict.fromkeys(unvisited)
                queue += [phrase for phrase in unvisited if self._can_reach(phrase, allowed_labels)]
                queue.sort(key=lambda phrase: len(phrase.labels) - 2 * count_disallowed(phrase))
        return [phrase for phrase in visited if not count_disallowed(phrase)]

    def _can_reach(self, phrase: Phrase, labels: set[str]) -> bool:
        """Test whether any label of `phrase`, or a hypernym of one, is in `labels`."""
        return any(labels & self._expansions.get(label, {label}) for label in phrase.labels)


def find_reduction_path(phrase_index: PhraseIndex, a: Query, b: Query) -> ReductionPath:
    """Connect two phrases, as `Graph.path` describes."""
    endpoint_a, endpoint_b = phrase_index.count_queries([a, b])
    searches = [_AncestorSearch(phrase_index, end.phrase) for end in (endpoint_a, endpoint_b)]
    shorter, longer = sorted(searches, key=lambda search: len(search.start.labels))
    ancestors = shorter.find_ancestors_within(longer.reachable_labels)
    candidates = dict.fromkeys([shorter.start, longer.start, *ancestors])

    def compute_generality(phrase: Phrase) -> tuple[int, int]:
        depth = sum(len(phrase_index.expand_label_senses(label)) for label in phrase.labels)
        return -len(phrase.labels), -depth

    for candidate in sorted(candidates, key=compute_generality)[:_MAX_ANCESTORS]:
        chain_a, chain_b = (search.find_chain(candidate) for search in searches)
        if chain_a is not None and chain_b is not None:
            edges_a, edges_b = phrase_index.build_edges(chain_a), phrase_index.build_edges(chain_b)
            (meeting,) = phrase_index.count_queries([candidate])
            return ReductionPath(endpoint_a, endpoint_b, meeting, edges_a, edges_b)
    return ReductionPath(endpoint_a, endpoint_b, None, [], [])
