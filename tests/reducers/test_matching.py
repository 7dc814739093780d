"""Tests the matcher against brute force, and on phrases with many repeated parts."""

import random
from itertools import permutations

import pytest

import denograph
from denograph.reducers import labels as lb
from denograph.reducers import matching
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Link, Reading, Unit

LABELS = ["a/N", "b/N"]
ROLES = [lb.AGENT, lb.AGENT, lb.PATIENT, "on/P", lb.SORT]


def is_match(phrase, reading, units):
    """Check an assignment of the reading's `units` to the phrase's, by the definition."""

    def has_label(index):
        is_exact = lb.EXACT_ROLES & set(phrase.get_roles(index))
        return phrase.labels[index] in reading.units[units[index]].labels[: 1 if is_exact else None]

    def has_link(head, role, dependent):
        patients = [
            units[unit] for other_role, unit in phrase.dependents[head] if other_role == lb.PATIENT
        ]
        return any(
            (link.head, link.role, link.dependent) == (units[head], role, units[dependent])
            and (head in phrase.roots or not link.root_only)
            and link.requires in [-1, *patients]
            for link in reading.links
        )

    return (
        len(set(units)) == len(phrase.labels)
        and all(map(has_label, range(len(units))))
        and all(has_link(*link) for link in phrase.links)
    )


def generate_phrase(rng, roles):
    """Repeat a random part, whose copies may share a head or a dependent."""
    part_labels = rng.choices(LABELS, k=rng.randint(1, 3))
    part_links = [
        (head, rng.choice(roles), dependent)
        for dependent in range(len(part_labels))
        for head in range(dependent)
        if rng.random() < 0.6
    ]
    labels, links = rng.choices(LABELS, k=rng.randint(0, 2)), []
    shared_count, shared_role, is_shared_head = len(labels), rng.choice(roles), rng.random() < 0.5
    while len(labels) + len(part_labels) <= 6:
        start = len(labels)
        labels += part_labels
        links += [(start + head, role, start + dependent) for head, role, dependent in part_links]
        for shared in range(shared_count):
            if rng.random() < 0.7:
                head, dependent = (shared, start) if is_shared_head else (start, shared)
                links.append((head, shared_role, dependent))
        if rng.random() < 0.2:
            break
    return Phrase.from_links(labels, links, set(range(len(labels))) - {link[2] for link in links})


def generate_reading(rng, roles):
    size, density = rng.randint(5, 6), rng.uniform(0.2, 0.8)
    units = [Unit(tuple(rng.sample(LABELS, rng.choice([1, 2, 2]))), 0, 0) for _ in range(size)]
    links = [
        Link(head, role, dependent, False, rng.random() < 0.1, required if role == "on/P" else -1)
        for head, dependent in permutations(range(size), 2)
        for role in dict.fromkeys(roles)
        for required in [rng.choice([-1, rng.randrange(size)])]
        if rng.random() < density
    ]
    return Reading("", units, links)


@pytest.mark.parametrize("backtracking_steps", [0, 12])
def test_matcher_agrees_with_brute_force(backtracking_steps, monkeypatch):
    monkeypatch.setattr(matching, "_BACKTRACKING_STEPS_PER_UNIT", backtracking_steps)
    rng, match_count = random.Random(backtracking_steps), 0
    for _ in range(600):
        roles = rng.sample(ROLES, 2)
        phrase, reading = generate_phrase(rng, roles), generate_reading(rng, roles)
        if (units := Matcher(phrase)(reading)) is None:
            for assignment in permutations(range(len(reading.units)), len(phrase.labels)):
                assert not is_match(phrase, reading, assignment), phrase.key
        else:
            assert is_match(phrase, reading, units), phrase.key
            match_count += 1
    assert 150 < match_count < 450


def read_sentences(*counted_sentences):
    """Join separately parsed sentences, so that the test does not depend on one long parse."""
    units, links = [], []
    for count, sentence in counted_sentences:
        for reading in [denograph.read(sentence)] * count:
            start = len(units)
            units += reading.units
            links += [
                Link(start + link.head, link.role, start + link.dependent) for link in reading.links
            ]
    return Reading("", units, links)


@pytest.mark.parametrize(
    ("caption", "query", "expected"),
    [
        # Each label has enough units, but the two labels together have too few.
        ([(12, "a man"), (9, "a dog")], [(7, "a person"), (6, "a man")], False),
        # The first choices for `person` use up the men.
        ([(12, "a boy"), (12, "a woman")], [(12, "a person"), (12, "a person runs")], False),
        ([(12, "a man runs"), (12, "a woman")], [(12, "a person"), (12, "a man runs")], True),
        # There are enough verbs, but too few distinct agents.
        ([(10, "a man runs and runs"), (5, "a man")], [(11, "a man runs")], False),
        ([(10, "a man runs and runs"), (5, "a man")], [(10, "a man runs")], True),
        # The part that fails comes after many that have a choice.
        (
            [(20, "a man runs"), (3, "a dog and a dog sit")],
            [(10, "a man runs"), (1, "a dog and a dog and a dog sit")],
            False,
        ),
        (
            [(9, "a man sits and eats"), (4, "a man sits"), (4, "a man eats")],
            [(10, "a man sits and eats")],
            False,
        ),
    ],
)
def test_matcher_decides_repeated_conjuncts(caption, query, expected):
    reading, phrase = read_sentences(*caption), read_sentences(*query).phrase
    units = Matcher(phrase)(reading)
    assert (units is not None) == expected
    assert units is None or is_match(phrase, reading, units)
