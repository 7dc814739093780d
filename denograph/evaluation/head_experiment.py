"""Fits and scores heads on one benchmark, keeping test data out of the graph and of training."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from denograph.evaluation.datasets.benchmarks import BenchmarkExample, remove_test_overlap
from denograph.evaluation.datasets.commongen import CommonGenItem, find_leaking_images
from denograph.graph.graph import Graph
from denograph.metrics.significance import (
    Answers,
    DifferenceEstimate,
    bootstrap_difference,
    compute_accuracy,
    compute_pearson,
)
from denograph.models.pair_scorers import PairScorer
from denograph.similarity.extractor import FeatureExtractor
from denograph.similarity.feature_matrix import ENCODER_GROUP, FeatureMatrix
from denograph.similarity.head import Head
from denograph.similarity.predictor import get_bundled_head_path, load_bundled_heads
from denograph.similarity.tasks import Task, drop_graph_features
from denograph.similarity.training import encode_targets, fit_head


@dataclass(frozen=True)
class HeadRow:
    """The test score of one system.

    Attributes:
        name: The system's name.
        value: Its accuracy or Pearson correlation.
        baseline: The score that it is compared with, usually that of the same head without graph
            features. None if there is no comparison.
        lead: `value` minus `baseline`, with its paired bootstrap interval.
    """

    name: str
    value: float
    baseline: float | None = None
    lead: DifferenceEstimate | None = None


@dataclass(frozen=True)
class HeadReport:
    """The result table of one benchmark.

    Attributes:
        title: The name of the test file or task.
        metric: "accuracy" or "Pearson".
        items: The number of test items.
        rows: The score of each system.
        notes: Sentences on what was trained on, and what was excluded.
    """

    title: str
    metric: str
    items: int
    rows: list[HeadRow]
    notes: list[str]


def _find_source_images(graph: Graph, examples: Sequence[BenchmarkExample]) -> list[str]:
    """For the examples that name no image, return the ids of images with one of their sentences."""
    items = [example.item for example in examples if not example.image]
    sentences = {str(text) for item in items for text in (*item.premises, item.hypothesis)}
    if not sentences:
        return []
    (image_numbers,) = find_leaking_images(graph, [CommonGenItem([], sorted(sentences))])
    return graph.phrase_index.corpus.get_image_ids(image_numbers)


class HeadExperiment:
    """The features of a benchmark's training and test items, for fitting and scoring heads.

    Args:
        task: The task that the heads solve.
        graph: The graph that features are computed from, without the test images.
        train: The training examples. Those that overlap `test` are dropped.
        test: The test examples.
        encoder: A pretrained model whose outputs are further features.
        groups: The feature groups to compute. By default, the task's.

    Attributes:
        gold: Each test item's score, or the index of its label.
        metric: Computes the accuracy or the Pearson correlation of predictions with `gold`.
        test_features: The features of the test items.
    """

    def __init__(
        self,
        task: Task,
        graph: Graph,
        train: Sequence[BenchmarkExample],
        test: Sequence[BenchmarkExample],
        encoder: PairScorer | None,
        groups: Sequence[str] = (),
    ) -> None:
        self.task, self.encoder, self._groups = task, encoder, groups or task.groups
        self.train, self.test = remove_test_overlap(train, test), test
        self._overlap_count = len(train) - len(self.train)
        # Training items' images are excluded too, or a head would rely on counts that tests lack.
        excluded_ids = _find_source_images(graph, [*self.train, *test])
        excluded_ids += [example.image for example in test if example.image]
        self._extractor = FeatureExtractor(graph, encoder, without=excluded_ids)
        golds = [example.gold for example in test]
        self.gold = np.array(list(map(task.labels.index, golds)) if task.labels else golds)
        self.metric = compute_accuracy if task.labels else compute_pearson
        self.test_features = self._extract_features(test)

    def _extract_features(self, examples: Sequence[BenchmarkExample]) -> FeatureMatrix:
        items = [example.item for example in examples]
        image_ids = [example.image for example in examples]
        return self._extractor.extract_features(self.task.direction, self._groups, items, image_ids)

    @cached_property
    def train_features(self) -> FeatureMatrix:
        """The features of the training items."""
        return self._extract_features(self.train)

    def fit_head(self, features: FeatureMatrix) -> Head:
        """Fit a head to `features`, which are some columns of `train_features`."""
        golds = [example.gold for example in self.train]
        targets = encode_targets(self.task, golds, len(self.train))
        return fit_head(self.task, features, targets, self.encoder)

    def predict(self, head: Head) -> Answers:
        """Return the label index or the score that `head` gives each test item."""
        outputs = self.task.postprocess(self.test_features, head(self.test_features))
        return np.asarray(outputs.argmax(axis=1) if self.task.labels else outputs[:, 0])

    def score_predictions(
        self, name: str, predictions: Answers, baseline: Answers | None = None
    ) -> HeadRow:
        """Score predictions for the test items, and compare them with those in `baseline`."""
        value = self.metric(predictions, self.gold)
        if baseline is None:
            return HeadRow(name, value)
        lead = bootstrap_difference(self.metric, predictions, baseline, self.gold)
        return HeadRow(name, value, self.metric(baseline, self.gold), lead)

    def _score_encoder_alone(self, encoder: PairScorer) -> list[HeadRow]:
        """Score the encoder's label or cosine if that fits the task, or else a head on it."""
        outputs = self.test_features.select_groups([ENCODER_GROUP]).values
        if encoder.kind == "nli" and len(self.task.labels) == 3:
            return [self.score_predictions("encoder alone", outputs[:, :3].argmax(axis=1))]
        if encoder.kind == "cosine" and not self.task.labels:
            return [self.score_predictions("encoder alone", outputs[:, 0])]
        if not self.train:
            return []
        head = self.fit_head(self.train_features.select_groups([ENCODER_GROUP]))
        return [self.score_predictions("encoder alone, fitted", self.predict(head))]

    def score_heads(self) -> list[HeadRow]:
        """Score the fitted and the bundled head, then both with the encoder, then the encoder."""
        rows = []
        for encoder_kind in [None, *([self.encoder.kind] if self.encoder else [])]:
            head_pairs = {}  # each head, and its baseline without graph features
            if self.train:
                groups = [*self.task.groups, *([ENCODER_GROUP] if encoder_kind else [])]
                features = self.train_features.select_groups(groups)
                head_pairs["fitted"] = [
                    self.fit_head(features),
                    self.fit_head(drop_graph_features(features)),
                ]
            if get_bundled_head_path(self.task, encoder_kind).exists():
                head_pairs["shipped"] = load_bundled_heads(self.task, encoder_kind)
            suffix = " with encoder" if encoder_kind else ""
            rows += [
                self.score_predictions(name + suffix, *map(self.predict, heads))
                for name, heads in head_pairs.items()
            ]
        return rows + (self._score_encoder_alone(self.encoder) if self.encoder else [])

    def build_report(
        self, title: str, rows: list[HeadRow], notes: Sequence[str] = ()
    ) -> HeadReport:
        """Return a report of `rows`, with notes on the excluded data followed by `notes`."""
        data_notes = []
        if self.train:
            data_notes.append(f"Fitted on {len(self.train):,} items.")
        if overlap_count := self._overlap_count:
            data_notes.append(f"Dropped {overlap_count:,} training items of test texts or images.")
        if excluded_count := len(self._extractor.excluded_image_numbers):
            data_notes.append(f"Left {excluded_count:,} test images out of the graph.")
        if not any(example.image for example in self.test):
            data_notes.append(
                "The items name no images, so any with a test or training sentence was left out."
            )
        metric = "accuracy" if self.task.labels else "Pearson"
        return HeadReport(title, metric, len(self.test), rows, [*data_notes, *notes])
