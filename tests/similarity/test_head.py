import json

import pytest

import denograph
from denograph.similarity import Entailment, TextSimilarity


@pytest.fixture(scope="module")
def inverted_model(sample_graph, sample_pairs):
    """A model that is fitted to give captions of one image 0, and unrelated captions 5."""
    texts = [text for _, text in sample_pairs]
    pairs = [(texts[index], texts[index + gap]) for index in range(0, 500, 5) for gap in (1, 501)]
    return TextSimilarity(sample_graph).fit(pairs, [0, 5] * 100)


def test_fitted_head_round_trips_through_json(sample_graph, inverted_model, tmp_path):
    text = "Two dogs run on the beach."
    pairs = [(text, "Two dogs are running along the shore."), (text, "An airplane lands at night.")]
    paraphrase, unrelated = inverted_model.predict(pairs)
    assert paraphrase.score < unrelated.score
    inverted_model.save(path := tmp_path / "head.json")
    assert json.loads(path.read_text())["format"] == 1
    assert TextSimilarity(sample_graph, head=path).predict(pairs) == [paraphrase, unrelated]
    with pytest.raises(denograph.ModelError, match="Entailment cannot use"):
        Entailment(sample_graph, head=path)


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda text: text[:500], "corrupt"),
        (lambda text: text.replace('"format":1', '"format":2'), "newer denograph"),
        (lambda text: text.replace('"mean":[', '"mean":[1,'), "inconsistent shapes"),
        (lambda text: text.replace("word mean", "removed"), "fit it again"),
        (lambda text: text.replace('"encoder":null', '"encoder":["cosine","e5"]'), "encoder e5"),
    ],
)
def test_invalid_heads_file_is_rejected(tiny_graph, inverted_model, tmp_path, corrupt, message):
    inverted_model.save(path := tmp_path / "head.json")
    path.write_text(corrupt(path.read_text()))
    with pytest.raises(denograph.ModelError, match=message):
        TextSimilarity(tiny_graph, head=path).predict([("a dog", "a cat")])
