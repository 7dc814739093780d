import os
import shutil
import subprocess
import sys
from pathlib import Path

import denograph
from denograph.reducers.reader import READER_VERSION
from tests.reducers import snapshot


def test_readings_change_only_with_the_reader_version():
    expected = snapshot.load_snapshot()
    assert expected["reader_version"] == READER_VERSION, "run `python -m tests.reducers.snapshot`"
    assert snapshot.list_changes(expected) == [], (
        "increment READER_VERSION, and rewrite the snapshot"
    )


def test_snapshot_detects_changed_rule(monkeypatch):
    expected = snapshot.load_snapshot()
    expected["readings"] = dict(list(expected["readings"].items())[:50])
    monkeypatch.setattr("denograph.reducers.rules.modifiers.add_implied_links", lambda _: None)
    assert set(snapshot.list_changes(expected)) & set(expected["readings"])


def test_comment_in_reader_does_not_invalidate_graph(tiny_graph, tmp_path):
    package_directory = shutil.copytree(Path(denograph.__file__).parent, tmp_path / "denograph")
    for name in "reader.py", "data/word_lists.toml":
        with (package_directory / "reducers" / name).open("a") as file:
            file.write("# A comment.\n")
    script = "import denograph, sys; print(len(denograph.open(sys.argv[1]).denotation('dogs')))"
    output = subprocess.check_output(
        [sys.executable, "-c", script, tiny_graph.address],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
    )
    assert int(output) == 3
