from pathlib import Path

import pytest

import denograph
from denograph.graph.validation import validate_graph
from tests.api.cli.helpers import run_command, run_json_command, run_python


def read_arrow_files(graph_directory):
    return {path.name: path.read_bytes() for path in graph_directory.glob("*/*.arrow")}


def count_nodes_and_relationships(neo4j_server):
    ((node_count,),) = neo4j_server.run_statement("MATCH (n) RETURN count(n)")
    ((relationship_count,),) = neo4j_server.run_statement("MATCH ()-[r]->() RETURN count(r)")
    return node_count, relationship_count


@pytest.mark.parametrize("fixture_name", ["sample_graph", "injection_graph"])
def test_a_push_and_a_pull_reproduce_the_files(fixture_name, push_to_neo4j, tmp_path, request):
    graph = request.getfixturevalue(fixture_name)
    assert denograph.pull(push_to_neo4j(graph), tmp_path).manifest == graph.manifest
    assert read_arrow_files(tmp_path) == read_arrow_files(Path(graph.address)) != {}


@pytest.mark.parametrize("min_images", [5, 10_000])
def test_a_pruned_graph_has_the_same_denotations(
    sample_graph, neo4j_graph_name, tmp_path, min_images
):
    with denograph.push(sample_graph, name=neo4j_graph_name, min_images=min_images) as pruned_graph:
        assert pruned_graph.phrases() == sample_graph.phrases(min_images=min_images)
        assert pruned_graph.manifest.content_id != sample_graph.manifest.content_id
        for phrase in sample_graph.phrases()[::40]:
            assert pruned_graph.denotation(phrase) == sample_graph.denotation(phrase)
        expected_related = sample_graph.related("dog", min_images=max(5, min_images))
        assert pruned_graph.related("dog", min_images=5) == expected_related
        validate_graph(pruned_graph)
        assert denograph.pull(pruned_graph, tmp_path).manifest == pruned_graph.manifest
    assert denograph.upgrade(tmp_path).manifest == pruned_graph.manifest


def test_neo4j_commands(neo4j_server, neo4j_graph_name, tiny_graph, tmp_path):
    initial_nodes, initial_relationships = count_nodes_and_relationships(neo4j_server)
    result = run_python(
        "-m", "denograph", "neo4j", "push", tiny_graph.address, "--name", neo4j_graph_name
    )
    node_count, relationship_count = count_nodes_and_relationships(neo4j_server)
    assert (
        f"Writing {node_count - initial_nodes} nodes and "
        f"{relationship_count - initial_relationships} relationships"
    ) in result.stderr
    (source := tmp_path / "a.tsv").write_text("z.jpg\tA cat sits.\n")
    assert "1 image" in run_command(
        "build", source, "-o", neo4j_server.uri, "--name", f"{neo4j_graph_name}.cats"
    )
    assert "1 image" in run_command("upgrade", f"neo4j://#{neo4j_graph_name}.cats")
    image_counts = {row["name"]: row["images"] for row in run_json_command("neo4j", "list")}
    assert (image_counts[neo4j_graph_name], image_counts[f"{neo4j_graph_name}.cats"]) == (4, 1)
    assert neo4j_graph_name in run_command("neo4j", "list")
    assert (
        run_json_command("show", neo4j_server.uri, "dog", "--name", neo4j_graph_name)["phrase"][
            "count"
        ]
        == 3
    )
    assert "4 images" in run_command("neo4j", "pull", neo4j_graph_name, "-o", tmp_path / "pulled")
    run_command("neo4j", "drop", f"{neo4j_graph_name}.cats")
    assert run_json_command("check", f"{neo4j_server.uri}#{neo4j_graph_name}")["ok"]
    run_command("neo4j", "drop", neo4j_server.uri, "--name", neo4j_graph_name)
    assert count_nodes_and_relationships(neo4j_server)[0] == initial_nodes
