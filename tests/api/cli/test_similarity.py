import json

from click.testing import CliRunner

from denograph.api.cli import app
from denograph.similarity import TextSimilarity
from tests.api.cli.helpers import run_command, run_json_command

PAIR = "A poodle runs on a beach.", "A dog runs."


def test_sts_and_nli_on_sentences(sample_graph):
    graph = sample_graph.address
    result = run_json_command("sts", graph, *PAIR)
    assert result["score"] == TextSimilarity(sample_graph).predict([PAIR])[0].score
    assert result["evidence"]["pairs"][0]["b"]["text"] == "dog run"
    output = run_command("sts", graph, *PAIR)
    assert "of 5" in output and "dog: hypernym of poodle" in output
    chain = run_json_command("nli", graph, "A cat.", *PAIR)["evidence"]["chain"]
    assert chain[-1]["rule"] == "hypernym"
    assert run_command("nli", graph, *PAIR).startswith("entailment")
    assert "Not entailed" in run_command("nli", graph, "A dog chases a boy.", "A boy chases a dog.")
    assert run_command("nli", graph, *PAIR, "--describes").startswith("yes")
    assert CliRunner().invoke(app, ["sts", graph, "one text"]).exit_code == 2


def test_predictions_for_a_file_have_its_line_numbers(tiny_graph, tmp_path):
    (path := tmp_path / "pairs.csv").write_text("premise,hypothesis\n\n" + ",".join(PAIR))
    assert run_command("nli", tiny_graph.address, "--file", path).splitlines() == [
        "line\tlabel\tentailment\tneutral\tcontradiction",
        "3\tentailment\t1.000\t0.000\t0.000",
    ]
    assert run_json_command("sts", tiny_graph.address, "--file", path)["line"] == 3


def test_generated_items_are_valid_input(sample_graph, tmp_path):
    items = run_command("items", sample_graph.address, "--count", 40, "--kind", "vp")
    (path := tmp_path / "items.jsonl").write_text(items)
    predictions = run_command("nli", sample_graph.address, "--describes", "--file", path, "--json")
    gold, predicted = (
        [json.loads(line)["describes"] for line in text.splitlines()]
        for text in (items, predictions)
    )
    assert sum(gold) == 20 and sum(a == b for a, b in zip(gold, predicted, strict=True)) > 28
