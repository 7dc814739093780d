"""Fits a head: an ensemble of small networks over features and cue scores, merged into one."""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neural_network import MLPClassifier, MLPRegressor
from threadpoolctl import threadpool_limits

from denograph.errors import InputError
from denograph.models.pair_scorers import PairScorer
from denograph.similarity.feature_matrix import ENCODER_GROUP, FeatureMatrix
from denograph.similarity.head import MAX_Z_SCORE, Head, Matrix, standardize_features
from denograph.similarity.items import collect_item_values
from denograph.similarity.tasks import MAX_SCORE, Task
from denograph.utils.arrays import Array

MIN_ITEM_COUNT = 10
ENSEMBLE_SIZE = 5
HIDDEN_SIZE = 16
UPDATE_COUNT = 2500
BATCH_SIZE = 128
LEARNING_RATE = 0.002
# Each stage's learning rate, and its fraction of the epochs.
LEARNING_RATE_SCHEDULE = (LEARNING_RATE, 0.6), (LEARNING_RATE / 4, 0.2), (LEARNING_RATE / 16, 0.2)
# Weight decay is one of these divided by the item count, so that small sets are regularized more.
REGRESSION_WEIGHT_DECAY = 6000.0
CLASSIFICATION_WEIGHT_DECAY = 4000.0
# Encoder features are few among hundreds, so weight decay would suppress them unless scaled up.
ENCODER_GAIN = 6.0
# A score's ensemble weight for a linear fit to the encoder's cosine, which generalizes better.
COSINE_WEIGHT = 0.3
CUE_WEIGHT_DECAY = 8.0
MAX_CUE_COUNT = 2500
CUE_FOLD_COUNT = 5
_COSINE_FEATURE = f"{ENCODER_GROUP}: mean"
# The weights of the hidden layer and the output layer, each with its bias as the last row.
NetworkWeights = tuple[Matrix, Matrix]


def _is_valid_score(value: object) -> bool:
    return isinstance(value, int | float | np.number) and bool(0 <= value <= MAX_SCORE)


def encode_targets(task: Task, gold: Sequence[Any], item_count: int) -> Matrix:
    """Validate gold scores or labels, and convert them to training targets.

    Args:
        task: The task, which defines the valid labels.
        gold: A score from 0 to 5, or a label, for each item. Case and surrounding spaces are
            ignored.
        item_count: The number of items.

    Returns:
        One row per item, with its score or its one-hot label.

    Raises:
        InputError: A value is invalid, all values are equal, or `item_count` differs from the
            number of values or is below `MIN_ITEM_COUNT`.
    """
    gold = collect_item_values("answers" if task.labels else "scores", gold, item_count)
    if item_count < MIN_ITEM_COUNT:
        raise InputError(
            f"the {task.name} head needs at least {MIN_ITEM_COUNT} items, not {item_count}"
        )
    values = [value.strip().lower() if isinstance(value, str) else value for value in gold]
    for index, value in enumerate(values):
        if task.labels and value not in task.labels:
            labels = ", ".join(map(str, task.labels))
            raise InputError(f"item {index}: the label {value!r:.40} is not one of {labels}")
        if not task.labels and not _is_valid_score(value):
            raise InputError(
                f"item {index}: the score {value!r:.40} is not a number from 0 to {MAX_SCORE}"
            )
    if len(set(values)) == 1:
        raise InputError(f"every target is {values[0]!r}; fitting needs two distinct values")
    rows = [[value == label for label in task.labels] or [value] for value in values]
    return np.array(rows, np.float32)


def _round_to_lists(values: Any, decimals: int = 3) -> Any:
    """Convert an array to nested lists of rounded floats, which keeps heads files small."""
    return np.round(np.asarray(values, np.float64), decimals).tolist()


def _compute_mean_and_scale(values: Matrix) -> tuple[list[float], list[float]]:
    scale = np.maximum(values.std(axis=0), 0.03)
    return _round_to_lists(values.mean(axis=0)), _round_to_lists(scale)


