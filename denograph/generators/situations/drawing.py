"""Draws a situation: the photo with labelled boxes, and a legend of its frame below."""

from itertools import cycle
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from denograph.errors import InputError
from denograph.generators.situations.results import Situation
from denograph.models.boxes import Box, scale_box
from denograph.retrieval.photos import Photo, read_photo

# All sizes are in pixels.
_LONGER_SIDE = 720
_MIN_CANVAS_WIDTH = 420
_LINE_HEIGHT = 26
_MARGIN = 8
_FONT_SIZE = 18
_BACKGROUND_COLOUR = "#0f172a"
_ROLE_COLOURS = ("#fde047", "#67e8f9", "#86efac", "#f9a8d4", "#fdba74", "#c4b5fd")


def _draw_label(
    painter: Any, text: str, corner: tuple[float, float], colour: str, label_boxes: list[Box]
) -> None:
    """Draw `text` at `corner`, below any of `label_boxes` that it overlaps, and append its box."""
    width = painter.textlength(text) + _MARGIN
    left, top = max(0, min(corner[0], painter.im.size[0] - width)), corner[1]
    while any(
        left < other_right and other_left < left + width and abs(top - other_top) < _LINE_HEIGHT
        for other_left, other_top, other_right, _ in label_boxes
    ):
        top += _LINE_HEIGHT
    label_boxes.append((left, top, left + width, top + _LINE_HEIGHT - 2))
    painter.rectangle(label_boxes[-1], colour)
    painter.text((left + _MARGIN / 2, top + 1), text, "black")


def draw(situation: Situation, photo: Photo = None) -> Any:
    """Draw a situation's boxes on its photo, and list its verb and roles below.

    Args:
        situation: A result of `SituationRecognizer`.
        photo: A path or a PIL image; `situation.photo` by default. Required if the situation was
            recognized in an in-memory image.

    Returns:
        A PIL image, in which the photo's longer side is 720 pixels.

    Raises:
        InputError: The situation has an `error`, or the photo is missing or unreadable.
    """
    source = situation.photo if photo is None else photo
    if situation.error or not source:
        raise InputError(situation.error or "the situation has no photo path; pass `photo`")
    image = read_photo(source)
    width, height = (max(1, side * _LONGER_SIDE // max(image.size)) for side in image.size)
    legend_height = (len(situation.roles) + 1) * _LINE_HEIGHT + 2 * _MARGIN
    canvas_size = max(width, _MIN_CANVAS_WIDTH), height + legend_height
    canvas = Image.new("RGB", canvas_size, _BACKGROUND_COLOUR)
    canvas.paste(image.resize((width, height), Image.Resampling.LANCZOS))
    painter = ImageDraw.Draw(canvas)
    painter.font = ImageFont.load_default(_FONT_SIZE)
    other_verbs = ", ".join(frame.verb for frame in situation.frames[1:])
    alternatives = f"  (or {other_verbs})" if other_verbs else ""
    painter.text((_MARGIN, height + _MARGIN), f"{situation.verb}{alternatives}")
    labels = []
    coloured_roles = zip(situation.roles.items(), cycle(_ROLE_COLOURS))
    for line_number, ((role, filler), colour) in enumerate(coloured_roles, 1):
        text = f"{role}: {filler.noun or 'none'}"
        painter.text((_MARGIN, height + _MARGIN + line_number * _LINE_HEIGHT), text, colour)
        if filler.box:
            box = scale_box(filler.box, width / situation.width, height / situation.height)
            painter.rectangle(box, outline=colour, width=3)
            labels.append((text, box[:2], colour))
    label_boxes: list[Box] = []
    for label in labels:
        _draw_label(painter, *label, label_boxes)
    return canvas
