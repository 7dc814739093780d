"""Each expected value is calculated manually from the SWiG authors' definitions."""

import pytest

from denograph import InputError
from denograph.metrics.situations import Gold, Guess, score_situations

BOX, BOX_IOU_50, BOX_IOU_60 = (0, 0, 9, 9), (0, 0, 9, 4), (0, 0, 9, 5)
NOUN_METRICS = "value", "value-all", "grounded-value", "grounded-value-all"
RIDE = Gold("ride", {"agent": ["man", "boy", "man"], "item": ["bike", "horse", "bike"]}, {})
EAT = Gold("eat", {"agent": ["cow"] * 3}, {"agent": BOX})
CASES = [
    (RIDE, Guess(["ride"], {"agent": "boy", "item": "bike"}, {})),  # no annotator gave both
    (RIDE, Guess(["eat", "ride"], {"agent": "man", "item": "car"}, {})),
    (RIDE, Guess([*"abcde", "ride"], {"agent": "man", "item": "bike"}, {"item": BOX})),
    (EAT, Guess(["eat"], {"agent": "cow"}, {"agent": BOX_IOU_50})),
]


def compute_noun_scores(*cases, top=None):
    scores = score_situations(*zip(*cases, strict=True), top)
    return [scores[name] for name in NOUN_METRICS]


@pytest.mark.parametrize(
    ("gold_nouns", "gold_box", "noun", "box", "value", "grounded_value"),
    [
        (["dog", "dog", "puppy"], BOX, "puppy", BOX, 1, 1),  # one annotator suffices
        (["dog"] * 3, BOX, "cat", BOX, 0, 0),  # a correct box with a wrong noun
        (["dog"] * 3, BOX, "dog", BOX_IOU_50, 1, 0),  # the IoU must exceed 0.5
        (["dog"] * 3, BOX, "dog", BOX_IOU_60, 1, 1),
        (["dog"] * 3, (0, 0, 2, 2), "dog", (0, 0, 2, 1), 1, 1),  # 6/9 inclusive, 2/4 exclusive
        (["dog"] * 3, BOX, "dog", None, 1, 0),
        (["park"] * 3, None, "park", None, 1, 1),  # both are ungrounded
        (["park"] * 3, None, "park", BOX, 1, 0),
        (["", "", "stick"], None, "", None, 1, 1),  # the empty noun is a regular value
        (["", "stick", "stick"], BOX, "", None, 1, 0),
        (["stick"] * 3, None, "", None, 0, 0),
    ],
)
def test_single_role(gold_nouns, gold_box, noun, box, value, grounded_value):
    case = Gold("run", {"r": gold_nouns}, {"r": gold_box}), Guess([], {"r": noun}, {"r": box})
    assert compute_noun_scores(case) == [value, value, grounded_value, grounded_value]


def test_noun_scores_are_averaged_by_verb():
    expected = [(5 / 6 + 1) / 2, (2 / 3 + 1) / 2, 4 / 6 / 2, 1 / 3 / 2]
    assert compute_noun_scores(*CASES) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("top", "verb_accuracy", "ride_value"), [(1, 2 / 4, 2 / 6), (5, 3 / 4, 3 / 6)]
)
def test_nouns_count_only_if_the_gold_verb_is_in_the_top_k(top, verb_accuracy, ride_value):
    assert score_situations(*zip(*CASES, strict=True), top)["verb"] == verb_accuracy
    expected = [(ride_value + 1) / 2, 2 / 3, ride_value / 2, 1 / 6]
    assert compute_noun_scores(*CASES, top=top) == pytest.approx(expected)


def test_annotations_without_boxes_have_no_grounded_scores():
    scores = score_situations([EAT._replace(boxes=None)], [CASES[3][1]])
    assert scores == {"value": 1, "value-all": 1}


def test_length_mismatch_is_rejected():
    with pytest.raises(InputError, match="same nonzero length, not 1 and 0"):
        score_situations([EAT], [])
