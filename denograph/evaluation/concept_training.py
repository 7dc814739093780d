"""Fine-tunes concept-to-text models with and without retrieved captions, and compares them."""

import os
import random
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import json
from tqdm import tqdm
from xxhash import xxh3_64_hexdigest

from denograph.errors import InputError
from denograph.evaluation.datasets.commongen import (
    CommonGenItem,
    find_leaking_images,
    read_commongen,
    split_dev,
)
from denograph.generators.concepts.retriever import CaptionRetriever, select_covering_captions
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph
from denograph.metrics import Score, score
from denograph.models.loading import ModelName, require_torch, resolve_model_name
from denograph.models.run_directory import (
    load_or_train,
    lock_run_directory,
    validate_training_directory,
)
from denograph.utils.arrays import iterate_index_batches
from denograph.utils.iterables import collect_items

if TYPE_CHECKING:
    from denograph.generators.concepts.training import (
        ConceptExample,
        FinetuningConfig,
        GroundedConceptSet,
    )

SWEEP_CAPTION_COUNTS = (1, 2, 3, 5, 7, 10)
DEFAULT_MODEL, DEFAULT_CAPTION_COUNT = "facebook/bart-base", 5


@dataclass(frozen=True)
class ConceptRun:
    """The stored result of one model.

    Attributes:
        captions: The number of retrieved captions in each input. 0 is the ungrounded model.
        dev: The ROUGE-2 on the tuning items after each epoch.
        sentences: The best epoch's sentence for each test item.
    """

    captions: int
    dev: list[float]
    sentences: list[str]


@dataclass(frozen=True)
class TrainedConceptModels:
    """The result of `train_concepts`.

    Attributes:
        model: The directory of the grounded model with the best dev score.
        dev: By number of captions, the ROUGE-2 on the tuning items after each epoch.
        scores: The test scores of `model`, with the ungrounded model as their baseline.
        plot: The path of an SVG plot of the best dev score against the number of captions.
    """

    model: str
    dev: dict[int, list[float]]
    scores: list[Score]
    plot: str


class _ConceptExperiment:
    """The CommonGen splits and their retrieved captions, which all models of a sweep share."""

    def __init__(
        self,
        graph: Graph,
        data_directory: Path,
        example_count: int | None,
        seed: int,
        max_caption_count: int,
        disable_progress: bool | None,
    ) -> None:
        self.retriever = CaptionRetriever(graph)
        self._max_caption_count, self._disable_progress = max_caption_count, disable_progress
        self.tuning_items, self.test_items = split_dev(read_commongen(data_directory, "dev"))
        items = read_commongen(data_directory, "train")
        pairs = [(index, text) for index, item in enumerate(items) for text in item.references]
        sample_size = min(example_count or len(pairs), len(pairs))
        self._train_pairs = random.Random(seed).sample(pairs, sample_size)
        self._train_items = {index: items[index] for index, _ in self._train_pairs}
        self.data_hash = xxh3_64_hexdigest(
            json.encode([self._train_pairs, self._train_items, self.tuning_items, self.test_items])
        )

    def _retrieve_captions(self, items: list[CommonGenItem]) -> list[GroundedConceptSet]:
        """Retrieve captions for each item, except from images that have one of its references."""
        from denograph.generators.concepts.training import GroundedConceptSet  # imports torch

        leaking_images, grounded_sets = find_leaking_images(self.retriever.graph, items), []
        with tqdm(
            total=len(items), desc="Retrieving", unit=" sets", disable=self._disable_progress
        ) as bar:
            for indices in iterate_index_batches(len(items), 1024):
                concept_sets = [items[index].concepts for index in indices]
                excluded_images = [leaking_images[index] for index in indices]
                pools = self.retriever.retrieve_captions(concept_sets, excluded_images)
                for concepts, pool in zip(concept_sets, pools, strict=True):
                    # A pool is too large to keep. Any smaller selection is a subset of this one.
                    selected = select_covering_captions(pool, self._max_caption_count)
                    captions = [caption for caption in pool if caption in selected]
                    grounded_sets.append(GroundedConceptSet(concepts, captions))
                bar.update(len(indices))
        return grounded_sets

    @cached_property
    def _grounded_splits(
        self,
    ) -> tuple[list[ConceptExample], list[GroundedConceptSet], list[GroundedConceptSet]]:
        """The training examples, the tuning sets and the test sets, with their captions."""
        items = [*self.tuning_items, *self.test_items, *self._train_items.values()]
        grounded_sets = self._retrieve_captions(items)
        test_start = len(self.tuning_items)
        train_start = test_start + len(self.test_items)
        train_sets = dict(zip(self._train_items, grounded_sets[train_start:], strict=True))
        examples = [(train_sets[index], text) for index, text in self._train_pairs]
        return examples, grounded_sets[:test_start], grounded_sets[test_start:train_start]

    def _compute_dev_rouge_2(self, sentences: list[str]) -> float:
        scores = score(sentences, [item.references for item in self.tuning_items], metrics="rouge")
        return next(result.value for result in scores if result.name == "ROUGE-2")

    def train_model(
        self, config: FinetuningConfig, caption_count: int, directory: Path
    ) -> ConceptRun:
        """Fine-tune one model in `directory`, or return its stored result."""
        # These import torch.
        from denograph.generators.concepts.training import finetune_model, generate_sentences
        from denograph.models.seq2seq import Seq2Seq

        def run_training() -> ConceptRun:
            directory.mkdir(exist_ok=True)
            examples, tuning_sets, test_sets = self._grounded_splits
            dev = tuning_sets, self._compute_dev_rouge_2
            dev_scores = finetune_model(
                config, caption_count, examples, dev, directory, self._disable_progress
            )
            sentences = generate_sentences(Seq2Seq(str(directory)), test_sets, caption_count)
            return ConceptRun(caption_count, dev_scores, sentences)

        return load_or_train(directory, ConceptRun, run_training)


