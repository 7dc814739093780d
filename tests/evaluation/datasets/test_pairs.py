import json

import pytest

import denograph
from denograph.evaluation.datasets.pairs import read_pairs

SICK_HEADER = "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
A, B = "A dog, wet, runs.", "A cat sleeps."


def read_pairs_from_text(directory, text):
    (path := directory / "data.txt").write_bytes(text.encode())
    return read_pairs(path, 20)


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\t{B}\n",
        f"{A}\t{B}\t\t\r\n\r\n",
        f"{A};{B}",
        f'"{A}",{B}',
        f'\ufeffMy pairs,,\n,,\nID, Hypothesis ,Premise\n7,{B},"{A}"\n,,\n',
        f"Sentence 1|Sentence 2|score\n{A}|{B}|3",
        f"{SICK_HEADER}1\t{A}\t{B}\t3\tNEUTRAL",
        json.dumps({"premises": [A], "hypothesis": B, "id": 1}),
    ],
)
def test_common_file_formats_give_the_same_pair(tmp_path, text):
    assert list(read_pairs_from_text(tmp_path, text).values()) == [((A,), B)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"a\tb\n{A}\t\n{A}\t{B}\n\t{B}\n", "line 2: the text is empty. Also invalid: line 4"),
        (f"{A},{B}", "4 fields; quote"),
        (f"premise,hypothesis\n{A},{B}", "line 2: 4 fields, but 2 columns"),
        (f"7\t{A}\t{B}", "may be an id"),
        (f"{A}\t{B}\tneutral", "or a label"),
        (f"{B}\n{B}", "expected two texts"),
        (f"source\ttarget\n{A}\t{B}", "an unrecognized header"),
        ('[{"premise": "a dog", "hypothesis": "a cat"}]', "one object on each line"),
        ("premise,hypothesis\n", "no rows"),
        ('{"premise": "a dog"}', "no premise and hypothesis"),
    ],
)
def test_ambiguous_or_invalid_file_is_rejected(tmp_path, text, message):
    with pytest.raises(denograph.CorpusError, match=message):
        read_pairs_from_text(tmp_path, text)
