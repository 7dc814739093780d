"""Rule-based proofs of entailment, including inference inside negations and disjunctions.

Negation reverses a derivation: `poodle` entails `dog`, so `not hold dog` entails `not hold poodle`.
In such a case the hypothesis's label is added to the premise's unit, and ordinary matching follows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from msgspec import structs

from denograph.reducers import labels as lb
from denograph.reducers.derivation import IMPLIED_RULE, find_derivation
from denograph.reducers.lexicon import Lexicon
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import ComplexityError, Phrase
from denograph.reducers.reading import Reading, Unit
from denograph.reducers.reduction import Reduction
from denograph.similarity.lexical_markers import find_marker_conflict, preserves_number
from denograph.similarity.term_graph import TermGraph, is_negation_unit
from denograph.words.thesaurus import compute_relation, get_thesaurus_word

NEGATION_RULE = "negation"
ALTERNATIVE_RULE = "alternative"
# The minimum synonym or hypernym score at which a relaxed proof substitutes a word.
_MIN_SUBSTITUTION_SCORE = 0.55


class Subproof(NamedTuple):
    """A derivation of `goal` from `reading`, inside a negation or a disjunction."""

    rule: str
    reading: Reading
    goal: Phrase


@dataclass(frozen=True)
class Proof:
    """A match of `goal` in `reading`, to which `subproofs` have added labels."""

    reading: Reading
    goal: Phrase
    subproofs: list[Subproof]

    def build_chain(self, lexicon: Lexicon) -> list[Reduction]:
        """Return the reductions from `reading` to `goal`, followed by those of each subproof."""
        chain = find_derivation(self.reading, self.goal, lexicon)
        if self.subproofs and chain and chain[-1].rule == IMPLIED_RULE:
            chain[-1] = replace(chain[-1], rule=self.subproofs[0].rule)
        for rule, reading, goal in self.subproofs:
            chain += [
                Reduction(step.phrase, f"{step.rule} under {rule}", step.source)
                for step in find_derivation(reading, goal, lexicon)
            ]
        return chain


def _match_phrase(phrase: Phrase, reading: Reading) -> list[int] | None:
    """Return the matched unit indices, or None if there is no match within the step limit."""
    try:
        return Matcher(phrase)(reading)
    except ComplexityError:
        return None


def get_negator(unit: Unit) -> str:
    """Return "no", "not", or "" for any other unit, such as the object of "without".

    Only negations with the same negator are comparable.
    """
    first_word = unit.labels[0].partition(" ")[0]
    return first_word if first_word in ("no", "not") else ""


def _split_disjunction(unit: Unit, scope: Reading) -> list[Phrase]:
    """Return the disjuncts, or none unless each corresponds to exactly one root of `scope`."""
    phrase = scope.phrase
    if len(phrase.roots) != unit.labels[0].count(" or ") + 1:
        return []
    return [phrase.extract_subphrase(root) for root in phrase.roots]


def _have_compatible_classes(first: str, second: str) -> bool:
    """Whether two labels agree in word class and factuality. All factual verb classes agree."""
    if lb.has_factual_class(first, lb.VERBS):
        return lb.has_factual_class(second, lb.VERBS)
    is_same_class = lb.get_word_class(first) == lb.get_word_class(second)
    return is_same_class and lb.is_factual(first) == lb.is_factual(second)


def _find_entailing_units(
    premise: Reading, unit: Unit, relaxed: bool
) -> Iterator[tuple[int, Subproof | None]]:
    """Yield the index of each premise unit that entails `unit` without having its label."""
    if unit.scope and is_negation_unit(unit):
        for index, candidate in enumerate(premise.units):
            if (
                candidate.scope
                and is_negation_unit(candidate)
                and get_negator(candidate) == get_negator(unit)
                and prove_reading(unit.scope, candidate.scope, relaxed)
            ):
                yield index, Subproof(NEGATION_RULE, unit.scope, candidate.scope.phrase)
    elif unit.scope:
        for disjunct in _split_disjunction(unit, unit.scope):
            if unit_indices := _match_phrase(disjunct, premise):
                yield unit_indices[0], Subproof(ALTERNATIVE_RULE, premise, disjunct)
    elif relaxed:
        word = get_thesaurus_word(unit.labels)
        for index, candidate in enumerate(premise.units):
            if _have_compatible_classes(unit.labels[0], candidate.labels[0]):
                relation = compute_relation(get_thesaurus_word(candidate.labels), word)
                if max(relation.same, relation.up) >= _MIN_SUBSTITUTION_SCORE:
                    yield index, None


def prove_reading(
    premise: Reading,
    hypothesis: Reading,
    relaxed: bool = False,
    get_goal: Callable[[], Phrase] | None = None,
) -> Proof | None:
    """Prove one reading from another, ignoring lexical markers.

    Args:
        premise: The reading to derive from.
        hypothesis: The reading to derive.
        relaxed: Whether WordNet's synonyms and hypernyms also match. Such a proof is unsound, and
            serves only as a feature.
        get_goal: Returns a cached `hypothesis.phrase`. It is called only if all labels match.

    Returns:
        The proof, or None.
    """
    premise_labels = {label for unit in premise.units for label in unit.labels}
    units, subproofs = list(premise.units), []
    for unit in hypothesis.units:
        if unit.implied or unit.labels[0] in premise_labels:
            continue
        if not (matches := list(_find_entailing_units(premise, unit, relaxed))):
            return None
        for index, _ in matches:
            labels = (*units[index].labels, unit.labels[0])
            units[index] = structs.replace(units[index], labels=labels)
        if subproof := matches[0][1]:
            subproofs.append(subproof)
    extended_premise = structs.replace(premise, units=units)
    goal = get_goal() if get_goal else hypothesis.phrase
    if not _match_phrase(goal, extended_premise):
        return None
    return Proof(extended_premise, goal, subproofs)


def prove_entailment(
    premise: TermGraph, hypothesis: TermGraph, relaxed: bool = False
) -> Proof | None:
    """Apply `prove_reading`, then check lexical markers and, unless `relaxed`, number."""
    proof = prove_reading(premise.reading, hypothesis.reading, relaxed, lambda: hypothesis.phrase)
    if not proof or find_marker_conflict(premise, hypothesis):
        return None
    return proof if relaxed or preserves_number(premise, hypothesis) else None
