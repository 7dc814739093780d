"""Arguments and options that several commands share."""

import pkgutil
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from denograph.graph.factory import append_graph_name, open_graph
from denograph.graph.graph import Graph

NON_NEGATIVE = click.IntRange(min=0)
POSITIVE = click.IntRange(min=1)
POSITIVE_FLOAT = click.FloatRange(0, min_open=True)
assets_option = click.option("--assets", type=Path, help="The directory of the graph's indexes.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
kind_option = click.option("--kind", help="The phrase kind: S, VP, V, NP, PP or MOD.")
min_images_option = click.option(
    "--min-images", type=POSITIVE, help="Omit phrases with fewer images."
)
name_option = click.option("--name", help="The graph's name in Neo4j.")
overwrite_option = click.option(
    "--overwrite", is_flag=True, help="Replace existing output files, whatever their content."
)
parser_option = click.option("--parser", help="An English spaCy pipeline to use as the parser.")
photos_option = click.option(
    "--photos", type=Path, metavar="DIR", help="The photo directory. Default: the index's."
)
seed_option = click.option("--seed", default=0, help="The random seed.")
slice_option = click.option(
    "--slice", "selection", metavar="SELECTION", help="Restrict the graph to these images."
)
text_encoder_option = click.option(
    "--encoder", help="A sentence encoder or NLI model: hub name or directory."
)
image_encoder_option = click.option(
    "--encoder", help="An image encoder: hub name or directory. Default: the index's, or SigLIP."
)
model_output_option = click.option(
    "-o", "--output", required=True, type=Path, help="The output directory of the training run."
)
ITEM_KINDS_HELP = "S, subject, VP, V or object. Repeatable."


def _resolve_function(_context: Any, _parameter: Any, name: str | None) -> Any:
    try:
        function = name and pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise click.BadParameter(str(error)) from error
    if name and not callable(function):
        raise click.BadParameter(f"{name} is not a function. Write it as module:function")
    return function


amr_parser_option = click.option(
    "--amr-parser",
    callback=_resolve_function,
    metavar="MODULE:FUNCTION",
    help="For Smatch: maps sentences to PENMAN strings. Default: denograph's readings.",
)


def graph_argument(command: Callable[..., None]) -> Callable[..., None]:
    """Add the GRAPH argument and `--name`, which the command receives as one `address`."""

    @wraps(command)
    def call_with_address(graph: str, name: str | None, **options: Any) -> None:
        command(address=append_graph_name(graph, name), **options)

    return click.argument("graph")(name_option(call_with_address))


def open_slice(address: str, selection: str | None) -> Graph:
    """Open the graph at `address`, restricted to the images of `selection` if that is given."""
    graph = open_graph(address)
    return graph if selection is None else graph.slice(selection)
