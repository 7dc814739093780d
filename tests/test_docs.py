"""Python examples run as doctests. These tests cover the rest of the docs."""

import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import click
import pytest

import denograph
from denograph.api.cli import app
from tests.api.cli.helpers import walk_commands
from tests.neo4j_server import find_free_port

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def extract_shell_code(page):
    return "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))


@pytest.mark.parametrize("audience", ["service", "analyst"])
def test_a_tutorial_runs_as_written(audience, tmp_path):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = {**os.environ, "PATH": path, "DENOGRAPH_PORT": str(find_free_port())}
    command = ["bash", "-ec", extract_shell_code(ROOT / f"docs/tutorials/{audience}.md")]
    with subprocess.Popen(command, cwd=tmp_path, env=variables, start_new_session=True) as shell:
        try:
            assert shell.wait(300) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)


def test_each_example_of_the_command_is_well_formed():
    lines = "".join(map(extract_shell_code, PAGES)).replace("\\\n", "").splitlines()
    examples = [re.split(" [|>&]", line)[0] for line in lines if line.startswith("denograph ")]
    assert len(examples) > 40
    for example in examples:
        command, words = app, shlex.split(example, comments=True)[1:]
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        command.make_context(example, words)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
        assert anchor in slugs


def test_the_docs_name_every_command_option_and_method():
    docs = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    commands = dict(walk_commands())
    parameters = [parameter for command in commands.values() for parameter in command.params]
    options = {max(x.opts, key=len) for x in parameters if isinstance(x, click.Option)}
    methods = [f"graph.{name}" for name in vars(denograph.Graph) if not name.startswith("_")]
    assert [name for name in [*commands, *options, *methods] if name not in docs] == []
