"""Runs commands in tests."""

import json
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from denograph.api.cli import app


def run_command(*arguments):
    """Run a command in this process, and return its standard output."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_json_command(*arguments):
    """Run a command with `--json`, and decode its output, which must not contain NaN."""
    return json.loads(run_command(*arguments, "--json"), parse_constant=pytest.fail)


def run_python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)


def walk_commands(command=app, path="denograph"):
    """Yield every command and group, with the words that invoke it."""
    yield path, command
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from walk_commands(command.get_command(context, name), f"{path} {name}")
