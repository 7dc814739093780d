import click
import pytest
from click.testing import CliRunner

from denograph import InputError
from denograph.api.cli import app
from denograph.api.cli.parameter_names import translate_parameters
from tests.api.cli.helpers import run_command, run_python, walk_commands


def list_imported_modules(*arguments):
    script = (
        "import sys; from denograph.api.cli import app; "
        "app(sys.argv[1:], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    process = run_python("-c", script, *arguments)
    assert process.returncode == 0, process.stderr
    return set(process.stderr.split())


def test_every_command_loads_under_its_own_name_and_has_help():
    for path, command in walk_commands():
        assert command.name == path.split()[-1]
        assert command.help.split()[0] in run_command(*path.split()[1:], "--help")


def test_help_imports_no_command_module():
    modules = {
        name for name in list_imported_modules("--help") if name.startswith("denograph.api.")
    }
    assert {name.split(".")[-1] for name in modules} == {"cli", "registry", "parameter_names"}


@pytest.mark.parametrize("command", ["show", "related"])
def test_a_stored_phrase_imports_no_parser_or_other_command(tiny_graph, command):
    modules = list_imported_modules(command, tiny_graph.address, "dog run")
    assert "denograph.api.cli.graph" in modules
    assert modules.isdisjoint({"spacy", "scipy", "rapidfuzz", "denograph.api.cli.build"})


def test_json_output_does_not_import_rich(tiny_graph):
    assert "rich" not in list_imported_modules("show", tiny_graph.address, "dog run", "--json")


def test_a_mistyped_command_gets_a_suggestion():
    result = CliRunner().invoke(app, ["relatd"])
    assert result.exit_code == 2 and "related" in result.output


def test_an_error_is_one_line(tmp_path):
    missing = tmp_path / "none.csv"
    process = run_python("-m", "denograph", "build", missing, "-o", tmp_path / "g")
    assert (process.returncode, process.stderr) == (1, f"error: {missing}: no such file\n")
    assert not (tmp_path / "g").exists()


def test_an_error_names_the_parameter_in_python_and_the_option_in_a_command(tiny_graph, tmp_path):
    (path := tmp_path / "captions.graphml").write_text("The user's own data.")
    with pytest.raises(InputError, match="`overwrite=True`"):
        tiny_graph.export(path)
    with pytest.raises(InputError, match="--overwrite") as raised:
        run_command("export", tiny_graph.address, "-o", path)
    assert "overwrite=" not in str(raised.value)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("`k` is negative", "--limit is negative"),
        ("pass `k=3`", "pass --limit 3"),
        ('pass `image_column="image.bytes"`', "pass --image-column image.bytes"),
        ("build with `prefix=True`", "build with --prefix"),
        ("run `denograph upgrade`, not `dog` or `split=test`", None),
    ],
)
def test_only_parameters_are_translated(message, expected):
    command = click.Command("related", params=[click.Option(["-k", "--limit", "k"])])
    assert translate_parameters(message, command) == (expected or message)
