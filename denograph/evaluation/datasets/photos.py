"""Loads photos with their captions and boxes, and caches their features in the graph's assets."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from struct import pack
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from tqdm import tqdm
from xxhash import xxh3_64_intdigest

from denograph.corpus.loader import FilePath, read_corpus
from denograph.corpus.records import Image
from denograph.errors import InputError, StoreError
from denograph.evaluation.datasets.flickr_entities import BoxedCaption, derive_roles, read_entities
from denograph.generators.captioning.inputs import CaptionExample, Scene
from denograph.generators.captioning.roles import Roles
from denograph.generators.situations.features import (
    REGION_COUNT,
    ImageFeatures,
    RegionFeatureExtractor,
)
from denograph.graph.graph import Graph
from denograph.models.boxes import Box
from denograph.reducers.reading import Reading
from denograph.retrieval import Searcher
from denograph.retrieval.embedding_cache import EmbeddingCache, open_embedding_cache
from denograph.retrieval.index_store import PHOTOS, read_index_metadata
from denograph.retrieval.indexing import DEFAULT_PHOTO_MODEL, PHOTO_BATCH_SIZE
from denograph.retrieval.photos import NO_PHOTO, PhotoDirectory, hash_file, read_photo
from denograph.utils.arrays import iterate_index_batches

if TYPE_CHECKING:
    from denograph.models.embedders import ImageEncoder

_MAX_DEFAULT_DEV_COUNT = 250


class CaptionedPhoto(NamedTuple):
    """An image's photo file, with its captions and each caption's boxes and roles, if any."""

    image_id: str
    path: Path
    content_hash: int
    captions: list[tuple[str, Roles]]

    @property
    def boxes(self) -> list[Box]:
        """The distinct boxes of all captions, sorted."""
        return sorted({region.box for _, roles in self.captions for region in roles.regions})

    @property
    def cache_keys(self) -> list[int]:
        """The cache key of the photo's vector, followed by that of each of `boxes`."""
        box_keys = (xxh3_64_intdigest(pack("<Q4d", self.content_hash, *box)) for box in self.boxes)
        return [self.content_hash, *box_keys]


class EmbeddingJob(NamedTuple):
    """How one model computes vectors for photos.

    Attributes:
        title: The label of the progress bar.
        fingerprint: The model's fingerprint, which names its cache.
        preprocess: Reduces a decoded PIL image and its record to the model's input.
        embed_batch: Returns, for each such input, a vector for each of the photo's `cache_keys`.
    """

    title: str
    fingerprint: str
    preprocess: Callable[[Any, CaptionedPhoto], Any]
    embed_batch: Callable[[list[Any]], Sequence[Any]]


def resolve_photo_directory(graph: Graph, photos: FilePath | None) -> Path:
    """Return `photos`, or else the directory of the graph's index of photos."""
    metadata = None if photos else read_index_metadata(graph, PHOTOS)
    if not (directory := photos or (metadata and metadata.photo_directory)):
        raise InputError("the graph has no index of photos, so give their directory in `photos`")
    return Path(directory).expanduser()


def get_default_encoder_name(graph: Graph) -> str:
    """Return the model of the graph's index of photos, or else the default photo model."""
    metadata = read_index_metadata(graph, PHOTOS)
    return metadata.model if metadata else DEFAULT_PHOTO_MODEL


