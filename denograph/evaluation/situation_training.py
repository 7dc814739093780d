"""Trains a situation recognizer on a data set in SWiG's format, and scores it."""

from dataclasses import asdict, dataclass, replace
from pathlib import Path

from msgspec import json
from xxhash import xxh3_64_hexdigest

from denograph.corpus.loader import FilePath
from denograph.errors import InputError
from denograph.evaluation.datasets.photos import (
    CaptionedPhoto,
    PhotoDatasetLoader,
    get_default_encoder_name,
    resolve_photo_directory,
    split_train_dev,
)
from denograph.evaluation.datasets.swig import (
    DEV_FILE,
    TEST_FILE,
    TRAIN_FILE,
    Annotations,
    find_sibling_file,
    load_space,
    read_annotations,
    resolve_split_file,
)
from denograph.evaluation.situation_report import SituationReport, report_recognizer
from denograph.generators.situations.features import RegionFeatureExtractor
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph, pin_graph
from denograph.models.loading import ModelName, require_torch, resolve_model_name
from denograph.models.run_directory import (
    load_or_train,
    lock_run_directory,
    validate_positive_settings,
    validate_training_directory,
)
from denograph.retrieval.indexing import DEFAULT_TEXT_MODEL


@dataclass(frozen=True)
class TrainedRecognizer:
    """The result of `train_recognizer`.

    Attributes:
        model: The directory that has the best epoch's model.
        frames: The number of training frames. A photo has one for each of its verbs.
        dev_frames: The number of dev frames.
        dev: The mean of the value and grounded-value metrics on dev, after each epoch.
        skipped: By photo name, the reason why a photo was not used.
    """

    model: str
    frames: int
    dev_frames: int
    dev: list[float]
    skipped: dict[str, str]


