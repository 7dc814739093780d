"""Evaluates similarity and entailment on benchmarks, and on approximate entailment."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from denograph.errors import InputError
from denograph.evaluation.approximate import approximate_entailment, validate_kinds
from denograph.evaluation.datasets.benchmarks import BenchmarkExample, read_benchmark
from denograph.evaluation.head_experiment import HeadExperiment, HeadReport, HeadRow
from denograph.graph.graph import Graph
from denograph.graph.lifecycle import build
from denograph.models.pair_scorers import PairScorer, load_pair_scorer
from denograph.similarity.distributional import COMPOSITION_OPERATORS, DISTRIBUTIONAL_MEASURES
from denograph.similarity.entailment import group_indices_by_task
from denograph.similarity.features import FEATURE_GROUPS
from denograph.similarity.predictor import StrPath
from denograph.similarity.tasks import DESCRIBES, SIMILARITY
from denograph.utils.iterables import collect_items

TASKS = ("sts", "nli", "approximate")
_DENOTATIONAL_MEASURES = ("npmi", "probability")


def _evaluate_benchmark(
    task_name: str,
    graph: Graph,
    test_path: Path,
    train_paths: Sequence[Path],
    encoder: PairScorer | None,
) -> HeadReport:
    is_sts = task_name == "sts"
    test, *train = (read_benchmark(path, scored=is_sts) for path in (test_path, *train_paths))
    train_examples = [example for split in train for example in split.examples]
    tasks = list(
        group_indices_by_task([example.item for example in test.examples + train_examples])
    )
    if len(tasks) > 1:
        raise InputError("the files mix items of one premise with items of several")
    task = SIMILARITY if is_sts else tasks[0]
    experiment = HeadExperiment(task, graph, train_examples, test.examples, encoder)
    skipped_count = sum(split.skipped_count for split in (test, *train))
    notes = [f"Skipped {skipped_count:,} rows with no gold answer."] if skipped_count else []
    return experiment.build_report(test_path.name, experiment.score_heads(), notes)


def _score_hypothesis_only(experiment: HeadExperiment) -> HeadRow:
    """Score a bag-of-words classifier that never sees the premises."""
    vectorizer = CountVectorizer(analyzer=lambda example: str(example.item.hypothesis).split())
    classifier = make_pipeline(vectorizer, LogisticRegression())
    labels = [DESCRIBES.labels.index(example.gold) for example in experiment.train]
    classifier.fit(experiment.train, labels)
    return experiment.score_predictions("hypothesis only", classifier.predict(experiment.test))


def _score_measures(experiment: HeadExperiment) -> list[HeadRow]:
    """Reproduce the paper's table: words with each measure, then with both denotational ones."""

    def predict_with(*measures: str) -> np.ndarray:
        features = experiment.train_features.select_groups(["words", *measures])
        return experiment.predict(experiment.fit_head(features))

    predictions = {"words": predict_with()}
    for measure in (*DISTRIBUTIONAL_MEASURES, *COMPOSITION_OPERATORS):
        predictions[f"words + {measure}"] = predict_with(measure)
    best_baseline = max(predictions.values(), key=lambda p: experiment.metric(p, experiment.gold))
    for measure in _DENOTATIONAL_MEASURES:
        predictions[f"words + {measure}"] = predict_with(measure)
    rows = [experiment.score_predictions(name, answers) for name, answers in predictions.items()]
    combined_row = experiment.score_predictions(
        "words + both, against the best other", predict_with(*_DENOTATIONAL_MEASURES), best_baseline
    )
    return [*rows, combined_row]


def _evaluate_approximate(
    graph: Graph, test_graph: Graph, kind: str, count: int, seed: int, encoder: PairScorer | None
) -> HeadReport:
    def generate_examples(source: Graph, example_count: int) -> list[BenchmarkExample]:
        examples = approximate_entailment(source, example_count, kinds=[kind], seed=seed)
        return [BenchmarkExample(item, gold, image_id) for item, gold, image_id, _ in examples]

    train = generate_examples(graph, count)
    test = generate_examples(test_graph, max(count // 4, 4))
    experiment = HeadExperiment(DESCRIBES, graph, train, test, encoder, list(FEATURE_GROUPS))
    rows = [
        _score_hypothesis_only(experiment),
        *_score_measures(experiment),
        *experiment.score_heads(),
    ]
    return experiment.build_report(f"approximate entailment, {kind}", rows)


def evaluate(
    task: str,
    graph: Graph,
    data: StrPath,
    *,
    train: StrPath | Iterable[StrPath] | None = None,
    encoder: StrPath | PairScorer | None = None,
    kinds: Iterable[str] = ("VP", "S"),
    count: int = 20_000,
    seed: int = 0,
) -> list[HeadReport]:
    """Score the bundled heads, and newly fitted ones, with and without graph features.

    Test images are excluded from the graph's counts, and test items from training.

    Args:
        task: "sts", "nli" or "approximate".
        graph: The graph that features are computed from.
        data: The test file: STS or SICK for "sts", SICK, MPE or SNLI for "nli", and a caption file
            of held-out images for "approximate".
        train: One or more files to fit heads on, for "sts" and "nli". None fits no head.
        encoder: The hub name or directory of a sentence encoder or an NLI model, which adds rows.
        kinds: For "approximate", the kinds of hypothesis.
        count: For "approximate", the number of training items of each kind, which are generated
            from `graph`. A quarter as many test items are generated from `data`.
        seed: For "approximate", seeds the items.

    Returns:
        One report, or for "approximate" one for each kind.

    Raises:
        InputError: An argument or a data file is invalid.
        ModelError: `encoder` cannot be loaded.
    """
    if task not in TASKS:
        raise InputError(f"unknown task {task!r}; the tasks are {', '.join(TASKS)}")
    train_files = (
        [train] if isinstance(train, str | os.PathLike) else () if train is None else train
    )
    train_paths = list(map(Path, collect_items(train_files, "train")))
    if task == "approximate" and train_paths:
        raise InputError("approximate entailment generates its training items, so omit `train`")
    kinds, scorer = validate_kinds(kinds), None if encoder is None else load_pair_scorer(encoder)
    if task != "approximate":
        return [_evaluate_benchmark(task, graph, Path(data), train_paths, scorer)]
    parser, lexicon = graph.manifest.settings.parser, graph.manifest.settings.lexicon
    with (
        tempfile.TemporaryDirectory() as directory,
        build(data, directory, parser=parser, lexicon=lexicon, max_units=2) as test_graph,
    ):
        return [
            _evaluate_approximate(graph, test_graph, kind, count, seed, scorer) for kind in kinds
        ]
