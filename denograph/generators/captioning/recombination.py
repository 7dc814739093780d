"""Builds new captions from segments of others, which are split where their readings allow.

    A dog | with a red collar | is catching a ball | in the snow
    subject                     action               location

A subject is combined only with the actions of subjects of the same type and number.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from denograph.generators.captioning.consensus import ConsensusScorer
from denograph.generators.captioning.propbank import is_predicate
from denograph.reducers import labels as lb
from denograph.reducers.reading import Reading, Unit, get_role_name
from denograph.words.inflection import is_plural

_BEAM_WIDTH = 10
_MAX_LOCATIONS = 5
_MAX_SUBJECT_TYPES = 2
_CONTENT_WORD_CLASSES = lb.NOUN + lb.NOUN_MODIFIER + lb.VERB
_TRAILING_AUXILIARY = re.compile(r"[\s,]*(?:\b(?:is|are)\s+)?$")
_CLAUSE_MARKER = re.compile(r"\b(?:is|are|who|that|which|while|as|has|have|there)\b", re.I)
_PRONOUN = re.compile(r"\b(?:he|she|his|her|him|himself|herself|another|other|one)\b", re.I)
_ADJUNCT_START = re.compile(
    r" (?:in|on|at|near|with|while|as|wearing|during|next to|beside|behind|outside|under)\b"
)


class CaptionSegment(NamedTuple):
    """A span of a caption.

    Attributes:
        text: The span, with its leading space if it is not the subject.
        content_words: Its nouns and verbs, which no other segment of a caption may repeat.
        has_location: Whether it states a location.
    """

    text: str
    content_words: frozenset[str]
    has_location: bool = False

    def concatenate(self, other: CaptionSegment) -> CaptionSegment:
        """Return this segment followed by `other`."""
        return CaptionSegment(
            self.text + other.text, self.content_words | other.content_words, other.has_location
        )


class SegmentedCaption(NamedTuple):
    """A caption with its reusable segments. One that cannot be split has only `text`.

    Attributes:
        text: The whole caption, without its final period.
        subject_type: The subject's semantic type, and whether it is plural.
        subject_noun: The subject's head noun.
        subjects: Increasingly long prefixes of the subject.
        actions: Increasingly long prefixes of the verb phrase.
        locations: The locative phrases that end the caption.
    """

    text: str
    subject_type: tuple[str, bool] = ("", False)
    subject_noun: str = ""
    subjects: Sequence[CaptionSegment] = ()
    actions: Sequence[CaptionSegment] = ()
    locations: Sequence[CaptionSegment] = ()


def _find_segment_ends(reading: Reading, start: int, end: int) -> list[int]:
    """Return the offsets where a span may end: between a noun and an adjunct, and at `end`."""
    noun_ends = {
        unit.end for unit in reading.units if lb.has_factual_class(unit.labels[0], lb.NOUN)
    }
    inner_ends = [
        offset
        for offset in noun_ends
        if start < offset < end and _ADJUNCT_START.match(reading.text, offset)
    ]
    return [*sorted(inner_ends), end]


def _find_locations(reading: Reading) -> Iterator[tuple[int, Unit]]:
    """Yield the offset of each stated location's preposition, and its noun."""
    for link in reading.links:
        if not link.implied and get_role_name(link.role) in ("place", "path", "goal"):
            noun = reading.units[link.dependent]
            yield reading.text.rfind(f" {lb.get_word(link.role)} ", 0, noun.start + 1), noun


