"""Saves situations as drawings, and as annotations in SWiG's format."""

import os
from collections.abc import Iterable
from pathlib import Path

from denograph.errors import InputError
from denograph.generators.situations.annotations import create_annotation
from denograph.generators.situations.drawing import draw
from denograph.generators.situations.results import Situation
from denograph.models.run_directory import write_json
from denograph.utils.checksums import has_valid_checksum
from denograph.utils.files import stage_output_file, stage_with_checksum, validate_output_file
from denograph.utils.iterables import iterate_items


def _get_relative_names(photos: Iterable[str | os.PathLike[str]]) -> list[str]:
    """Return paths relative to the photos' common directory, so that two `1.jpg` stay distinct."""
    paths = [Path(os.path.normpath(Path.cwd() / photo)) for photo in photos]
    root = os.path.commonpath([path.parent for path in paths] or [Path()])
    return [path.relative_to(root).as_posix() for path in paths]


def _index_by_name(situations: Iterable[Situation]) -> dict[str, Situation]:
    """Map the relative name of each recognized photo to its situation.

    Unrecognized photos also determine the common directory, so that the names can be computed
    before recognition.
    """
    situation_by_photo = {
        situation.photo: situation
        for situation in iterate_items(situations, "situations")
        if situation.photo
    }
    pairs = zip(_get_relative_names(situation_by_photo), situation_by_photo.values(), strict=True)
    return {name: situation for name, situation in pairs if situation.verb}


def _validate_drawing_names(names: Iterable[str], directory: Path, overwrite: bool) -> None:
    if directory.exists() and not directory.is_dir():
        raise InputError(f"{directory} is a file, but the drawings need a directory")
    for name in names:
        validate_output_file(directory / f"{name}.png", overwrite, has_valid_checksum)


def validate_drawing_paths(photos: Iterable[Path], directory: Path, overwrite: bool) -> None:
    """Check, before recognition, that `save_drawings` will be able to write its files.

    Args:
        photos: The photos that will be drawn.
        directory: The output directory.
        overwrite: Whether files other than earlier drawings may be replaced.

    Raises:
        InputError: `directory` is a file, or a drawing would replace a user's file.
    """
    _validate_drawing_names(_get_relative_names(photos), directory, overwrite)


def save_drawings(
    situations: Iterable[Situation], directory: Path, overwrite: bool = False
) -> None:
    """Draw each situation that has a verb and a photo path. `dog.jpg` becomes `dog.jpg.png`.

    Args:
        situations: Results of `SituationRecognizer`.
        directory: The output directory.
        overwrite: Whether files other than earlier drawings may be replaced.

    Raises:
        InputError: `directory` is a file, or a drawing would replace a user's file.
    """
    situation_by_name = _index_by_name(situations)
    _validate_drawing_names(situation_by_name, directory, overwrite)
    for name, situation in situation_by_name.items():
        with stage_with_checksum(directory / f"{name}.png", "png", overwrite) as staged_file:
            draw(situation).save(staged_file)


def save_swig(situations: Iterable[Situation], path: Path, overwrite: bool = False) -> None:
    """Write the best frame of each situation that has a verb and a photo path, in SWiG's format.

    Args:
        situations: Results of `SituationRecognizer`.
        path: The output JSON file.
        overwrite: Whether an existing file may be replaced.

    Raises:
        InputError: `path` exists, and `overwrite` is false.
    """
    with stage_output_file(path, overwrite) as staged_file:
        annotations = {
            name: create_annotation(situation.frames[0], situation.width, situation.height)
            for name, situation in _index_by_name(situations).items()
        }
        write_json(staged_file, annotations)
