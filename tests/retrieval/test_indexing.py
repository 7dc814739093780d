import pytest

import denograph
from denograph import InputError, StaleIndexError
from denograph.models.embedders import TextEmbedder
from denograph.retrieval import Searcher, index, indexing


def get_counts(summaries):
    return [(summary.count, summary.embedded) for summary in summaries]


def test_only_uncached_texts_are_embedded_after_an_interrupt(small_graph, monkeypatch):
    monkeypatch.setattr(indexing, "TEXT_BATCH_SIZE", 2)
    embed_texts = TextEmbedder.embed_texts

    def interrupt_last_batch(self, texts):
        if len(texts) == 1:
            raise KeyboardInterrupt
        return embed_texts(self, texts)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TextEmbedder, "embed_texts", interrupt_last_batch)
        index(small_graph)
    with pytest.raises(StaleIndexError, match=r"does not exist.*denograph index"):
        Searcher(small_graph).search("dog")
    assert get_counts(index(small_graph) + index(small_graph)) == [(4, 1), (4, 0)]
    searcher = Searcher(small_graph)
    assert [hit.image for hit in searcher.search("A dog runs.", k=2)] == ["a", "b"]
    assert [hit.image for hit in searcher.search("a dog", within="puppy")] == ["a", "a"]


def test_missing_and_unreadable_photos_are_reported(indexed_shapes, tmp_path):
    graph, _, summary = indexed_shapes
    assert (summary["count"], summary["skipped"]["gone.jpg"]) == (3, "no photo")
    assert "truncated" in summary["skipped"]["cut.jpg"] and len(summary["skipped"]) == 2
    assert get_counts(index(graph)) == [(5, 0), (3, 0)]
    with pytest.raises(InputError, match="no usable photo"):
        index(graph, tmp_path)


def test_neo4j_graph_is_indexed_in_local_assets(
    neo4j_server, neo4j_graph_name, small_pairs, tmp_path, monkeypatch
):
    monkeypatch.setenv("DENOGRAPH_CACHE", str(tmp_path))
    index(denograph.build(small_pairs, neo4j_server.uri, name=neo4j_graph_name))
    graph = denograph.open(neo4j_server.uri, neo4j_graph_name)
    assert graph.assets.is_relative_to(tmp_path)
    assert Searcher(graph).search("a kitten", k=1)[0].image == "c"
