import math

import numpy as np
import pytest
from scipy import stats

from denograph.metrics.significance import bootstrap_difference, compute_accuracy, compute_pearson


def test_pearson_matches_scipy_and_is_nan_for_a_constant():
    predicted, gold = np.random.default_rng(0).random((2, 50))
    assert compute_pearson(predicted, gold) == pytest.approx(
        stats.pearsonr(predicted, gold).statistic
    )
    assert math.isnan(compute_pearson(np.ones(50), gold))


def test_bootstrap_interval_matches_the_binomial_interval():
    gold = np.zeros(1000)
    difference = bootstrap_difference(compute_accuracy, gold, np.arange(1000) < 100, gold)
    margin = 1.96 * math.sqrt(0.1 * 0.9 / 1000)
    assert difference == pytest.approx((0.1, 0.1 - margin, 0.1 + margin), abs=0.003)


def test_bootstrap_resamples_both_systems_together():
    predicted, gold = np.random.default_rng(0).integers(2, size=(2, 200))
    assert bootstrap_difference(compute_accuracy, predicted, predicted, gold) == (0, 0, 0)


def test_bootstrap_is_reproducible():
    arrays = np.random.default_rng(0).random((3, 20))
    first, second = (bootstrap_difference(compute_pearson, *arrays) for _ in range(2))
    assert first == second


def test_bootstrap_of_a_single_item_has_an_interval_of_zero_width():
    assert bootstrap_difference(compute_accuracy, np.ones(1), np.zeros(1), np.ones(1)) == (1, 1, 1)


@pytest.mark.filterwarnings("error")
def test_bootstrap_interval_is_nan_if_the_metric_is_undefined_for_a_resample():
    gold = np.array([0.0, 1.0])
    value, low, high = bootstrap_difference(compute_pearson, gold, -gold, gold)
    assert value == pytest.approx(2) and math.isnan(low) and math.isnan(high)
