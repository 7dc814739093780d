"""Generates the paper's approximate entailment items: does a short phrase describe this image too?

A positive's hypothesis comes from one caption of an image. The image's other captions, which do not
reduce to it, are the premises. Two positives of one kind then swap hypotheses to make two
negatives. So each hypothesis is true exactly as often as it is false, and so is each premise set.
"""

import random
from collections.abc import Iterable, Iterator
from itertools import product
from math import ceil
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from denograph.errors import InputError
from denograph.graph.graph import Graph, pin_graph
from denograph.reducers import labels as lb
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import Phrase, PhraseLink
from denograph.reducers.reading import Reading
from denograph.similarity.items import MAX_CHARACTERS, ComparisonItem
from denograph.utils.iterables import collect_items

KINDS = ("S", "subject", "VP", "V", "object")
MAX_PREMISE_COUNT = 4
# A positive is tried against this many unpaired ones, so that pairing takes linear time.
_PAIRING_WINDOW = 50


class ApproximateExample(NamedTuple):
    """An approximate entailment item with its answer.

    Attributes:
        item: Up to four captions of the image as premises, and a `Phrase` as the hypothesis.
        gold: Whether another caption of the image reduces to the hypothesis.
        image: The image's id.
        kind: The kind of hypothesis, one of `KINDS`.
    """

    item: ComparisonItem
    gold: bool
    image: str
    kind: str


class _Positive(NamedTuple):
    image_id: str
    premises: tuple[str, ...]
    matcher: Matcher  # of the hypothesis
    readings: list[Reading]  # of all the image's captions


def _iterate_constituents(reading: Reading) -> Iterator[tuple[str, int, list[PhraseLink]]]:
    """Yield the kind, root unit and links of each short constituent."""
    links_by_head: dict[int, list[PhraseLink]] = {}
    for link in reading.links:
        if not reading.units[link.dependent].scope:
            links_by_head.setdefault(link.head, []).append((link.head, link.role, link.dependent))
    for verb, unit in enumerate(reading.units):
        if unit.scope or not lb.has_factual_class(unit.labels[0], lb.VERBS):
            continue
        links = links_by_head.get(verb, [])
        agents = [link for link in links if link[1] == lb.AGENT]
        patients = [link for link in links if link[1] == lb.PATIENT]
        prepositions = [link for link in links if lb.is_preposition(link[1])]
        verb_phrases = [[link] for link in patients + prepositions]
        verb_phrases += map(list, product(patients, prepositions))
        yield "V", verb, []
        yield from (("VP", verb, verb_phrase) for verb_phrase in verb_phrases)
        yield from (("S", verb, [agent, *rest]) for agent in agents for rest in [[], *verb_phrases])
        for kind, arguments in ("subject", agents), ("object", patients):
            for _, _, noun in arguments:
                yield kind, noun, []
                for modifier in links_by_head.get(noun, []):
                    if modifier[1] in (lb.COUNT, lb.MOD, lb.SORT):
                        yield kind, noun, [modifier]


def _find_positives(
    image_id: str, readings: list[Reading], kinds: Iterable[str], matchers: dict[Phrase, Matcher]
) -> dict[str, list[_Positive]]:
    """Return one image's positives by kind. `matchers` is a cache that all images share."""
    positives: dict[str, list[_Positive]] = {kind: [] for kind in kinds}
    for index, reading in enumerate(readings):
        others = (readings[index + 1 :] + readings[:index])[:MAX_PREMISE_COUNT]
        premises = tuple(other.text for other in others)
        labels = [unit.labels[0] for unit in reading.units]
        hypotheses = dict.fromkeys(
            (kind, Phrase.from_links(labels, links, [root]))
            for kind, root, links in _iterate_constituents(reading)
            if kind in positives
        )
        for kind, phrase in hypotheses:
            if phrase not in matchers:
                matchers[phrase] = Matcher(phrase)
            matcher = matchers[phrase]
            if others and phrase.is_node and matcher(reading) and not any(map(matcher, others)):
                positives[kind].append(_Positive(image_id, premises, matcher, readings))
    return positives


