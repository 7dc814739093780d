from xml.etree import ElementTree

from tests.api.cli.helpers import run_command

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def test_svg_needs_no_executable_and_draws_parents_above_children(
    sample_graph, tmp_path, monkeypatch
):
    monkeypatch.setenv("PATH", "")
    path = tmp_path / "a.svg"
    output = run_command("export", sample_graph.address, "dogs running", "-o", path, "--up", 1)
    svg, neighbourhood = ElementTree.parse(path), sample_graph.neighbourhood("dog run", up=1)
    classes = [group.get("class") for group in svg.iter(f"{SVG_NAMESPACE}g")]
    node_count, edge_count = classes.count("node"), classes.count("edge")
    assert f"{node_count} phrases, {edge_count} edges" in output
    assert (node_count, edge_count) == (len(neighbourhood.phrases), len(neighbourhood.edges))
    heights = {text.text: -float(text.get("y")) for text in svg.iter(f"{SVG_NAMESPACE}text")}
    assert heights["run"] > heights["animal run"] > heights["dog run"] > heights["poodle run"]
