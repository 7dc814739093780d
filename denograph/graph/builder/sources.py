"""Prepares the input of a build: from new sources, from a graph's captions, or from both."""

from collections.abc import Iterator
from dataclasses import replace
from heapq import merge
from itertools import groupby, takewhile
from operator import eq, itemgetter
from pathlib import Path
from typing import Any

from msgspec import json

from denograph.corpus.external_sort import SortedRows
from denograph.corpus.loader import CaptionRow, CorpusLoader, CorpusSource, SourceImage
from denograph.corpus.records import ColumnSelection, Image
from denograph.graph.builder.pipeline import BuildInput
from denograph.graph.builder.revisions import (
    ReplacementPlan,
    StoredCorpus,
    extends_image,
    plan_replacement,
    reject_corrections,
)
from denograph.graph.builder.shards import InputImage
from denograph.graph.manifest import BuildSettings, Manifest
from denograph.graph.stores.protocol import Store
from denograph.utils.arrays import iterate_index_batches


def _iterate_stored_images(store: Store) -> Iterator[InputImage]:
    """Yield each stored image with its caption numbers, in the order of the ids."""
    first_caption = 0
    for image_numbers in iterate_index_batches(store.manifest.images):
        for image in store.get_images(image_numbers):
            caption_numbers = range(first_caption, first_caption + len(image.captions))
            yield image, caption_numbers
            first_caption = caption_numbers.stop


def _get_corpus_notes(manifest: Manifest) -> list[str]:
    """Return the notes without the last one on unreadable captions, which each build recomputes."""
    return manifest.notes[: -1 if manifest.unread else None]


def prepare_build(
    source: CorpusSource, settings: BuildSettings, multiline: bool | None = None
) -> BuildInput:
    """Read, validate and sort the sources of a new graph.

    Args:
        source: One path, several paths, or (image id, caption) pairs.
        settings: The build settings, which select the columns and the split.
        multiline: How quoted line breaks are read, as in `denograph.build`.

    Raises:
        CorpusError: If a source is malformed or has no captions.
    """
    selection = ColumnSelection(
        settings.image_column, settings.caption_column, settings.split, multiline=multiline
    )
    loader = CorpusLoader(source, selection, settings.prefix)
    sorted_rows = SortedRows(loader)

    def iterate_images() -> Iterator[InputImage]:
        yield from ((loader.merge_rows(rows), range(0)) for rows in sorted_rows)
        sorted_rows.close()
        loader.add_merge_notes()

    sources = loader.registry.new_files
    return BuildInput(settings, iterate_images(), loader.caption_count, sources, loader.notes)


def prepare_upgrade(store: Store, settings: BuildSettings) -> BuildInput:
    """Return the input that parses all captions of `store` again, under `settings`."""
    manifest = store.manifest
    images = ((image, range(0)) for image, _ in _iterate_stored_images(store))
    stored_notes = _get_corpus_notes(manifest)
    return BuildInput(settings, images, manifest.captions, manifest.sources, [], stored_notes)


def _round_trip_attributes(image: Image) -> Image:
    """Return `image` with its attributes as a store has them, so that a date equals its text."""
    return replace(image, attributes=json.decode(json.encode(image.attributes, enc_hook=str)))


def _join_by_image_id(
    store: Store, loader: CorpusLoader, sorted_rows: SortedRows
) -> Iterator[tuple[Image | None, range, list[SourceImage]]]:
    """Yield for each id the stored image, its caption numbers, and each new source's data."""
    stored = ((entry[0].id, entry, None) for entry in _iterate_stored_images(store))
    new = ((rows[0].image_id, None, rows) for rows in sorted_rows)
    merged: Iterator[tuple[str, InputImage | None, list[CaptionRow] | None]]
    merged = merge(stored, new, key=itemgetter(0))
    for _, group in groupby(merged, itemgetter(0)):
        entries = list(group)
        stored_image, caption_numbers = entries[0][1] or (None, range(0))
        source_images = loader.group_by_source(entries[-1][2] or [])
        if stored_image:
            source_images = [
                SourceImage(source, _round_trip_attributes(image))
                for source, image in source_images
            ]
        yield stored_image, caption_numbers, source_images


