"""Matches images to photo files in a directory, and decodes photos as a viewer would show them."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, TypeGuard
from urllib.parse import unquote, urlsplit

import numpy as np
from msgspec import json
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from denograph.corpus.records import PHOTO_SUFFIXES
from denograph.errors import InputError
from denograph.graph.views import CorpusView
from denograph.utils.arrays import iterate_index_batches
from denograph.utils.iterables import iterate_items

# Pillow would pass some other formats, such as EPS, to an external program.
_SERVED_FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
_TRANSPOSING_ORIENTATIONS = (5, 6, 7, 8)  # the EXIF values that swap width and height
NO_PHOTO = "no photo"
Photo = Any  # a path, or a PIL image


def get_photo_names(corpus: CorpusView) -> list[tuple[str, str]]:
    """List the name by which each image's photo is looked up.

    Args:
        corpus: The graph's images and captions.

    Returns:
        By image number, the image's id and its file name, or its id again if it has none.
    """
    batches = map(corpus.get_image_rows, iterate_index_batches(corpus.manifest.images))
    return [(image_id, file or image_id) for rows in batches for image_id, file, _ in rows]


def hash_photo_names(names: list[tuple[str, str]]) -> str:
    """Hash the result of `get_photo_names`, as a graph's content id omits its file names."""
    return xxh3_64_hexdigest(json.encode(names))


def _iterate_match_keys(path: PurePosixPath) -> Iterator[str]:
    """Yield a path's lookup keys, the strictest first. COCO's image 139 is `000000000139.jpg`."""
    yield f"path {path}"
    yield f"name {path.name.lower()}"
    stem = (path.stem if path.suffix.lower() in PHOTO_SUFFIXES else path.name).lower()
    yield f"stem {stem}"
    if stem.isdecimal():
        yield f"number {stem.lstrip('0')}"


def _walk_photo_files(directory: Path) -> Iterator[Path]:
    """Yield the visible files with a photo suffix or none, visiting each linked directory once."""
    visited = set()
    for parent, subdirectories, file_names in os.walk(directory, followlinks=True):
        if (real_path := Path(parent).resolve()) in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = sorted(name for name in subdirectories if not name.startswith("."))
        for path in (Path(parent, name) for name in file_names if not name.startswith(".")):
            if path.suffix.lower() in (*PHOTO_SUFFIXES, ""):
                yield path


def _have_compatible_parents(first: PurePosixPath, second: PurePosixPath) -> bool:
    """Whether one's parents are a suffix of the other's: `cats/1.jpg` is never `dogs/1.jpg`."""
    pairs = zip(reversed(first.parent.parts), reversed(second.parent.parts), strict=False)
    return all(a.lower() == b.lower() for a, b in pairs)


class PhotoDirectory:
    """The photo files in a directory tree. No name can match a file outside that tree.

    Args:
        directory: The root of the tree, which is scanned once.

    Raises:
        InputError: `directory` is not a directory.
    """

    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            raise InputError(f"{directory} is not a directory of photos")
        self.directory = directory
        self._files_by_key: dict[str, list[PurePosixPath]] = {}
        for path in _walk_photo_files(directory):
            relative_path = PurePosixPath(path.relative_to(directory).as_posix())
            for key in _iterate_match_keys(relative_path):
                self._files_by_key.setdefault(key, []).append(relative_path)

    def _find_candidates(self, name: str) -> tuple[int, list[PurePosixPath]]:
        """Return the rank of the strictest key of `name` that matches, and the files it matches."""
        is_url = name.startswith(("http://", "https://"))
        path = PurePosixPath(unquote(urlsplit(name).path) if is_url else name.replace("\\", "/"))
        for key_rank, key in enumerate(_iterate_match_keys(path)):
            files = self._files_by_key.get(key, ())
            if candidates := [f for f in files if is_url or _have_compatible_parents(path, f)]:
                return key_rank, candidates
        return 0, []

    def match_names(self, names: Iterable[str]) -> tuple[dict[str, Path], dict[str, str]]:
        """Match names to files: by path, then by file name, then by stem, then by number.

        A name that matches several files gets none. A file that several names match goes to the
        strictest match, and on a tie to none.

        Args:
            names: File names, relative paths, URLs or image ids.

        Returns:
            The file of each name that has an unambiguous one, and the reason for each other name.

        Raises:
            InputError: `names` is one string.
        """
        matches_by_file: dict[PurePosixPath, list[tuple[int, str]]] = {}
        paths, causes = {}, {}
        for name in dict.fromkeys(iterate_items(names, "names")):
            key_rank, files = self._find_candidates(name)
            if len(files) == 1:
                matches_by_file.setdefault(files[0], []).append((key_rank, name))
            causes[name] = f"{files[0]} or {files[1]} could be its photo" if files[1:] else NO_PHOTO
        for file, matches in matches_by_file.items():
            (best_rank, best_name), *other_matches = sorted(matches)
            if not other_matches or best_rank < other_matches[0][0]:
                paths[best_name] = self.directory / file
            else:
                causes |= {name: f"{file} could be another image's photo" for _, name in matches}
        return paths, {name: cause for name, cause in causes.items() if name not in paths}


