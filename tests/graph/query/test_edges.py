from collections import Counter

import pytest

from denograph import InputError


def test_parents_and_children(backend_tiny_graph):
    assert {
        (edge.text, edge.rule, edge.count) for edge in backend_tiny_graph.parents("dog run")
    } == {
        ("animal run", "hypernym", 2),
        ("dog", "constituent", 3),
        ("run", "constituent", 2),
    }
    assert "dog run" in [edge.text for edge in backend_tiny_graph.parents("a poodle runs")]
    assert [edge.text for edge in backend_tiny_graph.children("dog")] == ["dog run", "poodle"]


def test_children_are_filtered_by_rule_and_paginated(backend_sample_graph):
    children = backend_sample_graph.children("person")
    assert backend_sample_graph.child_counts("person") == Counter(edge.rule for edge in children)
    hyponyms = [edge for edge in children if edge.rule == "hypernym"]
    assert (
        backend_sample_graph.children("person", rule="Hypernym", offset=1, limit=2) == hyponyms[1:3]
    )
    with pytest.raises(InputError, match="the rules are constituent"):
        backend_sample_graph.children("person", rule="magic")
