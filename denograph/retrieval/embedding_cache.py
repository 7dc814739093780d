"""A SQLite cache of one model's vectors, keyed by content hash so that it survives rebuilds."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

from denograph.errors import StoreError
from denograph.utils.arrays import Array


class EmbeddingCache:
    """Vectors in half precision, by 64-bit key. Create one with `open_embedding_cache`."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key INTEGER UNIQUE, data BLOB)")

    def has_keys(self, keys: Array) -> Array:
        """Check which keys are cached. Each call scans all stored keys.

        Args:
            keys: A uint64 array.

        Returns:
            A boolean mask over `keys`.
        """
        stored_keys = (key for (key,) in self._database.execute("SELECT key FROM vectors"))
        return np.isin(keys.view(np.int64), np.fromiter(stored_keys, np.int64))

    def add_vectors(self, keys: Array, vectors: Array) -> None:
        """Store vectors in one transaction, so that a killed process loses only this call.

        Args:
            keys: A uint64 array. The vector of an existing key is replaced.
            vectors: A row for each key.
        """
        rows = zip(keys.view(np.int64).tolist(), map(bytes, vectors.astype("<f2")), strict=True)
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)

    def get_vectors(self, keys: Array) -> Array:
        """Read cached vectors.

        Args:
            keys: A non-empty uint64 array of keys that are all cached.

        Returns:
            A float32 row for each key.
        """
        query, signed_keys = "SELECT data FROM vectors WHERE key = ?", keys.view(np.int64).tolist()
        data = b"".join(self._database.execute(query, (key,)).fetchone()[0] for key in signed_keys)
        return np.frombuffer(data, "<f2").reshape(len(keys), -1).astype(np.float32)


@contextmanager
def open_embedding_cache(assets: Path, fingerprint: str) -> Iterator[EmbeddingCache]:
    """Open a model's cache, and create it if necessary.

    Args:
        assets: The existing directory of the graph's indexes.
        fingerprint: The model's fingerprint, which names the file.

    Yields:
        The cache, which is closed on exit.

    Raises:
        StoreError: The file is corrupt, or cannot be written.
    """
    path = assets / f"vectors-{fingerprint}.sqlite"
    try:
        with closing(sqlite3.connect(path)) as database:
            yield EmbeddingCache(database)
    except sqlite3.OperationalError as error:
        raise StoreError(f"cannot write {path}: {error}") from error
    except sqlite3.DatabaseError as error:
        raise StoreError(f"{path} is corrupt: {error}. Remove it, and index again") from error
