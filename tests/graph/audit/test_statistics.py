import numpy as np
import pytest
from scipy.stats import chi2_contingency

from denograph.graph.audit.statistics import compute_log_likelihood_ratios, compute_log_odds_ratios


@pytest.mark.parametrize(("count_a", "count_b"), [(30, 0), (3, 40), (50, 151), (100, 300), (1, 0)])
def test_the_statistic_equals_scipys_and_the_odds_have_the_right_sign(count_a, count_b):
    counts, sample_sizes = np.array([[count_a], [count_b]]), np.array([100, 301])
    contingency_table = [[count_a, 100 - count_a], [count_b, 301 - count_b]]
    expected = chi2_contingency(contingency_table, lambda_="log-likelihood").statistic
    (score,) = compute_log_likelihood_ratios(counts, sample_sizes)
    assert score == pytest.approx(expected, abs=1e-9)
    assert (compute_log_odds_ratios(counts, sample_sizes)[0] > 0) == (count_a / 100 > count_b / 301)
