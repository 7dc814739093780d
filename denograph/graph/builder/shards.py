"""Splits a corpus into shards of whole images, and parses each into integer columns."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from msgspec import DecodeError, msgpack
from xxhash import xxh3_128_hexdigest

from denograph.corpus.records import Image
from denograph.errors import ReaderMismatchError
from denograph.graph.builder.workspace import Artifact, BuildWorkspace
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.reducers.reader import Reader
from denograph.reducers.reading import Reading, hash_reading
from denograph.utils.arrays import Array, compute_offsets
from denograph.utils.files import write_atomically
from denograph.utils.gc import pause_garbage_collection

# The graph does not depend on these. Shards grow with the corpus, from `SHARD_CAPTIONS` up to the
# maximum, because each one exchanges data with all the others.
SHARD_CAPTIONS, _MAX_SHARD_CAPTIONS, _TARGET_SHARD_COUNT = 2048, 32_768, 128
_CHARACTERS_PER_CAPTION = 200  # a shard of longer captions has fewer of them

# An image, and the caption numbers that its first captions have in the graph that is added to.
InputImage = tuple[Image, range]


class ImageBatch(NamedTuple):
    """The images of one shard.

    Attributes:
        images: The images, in the order of their ids.
        stored_caption_numbers: Each caption's number in the graph that is added to, or -1.
        first_image: The image number of the first image.
        first_caption: The caption number of the first caption.
    """

    images: list[Image]
    stored_caption_numbers: list[int]
    first_image: int
    first_caption: int

    @property
    def texts(self) -> list[str]:
        """The captions of all images."""
        return [text for image in self.images for text in image.captions]

    @property
    def next_image(self) -> int:
        """The image number after the last image."""
        return self.first_image + len(self.images)

    @property
    def next_caption(self) -> int:
        """The caption number after the last caption."""
        return self.first_caption + len(self.stored_caption_numbers)


@dataclass
class Shard:
    """The readings of one shard as columns. Captions, units and links are indexed within it.

    Attributes:
        symbols: The shard's labels and roles, sorted.
        first_caption: The caption number of the first caption.
        caption_images: Per caption: its image number.
        reading_hashes: Per caption: a hash that is equal for equal readings.
        unit_captions: Per unit: the index of its caption.
        label_offsets: Per unit, and one more: where its labels start in `labels`.
        labels: The labels of all units, as indices into `symbols`.
        link_heads: Per link: its head unit.
        link_roles: Per link: its role, as an index into `symbols`.
        link_dependents: Per link: its dependent unit.
        link_is_root_only: Per link: whether it holds only if its head is the phrase's root.
        link_required_units: Per link: the object that its head must also have, or -1.
    """

    symbols: list[str]
    first_caption: int
    caption_images: Array
    reading_hashes: Array
    unit_captions: Array
    label_offsets: Array
    labels: Array
    link_heads: Array
    link_roles: Array
    link_dependents: Array
    link_is_root_only: Array
    link_required_units: Array


class ReaderContext(NamedTuple):
    """What a task needs to obtain the readings of its captions.

    Attributes:
        reader: The reader, which a worker loads from its own installation.
        fingerprint: The reader's fingerprint in the main process.
        base_directory: The graph that is added to, whose stored readings are reused.
    """

    reader: Reader
    fingerprint: dict[str, str]
    base_directory: Path | None


class ShardReport(NamedTuple):
    """The caption count of a parsed shard, and "image id (cause)" for each unreadable caption."""

    caption_count: int
    failures: list[str]


READER_CONTEXT = Artifact[ReaderContext]("reader-context")
# One file per shard.
IMAGE_BATCH = Artifact[ImageBatch]("image-batch")
SHARD = Artifact[Shard]("shard")
ENCODED_READINGS = Artifact[pa.LargeBinaryArray]("readings")


def split_into_batches(images: Iterable[InputImage], caption_count: int) -> Iterator[ImageBatch]:
    """Yield the images of each shard. `caption_count`, the corpus's size, sets the shard size."""
    batch_size = min(max(SHARD_CAPTIONS, caption_count // _TARGET_SHARD_COUNT), _MAX_SHARD_CAPTIONS)
    max_characters = batch_size * _CHARACTERS_PER_CAPTION
    batch, character_count = ImageBatch([], [], 0, 0), 0
    for image, stored_numbers in images:
        if len(batch.stored_caption_numbers) >= batch_size or character_count > max_characters:
            yield batch
            batch, character_count = ImageBatch([], [], batch.next_image, batch.next_caption), 0
        new_caption_count = len(image.captions) - len(stored_numbers)
        batch.images.append(image)
        batch.stored_caption_numbers.extend([*stored_numbers, *[-1] * new_caption_count])
        character_count += sum(map(len, image.captions))
    yield batch


def build_shard(batch: ImageBatch, readings: list[Reading]) -> Shard:
    """Convert the readings of the captions of `batch` to columns."""
    caption_counts = [len(image.captions) for image in batch.images]
    image_indices = np.repeat(np.arange(len(caption_counts), dtype=np.int32), caption_counts)
    labels_by_unit = [unit.labels for reading in readings for unit in reading.units]
    links = [link for reading in readings for link in reading.links]
    labels = [label for unit_labels in labels_by_unit for label in unit_labels]
    roles = [link.role for link in links]
    symbols = sorted({*labels, *roles})
    get_symbol_index = {symbol: index for index, symbol in enumerate(symbols)}.__getitem__
    unit_counts = np.array([len(reading.units) for reading in readings])
    link_counts = [len(reading.links) for reading in readings]
    # Per link: the shard's index of the first unit of its reading.
    unit_offsets = np.repeat(compute_offsets(unit_counts)[:-1], link_counts)
    required_units = np.array([link.requires for link in links], np.int32)
    return Shard(
        symbols=symbols,
        first_caption=batch.first_caption,
        caption_images=image_indices + batch.first_image,
        reading_hashes=np.fromiter(map(hash_reading, readings), np.uint64, len(readings)),
        unit_captions=np.repeat(np.arange(len(readings), dtype=np.int32), unit_counts),
        label_offsets=compute_offsets(np.array(list(map(len, labels_by_unit)))),
        labels=np.fromiter(map(get_symbol_index, labels), np.int32, len(labels)),
        link_heads=np.array([link.head for link in links], np.int32) + unit_offsets,
        link_roles=np.fromiter(map(get_symbol_index, roles), np.int32, len(roles)),
        link_dependents=np.array([link.dependent for link in links], np.int32) + unit_offsets,
        link_is_root_only=np.array([link.root_only for link in links], bool),
        link_required_units=np.where(required_units < 0, -1, required_units + unit_offsets),
    )


def _parse_with_cache(
    cache_directory: Path, context: ReaderContext, texts: list[str]
) -> list[Reading]:
    """Return the readings of `texts`, from the cache of an interrupted build if it has them."""
    if context.reader.fingerprint != context.fingerprint:
        raise ReaderMismatchError(
            "a worker has a different version of denograph or of the parser than the main process"
        )
    cache_path = cache_directory / xxh3_128_hexdigest(msgpack.encode((context.fingerprint, texts)))
    with suppress(FileNotFoundError, DecodeError):
        return msgpack.decode(cache_path.read_bytes(), type=list[Reading])
    readings = list(context.reader.read_many(texts))
    cache_directory.mkdir(exist_ok=True)
    with write_atomically(cache_path) as temporary_path:
        temporary_path.write_bytes(msgpack.encode(readings))
    return readings


@pause_garbage_collection()
def parse_shard(workspace: BuildWorkspace, shard_index: int) -> ShardReport:
    """Save a shard's `SHARD` and `ENCODED_READINGS`. Only new, distinct captions are parsed."""
    batch, context = workspace.load(IMAGE_BATCH, shard_index), workspace.load(READER_CONTEXT)
    texts, readings_by_text = batch.texts, dict[str, Reading]()
    if context.base_directory:
        caption_numbers = np.array(batch.stored_caption_numbers)
        store = EmbeddedStore(context.base_directory)
        stored_readings = store.get_readings(caption_numbers[caption_numbers >= 0])
        readings_by_text = {reading.text: reading for reading in stored_readings}
    if new_texts := [text for text in dict.fromkeys(texts) if text not in readings_by_text]:
        new_readings = _parse_with_cache(workspace.reading_cache, context, new_texts)
        readings_by_text |= zip(new_texts, new_readings, strict=True)
    readings = [readings_by_text[text] for text in texts]
    workspace.save(SHARD, build_shard(batch, readings), shard_index)
    encoded_readings = pa.array(map(msgpack.Encoder().encode, readings), pa.large_binary())
    workspace.save(ENCODED_READINGS, encoded_readings, shard_index)
    image_ids = (image.id for image in batch.images for _ in image.captions)
    failures = [
        f"{image_id} ({reading.problem})"
        for image_id, reading in zip(image_ids, readings, strict=True)
        if reading.problem
    ]
    return ShardReport(len(texts), failures)
