import csv

import pytest

import denograph
from denograph import InputError
from tests.captions import INJECTION_CAPTIONS


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".jsonl", ".parquet"])
def test_a_saved_selection_can_be_built(graph_with_attributes, tmp_path, suffix):
    graph_with_attributes.select("animal").save(path := tmp_path / f"new/animals{suffix}")
    rebuilt = denograph.build(path, tmp_path / "graph")
    assert rebuilt.image_ids() == ["1", "2", "3"] and rebuilt.select("split=val") == {"3"}
    assert rebuilt.image("3") == graph_with_attributes.image("3")
    with pytest.raises(InputError, match="exists already"):
        graph_with_attributes.select("dog").save(path)


def test_formulas_are_escaped_and_round_trip(injection_graph, tmp_path):
    injection_graph.select().save(path := tmp_path / "all.csv")
    with path.open(encoding="utf-8-sig", newline="") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {"'=1+1", f"'{INJECTION_CAPTIONS[0][1]}", "'-x", INJECTION_CAPTIONS[2][1]} <= cells
    rebuilt = denograph.build(path, tmp_path / "graph")
    assert rebuilt.image_ids() == injection_graph.image_ids()
    assert rebuilt.image("=1+1") == injection_graph.image("=1+1")


def test_save_replaces_a_file_only_with_overwrite(tiny_graph, tmp_path):
    (path := tmp_path / "captions.jsonl").write_text("user data")
    with pytest.raises(InputError, match="overwrite=True"):
        tiny_graph.select("sleep").save(path)
    assert path.read_text() == "user data"
    tiny_graph.select("sleep").save(path, overwrite=True)
    assert "A dog sleeps." in path.read_text()
