"""Time graph-only similarity and entailment against MiniLM models, on one thread."""

import random
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
import typer
from threadpoolctl import threadpool_limits

import denograph
from denograph.evaluation.datasets.benchmarks import read_benchmark
from denograph.models.pair_scorers import load_pair_scorer
from denograph.similarity import Entailment, TextSimilarity
from training.heads.cached_encoder import NLI_MODEL, SENTENCE_ENCODER
from training.heads.corpora import BENCHMARKS
from training.parser.sentences import load_coco_val

type TextPairs = Sequence[tuple[str, str]]
WARMUP_PAIR_COUNT = 20


def _measure_rate(predict: Callable[[TextPairs], object], pairs: TextPairs) -> float:
    """Return pairs per CPU second. The warm-up pairs trigger lazy loading and are not timed."""
    predict(pairs[:WARMUP_PAIR_COUNT])
    start_time = time.process_time()
    predict(pairs[WARMUP_PAIR_COUNT:])
    return (len(pairs) - WARMUP_PAIR_COUNT) / (time.process_time() - start_time)


def _load_inputs(data_directory: Path) -> dict[str, TextPairs]:
    captions = random.Random(0).sample(sorted(set(load_coco_val(data_directory))), 4000)
    inputs: dict[str, TextPairs] = {"COCO": list(zip(captions[::2], captions[1::2], strict=True))}
    for name in "images", "snli":
        task, _, test_file = BENCHMARKS[name]
        examples = read_benchmark(data_directory / test_file, scored=task == "sts").examples[:2000]
        inputs[name] = [
            (example.item.premises[0], str(example.item.hypothesis)) for example in examples
        ]
    return inputs


def main(data_directory: Path, graph: str) -> None:
    torch.set_num_threads(1)
    threadpool_limits(1)
    for predictor_class, model_name in (TextSimilarity, SENTENCE_ENCODER), (Entailment, NLI_MODEL):
        model = load_pair_scorer(model_name)
        for name, pairs in _load_inputs(data_directory).items():
            rate = _measure_rate(predictor_class(denograph.open(graph)).predict, pairs)
            baseline_rate = _measure_rate(
                model.score_pairs, pairs[: 500 if model.kind == "nli" else None]
            )
            print(
                f"{predictor_class.__name__:15} {name:7} {rate:5.0f} pairs per CPU s, against "
                f"{baseline_rate:4.0f}: {rate / baseline_rate:.1f}x",
                flush=True,
            )


if __name__ == "__main__":
    typer.run(main)
