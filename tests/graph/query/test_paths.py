import pytest


@pytest.mark.parametrize(
    ("a", "b", "expected_ancestor"),
    [
        ("A black poodle runs on an empty beach.", "animal", "animal"),
        ("dog", "a poodle is running", "dog"),
        ("a small poodle runs on a beach", "a cat runs in a park", "animal run"),
        ("a tall woman sings", "a man sleeps", "adult"),
        ("in a large park", "two people in a park", "in park"),
        ("dog", "dogs", "dog"),
        ("dog", "beach", None),
    ],
)
def test_a_path_follows_edges_to_the_common_ancestor(backend_sample_graph, a, b, expected_ancestor):
    path = backend_sample_graph.path(a, b)
    assert (path.meeting and path.meeting.text) == expected_ancestor
    for current, edges in (path.a, path.from_a), (path.b, path.from_b):
        for edge in edges:
            assert edge in backend_sample_graph.parents(current.phrase)
            current = edge
        assert not expected_ancestor or current.phrase == path.meeting.phrase
