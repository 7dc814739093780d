import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import denograph
from denograph import GraphReplacedError, StoreError, similarity
from denograph.api.serialization import serialize_result
from denograph.graph.stores.neo4j import pages
from denograph.graph.stores.neo4j.schema import PAGE
from denograph.graph.validation import validate_graph
from tests.graph.stores.neo4j.helpers import has_only_a_valid_current_version


def run_queries(graph, text):
    return serialize_result(
        [
            graph.interpret(text),
            graph.denotation(text).evidence(),
            graph.related(text),
            graph.parents(text),
            graph.children(text),
            graph.nearest(text),
            graph.estimate("dog", given=text),
        ]
    )


def test_results_equal_those_of_the_embedded_store(
    sample_graph, sample_pairs, push_to_neo4j, monkeypatch
):
    monkeypatch.setattr(pages, "_MAX_CACHED_PAGES", 20)
    neo4j_graph, rng = push_to_neo4j(sample_graph), random.Random(0)
    texts = [phrase.text for phrase in rng.sample(sample_graph.phrases(), 15)]
    texts += [caption for _, caption in rng.sample(sample_pairs, 10)]
    texts += ["person", "wear", "a purple unicorn", "a pooodle", "no dog"]
    expected = [run_queries(sample_graph, text) for text in texts]
    with ThreadPoolExecutor(3) as executor:
        assert list(executor.map(lambda text: run_queries(neo4j_graph, text), texts)) == expected
    assert type(neo4j_graph) is type(sample_graph) and neo4j_graph.manifest == sample_graph.manifest
    pairs = list(zip(texts[15:25], texts, strict=False))
    for query in (
        lambda graph: similarity.TextSimilarity(graph).predict(pairs),
        lambda graph: similarity.Entailment(graph).predict(pairs),
        lambda graph: similarity.related(graph, "dog", measure="lin"),
    ):
        assert serialize_result(query(neo4j_graph)) == serialize_result(query(sample_graph))


def test_a_query_fetches_few_pages(sample_graph, push_to_neo4j):
    with denograph.open(push_to_neo4j(sample_graph).address) as graph:
        assert graph.npmi("a white poodle runs", "dog") == sample_graph.npmi(
            "a white poodle runs", "dog"
        )
        assert len(graph.store._pages._cache) < graph.store._header.sizes[PAGE] / 5


def test_a_concurrent_reader_sees_the_old_version_and_then_the_new(
    neo4j_server, neo4j_graph_name, tiny_graph, sample_graph
):
    graph, results, stop_event = (
        denograph.push(tiny_graph, name=neo4j_graph_name),
        [],
        threading.Event(),
    )
    lazy_denotation, idle_graph = (
        graph.denotation("dog"),
        denograph.open(neo4j_server.uri, neo4j_graph_name),
    )
    assert idle_graph.phrases(min_images=9) == []

    def query_counts(source_graph):
        association = source_graph.association("dog run", "animal")
        return association.images, association.shared, association.b.count

    def poll_graph():
        while not stop_event.wait(0.01):
            results.append(query_counts(graph))

    (reader_thread := threading.Thread(target=poll_graph)).start()
    denograph.push(sample_graph, name=neo4j_graph_name).close()
    assert reader_thread.is_alive()
    stop_event.set()
    reader_thread.join()
    distinct_results = list(dict.fromkeys([*results, query_counts(graph)]))
    assert distinct_results == [query_counts(tiny_graph), query_counts(sample_graph)]
    assert idle_graph.phrases(min_images=9) == sample_graph.phrases(min_images=9)
    with pytest.raises(GraphReplacedError):
        list(lazy_denotation)
    denograph.drop(name=neo4j_graph_name)
    with pytest.raises(StoreError, match="no graph"):
        graph.denotation("dog")


@pytest.mark.parametrize(
    ("mutation", "message"),
    [
        ("(n:DenoCaption) WHERE n.version STARTS WITH $name SET n.text = 'x'", "checksum"),
        ("(n:DenoImage) WHERE n.version STARTS WITH $name SET n.id = n.id + 'x'", "checksum"),
        ("(n:DenoImage) WHERE n.version STARTS WITH $name DETACH DELETE n", "nodes are missing"),
        ("(n)-[r:DENOTES]->() WHERE n.version STARTS WITH $name DELETE r", "DENOTES"),
    ],
)
def test_corruption_is_detected_and_a_push_repairs_it(
    neo4j_server, neo4j_graph_name, tiny_graph, tmp_path, mutation, message
):
    graph = denograph.push(tiny_graph, name=neo4j_graph_name)
    neo4j_server.run_statement(f"MATCH {mutation}", name=neo4j_graph_name)
    with pytest.raises(StoreError, match=f"corrupt.*{message}"):
        validate_graph(graph)
    if message != "DENOTES":
        with pytest.raises(StoreError, match=message):
            denograph.pull(graph, tmp_path / "pulled")
        assert not (tmp_path / "pulled").exists()
    denograph.push(tiny_graph, name=neo4j_graph_name).close()
    assert has_only_a_valid_current_version(neo4j_server, neo4j_graph_name)


def test_editing_relationships_changes_no_answer(neo4j_server, neo4j_graph_name, tiny_graph):
    graph = denograph.push(tiny_graph, name=neo4j_graph_name)
    statement = "MATCH (n)-[r]->() WHERE n.version STARTS WITH $name DELETE r"
    neo4j_server.run_statement(statement, name=neo4j_graph_name)
    assert run_queries(graph, "dog run") == run_queries(tiny_graph, "dog run")
