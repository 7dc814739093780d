import math

import pytest

import denograph
from denograph.similarity import MEASURES, related, score


@pytest.mark.parametrize("measure", MEASURES)
def test_ranked_scores_equal_pairwise_scores(sample_graph, measure):
    query = "play football"
    results = related(sample_graph, query, 5, measure=measure)
    scores = [result.score for result in results]
    assert len(results) == 5 and scores == sorted(scores, reverse=True)
    expected_scores = [
        score(sample_graph, query, result.phrase, measure=measure) for result in results
    ]
    assert scores == pytest.approx(expected_scores, abs=1e-5)
    expected_counts = [sample_graph.association(query, result.phrase).shared for result in results]
    assert [result.shared for result in results] == expected_counts


def test_compositional_measures_need_only_word_vectors(sample_graph):
    assert not sample_graph.denotation("cat plays football")
    assert related(sample_graph, "cat plays football", measure="sum")
    assert not related(sample_graph, "cat plays football", measure="cosine")
    assert math.isnan(score(sample_graph, "zorilla", "dog", measure="sum"))


def test_unknown_measure_is_rejected(sample_graph):
    with pytest.raises(denograph.InputError, match="the measures are npmi"):
        related(sample_graph, "dog", measure="euclid")
