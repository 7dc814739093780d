"""Builds a graph: parses the corpus in shards, grows phrases, numbers them, and writes the store.

The main process only streams the corpus, and keeps a few numbers for each phrase. Tasks do the
rest.
"""

import logging
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from joblib import cpu_count
from msgspec import msgpack, structs
from tqdm import tqdm
from xxhash import xxh3_64

from denograph.corpus.records import SourceFile
from denograph.errors import InputError
from denograph.graph.arguments import validate_min_images
from denograph.graph.builder.assembly import TableAssembler
from denograph.graph.builder.executors import Executor, create_local_executor, open_ray_executor
from denograph.graph.builder.growth import MAX_UNITS
from denograph.graph.builder.levels import build_levels, build_symbol_table
from denograph.graph.builder.shards import (
    IMAGE_BATCH,
    READER_CONTEXT,
    InputImage,
    ReaderContext,
    parse_shard,
    split_into_batches,
)
from denograph.graph.builder.templates import TemplateExpander, is_noun_symbol
from denograph.graph.builder.workspace import BuildWorkspace
from denograph.graph.manifest import BuildSettings, Manifest
from denograph.graph.stores import arrow, embedded
from denograph.reducers import labels as lb
from denograph.reducers.reader import get_shared_reader
from denograph.utils.messages import format_list
from denograph.version import VERSION

# A worker takes about as long to start as this many shards take to parse.
_MIN_SHARDS_PER_WORKER = 3

logger = logging.getLogger("denograph")


@dataclass(frozen=True)
class BuildInput:
    """The corpus and the settings of one build.

    Attributes:
        settings: The build settings.
        images: The images in the order of their ids. They can be iterated once.
        caption_count: An upper bound on the number of captions, which sets the shard size.
        sources: The source files, for the manifest.
        notes: The new notes on the corpus, which are complete once `images` is exhausted.
        stored_notes: The notes that are kept from an existing graph, and are not logged again.
        base_directory: The graph that is added to, whose stored readings are reused.
    """

    settings: BuildSettings
    images: Iterable[InputImage]
    caption_count: int
    sources: list[SourceFile]
    notes: list[str]
    stored_notes: Sequence[str] = ()
    base_directory: Path | None = None


