from functools import partial

import pytest

import denograph
from denograph import InputError, StoreError
from tests.graph.stores.neo4j.helpers import count_nodes, list_version_states

DOG_CAPTIONS = [("a", "A dog runs."), ("b", "A black dog is running."), ("c", "A cat runs.")]


def test_push_and_drop_preserve_user_data(neo4j_server, neo4j_graph_name, tiny_graph, caplog):
    denograph.push(tiny_graph, name=neo4j_graph_name).close()
    phrase = "(p:DenoPhrase {text: $text}) WHERE p.version STARTS WITH $name"
    for text, statement in {
        "dog": f"MATCH {phrase} CREATE (:Image {{owner: $name}})-[:ABOUT {{owner: $name}}]->(p)",
        "run": f"MATCH {phrase} SET p.owner = $name",
        "sleep": f"MATCH {phrase} CREATE (p)-[:RELATED_TO {{owner: $name}}]->(p)",
        "poodle": f"MATCH (:DenoImage)<-[r:DENOTES]-{phrase} SET r.owner = $name",
        "wave": f"MATCH {phrase} AND p.kind = 'V' CREATE (p)-[:REDUCES_TO {{rule: $name}}]->(p)",
        "woman": f"MATCH (i:DenoImage)<-[:DENOTES]-{phrase} SET i.split = $name",
    }.items():
        neo4j_server.run_statement(statement, text=text, name=neo4j_graph_name)
    neo4j_server.run_statement(
        "MATCH (g:DenoGraph {name: $name}) SET g.owner = $name", name=neo4j_graph_name
    )

    def count_user_nodes_and_relationships():
        return [
            *neo4j_server.run_statement(
                "MATCH (n {owner: $name}) RETURN count(n)", name=neo4j_graph_name
            ),
            *neo4j_server.run_statement(
                "MATCH ()-[r {owner: $name}]->() RETURN count(r)", name=neo4j_graph_name
            ),
        ]

    assert count_user_nodes_and_relationships() == [[3], [3]]
    assert denograph.push(tiny_graph, name=neo4j_graph_name).interpret("dog").alternatives == []
    assert "Kept 7 nodes" in caplog.text
    denograph.drop(name=neo4j_graph_name)
    assert count_user_nodes_and_relationships() == [[3], [3]]
    assert (
        count_nodes(neo4j_server, neo4j_graph_name) == 7
        and list_version_states(neo4j_graph_name) == []
    )


def test_a_newer_format_is_neither_read_nor_replaced(neo4j_server, neo4j_graph_name, tiny_graph):
    denograph.push(tiny_graph, name=neo4j_graph_name).close()
    statement = "MATCH (v:DenoVersion {name: $name}) SET v.header = replace(v.header, $a, $b)"
    neo4j_server.run_statement(statement, name=neo4j_graph_name, a='"format":2', b='"format":99')
    for operation in denograph.open, partial(denograph.push, tiny_graph), denograph.drop:
        with pytest.raises(StoreError, match="format 99"):
            operation(neo4j_server.uri, name=neo4j_graph_name)
    neo4j_server.run_statement(statement, name=neo4j_graph_name, a='"format":99', b='"format":2')


def test_graph_name_resolution_in_an_empty_database(new_neo4j_server, tiny_graph, monkeypatch):
    (neo4j_server := new_neo4j_server).start()
    monkeypatch.setenv("NEO4J_DATABASE", "neo4j")
    with pytest.raises(StoreError, match="has no graph"):
        denograph.open(neo4j_server.uri)
    denograph.push(tiny_graph).close()
    assert denograph.open(neo4j_server.uri).address == f"{neo4j_server.uri}/neo4j#tiny"
    denograph.push(tiny_graph, name="other").close()
    with pytest.raises(StoreError, match=r"several graphs.*other, tiny"):
        denograph.open(neo4j_server.uri)
    with pytest.raises(InputError, match="name the graph"):
        denograph.drop(neo4j_server.uri)
    with pytest.raises(StoreError, match="no graph named 'tin'"):
        denograph.drop(neo4j_server.uri, name="tin")
    denograph.build(DOG_CAPTIONS, neo4j_server.uri).close()
    assert denograph.open(neo4j_server.uri.replace("neo4j", "bolt")).denotation("cat") == {"c"}
