import pytest
from hypothesis import given, settings
from msgspec import structs

import denograph
from denograph import CorpusError, ReaderMismatchError, StaleIndexError
from denograph.reducers.reader import Reader, get_shared_reader
from denograph.retrieval import Searcher, index
from tests.api.cli.helpers import run_command
from tests.captions import corpora
from tests.graph.builder.helpers import read_checksums

FILE_CONTENTS = {
    "dogs.csv": "image,caption,rater\n1,A dog runs.,p\n1,A poodle runs.,q\n3,A black dog sits.,p",
    "cats.csv": "image,caption,rater\n2,A cat runs.,p\n1,A dog runs.,r\n1,A black dog runs.,r",
    "more/dogs.csv": "image,caption\n0,A black dog is sitting.\n9,A zorb.",
}


@pytest.fixture
def files(tmp_path):
    (tmp_path / "more").mkdir()
    for name, text in FILE_CONTENTS.items():
        (tmp_path / name).write_text(text)
    return [tmp_path / name for name in FILE_CONTENTS]


@settings(max_examples=15)
@given(corpora, corpora)
def test_addition_equals_full_build(tmp_path_factory, old_pairs, new_pairs):
    new_pairs = [pair for pair in new_pairs if pair not in old_pairs] or [("z", "A dog runs.")]
    added_directory, full_directory = (
        tmp_path_factory.mktemp("added"),
        tmp_path_factory.mktemp("full"),
    )
    denograph.build(old_pairs, added_directory)
    expected = denograph.build(old_pairs + new_pairs, full_directory).manifest
    assert structs.replace(denograph.add(new_pairs, added_directory).manifest, notes=[]) == expected
    assert read_checksums(added_directory) == read_checksums(full_directory)


@pytest.mark.parametrize("options", [{}, {"prefix": True}, {"min_images": 2, "max_units": 3}])
def test_files_are_added_once_with_the_stored_settings(files, tmp_path, options):
    expected = denograph.build(files, tmp_path / "full", **options)
    denograph.build(files[0], added_directory := tmp_path / "added", **options)
    for path in *files[1:], files[1]:
        run_command("add", added_directory, path)
    assert denograph.open(added_directory).manifest == expected.manifest
    assert read_checksums(added_directory) == read_checksums(tmp_path / "full")


@pytest.mark.parametrize("prefix", [False, True])
def test_unread_part_of_a_stored_file_is_added(tmp_path, prefix):
    rows = "image,caption,alt,split\n1,A dog.,A pet.,train\n2,A cat.,A pet.,val\n"
    (path := tmp_path / "all.csv").write_text(rows)
    denograph.build(path, directory := tmp_path / "graph", split="train", prefix=prefix)

    def add_and_list_captions(**options):
        return [
            image.captions for image in denograph.add(path, directory, **options).select().images()
        ]

    assert add_and_list_captions() == [["A dog."]]
    assert add_and_list_captions(split="dev") == [["A dog."], ["A cat."]]
    assert add_and_list_captions(caption_column="alt") == [["A dog.", "A pet."], ["A cat."]]
    path.write_text(rows + "3,A cow.,,train\n")
    assert add_and_list_captions() == [["A dog.", "A pet."], ["A cat."], ["A cow."]]
    assert "source" not in denograph.open(directory).phrase_index.attributes


def test_source_can_be_added_to_a_pulled_slice(files, tmp_path):
    graph_slice = denograph.build(files[0], tmp_path / "full").slice("poodle")
    denograph.pull(graph_slice, tmp_path / "slice")
    assert denograph.add(files[0], tmp_path / "slice").image_ids() == ["1", "3"]


def test_stored_split_and_columns_apply_only_to_files_that_have_them(files, tmp_path):
    (path := tmp_path / "splits.csv").write_text("image,en,split\n7,A cow.,train\n8,A hen.,test")
    denograph.build(path, directory := tmp_path / "graph", split="train", caption_column="en")
    denograph.add([("5", "A fox.")], directory)
    assert denograph.add(files[0], directory).image_ids() == ["1", "3", "5", "7"]
    files[1].write_text("image,caption,split\n20,A pig.,\n21,A rat.,train")
    with pytest.raises(CorpusError, match="line 2: the row has no split"):
        denograph.add(files[1], directory)


def test_pairs_have_no_source_name_and_a_later_source_can_name_the_photo(files, tmp_path):
    denograph.build([("5", "A fox.")], directory := tmp_path / "graph")
    denograph.add(files[0], directory)
    files[1].write_text("image_id,file_name,caption\n5,x.avif,A dog.")
    graph = denograph.add(files[1], directory)
    assert graph.select(source="dogs") == {"1", "3"} and graph.image("5").file == "x.avif"


@pytest.mark.models
def test_only_new_captions_are_parsed_and_embedded(files, tmp_path, monkeypatch):
    index(denograph.build(files[0], directory := tmp_path / "graph"))
    parsed_texts, read_many = [], Reader.read_many
    monkeypatch.setattr(
        Reader,
        "read_many",
        lambda reader, texts: parsed_texts.extend(texts) or read_many(reader, texts),
    )
    assert "denograph index" in run_command("add", directory, files[1])
    assert sorted(parsed_texts) == ["A black dog runs.", "A cat runs."]
    with pytest.raises(StaleIndexError):
        Searcher(graph := denograph.open(directory)).search("a kitten")
    assert index(graph)[0].embedded == 2 and Searcher(graph).search("a kitten")[0].image == "2"


@pytest.mark.models
def test_index_is_stale_after_captions_are_reordered(tmp_path):
    pairs = [("1", "A dog runs."), ("1", "A cat sits.")]
    index(denograph.build(pairs, tmp_path))
    with pytest.raises(StaleIndexError):
        Searcher(denograph.build(pairs[::-1], tmp_path)).search("a dog")


def test_addition_in_neo4j(files, tmp_path, neo4j_server, neo4j_graph_name):
    denograph.build(files[0], address := f"{neo4j_server.uri}#{neo4j_graph_name}").close()
    with denograph.add(files[1:], address) as graph:
        assert graph.phrases() == denograph.build(files, tmp_path / "full").phrases()


def test_rejected_addition_changes_nothing(files, tmp_path, monkeypatch):
    denograph.build(files[0], directory := tmp_path / "graph")
    paths_before = sorted(directory.iterdir())
    files[2].write_text("image,caption\n,A dog.")
    with pytest.raises(CorpusError, match="line 2"):
        denograph.add(files[1:], directory)
    monkeypatch.setattr(get_shared_reader(), "fingerprint", {"rules": "newer"})
    with pytest.raises(ReaderMismatchError, match="denograph upgrade"):
        denograph.add(files[1], directory)
    assert sorted(directory.iterdir()) == paths_before
