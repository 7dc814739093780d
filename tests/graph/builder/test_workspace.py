import numpy as np
import pyarrow as pa
import pytest

from denograph.graph.builder.workspace import Artifact, open_workspace

COLUMNS = Artifact[tuple]("columns")


def test_arrays_are_mapped_rather_than_copied(tmp_path):
    with open_workspace(tmp_path) as workspace:
        workspace.save(COLUMNS, (np.arange(3, dtype=np.int8), pa.array(range(10_000)), "name"))
        allocated_bytes = pa.total_allocated_bytes()
        numpy_array, arrow_array, name = workspace.load(COLUMNS)
        assert pa.total_allocated_bytes() <= allocated_bytes and not numpy_array.flags.writeable
        assert (numpy_array.tolist(), arrow_array[-1].as_py(), name) == ([0, 1, 2], 9999, "name")


def test_each_size_has_a_separate_series(tmp_path):
    with open_workspace(tmp_path) as workspace:
        for size, index in (1, 0), (2, 0), (2, 1):
            workspace.save(COLUMNS.with_phrase_size(size), (size, index), index)
        workspace.delete(COLUMNS.with_phrase_size(1))
        assert list(workspace.load_all(COLUMNS.with_phrase_size(2), 2)) == [(2, 0), (2, 1)]
        with pytest.raises(FileNotFoundError):
            workspace.load(COLUMNS.with_phrase_size(1))