def hash_file(path: Path) -> int:
    """Hash a file's content.

    Args:
        path: The file.

    Returns:
        An unsigned 64-bit hash, which is a photo's key in indexes and vector caches.

    Raises:
        InputError: The file cannot be read.
    """
    try:
        return xxh3_64_intdigest(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def _expand_user(path: str | os.PathLike[str]) -> Path:
    """Expand `~`. `Path.expanduser` would raise for a name such as `~copy.jpg`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


@contextmanager
def _open_photo(
    photo: Photo, name: object, formats: tuple[str, ...] | None = None
) -> Iterator[Image.Image]:
    """Open a photo, and raise `InputError` for errors in the block, as Pillow decodes lazily."""
    source = _expand_user(photo) if isinstance(photo, str | os.PathLike) else photo
    try:
        is_open = isinstance(photo, Image.Image)
        with nullcontext(photo) if is_open else Image.open(source, formats=formats) as image:
            yield image
    except InputError:
        raise
    except AssertionError as error:
        raise InputError(f"cannot read the photo {name}: its file was closed") from error
    except UnidentifiedImageError as error:
        raise InputError(f"cannot read the photo {name}: not a known kind of image") from error
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read the photo {name}: {cause}") from error


def _convert_to_upright_rgb(image: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
    elif upright.mode in ("I", "F"):  # these modes define no value range
        values = np.nan_to_num(np.asarray(upright, float))
        grey_levels = (values - values.min()) * 255 / (np.ptp(values) or 1)
        upright = Image.fromarray(grey_levels.astype(np.uint8))
    if upright.has_transparency_data:
        background = Image.new("RGBA", upright.size, "white")
        upright = Image.alpha_composite(background, upright.convert("RGBA"))
    return upright.convert("RGB")


def _validate_photo(photo: Photo) -> Photo:
    if not isinstance(photo, Image.Image | str | os.PathLike):
        raise InputError(f"a photo must be a path or a PIL image, not {type(photo).__name__}")
    return photo


def is_directory(photo: Photo) -> TypeGuard[str | os.PathLike[str]]:
    """Check whether a photo argument names a directory.

    Args:
        photo: Any value.

    Returns:
        True only for the non-empty path of an existing directory.
    """
    with suppress(OSError, ValueError, TypeError):
        return bool(photo) and _expand_user(photo).is_dir()
    return False


def list_photos(photos: Photo | Iterable[Photo]) -> list[Photo]:
    """Normalize a photo argument to a list.

    Args:
        photos: A path or a PIL image, or an iterable of them.

    Returns:
        The photos, with each directory replaced by the photo files below it, sorted.

    Raises:
        InputError: A value is neither a path nor a PIL image, or a directory has no photos.
    """
    is_collection = isinstance(photos, Iterable) and not isinstance(photos, str | bytes)
    photo_list = []
    for photo in photos if is_collection else [photos]:
        if not is_directory(photo):
            photo_list.append(_validate_photo(photo))
        elif paths := [path for path in _walk_photo_files(_expand_user(photo)) if path.suffix]:
            photo_list += sorted(paths)
        else:
            raise InputError(f"the directory {photo} has no photos")
    return photo_list


def read_photo(photo: Photo) -> Any:
    """Decode a photo.

    Args:
        photo: A path or a PIL image.

    Returns:
        An RGB PIL image, with its EXIF orientation applied and transparency composited on white.

    Raises:
        InputError: `photo` has another type, or cannot be read or decoded.
    """
    with _open_photo(_validate_photo(photo), photo) as image:
        return _convert_to_upright_rgb(image)


def read_upright_size(photo: Photo | BinaryIO, name: object) -> tuple[int, int]:
    """Read the size that `read_photo` would return, from the photo's header.

    Args:
        photo: A path, a binary file or a PIL image.
        name: Identifies the photo in error messages.

    Returns:
        The width and height in pixels, after the EXIF orientation is applied.

    Raises:
        InputError: The photo cannot be read.
    """
    with _open_photo(photo, name) as image:
        orientation = image.getexif().get(ExifTags.Base.Orientation)
        # Pillow applies a TIFF's orientation when it opens the file.
        is_transposed = image.format != "TIFF" and orientation in _TRANSPOSING_ORIENTATIONS
        return (image.height, image.width) if is_transposed else image.size


def read_thumbnail(file: Path | BinaryIO, name: str, max_side: int, max_pixels: int) -> Image.Image:
    """Decode an untrusted photo at a reduced size, for the service.

    Args:
        file: A path or a binary file, in one of the common raster formats.
        name: Identifies the photo in error messages.
        max_side: The maximum width and height of the result, in pixels.
        max_pixels: A photo with more pixels is rejected before it is decoded.

    Returns:
        An upright RGB image without metadata.

    Raises:
        InputError: The photo is too large, has another format, or cannot be decoded.
    """
    with _open_photo(file, name, _SERVED_FORMATS) as image:
        if (pixel_count := image.width * image.height) > max_pixels:
            raise InputError(
                f"the photo {name} has {pixel_count:,} pixels; the limit is {max_pixels:,}"
            )
        image.draft(None, (max_side, max_side))
        thumbnail = _convert_to_upright_rgb(image)
        thumbnail.thumbnail((max_side, max_side))
        thumbnail.info.clear()
        return thumbnail
