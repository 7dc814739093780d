"""The verbs and roles that a recognizer can predict, and the graph's prior on their nouns."""

from collections.abc import Collection, Mapping

from denograph.generators.situations.space import SituationSpace
from denograph.generators.situations.verb_statistics import VerbStatistics, VerbStatisticsIndex
from denograph.graph.graph import Graph
from denograph.words.inflection import resolve_verb


class FrameInventory:
    """Verbs with their roles, from `space`, or else from their usage in the graph's captions."""

    def __init__(self, graph: Graph, space: SituationSpace | None) -> None:
        self.space = space
        self._statistics_index = VerbStatisticsIndex(graph)

    @property
    def verbs(self) -> Collection[str]:
        """The verbs that can be predicted."""
        return self.space.verbs if self.space else self._statistics_index.phrase_numbers_by_verb

    def resolve_verb(self, verb: str) -> str:
        """Return the inventory's verb of which `verb` is a form, or raise `InputError`."""
        return resolve_verb(verb, self.verbs, "unknown verb")

    def map_to_graph(self, verb: str) -> tuple[str, Mapping[str, str | None]]:
        """Return the verb's lemma, and for each of its roles the reading's role, or None."""
        if self.space:
            return self.space.map_to_graph(verb)
        roles = self._statistics_index.get_statistics(verb).frequent_roles
        return verb, {role: role for role in roles}

    def get_verb_statistics(self, verb: str) -> VerbStatistics:
        """Return the statistics of the verb's lemma in the graph."""
        return self._statistics_index.get_statistics(self.map_to_graph(verb)[0])

    def compute_noun_prior(
        self, verb: str, role: str, chosen_nouns: Mapping[str, str]
    ) -> dict[str, float]:
        """Return the graph's P(noun | verb, role, `chosen_nouns`), which are keyed by role."""
        graph_roles = self.map_to_graph(verb)[1]
        context = {
            other_graph_role: noun
            for other_role, noun in chosen_nouns.items()
            if (other_graph_role := graph_roles[other_role])
        }
        if not (graph_role := graph_roles[role]):
            return {}
        return self.get_verb_statistics(verb).compute_noun_probabilities(graph_role, context)

    def get_noun_id(self, noun: str) -> str | None:
        """Return the noun's id in the space, or the noun itself if there is no space."""
        return self.space.get_noun_id(noun) if self.space else noun
