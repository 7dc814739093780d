import json
from math import exp, sqrt

import pytest
from click.testing import CliRunner

from denograph import DenographError, InputError
from denograph.api.cli import app
from denograph.metrics import document_frequencies, score
from tests.api.cli.helpers import run_command, run_json_command

HYPOTHESES = ["A dog runs fast.", "Birds sing"]
REFERENCES = [["a dog runs", "the dog sleeps all day"], ["birds sing"]]


def compute_scores(*arguments, **options):
    return {result.name: result.value for result in score(*arguments, **options)}


def test_scores_match_manual_calculation():
    scores = compute_scores(HYPOTHESES, REFERENCES, concepts=["dogs run park", ["birds"]])
    # Each n-gram occurs in one of two items, so all IDFs are equal and cosines follow from counts.
    first_cider = (3 / sqrt(12) + 2 / sqrt(6) + 1 / sqrt(2) + 1 / sqrt(20)) * exp(-1 / 72) / 2
    expected = {
        "BLEU-1": 5 / 6,
        "BLEU-2": sqrt(5 / 6 * 3 / 4),
        "BLEU-3": (5 / 6 * 3 / 4 * 1 / 2) ** (1 / 3),
        "BLEU-4": 0,
        "ROUGE-1": (6 / 7 + 1) / 2,
        "ROUGE-2": (4 / 5 + 1) / 2,
        "ROUGE-L": (2.44 * 0.75 / (1 + 1.44 * 0.75) + 1) / 2,
        "METEOR": (0.75 / (0.9 * 0.75 + 0.1) * (1 - 0.5 / 27) + 1 - 0.5 / 8) / 2,
        "CIDEr-D": 10 * (first_cider + 2) / 4 / 2,
        "coverage": (2 / 3 + 1) / 2,
    }
    assert {name: scores[name] for name in expected} == pytest.approx(expected)


def test_case_punctuation_and_line_breaks_are_ignored():
    metrics = ["bleu", "rouge", "meteor", "cider"]
    scores = compute_scores(["a DOG,\nruns fast !", "birds sing."], REFERENCES, metrics=metrics)
    assert scores == compute_scores(HYPOTHESES, REFERENCES, metrics=metrics)
    assert compute_scores(["cafe\u0301"], [["caf\xe9"]], metrics="rouge")["ROUGE-1"] == 1
    scores = compute_scores(["a DOG,\nruns fast !", ""], REFERENCES)
    assert scores["ROUGE-1"] == pytest.approx(3 / 7)


def test_significance_against_a_baseline(sample_graph):
    caption_sets = [
        sample_graph.image(image_id).captions for image_id in sample_graph.image_ids()[:60]
    ]
    hypotheses = [captions[0] for captions in caption_sets]
    references = [captions[1:] for captions in caption_sets]
    results = score(hypotheses, references, baseline=hypotheses[::-1], metrics=["bleu", "cider"])
    for result in results[::4]:
        low, high = result.interval
        assert result.p < 0.05 and 0 < low < result.value - result.baseline < high
    for baseline in hypotheses, ["", *hypotheses[1:]]:
        assert score(hypotheses, references, baseline=baseline, metrics="cider")[0].p == 1


@pytest.mark.parametrize(
    ("hypotheses", "references", "options", "message"),
    [
        (HYPOTHESES[:1], REFERENCES[:1], {}, "frequencies from at least 2 items, not 1"),
        (HYPOTHESES, REFERENCES[:1], {}, "`references` has 1 items, but there are 2 hypotheses"),
        (HYPOTHESES, [["a"], [" "]], {}, "item 2 has no references"),
        ({"1": "a"}, {"1": ["b"]}, {}, "not dictionaries"),
        ("ab", REFERENCES, {}, "not one string"),
        (HYPOTHESES, REFERENCES, {"metrics": ["spice"]}, "unknown metric"),
        (HYPOTHESES, REFERENCES, {"metrics": ["coverage"]}, "needs `concepts`"),
    ],
)
def test_invalid_input_is_rejected(hypotheses, references, options, message):
    with pytest.raises(InputError, match=message):
        score(hypotheses, references, **options)


def test_single_item_with_external_frequencies():
    frequencies = document_frequencies(REFERENCES)
    scores = compute_scores(HYPOTHESES[1:], REFERENCES[1:], frequencies=frequencies)
    assert scores["CIDEr-D"] == pytest.approx(5)


def test_all_file_layouts_give_equal_scores(tmp_path):
    annotations = [
        {"image_id": index, "caption": text}
        for index, texts in enumerate(REFERENCES)
        for text in texts
    ]
    results = [{"image_id": index, "caption": text} for index, text in enumerate(HYPOTHESES)]
    for file_name, content in {
        "lines.txt": "\ufeffA dog runs fast.\r\nBirds sing\r\n\r\n",
        "first.txt": "a dog runs\nbirds sing",
        "second.txt": "the dog sleeps all day\n\n",
        "repeated.txt": "A dog runs fast.\nA dog runs fast.\nBirds sing\n",
        "parallel.txt": "a dog runs\nthe dog sleeps all day\nbirds sing\n",
        "sets.txt": "dog_N#run_V\ndog_N#run_V\nbird\n",
        "ids.json": json.dumps(dict(enumerate(HYPOTHESES))),
        "results.json": json.dumps(results),
        "coco.json": json.dumps({"images": [{"id": 0}, {"id": 1}], "annotations": annotations}),
        "table.csv": "image;caption\n1;Birds sing\n0;A dog runs fast.\n",
        "half.json": json.dumps(
            [{"image_id": 0, "caption": ""}, {"image_id": 1, "caption": "birds sing"}]
        ),
        "lists.json": json.dumps(dict(enumerate(REFERENCES))),
    }.items():
        (tmp_path / file_name).write_text(content, "utf-8", newline="")

    def build_command(arguments):
        words = arguments.split()
        return ["metrics", *(word if word[0] == "-" else str(tmp_path / word) for word in words)]

    for arguments in (
        "lines.txt first.txt second.txt",
        "repeated.txt parallel.txt --concepts sets.txt",
        "ids.json coco.json",
        "table.csv lists.json",
        "results.json lists.json --frequencies coco.json",
    ):
        scores = {row["name"]: row["value"] for row in run_json_command(*build_command(arguments))}
        assert scores.pop("coverage", 1) == 1 and scores == compute_scores(HYPOTHESES, REFERENCES)
    assert run_json_command(*build_command("half.json coco.json --metric=rouge"))[0]["value"] == 0.5
    assert "1.0000" in run_command(*build_command("ids.json coco.json --baseline results.json"))
    for arguments, message in (
        ("repeated.txt first.txt", "3 lines"),
        ("lists.json coco.json", "several"),
    ):
        with pytest.raises(DenographError, match=message):
            CliRunner().invoke(app, build_command(arguments), catch_exceptions=False)
