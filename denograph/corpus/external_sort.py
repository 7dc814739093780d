"""Sorts a corpus by image id. SQLite does so on disk, in an anonymous temporary file."""

import pickle
import sqlite3
import weakref
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter, itemgetter

from denograph.corpus.loader import CaptionRow, CorpusLoader
from denograph.errors import StoreError


def _make_store_error(error: sqlite3.Error) -> StoreError:
    return StoreError(f"cannot write a temporary file: {error}")


class SortedRows:
    """The rows of a corpus, grouped by image in the order of the ids. It can be iterated again.

    Attributes:
        close: Deletes the temporary file, which garbage collection does too.
    """

    def __init__(self, loader: CorpusLoader) -> None:
        """Read all sources now, so that a malformed row fails before any other work.

        Args:
            loader: The loader whose rows are sorted.

        Raises:
            CorpusError: If a source is malformed.
            StoreError: If the temporary file cannot be written.
        """
        self._database = sqlite3.connect("", check_same_thread=False)
        self.close = weakref.finalize(self, self._database.close)
        runs = groupby(loader.read_rows(), attrgetter("image_id"))
        try:
            self._database.execute("CREATE TABLE runs (image BLOB, run BLOB)")
            values = ((image_id.encode(), pickle.dumps(list(run))) for image_id, run in runs)
            self._database.executemany("INSERT INTO runs VALUES (?, ?)", values)
        except sqlite3.Error as error:
            raise _make_store_error(error) from error
        if loader.sources_with_photos:
            for rows in self:
                loader.validate_photo_hashes(rows)

    def __iter__(self) -> Iterator[list[CaptionRow]]:
        try:
            cursor = self._database.execute("SELECT image, run FROM runs ORDER BY image, rowid")
            for _, runs in groupby(cursor, itemgetter(0)):
                yield [row for _, run in runs for row in pickle.loads(run)]
        except sqlite3.Error as error:
            raise _make_store_error(error) from error
