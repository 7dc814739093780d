import shutil

import pytest

from denograph import InputError
from denograph.evaluation.caption_report import report_captioner


def test_report_has_the_rows_of_the_paper(photo_corpus, show_and_tell_model):
    report = report_captioner(photo_corpus.graph, photo_corpus.held_out, model=show_and_tell_model)
    scores = {row.system: row.scores for row in report.rows}
    assert list(scores)[:3] == ["random", "nearest neighbour", "from the graph"]
    assert "human" in scores
    assert scores["model, beam"]["CIDEr-D"] > scores["random"]["CIDEr-D"]
    assert 1 < scores["model, beam"]["perplexity"] < 1.6 and len(report.items) == 6


def test_roles_increase_smatch(photo_corpus, recap_model):
    report = report_captioner(
        photo_corpus.graph, photo_corpus.held_out, model=recap_model, boxes=photo_corpus.entities
    )
    smatch = {row.system: row.scores["Smatch"] for row in report.rows}
    assert smatch["boxes with roles"] == 1 > 0.95 > smatch["boxes without roles"]


def test_indexed_and_training_photos_are_rejected(
    photo_corpus, sample_graph, show_and_tell_model, tmp_path
):
    shutil.copy(photo_corpus.photos / "46-0.png", tmp_path / "renamed.png")
    (tmp_path / "test.tsv").write_text("renamed.png\tA ball.\n")
    for graph, model in (photo_corpus.graph, None), (sample_graph, show_and_tell_model):
        with pytest.raises(InputError, match="in the graph or were trained on"):
            report_captioner(graph, tmp_path / "test.tsv", model=model, photos=tmp_path)
