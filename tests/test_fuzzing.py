"""Fuzzes file parsers and the reader, seeded. `--hypothesis-profile long` tries new cases."""

import json
from contextlib import suppress
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import denograph
from denograph import InputError, Phrase
from denograph.corpus.user_lexicon import read_lexicon
from denograph.graph.builder.sources import prepare_build
from denograph.graph.manifest import BuildSettings
from denograph.graph.stores.arrow import build_image_table
from tests.captions import captions

ROW = {"image_id": 1, "caption": "A dog runs.", "split": "val", "size": [1, 2]}
VALID_FILES = [
    "1.jpg#0\tA dog runs.\n2.jpg#1\tA cat.\n",
    "Title\nimage,caption,city\n1,\"A dog,\nfast\",Oslo\n2,\"['a', 'b']\",\n",
    "image_name| comment_number| comment\n1.jpg| 0| A dog.\n2.jpg| 4   A cat.\n",
    "A dog.\thttp://example.org/a.jpg\n",
    f"{json.dumps(ROW)}\n{json.dumps(ROW)}\n",
    json.dumps({"images": [{"id": 1, "file_name": "1.jpg"}], "annotations": [ROW]}),
    json.dumps({"images": [{"filename": "1.jpg", "sentences": [{"raw": "A dog."}]}]}),
    json.dumps([{"regions": [{"image_id": 1, "phrase": "a dog"}]}]),
    'word,hypernyms,synonyms\ncobot,robot,"co-bot, hal"\ncrane,not bird,\n',
]
_FRAGMENTS = [
    *"\t\n\r,;|\"'[]{}:#\\ -",
    "null",
    "1e999",
    "9" * 5000,
    "[" * 2000,
    "\\ud800",
    "\u2028",
]
fragments = st.sampled_from(_FRAGMENTS).map(str.encode) | st.binary(max_size=3)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "a", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from([*ROW]), inner),
    max_leaves=3,
)


@st.composite
def corrupted_files(draw):
    """Valid files with up to three byte ranges replaced."""
    data = draw(st.sampled_from(VALID_FILES)).encode()
    for _ in range(draw(st.integers(1, 3))):
        offset = draw(st.integers(0, len(data)))
        data = data[:offset] + draw(fragments) + data[offset + draw(st.integers(0, 8)) :]
    return data


@st.composite
def mistyped_documents(draw):
    """Valid JSON documents with some values replaced by those of arbitrary types."""

    def mutate(node):
        if draw(st.integers(0, 7)) == 7:
            return draw(json_values)
        if isinstance(node, dict):
            return {name: mutate(value) for name, value in node.items()}
        return list(map(mutate, node)) if isinstance(node, list) else node

    document = draw(st.sampled_from([[ROW, ROW], *map(json.loads, VALID_FILES[5:8])]))
    return json.dumps(mutate(document)).encode()


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "captions.txt"


@given(corrupted_files() | mistyped_documents())
def test_a_file_is_read_or_rejected_with_its_name(path, data):
    path.write_bytes(data)
    try:
        images = [image for image, _ in prepare_build(path, BuildSettings(5)).images]
    except InputError as error:
        assert path.name in str(error)
    else:
        assert all(image.id and all(map(str.strip, image.captions)) for image in images)
        assert len(build_image_table(images, 0, [])["id"]) == len(images) > 0
    with suppress(InputError):
        assert read_lexicon(path)


@given(captions, st.lists(st.text(max_size=4), max_size=3), st.randoms())
def test_any_caption_is_read(caption, noise, rng):
    words = [*caption.split(), *noise]
    text = " ".join(rng.sample(words, len(words)) if noise[2:] else words)
    reading = denograph.read(text)
    assert "failed" not in reading.problem
    assert all(0 <= unit.start <= unit.end <= len(text) for unit in reading.units)
    assert Phrase.from_key(reading.phrase.key) == reading.phrase
    for phrase in (
        reading.phrase,
        *(reduction.phrase for reduction in islice(denograph.reduce(text), 3)),
    ):
        assert denograph.entails(text, phrase)
