"""Trains a captioner by cross-entropy, or self-critically on a reward (Rennie et al., 2017)."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from denograph.generators.captioning import decoding
from denograph.generators.captioning.config import (
    CaptionerConfig,
    Recap,
    ShowAndTell,
    select_frequent_words,
    split_caption,
)
from denograph.generators.captioning.inputs import CaptionExample, Scene
from denograph.generators.captioning.model import CaptionModel
from denograph.generators.captioning.rewards import Reward
from denograph.models.embedders import ImageEncoder
from denograph.models.run_directory import CHECKPOINT_FILE
from denograph.models.training import Trainer, make_shuffled_batches

_NORMALIZATION_SAMPLE_SIZE = 5000
_SAMPLES_PER_SCENE = 4
# Low-temperature samples stay near the greedy caption, which is the one to improve.
_SAMPLING_TEMPERATURE = 0.7
_MAX_TOKEN_LOSS = 15  # Only an end token that the length limit forced has a higher loss.
# Rewards ignore articles and word order. Cross-entropy on the reference caption preserves them.
_CROSS_ENTROPY_WEIGHT = 0.05


@dataclass(frozen=True)
class CaptionerSchedule:
    """A training run's hyperparameters. The field names are keys of `training.json`.

    Attributes:
        epochs: The number of epochs.
        examples: The number of examples sampled for each epoch, or None for all.
        batch_size: The number of examples per step.
        learning_rate: The peak learning rate.
        seed: The random seed.
        is_further: Whether the run continues from an already trained model.
    """

    epochs: int
    examples: int | None
    batch_size: int
    learning_rate: float
    seed: int
    is_further: bool


def create_caption_model(
    examples: Sequence[CaptionExample], encoder: ImageEncoder, every_step: bool | None, seed: int
) -> CaptionModel:
    """Create an untrained model, with its vocabulary and input statistics from `examples`.

    Args:
        examples: The training examples; at least one.
        encoder: The image encoder that embedded them.
        every_step: None for ReCAP. For Show and Tell, whether every step receives the photo.
        seed: The seed for weight initialization.

    Returns:
        The randomly initialized model.
    """
    words = select_frequent_words(
        word for example in examples for word in split_caption(example.text)
    )
    predicates = select_frequent_words(
        filter(None, (example.scene.roles.predicate for example in examples))
    )
    design = Recap(predicates) if every_step is None else ShowAndTell(every_step)
    width = len(examples[0].scene.vectors[0])
    vocabulary = ["", "?", *words]  # The first two are `END_ID` and `UNKNOWN_ID`.
    torch.manual_seed(seed % 2**63)
    model = CaptionModel(
        CaptionerConfig(design, encoder.name, encoder.fingerprint, width, vocabulary)
    )
    sample = examples[:: len(examples) // _NORMALIZATION_SAMPLE_SIZE + 1]
    photo_vectors = [vector for example in sample for vector in example.scene.vectors[:1]]
    region_vectors = [vector for example in sample for vector in example.scene.vectors[1:]]
    for row, vectors in enumerate((photo_vectors, region_vectors)):
        if vectors:
            std = np.std(vectors, axis=0)
            model.network.means[row] = torch.from_numpy(np.mean(vectors, axis=0))
            model.network.spreads[row] = torch.from_numpy(std + 0.1 * std.mean() + 1e-6)
    return model


def _drop_random_inputs(scene: Scene, rng: random.Random, keep_roles: bool) -> Scene:
    """Randomly drop regions, role labels or the predicate, since users may omit any of them."""
    value = rng.uniform(0.25 if keep_roles else 0, 1)
    if value < 0.15:
        keeps_predicate = rng.random() < 0.2
        return scene.drop_regions() if keeps_predicate else scene.keep_photo_only()
    if value < 0.25:
        return scene.drop_role_labels()
    return scene.drop_predicate() if value < 0.7 else scene


def _make_epoch_batches(
    examples: Sequence[CaptionExample], schedule: CaptionerSchedule, epoch: int, keep_roles: bool
) -> list[list[CaptionExample]]:
    seed = f"{schedule.seed} {epoch}"
    rng = random.Random(seed)
    sample = rng.sample(examples, min(schedule.examples or len(examples), len(examples)))
    augmented = [
        example._replace(scene=_drop_random_inputs(example.scene, rng, keep_roles))
        for example in sample
    ]
    return make_shuffled_batches(
        augmented, lambda example: example.text.count(" "), schedule.batch_size, seed
    )


def _compute_loss(model: CaptionModel, batch: Sequence[CaptionExample]) -> Any:
    """Return the mean cross-entropy per token of the reference captions."""
    sequences = [model.encode_text(example.text) for example in batch]
    return model.compute_token_losses([example.scene for example in batch], sequences)[0].mean()


def _compute_self_critical_loss(
    model: CaptionModel, reward: Reward, batch: Sequence[CaptionExample]
) -> Any:
    """Return the policy-gradient loss, with each scene's mean reward as baseline (Luo, 2020)."""
    scenes = [example.scene for example in batch]
    sample_words = decoding.create_sampler(temperature=_SAMPLING_TEMPERATURE)
    # Restoring the random state gives the gradient pass the same input dropout as the sampling.
    # Decoding is unconstrained, or the network would learn to make bad samples less probable by
    # raising the probability of a forbidden word.
    with torch.no_grad(), torch.random.fork_rng():
        sequences = decoding.decode_stepwise(
            model.network,
            model.collate_scenes(scenes),
            _SAMPLES_PER_SCENE,
            sample_words,
            unconstrained=True,
        )
    repeated_examples = [example for example in batch for _ in range(_SAMPLES_PER_SCENE)]
    texts = list(map(model.decode_word_ids, sequences))
    rewards = torch.tensor(reward(repeated_examples, texts)).view(-1, _SAMPLES_PER_SCENE)
    advantages = (rewards - rewards.mean(1, keepdim=True)).flatten().to(model.device)
    losses, sequence_indices = model.compute_token_losses(scenes, sequences, _SAMPLING_TEMPERATURE)
    weighted_losses = losses.clamp(max=_MAX_TOKEN_LOSS) * advantages[sequence_indices]
    policy_loss = weighted_losses.mean() / (advantages.std() + 1e-6)
    return policy_loss + _CROSS_ENTROPY_WEIGHT * _compute_loss(model, batch[::2])


