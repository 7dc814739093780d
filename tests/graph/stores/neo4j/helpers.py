"""Inspects what a database contains for one graph name."""

import json

import denograph
from denograph.graph.validation import validate_graph

CAT_CAPTIONS = [("x", "A cat sits."), ("y", "The cat is sitting.")]
ATTRIBUTE_ROWS = [
    {
        "image": "p",
        "caption": "A cat sits.",
        "rating": 5,
        "outdoor": True,
        "photo credit": "=A1",
        "tags": ["x", "y"],
    },
    {"image": "q", "caption": "A cat runs.", "rating": 2, "outdoor": True, "version": 0.5},
    {"image": "r", "caption": "A dog sits.", "split": "test", "photo credit": 'ü, "2"'},
]


def build_from_rows(rows, directory):
    """Build `imported`, a graph in `directory`, from mappings with an image and a caption."""
    (source := directory / "rows.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return denograph.build(source, directory / "imported")


def list_version_states(name):
    return sorted(listing.state for listing in denograph.list_graphs() if listing.name == name)


def count_nodes(neo4j_server, name):
    statement = "MATCH (n) WHERE n.version STARTS WITH $name RETURN count(n)"
    return neo4j_server.run_statement(statement, name=name)[0][0]


def has_only_a_valid_current_version(neo4j_server, name):
    """Validate the graph's single version, and return whether no other rows have its name."""
    (listing,) = [listing for listing in denograph.list_graphs() if listing.name == name]
    with denograph.open(neo4j_server.uri, name) as graph:
        validate_graph(graph)
    statement = "MATCH (n)-[r]->() WHERE n.version STARTS WITH $name RETURN count(r)"
    relationship_count = neo4j_server.run_statement(statement, name=name)[0][0]
    return (count_nodes(neo4j_server, name), relationship_count) == (
        listing.nodes,
        listing.relationships,
    )
