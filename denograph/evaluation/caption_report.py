"""Scores a captioner on held-out photos, against baselines or with its roles ablated."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from denograph.corpus.loader import FilePath
from denograph.errors import InputError
from denograph.evaluation.datasets.photos import (
    CaptionedPhoto,
    PhotoDatasetLoader,
    resolve_photo_directory,
    validate_held_out,
)
from denograph.generators import Captioner
from denograph.generators.captioning.decoder import DECODINGS, CaptionDecoder
from denograph.generators.captioning.inputs import CaptionExample, Scene
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph
from denograph.metrics import document_frequencies, score
from denograph.metrics.smatch_alignment import AmrParser
from denograph.models.loading import ModelName
from denograph.retrieval.index_store import PHOTOS
from denograph.utils.notebook import HtmlRepr

if TYPE_CHECKING:
    from denograph.generators.captioning.model import CaptionModel

_REPORTED_METRICS = ("BLEU-4", "METEOR", "CIDEr-D", "Smatch")
_ABLATIONS: dict[str, Callable[[Scene], Scene]] = {
    "photo alone": Scene.keep_photo_only,
    "boxes without roles": Scene.drop_role_labels,
    "boxes with roles": Scene.drop_predicate,
    "boxes with roles, and the predicate": lambda scene: scene,
}


@dataclass(frozen=True)
class CaptionReportRow(HtmlRepr):
    """The scores of one system.

    Attributes:
        system: The name of the baseline, decoding method or ablation.
        scores: By metric name: BLEU-4, METEOR and CIDEr-D, and where they apply Smatch and
            perplexity.
        captions: The system's caption for each of the report's `items`.
    """

    system: str
    scores: dict[str, float]
    captions: list[str]


@dataclass(frozen=True)
class CaptionReport:
    """The result of `report_captioner`.

    Attributes:
        items: Each photo's image id with None. With boxes, an image id with each reference caption
            whose boxes and roles were the input.
        rows: The scores of each system.
        skipped: By image id, the reason why a photo was not scored.
    """

    items: list[tuple[str, str | None]]
    rows: list[CaptionReportRow]
    skipped: dict[str, str]


class _CaptionScorer:
    """Scores captions against the references of the test photos."""

    def __init__(self, examples: list[CaptionExample], amr_parser: AmrParser | None) -> None:
        self.examples, self._amr_parser = examples, amr_parser
        self.references: dict[str, list[str]] = {}  # by image id
        for example in examples:
            self.references.setdefault(example.image, []).append(example.text)
        if len(self.references) < 2:
            raise InputError("CIDEr requires at least two readable photos")
        self._frequencies = document_frequencies(self.references.values())

    def _compute_metrics(
        self, captions: list[str], references: list[list[str]], *metrics: str
    ) -> dict[str, float]:
        results = score(
            captions,
            references,
            metrics=metrics or ("bleu", "meteor", "cider"),
            frequencies=self._frequencies,
            amr_parser=self._amr_parser,
        )
        return {result.name: result.value for result in results if result.name in _REPORTED_METRICS}

    def score_per_photo(
        self, system: str, captions: list[str], **extra_scores: float
    ) -> CaptionReportRow:
        """Score one caption for each photo."""
        scores = self._compute_metrics(captions, list(self.references.values()))
        return CaptionReportRow(system, scores | extra_scores, captions)

    def score_per_example(
        self, system: str, captions: list[str], **extra_scores: float
    ) -> CaptionReportRow:
        """Score one caption for each example: by Smatch against its text, else against all."""
        photo_references = [self.references[example.image] for example in self.examples]
        example_references = [[example.text] for example in self.examples]
        scores = self._compute_metrics(captions, photo_references)
        scores |= self._compute_metrics(captions, example_references, "smatch")
        return CaptionReportRow(system, scores | extra_scores, captions)

    def score_human_agreement(self) -> CaptionReportRow | None:
        """Average each reference's scores against the others, as the paper does.

        The result is None if a photo has only one reference.
        """
        reference_lists = list(self.references.values())
        if (fold_count := min(map(len, reference_lists))) < 2:
            return None
        folds = [
            self._compute_metrics(
                [texts[index] for texts in reference_lists],
                [texts[:index] + texts[index + 1 :] for texts in reference_lists],
            )
            for index in range(fold_count)
        ]
        means = {name: fmean(fold[name] for fold in folds) for name in folds[0]}
        return CaptionReportRow("human", means, [texts[0] for texts in reference_lists])


def _get_photo_scenes(examples: Sequence[CaptionExample]) -> list[Scene]:
    """Return one scene for each photo, without boxes."""
    return list({example.image: example.scene.keep_photo_only() for example in examples}.values())


def _score_retrieval_systems(
    captioner: Captioner, scenes: list[Scene], scorer: _CaptionScorer
) -> Iterator[CaptionReportRow]:
    """Score the nearest photo's first caption, and the untrained `captioner`."""
    searcher = captioner.searcher
    corpus = searcher.graph.phrase_index.corpus
    neighbours = searcher.photo_index.search(np.array([scene.vectors[0] for scene in scenes]), 1)
    image_numbers = np.concatenate([numbers for numbers, _ in neighbours])
    first_captions, _ = corpus.get_caption_spans(image_numbers)
    yield scorer.score_per_photo("nearest neighbour", corpus.get_caption_texts(first_captions))
    captions = [caption.text for caption in captioner.caption_scenes(scenes)]
    yield scorer.score_per_photo("from the graph", captions)


