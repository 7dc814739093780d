"""The phrase hierarchy as DOT, and as SVG through the Graphviz library bundled with PyGraphviz."""

import json
import os
import textwrap
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from xml.dom import minidom

from denograph.errors import InputError
from denograph.graph.exports.graphml import (
    iterate_edges,
    iterate_nodes,
    replace_invalid_xml_characters,
)
from denograph.graph.exports.tables import ExportScope
from denograph.graph.query.neighbourhood import Neighbourhood

MAX_SVG_PHRASES = 400
# Graphviz keeps global state.
_GRAPHVIZ_LOCK = threading.Lock()
_FILL_COLORS = {"S": "#dbeafe", "VP": "#dcfce7", "V": "#dcfce7", "NP": "#fef3c7", "PP": "#f3e8ff"}
_DEFAULT_FILL_COLOR = "#f1f5f9"
_DOT_HEADER = """digraph denograph {
  graph [rankdir=BT, nodesep=0.2, ranksep=0.45, outputorder=edgesfirst];
  node [shape=box, style="rounded,filled", color="#94a3b8", fontname=Helvetica, fontsize=12];
  edge [color="#94a3b8", arrowsize=0.7, fontcolor="#475569", fontname=Helvetica, fontsize=9];
"""

# The child's id, the parent's id, and the rule.
_DotEdge = tuple[str, str, str]


class _DotNode(NamedTuple):
    id: str
    text: str
    kind: str
    image_count: int
    caption: str


def _quote_label(*lines: str) -> str:
    """Join `lines` into a DOT string, in which Graphviz interprets backslashes and entities."""
    normalized_lines = (" ".join(replace_invalid_xml_characters(line).split()) for line in lines)
    escaped_lines = (
        line.replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
        for line in normalized_lines
    )
    return '"' + "\\n".join(escaped_lines) + '"'


def _generate_dot_lines(
    nodes: Iterable[_DotNode], edges: Iterable[_DotEdge], highlight_first: bool
) -> Iterator[str]:
    yield _DOT_HEADER
    for index, node in enumerate(nodes):
        count_line = f"{node.image_count:,} image{'s' * (node.image_count != 1)}"
        label = _quote_label(*textwrap.wrap(node.text, 20, max_lines=8), count_line)
        border = ', penwidth=2.5, color="#0f172a"' if highlight_first and index == 0 else ""
        fill = _FILL_COLORS.get(node.kind, _DEFAULT_FILL_COLOR)
        yield f'  "{node.id}" [label={label}, kind={node.kind}, fillcolor="{fill}"{border}];\n'
    for child, parent, rule in edges:
        yield f'  "{child}" -> "{parent}" [label=" {rule}", rule="{rule}"];\n'
    yield "}\n"


def _iterate_dot_nodes(scope: ExportScope) -> Iterator[_DotNode]:
    for node_id, data in iterate_nodes(scope):
        yield _DotNode(node_id, data["text"], data["kind"], data["count"], data["caption"])


def generate_dot(scope: ExportScope) -> Iterator[str]:
    """Generate the DOT source of `scope` line by line. A neighbourhood's centre is highlighted."""
    return _generate_dot_lines(
        _iterate_dot_nodes(scope), iterate_edges(scope), highlight_first=not scope.is_whole_graph
    )


@contextmanager
def _suppress_stderr() -> Iterator[None]:
    """Redirect file descriptor 2 to the null device.

    The bundled font library warns, from C, of each system setting that is newer than it.
    """
    saved_descriptor = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as null_device:
            os.dup2(null_device.fileno(), 2)
        yield
    finally:
        os.dup2(saved_descriptor, 2)
        os.close(saved_descriptor)


def _convert_dot_to_svg(dot_lines: Iterable[str]) -> str:
    """Run Graphviz. A transitive edge is drawn faintly, and has no weight in the layout."""
    # Both are slow to import, and the other exports do not need them.
    import networkx
    import pygraphviz

    with _GRAPHVIZ_LOCK, _suppress_stderr():
        graph = pygraphviz.AGraph(string="".join(dot_lines))
        edges = list(map(tuple, graph.edges()))
        transitive_reduction = networkx.transitive_reduction(networkx.DiGraph(edges))
        for edge in graph.edges():
            if not transitive_reduction.has_edge(*edge):
                edge.attr.update(label="", color="#e2e8f0", style="dashed", weight="0")
        return str(graph.draw(format="svg", prog="dot").decode())


def compute_layout(source: str) -> Any:
    """Lay out a graph with Graphviz's `dot` algorithm.

    Args:
        source: The graph, in the DOT language.

    Returns:
        Graphviz's `json0` output, decoded: the positions of the nodes and edges, in points.
    """
    import pygraphviz  # slow to import, and the other exports do not need it

    with _GRAPHVIZ_LOCK, _suppress_stderr():
        return json.loads(pygraphviz.AGraph(string=source).draw(format="json0", prog="dot"))


def validate_svg_size(phrase_count: int) -> None:
    """Check that a hierarchy is small enough to draw.

    Raises:
        InputError: `phrase_count` exceeds `MAX_SVG_PHRASES`.
    """
    if phrase_count > MAX_SVG_PHRASES:
        raise InputError(
            f"an SVG export has at most {MAX_SVG_PHRASES} phrases, not {phrase_count:,}. Name a "
            "phrase, ask for fewer levels, raise `min_images`, or export GraphML"
        )


def _render_svg(nodes: list[_DotNode], edges: list[_DotEdge], highlight_first: bool) -> str:
    """Return an `<svg>` element whose tooltips show each node's caption and each edge's rule.

    The tooltips are set afterwards, because Graphviz's `tooltip` attribute would alter a caption.
    """
    tooltips = {f"{child}->{parent}": rule for child, parent, rule in edges}
    tooltips |= {node.id: node.caption or node.kind for node in nodes}
    svg = _convert_dot_to_svg(_generate_dot_lines(nodes, edges, highlight_first))
    document = minidom.parseString(svg)
    for title in document.getElementsByTagName("title"):
        for text in title.childNodes:
            text.nodeValue = replace_invalid_xml_characters(tooltips.get(text.nodeValue or "", ""))
    return "".join(element.toxml() for element in document.getElementsByTagName("svg"))


def generate_svg(scope: ExportScope) -> Iterator[str]:
    """Yield the SVG drawing of `scope`, as a single string.

    Raises:
        InputError: `scope` has more than `MAX_SVG_PHRASES` phrases.
    """
    validate_svg_size(scope.phrase_count)
    nodes, edges = list(_iterate_dot_nodes(scope)), list(iterate_edges(scope))
    yield _render_svg(nodes, edges, highlight_first=not scope.is_whole_graph)


def render_neighbourhood(neighbourhood: Neighbourhood) -> str:
    """Draw `neighbourhood` as an `<svg>` element, without reading its graph for captions."""
    nodes = [
        _DotNode(entry.phrase.id, entry.text, entry.phrase.kind, entry.count, "")
        for entry in neighbourhood.phrases
    ]
    edges = [(edge.child.id, edge.parent.id, edge.rule) for edge in neighbourhood.edges]
    return _render_svg(nodes, edges, highlight_first=True)
