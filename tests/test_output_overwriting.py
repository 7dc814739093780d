"""Saving heads, deriving data sets and training never replace or remove a user's files."""

import json

import pytest

from denograph import InputError
from denograph.models.run_directory import lock_run_directory
from denograph.similarity import TextSimilarity
from denograph.similarity.predictor import HEADS_DIRECTORY
from tests.api.cli.helpers import run_json_command
from tests.graph.exports.test_overwriting import run_failing_command
from tests.synthetic_photos import create_photo_corpus

USER_JSON = '{"epochs": 3, "note": "mine"}'


def test_heads_replace_only_a_heads_file(tiny_graph, tmp_path):
    (path := tmp_path / "pairs.json").write_text(USER_JSON)
    model = TextSimilarity(tiny_graph, head=HEADS_DIRECTORY / "similarity-graph.json")
    with pytest.raises(InputError, match="exists already"):
        model.save(path)
    assert path.read_text() == USER_JSON
    model.save(path, overwrite=True)
    model.save(path)
    assert [head["task"] for head in json.loads(path.read_text())["heads"]] == ["similarity"]


def test_overwritten_situation_dataset_keeps_no_stale_split(tmp_path):
    photo_corpus, output = create_photo_corpus(tmp_path), tmp_path / "set"
    address = photo_corpus.graph.address
    command = (
        "situations",
        address,
        photo_corpus.entities,
        "--photos",
        photo_corpus.photos,
        "-o",
        output,
    )
    run_json_command(*command, "--test", photo_corpus.held_out)
    assert "--overwrite" in run_failing_command(*command)
    assert run_json_command(*command, "--overwrite")["photos"] == {"train.json": 18}
    assert sorted(path.name for path in output.iterdir()) == ["imsitu_space.json", "train.json"]


@pytest.mark.models
def test_training_keeps_a_user_file_named_like_its_settings(tmp_path):
    (path := tmp_path / "training.json").write_text(USER_JSON)
    with (
        pytest.raises(InputError, match="not written by this kind"),
        lock_run_directory(tmp_path, {"epochs": 3, "seed": 0}),
    ):
        pass
    assert path.read_text() == USER_JSON


@pytest.mark.models
def test_training_removes_only_its_own_temporary_files(tmp_path):
    with lock_run_directory(tmp_path, {"seed": 0}):
        for name in "photos.zip.part", ".denograph-partial-1f-checkpoint.safetensors":
            (tmp_path / name).write_text("unfinished")
    assert [path.name for path in tmp_path.glob("*part*")] == ["photos.zip.part"]
