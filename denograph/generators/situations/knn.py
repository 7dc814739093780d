"""The untrained recognizer, in which a photo's nearest neighbours vote for verbs and nouns."""

from collections.abc import Collection, Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from denograph.generators.neighbours import (
    NEIGHBOUR_COUNT,
    compute_vote_weights,
    get_voting_captions,
)
from denograph.generators.situations.backoff import choose_noun_with_backoff
from denograph.generators.situations.events import (
    PLACE_ROLE,
    StatedEvent,
    extract_stated_events,
    find_explicit_verbs,
)
from denograph.generators.situations.features import (
    GROUP_REGION_COUNT,
    ImageFeatures,
    RegionFeatureExtractor,
    find_group_members,
)
from denograph.generators.situations.frames import FrameInventory
from denograph.generators.situations.results import TOP_FRAME_COUNT, RoleFiller, SituationFrame
from denograph.generators.situations.verb_statistics import (
    FillerShares,
    compute_filler_shares,
    compute_weighted_sum,
    normalize_weights,
)
from denograph.models.boxes import Box, compute_iou, enclose_boxes
from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.retrieval import Searcher
from denograph.words.inflection import get_present_participle

_PRIOR_WEIGHT = 0.1  # Relative to all neighbours' votes, which sum to 1.
_MENTION_SMOOTHING = 0.05
_RESCORED_NOUN_COUNT = 6
_DETECTOR_WEIGHT = 0.6
_MIN_FILL_PROBABILITY = 0.6
_MIN_DETECTION_PROBABILITY = 0.03
_SIMILARITY_WEIGHT = 20
_DUPLICATE_BOX_IOU = 0.7
_PREPOSITION_BY_ROLE = {
    "goal": "to",
    "source": "from",
    "path": "along",
    "accompaniment": "with",
    PLACE_ROLE: "in",
}


class _ImageLabels(NamedTuple):
    """The labels that one image's captions supply.

    Attributes:
        verbs: 1 for each explicit verb.
        fillers: For each verb, the shares of the nouns in its roles.
        nouns: 1 for each noun and each of its hypernyms.
        plural_margins: For each argument noun, its plural mentions minus its singular ones.
    """

    verbs: dict[str, float]
    fillers: dict[str, FillerShares]
    nouns: dict[str, float]
    plural_margins: dict[str, float]


class _NeighbourVotes(NamedTuple):
    """A photo's features and its neighbours' labels.

    Attributes:
        features: The photo's features.
        neighbours: Each neighbour's labels and vote weight.
        noun_mentions: The weighted sum of the neighbours' `nouns`.
        plural_margins: The weighted sum of the neighbours' `plural_margins`.
        prior_weight: The vote weight of the graph's prior, or 0 if it is disabled.
    """

    features: ImageFeatures
    neighbours: list[tuple[_ImageLabels, float]]
    noun_mentions: dict[str, float]
    plural_margins: dict[str, float]
    prior_weight: float


def _exclude_regions(features: ImageFeatures, used_boxes: Collection[Box]) -> ImageFeatures:
    """Drop the regions that duplicate `used_boxes`, so that one object fills only one role."""
    if not used_boxes:
        return features
    is_unused = compute_iou(features.boxes, list(used_boxes)).max(1) <= _DUPLICATE_BOX_IOU
    is_unused[-GROUP_REGION_COUNT:] = False  # A group could contain a used region.
    return features._replace(regions=features.regions[is_unused]) if is_unused.any() else features


