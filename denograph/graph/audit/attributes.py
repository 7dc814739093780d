"""Evaluates a selection's conditions on image attributes.

All values are compared as text, whatever their type in the source file.
"""

import operator
import re
import unicodedata
from collections.abc import Collection
from decimal import Decimal

from denograph.corpus.loader import normalize_split_name
from denograph.errors import InputError
from denograph.graph.audit.expressions import AttributeCondition
from denograph.graph.query.phrase_index import PhraseIndex
from denograph.utils.arrays import Array, make_mask
from denograph.utils.messages import format_list

_ORDER_OPERATORS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_NUMBER_PATTERN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
# Identifiers that only look numeric: 007 is not 7, and the hash 1e3 is not 1000.
_IDENTIFIER_PATTERN = re.compile(r"0\d|\d+[eE]")
_DATE_PATTERN = re.compile(r"\d{4}-\d\d(-\d\d)?")


def _normalize_value(text: str) -> str | Decimal:
    """Return a key for equality that ignores case, whitespace, Unicode form and number format.

    >>> _normalize_value("2010.0") == _normalize_value("2010")
    True
    >>> _normalize_value("007"), _normalize_value("TRUE ")
    ('007', 'true')
    """
    text = " ".join(unicodedata.normalize("NFKC", text).casefold().split())
    is_number = _NUMBER_PATTERN.fullmatch(text) and not _IDENTIFIER_PATTERN.match(text)
    return Decimal(text) if is_number else text


def _filter_by_order(values: Collection[str], condition: AttributeCondition) -> list[str]:
    """Return the `values` that satisfy an inequality with a number or a date.

    A word such as "unknown" never matches. A value such as "1,200" might, so it is an error.
    """
    name, symbol, bound = condition
    if is_date := bool(_DATE_PATTERN.fullmatch(bound)):
        keys = {value: value[: len(bound)] for value in values if _DATE_PATTERN.match(value)}
    elif _NUMBER_PATTERN.fullmatch(bound):
        keys = {value: value for value in values if _NUMBER_PATTERN.fullmatch(value.strip())}
    else:
        raise InputError(
            f"{name}{symbol} takes a number or a date such as 2020-12-31, not {bound!r:.60}"
        )
    for value in values:
        if value not in keys and (not keys or re.search(r"\d", value)):
            raise InputError(
                f"{name} has the value {value!r:.60}, which cannot be compared with {bound}. "
                "Numbers must have the format 1200.5, and dates the format 2020-12-31"
            )
    parse, compare = str if is_date else Decimal, _ORDER_OPERATORS[symbol]
    return [value for value, key in keys.items() if compare(parse(key), parse(bound))]


def _filter_by_equality(values: Collection[str], name: str, requested: str) -> list[str]:
    """Return the `values` of attribute `name` that equal `requested`. One must exist."""
    key = _normalize_value(normalize_split_name(requested) if name == "split" else requested)
    if not (equal_values := [value for value in values if _normalize_value(value) == key]):
        raise InputError(
            f"no image has {name}={requested:.60}. "
            f"Its values are {format_list(sorted(values), 10):.400}"
        )
    return equal_values


def _resolve_attribute_name(names: Collection[str], requested: str) -> str:
    """Return the one of `names` that equals `requested`: exactly, else after normalization."""
    key = _normalize_value(requested)
    if not (matches := [name for name in names if _normalize_value(name) == key]):
        hint = f"They have {format_list(sorted(names), 10)}" if names else "They have none"
        raise InputError(f"the images have no attribute {requested!r:.60}. {hint}")
    return requested if requested in matches else matches[0]


def evaluate_condition(phrase_index: PhraseIndex, condition: AttributeCondition) -> Array:
    """Return the Boolean mask of the images that satisfy `condition`.

    `name=""` selects the images that lack the attribute, and `name!=""` those that have it.
    """
    name = _resolve_attribute_name(phrase_index.attributes, condition.name)
    images_by_value = phrase_index.attributes[name]
    is_negated = condition.operator == "!="
    if condition.operator in _ORDER_OPERATORS:
        values = _filter_by_order(images_by_value, condition._replace(name=name))
    elif condition.value:
        values = _filter_by_equality(images_by_value, name, condition.value)
    else:
        values, is_negated = list(images_by_value), not is_negated
    image_numbers = [number for value in values for number in images_by_value[value]]
    return make_mask(image_numbers, phrase_index.store.manifest.images) ^ is_negated
