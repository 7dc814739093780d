"""The splits of the public benchmarks. Every test pair is removed from the training splits."""

from pathlib import Path
from typing import NamedTuple

from denograph.evaluation.datasets.benchmarks import (
    BenchmarkExample,
    read_benchmark,
    remove_test_overlap,
)


class Benchmark(NamedTuple):
    """A benchmark's task ("sts" or "nli"), and its files relative to the data directory."""

    task: str
    train: tuple[str, ...]
    test: str


_MSRVID_TRAIN = ("sts/msrvid/train/STS.input.MSRvid.txt",)
_SICK_TRAIN = "sick/SICK_train.txt", "sick/SICK_trial.txt"
BENCHMARKS = {
    "msrvid": Benchmark("sts", _MSRVID_TRAIN, "sts/msrvid/test/STS.input.MSRvid.txt"),
    "images": Benchmark("sts", _MSRVID_TRAIN, "sts/images2014/STS.input.images.txt"),
    "sick-relatedness": Benchmark("sts", _SICK_TRAIN, "sick/SICK_test_annotated.txt"),
    "sick-entailment": Benchmark("nli", _SICK_TRAIN, "sick/SICK_test_annotated.txt"),
    "mpe": Benchmark("nli", ("mpe/mpe_train.txt.gz", "mpe/mpe_dev.txt"), "mpe/mpe_test.txt"),
    "snli": Benchmark("nli", (), "snli/snli_1.0_dev.jsonl.gz"),
}


def _read_examples(
    data_directory: Path, benchmark_name: str, files: tuple[str, ...]
) -> list[BenchmarkExample]:
    scored = BENCHMARKS[benchmark_name].task == "sts"
    splits = (read_benchmark(data_directory / file, scored=scored) for file in files)
    return [example for split in splits for example in split.examples]


def read_training_examples(data_directory: Path, benchmark_name: str) -> list[BenchmarkExample]:
    """Read a benchmark's training examples, except those that overlap any benchmark's test set."""
    test_examples = [
        example
        for name, benchmark in BENCHMARKS.items()
        for example in _read_examples(data_directory, name, (benchmark.test,))
    ]
    examples = _read_examples(data_directory, benchmark_name, BENCHMARKS[benchmark_name].train)
    return remove_test_overlap(examples, test_examples)


def read_mpe_held_out_images(data_directory: Path) -> set[str]:
    """Return the image ids of MPE's development and test sets."""
    examples = _read_examples(data_directory, "mpe", ("mpe/mpe_dev.txt", "mpe/mpe_test.txt"))
    return {example.image for example in examples if example.image}
