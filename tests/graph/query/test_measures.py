import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import denograph
from denograph.graph.query.measures import count_overlap, count_overlaps
from denograph.utils.arrays import RaggedArray


@pytest.mark.parametrize(
    ("a", "b", "npmi", "probability"),
    [
        ("dog run", "dog", math.log(4 * 2 / (2 * 3)) / -math.log(2 / 4), 2 / 3),
        ("dog", "animal", 1, 1),
        ("dog", "woman", -1, 0),
        ("a black dog is running", "dog run", 0.5, 0.5),
        ("dog", "unicorn", math.nan, math.nan),
        ("unicorn", "dog", math.nan, math.nan),
    ],
)
def test_npmi_and_probability(backend_tiny_graph, a, b, npmi, probability):
    assert backend_tiny_graph.npmi(a, b) == backend_tiny_graph.npmi(b, a) or math.isnan(npmi)
    assert backend_tiny_graph.npmi(a, b) == pytest.approx(npmi, nan_ok=True)
    assert backend_tiny_graph.probability(a, given=b) == pytest.approx(probability, nan_ok=True)


def test_npmi_is_one_for_phrases_that_describe_every_image(tmp_path):
    assert denograph.build([("a", "a dog")], tmp_path).npmi("dog", "animal") == 1


def test_single_and_batched_associations_agree(backend_sample_graph):
    graph = backend_sample_graph
    pairs = [("person", "dog"), ("a man runs on a beach", "beach"), ("poodle", "person")]
    pairs += [("dog", "dogs"), ("unicorn", "dog"), ("dog", "piano")]
    for (a, b), batched in zip(pairs, graph.associations(pairs), strict=True):
        single = graph.association(a, b)
        assert (single.shared, single.a.count) == (batched.shared, batched.a.count)
        expected = graph.npmi(a, b), graph.probability(a, b), graph.probability(b, a)
        for result in single, batched:
            np.testing.assert_equal((result.npmi, result.a_given_b, result.b_given_a), expected)


@given(st.lists(st.sets(st.integers(0, 39).map(lambda n: 64 * n + n)), min_size=1, max_size=6))
def test_count_overlaps_of_dense_and_sparse_sets(sets):
    rows_a, rows_b = np.indices((len(sets), len(sets))).reshape(2, -1)
    counts = count_overlaps(RaggedArray.from_rows(list(map(sorted, sets))), rows_a, rows_b, 2600)
    assert counts.tolist() == [len(sets[a] & sets[b]) for a, b in zip(rows_a, rows_b, strict=True)]


@given(st.sets(st.integers(0, 999)), st.sets(st.integers(0, 999), max_size=3))
def test_count_overlap_with_a_small_and_a_large_set(set_a, small_set):
    for set_b in small_set, small_set | set(range(500)):
        array_a, array_b = np.array(sorted(set_a), np.int32), np.array(sorted(set_b), np.int32)
        assert count_overlap(array_a, array_b, 1000) == len(set_a & set_b)
