"""Loads captions from files or (image id, caption) pairs, and merges them into images."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple, Protocol

from denograph.corpus.files import read_caption_file
from denograph.corpus.image_ids import format_image_id
from denograph.corpus.multi30k import group_parallel_files, read_parallel_files
from denograph.corpus.records import (
    BYTES_SUFFIX,
    PHOTO_SUFFIXES,
    CaptionRecord,
    ColumnSelection,
    Image,
    SourceFile,
    normalize_column_name,
)
from denograph.corpus.sources import PAIRS_FILE, SourceRegistry
from denograph.corpus.streams import buffer_streams
from denograph.errors import CorpusError, InputError
from denograph.reducers.text import validate_text
from denograph.utils.messages import format_list

FilePath = str | os.PathLike[str]
CorpusSource = FilePath | Iterable[FilePath] | Iterable[tuple[Any, str]]

_SPLIT_ALIASES = {"restval": "train", "validation": "val", "valid": "val", "dev": "val"}


class CaptionRow(NamedTuple):
    """A validated caption record, with the name of its source.

    Attributes:
        image_id: The image id, with its source's prefix if the corpus has prefixes.
        source: The name of the source, or "" for pairs.
        caption: The caption. It is empty in a skipped row, which `add` still compares with the
            stored image.
        file: The photo's file name, if any.
        attributes: The row's other values, with a normalized `split`.
        photo_hash: The hash of the photo's bytes, if the row embeds them.
    """

    image_id: str
    source: str
    caption: str
    file: str | None
    attributes: dict[str, Any]
    photo_hash: str | None = None


class SourceImage(NamedTuple):
    """The data that one source has for an image.

    Attributes:
        source: The name of the source, or "" for pairs.
        image: The image, with only that source's captions and attributes.
    """

    source: str
    image: Image


class BaseCorpus(Protocol):
    """The corpus of an existing graph, to which new sources are added.

    Attributes:
        files: The files that the graph was built from.
        replace: Whether new data replaces the stored data of the same images.
    """

    files: list[SourceFile]
    replace: bool

    def find_revised_source(self, candidates: dict[str, Iterable[CaptionRecord]]) -> str | None:
        """Return the source of which a file is a new version, if any.

        Args:
            candidates: The file's records, for each source that has a file of the same name.
        """


def list_values(value: Any) -> list[Any]:
    """Return the values of an attribute, which may be a list or a single value."""
    return value if isinstance(value, list) else [value]


def normalize_split_name(name: object) -> str:
    """Return the canonical name of a data split.

    >>> [normalize_split_name(name) for name in (" Train", "restval", "dev")]
    ['train', 'train', 'val']
    """
    normalized = unicodedata.normalize("NFKC", str(name)).strip().lower()
    return _SPLIT_ALIASES.get(normalized, normalized)


def _read_pairs(pairs: Iterable[Any]) -> Iterator[CaptionRecord]:
    """Yield the records of (image id, caption or captions) pairs, numbered like lines."""
    for pair_number, pair in enumerate(pairs, 1):
        try:
            fields: Any = () if isinstance(pair, str | dict) else pair
            raw_id, captions = fields
        except TypeError, ValueError:
            cause = f"expected (image id, caption), not {pair!r:.60}"
            raise CorpusError(PAIRS_FILE.name, cause, pair_number) from None
        try:
            image_id = format_image_id(raw_id)
        except InputError as error:
            raise CorpusError(PAIRS_FILE.name, str(error), pair_number) from None
        for caption in captions if isinstance(captions, list | tuple) else [captions]:
            yield CaptionRecord(image_id, caption, pair_number)


def _merge_attributes(rows: list[dict[str, Any]]) -> dict[str, Any]:
    """Merge the attributes of an image's rows. One that differs becomes a list of its values."""
    if rows.count(rows[0]) == len(rows):
        return rows[0]
    merged = {}
    for name in dict.fromkeys(chain.from_iterable(rows)):
        values = [row[name] for row in rows if name in row]
        if values.count(values[0]) == len(values):
            merged[name] = values[0]
        else:
            items = chain.from_iterable(map(list_values, values))
            merged[name] = list({repr(item): item for item in items}.values())
    return merged


