"""Derives a data set in SWiG's format from readings of captions, and their phrases' boxes."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from msgspec import structs

from denograph.corpus.loader import FilePath
from denograph.errors import InputError
from denograph.evaluation.datasets.flickr_entities import BoxedCaption
from denograph.evaluation.datasets.photos import (
    CaptionedPhoto,
    PhotoDatasetLoader,
    resolve_photo_directory,
    split_train_dev,
)
from denograph.evaluation.datasets.swig import (
    DEV_FILE,
    TEST_FILE,
    TRAIN_FILE,
    Annotations,
    derive_space,
)
from denograph.generators.captioning.roles import FULL_IMAGE_BOX
from denograph.generators.situations.annotations import ANNOTATOR_COUNT, NO_BOX, Annotation
from denograph.generators.situations.events import (
    StatedEvent,
    extract_stated_events,
    find_explicit_verbs,
)
from denograph.generators.situations.space import (
    SPACE_FILE_NAME,
    NounEntry,
    SituationSpace,
    VerbEntry,
)
from denograph.generators.situations.verb_statistics import (
    compute_filler_shares,
    select_frequent_roles,
)
from denograph.generators.situations.word_lists import POSTURE_VERBS
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph, pin_graph
from denograph.models.boxes import Box, enclose_boxes, scale_box
from denograph.models.run_directory import write_json
from denograph.reducers.reading import Reading
from denograph.retrieval.photos import read_upright_size
from denograph.utils.files import report_write_errors, stage_output_file, validate_output_file

_MIN_PHOTOS_PER_VERB = 10  # lower in a small data set

_CaptionEvents = list[tuple[StatedEvent, BoxedCaption]]


@dataclass(frozen=True)
class DerivedSet:
    """The result of `derive_situations`.

    Attributes:
        folder: The directory that the data set was written to.
        verbs: The number of verbs in its space.
        photos: The number of photos in each split, by file name.
        skipped: By image id, the reason why a photo was omitted.
    """

    folder: str
    verbs: int
    photos: dict[str, int]
    skipped: dict[str, str]


class _PhotoEvents(NamedTuple):
    photo: CaptionedPhoto
    events_by_verb: dict[str, _CaptionEvents]
    explicit_verbs: list[str]


def _collect_events(
    photo: CaptionedPhoto, captions: Sequence[tuple[BoxedCaption, Reading]]
) -> _PhotoEvents:
    events_by_verb: dict[str, _CaptionEvents] = {}
    for caption, reading in captions:
        for event in extract_stated_events(reading):
            events_by_verb.setdefault(event.verb, []).append((event, caption))
    explicit_verbs = {verb for _, reading in captions for verb in find_explicit_verbs(reading)}
    return _PhotoEvents(photo, events_by_verb, sorted(explicit_verbs))


def _derive_verb_roles(photos: Sequence[_PhotoEvents]) -> dict[str, list[str]]:
    """Return the frequent roles of each verb that enough photos have."""
    min_photo_count = min(_MIN_PHOTOS_PER_VERB, 1 + len(photos) // 200)
    shares_by_verb: dict[str, list[dict[str, dict[str, float]]]] = {}
    for photo in photos:
        for verb, events in photo.events_by_verb.items():
            filler_shares = compute_filler_shares([event for event, _ in events])
            shares_by_verb.setdefault(verb, []).append(filler_shares)
    return {
        verb: select_frequent_roles(photo_shares)
        for verb, photo_shares in sorted(shares_by_verb.items())
        if len(photo_shares) >= min_photo_count
    }


def _iterate_role_boxes(role: str, events: _CaptionEvents) -> Iterator[Box]:
    """Yield the box around each caption's filler of `role`. A scene has no box."""
    for event, caption in events:
        if role not in event.roles:
            continue
        offset = event.roles[role].start
        boxes = [
            box
            for mention in caption.mentions
            if mention.start <= offset < mention.end
            for box in mention.boxes
            if box != FULL_IMAGE_BOX
        ]
        if boxes:
            yield enclose_boxes(boxes)


def _annotate_verb(
    verb: str, roles: list[str], events: _CaptionEvents, size: tuple[int, int]
) -> Annotation:
    """Treat the captions that fill a role as its annotators, and take their most frequent box."""
    nouns_by_role, box_by_role = [], {}
    for role in roles:
        noun_counts = Counter(event.roles[role].noun for event, _ in events if role in event.roles)
        ranked_nouns = [noun for noun, _ in noun_counts.most_common()] or [""]
        nouns_by_role.append(islice(cycle(ranked_nouns), ANNOTATOR_COUNT))
        top_boxes = Counter(_iterate_role_boxes(role, events)).most_common(1)
        left, top, right, bottom = (
            (max(0, round(x)) for x in scale_box(top_boxes[0][0], *size)) if top_boxes else NO_BOX
        )
        box_by_role[role] = left, top, right, bottom
    frames = [dict(zip(roles, nouns, strict=True)) for nouns in zip(*nouns_by_role, strict=True)]
    return Annotation(verb, frames, dict(box_by_role), *size)


