from itertools import pairwise

import pytest

import denograph
from denograph.similarity.extractor import FeatureExtractor
from denograph.similarity.features import FEATURE_GROUPS
from denograph.similarity.items import validate_items


def test_excluding_images_equals_a_graph_built_without_them(sample_graph, sample_pairs, tmp_path):
    excluded_ids = set(sample_graph.image_ids()[::3])
    included_pairs = [pair for pair in sample_pairs if pair[0] not in excluded_ids]
    subgraph = denograph.build(included_pairs, tmp_path)
    texts = [text for image_id, text in sample_pairs if image_id in excluded_ids]
    items = validate_items(pairwise(texts[:100]))
    actual, expected = (
        extractor.extract_features("forward", list(FEATURE_GROUPS), items).values
        for extractor in (
            FeatureExtractor(sample_graph, without=excluded_ids),
            FeatureExtractor(subgraph),
        )
    )
    assert actual == pytest.approx(expected, abs=1e-4)


def test_an_items_image_is_excluded_from_its_counts(sample_graph):
    image_id = sample_graph.image_ids()[0]
    items = validate_items([sample_graph.image(image_id).captions[:2]])

    def extract_values(without, images):
        extractor = FeatureExtractor(sample_graph, without=without)
        return extractor.extract_features("forward", ["npmi"], items, images).values

    values = extract_values(without=[], images=[f"photos/{image_id}"])
    assert (values == extract_values(without=[image_id], images=None)).all()
    assert (values != extract_values(without=[], images=None)).any()
