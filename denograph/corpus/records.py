"""The data types that describe a corpus: its rows, images and source files."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from msgspec import Struct, json

PHOTO_SUFFIXES = tuple(".jpg .jpeg .jfif .png .webp .gif .bmp .tif .tiff .avif .heic .heif".split())

SAVED_COLUMNS = ["image_id", "caption", "file"]  # the first columns of a saved selection
BYTES_SUFFIX = ".bytes"  # names the column with the hashes of a Hugging Face image column

ColumnRole = Literal["image", "caption"]


class CaptionRecord(NamedTuple):
    """One caption, as every file reader yields it.

    Attributes:
        image_id: The id of the image, as text.
        caption: The caption as the file has it. It is not validated yet, and may be empty.
        line_number: The row's first line, from 1, or None if the format has no lines.
        file: The photo's file name, if the row has one.
        attributes: The values of the row's other columns.
        image_column: The column that `image_id` was read from, if the format names columns.
        caption_column: The column that `caption` was read from, likewise.
        photo_hash: The hash of the photo's bytes, if the row embeds them.
    """

    image_id: str
    caption: str
    line_number: int | None = None
    file: str | None = None
    attributes: Mapping[str, Any] = {}
    image_column: str = ""
    caption_column: str = ""
    photo_hash: str | None = None


@dataclass(frozen=True)
class ColumnSelection:
    """The user's options for reading caption files.

    Attributes:
        image_column: The column of image ids, or None to detect it by its name.
        caption_column: The column of captions, or None to detect it by its name.
        split: The only split to read, or None to read all rows.
        inherited: The names of the fields above whose values come from the settings of an
            existing graph. Those apply only to files that have such a column.
        multiline: How quoted line breaks are read, as in `TableFormat`.
    """

    image_column: str | None = None
    caption_column: str | None = None
    split: str | None = None
    inherited: Collection[str] = ()
    multiline: bool | None = None

    def get_column(self, role: ColumnRole) -> str | None:
        """Return the name of the column that is selected for `role`, if any."""
        return self.image_column if role == "image" else self.caption_column


class SourceFile(Struct, frozen=True):
    """A caption file that a graph was built from, as its manifest records it.

    Attributes:
        name: The file's name, without its directory.
        sha256: The checksum of its bytes.
        source: The name of its source, as used in id prefixes and in the `source` attribute.
        size: Its size in bytes.
        part: The split and columns that were selected, or "" if the graph has all its captions.
        image_columns: The columns that image ids were read from, if the format names columns.
        caption_columns: The columns that captions were read from, likewise.
        splits: The splits of the captions that were read.
    """

    name: str
    sha256: str
    source: str
    size: int = 0
    part: str = ""
    image_columns: tuple[str, ...] = ()
    caption_columns: tuple[str, ...] = ()
    splits: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    """An image of a corpus.

    Attributes:
        id: The image id.
        file: The photo's file name, or None if the corpus gives none.
        attributes: The values of the other columns. One that differs between the image's rows is
            the list of its distinct values.
        captions: The captions, in the order of the corpus.
    """

    id: str
    file: str | None
    attributes: dict[str, Any]
    captions: list[str]


def normalize_column_name(name: str) -> str:
    """Return a column name in lower case, without spaces and punctuation.

    >>> normalize_column_name("Image_ID")
    'imageid'
    """
    return re.sub(r"[\W_]", "", name.lower())


def format_value(value: Any) -> str:
    """Return an attribute value as text: a string unchanged, and any other value as JSON."""
    return value if isinstance(value, str) else json.encode(value, enc_hook=str).decode()
