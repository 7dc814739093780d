"""Finds the images that two graphs have in common.

An id alone does not identify an image: unrelated corpora both count from 1, and one photo with
two sets of captions is two observations to compare. So the id and the captions must both agree.
Captions that many images have, such as class labels, also agree by chance. They identify their
images only if most of the common ids that have them in either graph have them in both.
"""

from collections import defaultdict
from collections.abc import Set

import numpy as np
from xxhash import xxh3_128_digest

from denograph.graph.stores.protocol import Store
from denograph.reducers.text import normalize_text
from denograph.utils.arrays import Array, iterate_index_batches, make_mask

_UNSELECTED = -1


def _read_source_ids(store: Store) -> list[str]:
    """Return each image's id as its source file has it, without the part that `prefix` adds."""
    manifest = store.manifest
    image_ids = store.get_image_ids(np.arange(manifest.images))
    if not manifest.settings.prefix:
        return image_ids
    prefixes = tuple({f"{file.source}:" for file in manifest.sources})
    return [
        image_id.removeprefix(next(filter(image_id.startswith, prefixes), ""))
        for image_id in image_ids
    ]


def _hash_captions(captions: list[str]) -> bytes:
    """Hash `captions`, ignoring their order, letter case and whitespace."""
    normalized = {normalize_text(caption).replace(" ", "") for caption in captions}
    return xxh3_128_digest("\n".join(sorted(normalized)).encode())


def _group_by_captions(
    store: Store,
    selected_images: Array,
    source_ids: list[str],
    common_ids: Set[str],
    caption_limit: int | None,
) -> dict[bytes, dict[str, int]]:
    """Map a hash of captions, then a source id, to the image's number or `_UNSELECTED`."""
    is_selected = make_mask(selected_images, len(source_ids))
    candidates = np.flatnonzero([source_id in common_ids for source_id in source_ids])
    groups: dict[bytes, dict[str, int]] = defaultdict(dict)
    for indices in iterate_index_batches(len(candidates)):
        image_numbers = candidates[indices]
        images = store.get_images(image_numbers)
        for number, image in zip(image_numbers.tolist(), images, strict=True):
            group = groups[_hash_captions(image.captions[:caption_limit])]
            if is_selected[number] or source_ids[number] not in group:
                group[source_ids[number]] = number if is_selected[number] else _UNSELECTED
    return groups


def match_images(
    store_a: Store,
    images_a: Array,
    store_b: Store,
    images_b: Array,
    caption_limit: int | None = None,
) -> dict[int, int]:
    """Pair the images of two graphs that have the same id and the same captions.

    Args:
        store_a: The first graph, not a slice.
        images_a: The numbers of the images of `store_a` to pair.
        store_b: The second graph, not a slice.
        images_b: The numbers of the images of `store_b` to pair.
        caption_limit: How many of each image's first captions must agree. None means all.

    Returns:
        Each shared image's number in `store_b`, by its number in `store_a`.
    """
    ids_a, ids_b = _read_source_ids(store_a), _read_source_ids(store_b)
    if not (common_ids := set(ids_a).intersection(ids_b)):
        return {}
    groups_a = _group_by_captions(store_a, images_a, ids_a, common_ids, caption_limit)
    groups_b = _group_by_captions(store_b, images_b, ids_b, common_ids, caption_limit)
    pairs: list[tuple[int, int]] = []
    for digest in groups_a.keys() & groups_b.keys():
        group_a, group_b = groups_a[digest], groups_b[digest]
        agreeing_ids = group_a.keys() & group_b.keys()
        if 2 * len(agreeing_ids) > len(group_a.keys() | group_b.keys()):
            pairs += [(group_a[source_id], group_b[source_id]) for source_id in agreeing_ids]
    return dict(pair for pair in pairs if _UNSELECTED not in pair)
