"""The base class of `TextSimilarity` and `Entailment`, and the heads bundled with the package."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, ClassVar

from denograph.errors import InputError, ModelError
from denograph.graph.graph import Graph
from denograph.models.pair_scorers import PairScorer, load_pair_scorer
from denograph.similarity.evidence import BatchEvidence
from denograph.similarity.extractor import FeatureExtractor, create_progress_bar
from denograph.similarity.head import Head, load_heads, save_heads
from denograph.similarity.items import ComparisonItem
from denograph.similarity.tasks import Task

HEADS_DIRECTORY = Path(__file__).parent / "data" / "heads"
StrPath = str | os.PathLike[str]
ItemImageIds = Iterable[str | None] | None


def get_bundled_head_path(task: Task, encoder_kind: str | None) -> Path:
    """Return the path of a task's bundled heads file.

    Args:
        task: The task.
        encoder_kind: "cosine", "nli", or None for no encoder.

    Returns:
        The path, which does not exist if no head is bundled for this combination.
    """
    return HEADS_DIRECTORY / f"{task.name}-{encoder_kind or 'graph'}.json"


@cache
def load_bundled_heads(task: Task, encoder_kind: str | None) -> list[Head]:
    """Load a task's bundled heads.

    Args:
        task: The task.
        encoder_kind: "cosine", "nli", or None for no encoder.

    Returns:
        The default head, followed by its baseline, which was fitted without graph features.

    Raises:
        ModelError: No head is bundled for this combination.
    """
    if not (path := get_bundled_head_path(task, encoder_kind)).exists():
        raise ModelError(
            f"no {task.name} head is bundled for an encoder of kind {encoder_kind}; "
            "pass a sentence encoder as `encoder`, or fit a head"
        )
    return load_heads(path)


class Predictor:
    """A feature extractor over a graph, with one head per task.

    Args:
        graph: The graph that supplies counts and context vectors.
        encoder: The hub name or directory of a sentence encoder or an NLI model, whose outputs
            become additional features. It requires the `models` extra.
        head: A file that `save` wrote. Tasks that it has no head for use the bundled ones.
        without: The ids of images to exclude from all counts, such as those of a test set. Ids
            that the graph lacks are ignored.

    Raises:
        InputError: `graph` is not a `Graph`.
        ModelError: `encoder` or `head` cannot be loaded, or `head` was fitted for another task or
            another kind of encoder.
    """

    tasks: ClassVar[tuple[Task, ...]]

    def __init__(
        self,
        graph: Graph,
        encoder: StrPath | PairScorer | None = None,
        *,
        head: StrPath | None = None,
        without: Iterable[str] | None = None,
    ) -> None:
        self.graph = graph
        self.encoder = None if encoder is None else load_pair_scorer(encoder)
        self._encoder_kind = self.encoder.kind if self.encoder else None
        self._extractor = FeatureExtractor(graph, self.encoder, without)
        self._heads = self._load_custom_heads(head) if head else {}

    def _load_custom_heads(self, path: StrPath) -> dict[str, Head]:
        """Load heads by task name, and check that they suit this class and its encoder."""
        heads = load_heads(path)
        for head in heads:
            if head.task not in [task.name for task in self.tasks]:
                raise ModelError(
                    f"{path} has a {head.task} head, which {type(self).__name__} cannot use"
                )
            encoder_kind, encoder_name = head.encoder or (None, None)
            if encoder_kind != self._encoder_kind:
                raise ModelError(
                    f"{path} was fitted with the encoder {encoder_name}; pass it as `encoder`"
                    if encoder_name
                    else f"{path} was fitted with no encoder; omit `encoder`"
                )
        return {head.task: head for head in heads}

    def _predict_task(
        self, task: Task, items: Sequence[ComparisonItem]
    ) -> Iterator[tuple[list[float], BatchEvidence, int]]:
        """Yield each item's score or probabilities, its batch's evidence, and its index in that."""
        if not items:
            return
        head = self._heads.get(task.name) or load_bundled_heads(task, self._encoder_kind)[0]
        batches = self._extractor.iterate_batches(task.direction, task.groups, items)
        start = 0
        with create_progress_bar(len(items)) as progress_bar:
            for batch, features in batches:
                batch_size = len(features.values)
                evidence = BatchEvidence(batch, items[start : start + batch_size])
                start += batch_size
                for index, outputs in enumerate(
                    task.postprocess(features, head(features)).tolist()
                ):
                    yield outputs, evidence, index
                progress_bar.update(batch_size)

    def _fit_task(
        self, task: Task, items: Sequence[ComparisonItem], gold: Any, images: ItemImageIds
    ) -> Head:
        # scikit-learn takes a second to import, and prediction does not need it.
        from denograph.similarity.training import encode_targets, fit_head

        targets = encode_targets(task, gold, len(items))
        features = self._extractor.extract_features(task.direction, task.groups, items, images)
        return fit_head(task, features, targets, self.encoder)

    def save(self, path: StrPath, *, overwrite: bool = False) -> None:
        """Write the fitted heads, and those loaded from `head`, to a JSON file.

        Args:
            path: The output file. An existing heads file is replaced atomically.
            overwrite: Whether to also replace an existing file of another type.

        Raises:
            InputError: No head was fitted or loaded, or `path` holds another type of file and
                `overwrite` is false.
        """
        if not self._heads:
            raise InputError("there is no fitted head to save; call `fit` first")
        save_heads(list(self._heads.values()), path, overwrite)
