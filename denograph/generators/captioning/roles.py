"""The control signal of a ReCAP caption: boxes with semantic roles, and an optional predicate."""

import re
from collections.abc import Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from numbers import Real
from operator import truediv
from typing import Any, NamedTuple, cast

from denograph.errors import InputError
from denograph.models.boxes import Box, scale_box
from denograph.utils.iterables import collect_items

ROLES = ("ARG0", "ARG1", "ARG2", "ARGM-LOC", "ARGM-DIR", "ARGM-COM", "ARGM-MNR", "ARGM-PRP")
MAX_REGIONS = 20
FULL_IMAGE_BOX: Box = (0, 0, 1, 1)
_MAX_COORDINATE = 1e9
_BORDER_TOLERANCE = 0.5  # In pixels. Detectors' boxes may extend slightly beyond the photo.


class Region(NamedTuple):
    """A part of a photo that the caption should mention.

    Attributes:
        role: One of `ROLES`, or None if any role will do.
        box: Left, top, right and bottom.
    """

    role: str | None
    box: Box


@dataclass(frozen=True)
class Roles:
    """What one photo's caption should express. It is falsy if it requests nothing.

    Attributes:
        regions: The regions to mention.
        predicate: The main verb, or None to let the model choose.
    """

    regions: Sequence[Region] = ()
    predicate: str | None = None

    def __bool__(self) -> bool:
        return bool(self.regions or self.predicate)

    def scale_boxes(self, x_scale: float, y_scale: float) -> Roles:
        """Return a copy whose x and y coordinates are multiplied by `x_scale` and `y_scale`."""
        regions = [Region(role, scale_box(box, x_scale, y_scale)) for role, box in self.regions]
        return Roles(regions, self.predicate)


def _validate_role(role: Any) -> str | None:
    """Return the canonical spelling of `role` ("loc" is "ARGM-LOC"), or None for "ANY"."""
    short_name = re.sub(r"[\s_]+", "-", str(role).strip().upper()).removeprefix("ARGM-")
    role_by_short_name = {name.removeprefix("ARGM-"): name for name in ROLES}
    if role is not None and short_name not in (*role_by_short_name, "ANY"):
        raise InputError(f"unknown role {role!r:.40}; the roles are {', '.join(ROLES)} and ANY")
    return role_by_short_name.get(short_name)


def _is_coordinate(value: Any) -> bool:
    return isinstance(value, Real) and abs(cast(float, value)) < _MAX_COORDINATE


def _format_box(box: Iterable[float]) -> str:
    return ",".join(f"{coordinate:g}" for coordinate in box)


def _validate_box(box: Any) -> Box:
    box = box.tolist() if hasattr(box, "tolist") else box
    coordinates = list(box) if isinstance(box, Iterable) else []
    if len(coordinates) != 4 or not all(map(_is_coordinate, coordinates)):
        raise InputError(f"a box must be four numbers (left, top, right, bottom), not {box!r:.60}")
    left, top, right, bottom = map(float, coordinates)
    if right <= left or bottom <= top:
        raise InputError(
            f"the box {_format_box(coordinates)} is empty; pass left, top, right and bottom, "
            "not a width and a height"
        )
    return left, top, right, bottom


def _is_role_box_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and isinstance(value[0], str | None)


def collect_if_iterable(value: Any) -> Any:
    """Return a generator, zip, array or similar iterable as a list, and other values unchanged."""
    is_collection = isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)
    return collect_items(value, "roles") if is_collection else value


def is_for_one_photo(roles: Any) -> bool:
    """Whether `roles` describes one photo, as opposed to being a list with an entry per photo."""
    return not isinstance(roles, list | tuple) or not roles or _is_role_box_pair(roles[0])


def _unpack_roles(roles: Any) -> tuple[list[Any], Any]:
    """Return the unvalidated (role, box) pairs and predicate of any accepted form of `roles`."""
    if isinstance(roles, Roles):
        return list(roles.regions), roles.predicate
    if not isinstance(roles, Mapping):
        roles = collect_if_iterable(roles)
        return roles if isinstance(roles, list) else [roles], None
    predicate_keys = [key for key in roles if str(key).lower() in ("predicate", "v")]
    pairs = []
    for role in (key for key in roles if key not in predicate_keys):
        value = roles[role]
        value = collect_if_iterable(value.tolist() if hasattr(value, "tolist") else value)
        is_box_list = isinstance(value, list) and all(isinstance(item, Sized) for item in value)
        pairs += [(role, box) for box in (value if is_box_list else [value])]
    return pairs, roles[predicate_keys[0]] if predicate_keys else None


def validate_roles(roles: Any) -> Roles:
    """Validate one photo's roles, and convert them to `Roles`.

    Args:
        roles: None, a `Roles`, (role, box) pairs, or a mapping from each role to a box or a list
            of boxes. In a mapping, the key "predicate" or "V" has the verb.

    Returns:
        The roles, with canonical role names and float coordinates.

    Raises:
        InputError: A role, a box or the predicate is malformed, or there are more than
            `MAX_REGIONS` boxes.

    Examples:
        >>> validate_roles({"arg0": [1, 2, 30, 40], "predicate": "run"})
        Roles(regions=[Region(role='ARG0', box=(1.0, 2.0, 30.0, 40.0))], predicate='run')
    """
    pairs, predicate = _unpack_roles([] if roles is None else roles)
    if not all(map(_is_role_box_pair, pairs)):
        raise InputError(
            f'roles must have the form {{"ARG0": [left, top, right, bottom]}}, not {roles!r:.60}'
        )
    if len(pairs) > MAX_REGIONS:
        raise InputError(f"there are {len(pairs):,} boxes; the limit is {MAX_REGIONS}")
    if not isinstance(predicate, str | None):
        raise InputError(f"the predicate must be a string, not {predicate!r:.60}")
    regions = [Region(_validate_role(role), _validate_box(box)) for role, box in pairs]
    return Roles(regions, (predicate or "").strip() or None)


def normalize_boxes(roles: Roles, width: int, height: int) -> Roles:
    """Convert boxes from pixels to fractions of the photo's size, which is what models take.

    Args:
        roles: Validated roles, with boxes in pixels.
        width: The upright photo's width, in pixels.
        height: The upright photo's height, in pixels.

    Returns:
        A copy of `roles` with normalized boxes.

    Raises:
        InputError: A box is outside the photo, or appears to be normalized already.
    """
    for _, box in roles.regions:
        left, top, right, bottom = box
        if max(-left, -top, right - width, bottom - height) > _BORDER_TOLERANCE:
            raise InputError(
                f"the box {_format_box(box)} is outside its photo of {width} by {height} pixels"
            )
        if max(box) <= 1 < min(width, height):
            raise InputError(
                f"the box {_format_box(box)} lies within one pixel; pass pixels, not fractions"
            )
    divisors = (width, height) * 2
    regions = [
        Region(role, _validate_box(map(truediv, box, divisors, strict=True)))
        for role, box in roles.regions
    ]
    return Roles(regions, roles.predicate)
