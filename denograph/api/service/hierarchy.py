r"""Selects the phrases of the explorer's hierarchy diagram, and computes the size of each part.

       animal     run             the ancestors, one node each
            \     /
            dog run               the queried phrase
           /       \
  | premodifier    hypernym   |   a panel of its children, with one group for each rule
  | black dog run  poodle run-|.
  | 31 more                   | \
                           poodle run     an expanded child gets its own node and its own panel

The parents of a long phrase would not fit side by side, so they get a panel too. Sizes are in
pixels, and `layout` computes the positions.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from denograph.api.serialization import serialize_result
from denograph.api.service import limits
from denograph.api.service.responses import JsonObject, serialize_edges
from denograph.graph.graph import Graph
from denograph.graph.query.neighbourhood import Neighbourhood
from denograph.graph.query.results import CountedPhrase, Edge

ROW_HEIGHT = 26
GROUP_GAP = 12
_MAX_CHILD_COLUMN_WIDTH = 320
_DEFAULT_ROW_COUNT = 6
_MAX_ANCESTOR_LEVELS = 3
_MAX_NEIGHBOURHOOD_NODES = 8
_ROW_COUNT_PATTERN = re.compile(r"([\w-]+):(\d{1,6})")


def _estimate_text_width(text: str) -> float:
    """Assume 13-pixel Helvetica. The explorer truncates a text that turns out wider."""
    return 6.6 * len(text) + 4.5 * sum(map(text.count, "mw"))


@dataclass
class RuleGroup:
    """The children, or the parents, that one reduction rule connects to a phrase.

    Attributes:
        id: The identifier by which a request asks for more rows.
        rule: The rule's name, shown in the header row.
        rows: The visible phrases.
        hidden_count: The number of further phrases.
        column: The index of the panel's column that holds the group.
        top: The group's offset from the top of the panel.
    """

    id: str
    rule: str
    rows: list[Edge]
    hidden_count: int
    column: int = 0
    top: int = 0

    @property
    def height(self) -> int:
        return ROW_HEIGHT * (1 + len(self.rows) + bool(self.hidden_count))

    @property
    def width(self) -> int:
        row_widths = (_estimate_text_width(f"{row.text}{row.count:,}") for row in self.rows)
        return int(max(90, *row_widths)) + 60


class RowLocation(NamedTuple):
    panel: GroupPanel
    group: RuleGroup
    row_index: int


@dataclass
class GroupPanel:
    """All rule groups on one side of a phrase, packed into columns.

    Attributes:
        owner: The phrase whose children or parents the panel lists.
        groups: One group for each rule.
        is_above: Whether the panel lists parents.
        source_rows: The rows of other panels that show `owner` as a child.
        column_widths: Set by `pack_groups`.
        height: Set by `pack_groups`.
    """

    owner: CountedPhrase
    groups: list[RuleGroup]
    is_above: bool = False
    source_rows: list[RowLocation] = field(default_factory=list)
    column_widths: list[int] = field(default_factory=list)
    height: int = 0

    @property
    def name(self) -> str:
        return f"{'above' if self.is_above else 'below'} {self.owner.phrase.id}"

    @cached_property
    def depth(self) -> int:
        return max((source.panel.depth + 1 for source in self.source_rows), default=0)

    def pack_groups(self, max_width: int) -> None:
        """Use as many columns as fit in `max_width`, and add each group to the shortest one."""
        max_column_width = max_width if self.is_above else min(max_width, _MAX_CHILD_COLUMN_WIDTH)
        for column_count in range(len(self.groups), 0, -1):
            widths, heights = [0] * column_count, [0] * column_count
            for group in self.groups:
                group.column = column = heights.index(min(heights))
                group.top = heights[column]
                heights[column] += group.height + GROUP_GAP
                widths[column] = max(widths[column], min(group.width + GROUP_GAP, max_column_width))
            self.column_widths, self.height = widths, max(heights)
            if sum(widths) <= max_width:
                return


class HierarchyDiagram:
    """The nodes and panels of one diagram.

    Args:
        graph: The graph to query.
        phrase: The text or key of the queried phrase.
        expanded_ids: The ids of the children to expand, separated by commas.
        row_counts: `GROUP_ID:ROWS` for each group that shows more than the default number of rows.
        max_width: The width that panels wrap to.

    Attributes:
        neighbourhood: The queried phrase, and those of its ancestors that have a node.
        nodes: The phrases that are drawn on their own, starting with the queried one.
        panels: All panels, general phrases before specific ones.
        child_panels: The panel of each expanded phrase, by phrase id.
        is_truncated: Whether `limits.MAX_DIAGRAM_PHRASES` prevented an expansion.
    """

    def __init__(
        self, graph: Graph, phrase: str, expanded_ids: str, row_counts: str, max_width: int
    ) -> None:
        self._graph, self._max_width = graph, max_width
        self._expanded_ids = set(expanded_ids.split(","))
        self._requested_row_counts = {
            group_id: int(count) for group_id, count in _ROW_COUNT_PATTERN.findall(row_counts)
        }
        self.is_truncated = False
        self.child_panels: dict[str, GroupPanel] = {}
        self.neighbourhood, parent_panels = self._select_ancestors(phrase)
        self._expand_phrase(self.neighbourhood.phrases[0])
        child_panels = sorted(
            self.child_panels.values(), key=lambda panel: (-panel.owner.count, panel.depth)
        )
        self.panels = parent_panels + child_panels
        self.nodes = self.neighbourhood.phrases + [panel.owner for panel in child_panels[1:]]
        for panel in self.panels:
            panel.groups.sort(key=lambda group: -group.rows[0].count)
            panel.pack_groups(max_width)

    def compute_node_width(self, node: CountedPhrase) -> int:
        return int(min(max(1.1 * _estimate_text_width(node.text) + 28, 110), self._max_width))

    def _fits_as_nodes(self, neighbourhood: Neighbourhood) -> bool:
        """Ancestors occupy several ranks, so their total width may exceed the diagram's."""
        total_width = sum(map(self.compute_node_width, neighbourhood.phrases[1:]))
        is_narrow = total_width <= max(1.2 * self._max_width, 520)
        return len(neighbourhood.phrases) <= _MAX_NEIGHBOURHOOD_NODES and is_narrow

    def _select_ancestors(self, phrase: str) -> tuple[Neighbourhood, list[GroupPanel]]:
        """Return as many complete levels of ancestors as fit, or else a panel of the parents."""
        neighbourhoods = (
            self._graph.neighbourhood(phrase, up=level_count, down=0)
            for level_count in range(_MAX_ANCESTOR_LEVELS + 1)
        )
        phrase_only = next(neighbourhoods)
        if fitting_neighbourhoods := list(takewhile(self._fits_as_nodes, neighbourhoods)):
            return fitting_neighbourhoods[-1], []
        groups: dict[str, RuleGroup] = {}
        for edge in self._graph.parents(phrase)[::-1]:
            groups.setdefault(edge.rule, RuleGroup(edge.rule, edge.rule, [], 0)).rows.append(edge)
        panel = GroupPanel(phrase_only.phrases[0], list(groups.values()), is_above=True)
        return phrase_only, [panel]

    def _build_child_group(self, parent: CountedPhrase, rule: str, child_count: int) -> RuleGroup:
        group_id = f"{parent.phrase.id}-{rule.replace(' ', '-')}"
        row_count = max(self._requested_row_counts.get(group_id, 0), _DEFAULT_ROW_COUNT)
        row_count += child_count == row_count + 1  # "1 more" would need a row too
        limit = min(row_count, limits.MAX_GROUP_ROWS)
        rows = self._graph.children(parent.phrase.key, rule=rule, limit=limit)
        return RuleGroup(group_id, rule, rows, child_count - len(rows))

    def _expand_phrase(self, parent: CountedPhrase) -> None:
        """Add the panel of `parent`, and recursively those of its expanded children."""
        panels = self.child_panels
        row_count = sum(len(group.rows) for panel in panels.values() for group in panel.groups)
        if row_count >= limits.MAX_DIAGRAM_PHRASES:
            self.is_truncated = True
        elif child_counts := self._graph.child_counts(parent.phrase.key):
            groups = [
                self._build_child_group(parent, rule, count) for rule, count in child_counts.items()
            ]
            panels[parent.phrase.id] = panel = GroupPanel(parent, groups)
            for group in groups:
                for row_index, child in enumerate(group.rows):
                    if child.phrase.id in self._expanded_ids and child.phrase.id not in panels:
                        self._expand_phrase(child)
                    if child_panel := panels.get(child.phrase.id):
                        child_panel.source_rows.append(RowLocation(panel, group, row_index))

    def iterate_edges(self) -> Iterator[JsonObject]:
        """Yield a `schemas.Step` for each reduction in the diagram."""
        yield from serialize_edges(self.neighbourhood)
        for panel in self.panels:
            owner_key, row_key = ("child", "parent") if panel.is_above else ("parent", "child")
            for row in (row for group in panel.groups for row in group.rows):
                yield {owner_key: panel.owner.phrase.id, row_key: row.phrase.id, "rule": row.rule}

    def serialize_row(self, row: CountedPhrase, is_child: bool) -> JsonObject:
        """Return a `schemas.DrawnPhrase`. Only a row in a panel of children can be expanded."""
        return {
            **serialize_result(row.phrase),
            "count": row.count,
            "has_children": is_child and bool(self._graph.child_counts(row.phrase.key)),
            "is_open": row.phrase.id in self.child_panels,
        }
