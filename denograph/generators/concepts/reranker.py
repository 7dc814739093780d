"""Reranks a model's candidates by likelihood, consensus, and attestation in the graph."""

from collections import Counter
from math import log
from statistics import fmean
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from denograph.generators.concepts.retriever import RetrievedCaption
from denograph.graph.query.phrase_index import PhraseIndex
from denograph.metrics.ngram import NGRAM_ORDERS, Tokens, count_ngrams, tokenize_text
from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Reading
from denograph.utils.arrays import Array
from denograph.words.inflection import detect_mentions

if TYPE_CHECKING:
    from denograph.models.seq2seq import Beam

# The discount on each further hypernym's counts: that animals swim suggests that a walrus does.
_HYPERNYM_DISCOUNT = 0.6
# Added to the observed and the expected count, so that rare pairs score near 0.
_SMOOTHING_COUNT = 1.0

# Feature weights, fitted by ridge regression on the 240 tuning sets of CommonGen.
_LIKELIHOOD_WEIGHT = 0.04
_CONSENSUS_WEIGHT = 1.0
_CAPTION_OVERLAP_WEIGHT = 0.75
_ARTICLE_WEIGHT = 1.6
_LENGTH_WEIGHT = 0.3
_ATTESTATION_WEIGHT = 0.1

_NgramSets = list[set[Tokens]]  # One set per n-gram order.
_BIGRAMS_AND_TRIGRAMS = slice(1, 3)


class _VerbArgumentPhrases(NamedTuple):
    """A verb with a noun in one of its roles, and each of the two alone."""

    pair: Phrase
    verb: Phrase
    noun: Phrase


def _collect_ngram_sets(tokens: Tokens) -> _NgramSets:
    return [set(count_ngrams(tokens, order)) for order in NGRAM_ORDERS]


def _compute_mean_dice(first: _NgramSets, second: _NgramSets) -> float:
    return fmean(
        2 * len(left & right) / max(len(left) + len(right), 1)
        for left, right in zip(first, second, strict=True)
    )


def select_best_candidate(
    beams: list[Beam],
    concepts: list[str],
    captions: list[RetrievedCaption],
    attestation_scores: list[float],
) -> str:
    """Return the text with the best linear score among the beams that cover the most concepts."""
    caption_support: Counter[Tokens] = Counter()
    for caption in captions:
        weight = (len(caption.concepts) / len(concepts)) ** 2
        ngram_sets = _collect_ngram_sets(tokenize_text(caption.text))[_BIGRAMS_AND_TRIGRAMS]
        caption_support.update(dict.fromkeys(set[Tokens]().union(*ngram_sets), weight))
    beam_tokens = [tokenize_text(beam.text) for beam in beams]
    beam_ngrams = list(map(_collect_ngram_sets, beam_tokens))
    expected_length = 1.75 * len(concepts) + 3.5

    def score_beam(index: int) -> tuple[int, float]:
        beam, tokens, ngrams = beams[index], beam_tokens[index], beam_ngrams[index]
        length = max(len(tokens), 1)
        caption_overlaps = (
            fmean([min(1, caption_support[ngram] / 2) for ngram in ngram_set] or [0])
            for ngram_set in ngrams[_BIGRAMS_AND_TRIGRAMS]
        )
        score = (
            _LIKELIHOOD_WEIGHT * beam.score * beam.token_count
            + _CONSENSUS_WEIGHT * fmean(_compute_mean_dice(ngrams, other) for other in beam_ngrams)
            + _CAPTION_OVERLAP_WEIGHT * fmean(caption_overlaps)
            + _ARTICLE_WEIGHT * sum(token in ("a", "an", "the") for token in tokens) / length
            - _LENGTH_WEIGHT * log(length / expected_length) ** 2
            + _ATTESTATION_WEIGHT * attestation_scores[index]
        )
        return sum(detect_mentions(beam.text, concepts)), score

    return beams[max(range(len(beams)), key=score_beam)].text


def _extract_verb_arguments(reading: Reading) -> list[list[_VerbArgumentPhrases]]:
    """For each stated verb argument, return the phrases for its noun and for each hypernym."""
    arguments = []
    for link in reading.links:
        verb, nouns = reading.units[link.head].labels[0], reading.units[link.dependent].labels
        if (
            not link.implied
            and lb.has_factual_class(verb, lb.VERBS)
            and lb.has_factual_class(nouns[0], lb.NOUN)
        ):
            pairs = [Phrase((verb, noun), ((0, link.role, 1),)) for noun in nouns]
            arguments.append(
                [
                    _VerbArgumentPhrases(pair, Phrase((verb,)), Phrase(pair.labels[1:]))
                    for pair in pairs
                ]
            )
    return arguments


def compute_attestation_scores(
    phrase_index: PhraseIndex, readings: list[Reading], excluded_images: Array
) -> list[float]:
    """Score how well the graph attests each reading's verb arguments.

    An argument's score is the log ratio of its observed to its expected image count. It is capped
    at 1, so that one implausible argument outweighs an ordinary one.

    Args:
        phrase_index: The graph's phrases.
        readings: The candidates' readings.
        excluded_images: The numbers of the images that are not counted.

    Returns:
        For each reading, the mean score of its verb arguments, or 0 if it has none.
    """
    arguments_per_reading = list(map(_extract_verb_arguments, readings))
    phrases = list(
        dict.fromkeys(
            phrase
            for arguments in arguments_per_reading
            for argument in arguments
            for level in argument
            for phrase in level
        )
    )
    image_counts = phrase_index.get_stored_counts(phrases)
    total_images = phrase_index.corpus.manifest.images
    if len(excluded_images):
        phrase_numbers = phrase_index.find_phrase_numbers(phrases)
        is_stored = phrase_numbers >= 0
        denotations = phrase_index.postings.get_phrase_images(phrase_numbers[is_stored])
        excluded_rows = denotations.row_indices[np.isin(denotations.values, excluded_images)]
        image_counts[is_stored] -= np.bincount(excluded_rows, minlength=len(denotations.sizes))
    count_by_phrase = dict(zip(phrases, image_counts.tolist(), strict=True))

    def score_argument(levels: list[_VerbArgumentPhrases]) -> float:
        observed = expected = 0.0
        for depth, (pair, verb, noun) in enumerate(levels):
            discount = _HYPERNYM_DISCOUNT**depth
            observed += discount * count_by_phrase[pair]
            expected += discount * count_by_phrase[verb] * count_by_phrase[noun] / total_images
        return min(1.0, log((observed + _SMOOTHING_COUNT) / (expected + _SMOOTHING_COUNT)))

    return [
        float(np.mean(list(map(score_argument, arguments)))) if arguments else 0.0
        for arguments in arguments_per_reading
    ]
