"""An inverted index of the images' attributes, built for one attribute at a time."""

from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any

from msgspec import Raw, json

from denograph.corpus.records import format_value
from denograph.graph.stores.protocol import Store
from denograph.utils.arrays import iterate_index_batches

# A longer list of floats is treated as an embedding, whose elements are not indexed.
MAX_FLOAT_ELEMENTS = 32
_CACHE_SIZE = 16
_BATCH_SIZE = 512
_decode_fields = json.Decoder(dict[str, Raw]).decode


def _list_index_keys(value: Any) -> list[str]:
    """Return the texts under which an attribute value is indexed: one for each list element."""
    if not isinstance(value, list):
        return [format_value(value)]
    if len(value) > MAX_FLOAT_ELEMENTS and float in map(type, value):
        return [f"a vector of {len(value)} numbers"]
    return list(map(format_value, value))


class AttributeIndex(Mapping[str, dict[str, list[int]]]):
    """Maps an attribute's name, and then each of its values as text, to the image numbers."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._get_index = lru_cache(_CACHE_SIZE)(self._build_index)

    def _iterate_raw_attributes(self) -> Iterator[dict[str, Raw]]:
        """Yield each image's attributes with their values undecoded."""
        for image_numbers in iterate_index_batches(self._store.manifest.images, _BATCH_SIZE):
            for _, _, attributes in self._store.get_image_rows(image_numbers):
                yield _decode_fields(attributes)

    def _build_index(self, name: str) -> dict[str, list[int]]:
        images_by_value: dict[str, list[int]] = {}
        for image_number, fields in enumerate(self._iterate_raw_attributes()):
            for value in _list_index_keys(json.decode(fields[name])) if name in fields else ():
                images_by_value.setdefault(value, []).append(image_number)
        return images_by_value

    @cached_property
    def _names(self) -> dict[str, None]:
        return {
            name: None
            for fields in self._iterate_raw_attributes()
            for name, value in fields.items()
            if value != Raw(b"[]")
        }

    def __getitem__(self, name: str) -> dict[str, list[int]]:
        if name not in self._names:
            raise KeyError(name)
        return self._get_index(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)