def _pair_positives(
    kind: str, positives: Iterable[_Positive]
) -> Iterator[list[ApproximateExample]]:
    """Yield four examples for each two positives whose hypotheses are false of each other."""
    unpaired: list[_Positive] = []
    for positive in positives:
        window = unpaired[-_PAIRING_WINDOW:]
        for partner in reversed(window):
            swaps = (positive, partner), (partner, positive)
            if not any(any(map(b.matcher, a.readings)) for a, b in swaps):
                unpaired[-_PAIRING_WINDOW:] = [other for other in window if other is not partner]
                yield [
                    ApproximateExample(
                        ComparisonItem(a.premises, b.matcher.phrase), a is b, a.image_id, kind
                    )
                    for a, b in product((positive, partner), repeat=2)
                ]
                break
        else:
            unpaired.append(positive)


def validate_kinds(kinds: Iterable[str]) -> list[str]:
    """Return the distinct `kinds` as `KINDS` spells them. One string is one kind."""
    kind_by_lower = {kind.lower(): kind for kind in KINDS}
    requested = [kinds] if isinstance(kinds, str) else collect_items(kinds, "kinds")
    if not requested or any(kind.lower() not in kind_by_lower for kind in requested):
        raise InputError(f"`kinds` must be one or more of {', '.join(KINDS)}, not {requested!r}")
    return list(dict.fromkeys(kind_by_lower[kind.lower()] for kind in requested))


def _is_valid_premise(reading: Reading) -> bool:
    return len(reading.text) <= MAX_CHARACTERS and any(map(str.isalnum, reading.text))


def _sample_positives(
    graph: Graph, kinds: list[str], target_count: int, rng: random.Random
) -> dict[str, list[_Positive]]:
    """Collect positives from random images, until each kind has `target_count` or none are left.

    Those beyond an image's quota come last, so that no image dominates.
    """
    corpus = graph.phrase_index.corpus
    caption_images = corpus.get_caption_images(np.arange(graph.manifest.captions))
    caption_starts = np.searchsorted(caption_images, np.arange(graph.manifest.images + 1))
    image_ids, matchers = graph.image_ids(), dict[Phrase, Matcher]()
    quota = ceil(2 * target_count / len(image_ids))
    selected, surplus = ({kind: list[_Positive]() for kind in kinds} for _ in range(2))
    order = rng.sample(range(len(image_ids)), len(image_ids))
    for image_number in tqdm(order, desc="Making items", disable=None, delay=2, leave=False):
        if all(len(positives) >= target_count for positives in selected.values()):
            break
        caption_numbers = np.arange(*caption_starts[image_number : image_number + 2])
        readings = list(filter(_is_valid_premise, corpus.get_readings(caption_numbers)))
        image_positives = _find_positives(image_ids[image_number], readings, kinds, matchers)
        for kind, positives in image_positives.items():
            rng.shuffle(positives)
            selected[kind] += positives[:quota]
            surplus[kind] += positives[quota:]
    for positives in *selected.values(), *surplus.values():
        rng.shuffle(positives)
    return {kind: selected[kind] + surplus[kind] for kind in kinds}


def approximate_entailment(
    graph: Graph, count: int, *, kinds: Iterable[str] = KINDS, seed: int = 0
) -> list[ApproximateExample]:
    """Generate balanced approximate entailment items from a graph's captions.

    Args:
        graph: A graph whose images have several captions each.
        count: The maximum number of items. They come in groups of two positives and two
            negatives, so the result's length is a multiple of 4.
        kinds: The kinds of hypothesis, from "S", "subject", "VP", "V" and "object". They get equal
            shares, until one runs out.
        seed: Determines the result.

    Returns:
        The items, shuffled.

    Raises:
        InputError: A kind is unknown, or the graph yields no items.
    """
    kinds, rng, graph = validate_kinds(kinds), random.Random(seed), pin_graph(graph)
    # Slightly more than half of the items, as some positives find no partner.
    target_count = ceil(0.55 * count / len(kinds)) + _PAIRING_WINDOW
    positives = _sample_positives(graph, kinds, target_count, rng)
    streams = [_pair_positives(kind, positives[kind]) for kind in kinds]
    examples: list[ApproximateExample] = []
    while streams and len(examples) + 4 <= count:
        if group := next(stream := streams.pop(0), None):
            examples += group
            streams.append(stream)
    if count >= 4 and not examples:
        raise InputError("no items can be generated: they require images with several captions")
    rng.shuffle(examples)
    return examples
