import csv
from pathlib import Path

import pytest

import denograph
from denograph import InputError
from denograph.reducers.text import MAX_CHARACTERS

TEST_DATA_DIRECTORY = Path(__file__).parents[1] / "data"


def read_phrase(text):
    return denograph.read(text).phrase


@pytest.mark.parametrize(
    "texts",
    [
        ("dog run", "dogs running", "A dog runs.", "A DOG IS RUNNING!", " a  dog\nruns . "),
        ("a cat and a piñata", "a <b>cat</b> &amp; a\u00a0pin\u0303ata"),
        ("a barbecue", "a barbeque", "a BBQ"),
        ("a person", "people"),
        ("A man wears pants", "man wear pant"),
        ("a gray t-shirt", "a grey tee shirt", "a gray T - shirt"),
        ("a man in a red shirt", "a man wearing a red shirt", "a man dressed in a red shirt"),
        ("a dog's ball", "a dog 's ball .", "a dog\u2019s ball"),
        ("A woman is playing the guitar", "A woman is playng the giutar"),
    ],
)
def test_equivalent_texts_have_the_same_phrase(texts):
    assert len({read_phrase(text) for text in texts}) == 1


def test_plural_only_noun_differs_from_its_singular():
    assert read_phrase("a glass") != read_phrase("the glasses")


@pytest.mark.parametrize(
    ("caption", "expected_key"),
    [
        ("A man stares.", "(stare/V :agent (man/N))"),
        ("A woman bathes a dog.", "(bathe/V :agent (woman/N) :patient (dog/N))"),
        ("A man scrapes ice.", "(scrape/V :agent (man/N) :patient (ice/N))"),
        ("Bees on tubes", "(bee/N :on/P (tube/N))"),
        ("A girl washes dishes.", "(wash/V :agent (girl/N) :patient (dish/N))"),
        ("People wearing", "(wear/E :agent (person/N) :patient (clothing/N))"),
        ("the hat a man is wearing", "(wear/E :agent (man/N) :patient (hat/N))"),
    ],
)
def test_labels_are_lemmatized(caption, expected_key):
    assert read_phrase(caption).key == expected_key


@pytest.mark.parametrize("text", ["", " \n", None, "dog " * MAX_CHARACTERS])
def test_read_rejects_invalid_text(text):
    with pytest.raises(InputError):
        denograph.read(text)


def test_read_many_accepts_any_iterable_except_a_string():
    readings = denograph.read_many(f"two {noun}s" for noun in ("dog", "cat"))
    assert [reading.phrase.text for reading in readings] == ["two dog", "two cat"]
    with pytest.raises(InputError, match="not one string"):
        denograph.read_many("dogs")


@pytest.mark.parametrize(
    "fragment",
    [
        "a dog and ",
        "a dog on ",
        "big red ",
        "not ",
        "a cup of ",
        "men and dogs hold cups or hats on ",
        "a-",
        "he runs to ",
    ],
)
def test_repetitive_text_of_maximum_length_entails_itself(fragment):
    text = fragment * (MAX_CHARACTERS // len(fragment) - 1) + "x"
    assert denograph.entails(text, text)


def test_entailment_requires_distinct_units():
    caption = "A dog runs. " * 12
    assert denograph.entails(caption, "A dog runs. " * 11)
    assert not denograph.entails(caption, "A dog runs. " * 13)


@pytest.mark.parametrize("file_name", ["entailment.tsv", "constructions.tsv"])
def test_entails_agrees_with_labelled_cases(file_name):
    """The cases are model-labelled. A few false negatives are tolerated, but no false positive."""
    with (TEST_DATA_DIRECTORY / file_name).open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file, delimiter="\t"))
    failures = [
        case
        for case in cases
        if denograph.entails(case["caption"], case["phrase"]) != (case["entailed"] == "yes")
    ]
    assert [case for case in failures if case["entailed"] == "no"] == []
    assert len(failures) <= 0.02 * len(cases), failures
