"""The snapshot of readings. After incrementing READER_VERSION, rewrite it with

python -m tests.reducers.snapshot
"""

import sys
from itertools import islice
from pathlib import Path

from msgspec import json, msgpack
from xxhash import xxh32_hexdigest

import denograph
from denograph.reducers.reader import READER_VERSION
from denograph.reducers.resources import DATA_DIRECTORY, load_word_lists, read_rows

TEST_DATA_DIRECTORY = Path(__file__).parents[1] / "data"
SNAPSHOT_PATH = TEST_DATA_DIRECTORY / "reading_snapshot.json"
REDUCTION_COUNT = 5


def list_texts():
    """Return the sample's captions, and both texts of every construction and entailment case."""
    texts = [row[1] for row in read_rows(denograph.SAMPLE)[1:]]
    for name in "constructions.tsv", "entailment.tsv":
        texts += [text for row in read_rows(TEST_DATA_DIRECTORY / name)[1:] for text in row[1:3]]
    return list(dict.fromkeys(texts))


def hash_value(value):
    return xxh32_hexdigest(msgpack.encode(value))


def hash_readings(texts):
    """Map each text to a hash of its reading, its phrase and its first reductions."""
    hashes = {}
    for text, reading in zip(texts, denograph.read_many(texts), strict=True):
        phrase, steps = reading.phrase, islice(denograph.reduce(text), REDUCTION_COUNT)
        reductions = [(step.phrase.key, step.rule) for step in steps]
        hashes[text] = hash_value((reading, phrase.key, phrase.text, phrase.kind, reductions))
    return hashes


def hash_resources():
    """Hash the word tables without their comments, and the parser's weights.

    They decide the readings of words that no text of the snapshot has.
    """
    table_hashes = {
        path.name: hash_value(read_rows(path)) for path in sorted(DATA_DIRECTORY.glob("*.tsv*"))
    }
    word_lists = {
        name: " ".join(value.split()) if isinstance(value, str) else value
        for name, value in load_word_lists().items()
    }
    weights = [path.read_bytes() for path in sorted(DATA_DIRECTORY.glob("parser/*/model"))]
    return table_hashes | {"word_lists.toml": hash_value(word_lists), "parser": hash_value(weights)}


def load_snapshot():
    return json.decode(SNAPSHOT_PATH.read_bytes())


def list_changes(snapshot):
    """Return the names of the resources, and the texts, whose hashes differ from `snapshot`."""
    expected = snapshot["resources"] | snapshot["readings"]
    actual = hash_resources() | hash_readings(list(snapshot["readings"]))
    return [name for name in actual if actual[name] != expected.get(name)]


def write_snapshot():
    snapshot = {
        "reader_version": READER_VERSION,
        "resources": hash_resources(),
        "readings": hash_readings(list_texts()),
    }
    SNAPSHOT_PATH.write_bytes(json.format(json.encode(snapshot), indent=1) + b"\n")


if __name__ == "__main__":
    previous = load_snapshot()
    if previous["reader_version"] >= READER_VERSION and list_changes(previous):
        sys.exit("Readings have changed. Increment READER_VERSION first.")
    write_snapshot()
