"""The prediction tasks, and the rules that override a head's output for each."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from denograph.models.pair_scorers import NLI_LABELS
from denograph.similarity.feature_matrix import CUES_GROUP, ENCODER_GROUP, FeatureMatrix
from denograph.similarity.features import DEFAULT_GROUPS, GRAPH_FREE_GROUPS
from denograph.similarity.head import Matrix

MAX_SCORE = 5


class Task(NamedTuple):
    """A regression or classification task that has its own head.

    Attributes:
        name: The name under which heads are stored.
        direction: "forward", "both" or "symmetric", as in `FeatureExtractor.extract_features`.
        groups: The feature groups of the head.
        labels: The class labels in the order of the head's outputs. Empty for regression.
        postprocess: Maps the features and the head's outputs to final scores or probabilities.
    """

    name: str
    direction: str
    groups: tuple[str, ...]
    labels: tuple[object, ...]
    postprocess: Callable[[FeatureMatrix, Matrix], Matrix]


def _compute_softmax(logits: Matrix) -> Matrix:
    return np.asarray(np.exp(logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)))


def _clip_scores(features: FeatureMatrix, outputs: Matrix) -> Matrix:
    """Clip scores to their range, and give identical token sequences the maximum."""
    scores = np.clip(outputs, 0, MAX_SCORE)
    scores[features.get_mask("surface: same words, lower")] = MAX_SCORE
    return scores


def _apply_proofs(features: FeatureMatrix, logits: Matrix) -> Matrix:
    """Return probabilities, with 1 for the first label if proved, or for the last if refuted."""
    probabilities, one_hot = _compute_softmax(logits), np.eye(logits.shape[1])
    probabilities[features.get_mask("logic: refuted")] = one_hot[-1]
    probabilities[features.get_mask("logic: proved")] = one_hot[0]
    return probabilities


def _apply_proofs_and_objections(features: FeatureMatrix, logits: Matrix) -> Matrix:
    """Apply proofs, and move the probability of a blocked entailment to neutral."""
    probabilities = _apply_proofs(features, logits)
    is_blocked = features.get_mask("logic: objected")
    probabilities[is_blocked, 1] += probabilities[is_blocked, 0]
    probabilities[is_blocked, 0] = 0
    return probabilities


def drop_graph_features(features: FeatureMatrix) -> FeatureMatrix:
    """Select the features of a baseline head.

    Args:
        features: Any feature matrix.

    Returns:
        The same rows, without the columns that depend on a graph's counts or vectors.
    """
    return features.select_groups((*GRAPH_FREE_GROUPS, CUES_GROUP, ENCODER_GROUP))


_GROUPS_WITH_CUES = (*DEFAULT_GROUPS, CUES_GROUP)
SIMILARITY = Task("similarity", "symmetric", _GROUPS_WITH_CUES, (), _clip_scores)
ONE_PREMISE = Task(
    "one-premise", "both", _GROUPS_WITH_CUES, NLI_LABELS, _apply_proofs_and_objections
)
SEVERAL_PREMISES = Task(
    "several-premises", "forward", _GROUPS_WITH_CUES, NLI_LABELS, _apply_proofs_and_objections
)
DESCRIBES = Task("describes", "forward", DEFAULT_GROUPS, (True, False), _apply_proofs)
