import json

import pytest

from denograph import CorpusError
from denograph.corpus.loader import read_corpus
from tests.corpus.helpers import CAT, DOG, load_captions

ROWS = [{"image": "1.jpg", "caption": DOG}, {"image": "2.jpg", "caption": CAT}]


@pytest.mark.parametrize("file_name", ["captions.txt", "captions.txt.gz"])
@pytest.mark.parametrize(
    "content",
    [
        f"1.jpg#0\t{DOG}\n2.jpg#0\t{CAT}\n",
        f"My captions\n\n1.jpg#0\t{DOG}\r\n\r\n2.jpg#0\t{CAT}",
        f"image,caption\n1.jpg,{DOG}\n2.jpg,{CAT}\n",
        f'\ufeffImage,CAPTION\r\n"1.jpg","{DOG}"\r\n,\r\n2.jpg,{CAT}\r\n',
        f"Export of May;;\n\nFile Name;Description;\n1.jpg;{DOG};\n2.jpg;{CAT};\n",
        f"image_name| comment_number| comment\n1.jpg| 0| {DOG}\n2.jpg| 4   {CAT}\n",
        f"caption\timage\n{DOG}\t1.jpg\ncaption\timage\n{CAT}\t2.jpg\n",
        f"1.jpg\t{DOG}\n2.jpg\t{CAT}\n",
        f"A title\t\n{DOG}\t1.jpg\tdog\n{CAT}\t2.jpg\tcat\n",
        json.dumps(ROWS, indent=2),
        "\n\n".join(map(json.dumps, ROWS)),
    ],
)
def test_layout_is_detected_from_content(write_file, content, file_name):
    assert load_captions(write_file(content, file_name)) == {"1.jpg": [DOG], "2.jpg": [CAT]}


@pytest.mark.parametrize(
    ("content", "file_name", "message"),
    [
        ("", "a.csv", "empty"),
        ("image,caption\n", "a.csv", "no captions"),
        ("just some words\n", "a.txt", "line 1: unknown layout"),
        ("a,b\n1,2\n", "a.csv", "line 1: no image column"),
        ("image,text,description\n1,a,b\n", "a.csv", "line 1: several caption columns"),
        ("image,caption,city\n1,a, b,Oslo\n", "a.csv", "line 2: 4 fields"),
        ("image,caption\n1,a\n,b\n", "a.csv", "line 3: no image id"),
        ("1.jpg#0\ta\nnonsense\n", "a.token", "line 2: expected"),
        ("image,caption\n1," + "dog " * 2000, "a.csv", "line 2: .* limit"),
        (b"image,caption\n1,caf\xe9\n", "a.csv", "line 2: not UTF-8"),
        ('{"image": 1, "caption": "a"}\n{"image": }', "a.jsonl", "line 2: invalid JSON"),
        ('{"annotations": [{"image_id": 1}]}', "a.json", "lacks 'caption'"),
        ('[{"image": 1, "caption": 5}]', "a.json", "expected text"),
        ("not parquet", "a.parquet", "Parquet"),
    ],
)
def test_error_names_file_and_line(write_file, content, file_name, message):
    with pytest.raises(CorpusError, match=f"{file_name}.*{message}"):
        read_corpus(write_file(content, file_name))
