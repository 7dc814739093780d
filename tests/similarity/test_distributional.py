import math

import numpy as np
import pytest

from denograph.similarity.distributional import DISTRIBUTIONAL_MEASURES


@pytest.mark.parametrize(
    ("measure", "expected"),
    [
        ("cosine", 2 / math.sqrt(5 * 26)),
        ("lin", (2 + 1) / (3 + 8)),
        ("weeds", 2 / 3),
        ("clarke", 1 / 3),
        ("balanced", math.sqrt(3 / 11 * 2 / 3)),
    ],
)
def test_measures_match_manual_calculation(measure, expected):
    u, v = np.array([[[1, 2, 0, 0]], [[0, 1, 3, 4]]], np.float32)
    assert DISTRIBUTIONAL_MEASURES[measure](u, v)[0] == pytest.approx(expected)
