import re

from tests.api.cli.helpers import run_command, run_json_command


def test_reduce_and_entails():
    reductions = run_json_command("reduce", "a poodle")["reductions"]
    assert [(reduction["text"], reduction["rule"]) for reduction in reductions] == [
        ("dog", "hypernym"),
        ("animal", "hypernym"),
    ]
    assert reductions[1]["source"] == reductions[0]["id"]
    assert run_json_command("entails", "A poodle runs.", "an animal")["words"] == ["poodle"]
    assert run_command("entails", "A poodle runs.", "a cat").startswith("no\n")


def test_show(tiny_graph):
    result = run_json_command("show", tiny_graph.address, "dogs running")
    assert (result["phrase"]["text"], result["phrase"]["count"]) == ("dog run", 2)
    assert re.fullmatch("[0-9a-f]{16}", result["phrase"]["id"])
    assert result["captions"][0]["words"] == ["poodle", "runs"]
    assert (
        run_json_command("show", tiny_graph.address, "wave", "--kind", "V")["phrase"]["count"] == 1
    )


def test_an_empty_denotation_is_reported_with_suggestions(tiny_graph):
    for command, *arguments in ["show"], ["related"], ["npmi", "dog"]:
        output = run_command(command, tiny_graph.address, "a purple dog runs", *arguments)
        assert "describes no image" in output and "\ndog run" in output
    assert run_json_command("npmi", tiny_graph.address, "unicorn", "dog")["npmi"] is None


def test_npmi_and_related(sample_graph):
    result = run_json_command(
        "npmi", sample_graph.address, "play football", "tackle", "--captions", 1
    )
    assert result["npmi"] == sample_graph.npmi("play football", "tackle")
    assert len(result["captions"]) == 2
    rows = run_json_command("related", sample_graph.address, "dog", "-k", 3)["related"]
    assert [row["text"] for row in rows] == [row.text for row in sample_graph.related("dog", 3)]


def test_estimate_and_other_measures(sample_graph):
    graph = sample_graph.address
    assert "backed off" in run_command("estimate", graph, "tackle", "purple men play football")
    assert run_json_command("estimate", graph, "tackle", "play football")["is_exact"]
    assert run_json_command("related", graph, "dog", "--measure", "sum")["measure"] == "sum"
    assert "clarke" in run_command("related", graph, "dog", "--measure", "clarke")
