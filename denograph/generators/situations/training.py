"""Trains the frame model or the recurrent model."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from transformers import AutoModel

from denograph.errors import InputError, ModelError
from denograph.generators.situations.annotations import Annotation
from denograph.generators.situations.config import EMPTY_NOUN, RecognizerConfig
from denograph.generators.situations.features import (
    REGION_COUNT,
    ImageFeatures,
    RegionFeatureExtractor,
)
from denograph.generators.situations.model import FrameModel, PartialFrame, RoleAssignment
from denograph.generators.situations.network import UNASSIGNED
from denograph.generators.situations.space import NounEntry, SituationSpace
from denograph.metrics.situations import IOU_THRESHOLD, score_situations
from denograph.models.boxes import compute_iou
from denograph.models.loading import translate_load_errors
from denograph.models.pretrained import load_pretrained, load_tokenizer
from denograph.models.training import Trainer, make_shuffled_batches

_MAX_NOUNS = 2000
_DEFAULT_MIN_COUNT = 6
_NORMALIZATION_SAMPLE_SIZE = 1000


class FrameExample(NamedTuple):
    """One annotated frame of a photo.

    Attributes:
        photo_hash: The hash of the photo's content.
        features: The photo's features.
        annotation: The gold frame.
    """

    photo_hash: int
    features: ImageFeatures
    annotation: Annotation


@dataclass(frozen=True)
class RecognizerTrainingConfig:
    """A training run's architecture and hyperparameters. The fields are keys of `training.json`.

    Attributes:
        is_recurrent: Whether the model fills one role at a time, rather than all at once.
        language_model: The name or directory of the pretrained transformer.
        layers: How many of its first layers to keep, or None for all.
        epochs: The number of epochs.
        batch_size: The number of examples per step.
        learning_rate: The peak learning rate.
        seed: The random seed.
    """

    is_recurrent: bool
    language_model: str
    layers: int | None
    epochs: int
    batch_size: int
    learning_rate: float
    seed: int


def load_language_model(training_config: RecognizerTrainingConfig) -> tuple[Any, Any]:
    """Load the pretrained transformer that initializes a recognizer.

    Args:
        training_config: Names the model, and the number of layers to keep.

    Returns:
        The transformer, whose configuration states that number of layers, and its tokenizer.

    Raises:
        ModelError: The model cannot be loaded, or is not an encoder like BERT or LXMERT.
        InputError: `layers` exceeds the model's depth, or the model has no single depth.
    """
    name, layers = training_config.language_model, training_config.layers
    with translate_load_errors(name):
        transformer = load_pretrained(AutoModel, name, uses_pooler=False, dtype=torch.float32)
        tokenizer = load_tokenizer(name)
    if transformer.config.is_encoder_decoder or not tokenizer.cls_token or not tokenizer.mask_token:
        raise ModelError(f"{name} is not a text encoder like BERT or LXMERT")
    depth = transformer.config.num_hidden_layers
    if layers and (not isinstance(depth, int) or layers > depth):
        raise InputError(f"{name} has no first {layers} layers to keep; lower or omit `layers`")
    transformer.config.num_hidden_layers = layers or depth
    return transformer, tokenizer


def _build_noun_vocabulary(examples: Sequence[FrameExample]) -> list[str]:
    """Return `EMPTY_NOUN`, and the nouns that occur 6 times, or fewer in a small data set."""
    counts = Counter(
        noun
        for example in examples
        for frame in example.annotation.frames
        for noun in frame.values()
        if noun
    )
    min_count = min(_DEFAULT_MIN_COUNT, 1 + counts.total() // 5000)
    nouns = [noun for noun, count in counts.most_common(_MAX_NOUNS) if count >= min_count]
    return [EMPTY_NOUN, *nouns]


def _compute_noun_targets(model: FrameModel, annotation: Annotation) -> Any:
    """Return the fraction of annotators who chose each noun, of shape (roles, nouns)."""
    roles = model.get_roles(annotation.verb)
    targets = np.zeros((len(roles), len(model.noun_ids)), np.float32)
    for row, role in zip(targets, roles, strict=True):
        for noun in annotation.get_nouns(role):
            if noun in model.noun_ids:
                row[model.noun_ids[noun]] += 1 / len(annotation.frames)
    return targets


def _initialize_statistics(model: FrameModel, examples: Sequence[FrameExample]) -> None:
    """Fill the network's buffers of label counts and of feature means and deviations."""
    network = model.network
    slot_counts = np.zeros(network.slot_counts.shape, np.float32)
    for _, _, annotation in examples:
        verb = annotation.verb
        slot_ids = [model.slot_ids[verb, role] for role in model.get_roles(verb)]
        slot_counts[slot_ids] += _compute_noun_targets(model, annotation)
    verb_counts = Counter(example.annotation.verb for example in examples)
    network.verb_counts += model.to_tensor([verb_counts[verb] for verb in model.verb_ids])
    network.slot_counts += model.to_tensor(slot_counts)
    network.role_shares.index_add_(0, network.slot_roles, network.slot_counts).add_(0.05)
    network.role_shares /= network.role_shares.sum(1, keepdim=True)
    sample = examples[:: len(examples) // _NORMALIZATION_SAMPLE_SIZE + 1]
    photo_vectors = [example.features.vector for example in sample]
    region_rows = [row for example in sample for row in example.features.regions]
    for buffer, rows in (network.photo_norm, photo_vectors), (network.region_norm, region_rows):
        values = model.to_tensor(rows)
        std = values.std(0, correction=0)
        buffer += torch.stack([values.mean(0), std + 0.1 * std.mean() + 1e-3])


@torch.no_grad()  # type: ignore[untyped-decorator]
def _copy_pretrained_weights(model: FrameModel, transformer: Any, tokenizer: Any) -> None:
    """Copy the transformer's weights, and embed each verb, role and noun as its subwords' mean."""
    network = model.network
    subword_embeddings = transformer.get_input_embeddings().weight
    transformer.set_input_embeddings(network.body.get_input_embeddings())
    network.body.load_state_dict(transformer.state_dict(), strict=False)
    for embedding, words in (
        (network.verbs, list(model.verb_ids)),
        (network.roles, model.config.roles),
        (network.nouns, list(map(model.space.get_word, model.config.nouns))),
    ):
        texts = [word or "nothing" for word in words]
        encodings = tokenizer(texts, add_special_tokens=False).input_ids
        means = [subword_embeddings[token_ids or [0]].mean(0) for token_ids in encodings]
        embedding.weight.copy_(torch.stack(means))


def create_frame_model(
    examples: Sequence[FrameExample],
    space: SituationSpace,
    feature_extractor: RegionFeatureExtractor,
    training_config: RecognizerTrainingConfig,
    language_model: tuple[Any, Any],
) -> FrameModel:
    """Create an untrained model, with its vocabulary and statistics from `examples`.

    Args:
        examples: The training examples; at least one.
        space: The verbs and roles.
        feature_extractor: The extractor that computed the examples' features.
        training_config: The architecture and the seed.
        language_model: The result of `load_language_model`, which this function modifies.

    Returns:
        The model, initialized from the pretrained transformer.
    """
    transformer, tokenizer = language_model
    nouns = _build_noun_vocabulary(examples)
    noun_words = {noun: space.get_word(noun) for noun in nouns[1:]}
    noun_entries = {noun: NounEntry([word]) for noun, word in noun_words.items()}
    features = examples[0].features
    config = RecognizerConfig(
        is_recurrent=training_config.is_recurrent,
        grounds=any(example.annotation.bb is not None for example in examples),
        language_model=transformer.config.to_dict() | {"_name_or_path": ""},
        encoder=feature_extractor.encoder.name,
        side=feature_extractor.detector.side,
        fingerprint=feature_extractor.encoder.fingerprint + feature_extractor.fingerprint,
        widths=(len(features.vector), features.regions.shape[1]),
        space=SituationSpace(space.verbs, noun_entries),
        nouns=nouns,
        training_photo_hashes=sorted({example.photo_hash for example in examples}),
    )
    torch.manual_seed(training_config.seed % 2**63)
    model = FrameModel(config)
    _copy_pretrained_weights(model, transformer, tokenizer)
    _initialize_statistics(model, examples)
    if noun_words:
        query_vectors = feature_extractor.detector.embed_queries(list(noun_words.values()))
        model.network.queries[1:] = model.to_tensor(query_vectors)
    return model


def _compute_region_ious(example: FrameExample, role: str) -> Any:
    """Return each region's IoU with the role's gold box, or None if it has no box."""
    box = example.annotation.get_box(role)
    return box and compute_iou([example.annotation.normalize_box(box)], example.features.boxes)[0]


def _compute_region_targets(example: FrameExample, role: str) -> list[bool]:
    """Return whether each region, and last "no region", is correct for the role.

    If the role has a box that no region matches, every region is preferred to no region.
    """
    if example.annotation.bb is None:
        return [True] * (REGION_COUNT + 1)
    if (ious := _compute_region_ious(example, role)) is None:
        return [False] * REGION_COUNT + [True]
    return [*(ious > IOU_THRESHOLD if ious.max() > IOU_THRESHOLD else ious >= 0), False]


def _sample_partial_frame(
    model: FrameModel, example: FrameExample, rng: random.Random
) -> PartialFrame:
    """Return the model's input. A recurrent model gets a random prefix of one annotator's roles."""
    roles = model.get_roles(example.annotation.verb)
    gold_nouns = rng.choice(example.annotation.frames)
    assigned_count = rng.randrange(len(roles)) if model.config.is_recurrent else 0
    assignments = []
    for role in roles[:assigned_count]:
        ious = _compute_region_ious(example, role)
        has_region = ious is not None and ious.max() > IOU_THRESHOLD
        noun_id = model.noun_ids.get(gold_nouns[role], UNASSIGNED)
        assignments.append(RoleAssignment(noun_id, ious.argmax() if has_region else UNASSIGNED))
    return PartialFrame(example.features, example.annotation.verb, assignments)


def _compute_loss(model: FrameModel, batch: Sequence[tuple[FrameExample, PartialFrame]]) -> Any:
    """Return the cross-entropy of each annotator's noun in a correct region, plus the verb's."""
    role_rows = [
        (_compute_region_targets(example, role), index >= len(frame.assignments))
        for example, frame in batch
        for index, role in enumerate(model.get_roles(frame.verb))
    ]
    is_correct_region, is_unassigned = (
        model.to_tensor(column).bool() for column in zip(*role_rows, strict=True)
    )
    noun_targets = model.to_tensor(
        np.concatenate([_compute_noun_targets(model, example.annotation) for example, _ in batch])
    )
    inputs = model.collate_inputs([frame for _, frame in batch])
    logits = model.network(inputs, noun_targets)
    rows, noun_ids = (noun_targets * is_unassigned[:, None]).nonzero(as_tuple=True)
    # The box belongs to the other annotators' nouns, so an empty role is correct with any region.
    is_correct = is_correct_region[rows] | (noun_ids == 0)[:, None]
    correct_logits = logits[rows, noun_ids].masked_fill(~is_correct, -torch.inf)
    noun_losses = logits.flatten(1).logsumexp(1)[rows] - correct_logits.logsumexp(1)
    verb_logits = model.network.compute_verb_logits(inputs.vectors)
    verb_loss = torch.nn.functional.cross_entropy(verb_logits, inputs.verbs)
    return (noun_losses * noun_targets[rows, noun_ids]).sum() / is_unassigned.sum() + verb_loss


def train_frame_model(
    model: FrameModel,
    training_config: RecognizerTrainingConfig,
    examples: Sequence[FrameExample],
    dev_examples: Sequence[FrameExample],
    directory: Path,
    disable_progress: bool | None,
) -> list[float]:
    """Train `model`, and save the epoch with the best dev score.

    Args:
        model: The model to train in place.
        training_config: The hyperparameters.
        examples: The training examples.
        dev_examples: The examples that select the best epoch.
        directory: Receives the model and checkpoints. An existing checkpoint is resumed.
        disable_progress: Whether to hide the progress bar; with None, outside a terminal.

    Returns:
        For each epoch, the mean of SWiG's value and grounded-value on `dev_examples`, given the
        gold verbs. Without boxes, it is the value alone.
    """

    def make_epoch_batches(epoch: int) -> list[list[tuple[FrameExample, PartialFrame]]]:
        seed = f"{training_config.seed} {epoch}"
        rng = random.Random(seed)
        pairs = [(example, _sample_partial_frame(model, example, rng)) for example in examples]
        return make_shuffled_batches(
            pairs, lambda pair: len(pair[0].annotation.frames[0]), training_config.batch_size, seed
        )

    def compute_dev_score() -> float:
        annotations = [example.annotation for example in dev_examples]
        frame_lists = model.predict_frames(
            [example.features for example in dev_examples],
            [annotation.verb for annotation in annotations],
        )
        predictions = [
            annotation.build_prediction(frames[0])
            for annotation, frames in zip(annotations, frame_lists, strict=True)
        ]
        scores = score_situations([annotation.to_gold() for annotation in annotations], predictions)
        return (scores["value"] + scores.get("grounded-value", scores["value"])) / 2

    trainer = Trainer(
        model.network,
        make_batches=make_epoch_batches,
        compute_loss=lambda batch: _compute_loss(model, batch),
        compute_dev_score=compute_dev_score,
        save_best_model=lambda: model.save(directory),
        checkpoint_directory=directory,
        epoch_count=training_config.epochs,
        learning_rate=training_config.learning_rate,
        seed=training_config.seed,
    )
    return trainer.train_epochs("Training", disable_progress)
