import hashlib

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import denograph
from denograph import CorpusError, InputError
from denograph.corpus.loader import read_corpus
from tests.corpus.helpers import CAT, DOG, load_captions, load_corpus

COCO = {
    "images": [{"id": 7, "file_name": "7.jpg"}],
    "annotations": [{"id": 90, "image_id": 7.0, "caption": "A dog.", "long": "A wet dog."}],
}


def test_coco_keeps_ids_files_and_attributes(write_file):
    images = [{"id": 7, "file_name": "007.jpg", "width": 640}]
    path = write_file({"images": images, "annotations": [{"image_id": 7, "caption": DOG}]})
    image = read_corpus(path)["7"]
    assert (image.file, image.attributes, image.captions) == ("007.jpg", {"width": 640}, [DOG])
    _, build_input = load_corpus(path)
    assert build_input.sources[0].sha256 == hashlib.sha256(path.read_bytes()).hexdigest()


def test_reads_karpathy_splits(write_file):
    splits = {"1.jpg": "train", "2.jpg": "restval", "3.jpg": "test"}
    images = [
        {"filename": file_name, "split": split, "sentences": [{"raw": DOG}]}
        for file_name, split in splits.items()
    ]
    path = write_file({"images": images})
    assert list(load_captions(path)) == list(splits)
    assert list(load_captions(path, split="train")) == ["1.jpg", "2.jpg"]
    with pytest.raises(CorpusError, match="only in test, train"):
        load_captions(path, split="val")


def test_reads_visual_genome(write_file):
    image = {"regions": [{"image_id": 1, "phrase": DOG}, {"image_id": 1, "phrase": CAT}]}
    for document in image, [image]:
        assert load_captions(write_file(document)) == {"1": [DOG, CAT]}


def test_json_layouts_use_selected_columns(write_file):
    path = write_file(COCO)
    assert load_captions(path, caption_column="long") == {"7": ["A wet dog."]}
    assert load_captions(path, image_column="file_name") == {"7.jpg": ["A dog."]}
    assert load_captions(path, image_column="id") == {"7": ["A dog."]}
    with pytest.raises(CorpusError, match=r"no caption column among.*'long'"):
        load_captions(path, caption_column="short")
    image = {"filename": "7.jpg", "cocoid": 7, "sentences": [{"raw": "A dog.", "de": "Ein Hund."}]}
    path = write_file({"images": [image]})
    assert load_captions(path, image_column="cocoid", caption_column="de") == {"7": ["Ein Hund."]}
    path = write_file([{"regions": [{"image_id": 1, "phrase": "a dog", "de": "ein Hund"}]}])
    assert load_captions(path, caption_column="de") == {"1": ["ein Hund"]}


def test_missing_caption_does_not_fall_back_on_comment(write_file):
    rows = [{"image": 1, "caption": "A dog.", "comment": "ok"}, {"image": 2, "comment": "blurred"}]
    for ordered_rows in rows, rows[::-1]:
        with pytest.raises(CorpusError, match="'caption', and others only 'comment'"):
            load_captions(write_file(ordered_rows))


def test_equal_numeric_ids_are_merged(write_file):
    assert load_captions([(1, "A dog."), (1.0, "A cat.")]) == {"1": ["A dog.", "A cat."]}
    rows = [{"image": 1, "caption": "A dog."}, {"image": 1.0, "caption": "A cat."}]
    assert load_captions(write_file(rows)) == {"1": ["A dog.", "A cat."]}
    assert read_corpus(write_file(COCO))["7"].file == "7.jpg"


@pytest.mark.parametrize(
    "document",
    [
        [{"image": float("nan"), "caption": "A dog."}],
        {"annotations": [{"image_id": None, "caption": "A dog."}]},
        {"images": [{"filename": ["a"], "sentences": [{"raw": "A dog."}]}]},
        [{"regions": [{"image_id": None, "phrase": "a dog"}]}],
        COCO | {"images": [{"id": 7, "file_name": "a.jpg"}, {"id": 7, "file_name": "b.jpg"}]},
    ],
)
def test_invalid_image_id_is_rejected(write_file, document):
    with pytest.raises(CorpusError, match=r"no image id|the same id"):
        load_captions(write_file(document))


def test_reads_parquet_with_photos_and_lists(tmp_path):
    photo = {"bytes": b"\xff", "path": "1.jpg"}
    table = pa.Table.from_pylist([{"image": photo, "captions": [DOG, CAT], "year": 2020}])
    pq.write_table(table, path := tmp_path / "a.parquet")
    image = read_corpus(path)["1.jpg"]
    assert (image.captions, image.attributes) == ([DOG, CAT], {"year": 2020})


def test_different_photos_with_one_path_are_not_merged(tmp_path):
    def write_photos(file_name, *contents):
        rows = [
            {"n": index, "image": {"bytes": data, "path": "image.jpg"}, "text": f"Dog {index}."}
            for index, data in enumerate(contents)
        ]
        pq.write_table(pa.Table.from_pylist(rows), path := tmp_path / file_name)
        return path

    identical = write_photos("identical.parquet", b"a", b"a")
    assert load_captions(identical) == {"image.jpg": ["Dog 0.", "Dog 1."]}
    mixed = write_photos("mixed.parquet", b"a", b"b", b"a")
    for source in mixed, [identical, write_photos("other.parquet", b"b")]:
        with pytest.raises(CorpusError, match=r'different photos .* `image_column="image\.bytes"`'):
            load_captions(source)
    captions_by_hash = load_captions(mixed, image_column="image.bytes")
    assert sorted(captions_by_hash.values()) == [["Dog 0.", "Dog 2."], ["Dog 1."]]
    assert list(load_captions(mixed, image_column="n")) == ["0", "1", "2"]
    denograph.build(write_photos("first.parquet", b"c"), tmp_path / "graph")
    with pytest.raises(InputError, match="stores no photo to compare"):
        denograph.add(write_photos("second.parquet", b"d", b"d"), tmp_path / "graph")
