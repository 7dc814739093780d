"""The `Store` lookups that need only integer columns, which the backends share."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from msgspec import json

from denograph.corpus.records import Image
from denograph.graph.manifest import Manifest
from denograph.utils.arrays import Array, RaggedArray, concatenate_ranges


class ColumnStore(ABC):
    """A base class that implements part of `Store` on top of `get_column`."""

    manifest: Manifest
    address: str
    name: str | None = None

    @abstractmethod
    def get_column(self, table: str, name: str) -> Any:
        """Get an integer column.

        Args:
            table: `images`, `captions` or `phrases`.
            name: The column's name.

        Returns:
            An object that is indexed as a NumPy array is, or a `RaggedArray` of two of those.

        Raises:
            KeyError: The graph has no such column.
        """

    @abstractmethod
    def get_caption_texts(self, caption_numbers: Array) -> list[str]: ...

    @abstractmethod
    def get_image_rows(self, image_numbers: Array) -> list[tuple[str, str | None, str]]: ...

    @property
    def indexed_count(self) -> int:
        return len(self.get_column("phrases", "count"))

    def get_phrase_ids(self, phrase_numbers: Array) -> Array:
        return np.asarray(self.get_column("phrases", "id")[phrase_numbers])

    def get_image_counts(self, phrase_numbers: Array) -> Array:
        return np.asarray(self.get_column("phrases", "count")[phrase_numbers])

    def _take_ragged_rows(self, table: str, name: str, row_numbers: Array) -> RaggedArray:
        column: RaggedArray = self.get_column(table, name)
        return column.take(row_numbers)

    def get_phrase_images(self, phrase_numbers: Array) -> RaggedArray:
        return self._take_ragged_rows("phrases", "images", phrase_numbers)

    def get_phrase_captions(self, phrase_numbers: Array) -> RaggedArray:
        return self._take_ragged_rows("phrases", "captions", phrase_numbers)

    def get_image_phrases(self, image_numbers: Array, group: int) -> RaggedArray:
        return self._take_ragged_rows("images", f"phrases_{group}", image_numbers)

    def get_children(self, phrase_numbers: Array) -> tuple[RaggedArray, Array]:
        rules = self._take_ragged_rows("phrases", "rules", phrase_numbers).values
        return self._take_ragged_rows("phrases", "children", phrase_numbers), rules

    def get_caption_spans(self, image_numbers: Array) -> tuple[Array, Array]:
        first_captions = self.get_column("images", "first_caption")
        caption_counts = self.get_column("images", "captions")
        return first_captions[image_numbers], caption_counts[image_numbers]

    def get_images(self, image_numbers: Array) -> list[Image]:
        first_captions, caption_counts = self.get_caption_spans(image_numbers)
        texts = iter(self.get_caption_texts(concatenate_ranges(first_captions, caption_counts)))
        rows = zip(self.get_image_rows(image_numbers), caption_counts.tolist(), strict=True)
        return [
            Image(
                image_id,
                file_name or None,
                json.decode(attributes),
                [next(texts) for _ in range(caption_count)],
            )
            for (image_id, file_name, attributes), caption_count in rows
        ]

    def get_caption_images(self, caption_numbers: Array) -> Array:
        return np.asarray(self.get_column("captions", "image")[caption_numbers])

    def get_size_limits(self, caption_numbers: Array) -> Array | None:
        try:
            return np.asarray(self.get_column("captions", "size_limit")[caption_numbers])
        except KeyError:
            return None

    def get_caption_labels(self, caption_numbers: Array) -> RaggedArray:
        return self._take_ragged_rows("captions", "words", caption_numbers)
