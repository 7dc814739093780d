from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import denograph
from denograph.corpus.records import Image
from denograph.graph.builder import nomination, shards
from denograph.graph.stores.copy import StoreCopy
from denograph.graph.validation import validate_graph
from tests import oracle
from tests.captions import captions

ADJECTIVES = (
    "soft warm cozy durable elegant casual stylish vibrant comfortable fashionable sturdy "
    "delicate waterproof wrinkled colorful glossy fuzzy shiny formal modern ornate rustic fancy "
    "smooth"
).split()
DENSE_CAPTIONS = [f"A {', '.join(ADJECTIVES)} {color} shirt." for color in ("red", "blue")]
MIXED_CAPTIONS = [
    "A soft, warm, cozy, durable, elegant red shirt.",
    "A soft, warm, cozy, durable, elegant blue shirt.",
    "A man wears a soft, warm, cozy, durable, elegant blue shirt.",
    "A soft warm shirt.",
    "A soft cozy blue shirt.",
    "A man wears a blue shirt.",
]


def make_shard(texts):
    batch = shards.ImageBatch([Image("image", None, {}, texts)], [], 0, 0)
    return shards.build_shard(batch, list(denograph.read_many(texts)))


def compute_checksum(graph):
    return StoreCopy(graph.store, None, True).checksum


def test_phrases_are_counted_exactly_for_a_noun_with_modifiers():
    text = "A soft, warm, cozy, durable, elegant red shirt."
    phrases = oracle.enumerate_phrases(denograph.read(text), nomination.MAX_COUNTED_SIZE)
    sizes = Counter(len(phrase.labels) for phrase in phrases)
    assert nomination.count_phrases(make_shard([text]))[:, 0].tolist() == [
        sizes[size] for size in range(nomination.MAX_COUNTED_SIZE + 1)
    ]


@settings(max_examples=25)
@given(captions)
def test_phrase_count_is_an_upper_bound_that_ignores_other_captions(text):
    phrases = filter(oracle.is_storable, oracle.enumerate_phrases(denograph.read(text), 4))
    sizes = Counter(len(phrase.labels) for phrase in phrases)
    upper_bounds = nomination.count_phrases(make_shard([text]))[:, 0]
    assert all(count <= upper_bounds[size] for size, count in sizes.items())
    assert (
        nomination.count_phrases(make_shard([DENSE_CAPTIONS[0], text]))[:, 1].tolist()
        == upper_bounds.tolist()
    )


def test_dense_captions_store_only_pairs_and_still_answer_exactly(tmp_path):
    graph = denograph.build(enumerate(DENSE_CAPTIONS), tmp_path)
    assert max(len(phrase.labels) for phrase in graph.phrases()) == 2
    assert graph.manifest.phrases < 150
    assert graph.denotation("a fancy, rustic, smooth shirt") == {"0", "1"}
    assert graph.denotation("a fancy, rustic, smooth red shirt") == {"0"}


def test_long_coordinations_are_limited():
    text = (
        "Men, women, boys and girls are throwing balls, toys and sticks to dogs, cats and horses "
        "in parks, yards and fields with friends and children."
    )
    assert nomination.compute_size_limits(make_shard([text, MIXED_CAPTIONS[-1]])).tolist() == [
        2,
        nomination.NO_SIZE_LIMIT,
    ]


def test_stored_phrase_lists_the_captions_that_could_not_nominate_it(tmp_path):
    graph = denograph.build(enumerate([*DENSE_CAPTIONS, "A fancy, smooth shirt."]), tmp_path)
    interpretation = graph.interpret("fancy smooth shirt")
    assert (interpretation.read_by, interpretation.count) == ("text", 3)
    validate_graph(graph)


@pytest.mark.parametrize("max_units", [2, 5])
@settings(max_examples=10)
@given(
    subset_indices=st.sets(
        st.integers(0, len(MIXED_CAPTIONS) - 1), min_size=1, max_size=len(MIXED_CAPTIONS) - 1
    )
)
def test_slices_and_additions_equal_a_fresh_build(tmp_path_factory, max_units, subset_indices):
    def build_graph(pairs, directory=None):
        directory = directory or tmp_path_factory.mktemp("graph")
        return denograph.build(pairs, directory, max_units=max_units)

    pairs = [(str(index), text) for index, text in enumerate(MIXED_CAPTIONS)]
    full_graph, directory = build_graph(pairs), tmp_path_factory.mktemp("part")
    subset_graph = build_graph([pairs[index] for index in subset_indices], directory)
    assert compute_checksum(full_graph.slice(subset_graph.image_ids())) == compute_checksum(
        subset_graph
    )
    extended_graph = denograph.add(
        [pair for pair in pairs if int(pair[0]) not in subset_indices], directory
    )
    assert compute_checksum(extended_graph) == compute_checksum(full_graph)


def test_slice_in_each_store_hides_unnominated_phrases(tmp_path, copy_to_backend):
    graph = copy_to_backend(denograph.build(enumerate(MIXED_CAPTIONS), tmp_path))
    assert graph.interpret("soft warm shirt").read_by == "text"
    interpretation = graph.slice(["0", "1"]).interpret("soft warm shirt")
    assert (interpretation.read_by, interpretation.count) == ("parser", 2)
