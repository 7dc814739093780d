"""The five invariants of docs/architecture.md."""

import random
from collections import defaultdict
from graphlib import TopologicalSorter
from itertools import islice

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import denograph
from denograph import Phrase
from denograph.graph.builder import shards
from denograph.graph.validation import validate_graph
from tests import oracle
from tests.captions import captions, corpora, noun_phrases

MAX_UNITS = 4
fewer_examples = settings(max_examples=40)


@pytest.fixture(scope="module")
def build_graph(tmp_path_factory):
    def build(pairs, **options):
        return denograph.build(
            pairs, tmp_path_factory.mktemp("graph"), max_units=MAX_UNITS, **options
        )

    return build


def assert_valid_hierarchy(graph):
    parents, children = {}, defaultdict(set)
    for phrase in graph.phrases():
        parents[phrase] = [edge.phrase for edge in graph.parents(phrase)]
        for edge in graph.parents(phrase):
            assert graph.denotation(phrase) <= graph.denotation(edge.phrase)
            children[edge.phrase].add((phrase, edge.rule))
    TopologicalSorter(parents).prepare()
    assert children.keys() <= parents.keys()
    for phrase in parents:
        assert {(edge.phrase, edge.rule) for edge in graph.children(phrase)} == children[phrase]
    validate_graph(graph)


def assert_equals_closure(graph, pairs):
    images, readings = defaultdict(set), defaultdict(set)
    all_captions, nominated = np.arange(graph.manifest.captions), set()
    texts = graph.store.get_caption_texts(all_captions)
    limits = graph.store.get_size_limits(all_captions)
    size_limits = dict(zip(texts, limits.tolist(), strict=True))
    caption_readings = denograph.read_many(caption for _, caption in pairs)
    for (image, _), reading in zip(pairs, caption_readings, strict=True):
        for phrase in oracle.enumerate_phrases(reading, graph.manifest.settings.max_units):
            if len(phrase.labels) <= size_limits[reading.text]:
                nominated.add(phrase)
            images[phrase].add(image)
            readings[phrase].add(repr(([unit.labels for unit in reading.units], reading.links)))
    assert set(graph.phrases()) == {
        phrase
        for phrase in nominated
        if oracle.is_storable(phrase)
        and (not phrase.links or min(len(images[phrase]), len(readings[phrase])) > 1)
    }
    all_phrases = sorted(images, key=lambda phrase: phrase.key)
    unstored = random.Random(0).sample(all_phrases, min(300, len(all_phrases)))
    for phrase in [*graph.phrases(), *unstored]:
        caption_numbers = graph.phrase_index.match_captions(phrase)
        matched_ids = graph.store.get_image_ids(graph.store.get_caption_images(caption_numbers))
        assert graph.denotation(phrase) == set(matched_ids) == images[phrase], phrase.key


@fewer_examples
@given(corpora)
def test_1_denotations_grow_along_edges(build_graph, pairs):
    assert_valid_hierarchy(build_graph(pairs))


def test_1_holds_on_the_sample(sample_graph):
    assert_valid_hierarchy(sample_graph)


@given(captions)
def test_1_holds_for_unstored_phrases(caption):
    for reduction in islice(denograph.reduce(caption), 40):
        assert denograph.entails(caption, reduction.phrase), reduction


@fewer_examples
@given(corpora, corpora, st.randoms())
def test_2_an_image_depends_only_on_its_own_captions(build_graph, pairs, other_pairs, rng):
    all_pairs = pairs + [("other " + image, caption) for image, caption in other_pairs]
    rng.shuffle(all_pairs)
    separate, combined = build_graph(pairs), build_graph(all_pairs)
    image_ids = set(separate.image_ids())
    for phrase in {*separate.phrases(), *combined.phrases()}:
        assert separate.denotation(phrase) == combined.denotation(phrase) & image_ids


def test_2_order_shards_and_workers_change_nothing(
    tmp_path, monkeypatch, sample_graph, sample_pairs
):
    monkeypatch.setattr(shards, "SHARD_CAPTIONS", 97)
    other = denograph.build(random.Random(0).sample(sample_pairs, len(sample_pairs)), tmp_path, 2)
    assert other.manifest.content_id == sample_graph.manifest.content_id
    assert other.manifest.edges == sample_graph.manifest.edges
    assert other.phrases() == sample_graph.phrases()
    assert all(
        other.denotation(phrase) == sample_graph.denotation(phrase)
        for phrase in sample_graph.phrases()
    )


@fewer_examples
@given(corpora)
def test_3_stored_equals_matched_equals_closure(build_graph, pairs):
    assert_equals_closure(build_graph(pairs), pairs)


def test_3_holds_on_the_sample(sample_graph, sample_pairs):
    assert_equals_closure(sample_graph, sample_pairs)


@given(captions, st.randoms())
def test_4_a_key_is_lossless_and_a_tree_has_a_canonical_order(caption, rng):
    phrase = denograph.read(caption).phrase
    decoded = Phrase.from_key(phrase.key)
    assert decoded == phrase
    assert (decoded.text, decoded.kind, decoded.id) == (phrase.text, phrase.kind, phrase.id)
    for tree in (reduction.phrase for reduction in islice(denograph.reduce(caption), 10)):
        if len(tree.links) == len(tree.labels) - 1 and len(tree.roots) == 1:
            order = rng.sample(range(len(tree.labels)), len(tree.labels))
            links = [
                (order.index(head), role, order.index(dependent))
                for head, role, dependent in tree.links
            ]
            rng.shuffle(links)
            labels = [tree.labels[unit] for unit in order]
            assert Phrase.from_links(labels, links, [order.index(0)]) == tree


def test_4_a_stored_text_resolves_to_its_most_frequent_phrase(sample_graph):
    for phrase in sample_graph.phrases():
        assert sample_graph.phrase(phrase.key) == phrase
        interpretation = sample_graph.interpret(phrase.text)
        assert interpretation.count >= phrase.count
        assert phrase in [item.phrase for item in (interpretation, *interpretation.alternatives)]


@settings(max_examples=300)
@given(captions | st.text(min_size=1, max_size=60).filter(str.strip))
def test_5_a_caption_entails_itself(caption):
    assert denograph.entails(caption, caption)


def test_5_holds_on_the_sample(sample_graph, sample_pairs):
    for image, caption in sample_pairs[::3]:
        assert image in sample_graph.denotation(caption)


@fewer_examples
@given(captions, st.lists(noun_phrases | captions, max_size=3))
def test_5_entails_agrees_with_a_graph_of_one_caption(build_graph, caption, queries):
    graph = build_graph([("only", caption)])
    reduced_texts = [reduction.text for reduction in islice(denograph.reduce(caption), 10)]
    for query in [*queries, *reduced_texts, *caption.split()]:
        assert denograph.entails(caption, query) == ("only" in graph.denotation(query))
