import pytest

from denograph import CorpusError
from tests.corpus.helpers import CAT, DOG, load_captions


def test_reads_conceptual_captions(write_file):
    path = write_file(f"{DOG}\thttp://example.org/a\n{CAT}\thttp://example.org/b.jpg\n")
    assert load_captions(path) == {"http://example.org/a": [DOG], "http://example.org/b.jpg": [CAT]}


def test_image_ids_are_read_verbatim(write_file):
    path = write_file("id,text\n007,a\n1e5,b\nNA,c\n")
    assert list(load_captions(path)) == ["007", "1e5", "NA"]
    assert list(load_captions(write_file("x.jpg.1#0\ta dog\n"))) == ["x.jpg.1"]


def test_unclosed_quote_does_not_consume_later_rows(write_file):
    path = write_file('image\tcaption\n1.jpg\t"A dog\n2.jpg\tA ruler of 12"\n')
    with pytest.raises(CorpusError, match=r"line 2: .* `multiline=False`"):
        load_captions(path)
    path = write_file('image\tcaption\n1.jpg\t"A dog\n2.jpg\tA "big" cat\n')
    assert load_captions(path) == {"1.jpg": ['"A dog'], "2.jpg": ['A "big" cat']}


def test_quoted_caption_can_span_lines(write_file):
    path = write_file('image,caption\n1.jpg,"A dog\nruns, fast"\n2.jpg,A cat\n')
    assert load_captions(path) == {"1.jpg": ["A dog\nruns, fast"], "2.jpg": ["A cat"]}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('1.jpg#0\t"A sign says ""stop""."\n', 'A sign says "stop".'),
        ('"1.jpg#0","A dog, wet."\n', "A dog, wet."),
        ('1.jpg#0\t"A dog.\nIt runs."\n', "A dog.\nIt runs."),
        ('1.jpg#0\t"A dog\n2.jpg#0\tA ruler of 12"\n', '"A dog'),
        ('image,caption\n1.jpg,A red sign, "stop", and a dog\n', 'A red sign, "stop", and a dog'),
        ("image,caption\n1.jpg,A dog, wet.\n2.jpg,A cat, dry.\n", "A dog, wet."),
    ],
)
def test_caption_keeps_literal_quotes_and_commas(write_file, content, expected):
    assert load_captions(write_file(content))["1.jpg"] == [expected]


@pytest.mark.parametrize(
    "content",
    [
        "1.jpg,A dog.,train\n2.jpg,A cat.,test\n",
        "1.jpg#0\tA dog.\ttrain\n2.jpg#0\tA cat.\ttest\n",
        "image\tcaption\n1.jpg\tA dog.\ttrain\n2.jpg\tA cat.\ttest\n",
    ],
)
def test_unnamed_column_is_rejected(write_file, content):
    with pytest.raises(CorpusError, match="3 fields, but 2 columns"):
        load_captions(write_file(content))
