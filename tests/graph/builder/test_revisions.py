import json

import pytest

import denograph
from denograph import InputError
from tests.api.cli.helpers import run_command
from tests.graph.builder.helpers import read_checksums

ORIGINAL = """image,caption,split,city
1,A dog runs.,train,Oslo
1,A black dog runs.,train,Oslo
2,A cat runs.,train,Rome
3,A black cat sits.,test,Rome
4,A cow stands.,train,Bern"""
CORRECTIONS = {
    "split": ORIGINAL.replace("cat runs.,train", "cat runs.,test"),
    "caption": ORIGINAL.replace("A dog runs", "A poodle runs"),
    "attribute": ORIGINAL.replace("Oslo", "Bergen"),
    "last cell extended": ORIGINAL + "au",
    "row deleted": ORIGINAL.replace("1,A dog runs.,train,Oslo\n", ""),
    "caption emptied": ORIGINAL.replace("A cat runs.", ""),
}


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "captions.csv").write_text(ORIGINAL)
    return path


def assert_equals_build(directory, sources, **options):
    expected = denograph.build(sources, fresh_directory := directory.with_name("fresh"), **options)
    assert denograph.open(directory).manifest == expected.manifest
    assert read_checksums(directory) == read_checksums(fresh_directory)


@pytest.mark.parametrize(
    ("correction", "options"),
    [
        *((name, {}) for name in CORRECTIONS),
        ("split", {"split": "train"}),
        ("caption", {"prefix": True, "min_images": 2}),
    ],
)
def test_correction_is_rejected_without_replace(source, tmp_path, correction, options):
    original_manifest = denograph.build(source, directory := tmp_path / "graph", **options).manifest
    source.write_text(CORRECTIONS[correction])
    with pytest.raises(InputError, match=r"captions\.csv changes images .* `replace=True`"):
        denograph.add(source, directory)
    assert denograph.open(directory).manifest == original_manifest
    run_command("add", directory, source, "--replace")
    assert_equals_build(directory, source, **options)


@pytest.mark.parametrize("correction", ["split", "caption", "attribute"])
def test_correction_in_a_renamed_file_is_detected(source, tmp_path, correction):
    denograph.build(source, directory := tmp_path / "graph")
    (renamed_source := tmp_path / "captions_v2.csv").write_text(CORRECTIONS[correction])
    with pytest.raises(InputError, match="`replace=True`"):
        denograph.add(renamed_source, directory)
    denograph.add(renamed_source, directory, replace=True)
    assert_equals_build(directory, renamed_source)


def test_patch_replaces_only_its_images(source, tmp_path):
    denograph.build(source, directory := tmp_path / "graph")
    (patch := tmp_path / "patch.csv").write_text("image,caption,split\n1,A fox.,test\n")
    with pytest.raises(InputError, match=r"1 \(split\)"):
        denograph.add(patch, directory)
    graph = denograph.add(patch, directory, replace=True)
    assert graph.image("1").captions == ["A fox."]
    assert graph.select("split=train") == {"2", "4"}
    assert graph.image("1").attributes == {"source": "patch", "split": "test"}
    with pytest.raises(InputError, match="`replace=True`"):
        denograph.add(source, directory)
    denograph.add(source, directory, replace=True)
    assert_equals_build(directory, source)


def test_pairs_replace_stored_images(tmp_path):
    denograph.build([(1, "A dog."), (2, "A cat.")], directory := tmp_path / "graph")
    denograph.add([(1, "A fox.")], directory, replace=True)
    assert_equals_build(directory, [(1, "A fox."), (2, "A cat.")])


def test_replacement_does_not_delete_captions_of_another_source(source, tmp_path):
    (other_source := tmp_path / "other.csv").write_text("image,caption\n1,A pet.\n9,A hen.\n")
    (unrelated_source := tmp_path / "unrelated.csv").write_text("image,caption\n8,A pig.\n")
    denograph.build([source, other_source, unrelated_source], directory := tmp_path / "graph")
    source.write_text(CORRECTIONS["split"])
    with pytest.raises(InputError, match=r"'1' also has data from other\.csv"):
        denograph.add(source, directory, replace=True)
    denograph.add([source, other_source], directory, replace=True)
    assert_equals_build(directory, [source, other_source, unrelated_source])


def test_replacing_one_split_keeps_the_others(source, tmp_path):
    denograph.build(source, directory := tmp_path / "graph", split="train")
    assert len(denograph.add(source, directory, split="test", replace=True).image_ids()) == 4


@pytest.mark.parametrize("prefix", [False, True])
def test_file_that_only_gained_rows_is_added(tmp_path, prefix):
    rows = [{"image": 1, "caption": "A dog."}, {"image": 2, "caption": "A cat."}]
    (source := tmp_path / "captions.json").write_text(json.dumps(rows))
    denograph.build(source, directory := tmp_path / "graph", prefix=prefix)
    new_rows = [{"image": 1, "caption": "A pet."}, {"image": 3, "caption": "A cow."}, rows[1]]
    source.write_text(json.dumps(new_rows + rows))
    denograph.add(source, directory)
    denograph.build(source, tmp_path / "fresh", prefix=prefix)
    assert read_checksums(directory) == read_checksums(tmp_path / "fresh")


def test_build_notes_images_in_two_splits(source, tmp_path):
    source.write_text(ORIGINAL + "\n2,A pet.,test,Rome")
    notes = denograph.build(source, tmp_path / "graph").manifest.notes
    assert notes == ["1 images are in more than one split: 2."]


@pytest.mark.neo4j
def test_replacement_in_neo4j(source, tmp_path, neo4j_server, neo4j_graph_name):
    denograph.build(source, address := f"{neo4j_server.uri}#{neo4j_graph_name}").close()
    source.write_text(CORRECTIONS["split"].replace("A dog runs", "A poodle runs"))
    with pytest.raises(InputError, match="`replace=True`"):
        denograph.add(source, address)
    expected = denograph.build(source, tmp_path / "fresh")
    with denograph.add(source, address, replace=True) as graph:
        assert graph.manifest == expected.manifest
        assert graph.phrases() == expected.phrases()
        assert graph.select().images() == expected.select().images()