def _validate_file_names(images: list[Image]) -> None:
    """Check that `images` name one photo, up to its directory, name prefix and extension."""
    files = [image.file for image in images if image.file]
    stems = [PureWindowsPath(file).stem.lower() for file in files]
    for file, stem in zip(files, stems, strict=True):
        if not (stem.endswith(stems[0]) or stems[0].endswith(stem)):
            raise InputError(
                f"the image id {images[0].id!r} is {files[0]!r} in one source and {file!r} in "
                "another. Build with `prefix=True` to keep both images, or add the later source "
                "with `replace=True` to keep only its image"
            )


class CorpusLoader:
    """Reads sources into rows, and merges the rows of each image.

    Attributes:
        registry: The sources and their files.
        display_names: The name in messages of each source that was read.
        notes: Remarks on the corpus for the manifest, such as skipped captions.
        caption_count: The number of captions that were read so far.
        sources_with_photos: The sources whose image ids are the paths of embedded photos.
    """

    def __init__(
        self,
        source: CorpusSource,
        selection: ColumnSelection,
        has_prefix: bool,
        base_corpus: BaseCorpus | None = None,
    ) -> None:
        """Create a loader, which reads nothing before `read_rows`.

        Args:
            source: One path, several paths, or (image id, caption) pairs.
            selection: The columns and the split to read.
            has_prefix: Whether to prefix each image id with the name of its source.
            base_corpus: The corpus that is added to, whose files are not read again.
        """
        self._source = source.items() if isinstance(source, dict) else source
        self._selection, self._has_prefix, self._base_corpus = selection, has_prefix, base_corpus
        self._split = selection.split and normalize_split_name(selection.split)
        selected = self._split, selection.image_column, selection.caption_column
        self.registry = SourceRegistry(
            stored_files=base_corpus.files if base_corpus else [],
            part=", ".join(filter(None, selected)),
            has_prefix=has_prefix,
            replace=base_corpus.replace if base_corpus else False,
        )
        self.display_names = {PAIRS_FILE.source: PAIRS_FILE.name}
        self.notes: list[str] = []
        self.caption_count = 0
        self.sources_with_photos: set[str] = set()
        # By source: the (image column, caption column, split) of its captions.
        self._column_usage: dict[str, set[tuple[str, str, str]]] = defaultdict(set)
        # By source: the first line with a split (True), and the first without (False).
        self._first_lines_by_has_split: dict[str, dict[bool, int | None]] = defaultdict(dict)
        self._seen_splits: set[str] = set()
        self._multi_source_ids: list[str] = []
        self._multi_split_ids: list[str] = []
        self._empty_caption_locations: list[str] = []

    def is_in_selected_split(self, attributes: Mapping[str, Any]) -> bool:
        """Return whether a row or an image with these attributes is in the selected split."""
        return not self._split or self._split in list_values(attributes.get("split", self._split))

    def _require_split(
        self, source: str, file_name: object, line_number: int | None, has_split: bool
    ) -> None:
        """Raise for a row without a split, unless the split is inherited and no row has one."""
        first_lines = self._first_lines_by_has_split[source]
        first_lines.setdefault(has_split, line_number)
        is_inherited = "split" in self._selection.inherited
        if False in first_lines and (True in first_lines or not is_inherited):
            cause = f"the row has no split, but the split {self._split!r} is selected"
            raise CorpusError(file_name, cause, first_lines[False])

    def _normalize_attributes(self, record: CaptionRecord) -> dict[str, Any]:
        """Return a copy of the attributes, with canonical split names under the key `split`."""
        attributes = dict(record.attributes)
        split_columns = (name for name in attributes if normalize_column_name(name) == "split")
        if split_column := next(split_columns, None):
            values = list_values(attributes.pop(split_column))
            splits = list(dict.fromkeys(map(normalize_split_name, values)))
            attributes["split"] = splits[0] if len(splits) == 1 else splits
            self._seen_splits.update(splits)
        return attributes

    def _convert_record(self, source: str, file_name: object, record: CaptionRecord) -> CaptionRow:
        """Validate a record, and record its columns, its split and whether it is empty."""
        image_id, line_number = record.image_id, record.line_number
        attributes = self._normalize_attributes(record)
        if self._split:
            self._require_split(source, file_name, line_number, "split" in attributes)
        is_selected = self.is_in_selected_split(attributes)
        raw_caption: Any = record.caption if is_selected else None
        is_empty = raw_caption is None or (isinstance(raw_caption, str) and not raw_caption.strip())
        if is_empty and is_selected:
            location = f"{file_name} line {line_number}" if line_number else image_id
            self._empty_caption_locations.append(location)
        try:
            caption = "" if is_empty else validate_text(raw_caption).strip()
            f"{image_id}{caption}{record.file}".encode()  # fails for a lone surrogate
        except (InputError, UnicodeEncodeError) as error:
            raise CorpusError(file_name, f"caption of {image_id!r}: {error}", line_number) from None
        if caption:
            for split in list_values(attributes.get("split", "")) or [""]:
                self._column_usage[source].add((record.image_column, record.caption_column, split))
        if record.photo_hash is not None:
            self.sources_with_photos.add(source)
        is_file_name = image_id.lower().endswith(PHOTO_SUFFIXES)
        file = record.file or (image_id if is_file_name else None)
        prefix = f"{source}:" if source and self._has_prefix else ""
        return CaptionRow(prefix + image_id, source, caption, file, attributes, record.photo_hash)

    def _read_source(
        self, paths: list[Path], display_name: str
    ) -> Iterator[tuple[object, CaptionRecord]]:
        """Return the records of one source, each with its file's name in errors."""
        if len(paths) > 1:
            return read_parallel_files(paths[0], paths[1:])
        records = read_caption_file(paths[0], self._selection, display_name)
        return ((display_name, record) for record in records)

    def _find_revised_source(
        self, paths: list[Path], display_name: str, candidates: list[str]
    ) -> str | None:
        """Return which of the stored sources `candidates` the files are a new version of."""
        if self._base_corpus is None:
            return None
        records_by_candidate: dict[str, Iterable[CaptionRecord]] = {
            candidate: (record for _, record in self._read_source(paths, display_name))
            for candidate in candidates
        }
        return self._base_corpus.find_revised_source(records_by_candidate)

    def _record_column_usage(self, source: str) -> None:
        usage = self._column_usage[source]
        image_columns, caption_columns, splits = (
            tuple(sorted({entry[index] for entry in usage} - {""})) for index in range(3)
        )
        self.registry.update_new_files(
            source, image_columns=image_columns, caption_columns=caption_columns, splits=splits
        )

    def _read_files(self, arguments: list[str]) -> Iterator[CaptionRow]:
        """Yield the rows of each source among the paths `arguments` that has new data."""
        with buffer_streams(arguments) as display_names:
            parallel_files, single_files = group_parallel_files(list(display_names))
            for path in *parallel_files, *single_files:
                paths = [path, *parallel_files.get(path, [])]
                display_name = display_names.get(path, str(path))
                find_revised = partial(self._find_revised_source, paths, display_name)
                if (source := self.registry.register_files(paths, find_revised)) is None:
                    continue
                self.display_names[source], has_records = display_name, False
                for file_name, record in self._read_source(paths, display_name):
                    has_records = True
                    yield self._convert_record(source, file_name, record)
                if not has_records:
                    raise CorpusError(display_name, "the file has no captions")
                self._record_column_usage(source)

    def read_rows(self) -> Iterator[CaptionRow]:
        """Read all sources. Call this once.

        Yields:
            The rows in source order. Those without a caption only if there is a base corpus.

        Raises:
            CorpusError: If a source is malformed, or the new sources have no caption.
        """
        source = self._source
        items: Iterator[Any] = iter([source] if isinstance(source, str | os.PathLike) else source)
        peeked = list(islice(items, 1))
        if are_files := bool(peeked) and isinstance(peeked[0], str | os.PathLike):
            arguments = list(map(os.fspath, chain(peeked, items)))
            corpus_name, rows = format_list(arguments), self._read_files(arguments)
        else:
            self.registry.register_pairs()
            corpus_name, records = PAIRS_FILE.name, _read_pairs(chain(peeked, items))
            rows = map(partial(self._convert_record, PAIRS_FILE.source, corpus_name), records)
        for row in rows:
            self.caption_count += bool(row.caption)
            if row.caption or self._base_corpus:
                yield row
        if not self.caption_count and (self.registry.new_files or not are_files):
            cause = "no captions"
            if self._split:
                seen_splits = format_list(sorted(self._seen_splits))
                cause += f" in the split {self._split!r}, only in {seen_splits}"
            raise CorpusError(corpus_name, cause)
        if locations := self._empty_caption_locations:
            self.notes.append(
                f"Skipped {len(locations):,} empty captions: {format_list(locations)}."
            )

    def validate_photo_hashes(self, rows: list[CaptionRow]) -> None:
        """Check that the rows of one image id embed the same photo.

        Raises:
            CorpusError: If the photos' bytes differ.
        """
        photo_rows = [row for row in rows if row.photo_hash and row.caption]
        if len({row.photo_hash for row in photo_rows}) > 1:
            sources = list(dict.fromkeys(row.source for row in photo_rows))
            column = min(column for column, _, _ in self._column_usage[sources[0]])
            raise CorpusError(
                format_list(self.display_names[source] for source in sources),
                f"different photos have the path {rows[0].image_id!r}. Select a column of ids "
                f'with `image_column`, or pass `image_column="{column}{BYTES_SUFFIX}"` to use the '
                "hash of each photo as its id",
            )

    def group_by_source(self, rows: list[CaptionRow]) -> list[SourceImage]:
        """Merge the rows of one image id into an image for each source."""
        source_images = []
        for source, group in groupby(rows, attrgetter("source")):
            source_rows = list(group)
            used_rows = [row for row in source_rows if row.caption] or source_rows
            is_labelled = source and self.registry.has_several_sources
            source_attribute = {"source": source} if is_labelled else {}
            attributes = _merge_attributes([source_attribute | row.attributes for row in used_rows])
            file = next((row.file for row in used_rows if row.file), None)
            captions = [row.caption for row in used_rows if row.caption]
            image = Image(used_rows[0].image_id, file, attributes, captions)
            source_images.append(SourceImage(source, image))
        return source_images

    def merge_rows(self, rows: list[CaptionRow]) -> Image:
        """Merge the rows of one image id, from all sources, into an image."""
        image = self.merge_images([image for _, image in self.group_by_source(rows)])
        self.track_splits(image)
        return image

    def merge_images(self, images: list[Image]) -> Image:
        """Merge several sources' data for one image id, without repeating an earlier caption.

        Raises:
            InputError: If the sources name different photos.
        """
        first, *others = images
        if not others:
            return first
        _validate_file_names(images)
        captions = list(first.captions)
        for image in others:
            earlier_captions = set(captions)
            captions += [caption for caption in image.captions if caption not in earlier_captions]
        if len(captions) > len(first.captions) and first.id not in self._multi_source_ids[-1:]:
            self._multi_source_ids.append(first.id)
        file = next((image.file for image in images if image.file), None)
        attributes = _merge_attributes([image.attributes for image in images])
        return Image(first.id, file, attributes, captions)

    def track_splits(self, image: Image) -> None:
        """Record `image` for the notes if it is in several splits."""
        if len(list_values(image.attributes.get("split"))) > 1:
            self._multi_split_ids.append(image.id)

    def add_merge_notes(self) -> None:
        """Add the notes on images in several sources or splits, after all images are merged."""
        if image_ids := self._multi_source_ids:
            self.notes.append(
                f"{len(image_ids):,} image ids are in more than one source, and their captions "
                f"were merged: {format_list(image_ids)}. A build with --prefix keeps them apart."
            )
        if image_ids := self._multi_split_ids:
            self.notes.append(
                f"{len(image_ids):,} images are in more than one split: {format_list(image_ids)}."
            )


def read_corpus(source: CorpusSource) -> dict[str, Image]:
    """Read a whole corpus into memory, which a build avoids.

    Args:
        source: One path, several paths, or (image id, caption) pairs. Columns are detected.

    Returns:
        The images by id, in order of first occurrence.

    Raises:
        CorpusError: If a source is malformed or has no captions.
        InputError: If two sources use one image id for different photos.
    """
    loader = CorpusLoader(source, ColumnSelection(), has_prefix=False)
    rows_by_id: dict[str, list[CaptionRow]] = {}
    for row in loader.read_rows():
        rows_by_id.setdefault(row.image_id, []).append(row)
    for rows in rows_by_id.values():
        loader.validate_photo_hashes(rows)
    return {image_id: loader.merge_rows(rows) for image_id, rows in rows_by_id.items()}
