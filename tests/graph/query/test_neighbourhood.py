def test_a_neighbourhood_has_every_reduction_among_its_phrases(backend_tiny_graph):
    neighbourhood = backend_tiny_graph.neighbourhood("a poodle runs", up=1)
    texts = [phrase.text for phrase in neighbourhood.phrases]
    assert texts == ["poodle run", "poodle", "run", "dog run"]
    assert {(edge.child.text, edge.parent.text) for edge in neighbourhood.edges} == {
        ("poodle run", "poodle"),
        ("poodle run", "dog run"),
        ("poodle run", "run"),
        ("dog run", "run"),
    }


def test_limit_keeps_the_most_frequent_children(backend_tiny_graph):
    neighbourhood = backend_tiny_graph.neighbourhood("dog", up=0, limit=1)
    assert [phrase.text for phrase in neighbourhood.phrases] == ["dog", "dog run"]
