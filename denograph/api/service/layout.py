"""Positions the parts of a hierarchy diagram with Graphviz, which gets no phrase text."""

from collections.abc import Iterator
from itertools import pairwise

from denograph.api.service import limits
from denograph.api.service.hierarchy import (
    GROUP_GAP,
    ROW_HEIGHT,
    GroupPanel,
    HierarchyDiagram,
    RuleGroup,
)
from denograph.api.service.responses import JsonObject
from denograph.graph.exports.graphviz import compute_layout

Point = tuple[float, float]
_NODE_HEIGHT = 2 * ROW_HEIGHT
_DOT_HEADER = """digraph { graph [nodesep=0.25, ranksep=0.3]; node [shape=plain];
edge [arrowhead=none, fontname=Helvetica, fontsize=11];"""


def _format_dot_node(name: str, column_widths: list[int], height: int) -> str:
    """Format an empty one-row table, whose cells are the ports `c0`, `c1` and so on."""
    cells = "".join(
        f'<TD PORT="c{index}" FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}"></TD>'
        for index, width in enumerate(column_widths)
    )
    return f'"{name}" [label=<<TABLE BORDER="0" CELLSPACING="0"><TR>{cells}</TR></TABLE>>];'


def _serialize_rectangle(x: float, y: float, width: float, height: float) -> JsonObject:
    return {"x": x, "y": y, "width": width, "height": height}


def _generate_dot_lines(diagram: HierarchyDiagram) -> Iterator[str]:
    yield _DOT_HEADER
    for node in diagram.nodes:
        yield _format_dot_node(node.phrase.id, [diagram.compute_node_width(node)], _NODE_HEIGHT)
    for child, parent, rule in diagram.neighbourhood.edges:
        yield f'"{parent.id}" -> "{child.id}" [label=" {rule} "];'
    for panel in diagram.panels:
        yield _format_dot_node(panel.name, panel.column_widths, panel.height)
        owner = f'"{panel.owner.phrase.id}"'
        for port in (f'"{panel.name}":c{index}' for index in range(len(panel.column_widths))):
            endpoints = f"{port}:s -> {owner}" if panel.is_above else f"{owner} -> {port}:n"
            yield f"{endpoints} [weight=20];"
        for index, (source_panel, group, _) in enumerate(panel.source_rows):
            tail = f'"{source_panel.name}":c{group.column}:se'
            yield f'{tail} -> {owner} [label=" {group.rule} ", weight=0, source={index}];'
    # Invisible edges stack the panels, because two would not fit side by side.
    for upper, lower in pairwise(diagram.panels):
        yield f'"{upper.name}" -> "{lower.owner.phrase.id}" [style=invis, weight=50];'
    yield "}"


class _DiagramLayout:
    """Graphviz's output in screen coordinates, whose origin is the top left corner."""

    def __init__(self, diagram: HierarchyDiagram) -> None:
        self._diagram = diagram
        self._output = compute_layout("\n".join(_generate_dot_lines(diagram)))
        *_, self.width, self.height = map(float, self._output["bb"].split(","))
        self._centres = {
            node["name"]: self._parse_point(node["pos"]) for node in self._output["objects"]
        }

    def _parse_point(self, text: str) -> Point:
        x, y = map(float, text.split(","))
        return x, round(self.height - y, 2)

    def get_panel_rectangle(self, panel: GroupPanel) -> JsonObject:
        (x, y), width = self._centres[panel.name], sum(panel.column_widths)
        return _serialize_rectangle(x - width / 2, y - panel.height / 2, width, panel.height)

    def _get_group_rectangle(self, panel: GroupPanel, group: RuleGroup) -> JsonObject:
        panel_rectangle = self.get_panel_rectangle(panel)
        x = panel_rectangle["x"] + sum(panel.column_widths[: group.column])
        y = panel_rectangle["y"] + group.top
        width = panel.column_widths[group.column] - GROUP_GAP
        return _serialize_rectangle(x + GROUP_GAP / 2, y + GROUP_GAP / 2, width, group.height)

    def iterate_boxes(self) -> Iterator[JsonObject]:
        """Yield a `schemas.Box` for each node, and then for each group."""
        diagram = self._diagram
        for node in diagram.nodes:
            (x, y), width = self._centres[node.phrase.id], diagram.compute_node_width(node)
            yield {
                "id": node.phrase.id,
                "rule": None,
                "parent": None,
                "hidden": 0,
                "phrases": [diagram.serialize_row(node, is_child=False)],
                **_serialize_rectangle(x - width / 2, y - _NODE_HEIGHT / 2, width, _NODE_HEIGHT),
            }
        for panel in diagram.panels:
            is_child = not panel.is_above
            for group in panel.groups:
                yield {
                    "id": group.id,
                    "rule": group.rule,
                    "parent": panel.owner.phrase.id if is_child else None,
                    "hidden": group.hidden_count,
                    "phrases": [diagram.serialize_row(row, is_child) for row in group.rows],
                    **self._get_group_rectangle(panel, group),
                }

    def _route_from_row(self, edge: JsonObject, spline_start: Point) -> list[Point]:
        """Return control points from an expanded child's row, down between the columns."""
        child_id = self._output["objects"][edge["head"]]["name"]
        source_rows = self._diagram.child_panels[child_id].source_rows
        panel, group, row_index = source_rows[int(edge["source"])]
        rectangle = self._get_group_rectangle(panel, group)
        right = rectangle["x"] + rectangle["width"]
        x, y = right + GROUP_GAP / 2, rectangle["y"] + ROW_HEIGHT * (row_index + 1.5)
        return [(right - 3, y), (x, y), (x, y), (x, y + 8), (x, y + 8), (x, spline_start[1])]

    def iterate_links(self) -> Iterator[JsonObject]:
        """Yield a `schemas.Link` for each visible edge."""
        for edge in self._output.get("edges", ()):
            if edge.get("style") == "invis":
                continue
            points = list(map(self._parse_point, edge["pos"].split()))
            if edge.get("source"):
                points[:0] = self._route_from_row(edge, points[0])
            label_position = edge.get("lp")
            yield {
                "rule": edge.get("label", "").strip() or None,
                "points": points,
                "label": label_position and self._parse_point(label_position),
            }


def lay_out_diagram(diagram: HierarchyDiagram) -> JsonObject:
    """Position the diagram's parts, and return the fields of `schemas.Hierarchy`."""
    layout = _DiagramLayout(diagram)
    return {
        "width": layout.width,
        "height": layout.height,
        "row_height": ROW_HEIGHT,
        "most_rows": limits.MAX_GROUP_ROWS,
        "is_full": diagram.is_truncated,
        "boxes": list(layout.iterate_boxes()),
        "shelves": list(map(layout.get_panel_rectangle, diagram.panels)),
        "links": list(layout.iterate_links()),
        "edges": list(diagram.iterate_edges()),
    }
