"""The public captioner, which delegates to nearest neighbours or to a trained model."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from denograph.errors import InputError
from denograph.generators.batches import get_photo_path, process_photos
from denograph.generators.captioning.config import read_captioner_config
from denograph.generators.captioning.decoder import CaptionDecoder
from denograph.generators.captioning.inputs import Scene
from denograph.generators.captioning.knn import KnnCaptioner
from denograph.generators.captioning.results import Caption
from denograph.generators.captioning.roles import (
    Roles,
    collect_if_iterable,
    is_for_one_photo,
    normalize_boxes,
    validate_roles,
)
from denograph.graph.graph import Graph
from denograph.models.loading import ModelName, require_torch
from denograph.retrieval import Searcher
from denograph.retrieval.photos import Photo, list_photos, read_upright_size
from denograph.utils.arrays import Array
from denograph.utils.notebook import ResultList

if TYPE_CHECKING:
    from denograph.models.embedders import ImageEncoder

_RECAP_REQUIRED = "roles need a ReCAP model; train one with `denograph train captioner --boxes`"


class Captioner:
    """Generates captions for photos.

    Without `model`, it recombines the captions of the nearest photos in the graph's photo index.

    Args:
        graph: The graph whose photos are the neighbours.
        model: The directory of a trained Show and Tell or ReCAP model.
        decoding: "beam", "greedy" or "sample". The default is "beam" for Show and Tell, and
            "greedy" for ReCAP. Requires `model`.
        beam: The beam width, from 1 to 200; 20 by default. Implies `decoding="beam"`.
        seed: The random seed for `decoding="sample"`.

    Attributes:
        searcher: The searcher over the graph's indexes.
        model: The loaded model, or None for nearest-neighbour captioning.

    Raises:
        InputError: `decoding` or `beam` is invalid, or is given without `model`.
        ModelError: `model` holds no captioner, or a corrupt one.
        StaleIndexError: There is no `model`, and the graph has no current photo index.
    """

    def __init__(
        self,
        graph: Graph,
        model: ModelName | None = None,
        *,
        decoding: str | None = None,
        beam: int | None = None,
        seed: int = 0,
    ) -> None:
        self.searcher = Searcher(graph)
        self._decoder = CaptionDecoder(decoding, beam, seed)
        self.model = None
        if not model and (decoding or beam):
            raise InputError(
                "`decoding` and `beam` require a trained captioner; pass its directory as `model`"
            )
        if not model:
            self._knn_captioner = KnnCaptioner(self.searcher)
            return
        model_directory = Path(model).expanduser()
        read_captioner_config(model_directory)  # Reports a wrong path before torch loads.
        require_torch()
        from denograph.generators.captioning.model import CaptionModel  # Imports torch.

        self.model = CaptionModel.load(model_directory)

    @cached_property
    def encoder(self) -> ImageEncoder:
        """The image encoder of the model, or else of the photo index. Loaded on first use."""
        return self.model.load_image_encoder() if self.model else self.searcher.photo_model

    def _resolve_photo_roles(self, photo: Photo, raw_roles: Any) -> Roles:
        """Validate one photo's roles, resolve their predicate, and normalize their boxes."""
        roles, model = validate_roles(raw_roles), self.model
        if not roles:
            return roles
        if not model or not model.takes_roles:
            raise InputError(_RECAP_REQUIRED)
        predicate = roles.predicate and model.resolve_predicate(roles.predicate)
        roles = replace(roles, predicate=predicate)
        size = None
        with suppress(InputError):  # An unreadable photo is reported when its batch is read.
            size = read_upright_size(photo, photo)
        return normalize_boxes(roles, *size) if size else roles

    def _resolve_roles(self, photos: list[Photo], roles: Any) -> Iterator[Roles]:
        """Yield each photo's validated roles. With several photos, an error names its photo."""
        roles = collect_if_iterable(roles)
        roles_per_photo = [roles] if is_for_one_photo(roles) else roles
        if roles is None or roles == []:
            roles_per_photo = [None] * len(photos)
        if len(roles_per_photo) != len(photos):
            raise InputError(
                f"there are {len(photos):,} photos, but roles for {len(roles_per_photo):,}; "
                "pass one entry, or None, per photo"
            )
        for number, (photo, raw_roles) in enumerate(zip(photos, roles_per_photo, strict=True), 1):
            try:
                yield self._resolve_photo_roles(photo, raw_roles)
            except InputError as error:
                if len(photos) == 1:
                    raise
                photo_name = get_photo_path(photo) or f"photo {number}"
                raise InputError(f"{photo_name}: {error}") from error

    def caption_scenes(
        self, scenes: Sequence[Scene], allowed_images: Array | None = None
    ) -> list[Caption]:
        """Caption photos that are already embedded.

        Args:
            scenes: Each photo's vectors from `encoder`, with its normalized roles.
            allowed_images: The numbers of the images that may be neighbours; all by default.
                A trained model ignores it.

        Returns:
            One caption per scene, without `photo`.
        """
        if self.model:
            return list(map(Caption, self._decoder.decode_scenes(self.model, scenes)))
        photo_vectors = np.array([scene.vectors[0] for scene in scenes])
        return list(self._knn_captioner.generate_captions(photo_vectors, allowed_images))

    def caption_indexed_images(
        self, image_numbers: Array, allowed_images: Array | None
    ) -> list[str]:
        """Caption the graph's photos, from their indexed vectors if the encoder is the same.

        Args:
            image_numbers: The images to caption.
            allowed_images: As for `caption_scenes`.

        Returns:
            One text per image, which is empty if its photo had to be read and was unreadable.
        """
        photo_index = self.searcher.photo_index
        if self.model and self.model.config.fingerprint != photo_index.metadata.fingerprint:
            paths = list(map(self.searcher.get_photo_path, image_numbers))
            captions = self.caption(paths, progress=False)
        else:
            scenes = [Scene([vector]) for vector in photo_index.get_vectors(image_numbers)]
            captions = self.caption_scenes(scenes, allowed_images)
        return [caption.text for caption in captions]

    def stream(
        self, photos: Photo | Iterable[Photo], roles: Any = None, *, progress: bool | None = None
    ) -> Iterator[Caption]:
        """Caption photos lazily, one batch at a time.

        Args:
            photos: As for `caption`.
            roles: As for `caption`.
            progress: As for `caption`.

        Yields:
            One caption per photo, in order.

        Raises:
            InputError: As for `caption`, when the first caption is requested.
        """
        photo_list = list_photos(photos)
        roles_per_photo = list(self._resolve_roles(photo_list, roles))

        def preprocess_photo(image: Any) -> Any:
            return self.encoder.preprocess_photo(image)

        def caption_batch(pixels_by_index: dict[int, Any]) -> list[Caption]:
            batch_roles = [roles_per_photo[index] for index in pixels_by_index]
            boxes = [[region.box for region in photo_roles.regions] for photo_roles in batch_roles]
            inputs = list(zip(pixels_by_index.values(), boxes, strict=True))
            vectors = self.encoder.embed_regions(inputs)
            return self.caption_scenes(list(map(Scene, vectors, batch_roles, strict=True)))

        results = process_photos(
            photo_list, preprocess_photo, caption_batch, "Captioning", progress
        )
        for photo, result in zip(photo_list, results, strict=True):
            caption = Caption("", error=str(result)) if isinstance(result, InputError) else result
            yield replace(caption, photo=get_photo_path(photo))

    def caption(
        self, photos: Photo | Iterable[Photo], roles: Any = None, *, progress: bool | None = None
    ) -> list[Caption]:
        """Caption photos.

        Args:
            photos: A path, a directory or a PIL image, or an iterable of them.
            roles: What a ReCAP model should describe. For one photo, a mapping such as
                `{"ARG0": [left, top, right, bottom], "predicate": "ride"}`, or (role, box) pairs.
                For several photos, one such entry, or None, per photo. Boxes are in the pixels of
                the upright photo.
            progress: Whether to show a progress bar; by default on a terminal.

        Returns:
            One caption per photo, in order. That of an unreadable photo has an `error` and no text.

        Raises:
            InputError: `roles` is malformed, has a box outside its photo or an unknown predicate,
                or is given without a ReCAP model.
            ModelError: The image encoder cannot be loaded, or changed since training.
        """
        return ResultList(self.stream(photos, roles, progress=progress))