def segment_caption(reading: Reading) -> SegmentedCaption:
    """Split a caption at its first verb, provided that a simple subject precedes that verb."""
    units, text = reading.units, reading.text.rstrip(" .") or reading.text
    verb_indices = [
        index
        for index, unit in enumerate(units)
        if is_predicate(reading, index) and not unit.implied
    ]
    verb_index = min(verb_indices, key=lambda index: units[index].start, default=-1)
    verb_links = [link for link in reading.links if link.head == verb_index and not link.implied]
    agents = [units[link.dependent] for link in verb_links if link.role == lb.AGENT]
    if not agents or agents[0].start > units[verb_index].start or any(unit.scope for unit in units):
        return SegmentedCaption(text)
    auxiliary = _TRAILING_AUXILIARY.search(text[: units[verb_index].start])
    subject_end = auxiliary.start() if auxiliary else 0
    if _CLAUSE_MARKER.search(text[:subject_end]) or "," in text[:subject_end]:
        return SegmentedCaption(text)
    subject_noun = lb.get_word(agents[0].labels[0])
    is_plural_subject = len(agents) > 1 or is_plural(reading, agents[0])
    locations = list(_find_locations(reading))
    content_units = [
        unit for unit in units if lb.has_factual_class(unit.labels[0], _CONTENT_WORD_CLASSES)
    ]

    def create_segment(start: int, end: int) -> CaptionSegment:
        content_words = frozenset(
            lb.get_word(unit.labels[0]) for unit in content_units if start <= unit.start < end
        )
        has_location = any(start <= offset < end for offset, _ in locations)
        return CaptionSegment(text[start:end], content_words, has_location)

    subject_ends = _find_segment_ends(reading, agents[-1].start, subject_end)
    subjects = (create_segment(0, end) for end in subject_ends)
    action_ends = _find_segment_ends(reading, subject_end, len(text))
    final_location_starts = [
        offset for offset, noun in locations if noun.end == len(text) and noun.type == "place"
    ]
    return SegmentedCaption(
        text,
        subject_type=(agents[0].type or subject_noun, is_plural_subject),
        subject_noun=subject_noun,
        subjects=[subject for subject in subjects if not subject.has_location],
        actions=[create_segment(subject_end, end) for end in action_ends],
        locations=[
            create_segment(start, len(text))
            for start in final_location_starts
            if start > subject_end and not _PRONOUN.search(text[start:])
        ],
    )


def _select_best_segments(
    segments: Iterable[CaptionSegment],
    scorer: ConsensusScorer,
    count: int,
    penalize_length: bool = False,
) -> list[CaptionSegment]:
    segment_by_text = {segment.text: segment for segment in segments}
    best_texts = scorer.select_best_texts(list(segment_by_text), count, penalize_length)
    return [segment_by_text[text] for text in best_texts]


def _combine_clauses(
    captions: Sequence[SegmentedCaption], scorer: ConsensusScorer
) -> Iterator[CaptionSegment]:
    """Join the best subjects to the best actions, unless a pronoun or a repeated word conflicts."""
    noun_by_segment = {
        segment: caption.subject_noun
        for caption in captions
        for segment in (*caption.subjects, *caption.actions)
    }
    subjects = (subject for caption in captions for subject in caption.subjects)
    actions = (action for caption in captions for action in caption.actions)
    for subject, action in product(
        _select_best_segments(subjects, scorer, _BEAM_WIDTH),
        _select_best_segments(actions, scorer, _BEAM_WIDTH),
    ):
        has_same_noun = noun_by_segment[subject] == noun_by_segment[action]
        pronouns_agree = has_same_noun or not _PRONOUN.search(action.text)
        if pronouns_agree and subject.content_words.isdisjoint(action.content_words):
            yield subject.concatenate(action)


def recombine_captions(
    captions: Sequence[SegmentedCaption], scorer: ConsensusScorer, count: int
) -> dict[str, float]:
    """Return the `count` best texts with their scores, among `captions` and recombinations."""
    caption_by_text = {caption.text: caption for caption in captions}
    best_originals = scorer.select_best_texts(list(caption_by_text), _BEAM_WIDTH)
    subject_types = dict.fromkeys(
        caption_by_text[text].subject_type
        for text in best_originals
        if caption_by_text[text].subjects
    )
    compatible_groups = (
        [caption for caption in captions if caption.subject_type == subject_type]
        for subject_type in list(subject_types)[:_MAX_SUBJECT_TYPES]
    )
    clauses = (clause for group in compatible_groups for clause in _combine_clauses(group, scorer))
    best_clauses = _select_best_segments(clauses, scorer, 2 * _BEAM_WIDTH, penalize_length=True)
    locations = (location for caption in captions for location in caption.locations)
    best_locations = _select_best_segments(locations, scorer, _MAX_LOCATIONS)
    located_clauses = [
        clause.concatenate(location)
        for clause, location in product(best_clauses, best_locations)
        if not clause.has_location and clause.content_words.isdisjoint(location.content_words)
    ]
    new_texts = (clause.text for clause in best_clauses + located_clauses)
    return scorer.select_best_texts([*best_originals, *new_texts], count)
