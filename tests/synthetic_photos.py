"""Synthetic photos of two shapes, with captions and boxes in the format of Flickr30k Entities."""

import json
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

import denograph

# Each shape's colour and number of polygon sides.
SHAPES = {"red ball": ("red", 60), "blue box": ("blue", 4), "green tent": ("green", 3)}
LEFT_BOX, RIGHT_BOX = (10, 30, 150, 170), (170, 30, 310, 170)
_HELD_OUT_SIZE = 61


class PhotoCorpus(NamedTuple):
    """A graph of 18 photos, and the files that captioners are trained and scored on.

    Attributes:
        graph: The graph, without an index.
        photos: The directory of its photos, and of 6 held-out ones.
        entities: The Flickr30k Entities directory for all 24 photos.
        held_out: The caption file of the held-out photos.
    """

    graph: denograph.Graph
    photos: Path
    entities: Path
    held_out: Path


def draw_photo(*shapes, size=60):
    """Draw up to two of `SHAPES`, left and right, with a radius of `size` pixels."""
    photo = Image.new("RGB", (320, 200), "white")
    for shape, centre_x in zip(shapes, (80, 240), strict=False):
        colour, side_count = SHAPES[shape]
        ImageDraw.Draw(photo).regular_polygon((centre_x, 100, size), side_count, fill=colour)
    return photo


def format_entities_xml(*boxes):
    """Return a Flickr30k Entities annotation in which box N belongs to coreference chain N."""
    objects = "".join(
        f"<object><name>{chain}</name><bndbox><xmin>{left + 1}</xmin><ymin>{top + 1}</ymin>"
        f"<xmax>{right}</xmax><ymax>{bottom}</ymax></bndbox></object>"
        for chain, (left, top, right, bottom) in enumerate(boxes, 1)
    )
    return f"<annotation><size><width>320</width><height>200</height></size>{objects}</annotation>"


def create_photo_corpus(directory):
    """Draw each ordered pair of shapes in four sizes, and build a graph of three of the sizes."""
    photos, entities = directory / "photos", directory / "entities"
    for subdirectory in photos, entities / "Sentences", entities / "Annotations":
        subdirectory.mkdir(parents=True)
    captions_by_size = {size: [] for size in (46, 56, 66, _HELD_OUT_SIZE)}
    for size, captions in captions_by_size.items():
        for index, shapes in enumerate(permutations(SHAPES, 2)):
            stem = f"{size}-{index}"
            draw_photo(*shapes, size=size).save(photos / f"{stem}.png")
            lines = []
            for (agent_chain, agent), (target_chain, target) in permutations(enumerate(shapes, 1)):
                captions.append((f"{stem}.png", f"A {agent} is hitting a {target} ."))
                lines.append(
                    f"[/EN#{agent_chain}/other A {agent}] is hitting "
                    f"[/EN#{target_chain}/other a {target}] .\n"
                )
            (entities / f"Sentences/{stem}.txt").write_text("".join(lines))
            (entities / f"Annotations/{stem}.xml").write_text(
                format_entities_xml(LEFT_BOX, RIGHT_BOX)
            )
    rows = "".join(f"{image}\t{text}\n" for image, text in captions_by_size.pop(_HELD_OUT_SIZE))
    (held_out := directory / "held.tsv").write_text(f"image\tcaption\n{rows}")
    pairs = [pair for captions in captions_by_size.values() for pair in captions]
    return PhotoCorpus(denograph.build(pairs, directory / "graph"), photos, entities, held_out)


def write_situation_dataset(directory):
    """Write SWiG files at twice the photos' size. The left shape is the agent and sets the verb."""
    verbs = {"red ball": "rolling", "blue box": "pushing", "green tent": "covering"}
    boxes = {"agent": [40, 80, 280, 320], "item": [360, 80, 600, 320], "place": [-1] * 4}
    for split, sizes in ("train", (46, 56)), ("dev", (66,)), ("test", (_HELD_OUT_SIZE,)):
        annotations = {
            f"{size}-{index}.png": {
                "verb": verbs[left],
                "frames": [{"agent": left.split()[1], "item": right.split()[1], "place": ""}] * 3,
                "bb": boxes,
                "width": 640,
                "height": 400,
            }
            for size in sizes
            for index, (left, right) in enumerate(permutations(SHAPES, 2))
        }
        (directory / f"{split}.json").write_text(json.dumps(annotations))
    return directory
