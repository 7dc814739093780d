import pytest

from denograph import InputError


def test_a_batch_can_mix_stored_texts_unstored_texts_and_phrases(backend_tiny_graph):
    graph = backend_tiny_graph
    queries = ["dog", "A black dog", graph.phrase("dog run")]
    queries += ["a poodle runs", "Woman", "a sleeping dog"]
    pairs = [(a, b) for a in queries for b in queries]
    denotations = [(graph.denotation(a), graph.denotation(b)) for a, b in pairs]
    assert graph.probability_many(iter(pairs)) == [len(a & b) / len(b) for a, b in denotations]
    assert graph.npmi_many([]) == []
    for invalid_pairs in ["ab"], [("dog",)], [("dog", "")], [("dog", None)]:
        with pytest.raises(InputError):
            graph.npmi_many(invalid_pairs)


def test_a_homograph_resolves_to_the_most_frequent_phrase(backend_tiny_graph):
    result = backend_tiny_graph.interpret("wave")
    assert (result.phrase.kind, result.count, result.read_by) == ("NP", 2, "text")
    assert [(other.phrase.kind, other.count) for other in result.alternatives] == [("V", 1)]
    assert backend_tiny_graph.denotation(backend_tiny_graph.phrase("wave", kind="V")) == {"d"}
    assert backend_tiny_graph.interpret("a wave").read_by == "parser"
    with pytest.raises(InputError, match="kind"):
        backend_tiny_graph.phrase("wave", kind="noun")
