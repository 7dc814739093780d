import json

import pytest

import denograph
from denograph.evaluation.datasets.benchmarks import read_benchmark

SICK_HEADER = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
MPE_HEADER = (
    "ID\tpremise1\tpremise2\tpremise3\tpremise4\thypothesis\tcontradiction_judgments\tgold_label\n"
)
A, B = "A dog, wet, runs.", "A cat sleeps."


def write_file(directory, text, name="data.txt"):
    (directory / name).write_bytes(text.encode())
    return directory / name


def test_sts_with_crlf_quotes_and_a_blank_score(tmp_path):
    write_file(tmp_path, "4.2\r\n\r\n0\r\n", "STS.gs.x.txt")
    path = write_file(tmp_path, f'"{A}\t{B}\r\n{A}\t{A}\r\n{B}\t{A}\r\n', "STS.input.x.txt")
    split = read_benchmark(path, scored=True)
    rows = [(example.item.premises[0], example.gold) for example in split.examples]
    assert rows == [(f'"{A}', 4.2), (B, 0)]
    assert split.skipped_count == 1
    write_file(tmp_path, "4.2\n", "STS.gs.x.txt")
    with pytest.raises(denograph.CorpusError, match="3 lines, but"):
        read_benchmark(path, scored=True)


def test_sick_has_a_score_and_a_label(tmp_path):
    path = write_file(tmp_path, f"{SICK_HEADER}1\t{A}\t{B}\t3\tNEUTRAL\n")
    assert read_benchmark(path, scored=True).examples[0].gold == 2.5
    assert read_benchmark(path, scored=False).examples[0].gold == "neutral"


def test_sick_exported_by_a_spreadsheet(tmp_path):
    text = f'SICK;;\nSentence A;Sentence B;Relatedness score\n"{A}";{B};3,0\n;;\n'
    split = read_benchmark(write_file(tmp_path, text), scored=True)
    assert split.examples == [(((A,), B), 2.5, None)]


def test_mpe_with_spaces_instead_of_its_last_tab(tmp_path):
    premises = "\t".join(f"7.jpg#{number}/{A}" for number in range(4))
    path = write_file(tmp_path, f"{MPE_HEADER}1\t{premises}\t{B}\t3    contradiction\n")
    split = read_benchmark(path, scored=False)
    assert split.examples == [(((A,) * 4, B), "contradiction", "7.jpg")]


def test_snli_row_without_a_majority_label_is_skipped(tmp_path):
    rows = [
        {"sentence1": A, "sentence2": B, "gold_label": label, "captionID": "7.jpg#1"}
        for label in ("-", "neutral")
    ]
    split = read_benchmark(write_file(tmp_path, "\n".join(map(json.dumps, rows))), scored=False)
    assert (split.examples, split.skipped_count) == ([(((A,), B), "neutral", "7.jpg")], 1)


@pytest.mark.parametrize(
    ("row", "message"),
    [(f"1\t{A}\t\t3", "line 2: the text is empty"), (f"1\t{A}\t{B}\t9", "line 2: the score '9'")],
)
def test_invalid_row_error_names_its_line(tmp_path, row, message):
    with pytest.raises(denograph.CorpusError, match=message):
        read_benchmark(write_file(tmp_path, SICK_HEADER + row), scored=True)