def train_caption_model(
    model: CaptionModel,
    schedule: CaptionerSchedule,
    examples: Sequence[CaptionExample],
    dev_examples: Sequence[CaptionExample],
    reward: Reward | None,
    directory: Path,
    disable_progress: bool | None,
) -> list[float]:
    """Train `model`, and save the epoch with the best dev score.

    With `schedule.is_further`, the initial model competes with the epochs, so that a bad run
    cannot make it worse.

    Args:
        model: The model to train in place.
        schedule: The hyperparameters.
        examples: The training examples.
        dev_examples: The examples that select the best epoch.
        reward: The reward for self-critical training, or None for cross-entropy.
        directory: Receives the model and checkpoints. An existing checkpoint is resumed.
        disable_progress: Whether to hide the progress bar; with None, outside a terminal.

    Returns:
        The dev perplexity, or the mean dev reward, before training and after each epoch.
    """
    dev_scenes = [example.scene.drop_predicate() for example in dev_examples]
    if reward:
        for layer in model.network.modules():
            if isinstance(layer, torch.nn.Dropout) and layer is not model.network.blur:
                layer.p = 0  # The samples must come from the network that receives the gradient.

    def compute_dev_score() -> float:
        if reward:
            return fmean(reward(dev_examples, model.generate_captions(dev_scenes)))
        return -model.compute_perplexity(dev_scenes, [example.text for example in dev_examples])

    def compute_batch_loss(batch: list[CaptionExample]) -> Any:
        if reward:
            return _compute_self_critical_loss(model, reward, batch)
        return _compute_loss(model, batch)

    initial_score = compute_dev_score()
    if not (directory / CHECKPOINT_FILE).exists() and schedule.is_further:
        model.save(directory)
    trainer = Trainer(
        model.network,
        make_batches=lambda epoch: _make_epoch_batches(
            examples, schedule, epoch, keep_roles=bool(reward)
        ),
        compute_loss=compute_batch_loss,
        compute_dev_score=compute_dev_score,
        save_best_model=lambda: model.save(directory),
        checkpoint_directory=directory,
        epoch_count=schedule.epochs,
        learning_rate=schedule.learning_rate,
        seed=schedule.seed,
        baseline_score=initial_score if schedule.is_further else -inf,
    )
    description = "Training on the reward" if reward else "Training"
    scores = [initial_score, *trainer.train_epochs(description, disable_progress)]
    return scores if reward else [-score for score in scores]
