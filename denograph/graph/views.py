"""Read-only views of a graph's tables, which `PhraseIndex` offers to the packages above `graph`.

Images, captions and phrases have row numbers from 0. Images are sorted by id, and captions by image
number. Phrases are sorted by their group in `KIND_GROUPS`, and then by descending image count.
After the stored phrases come the single labels that are not phrases, which only matching needs.

A batch lookup takes an integer array of row numbers, and returns one result for each, in order.
"""

from collections.abc import Sequence
from typing import Protocol

from denograph.corpus.records import Image
from denograph.graph.manifest import Manifest
from denograph.reducers.reading import Reading
from denograph.utils.arrays import Array, RaggedArray


class CorpusView(Protocol):
    """Batch lookups of images and captions.

    Attributes:
        manifest: The graph's metadata, whose `images` and `captions` bound the row numbers.
    """

    manifest: Manifest

    def find_image_number(self, image_id: str) -> int:
        """Return the number of the image with `image_id`, or -1 if there is none."""

    def get_image_ids(self, image_numbers: Array) -> list[str]:
        """Return the id of each image."""

    def get_image_rows(self, image_numbers: Array) -> list[tuple[str, str | None, str]]:
        """Look up images without their captions.

        Args:
            image_numbers: Row numbers below `manifest.images`.

        Returns:
            Each image's id, file name (empty or None if it has none), and attributes as JSON.
        """

    def get_images(self, image_numbers: Array) -> list[Image]:
        """Return the record of each image, with its attributes and caption texts."""

    def get_caption_spans(self, image_numbers: Array) -> tuple[Array, Array]:
        """Look up the range of caption numbers of each image.

        Args:
            image_numbers: Row numbers below `manifest.images`.

        Returns:
            The number of each image's first caption, and each image's caption count.
        """

    def get_caption_texts(self, caption_numbers: Array) -> list[str]:
        """Return the text of each caption."""

    def get_caption_images(self, caption_numbers: Array) -> Array:
        """Return the image number of each caption."""

    def get_readings(self, caption_numbers: Array) -> list[Reading]:
        """Decode the stored readings of captions, without parsing them again.

        Args:
            caption_numbers: Row numbers below `manifest.captions`.

        Returns:
            The reading of each caption.

        Raises:
            StoreError: A stored reading is corrupt.
        """


class PostingsView(Protocol):
    """Batch lookups of stored phrases, and of the images and captions that they occur in.

    Attributes:
        manifest: The graph's metadata. Phrase numbers below its `phrases` are stored phrases.
    """

    manifest: Manifest

    @property
    def indexed_count(self) -> int:
        """The number of stored phrases and other single labels, which bounds phrase numbers."""

    def find_phrases_by_id(self, ids: Sequence[int]) -> Array:
        """Find phrases by the hashes of their keys.

        Args:
            ids: Unsigned 64-bit phrase ids.

        Returns:
            The phrase number for each id, or -1. Every single label in the corpus has a number.
        """

    def get_phrase_keys(self, phrase_numbers: Array) -> list[str]:
        """Return the canonical key of each phrase."""

    def get_image_counts(self, phrase_numbers: Array) -> Array:
        """Return the size of each phrase's denotation."""

    def get_phrase_images(self, phrase_numbers: Array) -> RaggedArray:
        """Return the ascending image numbers of each phrase's denotation."""

    def get_phrase_captions(self, phrase_numbers: Array) -> RaggedArray:
        """Return the ascending numbers of the captions that support each phrase."""

    def get_image_phrases(self, image_numbers: Array, group: int) -> RaggedArray:
        """Look up the stored phrases that describe each image.

        Args:
            image_numbers: Row numbers below `manifest.images`.
            group: The index in `KIND_GROUPS` of the phrase kinds to return.

        Returns:
            One row of ascending phrase numbers for each image.
        """

    def get_caption_labels(self, caption_numbers: Array) -> RaggedArray:
        """Return the phrase numbers of the labels that each caption states, without hypernyms."""
