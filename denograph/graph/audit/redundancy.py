"""Clusters the redundant phrases of a comparison, so that each cluster takes one row.

A phrase restates a higher-ranked one if their denotations are strongly correlated. It also does
if it contains that phrase's word, or a hypernym of it, and most of its images are that phrase's:
`wear black dress` and `animal run` join the clusters of `dress` and `dog`. But `hat` is more
specific than `clothing`, and keeps its own row. A noun and a modifier with the same spelling,
such as `female`, also form one cluster.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from denograph.graph.audit.samples import ImageSample
from denograph.graph.query.phrase_index import PhraseIndex, ResolvedPhrase
from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase, extract_key_labels
from denograph.utils.arrays import make_mask

_MIN_CORRELATION = 2 / 3  # the phi coefficient of two phrases over images
_FUNCTION_WORD_CLASSES = lb.PREPOSITION + lb.EMPTY_VERB + lb.LIGHT_VERB + lb.PARTICLE


class ContentWords:
    """The content words of some phrases, or all their words if they have no content word.

    Attributes:
        words: The words themselves.
        entailed_words: The words and all their hypernyms.
        specificity: A sort key: the number of units, then the number of entailed words.
    """

    def __init__(self, phrase_index: PhraseIndex, phrases: Iterable[Phrase]) -> None:
        all_labels = [label for phrase in phrases for label in extract_key_labels(phrase.key)]
        labels = [
            label for label in all_labels if lb.get_word_class(label) not in _FUNCTION_WORD_CLASSES
        ] or all_labels
        self.words = set(map(lb.get_word, labels))
        self.entailed_words = {
            lb.get_word(entailed)
            for label in labels
            for entailed in phrase_index.expand_label_senses(label)
        }
        self.specificity = len(all_labels), len(self.entailed_words)

    def shares_word_or_hypernym(self, other: ContentWords) -> bool:
        """Test whether a word of either equals, or is a hypernym of, a word of the other."""
        return bool(self.words & other.entailed_words or self.entailed_words & other.words)


class RankedPhrase(NamedTuple):
    """A significant phrase, with its column in the `PhraseCountTable`."""

    column: int
    resolved: ResolvedPhrase
    content_words: ContentWords


@dataclass
class PhraseCluster:
    """A `representative` phrase with its images in one sample, and the phrases that restate it."""

    representative: RankedPhrase
    image_bitset: int
    image_count: int
    restatements: list[Phrase] = field(default_factory=list)

    def is_restated_by(self, other: PhraseCluster, total_image_count: int) -> bool:
        """Test whether `other` is redundant, by phi coefficient or by word and image overlap.

        `total_image_count` covers both samples, and determines the overlap expected by chance.
        """
        first, second = self.representative, other.representative
        phrase_a, phrase_b = first.resolved.phrase, second.resolved.phrase
        if phrase_a.text == phrase_b.text and "MOD" in (phrase_a.kind, phrase_b.kind):
            return True
        count_a, count_b = self.image_count, other.image_count
        if second.content_words.words.isdisjoint(first.content_words.entailed_words):
            # The overlap at which the phi coefficient equals `_MIN_CORRELATION`.
            marginals = (
                count_a * count_b * (total_image_count - count_a) * (total_image_count - count_b)
            )
            min_shared = (
                count_a * count_b + _MIN_CORRELATION * math.sqrt(marginals)
            ) / total_image_count
        else:
            min_shared = count_b / 2
        return (
            min(count_a, count_b) >= min_shared
            and (self.image_bitset & other.image_bitset).bit_count() >= min_shared
        )


def cluster_phrases(
    sample: ImageSample,
    ranked_phrases: Iterable[RankedPhrase],
    max_clusters: int,
    total_image_count: int,
) -> list[PhraseCluster]:
    """Cluster phrases greedily in rank order, until one would exceed `max_clusters`."""
    clusters: list[PhraseCluster] = []
    for ranked in ranked_phrases:
        image_numbers = sample.find_image_numbers(ranked.resolved)
        mask = make_mask(image_numbers, sample.store.manifest.images)
        bitset = int.from_bytes(np.packbits(mask).tobytes())
        singleton = PhraseCluster(ranked, bitset, len(image_numbers))
        for cluster in clusters:
            if cluster.is_restated_by(singleton, total_image_count):
                cluster.restatements.append(ranked.resolved.phrase)
                break
        else:
            if len(clusters) >= max_clusters:
                break
            clusters.append(singleton)
    return clusters
