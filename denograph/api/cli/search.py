"""The commands that index a graph and search it."""

from pathlib import Path
from typing import Any

import click

import denograph
from denograph import retrieval
from denograph.api.cli.options import POSITIVE, assets_option, graph_argument, json_option
from denograph.api.cli.terminal import print_line, print_skipped, print_table
from denograph.api.serialization import print_json
from denograph.retrieval.photos import NO_PHOTO


@click.command("index")
@graph_argument
@click.option("--photos", type=Path, metavar="DIR", help="The photo directory.")
@click.option("--text-model", help="A sentence encoder. Default: all-MiniLM-L6-v2.")
@click.option("--photo-model", help="An image-text encoder. Default: siglip-base-patch16-224.")
@assets_option
@json_option
def index_graph(address: str, assets: Path | None, as_json: bool, **options: Any) -> None:
    """An omitted option keeps its value from the previous run."""
    summaries = retrieval.index(denograph.open(address, assets=assets), **options)
    if as_json:
        return print_json(summaries)
    for summary in summaries:
        method = "exact" if summary.is_exact else "approximate"
        print_line(
            f"{summary.count:,} {summary.kind}, {summary.embedded:,} newly embedded: "
            f"{method}, by {summary.model}"
        )
        # Unreadable photos come first, as missing ones are often the majority.
        causes = dict(sorted(summary.skipped.items(), key=lambda row: row[1] == NO_PHOTO))
        print_skipped(causes, "image")


@click.command("search")
@graph_argument
@click.argument("text", required=False)
@click.option("--photo", type=Path, help="Search by this photo, instead of a text.")
@click.option("--find", help="captions or photos. Default: captions for a text, else photos.")
@click.option("--within", metavar="PHRASE", help="Search only this phrase's denotation.")
@click.option("-k", "--limit", "k", default=10, type=POSITIVE, help="The number of results.")
@assets_option
@json_option
def search_index(address: str, assets: Path | None, as_json: bool, **query: Any) -> None:
    hits = retrieval.Searcher(denograph.open(address, assets=assets)).search(**query)
    if as_json:
        return print_json(hits)
    if not hits:
        return print_line("None of that phrase's images has a photo in the index.")
    if hits[0].is_guess:
        print_line("No caption supports that phrase. These are guesses that look like it.", "bold")
    rows = [(hit.photo or hit.image, hit.score, hit.caption) for hit in hits]
    print_table(["guess" if hits[0].is_guess else "image", "cosine", "caption"], rows)