def train_recognizer(
    graph: Graph,
    data: FilePath,
    output: FilePath,
    *,
    recurrent: bool = False,
    dev: FilePath | None = None,
    space: FilePath | None = None,
    photos: FilePath | None = None,
    language_model: ModelName | None = None,
    layers: int | None = None,
    encoder: ModelName | None = None,
    side: int | None = None,
    epochs: int = 4,
    batch_size: int = 32,
    learning_rate: float = 4e-4,
    seed: int = 0,
    progress: bool | None = None,
) -> TrainedRecognizer:
    """Train a situation recognizer. A repeated call resumes the run.

    Args:
        graph: Supplies the default photos and encoder, and the directory for cached features.
        data: A data set's directory, or its training file, in imSitu's or SWiG's format.
        output: The model's directory. It must be new, be empty, or have this run.
        recurrent: Fill the roles one at a time, each conditioned on the earlier ones. If false,
            fill all at once.
        dev: The dev annotations. None uses the data set's `dev.json`, or else holds out 5% of the
            photos, and at most 250.
        space: The file of verbs, roles and nouns. None uses the data set's, or else derives it.
        photos: The directory of the photos. None uses that of the graph's index.
        language_model: The hub name or directory of a model such as BERT or LXMERT. None means
            all-MiniLM-L6-v2.
        layers: The number of its first layers to keep. None keeps all.
        encoder: The hub name or directory of the frozen image encoder. None uses the model of the
            graph's index, or else SigLIP.
        side: The detector's input size in pixels, a multiple of 32 from 192 to 768. None means 384.
        epochs: The number of passes over the training frames.
        batch_size: The number of frames in each step.
        learning_rate: The peak rate.
        seed: Seeds the initial weights, the batches and dropout.
        progress: Whether to show progress bars. None shows them on a terminal.

    Returns:
        The model's directory, and its dev scores.

    Raises:
        InputError: An option or a data file is invalid, no usable photo remains, or `output` has
            other files or a run with other settings.
        ModelError: A model cannot be loaded, or the training diverges.
    """
    graph, output_directory = pin_graph(graph), Path(output).expanduser()
    train_path = resolve_split_file(data, TRAIN_FILE)
    validate_positive_settings(
        layers=layers, epochs=epochs, batch_size=batch_size, learning_rate=learning_rate
    )
    validate_training_directory(output_directory)
    paths = train_path, find_sibling_file(train_path, dev, DEV_FILE)
    annotations_by_path = {path: read_annotations(path) for path in paths if path}
    situation_space = load_space(annotations_by_path, space)
    annotation_splits = list(annotations_by_path.values())
    loader = PhotoDatasetLoader(
        graph, resolve_photo_directory(graph, photos), resolve_disable_progress(progress)
    )
    train_file_photos, *dev_file_photos = (
        loader.load_from_names(annotations, path)
        for path, annotations in annotations_by_path.items()
    )
    photo_splits = split_train_dev(train_file_photos, next(iter(dev_file_photos), None))
    require_torch()
    # These import torch.
    from denograph.generators.situations import training
    from denograph.models.embedders import ImageEncoder

    language_model_name = resolve_model_name(language_model or DEFAULT_TEXT_MODEL)
    config = training.RecognizerTrainingConfig(
        recurrent, language_model_name, layers, epochs, batch_size, learning_rate, seed
    )
    pretrained = training.load_language_model(config)
    image_encoder = ImageEncoder(resolve_model_name(encoder or get_default_encoder_name(graph)))
    extractor = RegionFeatureExtractor(image_encoder, side)
    photo_hashes = [[photo.content_hash for photo in split] for split in photo_splits]
    encoded_data = json.encode([annotation_splits, situation_space.verbs, photo_hashes])
    settings = asdict(config) | {
        "encoder": image_encoder.fingerprint,
        "side or detector": extractor.fingerprint,
        "photos or annotations": xxh3_64_hexdigest(encoded_data),
    }

    def build_examples(
        split: list[CaptionedPhoto], annotations: Annotations
    ) -> list[training.FrameExample]:
        features_by_name = loader.extract_image_features(split, extractor)
        return [
            training.FrameExample(photo.content_hash, features_by_name[photo.image_id], gold)
            for photo in split
            if photo.image_id in features_by_name
            for gold in annotations[photo.image_id].iterate_annotations()
        ]

    def run_training() -> TrainedRecognizer:
        train_examples = build_examples(photo_splits[0], annotation_splits[0])
        # Without a dev file, the dev photos' annotations are in the training file.
        dev_examples = build_examples(photo_splits[1], annotation_splits[-1])
        if not train_examples or not dev_examples:
            raise InputError(f"no usable {'dev' if train_examples else 'training'} photo remains")
        model = training.create_frame_model(
            train_examples, situation_space, extractor, config, pretrained
        )
        dev_scores = training.train_frame_model(
            model, config, train_examples, dev_examples, output_directory, loader.disable_progress
        )
        # The model's path is not stored, so that its directory can be moved.
        return TrainedRecognizer(
            "", len(train_examples), len(dev_examples), dev_scores, loader.skipped
        )

    with lock_run_directory(output_directory, settings):
        result = load_or_train(output_directory, TrainedRecognizer, run_training)
    return replace(result, model=str(output_directory))


def score_test_split(
    graph: Graph, data: FilePath, model: FilePath, photos: FilePath | None
) -> SituationReport | None:
    """Score a trained recognizer on the test split of the data set that it was trained on.

    Args:
        graph: The graph that supplies the prior.
        data: The data set's directory, or its training file.
        model: The recognizer's directory.
        photos: The directory of the photos. None uses that of the graph's index.

    Returns:
        The report, or None if the data set has no `test.json`.

    Raises:
        InputError: As for `report_recognizer`.
        ModelError: The model cannot be loaded.
    """
    train_path = resolve_split_file(data, TRAIN_FILE)
    if not (test_path := find_sibling_file(train_path, None, TEST_FILE)):
        return None
    return report_recognizer(
        graph, test_path, models=[model], train=train_path, photos=photos, untrained=False
    )
