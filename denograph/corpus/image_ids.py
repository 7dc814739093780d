"""Converts users' image ids to the text that a graph stores."""

import math
import operator
import os
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any
from uuid import UUID

from denograph.errors import InputError


def format_image_id(image_id: object) -> str:
    """Return the text of an image id.

    >>> [format_image_id(value) for value in ("007", 7, 7.0)]
    ['007', '7', '7']

    Args:
        image_id: A string, which is kept unchanged, a number, a path or a UUID.

    Returns:
        The id as a graph stores it. Equal numbers give the same text.

    Raises:
        InputError: If `image_id` is empty, NaN, a float that has lost digits, or of another
            type, whose `str()` may be shared by different images.
    """
    value: Any = os.fsdecode(image_id) if isinstance(image_id, os.PathLike) else image_id
    if value is None or (isinstance(value, str) and not value.strip()):
        raise InputError("the image id is empty")
    if isinstance(value, str | UUID):
        return str.__str__(value) if isinstance(value, str) else str(value)
    if not isinstance(value, bool):
        with suppress(TypeError):
            return str(operator.index(value))
        if isinstance(value, Real | Decimal):
            return _format_real(value)
    raise InputError(
        f"an image id must be a string, a number or a path, not {type(image_id).__name__}"
    )


def _format_real(value: Any) -> str:
    if not math.isfinite(value):
        raise InputError(f"the image id is {value}, which identifies no image")
    if value != int(value):
        return str(value)
    if (abs(value) + 1) - abs(value) != 1:
        raise InputError(
            f"the image id {value} is a float too large to be exact; use strings or integers"
        )
    return str(int(value))
