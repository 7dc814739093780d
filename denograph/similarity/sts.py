"""Semantic textual similarity."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from denograph.similarity.evidence import BatchEvidence, Evidence
from denograph.similarity.items import validate_items
from denograph.similarity.predictor import ItemImageIds, Predictor
from denograph.similarity.tasks import SIMILARITY
from denograph.utils.notebook import HtmlRepr, ResultList

SentencePairs = Iterable[tuple[str, str]]


@dataclass(frozen=True)
class Similarity(HtmlRepr):
    """A prediction of `TextSimilarity.predict`.

    Attributes:
        score: From 0 (unrelated) to 5 (equivalent).
    """

    score: float
    _batch: BatchEvidence = field(repr=False, compare=False)
    _item_index: int = field(repr=False, compare=False)

    @cached_property
    def evidence(self) -> Evidence:
        """The evidence for the score. The first access parses the pair again."""
        comparison = self._batch.parse_item(self._item_index)
        return self._batch.build_evidence(self._item_index, comparison)


class TextSimilarity(Predictor):
    """A symmetric scorer of sentence pairs, from 0 (unrelated) to 5 (equivalent).

    The constructor and `save` are those of `Predictor`.
    """

    tasks = (SIMILARITY,)

    def predict(self, pairs: SentencePairs) -> list[Similarity]:
        """Score sentence pairs. Two sentences with the same words in the same order score 5.

        Args:
            pairs: Pairs of texts.

        Returns:
            One prediction per pair, in order.

        Raises:
            InputError: A pair is malformed, or a text has no word or over 1,000 characters.
            ModelError: The encoder is an NLI model and no head was fitted, or the head needs a
                feature that this version does not compute.
        """
        predictions = self._predict_task(SIMILARITY, validate_items(pairs, max_premises=1))
        return ResultList(
            Similarity(score, batch, batch_index) for (score,), batch, batch_index in predictions
        )

    def fit(
        self, pairs: SentencePairs, scores: Iterable[float], *, images: ItemImageIds = None
    ) -> Self:
        """Fit the head.

        Args:
            pairs: At least 10 pairs of texts.
            scores: The gold score of each pair, from 0 to 5.
            images: The id of the image that each pair describes, or None. A pair's image is
                excluded from its counts, so that the head does not learn from leaked captions.

        Returns:
            This scorer.

        Raises:
            InputError: A pair or score is invalid, the lengths differ, there are too few pairs, or
                all scores are equal.
        """
        items = validate_items(pairs, max_premises=1)
        self._heads[SIMILARITY.name] = self._fit_task(SIMILARITY, items, scores, images)
        return self
