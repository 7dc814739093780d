"""Statistics of each verb in a graph's captions: its roles, and the nouns that co-occur in them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np

from denograph.generators.situations.events import EVENT_ROLES, StatedEvent, extract_stated_events
from denograph.generators.situations.word_lists import EXCLUDED_VERBS
from denograph.graph.graph import Graph
from denograph.reducers import labels as lb
from denograph.reducers.phrase import extract_key_labels

_MAX_SAMPLED_IMAGES = 1500
_MIN_ROLE_FREQUENCY = 0.15
_SMOOTHING_COUNT = 10  # Pseudo-images in which the roles are independent.

# For one verb in one image: by role, each noun's share of the captions that fill the role.
FillerShares = dict[str, dict[str, float]]


def compute_filler_shares(events: Sequence[StatedEvent]) -> FillerShares:
    """Summarize one image's events of one verb.

    Args:
        events: The events, from all of the image's captions.

    Returns:
        For each role that some event fills, each noun's share of those events. An event that
        omits a role does not count as leaving it empty.
    """
    shares = {}
    for role in EVENT_ROLES:
        if nouns := [event.roles[role].noun for event in events if role in event.roles]:
            shares[role] = {noun: nouns.count(noun) / len(nouns) for noun in nouns}
    return shares


def select_frequent_roles(image_shares: Sequence[FillerShares]) -> list[str]:
    """Select the roles of a verb's frame.

    Args:
        image_shares: The verb's filler shares in each image that has it.

    Returns:
        The roles that at least 15% of the images fill, or only the agent if there are none.
    """
    counts = Counter(role for shares in image_shares for role in shares)
    min_count = max(1, _MIN_ROLE_FREQUENCY * len(image_shares))
    return [role for role in EVENT_ROLES if counts[role] >= min_count] or [lb.AGENT]


def compute_weighted_sum(terms: Iterable[tuple[Mapping[str, float], float]]) -> dict[str, float]:
    """Sum sparse vectors, which are given as pairs of a mapping and its weight."""
    totals: dict[str, float] = {}
    for values, weight in terms:
        for key, value in values.items():
            totals[key] = totals.get(key, 0) + value * weight
    return totals


def normalize_weights(weights: Mapping[str, float]) -> dict[str, float]:
    """Scale `weights` to sum to 1. The result is empty if their sum is not positive."""
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()} if total > 0 else {}


class VerbStatistics:
    """One verb's role and noun frequencies, from its filler shares in each image that has it."""

    def __init__(self, image_shares: Sequence[FillerShares]) -> None:
        self.frequent_roles = select_frequent_roles(image_shares)
        self._image_count = len(image_shares)
        self._images_by_role = {
            role: [shares for shares in image_shares if role in shares] for role in EVENT_ROLES
        }
        self._marginals_by_role = {
            role: normalize_weights(compute_weighted_sum((shares[role], 1) for shares in images))
            for role, images in self._images_by_role.items()
        }

    def get_fill_rate(self, role: str) -> float:
        """Return the fraction of the verb's images in which `role` is filled."""
        return len(self._images_by_role[role]) / max(1, self._image_count)

    def compute_noun_probabilities(
        self, role: str, chosen_nouns: Mapping[str, str]
    ) -> dict[str, float]:
        """Return P(noun | verb, role, `chosen_nouns`), which are assumed to be independent."""
        probabilities = marginals = self._marginals_by_role[role]
        for other_role, other_noun in chosen_nouns.items():
            cooccurrences = compute_weighted_sum(
                (shares[role], shares[other_role][other_noun])
                for shares in self._images_by_role[role]
                if other_noun in shares.get(other_role, ())
            )
            probabilities = {
                noun: probability
                * (cooccurrences.get(noun, 0) / marginals[noun] + _SMOOTHING_COUNT)
                for noun, probability in probabilities.items()
            }
        return normalize_weights(probabilities)


class VerbStatisticsIndex:
    """A graph's verbs. `get_statistics(verb)` computes and caches a verb's `VerbStatistics`."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._corpus = graph.phrase_index.corpus
        self._postings = graph.phrase_index.postings
        self.get_statistics = lru_cache(1024)(self._compute_statistics)

    @cached_property
    def phrase_numbers_by_verb(self) -> dict[str, list[int]]:
        """Each verb's phrase numbers, including labels such as `wear` that are no phrase alone."""
        postings = self._postings
        verb_phrases = [
            phrase for phrase in self._graph.phrases_with(kind="V") if len(phrase.labels) == 1
        ]
        phrase_numbers = np.append(
            self._graph.phrase_index.find_phrase_numbers(verb_phrases),
            range(postings.manifest.phrases, postings.indexed_count),
        )
        keys = postings.get_phrase_keys(phrase_numbers.astype(int))
        numbers_by_verb: dict[str, list[int]] = {}
        for phrase_number, key in zip(phrase_numbers.tolist(), keys, strict=True):
            for label in extract_key_labels(key):
                word = lb.get_word(label)
                if lb.has_factual_class(label, lb.VERBS) and word not in EXCLUDED_VERBS:
                    numbers_by_verb.setdefault(word, []).append(int(phrase_number))
        return numbers_by_verb

    def _compute_statistics(self, verb: str) -> VerbStatistics:
        """Compute the verb's statistics from evenly spaced images among those that have it."""
        if verb not in self.phrase_numbers_by_verb:
            return VerbStatistics([])
        phrase_numbers = np.array(self.phrase_numbers_by_verb[verb])
        caption_numbers = np.unique(self._postings.get_phrase_captions(phrase_numbers).values)
        image_numbers = self._corpus.get_caption_images(caption_numbers)
        _, image_ranks = np.unique(image_numbers, return_inverse=True)
        is_sampled = image_ranks % (image_ranks.max() // _MAX_SAMPLED_IMAGES + 1) == 0
        readings = self._corpus.get_readings(caption_numbers[is_sampled])
        events_by_image: dict[int, list[StatedEvent]] = {}
        for image_rank, reading in zip(image_ranks[is_sampled].tolist(), readings, strict=True):
            for event in extract_stated_events(reading):
                if event.verb == verb:
                    events_by_image.setdefault(image_rank, []).append(event)
        return VerbStatistics(list(map(compute_filler_shares, events_by_image.values())))
