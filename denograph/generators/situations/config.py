"""A trained recognizer's configuration and vocabulary, stored as `recognizer.json`."""

from pathlib import Path
from typing import Any

from msgspec import Struct, field

from denograph.generators.situations.space import SituationSpace
from denograph.models.run_directory import read_model_config

CONFIG_FILE_NAME = "recognizer.json"
FORMAT_VERSION = 1
EMPTY_NOUN = ""


class RecognizerConfig(Struct):
    """Everything that defines a trained recognizer except its weights.

    Attributes:
        is_recurrent: Whether it fills one role at a time, rather than all at once.
        grounds: Whether it predicts boxes, which requires a training set that has them.
        language_model: The transformer's Hugging Face configuration.
        encoder: The name or directory of the image encoder.
        side: The side of the detector's square input, in pixels.
        fingerprint: The joint fingerprint of the encoder and the detector at training time.
        widths: The dimensions of a photo's vector and of a region's row.
        space: The verbs with their roles, and the nouns' glosses.
        nouns: The noun vocabulary. The first is `EMPTY_NOUN`.
        training_photo_hashes: The content hashes of the photos that it was trained on.
        format: The version of the file format.
    """

    is_recurrent: bool
    grounds: bool
    language_model: dict[str, Any]
    encoder: str
    side: int
    fingerprint: str
    widths: tuple[int, int]
    space: SituationSpace
    nouns: list[str]
    training_photo_hashes: list[int] = field(name="seen")
    format: int = FORMAT_VERSION

    @property
    def roles(self) -> list[str]:
        """The distinct roles of all verbs, sorted."""
        return sorted({role for entry in self.space.verbs.values() for role in entry.order})

    @property
    def slots(self) -> list[tuple[str, str]]:
        """Every pair of a verb and one of its roles."""
        return [(verb, role) for verb, entry in self.space.verbs.items() for role in entry.order]


def read_recognizer_config(directory: Path) -> RecognizerConfig:
    """Read a trained recognizer's configuration, without importing torch.

    Args:
        directory: The model directory.

    Returns:
        The content of its `recognizer.json`.

    Raises:
        ModelError: The file is missing, corrupt, or of another format version.
    """
    return read_model_config(directory / CONFIG_FILE_NAME, RecognizerConfig, FORMAT_VERSION)
