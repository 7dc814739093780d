"""The outputs of a pretrained sentence encoder or NLI model as features."""

from collections.abc import Sequence

import numpy as np

from denograph.models.pair_scorers import NLI_LABELS, PairScorer, TextPairs
from denograph.similarity.feature_matrix import ENCODER_GROUP, FeatureMatrix
from denograph.similarity.head import Matrix
from denograph.similarity.items import ComparisonItem


def _compute_label_features(
    encoder: PairScorer, pairs: TextPairs, name_suffix: str = ""
) -> dict[str, Matrix]:
    """Return the probability and the log probability of each NLI label."""
    logits = encoder.score_pairs(pairs)
    log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return {
        f"{prefix}{label}{name_suffix}": column
        for prefix, values in (("", np.exp(log_probabilities)), ("log ", log_probabilities))
        for label, column in zip(NLI_LABELS, values.T, strict=True)
    }


def _compute_nli_features(
    encoder: PairScorer, direction: str, items: Sequence[ComparisonItem]
) -> dict[str, Matrix]:
    """Run an NLI model on each item, with its premises concatenated."""
    pairs = [(" ".join(premises), str(hypothesis)) for premises, hypothesis in items]
    if direction == "symmetric":
        pairs = [(min(pair), max(pair)) for pair in pairs]
    columns = _compute_label_features(encoder, pairs)
    if direction != "forward":
        reversed_pairs = [(second, first) for first, second in pairs]
        columns |= _compute_label_features(encoder, reversed_pairs, ", reversed")
    return columns


def _compute_cosine_features(
    encoder: PairScorer, items: Sequence[ComparisonItem]
) -> dict[str, Matrix]:
    """Return the mean, maximum and minimum cosine between a hypothesis and its premises."""
    pairs = [(premise, str(hypothesis)) for premises, hypothesis in items for premise in premises]
    cosines = encoder.score_pairs(pairs)[:, 0]
    premise_counts = np.array([len(item.premises) for item in items])
    starts = np.cumsum(premise_counts) - premise_counts
    return {
        "mean": np.add.reduceat(cosines, starts) / premise_counts.astype(np.float32),
        "best": np.maximum.reduceat(cosines, starts),
        "least": np.minimum.reduceat(cosines, starts),
    }


def append_encoder_features(
    features: FeatureMatrix, encoder: PairScorer, direction: str, items: Sequence[ComparisonItem]
) -> FeatureMatrix:
    """Return `features` with the encoder's outputs as additional columns.

    Args:
        features: One row for each of `items`.
        encoder: A sentence encoder or an NLI model.
        direction: "forward", "both" or "symmetric", as in `FeatureExtractor.extract_features`.
        items: The items to run the encoder on.

    Returns:
        A new matrix, whose additional columns are in `ENCODER_GROUP`.
    """
    if encoder.kind == "nli":
        columns = _compute_nli_features(encoder, direction, items)
    else:
        columns = _compute_cosine_features(encoder, items)
    names = [*features.names, *(f"{ENCODER_GROUP}: {name}" for name in columns)]
    values = np.column_stack([features.values, *columns.values()])
    return FeatureMatrix(names, values, features.cues)
