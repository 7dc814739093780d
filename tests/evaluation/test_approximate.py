from collections import Counter

import pytest

import denograph
from denograph.evaluation.approximate import KINDS, approximate_entailment


@pytest.fixture(scope="module")
def examples(sample_graph):
    return approximate_entailment(sample_graph, 600, seed=1)


def test_kinds_have_equal_counts(examples):
    assert Counter(example.kind for example in examples) == dict.fromkeys(KINDS, 120)
    kinds = {(example.kind, example.item.hypothesis.kind) for example in examples}
    assert kinds == {("S", "S"), ("VP", "VP"), ("V", "V"), ("subject", "NP"), ("object", "NP")}


def test_only_the_held_out_caption_entails_a_positive(sample_graph, examples):
    for (premises, hypothesis), gold, image_id, _ in examples:
        assert len(premises) == 4 and set(premises) < set(sample_graph.image(image_id).captions)
        assert not any(denograph.entails(premise, hypothesis) for premise in premises)
        assert (image_id in sample_graph.denotation(hypothesis)) == gold


@pytest.mark.parametrize("field", ["premises", "hypothesis"])
def test_each_side_is_true_as_often_as_false(examples, field):
    true_counts, false_counts = (
        Counter(getattr(example.item, field) for example in examples if example.gold is gold)
        for gold in (True, False)
    )
    assert true_counts == false_counts


def test_seed_determines_the_examples(sample_graph, examples):
    assert approximate_entailment(sample_graph, 600, seed=1) == examples
    assert approximate_entailment(sample_graph, 600, seed=2) != examples


def test_small_graph_yields_fewer_examples_than_requested(sample_graph, tmp_path):
    assert 1000 < len(approximate_entailment(sample_graph, 700_000)) < 700_000
    single_caption_graph = denograph.build([("a", "A dog runs."), ("b", "A cat sleeps.")], tmp_path)
    with pytest.raises(denograph.InputError, match="several captions"):
        approximate_entailment(single_caption_graph, 8)
