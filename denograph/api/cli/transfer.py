"""The commands that copy a graph to and from Neo4j, and that export it."""

import time
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    NON_NEGATIVE,
    graph_argument,
    json_option,
    kind_option,
    min_images_option,
    name_option,
    overwrite_option,
)
from denograph.api.cli.output import finish_graph_job, print_interpretation
from denograph.api.cli.terminal import print_line, print_table
from denograph.api.serialization import print_json


def _expand_address(_context: Any, _parameter: Any, text: str | None) -> str:
    """Turn a bare graph name into an address on the default server."""
    is_name = not text or not (":" in text or text == "localhost")
    return f"neo4j://#{text or ''}" if is_name else str(text)


_address_argument = click.argument(
    "address", metavar="[ADDRESS|NAME]", required=False, callback=_expand_address
)


@click.command("push")
@click.argument("graph")
@_address_argument
@name_option
@min_images_option
def push_graph(graph: str, address: str, **options: Any) -> None:
    """By default the graph is named after its directory."""
    start_time = time.monotonic()
    finish_graph_job(denograph.push(graph, address, **options), start_time)


@click.command("pull")
@_address_argument
@click.option("-o", "--output", required=True, metavar="GRAPH", help="The graph directory.")
@name_option
@min_images_option
def pull_graph(address: str, output: str, **options: Any) -> None:
    start_time = time.monotonic()
    finish_graph_job(denograph.pull(address, output, **options), start_time)


@click.command("list")
@click.argument("address", required=False)
@json_option
def list_graphs(address: str | None, as_json: bool) -> None:
    graphs = denograph.list_graphs(address)
    if as_json:
        return print_json(graphs)
    if not graphs:
        return print_line("No graphs. Make one with `denograph neo4j push`.")
    # The last field is the internal version id.
    headers = [field.name for field in fields(graphs[0])][:-1]
    print_table(headers, [astuple(graph)[:-1] for graph in graphs])


@click.command("drop")
@_address_argument
@name_option
def drop_graph(address: str, name: str | None) -> None:
    denograph.drop(address, name=name)
    print("Dropped.")


@click.command("export")
@graph_argument
@click.argument("phrase", required=False)
@click.option("-o", "--output", required=True, type=Path, help="A file, or a directory of tables.")
@click.option(
    "--format", help="graphml, dot, svg, parquet, neo4j or illinois. Default: the suffix."
)
@kind_option
@click.option("--up", default=2, type=NON_NEGATIVE, help="Levels of parents.")
@click.option("--down", default=1, type=NON_NEGATIVE, help="Levels of children.")
@click.option("--limit", default=10, type=NON_NEGATIVE, help="The maximum children per phrase.")
@min_images_option
@overwrite_option
def export_graph(
    address: str,
    phrase: str | None,
    output: Path,
    kind: str | None,
    format: str | None,
    min_images: int | None,
    overwrite: bool,
    **extent: int,
) -> None:
    """With PHRASE, only its neighbourhood is exported."""
    sources = map(click.get_current_context().get_parameter_source, ("kind", *extent))
    if phrase is None and click.core.ParameterSource.COMMANDLINE in sources:
        raise click.UsageError("--kind, --up, --down and --limit need a PHRASE")
    with denograph.open(address) as graph:
        neighbourhood = None
        if phrase is not None:
            neighbourhood = graph.neighbourhood(graph.phrase(phrase, kind), **extent)
            print_interpretation(graph.interpret(neighbourhood.phrases[0].phrase), [])
        summary = graph.export(
            output, neighbourhood, format=format, min_images=min_images, overwrite=overwrite
        )
    print_line(f"{output}: {summary.phrases:,} phrases, {summary.edges:,} edges")
