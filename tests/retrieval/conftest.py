from pathlib import Path
from typing import NamedTuple

import pytest

import denograph
from tests.api.cli.helpers import run_json_command
from tests.retrieval.test_photos import draw_shape


class IndexedShapes(NamedTuple):
    graph: denograph.Graph
    photo_directory: Path
    summary: dict  # the command's JSON for the index of photos


@pytest.fixture
def small_pairs():
    """Four captions, of which three are distinct."""
    return [
        ("a", "A dog runs."),
        ("a", "A puppy plays."),
        ("b", "A dog runs."),
        ("c", "A cat naps."),
    ]


@pytest.fixture
def small_graph(small_pairs, tmp_path):
    return denograph.build(small_pairs, tmp_path / "graph")


@pytest.fixture(scope="session")
def indexed_shapes(tmp_path_factory):
    """An indexed graph with three usable photos, a truncated one and a missing one."""
    captions = {
        "1.jpg": "A red circle.",
        "2": "A blue square.",
        "3.jpg": "A green triangle.",
        "cut.jpg": "A red fox.",
        "gone.jpg": "A blue whale.",
    }
    directory = tmp_path_factory.mktemp("shapes")
    (photos := directory / "photos/nested").mkdir(parents=True)
    draw_shape("red", 90).save(photos / "1.JPG")
    draw_shape("blue", 4).save(photos / "0002.png")
    draw_shape("green", 3).convert("CMYK").save(photos / "3.jpg")
    (photos / "cut.jpg").write_bytes((photos / "1.JPG").read_bytes()[:2000])
    graph = denograph.build(captions.items(), directory / "graph")
    _, summary = run_json_command("index", directory / "graph", "--photos", photos.parent)
    return IndexedShapes(graph, photos, summary)
