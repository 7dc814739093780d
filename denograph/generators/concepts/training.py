"""Fine-tunes a BART or T5 model to generate a sentence from concepts and retrieved captions."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from msgspec import json

from denograph.generators.concepts.generator import BEAM_WIDTH
from denograph.generators.concepts.prompts import (
    METADATA_FILE_NAME,
    FinetuningMetadata,
    build_visctg_prompt,
)
from denograph.generators.concepts.retriever import RetrievedCaption, select_covering_captions
from denograph.models.loading import suppress_transformers_logging
from denograph.models.seq2seq import Seq2Seq
from denograph.models.training import Trainer, make_shuffled_batches

# T5's weights are much larger in magnitude than BART's, so they need a higher learning rate.
_T5_LEARNING_RATE = 5e-4
_BART_LEARNING_RATE = 5e-5


class GroundedConceptSet(NamedTuple):
    """A concept set with its retrieved captions.

    Attributes:
        concepts: The validated concepts.
        captions: The candidates for the prompt, in retrieval order.
    """

    concepts: list[str]
    captions: list[RetrievedCaption]


# An input and its target sentence.
ConceptExample = tuple[GroundedConceptSet, str]


@dataclass(frozen=True)
class FinetuningConfig:
    """A fine-tuning run's hyperparameters. The field names are keys of `training.json`.

    Attributes:
        model: The name or directory of the pretrained checkpoint.
        epochs: The number of epochs.
        batch_size: The number of examples per step.
        learning_rate: The peak learning rate, or None for the model family's default.
        seed: The random seed.
    """

    model: str
    epochs: int
    batch_size: int
    learning_rate: float | None
    seed: int


def _build_prompt(seq2seq: Seq2Seq, concept_set: GroundedConceptSet, caption_count: int) -> str:
    captions = select_covering_captions(concept_set.captions, caption_count)
    return build_visctg_prompt(seq2seq, concept_set.concepts, captions)


def generate_sentences(
    seq2seq: Seq2Seq, concept_sets: Sequence[GroundedConceptSet], caption_count: int
) -> list[str]:
    """Generate sentences by unconstrained beam search, as in the VisCTG paper.

    Args:
        seq2seq: The model.
        concept_sets: The inputs.
        caption_count: The number of captions in each prompt.

    Returns:
        The best beam's text for each set.
    """
    prompts = [_build_prompt(seq2seq, concept_set, caption_count) for concept_set in concept_sets]
    beams_by_index = dict(seq2seq.generate_beams(prompts, BEAM_WIDTH))
    return [beams_by_index[index][0].text for index in range(len(concept_sets))]


def finetune_model(
    config: FinetuningConfig,
    caption_count: int,
    examples: Sequence[ConceptExample],
    dev: tuple[Sequence[GroundedConceptSet], Callable[[list[str]], float]],
    directory: Path,
    disable_progress: bool | None,
) -> list[float]:
    """Fine-tune a pretrained model, and save the epoch with the best dev score.

    Args:
        config: The checkpoint and the hyperparameters.
        caption_count: The number of captions in each prompt; 0 trains an ungrounded model.
        examples: The training examples.
        dev: The dev inputs, and a function that scores their generated sentences.
        directory: Receives the model and checkpoints. An existing checkpoint is resumed.
        disable_progress: Whether to hide the progress bar; with None, outside a terminal.

    Returns:
        The dev score after each epoch.
    """
    seq2seq = Seq2Seq(config.model)
    dev_sets, score_sentences = dev
    pairs = [
        (_build_prompt(seq2seq, concept_set, caption_count), sentence)
        for concept_set, sentence in examples
    ]

    def save_model() -> None:
        staging_directory = directory / "unfinished"
        with suppress_transformers_logging():
            seq2seq.model.save_pretrained(staging_directory)
            seq2seq.tokenizer.save_pretrained(staging_directory)
        metadata = json.encode(FinetuningMetadata(caption_count))
        (staging_directory / METADATA_FILE_NAME).write_bytes(metadata)
        for path in staging_directory.iterdir():
            path.replace(directory / path.name)
        shutil.rmtree(staging_directory)

    def compute_dev_score() -> float:
        return score_sentences(generate_sentences(seq2seq, dev_sets, caption_count))

    is_t5 = "t5" in seq2seq.model.config.model_type
    trainer = Trainer(
        seq2seq.model,
        make_batches=lambda epoch: make_shuffled_batches(
            pairs, lambda pair: len("".join(pair)), config.batch_size, f"{config.seed} {epoch}"
        ),
        compute_loss=lambda batch: seq2seq.compute_loss(*zip(*batch, strict=True)),
        compute_dev_score=compute_dev_score,
        save_best_model=save_model,
        checkpoint_directory=directory,
        epoch_count=config.epochs,
        learning_rate=config.learning_rate or (_T5_LEARNING_RATE if is_t5 else _BART_LEARNING_RATE),
        seed=config.seed,
    )
    return trainer.train_epochs(f"Training with {caption_count} captions", disable_progress)
