import pytest

from tests.api.cli.helpers import run_command, run_json_command


def test_evaluate_fits_without_the_test_pairs(sample_graph, sample_pairs, tmp_path):
    texts = [text for _, text in sample_pairs]
    rows = [
        f"{index}\t{texts[index]}\t{texts[index + offset]}\t{score}\t{label}\n"
        for index in range(0, 300, 5)
        for offset, score, label in ((1, 4, "ENTAILMENT"), (501, 1, "NEUTRAL"))
    ]
    header = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
    (train := tmp_path / "train.txt").write_text(header + "".join(rows[:83]))
    (test := tmp_path / "test.txt").write_text(header + "".join(rows[80:]))
    [report] = run_json_command("evaluate", "sts", sample_graph.address, test, "--train", train)
    fitted, shipped = report["rows"]
    assert (fitted["name"], shipped["name"], report["items"]) == ("fitted", "shipped", 40)
    # The pairs are captions of the graph. With their images left in it, this would be over 0.8.
    assert 0.5 < fitted["value"] < 0.8 and "Dropped 3 training items" in report["notes"][1]
    assert fitted["lead"]["value"] == pytest.approx(fitted["value"] - fitted["baseline"])
    assert "95% interval" in run_command("evaluate", "nli", sample_graph.address, test)


def test_evaluate_excludes_test_images_from_the_graph(sample_graph, sample_pairs, tmp_path):
    rows = ["image\tcaption", *map("\t".join, sample_pairs[-250:])]
    (test := tmp_path / "test.tsv").write_text("\n".join(rows))
    options = "--kind", "VP", "--count", 200
    [report] = run_json_command("evaluate", "approximate", sample_graph.address, test, *options)
    values = {row["name"]: row["value"] for row in report["rows"]}
    assert values["hypothesis only"] == 0.5 < values["shipped"] and "words + lin" in values
    assert "Dropped" in report["notes"][1] and "test images out of the graph" in report["notes"][2]
