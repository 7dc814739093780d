"""The shared graphs, parametrized over the storage backends."""

import pytest


@pytest.fixture
def backend_tiny_graph(tiny_graph, copy_to_backend):
    return copy_to_backend(tiny_graph)


@pytest.fixture
def backend_sample_graph(sample_graph, copy_to_backend):
    return copy_to_backend(sample_graph)
