"""Sets of images: the base class `ImageSet`, and the `Denotation` of a phrase."""

from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import cast

import numpy as np

from denograph.corpus.image_ids import format_image_id
from denograph.errors import InputError
from denograph.graph.arguments import make_page_slice
from denograph.graph.query.phrase_index import PhraseIndex, Query, ResolvedPhrase
from denograph.graph.query.results import Evidence
from denograph.reducers.matching import Matcher, get_unit_spans
from denograph.reducers.phrase import Phrase
from denograph.utils.arrays import Array, find_sorted_indices
from denograph.utils.notebook import ResultList, render_html_table


class ImageSet(Set[str]):
    """An immutable set of the ids of a graph's images, which iterates in sorted order.

    The operators `&`, `|` and `-` take any iterable of ids, and return a `frozenset`.

    Attributes:
        name: The set's label in comparisons and slices.
        defining_phrases: The phrases that selected the images, which a comparison omits.
        phrase_index: The index of the graph that has the images.
        image_numbers: The images' row numbers in that graph.
    """

    def __init__(
        self,
        phrase_index: PhraseIndex,
        image_numbers: Array,
        name: str,
        defining_phrases: list[Phrase],
    ) -> None:
        self.phrase_index = phrase_index
        self.image_numbers = image_numbers
        self.name = name
        self.defining_phrases = defining_phrases

    @classmethod
    def _from_iterable(cls, image_ids: Iterable[str]) -> frozenset[str]:  # type: ignore[override]
        return frozenset(image_ids)

    @cached_property
    def _image_ids(self) -> dict[str, None]:
        return dict.fromkeys(self.phrase_index.store.get_image_ids(self.image_numbers))

    def __len__(self) -> int:
        return len(self.image_numbers)

    def __iter__(self) -> Iterator[str]:
        return iter(self._image_ids)

    def __contains__(self, image_id: object) -> bool:
        try:
            return format_image_id(image_id) in self._image_ids
        except InputError:
            return False

    def __sub__(self, other: Iterable[object]) -> frozenset[str]:
        return frozenset(self._image_ids.keys() - (self & other))

    def __and__(self, other: Iterable[object]) -> frozenset[str]:
        return frozenset(format_image_id(image_id) for image_id in other if image_id in self)

    __rand__ = __and__

    def __or__(self, other: Iterable[object]) -> frozenset[str]:
        return frozenset(self._image_ids).union(map(format_image_id, other))

    __ror__ = __or__

    def __rsub__(self, other: Iterable[object]) -> frozenset[str]:
        return frozenset(map(format_image_id, other)).difference(self._image_ids)


class Denotation(ImageSet):
    """The set of the ids of the images that a phrase describes, from `Graph.denotation`.

    Attributes:
        phrase: The phrase that the query resolved to.
    """

    def __init__(
        self,
        phrase_index: PhraseIndex,
        resolved: ResolvedPhrase,
        image_numbers: Array | None = None,
    ) -> None:
        """Look up the phrase's images, unless `image_numbers` gives a subset of them."""
        self.phrase, self._resolved = resolved.phrase, resolved
        if image_numbers is None:
            image_numbers = phrase_index.get_image_numbers(resolved)
        super().__init__(phrase_index, image_numbers, self.phrase.text, [self.phrase])

    def __repr__(self) -> str:
        return f"<Denotation of {self.phrase.text!r}: {len(self):,} images>"

    def _repr_html_(self) -> str:
        title = f"images of {self.phrase.text}"
        return render_html_table(self.evidence(limit=10), len(self), title)

    def _select_images(self, selector: Array) -> Denotation:
        """Return the denotation of the images that an index array or a mask selects."""
        return Denotation(self.phrase_index, self._resolved, self.image_numbers[selector])

    def split(self, by: Query) -> tuple[Denotation, Denotation]:
        """Partition the images by whether another phrase also describes them.

        Args:
            by: The other phrase, as a text, a phrase key or a `Phrase`.

        Returns:
            The images that `by` describes, and the rest. The `evidence` of both is for this
            denotation's phrase.
        """
        other_images = self.phrase_index.get_image_numbers(self.phrase_index.resolve_query(by))
        is_shared = find_sorted_indices(other_images, self.image_numbers) >= 0
        return self._select_images(is_shared), self._select_images(~is_shared)

    def prioritize_images(self, is_prioritized: Array) -> Denotation:
        """Reorder the images, for pagination.

        Args:
            is_prioritized: A Boolean mask over all of the graph's image numbers.

        Returns:
            The same images, with the prioritized ones first and the order otherwise unchanged.
        """
        return self._select_images(np.argsort(~is_prioritized[self.image_numbers], kind="stable"))

    def evidence(
        self,
        *,
        images: Iterable[str | int] | str | int | None = None,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[Evidence]:
        """List, for each image, the first caption that entails the phrase.

        Args:
            images: Restrict the result to this image id, or to these. Ids that are not in the
                denotation are ignored.
            offset: The number of images to skip.
            limit: The maximum number of images. None means all.

        Returns:
            Each image's caption, with the character spans that match the phrase.

        Raises:
            InputError: `offset` or `limit` is negative.
        """
        store, image_numbers = self.phrase_index.store, self.image_numbers
        if images is not None:
            is_single = isinstance(images, str | bytes) or not isinstance(images, Iterable)
            image_ids = map(format_image_id, [images] if is_single else cast(Iterable[str], images))
            requested_numbers = list(map(store.find_image_number, image_ids))
            image_numbers = image_numbers[np.isin(image_numbers, requested_numbers)]
        image_numbers = image_numbers[make_page_slice(offset, limit)]
        caption_numbers = self.phrase_index.get_caption_numbers(self._resolved)
        caption_starts, _ = store.get_caption_spans(image_numbers)
        first_matches = caption_numbers[caption_numbers.searchsorted(caption_starts)]
        matcher = Matcher(self.phrase)
        rows = zip(
            store.get_image_ids(image_numbers), store.get_readings(first_matches), strict=True
        )
        return ResultList(
            Evidence(image_id, reading.text, get_unit_spans(reading, matcher(reading) or []))
            for image_id, reading in rows
        )
