import pytest
from PIL import Image

from denograph import CorpusError, InputError
from denograph.corpus.loader import read_corpus
from tests.api.cli.helpers import run_command
from tests.corpus.helpers import CAT, DOG, load_captions, load_corpus


def test_reads_pairs():
    assert load_captions(iter([(1, DOG), ("1", [CAT])])) == {"1": [DOG, CAT]}
    for invalid_pairs in [], [("a", "b", "c")], [("a", 1)], [(None, "a")]:
        with pytest.raises(CorpusError):
            read_corpus(invalid_pairs)


@pytest.mark.parametrize("image_id", [Image.new("RGB", (1, 1)), float("nan"), {"path": "a"}])
def test_pair_with_invalid_id_is_rejected(image_id):
    with pytest.raises(CorpusError, match=r"the pairs, line 2: .*image id"):
        load_captions([(1, "A dog."), (image_id, "A cat.")])


def test_split_names_are_normalized(write_file):
    path = write_file([{"image": 1, "caption": DOG, "split": " Train "}])
    assert load_captions(path, split="train") == {"1": [DOG]}


def test_other_columns_become_attributes(write_file):
    path = write_file("image_id,file_name,caption,city,rater\n1,a.png,x,Oslo,p\n1,a.png,y,Oslo,q\n")
    image = read_corpus(path)["1"]
    assert (image.file, image.attributes) == ("a.png", {"city": "Oslo", "rater": ["p", "q"]})


def test_shared_ids_are_reported_or_prefixed(write_file):
    paths = [write_file(f"image,caption\n1,{name}\n", f"{name}.csv") for name in ("dogs", "cats")]
    captions, build_input = load_corpus(paths)
    assert captions == {"1": ["dogs", "cats"]}
    assert "--prefix" in build_input.notes[0]
    assert load_captions(paths, prefix=True) == {"dogs:1": ["dogs"], "cats:1": ["cats"]}


def test_one_id_for_different_photos_is_rejected(write_file):
    def write_source(name, photo_file):
        return write_file(f"image_id,file_name,caption\n1,{photo_file},{name}\n", f"{name}.csv")

    first_source = write_source("dogs", "val/COCO_val_001.jpg")
    assert load_captions([first_source, write_source("pets", "001.png")]) == {"1": ["dogs", "pets"]}
    with pytest.raises(InputError, match=r"'1' is .* and 'cat.jpg' in another.*`prefix=True`"):
        load_captions([first_source, write_source("cats", "cat.jpg")])


def test_empty_captions_are_skipped_and_noted(write_file):
    captions, build_input = load_corpus(write_file("image,caption\n1,\n2,a cat\n"))
    assert list(captions) == ["2"] and "line 2" in build_input.notes[0]


def test_summary_names_columns_and_splits(write_file, tmp_path):
    rows = "1,A dog.,A pet.,ok,restval\n2,A cat.,,ok,test\n"
    path = write_file("photo,caption_0,caption_1,comment,split\n" + rows, "a.csv")
    expected = "read a.csv: image column photo; caption columns caption_0, caption_1; "
    assert expected + "splits test, train\n" in run_command("build", path, "-o", tmp_path / "graph")
    run_command("build", path, "-o", tmp_path / "graph", "--split", "train")
    assert expected + "split train\n" in run_command("info", tmp_path / "graph")
