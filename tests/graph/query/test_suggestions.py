def test_nearest_suggests_the_longest_reduction_with_images(backend_tiny_graph):
    assert backend_tiny_graph.nearest("a purple dog runs")[0].text == "dog run"


def test_nearest_falls_back_to_similar_spellings(backend_tiny_graph):
    assert [suggestion.text for suggestion in backend_tiny_graph.nearest("a pooodlle")] == [
        "poodle"
    ]
