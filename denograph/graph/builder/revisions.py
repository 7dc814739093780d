"""Compares the sources of an `add` with the stored images, to tell corrections from additions."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from denograph.corpus.loader import CorpusLoader, SourceImage, list_values
from denograph.corpus.records import CaptionRecord, Image, format_value
from denograph.errors import InputError
from denograph.graph.stores.protocol import Store
from denograph.utils.messages import format_list

_SAMPLE_SIZE = 1000  # records that decide which of several sources with one file name is revised

# For one image id: the stored image, if any, and each new source's data.
ImageUpdate = tuple[Image | None, list[SourceImage]]

logger = logging.getLogger("denograph")


class StoredCorpus:
    """The images of the graph that is added to, and their sources. It is a `BaseCorpus`.

    Attributes:
        files: The files that the graph was built from.
        source_names: The names of their sources.
        replace: Whether new data replaces the stored data of the same images.
    """

    def __init__(self, store: Store, replace: bool) -> None:
        self._store, self.replace = store, replace
        self.files = store.manifest.sources
        self.source_names = {file.source for file in self.files}
        self._has_prefix = store.manifest.settings.prefix

    def get_sources(self, image: Image) -> set[str] | None:
        """Return the sources of `image`, or None if a user's `source` column hides them."""
        if len(self.source_names) == 1:
            return self.source_names
        names = set(map(format_value, list_values(image.attributes.get("source", ""))))
        if self._has_prefix:
            names.add(image.id.partition(":")[0])
        return names & self.source_names or None

    def _count_matches(self, source: str, records: Iterable[CaptionRecord]) -> tuple[int, int]:
        """Count the sampled records whose caption `source` has, and those whose image it has."""
        prefix = f"{source}:" if self._has_prefix else ""
        matches = (
            (image_number, record)
            for record in records
            if (image_number := self._store.find_image_number(prefix + record.image_id)) >= 0
        )
        caption_count = image_count = 0
        for image_number, record in islice(matches, _SAMPLE_SIZE):
            (image,) = self._store.get_images(np.array([image_number]))
            if source in (self.get_sources(image) or self.source_names):
                image_count += 1
                caption_count += str(record.caption).strip() in image.captions
        return caption_count, image_count

    def find_revised_source(self, candidates: dict[str, Iterable[CaptionRecord]]) -> str | None:
        counts = {name: self._count_matches(name, records) for name, records in candidates.items()}
        best_source = max(counts, key=counts.__getitem__)
        caption_count, image_count = counts[best_source]
        # With prefixes, unrelated files are expected to share ids.
        are_ids_sufficient = not self._has_prefix or (self.replace and len(counts) == 1)
        return best_source if caption_count or (image_count and are_ids_sufficient) else None


@dataclass
class ReplacementPlan:
    """The effect of `replace=True` on the stored corpus.

    Attributes:
        removed_ids: The images to which the new sources no longer give a caption.
        changed_sources: The sources of the images that are replaced or removed.
        kept_sources: The sources of the other images.
    """

    removed_ids: set[str] = field(default_factory=set)
    changed_sources: set[str] = field(default_factory=set)
    kept_sources: set[str] = field(default_factory=set)


def _iterate_field_values(image: Image, source_names: set[str]) -> Iterator[tuple[str, str]]:
    """Yield (field, value) for the captions, file name and attributes, except source names."""
    yield from (("captions", caption) for caption in image.captions)
    if image.file:
        yield "file name", image.file
    for name, value in image.attributes.items():
        for text in map(format_value, list_values(value)):
            if name != "source" or text not in source_names:
                yield f"attribute {name!r}", text


def _get_splits(image: Image) -> set[Any]:
    return set(list_values(image.attributes.get("split", [])))


def _changes_split(stored_image: Image, new_image: Image) -> bool:
    """Return whether `new_image` assigns the image to another split."""
    old_splits, new_splits = _get_splits(stored_image), _get_splits(new_image)
    if not (old_splits and new_splits):
        return False
    return not new_splits <= old_splits if new_image.captions else new_splits.isdisjoint(old_splits)


def _removes_image(stored_image: Image, source_image: SourceImage, loader: CorpusLoader) -> bool:
    """Return whether a build from the file of a captionless `source_image` would lack the image."""
    source, new_image = source_image
    is_revised = source in loader.registry.revised_sources
    is_emptied = is_revised and loader.is_in_selected_split(new_image.attributes)
    return is_emptied or _changes_split(stored_image, new_image)


def extends_image(corpus: StoredCorpus, stored_image: Image, source_image: SourceImage) -> bool:
    """Return whether `source_image` is from the image's only source, and has all its old data."""
    source, new_image = source_image
    if not source or corpus.get_sources(stored_image) != {source}:
        return False
    old_values = Counter(_iterate_field_values(stored_image, {source}))
    return old_values <= Counter(_iterate_field_values(new_image, {source}))


def _find_changed_fields(
    stored_image: Image, new_image: Image, source_names: set[str], is_only_source: bool
) -> set[str]:
    """Return the fields in which `new_image` corrects `stored_image`."""
    old_values = set(_iterate_field_values(stored_image, source_names))
    new_values = set(_iterate_field_values(new_image, source_names))
    fields_with_loss = {name for name, _ in old_values - new_values}
    if is_only_source:
        return fields_with_loss
    # Another source may have given a value that this one lacks.
    return fields_with_loss & {name for name, _ in new_values - old_values}


