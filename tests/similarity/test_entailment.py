import csv
from pathlib import Path

import pytest

import denograph
from denograph.evaluation.approximate import approximate_entailment
from denograph.similarity import Entailment

CAPTIONS = ["Two men in helmets run on a field.", "A player is tackled during a football game."]


@pytest.fixture(params=["sample_graph", "tiny_graph"])
def model(request):
    return Entailment(request.getfixturevalue(request.param))


@pytest.mark.parametrize(
    ("premise", "hypothesis", "label"),
    [
        ("A poodle runs on a beach.", "An animal is running.", "entailment"),
        ("A man is not holding a dog.", "A man is not holding a poodle.", "entailment"),
        ("There is no animal on the road.", "There is no horse on the road.", "entailment"),
        ("A man without clothing runs.", "A man without a shirt runs.", "entailment"),
        ("A dog runs.", "A dog or a cat runs.", "entailment"),
        ("A man without a hat.", "A man wears a red hat.", "contradiction"),
        ("A poodle is running.", "No dog is running.", "contradiction"),
        ("A woman is not smiling.", "A woman is smiling.", "contradiction"),
    ],
)
def test_proved_label_has_probability_one(model, premise, hypothesis, label):
    [inference] = model.predict([(premise, hypothesis)])
    assert inference.label == label and inference.probabilities[label] == 1
    assert inference.evidence.premise == 0


@pytest.mark.parametrize(
    ("premise", "hypothesis", "label"),
    [
        ("A woman is slicing a tomato.", "A woman is cutting a tomato.", "entailment"),
        ("A boy is petting a goat.", "A boy is petting a mammal.", "entailment"),
        ("A boy is not petting a mammal.", "A boy is not petting a goat.", "entailment"),
        ("A boy is petting a mammal.", "A boy is petting a goat.", "neutral"),
        ("A man is not holding a poodle.", "A man is not holding a dog.", "neutral"),
        ("A dog runs.", "A woman is cooking pasta.", "neutral"),
    ],
)
def test_head_classifies_items_without_a_proof(model, premise, hypothesis, label):
    [inference] = model.predict([(premise, hypothesis)])
    assert inference.label == label
    assert sum(inference.probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("premise", "hypothesis"),
    [
        ("Some children are smiling.", "Every child is smiling."),
        ("Every boy is smiling.", "Every child is smiling."),
        ("A man can swim.", "A man is swimming."),
        ("A man washes his car.", "A man washes her car."),
        ("A man is not holding his dog.", "A man is not holding a dog."),
        ("A man is running.", "People are running."),
        ("Not all dogs are running.", "A dog is running."),
        ("Some children are smiling.", "Some children are not smiling."),
        ("A man in a red shirt is running.", "A man in a blue shirt is not running."),
        ("A man with a hat talks to a man without a hat.", "A man wears a hat."),
        ("A man is sitting and a woman is standing.", "Someone is not sitting."),
    ],
)
def test_lexical_markers_and_ambiguous_subjects_prevent_a_proof(tiny_graph, premise, hypothesis):
    assert Entailment(tiny_graph).predict([(premise, hypothesis)])[0].evidence.premise is None


def test_negated_phrase_hypothesis_is_refuted(tiny_graph):
    [inference] = Entailment(tiny_graph).predict(
        [("A dog runs.", denograph.read("no dog runs").phrase)]
    )
    assert (inference.label, inference.evidence.denied.text) == ("contradiction", "dog run")


def test_evidence_chain_leads_from_premise_to_hypothesis(tiny_graph):
    affirmative, negated = Entailment(tiny_graph).predict(
        [
            (["A cat sleeps.", "A poodle runs on a beach."], "A dog runs."),
            ("A man is not holding a dog.", "A man is not holding a poodle."),
        ]
    )
    steps = [(step.text, step.rule) for step in affirmative.evidence.chain]
    assert affirmative.evidence.premise == 1
    assert steps == [("poodle run", "modifier"), ("dog run", "hypernym")]
    assert negated.evidence.chain[-1].rule == "hypernym under negation"


def test_word_overlap_does_not_imply_entailment(model):
    with (Path(__file__).parents[1] / "data/entailment.tsv").open() as file:
        cases = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    negatives = [(case["caption"], case["phrase"]) for case in cases if case["entailed"] == "no"]
    labels = [inference.label for inference in model.predict(negatives)]
    assert labels.count("entailment") <= len(negatives) / 10
    [inference] = model.predict([("A dog chases a boy.", "A boy chases a dog.")])
    assert inference.probabilities["entailment"] == 0 and "agent" in inference.evidence.objection


def test_mixed_premise_counts_preserve_item_order(sample_graph):
    items = [
        (CAPTIONS, "A cat sleeps in a bed."),
        ("A dog runs.", "A dog."),
        (CAPTIONS, "Men run."),
    ]
    labels = [inference.label for inference in Entailment(sample_graph).predict(items)]
    assert labels == ["contradiction", "entailment", "entailment"]


def test_describes(sample_graph):
    hypotheses = "men run", "play football", "cook food", "no men are running"
    predictions = Entailment(sample_graph).describes([(CAPTIONS, text) for text in hypotheses])
    assert list(map(bool, predictions)) == [True, True, False, False]
    assert (predictions[0].probability, predictions[3].probability) == (1, 0)
    assert predictions[1].evidence.pairs[0].b.text == "play football"


def test_fitted_heads_replace_only_their_tasks(sample_graph, tmp_path):
    examples = approximate_entailment(sample_graph, 400)
    items = [example.item for example in examples]
    image_ids = [example.image for example in examples]
    inverted_answers = [not example.gold for example in examples]
    inverted_labels = ["Neutral" if example.gold else "entailment" for example in examples]
    model = Entailment(sample_graph).fit_describes(items, inverted_answers, images=image_ids)
    model.fit(items, inverted_labels, images=image_ids)
    model.save(tmp_path / "heads.json")

    loaded_model = Entailment(sample_graph, head=tmp_path / "heads.json")
    multi_premise_items = [(CAPTIONS, "cook food")]
    assert loaded_model.describes(multi_premise_items)[0]
    [inference] = loaded_model.predict(multi_premise_items)
    assert inference.label == "entailment" and inference.probabilities["contradiction"] == 0
    single_premise_items = [("A dog runs.", "A cat sleeps.")]
    expected = Entailment(sample_graph).predict(single_premise_items)
    assert loaded_model.predict(single_premise_items) == expected


def test_invalid_input_is_rejected(tiny_graph):
    model = Entailment(tiny_graph)
    for premise_count in 0, 21:
        with pytest.raises(denograph.InputError, match=f"1 to 20 premises, not {premise_count}"):
            model.predict([(["a dog"] * premise_count, "a dog")])
    with pytest.raises(denograph.InputError, match="'maybe' is not one of"):
        model.fit([("a dog", "a cat")] * 10, ["maybe"] * 10)
    with pytest.raises(denograph.InputError, match="call `fit` first"):
        model.save("unused.json")
    with pytest.raises(denograph.InputError, match="expected a graph"):
        Entailment("flickr30k")
