"""The training loop of all models. It saves the best epoch, and resumes from its checkpoint."""

import json
import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf, isfinite
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from tqdm import tqdm

from denograph.errors import ModelError
from denograph.models.device import has_fast_bfloat16
from denograph.models.run_directory import CHECKPOINT_FILE
from denograph.utils.files import write_atomically

CHECKPOINT_INTERVAL_SECONDS = 180
_WARMUP_FRACTION = 0.06
_BATCHES_PER_BUCKET = 20


def make_shuffled_batches[Item](
    items: Sequence[Item], get_length: Callable[[Item], int], batch_size: int, seed: str
) -> list[list[Item]]:
    """Shuffle items into batches of similar lengths, which need little padding.

    Args:
        items: The training examples.
        get_length: Returns an item's length, in any unit.
        batch_size: The number of items in each batch but one, which may have fewer.
        seed: Determines the result.

    Returns:
        The batches, in random order.
    """
    rng, bucket_size = random.Random(seed), batch_size * _BATCHES_PER_BUCKET
    shuffled = rng.sample(items, len(items))
    buckets = (shuffled[i : i + bucket_size] for i in range(0, len(shuffled), bucket_size))
    ordered = [item for bucket in buckets for item in sorted(bucket, key=get_length)]
    batches = [ordered[i : i + batch_size] for i in range(0, len(ordered), batch_size)]
    return rng.sample(batches, len(batches))


@dataclass
class Trainer[Batch]:
    """Trains a model with AdamW, a linear warm-up and a linear decay.

    Attributes:
        model: A torch module. Only parameters that require gradients are trained.
        make_batches: Returns an epoch's batches from its index. It must be deterministic, and
            return the same number for every epoch.
        compute_loss: Returns a batch's loss, as a scalar tensor.
        compute_dev_score: Scores the model after each epoch. Higher is better.
        save_best_model: Called when the dev score is the best so far.
        checkpoint_directory: Where the checkpoint is written.
        epoch_count: The total number of epochs, including those before a resume.
        learning_rate: The peak learning rate.
        seed: Seeds torch at each step.
        baseline_score: The dev score that an epoch must exceed to be saved.
    """

    model: Any
    make_batches: Callable[[int], Sequence[Batch]]
    compute_loss: Callable[[Batch], Any]
    compute_dev_score: Callable[[], float]
    save_best_model: Callable[[], object]
    checkpoint_directory: Path
    epoch_count: int
    learning_rate: float
    seed: int = 0
    baseline_score: float = -inf

    def __post_init__(self) -> None:
        self._weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(self._weights, self.learning_rate, fused=True)
        self._step = 0
        self._dev_scores: list[float] = []

    def _save_checkpoint(self) -> None:
        tensors = {f"{index}.weight": weight.detach() for index, weight in enumerate(self._weights)}
        for index, state in self._optimizer.state_dict()["state"].items():
            tensors |= {f"{index}.{name}": value for name, value in state.items()}
        with write_atomically(self.checkpoint_directory / CHECKPOINT_FILE) as path:
            save_file(tensors, path, {"progress": json.dumps([self._step, self._dev_scores])})

    def _load_checkpoint(self, path: Path) -> None:
        states: dict[int, dict[str, Any]] = {}
        try:
            with safe_open(path, "pt") as file:
                self._step, self._dev_scores = json.loads(file.metadata()["progress"])
                for key in file.keys():  # noqa: SIM118
                    index, name = key.split(".")
                    states.setdefault(int(index), {})[name] = file.get_tensor(key).clone()
        except SafetensorError as error:
            raise ModelError(f"{path} is corrupt: {error}. Remove it to restart") from error
        for index, weight in enumerate(self._weights):
            saved_weight = states.get(index, {}).get("weight")
            if saved_weight is None or saved_weight.shape != weight.shape:
                raise ModelError(f"{path} lacks weight {index} of this model. Remove it to restart")
        for index, state in states.items():
            self._weights[index].data.copy_(state.pop("weight"))
        optimizer_states = {index: state for index, state in states.items() if state}
        self._optimizer.load_state_dict({**self._optimizer.state_dict(), "state": optimizer_states})

    def _make_divergence_error(self, quantity: str) -> ModelError:
        return ModelError(
            f"the {quantity} is NaN or infinite at step {self._step}; "
            f"lower `learning_rate` ({self.learning_rate:g})"
        )

    def _train_batch(self, batch: Batch, completed_fraction: float) -> float:
        """Take one optimizer step, at `completed_fraction` of the run, and return the loss."""
        # Seeded by the step, so that a resumed run has the dropout masks of an uninterrupted one.
        torch.manual_seed((self.seed * 1_000_003 + self._step) % 2**63)
        rate_factor = min(
            completed_fraction / _WARMUP_FRACTION, (1 - completed_fraction) / (1 - _WARMUP_FRACTION)
        )
        for group in self._optimizer.param_groups:
            group["lr"] = self.learning_rate * rate_factor
        device = self._weights[0].device
        self.model.train()
        with torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bfloat16(device)):
            loss = self.compute_loss(batch)
        if not loss.isfinite():
            raise self._make_divergence_error("loss")
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 1.0, foreach=True)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._step += 1
        return float(loss.detach())

    def train_epochs(self, progress_label: str, disable_progress: bool | None) -> list[float]:
        """Train the remaining epochs, from the checkpoint if there is one.

        The checkpoint stays, so that the caller can delete it after it has stored the scores.

        Args:
            progress_label: The label of the progress bar.
            disable_progress: Whether to hide the bar. None hides it except on a terminal.

        Returns:
            The dev score of every epoch.

        Raises:
            ModelError: The checkpoint is corrupt, or the loss or dev score is NaN or infinite.
        """
        if (checkpoint_path := self.checkpoint_directory / CHECKPOINT_FILE).exists():
            self._load_checkpoint(checkpoint_path)
        steps_per_epoch = len(self.make_batches(0))
        total_steps, last_save_time = steps_per_epoch * self.epoch_count, time.monotonic()
        with tqdm(
            desc=progress_label,
            total=total_steps,
            initial=self._step,
            unit=" steps",
            disable=disable_progress,
        ) as bar:
            for epoch in range(len(self._dev_scores), self.epoch_count):
                for batch in self.make_batches(epoch)[self._step - epoch * steps_per_epoch :]:
                    loss = self._train_batch(batch, (self._step + 0.5) / total_steps)
                    bar.set_postfix(loss=loss, refresh=False)
                    bar.update()
                    if time.monotonic() - last_save_time > CHECKPOINT_INTERVAL_SECONDS:
                        self._save_checkpoint()
                        last_save_time = time.monotonic()
                if not isfinite(score := self.compute_dev_score()):
                    raise self._make_divergence_error("dev score")
                if score > max([self.baseline_score, *self._dev_scores]):
                    self.save_best_model()
                self._dev_scores.append(score)
                self._save_checkpoint()
        return self._dev_scores
