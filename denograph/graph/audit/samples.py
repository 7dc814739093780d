"""Prepares two sets of images for comparison: disjoint, and with equal captions per image."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from denograph.errors import InputError
from denograph.graph.audit.shared_images import match_images
from denograph.graph.query.denotation import ImageSet
from denograph.graph.query.phrase_index import PhraseIndex, ResolvedPhrase
from denograph.graph.stores.batches import iterate_phrase_batches
from denograph.graph.stores.protocol import Store
from denograph.graph.stores.slices import SliceStore, count_images_per_phrase
from denograph.reducers.phrase import Phrase
from denograph.utils.arrays import Array, concatenate_ranges, make_mask, sort_unique

# Mean caption counts are treated as equal within this fraction, or this many standard errors.
_RELATIVE_TOLERANCE, _MAX_STANDARD_ERRORS = 0.1, 3


@dataclass(frozen=True)
class ImageSample:
    """One side of a comparison.

    Attributes:
        phrase_index: The index of a whole graph, never of a slice.
        image_numbers: The sample's images in that graph, sorted.
        name: The side's label in the result.
        defining_phrases: The phrases that selected the images.
        caption_limit: How many of each image's first captions are counted. None means all.
    """

    phrase_index: PhraseIndex
    image_numbers: Array
    name: str
    defining_phrases: list[Phrase]
    caption_limit: int | None = None

    @staticmethod
    def from_image_set(image_set: ImageSet) -> ImageSample:
        """Create a sample, mapping the images of a slice to its underlying graph."""
        phrase_index, image_numbers = image_set.phrase_index, np.sort(image_set.image_numbers)
        store = phrase_index.store
        while isinstance(store, SliceStore):
            image_numbers, store = store.image_numbers[image_numbers], store.parent
        if store is not phrase_index.store:
            phrase_index = PhraseIndex(store)
        return ImageSample(phrase_index, image_numbers, image_set.name, image_set.defining_phrases)

    @property
    def store(self) -> Store:
        return self.phrase_index.store

    @cached_property
    def _caption_mask(self) -> Array:
        """A Boolean mask of the counted captions, over all of the graph's captions."""
        starts, sizes = self.store.get_caption_spans(self.image_numbers)
        caption_numbers = concatenate_ranges(starts, sizes.clip(0, self.caption_limit))
        return make_mask(caption_numbers, self.store.manifest.captions)

    def find_image_numbers(self, resolved: ResolvedPhrase) -> Array:
        """Return the sample's images that have a counted caption which entails the phrase."""
        caption_numbers = self.phrase_index.get_caption_numbers(resolved)
        counted_numbers = caption_numbers[self._caption_mask[caption_numbers]]
        return sort_unique(self.store.get_caption_images(counted_numbers))

    def count_stored_phrases(self) -> Array:
        """Return, for each stored phrase, the number of the sample's images that it describes."""
        store = self.store
        if self.caption_limit is None:
            return count_images_per_phrase(store, self.image_numbers)
        image_by_caption = store.get_caption_images(np.arange(store.manifest.captions))
        counts = []
        for phrase_numbers in iterate_phrase_batches(store, store.manifest.phrases):
            postings = store.get_phrase_captions(phrase_numbers)
            counted_postings = postings.filter_values(self._caption_mask[postings.values])
            counts.append(counted_postings.map_values(image_by_caption).sizes)
        return np.concatenate(counts)


def have_same_graph(a: ImageSample, b: ImageSample) -> bool:
    """Test whether both samples are of graphs with equal content, and so equal row numbers."""
    return a.store.manifest.content_id == b.store.manifest.content_id


def _validate_samples(a: ImageSample, b: ImageSample) -> None:
    for sample in a, b:
        if not len(sample.image_numbers):
            raise InputError(f"{sample.name!r:.100} has no image, so there is nothing to compare")
    manifest_a, manifest_b = a.store.manifest, b.store.manifest
    if (
        manifest_a.reader != manifest_b.reader
        or manifest_a.settings.max_units != manifest_b.settings.max_units
    ):
        raise InputError(
            "the graphs would differ even on the same captions. Build both with this version of "
            "denograph, and with the same `parser`, `lexicon` and `max_units`"
        )


