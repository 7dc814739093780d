"""The phrase hierarchy for NetworkX, and as GraphML. Edges go from a phrase to its reductions."""

import re
from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from denograph.graph.exports.tables import ExportScope

# XML cannot represent these characters, even as references.
_INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# `label` and `name` repeat the text, because Gephi displays the first and Cytoscape the second.
_NODE_KEYS = ("label", "name", "text", "kind", "count", "key", "caption")


def replace_invalid_xml_characters(text: str) -> str:
    """Replace each character of `text` that XML cannot represent with U+FFFD."""
    return _INVALID_XML_PATTERN.sub("\ufffd", text)


def iterate_nodes(scope: ExportScope) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each phrase's id, and its `text`, `kind`, `count`, `key` and example `caption`."""
    for phrase_numbers in scope.iterate_phrase_batches():
        ids = scope.get_phrase_ids(phrase_numbers).to_pylist()
        rows = scope.phrase_source.get_phrase_rows(phrase_numbers)
        captions = scope.get_example_captions(phrase_numbers)
        for node_id, (key, text, kind, count), caption in zip(ids, rows, captions, strict=True):
            data = {"text": text, "kind": kind, "count": count, "key": key, "caption": caption}
            yield node_id, data


def iterate_edges(scope: ExportScope) -> Iterator[tuple[str, str, str]]:
    """Yield the child's id, the parent's id and the rule of each reduction."""
    for table in scope.iterate_reduction_tables():
        child_ids = scope.get_phrase_ids(table["child"]).to_pylist()
        parent_ids = scope.get_phrase_ids(table["parent"]).to_pylist()
        yield from zip(child_ids, parent_ids, table["rule"].to_pylist(), strict=True)


def build_networkx_graph(scope: ExportScope) -> Any:
    """Build the hierarchy in memory.

    Args:
        scope: The phrases to include.

    Returns:
        A `networkx.DiGraph` with the nodes of `iterate_nodes`, a `rule` on each edge, and the whole
        graph's image count as the graph attribute `images`.
    """
    import networkx  # slow to import, and the file exports do not need it

    graph = networkx.DiGraph(images=scope.store.manifest.images)
    graph.add_nodes_from(iterate_nodes(scope))
    graph.add_edges_from(
        (child, parent, {"rule": rule}) for child, parent, rule in iterate_edges(scope)
    )
    return graph


def generate_graphml(scope: ExportScope) -> Iterator[str]:
    """Yield GraphML line by line, because NetworkX's writer needs the whole graph in memory."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield '<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    for key, element in *((key, "node") for key in _NODE_KEYS), ("rule", "edge"):
        value_type = "int" if key == "count" else "string"
        yield f'<key id="{key}" for="{element}" attr.name="{key}" attr.type="{value_type}"/>\n'
    yield '<graph id="denograph" edgedefault="directed">\n'
    for node_id, attributes in iterate_nodes(scope):
        values = {key: escape(str(value), {"\r": "&#13;"}) for key, value in attributes.items()}
        data = "".join(
            f'<data key="{key}">{values.get(key, values["text"])}</data>' for key in _NODE_KEYS
        )
        yield f'<node id="{node_id}">{replace_invalid_xml_characters(data)}</node>\n'
    for child, parent, rule in iterate_edges(scope):
        yield f'<edge source="{child}" target="{parent}"><data key="rule">{rule}</data></edge>\n'
    yield "</graph>\n</graphml>\n"
