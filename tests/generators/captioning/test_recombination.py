import numpy as np

import denograph
from denograph.generators.captioning.consensus import (
    ConsensusScorer,
    NgramVector,
    estimate_corpus_frequencies,
)
from denograph.generators.captioning.recombination import recombine_captions, segment_caption


def test_only_compatible_segments_are_combined(sample_graph):
    texts = [
        "A brown dog sleeps on a sofa.",
        "A brown dog with a ball is barking.",
        "A puppy is catching a ball.",
        "A poodle is catching a ball.",
        "Two dogs are running in a park.",
        "A man is playing in a park.",
    ]
    frequencies = estimate_corpus_frequencies(sample_graph.phrase_index.corpus)
    references = [NgramVector.from_texts([text], frequencies) for text in texts]
    scorer = ConsensusScorer(references, np.ones(6), frequencies)
    segmented_captions = list(map(segment_caption, denograph.read_many(texts)))
    candidates = list(recombine_captions(segmented_captions, scorer, 1000))
    assert candidates[0] == "A brown dog is catching a ball"
    assert f"{candidates[0]} in a park" in candidates
    assert not [text for text in candidates if "dog are" in text or text.count("ball") > 1]
    assert not [text for text in candidates if "man is catching" in text or "sofa in" in text]
