import json
import random
import tracemalloc

import pytest

import denograph
from denograph import InputError

ROW_COUNT, DIMENSION = 300, 512


@pytest.fixture(scope="module")
def graph_directory(tmp_path_factory):
    directory, generator = tmp_path_factory.mktemp("vectors"), random.Random(0)
    rows = [
        {
            "image": f"{number:03}",
            "caption": "A dog runs.",
            "split": "test" if number < 7 else "train",
            "scores": [0.5, number / 4],
            "embedding": [generator.random() for _ in range(DIMENSION)],
        }
        for number in range(ROW_COUNT)
    ]
    (directory / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    denograph.build(directory / "rows.jsonl", directory / "graph").close()
    return directory / "graph"


def test_a_selection_does_not_index_other_attributes(graph_directory):
    graph = denograph.open(graph_directory)
    denograph.open(graph_directory).select("split=train")  # imports are not measured
    tracemalloc.start()
    try:
        assert len(graph.select("split=test")) == 7
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # The JSON text has about 20 bytes for each float, and an index of them over 200.
    assert peak_bytes < 40 * ROW_COUNT * DIMENSION


def test_short_lists_are_selectable_and_vectors_are_stored_but_not_indexed(graph_directory):
    graph = denograph.open(graph_directory)
    assert graph.select("scores=0.25") == {"001"}
    assert len(graph.image("001").attributes["embedding"]) == DIMENSION
    with pytest.raises(InputError, match="a vector of 512 numbers"):
        graph.select("embedding>0.5")