def _select_cues(item_cues: Sequence[Sequence[str]]) -> list[str]:
    """Return the most frequent cues among those that occur in at least two items."""
    counts = Counter(chain.from_iterable(map(set, item_cues)))
    repeated_cues = [cue for cue, count in counts.items() if count > 1]
    return sorted(repeated_cues, key=lambda cue: (-counts[cue], cue))[:MAX_CUE_COUNT]


def _fit_cue_weights(
    features: FeatureMatrix, targets: Matrix, item_indices: Array
) -> tuple[dict[str, list[float]], Matrix]:
    """Fit a ridge regression from cues to the residuals of a linear model on the dense features.

    Returns:
        The weights of each cue, and the out-of-fold prediction for each row.
    """
    first_rows = np.unique(item_indices, return_index=True)[1]
    vocabulary = _select_cues([features.cues[row] for row in first_rows])
    out_of_fold_scores = np.zeros_like(targets)
    if not vocabulary:
        return {}, out_of_fold_scores
    rows_per_item = len(item_indices) / len(first_rows)
    inputs = standardize_features(features.values, *_compute_mean_and_scale(features.values))
    predictions = Ridge(300 * rows_per_item).fit(inputs, targets).predict(inputs)
    residuals = targets - predictions.reshape(targets.shape)
    vectorizer = CountVectorizer(analyzer=list, vocabulary=vocabulary, dtype=np.float32)
    cue_counts = vectorizer.transform(features.cues)

    def fit_weights(row_mask: Array) -> Matrix:
        model = Ridge(CUE_WEIGHT_DECAY * rows_per_item, fit_intercept=False)
        model.fit(cue_counts[row_mask], residuals[row_mask])
        return np.array(model.coef_, ndmin=2).T

    for fold in range(CUE_FOLD_COUNT):
        is_held_out = item_indices % CUE_FOLD_COUNT == fold
        out_of_fold_scores[is_held_out] = cue_counts[is_held_out] @ fit_weights(~is_held_out)
    weights = _round_to_lists(fit_weights(np.ones(len(item_indices), bool)))
    return dict(zip(vocabulary, weights, strict=True)), out_of_fold_scores


def _fit_network(inputs: Matrix, targets: Matrix, item_count: int, seed: int) -> NetworkWeights:
    is_regression, batch_size = targets.shape[1] == 1, min(BATCH_SIZE, len(inputs))
    epoch_count = int(np.clip(UPDATE_COUNT * batch_size / len(inputs), 4, 300))
    weight_decay = REGRESSION_WEIGHT_DECAY if is_regression else CLASSIFICATION_WEIGHT_DECAY
    model = (MLPRegressor if is_regression else MLPClassifier)(
        hidden_layer_sizes=(HIDDEN_SIZE,),
        alpha=weight_decay / item_count * batch_size / BATCH_SIZE,
        batch_size=batch_size,
        max_iter=1,
        warm_start=True,
        random_state=np.random.RandomState(seed),
    )
    gold = targets[:, 0] - targets.mean() if is_regression else targets.argmax(axis=1)
    for learning_rate, epoch_fraction in LEARNING_RATE_SCHEDULE:
        model.set_params(
            learning_rate_init=learning_rate,
            max_iter=max(1, round(epoch_count * epoch_fraction)),
            n_iter_no_change=epoch_count + 3,
        )
        model.fit(inputs, gold)
    hidden, output = map(np.vstack, zip(model.coefs_, model.intercepts_, strict=True))
    if is_regression:
        output[-1] += targets.mean()
        return hidden, output
    # scikit-learn has a single logit for two classes, and none for a label that no item has.
    # Expand its output layer to one logit per label.
    label_output = np.zeros((len(output), targets.shape[1]), np.float32)
    label_output[-1, np.setdiff1d(np.arange(targets.shape[1]), model.classes_)] = -1000
    label_output[:, model.classes_[-output.shape[1] :]] = output
    return hidden, label_output