@dataclass(frozen=True)
class ExecutorConfig:
    """Where the tasks of a build run. An invalid configuration raises `InputError`.

    Attributes:
        worker_count: The maximum number of local worker processes, or None for the CPU count.
        ray: A Ray cluster's address, True for a local or already connected cluster, or False.
        disable_progress: Whether to hide the progress bars. None shows them only on a terminal.
    """

    worker_count: int | None
    ray: str | bool
    disable_progress: bool | None

    def __post_init__(self) -> None:
        if self.worker_count is not None and self.worker_count < 1:
            raise InputError(f"`workers` must be at least 1, not {self.worker_count}")
        if self.worker_count and self.ray:
            raise InputError(
                "`workers` cannot be combined with `ray`: the cluster decides the number of workers"
            )

    def open_executor(
        self, shard_count: int, parser: str | None
    ) -> AbstractContextManager[Executor]:
        """Return an executor, with no more local workers than `shard_count` shards justify."""
        if self.ray:
            return open_ray_executor(self.ray if isinstance(self.ray, str) else None)
        worker_count = min(self.worker_count or cpu_count(), shard_count // _MIN_SHARDS_PER_WORKER)
        return nullcontext(create_local_executor(max(1, worker_count), parser))


def validate_settings(settings: BuildSettings) -> None:
    """Raise `InputError` if `min_images` or `max_units` is out of range."""
    validate_min_images(settings.min_images)
    if not 1 <= settings.max_units <= MAX_UNITS:
        raise InputError(f"`max_units` must be from 1 to {MAX_UNITS}, not {settings.max_units}")


def _save_image_batches(
    workspace: BuildWorkspace, build_input: BuildInput, reader_fingerprint: dict[str, str]
) -> tuple[Manifest, int]:
    """Save each shard's images. Return a manifest without phrases, and the shard count."""
    content_digest = xxh3_64(msgpack.encode((reader_fingerprint, build_input.settings.max_units)))
    order_digest = xxh3_64()
    batches = split_into_batches(build_input.images, build_input.caption_count)
    for shard_index, batch in enumerate(batches):
        workspace.save(IMAGE_BATCH, batch, shard_index)
        order_digest.update("\0".join([*batch.texts, ""]).encode())
        for image in batch.images:
            content_digest.update(msgpack.encode((image.id, sorted(image.captions))))
    manifest = Manifest(
        content_id=content_digest.hexdigest(),
        order_id=order_digest.hexdigest(),
        version=VERSION,
        images=batch.next_image,
        captions=batch.next_caption,
        phrases=0,
        edges=0,
        kinds={},
        unread=0,
        reader=reader_fingerprint,
        settings=structs.replace(build_input.settings, min_images=None),
        sources=build_input.sources,
        notes=[*build_input.stored_notes, *build_input.notes],
    )
    return manifest, shard_index + 1


def _parse_shards(
    workspace: BuildWorkspace,
    run_tasks: Executor,
    manifest: Manifest,
    shard_count: int,
    disable_progress: bool | None,
) -> Manifest:
    """Parse all shards, and return `manifest` with a count of and a note on unreadable captions."""
    failures = []
    with tqdm(
        total=manifest.captions, desc="Reading", unit=" captions", disable=disable_progress
    ) as progress_bar:
        for report in run_tasks(partial(parse_shard, workspace), shard_count):
            failures += report.failures
            progress_bar.update(report.caption_count)
    if not failures:
        return manifest
    note = (
        f"{len(failures):,} captions could not be read, and match only word for word: "
        f"{format_list(failures, 20)}."
    )
    return structs.replace(manifest, unread=len(failures), notes=[*manifest.notes, note])


def build_graph(
    build_input: BuildInput,
    workspace: BuildWorkspace,
    output_directory: Path,
    config: ExecutorConfig,
) -> None:
    """Build a graph with all its phrases, whatever its `min_images`, and log the new notes.

    Args:
        build_input: The corpus and the settings.
        workspace: An empty workspace.
        output_directory: The directory of the embedded store that is written.
        config: Where the tasks run.

    Raises:
        InputError: If Ray is not installed or is unreachable.
        StoreError: If the graph cannot be written, or workers keep dying.
    """
    settings = build_input.settings
    show_progress = partial(tqdm, disable=config.disable_progress)
    reader = get_shared_reader(settings.parser, settings.lexicon)
    manifest, shard_count = _save_image_batches(workspace, build_input, reader.fingerprint)
    context = ReaderContext(reader, reader.fingerprint, build_input.base_directory)
    workspace.save(READER_CONTEXT, context)
    with config.open_executor(shard_count, settings.parser) as run_tasks:
        manifest = _parse_shards(
            workspace, run_tasks, manifest, shard_count, config.disable_progress
        )
        symbols, get_hypernyms = (
            build_symbol_table(workspace, shard_count),
            reader.lexicon.get_hypernyms,
        )
        levels = build_levels(workspace, run_tasks, shard_count, settings.max_units)
        image_counts = list(show_progress(levels, "Growing", settings.max_units, unit=" levels"))
        assembler = TableAssembler(workspace, run_tasks, shard_count, image_counts)
        stages = assembler.run_stages(TemplateExpander(symbols, get_hypernyms))
        list(show_progress(stages, "Numbering", assembler.STAGE_COUNT, unit=" steps"))
    nouns = {lb.get_word(symbol) for symbol in symbols if is_noun_symbol(symbol)}
    noun_table = arrow.build_noun_table({noun: get_hypernyms(noun) for noun in nouns})
    manifest = structs.replace(
        manifest,
        phrases=sum(assembler.kind_counts.values()),
        edges=assembler.edge_count,
        kinds=assembler.kind_counts,
    )
    embedded.write_tables(output_directory, manifest, assembler.tables | {"nouns": noun_table})
    for note in manifest.notes[len(build_input.stored_notes) :]:
        logger.warning(note)
