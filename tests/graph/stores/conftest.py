import pytest

import denograph


@pytest.fixture
def captions():
    return [("a", "A dog runs."), ("b", "A black dog is running."), ("c", "A cat runs.")]


@pytest.fixture
def graph_directory(captions, tmp_path):
    denograph.build(captions, tmp_path / "graph").close()
    return tmp_path / "graph"
