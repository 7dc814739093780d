import json

import numpy as np
import pytest
from PIL import Image

from denograph import InputError, ModelError
from denograph.evaluation.datasets.swig import read_annotations
from denograph.generators import SituationRecognizer
from denograph.generators.situations.drawing import draw
from denograph.models.boxes import compute_iou
from tests.api.cli.helpers import run_command, run_json_command
from tests.synthetic_photos import draw_photo

RIGHT_SHAPE_BOX = (180, 40, 300, 160)
FIRST_ROLE_COLOUR = (0xFD, 0xE0, 0x47)
SPACE = {
    "verbs": {
        "hitting": {
            "order": ["striker", "victim", "tool", "place"],
            "abstract": "a STRIKER hits the VICTIM using a TOOL at a PLACE",
        },
        "yodeling": {"order": ["agent"]},
    },
    "nouns": {"n02778669": {"gloss": ["ball"], "def": "round"}},
}


@pytest.fixture(scope="module")
def knn_recognizer(photo_corpus):
    return SituationRecognizer(photo_corpus.graph)


def test_knn_boxes_are_in_the_photo_pixels_and_can_be_drawn(knn_recognizer):
    photo = draw_photo("green tent", "blue box").resize((960, 400))
    (situation,) = knn_recognizer.recognize(photo)
    assert (situation.verb, situation.width) == ("hit", 960)
    assert list(situation.roles) == ["agent", "patient"]
    boxes = {filler.noun: filler.box for filler in situation.roles.values()}
    expected_boxes = {"tent": (84, 80, 396, 260), "box": (593, 115, 847, 285)}
    assert boxes.keys() == expected_boxes.keys()
    for noun, expected_box in expected_boxes.items():
        assert compute_iou([boxes[noun]], [expected_box]).item() > 0.7
    assert "hit" in situation._repr_html_()
    pixels = np.asarray(draw(situation, photo))
    assert (pixels == FIRST_ROLE_COLOUR).all(2).sum() > 1000
    with pytest.raises(InputError, match="pass `photo`"):
        draw(situation)


def test_unreadable_photo_has_an_error_and_invalid_arguments_raise(
    knn_recognizer, photo_corpus, tmp_path
):
    (unreadable_path := tmp_path / "bad.jpg").write_text("no photo")
    photos = [unreadable_path, photo_corpus.photos / "61-0.png"]
    failed, recognized = knn_recognizer.recognize(photos, "hitting")
    assert "not a known kind" in failed.error
    assert failed.verb is None
    assert recognized.verb == "hit"
    assert recognized.frames[0].score is None
    for verb, message in (
        ("hot", "the nearest: hit"),
        (3, "`verb` must be a string"),
        (["hit"] * 2, "2 verbs"),
    ):
        with pytest.raises(InputError, match=message):
            knn_recognizer.recognize(unreadable_path, verb)
    with pytest.raises(ModelError, match="holds no recognizer"):
        SituationRecognizer(photo_corpus.graph, tmp_path)


def test_recognize_command_uses_a_space_and_writes_drawings_and_swig(photo_corpus, tmp_path):
    (space_path := tmp_path / "space.json").write_text(json.dumps(SPACE), "utf-8-sig")
    photos = [tmp_path / "a/1.png", tmp_path / "b/1.png"]
    for path, right_shape in zip(photos, ("blue box", "green tent"), strict=True):
        path.parent.mkdir()
        draw_photo("red ball", right_shape).save(path)
    output_options = "--draw", tmp_path / "drawings", "-o", tmp_path / "predictions.json"
    command = "recognize", photo_corpus.graph.address, *photos, *output_options
    situation, _ = run_json_command(*command, "--space", space_path)
    assert situation["verb"] == "hitting"
    assert situation["roles"]["tool"]["noun"] is None
    assert "n02778669" in [filler["id"] for filler in situation["roles"].values()]
    annotations = read_annotations(tmp_path / "predictions.json")
    assert list(annotations) == ["a/1.png", "b/1.png"]
    assert len(annotations["a/1.png"].frames) == 3
    assert annotations["a/1.png"].get_box("striker") == tuple(situation["roles"]["striker"]["box"])
    assert Image.open(tmp_path / "drawings/b/1.png.png").width == 720
    with pytest.raises(InputError, match="exists already"):
        run_command(*command)


def test_trained_model_predicts_a_noun_and_box_for_each_role(photo_corpus, recognizer_model):
    recognizer = SituationRecognizer(photo_corpus.graph, recognizer_model)
    (situation,) = recognizer.recognize(draw_photo("blue box", "red ball"))
    assert situation.verb == "pushing"
    assert len(situation.frames) == 3
    assert [filler.noun for filler in situation.roles.values()] == ["box", "ball", None]
    assert compute_iou([situation.roles["item"].box], [RIGHT_SHAPE_BOX]).item() > 0.5
    assert situation.roles["place"].box is None
    assert recognizer.recognize(draw_photo("red ball"), "roll")[0].verb == "rolling"
