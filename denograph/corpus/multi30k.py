"""Reads Multi30k's parallel files: line n of `train.1.en` describes that of `train_images.txt`."""

import re
from collections.abc import Iterator
from pathlib import Path

from denograph.corpus.files import read_text
from denograph.corpus.records import CaptionRecord
from denograph.errors import CorpusError

# Group 1 is the split.
_CAPTION_FILE_NAME = re.compile(r"(.+?)(\.\d+)?\.en(\.gz)?")
_IMAGE_LIST_NAME = re.compile(r"(.+)_images\.txt(\.gz)?")


def _list_nearby_files(path: Path, sibling_directory: str) -> list[Path]:
    """Return the files in the directory of `path`, and in the named directory beside that."""
    directories = path.parent, path.resolve().parent.parent / sibling_directory
    existing = filter(Path.is_dir, directories)
    return [file for directory in existing for file in sorted(directory.iterdir())]


def _filter_by_split(pattern: re.Pattern[str], split: str, files: list[Path]) -> list[Path]:
    return [file for file in files if (match := pattern.fullmatch(file.name)) and match[1] == split]


def _get_split(image_list: Path) -> str:
    return image_list.name.rpartition("_images")[0]


def group_parallel_files(paths: list[Path]) -> tuple[dict[Path, list[Path]], list[Path]]:
    """Pair Multi30k's image lists with their caption files.

    Args:
        paths: Any source paths. An image list, a caption file or their directory is enough to
            find the others.

    Returns:
        The caption files of each image list, and the paths that are not Multi30k's.

    Raises:
        CorpusError: If a caption file or a directory has no image list.
    """
    parallel_files: dict[Path, list[Path]] = {}
    image_lists: list[Path] = []
    other_paths: list[Path] = []
    for path in paths:
        if path.is_dir():
            matches = [*path.glob("*_images.txt*"), *path.glob("image_splits/*_images.txt*")]
            if not matches:
                cause = "is a directory without Multi30k's image lists; pass the files in it"
                raise CorpusError(path, cause)
            image_lists += sorted(matches)
        elif name_match := _CAPTION_FILE_NAME.fullmatch(path.name):
            split, candidates = name_match[1], paths + _list_nearby_files(path, "image_splits")
            if not (matches := _filter_by_split(_IMAGE_LIST_NAME, split, candidates)):
                raise CorpusError(path, f"its image list, {split}_images.txt, was not found")
            parallel_files.setdefault(matches[0], []).append(path)
        else:
            (image_lists if _IMAGE_LIST_NAME.fullmatch(path.name) else other_paths).append(path)
    for image_list in image_lists:
        caption_files = parallel_files.get(image_list) or _filter_by_split(
            _CAPTION_FILE_NAME, _get_split(image_list), _list_nearby_files(image_list, "raw")
        )
        if caption_files:
            parallel_files[image_list] = caption_files
        else:
            other_paths.append(image_list)
    return parallel_files, other_paths


def read_parallel_files(
    image_list: Path, caption_files: list[Path]
) -> Iterator[tuple[Path, CaptionRecord]]:
    """Yield each caption file's path with each of its records.

    Raises:
        CorpusError: If the line counts differ, or an image id is empty.
    """
    image_ids = [line.strip() for line in read_text(image_list).rstrip().split("\n")]
    split = _get_split(image_list)
    attributes = {"split": "test" if split.startswith("test") else split}
    for path in caption_files:
        lines = read_text(path).removesuffix("\n").split("\n")
        if len(lines) < len(image_ids) or any(line.strip() for line in lines[len(image_ids) :]):
            cause = f"{len(lines):,} lines, but {image_list.name} has {len(image_ids):,}"
            raise CorpusError(path, cause)
        for line_number, (image_id, caption) in enumerate(zip(image_ids, lines, strict=False), 1):
            if not image_id:
                raise CorpusError(image_list, "the image id is empty", line_number)
            yield path, CaptionRecord(image_id, caption, line_number, image_id, attributes)
