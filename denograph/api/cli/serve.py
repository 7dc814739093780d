"""The command that serves a graph."""

from pathlib import Path
from typing import Any

import click

from denograph.api.cli.options import assets_option, graph_argument
from denograph.api.service.server import run_server


@click.command("serve")
@graph_argument
@click.option("--port", type=click.IntRange(0, 65535), help="Default: 8000. 0 picks a free port.")
@click.option("--host", help="Default: 127.0.0.1. A non-loopback host requires DENOGRAPH_TOKEN.")
@click.option("--photos", type=Path, metavar="DIR", help="The photo directory.")
@click.option("--captioner", type=Path, metavar="DIR", help="A trained captioner's directory.")
@click.option("--recognizer", type=Path, metavar="DIR", help="A trained recognizer's directory.")
@click.option("--space", type=Path, help="An imSitu space file, for the untrained recognizer.")
@assets_option
def serve_graph(address: str, **options: Any) -> None:
    run_server(address, **options)
