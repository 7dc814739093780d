"""A recognizer's visual features: one vector for the whole photo, and detected regions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from xxhash import xxh3_64_hexdigest

from denograph.generators.situations.word_lists import REGION_NOUNS
from denograph.models.boxes import Box, enclose_boxes
from denograph.models.loading import DETECTOR_MODEL, require_torch

if TYPE_CHECKING:
    from denograph.models.embedders import ImageEncoder, Vectors

REGION_COUNT = 36
GROUP_REGION_COUNT = 3
_GROUP_LOGIT_MARGIN = 1.0


class ImageFeatures(NamedTuple):
    """One photo's visual features.

    Attributes:
        vector: The whole photo's embedding.
        regions: One row per region: a normalized box, followed by the detector's embedding. Rows
            are sorted by descending score, and the last few may be groups of other regions.
    """

    vector: Vectors
    regions: Vectors

    @property
    def boxes(self) -> Vectors:
        """The regions' normalized boxes, of shape (regions, 4)."""
        return self.regions[:, :4].astype(np.float32)

    def get_box(self, region_index: int) -> Box:
        """Return one region's normalized box."""
        return enclose_boxes(self.boxes[[region_index]])

    def compute_noun_logits(self, query_vectors: Vectors) -> Vectors:
        """Return the detector's logits, of shape (regions, nouns), for the nouns' query vectors."""
        return np.asarray(self.regions[:, 4:].astype(np.float32) @ query_vectors.T)


def find_group_members(logits: Vectors) -> Any:
    """Return a mask of the regions whose logit for one noun is close to the maximum."""
    return logits >= logits.max() - _GROUP_LOGIT_MARGIN


class RegionFeatureExtractor:
    """Computes `ImageFeatures` with an image encoder and an open-vocabulary detector.

    Args:
        encoder: Embeds whole photos.
        side: The side of the detector's square input in pixels, or None for its default.

    Attributes:
        encoder: The image encoder.
        detector: The object detector.
        fingerprint: Identifies the detector and its query nouns, but not the encoder.

    Raises:
        ModelError: The detector cannot be loaded.
    """

    def __init__(self, encoder: ImageEncoder, side: int | None = None) -> None:
        require_torch()
        from denograph.models.detector import DEFAULT_SIDE, Detector  # Imports torch.

        self.encoder = encoder
        self.detector = Detector(DETECTOR_MODEL, side or DEFAULT_SIDE)
        nouns_hash = xxh3_64_hexdigest(" ".join(REGION_NOUNS).encode())
        self.fingerprint = f"{self.detector.fingerprint}-{nouns_hash}"

    def detect_regions(self, pixels: Sequence[Any]) -> list[Vectors]:
        """Return `REGION_COUNT` region rows for each photo that the detector has preprocessed."""
        return self.detector.detect_regions(pixels, REGION_NOUNS, REGION_COUNT)

    def assemble_features(self, vector: Vectors, regions: Vectors) -> ImageFeatures:
        """Combine a photo's embedding with its regions, and replace the last regions by groups.

        A role has one box even if its noun is plural ("three dogs"), so a group encloses the
        regions that match the same noun.

        Args:
            vector: The whole photo's embedding.
            regions: One result of `detect_regions`, which is not modified.

        Returns:
            The features, with at most `GROUP_REGION_COUNT` groups.
        """
        regions = regions.astype(np.float16)  # The precision in which they are cached.
        query_vectors = self.detector.embed_queries(REGION_NOUNS)
        logits = ImageFeatures(vector, regions).compute_noun_logits(query_vectors)
        top_noun_indices = logits[: 3 * GROUP_REGION_COUNT].argmax(1).tolist()
        embedding_by_box: dict[Box, Any] = {}
        for noun_index in dict.fromkeys([0, *top_noun_indices]):
            members = regions[find_group_members(logits[:, noun_index])]
            if len(members) > 1 and len(embedding_by_box) < GROUP_REGION_COUNT:
                embedding_by_box.setdefault(enclose_boxes(members[:, :4]), members[:, 4:].mean(0))
        for offset, (box, embedding) in enumerate(embedding_by_box.items(), 1):
            regions[-offset] = np.concatenate([box, embedding])
        return ImageFeatures(vector, regions)

    def preprocess_photo(self, photo: Any) -> tuple[Any, Any]:
        """Return a PIL image's input for the encoder, and its input for the detector."""
        return self.encoder.preprocess_photo(photo), self.detector.preprocess_photo(photo)

    def extract_features(self, pixels: Sequence[tuple[Any, Any]]) -> list[ImageFeatures]:
        """Return the features for each result of `preprocess_photo`."""
        vectors = self.encoder.embed_photos([encoder_input for encoder_input, _ in pixels])
        regions = self.detect_regions([detector_input for _, detector_input in pixels])
        return list(map(self.assemble_features, vectors, regions, strict=True))
