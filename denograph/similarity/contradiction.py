"""Rule-based proofs of contradiction: one sentence reduces to what the other negates."""

from collections.abc import Iterator

from denograph.reducers import labels as lb
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Link, Reading
from denograph.reducers.rules.premodifiers import get_modifier_role
from denograph.similarity.lexical_markers import markers_allow_contradiction
from denograph.similarity.proofs import Proof, get_negator, prove_reading
from denograph.similarity.term_graph import WITH, WITHOUT, TermGraph, convert_phrase_to_reading

_POSSESSION_VERBS = lb.make_label("wear", lb.EMPTY_VERB), lb.make_label("have", lb.EMPTY_VERB)
# In new links, the unit index that refers to the subject of the negation.
_SUBJECT = -1
_LinkTriples = list[tuple[int, str, int]]


def _replace_negation(
    reading: Reading,
    subject_index: int,
    negation_index: int,
    new_labels: tuple[str, ...],
    new_links: _LinkTriples,
) -> Reading:
    """Return the rest of the subject's description, with new units instead of the negation.

    The ends of `new_links` are indices into `new_labels`, or `_SUBJECT`.
    """

    def resolve_index(index: int) -> int:
        return subject_index if index == _SUBJECT else index + len(reading.units)

    links = [
        (link.head, link.role, link.dependent)
        for link in reading.links
        if not link.implied and negation_index not in (link.head, link.dependent)
    ]
    links += [
        (resolve_index(head), role, resolve_index(dependent)) for head, role, dependent in new_links
    ]
    ancestors = [subject_index]
    for index in ancestors:
        ancestors += [
            head for head, _, dependent in links if dependent == index and head not in ancestors
        ]
    roots = set(ancestors) - {dependent for _, _, dependent in links}
    labels = [*(unit.labels[0] for unit in reading.units), *new_labels]
    return convert_phrase_to_reading(Phrase.from_links(labels, links, roots))


def _affirm_predicate(reading: Reading, subject_link: Link, scope: Phrase) -> list[Reading]:
    """Return the affirmative form, if any: `tall man run` for "a tall man is not running"."""
    root_label, links = scope.labels[0], list(scope.links)
    if lb.has_factual_class(root_label, lb.VERBS):
        links.append((0, subject_link.role, _SUBJECT))
    elif lb.has_factual_class(root_label, lb.QUALITIES):
        links.append((_SUBJECT, get_modifier_role(root_label), 0))
    elif lb.has_factual_class(root_label, lb.PREPOSITION):
        links = [
            (_SUBJECT, root_label, dependent) if head == 0 else (head, role, dependent)
            for head, role, dependent in links
        ]
    else:
        return []
    subject_index, negation_index = subject_link.dependent, subject_link.head
    return [_replace_negation(reading, subject_index, negation_index, scope.labels, links)]


def _affirm_possession(reading: Reading, without_link: Link, scope: Phrase) -> list[Reading]:
    """Return the forms that "a man without a hat" negates: with, wearing or having a hat."""
    verb_index = len(scope.labels)
    verb_links = [(verb_index, lb.AGENT, _SUBJECT), (verb_index, lb.PATIENT, 0)]
    variants: list[tuple[tuple[str, ...], _LinkTriples]] = [((), [(_SUBJECT, WITH, 0)])]
    variants += [((verb,), verb_links) for verb in _POSSESSION_VERBS]
    subject_index, negation_index = without_link.head, without_link.dependent
    return [
        _replace_negation(
            reading, subject_index, negation_index, scope.labels + labels, [*scope.links, *links]
        )
        for labels, links in variants
    ]


def _iterate_negations(reading: Reading) -> Iterator[tuple[str | None, list[Reading]]]:
    """Yield each negation's subject label, and the affirmative readings that it rules out.

    The subject is None for a negation of the whole sentence, as in "no dog is running".
    """
    stated_links = [link for link in reading.links if not link.implied]
    for index, unit in enumerate(reading.units):
        if not unit.scope or not lb.is_factual(unit.labels[0]):
            continue
        scope, negator = unit.scope.phrase, get_negator(unit)
        incoming_links = [link for link in stated_links if link.dependent == index]
        subject_links = [link for link in stated_links if link.head == index]
        if negator == "no" and not incoming_links and not subject_links:
            yield None, [unit.scope]
        if len(scope.roots) != 1:
            continue
        if negator and not incoming_links:
            for link in subject_links:
                subject = reading.units[link.dependent].labels[0]
                yield subject, _affirm_predicate(reading, link, scope)
        if scope.kind == "NP":
            for link in incoming_links:
                subject = reading.units[link.head].labels[0]
                if link.role == WITHOUT and lb.has_factual_class(subject, lb.NOUN):
                    yield subject, _affirm_possession(reading, link, scope)


def _count_mentions(sentence: TermGraph, label: str | None) -> int:
    return sum(label in unit.labels for unit in sentence.reading.units)


def prove_contradiction(
    premise: TermGraph, hypothesis: TermGraph, relaxed: bool = False
) -> Proof | None:
    """Prove that one sentence entails what the other negates, or return None.

    Subjects with matching descriptions are assumed to corefer, unless either sentence mentions a
    second such subject. `relaxed` is as in `prove_reading`.
    """
    sentences = premise, hypothesis
    if not (premise.has_negation or hypothesis.has_negation):
        return None
    if not markers_allow_contradiction(premise, hypothesis):
        return None
    for negating, affirming in sentences[::-1], sentences:
        for subject, negated_readings in _iterate_negations(negating.reading):
            if any(_count_mentions(sentence, subject) > 1 for sentence in sentences):
                continue
            for negated_reading in negated_readings:
                if proof := prove_reading(affirming.reading, negated_reading, relaxed):
                    return proof
    return None
