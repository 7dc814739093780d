"""The Neo4j store, which reads texts from their nodes, and integers and image ids from pages."""

import time
from base64 import b64decode
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import batched
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
from msgspec import DecodeError, json

from denograph.errors import GraphReplacedError, StoreError
from denograph.graph.stores.columns import ColumnStore
from denograph.graph.stores.copy import StoreCopy
from denograph.graph.stores.neo4j import cypher, versions
from denograph.graph.stores.neo4j.address import Neo4jAddress
from denograph.graph.stores.neo4j.connection import Neo4jConnection
from denograph.graph.stores.neo4j.pages import PageCache, PagedArray
from denograph.graph.stores.neo4j.schema import MAX_INDEXED_CHARACTERS, PAGE, RELATIONSHIPS
from denograph.graph.stores.protocol import PhraseRow
from denograph.reducers.phrase import KINDS
from denograph.reducers.reading import Reading
from denograph.utils.arrays import Array, RaggedArray, compute_offsets, iterate_index_batches

_BATCH_SIZE = 2048
# Readings and pages can be thousands of times longer than a phrase.
_LONG_ROW_BATCH_SIZE = 256


def open_neo4j_store(address: Neo4jAddress) -> Neo4jStore:
    """Connect to Neo4j, and open the current version of a graph.

    Args:
        address: The graph's address. Without a name, it means the only graph or the default one.

    Returns:
        A store that owns the new connection.

    Raises:
        StoreError: The connection fails, or there is no such graph that can be queried.
    """
    connection = Neo4jConnection(address)
    try:
        return Neo4jStore(connection, address.name)
    except BaseException:
        connection.close()
        raise


