"""The embedded store: memory-mapped Arrow files, so that opening reads almost nothing."""

from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import DecodeError, msgpack
from xxhash import xxh3_64_hexdigest

from denograph.errors import StoreError
from denograph.graph.manifest import Manifest
from denograph.graph.stores.arrow import KIND_NAMES, Tables
from denograph.graph.stores.columns import ColumnStore
from denograph.graph.stores.directory import (
    GenerationPointer,
    make_corruption_error,
    publish_generation,
    read_pointer,
)
from denograph.graph.stores.protocol import PhraseRow
from denograph.reducers.phrase import hash_text, hash_texts
from denograph.reducers.reading import Reading
from denograph.utils.arrays import Array, find_sorted_indices
from denograph.utils.arrow import view_column


def write_tables(directory: Path, manifest: Manifest, tables: Tables) -> None:
    """Publish tables as the new generation of a graph directory.

    Args:
        directory: The graph directory to create or replace.
        manifest: The graph's metadata.
        tables: The tables by name. Each becomes an Arrow IPC file with one record batch.

    Raises:
        StoreError: `directory` must not or cannot be written.
    """

    def write_files(generation: Path) -> None:
        for name, columns in tables.items():
            batch = pa.record_batch(columns)
            with pa.ipc.new_file(str(generation / f"{name}.arrow"), batch.schema) as file:
                file.write_batch(batch)

    publish_generation(directory, manifest, write_files)


class EmbeddedStore(ColumnStore):
    """A `Store` over the generation that is current in a graph directory when it is opened.

    Args:
        directory: The graph's directory.

    Attributes:
        columns: Zero-copy views by table name and column name. It is empty after `close`.

    Raises:
        StoreError: The graph is missing, corrupt, or of a newer format.
    """

    def __init__(self, directory: Path) -> None:
        self.address = str(directory)
        self._directory = directory
        self._absolute_directory = directory.absolute()
        pointer = read_pointer(directory)
        while True:
            try:
                self._map_generation(pointer)
                return
            except (OSError, ValueError, pa.ArrowException) as error:
                # A rebuild may have removed this generation since its pointer was read.
                failed_generation, pointer = pointer.generation, read_pointer(directory)
                if pointer.generation == failed_generation:
                    raise make_corruption_error(directory, str(error).splitlines()[0]) from error

    def __reduce__(self) -> tuple[type[EmbeddedStore], tuple[Path]]:
        return EmbeddedStore, (self._absolute_directory,)

    def require_current(self, since: float | None = None) -> None:
        """Do nothing, because memory-mapped files stay readable after their removal."""

    def reopen(self) -> EmbeddedStore:
        return EmbeddedStore(self._absolute_directory)

    def _map_generation(self, pointer: GenerationPointer) -> None:
        self.manifest, self._checksums = pointer.manifest, pointer.files
        self._buffers, self.columns = {}, {}
        for file_name, expected in pointer.files.items():
            with pa.memory_map(str(self._directory / pointer.generation / file_name)) as file:
                self._buffers[file_name] = buffer = file.read_buffer()
            if buffer.size != expected.size:
                raise ValueError(f"{file_name} has {buffer.size:,} bytes, not {expected.size:,}")
            batch = pa.ipc.open_file(buffer).get_batch(0)
            for column_name, array in zip(batch.schema.names, batch.columns, strict=True):
                self.columns[Path(file_name).stem, column_name] = view_column(array)

    def get_column(self, table: str, name: str) -> Any:
        if not self.columns:
            raise StoreError(f"the graph {self.address} is closed")
        return self.columns[table, name]

    def _find_phrases_by_hash(self, table: str, key_column: str, hashes: Sequence[int]) -> Array:
        """Return the first phrase number for each hash in a search table, or -1."""
        queries = np.fromiter(hashes, np.uint64, len(hashes))
        order = np.argsort(queries)  # searching in ascending order touches far less memory
        results = np.empty(len(queries), np.int64)
        results[order] = find_sorted_indices(self.get_column(table, key_column), queries[order])
        is_match = results >= 0
        results[is_match] = self.get_column(table, "number")[results[is_match]]
        return results

    def find_phrases_by_id(self, ids: Sequence[int]) -> Array:
        return self._find_phrases_by_hash("by_id", "id", ids)

    def find_phrases_by_text(self, texts: Sequence[str]) -> Array:
        return self._find_phrases_by_hash("by_text", "hash", hash_texts(texts))

    def find_homographs(self, text: str) -> Array:
        hashes, text_hash = self.get_column("by_text", "hash").data, hash_text(text)
        start = end = bisect_left(hashes, text_hash)
        while end < len(hashes) and hashes[end] == text_hash:
            end += 1
        return np.asarray(self.get_column("by_text", "number")[start:end])

    def get_phrase_rows(self, phrase_numbers: Array) -> list[PhraseRow]:
        keys, texts = self.get_column("phrases", "key"), self.get_column("phrases", "text")
        kinds = self.get_column("phrases", "kind").data
        image_counts = self.get_column("phrases", "count").data
        return [
            PhraseRow(keys[number], texts[number], KIND_NAMES[kinds[number]], image_counts[number])
            for number in phrase_numbers.tolist()
        ]

    def get_phrase_search_table(self) -> Any:
        self.get_column("phrases", "text")  # raises if the store is closed
        batch = pa.ipc.open_file(self._buffers["phrases.arrow"]).get_batch(0)
        return batch.select(["text", "kind"]).slice(0, self.manifest.phrases)

    def get_phrase_keys(self, phrase_numbers: Array) -> list[str]:
        return list(self.get_column("phrases", "key").take(phrase_numbers))

    def get_hypernyms(self, noun: str) -> list[str] | None:
        if (row := self.get_column("nouns", "noun").find(noun)) < 0:
            return None
        hypernyms = self.get_column("nouns", "hypernyms")[row].split("\t")
        return [hypernym for hypernym in hypernyms if hypernym]

    def list_nouns(self) -> list[str]:
        nouns = self.get_column("nouns", "noun")
        return list(nouns.take(np.arange(len(nouns))))

    def find_image_number(self, image_id: str) -> int:
        return int(self.get_column("images", "id").find(image_id))

    def get_image_ids(self, image_numbers: Array) -> list[str]:
        return list(self.get_column("images", "id").take(image_numbers))

    def get_image_rows(self, image_numbers: Array) -> list[tuple[str, str | None, str]]:
        file_names = self.get_column("images", "file").take(image_numbers)
        attributes = self.get_column("images", "attributes").take(image_numbers)
        return list(zip(self.get_image_ids(image_numbers), file_names, attributes, strict=True))

    def get_caption_texts(self, caption_numbers: Array) -> list[str]:
        return list(self.get_column("captions", "text").take(caption_numbers))

    def get_readings(self, caption_numbers: Array) -> list[Reading]:
        decode = msgpack.Decoder(Reading).decode
        encoded_readings = self.get_column("captions", "reading").take_bytes(caption_numbers)
        try:
            # Unlike `map`, a comprehension lets other threads run between the readings.
            return [decode(data) for data in encoded_readings]
        except (DecodeError, UnicodeDecodeError) as error:
            raise make_corruption_error(self._directory, f"a caption's reading: {error}") from error

    def verify_integrity(self, copy_checksum: str | None = None) -> None:
        for file_name, expected in self._checksums.items():
            if xxh3_64_hexdigest(self._buffers[file_name]) != expected.checksum:
                raise make_corruption_error(self._directory, f"{file_name} fails its checksum")

    def close(self) -> None:
        self._buffers, self.columns = {}, {}
