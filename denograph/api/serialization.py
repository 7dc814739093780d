"""Converts results to JSON values: ids in hexadecimal, and `null` for an undefined score."""

import json
import math
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache, partial
from types import UnionType
from typing import Any

from msgspec import Struct, to_builtins

from denograph.reducers.phrase import Phrase
from denograph.reducers.reduction import Reduction

# Properties of a dataclass that are serialized as if they were fields.
_SERIALIZED_PROPERTIES = ("words", "evidence")
_JSON_SCALAR_TYPES = {str, int, bool}


def _serialize_phrase(phrase: Phrase) -> dict[str, str]:
    return {"text": phrase.text, "kind": phrase.kind, "id": phrase.id, "key": phrase.key}


def _serialize_reduction(reduction: Reduction) -> dict[str, str]:
    phrase_fields = _serialize_phrase(reduction.phrase)
    return {**phrase_fields, "rule": reduction.rule, "source": reduction.source.id}


def _serialize_fields(field_names: list[str], result: Any) -> dict[str, Any]:
    """Serialize the named attributes. The fields of `phrase` are merged into the top level."""
    serialized: dict[str, Any] = {}
    for name in field_names:
        if type(value := getattr(result, name)) not in _JSON_SCALAR_TYPES:
            value = serialize_result(value)
        if name == "phrase":
            serialized |= value
        else:
            serialized[name] = value
    return serialized


_SERIALIZERS: list[tuple[type | UnionType, Callable[[Any], Any]]] = [
    (Phrase, _serialize_phrase),
    (Reduction, _serialize_reduction),
    (dict, lambda mapping: {key: serialize_result(value) for key, value in mapping.items()}),
    (list | tuple, lambda items: list(map(serialize_result, items))),
    (Struct, to_builtins),
    (float, lambda number: None if math.isnan(number) else number),
]


@cache
def _find_serializer(result_type: Any) -> Callable[[Any], Any] | None:
    """Return the serializer for a type, or None if its values need no conversion."""
    if hasattr(result_type, "_fields"):
        return partial(_serialize_fields, list(result_type._fields))
    if is_dataclass(result_type) and result_type is not Reduction:
        names = [field.name for field in fields(result_type) if not field.name.startswith("_")]
        names += [name for name in _SERIALIZED_PROPERTIES if hasattr(result_type, name)]
        return partial(_serialize_fields, names)
    matches = (serializer for base, serializer in _SERIALIZERS if issubclass(result_type, base))
    return next(matches, None)


def serialize_result(value: Any) -> Any:
    """Convert a result to built-in types that a JSON encoder accepts.

    Args:
        value: A phrase, reduction, dataclass, named tuple, msgspec struct or scalar, or a list,
            tuple or dictionary of those.

    Returns:
        Nested dictionaries, lists and scalars. The keys are the results' public field names, and
        NaN becomes None. A value of any other type is returned unchanged.
    """
    value_type: type = type(value)
    return serializer(value) if (serializer := _find_serializer(value_type)) else value


def print_json(value: Any) -> None:
    """Print a result to standard output as indented JSON.

    Args:
        value: Any value that `serialize_result` accepts.
    """
    print(json.dumps(serialize_result(value), indent=2))
