"""The directory through which the tasks of a build exchange their results.

Every worker can access it. An `Artifact` names one kind of result and fixes its type:

    SHARD = Artifact[Shard]("shard")
    workspace.save(SHARD, shard, shard_index)
    shard = workspace.load(SHARD, shard_index)
"""

import os
import pickle
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

import pyarrow as pa

from denograph.graph.stores.directory import WORKSPACE_DIRECTORY_NAME, lock_graph_directory
from denograph.utils.files import write_atomically

_ALIGNMENT = 8  # bytes: of each section of a file, and the size of its header's length


@dataclass(frozen=True)
class Artifact[T]:
    """A typed handle for a series of files, each of which holds one value of type `T`.

    A file is a pickle followed by the buffers of its NumPy and Arrow arrays. These are
    memory-mapped on loading, so a task reads only the slices that it uses.

    Attributes:
        name: The subdirectory of the workspace that holds the files.
    """

    # `joblib.dump` and `joblib.load(mmap_mode="r")` take over 6 times the CPU time of this format
    # in a build: they pickle in pure Python, and copy Arrow arrays instead of mapping them.

    name: str

    def with_phrase_size(self, phrase_size: int) -> Artifact[T]:
        """Return the handle of a separate series for the phrases of `phrase_size` units."""
        return Artifact(f"{self.name}-{phrase_size}")

    def write_file(self, path: Path, value: T) -> None:
        """Write `value` to `path` atomically."""
        buffers: list[pickle.PickleBuffer] = []
        payload = pickle.dumps(value, 5, buffer_callback=buffers.append)
        raw_buffers = [buffer.raw() for buffer in buffers]
        header = pickle.dumps((payload, list(map(len, raw_buffers))))
        sections: list[bytes | memoryview] = [len(header).to_bytes(_ALIGNMENT), header]
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            for section in sections + raw_buffers:
                file.writelines([section, bytes(-len(section) % _ALIGNMENT)])

    def map_file(self, path: str) -> T:
        """Return the value in the file at `path`, with read-only arrays."""
        with pa.memory_map(path) as file:

            def read_section(byte_count: int) -> Any:
                return file.read_buffer(byte_count + -byte_count % _ALIGNMENT)[:byte_count]

            header_size = int.from_bytes(read_section(_ALIGNMENT))
            payload, buffer_sizes = pickle.loads(read_section(header_size))
            return cast(T, pickle.loads(payload, buffers=list(map(read_section, buffer_sizes))))


@dataclass(frozen=True)
class BuildWorkspace:
    """The working directories of one build.

    Attributes:
        directory: Holds the artifacts, and is new for each build.
        reading_cache: Holds parsed readings, and survives an interrupted build.
    """

    directory: Path
    reading_cache: Path

    def save[T](self, artifact: Artifact[T], value: T, index: int = 0) -> None:
        """Write `value` as file `index` of `artifact`."""
        (artifact_directory := self.directory / artifact.name).mkdir(exist_ok=True)
        artifact.write_file(artifact_directory / str(index), value)

    def load[T](self, artifact: Artifact[T], index: int = 0) -> T:
        """Return the value in file `index` of `artifact`."""
        return artifact.map_file(f"{self.directory}/{artifact.name}/{index}")

    def load_all[T](self, artifact: Artifact[T], file_count: int) -> Iterator[T]:
        """Return the values in the first `file_count` files of `artifact`, lazily."""
        return (self.load(artifact, index) for index in range(file_count))

    def delete(self, *artifacts: Artifact[Any]) -> None:
        """Delete all files of `artifacts`."""
        for artifact in artifacts:
            shutil.rmtree(self.directory / artifact.name, ignore_errors=True)


@contextmanager
def open_workspace(graph_directory: Path) -> Iterator[BuildWorkspace]:
    """Lock `graph_directory` and yield a build workspace inside it.

    Readings cached by an interrupted build are reused. The workspace is deleted on exit, except
    for those readings after `KeyboardInterrupt` or `SystemExit`.
    """
    with lock_graph_directory(graph_directory):
        root = graph_directory.absolute() / WORKSPACE_DIRECTORY_NAME
        workspace = BuildWorkspace(root / f"run-{os.urandom(8).hex()}", root / "readings")
        for stale_directory in root.glob("run-*"):
            shutil.rmtree(stale_directory, ignore_errors=True)
        cleanup_path = root
        try:
            workspace.directory.mkdir(parents=True)
            yield workspace
        except KeyboardInterrupt, SystemExit:
            cleanup_path = workspace.directory if workspace.reading_cache.exists() else root
            raise
        finally:
            shutil.rmtree(cleanup_path, ignore_errors=True)
