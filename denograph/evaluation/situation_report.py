"""Scores situation recognizers and frequency baselines on held-out photos, by SWiG's metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

from denograph.corpus.loader import FilePath
from denograph.errors import InputError
from denograph.evaluation.datasets.photos import (
    CaptionedPhoto,
    PhotoDatasetLoader,
    resolve_photo_directory,
    validate_held_out,
)
from denograph.evaluation.datasets.swig import (
    TEST_FILE,
    TRAIN_FILE,
    Annotations,
    find_sibling_file,
    load_space,
    read_annotations,
    resolve_split_file,
    validate_annotation_roles,
)
from denograph.generators import SituationRecognizer
from denograph.generators.situations.annotations import Annotation
from denograph.generators.situations.features import ImageFeatures, RegionFeatureExtractor
from denograph.generators.situations.results import TOP_FRAME_COUNT, RoleFiller, SituationFrame
from denograph.generators.situations.space import SituationSpace
from denograph.generators.situations.word_lists import POSTURE_VERBS
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph
from denograph.metrics.situations import matches_gold_box, score_situations
from denograph.models.boxes import compute_areas, scale_box
from denograph.models.loading import ModelName
from denograph.retrieval import Searcher
from denograph.retrieval.index_store import PHOTOS
from denograph.utils.iterables import collect_items
from denograph.utils.notebook import HtmlRepr

TOP_K_BY_SETTING = {"given verb": None, "top-1": 1, "top-5": TOP_FRAME_COUNT}
_BATCH_SIZE = 64
_TestExamples = list[tuple[Annotation, ImageFeatures]]


@dataclass(frozen=True)
class SituationRow(HtmlRepr):
    """The scores of one system.

    Attributes:
        system: The name of the baseline or recognizer.
        scores: By setting ("given verb", "top-1", "top-5") and then by metric, from 0 to 1.
        recall: The fraction of gold boxes that a detected region matches. None without gold boxes.
        used: The fraction of photos with a caption that uses the top verb, and the same for the
            top verb that is not a posture. None unless every annotation lists its captions' verbs.
    """

    system: str
    scores: dict[str, dict[str, float]]
    recall: float | None
    used: tuple[float, float] | None


@dataclass(frozen=True)
class SituationReport:
    """The result of `report_recognizer`.

    Attributes:
        photos: The number of photos that were scored.
        rows: The scores of each system.
        skipped: By photo name, the reason why a photo was not scored.
    """

    photos: int
    rows: list[SituationRow]
    skipped: dict[str, str]


def _compute_region_recall(examples: _TestExamples) -> float | None:
    matches = [
        matches_gold_box(
            gold_box, [scale_box(box, gold.width or 1, gold.height or 1) for box in features.boxes]
        )
        for gold, features in examples
        for role in gold.frames[0]
        if (gold_box := gold.get_box(role))
    ]
    return fmean(matches) if matches else None


def _compute_verb_usage(
    examples: _TestExamples, verb_rankings: Sequence[Sequence[str]]
) -> tuple[float, float] | None:
    """Compute `SituationRow.used`."""

    def compute_fraction(ignored_verbs: Sequence[str]) -> float:
        top_verbs = (
            next((verb for verb in ranking if verb not in ignored_verbs), None)
            for ranking in verb_rankings
        )
        return fmean(
            verb in gold.verbs for verb, (gold, _) in zip(top_verbs, examples, strict=True)
        )

    if not all(gold.verbs for gold, _ in examples):
        return None
    return compute_fraction(()), compute_fraction(POSTURE_VERBS)


def _score_predictions(
    system: str,
    examples: _TestExamples,
    frames: list[SituationFrame],
    verb_rankings: list[list[str]],
) -> SituationRow:
    """Score each example's predicted frame for its gold verb, and its ranking of verbs."""
    golds = [gold.to_gold() for gold, _ in examples]
    predictions = [
        gold.build_prediction(frame, verbs)
        for (gold, _), frame, verbs in zip(examples, frames, verb_rankings, strict=True)
    ]
    scores = {
        setting: score_situations(golds, predictions, top_k)
        for setting, top_k in TOP_K_BY_SETTING.items()
    }
    recall = _compute_region_recall(examples)
    return SituationRow(system, scores, recall, _compute_verb_usage(examples, verb_rankings))


def _score_baselines(
    train: Annotations,
    space: SituationSpace,
    examples: _TestExamples,
    extractor: RegionFeatureExtractor,
) -> Iterator[SituationRow]:
    """Score the most frequent verbs, with the most frequent noun for each verb and role."""
    verb_counts = Counter[str]()
    noun_counts: dict[tuple[str, str], Counter[str]] = {}
    for photo_annotation in train.values():
        for annotation in photo_annotation.iterate_annotations():
            verb_counts[annotation.verb] += 1
            for role in annotation.frames[0]:
                nouns = sorted(set(annotation.get_nouns(role)))
                noun_counts.setdefault((annotation.verb, role), Counter()).update(nouns)
    verb_rankings = [[verb for verb, _ in verb_counts.most_common(TOP_FRAME_COUNT)]] * len(examples)

    def fill_role(verb: str, role: str, features: ImageFeatures, by_area: bool) -> RoleFiller:
        if not (noun := (noun_counts.get((verb, role)) or Counter([""])).most_common(1)[0][0]):
            return RoleFiller(None, 1)
        word = space.get_word(noun)
        if by_area:
            region_scores = compute_areas(features.boxes)
        else:
            region_scores = features.compute_noun_logits(extractor.detector.embed_queries([word]))
        return RoleFiller(word, 1, features.get_box(int(region_scores.argmax())), noun)

    for name, by_area in ("largest box", True), ("detector's box", False):
        frames = [
            SituationFrame(
                gold.verb,
                None,
                {role: fill_role(gold.verb, role, features, by_area) for role in gold.frames[0]},
            )
            for gold, features in examples
        ]
        yield _score_predictions(f"most frequent, {name}", examples, frames, verb_rankings)


