"""Bounds the phrases that one caption can nominate for storage.

A noun with 24 adjectives has 13,000 phrases of up to five units for each of its hypernyms, and a
second listing in another colour gives nearly all of them a second image. So each caption has a size
limit, which depends on its own reading alone. A phrase is stored only if one of its captions has a
limit of at least its size. It then lists every matching caption, whatever their limits.

The limit is a size, and no reduction makes a phrase larger, so every parent of a stored phrase is
stored too.
"""

import numpy as np
from numpy.typing import NDArray

from denograph.graph.builder.shards import Shard
from denograph.reducers import labels as lb
from denograph.utils.arrays import Array, pack_pairs

NO_SIZE_LIMIT = 255
# A caption over either of these limits nominates phrases of at most two units.
MAX_MODIFIERS = 4
MAX_PHRASES_PER_UNIT = 100
# A caption over this limit nominates single labels only.
MAX_PAIRS_PER_UNIT = 12
# Fixed, so that a larger `max_units` never stores fewer short phrases.
MAX_COUNTED_SIZE = 5


def _compute_repeatable_link_mask(shard: Shard) -> NDArray[np.bool_]:
    return np.isin(shard.symbols, list(lb.REPEATABLE_ROLES))[shard.link_roles]


def count_phrases(shard: Shard) -> NDArray[np.float64]:
    """Return an upper bound on each caption's phrases, with a row for each size from 0.

    A slot is a role of one unit, or one link of a repeatable role. A unit's phrases have the
    generating function `labels * x * product(1 + slot)`, where a slot's is the sum of its
    dependents'. The product over any number of slots is a sum of logarithmic derivatives, whose
    coefficients are integers, so the result does not depend on rounding.
    """
    unit_count, label_counts = len(shard.unit_captions), np.diff(shard.label_offsets)
    per_link_slots = len(shard.symbols) + np.arange(len(shard.link_roles))
    roles = np.where(_compute_repeatable_link_mask(shard), per_link_slots, shard.link_roles)
    slots, link_slots = np.unique(pack_pairs(shard.link_heads, roles), return_inverse=True)
    products = np.zeros((MAX_COUNTED_SIZE, unit_count))
    products[0] = 1
    unit_derivatives = np.zeros_like(products)
    slot_terms, slot_derivatives = np.zeros((2, MAX_COUNTED_SIZE, len(slots)))
    for degree in range(1, MAX_COUNTED_SIZE):
        subtrees = (label_counts * products[degree - 1])[shard.link_dependents]
        slot_terms[degree] = np.bincount(link_slots, subtrees, len(slots))
        lower_terms = slot_derivatives[1:degree] * slot_terms[degree - 1 : 0 : -1]
        slot_derivatives[degree] = degree * slot_terms[degree] - lower_terms.sum(axis=0)
        unit_derivatives[degree] = np.bincount(slots >> 32, slot_derivatives[degree], unit_count)
        terms = unit_derivatives[1 : degree + 1] * products[degree - 1 :: -1]
        products[degree] = terms.sum(axis=0) / degree
    caption_count = len(shard.caption_images)
    rows = [np.bincount(shard.unit_captions, label_counts * row, caption_count) for row in products]
    return np.stack([np.zeros(caption_count), *rows])


def compute_size_limits(shard: Shard) -> Array:
    """Return the maximum size of the phrases that each caption nominates, or `NO_SIZE_LIMIT`."""
    phrase_counts = count_phrases(shard)
    unit_counts = np.bincount(shard.unit_captions, minlength=len(shard.caption_images))
    modifier_counts = np.bincount(shard.link_heads[_compute_repeatable_link_mask(shard)])
    limits = np.full(len(unit_counts), NO_SIZE_LIMIT, np.uint8)
    limits[shard.unit_captions[np.flatnonzero(modifier_counts > MAX_MODIFIERS)]] = 2
    limits[phrase_counts.sum(axis=0) > MAX_PHRASES_PER_UNIT * unit_counts] = 2
    limits[phrase_counts[2] > MAX_PAIRS_PER_UNIT * unit_counts] = 1
    return limits
