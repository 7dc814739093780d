import errno
import json

import pytest

import denograph
from denograph import StoreError
from denograph.graph.stores import embedded


def test_a_rebuild_removes_the_old_generation_but_an_open_graph_still_reads_it(graph_directory):
    old_graph = denograph.open(graph_directory)
    assert denograph.build([("z", "A dog sits.")], graph_directory).denotation("dog") == {"z"}
    assert old_graph.denotation("dog") == {"a", "b"}
    assert len(list(graph_directory.glob("generation-*"))) == 1


@pytest.mark.parametrize(
    ("injected_error", "expected_type"),
    [
        (KeyboardInterrupt(), KeyboardInterrupt),
        (OSError(errno.ENOSPC, "No space left"), StoreError),
    ],
)
def test_a_failed_write_keeps_the_old_graph(
    graph_directory, monkeypatch, injected_error, expected_type
):
    def raise_error(*_):
        raise injected_error

    monkeypatch.setattr(embedded.pa.ipc, "new_file", raise_error)
    with pytest.raises(expected_type):
        denograph.build([("z", "A dog sits.")], graph_directory)
    assert denograph.open(graph_directory).denotation("dog") == {"a", "b"}
    assert len(list(graph_directory.glob("generation-*"))) == 1


def test_a_target_that_is_not_a_graph_is_not_replaced(captions, tmp_path):
    (user_file := tmp_path / "notes.txt").write_text("user data")
    for target in tmp_path, user_file, user_file / "child":
        with pytest.raises(StoreError):
            denograph.build(captions, target)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user data"]


def test_a_newer_format_is_neither_read_nor_replaced(captions, graph_directory):
    (graph_directory / "denograph.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(StoreError, match="format 99"):
        denograph.open(graph_directory)
    with pytest.raises(StoreError, match="format 99"):
        denograph.build(captions, graph_directory)
