import sys

import pytest

import denograph
from denograph.models.pair_scorers import load_pair_scorer
from denograph.similarity import Entailment, TextSimilarity

pytestmark = pytest.mark.models

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"


@pytest.fixture(scope="module", params=[SENTENCE_MODEL, NLI_MODEL])
def scorer(request):
    return load_pair_scorer(request.param)


def test_entailment_with_either_kind_of_scorer(tiny_graph, scorer):
    model = Entailment(tiny_graph, encoder=scorer)
    scene = ["A chef stirs soup.", "A man in a kitchen."]
    predictions = model.predict(
        [
            ("A man is slicing a potato.", "A man is cutting up a potato."),
            ("A man stands beside a statue of a horse.", "A man stands beside a horse."),
            (scene, "A dog swims in a lake."),
        ]
    )
    assert [prediction.label == "entailment" for prediction in predictions] == [True, False, False]
    assert list(map(bool, model.describes([(scene, "cook"), (scene, "surf")]))) == [True, False]


def test_sentence_encoder_relates_words_that_the_graph_lacks(tiny_graph):
    pairs = [("A barista brews espresso.", "Someone makes coffee in a cafe.")]
    (graph_only,), (with_encoder,) = (
        TextSimilarity(tiny_graph, encoder=name).predict(pairs) for name in (None, SENTENCE_MODEL)
    )
    assert with_encoder.score > graph_only.score + 0.3


def test_directory_without_a_model_is_rejected(tmp_path):
    with pytest.raises(denograph.ModelError, match="cannot load the model"):
        load_pair_scorer(tmp_path)


def test_missing_dependency_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(denograph.ModelError, match="'models' extra"):
        load_pair_scorer(SENTENCE_MODEL)
