import json

import pytest

from denograph import CorpusError
from denograph.evaluation.datasets.commongen import (
    CommonGenItem,
    find_leaking_images,
    read_commongen,
    split_dev,
)


def test_text_and_json_formats_give_equal_items(commongen_directory, tmp_path):
    items = read_commongen(commongen_directory, "dev")
    references = ["The dog runs in the park.", "The dog runs in the park today."]
    assert items[0] == CommonGenItem(["dog", "run"], references) and len(items) == 8
    records = [{"concept_set": "_N#".join(concepts), "scene": texts} for concepts, texts in items]
    (tmp_path / "commongen.dev.jsonl").write_text("\n".join(map(json.dumps, records)))
    assert read_commongen(tmp_path, "dev") == items


def test_dev_split_is_deterministic_with_240_tuning_items(commongen_directory):
    items = read_commongen(commongen_directory, "dev")
    assert list(map(len, split_dev(items * 100))) == [240, 560]
    assert split_dev(items) == split_dev(items)


def test_text_files_of_different_lengths_are_rejected(tmp_path):
    (tmp_path / "train_src.txt").write_text("a\nb")
    (tmp_path / "train_trg.txt").write_text("A.")
    with pytest.raises(CorpusError, match=r"1 lines, but train_src\.txt has 2"):
        read_commongen(tmp_path, "train")


def test_image_with_a_reference_among_its_captions_is_leaking(sample_graph):
    caption = sample_graph.image("scene015").captions[2]
    items = [
        CommonGenItem([], ["Nothing alike.", caption.upper().rstrip(".") + " the"]),
        CommonGenItem([], ["A dog."]),
    ]
    corpus = sample_graph.phrase_index.corpus
    image_ids = [
        corpus.get_image_ids(numbers) for numbers in find_leaking_images(sample_graph, items)
    ]
    assert image_ids == [["scene015"], []]
