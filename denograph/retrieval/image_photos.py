"""Maps all images of a graph to their photo files, and detects when that map is out of date."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from denograph.graph.graph import Graph
from denograph.retrieval.index_store import get_index_mtimes
from denograph.retrieval.photos import PhotoDirectory, get_photo_names
from denograph.utils.arrays import Array


class ImagePhotos(NamedTuple):
    """The photo files of a graph's images.

    Attributes:
        paths: The file of each image that has one, by image id.
        has_photo: A Boolean mask over the image numbers.
    """

    paths: dict[str, Path]
    has_photo: Array


def match_image_photos(graph: Graph, photo_directory: Path | None) -> ImagePhotos:
    """Find the photo of each image of a graph.

    Args:
        graph: The graph whose image ids or file names are matched.
        photo_directory: The directory to search recursively. With None, no image has a photo.

    Returns:
        The photos of the images that match exactly one file.

    Raises:
        InputError: `photo_directory` is not a directory.
    """
    if not photo_directory:
        return ImagePhotos({}, np.zeros(graph.manifest.images, bool))
    photo_names = get_photo_names(graph.phrase_index.corpus)
    path_by_name, _ = PhotoDirectory(photo_directory).match_names(name for _, name in photo_names)
    paths = {image_id: path_by_name[name] for image_id, name in photo_names if name in path_by_name}
    return ImagePhotos(paths, np.array([name in path_by_name for _, name in photo_names], bool))


def get_photo_mtimes(graph: Graph, photo_directory: Path | None) -> list[int]:
    """Read the modification times that show whether `match_image_photos` must run again.

    A file added to a subdirectory does not change the time of `photo_directory`, so the times of
    the graph's indexes are included: they change when that file is indexed.

    Args:
        graph: The graph whose indexes are checked.
        photo_directory: The directory of the photos, or None.

    Returns:
        Times in nanoseconds, or an empty list if the directory does not exist.
    """
    if not (photo_directory and photo_directory.is_dir()):
        return []
    return [photo_directory.stat().st_mtime_ns, *get_index_mtimes(graph)]
