"""The interface of every store. `denograph.graph.views` explains how its rows are numbered."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from denograph.graph.views import CorpusView, PostingsView
from denograph.utils.arrays import Array, RaggedArray


class PhraseRow(NamedTuple):
    """The scalar columns of one phrase.

    Attributes:
        key: The canonical key.
        text: The display text.
        kind: One of `KINDS`, or empty for a single label that is not a stored phrase.
        image_count: The size of the denotation.
    """

    key: str
    text: str
    kind: str
    image_count: int


class Store(CorpusView, PostingsView, Protocol):
    """Read access to one version of a graph.

    Attributes:
        address: The directory or the Neo4j address that opens the graph, without credentials.
        name: The graph's name in a database that holds several, or None for a directory.
    """

    address: str
    name: str | None

    def find_phrases_by_text(self, texts: Sequence[str]) -> Array:
        """Return the number of the most frequent stored phrase with each text, or -1."""

    def find_homographs(self, text: str) -> Array:
        """Return the numbers of all stored phrases with `text`, by descending image count."""

    def get_phrase_rows(self, phrase_numbers: Array) -> list[PhraseRow]:
        """Return the key, text, kind and image count of each phrase."""

    def get_phrase_search_table(self) -> Any:
        """Get the texts and kinds of all stored phrases, for text search.

        Returns:
            An Arrow record batch in phrase number order, with the columns `text` and `kind`. A kind
            is an index into `KINDS`.
        """

    def get_phrase_ids(self, phrase_numbers: Array) -> Array:
        """Return the uint64 hash of each phrase's key."""

    def get_children(self, phrase_numbers: Array) -> tuple[RaggedArray, Array]:
        """Look up the stored phrases that reduce to each phrase in one step.

        Args:
            phrase_numbers: The parents.

        Returns:
            One row of child phrase numbers for each parent, and a flat array with each child's
            rule as an index into `RULES`.
        """

    def get_hypernyms(self, noun: str) -> list[str] | None:
        """Return the direct hypernyms of `noun` at build time, or None if no caption has it."""

    def list_nouns(self) -> list[str]:
        """Return the nouns that the graph's captions state or imply."""

    def get_size_limits(self, caption_numbers: Array) -> Array | None:
        """Look up the maximum unit count of the phrases that each caption nominates for storage.

        Args:
            caption_numbers: Row numbers below `manifest.captions`.

        Returns:
            One limit for each caption, or None if the graph records no limits.
        """

    def verify_integrity(self, copy_checksum: str | None = None) -> None:
        """Check the stored data against the checksums that were written with it.

        Args:
            copy_checksum: The checksum of a complete copy that was just made. It saves reading the
                data a second time.

        Raises:
            StoreError: The data has changed since it was written.
        """

    def require_current(self, since: float | None = None) -> None:
        """Check that the version that this store reads is not being removed.

        Args:
            since: A `time.monotonic` value. A check that any lookup began after it suffices.

        Raises:
            GraphReplacedError: The version was replaced or dropped, so reads may be incomplete.
        """

    def reopen(self) -> Store:
        """Return a store for the version that is now current at `address`."""

    def close(self) -> None:
        """Release the store's memory maps or its connection."""
