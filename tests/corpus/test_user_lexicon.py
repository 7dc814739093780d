import pytest

import denograph
from denograph import CorpusError
from denograph.corpus.user_lexicon import read_lexicon
from denograph.graph.validation import validate_graph
from denograph.reducers.lexicon import LexiconEntry
from denograph.similarity import Entailment
from tests.api.cli.helpers import run_command, run_json_command

LEXICON = """word\thypernyms\tsynonyms
cobot\trobot\tcollaborative robot, co-bot
robot arm\trobot
zorb\tvehicle
crane\tmachine, not bird
hound dog\t\tdog
stant\timplant
"""
CAPTIONS = [
    ("1", "Two cobots lift a box."),
    ("2", "A collaborative robot lifts a crate."),
    ("3", "A robot arm welds a frame."),
    ("4", "A man rides a zorb."),
    ("5", "A crane stands in a yard."),
    ("6", "A poodle sleeps."),
    ("7", "A doctor holds a stant."),
    ("8", "The co-bot waits."),
]


def write_lexicon(directory, text, encoding="utf-8"):
    (path := directory / "words.txt").write_bytes(text.encode(encoding))
    return path


@pytest.fixture(scope="module")
def lexicon_graph(tmp_path_factory):
    path = write_lexicon(directory := tmp_path_factory.mktemp("lexicon"), LEXICON)
    denograph.build(CAPTIONS, directory / "graph", lexicon=path).close()
    path.unlink()
    return denograph.open(directory / "graph")


@pytest.mark.parametrize(
    ("query", "expected_ids"),
    [
        ("robot", "1238"),
        ("collaborative robots lifting", "12"),
        ("a co-bot", "128"),
        ("arm", ""),
        ("a person rides a vehicle", "4"),
        ("a machine stands", "5"),
        ("bird", ""),
        ("dogs", "6"),
        ("a hound dog is sleeping", "6"),
        ("animal", "6"),
        ("holding an implant", "7"),
    ],
)
def test_lexicon_is_stored_and_used_for_queries(
    lexicon_graph, copy_to_backend, query, expected_ids
):
    assert list(copy_to_backend(lexicon_graph).denotation(query)) == list(expected_ids)


def test_lexicon_affects_edges_search_and_entailment_of_its_graph_only(lexicon_graph, tmp_path):
    validate_graph(lexicon_graph)
    assert [edge.text for edge in lexicon_graph.parents("cobot")] == ["robot"]
    assert lexicon_graph.phrases_with("dogs")[0].text == "hound dog"
    (prediction,) = Entailment(lexicon_graph).predict([("A cobot waits.", "A robot waits.")])
    assert [step.text for step in prediction.evidence.chain] == ["robot wait"]
    default_graph = denograph.build(CAPTIONS, tmp_path)
    assert default_graph.denotation("robot") == {"2"}
    assert not denograph.entails("a zorb", "a vehicle")


def test_worker_processes_use_the_lexicon(tmp_path, monkeypatch):
    monkeypatch.setattr("denograph.graph.builder.shards.SHARD_CAPTIONS", 1)
    graph = denograph.build(CAPTIONS, tmp_path / "g", 2, lexicon=write_lexicon(tmp_path, LEXICON))
    assert len(graph.denotation("cobot")) == 3


def test_unknown_noun_listing_is_a_valid_lexicon(tmp_path):
    denograph.build([*CAPTIONS, ("9", "A boy pushes a zorb.")], graph := tmp_path / "graph")
    listing = run_command("info", graph, "--unknown")
    assert listing.splitlines()[1] == "zorb\t2\t\t" and "animal" not in listing
    path = write_lexicon(tmp_path, listing.replace("zorb\t2\t", "zorb\t2\tball"))
    run_command("upgrade", graph, "--lexicon", path)
    run_command("upgrade", graph)
    assert "zorb" not in [noun["text"] for noun in run_json_command("info", graph, "--unknown")]
    assert run_json_command("show", graph, "ball")["phrase"]["count"] == 2


def test_upgrade_removes_a_lexicon(tmp_path):
    expected = denograph.build(CAPTIONS, tmp_path / "plain").manifest
    denograph.build(CAPTIONS, graph := tmp_path / "graph", lexicon=write_lexicon(tmp_path, LEXICON))
    run_command("upgrade", graph, "--no-lexicon")
    assert denograph.open(graph).manifest == expected


@pytest.mark.parametrize("delimiter", "\t,")
def test_cell_can_list_words_on_several_lines(tmp_path, delimiter):
    text = 'word,hypernyms,synonyms\ncobot,"robot\nmachine",hal\n'.replace(",", delimiter)
    assert read_lexicon(write_lexicon(tmp_path, text)) == (
        LexiconEntry("cobot", ("machine", "robot"), ("hal",)),
    )


@pytest.mark.parametrize(
    "text",
    [
        'Word,Hypernym,Synonyms\r\nCobots,Robots,"Co-bot, HAL"\r\n,,\r\n',
        "My words\n\nsynonym 1;notes;term;is a;synonym 2\nco-bot;new; cobot ;robot;hal\n",
        "word|synonyms|hypernyms\ncobot|hal\nword|synonyms|hypernyms\nhal|co-bot|robot",
    ],
)
def test_reads_spreadsheet_exports(tmp_path, text):
    entries = read_lexicon(write_lexicon(tmp_path, text, "utf-8-sig"))
    assert entries == (LexiconEntry("cobot", ("robot",), ("co-bot", "hal")),)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a1,b1\n\nb1,c1\nc1,a1\nd1,a1", "line 5: the hypernyms form a cycle"),
        ("zorb,ball\nanimal,poodle", "line 3: .* cycle: .*poodle → dog"),
        ("zorb,zorbs", "line 2: .* cycle: zorb → zorb"),
        ("poodle,,animal", "line 2: .* cycle"),
        (",ball", "line 2: expected one word in the row, but found 0"),
        ("zorb,ball,orb,globe", "line 2: 4 fields, but 3 columns"),
        ("crane,machine, not bird", "line 2: 'not bird' is among the synonyms"),
        ("zorb,=1+1", "line 2: '=1\\+1' is not a word"),
        ("poodle,not animal", "line 2: animal is not a direct hypernym of poodle, which has dog"),
        ("person,,animal", "line 2: person and animal cannot be synonyms"),
        ("\n".join(f"w{n},w{n + 1}" for n in range(21)), "line 2: w0 has more than 20 direct"),
        ("", "no rows below its header"),
    ],
)
def test_invalid_row_is_rejected_with_its_line_number(tmp_path, rows, cause):
    path = write_lexicon(tmp_path, f"word,hypernyms,synonyms\n{rows}")
    with pytest.raises(CorpusError, match=cause):
        denograph.build(CAPTIONS, tmp_path / "graph", lexicon=path)
    assert not (tmp_path / "graph").exists()


def test_reads_markdown_table_with_articles_and_null_markers(tmp_path):
    text = "| word | hypernyms | synonyms |\n|---|---|---|\n| cobot | a robot | none |"
    assert read_lexicon(write_lexicon(tmp_path, text)) == (LexiconEntry("cobot", ("robot",), ()),)
    with pytest.raises(CorpusError, match="'hypernims' is neither"):
        read_lexicon(write_lexicon(tmp_path, text.replace("hypernyms", "hypernims")))


def test_missing_header_is_rejected(tmp_path):
    with pytest.raises(CorpusError, match="line 1: expected a header"):
        read_lexicon(write_lexicon(tmp_path, "zorb\tball\n"))
