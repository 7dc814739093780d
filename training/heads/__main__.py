"""Retrains the bundled heads: `python -m training.heads DATA GRAPH WORK`."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import typer

import denograph
from denograph.evaluation.approximate import approximate_entailment
from denograph.evaluation.datasets.benchmarks import BenchmarkExample
from denograph.models.pair_scorers import PairScorer
from denograph.similarity.encoder_features import append_encoder_features
from denograph.similarity.extractor import FeatureExtractor
from denograph.similarity.feature_matrix import FeatureMatrix
from denograph.similarity.features import NEGATION_PATTERN
from denograph.similarity.head import save_heads
from denograph.similarity.predictor import get_bundled_head_path
from denograph.similarity.tasks import (
    DESCRIBES,
    ONE_PREMISE,
    SEVERAL_PREMISES,
    SIMILARITY,
    Task,
    drop_graph_features,
)
from denograph.similarity.training import encode_targets, fit_head
from training.heads.cached_encoder import NLI_MODEL, SENTENCE_ENCODER, CachedEncoder
from training.heads.corpora import read_mpe_held_out_images, read_training_examples
from training.heads.substitutions import make_hypernym_examples, make_short_examples
from training.parser.sentences import load_flickr30k

# Each example gets features from the whole graph, and from a subgraph of this many images.
SUBGRAPH_SIZES = (3, 30, 200, 1000, 5000)
# SICK rates loosely related pairs higher than STS does. This exponent calibrates its scores.
SICK_SCORE_EXPONENT = 1.2
# SICK also rates a sentence and its negation as highly as a loose paraphrase.
SICK_NEGATION_FACTOR = 0.85
SYNTHETIC_EXAMPLE_COUNT = 1200
# The number of approximate entailment examples, by encoder kind.
DESCRIBES_EXAMPLE_COUNTS = {None: 40_000, "cosine": 16_000, "nli": 6_000}


def _read_calibrated_sick(data_directory: Path) -> list[BenchmarkExample]:
    """Read SICK's relatedness examples, with their scores mapped to the STS scale."""
    scored_examples = read_training_examples(data_directory, "sick-relatedness")
    labelled_examples = read_training_examples(data_directory, "sick-entailment")
    calibrated_examples = []
    for example, labelled in zip(scored_examples, labelled_examples, strict=True):
        text = f"{example.item.premises[0]} {example.item.hypothesis}"
        is_negation = labelled.gold == "contradiction" and NEGATION_PATTERN.search(text)
        factor = SICK_NEGATION_FACTOR if is_negation else 1
        score = 5 * (example.gold / 5) ** SICK_SCORE_EXPONENT * factor
        calibrated_examples.append(example._replace(gold=score))
    return calibrated_examples


def _load_examples(
    task: Task, data_directory: Path, graph: denograph.Graph
) -> tuple[list[BenchmarkExample], list[int]]:
    """Return a task's examples, and the indices to fit on. An oversampled index is repeated."""
    if task is SIMILARITY:
        msrvid = read_training_examples(data_directory, "msrvid")
        examples = msrvid + _read_calibrated_sick(data_directory)
        return examples, [*range(len(msrvid))] * 3 + [*range(len(msrvid), len(examples))]
    if task is ONE_PREMISE:
        captions = load_flickr30k(data_directory, "train")
        examples = [
            *read_training_examples(data_directory, "sick-entailment"),
            *make_hypernym_examples(captions, SYNTHETIC_EXAMPLE_COUNT),
            *make_short_examples(captions, SYNTHETIC_EXAMPLE_COUNT),
        ]
    elif task is SEVERAL_PREMISES:
        examples = read_training_examples(data_directory, "mpe")
    else:
        questions = approximate_entailment(graph, DESCRIBES_EXAMPLE_COUNTS[None])
        examples = [BenchmarkExample(*question[:3]) for question in questions]
    return examples, list(range(len(examples)))


def _extract_features(
    task: Task, graph: denograph.Graph, examples: Sequence[BenchmarkExample], excluded_ids: set[str]
) -> FeatureMatrix:
    items = [example.item for example in examples]
    image_ids = [example.image for example in examples]
    extractor = FeatureExtractor(graph, without=excluded_ids)
    return extractor.extract_features(task.direction, task.groups, items, image_ids)


def _extract_augmented_features(
    task: Task, graph: denograph.Graph, examples: list[BenchmarkExample], excluded_ids: set[str]
) -> FeatureMatrix:
    """Return a row per example from the whole graph, followed by one from a random subgraph."""
    rng, image_ids, stride = random.Random(0), graph.image_ids(), len(SUBGRAPH_SIZES)
    matrices, example_indices = [], []
    for offset, size in enumerate(SUBGRAPH_SIZES):
        dropped_ids = excluded_ids | set(rng.sample(image_ids, len(image_ids) - size))
        matrices.append(_extract_features(task, graph, examples[offset::stride], dropped_ids))
        example_indices += range(offset, len(examples), stride)
    subgraph_features = FeatureMatrix.concatenate(matrices).select_rows(np.argsort(example_indices))
    graph_features = _extract_features(task, graph, examples, excluded_ids)
    return FeatureMatrix.concatenate([graph_features, subgraph_features])


def _train_heads(
    task: Task, data_directory: Path, graph: denograph.Graph, encoders: list[PairScorer]
) -> None:
    """Fit and save a task's head and graph-free baseline, without an encoder and with each."""
    examples, all_indices = _load_examples(task, data_directory, graph)
    held_out_ids = read_mpe_held_out_images(data_directory)
    all_features = _extract_augmented_features(task, graph, examples, held_out_ids)
    targets = encode_targets(task, [example.gold for example in examples], len(examples))
    for encoder in None, *encoders:
        kind = encoder.kind if encoder else None
        limit = DESCRIBES_EXAMPLE_COUNTS[kind] if task is DESCRIBES else None
        indices = np.array(all_indices[:limit])
        features = all_features.select_rows([*indices, *indices + len(examples)])
        item_indices = np.tile(indices, 2)
        if encoder:
            items = [examples[index].item for index in item_indices]
            features = append_encoder_features(features, encoder, task.direction, items)
        heads = [
            fit_head(task, head_features, targets[item_indices], encoder, item_indices)
            for head_features in (features, drop_graph_features(features))
        ]
        path = get_bundled_head_path(task, kind)
        save_heads(heads, path)
        print(f"{path.name}: {len(set(indices)):,} items", flush=True)


def main(
    data_directory: Path, graph: str, work_directory: Path, only: list[str] | None = None
) -> None:
    """DATA holds the benchmarks, GRAPH is of Flickr30k train, and WORK caches encoder scores."""
    encoders: list[PairScorer] = [
        CachedEncoder(name, work_directory) for name in (SENTENCE_ENCODER, NLI_MODEL)
    ]
    for task in SIMILARITY, ONE_PREMISE, SEVERAL_PREMISES, DESCRIBES:
        if not only or task.name in only:
            task_encoders = encoders[:1] if task is SIMILARITY else encoders
            _train_heads(task, data_directory, denograph.open(graph), task_encoders)


if __name__ == "__main__":
    typer.run(main)