class KnnRecognizer:
    """Predicts frames from a photo's nearest neighbours in the searcher's photo index."""

    def __init__(
        self,
        searcher: Searcher,
        inventory: FrameInventory,
        feature_extractor: RegionFeatureExtractor,
    ) -> None:
        self._searcher = searcher
        self._inventory = inventory
        self._detector = feature_extractor.detector
        self._photo_index = searcher.photo_index
        self._phrase_index = searcher.graph.phrase_index
        self._lexicon = self._phrase_index.lexicon
        self._get_image_labels = lru_cache(8192)(self._extract_image_labels)
        self._get_noun_frequency = lru_cache(8192)(self._compute_noun_frequency)

    def _extract_image_labels(self, image_number: int) -> _ImageLabels:
        corpus = self._phrase_index.corpus
        readings = corpus.get_readings(get_voting_captions(corpus, image_number))
        events_by_verb: dict[str, list[StatedEvent]] = {}
        for reading in readings:
            for event in extract_stated_events(reading):
                events_by_verb.setdefault(event.verb, []).append(event)
        labels = {label for reading in readings for unit in reading.units for label in unit.labels}
        arguments = [
            argument
            for events in events_by_verb.values()
            for event in events
            for argument in event.roles.values()
        ]
        return _ImageLabels(
            verbs={
                verb: 1 for reading in readings for verb in sorted(find_explicit_verbs(reading))
            },
            fillers={
                verb: compute_filler_shares(events) for verb, events in events_by_verb.items()
            },
            nouns={
                lb.get_word(label): 1 for label in labels if lb.has_factual_class(label, lb.NOUN)
            },
            plural_margins=compute_weighted_sum(
                ({argument.noun: 1 if argument.is_plural else -1}, 1) for argument in arguments
            ),
        )

    def _compute_noun_frequency(self, noun: str) -> float:
        """Return the fraction of the graph's images that mention `noun`, counting at least one."""
        (count,) = self._phrase_index.get_stored_counts([Phrase((lb.make_label(noun, lb.NOUN),))])
        return max(1, int(count)) / len(self._photo_index.rows)

    @cached_property
    def _verb_by_lemma(self) -> dict[str, str]:
        """The inventory's verbs, keyed by the lemma that readings have for each."""
        space = self._inventory.space
        return {
            space.map_to_graph(verb)[0] if space else verb: verb for verb in self._inventory.verbs
        }

    def _select_top_verbs(self, votes: _NeighbourVotes) -> dict[str, float]:
        """Return the inventory's verbs that have the most votes, with their vote totals."""
        totals = compute_weighted_sum((labels.verbs, weight) for labels, weight in votes.neighbours)
        lemmas = [lemma for lemma in totals if lemma in self._verb_by_lemma]
        lemmas.sort(key=lambda lemma: -totals[lemma])
        return {
            self._verb_by_lemma[lemma]: max(totals[lemma], 1e-4)
            for lemma in lemmas[:TOP_FRAME_COUNT]
        }

    def _combine_votes_with_prior(
        self, noun_votes: dict[str, float], prior: dict[str, float], mentions: dict[str, float]
    ) -> dict[str, float]:
        """Add the prior to the votes, reweighted toward nouns that the neighbours mention."""
        reweighted_prior = {
            noun: probability
            * (max(0, mentions.get(noun, 0)) / self._get_noun_frequency(noun) + _MENTION_SMOOTHING)
            for noun, probability in prior.items()
        }
        terms = [(noun_votes, 1), (normalize_weights(reweighted_prior), _PRIOR_WEIGHT)]
        return normalize_weights(compute_weighted_sum(terms))

    def _rescore_with_detector(
        self, probabilities: dict[str, float], features: ImageFeatures
    ) -> dict[str, float]:
        """Redistribute the top nouns' total probability by the detector's best logit for each."""
        ranking = sorted(probabilities, key=lambda noun: -probabilities[noun])
        top_nouns = ranking[:_RESCORED_NOUN_COUNT]
        top_probabilities = np.array([probabilities[noun] for noun in top_nouns])
        logits = features.compute_noun_logits(self._detector.embed_queries(top_nouns)).max(0)
        shares = softmax(np.log(top_probabilities) + _DETECTOR_WEIGHT * logits)
        rescored = shares * top_probabilities.sum()
        return probabilities | dict(zip(top_nouns, rescored.tolist(), strict=True))

    def _locate_noun(self, noun: str, is_plural: bool, features: ImageFeatures) -> Box | None:
        """Return the noun's box, or None if it is not detected or names a place."""
        logits = features.compute_noun_logits(self._detector.embed_queries([noun]))[:, 0]
        if expit(logits.max()) < _MIN_DETECTION_PROBABILITY:
            return None
        _, entity_type = self._lexicon.get_noun_info(noun)
        if entity_type == "place":
            return None
        if is_plural:
            return enclose_boxes(features.boxes[find_group_members(logits)])
        return features.get_box(int(logits.argmax()))

    def _fill_roles(self, verb: str, votes: _NeighbourVotes) -> dict[str, RoleFiller]:
        """Choose a noun and a box for each role in turn, conditioned on the earlier choices."""
        inventory, prior_weight = self._inventory, votes.prior_weight
        lemma, graph_roles = inventory.map_to_graph(verb)
        weighted_shares = [
            (labels.fillers[lemma], weight)
            for labels, weight in votes.neighbours
            if weight > 0 and lemma in labels.fillers
        ]
        total_weight = sum(weight for _, weight in weighted_shares) + prior_weight
        fillers: dict[str, RoleFiller] = {}
        for role, graph_role in graph_roles.items():
            noun_votes = compute_weighted_sum(
                (shares.get(graph_role or "", {}), weight) for shares, weight in weighted_shares
            )
            prior_fill_rate = (
                inventory.get_verb_statistics(verb).get_fill_rate(graph_role)
                if graph_role and prior_weight
                else 0
            )
            fill_votes = sum(noun_votes.values()) + prior_weight * prior_fill_rate
            fill_probability = fill_votes / (total_weight or 1)
            if fill_probability < _MIN_FILL_PROBABILITY:
                fillers[role] = RoleFiller(None, 1 - fill_probability)
                continue
            chosen_nouns = {name: filler.noun for name, filler in fillers.items() if filler.noun}
            prior = inventory.compute_noun_prior(verb, role, chosen_nouns) if prior_weight else {}
            used_boxes = [filler.box for filler in fillers.values() if filler.box]
            features = _exclude_regions(votes.features, used_boxes)
            probabilities = self._combine_votes_with_prior(noun_votes, prior, votes.noun_mentions)
            probabilities = self._rescore_with_detector(probabilities, features)
            noun, probability = choose_noun_with_backoff(probabilities, self._lexicon)
            box = self._locate_noun(noun, votes.plural_margins.get(noun, 0) > 0, features)
            if role == PLACE_ROLE and inventory.space and inventory.space.is_imsitu:
                box = None  # In imSitu, the place is the whole scene.
            score = fill_probability * probability
            fillers[role] = RoleFiller(noun, score, box, inventory.get_noun_id(noun))
        return fillers

    def _verbalize_frame(self, verb: str, fillers: dict[str, RoleFiller]) -> str:
        """Return a text such as "a dog jumping from a rock", for the image-text model."""
        lemma, graph_roles = self._inventory.map_to_graph(verb)
        nouns = {graph_roles[role]: filler.noun for role, filler in fillers.items() if filler.noun}
        subject = f"a {nouns.pop(lb.AGENT)} " if lb.AGENT in nouns else ""
        complements = [
            f"{_PREPOSITION_BY_ROLE.get(role or '', '')} a {noun}".strip()
            for role, noun in nouns.items()
        ]
        return " ".join([subject + get_present_participle(lemma), *complements])

    def _rank_frames(self, votes: _NeighbourVotes) -> list[SituationFrame]:
        """Fill the top verbs' frames, and redistribute their votes by similarity to the photo."""
        if not (total_by_verb := self._select_top_verbs(votes)):
            return []
        fillers_by_verb = {verb: self._fill_roles(verb, votes) for verb in total_by_verb}
        texts = [self._verbalize_frame(verb, fillers) for verb, fillers in fillers_by_verb.items()]
        text_vectors = self._searcher.photo_model.embed_texts(texts, low_precision=True)
        similarities = text_vectors @ votes.features.vector
        totals = np.array(list(total_by_verb.values()))
        shares = softmax(np.log(totals) + _SIMILARITY_WEIGHT * similarities)
        scores = (shares * totals.sum()).clip(0, 1).tolist()
        frames = map(SituationFrame, fillers_by_verb, scores, fillers_by_verb.values(), strict=True)
        return sorted(frames, key=lambda frame: -(frame.score or 0))

    def _collect_votes(self, features: ImageFeatures, use_prior: bool) -> _NeighbourVotes:
        photo_index = self._photo_index
        ((image_numbers, cosines),) = photo_index.search(features.vector[None], NEIGHBOUR_COUNT)
        weights = compute_vote_weights(cosines, photo_index.get_vectors(image_numbers)).tolist()
        image_labels = map(self._get_image_labels, image_numbers.tolist())
        neighbours = list(zip(image_labels, weights, strict=True))
        return _NeighbourVotes(
            features,
            neighbours,
            compute_weighted_sum((labels.nouns, weight) for labels, weight in neighbours),
            compute_weighted_sum((labels.plural_margins, weight) for labels, weight in neighbours),
            _PRIOR_WEIGHT * use_prior,
        )

    def predict_frames(
        self, photo_features: Sequence[ImageFeatures], verbs: Sequence[str | None], use_prior: bool
    ) -> list[list[SituationFrame]]:
        """Return each photo's ranked frames, or only the frame of its verb if that is given."""
        predictions = []
        for features, verb in zip(photo_features, verbs, strict=True):
            votes = self._collect_votes(features, use_prior)
            if verb:
                predictions.append([SituationFrame(verb, None, self._fill_roles(verb, votes))])
            else:
                predictions.append(self._rank_frames(votes))
        return predictions
