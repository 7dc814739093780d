"""Entailment, semantic textual similarity, and similarity measures between phrases."""

from typing import TYPE_CHECKING, Any

from denograph.similarity.entailment import Description, Entailment, Inference
from denograph.similarity.evidence import Evidence
from denograph.similarity.ranking import MEASURES, related, score
from denograph.similarity.sts import Similarity, TextSimilarity

if TYPE_CHECKING:
    from denograph.similarity.transformer import PairFeatures

__all__ = [
    "MEASURES",
    "Description",
    "Entailment",
    "Evidence",
    "Inference",
    "PairFeatures",
    "Similarity",
    "TextSimilarity",
    "related",
    "score",
]


def __getattr__(name: str) -> Any:
    """Import `PairFeatures` lazily, because scikit-learn takes a second to import."""
    if name != "PairFeatures":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from denograph.similarity.transformer import PairFeatures

    return PairFeatures