def _annotate_photo(photo_events: _PhotoEvents, roles_by_verb: dict[str, list[str]]) -> Annotation:
    """The main verb is the one that the most captions use. On a tie, posture verbs come last."""
    photo, events_by_verb, explicit_verbs = photo_events

    def get_sort_key(verb: str) -> tuple[int, bool]:
        return -len({caption.text for _, caption in events_by_verb[verb]}), verb in POSTURE_VERBS

    verbs = sorted((verb for verb in events_by_verb if verb in roles_by_verb), key=get_sort_key)
    if not verbs:
        raise InputError("its captions use none of the set's verbs")
    size = read_upright_size(photo.path, photo.path)
    main, *others = (
        _annotate_verb(verb, roles_by_verb[verb], events_by_verb[verb], size) for verb in verbs
    )
    return structs.replace(main, verbs=explicit_verbs, others=others)


def _annotate_split(
    split: list[_PhotoEvents], roles_by_verb: dict[str, list[str]], loader: PhotoDatasetLoader
) -> Annotations:
    """Return annotations by relative path. A photo without one is added to `loader.skipped`."""
    annotations = {}
    for photo_events in split:
        photo = photo_events.photo
        try:
            annotation = _annotate_photo(photo_events, roles_by_verb)
        except InputError as error:
            loader.skipped[photo.image_id] = str(error)
        else:
            annotations[photo.path.relative_to(loader.directory).as_posix()] = annotation
    return annotations


def _write_dataset(
    directory: Path, splits: dict[str, Annotations], space: SituationSpace, overwrite: bool
) -> None:
    for name, content in (*splits.items(), (SPACE_FILE_NAME, space)):
        with stage_output_file(directory / name, overwrite) as path:
            write_json(path, content)
    # A split left from the replaced data set could have photos that are now training photos.
    for name in {DEV_FILE, TEST_FILE} - splits.keys():
        with report_write_errors(directory / name):
            validate_output_file(directory / name, overwrite)
            (directory / name).unlink(missing_ok=True)


def derive_situations(
    graph: Graph,
    boxes: FilePath,
    output: FilePath,
    *,
    dev: FilePath | None = None,
    test: FilePath | None = None,
    photos: FilePath | None = None,
    progress: bool | None = None,
    overwrite: bool = False,
) -> DerivedSet:
    """Write a situation recognition data set in SWiG's format, derived from captions with boxes.

    Args:
        graph: Its images are the training split, except for photos that are in `dev` or `test`.
        boxes: Flickr30k Entities, as a directory or an archive.
        output: The directory for `train.json`, `dev.json`, `test.json` and `imsitu_space.json`.
        dev: A caption file that names the dev images. None writes no dev split.
        test: A caption file that names the test images. None writes no test split.
        photos: The directory of the photos. None uses that of the graph's index.
        progress: Whether to show progress bars. None shows them on a terminal.
        overwrite: Whether to replace an existing data set in `output`.

    Returns:
        The sizes of the data set, and the photos that were skipped.

    Raises:
        InputError: An output file exists or cannot be written, an input file is invalid, or a split
            would be empty.
    """
    graph, output_directory = pin_graph(graph), Path(output).expanduser()
    for name in TRAIN_FILE, DEV_FILE, TEST_FILE, SPACE_FILE_NAME:
        validate_output_file(output_directory / name, overwrite)
    loader = PhotoDatasetLoader(
        graph, resolve_photo_directory(graph, photos), resolve_disable_progress(progress)
    )
    held_out_splits = {
        name: loader.load_from_file(Path(path).expanduser())
        for name, path in ((DEV_FILE, dev), (TEST_FILE, test))
        if path
    }
    train_photos = loader.load_from_graph()
    for held_out_photos in held_out_splits.values():
        train_photos, _ = split_train_dev(train_photos, held_out_photos)
    photo_splits = {TRAIN_FILE: train_photos} | held_out_splits
    captions_by_image = loader.read_boxed_captions(
        [photo for split in photo_splits.values() for photo in split], Path(boxes).expanduser()
    )
    event_splits = {
        name: [
            _collect_events(photo, captions_by_image[photo.image_id])
            for photo in split
            if photo.image_id in captions_by_image
        ]
        for name, split in photo_splits.items()
    }
    roles_by_verb = _derive_verb_roles(event_splits[TRAIN_FILE])
    splits = {
        name: _annotate_split(split, roles_by_verb, loader) for name, split in event_splits.items()
    }
    if empty_splits := [name for name, split in splits.items() if not split]:
        raise InputError(f"no photo with boxes and a verb remains for {empty_splits[0]}")
    nouns = derive_space(entry for split in splits.values() for entry in split.values()).nouns
    space = SituationSpace(
        {verb: VerbEntry(roles) for verb, roles in roles_by_verb.items()},
        {noun: NounEntry([noun]) for noun in nouns},
    )
    _write_dataset(output_directory, splits, space, overwrite)
    photo_counts = {name: len(split) for name, split in splits.items()}
    return DerivedSet(str(output_directory), len(roles_by_verb), photo_counts, loader.skipped)
