"""The untrained captioner, which recombines the captions of a photo's nearest neighbours.

1. The neighbours' captions are segmented and recombined into candidates.
2. Candidates are scored by expected CIDEr, and by the neighbours' votes for their phrases.
3. The best few are reranked by their embeddings' similarity to the photo.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from denograph.generators.captioning.consensus import (
    ConsensusScorer,
    NgramVector,
    estimate_corpus_frequencies,
)
from denograph.generators.captioning.recombination import (
    SegmentedCaption,
    recombine_captions,
    segment_caption,
)
from denograph.generators.captioning.results import Caption, NeighbourImage, PhraseVote
from denograph.generators.neighbours import (
    NEIGHBOUR_COUNT,
    compute_vote_weights,
    get_voting_captions,
)
from denograph.generators.postprocess import format_sentence
from denograph.graph.manifest import KIND_GROUPS
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Reading
from denograph.retrieval import Searcher
from denograph.utils.arrays import Array, find_sorted_indices, iterate_index_batches

_SEGMENTED_NEIGHBOUR_COUNT = 50
_CANDIDATE_COUNT = 12
_PHRASE_VOTE_WEIGHT = 0.1
_SHORTLIST_SIZE = 4  # Embedding one candidate costs a third as much as embedding the photo.
_SIMILARITY_WEIGHT = 3
_MAX_SCANNED_PHRASES = 200
_MAX_EVIDENCE_ITEMS = 6
_BATCH_SIZE = 64


class _PhraseShares(NamedTuple):
    """The neighbours' phrases, sorted by number, and each one's share of the votes."""

    phrase_numbers: Array
    shares: Array


class _Shortlist(NamedTuple):
    """One photo's best candidates before reranking, with the evidence to report."""

    readings: list[Reading]
    scores: Array
    phrase_shares: _PhraseShares
    neighbours: list[NeighbourImage]


def _extract_link_phrases(reading: Reading) -> list[Phrase]:
    """Return each stated link as a phrase of two words."""
    labels = [unit.labels[0] for unit in reading.units]
    return [
        Phrase((labels[link.head], labels[link.dependent]), ((0, link.role, 1),))
        for link in reading.links
        if not link.implied
    ]


