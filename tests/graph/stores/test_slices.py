"""A slice answers as a graph that was built from its images does."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

import denograph
from denograph import InputError
from denograph.api.serialization import serialize_result
from denograph.graph.stores.copy import StoreCopy
from denograph.graph.validation import validate_graph
from tests.captions import captions


def get_comparable_manifest(graph):
    return structs.replace(graph.manifest, content_id="", order_id="", sources=[])


def run_queries(graph, text, other_texts):
    results = (
        graph.interpret(text),
        graph.related(text),
        graph.related(text, raw=True, min_images=1),
        graph.children(text) + graph.parents(text),
        graph.denotation(text).evidence(),
        graph.npmi_many([(text, other) for other in other_texts]),
        graph.estimate("a man in a red hat runs", text),
        list(graph.phrases_with(text)),
    )
    return list(map(serialize_result, results))


def assert_same_answers(sliced, expected):
    assert get_comparable_manifest(sliced) == get_comparable_manifest(expected)
    phrases = expected.phrases()
    assert phrases == sliced.phrases()
    texts = [phrase.text for phrase in phrases[:: len(phrases) // 12 + 1]]
    texts += ["a red dog runs", "wave"]
    for text in texts:
        assert run_queries(sliced, text, texts) == run_queries(expected, text, texts), text


@settings(max_examples=15)
@given(
    texts=st.lists(captions, min_size=2, max_size=6),
    assignments=st.lists(
        st.tuples(st.sampled_from("abcdef"), st.integers(0, 5)), min_size=6, max_size=14
    ),
    data=st.data(),
)
def test_a_slice_equals_a_graph_of_its_images(
    tmp_path_factory, copy_to_backend, texts, assignments, data
):
    pairs = [(image_id, texts[index % len(texts)]) for image_id, index in assignments]
    image_ids = data.draw(st.sets(st.sampled_from([image_id for image_id, _ in pairs]), min_size=1))
    full_graph, expected = (
        denograph.build(corpus, tmp_path_factory.mktemp("graph"), max_units=4)
        for corpus in (pairs, [pair for pair in pairs if pair[0] in image_ids])
    )
    sliced = copy_to_backend(full_graph).slice(image_ids)
    assert_same_answers(sliced, expected)
    expected_checksum = StoreCopy(expected.store, None, True).checksum
    assert StoreCopy(sliced.store, None, True).checksum == expected_checksum


@pytest.mark.parametrize("min_images", [None, 3])
def test_a_nested_slice_equals_a_graph_of_its_images(
    sample_pairs, copy_to_backend, tmp_path, min_images
):
    full_graph = copy_to_backend(
        denograph.build(sample_pairs, tmp_path / "full", min_images=min_images)
    )
    sliced = full_graph.slice(full_graph.image_ids()[::2]).slice("not dog")
    image_ids = set(sliced.image_ids())
    pairs = [pair for pair in sample_pairs if pair[0] in image_ids]
    assert_same_answers(sliced, denograph.build(pairs, tmp_path / "subset", min_images=min_images))
    validate_graph(sliced)


def test_a_slice_can_be_closed_pickled_and_pulled(sample_graph, tmp_path):
    with sample_graph.slice(sample_graph.denotation("dog")) as dogs:
        assert (
            dogs.probability("dog", given="run") == 1 > sample_graph.probability("dog", given="run")
        )
        assert np.isnan(dogs.npmi("dog", "play football"))
    assert pickle.loads(pickle.dumps(dogs)).phrases() == dogs.phrases()
    assert denograph.pull(dogs, tmp_path).phrases() == dogs.phrases()


@pytest.mark.parametrize(
    ("images", "message"),
    [([], "has no image"), (["x"], "lacks 1 of these"), (3, "expected image")],
)
def test_slice_rejects_invalid_images(sample_graph, images, message):
    with pytest.raises(InputError, match=message):
        sample_graph.slice(images)


def test_pushing_a_slice_does_not_replace_its_parent(tiny_graph, neo4j_graph_name):
    with (
        denograph.push(tiny_graph, name=neo4j_graph_name) as parent,
        denograph.push(parent.slice("dog")) as sliced,
    ):
        assert sliced.store.name == f"{neo4j_graph_name}-slice" and len(parent.image_ids()) == 4
