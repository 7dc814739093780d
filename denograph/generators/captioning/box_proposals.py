"""Candidate boxes for roles: an object detector's matches for the graph's most frequent nouns."""

from typing import NamedTuple

from scipy.special import expit

from denograph.graph.graph import Graph
from denograph.models.boxes import Box, enclose_boxes, scale_box
from denograph.models.loading import DETECTOR_MODEL, require_torch
from denograph.retrieval.photos import Photo, read_photo

_MAX_SCANNED_PHRASES = 1000
_MAX_NOUNS = 150
_MAX_BOXES = 10
_MIN_SCORE = 0.05


class BoxProposal(NamedTuple):
    """A detected object.

    Attributes:
        noun: The graph noun that best matches the box.
        box: Left, top, right and bottom, in the photo's pixels.
        score: The detector's probability for `noun`.
    """

    noun: str
    box: Box
    score: float


class BoxProposer:
    """Detects a graph's most frequent nouns in photos.

    Args:
        graph: Supplies the nouns to detect.

    Raises:
        ModelError: The detector cannot be loaded.
    """

    def __init__(self, graph: Graph) -> None:
        require_torch()
        from denograph.models.detector import Detector  # Imports torch.

        noun_phrases = graph.phrases_with(kind="NP")[:_MAX_SCANNED_PHRASES]
        nouns = [phrase.text for phrase in noun_phrases if len(phrase.labels) == 1]
        self._nouns = nouns[:_MAX_NOUNS] or ["thing"]
        self._detector = Detector(DETECTOR_MODEL)

    def propose_boxes(self, photo: Photo) -> list[BoxProposal]:
        """Detect objects in a photo.

        Args:
            photo: A path or a PIL image.

        Returns:
            At most 10 proposals, each with a score of at least 0.05.

        Raises:
            InputError: The photo cannot be read.
        """
        image, detector = read_photo(photo), self._detector
        pixels = detector.preprocess_photo(image)
        (regions,) = detector.detect_regions([pixels], self._nouns, _MAX_BOXES)
        probabilities = expit(regions[:, 4:] @ detector.embed_queries(self._nouns).T)
        return [
            BoxProposal(
                self._nouns[noun_probabilities.argmax()],
                scale_box(enclose_boxes([box]), *image.size),
                float(score),
            )
            for box, noun_probabilities in zip(regions[:, :4], probabilities, strict=True)
            if (score := noun_probabilities.max()) >= _MIN_SCORE
        ]
