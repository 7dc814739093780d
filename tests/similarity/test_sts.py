import pickle

import pytest

import denograph
from denograph.similarity import TextSimilarity

# A sentence, its paraphrase, and its negation.
SENTENCE_TRIPLES = [
    ("A man is playing a guitar.", "A guy plays the guitar.", "A man is not playing a guitar."),
    (
        "A woman is slicing an onion.",
        "A lady is cutting an onion.",
        "No woman is slicing an onion.",
    ),
    ("A kid rides a bike.", "A child is riding a bicycle.", "A kid does not ride a bike."),
    (
        "Two dogs run on the beach.",
        "Two dogs are running along the shore.",
        "No dogs run on the beach.",
    ),
]
UNRELATED = "An airplane lands at night."


@pytest.fixture(params=["sample_graph", "tiny_graph"])
def model(request):
    return TextSimilarity(request.getfixturevalue(request.param))


def predict_scores(model, pairs):
    return [prediction.score for prediction in model.predict(pairs)]


@pytest.mark.parametrize(("text", "paraphrase", "negation"), SENTENCE_TRIPLES)
def test_scores_decrease_from_a_copy_to_an_unrelated_text(model, text, paraphrase, negation):
    pairs = [(text, other) for other in (text, paraphrase, negation, UNRELATED)]
    scores = predict_scores(model, pairs)
    assert scores[0] == 5 >= scores[1] > scores[2] > 1.5 > scores[3] >= 0


def test_scores_are_symmetric_and_independent_of_the_batch(model):
    pairs = [(text, other) for text, *others in SENTENCE_TRIPLES for other in (*others, UNRELATED)]
    expected = pytest.approx(predict_scores(model, pairs), abs=1e-4)
    assert predict_scores(model, [pair[::-1] for pair in pairs]) == expected
    assert [predict_scores(model, [pair])[0] for pair in pairs] == expected


@pytest.mark.parametrize("text", ["the", "qwzx vbnm", "42", "犬が走る", "it is", "dog " * 240])
def test_identical_texts_get_the_maximum_score(model, text):
    assert predict_scores(model, [(text, text), (text, text.upper() + ".")]) == [5, 5]


def test_evidence_counts_match_the_graph(sample_graph):
    pairs = [("Men play football.", "A zorilla tackles a player.")]
    [prediction] = TextSimilarity(sample_graph).predict(pairs)
    evidence = prediction.evidence
    assert evidence.unknown == ["zorilla"] and 0 < evidence.known < 1
    assert "tackle" in [pair.b.text for pair in evidence.pairs]
    for pair in evidence.pairs:
        expected = sample_graph.association(pair.a.phrase, pair.b.phrase)
        assert (pair.a.count, pair.b.count) == (expected.a.count, expected.b.count)
        assert pair.shared == expected.shared and pair.npmi == pytest.approx(expected.npmi)
    assert pickle.loads(pickle.dumps(prediction)).evidence == evidence


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ([("a dog", "a cat"), ("a dog", " ")], "item 1: the text is empty"),
        ([("a dog", "?!")], "has no word"),
        ([("a dog", None)], "expected text"),
        (("a dog", "a cat"), "expected a pair"),
        ([(["a dog", "a cat"], "a cow")], "expected two texts"),
        ([("a dog", "dog " * 300)], "the limit is 1,000"),
    ],
)
def test_invalid_pairs_are_rejected(tiny_graph, pairs, message):
    with pytest.raises(denograph.InputError, match=message):
        TextSimilarity(tiny_graph).predict(pairs)


def test_empty_input_gives_no_predictions(tiny_graph):
    assert TextSimilarity(tiny_graph).predict([]) == []


@pytest.mark.parametrize(
    ("pair_count", "scores", "message"),
    [
        (12, [1, 2], "`scores` has 2 values for 12 items"),
        (2, [1, 2], "at least 10"),
        (12, [1] * 11 + [50], "item 11: the score 50"),
        (12, [1] * 11 + [float("nan")], "item 11"),
        (12, [1] * 12, "needs two distinct values"),
    ],
)
def test_invalid_training_data_is_rejected(tiny_graph, pair_count, scores, message):
    with pytest.raises(denograph.InputError, match=message):
        TextSimilarity(tiny_graph).fit([("a dog", "a cat")] * pair_count, scores)
