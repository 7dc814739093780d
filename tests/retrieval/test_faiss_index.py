import sys

import numpy as np
import pytest

from denograph import ModelError
from denograph.retrieval import faiss_index
from denograph.retrieval.faiss_index import FaissIndex, import_faiss

pytestmark = pytest.mark.models


def test_large_index_is_approximate_but_exact_among_candidates(monkeypatch, tmp_path):
    monkeypatch.setattr(faiss_index, "MAX_EXACT_SIZE", 100)
    vectors = np.random.default_rng(0).normal(size=(3000, 16)).astype(np.float32) * 9
    FaissIndex.from_batches(np.split(vectors, 3), len(vectors)).write_file(tmp_path / "index")
    index, queries = FaissIndex.from_file(tmp_path / "index"), vectors[:50]
    rankings = np.argsort(-queries @ vectors.T, axis=1)
    cosines, rows = index.search(queries, 10)
    assert not index.is_exact and (rows == rankings[:, :10]).mean() > 0.97 and cosines.max() <= 1
    candidates = np.arange(0, 3000, 500)
    expected = [[row for row in ranking if row in candidates] for ranking in rankings]
    assert index.search(queries, 10, candidates)[1].tolist() == expected
    assert np.sort(index.search(queries[:1], 9999)[1][0]).tolist() == list(range(3000))


def test_missing_faiss_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    with pytest.raises(ModelError, match="'cpu' extra"):
        import_faiss.__wrapped__()
