import random
import shutil
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import denograph
from denograph import ReaderMismatchError, StoreError
from denograph.graph.stores.directory import FORMAT_VERSION
from denograph.graph.validation import validate_graph
from denograph.reducers.reader import get_shared_reader
from denograph.utils.arrays import RaggedArray

DATA_DIRECTORY = Path(__file__).parents[2] / "data"


@pytest.mark.parametrize("pattern", ["denograph.json", "*/phrases.arrow"])
def test_a_truncated_file_is_rejected_and_can_be_rebuilt(captions, graph_directory, pattern):
    (path,) = graph_directory.glob(pattern)
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(StoreError, match=f"corrupt.*{path.name}"):
        denograph.open(graph_directory)
    assert denograph.build(captions, graph_directory).denotation("cat") == {"c"}


def test_validation_detects_a_modified_file(graph_directory):
    (path,) = graph_directory.glob("*/captions.arrow")
    path.write_bytes(path.read_bytes().replace(b"A cat", b"A rat"))
    with pytest.raises(StoreError, match=r"captions\.arrow fails its checksum"):
        validate_graph(denograph.open(graph_directory))


@pytest.mark.parametrize(
    ("parent", "child", "message"), [("cat", "dog", "lacks"), ("cat", "cat", "cycle")]
)
def test_validation_detects_an_invalid_edge(graph_directory, monkeypatch, parent, child, message):
    graph = denograph.open(graph_directory)
    parent_number, child_number = graph.store.find_phrases_by_text([parent, child])

    def get_single_child(phrase_numbers):
        pairs = np.array([parent_number << 32 | child_number])
        return RaggedArray.from_pairs(pairs, len(phrase_numbers)), np.zeros(1, np.uint8)

    monkeypatch.setattr(graph.store, "get_children", get_single_child)
    with pytest.raises(StoreError, match=message):
        validate_graph(graph)


def test_after_a_reader_change_only_stored_phrases_answer_until_an_upgrade(
    graph_directory, monkeypatch
):
    reader = get_shared_reader(None)
    monkeypatch.setattr(reader, "fingerprint", {**reader.fingerprint, "rules": "newer"})
    graph = denograph.open(graph_directory)
    assert graph.denotation("dog run") == {"a", "b"}
    assert graph.parents("dog run") and graph.denotation("dog").evidence()
    with pytest.raises(ReaderMismatchError, match="denograph upgrade"):
        graph.denotation("dogs running")
    assert denograph.upgrade(graph_directory).denotation("dogs running") == {"a", "b"}


def test_a_query_of_a_closed_graph_raises(graph_directory):
    with denograph.open(graph_directory) as graph:
        pass
    with pytest.raises(StoreError, match="closed"):
        graph.denotation("dog")


@pytest.mark.parametrize("format_version", range(1, FORMAT_VERSION + 1))
def test_a_graph_of_each_format_opens_and_upgrades(format_version, tmp_path):
    directory = shutil.copytree(DATA_DIRECTORY / f"format-{format_version}", tmp_path / "old")
    validate_graph(graph := denograph.open(directory))
    assert graph.denotation("dog run") == {"a", "b"} and graph.image("c").attributes == {"n": "3"}
    assert denograph.upgrade(directory).denotation("a zorb is running") == {"c"}


@pytest.mark.parametrize("seed", range(20))
def test_a_flipped_bit_is_detected_or_harmless(graph_directory, seed):
    rng, expected_phrases = random.Random(seed), denograph.open(graph_directory).phrases()
    paths = sorted([graph_directory / "denograph.json", *graph_directory.glob("*/*.arrow")])
    path = rng.choice(paths)
    data = bytearray(path.read_bytes())
    data[rng.randrange(len(data))] ^= 1 << rng.randrange(8)
    path.write_bytes(data)
    with suppress(StoreError):
        validate_graph(graph := denograph.open(graph_directory))
        assert graph.phrases() == expected_phrases and path.name == "denograph.json"
