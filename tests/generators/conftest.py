import pytest

from denograph.generators import Captioner


@pytest.fixture(scope="module")
def knn_captioner(photo_corpus):
    return Captioner(photo_corpus.graph)
