import pytest

import denograph
from denograph import InputError, Phrase


@pytest.mark.parametrize(
    "key", ["(dog/N", "(dog/N :likes (cat/N))", "(dog/N :mod #0)", "(a/N (b/N))"]
)
def test_from_key_rejects_malformed_key(key):
    with pytest.raises(InputError, match="key"):
        Phrase.from_key(key)


def test_phrase_is_immutable():
    phrase = denograph.read("a dog").phrase
    with pytest.raises(AttributeError):
        phrase.labels = ()
