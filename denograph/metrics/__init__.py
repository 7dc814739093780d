"""Evaluation metrics for generated text and situations, and significance tests."""

from denograph.metrics.scoring import METRICS, Score, document_frequencies, score
from denograph.metrics.smatch_alignment import smatch

__all__ = ["METRICS", "Score", "document_frequencies", "score", "smatch"]
