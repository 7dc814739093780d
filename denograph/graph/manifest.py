"""A graph's metadata: its sizes, and the settings and sources that it was built from."""

from msgspec import Struct

from denograph.corpus.records import SourceFile
from denograph.reducers.lexicon import LexiconEntries

DEFAULT_MAX_UNITS = 5

# The phrase kinds that `related` ranks together. Phrases are numbered in the order of these groups.
KIND_GROUPS = (("S",), ("VP", "V"), ("NP",), ("PP",), ("MOD",))


class BuildSettings(Struct, frozen=True):
    """The arguments that a graph was built with.

    Attributes:
        max_units: The maximum number of units in a stored phrase.
        parser: The name or path of a spaCy pipeline, or None for the built-in parser.
        split: The data set split that was read, or None for all.
        prefix: Whether each image id is prefixed with the name of its source.
        image_column: The source column of image ids, or None if it was detected.
        caption_column: The source column of captions, or None if it was detected.
        min_images: The minimum image count of a stored phrase, or None if none was pruned.
        lexicon: The entries that the user added to the built-in lexicon.
    """

    max_units: int
    parser: str | None = None
    split: str | None = None
    prefix: bool = False
    image_column: str | None = None
    caption_column: str | None = None
    min_images: int | None = None
    lexicon: LexiconEntries = ()


class Manifest(Struct, frozen=True):
    """A graph's sizes and provenance.

    Attributes:
        content_id: A hash of the image ids, the captions, the reader and the phrase limits.
        order_id: A hash that also differs if the same captions are numbered differently.
        version: The version of denograph that built the graph.
        images: The number of images.
        captions: The number of captions.
        phrases: The number of stored phrases.
        edges: The number of reductions between stored phrases.
        kinds: The number of stored phrases of each kind.
        unread: The number of captions that could not be analysed, and match only literally.
        reader: The reader's fingerprint: its `version`, `parser` and `lexicon`.
        settings: The arguments of the build.
        sources: The caption files that were read.
        notes: The warnings that the build reported.
    """

    content_id: str
    order_id: str
    version: str
    images: int
    captions: int
    phrases: int
    edges: int
    kinds: dict[str, int]
    unread: int
    reader: dict[str, str]
    settings: BuildSettings
    sources: list[SourceFile]
    notes: list[str]

    @property
    def group_sizes(self) -> list[int]:
        """The number of stored phrases in each of `KIND_GROUPS`."""
        return [sum(self.kinds[kind] for kind in kinds) for kinds in KIND_GROUPS]
