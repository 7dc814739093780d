"""The commands that build, update and verify a graph."""

import os
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import (
    POSITIVE,
    graph_argument,
    json_option,
    min_images_option,
    name_option,
    parser_option,
)
from denograph.api.cli.output import finish_graph_job
from denograph.api.cli.terminal import print_line
from denograph.api.serialization import print_json
from denograph.graph.manifest import DEFAULT_MAX_UNITS
from denograph.graph.validation import validate_graph

_lexicon_option = click.option("--lexicon", type=Path, help="A user lexicon file.")
_workers_option = click.option(
    "--workers", type=POSITIVE, help="The number of processes. Default: one per core."
)
_ray_option = click.option(
    "--ray",
    is_flag=False,
    flag_value="",
    callback=lambda _context, _parameter, address: address is not None and (address or True),
    metavar="[ADDRESS]",
    help="Run on this Ray cluster, or on a new local one.",
)


def _add_source_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorator in (
        click.option(
            "--multiline/--no-multiline",
            default=None,
            help="Read quoted line breaks as part of a cell, or each line as a row.",
        ),
        click.option("--caption-column", help="The column of captions."),
        click.option("--image-column", help="The column of image ids."),
        click.option("--split", help="Read only this split, such as train."),
        click.argument("sources", metavar="SOURCE...", nargs=-1, required=True),
    ):
        command = decorator(command)
    return command


@click.command("build")
@click.option(
    "-o", "--output", required=True, metavar="GRAPH", help="A directory or Neo4j address."
)
@name_option
@min_images_option
@_workers_option
@_ray_option
@_add_source_options
@click.option("--prefix", is_flag=True, help="Prefix each image id with its source's name.")
@parser_option
@_lexicon_option
@click.option("--max-units", default=DEFAULT_MAX_UNITS, help="The maximum size of a stored phrase.")
def build_graph(sources: tuple[str, ...], output: str, **options: Any) -> None:
    """A SOURCE may be a pipe, or - for standard input."""
    start_time = time.monotonic()
    finish_graph_job(denograph.build(sources, output, **options), start_time)


@click.command("add")
@graph_argument
@_workers_option
@_ray_option
@_add_source_options
@click.option(
    "--replace", is_flag=True, help="Replace the captions and attributes of these files' images."
)
def add_captions(address: str, sources: tuple[str, ...], **options: Any) -> None:
    """Only the new captions are parsed."""
    start_time = time.monotonic()
    finish_graph_job(graph := denograph.add(sources, address, **options), start_time)
    if any(graph.assets.glob("*.json")):
        print(f"To update its indexes, run: denograph index {graph.address}")


@click.command("load")
@click.argument("name")
@_workers_option
def load_dataset(name: str, workers: int | None) -> None:
    """The graph is kept in the cache directory, and NAME then works as a GRAPH."""
    start_time = time.monotonic()
    finish_graph_job(denograph.load(name, workers=workers), start_time)
    print(f'Try: denograph related {name} "play football"')


@click.command("upgrade")
@graph_argument
@_workers_option
@parser_option
@_lexicon_option
@click.option("--no-lexicon", is_flag=True, help="Remove the graph's user lexicon.")
@_ray_option
def upgrade_graph(address: str, no_lexicon: bool, **options: Any) -> None:
    """The stored captions are read again. Attributes and indexes are kept."""
    if no_lexicon:
        if options["lexicon"]:
            raise click.UsageError("--lexicon and --no-lexicon cannot be used together")
        options["lexicon"] = ()
    start_time = time.monotonic()
    finish_graph_job(denograph.upgrade(address, **options), start_time)


@click.command("check")
@graph_argument
@json_option
def check_graph(address: str, as_json: bool) -> None:
    validate_graph(graph := denograph.open(address))
    phrase_count, edge_count = graph.manifest.phrases, graph.manifest.edges
    if as_json:
        return print_json({"ok": True, "phrases": phrase_count, "edges": edge_count})
    print(f"OK: checksums, {edge_count:,} edges and {phrase_count:,} phrases are valid.")


def _get_program_command() -> str:
    """Return how to run denograph, which after `make demo` is not on the PATH."""
    program = "denograph" if shutil.which("denograph") else os.path.relpath(sys.argv[0])
    return f"{sys.executable} -m denograph" if program.endswith(".py") else shlex.quote(program)


@click.command("demo")
@click.option("-o", "--output", default="demo.graph", help="The graph directory.")
def run_demo(output: str) -> None:
    print_line("The sample is model-written: its captions describe imagined photos.")
    start_time = time.monotonic()
    finish_graph_job(denograph.build(denograph.SAMPLE, output), start_time)
    root_command = click.get_current_context().find_root().command
    for arguments in (
        ["reduce", "A poodle runs on an empty beach."],
        ["show", output, "dogs running"],
        ["related", output, "play football"],
    ):
        print_line()
        print_line(f"$ denograph {shlex.join(arguments)}", "bold cyan")
        root_command(arguments, standalone_mode=False)
    print_line()
    print_line("To explore this graph in a browser, at http://127.0.0.1:8000/, run:")
    print_line(f"{_get_program_command()} serve {shlex.quote(output)}", "bold cyan")
