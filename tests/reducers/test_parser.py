import pytest
import spacy

import denograph
from denograph import InputError
from denograph.reducers.parser import BUILTIN_PARSER_DIRECTORY, Parser
from denograph.reducers.reader import Reader


def test_spelling_correction_skips_names_and_unknown_words():
    assert denograph.read("a shop in Streat").phrase.text == "shop in streat"
    assert denograph.read("a shop in a streat").phrase.text == "shop in street"
    assert denograph.read("a zorblax").phrase.text == "zorblax"


@pytest.mark.parametrize(
    "text", ["A dog 🐕 runs", "A dog runs [photo]", "A #dog runs", "A dog\r\nruns"]
)
def test_special_characters_do_not_affect_other_words(text):
    assert denograph.entails(text, "a dog runs")


def test_fast_pipeline_agrees_with_spacy(sample_pairs):
    texts = [caption.lower().rstrip(".") for _, caption in sample_pairs]
    parser, columns = Parser(), ["TAG", "HEAD", "DEP"]
    expected_docs = spacy.load(BUILTIN_PARSER_DIRECTORY).pipe(map(parser._tokenize_text, texts))
    for actual, expected in zip(parser.parse_to_docs(texts), expected_docs, strict=True):
        assert actual.to_array(columns).tolist() == expected.to_array(columns).tolist()


def test_builtin_parser_is_under_ten_megabytes():
    assert sum(path.stat().st_size for path in BUILTIN_PARSER_DIRECTORY.rglob("*")) < 10e6


def test_parser_argument_selects_another_pipeline(tmp_path):
    nlp = spacy.load(BUILTIN_PARSER_DIRECTORY)
    nlp.meta["name"] = "other"
    nlp.to_disk(tmp_path / "other")
    graph = denograph.build([("a", "A dog runs.")], tmp_path / "graph", parser=tmp_path / "other")
    assert graph.denotation("an animal is running") == {"a"}
    parser_id = graph.manifest.reader["parser"]
    upgraded_graph = denograph.upgrade(tmp_path / "graph", parser=BUILTIN_PARSER_DIRECTORY)
    assert upgraded_graph.manifest.reader["parser"] != parser_id
    spacy.blank("en").to_disk(tmp_path / "blank")
    for name in (str(tmp_path / "blank"), "no_such_pipeline"):
        with pytest.raises(InputError, match="pipeline"):
            denograph.read("A dog runs.", parser=name)


def test_vocabulary_size_is_bounded(monkeypatch):
    monkeypatch.setattr("denograph.reducers.parser.WORD_CACHE_SIZE", 100)
    reader = Reader()
    expected_reading, initial_size = reader.read("A dog runs."), len(reader.parser.nlp.vocab)
    for batch in range(5):
        list(reader.read_many(f"A w{batch}x{number} runs." for number in range(150)))
    assert len(reader.parser.nlp.vocab) <= initial_size + 450
    assert reader.read("A dog runs.") == expected_reading
