"""Reads imSitu's and SWiG's files: train.json, dev.json, test.json and imsitu_space.json."""

from collections.abc import Iterable
from pathlib import Path

from denograph.corpus.loader import FilePath
from denograph.errors import CorpusError
from denograph.generators.situations.annotations import Annotation
from denograph.generators.situations.space import (
    SPACE_FILE_NAME,
    NounEntry,
    SituationSpace,
    VerbEntry,
    convert_entries,
    read_json_object,
    read_space,
)

Annotations = dict[str, Annotation]  # by photo name
TRAIN_FILE, DEV_FILE, TEST_FILE = "train.json", "dev.json", "test.json"


def read_annotations(path: Path) -> Annotations:
    """Read one split of a data set.

    Args:
        path: A JSON file in imSitu's or SWiG's format.

    Returns:
        Each photo's annotation, by its name.

    Raises:
        CorpusError: The file cannot be read, or an annotation is malformed.
    """
    return convert_entries(path, read_json_object(path), Annotation)


def find_sibling_file(path: Path, override: FilePath | None, name: str) -> Path | None:
    """Return `override`, or else the file `name` in the directory of `path`, if that is another."""
    if override:
        return Path(override).expanduser()
    sibling = path.with_name(name)
    return sibling if sibling.exists() and sibling != path else None


def resolve_split_file(data: FilePath, name: str) -> Path:
    """Return the file `name` in `data` if that is a directory, and otherwise `data` itself."""
    path = Path(data).expanduser()
    return path / name if path.is_dir() else path


def derive_space(annotations: Iterable[Annotation]) -> SituationSpace:
    """Collect the verbs and nouns. Roles keep their order, with "agent" first and "place" last."""
    verbs, nouns = dict[str, VerbEntry](), dict[str, NounEntry]()
    for photo_annotation in annotations:
        for annotation in photo_annotation.iterate_annotations():
            frames = annotation.frames
            roles = sorted(frames[0], key=lambda role: (role != "agent", role == "place"))
            verbs.setdefault(annotation.verb, VerbEntry(roles))
            nouns |= {noun: NounEntry([]) for frame in frames for noun in frame.values() if noun}
    return SituationSpace(dict(sorted(verbs.items())), dict(sorted(nouns.items())))


def load_space(files: dict[Path, Annotations], space_file: FilePath | None) -> SituationSpace:
    """Return the space of `files`, after checking their roles against it.

    It is read from `space_file`, or from the data set's space file, or derived from `files`.
    """
    if path := find_sibling_file(next(iter(files)), space_file, SPACE_FILE_NAME):
        space = read_space(path)
    else:
        space = derive_space(entry for split in files.values() for entry in split.values())
    for file, annotations in files.items():
        validate_annotation_roles(file, annotations, space)
    return space


def validate_annotation_roles(file: Path, annotations: Annotations, space: SituationSpace) -> None:
    """Raise `CorpusError` for `file` if an annotation's verb or roles differ from `space`."""
    for name, photo_annotation in annotations.items():
        for annotation in photo_annotation.iterate_annotations():
            verb, roles = annotation.verb, annotation.frames[0].keys()
            if verb not in space.verbs:
                raise CorpusError(file, f"{name}: `verb` is {verb!r}, which the space lacks")
            if set(expected_roles := space.verbs[verb].order) != roles:
                raise CorpusError(
                    file,
                    f"{name}: `frames` has {', '.join(roles) or 'no role'}, "
                    f"but the roles of {verb!r} are {', '.join(expected_roles)}",
                )
