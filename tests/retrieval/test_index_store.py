import shutil

import pytest
from sentence_transformers import SentenceTransformer

import denograph
from denograph import StaleIndexError, StoreError
from denograph.retrieval import Searcher, index
from denograph.retrieval.indexing import DEFAULT_TEXT_MODEL
from tests.api.cli.helpers import run_command


@pytest.mark.parametrize("change", ["appended", "reversed"])
def test_index_of_another_build_is_stale(small_graph, small_pairs, change):
    pairs = [*small_pairs, ("d", "A bird sings.")] if change == "appended" else small_pairs[::-1]
    index(small_graph)
    rebuilt = denograph.build(pairs, small_graph.address)
    with pytest.raises(StaleIndexError, match="another build"):
        Searcher(rebuilt).search("a puppy")
    assert f"{len(pairs) - 4} newly embedded" in run_command("index", small_graph.address)
    assert Searcher(rebuilt).search("a puppy")[0].caption == "A puppy plays."
    assert len(list(small_graph.assets.glob("captions-*"))) == 1


def test_index_of_a_changed_model_is_stale(small_graph, tmp_path):
    model, model_directory = SentenceTransformer(DEFAULT_TEXT_MODEL), tmp_path / "model"
    model.save(str(model_directory))
    index(small_graph, text_model=model_directory)
    next(model.parameters()).data += 0.01
    model.save(str(model_directory))
    with pytest.raises(StaleIndexError, match=r"before the model .* changed"):
        Searcher(small_graph).search("dog")
    (summary,) = index(small_graph)
    assert (summary.model, summary.embedded) == (str(model_directory), 3)


@pytest.mark.parametrize("pattern", ["captions.json", "*/index.faiss", "*/items.npz"])
def test_corrupt_index_is_rejected_and_rebuilt_from_the_cache(small_graph, pattern):
    index(small_graph)
    (path,) = small_graph.assets.glob(pattern)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(StaleIndexError, match="corrupt"):
        Searcher(small_graph).search("dog")
    assert index(small_graph)[0].embedded == 0 and Searcher(small_graph).search("dog")


def test_renamed_photos_make_the_index_stale_and_deleted_ones_are_skipped(
    indexed_shapes, tmp_path, caplog
):
    def build_graph(first_file, second_file):
        rows = f"image_id,file_name,caption\na,{first_file},A dog.\nb,{second_file},A cat.\n"
        (tmp_path / "rows.csv").write_text(rows)
        return denograph.build(tmp_path / "rows.csv", tmp_path / "graph")

    photos = shutil.copytree(indexed_shapes.photo_directory, tmp_path / "photos")
    index(build_graph("1.jpg", "3.jpg"), photos)
    graph = build_graph("3.jpg", "1.jpg")
    with pytest.raises(StaleIndexError, match="another build"):
        Searcher(graph).search("red", find="photos")
    shutil.rmtree(photos)
    assert [summary.kind for summary in index(graph)] == ["captions"]
    assert "no longer exists" in caplog.text


def test_user_file_in_the_assets_directory_is_not_replaced(small_graph, tmp_path):
    (path := tmp_path / "captions.json").write_text(content := '{"annotations": []}')
    with pytest.raises(StoreError, match=r"captions\.json .* will not be replaced"):
        index(denograph.open(small_graph.address, assets=tmp_path))
    assert path.read_text() == content
