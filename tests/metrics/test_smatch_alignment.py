import random
from itertools import permutations

import penman
import pytest

from denograph import InputError
from denograph.metrics import score, smatch
from denograph.metrics.smatch_alignment import match_graphs
from tests.api.cli.helpers import run_json_command

REFERENCE_GRAPH = "(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))"
VARIABLES = "abcde"


@pytest.mark.parametrize(
    ("graph", "expected_counts"),
    [
        (REFERENCE_GRAPH, (7, 7, 7)),
        ("(x / WANT-01 :ARG1 (z / go-02 :ARG0 (y / boy :ARG0-of x)))", (7, 7, 7)),
        ("(w / want-01 :ARG0 (b / boy) :ARG0 b :ARG1 (g / go-02 :ARG0 b))", (7, 7, 7)),
        ("(w / want-01 :mod 4 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 b))", (7, 8, 7)),
        ("(w / want-01 :ARG0 (b / boy) :ARG1 (f / football))", (5, 6, 7)),
        ("(d / dog)", (1, 2, 7)),
    ],
)
def test_counts_match_manual_calculation(graph, expected_counts):
    assert smatch(graph, REFERENCE_GRAPH) == expected_counts


def test_mod_is_the_inverse_of_domain():
    assert smatch("(d / dog :mod (b / big))", "(d / dog :domain-of (b / big))").f == 1


def make_random_graph(rng):
    edges = {
        (rng.choice(VARIABLES), rng.choice([":x", ":y"]), rng.choice(VARIABLES)) for _ in range(7)
    }
    instances = [(variable, ":instance", rng.choice("pq")) for variable in VARIABLES]
    return penman.Graph([*instances, *edges])


def count_shared_triples(graph, reference, permutation):
    mapping = dict(zip(VARIABLES, permutation, strict=True))
    mapped_triples = {
        (mapping[source], role, mapping.get(target, target))
        for source, role, target in graph.triples
    }
    return len(mapped_triples & set(reference.triples)) + (mapping["a"] == "a")


def test_alignment_matches_brute_force_search():
    rng = random.Random(0)
    for _ in range(60):
        graph, reference = make_random_graph(rng), make_random_graph(rng)
        expected = max(
            count_shared_triples(graph, reference, permutation)
            for permutation in permutations(VARIABLES)
        )
        assert match_graphs(graph, reference).shared == expected
        assert match_graphs(graph, graph).f == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a / b))\n(c / d)", "line 1: '\\)' is outside"),
        ("(a / b :x (c / d)", "not PENMAN"),
        ("Title\n(a / b)", "line 1"),
        ("(a / b :x ())", "empty"),
        ("# only a comment", "empty"),
        ("(a / b) (c / d)", "2 graphs, but references has 1"),
        ("(a / b " + " ".join(f":x (v{n} / c)" for n in range(200)) + ")", "the limit is 100"),
    ],
)
def test_invalid_graphs_are_rejected(text, message):
    with pytest.raises(InputError, match=message):
        smatch(text, REFERENCE_GRAPH)


def parse_first_words(texts):
    """A stub AMR parser."""
    return [f"(x / {text.split()[0]})" for text in texts]


def score_sentence(text, **options):
    references = [["A cat sleeps.", "A dog chases a cat."]]
    return score([text], references, metrics="smatch", **options)[0].value


def test_sentences_are_scored_against_the_best_reference():
    assert score_sentence("The dog is chasing the cat") == 1
    assert 1 > score_sentence("A cat chases a dog.") > score_sentence("")


def test_custom_amr_parser():
    assert score_sentence("A bird.", amr_parser=parse_first_words) == 1
    with pytest.raises(InputError, match="returned 0 graphs for 3"):
        score_sentence("A bird.", amr_parser=lambda _: [])


def test_smatch_command_ignores_comments(tmp_path):
    (graphs := tmp_path / "a.txt").write_text(f"# ::snt Go (now\n{REFERENCE_GRAPH}\n")
    (references := tmp_path / "b.txt").write_text("(d / dog)  # a note\n")
    expected = {"precision": 1 / 7, "recall": 0.5, "f": pytest.approx(2 / 9)}
    assert run_json_command("smatch", graphs, references) == expected


def test_metrics_command_imports_a_custom_amr_parser(tmp_path):
    (hypotheses := tmp_path / "a.txt").write_text("A bird\n")
    (references := tmp_path / "b.txt").write_text("A fish\n")
    parser = "tests.metrics.test_smatch_alignment:parse_first_words"
    options = "--metric", "smatch", "--amr-parser", parser
    assert run_json_command("metrics", hypotheses, references, *options)[0]["value"] == 1