def _has_equal_means(caption_counts: list[Array], caption_limit: int | None) -> bool:
    """Test whether both sides count as many captions per image, within tolerance or chance."""
    clipped_counts = [counts.clip(0, caption_limit) for counts in caption_counts]
    mean_a, mean_b = (counts.mean() for counts in clipped_counts)
    standard_error = np.sqrt(sum(counts.var() / len(counts) for counts in clipped_counts))
    tolerance = max(
        _RELATIVE_TOLERANCE * min(mean_a, mean_b), _MAX_STANDARD_ERRORS * standard_error
    )
    return bool(abs(mean_a - mean_b) <= tolerance)


def _choose_caption_limit(a: ImageSample, b: ImageSample) -> int | None:
    """Return how many captions of each image to count, or None if the sides are balanced."""
    caption_counts = [side.store.get_caption_spans(side.image_numbers)[1] for side in (a, b)]
    medians = {int(np.median(counts)) for counts in caption_counts}
    if len(medians) == 1 and _has_equal_means(caption_counts, None):
        return None
    limits = range(min(medians), 1, -1)
    return next((limit for limit in limits if _has_equal_means(caption_counts, limit)), 1)


def _find_shared_images(a: ImageSample, b: ImageSample) -> tuple[Array, Array]:
    """Return the numbers of the images that are on both sides, in each side's own graph."""
    if have_same_graph(a, b):
        shared_numbers = np.intersect1d(a.image_numbers, b.image_numbers, assume_unique=True)
        return shared_numbers, shared_numbers
    sides = a.store, a.image_numbers, b.store, b.image_numbers
    pairs = match_images(*sides)
    if caption_limit := _choose_caption_limit(a, b):
        # Captions past the limit are not counted, so they do not distinguish two images. But if
        # that leaves neither side an image, these are two descriptions of one set of photos.
        counted_pairs = match_images(*sides, caption_limit) | pairs
        if len(counted_pairs) < max(len(a.image_numbers), len(b.image_numbers)):
            pairs = counted_pairs
    return np.array(list(pairs), np.int64), np.array(list(pairs.values()), np.int64)


def _make_disjoint(a: ImageSample, b: ImageSample) -> tuple[ImageSample, ImageSample, int]:
    """Exclude the shared images from both samples, and also return their number.

    If one sample is a subset of the other, it stays whole, and the number is 0.
    """
    shared_a, shared_b = _find_shared_images(a, b)
    only_a, only_b = (
        np.setdiff1d(a.image_numbers, shared_a),
        np.setdiff1d(b.image_numbers, shared_b),
    )
    if len(only_a) and len(only_b):
        return replace(a, image_numbers=only_a), replace(b, image_numbers=only_b), len(shared_a)
    if len(only_a):
        return replace(a, image_numbers=only_a, name=f"the rest of {a.name}"), b, 0
    if len(only_b):
        return a, replace(b, image_numbers=only_b, name=f"the rest of {b.name}"), 0
    raise InputError("both sides have the same images, so there is nothing to compare")


def prepare_samples(set_a: ImageSet, set_b: ImageSet) -> tuple[ImageSample, ImageSample, int]:
    """Return two disjoint samples, and the number of shared images that were excluded.

    Five captions entail more phrases than one does, so both samples get the same caption limit.
    """
    a, b = ImageSample.from_image_set(set_a), ImageSample.from_image_set(set_b)
    _validate_samples(a, b)
    a, b, excluded_count = _make_disjoint(a, b)
    limit = _choose_caption_limit(a, b)
    return replace(a, caption_limit=limit), replace(b, caption_limit=limit), excluded_count
