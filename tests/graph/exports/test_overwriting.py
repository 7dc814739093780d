"""Without `overwrite`, no output replaces a file that denograph did not provably write."""

import os
from xml.dom import minidom

import pytest
from click.testing import CliRunner
from PIL import Image

import denograph
from denograph import InputError
from denograph.api.cli import app
from denograph.graph.exports import dispatch
from tests.api.cli.helpers import run_command, run_json_command

CAPTIONS = b"image,caption\n1.jpg,A dog runs.\n"


def run_failing_command(*arguments):
    """Run a command that must fail, and return its message."""
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code != 0
    return result.stderr + str(result.exception)


@pytest.fixture
def user_file(tmp_path):
    (path := tmp_path / "captions.csv").write_bytes(CAPTIONS)
    return path


@pytest.mark.parametrize("file_format", ["graphml", "dot", "svg"])
def test_export_replaces_a_caption_file_only_with_overwrite(tiny_graph, user_file, file_format):
    command = "export", tiny_graph.address, "dog", "-o", user_file, "--format", file_format
    assert "--overwrite" in run_failing_command(*command)
    assert user_file.read_bytes() == CAPTIONS
    run_command(*command, "--overwrite")
    assert "animal" in user_file.read_text()


@pytest.mark.parametrize("file_format", ["graphml", "dot", "svg"])
def test_export_replaces_an_earlier_export_unless_it_was_modified(
    tiny_graph, tmp_path, file_format
):
    tiny_graph.export(path := tmp_path / f"graph.{file_format}", "wave")
    tiny_graph.export(path, "dog")
    original = path.read_bytes()
    assert b"animal" in original
    for modified in original.replace(b"animal", b"mammal"), original + b"\n", original[:-50]:
        path.write_bytes(modified)
        with pytest.raises(InputError, match="not an unmodified output"):
            tiny_graph.export(path, "dog")
        assert path.read_bytes() == modified


@pytest.mark.parametrize("file_format", ["parquet", "neo4j", "illinois"])
def test_export_keeps_a_user_file_in_an_earlier_export_directory(tiny_graph, tmp_path, file_format):
    tiny_graph.export(tmp_path, "wave", format=file_format)
    (notes := tmp_path / "notes.txt").write_text("user data")
    first_file, *_, last_file = tiny_graph.export(tmp_path, format=file_format).files
    last_file.write_bytes(CAPTIONS)
    first_file.unlink()
    with pytest.raises(InputError, match=f"{last_file.name} exists already"):
        tiny_graph.export(tmp_path, format=file_format)
    assert last_file.read_bytes() == CAPTIONS and not first_file.exists()
    tiny_graph.export(tmp_path, format=file_format, overwrite=True)
    assert (
        last_file.read_bytes() != CAPTIONS
        and first_file.exists()
        and notes.read_text() == "user data"
    )


def test_export_rejects_a_user_file_before_reading_the_graph(tiny_graph, user_file, monkeypatch):
    monkeypatch.setattr(dispatch, "open_export_scope", pytest.fail)
    with pytest.raises(InputError, match="exists already"):
        tiny_graph.export(user_file, format="graphml")


def test_an_empty_file_is_replaced(tiny_graph, tmp_path):
    (path := tmp_path / "graph.dot").touch()
    tiny_graph.export(path)
    assert path.read_text().startswith("digraph")


def test_a_pipe_is_not_replaced_even_with_overwrite(tiny_graph, tmp_path):
    os.mkfifo(path := tmp_path / "pipe.csv")
    with pytest.raises(InputError, match="directory or a device"):
        tiny_graph.select("dog").save(path, overwrite=True)
    assert path.is_fifo()


def test_a_symbolic_link_is_followed(tiny_graph, user_file, tmp_path):
    (link := tmp_path / "link.csv").symlink_to(user_file)
    command = "select", tiny_graph.address, "sleep", "-o", link
    assert "--overwrite" in run_failing_command(*command)
    run_command(*command, "--overwrite")
    assert link.is_symlink() and b"A dog sleeps." in user_file.read_bytes()


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf"])
def test_a_plot_replaces_only_a_plot(tiny_graph, tmp_path, suffix):
    (path := tmp_path / f"figure.{suffix}").write_bytes(CAPTIONS)
    assert "--overwrite" in run_failing_command("compare", "missing.graph", "dog", "--plot", path)
    command = "compare", tiny_graph.address, "dog", "--plot", path
    with pytest.raises(InputError, match="exists already"):
        tiny_graph.compare("dog").plot(path)
    assert path.read_bytes() == CAPTIONS
    run_command(*command, "--overwrite")
    run_command(*command)
    if suffix == "svg":
        assert minidom.parse(str(path)).documentElement.tagName == "svg"
    elif suffix == "png":
        with Image.open(path) as image:
            image.verify()
    else:
        data = path.read_bytes()
        *_, keyword, offset, ending = data.split()
        assert (keyword, ending) == (b"startxref", b"%%EOF")
        assert data[int(offset) :].startswith(b"xref")


def test_compare_rejects_a_directory_named_like_a_phrase(tiny_graph, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "dog", "other":
        denograph.build([("x", "A cat sleeps."), ("y", "A cat runs.")], name)
    message = run_failing_command("compare", tiny_graph.address, "dog")
    assert "./dog for the graph" in message and "'(dog)' for the selection" in message
    for argument, expected in ("./dog", [4, 2]), ("other", [4, 2]), ("(dog)", [3, 1]):
        comparison = run_json_command("compare", tiny_graph.address, argument)
        assert [comparison[side]["images"] for side in "ab"] == expected
