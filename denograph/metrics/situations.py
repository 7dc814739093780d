"""The SWiG metrics (Pratt et al., 2020), as its authors' scorer defines them.

A noun is correct if any annotator gave it, including the empty noun. It is grounded if its box also
has an IoU above 0.5 with the gold box, or if neither box exists. Noun metrics are averaged within
each verb, and then over verbs. Verb accuracy is averaged over photos.
"""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from denograph.errors import InputError
from denograph.models.boxes import Box, compute_iou
from denograph.utils.iterables import collect_items

IOU_THRESHOLD = 0.5


class Gold(NamedTuple):
    """The annotation of one photo.

    Attributes:
        verb: The gold verb.
        nouns: For each role, the nouns of all annotators.
        boxes: For each role, its box or None. The attribute is None for a data set without boxes,
            such as imSitu.
    """

    verb: str
    nouns: Mapping[str, Sequence[str]]
    boxes: Mapping[str, Box | None] | None = None


class Guess(NamedTuple):
    """The prediction for one photo.

    Attributes:
        verbs: The predicted verbs, best first.
        nouns: The noun for each role of the gold verb, or "" for an empty role.
        boxes: The box for each role of the gold verb, or None for an ungrounded role.
    """

    verbs: Sequence[str]
    nouns: Mapping[str, str]
    boxes: Mapping[str, Box | None]


def matches_gold_box(gold: Box, boxes: Sequence[Box]) -> bool:
    """Test boxes against a gold box. Coordinates are in pixels, and inclusive at both ends.

    >>> matches_gold_box((0, 0, 9, 9), [(0, 0, 9, 4)])
    False
    >>> matches_gold_box((0, 0, 9, 9), [(0, 0, 9, 5)])
    True

    Args:
        gold: The gold box, as (left, top, right, bottom).
        boxes: At least one predicted box.

    Returns:
        Whether any of `boxes` has an IoU above `IOU_THRESHOLD` with `gold`.
    """
    end_offsets = np.array([0, 0, 1, 1])
    return bool(compute_iou([gold + end_offsets], boxes + end_offsets).max() > IOU_THRESHOLD)


def _is_box_correct(gold: Gold, guess: Guess, role: str) -> bool:
    expected, predicted = (gold.boxes or {}).get(role), guess.boxes.get(role)
    if expected and predicted:
        return matches_gold_box(expected, [predicted])
    return not expected and not predicted


def _grade_roles(gold: Gold, guess: Guess, require_grounding: bool) -> list[bool]:
    """Return whether each role of the gold verb is predicted correctly."""
    return [
        guess.nouns.get(role, "") in nouns
        and (not require_grounding or _is_box_correct(gold, guess, role))
        for role, nouns in gold.nouns.items()
    ]


def _validate_gold(gold: Gold) -> Gold:
    """Convert each role's nouns to a list. In a single string, `in` would match any substring."""
    nouns_by_role = {
        role: collect_items(nouns, f"the nouns of {role}") for role, nouns in gold.nouns.items()
    }
    return gold._replace(nouns=nouns_by_role)


def _validate_guess(guess: Guess) -> Guess:
    return guess._replace(verbs=collect_items(guess.verbs, "verbs"))


def score_situations(
    golds: Iterable[Gold], guesses: Iterable[Guess], top: int | None = None
) -> dict[str, float]:
    """Compute the SWiG metrics.

    Args:
        golds: The annotation of each photo.
        guesses: The prediction for each photo, in the same order.
        top: If given, a photo's nouns count only if the gold verb is among its first `top` verbs.
            None is the ground-truth-verb setting.

    Returns:
        Scores from 0 to 1 for "value" and "value-all". "verb" is included if `top` is given, and
        "grounded-value" and "grounded-value-all" if all annotations have boxes.

    Raises:
        InputError: The arguments are empty or differ in length, or a list of nouns or verbs is a
            single string.
    """
    golds = list(map(_validate_gold, collect_items(golds, "golds")))
    guesses = list(map(_validate_guess, collect_items(guesses, "guesses")))
    if not golds or len(golds) != len(guesses):
        raise InputError(
            "`golds` and `guesses` must have the same nonzero length, "
            f"not {len(golds):,} and {len(guesses):,}"
        )
    pairs = list(zip(golds, guesses, strict=True))
    verb_grades = [top is None or gold.verb in guess.verbs[:top] for gold, guess in pairs]
    scores = {} if top is None else {"verb": fmean(verb_grades)}
    has_boxes = all(gold.boxes is not None for gold in golds)
    for name in ("value", "grounded-value") if has_boxes else ("value",):
        grades_by_verb: dict[str, list[list[bool]]] = {}
        for (gold, guess), is_verb_correct in zip(pairs, verb_grades, strict=True):
            role_grades = _grade_roles(gold, guess, require_grounding=name != "value")
            photo_grades = [is_verb_correct and is_correct for is_correct in role_grades]
            grades_by_verb.setdefault(gold.verb, []).append(photo_grades)
        scores[name] = fmean(fmean(map(fmean, grades)) for grades in grades_by_verb.values())
        scores[f"{name}-all"] = fmean(fmean(map(all, grades)) for grades in grades_by_verb.values())
    return scores
