"""Tests whether phrases have the same relative frequency in two samples of images.

`counts` has a row for each sample and a column for each phrase. `sample_sizes` has the number of
images in each sample. Each result has one value for each phrase.
"""

import numpy as np
from scipy.special import chdtrc, rel_entr
from scipy.stats import false_discovery_control

from denograph.utils.arrays import Array, Floats


def compute_log_odds_ratios(counts: Array, sample_sizes: Array) -> Floats:
    """Compute log odds ratios, with a prior of one image that has the phrase and one without.

    The prior is divided in proportion to the sample sizes, so that a count of 0 favours neither
    sample (Sweeting et al., 2004).
    """
    prior = (sample_sizes / sample_sizes.sum())[:, None]
    log_odds_a, log_odds_b = np.log((counts + prior) / (sample_sizes[:, None] - counts + prior))
    return np.asarray(log_odds_a - log_odds_b)


def compute_log_likelihood_ratios(counts: Array, sample_sizes: Array) -> Floats:
    """Compute Dunning's G² with Yates's correction. Unlike a z-score, it handles a count of 0."""
    expected = np.outer(sample_sizes / sample_sizes.sum(), counts.sum(0))
    corrected = counts + np.clip(expected - counts, -0.5, 0.5)
    totals = sample_sizes[:, None]
    terms = rel_entr(corrected, expected) + rel_entr(totals - corrected, totals - expected)
    return np.asarray(np.maximum(2 * terms.sum(0), 0))


def compute_q_values(scores: Floats) -> Floats:
    """Convert G² `scores` to q-values by the Benjamini-Yekutieli procedure.

    Its bound holds for dependent tests, such as those of phrases that contain one another.
    """
    p_values = chdtrc(1, scores)
    return np.asarray(false_discovery_control(p_values, method="by")).reshape(-1)
