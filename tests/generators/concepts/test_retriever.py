import numpy as np

from denograph.generators.concepts.retriever import (
    CaptionRetriever,
    RetrievedCaption,
    select_covering_captions,
)


def retrieve_captions(graph, concepts, excluded_images=()):
    exclusions = [np.array(excluded_images, np.int64)]
    return CaptionRetriever(graph).retrieve_captions([concepts], exclusions)[0]


def test_graph_retrieval_intersects_concepts_and_backs_off_to_hypernyms(sample_graph):
    best_caption = retrieve_captions(sample_graph, ["dog", "run", "beach"])[0]
    assert best_caption.concepts == ["dog", "run", "beach"]
    assert best_caption.source == "graph"
    assert retrieve_captions(sample_graph, ["dalmatian"])[0].image in sample_graph.denotation("dog")
    assert retrieve_captions(sample_graph, ["zzyzx"]) == []


def test_index_adds_captions_and_respects_exclusions(sample_graph, indexed_graph):
    captions = retrieve_captions(indexed_graph, ["seashore", "zzyzx"])
    assert "index" in {caption.source for caption in captions}
    dog_images = sample_graph.denotation("dog")
    excluded_images = list(map(sample_graph.phrase_index.corpus.find_image_number, dog_images))
    captions = retrieve_captions(indexed_graph, ["dog"], excluded_images)
    assert not {caption.image for caption in captions} & dog_images


def test_selection_maximizes_coverage_and_keeps_the_order_of_ties():
    captions = [
        RetrievedCaption(str(index), "", list(concepts), "")
        for index, concepts in enumerate(["a", "ab", "ab", "c", "ba"])
    ]
    for count, expected_ids in (2, ["1", "3"]), (9, ["1", "2", "4", "0", "3"]):
        selection = select_covering_captions(captions, count)
        assert [caption.image for caption in selection] == expected_ids
