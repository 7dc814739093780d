import json
import shutil

import pytest

from denograph import InputError
from denograph.evaluation.derived_situations import derive_situations
from tests.api.cli.helpers import run_command, run_json_command
from tests.synthetic_photos import LEFT_BOX, RIGHT_BOX, format_entities_xml


def test_data_set_is_derived_from_captions_and_boxes(photo_corpus, tmp_path):
    entities = shutil.copytree(photo_corpus.entities, tmp_path / "entities")
    (entities / "Sentences/61-0.txt").write_text(
        "[/EN#1/people Two boys] are hitting [/EN#2/other a box] .\n"
        "[/EN#1/people Children] hit and smile .\n"
    )
    # The first and the third box both belong to chain 1.
    xml = format_entities_xml(LEFT_BOX, RIGHT_BOX, (0, 0, 20, 50)).replace("<name>3", "<name>1")
    (entities / "Annotations/61-0.xml").write_text(xml)
    address, output_directory = photo_corpus.graph.address, tmp_path / "set"
    result = run_json_command(
        "situations", address, entities, "-o", output_directory, "--test", photo_corpus.held_out
    )
    assert result["photos"] == {"train.json": 18, "test.json": 6} and result["verbs"] == 1
    assert json.loads((output_directory / "test.json").read_text())["61-0.png"] == {
        "verb": "hit",
        "frames": [{"agent": noun, "patient": "box"} for noun in ("boy", "child", "boy")],
        "bb": {"agent": [0, 0, 150, 170], "patient": list(RIGHT_BOX)},
        "width": 320,
        "height": 200,
        "verbs": ["hit", "smile"],
    }
    with pytest.raises(InputError, match="exists already"):
        derive_situations(photo_corpus.graph, entities, output_directory)
    output = run_command("report", "recognizer", address, output_directory)
    assert "untrained, with the prior" in output and "without postures" in output
