"""Captions a directory of photos into a JSON Lines corpus that `denograph.build` reads."""

import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec import DecodeError, Struct, json

from denograph.corpus.files import read_text
from denograph.corpus.loader import FilePath
from denograph.errors import CorpusError, InputError
from denograph.generators.captioning.captioner import Captioner
from denograph.retrieval.photos import hash_file, is_directory, list_photos
from denograph.utils.files import OVERWRITE_HINT, report_write_errors

# Python decodes the bytes of a file name that are not UTF-8 as surrogates.
_SURROGATE = re.compile("[\ud800-\udfff]")


class _CaptionRecord(Struct, forbid_unknown_fields=True):
    image: str
    caption: str


class CorpusSummary(NamedTuple):
    """The outcome of `write_corpus`.

    Attributes:
        new: The number of captions that this call wrote.
        kept: The number of captions that the file already had.
        skipped: The reason for each photo that has no caption, by path.
    """

    new: int
    kept: int
    skipped: dict[str, str]


def _read_existing_ids(path: Path) -> tuple[set[str], bytes]:
    """Return the image ids in `path`, and the newline to append if the file lacks a final one."""
    text = read_text(path) if path.exists() and path.stat().st_size else "\n"
    try:
        records = json.Decoder(_CaptionRecord).decode_lines(text)
    except DecodeError as error:
        raise CorpusError(path, f"not a caption corpus ({error}). {OVERWRITE_HINT}") from error
    image_ids = {record.image for record in records}
    # Other tools write spaces, or several captions per image. Such a file belongs to the user.
    is_compact = all(line.startswith('{"image":"') for line in text.split("\n") if line.strip())
    if len(image_ids) < len(records) or not is_compact:
        raise CorpusError(path, f"it has captions that denograph did not write. {OVERWRITE_HINT}")
    return image_ids, b"" if text.endswith("\n") else b"\n"


def _validate_photo_hashes(path: Path, hashes_path: Path, photo_by_id: dict[str, Path]) -> None:
    """Raise `InputError` if an id such as `1.jpg` was captioned from a different photo."""
    recorded_hashes: dict[str, int] = {}
    for line in hashes_path.read_bytes().splitlines() if hashes_path.exists() else ():
        with suppress(DecodeError):  # A killed run may leave a truncated line.
            recorded_hashes.update([json.decode(line, type=tuple[str, int])])
    for image_id, photo in photo_by_id.items():
        if image_id in recorded_hashes and recorded_hashes[image_id] != hash_file(photo):
            raise InputError(
                f"{path} has a caption for {image_id!r}, but of another photo than {photo}. "
                f"Remove that line to caption it again. {OVERWRITE_HINT}"
            )


def write_corpus(
    captioner: Captioner,
    photos: FilePath,
    target: FilePath,
    *,
    progress: bool | None = None,
    overwrite: bool = False,
) -> CorpusSummary:
    """Caption a directory of photos, resuming the earlier output in `target` if there is one.

    Args:
        captioner: Generates the captions.
        photos: The directory. Image ids are paths relative to it.
        target: The output path, which must end in `.jsonl`.
        progress: Whether to show a progress bar; by default on a terminal.
        overwrite: Replace `target`, whatever it contains, instead of resuming it.

    Returns:
        The numbers of new and of existing captions, and the skipped photos.

    Raises:
        InputError: `photos` is not a directory, or `target` has another suffix, contains other
            data, or has captions of different photos under the same ids.
    """
    photo_directory, path = Path(photos).expanduser(), Path(target).expanduser()
    if not is_directory(photo_directory):
        raise InputError(f"{photo_directory} is not a directory of photos")
    if path.suffix.lower() != ".jsonl":
        raise InputError(f"the corpus is JSON Lines; name it {path.stem}.jsonl, not {path.name}")
    id_by_photo = {
        photo: photo.relative_to(photo_directory).as_posix()
        for photo in list_photos(photo_directory)
    }
    skipped = {
        str(photo): "its name is not UTF-8"
        for photo, image_id in id_by_photo.items()
        if _SURROGATE.search(image_id)
    }
    hashes_path = path.with_name(f".{path.name}.denograph-photos")
    with report_write_errors(path):
        existing_ids, missing_newline = (set[str](), b"") if overwrite else _read_existing_ids(path)
        existing_photos = {
            image_id: photo for photo, image_id in id_by_photo.items() if image_id in existing_ids
        }
        _validate_photo_hashes(path, hashes_path, existing_photos)
        new_photos = [
            photo
            for photo, image_id in id_by_photo.items()
            if image_id not in existing_ids and str(photo) not in skipped
        ]
        if overwrite and new_photos:
            captioner.encoder  # noqa: B018  A missing index or model must fail before truncation.
        mode = "ab" if existing_ids else "wb"
        with (
            path.open(mode, buffering=0) as corpus_file,
            hashes_path.open(mode, buffering=0) as hashes_file,
        ):
            corpus_file.write(missing_newline if existing_ids else b"")
            captions = captioner.stream(new_photos, progress=progress)
            for photo, caption in zip(new_photos, captions, strict=True):
                if caption.error:
                    skipped[str(photo)] = caption.error
                else:
                    image_id = id_by_photo[photo]
                    hashes_file.write(b"\n" + json.encode((image_id, hash_file(photo))))
                    corpus_file.write(json.encode(_CaptionRecord(image_id, caption.text)) + b"\n")
    new_count = sum(str(photo) not in skipped for photo in new_photos)
    return CorpusSummary(new_count, len(existing_ids), skipped)