def _score_recognizer(
    recognizer: SituationRecognizer,
    name: str,
    examples: _TestExamples,
    disable_progress: bool | None,
) -> SituationRow:
    frames, verb_rankings = [], []
    with tqdm(desc=name, total=len(examples), unit=" photos", disable=disable_progress) as bar:
        for start in range(0, len(examples), _BATCH_SIZE):
            golds, features = zip(*examples[start : start + _BATCH_SIZE], strict=True)
            given_verb_results = recognizer.predict_frames(features, [gold.verb for gold in golds])
            frames += [photo_frames[0] for photo_frames in given_verb_results]
            for photo_frames in recognizer.predict_frames(features, [None] * len(features)):
                verb_rankings.append([frame.verb for frame in photo_frames])
            bar.update(len(features))
    return _score_predictions(name, examples, frames, verb_rankings)


def _load_test_examples(
    loader: PhotoDatasetLoader,
    photos: list[CaptionedPhoto],
    golds: Annotations,
    extractor: RegionFeatureExtractor,
) -> _TestExamples:
    if not (features_by_name := loader.extract_image_features(photos, extractor)):
        raise InputError(f"no photo can be read: {next(iter(loader.skipped.values()))}")
    return [(golds[name], features) for name, features in features_by_name.items()]


def report_recognizer(
    graph: Graph,
    data: FilePath,
    *,
    models: Iterable[ModelName] = (),
    train: FilePath | None = None,
    space: FilePath | None = None,
    photos: FilePath | None = None,
    untrained: bool = True,
    progress: bool | None = None,
) -> SituationReport:
    """Score situation recognizers on held-out photos, each without and with the graph's prior.

    Args:
        graph: The graph that supplies the prior, and the untrained recognizer's neighbours.
        data: A data set's directory, whose `test.json` is scored, or the file to score.
        models: The directories of trained recognizers.
        train: The annotations that the frequency baselines count. None uses the data set's
            `train.json`, and without one the baselines are omitted.
        space: The space file for the untrained recognizer. None uses the data set's, or else
            derives the space from the test annotations.
        photos: The directory of the photos. None uses that of the graph's index.
        untrained: Whether to score the untrained recognizer too, if the graph has an index of
            photos. Without `models` it is always scored.
        progress: Whether to show progress bars. None shows them on a terminal.

    Returns:
        The scores of the baselines, followed by those of each recognizer.

    Raises:
        InputError: A file is invalid, no photo is readable, or a test photo is in the graph or was
            trained on.
        ModelError: A model cannot be loaded.
        StaleIndexError: The index of photos is required and missing, or is out of date.
    """
    models = collect_items(models, "models")
    test_path = resolve_split_file(data, TEST_FILE)
    golds = read_annotations(test_path)
    recognizers = {Path(model).name: SituationRecognizer(graph, model) for model in models}
    if len(recognizers) < len(models):  # the directories' names are not distinct
        recognizers = {str(model): SituationRecognizer(graph, model) for model in models}
    spaces = [recognizer.config.space for recognizer in recognizers.values() if recognizer.config]
    for model_space in spaces:
        validate_annotation_roles(test_path, golds, model_space)
    if not recognizers or (untrained and Searcher(graph).has_index(PHOTOS)):
        spaces.insert(0, load_space({test_path: golds}, space))
        recognizers = {"untrained": SituationRecognizer(graph, space=spaces[0])} | recognizers
    train_path = find_sibling_file(test_path, train, TRAIN_FILE)
    train_annotations = read_annotations(train_path) if train_path else None
    loader = PhotoDatasetLoader(
        graph, resolve_photo_directory(graph, photos), resolve_disable_progress(progress)
    )
    test_photos = loader.load_from_names(golds, test_path)
    for recognizer in recognizers.values():
        training_hashes = recognizer.config.training_photo_hashes if recognizer.config else ()
        validate_held_out(recognizer.searcher, test_photos, training_hashes)
    rows: list[SituationRow] = []
    for name, recognizer in recognizers.items():
        extractor = recognizer.feature_extractor
        examples = _load_test_examples(loader, test_photos, golds, extractor)
        if train_annotations and not rows:
            rows += _score_baselines(train_annotations, spaces[0], examples, extractor)
        for has_prior, system in (False, name), (True, f"{name}, with the prior"):
            recognizer.has_prior = has_prior
            rows.append(_score_recognizer(recognizer, system, examples, loader.disable_progress))
    return SituationReport(len(examples), rows, loader.skipped)
