"""Estimates a conditional probability by backing off from a phrase to its stored subphrases."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from denograph.graph.query import measures
from denograph.graph.query.phrase_index import PhraseIndex, ResolvedPhrase
from denograph.graph.query.related import get_default_min_images
from denograph.graph.query.results import CountedPhrase, Estimate
from denograph.reducers import labels as lb
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import Phrase, PhraseLink
from denograph.reducers.reading import Link, Reading, Unit
from denograph.utils.arrays import Array, find_sorted_indices
from denograph.utils.budget import check_budget

# The maximum number of subphrases of one size that are extended, so that time is linear in length.
_BEAM_WIDTH = 200


class _Backoff(NamedTuple):
    """The phrases that replace a query, the images that they all describe, and what they omit."""

    phrases: list[CountedPhrase]
    image_numbers: Array
    omitted: list[str]


def _generalize_rare_label(phrase_index: PhraseIndex, label: str, min_images: int) -> str:
    """Return the first of `label` and its hypernyms that has `min_images`, else `label`."""
    candidates = phrase_index.expand_label(label)
    counts = phrase_index.get_stored_counts([Phrase((candidate,)) for candidate in candidates])
    rows = zip(candidates, counts, strict=True)
    return next((candidate for candidate, count in rows if count >= min_images), label)


def _iterate_extensions(
    phrase: Phrase, labels: list[str], units: frozenset[int]
) -> Iterator[PhraseLink]:
    """Yield the links that validly add a unit to `units`, whose nouns `labels` may generalize."""
    for head in units:
        dependents = phrase.dependents[head]
        has_object = all(unit in units for role, unit in dependents if role == lb.PATIENT)
        has_original_label = labels[head] == phrase.labels[head]
        for role, dependent in dependents:
            if lb.is_preposition(role):
                is_valid = has_object
            else:
                is_valid = has_original_label or role not in lb.EXACT_ROLES
            if is_valid and dependent not in units:
                yield head, role, dependent


def _find_stored_subphrases(
    phrase_index: PhraseIndex, phrase: Phrase, min_images: int, generalize_nouns: bool
) -> list[tuple[CountedPhrase, frozenset[int]]]:
    """Return the stored subphrases with `min_images`, each with the units that it covers."""
    labels = [
        _generalize_rare_label(phrase_index, label, min_images) if generalize_nouns else label
        for label in phrase.labels
    ]
    # The links of each subphrase of the current size, by its root and its units.
    frontier: dict[tuple[int, frozenset[int]], list[PhraseLink]] = {
        (unit, frozenset([unit])): []
        for unit, label in enumerate(labels)
        if lb.has_factual_class(label, lb.ROOT_CLASSES)
    }
    results = []
    for _ in range(phrase_index.store.manifest.settings.max_units):
        check_budget()
        subphrases = [
            Phrase.from_links(labels, links, [root]) for (root, _), links in frontier.items()
        ]
        counts = phrase_index.get_stored_counts(subphrases).tolist()
        next_frontier = {}
        rows = zip(frontier.items(), subphrases, counts, strict=True)
        for ((root, units), links), subphrase, count in rows:
            if subphrase.is_node and count >= min_images:
                results.append((CountedPhrase(subphrase, count), units))
            if count >= min_images or not subphrase.is_node:
                for link in _iterate_extensions(phrase, labels, units):
                    next_frontier[root, units | {link[2]}] = [*links, link]
        frontier = dict(list(next_frontier.items())[:_BEAM_WIDTH])
    return results


def _compute_specificity(phrase_index: PhraseIndex, phrase: Phrase) -> float:
    """Sum the surprisals of the labels, so that one rare word does not outweigh a whole event."""
    counts = phrase_index.get_stored_counts([Phrase((label,)) for label in phrase.labels])
    return float(np.log((phrase_index.store.manifest.images + 1) / counts).sum())


def _list_omissions(phrase: Phrase, unit_sets: list[frozenset[int]]) -> list[str]:
    """Return the words that are in no subphrase, and the links between different subphrases."""
    covered = frozenset[int]().union(*unit_sets)
    words = [lb.get_word(label) for unit, label in enumerate(phrase.labels) if unit not in covered]
    return words + [
        Phrase.from_links(phrase.labels, [(head, role, dependent)], [head]).text
        for head, role, dependent in phrase.links
        if {head, dependent} <= covered
        and not any({head, dependent} <= units for units in unit_sets)
    ]


def _back_off(
    phrase_index: PhraseIndex, resolved: ResolvedPhrase, generalize_nouns: bool
) -> _Backoff:
    """Replace a phrase without images by greedily intersecting its most specific subphrases."""
    phrase = resolved.phrase
    if len(image_numbers := phrase_index.get_image_numbers(resolved)):
        return _Backoff([CountedPhrase(phrase, len(image_numbers))], image_numbers, [])
    min_images = get_default_min_images(phrase_index.store.manifest.images)
    candidates = _find_stored_subphrases(phrase_index, phrase, min_images, generalize_nouns)
    if not candidates:
        min_images = 1
        candidates = _find_stored_subphrases(phrase_index, phrase, min_images, generalize_nouns)
    candidates.sort(key=lambda candidate: -_compute_specificity(phrase_index, candidate[0].phrase))
    selected: dict[frozenset[int], CountedPhrase] = {}
    for subphrase, units in candidates:
        check_budget()
        if units.difference(*selected):
            remaining = phrase_index.get_image_numbers(phrase_index.resolve_query(subphrase.phrase))
            if selected:
                remaining = image_numbers[find_sorted_indices(remaining, image_numbers) >= 0]
            if len(remaining) >= min_images:
                selected[units], image_numbers = subphrase, remaining
    return _Backoff(list(selected.values()), image_numbers, _list_omissions(phrase, list(selected)))


def _reduces_to(phrase_index: PhraseIndex, phrase: Phrase, target: Phrase) -> bool:
    units = [Unit(tuple(phrase_index.expand_label(label)), 0, 0) for label in phrase.labels]
    reading = Reading("", units, [Link(*link) for link in phrase.links])
    return Matcher(target)(reading) is not None


def estimate_probability(
    phrase_index: PhraseIndex, a: ResolvedPhrase, given: ResolvedPhrase
) -> Estimate:
    """Estimate P(a | given), as `Graph.estimate` describes."""
    # Hypernyms are valid only in the condition: "walrus" entails "animal", but not conversely.
    phrases_a, images_a, omitted_a = _back_off(phrase_index, a, generalize_nouns=False)
    phrases_given, images_given, omitted_given = _back_off(
        phrase_index, given, generalize_nouns=True
    )
    shared_count = int((find_sorted_indices(images_a, images_given) >= 0).sum())
    counts = np.array([[len(images_a)], [len(images_given)], [shared_count]])
    is_exact = [item.phrase for item in phrases_a + phrases_given] == [a.phrase, given.phrase]
    probability = float(measures.compute_conditional_probability(*counts)[0])
    if not is_exact and _reduces_to(phrase_index, given.phrase, a.phrase):
        count_a = len(phrase_index.get_image_numbers(a))
        entailed = [CountedPhrase(a.phrase, count_a)]
        return Estimate(1.0, entailed, entailed, count_a, count_a, is_exact, [])
    # If `given` entails all that remains of `a`, the counts say nothing about the omitted words.
    if omitted_a and all(
        _reduces_to(phrase_index, given.phrase, item.phrase) for item in phrases_a
    ):
        probability = float("nan")
    return Estimate(
        probability,
        a=phrases_a,
        given=phrases_given,
        shared=shared_count,
        images=len(images_given),
        is_exact=is_exact,
        left_out=omitted_a + omitted_given,
    )
