import errno
from xml.etree import ElementTree

import networkx
import pygraphviz
import pytest
from pyarrow import parquet

from denograph import InputError
from denograph.graph.exports import graphml

SVG_NAMESPACE = "{http://www.w3.org/2000/svg}"


def test_networkx_graphml_and_dot_have_the_same_hierarchy(
    sample_graph, copy_to_backend, export_case, tmp_path
):
    graph, (phrase, expected_counts, expected_edges) = copy_to_backend(sample_graph), export_case
    result = graph.export(tmp_path / "a.GraphML", phrase)
    assert (result.phrases, result.edges) == (len(expected_counts), len(expected_edges))
    for digraph in graph.to_networkx(phrase), networkx.read_graphml(*result.files):
        assert dict(digraph.nodes("count")) == expected_counts
        assert set(digraph.edges.data("rule")) == expected_edges
    dot_graph = pygraphviz.AGraph(*graph.export(tmp_path / "a.dot", phrase).files)
    assert set(dot_graph.nodes()) == set(expected_counts)
    assert {(*edge, edge.attr["rule"]) for edge in dot_graph.edges()} == expected_edges


def test_markup_in_captions_is_exported_as_text(injection_graph, tmp_path):
    caption = injection_graph.image("a,b;c").captions[0].replace("\x01", "\ufffd")
    digraph = networkx.read_graphml(*injection_graph.export(tmp_path / "a.graphml").files)
    assert caption in dict(digraph.nodes("caption")).values()
    svg = ElementTree.parse(*injection_graph.export(tmp_path / "a.svg").files)
    assert caption.replace("\r", "") in [title.text for title in svg.iter(f"{SVG_NAMESPACE}title")]
    svg = ElementTree.fromstring(
        injection_graph.neighbourhood("(%5CN%22%26lt%3B%3C%5C/N)")._repr_svg_()
    )
    assert '\\N"&lt;<\\' in [text.text for text in svg.iter(f"{SVG_NAMESPACE}text")]
    files = injection_graph.export(tmp_path / "a.parquet").files
    assert parquet.read_table(files[0])["text"].to_pylist() == [
        text
        for image_id in injection_graph.image_ids()
        for text in injection_graph.image(image_id).captions
    ]


def test_min_images_omits_rare_phrases(sample_graph):
    expected_ids = {phrase.id for phrase in sample_graph.phrases(None, 9)}
    assert set(sample_graph.to_networkx(min_images=9)) == expected_ids
    assert min(dict(sample_graph.to_networkx("dog", min_images=9).nodes("count")).values()) >= 9


def test_a_rejected_or_failed_export_changes_no_file(sample_graph, tmp_path, monkeypatch):
    (user_file := tmp_path / "user.graphml").write_text("user data")
    for target, options, message in [
        (tmp_path / "a.svg", {}, "at most 400"),
        (tmp_path / "a.xlsx", {}, "cannot infer a format"),
        (tmp_path, {"format": "parquet"}, "other files"),
        (tmp_path, {"format": "dot"}, "is a directory"),
        (user_file, {"format": "illinois"}, "is a file"),
        ("neo4j://u:p@127.0.0.1", {"format": "neo4j"}, "push"),
        (user_file / "a.dot", {}, "cannot write"),
    ]:
        with pytest.raises(InputError, match=message):
            sample_graph.export(target, **options)

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "")

    monkeypatch.setattr(graphml, "iterate_edges", raise_disk_full)
    with pytest.raises(InputError, match="No space"):
        sample_graph.export(user_file, overwrite=True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["user data"]


def test_only_an_earlier_export_directory_is_overwritten(tiny_graph, tmp_path):
    assert tiny_graph.export(tmp_path / "a.parquet") == tiny_graph.export(tmp_path / "a.parquet")
    (tmp_path / "a.parquet/captions.parquet").rename(tmp_path / "captions.parquet")
    with pytest.raises(InputError, match="other files"):
        tiny_graph.export(tmp_path, format="parquet")
