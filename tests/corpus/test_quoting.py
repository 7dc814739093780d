import csv
import io

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import denograph
from denograph import CorpusError
from denograph.corpus.files import read_caption_file
from denograph.corpus.records import ColumnSelection
from denograph.evaluation.datasets.pairs import read_pairs
from tests.api.cli.helpers import run_command

STRAY_QUOTES = 'image,caption\n1.jpg,"A dog\n2.jpg,A cat, asleep\n\n3.jpg,A ruler of 12"\n'


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("quoting") / "captions.txt"


def read_captions(path, text, **options):
    """Write `text` to `path`, and return its (image id, caption) pairs."""
    path.write_bytes(text.encode())
    return [
        (record.image_id, record.caption)
        for record in read_caption_file(path, ColumnSelection(**options))
    ]


@pytest.mark.parametrize(
    ("text", "caption"),
    [
        ('image\tcaption\tsplit\n1.jpg\t"A dog.\nIt runs."\ttrain\n', "A dog.\nIt runs."),
        ('image,caption\n1.jpg,"Tags:\n1girl,solo,dog"\n', "Tags:\n1girl,solo,dog"),
        ('image,caption\n1.jpg,"A dog.  \n\n2020, in May"\n', "A dog.  \n\n2020, in May"),
        ('caption\timage\n"A dog.\nIt runs."\t1.jpg\n', "A dog.\nIt runs."),
        ('caption,image\n"\nA dog.",1.jpg\n', "A dog."),
        ('"A dog.\nIt runs."\t1.jpg\n', "A dog.\nIt runs."),
        ('image,caption,"long\nname"\n1.jpg,"A\ndog" ,x\n', "A\ndog"),
        ('image,caption,data\n1.jpg,A dog.,"' + "2,x y\n" * 40_000 + '"\n', "A dog."),
        ('image,caption\n1.jpg,"dog,wet\ncat,dry,old"\n', "dog,wet\ncat,dry,old"),
    ],
    ids=range(9),
)
def test_quoted_line_break_stays_in_its_cell(path, text, caption):
    assert read_captions(path, text) == [("1.jpg", caption)]


@pytest.mark.parametrize(
    "text",
    [
        STRAY_QUOTES,
        'id,caption\n7,"A dog\n12,A ruler of 12"\n',
        'id,caption\nrex,"A dog\nruler,A ruler of 12"\n',
        'image\tcaption\tcity\n1.jpg\t"A dog\tOslo\n2.jpg\tA cat\n3.jpg\tOf 12"\tRome\n',
        'caption\timage\n"A dog\thttp://a.org/1\nA ruler of 12"\thttp://a.org/2\n',
    ],
)
def test_full_rows_between_quotes_are_rejected(path, text):
    with pytest.raises(CorpusError, match=r"line 2: .* `multiline=True` .* `multiline=False`"):
        read_captions(path, text)
    assert len(read_captions(path, text, multiline=True)) == 1
    row_count = len(text.split("\n")) - 2 - ("\n\n" in text)
    assert len(read_captions(path, text, multiline=False)) == row_count


def test_malformed_cell_does_not_become_an_image(path):
    with pytest.raises(CorpusError, match="line 2: a quote does not close"):
        read_captions(path, 'image,caption\n1.jpg,"A sign.\nIt says "stop", in red"\n')


def test_commands_accept_the_multiline_option(tmp_path):
    (source := tmp_path / "a.csv").write_text(STRAY_QUOTES)
    run_command("build", source, "-o", graph := tmp_path / "graph", "--multiline")
    assert denograph.open(graph).image_ids() == ["1.jpg"]
    run_command("add", graph, source, "--no-multiline", "--replace")
    assert denograph.open(graph).image("1.jpg").captions == ['"A dog']


FRAGMENTS = [*'\n\n\t,;|" ', "\r\n", "\n\n", "dog", "A cat.", "1girl", "12", "7.jpg", "é"]
cell_texts = st.lists(st.sampled_from(FRAGMENTS), max_size=8).map("".join)
table_rows = st.lists(st.tuples(cell_texts.filter(str.strip), cell_texts), min_size=1, max_size=4)
headers = st.permutations(["image", "caption"]) | st.permutations(["image", "caption", "note"])


@settings(max_examples=max(500, settings().max_examples))
@example([("A dog\n7.jpg,A cat", "")], ["image", "caption"], "{}.jpg", ",", csv.QUOTE_MINIMAL, "\n")
@given(
    table_rows,
    headers,
    st.sampled_from(["{}.jpg", "{}", "img_{}", "http://a.org/{}"]),
    st.sampled_from("\t,;|"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_csv_module_output_round_trips(
    path, rows, names, id_format, delimiter, quoting, terminator
):
    table = [
        {"image": id_format.format(index), "caption": caption, "note": note}
        for index, (caption, note) in enumerate(rows)
    ]

    def format_row(values):
        options = {"delimiter": delimiter, "quoting": quoting, "lineterminator": terminator}
        csv.writer(buffer := io.StringIO(), **options).writerow(values)
        return buffer.getvalue()

    def normalize_cell(text):
        return text.replace("\r\n", "\n").strip()

    row_texts = [format_row(row[name] for name in names) for row in table]
    path.write_bytes((format_row(names) + "".join(row_texts)).encode())
    expected = [
        (
            row["image"],
            normalize_cell(row["caption"]),
            normalize_cell(row["note"]) * ("note" in names),
        )
        for row in table
    ]

    def read_table(multiline):
        records = read_caption_file(path, ColumnSelection(multiline=multiline))
        return [
            (record.image_id, record.caption, record.attributes.get("note", ""))
            for record in records
        ]

    assert read_table(True) == expected
    try:
        assert read_table(None) == expected
    except CorpusError as error:
        assert "`multiline=True`" in str(error)
        lines_by_row = [
            [line for line in text.splitlines() if line.strip('\t,;|" ')] for text in row_texts
        ]
        assert any(lines[1:] and all(delimiter in line for line in lines) for lines in lines_by_row)


@pytest.mark.parametrize("suffix", [".tsv", ".csv"])
def test_saved_selection_round_trips(tmp_path, suffix):
    pairs = [
        ("1.jpg", "A dog runs.\n\nIt is brown, and wet."),
        ("2.jpg", 'A "cat".\n3.jpg\tA cow.\n4.jpg,A hen.'),
    ]
    graph = denograph.build(pairs, tmp_path / "graph")
    graph.select().save(saved_path := tmp_path / f"saved{suffix}")
    assert (
        denograph.build(saved_path, tmp_path / "rebuilt").select().images()
        == graph.select().images()
    )


def test_pair_file_can_have_quoted_line_breaks(path):
    for header in "premise\thypothesis\n", "":
        path.write_text(f'{header}"A dog runs.\nIt is wet."\tA dog runs.\n')
        assert list(read_pairs(path, 1).values()) == [(("A dog runs. It is wet.",), "A dog runs.")]
    path.write_text('premise\thypothesis\nA dog.\t"A pet\nA ruler.\tOf 12"\n')
    with pytest.raises(CorpusError, match=r"line 2: .* also a full row"):
        read_pairs(path, 1)
