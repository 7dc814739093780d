"""Batch calls accept any iterable, and reject a single string where they need several items.

Slow packages, and those that need an extra, are imported by the tests that use them.
"""

import numpy as np
import pytest

from denograph import InputError
from denograph.metrics import document_frequencies, score
from denograph.metrics.situations import Gold, Guess, score_situations
from denograph.similarity import Entailment, TextSimilarity
from denograph.utils.iterables import collect_items
from tests.synthetic_photos import LEFT_BOX, RIGHT_BOX, draw_photo

FIRST_TEXTS, SECOND_TEXTS = ["A poodle runs.", "A woman waves."], ["A dog runs.", "A cat sleeps."]
NOT_ONE_STRING = "not one string"


def zip_pairs():
    return zip(FIRST_TEXTS, SECOND_TEXTS, strict=True)


@pytest.mark.parametrize("value", [None, 3, b"dog"])
def test_a_value_that_is_not_a_batch_is_rejected(value):
    with pytest.raises(InputError, match=r"texts`? must be an iterable"):
        collect_items(value, "texts")


@pytest.mark.parametrize(
    ("model_class", "method"),
    [(TextSimilarity, "predict"), (Entailment, "predict"), (Entailment, "describes")],
)
def test_predictions_accept_iterators(tiny_graph, model_class, method):
    predict = getattr(model_class(tiny_graph, without=iter(["c"])), method)
    assert len(expected := predict(list(zip_pairs()))) == 2
    assert predict(zip_pairs()) == predict(iter(pair) for pair in zip_pairs()) == expected
    for text in "A dog runs.", "":
        with pytest.raises(InputError, match=NOT_ONE_STRING):
            predict(text)


def test_fitting_rejects_one_image_id_as_a_column(tiny_graph):
    pairs, scores = list(zip_pairs()) * 5, [4, 0] * 5
    with pytest.raises(InputError, match=f"images .*{NOT_ONE_STRING}"):
        TextSimilarity(tiny_graph).fit(iter(pairs), iter(scores), images="photo1.jpg")


def test_feature_groups_accept_an_iterator(tiny_graph):
    from sklearn.base import clone

    from denograph.similarity import PairFeatures

    expected = PairFeatures(tiny_graph, groups=["words"]).transform(list(zip_pairs()))
    transformer = PairFeatures(tiny_graph, groups=iter(["words"]))
    for copy in transformer, transformer, clone(transformer):
        assert np.array_equal(copy.fit_transform(zip_pairs()), expected)
    with pytest.raises(InputError, match=NOT_ONE_STRING):
        PairFeatures(tiny_graph, groups="words").transform(zip_pairs())


@pytest.mark.parametrize("convert", [iter, np.array])
def test_scores_accept_iterators_and_arrays(convert):
    arguments = {
        "hypotheses": FIRST_TEXTS,
        "references": [[text] for text in SECOND_TEXTS],
        "concepts": [["poodle", "run"], ["woman", "sit"]],
        "metrics": ["coverage", "cider"],
    }
    scores = score(**{name: convert(value) for name, value in arguments.items()})
    assert scores == score(**arguments) and scores[0].value == 0.75
    assert document_frequencies(zip_pairs()).item_count == 2


@pytest.mark.parametrize("parameter", ["hypotheses", "references", "concepts", "baseline"])
def test_scores_reject_a_string_with_a_character_for_each_item(parameter):
    arguments = {
        "hypotheses": FIRST_TEXTS,
        "references": SECOND_TEXTS,
        "metrics": "rouge",
        parameter: "ox",
    }
    with pytest.raises(InputError, match=f"{parameter} .*{NOT_ONE_STRING}"):
        score(**arguments)


@pytest.mark.parametrize(
    "references", ["A dog runs", {"1.jpg": FIRST_TEXTS, "2.jpg": SECOND_TEXTS}]
)
def test_document_frequencies_reject_characters_and_keys(references):
    with pytest.raises(InputError, match=r"not one string|not a dictionary"):
        document_frequencies(references)


def test_situation_scores_accept_iterators():
    gold, guess = Gold("ride", {"agent": ["woman"]}), Guess(["ride"], {"agent": "man"}, {})
    scores = score_situations(iter([gold]), iter([guess]), top=1)
    assert scores == {"verb": 1, "value": 0, "value-all": 0}
    with pytest.raises(InputError, match=NOT_ONE_STRING):
        score_situations([gold._replace(nouns={"agent": "woman"})], [guess])
    with pytest.raises(InputError, match=NOT_ONE_STRING):
        score_situations([gold], [guess._replace(verbs="ride")], top=1)


def test_approximate_entailment_accepts_an_iterator_of_kinds(sample_graph):
    from denograph.evaluation.approximate import approximate_entailment

    questions = approximate_entailment(sample_graph, 8, kinds=iter(["VP", "S"]))
    assert sorted(question.kind for question in questions) == ["S"] * 4 + ["VP"] * 4


def test_roles_accept_iterators_and_arrays():
    from denograph.generators.captioning.roles import validate_roles

    expected = validate_roles([("ARG0", LEFT_BOX), ("ARG0", RIGHT_BOX)])
    assert validate_roles(zip(["ARG0"] * 2, [LEFT_BOX, RIGHT_BOX], strict=True)) == expected
    assert validate_roles({"ARG0": iter([LEFT_BOX, RIGHT_BOX])}) == expected
    assert validate_roles({"ARG0": np.array([LEFT_BOX, RIGHT_BOX])}) == expected


def test_report_rejects_one_model_name(tiny_graph, swig_dataset):
    from denograph.evaluation.situation_report import report_recognizer

    with pytest.raises(InputError, match=f"models .*{NOT_ONE_STRING}"):
        report_recognizer(tiny_graph, swig_dataset, models="frame")


@pytest.mark.models
def test_training_rejects_one_string_of_caption_counts(tiny_graph, tmp_path):
    from denograph.evaluation.concept_training import train_concepts

    with pytest.raises(InputError, match=f"captions .*{NOT_ONE_STRING}"):
        train_concepts(tiny_graph, tmp_path, tmp_path / "models", captions="10")


@pytest.mark.models
def test_photos_roles_and_verbs_accept_iterators(photo_corpus):
    from denograph.generators import Captioner, SituationRecognizer

    photos = [draw_photo("red ball", "blue box"), draw_photo("green tent", "red ball")]
    captions = Captioner(photo_corpus.graph).caption(iter(photos), (None for _ in photos))
    assert ["tent" in caption.text for caption in captions] == [False, True]
    situations = SituationRecognizer(photo_corpus.graph).recognize(
        iter(photos), iter(["hits", None])
    )
    assert [situation.frames[0].score is None for situation in situations] == [True, False]


@pytest.mark.models
def test_generation_excludes_images_by_any_form_of_their_id(tiny_graph):
    from denograph.generators import ConceptGenerator

    generator = ConceptGenerator(tiny_graph, "google/flan-t5-small", steer=False)
    concept_sets = [["dog", "run"]] * 2
    generations = generator.generate(iter(concept_sets), without=iter([[], iter(["photos/a.jpg"])]))
    image_ids = [{caption.image for caption in result.captions} for result in generations]
    assert ["a" in retrieved_ids for retrieved_ids in image_ids] == [True, False]
    with pytest.raises(InputError, match=f"without .*{NOT_ONE_STRING}"):
        generator.generate(concept_sets, without="ab")
