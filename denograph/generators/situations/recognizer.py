"""The public situation recognizer, which delegates to nearest neighbours or to a trained model."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from denograph.corpus.loader import FilePath
from denograph.errors import InputError
from denograph.generators.batches import get_photo_path, process_photos
from denograph.generators.situations.config import read_recognizer_config
from denograph.generators.situations.features import ImageFeatures, RegionFeatureExtractor
from denograph.generators.situations.frames import FrameInventory
from denograph.generators.situations.knn import KnnRecognizer
from denograph.generators.situations.results import Situation, SituationFrame
from denograph.generators.situations.space import SituationSpace, read_space
from denograph.graph.graph import Graph
from denograph.models.loading import ModelName, require_torch
from denograph.retrieval import Searcher
from denograph.retrieval.photos import Photo, list_photos
from denograph.utils.notebook import ResultList

if TYPE_CHECKING:
    from denograph.generators.situations.model import FrameModel

_NO_VERB_ERROR = "no neighbouring photo has a caption with a known verb"
_PhotoSize = tuple[int, int]


def _build_situation(path: str | None, frames: list[SituationFrame], size: _PhotoSize) -> Situation:
    """Build a photo's result from its ranked frames, whose boxes are normalized."""
    if not frames:
        return Situation(photo=path, error=_NO_VERB_ERROR)
    pixel_frames = [frame.scale_boxes(*size) for frame in frames]
    return Situation(pixel_frames[0].verb, pixel_frames[0].roles, pixel_frames, path, *size)


