def test_phrases_are_filtered_by_kind_and_image_count(backend_tiny_graph):
    phrases = backend_tiny_graph.phrases(kind="NP", min_images=3)
    assert {phrase.text for phrase in phrases} == {"dog", "animal"}


def test_phrases_are_found_by_their_words(backend_sample_graph):
    graph = backend_sample_graph
    expected = [phrase for phrase in graph.phrases() if {"dog", "run"} <= set(phrase.text.split())]
    assert list(graph.phrases_with("The dogs are running.")) == expected != []
    assert {phrase.kind for phrase in graph.phrases_with("run", kind="v")} == {"V"}
    for query, top_text in ("people", "person"), ("2 dogs ?", "two dog"):
        assert graph.phrases_with(query)[0].text == graph.complete(query)[0].text == top_text
    assert not graph.phrases_with("d.g .* (")


def test_completion_handles_prefixes_inflections_and_word_order(backend_sample_graph):
    assert backend_sample_graph.complete("Do")[0].text in ("do", "dog")
    for query in "dog ru", "dogs runni", "the dogs running", "a dog runs ":
        assert backend_sample_graph.complete(query)[0].text == "dog run"
    assert "dog run" in [phrase.text for phrase in backend_sample_graph.complete("run dog")]
    assert (
        backend_sample_graph.complete("zzz") == []
        and len(backend_sample_graph.complete("a", 3)) == 3
    )
