import pytest
from sentence_transformers import SentenceTransformer

from denograph.models.embedders import TextEmbedder
from denograph.retrieval.indexing import DEFAULT_TEXT_MODEL


def test_vectors_match_sentence_transformers(sample_pairs):
    texts = [caption for _, caption in sample_pairs[:400]] + ["word " * 900, "\ud800"]
    model, reference = TextEmbedder(DEFAULT_TEXT_MODEL), SentenceTransformer(DEFAULT_TEXT_MODEL)
    cosines = (model.embed_texts(texts)[:-1] * reference.encode(texts[:-1])).sum(axis=1)
    assert cosines.min() >= 0.99
    full_precision_cosine = model.embed_texts(texts[:1])[0] @ reference.encode(texts[0])
    assert full_precision_cosine == pytest.approx(1, abs=1e-5)


def test_hub_kernels_are_disabled(monkeypatch):
    monkeypatch.delenv("USE_HUB_KERNELS", raising=False)
    assert not TextEmbedder(DEFAULT_TEXT_MODEL)._model.use_kernels
