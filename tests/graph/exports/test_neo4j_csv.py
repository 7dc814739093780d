import csv
import re

import pytest

import denograph
from denograph import StoreError
from denograph.graph.validation import validate_graph
from tests.captions import INJECTION_CAPTIONS
from tests.graph.stores.neo4j.helpers import ATTRIBUTE_ROWS, build_from_rows

ROWS = [*({"image": id, "caption": text} for id, text in INJECTION_CAPTIONS), *ATTRIBUTE_ROWS]
# Every node and relationship of a graph, without the properties that differ between its versions.
CONTENT_QUERY = """
MATCH (v:DenoVersion {name: $name}) MATCH (n {version: v.version}) WHERE n.uid IS NOT NULL
RETURN labels(n) AS labels, n.uid - v.base AS number, n {.*, uid: null, version: null},
  COLLECT {
    MATCH (n)-[r]->(m) RETURN [type(r), m.uid - v.base, properties(r)] ORDER BY type(r), m.uid
  }
ORDER BY labels, number
"""


@pytest.fixture(scope="module")
def graph(tmp_path_factory):
    return build_from_rows(ROWS, tmp_path_factory.mktemp("graphs"))


def import_files(server, directory):
    """Follow the documented steps: import, start the server, and run `finish.cypher`."""
    arguments = (directory / "import.args").read_text().split()
    server.run_admin("database", "import", "full", "neo4j", *arguments, working_directory=directory)
    server.start()
    with pytest.raises(StoreError, match=r"finish\.cypher"):
        denograph.open(server.uri)
    statements = (directory / "finish.cypher").read_text().split(";\n")[:-1]
    for statement in statements:
        server.run_statement(statement)
    assert server.run_statement("SHOW INDEXES YIELD state RETURN DISTINCT state") == [["ONLINE"]]
    for statement in statements:  # the script is idempotent
        server.run_statement(statement)


def test_importing_the_files_is_equivalent_to_a_push(new_neo4j_server, graph, tmp_path):
    graph.export(tmp_path, format="neo4j")
    import_files(new_neo4j_server, tmp_path)
    with denograph.open(new_neo4j_server.uri) as imported_graph:
        validate_graph(imported_graph)
        assert imported_graph.denotation("dog") == graph.denotation("dog")
    denograph.push(graph, name="pushed").close()
    imported, pushed = (
        new_neo4j_server.run_statement(CONTENT_QUERY, name=name) for name in ("imported", "pushed")
    )
    assert imported == pushed != []
    for name in "imported", "pushed":
        denograph.drop(name=name)
    assert new_neo4j_server.run_statement("MATCH (n) RETURN n") == []


def test_an_imported_neighbourhood_is_only_for_cypher(new_neo4j_server, graph, tmp_path):
    graph.export(tmp_path, "cat", format="neo4j")
    import_files(new_neo4j_server, tmp_path)
    with pytest.raises(StoreError, match="neighbourhood"):
        denograph.open(new_neo4j_server.uri)
    statement = "MATCH (:DenoPhrase {text: 'cat'})-[:DENOTES]->(image) RETURN image.id"
    assert {id for (id,) in new_neo4j_server.run_statement(statement)} == graph.denotation("cat")
    denograph.drop(name="imported")
    assert new_neo4j_server.run_statement("MATCH (n) RETURN n") == []


def test_no_cell_is_a_formula(graph, tmp_path):
    graph.export(tmp_path, format="neo4j")
    cells = []
    for path in tmp_path.glob("*.csv"):
        with path.open(encoding="utf-8", newline="") as file:
            cells += [cell for row in csv.reader(file) for cell in row]
    assert "'=1+1" in cells and not any(re.match(r"\s*[=+@]|\s*-\D", cell) for cell in cells)


def test_multiline_fields_are_enabled_only_if_needed(graph, tiny_graph, tmp_path):
    for source, has_line_breaks in (graph, True), (tiny_graph, False):
        source.export(tmp_path, format="neo4j")
        assert ("--multiline-fields" in (tmp_path / "import.args").read_text()) == has_line_breaks
