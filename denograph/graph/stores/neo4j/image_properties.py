"""Maps the scalar attributes of images to node properties, on which Cypher can filter.

A column of the CSV export has one type, so each property has one type for all images.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from denograph.graph.stores.neo4j.schema import IMAGE, NODE_PROPERTIES, ImageProperty

# Neo4j never removes a property key, and a push sends each property for every image.
MAX_IMAGE_PROPERTIES = 1000
_MAX_KEY_CHARACTERS = 100
_RESERVED_KEYS = {"uid", "version", "guarded", *NODE_PROPERTIES[IMAGE]}
_CONVERTERS: dict[str, Any] = {"boolean": bool, "long": int, "double": float, "string": str}


def _get_scalar_type(value: object) -> str | None:
    """Return the Neo4j type that holds `value`, or None for a null, a list or a mapping."""
    match value:
        case bool():
            return "boolean"
        case int():
            return "long" if value.bit_length() < 64 else "string"
        case float():
            return "double"
        case str():
            return "string"
    return None


def infer_image_properties(attribute_maps: Iterable[Mapping[str, Any]]) -> dict[str, ImageProperty]:
    """Choose a property key and a type for each attribute that has a scalar value.

    Args:
        attribute_maps: The attributes of every image.

    Returns:
        The properties of the `MAX_IMAGE_PROPERTIES` most frequent attributes, by attribute name.
    """
    image_counts: Counter[str] = Counter()
    types_by_name = defaultdict(set, split={"string"})
    for attributes in attribute_maps:
        for name, value in attributes.items():
            if scalar_type := _get_scalar_type(value):
                image_counts[name] += 1
                types_by_name[name].add(scalar_type)
    names = [name for name, _ in image_counts.most_common(MAX_IMAGE_PROPERTIES)]
    properties, used_keys = {}, set(_RESERVED_KEYS)
    for name in names:
        key = re.sub(r"\W", "_", name[:_MAX_KEY_CHARACTERS])
        while not key or key in used_keys or (key != name and key in image_counts):
            key += "_"
        used_keys.add(key)
        types = {"double"} if types_by_name[name] == {"long", "double"} else types_by_name[name]
        properties[name] = ImageProperty(key, min(types) if len(types) == 1 else "string")
    return properties


def convert_attributes(
    attributes: Mapping[str, Any], properties: Mapping[str, ImageProperty]
) -> dict[str, Any]:
    """Return the property values, by key, for one image's `attributes`."""
    return {
        properties[name].key: _CONVERTERS[properties[name].type](value)
        for name, value in attributes.items()
        if name in properties and _get_scalar_type(value)
    }
