import json
import shutil

import numpy as np
import pytest
from PIL import Image

import denograph
from denograph import InputError, ModelError, StaleIndexError
from denograph.generators import Captioner
from denograph.retrieval import index
from tests.api.cli.helpers import run_command, run_json_command
from tests.synthetic_photos import LEFT_BOX, RIGHT_BOX, draw_photo

PHOTO = draw_photo("red ball", "blue box", size=52)
BALL_HITS_BOX = "A red ball is hitting a blue box."
BOX_HITS_BALL = "A blue box is hitting a red ball."
EXIF_ORIENTATION = 0x0112


@pytest.fixture(scope="module")
def recap_captioner(photo_corpus, recap_model):
    return Captioner(photo_corpus.graph, recap_model)


def test_knn_caption_has_phrase_votes_and_neighbours(knn_captioner):
    (caption,) = knn_captioner.caption(PHOTO)
    assert caption.text in (BALL_HITS_BOX, BOX_HITS_BALL)
    assert len(caption.neighbours) == 6
    assert caption.phrases
    assert all(denograph.entails(caption.text, vote.phrase) for vote in caption.phrases)
    assert all(0.5 < vote.share <= 1 for vote in caption.phrases)
    assert knn_captioner.caption([]) == []


def test_neighbour_caption_without_words_is_ignored(photo_corpus, tmp_path):
    graph = denograph.build([("46-0.png", "."), ("46-1.png", "A ball rolls.")], tmp_path)
    index(graph, photo_corpus.photos)
    assert Captioner(graph).caption(PHOTO)[0].text == "A ball rolls."


def test_unreadable_photo_has_an_error_and_the_rest_continue(knn_captioner, photo_corpus, tmp_path):
    PHOTO.save(valid_path := tmp_path / "good.jpg")
    (truncated_path := tmp_path / "cut.jpg").write_bytes(valid_path.read_bytes()[:1500])
    captions = knn_captioner.caption([tmp_path, tmp_path / "missing.png"])
    assert [(caption.photo, bool(caption.text)) for caption in captions[:2]] == [
        (str(truncated_path), False),
        (str(valid_path), True),
    ]
    assert "truncated" in captions[0].error
    assert "No such file" in captions[2].error
    assert "share" in run_command("caption", photo_corpus.graph.address, valid_path)


@pytest.mark.parametrize("decoding", ["greedy", "beam", "sample"])
def test_show_and_tell_captions_new_photos_reproducibly(
    photo_corpus, show_and_tell_model, decoding
):
    photos = [PHOTO, draw_photo("green tent", "blue box")]
    captions, repeated_captions = (
        Captioner(photo_corpus.graph, show_and_tell_model, decoding=decoding).caption(photos)
        for _ in range(2)
    )
    assert captions == repeated_captions
    assert "hitting" in captions[0].text
    if decoding != "sample":
        assert ["tent" in caption.text for caption in captions] == [False, True]


def test_roles_control_the_recap_caption(recap_captioner, photo_corpus, recap_model, tmp_path):
    roles = [
        {"ARG0": np.array([LEFT_BOX]), "ARG1": RIGHT_BOX},
        [("arg1", LEFT_BOX), ("Arg0", RIGHT_BOX)],
        None,
        {"V": "hit"},
    ]
    texts = [caption.text for caption in recap_captioner.caption([PHOTO] * 4, roles)]
    assert texts[:2] == [BALL_HITS_BOX, BOX_HITS_BALL]
    assert "hitting" in texts[2]
    assert texts[3] == recap_captioner.caption(PHOTO, roles[3])[0].text
    # Boxes are in the pixels of the upright photo, whatever its stored orientation.
    (exif := Image.Exif())[EXIF_ORIENTATION] = 6
    path = tmp_path / "rotated.jpg"
    PHOTO.resize((640, 400)).rotate(90, expand=True).save(path, exif=exif)
    boxes = "--box", "ARG0=340,60,620,340", "--box", "ARG1=20,60,300,340"
    (output,) = run_json_command(
        "caption",
        photo_corpus.graph.address,
        path,
        "--model",
        recap_model,
        *boxes,
        "--predicate",
        "Hitting",
    )
    assert output["text"] == BOX_HITS_BALL


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"ARG9": LEFT_BOX}, "unknown role 'ARG9'; the roles are ARG0"),
        ({"ARG0": (0, 0, 321, 100)}, "0,0,321,100 is outside its photo of 320 by 200"),
        ({"ARG0": (-1, 0, 30, 100)}, "outside"),
        ({"ARG0": (100, 100, 50, 50)}, "not a width and a height"),
        ({"ARG0": (0.1, 0.1, 0.5, 0.9)}, "not fractions"),
        ({"ARG0": (0, 0, float("nan"), 9)}, "four numbers"),
        ({"ARG0": (0, 0, 10**400, 9)}, "four numbers"),
        ({"ARG0": "left"}, "four numbers"),
        ({"ARG0": [LEFT_BOX] * 21}, "the limit is 20"),
        ({"predicate": "hut"}, "the nearest: hit"),
        ("ARG0", "roles must have the form"),
        ([None, None], "1 photos, but roles for 2"),
    ],
)
def test_invalid_roles_are_rejected(recap_captioner, roles, message):
    with pytest.raises(InputError, match=message):
        recap_captioner.caption([PHOTO], roles)


def test_errors_name_the_missing_model_or_index(
    knn_captioner, photo_corpus, sample_graph, tmp_path
):
    with pytest.raises(InputError, match="need a ReCAP model"):
        knn_captioner.caption(PHOTO, {"ARG0": LEFT_BOX})
    with pytest.raises(StaleIndexError, match="--photos DIR"):
        Captioner(sample_graph)
    with pytest.raises(InputError, match="require a trained captioner"):
        Captioner(photo_corpus.graph, beam=3)
    with pytest.raises(ModelError, match="holds no captioner"):
        Captioner(sample_graph, tmp_path)


def test_changed_encoder_and_corrupt_weights_are_rejected(
    sample_graph, show_and_tell_model, tmp_path
):
    model_directory = shutil.copytree(show_and_tell_model, tmp_path / "copy")
    config_path = model_directory / "captioner.json"
    config_path.write_text(json.dumps(json.loads(config_path.read_text()) | {"fingerprint": "0"}))
    with pytest.raises(ModelError, match="changed since"):
        Captioner(sample_graph, model_directory).caption(PHOTO)
    (model_directory / "model.safetensors").write_bytes(b"truncated")
    with pytest.raises(ModelError, match="corrupt"):
        Captioner(sample_graph, model_directory)
