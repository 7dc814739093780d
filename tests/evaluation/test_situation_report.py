import pytest

from denograph import InputError
from denograph.evaluation.situation_report import report_recognizer


def test_model_outscores_the_frequency_baseline(photo_corpus, swig_dataset, recognizer_model):
    report = report_recognizer(
        photo_corpus.graph, swig_dataset, models=[recognizer_model], untrained=False
    )
    baseline, _, model, with_prior = (row.scores for row in report.rows)
    assert baseline["given verb"]["value"] == pytest.approx((1 + 1 / 2 + 1) / 3)
    assert model["given verb"]["value"] == with_prior["given verb"]["value-all"] == 1
    assert model["top-1"]["verb"] > baseline["top-1"]["verb"] + 0.3
    assert model["given verb"]["grounded-value"] > baseline["given verb"]["grounded-value"] + 0.2
    assert report.photos == 6 and report.rows[-1].recall > 0.5


def test_training_photos_are_rejected(photo_corpus, swig_dataset, recognizer_model):
    with pytest.raises(InputError, match="were trained on"):
        report_recognizer(
            photo_corpus.graph, swig_dataset / "train.json", models=[recognizer_model]
        )
