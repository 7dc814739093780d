"""The command line. `registry` lists the commands, and imports each one's module on first use."""

import logging
import signal
import sys
from io import StringIO, TextIOWrapper

import click

from denograph.api.cli.registry import app
from denograph.errors import DenographError, redact_passwords
from denograph.reducers.reader import Reader

__all__ = ["app", "main"]


def main() -> None:
    """Run the command in `sys.argv`, and report an error as one line with exit status 1."""
    Reader.blocks_torch_import = True
    logging.basicConfig(format="%(message)s")
    logging.getLogger("denograph").setLevel(logging.INFO)
    # The driver logs every failed attempt, but our error already reports the outcome.
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    # Unwinding the stack on SIGTERM lets a build remove its temporary files.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    try:
        sys.exit(app(prog_name="denograph", standalone_mode=False))
    except click.Abort:
        sys.exit("Aborted.")
    except click.ClickException as error:
        error.show(buffer := StringIO())
        sys.stderr.write(redact_passwords(buffer.getvalue()))
        sys.exit(error.exit_code)
    except DenographError as error:
        line = "".join(character if character.isprintable() else " " for character in str(error))
        sys.exit(f"error: {line}")
