"""Consensus scoring: a caption's expected CIDEr, with weighted texts as its pseudo-references."""

from collections.abc import Sequence
from math import hypot
from typing import NamedTuple

import numpy as np

from denograph.graph.views import CorpusView
from denograph.metrics.ngram import (
    LENGTH_PENALTY_SIGMA,
    NGRAM_ORDERS,
    DocumentFrequencies,
    tokenize_text,
)
from denograph.utils.arrays import Array, concatenate_ranges, find_sorted_indices

_MAX_SAMPLED_IMAGES = 1000
# An n-gram that only one neighbour supports is probably true of that neighbour alone, so this
# fraction of each n-gram's largest vote is subtracted.
_MAX_VOTE_DISCOUNT = 0.5


def estimate_corpus_frequencies(corpus: CorpusView) -> DocumentFrequencies:
    """Estimate n-gram document frequencies from evenly spaced images of the corpus."""
    image_count = corpus.manifest.images
    image_numbers = np.arange(0, image_count, -(-image_count // _MAX_SAMPLED_IMAGES))
    first_captions, caption_counts = corpus.get_caption_spans(image_numbers)
    texts = iter(corpus.get_caption_texts(concatenate_ranges(first_captions, caption_counts)))
    ngram_counts, document_count = DocumentFrequencies.from_references(
        [tokenize_text(next(texts)) for _ in range(count)] for count in caption_counts
    )
    # The extra document keeps every IDF above 0 in a tiny corpus.
    return DocumentFrequencies(ngram_counts, document_count + 1)


class NgramVector(NamedTuple):
    """A sparse TF-IDF vector of one or more texts.

    Attributes:
        ngram_hashes: The hashes of the distinct n-grams.
        weights: Each n-gram's weight.
        mean_length: The texts' mean number of tokens.
    """

    ngram_hashes: Array
    weights: Array
    mean_length: float

    @staticmethod
    def from_texts(texts: Sequence[str], frequencies: DocumentFrequencies) -> NgramVector:
        """Average the texts' unit vectors, weighted as in CIDEr."""
        weight_by_hash: dict[int, float] = {}
        total_length = 0
        for tokens in map(tokenize_text, texts):
            total_length += len(tokens)
            for order in NGRAM_ORDERS:
                tfidf = frequencies.compute_tfidf(tokens, order)
                divisor = hypot(*tfidf.values()) * len(texts)
                # As in CIDEr-D, a repeated n-gram counts once.
                for ngram in tfidf:
                    key, weight = hash(ngram), frequencies.compute_idf(ngram) / divisor
                    weight_by_hash[key] = weight_by_hash.get(key, 0) + weight
        weights = np.fromiter(weight_by_hash.values(), np.float32)
        ngram_hashes = np.fromiter(weight_by_hash, np.int64)
        return NgramVector(ngram_hashes, weights, total_length / len(texts))


def _concatenate_vectors(vectors: Sequence[NgramVector]) -> tuple[Array, Array, Array]:
    """Return all n-gram hashes, their weights, and the index of the vector that each is from."""
    sizes = [len(vector.ngram_hashes) for vector in vectors]
    return (
        np.concatenate([vector.ngram_hashes for vector in vectors]),
        np.concatenate([vector.weights for vector in vectors]),
        np.repeat(np.arange(len(vectors)), sizes),
    )


class ConsensusScorer:
    """Scores candidate captions by their expected CIDEr against weighted pseudo-references.

    Args:
        references: One vector for each neighbour's captions.
        weights: Each neighbour's vote weight.
        frequencies: The document frequencies that `references` were built with.
    """

    def __init__(
        self, references: Sequence[NgramVector], weights: Array, frequencies: DocumentFrequencies
    ) -> None:
        self._frequencies = frequencies
        ngram_hashes, ngram_weights, reference_indices = _concatenate_vectors(references)
        votes = ngram_weights * weights[reference_indices]
        self._ngram_hashes, ngram_indices = np.unique(ngram_hashes, return_inverse=True)
        max_votes = np.zeros(len(self._ngram_hashes))
        np.maximum.at(max_votes, ngram_indices, votes)
        support = np.bincount(ngram_indices, votes) - _MAX_VOTE_DISCOUNT * max_votes
        self._support = np.append(support, 0)  # The last entry is for unknown n-grams.
        lengths = [reference.mean_length for reference in references]
        self._mean_length = np.average(lengths, weights=weights.clip(1e-9))

    def score_texts(self, texts: Sequence[str], penalize_length: bool = True) -> Array:
        """Return each text's expected CIDEr. Pass `penalize_length=False` for caption segments."""
        vectors = [NgramVector.from_texts([text], self._frequencies) for text in texts]
        ngram_hashes, weights, text_indices = _concatenate_vectors(vectors)
        support = self._support[find_sorted_indices(self._ngram_hashes, ngram_hashes)]
        scores = np.bincount(text_indices, weights * support, len(texts)) * 10 / len(NGRAM_ORDERS)
        length_differences = (
            np.array([vector.mean_length for vector in vectors]) - self._mean_length
            if penalize_length
            else 0
        )
        # The references differ in length too, so the penalty is flatter than CIDEr-D's.
        penalties = np.exp(-np.square(length_differences) / (3 * LENGTH_PENALTY_SIGMA**2))
        return np.asarray(scores * penalties)

    def select_best_texts(
        self, texts: Sequence[str], count: int, penalize_length: bool = True
    ) -> dict[str, float]:
        """Return the `count` best distinct texts with their scores, in descending order."""
        candidates = list(dict.fromkeys(texts))
        if not candidates:
            return {}
        scores = self.score_texts(candidates, penalize_length).round(6)
        best_indices = np.argsort(-scores, kind="stable")[:count]
        return {candidates[index]: scores[index] for index in best_indices}
