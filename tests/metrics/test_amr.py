import penman
import pytest

import denograph
from denograph.metrics import smatch
from denograph.metrics.amr import build_amr_graph
from denograph.metrics.smatch_alignment import match_graphs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "Two men in hats ride a horse on a beach.",
            "(r / ride :ARG0 (m / man :quant (t / two) :ARG0-of (w / wear :ARG1 (h / hat)))"
            " :ARG1 (o / horse) :location (b / beach))",
        ),
        ("A man is not smiling.", "(s / smile :polarity - :ARG0 (m / man))"),
        (
            "A cat sleeps and a dog barks.",
            "(a / and :op1 (s / sleep :ARG0 (c / cat)) :op2 (b / bark :ARG0 (d / dog)))",
        ),
    ],
)
def test_reading_converts_to_the_expected_graph(text, expected):
    assert smatch(penman.encode(build_amr_graph(denograph.read(text))), expected).f == 1


def test_graphs_round_trip_through_penman_notation(sample_pairs):
    texts = [text for _, text in sample_pairs[::5]] + ['"(/:)"', "a dog jumps out of a box of hay"]
    for graph in map(build_amr_graph, denograph.read_many(texts)):
        assert match_graphs(penman.decode(penman.encode(graph)), graph).f == 1
