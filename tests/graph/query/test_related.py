import pytest


def test_related_ranks_associated_phrases_and_omits_restatements(backend_sample_graph):
    results = backend_sample_graph.related("play football")
    texts = [result.text for result in results]
    assert any(text.startswith("tackle") for text in texts)
    assert not {"play", "play sport"} & set(texts)
    assert not any("play football" in text for text in texts)
    assert {result.phrase.kind for result in results} <= {"V", "VP"}
    assert backend_sample_graph.related("play football", raw=True)[0].text == "person play football"


@pytest.mark.parametrize("query", ["dog", "person", "a brown dog"])
def test_the_raw_ranking_has_the_top_npmi_scores(backend_sample_graph, query):
    graph = backend_sample_graph
    candidates = [phrase for phrase in graph.phrases(min_images=3) if phrase != graph.phrase(query)]
    scores = sorted(graph.npmi_many([(query, phrase) for phrase in candidates]), reverse=True)
    results = graph.related(query, 30, raw=True, min_images=3)
    assert [result.score for result in results] == pytest.approx(scores[:30])
    for result in results:
        assert result.shared == len(graph.denotation(query) & graph.denotation(result.phrase))


def test_a_phrase_without_images_has_no_related_phrases(backend_tiny_graph):
    assert backend_tiny_graph.related("a purple dog runs") == []
