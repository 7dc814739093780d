"""Trains a captioner on a graph's photos."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from msgspec import json
from xxhash import xxh3_64_hexdigest

from denograph.corpus.loader import FilePath
from denograph.errors import InputError
from denograph.evaluation.datasets.photos import (
    PhotoDatasetLoader,
    get_default_encoder_name,
    resolve_photo_directory,
    split_train_dev,
)
from denograph.generators.captioning.config import Recap, read_captioner_config
from denograph.generators.captioning.rewards import create_combined_reward, validate_reward_names
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph, pin_graph
from denograph.metrics.smatch_alignment import AmrParser
from denograph.models.loading import (
    ModelName,
    compute_model_fingerprint,
    require_torch,
    resolve_model_name,
)
from denograph.models.run_directory import (
    load_or_train,
    lock_run_directory,
    validate_positive_settings,
    validate_training_directory,
)


@dataclass(frozen=True)
class TrainedCaptioner:
    """The result of `train_captioner`.

    Attributes:
        model: The directory that has the best epoch's model.
        photos: The number of training photos.
        dev_photos: The number of dev photos.
        measure: "perplexity", or "reward" after self-critical training.
        start: The dev `measure` of the initial model, or None for a new model.
        dev: The dev `measure` after each epoch.
        skipped: By image id, the reason why a photo was not used.
    """

    model: str
    photos: int
    dev_photos: int
    measure: str
    start: float | None
    dev: list[float]
    skipped: dict[str, str]


def _validate_architecture_options(
    start: Path | None,
    rewards: list[str],
    has_boxes: bool,
    encoder: ModelName | None,
    image_at: str | None,
) -> None:
    """Raise `InputError` if the options conflict with each other, or with the model in `start`."""
    if rewards and not start:
        raise InputError("`rewards` requires a trained captioner. Give its directory in `start`")
    if start and (encoder or image_at):
        parameter = "encoder" if encoder else "image_at"
        raise InputError(f"`{parameter}` is determined by the captioner in {start}")
    if start and isinstance(read_captioner_config(start).design, Recap) != has_boxes:
        cause = "takes no roles, so omit" if has_boxes else "takes roles, so it requires"
        raise InputError(f"the captioner in {start} {cause} `boxes`")
    if has_boxes and image_at:
        raise InputError("`image_at` applies to Show and Tell, but `boxes` trains ReCAP")
    if image_at not in (None, "first", "every"):
        raise InputError(f'`image_at` must be "first" or "every", not {image_at!r}')


def train_captioner(
    graph: Graph,
    output: FilePath,
    *,
    photos: FilePath | None = None,
    dev: FilePath | None = None,
    boxes: FilePath | None = None,
    encoder: ModelName | None = None,
    image_at: str | None = None,
    start: FilePath | None = None,
    rewards: Iterable[str] = (),
    amr_parser: AmrParser | None = None,
    epochs: int | None = None,
    examples: int | None = None,
    batch_size: int | None = None,
    learning_rate: float | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> TrainedCaptioner:
    """Train Show and Tell, or ReCAP if `boxes` is given. A repeated call resumes the run.

    Args:
        graph: The graph whose images and captions are the training data.
        output: The model's directory. It must be new, be empty, or have this run.
        photos: The directory of the photos. None uses that of the graph's index.
        dev: A caption file of dev images. None holds out 5% of the photos, and at most 250.
        boxes: Flickr30k Entities, as a directory or an archive. Its captions replace the graph's.
        encoder: The hub name or directory of the frozen image encoder. None uses the model of the
            graph's index, or else SigLIP.
        image_at: For Show and Tell, whether the LSTM receives the photo at the "first" step or at
            "every" step. None means "every".
        start: The directory of a trained captioner to continue from.
        rewards: Any of "smatch", "cider" and "similarity", summed for self-critical training.
            They require `start`.
        amr_parser: Parses texts to AMR for the Smatch reward. None uses denograph's readings.
        epochs: None means 8, or 2 with `rewards`.
        examples: The number of captions to sample for each epoch. None uses all.
        batch_size: None means 64, or 32 with `rewards`.
        learning_rate: The peak rate. None means 2e-3, 1e-3 for ReCAP, or 1.5e-4 with `start`.
        seed: Seeds the initial weights, the batches and dropout.
        progress: Whether to show progress bars. None shows them on a terminal.

    Returns:
        The model's directory, and its dev scores.

    Raises:
        InputError: An option is invalid, no usable photo remains, or `output` has other files or a
            run with other settings.
        ModelError: A model cannot be loaded, or the training diverges.
    """
    graph, rewards = pin_graph(graph), validate_reward_names(rewards)
    output_directory = Path(output).expanduser()
    start_directory = Path(start).expanduser() if start else None
    _validate_architecture_options(start_directory, rewards, bool(boxes), encoder, image_at)
    validate_positive_settings(
        epochs=epochs, examples=examples, batch_size=batch_size, learning_rate=learning_rate
    )
    validate_training_directory(output_directory)
    loader = PhotoDatasetLoader(
        graph, resolve_photo_directory(graph, photos), resolve_disable_progress(progress)
    )
    require_torch()
    # These import torch.
    from denograph.generators.captioning import training
    from denograph.generators.captioning.model import CaptionModel
    from denograph.models.embedders import ImageEncoder

    schedule = training.CaptionerSchedule(
        epochs or (2 if rewards else 8),
        examples,
        batch_size or (32 if rewards else 64),
        learning_rate or (1.5e-4 if start_directory else 1e-3 if boxes else 2e-3),
        seed,
        is_further=bool(start_directory),
    )
    start_model = CaptionModel.load(start_directory) if start_directory else None
    encoder_name = encoder or get_default_encoder_name(graph)
    if start_model:
        image_encoder = start_model.load_image_encoder()
    else:
        image_encoder = ImageEncoder(resolve_model_name(encoder_name))
    dev_photos = loader.load_from_file(Path(dev).expanduser()) if dev else None
    splits = split_train_dev(loader.load_from_graph(), dev_photos)
    if boxes:
        splits = loader.attach_roles(splits, Path(boxes).expanduser())
    data = [[(photo.content_hash, photo.captions) for photo in split] for split in splits]
    settings = asdict(schedule) | {
        "encoder": image_encoder.fingerprint,
        "image_at": image_at or "every",
        "start": start_model and compute_model_fingerprint(start_model.network),
        "rewards": rewards,
        "amr_parser": getattr(amr_parser, "__qualname__", type(amr_parser).__name__),
        "photos or captions": xxh3_64_hexdigest(json.encode(data)),
    }

    def run_training() -> TrainedCaptioner:
        train_examples, dev_examples = (
            loader.build_caption_examples(split, image_encoder) for split in splits
        )
        if not train_examples or not dev_examples:
            raise InputError(f"no usable {'dev' if train_examples else 'training'} photo remains")
        image_at_every_step = None if boxes else image_at != "first"
        model = start_model or training.create_caption_model(
            train_examples, image_encoder, image_at_every_step, seed
        )
        reward = None
        if rewards:
            all_examples = train_examples + dev_examples
            reward = create_combined_reward(rewards, all_examples, image_encoder.name, amr_parser)
        model.config.training_photo_hashes = sorted(
            {*model.config.training_photo_hashes, *(photo.content_hash for photo in splits[0])}
        )
        initial_score, *dev_scores = training.train_caption_model(
            model,
            schedule,
            train_examples,
            dev_examples,
            reward,
            output_directory,
            loader.disable_progress,
        )
        return TrainedCaptioner(
            model="",  # not stored, so that the directory can be moved
            photos=len({example.image for example in train_examples}),
            dev_photos=len({example.image for example in dev_examples}),
            measure="reward" if reward else "perplexity",
            start=initial_score if start_directory else None,
            dev=dev_scores,
            skipped=loader.skipped,
        )

    with lock_run_directory(output_directory, settings):
        result = load_or_train(output_directory, TrainedCaptioner, run_training)
    return replace(result, model=str(output_directory))
