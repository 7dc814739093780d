"""Loads the sentences that the caption parser is trained and evaluated on."""

import csv
import gzip
import json
import random
import re
from pathlib import Path


def _read_lines(path: Path) -> list[str]:
    open_file = gzip.open if path.suffix == ".gz" else open
    with open_file(path, "rt", encoding="utf-8") as file:
        return file.read().splitlines()


def _collapse_whitespace(texts: list[str]) -> list[str]:
    """Return the texts that are not blank, with single spaces."""
    return [" ".join(text.split()) for text in texts if text.strip()]


def _make_deduplication_key(text: str) -> str:
    return " ".join(re.findall(r"[a-z0-9]+", text.lower()))


def load_flickr30k(data_directory: Path, split: str) -> list[str]:
    """Return the Flickr30k captions of `split`: "train", "val" or "test"."""
    (path,) = (data_directory / "flickr30k").glob(f"{split}.token*")
    return _collapse_whitespace([line.split("\t", 1)[1] for line in _read_lines(path)])


def load_coco_val(data_directory: Path) -> list[str]:
    """Return the captions of COCO's 2017 validation split."""
    path = data_directory / "coco" / "captions_val2017.json.gz"
    annotations = json.loads("".join(_read_lines(path)))["annotations"]
    return _collapse_whitespace([annotation["caption"] for annotation in annotations])


def load_training_sentences(data_directory: Path) -> list[str]:
    """Load the training splits of Flickr30k, CommonGen and FACTUAL.

    Args:
        data_directory: Has `flickr30k/`, `commongen/`, `factual/` and `coco/`.

    Returns:
        The distinct sentences that no held-out split has, shuffled with a fixed seed.
    """
    factual_rows = csv.DictReader(_read_lines(data_directory / "factual" / "train.csv.gz"))
    factual = [row["caption"] for row in factual_rows]
    commongen = _read_lines(data_directory / "commongen" / "train_trg.txt.gz")
    held_out = [
        *load_flickr30k(data_directory, "val"),
        *load_flickr30k(data_directory, "test"),
        *load_coco_val(data_directory),
    ]
    seen_keys = set(map(_make_deduplication_key, held_out))
    sentences = []
    for text in load_flickr30k(data_directory, "train") + _collapse_whitespace(commongen + factual):
        if (key := _make_deduplication_key(text)) not in seen_keys:
            seen_keys.add(key)
            sentences.append(text)
    random.Random(0).shuffle(sentences)
    return sentences