def _make_correction_error(display_name: str, fields_by_id: dict[str, str]) -> InputError:
    examples = format_list((f"{image_id} ({name})" for image_id, name in fields_by_id.items()), 3)
    return InputError(
        f"{display_name} changes images that the graph has: {examples}. Pass `replace=True` to "
        "replace their captions and attributes. To keep both versions, build from both files"
    )


def _warn_of_absent_images(absent_counts: Counter[str], loader: CorpusLoader) -> None:
    for source, image_count in absent_counts.items():
        logger.warning(
            f"Kept {image_count:,} images that {loader.display_names[source]} no longer has. "
            "A new build leaves them out."
        )


def reject_corrections(
    corpus: StoredCorpus, loader: CorpusLoader, updates: Iterable[ImageUpdate]
) -> None:
    """Check that the new sources only add to the stored images.

    A file is a new version of a source if it has the same name and some of its images, or if
    the graph has most of its captions. No file may move an image to another split.

    Raises:
        InputError: If a source corrects a stored image.
    """
    registry = loader.registry
    source_names = corpus.source_names | {file.source for file in registry.new_files}
    # By source and image id: a corrected field. `changes` count only in a new version of a source.
    conflicts: dict[str, dict[str, str]] = {file.source: {} for file in registry.new_files}
    changes: dict[str, dict[str, str]] = {file.source: {} for file in registry.new_files}
    overlap_margins = Counter[str]()  # by source: its stored captions minus its new ones
    absent_counts = Counter[str]()
    for stored_image, source_images in updates:
        stored_sources = (stored_image and corpus.get_sources(stored_image)) or set()
        present_sources = {source for source, _ in source_images}
        absent_counts.update((stored_sources & registry.revised_sources) - present_sources)
        for source_image in source_images:
            source, image = source_image
            if not source or source in registry.appended_sources:
                continue
            stored_captions = set(stored_image.captions if stored_image else ())
            overlap_margins[source] += sum(
                1 if caption in stored_captions else -1 for caption in image.captions
            )
            if stored_image is None:
                continue
            is_revised = source in registry.revised_sources
            may_be_other_photo = source in loader.sources_with_photos and not is_revised
            if may_be_other_photo and not stored_captions.issuperset(image.captions):
                raise InputError(
                    f"{loader.display_names[source]} has a photo with the path {image.id!r}, which "
                    "the graph has too, but a graph stores no photo to compare it with. Build from "
                    "both files, or select a column of ids with `image_column`"
                )
            if _changes_split(stored_image, image):
                conflicts[source][image.id] = "split"
            elif not image.captions:
                if _removes_image(stored_image, source_image, loader):
                    conflicts[source][image.id] = "captions"
            else:
                is_only_source = is_revised and stored_sources == {source}
                fields = _find_changed_fields(stored_image, image, source_names, is_only_source)
                if fields:
                    changes[source][image.id] = min(fields)
    for source, fields_by_id in conflicts.items():
        if source in registry.revised_sources or overlap_margins[source] > 0:
            fields_by_id |= changes[source]
        if fields_by_id:
            raise _make_correction_error(loader.display_names[source], fields_by_id)
    _warn_of_absent_images(absent_counts, loader)


def plan_replacement(
    corpus: StoredCorpus, loader: CorpusLoader, updates: Iterable[ImageUpdate]
) -> ReplacementPlan:
    """Return the effect of replacing the new sources' images, and log it.

    Raises:
        InputError: If a new version of one source would delete another source's data.
    """
    registry, plan = loader.registry, ReplacementPlan()
    replaced_count, absent_counts = 0, Counter[str]()
    new_sources = {file.source for file in registry.new_files} - {""}
    new_files = {(file.source, file.name) for file in registry.new_files}
    omitted_files = {(file.source, file.name) for file in corpus.files} - new_files
    for stored_image, source_images in updates:
        if stored_image is None:
            continue
        sources = corpus.get_sources(stored_image)
        if any(image.captions for _, image in source_images):
            replaced_count += 1
        elif any(_removes_image(stored_image, image, loader) for image in source_images):
            plan.removed_ids.add(stored_image.id)
        else:
            plan.kept_sources |= sources or corpus.source_names
            if sources and not source_images:
                absent_counts.update(sources & registry.revised_sources)
            continue
        plan.changed_sources |= sources or corpus.source_names
        if sources and sources & new_sources:
            if file_names := sorted(name for source, name in omitted_files if source in sources):
                raise InputError(
                    f"the image {stored_image.id!r} also has data from {format_list(file_names)}, "
                    "which `replace=True` would delete. Pass all of its files, in their original "
                    "order"
                )
    logger.warning(f"Replaced the captions and attributes of {replaced_count:,} images.")
    if plan.removed_ids:
        logger.warning(
            f"Removed {len(plan.removed_ids):,} images that now have no caption in the "
            f"selected split: {format_list(sorted(plan.removed_ids))}."
        )
    _warn_of_absent_images(absent_counts, loader)
    return plan