def _score_decodings(model: CaptionModel, scorer: _CaptionScorer) -> Iterator[CaptionReportRow]:
    examples = scorer.examples
    perplexity = model.compute_perplexity(
        [example.scene for example in examples], [example.text for example in examples]
    )
    for decoding in DECODINGS:
        captions = CaptionDecoder(decoding).decode_scenes(model, _get_photo_scenes(examples))
        yield scorer.score_per_photo(f"model, {decoding}", captions, perplexity=perplexity)


def _score_ablations(model: CaptionModel, scorer: _CaptionScorer) -> Iterator[CaptionReportRow]:
    for name, ablate in _ABLATIONS.items():
        scenes = [ablate(example.scene) for example in scorer.examples]
        perplexity = model.compute_perplexity(scenes, [example.text for example in scorer.examples])
        captions = CaptionDecoder().decode_scenes(model, scenes)
        yield scorer.score_per_example(name, captions, perplexity=perplexity)


def _score_systems(
    captioner: Captioner,
    scorer: _CaptionScorer,
    photos: list[CaptionedPhoto],
    loader: PhotoDatasetLoader,
) -> Iterator[CaptionReportRow]:
    """Yield the rows of Show and Tell's table: the baselines, the model, and the humans."""
    graph, model = loader.graph, captioner.model
    random_numbers = random.Random(0).choices(
        range(graph.manifest.captions), k=len(scorer.references)
    )
    random_captions = graph.phrase_index.corpus.get_caption_texts(np.array(random_numbers))
    yield scorer.score_per_photo("random", random_captions)
    if captioner.searcher.has_index(PHOTOS):
        untrained = Captioner(graph) if model else captioner
        scenes = _get_photo_scenes(loader.build_caption_examples(photos, untrained.encoder))
        yield from _score_retrieval_systems(untrained, scenes, scorer)
    if model:
        yield from _score_decodings(model, scorer)
    if human_row := scorer.score_human_agreement():
        yield human_row


def report_captioner(
    graph: Graph,
    references: FilePath,
    *,
    model: ModelName | None = None,
    photos: FilePath | None = None,
    boxes: FilePath | None = None,
    amr_parser: AmrParser | None = None,
    progress: bool | None = None,
) -> CaptionReport:
    """Score captioners on held-out photos.

    The rows are a random caption, the nearest neighbour's caption and the untrained captioner if
    the graph has an index of photos, `model` with each decoding method, and human agreement. With
    `boxes`, the rows are instead `model` with and without its boxes, roles and predicate.

    Args:
        graph: The graph of the training captions.
        references: A caption file of test images. Those that have a photo are scored.
        model: The directory of a trained captioner.
        photos: The directory of the test photos. None uses that of the graph's index.
        boxes: Flickr30k Entities, as a directory or an archive. Its captions replace `references`.
        amr_parser: Parses texts to AMR for Smatch. None uses denograph's readings.
        progress: Whether to show progress bars. None shows them on a terminal.

    Returns:
        Each system's scores and captions.

    Raises:
        InputError: A test photo is in the graph or was trained on, fewer than two are readable, or
            `boxes` is given without `model`.
        ModelError: A model cannot be loaded.
        StaleIndexError: The index of photos is corrupt or out of date.
    """
    captioner = Captioner(graph, model)
    if boxes and not captioner.model:
        raise InputError("`boxes` requires a trained captioner. Give its directory in `model`")
    loader = PhotoDatasetLoader(
        graph, resolve_photo_directory(graph, photos), resolve_disable_progress(progress)
    )
    test_photos = loader.load_from_file(Path(references).expanduser())
    training_hashes = captioner.model.config.training_photo_hashes if captioner.model else ()
    validate_held_out(captioner.searcher, test_photos, training_hashes)
    if boxes:
        (test_photos,) = loader.attach_roles([test_photos], Path(boxes).expanduser())
    examples = loader.build_caption_examples(test_photos, captioner.encoder)
    scorer = _CaptionScorer(examples, amr_parser)
    items: list[tuple[str, str | None]]
    if boxes and captioner.model:
        items = [(example.image, example.text) for example in examples]
        rows = _score_ablations(captioner.model, scorer)
    else:
        items = [(image_id, None) for image_id in scorer.references]
        rows = _score_systems(captioner, scorer, test_photos, loader)
    bar = tqdm(rows, "Scoring", unit=" rows", disable=loader.disable_progress)
    return CaptionReport(items, list(bar), loader.skipped)