def split_train_dev(
    photos: list[CaptionedPhoto], dev: list[CaptionedPhoto] | None
) -> list[list[CaptionedPhoto]]:
    """Return the training photos and the dev photos, which are disjoint by content, not by id.

    Without `dev`, 5% of `photos` are held out, up to a limit and with a fixed seed.
    """
    dev = dev or random.Random(0).sample(photos, min(_MAX_DEFAULT_DEV_COUNT, len(photos) // 20 + 1))
    dev_hashes = {photo.content_hash for photo in dev}
    return [[photo for photo in photos if photo.content_hash not in dev_hashes], dev]


def validate_held_out(
    searcher: Searcher, photos: Sequence[CaptionedPhoto], training_hashes: Collection[int]
) -> None:
    """Raise `InputError` if a test photo is in the graph or its index, or was trained on."""
    indexed_hashes = searcher.photo_index.keys.tolist() if searcher.has_index(PHOTOS) else ()
    excluded_hashes, corpus = (
        {*training_hashes, *indexed_hashes},
        searcher.graph.phrase_index.corpus,
    )
    leaked_ids = [
        photo.image_id
        for photo in photos
        if photo.content_hash in excluded_hashes or corpus.find_image_number(photo.image_id) >= 0
    ]
    if leaked_ids:
        raise InputError(
            f"{len(leaked_ids):,} of the test photos are in the graph or were trained on, such as "
            f"{leaked_ids[0]}, which would inflate the scores. Remove them from one of the two"
        )


@dataclass
class PhotoDatasetLoader:
    """Finds the photos of images, and computes their features for training and evaluation.

    Attributes:
        graph: Supplies the reader, and the assets directory for the caches.
        directory: The directory of the photos.
        disable_progress: Whether to hide progress bars. None hides them except on a terminal.
        skipped: By image id, the reason why an image that has a photo could not be used.
    """

    graph: Graph
    directory: Path
    disable_progress: bool | None
    skipped: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._photo_directory = PhotoDirectory(self.directory)

    def _match_photos(self, images: Iterable[Image], source_name: object) -> list[CaptionedPhoto]:
        """Return the images that have a photo. `source_name` is used in the error message."""
        named_images = [(image, image.file or image.id) for image in images]
        paths, causes = self._photo_directory.match_names(name for _, name in named_images)
        bar = tqdm(named_images, "Finding photos", unit=" images", disable=self.disable_progress)
        photos = []
        for image, name in bar:
            try:
                if path := paths.get(name):
                    captions = [(text, Roles()) for text in image.captions]
                    photos.append(CaptionedPhoto(image.id, path, hash_file(path), captions))
                elif causes[name] != NO_PHOTO:
                    self.skipped[image.id] = causes[name]
            except InputError as error:
                self.skipped[image.id] = str(error)
        if not photos:
            raise InputError(f"{self.directory} has no photo of the images in {source_name}")
        return photos

    def load_from_graph(self) -> list[CaptionedPhoto]:
        """Return the graph's images that have a photo."""
        corpus = self.graph.phrase_index.corpus
        batches = map(corpus.get_images, iterate_index_batches(corpus.manifest.images))
        return self._match_photos((image for batch in batches for image in batch), "the graph")

    def load_from_file(self, path: Path) -> list[CaptionedPhoto]:
        """Return the images of a caption file that have a photo."""
        return self._match_photos(read_corpus(path).values(), path)

    def load_from_names(self, names: Iterable[str], source: Path) -> list[CaptionedPhoto]:
        """Return the named photos, without captions. A missing one is added to `skipped`."""
        images = [Image(name, None, {}, []) for name in names]
        photos = self._match_photos(images, source)
        matched_ids = {photo.image_id for photo in photos}
        missing = {image.id: NO_PHOTO for image in images if image.id not in matched_ids}
        self.skipped = missing | self.skipped
        return photos

    def read_boxed_captions(
        self, photos: list[CaptionedPhoto], source: Path
    ) -> dict[str, list[tuple[BoxedCaption, Reading]]]:
        """Return, by image id, the Flickr30k Entities captions in `source` with their readings."""
        distinct_photos = {(photo.path.stem, photo.content_hash) for photo in photos}
        stem_counts = Counter(stem for stem, _ in distinct_photos)
        unique_stems = {stem for stem, count in stem_counts.items() if count == 1}
        captions_by_stem = read_entities(source, unique_stems)
        all_captions = [caption for captions in captions_by_stem.values() for caption in captions]
        if not any(mention.boxes for caption in all_captions for mention in caption.mentions):
            path = photos[0].path
            raise InputError(
                f"{source} has no boxes for these photos. For {path.name} it must have "
                f"Sentences/{path.stem}.txt and Annotations/{path.stem}.xml"
            )
        bar = tqdm(
            self.graph.phrase_index.reader.read_many(caption.text for caption in all_captions),
            "Reading roles",
            len(all_captions),
            unit=" captions",
            disable=self.disable_progress,
        )
        readings = iter(list(bar))
        pairs_by_stem = {
            stem: [(caption, next(readings)) for caption in captions]
            for stem, captions in captions_by_stem.items()
        }
        pairs_by_image = {}
        for photo in photos:
            if pairs := pairs_by_stem.get(photo.path.stem):
                pairs_by_image[photo.image_id] = pairs
            elif stem_counts[photo.path.stem] > 1:
                self.skipped[photo.image_id] = "its boxes could be another photo's"
            else:
                self.skipped[photo.image_id] = "no boxes"
        return pairs_by_image

    def attach_roles(
        self, splits: Sequence[list[CaptionedPhoto]], source: Path
    ) -> list[list[CaptionedPhoto]]:
        """Replace each photo's captions by those with boxes in `source`, or skip the photo."""
        all_photos = [photo for split in splits for photo in split]
        captions_by_image = {
            image_id: [(caption.text, derive_roles(caption, reading)) for caption, reading in pairs]
            for image_id, pairs in self.read_boxed_captions(all_photos, source).items()
        }
        return [
            [
                photo._replace(captions=captions_by_image[photo.image_id])
                for photo in split
                if photo.image_id in captions_by_image
            ]
            for split in splits
        ]

    def _cache_batch(
        self, photos: list[CaptionedPhoto], job: EmbeddingJob, cache: EmbeddingCache
    ) -> None:
        readable_photos, inputs = [], []
        for photo in photos:
            try:
                inputs.append(job.preprocess(read_photo(photo.path), photo))
                readable_photos.append(photo)
            except InputError as error:
                self.skipped[photo.image_id] = str(error)
        keys = np.array([key for photo in readable_photos for key in photo.cache_keys], np.uint64)
        vectors = np.array([row for rows in job.embed_batch(inputs) for row in rows])
        # A cached vector is never replaced, as an index or another model may depend on it.
        is_new = ~cache.has_keys(keys)
        cache.add_vectors(keys[is_new], vectors[is_new])

    def compute_cached_vectors(
        self, photos: list[CaptionedPhoto], job: EmbeddingJob
    ) -> Iterator[tuple[CaptionedPhoto, Any]]:
        """Yield each readable photo with a row for each of its `cache_keys`, cached if possible."""
        try:
            self.graph.assets.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot write to {self.graph.assets}: {error.strerror}") from error
        with open_embedding_cache(self.graph.assets, job.fingerprint) as cache:
            keys = np.array([key for photo in photos for key in photo.cache_keys], np.uint64)
            missing_keys = set(keys[~cache.has_keys(keys)].tolist())
            uncached = [photo for photo in photos if not missing_keys.isdisjoint(photo.cache_keys)]
            with tqdm(
                desc=job.title,
                unit=" photos",
                total=len(photos),
                initial=len(photos) - len(uncached),
                disable=self.disable_progress,
            ) as bar:
                for start in range(0, len(uncached), PHOTO_BATCH_SIZE):
                    batch = uncached[start : start + PHOTO_BATCH_SIZE]
                    self._cache_batch(batch, job, cache)
                    bar.update(len(batch))
            for photo in photos:
                if photo.image_id not in self.skipped:
                    yield photo, cache.get_vectors(np.array(photo.cache_keys, np.uint64))

    def embed_photos(
        self, photos: list[CaptionedPhoto], encoder: ImageEncoder
    ) -> Iterator[tuple[CaptionedPhoto, Any]]:
        """Yield each readable photo with its vector, followed by the vectors of its `boxes`."""

        def preprocess(image: Any, photo: CaptionedPhoto) -> Any:
            return encoder.preprocess_photo(image), photo.boxes

        job = EmbeddingJob("Embedding", encoder.fingerprint, preprocess, encoder.embed_regions)
        return self.compute_cached_vectors(photos, job)

    def build_caption_examples(
        self, photos: list[CaptionedPhoto], encoder: ImageEncoder
    ) -> list[CaptionExample]:
        """Return an example for each caption of each readable photo."""
        examples = []
        for photo, (photo_vector, *box_vectors) in self.embed_photos(photos, encoder):
            vector_by_box = dict(zip(photo.boxes, box_vectors, strict=True))
            for text, roles in photo.captions:
                vectors = [photo_vector, *(vector_by_box[region.box] for region in roles.regions)]
                examples.append(CaptionExample(photo.image_id, Scene(vectors, roles), text))
        return examples

    def extract_image_features(
        self, photos: list[CaptionedPhoto], extractor: RegionFeatureExtractor
    ) -> dict[str, ImageFeatures]:
        """Return each readable photo's features by image id. The photos must have no `boxes`."""

        def preprocess(image: Any, _: CaptionedPhoto) -> Any:
            return extractor.detector.preprocess_photo(image)

        def detect_batch(pixels: list[Any]) -> list[Any]:
            # All regions of a photo are cached as one vector.
            return [regions.reshape(1, -1) for regions in extractor.detect_regions(pixels)]

        photo_vectors = {
            photo.image_id: rows[0] for photo, rows in self.embed_photos(photos, extractor.encoder)
        }
        job = EmbeddingJob("Detecting", extractor.fingerprint, preprocess, detect_batch)
        return {
            photo.image_id: extractor.assemble_features(
                photo_vectors[photo.image_id], regions.reshape(REGION_COUNT, -1)
            )
            for photo, regions in self.compute_cached_vectors(photos, job)
        }
