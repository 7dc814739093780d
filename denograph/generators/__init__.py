"""Generators grounded in a graph: concept-to-text, captioning and situation recognition."""

from denograph.generators.captioning.captioner import Captioner
from denograph.generators.captioning.results import Caption
from denograph.generators.concepts.generator import ConceptGenerator, Generation
from denograph.generators.situations.recognizer import SituationRecognizer
from denograph.generators.situations.results import Situation

__all__ = [
    "Caption",
    "Captioner",
    "ConceptGenerator",
    "Generation",
    "Situation",
    "SituationRecognizer",
]
