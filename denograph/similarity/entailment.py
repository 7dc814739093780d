"""Three-way entailment, and the approximate entailment task of Young et al. (2014)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from denograph.models.pair_scorers import NLI_LABELS
from denograph.reducers.phrase import Phrase
from denograph.similarity.contradiction import prove_contradiction
from denograph.similarity.evidence import BatchEvidence, Evidence
from denograph.similarity.items import ComparisonItem, collect_item_values, validate_items
from denograph.similarity.objections import find_objection
from denograph.similarity.predictor import ItemImageIds, Predictor
from denograph.similarity.proofs import prove_entailment
from denograph.similarity.tasks import DESCRIBES, ONE_PREMISE, SEVERAL_PREMISES, Task
from denograph.utils.notebook import HtmlRepr, ResultList

EntailmentItems = Iterable[tuple[str | Sequence[str], str | Phrase]]


def _build_evidence(batch: BatchEvidence, item_index: int, include_objection: bool) -> Evidence:
    """Return an item's evidence, with its proof if it has one."""
    premises, hypothesis = comparison = batch.parse_item(item_index)
    evidence = batch.build_evidence(item_index, comparison)
    for prove in prove_entailment, prove_contradiction:
        for premise_index, premise in enumerate(premises):
            if proof := prove(premise, hypothesis):
                denied = proof.goal if prove is prove_contradiction else None
                chain = proof.build_chain(batch.reader.lexicon)
                return replace(evidence, premise=premise_index, chain=chain, denied=denied)
    if include_objection:
        return replace(evidence, objection=find_objection(premises, hypothesis))
    return evidence


@dataclass(frozen=True)
class Inference(HtmlRepr):
    """A prediction of `Entailment.predict`.

    Attributes:
        label: The most probable of "entailment", "neutral" and "contradiction".
        probabilities: The probability of each label. A proved label has probability 1.
    """

    label: str
    probabilities: dict[str, float]
    _batch: BatchEvidence = field(repr=False, compare=False)
    _item_index: int = field(repr=False, compare=False)

    @cached_property
    def evidence(self) -> Evidence:
        """The evidence for the prediction. The first access parses the item again."""
        return _build_evidence(self._batch, self._item_index, include_objection=True)


@dataclass(frozen=True)
class Description(HtmlRepr):
    """A prediction of `Entailment.describes`. Its truth value is `describes`.

    Attributes:
        describes: Whether `probability` is at least 0.5.
        probability: The probability that the hypothesis describes the image, assuming a prior
            of 0.5.
    """

    describes: bool
    probability: float
    _batch: BatchEvidence = field(repr=False, compare=False)
    _item_index: int = field(repr=False, compare=False)

    def __bool__(self) -> bool:
        return self.describes

    @cached_property
    def evidence(self) -> Evidence:
        """The evidence for the prediction. The first access parses the item again."""
        return _build_evidence(self._batch, self._item_index, include_objection=False)


def group_indices_by_task(items: Sequence[ComparisonItem]) -> dict[Task, list[int]]:
    """Partition entailment items by whether they have one premise or several.

    Args:
        items: Validated items.

    Returns:
        The item indices for `ONE_PREMISE` and `SEVERAL_PREMISES`. A task with no item is omitted.
    """
    indices_by_task: dict[Task, list[int]] = {}
    for index, item in enumerate(items):
        task = SEVERAL_PREMISES if len(item.premises) > 1 else ONE_PREMISE
        indices_by_task.setdefault(task, []).append(index)
    return indices_by_task


class Entailment(Predictor):
    """Classifies entailment by a rule-based proof if one exists, and by a trained head otherwise.

    The constructor and `save` are those of `Predictor`.
    """

    tasks = (ONE_PREMISE, SEVERAL_PREMISES, DESCRIBES)

    def predict(self, items: EntailmentItems) -> list[Inference]:
        """Classify each item as entailment, neutral or contradiction.

        Args:
            items: `(premise, hypothesis)` pairs. The premise is a text, or up to 20 texts about
                one scene. The hypothesis is a text or a `Phrase`.

        Returns:
            One prediction per item, in order.

        Raises:
            InputError: An item is malformed, or a text has no word or over 1,000 characters.
            ModelError: The head needs a feature that this version does not compute.
        """
        valid_items = validate_items(items)
        inferences: dict[int, Inference] = {}
        for task, indices in group_indices_by_task(valid_items).items():
            predictions = self._predict_task(task, [valid_items[index] for index in indices])
            for index, (outputs, batch, batch_index) in zip(indices, predictions, strict=True):
                label = NLI_LABELS[outputs.index(max(outputs))]
                probabilities = dict(zip(NLI_LABELS, outputs, strict=True))
                inferences[index] = Inference(label, probabilities, batch, batch_index)
        return ResultList(inferences[index] for index in range(len(valid_items)))

    def describes(self, items: EntailmentItems) -> list[Description]:
        """Predict approximate entailment: whether a hypothesis describes the premises' image.

        Args:
            items: `(captions, hypothesis)` pairs, with up to 20 captions of one image. The
                hypothesis is a text or a `Phrase`.

        Returns:
            One prediction per item, in order. It is true if another caption of the image would
            plausibly state the hypothesis.

        Raises:
            InputError: An item is malformed, or a text has no word or over 1,000 characters.
            ModelError: The head needs a feature that this version does not compute.
        """
        predictions = self._predict_task(DESCRIBES, validate_items(items))
        return ResultList(
            Description(positive >= negative, positive, batch, batch_index)
            for (positive, negative), batch, batch_index in predictions
        )

    def fit(
        self, items: EntailmentItems, labels: Iterable[str], *, images: ItemImageIds = None
    ) -> Self:
        """Fit the heads of `predict`: one to single-premise items, and one to the others.

        Args:
            items: As for `predict`. Each head that gets any item needs at least 10.
            labels: "entailment", "neutral" or "contradiction" for each item, in any case.
            images: The id of the image that each item describes, or None. An item's image is
                excluded from its counts, so that the head does not learn from leaked captions.

        Returns:
            This classifier.

        Raises:
            InputError: An item or label is invalid, the lengths differ, or a head has too few
                items or a single label.
        """
        valid_items = validate_items(items)
        columns = [
            valid_items,
            collect_item_values("labels", labels, len(valid_items)),
            collect_item_values("images", images, len(valid_items)),
        ]
        # With no items, fit one head anyway, which reports that there are too few.
        indices_by_task = group_indices_by_task(valid_items) or {ONE_PREMISE: []}
        self._heads |= {
            task.name: self._fit_task(
                task, *([column[index] for index in indices] for column in columns)
            )
            for task, indices in indices_by_task.items()
        }
        return self

    def fit_describes(
        self, items: EntailmentItems, answers: Iterable[bool], *, images: ItemImageIds = None
    ) -> Self:
        """Fit the head of `describes`.

        Args:
            items: At least 10 items, as for `describes`.
            answers: Whether each hypothesis describes its image.
            images: As for `fit`.

        Returns:
            This classifier.

        Raises:
            InputError: An item or answer is invalid, the lengths differ, there are too few items,
                or all answers are equal.
        """
        valid_items = validate_items(items)
        self._heads[DESCRIBES.name] = self._fit_task(DESCRIBES, valid_items, answers, images)
        return self
