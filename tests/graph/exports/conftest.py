import pytest


@pytest.fixture(params=[None, "dogs running", "a black poodle runs on a beach", "a unicorn"])
def export_case(request, sample_graph):
    """The phrase to export (None for all), the expected image counts by id, and expected edges."""
    if request.param is None:
        edges = {
            (child.phrase.id, parent.id, child.rule)
            for parent in sample_graph.phrases()
            for child in sample_graph.children(parent)
        }
        return None, {phrase.id: phrase.count for phrase in sample_graph.phrases()}, edges
    neighbourhood = sample_graph.neighbourhood(request.param)
    edges = {(edge.child.id, edge.parent.id, edge.rule) for edge in neighbourhood.edges}
    return request.param, {entry.phrase.id: entry.count for entry in neighbourhood.phrases}, edges
