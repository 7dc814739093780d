import numpy as np

import denograph
from denograph.generators.concepts.reranker import compute_attestation_scores


def test_attested_verb_arguments_score_higher(sample_graph):
    texts = ["A man rides a horse.", "A horse rides a man.", "A dalmatian runs.", "A hat runs."]
    attested, swapped, attested_by_hypernym, unattested = compute_attestation_scores(
        sample_graph.phrase_index, list(denograph.read_many(texts)), np.empty(0, np.int64)
    )
    assert attested > swapped
    assert attested_by_hypernym > unattested