class Neo4jStore(ColumnStore):
    """A `Store` over the version of a graph that is current in Neo4j when it is opened.

    Any lookup may raise `GraphReplacedError` once that version is replaced or dropped.

    Args:
        connection: An open connection, which `close` closes.
        name: The graph's name, or None for the only graph or the default one.

    Raises:
        StoreError: The graph is missing, unfinished, of a newer format, or only a neighbourhood.
    """

    def __init__(self, connection: Neo4jConnection, name: str | None) -> None:
        self._connection = connection
        self._record = versions.find_current_version(connection, name)
        self._header = self._record.decode_header()
        self._address = connection.address.with_name(self._record.name)
        self.address, self.name = str(self._address), self._record.name
        if self._header.manifest is None:
            raise StoreError(f"{self.address} holds one neighbourhood, which only Cypher can query")
        self.manifest = self._header.manifest
        self._pages = PageCache(self._fetch_pages, self._header.sizes[PAGE])
        self._last_check_time = -np.inf
        # The phrase rows that the last text lookup returned, which its caller asks for next.
        self._recent_phrase_rows: dict[int, list[Any]] = {}

    def __reduce__(self) -> tuple[Any, tuple[Neo4jAddress]]:
        return open_neo4j_store, (self._address,)

    def reopen(self) -> Neo4jStore:
        return Neo4jStore(self._connection, self._record.name)

    def _validate_state(self, state: str | None, request_time: float) -> None:
        """Raise `GraphReplacedError` unless `state` is that of a current version.

        A current version is never deleted, so the reads before a successful check were complete.
        """
        if state != "current":
            raise GraphReplacedError(f"{self.address} was replaced or dropped. Open it again")
        self._last_check_time = request_time

    def require_current(self, since: float | None = None) -> None:
        if since is None or self._last_check_time <= since:
            request_time = time.monotonic()
            rows = self._connection.run_read(cypher.GET_STATE, version=self._record.version)
            self._validate_state(rows[0][0] if rows else None, request_time)

    def _raise_corruption_error(self, cause: object) -> NoReturn:
        """Report corruption, unless the version's replacement explains the missing data."""
        self.require_current()
        raise StoreError(f"{self.address} is corrupt: {cause}. Push or build it again")

    def _fetch_rows(
        self, statement: str, row_numbers: Array, batch_size: int = _BATCH_SIZE
    ) -> list[list[Any]]:
        """Run a lookup by uid, and return the properties for each of `row_numbers`, in order."""
        uids = (row_numbers.astype(np.int64) + self._record.base).tolist()
        unique_uids, rows_by_uid = list(dict.fromkeys(uids)), {}
        for start in range(0, len(unique_uids), batch_size):
            batch = unique_uids[start : start + batch_size]
            ((rows,),) = self._connection.run_read(statement, uids=batch)
            rows_by_uid.update({row[0]: row[1:] for row in rows if isinstance(row[1], str | bytes)})
        if len(rows_by_uid) < len(unique_uids):
            self._raise_corruption_error("some of its nodes are missing")
        return [rows_by_uid[uid] for uid in uids]

    def _search_index(self, statement: str, values: Sequence[str]) -> dict[str, dict[int, Any]]:
        """Run a lookup by an indexed property. Map each value to its rows, by row number."""
        version = self._record.version
        # Truncate as the index does, and replace the surrogates that the driver cannot encode.
        index_keys = (
            value[:MAX_INDEXED_CHARACTERS].encode(errors="replace").decode() for value in values
        )
        rows_by_value: dict[str, dict[int, Any]] = {}
        for keys in batched(dict.fromkeys(index_keys), _BATCH_SIZE, strict=False):
            request_time = time.monotonic()
            results = self._connection.run_read(statement, values=keys, version=version)
            for matches, state in results:
                self._validate_state(state, request_time)
                for uid, value, *row in matches:
                    rows_by_value.setdefault(value, {})[uid - self._record.base] = row
        return rows_by_value

    def _fetch_pages(self, page_numbers: Array) -> list[bytes]:
        rows = self._fetch_rows(cypher.GET_PAGES, page_numbers, _LONG_ROW_BATCH_SIZE)
        return [b64decode(data) if self._header.format == 1 else data for (data,) in rows]

    def _get_paged_array(self, name: str) -> Any:
        return PagedArray(self._pages, self._header.arrays[name])

    def get_column(self, table: str, name: str) -> Any:
        if (array_name := f"{table}.{name}") in self._header.arrays:
            return self._get_paged_array(array_name)
        offsets = self._get_paged_array(f"{array_name}.offsets")
        return RaggedArray(offsets, self._get_paged_array(f"{array_name}.values"))

    def _take_ragged_rows(self, table: str, name: str, row_numbers: Array) -> RaggedArray:
        if len(row_numbers) != 2:
            return super()._take_ragged_rows(table, name, row_numbers)
        # For one pair, two slices are faster than computing the page of each value.
        rows = list(map(self.get_column(table, name).get_row, row_numbers.tolist()))
        return RaggedArray(compute_offsets(np.array(list(map(len, rows)))), np.concatenate(rows))

    def find_phrases_by_id(self, ids: Sequence[int]) -> Array:
        hex_ids = [f"{phrase_id:016x}" for phrase_id in ids]
        numbers_by_id = self._search_index(cypher.FIND_PHRASES_BY_ID, hex_ids)
        return np.array([min(numbers_by_id.get(hex_id, [-1])) for hex_id in hex_ids], np.int64)

    def _sort_by_image_count(self, phrase_numbers: Iterable[int]) -> Array:
        """Sort phrases by descending image count, and then by id."""
        numbers = np.fromiter(phrase_numbers, np.int64)
        if len(numbers) < 2:
            return numbers
        return numbers[np.lexsort((self.get_phrase_ids(numbers), -self.get_image_counts(numbers)))]

    def find_phrases_by_text(self, texts: Sequence[str]) -> Array:
        numbers_by_text = self._search_index(cypher.FIND_PHRASES_BY_TEXT, texts)
        most_frequent = {
            text: self._sort_by_image_count(numbers)[0] for text, numbers in numbers_by_text.items()
        }
        return np.array([most_frequent.get(text, -1) for text in texts], np.int64)

    def find_homographs(self, text: str) -> Array:
        rows = self._search_index(cypher.GET_PHRASES_BY_TEXT, [text]).get(text, {})
        self._recent_phrase_rows = rows
        return self._sort_by_image_count(rows)

    def _fetch_phrase_rows(self, phrase_numbers: Array) -> list[list[Any]]:
        recent_rows, numbers = self._recent_phrase_rows, phrase_numbers.tolist()
        if all(number in recent_rows and recent_rows[number][0] for number in numbers):
            return [recent_rows[number] for number in numbers]
        return self._fetch_rows(cypher.GET_PHRASES, phrase_numbers)

    def get_phrase_rows(self, phrase_numbers: Array) -> list[PhraseRow]:
        stored_mask = phrase_numbers < self.manifest.phrases
        phrase_rows = iter(self._fetch_phrase_rows(phrase_numbers[stored_mask]))
        word_rows = (
            [*row, None, ""]
            for row in self._fetch_rows(cypher.GET_WORDS, phrase_numbers[~stored_mask])
        )
        rows = (next(phrase_rows if is_stored else word_rows) for is_stored in stored_mask.tolist())
        image_counts = self.get_image_counts(phrase_numbers).tolist()
        return [
            PhraseRow(key, full_text or text, kind, image_count)
            for (key, text, full_text, kind), image_count in zip(rows, image_counts, strict=True)
        ]

    def get_phrase_search_table(self) -> Any:
        schema = pa.schema({"text": pa.large_string(), "kind": pa.uint8()})
        batches = [pa.record_batch([[], []], schema=schema)]
        for rows in map(self.get_phrase_rows, iterate_index_batches(self.manifest.phrases)):
            texts, kinds = [row.text for row in rows], [KINDS.index(row.kind) for row in rows]
            batches.append(pa.record_batch([texts, kinds], schema=schema))
        return pa.concat_batches(batches)

    def get_phrase_keys(self, phrase_numbers: Array) -> list[str]:
        return [row.key for row in self.get_phrase_rows(phrase_numbers)]

    @cached_property
    def _hypernyms_by_noun(self) -> dict[str, list[str]]:
        return json.decode(self._get_paged_array("nouns")[:].tobytes(), type=dict[str, list[str]])

    def get_hypernyms(self, noun: str) -> list[str] | None:
        return self._hypernyms_by_noun.get(noun)

    def list_nouns(self) -> list[str]:
        return list(self._hypernyms_by_noun)

    def find_image_number(self, image_id: str) -> int:
        return min(self._search_index(cypher.FIND_IMAGES_BY_ID, [image_id]).get(image_id, [-1]))

    @cached_property
    def _image_id_cache(self) -> tuple[Array, Array]:
        """The id of each image that has been fetched, and a mask of those images."""
        return np.empty(self.manifest.images, object), np.zeros(self.manifest.images, bool)

    def get_image_ids(self, image_numbers: Array) -> list[str]:
        image_ids, is_cached = self._image_id_cache
        if len(missing_numbers := image_numbers[~is_cached[image_numbers]]):
            image_ids[missing_numbers] = np.array(self._fetch_image_ids(missing_numbers), object)
            is_cached[missing_numbers] = True
        return list(image_ids[image_numbers].tolist())

    def _fetch_image_ids(self, image_numbers: Array) -> list[str]:
        if self._header.format == 1:
            return [image_id for image_id, _, _ in self.get_image_rows(image_numbers)]
        offsets, values = self.get_column("images", "id").take(image_numbers.astype(np.int64))
        buffers = map(pa.py_buffer, (offsets.astype(np.int64), values))
        return list(pa.LargeStringArray.from_buffers(len(image_numbers), *buffers).to_pylist())

    def get_image_rows(self, image_numbers: Array) -> list[tuple[str, str | None, str]]:
        rows = self._fetch_rows(cypher.GET_IMAGES, image_numbers, _LONG_ROW_BATCH_SIZE)
        return [
            (full_id or indexed_id, file_name, attributes)
            for indexed_id, full_id, file_name, attributes in rows
        ]

    def get_caption_texts(self, caption_numbers: Array) -> list[str]:
        return [text for (text,) in self._fetch_rows(cypher.GET_CAPTIONS, caption_numbers)]

    def get_readings(self, caption_numbers: Array) -> list[Reading]:
        decode = json.Decoder(Reading).decode
        try:
            rows = self._fetch_rows(cypher.GET_READINGS, caption_numbers, _LONG_ROW_BATCH_SIZE)
            return [decode(reading_json) for (reading_json,) in rows]
        except DecodeError as error:
            self._raise_corruption_error(f"a caption's reading: {error}")

    def verify_integrity(self, copy_checksum: str | None = None) -> None:
        checksum = copy_checksum or StoreCopy(self.reopen(), None, None).checksum
        if checksum != self._header.checksum:
            self._raise_corruption_error("its nodes fail their checksum")
        if copy_checksum:  # a copy needs none of the relationships
            return
        for type_name in RELATIONSHIPS:
            actual_count = versions.count_elements(self._connection, self._record, type_name)
            if (missing_count := self._header.sizes[type_name] - actual_count) > 0:
                self._raise_corruption_error(
                    f"{missing_count:,} of its {type_name} relationships are missing"
                )

    def close(self) -> None:
        self._pages.clear()
        self._connection.close()
