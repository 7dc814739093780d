"""The commands that select images and compare sets of images."""

from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    NON_NEGATIVE,
    POSITIVE,
    graph_argument,
    json_option,
    kind_option,
    open_slice,
    overwrite_option,
    slice_option,
)
from denograph.api.cli.output import highlight_evidence
from denograph.api.cli.terminal import (
    format_image_count,
    make_annotated_text,
    print_line,
    print_table,
)
from denograph.api.serialization import print_json
from denograph.graph.audit.results import Comparison
from denograph.graph.audit.selection import NEGATION_NOTE
from denograph.graph.factory import is_graph_reference, reject_ambiguous_name
from denograph.utils.files import validate_output_file

_SELECTION_HELP = f"""A selection combines phrases and attributes with and, or, not and parentheses:
'dog and not (beach or split=test)'. {NEGATION_NOTE}"""


@click.command("select", epilog=_SELECTION_HELP)
@graph_argument
@click.argument("words", metavar="SELECTION", nargs=-1, required=True)
@click.option(
    "-o", "--output", type=Path, help="Save all images as a .csv, .tsv, .jsonl or .parquet file."
)
@click.option(
    "--limit", default=10, type=NON_NEGATIVE, help="The maximum number of images to show."
)
@overwrite_option
@json_option
def select_images(
    address: str, words: list[str], output: Path | None, limit: int, overwrite: bool, as_json: bool
) -> None:
    if output:
        validate_output_file(output.expanduser(), overwrite)
    selection = denograph.open(address).select(" ".join(words))
    if output:
        selection.save(output, overwrite=overwrite)
    images = selection.images(limit=limit)
    if as_json:
        return print_json({"terms": selection.terms, "total": len(selection), "images": images})
    print_line(f"{selection.name}: {format_image_count(len(selection))}", "bold")
    for term in selection.terms:
        print_line(f"  {term.text}: {format_image_count(term.count)}", "dim")
    if "not" in selection.name.lower().replace("(", " ").split():
        print_line(NEGATION_NOTE, "dim")
    if images:
        print_line()
        print_table(["image", "first caption"], [(image.id, image.captions[0]) for image in images])
    if output:
        print_line(f"Saved all, with their captions, in {output}.")


def _print_comparison(comparison: Comparison) -> None:
    a, b = comparison.a, comparison.b
    print_line(f"a: {a.name}, {format_image_count(a.images)}", "bold")
    print_line(f"b: {b.name}, {format_image_count(b.images)}", "bold")
    if comparison.shared:
        print_line(f"Left out, as they are in both: {format_image_count(comparison.shared)}.")
    if caption_limit := comparison.captions_per_image:
        print_line(f"Captions counted for each image, to even the sides: {caption_limit}.")
    for side, group in ("a", a), ("b", b):
        rows = [
            (
                make_annotated_text(row.text, ", ".join(x.text for x in row.restatements[:2])),
                make_annotated_text(f"{row.count_a / a.images:.1%}", f"{row.count_a:,}"),
                make_annotated_text(f"{row.count_b / b.images:.1%}", f"{row.count_b:,}"),
                f"{row.log_odds:+.2f}",
                highlight_evidence(row.examples[0]) if row.examples else "",
            )
            for row in comparison.rows
            if row.side == side
        ]
        if rows:
            print_line()
            print_table([f"more in {group.name:.40}", "a", "b", "log odds", "example"], rows)
    print_line()
    print_line(
        f"{comparison.significant:,} of {comparison.tested:,} phrases differ, "
        f"at a false discovery rate of {100 * comparison.fdr:g}%. "
        "Those that define a side are not shown."
    )


@click.command("compare", epilog=_SELECTION_HELP)
@graph_argument
@click.argument("a")
@click.argument("b", required=False)
@click.option("-k", "--limit", "k", default=15, type=NON_NEGATIVE, help="The rows per side.")
@kind_option
@click.option("--min-images", type=POSITIVE, help="The minimum image count over both sides.")
@click.option("--fdr", default=0.05, help="The false discovery rate.")
@click.option("--plot", type=Path, metavar="FILE", help="Save a .svg, .png or .pdf plot.")
@overwrite_option
@slice_option
@json_option
def compare_images(
    address: str,
    a: str,
    b: str | None,
    plot: Path | None,
    overwrite: bool,
    selection: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """The selection A is compared with B, or without B with its complement.

    If only A is given and it is a graph, GRAPH is compared with that graph. If a graph directory
    is named like a phrase, write ./dog for the graph and '(dog)' for the phrase.
    """
    if plot:
        from denograph.graph.audit.plot import validate_plot_target  # imports Matplotlib

        validate_plot_target(plot.expanduser(), overwrite)
    graph = open_slice(address, selection)
    if b is None and is_graph_reference(a):
        reject_ambiguous_name(graph, a)
        comparison = denograph.compare(graph, open_slice(a, selection), **options)
    else:
        comparison = graph.compare(a, b, **options)
    (print_json if as_json else _print_comparison)(comparison)
    if plot:
        comparison.plot(plot, overwrite=overwrite)