def _plot_sweep(ungrounded: ConceptRun, runs: Sequence[ConceptRun], path: Path) -> None:
    from matplotlib.figure import Figure  # slow to import

    figure = Figure((5, 3.2), layout="constrained")
    axes = figure.subplots()
    caption_counts = [run.captions for run in runs]
    axes.plot(caption_counts, [max(run.dev) for run in runs], "o-", label="grounded")
    axes.axhline(max(ungrounded.dev), color="grey", linestyle="--", label="ungrounded")
    axes.set(xlabel="captions (NTC)", ylabel="dev ROUGE-2", xticks=caption_counts)
    axes.legend()
    figure.savefig(path)


def _compare_runs(
    items: Sequence[CommonGenItem], grounded: ConceptRun, ungrounded: ConceptRun
) -> list[Score]:
    references, concepts = [item.references for item in items], [item.concepts for item in items]
    return score(grounded.sentences, references, concepts=concepts, baseline=ungrounded.sentences)


def train_concepts(
    graph: Graph,
    data: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    model: ModelName = DEFAULT_MODEL,
    captions: Iterable[int] = (DEFAULT_CAPTION_COUNT,),
    epochs: int = 3,
    examples: int | None = None,
    batch_size: int = 32,
    learning_rate: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> TrainedConceptModels:
    """Fine-tune grounded models and an ungrounded one on CommonGen. A repeated call resumes.

    Args:
        graph: The graph that captions are retrieved from.
        data: The directory of CommonGen's train and dev files. 240 of the dev concept sets select
            the best epoch, and the rest are the test set.
        output: The directory for the models. The one with N captions is written to `ntc-N`.
        model: The hub name or directory of a BART or T5 checkpoint.
        captions: The numbers of retrieved captions to train a model with. 0 is always added.
        epochs: The number of epochs for each model.
        examples: The size of a random sample of the training sentences. None uses all.
        batch_size: The number of sentences in each step.
        learning_rate: The peak rate. None uses the default for the model's architecture.
        seed: Seeds the sample, the batches and dropout.
        progress: Whether to show progress bars. None shows them on a terminal.

    Returns:
        The best grounded model, all dev scores, and the test scores.

    Raises:
        InputError: An option or a data file is invalid, or `output` has other files or a run with
            other settings.
        ModelError: The model cannot be loaded, or the training diverges.
    """
    require_torch()
    # These import torch.
    from denograph.generators.concepts.training import FinetuningConfig
    from denograph.models.seq2seq import Seq2Seq

    caption_counts = sorted({*collect_items(captions, "captions")} - {0})
    for parameter, value in {
        "captions": min(caption_counts, default=0),
        "epochs": epochs,
        "examples": examples,
        "batch_size": batch_size,
    }.items():
        if value is not None and value < 1:
            raise InputError(f"`{parameter}` must be at least 1, not {value}")
    output_directory = Path(output).expanduser()
    config = FinetuningConfig(resolve_model_name(model), epochs, batch_size, learning_rate, seed)
    validate_training_directory(output_directory)
    Seq2Seq(config.model)  # an invalid model fails here, before the slow retrieval
    experiment = _ConceptExperiment(
        graph,
        Path(data).expanduser(),
        examples,
        seed,
        caption_counts[-1],
        resolve_disable_progress(progress),
    )
    settings = asdict(config) | {
        "graph": graph.manifest.content_id,
        "index": experiment.retriever.index_fingerprint,
        "examples": experiment.data_hash,
    }
    plot_path = output_directory / "sweep.svg"
    with lock_run_directory(output_directory, settings):
        *runs, ungrounded = (
            experiment.train_model(config, count, output_directory / f"ntc-{count}")
            for count in (*caption_counts, 0)
        )
        _plot_sweep(ungrounded, runs, plot_path)
    best_run = max(runs, key=lambda run: max(run.dev))
    return TrainedConceptModels(
        str(output_directory / f"ntc-{best_run.captions}"),
        {run.captions: run.dev for run in (ungrounded, *runs)},
        _compare_runs(experiment.test_items, best_run, ungrounded),
        str(plot_path),
    )