class KnnCaptioner:
    """Captions photo vectors from their nearest neighbours in the searcher's photo index."""

    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher
        self._photo_index = searcher.photo_index
        self._phrase_index = searcher.graph.phrase_index
        self._corpus = self._phrase_index.corpus
        self._postings = self._phrase_index.postings
        self._reader = self._phrase_index.reader
        self._frequencies = estimate_corpus_frequencies(self._corpus)
        self._get_ngram_vector = lru_cache(8192)(self._compute_ngram_vector)
        self._get_segmented_captions = lru_cache(4096)(self._segment_captions)

    def _compute_ngram_vector(self, image_number: int) -> NgramVector:
        texts = self._corpus.get_caption_texts(get_voting_captions(self._corpus, image_number))
        return NgramVector.from_texts(texts, self._frequencies)

    def _segment_captions(self, image_number: int) -> list[SegmentedCaption]:
        readings = self._corpus.get_readings(get_voting_captions(self._corpus, image_number))
        return list(map(segment_caption, readings))

    def _compute_phrase_shares(self, image_numbers: Array, weights: Array) -> _PhraseShares:
        """Sum, for each phrase, the weights of the images that have it."""
        groups = [
            self._postings.get_image_phrases(image_numbers, group)
            for group in range(len(KIND_GROUPS))
        ]
        occurrences = np.concatenate([group.values for group in groups])
        image_indices = np.concatenate([group.row_indices for group in groups])
        phrase_numbers, phrase_indices = np.unique(occurrences, return_inverse=True)
        shares = np.bincount(phrase_indices, weights[image_indices])
        return _PhraseShares(phrase_numbers, shares.clip(0, 1))

    def _score_phrase_support(self, reading: Reading, phrase_shares: _PhraseShares) -> float:
        """Return the mean square root of the vote shares of the reading's stored links."""
        link_numbers = self._phrase_index.find_phrase_numbers(_extract_link_phrases(reading))
        indices = find_sorted_indices(phrase_shares.phrase_numbers, link_numbers[link_numbers >= 0])
        link_shares = np.append(phrase_shares.shares, 0)[indices]
        return float(np.sqrt(link_shares).mean()) if len(link_shares) else 0.0

    def _select_evidence(self, reading: Reading, phrase_shares: _PhraseShares) -> list[PhraseVote]:
        """Return the caption's phrases whose vote shares most exceed their corpus frequency."""
        phrase_numbers, shares = phrase_shares
        base_rates = self._postings.get_image_counts(phrase_numbers) / self._corpus.manifest.images
        ranking = np.argsort(-shares * np.log(1e-9 + shares / base_rates), kind="stable")
        best_indices = ranking[:_MAX_SCANNED_PHRASES]
        phrases = self._phrase_index.get_stored_phrases(phrase_numbers[best_indices])
        caption_labels = {unit.labels[0] for unit in reading.units}
        votes: list[PhraseVote] = []
        for phrase, share in zip(phrases, shares[best_indices], strict=True):
            labels = set(phrase.labels)
            is_subsumed = any(labels <= set(vote.phrase.labels) for vote in votes)
            is_candidate = not is_subsumed and share and labels <= caption_labels
            if is_candidate and Matcher(phrase)(reading) is not None:
                votes.append(PhraseVote(phrase, float(share)))
        return votes[:_MAX_EVIDENCE_ITEMS]

    def _build_shortlist(self, image_numbers: Array, cosines: Array) -> _Shortlist:
        """Generate and score candidates from one photo's neighbours, given nearest first."""
        weights = compute_vote_weights(cosines, self._photo_index.get_vectors(image_numbers))
        references = list(map(self._get_ngram_vector, image_numbers.tolist()))
        scorer = ConsensusScorer(references, weights, self._frequencies)
        segmented_captions = [
            caption
            for image_number in image_numbers[:_SEGMENTED_NEIGHBOUR_COUNT].tolist()
            for caption in self._get_segmented_captions(image_number)
        ]
        score_by_text = recombine_captions(segmented_captions, scorer, _CANDIDATE_COUNT)
        phrase_shares = self._compute_phrase_shares(image_numbers, weights)
        readings = list(self._reader.read_many(map(format_sentence, score_by_text)))
        support = [self._score_phrase_support(reading, phrase_shares) for reading in readings]
        scores = np.array(list(score_by_text.values())) + _PHRASE_VOTE_WEIGHT * np.array(support)
        best_indices = np.argsort(-scores, kind="stable")[:_SHORTLIST_SIZE]
        nearest_ids = self._corpus.get_image_ids(image_numbers[:_MAX_EVIDENCE_ITEMS])
        nearest_cosines = cosines[:_MAX_EVIDENCE_ITEMS].tolist()
        return _Shortlist(
            [readings[index] for index in best_indices],
            scores[best_indices],
            phrase_shares,
            list(map(NeighbourImage, nearest_ids, nearest_cosines, strict=True)),
        )

    def _rerank_shortlists(
        self, photo_vectors: Array, shortlists: list[_Shortlist]
    ) -> Iterator[Caption]:
        """Add each candidate's similarity to its photo, and yield each photo's best caption."""
        # SigLIP was trained on lower-case texts.
        texts = [
            reading.text.lower().rstrip(".")
            for shortlist in shortlists
            for reading in shortlist.readings
        ]
        text_vectors = iter(self._searcher.photo_model.embed_texts(texts, low_precision=True))
        for photo_vector, shortlist in zip(photo_vectors, shortlists, strict=True):
            similarities = np.array([next(text_vectors) @ photo_vector for _ in shortlist.readings])
            scores = shortlist.scores + _SIMILARITY_WEIGHT * similarities
            best_reading = shortlist.readings[np.argmax(scores)]
            evidence = self._select_evidence(best_reading, shortlist.phrase_shares)
            yield Caption(best_reading.text, phrases=evidence, neighbours=shortlist.neighbours)

    def generate_captions(
        self, photo_vectors: Array, allowed_images: Array | None = None
    ) -> Iterator[Caption]:
        """Yield a caption per row of `photo_vectors`, using only `allowed_images` if given."""
        for rows in iterate_index_batches(len(photo_vectors), _BATCH_SIZE):
            batch = photo_vectors[rows]
            neighbour_lists = self._photo_index.search(batch, NEIGHBOUR_COUNT, allowed_images)
            shortlists = [self._build_shortlist(*neighbours) for neighbours in neighbour_lists]
            yield from self._rerank_shortlists(batch, shortlists)
