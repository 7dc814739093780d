import pytest

import denograph
from denograph.generators.situations.events import extract_stated_events, find_explicit_verbs


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A group of men look at a dog.", {"look": {"agent": "man", "goal": "dog"}}),
        ("A man in a hat sits at a table.", {"sit": {"agent": "man", "place": "table"}}),
        ("A girl has a cat and does not smile.", {}),
        ("A dog waits to catch a ball.", {"wait": {"agent": "dog"}}),
        ("A boy jumps off a rock.", {"jump": {"agent": "boy", "source": "rock"}}),
    ],
)
def test_only_factual_events_are_extracted(text, expected):
    nouns_by_verb = {
        event.verb: {role: argument.noun for role, argument in event.roles.items()}
        for event in extract_stated_events(denograph.read(text))
    }
    assert nouns_by_verb == expected


@pytest.mark.parametrize(
    ("subject", "is_plural"),
    [("A kid", False), ("Kids", True), ("Firemen", True), ("People", True)],
)
def test_argument_number_follows_the_surface_form(subject, is_plural):
    (event,) = extract_stated_events(denograph.read(f"{subject} riding a bus."))
    assert [event.roles[role].is_plural for role in ("agent", "patient")] == [is_plural, False]


def test_implied_verbs_are_not_explicit():
    assert find_explicit_verbs(denograph.read("A man in a hat has a dog.")) == set()
    assert find_explicit_verbs(denograph.read("A man wearing a hat sat.")) == {"wear", "sit"}