def _merge_networks(networks: Sequence[NetworkWeights], weights: Sequence[float]) -> NetworkWeights:
    """Express a weighted average of networks as one network, and prune its negligible units."""
    hidden = np.hstack([hidden_layer for hidden_layer, _ in networks])
    output_layers = [layer * weight for (_, layer), weight in zip(networks, weights, strict=True)]
    output = np.vstack([layer[:-1] for layer in output_layers])
    bias = sum(layer[-1] for layer in output_layers)
    is_active = np.linalg.norm(hidden, axis=0) * np.linalg.norm(output, axis=1) > 2e-4
    is_active[0] = True
    return hidden[:, is_active], np.vstack([output[is_active], bias])


def _fit_linear_network(inputs: Matrix, column: int, targets: Matrix) -> NetworkWeights:
    """Fit a linear regression on one column, as a network whose single ReLU is always active."""
    hidden = np.zeros((inputs.shape[1] + 1, 1), np.float32)
    hidden[[column, -1], 0] = 1, MAX_Z_SCORE
    model = LinearRegression().fit(inputs[:, [column]] + MAX_Z_SCORE, targets)
    return hidden, np.vstack([model.coef_, model.intercept_])


def _fit_ensemble(
    feature_names: list[str], inputs: Matrix, targets: Matrix, item_count: int
) -> NetworkWeights:
    gains = np.ones((inputs.shape[1] + 1, 1), np.float32)
    gains[np.flatnonzero([name.startswith(ENCODER_GROUP) for name in feature_names])] = ENCODER_GAIN
    scaled_inputs = inputs * gains[:-1, 0]
    networks = []
    for seed in range(ENSEMBLE_SIZE):
        hidden, output = _fit_network(scaled_inputs, targets, item_count, seed)
        networks.append((gains * hidden, output))
    if targets.shape[1] > 1 or _COSINE_FEATURE not in feature_names:
        return _merge_networks(networks, [1 / ENSEMBLE_SIZE] * ENSEMBLE_SIZE)
    linear_network = _fit_linear_network(inputs, feature_names.index(_COSINE_FEATURE), targets)
    weights = [(1 - COSINE_WEIGHT) / ENSEMBLE_SIZE] * ENSEMBLE_SIZE + [COSINE_WEIGHT]
    return _merge_networks([*networks, linear_network], weights)


def fit_head(
    task: Task,
    features: FeatureMatrix,
    targets: Matrix,
    encoder: PairScorer | None,
    item_indices: Array | None = None,
) -> Head:
    """Fit a head deterministically, on one thread.

    Args:
        task: The task to record in the head.
        features: The training features. The head uses all columns.
        targets: One row per row of `features`, from `encode_targets`.
        encoder: The encoder to record in the head, if `features` has encoder columns.
        item_indices: The item of each row, if an item has several rows, such as its features
            under different graphs. Rows of one item stay in one fold. By default, each row is an
            item.

    Returns:
        The head, with rounded weights.
    """
    item_indices = np.arange(len(targets)) if item_indices is None else item_indices
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        cue_weights, cue_scores = _fit_cue_weights(features, targets, item_indices)
        values = np.hstack([features.values, cue_scores])
        mean, scale = _compute_mean_and_scale(values)
        inputs = standardize_features(values, mean, scale)
        item_count = len(np.unique(item_indices))
        hidden, output = _fit_ensemble(features.names, inputs, targets, item_count)
    uses_encoder = any(name.startswith(ENCODER_GROUP) for name in features.names)
    return Head(
        task=task.name,
        encoder=(encoder.kind, encoder.name) if encoder and uses_encoder else None,
        features=features.names,
        mean=mean,
        scale=scale,
        cues=cue_weights,
        hidden=_round_to_lists(hidden),
        output=_round_to_lists(output, decimals=5),
    )
