import json

import pytest

from denograph import InputError
from denograph.generators import Situation
from denograph.generators.situations.export import save_drawings, save_swig
from denograph.generators.situations.results import SituationFrame
from tests.graph.exports.test_overwriting import run_failing_command
from tests.synthetic_photos import draw_photo


@pytest.fixture
def situation(tmp_path):
    draw_photo("red ball").save(photo_path := tmp_path / "ball.jpg")
    return Situation("roll", {}, [SituationFrame("roll", 1.0, {})], str(photo_path), 320, 200)


def test_drawing_replaces_only_an_earlier_drawing(situation, tmp_path):
    draw_photo("blue box").save(path := tmp_path / "ball.jpg.png")
    original_bytes = path.read_bytes()
    with pytest.raises(InputError, match="exists already"):
        save_drawings([situation], tmp_path)
    assert path.read_bytes() == original_bytes
    save_drawings(iter([situation]), tmp_path, overwrite=True)
    save_drawings([situation], tmp_path)
    assert path.read_bytes() != original_bytes


def test_annotations_are_replaced_with_overwrite(situation, tmp_path):
    (path := tmp_path / "test.json").write_text('{"epochs": 3, "note": "mine"}')
    save_swig([situation], path, overwrite=True)
    assert json.loads(path.read_text())["ball.jpg"]["verb"] == "roll"


def test_recognize_command_checks_drawing_paths_before_loading_an_index(
    tiny_graph, situation, tmp_path
):
    (tmp_path / "ball.jpg.png").write_text("mine")
    message = run_failing_command(
        "recognize", tiny_graph.address, situation.photo, "--draw", tmp_path
    )
    assert "ball.jpg.png exists already" in message
