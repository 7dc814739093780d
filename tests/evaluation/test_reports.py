"""A benchmark that names no images is still scored without its sentences' images."""

import pytest

import denograph
from denograph.evaluation.reports import evaluate

HEADER = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
PAIRS = [
    ("A poodle runs on the beach", "A surfer rides a wave", 3),
    ("A black dog is running", "The sea has a big wave", 2),
    ("A poodle runs on the beach", "A poodle is on the sand", 4),
    ("A child reads", "A truck stops", 1),
]


def write_benchmark(path, pairs):
    rows = (f"{index}\t{a}\t{b}\t{score}\tNEUTRAL\n" for index, (a, b, score) in enumerate(pairs))
    path.write_text(HEADER + "".join(rows))
    return path


def test_scores_equal_those_on_a_graph_without_the_test_images(tiny_graph, tmp_path):
    benchmark = write_benchmark(tmp_path / "test.txt", PAIRS)
    clean_graph = denograph.build(
        [("c", "A dog sleeps."), ("d", "A woman waves.")], tmp_path / "clean"
    )
    (report,), (expected,) = (
        evaluate("sts", graph, benchmark) for graph in (tiny_graph, clean_graph)
    )
    assert "Left 2 test images out of the graph." in report.notes
    assert report.rows[0].value == pytest.approx(expected.rows[0].value)


def test_graph_of_only_test_images_is_still_scored(tiny_graph, tmp_path):
    pairs = [*PAIRS, ("A dog sleeps", "A woman waves", 1)]
    (report,) = evaluate("sts", tiny_graph, write_benchmark(tmp_path / "test.txt", pairs))
    assert "Left 4 test images out of the graph." in report.notes and report.rows[0].value > 0
