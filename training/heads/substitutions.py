"""Synthetic entailment examples, made by substituting one word of a caption.

SICK has no short hypotheses, few hypernyms, and almost no hypernyms under negation.
"""

import random
import re
from functools import cache
from itertools import islice

import denograph
from denograph.evaluation.datasets.benchmarks import BenchmarkExample
from denograph.reducers import labels as lb
from denograph.reducers.lexicon import get_lexicon
from denograph.reducers.reading import Entity, Reading
from denograph.reducers.reduction import iterate_reductions
from denograph.similarity.items import ComparisonItem
from denograph.words.thesaurus import (
    compute_relation,
    get_sense_ancestors,
    get_thesaurus_word,
    load_thesaurus,
)

_PROGRESSIVE_AUXILIARY = re.compile(r"\b(is|are) (?=\w+ing\b)")
_MAX_CAPTION_CHARACTERS = 90
# A sense with at most this many ancestors, such as "object" or "artifact", is too abstract.
_MAX_ABSTRACT_DEPTH = 6
_SUBSTITUTABLE_CLASSES = lb.NOUN + lb.VERB + lb.COLOR + lb.NUMBER


@cache
def _load_sense_names() -> dict[int, str]:
    """Map each sense to the most frequent noun that has it as its first sense."""
    rows = [
        (key[:-2], *row.split("\t")) for key, row in load_thesaurus().items() if key.endswith("/n")
    ]
    rows.sort(key=lambda row: int(row[1]))
    return {int(senses.split()[0]): noun for noun, _, senses, *_ in rows if noun.isalpha()}


def _find_hypernyms(entity: Entity) -> list[str]:
    """Return the hypernyms of WordNet's first sense, if the reader's hypernym confirms it."""
    noun = entity.word
    hypernyms = {
        _load_sense_names().get(sense, noun)
        for sense in get_thesaurus_word((lb.make_label(noun, lb.NOUN),)).ancestors
        if len(get_sense_ancestors(sense)) > _MAX_ABSTRACT_DEPTH
    }
    return sorted(hypernyms - {noun}) if hypernyms.intersection(entity.hypernyms[:1]) else []


def make_hypernym_examples(captions: list[str], count: int) -> list[BenchmarkExample]:
    """Pair captions with a hypernym substitution, in either order, and with or without negation."""
    rng, examples = random.Random(0), []
    eligible_captions = [
        caption
        for caption in captions
        if len(caption) <= _MAX_CAPTION_CHARACTERS and _PROGRESSIVE_AUXILIARY.search(caption)
    ]
    sample = rng.sample(eligible_captions, min(len(eligible_captions), 8 * count))
    for reading in denograph.read_many(sample):
        caption, is_negated, is_upward = reading.text, rng.random() < 0.65, rng.random() < 0.5
        # The scope of the negation begins after the auxiliary.
        scope_start = next(_PROGRESSIVE_AUXILIARY.finditer(caption)).end() if is_negated else 0
        candidates = [
            (entity.span, hypernyms)
            for entity in reading.entities
            if entity.present and entity.text == entity.word and entity.span[0] >= scope_start
            if not (is_negated and entity.role == lb.AGENT)
            if (hypernyms := _find_hypernyms(entity))
        ]
        if not candidates:
            continue
        (start, end), hypernyms = candidates[0]
        texts = [caption, caption[:start] + rng.choice(hypernyms) + caption[end:]]
        if is_negated:
            texts = [f"{text[:scope_start]}not {text[scope_start:]}" for text in texts]
        premise, hypothesis = texts if is_upward else texts[::-1]
        gold = "entailment" if is_upward != is_negated else "neutral"
        examples.append(BenchmarkExample(ComparisonItem((premise,), hypothesis), gold))
    return examples[:count]


def _categorize_labels(reading: Reading) -> dict[str, str]:
    """Map each substitutable label to its first hypernym, or else to its word class."""
    return {
        unit.labels[0]: unit.labels[1] if unit.labels[1:] else lb.get_word_class(unit.labels[0])
        for unit in reading.units
        if lb.has_factual_class(unit.labels[0], _SUBSTITUTABLE_CLASSES) and not unit.scope
    }


def _is_unrelated(label: str, reading: Reading) -> bool:
    """Whether `label` is no synonym, hypernym or antonym of any unit of `reading`."""
    word = get_thesaurus_word((label,))
    relations = (compute_relation(get_thesaurus_word(unit.labels), word) for unit in reading.units)
    return not any(relation.same or relation.up or relation.opposed for relation in relations)


def make_short_examples(captions: list[str], count: int) -> list[BenchmarkExample]:
    """Pair captions with a short reduction, in which a hypernym or a co-hyponym is substituted."""
    rng, examples = random.Random(0), []
    eligible_captions = [caption for caption in captions if len(caption) <= _MAX_CAPTION_CHARACTERS]
    readings = list(denograph.read_many(rng.sample(eligible_captions, 3 * count)))
    labels_by_category: dict[str, list[str]] = {}
    for reading in readings:
        for label, category in _categorize_labels(reading).items():
            labels_by_category.setdefault(category, []).append(label)
    for reading in readings:
        reductions = islice(iterate_reductions(reading, get_lexicon()), 40)
        phrases = [reduction.phrase for reduction in reductions] or [reading.phrase]
        phrase = rng.choice([phrase for phrase in phrases if len(phrase.labels) <= 4] or phrases)
        unit_index = rng.randrange(len(phrase.labels))
        label, categories = phrase.labels[unit_index], _categorize_labels(reading)
        if label not in categories or not lb.EXACT_ROLES.isdisjoint(phrase.get_roles(unit_index)):
            continue
        entities = [
            entity for entity in reading.entities if lb.make_label(entity.word, lb.NOUN) == label
        ]
        if entities and (hypernyms := _find_hypernyms(entities[0])) and rng.random() < 0.5:
            substitute, gold = lb.make_label(rng.choice(hypernyms), lb.NOUN), "entailment"
        else:
            substitute, gold = rng.choice(labels_by_category[categories[label]]), "neutral"
            if not _is_unrelated(substitute, reading):
                continue
        hypothesis = phrase.replace_label(unit_index, substitute).text
        examples.append(BenchmarkExample(ComparisonItem((reading.text,), hypothesis), gold))
    return examples[:count]