class SituationRecognizer:
    """Predicts a photo's verb, the noun in each of its roles, and each noun's box.

    Without `model`, the nearest photos in the graph's photo index vote. Models and indexes are
    loaded on first use.

    Args:
        graph: The graph that supplies the neighbours and the prior.
        model: The directory of a trained recognizer.
        space: An imSitu space file, whose verbs and roles replace those of the graph's captions.
        prior: Whether to favour the nouns that the graph's captions have in each role.

    Attributes:
        searcher: The searcher over the graph's indexes.
        has_prior: The value of `prior`, which may be changed between calls.
        config: The trained model's configuration, or None.
        frame_inventory: The verbs and roles that can be predicted.

    Raises:
        InputError: Both `model` and `space` are given, or the space file is malformed.
        ModelError: `model` holds no recognizer.
    """

    def __init__(
        self,
        graph: Graph,
        model: ModelName | None = None,
        *,
        space: FilePath | SituationSpace | None = None,
        prior: bool = True,
    ) -> None:
        if model and space:
            raise InputError("a trained recognizer has its own space; omit `model` or `space`")
        self.searcher = Searcher(graph)
        self.has_prior = prior
        self._model_directory = directory = Path(model).expanduser() if model else None
        self.config = read_recognizer_config(directory) if directory else None
        loaded_space = (
            read_space(Path(space).expanduser()) if isinstance(space, str | PathLike) else space
        )
        self.frame_inventory = FrameInventory(
            self.searcher.graph, self.config.space if self.config else loaded_space
        )

    @cached_property
    def _model(self) -> FrameModel | None:
        if not self._model_directory:
            return None
        require_torch()
        from denograph.generators.situations.model import FrameModel  # Imports torch.

        return FrameModel.load(self._model_directory)

    @cached_property
    def feature_extractor(self) -> RegionFeatureExtractor:
        """The detector, with the encoder of the model or else of the photo index."""
        if self._model:
            return self._model.load_feature_extractor()
        return RegionFeatureExtractor(self.searcher.photo_model)

    @cached_property
    def _knn_recognizer(self) -> KnnRecognizer:
        return KnnRecognizer(self.searcher, self.frame_inventory, self.feature_extractor)

    def predict_frames(
        self, photo_features: Sequence[ImageFeatures], verbs: Sequence[str | None]
    ) -> list[list[SituationFrame]]:
        """Predict frames for photos whose features are already extracted.

        Args:
            photo_features: Each photo's features, from `feature_extractor`.
            verbs: Each photo's verb as the inventory spells it, or None to predict it.

        Returns:
            For each photo, up to five ranked frames, or only the frame of its verb if that is
            given. Boxes are fractions of the photo's size.
        """
        if not self._model:
            return self._knn_recognizer.predict_frames(photo_features, verbs, self.has_prior)
        prior = self.frame_inventory if self.has_prior else None
        return self._model.predict_frames(photo_features, verbs, prior)

    def _resolve_verbs(self, verb: Any, photo_count: int) -> list[str | None]:
        """Return each photo's verb as the inventory spells it, or None if it is to be predicted."""
        is_per_photo = isinstance(verb, Iterable) and not isinstance(verb, str | bytes | Mapping)
        verbs = list(verb) if is_per_photo else [verb] * photo_count
        if len(verbs) != photo_count:
            raise InputError(
                f"there are {photo_count:,} photos, but {len(verbs):,} verbs; "
                "pass one verb, or one per photo"
            )
        if invalid := [value for value in verbs if not isinstance(value, str | None)]:
            raise InputError(f"`verb` must be a string or None, not {invalid[0]!r:.60}")
        resolved_verbs = {
            text: self.frame_inventory.resolve_verb(text.strip())
            for text in dict.fromkeys(verbs)
            if text and text.strip()
        }
        return [resolved_verbs.get(text) for text in verbs]

    def stream(
        self,
        photos: Photo | Iterable[Photo],
        verb: str | Iterable[str | None] | None = None,
        *,
        progress: bool | None = None,
    ) -> Iterator[Situation]:
        """Recognize situations lazily, one batch at a time.

        Args:
            photos: As for `recognize`.
            verb: As for `recognize`.
            progress: As for `recognize`.

        Yields:
            One situation per photo, in order.

        Raises:
            InputError: As for `recognize`, when the first situation is requested.
        """
        photo_list = list_photos(photos)
        verbs = self._resolve_verbs(verb, len(photo_list))

        def preprocess_photo(image: Any) -> tuple[Any, _PhotoSize]:
            return self.feature_extractor.preprocess_photo(image), image.size

        def recognize_batch(
            input_by_index: dict[int, Any],
        ) -> list[tuple[list[SituationFrame], _PhotoSize]]:
            batch_pixels = [pixels for pixels, _ in input_by_index.values()]
            sizes = [size for _, size in input_by_index.values()]
            features = self.feature_extractor.extract_features(batch_pixels)
            predictions = self.predict_frames(features, [verbs[index] for index in input_by_index])
            return list(zip(predictions, sizes, strict=True))

        results = process_photos(
            photo_list, preprocess_photo, recognize_batch, "Recognizing", progress
        )
        for path, result in zip(map(get_photo_path, photo_list), results, strict=True):
            if isinstance(result, InputError):
                yield Situation(photo=path, error=str(result))
            else:
                yield _build_situation(path, *result)

    def recognize(
        self,
        photos: Photo | Iterable[Photo],
        verb: str | Iterable[str | None] | None = None,
        *,
        progress: bool | None = None,
    ) -> list[Situation]:
        """Recognize each photo's situation.

        Args:
            photos: A path, a directory or a PIL image, or an iterable of them.
            verb: The verb whose roles to fill, in any inflection: one for all photos, or one per
                photo. None predicts the verb.
            progress: Whether to show a progress bar; by default on a terminal.

        Returns:
            One situation per photo, in order. It has an `error` and no verb if the photo is
            unreadable, or if no neighbour's caption has a known verb.

        Raises:
            InputError: A verb is unknown or not a string, or there is not one verb per photo.
            ModelError: A model cannot be loaded, or the encoder or detector changed since training.
            StaleIndexError: There is no trained model, and the graph has no current photo index.
        """
        return ResultList(self.stream(photos, verb, progress=progress))
