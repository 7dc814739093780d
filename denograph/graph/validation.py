"""Validates a stored graph: its checksums, its hierarchy and its phrase indexes."""

from collections.abc import Iterator

import numpy as np
from tqdm import tqdm

from denograph.errors import StoreError
from denograph.graph.arguments import resolve_disable_progress
from denograph.graph.graph import Graph, pin_graph
from denograph.graph.query import measures
from denograph.reducers.phrase import Phrase

_BATCH_SIZE = 20_000


def _find_hierarchy_errors(graph: Graph) -> Iterator[str]:
    """Describe edges whose child's denotation is no subset of the parent's, and any cycle."""
    store, phrase_count = graph.store, graph.manifest.phrases
    phrase_numbers = np.arange(phrase_count)
    edges = store.get_children(phrase_numbers)[0]
    parents, children = edges.row_indices, edges.values
    denotations = store.get_phrase_images(phrase_numbers)
    shared_counts = measures.count_overlaps(denotations, parents, children, graph.manifest.images)
    for edge in np.flatnonzero(shared_counts != denotations.sizes[children])[:5]:
        parent, child = store.get_phrase_rows(np.array([parents[edge], children[edge]]))
        yield f"{child.text!r} has images that its parent {parent.text!r} lacks"
    # Repeatedly remove the edges out of phrases with in-degree 0. Edges remain only below a cycle.
    while len(children):
        has_grandparent = np.bincount(children, minlength=phrase_count)[parents] > 0
        if has_grandparent.all():
            yield f"there is a cycle above {store.get_phrase_rows(children[:1])[0].text!r}"
            return
        parents, children = parents[has_grandparent], children[has_grandparent]


def _find_phrase_errors(graph: Graph, disable_progress: bool | None) -> Iterator[str]:
    """Describe phrases that are not canonical, or that a lookup by key or by text misses."""
    store, total = graph.store, graph.manifest.phrases
    with tqdm(total=total, desc="Checking", unit=" phrases", disable=disable_progress) as bar:
        for start in range(0, total, _BATCH_SIZE):
            phrase_numbers = np.arange(start, min(start + _BATCH_SIZE, total))
            rows = store.get_phrase_rows(phrase_numbers)
            phrases = [Phrase.from_key(row.key) for row in rows]
            numbers_by_text = store.find_phrases_by_text([row.text for row in rows])
            indexed_mask = (
                (graph.phrase_index.find_phrase_numbers(phrases) == phrase_numbers)
                & (numbers_by_text >= 0)
                & (
                    store.get_image_counts(numbers_by_text)
                    >= store.get_image_counts(phrase_numbers)
                )
            )
            for row, phrase, is_indexed in zip(rows, phrases, indexed_mask.tolist(), strict=True):
                if (phrase.key, phrase.text, phrase.kind) != row[:3]:
                    yield f"{row.text!r} is not in canonical form"
                elif not is_indexed:
                    yield f"{row.text!r} is missing from the key index or the text index"
            bar.update(len(phrase_numbers))


def validate_graph(graph: Graph, *, progress: bool | None = None) -> None:
    """Verify a graph's checksums and structural invariants.

    Args:
        graph: The graph to read in full.
        progress: Whether to show a progress bar. None shows one only on a terminal.

    Raises:
        StoreError: A checksum or an invariant fails. The message describes the first failure.
    """
    graph = pin_graph(graph)
    graph.store.verify_integrity()
    disable_progress = resolve_disable_progress(progress)
    for errors in _find_hierarchy_errors(graph), _find_phrase_errors(graph, disable_progress):
        if error := next(errors, None):
            raise StoreError(f"{graph.address} failed validation: {error}")
