"""Reads Flickr30k Entities: captions whose noun phrases have bounding boxes."""

import re
import tarfile
import zipfile
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from xml.etree import ElementTree

from denograph.errors import CorpusError
from denograph.generators.captioning.propbank import find_main_predicate, get_propbank_role
from denograph.generators.captioning.roles import FULL_IMAGE_BOX, MAX_REGIONS, Region, Roles
from denograph.models.boxes import Box
from denograph.reducers import labels as lb
from denograph.reducers.reading import Reading

_MENTION_MARKUP = re.compile(r"\[/EN#(\d+)(\S*)\s([^\]]*)\]")  # chain id, types, text
_DIRECTORY_BY_SUFFIX = {".txt": "sentences", ".xml": "annotations"}
_MAX_BOXES_PER_MENTION = 5


class Mention(NamedTuple):
    """An annotated noun phrase in a caption.

    Attributes:
        start: The offset of its first character in the caption, without the markup.
        end: The offset after its last character.
        type: The data set's entity type, such as "people".
        boxes: Its boxes, in fractions of the photo. A scene's box is the whole photo.
    """

    start: int
    end: int
    type: str
    boxes: list[Box]


class BoxedCaption(NamedTuple):
    """A caption with its annotated noun phrases.

    Attributes:
        text: The caption, without the markup.
        mentions: Its annotated phrases, in text order.
    """

    text: str
    mentions: list[Mention]


def _read_files(source: Path, stems: Collection[str]) -> Iterator[tuple[PurePosixPath, bytes]]:
    """Yield the sentence and annotation files of `stems`, from a directory or an archive."""

    def is_requested(name: str) -> bool:
        path = PurePosixPath(name)
        expected_directory = _DIRECTORY_BY_SUFFIX.get(path.suffix)
        return path.stem in stems and expected_directory == path.parent.name.lower()

    if source.is_dir():
        paths = (path for path in source.rglob("*") if is_requested(path.as_posix()))
        yield from ((PurePosixPath(path.as_posix()), path.read_bytes()) for path in paths)
    elif zipfile.is_zipfile(source):
        with zipfile.ZipFile(source) as zip_archive:
            for name in filter(is_requested, zip_archive.namelist()):
                yield PurePosixPath(name), zip_archive.read(name)
    else:
        with tarfile.open(source) as tar_archive:
            for member in tar_archive:
                if is_requested(member.name) and (file := tar_archive.extractfile(member)):
                    yield PurePosixPath(member.name), file.read()


def _parse_number(element: ElementTree.Element, tag: str) -> float:
    if (text := element.findtext(tag)) is None:
        raise ValueError(f"<{tag}> is missing")
    return float(text)


def _parse_boxes(xml: bytes) -> dict[str, list[Box]]:
    """Return boxes by chain id, as fractions. The file counts pixels from 1, as PASCAL VOC does."""
    root, boxes_by_chain = ElementTree.fromstring(xml), dict[str, list[Box]]()
    width, height = _parse_number(root, "size/width"), _parse_number(root, "size/height")
    for entity in root.iterfind("object"):
        if (bounds := entity.find("bndbox")) is not None:
            left, top, right, bottom = (
                _parse_number(bounds, tag) for tag in ("xmin", "ymin", "xmax", "ymax")
            )
            if not (0 <= left <= right <= width + 1 and 0 <= top <= bottom <= height + 1):
                raise ValueError(
                    f"the box {left:g},{top:g},{right:g},{bottom:g} is not within "
                    f"{width:g} by {height:g} pixels"
                )
            box = ((left - 1) / width, (top - 1) / height, right / width, bottom / height)
        elif (entity.findtext("scene") or "").strip() == "1":
            box = FULL_IMAGE_BOX
        else:
            continue
        for chain_id in entity.iterfind("name"):
            boxes_by_chain.setdefault((chain_id.text or "").strip(), []).append(box)
    return boxes_by_chain


def _parse_caption(line: str, boxes_by_chain: dict[str, list[Box]]) -> BoxedCaption:
    mentions = []
    for match in _MENTION_MARKUP.finditer(line):
        chain_id, entity_type, text = match.groups()
        start = len(_MENTION_MARKUP.sub(r"\3", line[: match.start()]))
        boxes = boxes_by_chain.get(chain_id, [])
        mentions.append(Mention(start, start + len(text), entity_type.strip("/"), boxes))
    return BoxedCaption(_MENTION_MARKUP.sub(r"\3", line), mentions)


def read_entities(source: Path, stems: Collection[str]) -> dict[str, list[BoxedCaption]]:
    """Read the captions and boxes of some photos.

    Args:
        source: A directory, tar file or zip file that contains `Sentences` and `Annotations`.
        stems: The photos' file names without their suffixes.

    Returns:
        The captions of each stem that has both files, sorted by stem.

    Raises:
        CorpusError: `source` cannot be read, or one of the requested files is malformed.
    """
    try:
        files = dict(_read_files(source, stems))
    except OSError as error:
        raise CorpusError(source, error.strerror or str(error)) from error
    except (tarfile.TarError, zipfile.BadZipFile, EOFError) as error:
        cause = "it is neither a directory nor a complete tar or zip file"
        raise CorpusError(source, cause) from error
    boxes_by_stem, lines_by_stem = {}, {}
    for path, content in files.items():
        try:
            if path.suffix == ".xml":
                boxes_by_stem[path.stem] = _parse_boxes(content)
            else:
                lines = content.decode("utf-8-sig").splitlines()
                lines_by_stem[path.stem] = list(filter(str.strip, lines))
        except (ValueError, ZeroDivisionError, ElementTree.ParseError) as error:
            raise CorpusError(source, f"{path.parent.name}/{path.name}: {error}") from error
    return {
        stem: [_parse_caption(line, boxes_by_stem[stem]) for line in lines_by_stem[stem]]
        for stem in sorted(boxes_by_stem.keys() & lines_by_stem.keys())
    }


def find_head_unit(reading: Reading, mention: Mention) -> int | None:
    """Return the index of a mention's first noun, preferring one that is not a possessor.

    In "a group of men" that is "group". The result is None if the mention has no noun.
    """
    possessors = {link.dependent for link in reading.links if link.role == lb.OWNER}
    nouns = [
        index
        for index, unit in enumerate(reading.units)
        if lb.is_noun(unit.labels[0]) and mention.start <= unit.start < mention.end
    ]
    return min(nouns, key=lambda i: (i in possessors, reading.units[i].start), default=None)


def derive_roles(caption: BoxedCaption, reading: Reading) -> Roles:
    """Label each box with the PropBank role of its mention's head noun in `reading`."""
    regions: dict[Box, Region] = {}
    for mention in caption.mentions:
        if (head := find_head_unit(reading, mention)) is not None:
            for box in mention.boxes[:_MAX_BOXES_PER_MENTION]:
                regions.setdefault(box, Region(get_propbank_role(reading, head), box))
    return Roles(list(regions.values())[:MAX_REGIONS], find_main_predicate(reading))
