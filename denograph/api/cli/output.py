"""Prints graphs and the results of their queries."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING

from denograph.api.cli.terminal import (
    format_image_count,
    format_score,
    get_console,
    make_text,
    print_line,
    print_table,
)
from denograph.corpus.records import SourceFile
from denograph.graph.graph import Graph
from denograph.graph.query.results import (
    Association,
    CountedPhrase,
    Edge,
    Estimate,
    Evidence,
    Interpretation,
    RelatedPhrase,
)
from denograph.reducers.phrase import Phrase
from denograph.reducers.reduction import Reduction
from denograph.utils.messages import format_list

if TYPE_CHECKING:
    from rich.text import Text


def print_interpretation(interpretation: Interpretation, nearest: list[CountedPhrase]) -> None:
    """Print a query's phrase, its alternatives, and the `nearest` phrases that have images."""
    count = interpretation.count
    size = format_image_count(count) if count else "describes no image"
    print_line(f"{interpretation.text} ({interpretation.phrase.kind}): {size}", "bold")
    for alternative in interpretation.alternatives:
        phrase, size = alternative.phrase, format_image_count(alternative.count)
        print_line(f"  also {phrase.kind}, {size}: {phrase.key}", "dim")
    if nearest:
        print_line()
        print_table(
            ["nearest phrases that do", "images"], [(row.text, row.count) for row in nearest]
        )


def print_edges(title: str, edges: list[Edge]) -> None:
    if edges:
        print_line()
        print_table(
            [title, "images", "rule"], [(edge.text, edge.count, edge.rule) for edge in edges]
        )


def highlight_evidence(evidence: Evidence) -> Text:
    """Return the caption with its supporting spans highlighted."""
    caption = make_text(evidence.caption)
    for start, end in evidence.spans:
        caption.stylize("bold green", start, end)
    return caption


def print_evidence(evidence: list[Evidence]) -> None:
    if evidence:
        print_line()
        rows = [(row.image, highlight_evidence(row), " ".join(row.words)) for row in evidence]
        print_table(["image", "caption", "words"], rows)


def print_related(related: list[RelatedPhrase], measure: str) -> None:
    print_line()
    if related:
        rows = [(row.text, row.score, row.shared, row.count) for row in related]
        print_table(["related phrase", measure, "shared", "images"], rows)
    else:
        print_line("No other phrase is frequent enough. Try a lower --min-images.")


def print_association(association: Association[Interpretation]) -> None:
    text_a, text_b = association.a.text, association.b.text
    print_line(f"both: {association.shared:,} of {format_image_count(association.images)}")
    print_line(f"nPMI: {format_score(association.npmi)}", "bold")
    print_line(f"P({text_a} | {text_b}): {format_score(association.a_given_b)}")
    print_line(f"P({text_b} | {text_a}): {format_score(association.b_given_a)}")


def print_estimate(estimate: Estimate) -> None:
    method = "exact" if estimate.is_exact else "backed off"
    print_line(f"probability: {format_score(estimate.probability)}, {method}", "bold")
    print_line(f"{estimate.shared:,} of {format_image_count(estimate.images)}")
    sides = {"a": estimate.a, "given": estimate.given}
    if rows := [(side, part.text, part.count) for side, parts in sides.items() for part in parts]:
        print_line()
        print_table(["side", "phrase", "images"], rows)
    if estimate.left_out:
        print_line(f"left out: {', '.join(estimate.left_out)}", "dim")


def print_reduction_tree(root: Phrase, reductions: list[Reduction], has_more: bool) -> None:
    from rich.tree import Tree  # slow to import, and `--json` does not need it

    nodes = {root: Tree(make_text(root.text, "bold"))}
    for reduction in reductions:
        label = make_text(reduction.text).append(f"  [{reduction.rule}]", "dim")
        nodes[reduction.phrase] = nodes[reduction.source].add(label)
    get_console().print(nodes[root])
    if has_more:
        print_line(f"These are the first {len(reductions)}. --limit shows more.", "dim")


def _describe_sources(sources: Sequence[SourceFile]) -> list[str]:
    """Return a line for each distinct choice of columns and splits, with its files."""
    names_by_description: dict[str, dict[str, None]] = {}
    for source in sources:
        # A slice keeps its parent's sources, and may lack some of their splits.
        splits = () if source.part == "a slice" else source.splits
        fields = {
            "image column": source.image_columns,
            "caption column": source.caption_columns,
            "split": splits,
        }
        parts = [
            f"{field}{'s' * (len(values) > 1)} {', '.join(values)}"
            for field, values in fields.items()
            if values
        ]
        if parts:
            names_by_description.setdefault("; ".join(parts), {})[source.name] = None
    return [f"read {format_list(names, 3)}: {text}" for text, names in names_by_description.items()]


def print_graph_summary(graph: Graph) -> None:
    """Print the graph's sizes, and the columns and splits that it was built from."""
    manifest = graph.manifest
    print_line(
        f"{graph.address}: {format_image_count(manifest.images)}, {manifest.captions:,} captions, "
        f"{manifest.phrases:,} phrases, {manifest.edges:,} edges",
        "bold",
    )
    for line in _describe_sources(manifest.sources):
        print_line(line)


def print_graph_details(graph: Graph) -> None:
    """Print the graph's settings, reader, sources and build notes."""
    manifest, settings = graph.manifest, graph.manifest.settings
    kind_counts = ", ".join(f"{count:,} {kind}" for kind, count in manifest.kinds.items())
    print_line(f"phrases: {kind_counts}")
    threshold = (
        f", and from {format_image_count(settings.min_images)}" if settings.min_images else ""
    )
    print_line(f"stored up to {settings.max_units} units{threshold}")
    print_line(f"content id: {manifest.content_id}, built by denograph {manifest.version}")
    is_current = graph.phrase_index.is_reader_current
    status = "as installed" if is_current else "not the installed one; run `denograph upgrade`"
    print_line(f"reader: {settings.parser or 'caption parser'}, {status}")
    if settings.lexicon:
        print_line(f"own words: {len(settings.lexicon):,}")
    for source in manifest.sources:
        details = source.name, source.part, source.sha256 and f"sha256 {source.sha256}"
        print_line(f"source: {', '.join(filter(None, details))}")
    for note in manifest.notes:
        print_line(note)


def finish_graph_job(graph: Graph, start_time: float) -> None:
    """Print the summary of a graph that a command wrote, close it, and print the elapsed time."""
    with graph:
        print_graph_summary(graph)
    print_line(f"Done in {time.monotonic() - start_time:.1f} s.")
