"""An imSitu space: the verbs with their roles, and the nouns with their glosses."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert

from denograph.corpus.files import read_text
from denograph.errors import CorpusError
from denograph.generators.situations.events import EVENT_ROLES
from denograph.reducers import labels as lb
from denograph.reducers.reading import get_role_name
from denograph.reducers.resources import read_rows
from denograph.words.inflection import lemmatize_verb

SPACE_FILE_NAME = "imsitu_space.json"
SYNSETS_PATH = Path(__file__).with_name("synsets.tsv.gz")
MAX_ROLES = 12
_SYNSET_ID = re.compile(r"n\d{8}")
_DETERMINERS = ("a", "an", "the", "their", "his", "her", "its")


class VerbEntry(Struct, omit_defaults=True):
    """A verb's frame definition.

    Attributes:
        order: Its distinct roles, in order; from 1 to `MAX_ROLES`.
        abstract: A template with the roles in upper case: "an AGENT jumps from a SOURCE".
    """

    order: list[str]
    abstract: str = ""

    def __post_init__(self) -> None:
        if not 0 < len(self.order) == len(set(self.order)) <= MAX_ROLES:
            raise ValueError(f"`order` must have from 1 to {MAX_ROLES} distinct roles")


class NounEntry(Struct):
    """A noun's definition.

    Attributes:
        gloss: The words for it.
    """

    gloss: list[str]


@cache
def _load_synset_by_word() -> dict[str, str]:
    return {word: f"n{offset}" for word, offset in read_rows(SYNSETS_PATH)}


@cache
def _load_word_by_synset() -> dict[str, str]:
    """Map each synset to the first word that the table lists for it."""
    return {synset: word for word, synset in reversed(_load_synset_by_word().items())}


def _infer_event_role(role: str, entry: VerbEntry) -> str:
    """Infer a reading's role from the preceding word in the template: "from a SOURCE"."""
    if role == entry.order[0]:
        return lb.AGENT
    prefix = re.split(rf"\b{re.escape(role.upper())}\b", entry.abstract)[0].lower()
    words = [word for word in re.findall(r"\w+", prefix) if word not in _DETERMINERS]
    previous_word = words[-1] if words else ""
    preposition = "with" if previous_word == "using" else previous_word
    event_role = get_role_name(lb.make_label(preposition, lb.PREPOSITION))
    return event_role if event_role in EVENT_ROLES else lb.PATIENT


class SituationSpace(Struct, dict=True):
    """The label space of a situation data set.

    Attributes:
        verbs: Each verb's frame definition.
        nouns: Each noun id's definition.
        is_imsitu: Whether the noun ids are WordNet synsets, as imSitu's are. It is not stored.
    """

    verbs: dict[str, VerbEntry]
    nouns: dict[str, NounEntry]

    def __post_init__(self) -> None:
        self.is_imsitu = any(map(_SYNSET_ID.fullmatch, self.nouns))

    def get_word(self, noun_id: str) -> str:
        """Return the word that captions use for `noun_id`: "boy" rather than "male child"."""
        glosses = self.nouns[noun_id].gloss if noun_id in self.nouns else []
        common_word = _load_word_by_synset().get(noun_id, noun_id)
        return common_word if common_word in glosses or not glosses else glosses[0]

    def get_noun_id(self, word: str) -> str | None:
        """Return the word's most likely synset in captions, or outside imSitu the word itself."""
        return _load_synset_by_word().get(word) if self.is_imsitu else word

    def map_to_graph(self, verb: str) -> tuple[str, dict[str, str | None]]:
        """Return the verb's lemma, and for each of its roles the reading's role, or None."""
        entry = self.verbs[verb]
        graph_roles: dict[str, str | None] = {
            role: role if role in EVENT_ROLES else None for role in entry.order
        }
        for role in entry.order:
            if not graph_roles[role]:
                if (inferred_role := _infer_event_role(role, entry)) not in graph_roles.values():
                    graph_roles[role] = inferred_role
        return lemmatize_verb(verb), graph_roles


def read_json_object(path: Path) -> dict[str, Any]:
    """Read a JSON file whose top level is a non-empty object.

    Args:
        path: The file.

    Returns:
        The object.

    Raises:
        CorpusError: The file cannot be read, is not JSON, or has another top-level value.
    """
    try:
        document = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise CorpusError(path, f"not JSON: {error.msg}", error.lineno) from error
    if not isinstance(document, dict) or not document:
        raise CorpusError(path, "expected a JSON object with an entry for each name")
    return document


def convert_entries[Entry](
    path: Path, raw_entries: dict[str, Any], entry_type: type[Entry]
) -> dict[str, Entry]:
    """Validate each value of a JSON object, and convert it to `entry_type`.

    Args:
        path: The source file, for error messages.
        raw_entries: The decoded JSON object.
        entry_type: A type that msgspec can convert to.

    Returns:
        The converted entries, under the same keys.

    Raises:
        CorpusError: An entry is malformed. The message names its key and the field.
    """
    entries = {}
    for name, raw_entry in raw_entries.items():
        try:
            entries[name] = convert(raw_entry, entry_type, strict=False)
        except ValidationError as error:
            raise CorpusError(path, f"{name}: {str(error).replace('`$.', '`')}") from error
    return entries


def read_space(path: Path) -> SituationSpace:
    """Read a space file.

    Args:
        path: A file in the format of `imsitu_space.json`. Its "nouns" are optional.

    Returns:
        The validated space.

    Raises:
        CorpusError: The file cannot be read, or is malformed.
    """
    document = read_json_object(path)
    verbs, nouns = document.get("verbs"), document.get("nouns", {})
    if not verbs or not isinstance(verbs, dict) or not isinstance(nouns, dict):
        raise CorpusError(
            path, f'not a space file: expected "verbs" and "nouns", as in {SPACE_FILE_NAME}'
        )
    return SituationSpace(
        convert_entries(path, verbs, VerbEntry), convert_entries(path, nouns, NounEntry)
    )
