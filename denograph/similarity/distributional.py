"""The distributional measures that Young et al. (2014) use as baselines for denotational ones.

Each takes two arrays of non-negative vectors, and scores them row by row from 0 to 1. The
directional measures quantify how far the contexts of `u` are included in those of `v`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
VectorMeasure = Callable[[Vectors, Vectors], Vectors]


def _compute_dot_product(u: Vectors, v: Vectors | NDArray[np.bool_]) -> Vectors:
    return np.asarray(np.einsum("...i,...i->...", u, v))


def _compute_fraction(numerator: Vectors, denominator: Vectors) -> Vectors:
    """Divide, with 0 / 0 = 0, and cap the result at 1 against rounding errors."""
    return np.asarray(np.minimum(numerator / np.maximum(denominator, np.float32(1e-30)), 1))


def compute_cosine(u: Vectors, v: Vectors) -> Vectors:
    norm_product = np.sqrt(_compute_dot_product(u, u)) * np.sqrt(_compute_dot_product(v, v))
    return _compute_fraction(_compute_dot_product(u, v), norm_product)


def compute_lin_similarity(u: Vectors, v: Vectors) -> Vectors:
    """Lin (1998): the fraction of both vectors' weight that is on shared contexts."""
    shared_weight = _compute_dot_product(u, v > 0) + _compute_dot_product(v, u > 0)
    return _compute_fraction(shared_weight, u.sum(-1) + v.sum(-1))


def compute_weeds_precision(u: Vectors, v: Vectors) -> Vectors:
    """Weeds and Weir (2003): the fraction of `u`'s weight that is on contexts of `v`."""
    return _compute_fraction(_compute_dot_product(u, v > 0), u.sum(-1))


def compute_clarke_inclusion(u: Vectors, v: Vectors) -> Vectors:
    """Clarke (2009): the sum of the elementwise minimum, as a fraction of `u`'s weight."""
    return _compute_fraction(np.minimum(u, v).sum(-1), u.sum(-1))


def compute_balanced_precision(u: Vectors, v: Vectors) -> Vectors:
    """Szpektor and Dagan (2008): the geometric mean of Lin similarity and Weeds precision."""
    return np.asarray(np.sqrt(compute_lin_similarity(u, v) * compute_weeds_precision(u, v)))


DISTRIBUTIONAL_MEASURES: dict[str, VectorMeasure] = {
    "cosine": compute_cosine,
    "lin": compute_lin_similarity,
    "weeds": compute_weeds_precision,
    "clarke": compute_clarke_inclusion,
    "balanced": compute_balanced_precision,
}
# Mitchell and Lapata (2010): phrase vectors are composed of word vectors, and compared by cosine.
COMPOSITION_OPERATORS = {"sum": np.add, "product": np.multiply}
