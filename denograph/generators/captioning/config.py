"""A trained captioner's configuration and vocabulary, stored as `captioner.json`."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct, field

from denograph.metrics.ngram import tokenize_text
from denograph.models.run_directory import read_model_config

CONFIG_FILE_NAME = "captioner.json"
FORMAT_VERSION = 1
MAX_WORDS = 40
END_ID = 0  # Also the first input of every caption.
UNKNOWN_ID = 1
PHOTO_KIND = 1  # The row kind of the whole photo; 0 is padding, and roles follow.
_DEFAULT_MIN_COUNT = 5
_MAX_VOCABULARY_SIZE = 12_000


class ShowAndTell(Struct, tag="show-and-tell"):
    """The Show and Tell architecture.

    Attributes:
        every_step: Whether the photo's embedding is also added to each word's.
    """

    every_step: bool


class Recap(Struct, tag="recap"):
    """The ReCAP architecture, which is conditioned on roles and a predicate.

    Attributes:
        predicates: The verbs that the model accepts as a predicate.
    """

    predicates: list[str]


class CaptionerConfig(Struct):
    """Everything that defines a trained captioner except its weights.

    Attributes:
        design: The architecture and its options.
        encoder: The name or directory of the image encoder.
        fingerprint: The encoder's fingerprint at training time.
        width: The dimension of the encoder's vectors.
        words: The vocabulary, indexed by word id.
        training_photo_hashes: The content hashes of the photos that it was trained on.
        format: The version of the file format.
    """

    design: ShowAndTell | Recap
    encoder: str
    fingerprint: str
    width: int
    words: list[str]
    training_photo_hashes: list[int] = field(default_factory=list, name="seen")
    format: int = FORMAT_VERSION


def split_caption(text: str) -> list[str]:
    """Tokenize a caption, keeping its commas, and truncate it to `MAX_WORDS` tokens.

    >>> split_caption("Two dogs, one wet, run.")
    ['two', 'dogs', ',', 'one', 'wet', ',', 'run']
    """
    segments = filter(None, map(tokenize_text, text.split(", ")))
    return [word for segment in segments for word in (",", *segment)][1 : MAX_WORDS + 1]


def select_frequent_words(words: Iterable[str]) -> list[str]:
    """Return the sorted words that occur 5 times, as in Show and Tell, or fewer in a small set."""
    counts = Counter(words)
    min_count = min(_DEFAULT_MIN_COUNT, 1 + counts.total() // 5000)
    most_frequent = counts.most_common(_MAX_VOCABULARY_SIZE)
    return sorted(word for word, count in most_frequent if count >= min_count)


def read_captioner_config(directory: Path) -> CaptionerConfig:
    """Read a trained captioner's configuration, without importing torch.

    Args:
        directory: The model directory.

    Returns:
        The content of its `captioner.json`.

    Raises:
        ModelError: The file is missing, corrupt, or of another format version.
    """
    return read_model_config(directory / CONFIG_FILE_NAME, CaptionerConfig, FORMAT_VERSION)
