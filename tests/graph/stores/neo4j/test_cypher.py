import re
from pathlib import Path

import neo4j
import pytest

from denograph.graph.stores.neo4j import cypher

COOKBOOK = (Path(__file__).parents[4] / "docs/neo4j.md").read_text()
COOKBOOK_QUERIES = re.findall(r"```cypher\n(.*?)```", COOKBOOK, re.S)
# The planner uses the types of parameters. All that are not listed here are lists.
PARAMETER_EXAMPLES = {
    **dict.fromkeys(["name", "version", "header", "graph"], "x"),
    **dict.fromkeys(["first", "last", "limit", "base", "step"], 1),
}


def iterate_statements():
    """Yield every statement of `cypher`."""
    for name, value in vars(cypher).items():
        if name.isupper() and name[0] != "_":
            texts = value.values() if isinstance(value, dict) else [value]
            yield from (text for text in texts if isinstance(text, str) and " " in text)
    yield from cypher.build_post_import_statements({"DenoImage": {"id", "split"}})


@pytest.fixture(scope="module")
def explain_statement(neo4j_server, sample_graph, push_to_neo4j):
    """A function that plans a statement on a database with the sample, and returns the summary."""
    push_to_neo4j(sample_graph)
    auth = neo4j_server.user, neo4j_server.password
    with neo4j.GraphDatabase.driver(neo4j_server.uri, auth=auth) as driver:

        def explain_statement(statement):
            names = re.findall(r"\$(\w+)", statement)
            parameters = {name: PARAMETER_EXAMPLES.get(name, [1] * 1000) for name in names}
            return driver.execute_query(f"EXPLAIN {statement}", parameters).summary

        yield explain_statement


def list_operators(plan):
    """Return the operators of `plan` and its descendants, with their details."""
    operator = f"{plan['operatorType'].partition('@')[0]} {plan['args'].get('Details', '')}"
    return [
        operator,
        *(name for child in plan.get("children", ()) for name in list_operators(child)),
    ]


def has_repeated_scan(plan):
    """Check whether `plan` scans a label, an index or all nodes for each of several rows."""
    children = plan.get("children", [])
    if len(children) == 2 and not re.search("Union|HashJoin", plan["operatorType"]):
        outer, inner = map(list_operators, children)
        is_one_row = all(
            re.match(r"\w+UniqueIndexSeek.*:DenoGraph|CacheProp", name) for name in outer
        )
        if not is_one_row and any(re.match(r"\w*Scan", name) for name in inner):
            return True
    return any(map(has_repeated_scan, children))


def test_no_statement_is_deprecated(explain_statement):
    deprecated_statement = "MATCH (n) RETURN id(n)"
    statements = {deprecated_statement, *iterate_statements(), *COOKBOOK_QUERIES}
    assert set(cypher.CREATE_STATEMENTS.values()) < statements
    assert {
        statement
        for statement in statements
        for status in explain_statement(statement).gql_status_objects
        if status.raw_classification == "DEPRECATION"
    } == {deprecated_statement}


def test_no_statement_scans_for_each_row(explain_statement):
    slow_statement = (
        "UNWIND $ids AS id CALL (id) { MATCH (n:DenoPage) WHERE n.x < id RETURN n } RETURN n"
    )
    assert {
        statement
        for statement in (slow_statement, *iterate_statements(), *COOKBOOK_QUERIES)
        if has_repeated_scan(explain_statement(statement).plan)
    } == {slow_statement}


def test_cookbook_queries_agree_with_the_python_api(neo4j_server, sample_graph, push_to_neo4j):
    name = push_to_neo4j(sample_graph).store.name
    results = [neo4j_server.run_statement(query, graph=name) for query in COOKBOOK_QUERIES]
    assert len(results) == 11 and all(results)
    frequent_phrases, children, ancestors, descendants, images, related = results[:6]
    npmi, difference, image_phrases, path, readings = results[6:]
    assert frequent_phrases[0][1] == sample_graph.phrases("S")[0].count
    assert {tuple(row) for row in children} == {
        (edge.text, edge.count, edge.rule) for edge in sample_graph.children("dog run")
    }
    expected_ancestors = sample_graph.neighbourhood("poodle run", up=9, down=0).phrases[1:]
    assert {text for text, _ in ancestors} == {entry.text for entry in expected_ancestors}
    expected_descendants, pending = set(), [sample_graph.phrase("dog run")]
    while pending:
        edges = sample_graph.children(pending.pop())
        pending += {
            edge.phrase for edge in edges if (edge.text, edge.count) not in expected_descendants
        }
        expected_descendants |= {(edge.text, edge.count) for edge in edges}
    assert set(map(tuple, descendants)) == expected_descendants
    assert images == [
        [evidence.image, evidence.caption]
        for evidence in sample_graph.denotation("dog run").evidence()
    ]
    assert related == [
        [result.text, result.score, result.shared]
        for result in sample_graph.related("play football")
    ]
    assert npmi[0][-1] == pytest.approx(sample_graph.npmi("dog", "beach"))
    assert {image for (image,) in difference} == sample_graph.denotation(
        "dog"
    ) - sample_graph.denotation("run")
    assert {text for text, _ in image_phrases} == {
        phrase.text for phrase in sample_graph.phrases_of("scene015")
    }
    assert path == [[["poodle run", "dog run", "animal run"], ["hypernym", "hypernym"]]]
    assert all("poodle" in caption.lower() and ":agent" in key for caption, _, key in readings)
