"""Geometry of bounding boxes, each given as (left, top, right, bottom)."""

from typing import Any

import numpy as np

Box = tuple[float, float, float, float]


def compute_areas(boxes: Any) -> Any:
    """Compute the area of each box.

    Args:
        boxes: An array of shape (..., 4).

    Returns:
        An array of shape (...). An inverted box has area 0.
    """
    return (boxes[..., 2:] - boxes[..., :2]).clip(0).prod(-1)


def compute_iou(first: Any, second: Any) -> Any:
    """Compute the intersection over union of every pair of boxes from two sets.

    >>> compute_iou([(0, 0, 2, 2)], [(1, 0, 3, 2), (5, 5, 6, 6)]).round(2).tolist()
    [[0.33, 0.0]]

    Args:
        first: An array-like of shape (m, 4).
        second: An array-like of shape (n, 4), in the same units.

    Returns:
        An array of shape (m, n), with values from 0 to 1.
    """
    a, b = np.asarray(first, float)[:, None], np.asarray(second, float)[None]
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    intersections = compute_areas(np.concatenate(corners, -1))
    return intersections / (compute_areas(a) + compute_areas(b) - intersections).clip(1e-12)


def enclose_boxes(boxes: Any) -> Box:
    """Return the smallest box that contains all of `boxes`.

    >>> enclose_boxes([(0, 1, 2, 2), (1, 0, 3, 2)])
    (0.0, 0.0, 3.0, 2.0)

    Args:
        boxes: An array-like of shape (n, 4), with n of at least 1.

    Returns:
        The enclosing box.
    """
    coordinates = np.asarray(boxes, float)
    minima, maxima = coordinates.min(0).tolist(), coordinates.max(0).tolist()
    return minima[0], minima[1], maxima[2], maxima[3]


def scale_box(box: Box, x_scale: float, y_scale: float) -> Box:
    """Scale a box, such as from fractions of a photo to pixels.

    Args:
        box: The box to scale.
        x_scale: The factor for left and right.
        y_scale: The factor for top and bottom.

    Returns:
        The scaled box, not rounded.
    """
    return box[0] * x_scale, box[1] * y_scale, box[2] * x_scale, box[3] * y_scale
