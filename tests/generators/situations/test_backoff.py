import pytest

from denograph.generators.situations.backoff import choose_noun_with_backoff
from denograph.reducers.lexicon import get_lexicon


@pytest.mark.parametrize(
    ("probabilities", "expected_noun"),
    [
        ({"poodle": 0.5, "cat": 0.3, "man": 0.2}, "poodle"),
        ({"poodle": 0.26, "terrier": 0.25, "beagle": 0.25, "cat": 0.24}, "dog"),
        ({"cow": 0.26, "horse": 0.25, "sheep": 0.25, "goat": 0.24}, "animal"),
        ({"cow": 0.26, "guitar": 0.25, "man": 0.25, "cup": 0.24}, "cow"),
    ],
)
def test_improbable_noun_backs_off_to_a_probable_hypernym(probabilities, expected_noun):
    assert choose_noun_with_backoff(probabilities, get_lexicon())[0] == expected_noun
