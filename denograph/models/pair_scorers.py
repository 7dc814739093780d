"""Pretrained models that score a pair of texts: sentence encoders, and NLI cross-encoders.

`denograph.similarity` imports this module without the `models` extra, so torch and the modules
that need it are imported only when a model is loaded.
"""

import os
from collections.abc import Sequence
from itertools import combinations
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from denograph.errors import ModelError
from denograph.models.loading import translate_load_errors

NLI_LABELS = ("entailment", "neutral", "contradiction")
TextPairs = Sequence[tuple[str, str]]
_UNRELATED_CAPTIONS = (
    "A man is slicing an onion.",
    "Two dogs run through the snow.",
    "A red train waits at a station.",
    "A girl plays the violin.",
    "Boats are moored in a harbour at sunset.",
    "An old woman sells flowers at a market.",
    "A laptop sits on a cluttered desk.",
    "The players celebrate a goal.",
)


@runtime_checkable
class PairScorer(Protocol):
    """A model that scores pairs of texts.

    Attributes:
        name: The model's hub name or directory.
        kind: "cosine" for a sentence encoder, or "nli" for a cross-encoder.
    """

    name: str
    kind: str

    def score_pairs(self, pairs: TextPairs) -> NDArray[np.float32]:
        """Score pairs of texts.

        Args:
            pairs: Pairs of a premise and a hypothesis.

        Returns:
            A row for each pair: one score for "cosine", or the logits of `NLI_LABELS` for "nli".
        """


class SentenceEncoder:
    """Scores by cosine, rescaled so that unrelated captions get 0 where some models give 0.7."""

    kind = "cosine"

    def __init__(self, name: str, model: Any) -> None:
        self.name, self._model, self._baseline_cosine = name, model, 0.0
        unrelated_pairs = list(combinations(_UNRELATED_CAPTIONS, 2))
        self._baseline_cosine = float(self.score_pairs(unrelated_pairs).mean())

    def score_pairs(self, pairs: TextPairs) -> NDArray[np.float32]:
        texts = sorted({text for pair in pairs for text in pair})
        vectors = self._model.encode(texts, normalize_embeddings=True, show_progress_bar=False)
        row_by_text = {text: row for row, text in enumerate(texts)}
        first, second = (vectors[[row_by_text[pair[side]] for pair in pairs]] for side in range(2))
        cosines = (first * second).sum(axis=1, keepdims=True)
        return np.asarray((cosines - self._baseline_cosine) / (1 - self._baseline_cosine))


class NliModel:
    """Scores by an NLI cross-encoder. `label_columns` has its output column for each NLI label."""

    kind = "nli"

    def __init__(self, name: str, model: Any, label_columns: list[int]) -> None:
        self.name, self._model, self._label_columns = name, model, label_columns

    def score_pairs(self, pairs: TextPairs) -> NDArray[np.float32]:
        logits = self._model.predict(list(pairs), show_progress_bar=False)
        return np.asarray(logits[:, self._label_columns])


def _validate_checkpoint(wrapper: Any, name: str, uses_pooler: bool) -> None:
    """Load the checkpoint again to check it, as sentence-transformers drops the loading report."""
    from denograph.models.pretrained import load_pretrained, validate_vocabulary  # needs torch

    model = wrapper.transformers_model
    load_pretrained(type(model), name, uses_pooler=uses_pooler, config=model.config)
    validate_vocabulary(wrapper.tokenizer, name)


def _load_scorer(name: str) -> PairScorer:
    # These need torch.
    from sentence_transformers import CrossEncoder, SentenceTransformer
    from transformers import AutoConfig

    from denograph.models.device import get_device
    from denograph.models.pretrained import read_pooling

    # `_validate_checkpoint` rejects mismatched weights, with a clearer message.
    options: Any = {"device": str(get_device()), "model_kwargs": {"ignore_mismatched_sizes": True}}
    config = AutoConfig.from_pretrained(name)
    columns = {str(label).lower(): int(column) for column, label in config.id2label.items()}
    if set(columns) == set(NLI_LABELS):
        classifier = CrossEncoder(name, **options)
        _validate_checkpoint(classifier, name, uses_pooler=True)
        return NliModel(name, classifier, [columns[label] for label in NLI_LABELS])
    if any("Classification" in architecture for architecture in config.architectures or ()):
        raise ModelError(f"{name} has the labels {', '.join(columns)}, not {', '.join(NLI_LABELS)}")
    read_pooling(name)  # where this raises, sentence-transformers would fall back to mean pooling
    embedder = SentenceTransformer(name, **options)
    _validate_checkpoint(embedder, name, uses_pooler=False)
    return SentenceEncoder(name, embedder)


def load_pair_scorer(encoder: str | os.PathLike[str] | PairScorer) -> PairScorer:
    """Load a sentence encoder or an NLI model, according to the labels in its configuration.

    Args:
        encoder: A hub name or a directory. A `PairScorer` is returned unchanged.

    Returns:
        The scorer.

    Raises:
        ModelError: The model cannot be loaded, or is a classifier with labels other than NLI's.
    """
    if isinstance(encoder, PairScorer):
        return encoder
    name = os.fspath(encoder)
    with translate_load_errors(name):
        return _load_scorer(name)