def _update_source_attribute(
    image: Image, stored_sources: set[str], has_several_sources: bool
) -> Image:
    """Add or remove a stored image's `source`, which only graphs of several sources have."""
    attributes = image.attributes
    if has_several_sources:
        if len(stored_sources) == 1 and (source := min(stored_sources)):
            attributes = {"source": source} | attributes
    # The attribute may be a list, which cannot be looked up in a set.
    elif len(stored_sources) > 1 and attributes.get("source") in list(stored_sources):
        attributes = {name: value for name, value in attributes.items() if name != "source"}
    return replace(image, attributes=attributes)


def _count_common_prefix(old_captions: list[str], new_captions: list[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, old_captions, new_captions, strict=False)))


def _inherit_settings(selection: ColumnSelection, settings: BuildSettings) -> ColumnSelection:
    """Fill in the columns and the split that `selection` leaves open from a graph's settings."""
    inherited: dict[str, Any] = {
        name: getattr(settings, name)
        for name in ("image_column", "caption_column", "split")
        if not getattr(selection, name)
    }
    return replace(selection, inherited=inherited, **inherited)


def prepare_addition(
    store: Store, source: CorpusSource, selection: ColumnSelection, is_replacing: bool = False
) -> BuildInput | None:
    """Read new sources, and merge them with the images of an existing graph.

    Args:
        store: The graph's store, which must be an embedded one.
        source: One path, several paths, or (image id, caption) pairs.
        selection: The columns and the split to read. The graph's settings are the defaults.
        is_replacing: Whether the new data replaces the stored data of the same images.

    Returns:
        The input of the combined graph, or None if the graph already has all these sources.

    Raises:
        CorpusError: If a source is malformed or has no captions.
        InputError: If a source corrects a stored image without `is_replacing`, or would delete
            another source's data with it.
    """
    manifest, settings = store.manifest, store.manifest.settings
    corpus = StoredCorpus(store, is_replacing)
    loader = CorpusLoader(source, _inherit_settings(selection, settings), settings.prefix, corpus)
    sorted_rows = SortedRows(loader)
    if not loader.caption_count:
        return None
    updates = ((stored, new) for stored, _, new in _join_by_image_id(store, loader, sorted_rows))
    plan, stored_notes = ReplacementPlan(), _get_corpus_notes(manifest)
    if is_replacing:
        plan = plan_replacement(corpus, loader, updates)
        loader.registry.apply_replacement(plan.changed_sources, plan.kept_sources)
        stored_notes = stored_notes if plan.kept_sources else []
    else:
        reject_corrections(corpus, loader, updates)
    has_several_sources = loader.registry.has_several_sources

    def iterate_images() -> Iterator[InputImage]:
        for stored, caption_numbers, source_images in _join_by_image_id(store, loader, sorted_rows):
            new_images = [image for _, image in source_images if image.captions]
            if (
                stored
                and new_images
                and (is_replacing or extends_image(corpus, stored, source_images[0]))
            ):
                image = loader.merge_images(new_images)
                unchanged_count = _count_common_prefix(stored.captions, image.captions)
                caption_numbers = caption_numbers[:unchanged_count]
            elif stored and stored.id not in plan.removed_ids:
                stored = _update_source_attribute(stored, corpus.source_names, has_several_sources)
                image = loader.merge_images([stored, *new_images])
            elif new_images:
                image = loader.merge_images(new_images)
            else:
                continue
            if new_images:
                loader.track_splits(image)
            yield image, caption_numbers
        sorted_rows.close()
        loader.add_merge_notes()
        stored_notes[:] = [note for note in stored_notes if note not in loader.notes]

    return BuildInput(
        settings=settings,
        images=iterate_images(),
        caption_count=manifest.captions + loader.caption_count,
        sources=loader.registry.files,
        notes=loader.notes,
        stored_notes=stored_notes,
        base_directory=Path(store.address).absolute(),
    )
