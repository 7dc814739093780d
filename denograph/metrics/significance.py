"""Agreement between predictions and gold answers, and paired significance tests."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from denograph.utils.arrays import Array

# One entry or row per item.
Answers = NDArray[Any]
# A function of the predictions and the gold answers.
Metric = Callable[[Answers, Answers], float]
RESAMPLE_COUNT = 2000
# The number of bootstrap resamples whose indices are in memory at once.
_BOOTSTRAP_BATCH_SIZE = 20


def compute_pearson(predicted: Answers, gold: Answers) -> float:
    """Compute the Pearson correlation.

    >>> round(compute_pearson(np.array([1, 2, 4]), np.array([1, 2, 3])), 3)
    0.982

    Args:
        predicted: One score per item.
        gold: The gold score of each item.

    Returns:
        The correlation, or NaN if either array is constant.
    """
    if np.ptp(predicted) == 0 or np.ptp(gold) == 0:
        return float("nan")
    return float(np.corrcoef(predicted, gold)[0, 1])


def compute_accuracy(predicted: Answers, gold: Answers) -> float:
    """Compute the classification accuracy.

    Args:
        predicted: One label per item.
        gold: The gold label of each item.

    Returns:
        The fraction of equal labels.
    """
    return float(np.mean(predicted == gold))


class DifferenceEstimate(NamedTuple):
    """The difference between two systems' scores.

    Attributes:
        value: The difference on all items.
        low: The lower bound of its 95% confidence interval.
        high: The upper bound.
    """

    value: float
    low: float
    high: float


def bootstrap_difference(
    metric: Metric, first: Answers, second: Answers, gold: Answers
) -> DifferenceEstimate:
    """Estimate the difference between two systems by a paired percentile bootstrap over items.

    The random seed is fixed, so the result is reproducible.

    Args:
        metric: A function of predictions and gold answers.
        first: The first system's predictions.
        second: The second system's predictions for the same items.
        gold: The gold answers.

    Returns:
        The first system's score minus the second's. The bounds are NaN if `metric` is NaN for any
        resample.
    """
    from scipy import stats  # slow to import

    def compute_difference(indices: Array) -> float:
        return metric(first[indices], gold[indices]) - metric(second[indices], gold[indices])

    def compute_differences(resamples: Array, axis: int) -> Array:
        # This loop is faster than the one that SciPy uses for `vectorized=False`.
        return np.array([compute_difference(indices) for indices in resamples])

    item_indices = np.arange(len(gold))
    difference = compute_difference(item_indices)
    if len(gold) < 2:  # SciPy needs two items; with one, every resample is the sample itself
        return DifferenceEstimate(difference, difference, difference)
    with warnings.catch_warnings(action="ignore", category=stats.DegenerateDataWarning):
        low, high = stats.bootstrap(
            (item_indices,),
            compute_differences,
            n_resamples=RESAMPLE_COUNT,
            batch=_BOOTSTRAP_BATCH_SIZE,
            vectorized=True,
            method="percentile",
            rng=np.random.default_rng(0),
        ).confidence_interval
    return DifferenceEstimate(difference, float(low), float(high))


def compute_p_value(metric: Callable[[Answers], float], first: Answers, second: Answers) -> float:
    """Test whether two systems differ, by seeded approximate randomization.

    Args:
        metric: A function of one system's rows.
        first: The first system's statistics, with one row per item.
        second: The second system's statistics. Each trial swaps the two rows of each item with
            probability 0.5.

    Returns:
        The two-sided p-value, which is at least 1 / (1 + `RESAMPLE_COUNT`).
    """

    def compute_absolute_difference(swap_mask: Array) -> float:
        first_score = metric(np.where(swap_mask, second, first))
        return abs(first_score - metric(np.where(swap_mask, first, second)))

    rng, observed = np.random.default_rng(0), compute_absolute_difference(np.array(False))
    swap_masks = (rng.random((len(first), 1)) < 0.5 for _ in range(RESAMPLE_COUNT))
    extreme_count = sum(
        compute_absolute_difference(mask) >= observed - 1e-12 for mask in swap_masks
    )
    return (1 + extreme_count) / (1 + RESAMPLE_COUNT)
