"""Feature extraction: parses items in batches, and computes their feature matrix."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from sys import intern

import numpy as np
from tqdm import tqdm

from denograph.corpus.image_ids import format_image_id
from denograph.corpus.records import PHOTO_SUFFIXES
from denograph.graph.graph import Graph, pin_graph
from denograph.models.pair_scorers import PairScorer
from denograph.reducers.reader import Reader
from denograph.similarity.batch import ComparisonBatch, SourcesAndTarget
from denograph.similarity.corpus_statistics import CorpusStatistics
from denograph.similarity.encoder_features import append_encoder_features
from denograph.similarity.feature_matrix import CUES_GROUP, FeatureMatrix
from denograph.similarity.features import compute_features
from denograph.similarity.items import ComparisonItem, collect_item_values
from denograph.similarity.term_graph import TermGraph, convert_phrase_to_reading
from denograph.utils.gc import pause_garbage_collection

IMAGE_FOLD_COUNT = 10
# The fold of the items that need no further image to be excluded.
_NO_FOLD = -1
_MAX_BATCH_ITEMS = 1024
_MAX_BATCH_CHARACTER_PAIRS = 20_000_000
_PREFIX_OR_SUFFIX = re.compile(
    rf".*[/:]|({'|'.join(map(re.escape, PHOTO_SUFFIXES))})$", re.IGNORECASE
)


def normalize_photo_id(image_id: object) -> str:
    """Strip an image id's prefix and file suffix, so that no spelling of an id escapes exclusion.

    >>> normalize_photo_id("flickr/7.jpg"), normalize_photo_id(7)
    ('7', '7')

    Args:
        image_id: An image id, a file name or a number.

    Returns:
        The part after the last `/` or `:`, without a photo's file suffix.
    """
    return _PREFIX_OR_SUFFIX.sub("", format_image_id(image_id))


class ImageFinder:
    """Maps image ids to image numbers, comparing ids after `normalize_photo_id`.

    Args:
        graph: The graph whose images are searched.
    """

    def __init__(self, graph: Graph) -> None:
        self._graph = graph

    @cached_property
    def _numbers_by_photo_id(self) -> dict[str, list[int]]:
        image_numbers: dict[str, list[int]] = {}
        for number, image_id in enumerate(self._graph.image_ids()):
            image_numbers.setdefault(normalize_photo_id(image_id), []).append(number)
        return image_numbers

    def find_image_numbers(self, image_id: str | None) -> list[int]:
        """Return the numbers of all images that match one id. None and "" match no image."""
        if image_id in (None, ""):
            return []
        return self._numbers_by_photo_id.get(normalize_photo_id(image_id), [])

    def collect_image_numbers(self, image_ids: Iterable[str] | None) -> set[int]:
        """Find the images that match any of some ids.

        Args:
            image_ids: One id, an iterable of ids, or None. Ids that the graph lacks are ignored.

        Returns:
            The image numbers.
        """
        ids = (
            image_ids
            if isinstance(image_ids, Iterable) and not isinstance(image_ids, str)
            else [image_ids]
        )
        return {number for image_id in ids for number in self.find_image_numbers(image_id)}


def _extract_cues(
    sources: Sequence[TermGraph], target: TermGraph, symmetric: bool
) -> tuple[str, ...]:
    """Return the words that only one side has, and the pairs of them that fill the same slot."""
    source_slots = {term.word.text: term.slot for source in sources for term in source.terms}
    target_slots = {term.word.text: term.slot for term in target.terms}
    inserted = [word for word in target_slots if word not in source_slots]
    deleted = [word for word in source_slots if word not in target_slots]
    substitutions = [
        (old, new) for new in inserted for old in deleted if source_slots[old] == target_slots[new]
    ]
    if symmetric:
        cues = sorted({*inserted, *deleted, *(" ~ ".join(sorted(pair)) for pair in substitutions)})
    else:
        cues = [
            *(f"+{word}" for word in inserted),
            *(f"-{word}" for word in deleted),
            *map(" > ".join, substitutions),
        ]
    return tuple(map(intern, cues))


def parse_items(reader: Reader, items: Sequence[ComparisonItem]) -> list[SourcesAndTarget]:
    """Convert premises and hypotheses to term graphs. Each distinct text is parsed once."""
    sentences = dict.fromkeys(
        sentence for item in items for sentence in (*item.premises, item.hypothesis)
    )
    texts = [sentence for sentence in sentences if isinstance(sentence, str)]
    readings = dict(zip(texts, reader.read_many(texts), strict=True))
    term_graphs = {
        sentence: TermGraph(
            readings[sentence] if isinstance(sentence, str) else convert_phrase_to_reading(sentence)
        )
        for sentence in sentences
    }
    return [
        ([term_graphs[premise] for premise in premises], term_graphs[hypothesis])
        for premises, hypothesis in items
    ]


def create_progress_bar(item_count: int) -> tqdm:
    """Return a progress bar that appears only on a terminal, and only after two seconds."""
    return tqdm(
        total=item_count, desc="Comparing", unit=" items", disable=None, delay=2, leave=False
    )


class FeatureExtractor:
    """Computes the features of premise-hypothesis items.

    Args:
        graph: The graph that supplies counts and context vectors.
        encoder: A pretrained model whose outputs are appended as features.
        without: The ids of images to exclude from all counts.

    Attributes:
        excluded_image_numbers: The numbers of the images that match `without`.

    Raises:
        InputError: `graph` is not a `Graph`.
    """

    def __init__(
        self, graph: Graph, encoder: PairScorer | None = None, without: Iterable[str] | None = None
    ) -> None:
        self.graph, self.encoder = pin_graph(graph), encoder
        self._image_finder = ImageFinder(self.graph)
        self.excluded_image_numbers = self._image_finder.collect_image_numbers(without)
        self._statistics = CorpusStatistics(self.graph, self.excluded_image_numbers)

    @pause_garbage_collection()
    def _extract_batch(
        self,
        direction: str,
        groups: Sequence[str],
        items: Sequence[ComparisonItem],
        statistics: CorpusStatistics,
    ) -> tuple[ComparisonBatch, FeatureMatrix]:
        """Process one batch. Comparison `i` is that of item `i`, and any reversed ones follow."""
        forward = parse_items(self.graph.phrase_index.reader, items)
        backward = [([target], sources[0]) for sources, target in forward if direction != "forward"]
        batch = ComparisonBatch([*forward, *backward], statistics)
        columns = compute_features(batch, [group for group in groups if group != CUES_GROUP])
        names, values = list(columns), np.array(list(columns.values()), np.float32).T
        directed_values = values[: len(items)], values[len(items) :]
        if direction == "both":
            names += [f"{name}, reversed" for name in names]
            values = np.hstack(directed_values)
        elif direction == "symmetric":
            names = [f"{name}, {bound}" for bound in ("lower", "higher") for name in names]
            values = np.hstack([np.minimum(*directed_values), np.maximum(*directed_values)])
        cues = [
            _extract_cues(sources, target, direction == "symmetric") if CUES_GROUP in groups else ()
            for sources, target in forward
        ]
        features = FeatureMatrix(names, values, cues)
        if self.encoder:
            features = append_encoder_features(features, self.encoder, direction, items)
        return batch, features

    def iterate_batches(
        self,
        direction: str,
        groups: Sequence[str],
        items: Sequence[ComparisonItem],
        statistics: CorpusStatistics | None = None,
    ) -> Iterator[tuple[ComparisonBatch, FeatureMatrix]]:
        """Yield batches of bounded size with their features, in the order of `items`.

        `statistics` overrides the extractor's. The other arguments are as in `extract_features`.
        """
        statistics = statistics or self._statistics
        start = character_pairs = 0
        for end, (premises, hypothesis) in enumerate(items, 1):
            character_pairs += sum(map(len, premises)) * len(str(hypothesis))
            if (
                end == len(items)
                or end - start == _MAX_BATCH_ITEMS
                or character_pairs > _MAX_BATCH_CHARACTER_PAIRS
            ):
                yield self._extract_batch(direction, groups, items[start:end], statistics)
                start, character_pairs = end, 0

    def _assign_folds(self, item_images: list[list[int]]) -> dict[int, list[int]]:
        """Group item indices into folds by image, given each item's image numbers."""
        folds: dict[int, list[int]] = {}
        # Items of one image share their premises, so sorting lets one batch parse them once.
        for index in sorted(range(len(item_images)), key=item_images.__getitem__):
            is_excluded = self.excluded_image_numbers.issuperset(item_images[index])
            fold = _NO_FOLD if is_excluded else item_images[index][0] % IMAGE_FOLD_COUNT
            folds.setdefault(fold, []).append(index)
        return folds

    def extract_features(
        self,
        direction: str,
        groups: Sequence[str],
        items: Sequence[ComparisonItem],
        images: Iterable[str | None] | None = None,
    ) -> FeatureMatrix:
        """Compute the feature matrix of `items`.

        Args:
            direction: "forward" measures how well the premises cover the hypothesis. "both" appends
                the reverse direction, and "symmetric" gives the minimum and maximum of the two.
            groups: Keys of `FEATURE_GROUPS`, and optionally `CUES_GROUP`.
            items: At least one validated item.
            images: The id of the image that each item describes, or None. Items are split into
                10 folds by image, and each fold's images are excluded from its counts.

        Returns:
            One row per item, in order.

        Raises:
            InputError: `images` does not have one entry per item.
        """
        image_ids = collect_item_values("images", images, len(items))
        item_images = list(map(self._image_finder.find_image_numbers, image_ids))
        folds = self._assign_folds(item_images)
        matrices = []
        with create_progress_bar(len(items)) as progress_bar:
            for fold, indices in folds.items():
                statistics = self._statistics
                if fold != _NO_FOLD:
                    fold_images = (item_images[index] for index in indices)
                    excluded = self.excluded_image_numbers.union(*fold_images)
                    statistics = CorpusStatistics(self.graph, excluded)
                fold_items = [items[index] for index in indices]
                for _, features in self.iterate_batches(direction, groups, fold_items, statistics):
                    matrices.append(features)
                    progress_bar.update(len(features.values))
        item_order = np.argsort(np.concatenate(list(folds.values())))
        return FeatureMatrix.concatenate(matrices).select_rows(item_order)
