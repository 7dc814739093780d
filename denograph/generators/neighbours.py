"""Weighted nearest-neighbour voting, shared by the untrained captioner and recognizer."""

import numpy as np

from denograph.graph.views import CorpusView
from denograph.utils.arrays import Array, concatenate_ranges

NEIGHBOUR_COUNT = 150
_MAX_CAPTIONS_PER_IMAGE = 8
_KERNEL_GAMMA = 2.5
_RIDGE_PENALTY = 0.7


def compute_vote_weights(cosines: Array, vectors: Array) -> Array:
    """Weight the neighbours by kernel ridge regression, so that similar ones share one vote.

    Args:
        cosines: Each neighbour's cosine similarity to the query photo.
        vectors: The neighbours' unit vectors, one per row.

    Returns:
        One weight per neighbour. The weights sum to 1, and some may be negative.
    """
    kernel = np.exp(_KERNEL_GAMMA * (vectors @ vectors.T - 1))
    regularized_kernel = kernel + _RIDGE_PENALTY * np.eye(len(cosines))
    weights = np.linalg.solve(regularized_kernel, np.exp(_KERNEL_GAMMA * (cosines - 1)))
    return np.asarray(weights / weights.sum())


def get_voting_captions(corpus: CorpusView, image_number: int) -> Array:
    """Return the numbers of the image's first captions, which are those that vote."""
    caption_numbers = concatenate_ranges(*corpus.get_caption_spans(np.array([image_number])))
    return caption_numbers[:_MAX_CAPTIONS_PER_IMAGE]
