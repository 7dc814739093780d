import json

import pytest

import denograph
from denograph import InputError
from denograph.generators.captioning.corpus import write_corpus
from tests.api.cli.helpers import run_json_command
from tests.synthetic_photos import draw_photo


def test_photo_directory_is_captioned_into_a_resumable_corpus(
    knn_captioner, photo_corpus, tmp_path
):
    photo_directory = tmp_path / "photos"
    (subdirectory := photo_directory / "nested").mkdir(parents=True)
    draw_photo("red ball", "blue box", size=52).save(subdirectory / "1.png")
    (unreadable_path := subdirectory / "2.png").write_text("not a photo")
    corpus_path = tmp_path / "captions.jsonl"
    assert write_corpus(knn_captioner, photo_directory, corpus_path)[:2] == (1, 0)
    corpus_path.write_text(corpus_path.read_text().strip(), "utf-8-sig")
    draw_photo("green tent", "red ball").save(photo_directory / "9\u202fAM.png")
    summary = run_json_command(
        "caption", photo_corpus.graph.address, photo_directory, "-o", corpus_path
    )
    assert (summary["new"], summary["kept"]) == (1, 1)
    assert list(summary["skipped"]) == [str(unreadable_path)]
    graph = denograph.build(corpus_path, tmp_path / "graph")
    assert set(graph.denotation("tent")) == {"9\u202fAM.png"}
    assert set(graph.denotation("box")) == {"nested/1.png"}
    corpus_path.write_text(user_content := '{"note": "mine"}\n')
    with pytest.raises(InputError, match="not a caption corpus"):
        write_corpus(knn_captioner, subdirectory, corpus_path)
    assert corpus_path.read_text() == user_content


@pytest.mark.parametrize(
    "content",
    ['{"image": "1.png", "caption": "Mine."}\n', '{"image":"1.png","caption":"Mine."}\n' * 2],
)
def test_captions_are_not_appended_to_a_user_corpus(knn_captioner, photo_corpus, tmp_path, content):
    (photo_directory := tmp_path / "photos").mkdir()
    draw_photo("red ball", "blue box").save(photo_directory / "2.png")
    (path := tmp_path / "captions.jsonl").write_text(content)
    with pytest.raises(InputError, match="denograph did not write"):
        write_corpus(knn_captioner, photo_directory, path)
    assert path.read_text() == content
    run_json_command(
        "caption", photo_corpus.graph.address, photo_directory, "-o", path, "--overwrite"
    )
    assert json.loads(path.read_text())["image"] == "2.png"


def test_caption_is_not_reused_for_a_different_photo_with_the_same_id(knn_captioner, tmp_path):
    for name, shape in ("first", "blue box"), ("second", "green tent"):
        (tmp_path / name).mkdir()
        draw_photo("red ball", shape).save(tmp_path / name / "1.png")
    path = tmp_path / "captions.jsonl"
    assert write_corpus(knn_captioner, tmp_path / "first", path)[:2] == (1, 0)
    moved_directory = (tmp_path / "first").rename(tmp_path / "moved")
    assert write_corpus(knn_captioner, moved_directory, path).kept == 1
    with pytest.raises(InputError, match="of another photo"):
        write_corpus(knn_captioner, tmp_path / "second", path)
    path.write_text("")
    assert write_corpus(knn_captioner, tmp_path / "second", path)[:2] == (1, 0)
    assert "tent" in path.read_text()
